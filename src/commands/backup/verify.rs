//! `verify`.

use anyhow::Result;
use tollgate_events::log::{Audit, Health};

use crate::host::{Ask, Client};
use crate::output::{Exit, note, print, print_json};

pub(crate) async fn verify(client: &mut Client<'_>, json: bool) -> Result<Exit> {
    client.require_log()?;
    let before: Health = client.ask(&Ask::Health).await?;
    let audit: Audit = client.ask(&Ask::Verify).await?;
    let after: Health = client.ask(&Ask::Health).await?;
    let last_before = before.repairs.last().map(|repair| repair.at);
    // A command that is the host tells of its repairs as it ends.
    for repair in after.repairs.iter().filter(|it| Some(it.at) > last_before && !client.is_host()) {
        note(format!("warning: {}", repair.text));
    }
    if json {
        print_json(&audit)?;
    } else {
        audit.problems.iter().try_for_each(print)?;
        let Audit { workflows, records, problems } = &audit;
        print(format!(
            "Workflows: {workflows}. Records: {records}. Problems: {}.",
            problems.len()
        ))?;
    }
    Ok(Exit::success_if(audit.problems.is_empty()))
}
