//! The host's side of one job: putting it up, keeping it alive, answering its workers, taking it down.

use std::collections::BTreeSet;

use redis::streams::{StreamId, StreamRangeReply};
use redis::{RedisResult, cmd, pipe};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tollgate_actors::Meter;
use tollgate_events::run::{Class, Usage};
use tollgate_workflows::effect::Failure;

use super::line::{Line, is_outage};
use super::talk::{ANSWERS, CLAIM, SAYS, Says, YES};
use super::{ASSIGNMENT, BUNDLE, HOLDER, Parcel, Queue, SETTINGS, millis, new_id};
use crate::sandbox::{Assignment, Report};

/// A job that takes its worker down with it must not do so to all of them.
const MAX_CLAIMS: usize = 4;
const MAX_MESSAGE_BYTES: usize = 32 << 20;

pub(crate) enum Ending {
    Done(Box<Parcel<Report>>),
    /// It was stopped, and no worker has sent anything back.
    Withdrawn,
    /// Redis no longer has it, and it may be queued again.
    Lost,
}

struct Posting<'a> {
    queue: &'a Queue,
    meter: &'a dyn Meter,
    line: Line,
    class: Class,
    key: String,
    talk: String,
    stream: String,
    entry: String,
    read_to: String,
    /// Those that were allowed to start. Only the last one counts.
    claims: Vec<String>,
    counted: BTreeSet<String>,
    /// What the call under way is charged as, if its worker never reports on it.
    unanswered: Option<Usage>,
    /// An answer that has yet to reach Redis.
    owed: Option<(String, bool)>,
    /// Its worker may still send what it had done and spent.
    is_withdrawn: bool,
}

impl Queue {
    /// Waits for a worker, and for a Redis that is down, as long as it takes.
    pub(crate) async fn have_done(
        &self,
        assignment: &Assignment,
        bundle: Vec<u8>,
        meter: &dyn Meter,
        stop: &CancellationToken,
    ) -> Result<Ending, Failure> {
        let posted = stop.run_until_cancelled(self.post(assignment, bundle, meter)).await;
        let Some(mut posting) = posted.transpose()? else { return Ok(Ending::Withdrawn) };
        let is_overdue = async {
            stop.cancelled().await;
            sleep(self.lease()).await;
        };
        let ending = tokio::select! {
            ending = posting.follow(stop) => ending,
            () = is_overdue => Ok(Ending::Withdrawn),
        };
        if !matches!(ending, Ok(Ending::Done(_))) {
            posting.charge_unanswered_call().await;
        }
        // Otherwise its keys expire, and its entry is then struck.
        let _ = timeout(self.lease(), posting.take_down()).await;
        ending
    }

    async fn post<'a>(
        &'a self,
        assignment: &Assignment,
        bundle: Vec<u8>,
        meter: &'a dyn Meter,
    ) -> Result<Posting<'a>, Failure> {
        let (mut line, lease) = (self.line(), millis(self.lease()));
        let stream = self.keys().jobs(self.label_of(assignment.repo.as_ref()));
        let (mut has_warned, mut refused_since) = (false, None);
        loop {
            // A new id each time, so that nothing said about an earlier one can reach this one.
            let (id, mut all) = (new_id(), pipe());
            let (key, talk) = self.keys().job(&id);
            all.cmd("HSET").arg((&key, ASSIGNMENT, json!(assignment).to_string()));
            all.arg((SETTINGS, self.settings())).arg(BUNDLE).arg(bundle.as_slice()).ignore();
            all.cmd("XADD").arg((&talk, "*", "job", &id));
            for key in [&key, &talk] {
                all.cmd("PEXPIRE").arg((key, lease)).ignore();
            }
            all.cmd("XADD").arg((&stream, "*", "job", &id));
            self.note_change(&mut all);
            let (read_to, entry) = match line.ask_all(&mut all).await {
                Ok(ids) => ids,
                Err(error) => {
                    let is_down = is_outage(&error);
                    refused_since = refused_since.or(Some(Instant::now())).filter(|_| !is_down);
                    if refused_since.is_some_and(|since| since.elapsed() > self.lease()) {
                        let (size, trouble) =
                            (bundle.len().div_ceil(1 << 20), self.trouble(&error));
                        return Err(Failure::permanent(format!(
                            "A job of {size} MB cannot be queued. {trouble}"
                        )));
                    }
                    self.rest_after(&error, &mut has_warned).await;
                    continue;
                }
            };
            let (claims, counted, unanswered, owed, is_withdrawn) = Default::default();
            let class = assignment.class;
            return Ok(Posting {
                queue: self,
                meter,
                line,
                class,
                key,
                talk,
                stream,
                entry,
                read_to,
                claims,
                counted,
                unanswered,
                owed,
                is_withdrawn,
            });
        }
    }
}

impl Posting<'_> {
    async fn follow(&mut self, stop: &CancellationToken) -> Result<Ending, Failure> {
        let mut has_warned = false;
        loop {
            self.is_withdrawn = stop.is_cancelled();
            if self.is_withdrawn && self.claims.is_empty() {
                return Ok(Ending::Withdrawn);
            }
            match self.renew_and_read().await {
                Ok((_, Some(entry))) => {
                    if let Some(parcel) = self.hear(entry).await? {
                        return Ok(Ending::Done(Box::new(parcel)));
                    }
                }
                Ok((true, None)) => {}
                Ok((false, None)) if self.is_withdrawn => return Ok(Ending::Withdrawn),
                Ok((false, None)) if self.is_spent() => {
                    return Err(Failure::unknown("Redis lost the job while a worker had it."));
                }
                Ok((false, None)) => return Ok(Ending::Lost),
                Err(error) => self.queue.rest_after(&error, &mut has_warned).await,
            }
        }
    }

    /// It may have run, and must not run again.
    fn is_spent(&self) -> bool {
        self.class == Class::Once && !self.claims.is_empty()
    }

    /// Gives whether Redis still has all that it should, and the next thing said.
    async fn renew_and_read(&mut self) -> RedisResult<(bool, Option<StreamId>)> {
        let (mut all, lease) = (pipe(), millis(self.queue.lease()));
        match (self.is_withdrawn, self.claims.last()) {
            (true, _) => _ = all.cmd("DEL").arg(&self.key).ignore(),
            (false, Some(claim)) => _ = all.cmd("HSET").arg((&self.key, HOLDER, claim)).ignore(),
            (false, None) => {}
        }
        if let Some((asked, yes)) = &self.owed {
            all.cmd("XADD").arg((&self.talk, "NOMKSTREAM", "*", ANSWERS, asked, YES, yes)).ignore();
        }
        all.cmd("PEXPIRE").arg((&self.key, lease)).ignore();
        all.cmd("PEXPIRE").arg((&self.talk, lease));
        all.cmd("HEXISTS").arg((&self.key, ASSIGNMENT));
        all.cmd("XRANGE").arg((&self.stream, &self.entry, &self.entry));
        let (has_talk, has_job, entry): (bool, bool, StreamRangeReply) =
            self.line.ask_all(&mut all).await?;
        self.owed = None;
        let is_whole = has_talk && (self.is_withdrawn || has_job && !entry.ids.is_empty());
        Ok((is_whole, self.line.next(&self.talk, &self.read_to, self.queue.beat()).await?))
    }

    async fn hear(&mut self, entry: StreamId) -> Result<Option<Parcel<Report>>, Failure> {
        self.read_to.clone_from(&entry.id);
        let Some((claim, says)) = entry.get::<String>(CLAIM).zip(entry.get::<String>(SAYS)) else {
            return Ok(None);
        };
        let (holds, is_wanted) = (self.claims.last() == Some(&claim), !self.is_withdrawn);
        let says = Some(says).filter(|json| json.len() <= MAX_MESSAGE_BYTES);
        let yes = match says.and_then(|json| serde_json::from_str(&json).ok()) {
            Some(Says::MayStart) if self.claims.contains(&claim) || !is_wanted => {
                holds && is_wanted
            }
            Some(Says::MayStart) => self.hand_to(claim).await.map(|()| true)?,
            Some(Says::MayCall) => holds && is_wanted && self.meter.may_call().await,
            Some(Says::Sending { .. }) if !(holds && is_wanted) => false,
            Some(Says::Sending { mut usage, estimate }) => {
                usage.estimate = estimate;
                let is_noted = self.meter.sending(usage.clone()).await.is_ok();
                self.unanswered = is_noted.then_some(usage);
                is_noted
            }
            // An earlier claimer's calls have been paid for too.
            Some(Says::Spent { id, mut usage, estimate }) => {
                if self.claims.contains(&claim) && self.counted.insert(id) {
                    usage.estimate = estimate;
                    self.unanswered.take_if(|_| holds);
                    self.meter.spent(usage).await;
                }
                true
            }
            // One that stopped unasked was cut off from Redis, and its job goes to the next.
            Some(Says::Done { report, was_stopped }) if holds && !(was_stopped && is_wanted) => {
                let bundle = entry.get(BUNDLE).unwrap_or_default();
                return Ok(Some(Parcel { about: *report, bundle }));
            }
            None if holds => {
                return Err(Failure::unknown(
                    "The worker's answer is too large or cannot be read. Check that it runs the same version of Tollgate.",
                ));
            }
            Some(Says::Done { .. }) | None => false,
        };
        self.owed = Some((entry.id, yes));
        Ok(None)
    }

    async fn hand_to(&mut self, claim: String) -> Result<(), Failure> {
        self.charge_unanswered_call().await;
        if self.is_spent() {
            return Err(Failure::unknown("The worker that had the job was lost."));
        }
        if self.claims.len() == MAX_CLAIMS {
            return Err(Failure::permanent(format!(
                "{MAX_CLAIMS} workers in a row were lost during this job. If nobody stopped them, check that their machines have enough memory, then retry."
            )));
        }
        self.claims.push(claim);
        Ok(())
    }

    async fn charge_unanswered_call(&mut self) {
        if let Some(estimate) = self.unanswered.take() {
            self.meter.spent(estimate).await;
        }
    }

    async fn take_down(&mut self) -> RedisResult<()> {
        self.line.ask::<()>(cmd("DEL").arg((&self.key, &self.talk))).await?;
        self.line.strike(&self.stream, &self.entry).await
    }
}
