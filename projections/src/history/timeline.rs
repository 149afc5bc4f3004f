//! One workflow's history, in words.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tollgate_events::discussion::{Author, Statement};
use tollgate_events::log::LogError;
use tollgate_events::run::{EstimateReason, Milestone, Place, Realm, RunEvent, Usage};
use tollgate_events::{CodecError, Family, Record, Seq, Source, StoredEvent, Timestamp, export};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::{Text, english};
use utoipa::ToSchema;

const MAX_DETAIL_CHARS: usize = 110;

/// One decision.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Entry)]
pub struct TimelineEntry {
    #[schema(value_type = u32)]
    pub seq: Seq,
    #[schema(value_type = u64)]
    pub at: Timestamp,
    /// Who or what brought it about.
    pub cause: String,
    pub lines: Vec<String>,
    /// As in the export.
    pub events: Vec<Value>,
}

impl TimelineEntry {
    pub fn of(record: &Record) -> Result<Self, LogError> {
        entry(record).map_err(|cause| LogError::in_record(record, cause))
    }
}

fn entry(record: &Record) -> Result<TimelineEntry, CodecError> {
    let cause = match &record.cause.source {
        Source::Person(person) => person.name.clone(),
        Source::Effect(key) if is_progress(record)? => format!("progress of {key}"),
        Source::Effect(key) => format!("result of {key}"),
        Source::Clock => "clock".into(),
        Source::Removal(_) => "removal".into(),
    };
    let lines = record.events.iter().map(line).flatten_ok().try_collect()?;
    let events = record.events.iter().map(export::event).try_collect()?;
    Ok(TimelineEntry { seq: record.seq, at: record.at, cause, lines, events })
}

/// Whether the record tells of work that goes on, and not of its end.
fn is_progress(record: &Record) -> Result<bool, CodecError> {
    use RunEvent::{AttemptQueued, AttemptRunning, CallSent, Spent};
    let first = record.events.first().map(RunEvent::decode).transpose()?.flatten();
    Ok(matches!(
        first,
        Some(AttemptQueued { .. } | AttemptRunning { .. } | CallSent { .. } | Spent { .. })
    ))
}

/// Replaces each [`Text`] among an event's fields with its English, which is what a reader wants.
fn put_into_words(data: &mut Value) {
    let inner = match data {
        Value::Object(fields) => Vec::from_iter(fields.values_mut()),
        Value::Array(items) => Vec::from_iter(items),
        _ => return,
    };
    for value in inner {
        match Text::deserialize(&*value) {
            // Other data can have the shape of these.
            Ok(Text::Number(_) | Text::Time(_)) | Err(_) => put_into_words(value),
            Ok(text) => *value = english(&text).into(),
        }
    }
}

fn line(stored: &StoredEvent) -> Result<Option<String>, CodecError> {
    let Some(event) = RunEvent::decode(stored)? else {
        let name =
            stored.name.split_once('.').map_or(&*stored.name, |(_, name)| name).replace('_', " ");
        let mut data = export::event(stored)?["data"].take();
        put_into_words(&mut data);
        return Ok(Some(format!("{name} {}", clip(&data.to_string(), MAX_DETAIL_CHARS))));
    };
    Ok(Some(match event {
        RunEvent::Started { origin } => {
            let place = match (origin.place, origin.person.realm) {
                (Place::Chat { channel }, _) => format!("in {channel}"),
                (Place::Issue { number }, _) => format!("on issue #{number}"),
                (Place::Terminal, Realm::System) => "with no thread".into(),
                (Place::Terminal, _) => "at a terminal".into(),
            };
            let repo = origin.repo.map(|repo| format!(" for {}", repo.name)).unwrap_or_default();
            format!("started {place}{repo}")
        }
        RunEvent::Progressed { step, status, .. } => format!("now {status}: {}", english(&step)),
        RunEvent::Completed { outcome, link } => {
            format!("completed: {} {}", english(&outcome), link.unwrap_or_default())
        }
        RunEvent::Cancelled { by } => format!("cancelled by {}", by.name),
        RunEvent::Reached { milestone } => match milestone {
            Milestone::Issue(issue) => format!("issue #{} is {}", issue.number, issue.url),
            Milestone::PullOpened(pull) => format!("pull request #{} is {}", pull.number, pull.url),
            Milestone::RepairRound => "a round of repair starts".into(),
            Milestone::PullMerged => "the pull request was merged".into(),
            Milestone::PullClosed => "the pull request was closed".into(),
        },
        RunEvent::Descended { lineage } => match lineage.ancestors.last() {
            Some(parent) => format!("started by workflow {parent}"),
            None => format!("triggered by a workflow, at depth {}", lineage.depth),
        },
        RunEvent::ChildOrdered { key, child, kind, .. }
        | RunEvent::Launched { key, child, kind, .. } => format!("{key} starts {kind} {child}"),
        RunEvent::ThreadJoined { thread, .. } => format!("writes in {}", thread.link),
        RunEvent::ChildDismissed { child } => format!("workflow {child} is no longer wanted"),
        RunEvent::ChildEnded { child } => format!("workflow {child} has ended"),
        RunEvent::RetryOrdered { key, at } => format!("{key} is tried again at {at}"),
        RunEvent::GateOpened { gate, revision, digest, question, .. }
        | RunEvent::GateAskedAgain { gate, revision, digest, question, .. } => {
            let (title, digest) = (english(&question.title), digest.short());
            format!("asked “{title}” ({gate}, revision {revision}, sha256 {digest})")
        }
        RunEvent::GateReminded { gate } => format!("reminded about {gate}"),
        RunEvent::GateHinted { gate } => format!("a reply was not taken as a decision on {gate}"),
        RunEvent::GateExpired { gate } => format!("{gate} expired"),
        RunEvent::GateReopened { gate, expires_at } => {
            format!("{gate} reopened until {expires_at}")
        }
        RunEvent::GateDecided { gate, revision, digest, choice, pick, by } => {
            let pick = pick.map(|pick| format!(" {pick}")).unwrap_or_default();
            let (name, digest) = (by.name, digest.short());
            format!("{name} chose {choice}{pick} ({gate}, revision {revision}, sha256 {digest})")
        }
        RunEvent::GateWithdrawn { gate } => format!("{gate} withdrawn"),
        RunEvent::AttemptStarted { key, .. } => format!("began {key}"),
        RunEvent::AttemptSucceeded { .. } => return Ok(None),
        RunEvent::AttemptFailed { key, failure, stalled, .. } => {
            let next = if stalled { "" } else { " and is tried again" };
            format!("{key} failed{next}: {}", english(&failure.message))
        }
        RunEvent::RepairAsked { repair, .. } => {
            format!("the reply was sent back: {}", repair.problem)
        }
        RunEvent::WorkDropped { key } => format!("dropped {key}"),
        RunEvent::AttemptQueued { key, place } => format!("{key} is number {place} in line"),
        RunEvent::AttemptRunning { key } => format!("{key} is running"),
        RunEvent::SpentBefore { spent } => format!("the request had cost {spent} before"),
        RunEvent::BudgetRaised { allowance } => {
            format!("it may spend another {}, or {} tokens", allowance.money, allowance.tokens)
        }
        RunEvent::EvidenceKept { key, name, content } => {
            format!("kept the {name} of {key} (sha256 {})", content.short())
        }
        RunEvent::ModelCalled { usage, .. } | RunEvent::Spent { usage, .. } => {
            let Usage { model, input_tokens, output_tokens, cost, .. } = usage;
            let cost = cost.map_or("cost unknown".into(), |cost| cost.to_string());
            format!("{model}: {input_tokens} tokens in, {output_tokens} out, {cost}")
        }
        RunEvent::CostEstimated { model, estimate, .. } => {
            let reason = match estimate.reason {
                EstimateReason::NoPrice => format!("{model} has no known price"),
                EstimateReason::NoUsage => "the answer had no token counts".into(),
                EstimateReason::CutOff => "the answer was cut off".into(),
            };
            format!("charged {} (estimate), since {reason}", estimate.cost)
        }
        RunEvent::Restored { at, .. } => format!("restored from an older copy at {at}"),
        RunEvent::Caused { at } => format!("started for something from {at} or later"),
        RunEvent::ClaimsLost { to } => format!("workflow {to} has taken its place"),
        RunEvent::OutageMet { key, .. } => format!("{key} is tried again when its service is back"),
        RunEvent::EditRepeated { key } => {
            format!("{key} is sent once more, in case an earlier edit lands late")
        }
        RunEvent::CallSent { .. } | RunEvent::BudgetResets { at: None } => return Ok(None),
        RunEvent::BudgetResets { at: Some(at) } => format!("goes on by itself at {at}"),
        RunEvent::MessageLost { key } => format!("{key} found its message deleted"),
        RunEvent::NoticeAdded { text, .. } => format!("said: {}", english(&text)),
        RunEvent::NewsShown { text } => format!("showed: {}", english(&text)),
        RunEvent::StatusRefreshed {} => return Ok(None),
        RunEvent::Said { statement: Statement { author, text, .. }, .. } => match author {
            Author::Person { person, .. } => format!("{} wrote: {text}", person.name),
            Author::Agent => format!("the agent said: {text}"),
            Author::Host => format!("noted for the agent: {text}"),
        },
        RunEvent::FilesRead { number, pictures, .. } => {
            format!("read the files of statement {number}, with {} images", pictures.len())
        }
        RunEvent::Heard { through } => format!("the statements up to {through} were delivered"),
        RunEvent::NotDelivered {} => "the messages that waited were not delivered".into(),
        RunEvent::MessagePosted { key, posted, found } => {
            format!("{} {key} {}", if found { "found" } else { "sent" }, posted.link)
        }
    }))
}
