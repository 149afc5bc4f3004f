//! Tells the runs that follow a pull request when the forge lists it as changed. A quiet one is read
//! ever less often, and this one call for the whole repository keeps a reviewer from waiting for that.

use std::collections::BTreeMap;

use super::polling::PolledRepo;
use crate::poller::{Next, Poll, Poller, Round, Schedule, Task};
use async_trait::async_trait;
use tollgate_events::Timestamp;
use tollgate_workflows::delivery::following_group;
use tollgate_workflows::effect::{Fallible, Query};

/// More changes between two rounds are left to each run's own polls.
const MAX_CHANGED: usize = 100;

struct Nudges {
    polled: PolledRepo,
    /// By number, the time of update of each pull request in the last list.
    known: BTreeMap<u64, Timestamp>,
}

pub(super) fn new(polled: PolledRepo) -> (Poller, Task) {
    let policy = polled.engine.policy();
    let poller =
        Poller::new(format!("Watching the reviews of {}", polled.repo.name), &policy.secrets);
    let schedule = Schedule::every(policy.delivery.poll_every, polled.back_off());
    let task = poller.task(schedule, Nudges { polled, known: BTreeMap::new() });
    (poller, task)
}

#[async_trait]
impl Poll for Nudges {
    async fn round(&mut self) -> Fallible<Round> {
        let PolledRepo { engine, repo, .. } = &self.polled;
        if engine.log().members(&following_group(repo)).is_ok_and(|runs| runs.is_empty()) {
            return Ok(Next::AfterInterval.into());
        }
        let query =
            Query { pulls: true, state: None, labels: Vec::new(), since: None, limit: MAX_CHANGED };
        let items = self.polled.list(&query).await?.items;
        for item in items.iter().filter(|it| self.known.get(&it.listed.number) != Some(&it.updated))
        {
            if let Some(branch) = item.listed.branch.clone().filter(|_| !item.is_from_fork) {
                super::listener::nudge(engine, repo.clone(), branch).await?;
            }
        }
        self.known = items.iter().map(|it| (it.listed.number, it.updated)).collect();
        Ok(Next::AfterInterval.into())
    }
}
