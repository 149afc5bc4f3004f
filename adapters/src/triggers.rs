//! Starting workflows for what has happened. Each source keeps a cursor, which moves only after
//! the starts are on disk. So a fact can come twice, and its idempotency key makes that
//! harmless.

use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use futures_util::future::join;
use tokio::time::Instant;
use tollgate_actors::{BackOff, Rejection, unreadable};
use tollgate_events::{Position, Timestamp};
use tollgate_workflows::effect::Fallible;
use tollgate_workflows::pipeline::{Fact, FactKind, Firing, Happening};
use tollgate_workflows::{Arrival, Policy, Refusal, RepoPolicy, account_of_day};

use crate::poller::{Next, Poll, Poller, Round, Schedule, Task};

type Engine = tollgate_actors::Engine<Policy>;

const LOG_CURSOR: &str = "log";
const REPOS_CURSOR: &str = "repos";
const LOG_INTERVAL: Duration = Duration::from_millis(250);
/// A wait follows a steady clock, but schedules follow the wall clock, which can jump.
const CLOCK_INTERVAL: Duration = Duration::from_secs(10);
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// The sources of facts that need no outside service.
#[derive(Clone, Copy)]
enum Source {
    Repos,
    /// Without a cursor, the log is read from this position on.
    Log(Position),
    Clock,
}

struct Follower(Engine, Source);

/// Fires the triggers on new repositories, on the log and on the clock. Only the process that runs
/// every workflow may spawn it.
pub fn follow(engine: &Engine) -> Task {
    let engine = engine.clone();
    async move {
        task(&engine, "Looking for new repositories", Duration::MAX, Source::Repos).await;
        let began = engine.log().durable();
        let log = task(&engine, "Reading the log for triggers", LOG_INTERVAL, Source::Log(began));
        join(log, task(&engine, "Firing the schedules", CLOCK_INTERVAL, Source::Clock)).await;
    }
    .boxed()
}

/// Starts every pipeline that listens for the fact, and returns once those are on disk. After an
/// error, announce it again later.
pub async fn announce(engine: &Engine, mut fact: Fact) -> Result<(), Rejection> {
    if !engine.policy().pipelines.listens_for(fact.kind) {
        return Ok(());
    }
    if let Some(cause) = fact.caused_by {
        match engine.view(cause).await {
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
    fire(engine, fact.firings(engine.policy())).await
}

async fn fire(engine: &Engine, firings: Vec<Firing>) -> Result<(), Rejection> {
    for Firing { start, idempotency_key } in firings {
        match engine.submit(Arrival::Start(start), Some(idempotency_key.clone())).await {
            Err(refusal @ (Rejection::Refused(_) | Rejection::TooLarge)) => {
                tracing::error!("{idempotency_key} has started nothing: {refusal}");
            }
            started => drop(started?),
        }
    }
    Ok(())
}

fn task(engine: &Engine, name: &str, interval: Duration, source: Source) -> Task {
    let back_off = BackOff::of_polls(RETRY_AFTER);
    let schedule = Schedule { interval, back_off, max_back_off: RETRY_AFTER };
    Poller::new(name, &engine.policy().secrets).task(schedule, Follower(engine.clone(), source))
}

#[async_trait]
impl Poll for Follower {
    async fn round(&mut self) -> Fallible<Round> {
        let next = match self.1 {
            Source::Repos => note_new_repos(&self.0).await.map(|()| Next::Never),
            Source::Log(began) => read_log(&self.0, began).await,
            Source::Clock => fire_due(&self.0).await,
        };
        Ok(next?.into())
    }
}

/// The first start with such a trigger only takes note of what is there.
async fn note_new_repos(engine: &Engine) -> Result<(), Rejection> {
    let policy = engine.policy();
    if !policy.pipelines.listens_for(FactKind::RepoAdded) {
        return engine.set_cursor(REPOS_CURSOR, None).await;
    }
    let is_first = engine.cursor(REPOS_CURSOR)?.is_none();
    for RepoPolicy { repo, .. } in &policy.repos {
        let cursor = format!("{REPOS_CURSOR}/{}", repo.name);
        if !is_first && engine.cursor(&cursor)?.is_none() {
            announce(engine, Fact::repo_added(repo)).await?;
        }
        engine.set_cursor(&cursor, Some(String::new())).await?;
    }
    engine.set_cursor(REPOS_CURSOR, Some(String::new())).await
}

/// Reads one page.
async fn read_log(engine: &Engine, began: Position) -> Result<Next, Rejection> {
    if !FactKind::OF_THE_LOG.iter().any(|kind| engine.policy().pipelines.listens_for(*kind)) {
        return engine.set_cursor(LOG_CURSOR, None).await.map(|()| Next::Never);
    }
    let stored = engine.cursor(LOG_CURSOR)?.and_then(|text| text.parse().ok());
    let (log, mut read_to) = (engine.log(), stored.map_or(began, Position));
    for (position, record) in log.records(read_to).map_err(unreadable)? {
        for happening in Vec::from_iter(record.iter().flat_map(Happening::of)) {
            if let Some(fact) = fact_of(engine, happening).await? {
                announce(engine, fact).await?;
            }
        }
        read_to = position;
    }
    engine.set_cursor(LOG_CURSOR, Some(read_to.to_string())).await?;
    Ok(if read_to < log.durable() { Next::Now } else { Next::AfterInterval })
}

async fn fact_of(engine: &Engine, happening: Happening) -> Result<Option<Fact>, Rejection> {
    Ok(match happening {
        Happening::Became(_, kind) if !engine.policy().pipelines.listens_for(kind) => None,
        Happening::Became(workflow, kind) => match engine.view(workflow).await {
            Err(Rejection::Refused(Refusal::NoSuchWorkflow) | Rejection::SetAside { .. }) => None,
            view => Some(Fact::of_workflow(kind, &view?)),
        },
        Happening::Spent(at) => {
            let spent = engine.log().spent(&account_of_day(at)).map_err(unreadable)?;
            Some(Fact::of_budget(at, spent, engine.policy().budget.daily))
        }
    })
}

async fn fire_due(engine: &Engine) -> Result<Next, Rejection> {
    let (policy, mut soonest) = (engine.policy(), None);
    for schedule in Vec::from_iter(policy.pipelines.schedules()) {
        let (cursor, now) = (schedule.cursor(), engine.now());
        if !schedule.is_enabled() {
            engine.set_cursor(&cursor, None).await?;
            continue;
        }
        let last =
            engine.cursor(&cursor)?.and_then(|text| text.parse().ok()).map_or(now, Timestamp);
        let (firings, last) = schedule.due(last, now, policy);
        fire(engine, firings).await?;
        engine.set_cursor(&cursor, Some(last.0.to_string())).await?;
        soonest = soonest.into_iter().chain(schedule.next(last)).min();
    }
    let wait = soonest.map(|next| next.since(engine.now()).min(CLOCK_INTERVAL));
    Ok(wait.map_or(Next::Never, |wait| Next::At(Instant::now() + wait)))
}
