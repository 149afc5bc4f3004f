//! Agents and scripts in the sandbox, and their worktrees.

use std::time::Duration;

use serde_json::{Value, json};
use strum::FromRepr;
use tollgate_events::pipeline::Need;

use super::human::{ask_about_new_commit, on_new_commit};
use super::worktrees::{DoneTask, STARTED_AT, is_writable, name_in};
use super::{About, Activity, Body, Move, Requirement, TaskContext, gives, work};
use crate::delivery::choose_agent;
use crate::effect::{
    CheckOut, CheckoutRecipe, EarlierStep, PromptCall, Recipe, RunPrompt, RunScript, ScriptCall,
    Source, StepCall, Worktree,
};
use crate::markdown::clip;
use crate::pipeline::keys::{Key, Shape, filled, fixed, text_of};
use crate::pipeline::pins::{Movable, Use};
use crate::pipeline::plan::StepPlan;
use crate::{Answer, Context, Refusal, Text, text};

pub(in crate::pipeline) const WORKTREE: Key = fixed("worktree", Shape::Name, "One of [worktrees]");
/// The check copies the worktree's table into each step that names it.
pub(in crate::pipeline) const CHECKOUT: Key = filled("checkout", Shape::Table, "");
const IDEMPOTENT: Key = fixed(
    "idempotent",
    Shape::Flag,
    "With false, a person is asked before it is repeated after a crash",
);

#[derive(FromRepr)]
#[repr(u32)]
enum Phase {
    Prepare = 0,
    Run = 1,
}

pub(super) struct Agent;
pub(super) struct Script;

fn worktree(task: TaskContext, context: &Context) -> Option<Worktree> {
    let history = task.worktrees.of(task.arguments);
    let earlier = history.into_iter().flat_map(|history| &history.tasks);
    let earlier = earlier.map(|done| earlier_step(task, done, context));
    let recipe = CheckoutRecipe {
        source: source(task).ok()?,
        writable: is_writable(task.arguments),
        commit: history.and_then(|history| history.commit.clone()),
        steps: earlier.collect(),
    };
    let repo = context.origin.repo.clone()?;
    Some(Worktree {
        run: context.id,
        setup: context.policy.of(&repo).work.setup(&context.policy.delivery),
        repo,
        name: Some(name_in(task.arguments).into()),
        recipe: Some(Recipe::Checkout(recipe)),
    })
}

fn earlier_step(later: TaskContext, done: &DoneTask, context: &Context) -> EarlierStep {
    let task = TaskContext { step: &done.step, arguments: &done.arguments, ..later };
    let call = match super::of(task.step) {
        _ if is_once(task) => Err(text!(redo_not_idempotent)),
        _ if done.is_before_gate && is_writable(task.arguments) => Err(text!(redo_passed_gate)),
        Some(body) => body.redo(task, context),
        None => Err(text!(pipeline_no_such_body)),
    };
    EarlierStep { name: task.step.name.clone(), call }
}

fn pull_in(arguments: &Value) -> Result<Option<u64>, Text> {
    let Some(number) = arguments[CHECKOUT.name].get("pr") else { return Ok(None) };
    Ok(filled("pr", Shape::Count(u64::MAX), "").fit(number.clone())?.as_u64())
}

fn used(arguments: &Value) -> Result<Use, Text> {
    let branch = || Movable::Ref(arguments[CHECKOUT.name].get("branch").map(text_of));
    Ok(Use::by_worktree(name_in(arguments), pull_in(arguments)?.map_or_else(branch, Movable::Pull)))
}

/// A pull request is taken at the approved commit. A branch is taken as it is, since the run itself
/// may be what has moved it, and a script then asks again.
fn source(task: TaskContext) -> Result<Source, Text> {
    let used = used(task.arguments)?;
    Ok(match (task.pins.get(&used), used.source) {
        (Some(commit), Movable::Pull(number)) => Source::PullAt { number, commit },
        (None, Movable::Pull(number)) => Source::Pull(number),
        (_, Movable::Ref(branch)) => Source::Branch(branch),
    })
}

fn checked_out_head(arguments: &Value, memo: &Value) -> Option<(u64, String)> {
    pull_in(arguments).ok()?.zip(memo[STARTED_AT].as_str().map(String::from))
}

fn prepare(task: TaskContext) -> Move {
    let need = Need::Work { phase: Phase::Prepare as u32, holds: true };
    source(task).map_or_else(Move::Fail, |_| Move::Needs(need, Value::Null))
}

/// It gives the commit at which the worktree has started.
fn check_out(task: TaskContext<'_>) -> crate::Activity<'_, crate::Policy, String> {
    crate::Activity::new(
        move |context| {
            let (worktree, source) = (worktree(task, context)?, source(task).ok()?);
            Some(CheckOut { worktree, source, writable: is_writable(task.arguments) })
        },
        |commit, _| Ok(commit),
    )
}

fn run_at(commit: String) -> Move {
    Move::Needs(
        Need::Work { phase: Phase::Run as u32, holds: false },
        json!({ STARTED_AT: commit }),
    )
}

fn is_once(task: TaskContext) -> bool {
    task.arguments[IDEMPOTENT.name] == false
}

fn value_of(task: TaskContext, printed: &str) -> Result<Value, Text> {
    if task.arguments["json"] != true {
        return Ok(printed.trim_end().into());
    }
    let parsed = serde_json::from_str(printed);
    parsed.map_err(|error| {
        text!(pipeline_no_json, detail = error.to_string(), printed = clip(printed, 300))
    })
}

impl Script {
    fn call(task: TaskContext) -> ScriptCall {
        ScriptCall {
            script: task.text("run").into(),
            arguments: task.texts("args"),
            variables: task.texts_by_name("env"),
            time_limit: task.step.timeout().unwrap_or(Duration::from_mins(30)),
        }
    }
}

impl Agent {
    fn call(task: TaskContext, context: &Context) -> Option<PromptCall> {
        Some(PromptCall {
            agent: Self::name(task, context).ok()?,
            prompt: task.text("prompt").into(),
            step: task.step.name.clone(),
            conversation: task.given("conversation").map(String::from),
            time_limit: task.step.timeout().unwrap_or(context.policy.delivery.implement_time),
        })
    }

    fn name(task: TaskContext, context: &Context) -> Result<String, Refusal> {
        let Context { origin, policy, .. } = context;
        let asked = task.given("agent").map(String::from);
        choose_agent(asked, context.repo()?, &origin.place, policy)
    }
}

impl Body for Agent {
    fn about(&self) -> About {
        let keys = const {
            &[
                filled("prompt", Shape::Text, "What it is to do").required(),
                WORKTREE,
                fixed(
                    "conversation",
                    Shape::Name,
                    "Steps with the same one, in one worktree, see what was said before",
                ),
                fixed("agent", Shape::Text, "In place of the repository's"),
                IDEMPOTENT,
            ]
        };
        let does =
            "Runs an agent in a worktree, and gives its text and the files that it has changed";
        About { name: "agent", does, keys, needs: &[Requirement::Repo] }
    }

    /// A pull request can be a stranger's. A branch is the team's own, and an agent only edits it.
    fn uses(&self, _: &StepPlan, arguments: &Value) -> Option<Use> {
        used(arguments).ok().filter(|used| matches!(used.source, Movable::Pull(_)))
    }

    fn read_head(&self, arguments: &Value, memo: &Value, _: &Value) -> Option<(u64, String)> {
        checked_out_head(arguments, memo)
    }

    fn begin(&self, task: TaskContext, context: &Context) -> Move {
        Self::name(task, context)
            .map_or_else(|refusal| Move::Fail(refusal.text()), |_| prepare(task))
    }

    fn redo(&self, task: TaskContext, context: &Context) -> Result<StepCall, Text> {
        Self::call(task, context).map(StepCall::Prompt).ok_or(text!(redo_no_agent))
    }

    fn work<'a>(&'a self, task: TaskContext<'a>, phase: u32) -> Option<Activity<'a>> {
        let call = move |context: &Context| {
            let (worktree, prompt) = (worktree(task, context)?, Self::call(task, context)?);
            Some(RunPrompt { worktree, prompt })
        };
        Some(match Phase::from_repr(phase)? {
            Phase::Prepare => check_out(task).map(|commit, _| run_at(commit)),
            Phase::Run => gives(call)?.once_if(is_once(task)),
        })
    }
}

impl Body for Script {
    fn about(&self) -> About {
        let keys = const {
            &[
                fixed(
                    "run",
                    Shape::Text,
                    "A shell script. Values reach it through `env` and `args` only",
                )
                .required(),
                filled("env", Shape::Table, "Its environment variables"),
                filled("args", Shape::Texts, "Its arguments, from $1"),
                WORKTREE,
                fixed("json", Shape::Flag, "Read what it prints as JSON"),
                IDEMPOTENT,
            ]
        };
        About {
            name: "script",
            does: "Runs a script in the sandbox, and gives what it prints",
            keys,
            needs: &[],
        }
    }

    fn check(&self, step: &StepPlan) -> Result<(), (&'static str, String)> {
        // A value would otherwise choose the names, and some names make a shell run their values.
        let is_plain = |name: &String| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        match step.params.get("env").map(Value::as_object) {
            Some(None) => Err((
                "env",
                "`env` has to be a table with the variables' names written out.".into(),
            )),
            Some(Some(env)) if !env.keys().all(is_plain) => {
                Err(("env", "A variable's name is letters, digits and `_`.".into()))
            }
            _ => Ok(()),
        }
    }

    fn uses(&self, _: &StepPlan, arguments: &Value) -> Option<Use> {
        arguments.get(WORKTREE.name).and_then(|_| used(arguments).ok())
    }

    fn read_head(&self, arguments: &Value, memo: &Value, _: &Value) -> Option<(u64, String)> {
        checked_out_head(arguments, memo)
    }

    fn begin(&self, task: TaskContext, _: &Context) -> Move {
        if task.given(WORKTREE.name).is_some() { prepare(task) } else { work(Phase::Run as u32) }
    }

    fn redo(&self, task: TaskContext, _: &Context) -> Result<StepCall, Text> {
        Ok(StepCall::Script(Self::call(task)))
    }

    fn work<'a>(&'a self, task: TaskContext<'a>, phase: u32) -> Option<Activity<'a>> {
        Some(match Phase::from_repr(phase)? {
            Phase::Prepare => check_out(task).map(move |commit, context| {
                let is_other = |used: &Use| task.pins.get(used).is_some_and(|it| it != commit);
                match self.uses(task.step, task.arguments).filter(is_other) {
                    Some(used) => ask_about_new_commit(task, &used, &commit, context),
                    None => run_at(commit),
                }
            }),
            Phase::Run => Activity::new(
                move |context| {
                    let worktree = task.given(WORKTREE.name).and_then(|_| worktree(task, context));
                    Some(RunScript { worktree, script: Self::call(task) })
                },
                move |printed, _| Ok(value_of(task, &printed).map_or_else(Move::Fail, Move::Done)),
            )
            .once_if(is_once(task)),
        })
    }

    fn on_decision(&self, task: TaskContext, answer: &Answer, _: &Context) -> Move {
        used(task.arguments)
            .map_or_else(Move::Fail, |used| on_new_commit(task, used, answer, prepare(task)))
    }
}
