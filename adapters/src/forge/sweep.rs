//! Finds the issues that no webhook has reported, and hands them to the intake.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use tollgate_workflows::effect::{Fallible, Query, State};

use super::intake::Intake;
use super::polling::{PolledRepo, affects_all, with_timeout};
use crate::poller::{Next, Poll, Poller, Round, Schedule, Task};

/// Each issue costs about four calls, so any others wait for the next sweep.
const MAX_EXAMINED: usize = 200;

struct Sweep(Arc<Intake>);

/// Issues are examined in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    New,
    Changed,
    /// Times can be whole seconds, so another change may have followed within the same second.
    ExaminedOnce,
}

pub(super) fn new(intake: Arc<Intake>) -> (Poller, Task) {
    let PolledRepo { engine, repo, .. } = &intake.polled;
    let poller = Poller::new(format!("Triage's sweep of {}", repo.name), &engine.policy().secrets);
    let schedule = Schedule::every(intake.settings.sweep_every, intake.polled.back_off());
    let task = poller.task(schedule, Sweep(intake));
    (poller, task)
}

#[async_trait]
impl Poll for Sweep {
    /// The back-off begins far below the sweep's interval, so it is used only where trying soon can
    /// help: after an outage or a rate limit.
    async fn round(&mut self) -> Fallible<Round> {
        match sweep(&self.0).await.err() {
            Some(failure) if affects_all(&failure) => Err(failure),
            partial_failure => Ok(Round { next: Next::AfterInterval, partial_failure }),
        }
    }
}

async fn sweep(intake: &Intake) -> Fallible<()> {
    let PolledRepo { forge, engine, repo } = &intake.polled;
    let _ = intake.own_id.set(with_timeout(forge.own_id()).await?);
    let (labels, state) = (intake.settings.labels.clone(), Some(State::Open));
    let query = Query { pulls: false, state, labels, since: None, limit: usize::MAX };
    let mut due = Vec::new();
    for item in intake.polled.list(&query).await?.items {
        let (number, once) = (item.listed.number, item.updated.0.to_string());
        let (cursor, twice) = (format!("triage/{}#{number}", repo.name), format!("{once} again"));
        due.push(match engine.cursor(&cursor)? {
            _ if item.listed.ours => continue,
            Some(seen) if seen == twice => continue,
            Some(seen) if seen == once => (Priority::ExaminedOnce, number, cursor, twice),
            Some(_) => (Priority::Changed, number, cursor, once),
            None => (Priority::New, number, cursor, once),
        });
    }
    due.sort();
    let waiting = BTreeSet::from_iter(intake.waiting()?.into_iter().map(|(number, _)| number));
    let (mut room, mut failed) = (intake.settings.sweep_limit, None);
    for (_, number, cursor, seen) in due.into_iter().take(MAX_EXAMINED) {
        // An issue that has a run is not examined here, because the run reads it itself.
        let has_run = intake.run_for(number)?.is_some();
        let is_missed = match has_run || waiting.contains(&number) {
            true => false,
            false if room == 0 => continue,
            false => match intake.examine(number).await {
                Ok(admission) => admission.is_some(),
                Err(failure) if affects_all(&failure) => return Err(failure),
                Err(failure) => {
                    failed = Some(failure);
                    continue;
                }
            },
        };
        room -= usize::from(is_missed);
        if has_run || is_missed {
            intake.enqueue(number).await?;
        }
        engine.set_cursor(&cursor, Some(seen)).await?;
    }
    failed.map_or(Ok(()), Err)
}
