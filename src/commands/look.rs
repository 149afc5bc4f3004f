//! `list` and `replay`.

use anyhow::Result;
use tollgate_projections::Entry;
use tollgate_workflows::markdown::clip;

use crate::host::{Ask, Client, Listing};
use crate::output::{Exit, note, print, print_json};

pub(super) async fn list(client: &mut Client<'_>, json: bool) -> Result<Exit> {
    let Listing { rows, damaged } = client.ask(&Ask::List).await?;
    if json {
        print_json(&rows)?;
    } else if rows.is_empty() {
        note("There are no workflows yet. Try: tollgate request feat \"Export orders as CSV\"");
    } else {
        let width = rows.iter().map(|row| row.step.chars().count()).max().unwrap_or(0).max(4);
        print(format!("{:36}  {:9}  {:width$}  {:20}  TITLE", "ID", "STATUS", "STEP", "UPDATED"))?;
        for row in rows {
            print(format!(
                "{}  {:9}  {:width$}  {}  {}",
                row.id,
                row.status,
                row.step,
                row.updated_at,
                clip(&row.title, 60)
            ))?;
        }
    }
    damaged.iter().for_each(|damage| note(format!("warning: {damage}")));
    Ok(Exit::Success)
}

pub(super) async fn replay(client: &mut Client<'_>, id: &str, json: bool) -> Result<Exit> {
    let workflow = client.find(id).await?;
    let entries: Vec<Entry> = client.ask(&Ask::Timeline(workflow)).await?;
    if json {
        print_json(&entries)?;
        return Ok(Exit::Success);
    }
    for Entry { seq, at, cause, lines, .. } in
        entries.iter().filter(|entry| !entry.lines.is_empty())
    {
        print(format!("{seq:>3}  {at}  {cause}"))?;
        lines.iter().try_for_each(|line| print(format!("       {}", line.replace('\n', " "))))?;
    }
    Ok(Exit::Success)
}
