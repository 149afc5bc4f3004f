//! One attempt at an effect, as the runtime hands it to an adapter.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tollgate_events::run::{Class, Usage};
use tollgate_events::worktree::CheckResult;
use tollgate_events::{Digest, Timestamp};

use super::{Call, Effect, Failure, LookAgain, Port};
use crate::Steering;
use crate::live::LiveProgress;

#[derive(Clone, Debug)]
pub struct Job {
    pub effect: Effect,
    pub class: Class,
    /// It calls a model, so the budget is read once it has its slot.
    pub is_paid: bool,
    pub mode: Mode,
    /// Names the effect across all its attempts. A findable effect leaves it on what it creates.
    pub marker: String,
    /// When its first attempt started.
    pub since: Timestamp,
    /// The earliest time at which the cause of its workflow can have happened.
    pub caused_at: Timestamp,
    /// How many attempts in a row have failed.
    pub failures: u32,
    /// It replaces the time limit of its port. Work that runs into it is given up.
    pub time_limit: Option<Duration>,
    /// If this finds news, the attempt gives that in place of being made.
    pub look_again: Option<LookAgain>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Do,
    /// An earlier attempt may have worked, or may still do so.
    FindOrDo,
    /// It may have been done before a restore, which is long enough ago to look at once.
    FindFirst,
    /// An earlier attempt may have worked, and it is no longer wanted.
    FindOnly,
    /// It is done once more, after an earlier attempt has had the time to land.
    Repeat,
}

/// What an adapter's method gets beside its call.
pub struct Attempt {
    pub job: Job,
    pub meter: Arc<dyn Meter>,
}

impl Attempt {
    /// For a call that belongs to no workflow, and so counts against no budget.
    pub fn unmetered(job: Job) -> Self {
        Self { job, meter: Arc::new(Unmetered) }
    }
}

struct Unmetered;

#[async_trait]
impl Meter for Unmetered {
    async fn may_call(&self) -> bool {
        true
    }

    async fn spent(&self, _: Usage) {}
}

/// Counts the cost of an attempt that makes paid calls one after another. It can be used after the
/// attempt has been stopped, and a clean stop waits until a slow attempt has dropped it.
#[async_trait]
pub trait Meter: Send + Sync {
    /// Ask this before each call. After a no, the attempt is stopped.
    async fn may_call(&self) -> bool;

    /// Returns once it is in the log.
    async fn spent(&self, usage: Usage);

    /// Call this just before a paid call is sent. `estimate` is charged if no answer comes, after a
    /// time-out, a Cancel or a crash. If this fails, the call must not be sent.
    async fn sending(&self, _estimate: Usage) -> Result<(), Failure> {
        Ok(())
    }

    /// Says what an agent is doing now.
    async fn show(&self, _progress: LiveProgress) {}

    /// The messages for an agent that have come after the statement with this number.
    async fn steering(&self, _after: u32) -> Option<Steering> {
        None
    }

    /// For a worker: the bytes of an image that the host keeps.
    async fn picture(&self, _digest: Digest) -> Option<Vec<u8>> {
        None
    }

    /// A command of a set-up or of the checks starts in this process.
    fn command_started(&self, _command: &str) {}

    /// The output may still hold secrets.
    fn command_ended(&self, _result: &CheckResult) {}
}

impl Job {
    /// A first attempt that belongs to no workflow.
    pub fn new<C: Call>(call: C, marker: String) -> Self {
        let (since, caused_at, failures, time_limit, look_again) = Default::default();
        let (effect, class, is_paid, mode) = (call.into(), C::CLASS, C::IS_PAID, Mode::Do);
        Self {
            effect,
            class,
            is_paid,
            mode,
            marker,
            since,
            caused_at,
            failures,
            time_limit,
            look_again,
        }
    }

    /// For a process that has had the log since `opened_at`. Nothing shows it whether the disk was
    /// rolled back before that, so it looks for what an older cause may have created already. A second
    /// copy of a message does less harm than those look-ups would.
    pub fn in_case_of_rollback(self, opened_at: Timestamp) -> Self {
        let creates = self.class == Class::Findable && self.effect.port() != Port::Chat;
        if !creates || self.caused_at >= opened_at {
            return self;
        }
        let mode = if self.mode == Mode::Do { Mode::FindFirst } else { self.mode };
        Self { mode, since: self.since.min(self.caused_at), ..self }
    }

    /// What a look-up searches for: the marker from the last group of its workflow's id on. That
    /// group is the same in a workflow which was started again after a restore.
    pub fn marker_end(&self) -> &str {
        let id = self.marker.split('/').next().unwrap_or_default();
        self.marker.split_at(id.rfind('-').unwrap_or(0)).1
    }
}
