//! What steps do. To add a body, implement [`Body`] and list it in [`ALL`]: the scheduler, the
//! check and the JSON Schema need no change.

mod basic;
mod calls;
mod ci;
mod forge;
mod human;
mod maintenance;
mod model;
mod pull;
mod sandbox;
mod worktrees;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use tollgate_events::Timestamp;
use tollgate_events::pipeline::Need;
use tollgate_events::run::{Person, Question};

pub(super) use basic::signal_of;
pub(super) use ci::REF;
pub(super) use human::USES;
pub(super) use sandbox::{CHECKOUT, WORKTREE};
pub(super) use worktrees::Worktrees;

use super::keys::{Key, text_of};
use super::pins::{Pins, Use};
use super::plan::StepPlan;
use crate::effect::{Call, StepCall};
use crate::markdown::disarm;
use crate::{Answer, ChildEnd, Context, Policy, Text, text};

type Activity<'a> = crate::Activity<'a, Policy, Move>;

/// For a step that waits for something outside.
const USUAL_TIME_LIMIT: Duration = Duration::from_hours(24);

/// The log stores a phase as a number. A body with several calls names them in an enum of its own.
const FIRST_PHASE: u32 = 0;

pub(super) const ALL: [&dyn Body; 19] = [
    &basic::Set,
    &model::Model,
    &sandbox::Agent,
    &sandbox::Script,
    &human::Human,
    &basic::Wait,
    &basic::Post,
    &pull::ReadPull,
    &forge::List { pulls: true },
    &forge::List { pulls: false },
    &forge::Comment,
    &forge::Label,
    &forge::CreateIssue,
    &ci::Ci,
    &calls::CallPipeline,
    &calls::CallSpec,
    &calls::CallDelivery,
    &maintenance::Refresh,
    &maintenance::Clean,
];

pub(super) trait Body: Sync {
    fn about(&self) -> About;

    /// What is wrong between its keys, with the key to point at.
    fn check(&self, _step: &StepPlan) -> Result<(), (&'static str, String)> {
        Ok(())
    }

    /// Those of the table that it gives, if the check is to know them.
    fn fields(&self, _step: &StepPlan) -> Option<Vec<String>> {
        None
    }

    /// Whether it must not be repeated unasked.
    fn is_once(&self, step: &StepPlan) -> bool {
        step.params.get("idempotent").is_some_and(|it| it == false)
    }

    /// Whether its approval binds what later steps use.
    fn is_gate(&self) -> bool {
        false
    }

    /// What it uses that can move between an approval and its run.
    fn uses(&self, _step: &StepPlan, _arguments: &Value) -> Option<Use> {
        None
    }

    /// The pipeline that it calls.
    fn callee<'a>(&self, _step: &'a StepPlan) -> Option<&'a str> {
        None
    }

    /// The pull request whose code a finished task has seen, with its head.
    fn read_head(
        &self,
        _arguments: &Value,
        _memo: &Value,
        _value: &Value,
    ) -> Option<(u64, String)> {
        None
    }

    /// The call that does a finished task again, to rebuild a worktree that is gone.
    fn redo(&self, _task: TaskContext, _context: &Context) -> Result<StepCall, Text> {
        Err(text!(pipeline_no_such_body))
    }

    /// How long it may stay suspended, unless the step says.
    fn time_limit(&self, _arguments: &Value) -> Option<Duration> {
        None
    }

    fn begin(&self, _task: TaskContext, _context: &Context) -> Move {
        work(FIRST_PHASE)
    }

    /// The work or the poll that it has said it needs.
    fn work<'a>(&'a self, _task: TaskContext<'a>, _phase: u32) -> Option<Activity<'a>> {
        None
    }

    /// The next move after this work has failed, if the task can do without it.
    fn go_on_without(&self, _task: TaskContext, _phase: u32, _cause: String) -> Option<Move> {
        None
    }

    /// An approver has answered the question that it has asked.
    fn on_decision(&self, _task: TaskContext, answer: &Answer, _context: &Context) -> Move {
        Move::Stop(answer.by.person.clone())
    }

    /// What running into its time limit means, if not a failure.
    fn expired(&self, _task: TaskContext) -> Option<Move> {
        None
    }
}

pub(super) struct About {
    pub(super) name: &'static str,
    pub(super) does: &'static str,
    pub(super) keys: &'static [Key],
    pub(super) needs: &'static [Requirement],
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Requirement {
    Repo,
    Approvers,
}

/// All that a body knows of its task.
#[derive(Clone, Copy)]
pub(super) struct TaskContext<'a> {
    pub(super) step: &'a StepPlan,
    pub(super) arguments: &'a Value,
    pub(super) memo: &'a Value,
    pub(super) deadline: Option<Timestamp>,
    pub(super) pins: &'a Pins,
    pub(super) worktrees: &'a Worktrees,
}

pub(super) enum Move {
    /// A poll has found nothing new.
    Stay,
    Done(Value),
    /// Says this in the run's thread, and is done.
    Tell(Text),
    Fail(Text),
    /// A failure that only a person may get past.
    Stall(Text),
    /// With what it has to remember.
    Needs(Need, Value),
    /// Until when, and with what it has to remember.
    Ask(Question, Timestamp, Value),
    /// Records approved commits, and makes the next move.
    Pin(Vec<(Use, String)>, Box<Move>),
    /// A kind of workflow, and its params.
    Call(&'static str, Value),
    /// Cancels the whole run.
    Stop(Person),
}

pub(super) fn named(name: &str) -> Option<&'static dyn Body> {
    ALL.into_iter().find(|body| body.about().name == name)
}

pub(super) fn of(step: &StepPlan) -> Option<&'static dyn Body> {
    named(step.body.as_ref()?)
}

/// With those that the check adds to a step.
pub(super) fn all_keys(body: &dyn Body) -> impl Iterator<Item = &'static Key> {
    body.about().keys.iter().chain([&CHECKOUT])
}

fn work(phase: u32) -> Move {
    Move::Needs(Need::Work { phase, holds: false }, Value::Null)
}

/// A call whose output is the task's value.
fn gives<'a, C: Call<Output: Serialize>>(
    call: impl FnOnce(&Context) -> Option<C> + 'a,
) -> Option<Activity<'a>> {
    Some(Activity::new(call, |output, _| Ok(Move::Done(json!(output)))))
}

pub(super) fn after_child(ChildEnd { problem, is_refused, result }: &ChildEnd) -> Move {
    match problem.clone() {
        None => Move::Done(result.clone()),
        Some(problem) if *is_refused => Move::Stall(problem),
        Some(problem) => Move::Fail(result["error"].as_str().map_or(problem, Text::from)),
    }
}

impl<'a> TaskContext<'a> {
    fn text(&self, key: &str) -> &'a str {
        self.given(key).unwrap_or_default()
    }

    fn given(&self, key: &str) -> Option<&'a str> {
        self.arguments[key].as_str().filter(|text| !text.trim().is_empty())
    }

    fn texts(&self, key: &str) -> Vec<String> {
        let all = self.arguments[key].as_array().into_iter().flatten();
        all.filter_map(|text| Some(text.as_str()?.into())).collect()
    }

    fn texts_by_name(&self, key: &str) -> BTreeMap<String, String> {
        let all = self.arguments[key].as_object().into_iter().flatten();
        all.map(|(name, value)| (name.clone(), text_of(value))).collect()
    }

    /// Markdown that pings nobody, closes nothing and hides nothing. A gate shows the same text
    /// that a later step sends, since both come through here.
    fn markdown(&self, key: &str) -> String {
        disarm(self.text(key), &mut BTreeSet::new())
    }

    /// Why it cannot be sent, if it is empty or too long.
    fn refuse_length(&self, key: &str, limit: usize) -> Option<Move> {
        let (count, key) = (self.markdown(key).chars().count(), Text::code(key));
        match count {
            0 => Some(Move::Fail(text!(pipeline_text_empty, key))),
            _ => (count > limit).then(|| Move::Fail(text!(pipeline_text_too_long, key, limit))),
        }
    }
}
