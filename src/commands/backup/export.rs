//! `export` and `import`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use tollgate_adapters::text;
use tollgate_events::import::{self, Imported};
use tollgate_events::log::{SledStore, Writer};

use super::empty_folder::EmptyFolder;
use crate::config::Config;
use crate::host::{Ask, Client};
use crate::output::{Exit, note, print, print_json};

pub(crate) async fn export(client: &mut Client<'_>, id: Option<String>) -> Result<Exit> {
    client.require_log()?;
    let only = match id {
        Some(id) => Some(client.find(&id).await?),
        None => None,
    };
    let mut has_records = false;
    let mut write = |line: serde_json::Value| {
        has_records |= line.get("position").is_some();
        print_json(&line)
    };
    let damaged: Vec<String> = client.ask_for_parts(&Ask::Export(only), &mut write).await?;
    if !has_records {
        note("warning: The log has no records, so this export is empty. Check --data.");
    }
    damaged
        .iter()
        .for_each(|damage| note(format!("error: {damage}. Everything else was exported.")));
    Ok(Exit::success_if(damaged.is_empty()))
}

pub(crate) fn import(config: &Config, file: &Path) -> Result<Exit> {
    let name = file.display();
    let source = File::open(file).with_context(|| format!("{name} cannot be read"))?;
    let target = EmptyFolder::take(config, &[])?;
    let staging = target.folder.stage()?;
    let mut writer = Writer::open(Arc::new(SledStore::open(&staging.log())?))?;
    let lines = BufReader::new(text::reader(source)).lines();
    let Imported { workflows, left_out } =
        import::import(&mut writer, lines, tollgate_workflows::index_entries)
            .with_context(|| format!("Nothing was imported from {name}"))?;
    target.fill(staging, writer)?;
    left_out
        .iter()
        .for_each(|damage| note(format!("warning: that workflow was left out: {damage}")));
    print(format!("Imported into {}. Workflows: {workflows}.", config.data.display()))?;
    Ok(Exit::Success)
}
