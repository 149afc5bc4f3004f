//! What steps do. To add a body, implement [`Body`] and list it in [`ALL`]: the scheduler, the
//! check and the JSON Schema need no change.

mod basic;
mod calls;
mod ci;
mod forge;
mod human;
mod model;
mod workshop;
mod worktrees;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Map, Value};
use tollgate_events::Timestamp;
use tollgate_events::pipeline::Need;
use tollgate_events::run::{Class, Person, Question};

pub(super) use basic::signal_of;
pub(super) use ci::REF;
pub(super) use human::USES;
pub(super) use workshop::{CHECKOUT, WORKTREE, on_release, release};
pub(super) use worktrees::Worktrees;

use super::keys::{Key, text_of};
use super::pins::{Pins, Use};
use super::plan::StepPlan;
use crate::effect::{Effect, Output};
use crate::markdown::disarm;
use crate::{ChildEnd, Context, Refusal};

/// For a step that waits for something outside.
const USUAL_PATIENCE: Duration = Duration::from_hours(24);

pub(super) const ALL: [&dyn Body; 19] = [
    &basic::Set,
    &model::Model,
    &workshop::Agent,
    &workshop::Script,
    &human::Human,
    &basic::Wait,
    &basic::Post,
    &forge::ReadPull,
    &forge::List { pulls: true },
    &forge::List { pulls: false },
    &forge::Comment,
    &forge::Label,
    &forge::CreateIssue,
    &ci::Ci,
    &calls::CallPipeline,
    &calls::CallSpec,
    &calls::CallDelivery,
    &workshop::Refresh,
    &workshop::Clean,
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

    /// The pull requests whose code a finished task has seen, each with its head.
    fn read_heads(&self, _arguments: &Value, _memo: &Value, _value: &Value) -> Vec<(u64, String)> {
        Vec::new()
    }

    /// How long it may stay suspended, unless the step says.
    fn patience(&self, _arguments: &Value) -> Option<Duration> {
        None
    }

    fn begin(&self, _task: &Brief) -> Move {
        work(0, Class::Repeatable)
    }

    /// For the work that it has said it needs.
    fn effect(&self, _task: &Brief) -> Option<Effect> {
        None
    }

    /// Refusing an output counts as a failure of the effect.
    fn take(&self, _task: &Brief, news: News) -> Result<Move, Refusal> {
        plainly(news)
    }

    /// What running out of patience means, if not a failure.
    fn expired(&self, _task: &Brief) -> Option<Move> {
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
pub(super) struct Brief<'a> {
    pub(super) step: &'a StepPlan,
    pub(super) arguments: &'a Value,
    pub(super) memo: &'a Value,
    pub(super) phase: u32,
    pub(super) deadline: Option<Timestamp>,
    pub(super) pins: &'a Pins,
    pub(super) worktrees: &'a Worktrees,
    pub(super) context: &'a Context<'a>,
}

pub(super) enum News<'a> {
    Output(&'a Output),
    Time,
    Decision { choice: &'a str, by: &'a Person },
    Child(&'a ChildEnd),
}

pub(super) enum Move {
    Done(Value),
    /// Says this in the run's thread, and is done.
    Tell(String),
    Fail(String),
    /// A failure that only a person may get past.
    Stall(String),
    /// With what it has to remember.
    Needs(Need, Value),
    /// Until when, and with what it has to remember.
    Ask(Question, Timestamp, Value),
    /// Records approved commits, and makes the next move.
    Pin(Vec<(Use, String)>, Box<Move>),
    /// A kind of workflow, and its brief.
    Call(&'static str, Value),
    /// Cancels the whole run.
    Stop(Person),
}

pub(super) fn named(name: &str) -> Option<&'static dyn Body> {
    ALL.into_iter().find(|body| body.about().name == name)
}

/// With those that the check adds to a step.
pub(super) fn all_keys(body: &dyn Body) -> impl Iterator<Item = &'static Key> {
    body.about().keys.iter().chain([&CHECKOUT])
}

fn work(phase: u32, class: Class) -> Move {
    Move::Needs(unpaid(phase, class), Value::Null)
}

fn unpaid(phase: u32, class: Class) -> Need {
    Need::Work { phase, class, paid: false, holds: false }
}

fn plainly(news: News) -> Result<Move, Refusal> {
    Ok(match news {
        News::Output(Output::Data(value)) => Move::Done(value.clone()),
        News::Output(Output::Done | Output::Absent) | News::Time => Move::Done(Value::Null),
        News::Child(ChildEnd { problem: None, result, .. }) => Move::Done(result.clone()),
        News::Child(ChildEnd { problem: Some(problem), is_refused: true, .. }) => {
            Move::Stall(problem.clone())
        }
        News::Child(ChildEnd { problem: Some(problem), result, .. }) => {
            Move::Fail(result["error"].as_str().unwrap_or(problem).into())
        }
        _ => return Err(Refusal::wrong_output()),
    })
}

impl Brief<'_> {
    fn text(&self, key: &str) -> &str {
        self.given(key).unwrap_or_default()
    }

    fn given(&self, key: &str) -> Option<&str> {
        self.arguments[key].as_str().filter(|text| !text.trim().is_empty())
    }

    fn texts(&self, key: &str) -> Vec<String> {
        let all = self.arguments[key].as_array().into_iter().flatten();
        all.filter_map(|text| Some(text.as_str()?.into())).collect()
    }

    fn table(&self, key: &str) -> Map<String, Value> {
        self.arguments[key].as_object().cloned().unwrap_or_default()
    }

    fn texts_by_name(&self, key: &str) -> BTreeMap<String, String> {
        self.table(key).into_iter().map(|(name, value)| (name, text_of(&value))).collect()
    }

    /// Markdown that pings nobody, closes nothing and hides nothing. A gate shows the same text
    /// that a later step sends, since both come through here.
    fn markdown(&self, key: &str) -> String {
        disarm(self.text(key), &mut BTreeSet::new())
    }

    /// Why it cannot be sent, if it is empty or too long.
    fn misfit(&self, key: &str, max_chars: usize) -> Option<Move> {
        let problem = match self.markdown(key).chars().count() {
            0 => "is empty".into(),
            count if count > max_chars => format!("is over the limit of {max_chars} characters"),
            _ => return None,
        };
        Some(Move::Fail(format!("`{key}` {problem}.")))
    }
}
