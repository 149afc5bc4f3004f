//! Which workers there are, and how much waits for them. It is only for people to look at.

use std::time::Duration;

use redis::streams::StreamPendingReply;
use redis::{Pipeline, RedisResult, cmd, pipe};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tollgate_events::WorkflowId;
use tollgate_workflows::{Text, text};

use super::connection::Connection;
use super::{GROUP, Queue, millis};

const COUNT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub struct Stats {
    pub workers: Vec<WorkerInfo>,
    pub depths: Vec<Depth>,
    pub dead_letters: u64,
}

/// The stats, and the workers that are still listed but have left or died.
pub(super) struct Count {
    pub(super) stats: Stats,
    absent: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WorkerInfo {
    pub name: String,
    pub labels: Vec<String>,
    pub job: Option<JobInfo>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct JobInfo {
    /// For people: "Checks for acme/shop".
    pub title: String,
    pub workflow: Option<WorkflowId>,
}

#[derive(Clone)]
pub struct Depth {
    pub label: String,
    pub waiting: u64,
    pub running: u64,
}

impl Stats {
    /// Fails if there are jobs that nobody would ever take.
    pub fn check(&self) -> Result<(), Text> {
        let stuck = self.unserved().find(|depth| depth.waiting + depth.running > 0);
        stuck.map_or(Ok(()), |depth| Err(text!(queue_jobs_waiting).and(depth.remedy())))
    }

    fn has_work(&self) -> bool {
        self.depths.iter().any(|depth| depth.waiting + depth.running > 0)
            || self.workers.iter().any(|worker| worker.job.is_some())
    }

    pub(super) fn unserved(&self) -> impl Iterator<Item = &Depth> {
        let is_served = |label| self.workers.iter().any(|worker| worker.labels.contains(label));
        self.depths.iter().filter(move |depth| !is_served(&depth.label))
    }
}

impl Depth {
    pub(super) fn remedy(&self) -> Text {
        text!(queue_no_worker, label = &self.label)
    }
}

impl Queue {
    /// The latest stats, or why there are none. It also cleans up after dead hosts and workers.
    pub async fn watch(&self) -> watch::Receiver<Result<Stats, Text>> {
        let (mut conn, mut dead_conn) = (self.connection(), self.separate_connection());
        let first = self.count_in_time(&mut conn, &mut dead_conn).await;
        let (latest, watching) = watch::channel(first.map(|count| count.stats));
        tokio::spawn(self.clone().keep_counting(conn, dead_conn, latest));
        watching
    }

    /// While there is work or an error, it counts at every heartbeat. Otherwise it waits for a change,
    /// in a blocking read that also ends as soon as Redis goes away.
    async fn keep_counting(
        self,
        mut conn: Connection,
        mut dead_conn: Connection,
        latest: watch::Sender<Result<Stats, Text>>,
    ) {
        let (changes, mut seen, mut was_idle) = (self.keys().changes(), "0-0".to_owned(), false);
        loop {
            let count = self.count_in_time(&mut conn, &mut dead_conn).await;
            let is_idle = count.as_ref().is_ok_and(|it| !it.stats.has_work());
            let absent = count.as_ref().map(|it| it.absent.clone()).unwrap_or_default();
            let _ = latest.send_replace(count.map(|it| it.stats));
            if !(is_idle && was_idle && absent.is_empty()) {
                // The next count tells of any trouble.
                let _ = timeout(COUNT_TIMEOUT, self.clean_up(&mut conn, &absent)).await;
            }
            was_idle = is_idle;
            if !is_idle {
                sleep(self.heartbeat()).await;
                continue;
            }
            let change = conn.next(&changes, &seen, self.idle_wait());
            match timeout(self.idle_wait() + COUNT_TIMEOUT, change).await {
                Ok(Ok(Some(change))) => seen = change.id,
                Ok(Ok(None)) | Err(_) => {}
                Ok(Err(_)) => sleep(self.heartbeat()).await,
            }
        }
    }

    /// Makes the transaction wake an idle host's count.
    pub(super) fn note_change(&self, all: &mut Pipeline) {
        all.cmd("XADD").arg((self.keys().changes(), "MAXLEN", 1, "*", "change", "")).ignore();
    }

    /// One command, unless the worker is new or has been taken for dead.
    pub(super) async fn register(
        &self,
        conn: &mut Connection,
        info: &WorkerInfo,
    ) -> RedisResult<()> {
        let mut set = cmd("SET");
        set.arg((self.keys().worker(&info.name), json!(info).to_string()));
        set.arg(("PX", millis(self.lease())));
        if conn.ask::<Option<String>>(set.clone().arg("XX")).await?.is_some() {
            return Ok(());
        }
        let mut all = pipe();
        all.add_command(set).cmd("SADD").arg((self.keys().workers(), &info.name));
        self.note_change(&mut all);
        conn.ask_all(&mut all).await
    }

    pub(super) async fn unregister(&self, conn: &mut Connection, name: &str) -> RedisResult<()> {
        let mut all = pipe();
        self.note_change(all.cmd("DEL").arg(self.keys().worker(name)));
        conn.ask_all(&mut all).await
    }

    pub(super) async fn count_in_time(
        &self,
        conn: &mut Connection,
        dead_conn: &mut Connection,
    ) -> Result<Count, Text> {
        let silent = |_| text!(redis_silent, url = &self.0.options.url);
        let counted = timeout(COUNT_TIMEOUT, self.count(conn, dead_conn)).await.map_err(silent)?;
        counted.map_err(|error| self.explain(&error))
    }

    async fn count(&self, conn: &mut Connection, dead_conn: &mut Connection) -> RedisResult<Count> {
        // A plain command comes first: the library's debug build panics if `MULTI` itself is refused,
        // as it is without a password.
        let dead_letters = dead_conn.ask(cmd("LLEN").arg(self.keys().dead_letters())).await?;
        // The probe is a write in a transaction over two keys, as posting a job and taking a task are.
        let (probe, mut all) = (self.keys().own("probe"), pipe());
        all.cmd("SET").arg((&probe, "", "PX", 1)).cmd("EXISTS").arg((&probe, self.keys().intake()));
        conn.ask_all::<()>(&mut all).await?;
        let (mut stats, mut absent) = (Stats { dead_letters, ..Stats::default() }, Vec::new());
        let mut names: Vec<String> = conn.ask(cmd("SMEMBERS").arg(self.keys().workers())).await?;
        names.sort();
        let keys = Vec::from_iter(names.iter().map(|name| self.keys().worker(name)));
        let infos: Vec<Option<Vec<u8>>> =
            if keys.is_empty() { Vec::new() } else { conn.ask(cmd("MGET").arg(keys)).await? };
        for (name, json) in names.into_iter().zip(infos) {
            match json {
                Some(json) => stats.workers.extend(serde_json::from_slice(&json).ok()),
                None => absent.push(name),
            }
        }
        for label in self.labels() {
            let stream = self.keys().jobs(label);
            let all: u64 = conn.ask(cmd("XLEN").arg(&stream)).await?;
            let running = if all == 0 { 0 } else { count_running(conn, &stream).await? };
            let waiting = all.saturating_sub(running);
            stats.depths.push(Depth { label: label.into(), waiting, running });
        }
        Ok(Count { stats, absent })
    }
}

async fn count_running(conn: &mut Connection, stream: &str) -> RedisResult<u64> {
    match conn.ask::<StreamPendingReply>(cmd("XPENDING").arg((stream, GROUP))).await {
        // No worker has come yet.
        Err(error) if error.code() == Some("NOGROUP") => Ok(0),
        pending => Ok(pending?.count() as u64),
    }
}
