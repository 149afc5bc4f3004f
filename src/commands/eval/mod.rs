//! `eval`.

mod score;
mod trials;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use tollgate_adapters::search::evaluate_similar;
use tollgate_adapters::text;

use crate::cli::EvalTriage;
use crate::config::Config;
use crate::output::{Exit, note, print, print_json};

fn read(file: &Path) -> Result<String> {
    let name = file.display().to_string();
    Ok(text::decode(&name, &fs::read(file).with_context(|| format!("{name} cannot be read"))?)?)
}

pub(super) fn similar(file: &Path, json: bool) -> Result<Exit> {
    let recall = evaluate_similar(&read(file)?).context(file.display().to_string())?;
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

/// It fails if a run did, since the score is then not the whole truth.
pub(super) async fn triage(config: Config, order: EvalTriage) -> Result<Exit> {
    let cases = trials::cases(&config, &read(&order.file)?, order.repo.as_deref()).await;
    let cases = cases.context(order.file.display().to_string())?;
    for repo in cases.iter().map(|case| &case.repo).unique_by(|repo| &repo.name) {
        config.settings_notice(repo).await.into_iter().for_each(note);
    }
    let results = trials::judge(config, cases, order.runs).await?;
    let score = score::Score::of(&results.judged, results.spent);
    if order.format.json { print_json(&score) } else { print(&score) }?;
    if results.was_interrupted {
        note("It was interrupted, so this counts only the runs that had ended.");
        return Ok(Exit::Interrupted);
    }
    Ok(Exit::success_if(score.failed.is_empty()))
}
