//! `list`.

use anyhow::Result;
use tollgate_projections::Item;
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
        for Item { id, status, step, updated_at, title, .. } in rows {
            print(format!("{id}  {status:9}  {step:width$}  {updated_at}  {}", clip(&title, 60)))?;
        }
    }
    damaged.iter().for_each(|damage| note(format!("warning: {damage}")));
    Ok(Exit::Success)
}
