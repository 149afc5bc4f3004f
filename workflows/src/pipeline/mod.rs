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
mod tasks;
mod triggers;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use tollgate_events::Timestamp;
use tollgate_events::pipeline::{Need, PipelineEvent, TaskId};
use tollgate_events::run::{Deciders, Origin};

pub use built_in::BUILT_IN;
pub use check::{Finding, Template, json_schema};
pub use order::Brief;
pub use policy::{Installed, PipelinePolicy};
pub use triggers::{Fact, FactKind, Firing, Happening, Hook, Schedule};

use crate::effect::Effect;
use crate::{Act, Context, Cue, Owed, Refusal, Step, Summary, Workflow};
use bag::Bag;
use pins::{Pins, ReadHead};
use plan::Plan;

/// The key of the work that removes a run's worktrees. Every other key has a dot.
const RELEASE: &str = "release";

type Acts = Vec<Act<PipelineEvent>>;

#[derive(Debug, Serialize)]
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
    tasks: BTreeMap<String, Task>,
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
    const KIND: &str = "pipeline";
    const STARTERS: Deciders = Deciders::Approvers;
    const LENGTHY: bool = true;
    type Brief = Brief;
    type Event = PipelineEvent;

    fn start(brief: Brief, context: &Context) -> Result<PipelineEvent, Refusal> {
        brief.into_order(context)
    }

    fn from_first(event: PipelineEvent, _origin: &Origin) -> Option<Self> {
        Self::ordered(event)
    }

    fn decide(&self, cue: Cue, context: &Context) -> Result<Acts, Refusal> {
        self.on_cue(cue, context)
    }

    fn proceed(&self, context: &Context) -> Acts {
        self.next_move(context)
    }

    fn evolve(&mut self, event: PipelineEvent) {
        self.apply(event);
    }

    fn owed(&self) -> Vec<Owed> {
        let work = self.tasks.iter().filter_map(|(key, task)| match task.state {
            TaskState::Needs(Need::Work { phase, class, paid, .. }) => {
                Some(Owed { key: format!("{key}/{phase}"), class, paid })
            }
            _ => None,
        });
        work.chain(self.leftover().filter(|_| self.is_settled())).collect()
    }

    fn leftover(&self) -> Option<Owed> {
        self.holds.then(|| Owed::repeatable(RELEASE))
    }

    fn alarm(&self) -> Option<Timestamp> {
        self.tasks
            .values()
            .flat_map(|task| task.wakes_at().into_iter().chain(task.expires_at()))
            .min()
    }

    fn effect(&self, key: &str, context: &Context) -> Option<Effect> {
        if key == RELEASE {
            return Some(bodies::release(context));
        }
        let task = self.working_on(key)?;
        self.body(task)?.effect(&self.brief(task, context))
    }

    fn would_repeat_a_step(&self) -> bool {
        let mut stalled = self.tasks.values().filter(|task| task.state == TaskState::Stalled);
        stalled
            .any(|task| self.body(task).is_some_and(|it| it.is_once(&self.plan.steps[task.step])))
    }

    /// The template says what a failure leads to.
    fn outlasts_outage(&self, _key: &str) -> bool {
        false
    }

    fn time_limit(&self, key: &str) -> Option<Duration> {
        self.plan.steps[self.working_on(key)?.step].timeout()
    }

    fn doing(&self, key: &str) -> Option<String> {
        let task = self.tasks.get(key).or_else(|| self.working_on(key))?;
        Some(format!("running {}", outline::label(&task.id)))
    }

    fn result(&self) -> Value {
        self.ending().1
    }

    fn summary(&self) -> Summary {
        outline::summary(self)
    }

    fn steps(&self) -> Vec<Step> {
        outline::steps(self)
    }
}

impl Pipeline {
    /// `template.step`, and for an item a slash and its number. It is a stored format, as are the
    /// keys of its work, which add a slash and the phase.
    fn key(&self, TaskId { step, item }: &TaskId) -> String {
        let item = item.map(|item| format!("/{item}")).unwrap_or_default();
        format!("{}.{step}{item}", self.plan.name)
    }

    fn working_on(&self, work: &str) -> Option<&Task> {
        self.tasks.get(work.rsplit_once('/')?.0)
    }

    fn is_settled(&self) -> bool {
        self.steps.iter().all(|stage| matches!(stage, Stage::Done(_) | Stage::Skipped))
    }
}

impl Task {
    fn is_working(&self) -> bool {
        matches!(self.state, TaskState::Needs(Need::Work { .. }))
    }

    fn wakes_at(&self) -> Option<Timestamp> {
        match self.state {
            TaskState::Needs(Need::Time(at)) | TaskState::Resting(at) => Some(at),
            _ => None,
        }
    }

    /// An effect under way has a time limit of its own.
    fn expires_at(&self) -> Option<Timestamp> {
        self.deadline.filter(|_| matches!(self.state, TaskState::Needs(_)) && !self.is_working())
    }
}
