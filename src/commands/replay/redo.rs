//! One model call again, and what today's rules make of its reply.

use std::io::stdout;

use anyhow::{Result, anyhow, bail};
use serde::Serialize;
use serde_json::json;
use similar::{ChangeTag, TextDiff};
use textwrap::core::display_width;
use tollgate_events::spec::ModelChoice;
use tollgate_events::{Record, Seq, Spent};
use tollgate_projections::{Call, TimelineEntry, readable};
use tollgate_workflows::effect::{Adapter, Attempt, Effect, ModelCall, PaidCall};
use tollgate_workflows::markdown::visible;
use tollgate_workflows::{Input, Report, TurnContext};

use super::{WorkflowExport, differences, section};
use crate::config::Config;
use crate::output::{note, print, print_json, usage};
use crate::wiring;

const DEFAULT_COLUMNS: usize = 120;

#[derive(Serialize)]
struct Side {
    model: String,
    cost_micro_usd: Option<u64>,
    estimated_micro_usd: u64,
    prompt: String,
    reply: String,
    /// What the workflow made of the reply, as in the timeline.
    outcome: Vec<String>,
}

pub(super) async fn redo(
    config: &Config,
    export: &WorkflowExport,
    seq: Seq,
    model: Option<String>,
    json: bool,
) -> Result<()> {
    let calls = export.history.evidence()?.calls;
    let calls: Vec<_> = calls.into_iter().filter(|call| call.is_model_call).collect();
    let (Some(call), Some(record)) =
        (calls.iter().find(|call| call.seq == seq), export.history.record(seq))
    else {
        let all = Vec::from_iter(calls.iter().map(|call| format!("{} ({})", call.seq, call.key)));
        return Err(usage(match all.is_empty() {
            true => "This workflow has made no model call. An agent's run cannot be redone.".into(),
            false => format!("Record {seq} holds no model call. These do: {}.", all.join(", ")),
        }));
    };
    let text = |name| {
        let found = call.attachments.iter().find(|attachment| attachment.name == name);
        found.map(|attachment| export.readable(&attachment.sha256)).unwrap_or_default()
    };
    let old = Side {
        model: call.model.clone().unwrap_or_default(),
        cost_micro_usd: call.cost.micro_usd,
        estimated_micro_usd: call.cost.estimated_micro_usd,
        prompt: text("prompt"),
        reply: text("reply"),
        outcome: outcome(record)?,
    };
    let new = call_again(config, export, record, call, model).await?;
    if json {
        return Ok(print_json(&json!({ "seq": seq, "key": call.key, "old": old, "new": new }))?);
    }
    print(format!("Record {seq}: {}", call.key))?;
    section("What has changed in the prompt", &differences(&old.prompt, &new.prompt))?;
    let (then, now) = (format!("Then: {}", old.model), format!("Now: {}", new.model));
    print(format!("\n{}", side_by_side(&then, &now)))?;
    print(format!("\nThe reply:\n{}", side_by_side(&old.reply, &new.reply)))?;
    let [then, now] = [old, new].map(|side| side.outcome.join("\n"));
    Ok(print(format!("\nWhat came of it:\n{}", side_by_side(&then, &now)))?)
}

async fn call_again(
    config: &Config,
    export: &WorkflowExport,
    record: &Record,
    Call { key, .. }: &Call,
    model: Option<String>,
) -> Result<Side> {
    let gone = || anyhow!("Its reply came when it was no longer wanted, so it cannot be redone.");
    let mut instance = export.history.replay(Seq(record.seq.0 - 1))?.ok_or_else(gone)?;
    let running = instance.running().into_iter().find(|(_, running)| running == key);
    let attempt = running.ok_or_else(gone)?.0;
    let job = instance.job(key, &config.policy).ok_or_else(gone)?;
    let Effect::Model(mut call) = job.effect.clone() else { return Err(gone()) };
    let address = match &mut call {
        ModelCall::AskModel(call) => choose_model(&mut call.model, model, config)?,
        ModelCall::Converse(call) => {
            call.model = model.or(call.model.take());
            let is_named = call.model.is_some() || config.policy.has_model;
            if is_named { Some(config.model_server(call.model.as_deref())?.address) } else { None }
        }
    };
    let Some(address) = address else {
        return Err(usage("Its model is not the configured one. Name one with --model."));
    };
    let (model, limit) = (wiring::model(config)?, config.model()?.timeout);
    note(format!("Asking the model at {address}…"));
    let unmetered = Attempt::unmetered(job);
    let Ok(answer) = tokio::time::timeout(limit, model.perform(&call, &unmetered)).await else {
        bail!("The model did not answer within {} s.", limit.as_secs());
    };
    let Some(PaidCall { usage, prompt, reply }) = answer.paid_call.clone() else {
        return Err(answer.result.err().map_or_else(gone, Into::into));
    };
    let report = Report { give_up: true, ..Report::new(key.clone(), attempt, answer) };
    let (ledger, holder) = (&|_: &str| Spent::default(), &|_: &str| None);
    let (now, policy) = (record.at, &config.policy);
    let turn = TurnContext {
        now,
        policy,
        may_start: false,
        is_chat_busy: false,
        ledger,
        holder,
        addressee: holder,
        restored_at: None,
    };
    let events = instance.handle(Input::Report(report), &turn)?.events;
    let [prompt, reply] = [prompt, reply].map(|it| readable(&config.policy.secrets.redact(&it)));
    Ok(Side {
        model: usage.model,
        cost_micro_usd: usage.cost.map(|cost| cost.0),
        estimated_micro_usd: usage.estimate.map_or(0, |estimate| estimate.cost.0),
        prompt,
        reply,
        outcome: outcome(&Record { events, ..record.clone() })?,
    })
}

/// Points a call at the model that `--model` names, if any. Gives the address that it would go to,
/// or `None` if it was made for a model that is not in reach today.
fn choose_model(
    choice: &mut ModelChoice,
    name: Option<String>,
    config: &Config,
) -> Result<Option<String>> {
    if let Some(name) = name {
        *choice = ModelChoice::Named { name, address: String::new() };
    }
    Ok(match &*choice {
        ModelChoice::Named { name, address } if address.is_empty() => {
            Some(config.model_server(Some(name))?.address)
        }
        ModelChoice::Named { name, address } => {
            let now = config.model_server(Some(name)).ok().map(|server| server.address);
            now.filter(|now| now == address)
        }
        ModelChoice::Configured if config.policy.has_model => {
            Some(config.model_server(None)?.address)
        }
        ModelChoice::Configured | ModelChoice::None => None,
    })
}

/// Without the attempts that it started, since none is started now.
fn outcome(record: &Record) -> Result<Vec<String>> {
    let mut record = record.clone();
    record.events.retain(|event| event.name != "run.attempt_started");
    Ok(TimelineEntry::of(&record)?.lines)
}

/// Lines that match are level with each other, and a mark stands between those that differ.
fn side_by_side(old: &str, new: &str) -> String {
    let columns = rustix::termios::tcgetwinsize(stdout()).map_or(0, |size| size.ws_col.into());
    let width = (if columns < 40 { DEFAULT_COLUMNS } else { columns } - 3) / 2;
    let [old, new] = [old, new].map(|text| visible(text).replace('\t', "    "));
    let [old, new] = [&old, &new].map(|text| Vec::from_iter(text.lines()));
    let (diff, mut rows) = (TextDiff::from_slices(&old, &new), Vec::new());
    for operation in diff.ops() {
        let is_same = diff.iter_changes(operation).all(|change| change.tag() == ChangeTag::Equal);
        let mark = if is_same { '│' } else { '≠' };
        let [left, right] = [&old[operation.old_range()], &new[operation.new_range()]]
            .map(|lines| Vec::from_iter(lines.iter().flat_map(|line| textwrap::wrap(line, width))));
        for row in 0..left.len().max(right.len()) {
            let [left, right] = [&left, &right].map(|side| side.get(row).map_or("", |it| it));
            let gap = " ".repeat(width.saturating_sub(display_width(left)));
            rows.push(format!("{left}{gap} {mark} {right}").trim_end().to_owned());
        }
    }
    rows.join("\n")
}
