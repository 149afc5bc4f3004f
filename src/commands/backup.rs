//! `export`, `import` and `verify`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, bail};
use tollgate_adapters::text;
use tollgate_events::Position;
use tollgate_events::import::{self, Imported};
use tollgate_events::log::{Audit, Cursor, SledStore};

use crate::config::Config;
use crate::host::{self, Ask, Client};
use crate::output::{Exit, note, print, print_json};
use crate::wiring;

pub(super) async fn export(client: &mut Client<'_>, id: Option<String>) -> Result<Exit> {
    client.insist_on_a_log()?;
    let only = match id {
        Some(id) => Some(client.find(&id).await?),
        None => None,
    };
    let damaged: Vec<String> =
        client.ask_for_parts(&Ask::Export(only), &mut |line| print_json(&line)).await?;
    damaged
        .iter()
        .for_each(|damage| note(format!("error: {damage}. Everything else was exported.")));
    Ok(if damaged.is_empty() { Exit::Success } else { Exit::Failure })
}

pub(super) async fn verify(client: &mut Client<'_>, json: bool) -> Result<Exit> {
    client.insist_on_a_log()?;
    let audit: Audit = client.ask(&Ask::Verify).await?;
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
    Ok(if audit.problems.is_empty() { Exit::Success } else { Exit::Failure })
}

/// The log is built beside its place and moved there whole, so a failure leaves the folder empty.
pub(super) fn import(config: &Config, file: &Path) -> Result<Exit> {
    let (name, data) = (file.display(), config.data.display());
    let source = File::open(file).with_context(|| format!("{name} cannot be read"))?;
    let (place, beside) = (config.data.join(host::LOG_FOLDER), config.data.join("importing"));
    if let Some(path) = [&place, &beside].into_iter().find_map(|it| SledStore::foreign_file(it)) {
        bail!("{} is in the way. Import into an empty folder, with --data.", path.display());
    }
    let Some(_lock) =
        host::open_log(config, &place)?.filter(|writer| writer.log().durable() == Position(0))
    else {
        bail!(
            "{data} is in use or already holds workflows. Import into an empty folder, with --data."
        );
    };
    let _ = fs::remove_dir_all(&beside);
    let mut writer = host::open_log(config, &beside)?.context("Another import is under way")?;
    let imported = import::import(
        &mut writer,
        BufReader::new(text::reader(source)).lines(),
        tollgate_workflows::marks,
    );
    writer.set_cursors(&[Cursor::restored_at(wiring::now())])?;
    drop(writer);
    let imported = imported.inspect_err(|_| drop(fs::remove_dir_all(&beside)));
    let Imported { workflows, left_out } =
        imported.with_context(|| format!("Nothing was imported from {name}"))?;
    fs::remove_dir_all(&place)?;
    fs::rename(&beside, &place)?;
    File::open(&config.data)?.sync_all()?;
    left_out
        .iter()
        .for_each(|damage| note(format!("warning: that workflow was left out: {damage}")));
    print(format!("Imported into {data}. Workflows: {workflows}."))?;
    Ok(Exit::Success)
}
