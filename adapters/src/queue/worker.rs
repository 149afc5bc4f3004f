//! A worker: it takes one job at a time, and keeps it by claiming it again and again.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use redis::streams::{StreamAutoClaimReply, StreamId, StreamRangeReply};
use redis::{RedisResult, Value, cmd, pipe};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;

use super::channel::{JobChannel, WorkerMessage};
use super::connection::{Connection, first};
use super::{
    ASSIGNMENT, BUNDLE, GROUP, HOLDER, JobInfo, Payload, Queue, SETTINGS, WorkerInfo, millis,
};
use crate::sandbox::{JobSpec, Sandbox};
use crate::workspace::Workspaces;

/// The id before a stream's first entry.
const START: &str = "0-0";

pub struct Worker {
    pub queue: Queue,
    pub sandbox: Sandbox,
    /// In a folder that no other process uses.
    pub workspaces: Workspaces,
    /// Unlike that of any other worker.
    pub name: String,
    pub labels: Vec<String>,
    /// Has it finish its job, and take no other.
    pub leave: CancellationToken,
}

/// An entry that Redis has handed to this worker.
struct ClaimedJob<'a> {
    stream: &'a str,
    entry: &'a str,
    key: &'a str,
    job_info: JobInfo,
    channel: Arc<JobChannel>,
    has_started: AtomicBool,
}

impl Worker {
    /// It outlasts any outage of Redis.
    pub async fn run(&self) {
        let mut has_warned = false;
        while !self.leave.is_cancelled() {
            match self.work(&mut self.queue.connection(), &mut has_warned).await {
                // Redis has lost its data, and the group is made again.
                Err(error) if error.code() == Some("NOGROUP") => {
                    sleep(self.queue.heartbeat()).await
                }
                Err(error) => self.queue.pause_after(&error, &mut has_warned).await,
                Ok(()) => {}
            }
        }
    }

    async fn work(&self, conn: &mut Connection, has_warned: &mut bool) -> RedisResult<()> {
        let mut streams = Vec::from_iter(self.labels.iter().map(|it| self.queue.keys().jobs(it)));
        for stream in &streams {
            let mut create = cmd("XGROUP");
            match conn.ask::<()>(create.arg(("CREATE", stream, GROUP, 0, "MKSTREAM"))).await {
                Err(error) if error.code() == Some("BUSYGROUP") => {}
                created => created?,
            }
        }
        *has_warned = false;
        tracing::info!("Working as {} on: {}", self.name, self.labels.join(", "));
        while !self.leave.is_cancelled() {
            self.queue.register(conn, &self.info(None)).await?;
            // Noted first, so that a job that comes just after the look below ends the wait too.
            let mut ends = Vec::new();
            for stream in &streams {
                let mut last: StreamRangeReply =
                    conn.ask(cmd("XREVRANGE").arg((stream, "+", "-", "COUNT", 1))).await?;
                ends.push(last.ids.pop().map_or(START.into(), |entry| entry.id));
            }
            if !self.take_one(conn, &streams).await? {
                let wait = self.wait_for_job(conn, &streams, &ends);
                self.leave.run_until_cancelled(wait).await.transpose()?;
            }
            // So that no label starves another.
            streams.rotate_left(1);
        }
        self.queue.unregister(conn, &self.name).await
    }

    /// `ends` are the streams' last entries. While other workers have jobs it waits for one heartbeat,
    /// since one of them may die. With empty streams, only a new entry can bring work.
    async fn wait_for_job(
        &self,
        conn: &mut Connection,
        streams: &[String],
        ends: &[String],
    ) -> RedisResult<()> {
        let is_idle = ends.iter().all(|end| end == START);
        // This worker's presence lasts for a lease, and is renewed between the waits.
        let span = if is_idle { self.queue.idle_wait() / 2 } else { self.queue.heartbeat() };
        // A read for the group would take an entry from every stream at once.
        let mut wait = cmd("XREAD");
        wait.arg(("COUNT", 1, "BLOCK", millis(span), "STREAMS")).arg(streams).arg(ends);
        while first(conn.ask(&wait).await?).is_none() && is_idle {
            self.queue.register(conn, &self.info(None)).await?;
        }
        Ok(())
    }

    async fn take_one(&self, conn: &mut Connection, streams: &[String]) -> RedisResult<bool> {
        for stream in streams {
            if let Some(entry) = self.next_in(conn, stream).await? {
                return self.take(conn, stream, &entry).await.map(|()| true);
            }
        }
        Ok(false)
    }

    /// A dead worker's job comes before a new one.
    async fn next_in(&self, conn: &mut Connection, stream: &str) -> RedisResult<Option<StreamId>> {
        let (mut from, lease) = (START.to_owned(), millis(self.queue.lease()));
        loop {
            let mut claim = cmd("XAUTOCLAIM");
            claim.arg((stream, GROUP, &self.name, lease, &from, "COUNT", 1));
            let mut found: StreamAutoClaimReply = conn.ask(&claim).await?;
            match found.claimed.pop() {
                Some(entry) => return Ok(Some(entry)),
                None if found.next_stream_id == START => break,
                None => from = found.next_stream_id,
            }
        }
        let mut read = cmd("XREADGROUP");
        read.arg(("GROUP", GROUP, &self.name, "COUNT", 1, "STREAMS", stream, ">"));
        conn.ask(&read).await.map(first)
    }

    async fn take(&self, conn: &mut Connection, stream: &str, entry: &StreamId) -> RedisResult<()> {
        let (key, channel) = self.queue.keys().job(&entry.get::<String>("job").unwrap_or_default());
        let (json, settings): (Option<Vec<u8>>, Option<String>) =
            conn.ask(cmd("HMGET").arg((&key, ASSIGNMENT, SETTINGS))).await?;
        // Its host has withdrawn it, or is dead.
        let Some(json) = json else { return conn.remove_entry(stream, &entry.id).await };
        let assignment = serde_json::from_slice::<JobSpec>(&json).ok();
        let job_info = assignment.as_ref().map(JobSpec::job_info).unwrap_or_default();
        let assignment = assignment.filter(|_| settings.as_deref() == Some(self.queue.settings()));
        let assignment = assignment.ok_or_else(|| Failure::permanent(text!(queue_settings_differ)));
        let claimed = ClaimedJob {
            stream,
            entry: &entry.id,
            key: &key,
            job_info,
            channel: Arc::new(JobChannel::new(&self.queue, channel)),
            has_started: false.into(),
        };
        tokio::select! {
            () = self.run_job(&claimed, assignment) => Ok(()),
            never = self.keep_alive(conn, &claimed) => match never {},
        }
    }

    async fn run_job(&self, claimed: &ClaimedJob<'_>, assignment: Fallible<JobSpec>) {
        let ClaimedJob { channel, job_info: JobInfo { title, .. }, .. } = claimed;
        if !channel.ask(&WorkerMessage::MayStart).await {
            return;
        }
        claimed.has_started.store(true, SeqCst);
        tracing::info!("Started: {title}");
        let mut read_bundle = cmd("HGET");
        read_bundle.arg((claimed.key, BUNDLE));
        let bundle: Option<Option<Vec<u8>>> = channel.retry_within_lease(&read_bundle).await;
        let Some(bundle) = bundle.flatten() else { return };
        let done = async {
            let payload = Payload { header: assignment?, bundle };
            let (meter, stop) = (channel.clone(), channel.stop.clone());
            self.sandbox.work_on(payload, &self.workspaces, meter, stop).await
        };
        let Payload { header, bundle } = done.await.unwrap_or_else(Payload::from);
        let was_stopped = channel.stop.is_cancelled();
        let report = Box::new(header.by(&self.name));
        channel.send(&WorkerMessage::Done { report, was_stopped }, &bundle).await;
        tracing::info!("{}: {title}", if was_stopped { "Stopped" } else { "Finished" });
    }

    /// The heartbeat. It stops the job once that is no longer this worker's.
    async fn keep_alive(&self, conn: &mut Connection, claimed: &ClaimedJob<'_>) -> Infallible {
        loop {
            let answered = async {
                loop {
                    match self.renew(conn, claimed).await {
                        Ok(is_ours) => return is_ours,
                        Err(_) => sleep(self.queue.heartbeat()).await,
                    }
                }
            };
            if timeout(self.queue.lease(), answered).await != Ok(true) {
                claimed.channel.stop.cancel();
            }
            sleep(self.queue.heartbeat()).await;
        }
    }

    async fn renew(&self, conn: &mut Connection, claimed: &ClaimedJob<'_>) -> RedisResult<bool> {
        self.queue.register(conn, &self.info(Some(claimed.job_info.clone()))).await?;
        let (has_started, mut all) = (claimed.has_started.load(SeqCst), pipe());
        all.cmd("HEXISTS").arg((claimed.key, ASSIGNMENT)).cmd("HGET").arg((claimed.key, HOLDER));
        let (exists, holder): (bool, Option<String>) = conn.ask_all(&mut all).await?;
        let is_ours = exists && (!has_started || holder.as_ref() == Some(&claimed.channel.claim));
        if is_ours && !claimed.channel.stop.is_cancelled() {
            let mut claim = cmd("XCLAIM");
            claim.arg((claimed.stream, GROUP, &self.name, 0, claimed.entry, "JUSTID"));
            conn.ask::<Value>(&claim).await?;
        }
        Ok(is_ours)
    }

    fn info(&self, job: Option<JobInfo>) -> WorkerInfo {
        WorkerInfo { name: self.name.clone(), labels: self.labels.clone(), job }
    }
}
