//! Starting workflows for what has happened. Each source keeps a cursor, which moves only after
//! the starts are on disk. So a fact can come twice, and its delivery key makes that harmless.

use std::time::Duration;

use futures_util::future::join;
use tokio::time::sleep;
use tollgate_events::{Position, Timestamp, WorkflowId};
use tollgate_workflows::pipeline::{Fact, FactKind, Firing, Happening};
use tollgate_workflows::{Arrival, Refusal, account_of_day};

use crate::engine::unreadable;
use crate::{Engine, Rejection};

const LOG_CURSOR: &str = "log";
const REPOS_CURSOR: &str = "repos";
const LOG_PACE: Duration = Duration::from_millis(250);
/// Sleep follows a steady clock and schedules the wall clock, which can jump.
const MAX_SLEEP: Duration = Duration::from_secs(10);
const AFTER_TROUBLE: Duration = Duration::from_secs(1);

impl Engine {
    /// Starts every pipeline that listens for it, and returns once those are on disk. After an
    /// error, announce it again later.
    pub async fn announce(&self, mut fact: Fact) -> Result<(), Rejection> {
        if !self.policy().pipelines.listens_for(fact.kind) {
            return Ok(());
        }
        if let Some(cause) = fact.caused_by {
            match self.view(cause).await {
                Ok(view) => fact.comes_of(&view),
                Err(Rejection::Refused(_) | Rejection::SetAside { .. }) => {}
                Err(rejection) => return Err(rejection),
            }
        }
        if fact.is_too_deep() {
            tracing::warn!(
                "No pipeline is started for {}: too many have triggered each other",
                fact.key
            );
            return Ok(());
        }
        self.fire(fact.firings(self.policy())).await
    }

    pub fn holder(&self, claim: &str) -> Result<Option<WorkflowId>, Rejection> {
        self.log().holder(claim).map_err(unreadable)
    }

    async fn fire(&self, firings: Vec<Firing>) -> Result<(), Rejection> {
        for Firing { start, delivery } in firings {
            match self.submit(Arrival::Start(start), Some(delivery.clone())).await {
                Err(refusal @ (Rejection::Refused(_) | Rejection::TooLarge)) => {
                    tracing::error!("{delivery} has started nothing: {refusal}");
                }
                started => drop(started?),
            }
        }
        Ok(())
    }
}

pub(crate) async fn follow(engine: Engine) {
    while note_new_repos(&engine).await.is_err() {
        sleep(AFTER_TROUBLE).await;
    }
    join(follow_log(&engine), follow_clock(&engine)).await;
}

/// The first start with such a trigger only takes note of what is there.
async fn note_new_repos(engine: &Engine) -> Result<(), Rejection> {
    let policy = engine.policy();
    if !policy.pipelines.listens_for(FactKind::RepoAdded) {
        return engine.set_cursor(REPOS_CURSOR, None).await;
    }
    let is_first = engine.cursor(REPOS_CURSOR)?.is_none();
    for repo in policy.repos.iter().map(|it| &it.repo) {
        let cursor = format!("{REPOS_CURSOR}/{}", repo.name);
        if !is_first && engine.cursor(&cursor)?.is_none() {
            engine.announce(Fact::repo_added(repo)).await?;
        }
        engine.set_cursor(&cursor, Some(String::new())).await?;
    }
    engine.set_cursor(REPOS_CURSOR, Some(String::new())).await
}

async fn follow_log(engine: &Engine) {
    if !FactKind::OF_THE_LOG.iter().any(|kind| engine.policy().pipelines.listens_for(*kind)) {
        return drop(engine.set_cursor(LOG_CURSOR, None).await);
    }
    let began = engine.log().durable();
    loop {
        match read_log(engine, began).await {
            Ok(true) => tokio::task::yield_now().await,
            Ok(false) => sleep(LOG_PACE).await,
            Err(_) => sleep(AFTER_TROUBLE).await,
        }
    }
}

/// One page. Returns whether there is more.
async fn read_log(engine: &Engine, began: Position) -> Result<bool, Rejection> {
    let stored = engine.cursor(LOG_CURSOR)?.and_then(|text| text.parse().ok());
    let (log, mut read_to) = (engine.log(), stored.map_or(began, Position));
    for (position, record) in log.records(read_to).map_err(unreadable)? {
        for happening in record.iter().flat_map(Happening::of) {
            if let Some(fact) = fact_of(engine, happening).await? {
                engine.announce(fact).await?;
            }
        }
        read_to = position;
    }
    engine.set_cursor(LOG_CURSOR, Some(read_to.to_string())).await?;
    Ok(read_to < log.durable())
}

async fn fact_of(engine: &Engine, happening: Happening) -> Result<Option<Fact>, Rejection> {
    let view = async |workflow: WorkflowId| match engine.view(workflow).await {
        Err(Rejection::Refused(Refusal::NoSuchWorkflow) | Rejection::SetAside { .. }) => Ok(None),
        view => view.map(Some),
    };
    Ok(match happening {
        Happening::Became(_, kind) if !engine.policy().pipelines.listens_for(kind) => None,
        Happening::Became(workflow, kind) => {
            view(workflow).await?.map(|it| Fact::of_workflow(kind, &it))
        }
        Happening::Spent(at) => {
            let spent = engine.log().spent(&account_of_day(at)).map_err(unreadable)?;
            Some(Fact::of_budget(at, spent, engine.policy().budget.daily))
        }
    })
}

async fn follow_clock(engine: &Engine) {
    loop {
        match fire_due(engine).await {
            Ok(Some(next)) => sleep(next.since(engine.shared.clock.now()).min(MAX_SLEEP)).await,
            Ok(None) => return,
            Err(_) => sleep(AFTER_TROUBLE).await,
        }
    }
}

/// Returns when the next schedule is due.
async fn fire_due(engine: &Engine) -> Result<Option<Timestamp>, Rejection> {
    let (policy, mut soonest) = (engine.policy(), None);
    for schedule in policy.pipelines.schedules() {
        let (cursor, now) = (schedule.cursor(), engine.shared.clock.now());
        if !schedule.is_enabled() {
            engine.set_cursor(&cursor, None).await?;
            continue;
        }
        let last =
            engine.cursor(&cursor)?.and_then(|text| text.parse().ok()).map_or(now, Timestamp);
        let (firings, last) = schedule.due(last, now, policy);
        engine.fire(firings).await?;
        engine.set_cursor(&cursor, Some(last.0.to_string())).await?;
        soonest = soonest.into_iter().chain(schedule.next(last)).min();
    }
    Ok(soonest)
}
