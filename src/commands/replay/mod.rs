//! `replay`. It works on a copy of one workflow's records, and has no way to Slack, a forge or the
//! log's writer.

mod redo;
mod workflow_export;

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;
use similar::TextDiff;
use tollgate_events::Seq;
use tollgate_projections::{Change, Snapshot, TimelineEntry};
use tollgate_workflows::markdown::clip;

use workflow_export::WorkflowExport;

use crate::cli::Replay;
use crate::config::Config;
use crate::output::{Exit, print, print_json, usage};

/// Of a value in a change. The state below has all of it.
const MAX_VALUE_CHARS: usize = 100;

pub(super) async fn replay(config: &Config, order: Replay) -> Result<Exit> {
    let Replay { id, at, from, redo, model, format } = order;
    let export = match from {
        Some(file) => WorkflowExport::from_file(&file, &id.id)?,
        None => WorkflowExport::from_log(&mut super::reader(config), &id.id).await?,
    };
    match (at.map(Seq), redo.map(Seq)) {
        (Some(seq), _) => show_state(&export, seq, format.json)?,
        (_, Some(seq)) => redo::redo(config, &export, seq, model, format.json).await?,
        (None, None) => show_timeline(&export, format.json)?,
    }
    Ok(Exit::Success)
}

fn show_timeline(export: &WorkflowExport, json: bool) -> Result<()> {
    let entries: Vec<_> = export.history.timeline(Seq(0)).collect::<Result<_, _>>()?;
    if json {
        return Ok(print_json(&entries)?);
    }
    entries.iter().filter(|entry| !entry.lines.is_empty()).try_for_each(show_entry)
}

fn show_entry(TimelineEntry { seq, at, cause, lines, .. }: &TimelineEntry) -> Result<()> {
    print(format!("{seq:>3}  {at}  {cause}"))?;
    Ok(lines.iter().try_for_each(|line| print(format!("       {}", line.replace('\n', " "))))?)
}

fn show_state(export: &WorkflowExport, seq: Seq, json: bool) -> Result<()> {
    let last = export.history.last();
    let missing = || usage(format!("There is no record {seq}. They go from 1 to {last}."));
    let snapshot = export.history.snapshot(seq)?.ok_or_else(missing)?;
    if json {
        return Ok(print_json(&snapshot)?);
    }
    let Snapshot { record, state, changes, pending, deadline, .. } = &snapshot;
    show_entry(record)?;
    let calls = export.history.evidence()?.calls.into_iter().filter(|call| call.seq == seq);
    for attachment in calls.flat_map(|call| call.attachments) {
        section(&format!("The {}", attachment.name), &export.readable(&attachment.sha256))?;
    }
    let short = |value: &Value| clip(&value.to_string(), MAX_VALUE_CHARS);
    let change = |Change { path, before, after }: &Change| match (before.as_str(), after.as_str()) {
        (Some(old), Some(new)) if old.contains('\n') || new.contains('\n') => {
            format!("{path}:\n{}", textwrap::indent(differences(old, new).trim_end(), "  "))
        }
        _ => format!("{path}: {} → {}", short(before), short(after)),
    };
    section("What changed", &changes.iter().map(change).join("\n"))?;
    let deadline = deadline.map(|at| format!("a deadline at {at}"));
    section("Pending work", &pending.iter().chain(&deadline).join("\n"))?;
    section("The state", &format!("{state:#}"))
}

fn differences(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old, new);
    diff.unified_diff().context_radius(1).missing_newline_hint(false).to_string()
}

fn section(heading: &str, text: &str) -> Result<()> {
    let text = if text.is_empty() { "nothing" } else { text };
    Ok(print(format!("\n{heading}:\n{}", textwrap::indent(text, "  ").trim_end()))?)
}
