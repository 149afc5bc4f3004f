//! What the workflows' polls have found, held against the records that they have caused.

use std::collections::BTreeMap;

use tollgate_events::log::Log;
use tollgate_events::run::{FailureKind, RunEvent};
use tollgate_events::{Family, Record, Source, WorkflowId};
use tollgate_workflows::effect::Job;

use crate::services::workflow_of;
use crate::world::{Process, World};

/// By the workflow and the key of its poll.
pub(crate) type Polls = BTreeMap<(WorkflowId, String), Reads>;

pub(crate) struct Reads {
    /// How many have shown something that the workflow may not have known.
    with_news: usize,
    last_process: u32,
}

impl World {
    pub(crate) fn note_poll(&mut self, job: &Job, has_news: bool) {
        let (poll, process) = ((workflow_of(job), job.marker[37..].into()), self.process);
        let reads = self.polls.entry(poll).or_insert(Reads { with_news: 0, last_process: process });
        reads.with_news += usize::from(has_news);
        if std::mem::replace(&mut reads.last_process, process) != process {
            self.count("poll after a restart");
        }
        if !has_news {
            self.count("poll that found nothing");
        }
    }
}

pub(crate) fn only_news_is_stored(process: &Process, log: &Log) {
    let polls =
        Vec::from_iter(process.world().polls.iter().map(|(poll, it)| (poll.clone(), it.with_news)));
    for ((workflow, key), with_news) in polls {
        let stored = records_of_poll(&log.history(workflow).unwrap(), &key);
        if stored.len() > with_news {
            process.world().violate(format!(
                "a poll that finds nothing appends no record: {workflow}/{key} has {stored:?} for {with_news} reads with news"
            ));
        }
    }
}

/// The names of the events in each record that the poll has caused. Two kinds do not count. Once a
/// poll has failed for good, it is ordinary work until it succeeds or is dropped. And any turn, a
/// poll's too, starts other work that has been waiting for room.
fn records_of_poll(history: &[Record], poll: &str) -> Vec<String> {
    let (mut stored, mut is_ordinary) = (Vec::new(), false);
    for record in history {
        let mut is_excused = is_ordinary;
        let mut is_of_poll = record.cause.source == Source::Effect(poll.into());
        for event in record.events.iter().filter_map(|event| RunEvent::decode(event).unwrap()) {
            match event {
                RunEvent::AttemptStarted { key, .. } if key == poll => is_of_poll = true,
                RunEvent::AttemptFailed { key, failure, .. }
                    if key == poll && failure.kind == FailureKind::Permanent =>
                {
                    (is_ordinary, is_excused) = (true, true);
                }
                RunEvent::AttemptSucceeded { key, .. } | RunEvent::WorkDropped { key }
                    if key == poll =>
                {
                    is_ordinary = false;
                }
                _ => {}
            }
        }
        let starts_other_work = |event| matches!(RunEvent::decode(event), Ok(Some(RunEvent::AttemptStarted { key, .. })) if key != poll);
        if is_of_poll && !is_excused && !record.events.iter().all(starts_other_work) {
            stored.push(Vec::from_iter(record.events.iter().map(|it| it.name.as_str())).join(" "));
        }
    }
    stored
}
