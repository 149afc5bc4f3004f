//! Deliveries that other systems ask for. A task leaves Redis only once it is in the log, or on the
//! dead-letter list.

use std::convert::Infallible;
use std::num::NonZeroU64;

use redis::{RedisResult, cmd, pipe};
use serde::Deserialize;
use serde_json::{Map, json};
use tokio::time::sleep;
use tollgate_actors::{Engine, Rejection};
use tollgate_events::Digest;
use tollgate_events::run::{Origin, Person};
use tollgate_workflows::delivery::Params;
use tollgate_workflows::markdown::clip;
use tollgate_workflows::{Arrival, Policy, Start, english, triage};

use super::connection::Connection;
use super::keys::Processing;
use super::{Queue, new_id};

const MAX_KEPT_CHARS: usize = 4_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Task {
    repo: String,
    issue: NonZeroU64,
}

/// The host's one reader of the intake.
struct Intake {
    queue: Queue,
    engine: Engine<Policy>,
}

impl Queue {
    pub async fn run_intake(self, engine: Engine<Policy>) {
        let (intake, mut has_warned) = (Intake { queue: self, engine }, false);
        loop {
            let Err(error) = intake.run(&mut has_warned).await;
            intake.queue.pause_after(&error, &mut has_warned).await;
        }
    }
}

impl Intake {
    async fn run(&self, has_warned: &mut bool) -> RedisResult<Infallible> {
        let (keys, mut conn) = (self.queue.keys(), self.queue.connection());
        let processing = keys.processing();
        self.finish_all(&mut self.queue.separate_connection(), &keys.untagged_processing()).await?;
        let mut take = cmd("BLMOVE");
        take.arg((keys.intake(), &processing.list, "RIGHT", "LEFT"));
        take.arg(self.queue.idle_wait().as_secs().max(1));
        loop {
            // Also after a wait in vain: the read of a connection that we gave up may have taken one.
            self.finish_all(&mut conn, &processing).await?;
            conn.ask::<Option<Vec<u8>>>(&take).await?;
            *has_warned = false;
        }
    }

    async fn finish_all(&self, conn: &mut Connection, processing: &Processing) -> RedisResult<()> {
        let Processing { list, ticket } = processing;
        while let Some(task) = conn.ask::<Option<Vec<u8>>>(cmd("LINDEX").arg((list, -1))).await? {
            // The ticket lasts as long as the task is being processed. It tells one that a crash has
            // left there from the same words pushed again.
            let mut all = pipe();
            all.cmd("SET").arg((ticket, new_id(), "NX")).ignore().cmd("GET").arg(ticket);
            let (number,): (String,) = conn.ask_all(&mut all).await?;
            let idempotency_key = format!(
                "intake/{}/{}",
                Digest::of(&number).short(),
                Digest::of_bytes(&task).short()
            );
            if let Err(reason) = self.submit(&task, &idempotency_key).await {
                self.add_dead_letter(&task, &reason, &idempotency_key).await?;
            }
            let mut all = pipe();
            all.cmd("LREM").arg((list, -1)).arg(task.as_slice()).cmd("DEL").arg(ticket);
            conn.ask_all::<()>(&mut all).await?;
        }
        Ok(())
    }

    /// Fails only if the task can never start.
    async fn submit(&self, task: &[u8], idempotency_key: &str) -> Result<(), String> {
        loop {
            let start = Arrival::Start(start(task, self.engine.policy())?);
            match self.engine.submit(start, Some(idempotency_key.into())).await {
                Ok(_) => return Ok(()),
                Err(Rejection::Busy | Rejection::DiskFull | Rejection::Stopped) => {
                    sleep(self.queue.heartbeat()).await;
                }
                Err(rejection) => return Err(english(&rejection.text())),
            }
        }
    }

    /// The list is in another slot than the task, so no transaction covers both. The letter comes
    /// first, so that a crash loses nothing, and its key is kept, so that a crash adds no second one.
    async fn add_dead_letter(
        &self,
        task: &[u8],
        reason: &str,
        idempotency_key: &str,
    ) -> RedisResult<()> {
        let (keys, mut conn) = (self.queue.keys(), self.queue.separate_connection());
        let (list, last) = (keys.dead_letters(), keys.last_dead_letter());
        let newest: Option<String> = conn.ask(cmd("GET").arg(&last)).await?;
        if newest.as_deref() == Some(idempotency_key) {
            return Ok(());
        }
        let reason = clip(&self.engine.policy().secrets.redact(reason), MAX_KEPT_CHARS);
        let task = clip(&String::from_utf8_lossy(task), MAX_KEPT_CHARS);
        let at = format!("{:.0}", jiff::Timestamp::now());
        let (letter, mut all) = (json!({ "task": task, "reason": reason, "at": at }), pipe());
        all.cmd("LPUSH").arg((&list, letter.to_string())).cmd("SET").arg((&last, idempotency_key));
        conn.ask_all::<()>(&mut all).await?;
        tracing::warn!("A task has gone to {list}: {reason:?}");
        let mut all = pipe();
        self.queue.note_change(&mut all);
        self.queue.connection().ask_all(&mut all).await
    }
}

fn start(task: &[u8], policy: &Policy) -> Result<Start, String> {
    // Read straight from the bytes, a list would do too.
    let task = serde_json::from_slice::<Map<_, _>>(task).and_then(Task::deserialize);
    let Task { repo: name, issue } = task.map_err(|error| {
        format!(r#"A task has to be {{"repo": NAME, "issue": NUMBER}}: {error}."#)
    })?;
    let mut repos = policy.repos.iter().map(|it| &it.repo);
    let repo = repos.find(|repo| repo.name.eq_ignore_ascii_case(&name));
    let repo =
        repo.ok_or_else(|| format!("{name} is not under [[repos]] in Tollgate's config."))?;
    let place = triage::place(repo, issue.get(), policy);
    let origin = Origin { person: Person::system(), place, repo: Some(repo.clone()) };
    Ok(Params::new(issue.get(), None).start(origin))
}
