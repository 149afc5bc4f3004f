//! `eval`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use tollgate_adapters::search::evaluate_similar;
use tollgate_adapters::text;

use crate::output::{Exit, print, print_json};

pub(super) fn similar(file: &Path, json: bool) -> Result<Exit> {
    let name = file.display().to_string();
    let cases =
        text::decode(&name, &fs::read(file).with_context(|| format!("{name} cannot be read"))?)?;
    let recall = evaluate_similar(&cases).context(name)?;
    if json {
        print_json(&recall)?;
    } else if recall.queries == 0 {
        print("No issue has a `duplicate_of`, so there is nothing to measure.")?;
    } else {
        for (depth, hits) in &recall.hits {
            let share = 100.0 * *hits as f64 / recall.queries as f64;
            print(format!("recall at {depth:>2}: {hits} of {} ({share:.0}%)", recall.queries))?;
        }
    }
    Ok(Exit::Success)
}
