//! The host's side of one job: posting it, renewing it, answering its workers, and removing it.

use std::collections::BTreeSet;

use redis::streams::{StreamId, StreamRangeReply};
use redis::{RedisResult, cmd, pipe};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tollgate_events::run::{Class, Usage};
use tollgate_workflows::effect::{Failure, Fallible, Meter};
use tollgate_workflows::text;

use super::channel::{ANSWERS, CLAIM, GIVES, SAYS, WorkerMessage, YES};
use super::connection::{Connection, is_outage};
use super::{ASSIGNMENT, BUNDLE, HOLDER, Payload, Queue, SETTINGS, millis, new_id};
use crate::Pictures;
use crate::sandbox::{JobResult, JobSpec};

/// A job that takes its worker down with it must not do so to all of them.
const MAX_CLAIMS: usize = 4;
const MAX_MESSAGE_BYTES: usize = 32 << 20;

pub(crate) enum JobEnd {
    Done(Box<Payload<JobResult>>),
    /// It was stopped, and no worker has sent anything back.
    Withdrawn,
    /// Redis no longer has it, and it may be queued again.
    Lost,
}

/// What a job's worker can reach on the host.
#[derive(Clone, Copy)]
pub(crate) struct Host<'a> {
    pub(crate) meter: &'a dyn Meter,
    pub(crate) pictures: &'a Pictures,
}

struct PostedJob<'a> {
    queue: &'a Queue,
    host: Host<'a>,
    conn: Connection,
    class: Class,
    key: String,
    channel: String,
    stream: String,
    entry: String,
    read_to: String,
    /// Those that were allowed to start. Only the last one counts.
    claims: Vec<String>,
    counted: BTreeSet<String>,
    /// What the call under way is charged as, if its worker never reports on it.
    unanswered: Option<Usage>,
    /// An answer that has yet to reach Redis.
    pending_answer: Option<(String, bool, Vec<u8>)>,
    /// Its worker may still send what it had done and spent.
    is_withdrawn: bool,
}

impl Queue {
    /// Waits for a worker, and for a Redis that is down, as long as it takes.
    pub(crate) async fn run_job(
        &self,
        assignment: &JobSpec,
        bundle: Vec<u8>,
        host: Host<'_>,
        stop: &CancellationToken,
    ) -> Fallible<JobEnd> {
        let posted = stop.run_until_cancelled(self.post(assignment, bundle, host)).await;
        let Some(mut posted) = posted.transpose()? else { return Ok(JobEnd::Withdrawn) };
        let is_overdue = async {
            stop.cancelled().await;
            sleep(self.lease()).await;
        };
        let end = tokio::select! {
            end = posted.follow(stop) => end,
            () = is_overdue => Ok(JobEnd::Withdrawn),
        };
        if !matches!(end, Ok(JobEnd::Done(_))) {
            posted.charge_unanswered_call().await;
        }
        // Otherwise its keys expire, and its entry is then removed.
        let _ = timeout(self.lease(), posted.remove()).await;
        end
    }

    async fn post<'a>(
        &'a self,
        assignment: &JobSpec,
        bundle: Vec<u8>,
        host: Host<'a>,
    ) -> Fallible<PostedJob<'a>> {
        let (mut conn, lease) = (self.connection(), millis(self.lease()));
        let stream = self.keys().jobs(self.label_of(assignment.repo.as_ref()));
        let (mut has_warned, mut refused_since) = (false, None);
        loop {
            // A new id each time, so that nothing said about an earlier one can reach this one.
            let (id, mut all) = (new_id(), pipe());
            let (key, channel) = self.keys().job(&id);
            all.cmd("HSET").arg((&key, ASSIGNMENT, json!(assignment).to_string()));
            all.arg((SETTINGS, self.settings())).arg(BUNDLE).arg(bundle.as_slice()).ignore();
            all.cmd("XADD").arg((&channel, "*", "job", &id));
            for key in [&key, &channel] {
                all.cmd("PEXPIRE").arg((key, lease)).ignore();
            }
            all.cmd("XADD").arg((&stream, "*", "job", &id));
            self.note_change(&mut all);
            let (read_to, entry) = match conn.ask_all(&mut all).await {
                Ok(ids) => ids,
                Err(error) => {
                    let is_down = is_outage(&error);
                    refused_since = refused_since.or(Some(Instant::now())).filter(|_| !is_down);
                    if refused_since.is_some_and(|since| since.elapsed() > self.lease()) {
                        let (size, cause) = (bundle.len().div_ceil(1 << 20), self.explain(&error));
                        return Err(Failure::permanent(text!(queue_job_refused, size).and(cause)));
                    }
                    self.pause_after(&error, &mut has_warned).await;
                    continue;
                }
            };
            return Ok(PostedJob {
                queue: self,
                host,
                conn,
                class: assignment.class,
                key,
                channel,
                stream,
                entry,
                read_to,
                claims: Vec::new(),
                counted: BTreeSet::new(),
                unanswered: None,
                pending_answer: None,
                is_withdrawn: false,
            });
        }
    }
}

impl PostedJob<'_> {
    async fn follow(&mut self, stop: &CancellationToken) -> Fallible<JobEnd> {
        let mut has_warned = false;
        loop {
            self.is_withdrawn = stop.is_cancelled();
            if self.is_withdrawn && self.claims.is_empty() {
                return Ok(JobEnd::Withdrawn);
            }
            match self.renew_and_read().await {
                Ok((_, Some(entry))) => {
                    if let Some(payload) = self.handle(entry).await? {
                        return Ok(JobEnd::Done(Box::new(payload)));
                    }
                }
                Ok((true, None)) => {}
                Ok((false, None)) if self.is_withdrawn => return Ok(JobEnd::Withdrawn),
                Ok((false, None)) if self.may_have_run_once() => {
                    return Err(Failure::unknown(text!(queue_job_lost)));
                }
                Ok((false, None)) => return Ok(JobEnd::Lost),
                Err(error) => self.queue.pause_after(&error, &mut has_warned).await,
            }
        }
    }

    /// It may have run, and must not run again.
    fn may_have_run_once(&self) -> bool {
        self.class == Class::Once && !self.claims.is_empty()
    }

    /// Gives whether Redis still has all that it should, and the next message.
    async fn renew_and_read(&mut self) -> RedisResult<(bool, Option<StreamId>)> {
        let (mut all, lease) = (pipe(), millis(self.queue.lease()));
        match (self.is_withdrawn, self.claims.last()) {
            (true, _) => _ = all.cmd("DEL").arg(&self.key).ignore(),
            (false, Some(claim)) => _ = all.cmd("HSET").arg((&self.key, HOLDER, claim)).ignore(),
            (false, None) => {}
        }
        if let Some((asked, yes, given)) = &self.pending_answer {
            all.cmd("XADD").arg((&self.channel, "NOMKSTREAM", "*", ANSWERS, asked, YES, yes));
            all.arg(GIVES).arg(given.as_slice()).ignore();
        }
        all.cmd("PEXPIRE").arg((&self.key, lease)).ignore();
        all.cmd("PEXPIRE").arg((&self.channel, lease));
        all.cmd("HEXISTS").arg((&self.key, ASSIGNMENT));
        all.cmd("XRANGE").arg((&self.stream, &self.entry, &self.entry));
        let (has_channel, has_job, entry): (bool, bool, StreamRangeReply) =
            self.conn.ask_all(&mut all).await?;
        self.pending_answer = None;
        let is_whole = has_channel && (self.is_withdrawn || has_job && !entry.ids.is_empty());
        Ok((is_whole, self.conn.next(&self.channel, &self.read_to, self.queue.heartbeat()).await?))
    }

    async fn handle(&mut self, entry: StreamId) -> Fallible<Option<Payload<JobResult>>> {
        self.read_to.clone_from(&entry.id);
        let Some((claim, json)) = entry.get::<String>(CLAIM).zip(entry.get::<String>(SAYS)) else {
            return Ok(None);
        };
        let (holds, is_wanted) = (self.claims.last() == Some(&claim), !self.is_withdrawn);
        let json = Some(json).filter(|json| json.len() <= MAX_MESSAGE_BYTES);
        let mut given = None;
        let yes = match json.and_then(|json| serde_json::from_str(&json).ok()) {
            Some(WorkerMessage::MayStart) if self.claims.contains(&claim) || !is_wanted => {
                holds && is_wanted
            }
            Some(WorkerMessage::MayStart) => self.hand_to(claim).await.map(|()| true)?,
            Some(WorkerMessage::MayCall) => holds && is_wanted && self.host.meter.may_call().await,
            Some(WorkerMessage::Sending { .. }) if !(holds && is_wanted) => false,
            Some(WorkerMessage::Sending { mut usage, estimate }) => {
                usage.estimate = estimate;
                let is_noted = self.host.meter.sending(usage.clone()).await.is_ok();
                self.unanswered = is_noted.then_some(usage);
                is_noted
            }
            Some(
                WorkerMessage::Show(_) | WorkerMessage::Steering { .. } | WorkerMessage::Picture(_),
            ) if !(holds && is_wanted) => false,
            Some(WorkerMessage::Show(progress)) => {
                self.host.meter.show(progress).await;
                true
            }
            Some(WorkerMessage::Steering { after }) => {
                given =
                    self.host.meter.steering(after).await.map(|it| json!(it).to_string().into());
                given.is_some()
            }
            Some(WorkerMessage::Picture(digest)) => {
                given = self.host.pictures.get(&digest).await.map(|(_, bytes)| bytes);
                given.is_some()
            }
            // An earlier claimer's calls have been paid for too.
            Some(WorkerMessage::Spent { id, mut usage, estimate }) => {
                if self.claims.contains(&claim) && self.counted.insert(id) {
                    usage.estimate = estimate;
                    self.unanswered.take_if(|_| holds);
                    self.host.meter.spent(usage).await;
                }
                true
            }
            // One that stopped unasked was cut off from Redis, and its job goes to the next.
            Some(WorkerMessage::Done { report, was_stopped })
                if holds && !(was_stopped && is_wanted) =>
            {
                let bundle = entry.get(BUNDLE).unwrap_or_default();
                return Ok(Some(Payload { header: *report, bundle }));
            }
            None if holds => return Err(Failure::unknown(text!(queue_answer_unreadable))),
            Some(WorkerMessage::Done { .. }) | None => false,
        };
        self.pending_answer = Some((entry.id, yes, given.unwrap_or_default()));
        Ok(None)
    }

    async fn hand_to(&mut self, claim: String) -> Fallible<()> {
        self.charge_unanswered_call().await;
        if self.may_have_run_once() {
            return Err(Failure::unknown(text!(queue_worker_lost)));
        }
        if self.claims.len() == MAX_CLAIMS {
            return Err(Failure::permanent(text!(queue_workers_lost, count = MAX_CLAIMS)));
        }
        self.claims.push(claim);
        Ok(())
    }

    async fn charge_unanswered_call(&mut self) {
        if let Some(estimate) = self.unanswered.take() {
            self.host.meter.spent(estimate).await;
        }
    }

    async fn remove(&mut self) -> RedisResult<()> {
        self.conn.ask::<()>(cmd("DEL").arg((&self.key, &self.channel))).await?;
        self.conn.remove_entry(&self.stream, &self.entry).await
    }
}
