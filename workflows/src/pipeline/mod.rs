//! The `pipeline` workflow: it runs a graph of steps that a team has written.
//!
//! `check` turns a template into a `plan`. The `scheduler` knows when each kind of step runs, and
//! nothing of what its body does; that is in `bodies`. `bag` is the state that steps read and
//! write, and `triggers` says which runs something that has happened starts.

mod bag;
mod bodies;
mod built_in;
mod check;
mod evolve;
mod expression;
mod keys;
mod order;
mod outline;
mod pins;
mod plan;
mod policy;
mod scheduler;
pub(crate) mod schema;
mod tasks;
mod triggers;

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use tollgate_events::Timestamp;
use tollgate_events::pipeline::{Need, PipelineEvent, TaskId};
use tollgate_events::run::{Deciders, Origin, Person};

pub use built_in::{BUILT_IN, BuiltIn};
pub use check::{Finding, Template, json_schema};
pub use order::Params;
pub use policy::{Installed, PipelinePolicy};
pub use triggers::{Fact, FactKind, Firing, Happening, Hook, Schedule};

use crate::{Answer, ChildEnd, Context, Key, Policy, Poll, Refusal, Step, Summary, Workflow, ci};
use bag::Bag;
use pins::{Pins, ReadHead};
use plan::Plan;

pub const KIND: &str = "pipeline";

#[derive(Debug, PartialEq)]
pub(crate) enum Work {
    /// Removes the run's worktrees. Its key is `release`, and every other key has a dot.
    Release,
    /// Its key is the task's, with a slash and the phase.
    Task { task: TaskKey, phase: u32 },
}

/// `template.step`, and for an item a slash and its number. It also names the task's gate and child.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct TaskKey(String);

type Command = crate::Command<Pipeline>;
type Commands = Vec<Command>;
type Activity<'a> = crate::Activity<'a, Policy, Commands>;

#[derive(Debug, Default, Serialize)]
pub(crate) struct Pipeline {
    #[serde(skip)]
    plan: Plan,
    trigger: String,
    /// Why its trigger could not start it properly.
    problem: Option<String>,
    gives_up: bool,
    /// In the plan's order.
    #[serde(skip)]
    steps: Vec<Stage>,
    /// Those that have begun and not ended, by their keys.
    tasks: BTreeMap<TaskKey, Task>,
    state: Bag,
    /// Those that no task has taken yet.
    signals: VecDeque<(String, Value)>,
    pins: Pins,
    #[serde(skip)]
    read_heads: Vec<ReadHead>,
    /// Something has to be released before it ends.
    holds: bool,
    #[serde(skip)]
    worktrees: bodies::Worktrees,
    /// What it was given up for.
    error: Option<String>,
}

#[derive(Debug)]
enum Stage {
    Pending,
    /// Its own task has begun.
    Active,
    FannedOut(Fan),
    /// With the value of its own task, which for a router names the steps that it has chosen.
    Done(Value),
    Skipped,
}

#[derive(Debug)]
struct Fan {
    items: Vec<Value>,
    /// What the steps before it have written, which is the same for every item.
    view: bag::View,
    /// `None` for an item that has not ended, or has failed.
    results: Vec<Option<Value>>,
    begun: usize,
    ended: usize,
}

#[derive(Debug, Serialize)]
struct Task {
    id: TaskId,
    /// Its step's place in the plan.
    #[serde(skip)]
    step: usize,
    arguments: Value,
    memo: Value,
    failures: u32,
    /// For as long as it is suspended.
    deadline: Option<Timestamp>,
    state: TaskState,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum TaskState {
    /// It begins as soon as there is room.
    Ready,
    Needs(Need),
    Resting(Timestamp),
    /// It waits for a person's Retry.
    Stalled,
}

impl Workflow for Pipeline {
    const KIND: &str = KIND;
    const STARTERS: Deciders = Deciders::Approvers;
    const IS_LONG_RUNNING: bool = true;
    type Policy = Policy;
    type Params = Params;
    type Event = PipelineEvent;
    type Work = Work;
    type Gate = TaskKey;
    type Message = ();

    fn start(params: Params, context: &Context) -> Result<PipelineEvent, Refusal> {
        params.into_order(context)
    }

    fn from_first(event: PipelineEvent, _origin: &Origin) -> Option<Self> {
        Self::ordered(event)
    }

    fn proceed(&self, context: &Context) -> Commands {
        self.next_move(context)
    }

    fn evolve(&mut self, event: PipelineEvent) {
        self.apply(event);
    }

    fn pending(&self) -> Vec<Work> {
        let working = self.tasks.iter().filter(|(_, task)| task.is_working());
        let work = working
            .filter_map(|(key, task)| Some(Work::Task { task: key.clone(), phase: task.phase()? }));
        work.chain(self.cleanup().filter(|_| self.is_settled())).collect()
    }

    fn cleanup(&self) -> Option<Work> {
        self.holds.then_some(Work::Release)
    }

    fn polls(&self) -> Vec<Poll<Work>> {
        let poll = |(key, task): (&TaskKey, &Task)| {
            let TaskState::Needs(Need::Poll { phase, since }) = task.state else { return None };
            let work = Work::Task { task: key.clone(), phase };
            Some(Poll { work, since, until: task.deadline })
        };
        self.tasks.iter().filter_map(poll).collect()
    }

    fn poll_pause(&self, context: &Context) -> Duration {
        ci::poll_pause(context)
    }

    /// The template says what a failure leads to, also in an outage.
    fn activity(&self, work: Work) -> Option<Activity<'_>> {
        let activity = match work {
            Work::Release => tasks::release(),
            Work::Task { task, phase } => self.work_of(self.tasks.get(&task)?, phase)?,
        };
        Some(activity.fails_in_outage())
    }

    fn on_answer(
        &self,
        task: TaskKey,
        answer: &Answer,
        context: &Context,
    ) -> Result<Commands, Refusal> {
        Ok(self.on_decision(self.tasks.get(&task).ok_or(Refusal::Withdrawn)?, answer, context))
    }

    fn on_retry(&self, work: Work) -> Commands {
        let Work::Task { task, .. } = work else { return Vec::new() };
        Vec::from_iter(self.tasks.get(&task).map(|task| tasks::revive(task, true)))
    }

    fn on_alarm(&self, context: &Context) -> Commands {
        self.tasks.values().flat_map(|task| self.on_time(task, context)).collect()
    }

    fn on_signal(
        &self,
        _by: &Person,
        name: &str,
        value: Value,
        _: &Context,
    ) -> Result<Commands, Refusal> {
        self.take_signal(name, &value)
    }

    fn on_child_ended(&self, key: &str, end: &ChildEnd, context: &Context) -> Commands {
        let task = self.tasks.get(&TaskKey(key.into()));
        task.map(|task| self.make(&task.id, bodies::after_child(end), context)).unwrap_or_default()
    }

    fn gate_lifetime(policy: &Policy) -> Duration {
        policy.gate_lifetime
    }

    fn alarm(&self) -> Option<Timestamp> {
        self.tasks.values().flat_map(|task| [task.wakes_at(), task.expires_at()]).flatten().min()
    }

    fn would_repeat_a_step(&self) -> bool {
        let mut stalled = self.tasks.values().filter(|task| task.state == TaskState::Stalled);
        stalled
            .any(|task| self.body(task).is_some_and(|it| it.is_once(&self.plan.steps[task.step])))
    }

    fn result(&self) -> Value {
        self.final_value()
    }

    fn summary(&self) -> Summary {
        outline::summary(self)
    }

    fn steps(&self) -> Vec<Step> {
        outline::steps(self)
    }
}

impl Pipeline {
    fn key(&self, TaskId { step, item }: &TaskId) -> TaskKey {
        let item = item.map(|item| format!("/{item}")).unwrap_or_default();
        TaskKey(format!("{}.{step}{item}", self.plan.name))
    }

    fn is_settled(&self) -> bool {
        self.steps.iter().all(|stage| matches!(stage, Stage::Done(_) | Stage::Skipped))
    }
}

impl Task {
    fn is_working(&self) -> bool {
        matches!(self.state, TaskState::Needs(Need::Work { .. }))
    }

    /// The phase of its effect or its poll.
    fn phase(&self) -> Option<u32> {
        match self.state {
            TaskState::Needs(Need::Work { phase, .. } | Need::Poll { phase, .. }) => Some(phase),
            _ => None,
        }
    }

    fn wakes_at(&self) -> Option<Timestamp> {
        match self.state {
            TaskState::Needs(Need::Time(at)) | TaskState::Resting(at) => Some(at),
            _ => None,
        }
    }

    /// An effect under way has a time limit of its own, and a poll looks at the deadline itself.
    fn expires_at(&self) -> Option<Timestamp> {
        self.deadline
            .filter(|_| matches!(self.state, TaskState::Needs(_)) && self.phase().is_none())
    }
}

impl fmt::Display for TaskKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Key for TaskKey {
    fn parse(text: &str) -> Option<Self> {
        text.contains('.').then(|| Self(text.into()))
    }
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Release => f.write_str("release"),
            Self::Task { task, phase } => write!(f, "{task}/{phase}"),
        }
    }
}

impl Key for Work {
    fn parse(text: &str) -> Option<Self> {
        let Some((task, phase)) = text.rsplit_once('/') else {
            return (text == "release").then_some(Self::Release);
        };
        Some(Self::Task { task: TaskKey::parse(task)?, phase: phase.parse().ok()? })
    }
}
