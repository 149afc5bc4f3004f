//! Agents and scripts in the sandbox, their worktrees, and the upkeep of those.

use std::time::Duration;

use serde_json::{Value, json};
use tollgate_events::pipeline::Need;
use tollgate_events::run::{Class, Fault};

use super::forge::on_forge;
use super::human::{ask_about_new_commit, on_new_commit};
use super::worktrees::{DoneTask, STARTED_AT, name_in};
use super::{About, Body, Brief, Move, News, Requirement, plainly, unpaid, work};
use crate::delivery::choose_agent;
use crate::effect::{
    CheckoutRecipe, Desk, EarlierStep, Effect, ForgeCall, Output, PromptCall, Recipe, SandboxCall,
    ScriptCall, Source, StepCall, UpkeepCall, WorkflowsCall, WorkspaceCall,
};
use crate::markdown::{clip, literal};
use crate::pipeline::keys::{Key, Shape, filled, fixed, text_of};
use crate::pipeline::pins::{Movable, Use};
use crate::pipeline::plan::StepPlan;
use crate::{Context, Refusal};

pub(in crate::pipeline) const WORKTREE: Key = fixed("worktree", Shape::Name, "One of [worktrees]");
/// The check copies the worktree's table into each step that names it.
pub(in crate::pipeline) const CHECKOUT: Key = filled("checkout", Shape::Table, "");
const IDEMPOTENT: Key = fixed(
    "idempotent",
    Shape::Flag,
    "With false, a person is asked before it is repeated after a crash",
);

const PREPARE: u32 = 0;
const RUN: u32 = 1;

pub(super) struct Agent;
pub(super) struct Script;
pub(super) struct Refresh;
pub(super) struct Clean;

pub(in crate::pipeline) fn release(context: &Context) -> Effect {
    Effect::Upkeep(UpkeepCall::Sweep(vec![context.id]))
}

/// What people are told of it.
pub(in crate::pipeline) fn on_release(outcome: Result<&Output, &Fault>) -> Vec<String> {
    match outcome {
        Ok(Output::Data(swept)) => {
            let saved = swept["saved"].as_array().into_iter().flatten();
            saved
                .map(|path| {
                    format!("A worktree's changes are saved in {}.", literal(&text_of(path)))
                })
                .collect()
        }
        Ok(_) => Vec::new(),
        Err(fault) => {
            vec![format!("Its worktrees could not be removed. {}", literal(&fault.message))]
        }
    }
}

fn desk(task: &Brief) -> Option<Desk> {
    let history = task.worktrees.of(task.arguments);
    let earlier = history.into_iter().flat_map(|history| &history.tasks).map(|done| {
        earlier_step(&Brief { step: &done.step, arguments: &done.arguments, ..*task }, done)
    });
    let recipe = CheckoutRecipe {
        source: source(task).ok()?,
        writable: is_writable(task),
        commit: history.and_then(|history| history.commit.clone()),
        steps: earlier.collect(),
    };
    Some(Desk {
        run: task.context.id,
        repo: task.context.origin.repo.clone()?,
        name: Some(name_in(task.arguments).into()),
        recipe: Some(Recipe::Checkout(recipe)),
    })
}

fn earlier_step(task: &Brief, done: &DoneTask) -> EarlierStep {
    let call = match task.step.body.as_deref() {
        _ if class(task) == Class::Once => Err("it has `idempotent = false`"),
        _ if done.is_before_gate && is_writable(task) => {
            Err("its result has passed a gate, and it might give another")
        }
        Some(body) if body == Agent.about().name => {
            Agent::call(task).map(StepCall::Prompt).ok_or("its agent is no longer configured")
        }
        _ => Ok(StepCall::Script(Script::call(task))),
    };
    EarlierStep { name: task.step.name.clone(), call }
}

fn is_writable(task: &Brief) -> bool {
    task.arguments[CHECKOUT.name]["writable"] == true
}

fn pull_in(arguments: &Value) -> Result<Option<u64>, String> {
    let Some(number) = arguments[CHECKOUT.name].get("pr") else { return Ok(None) };
    Ok(filled("pr", Shape::Count(u64::MAX), "").fit(number.clone())?.as_u64())
}

fn used(arguments: &Value) -> Result<Use, String> {
    let branch = || Movable::Ref(arguments[CHECKOUT.name].get("branch").map(text_of));
    Ok(Use::by_worktree(name_in(arguments), pull_in(arguments)?.map_or_else(branch, Movable::Pull)))
}

/// A pull request is taken at the approved commit. A branch is taken as it is, since the run itself
/// may be what has moved it, and a script then asks again.
fn source(task: &Brief) -> Result<Source, String> {
    let used = used(task.arguments)?;
    Ok(match (task.pins.get(&used), used.source) {
        (Some(commit), Movable::Pull(number)) => Source::PullAt { number, commit },
        (None, Movable::Pull(number)) => Source::Pull(number),
        (_, Movable::Ref(branch)) => Source::Branch(branch),
    })
}

fn checked_out_head(arguments: &Value, memo: &Value) -> Vec<(u64, String)> {
    let pull = pull_in(arguments).ok().flatten();
    Vec::from_iter(pull.zip(memo[STARTED_AT].as_str().map(String::from)))
}

fn prepare(task: &Brief) -> Move {
    let need = Need::Work { phase: PREPARE, class: Class::Repeatable, paid: false, holds: true };
    source(task).map_or_else(Move::Fail, |_| Move::Needs(need, Value::Null))
}

fn checkout(task: &Brief) -> Option<Effect> {
    let writable = is_writable(task);
    Some(Effect::Workspace(
        desk(task)?,
        WorkspaceCall::Checkout { source: source(task).ok()?, writable },
    ))
}

fn class(task: &Brief) -> Class {
    if task.arguments[IDEMPOTENT.name] == false { Class::Once } else { Class::Repeatable }
}

/// `checked_out` is the outcome of making its worktree, if it has one.
fn run(task: &Brief, paid: bool, checked_out: Option<News>) -> Move {
    let memo = match checked_out {
        Some(News::Output(Output::Data(worktree))) => json!({ STARTED_AT: worktree["commit"] }),
        _ => Value::Null,
    };
    Move::Needs(Need::Work { phase: RUN, class: class(task), paid, holds: false }, memo)
}

impl Script {
    fn call(task: &Brief) -> ScriptCall {
        ScriptCall {
            script: task.text("run").into(),
            arguments: task.texts("args"),
            variables: task.texts_by_name("env"),
            time_limit: task.step.timeout().unwrap_or(Duration::from_mins(30)),
        }
    }
}

impl Agent {
    fn call(task: &Brief) -> Option<PromptCall> {
        Some(PromptCall {
            agent: Self::name(task).ok()?,
            prompt: task.text("prompt").into(),
            step: task.step.name.clone(),
            conversation: task.given("conversation").map(String::from),
            time_limit: task.step.timeout().unwrap_or(task.context.policy.delivery.implement_time),
        })
    }

    fn name(task: &Brief) -> Result<String, Refusal> {
        let Context { origin, policy, .. } = task.context;
        let asked = task.given("agent").map(String::from);
        choose_agent(asked, task.context.repo()?, &origin.place, policy)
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

    fn read_heads(&self, arguments: &Value, memo: &Value, _: &Value) -> Vec<(u64, String)> {
        checked_out_head(arguments, memo)
    }

    fn begin(&self, task: &Brief) -> Move {
        Self::name(task).map_or_else(|refusal| Move::Fail(refusal.to_string()), |_| prepare(task))
    }

    fn effect(&self, task: &Brief) -> Option<Effect> {
        if task.phase == PREPARE {
            return checkout(task);
        }
        Some(Effect::Sandbox(desk(task)?, SandboxCall::Prompt(Self::call(task)?)))
    }

    fn take(&self, task: &Brief, news: News) -> Result<Move, Refusal> {
        if task.phase == PREPARE { Ok(run(task, true, Some(news))) } else { plainly(news) }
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

    fn read_heads(&self, arguments: &Value, memo: &Value, _: &Value) -> Vec<(u64, String)> {
        checked_out_head(arguments, memo)
    }

    fn begin(&self, task: &Brief) -> Move {
        if task.given(WORKTREE.name).is_some() { prepare(task) } else { run(task, false, None) }
    }

    fn effect(&self, task: &Brief) -> Option<Effect> {
        if task.phase == PREPARE {
            return checkout(task);
        }
        Some(Effect::Script(task.given(WORKTREE.name).and_then(|_| desk(task)), Self::call(task)))
    }

    fn take(&self, task: &Brief, news: News) -> Result<Move, Refusal> {
        let used = self.uses(task.step, task.arguments);
        let approved = used.as_ref().and_then(|used| task.pins.get(used));
        match news {
            News::Decision { choice, by } => {
                let used = used.ok_or_else(Refusal::wrong_output)?;
                Ok(on_new_commit(task, used, choice, by, prepare(task)))
            }
            News::Output(Output::Data(worktree))
                if task.phase == PREPARE && approved.is_some_and(|it| worktree["commit"] != it) =>
            {
                let used = used.ok_or_else(Refusal::wrong_output)?;
                Ok(ask_about_new_commit(task, &used, &text_of(&worktree["commit"])))
            }
            _ if task.phase == PREPARE => Ok(run(task, false, Some(news))),
            News::Output(Output::Data(Value::String(printed)))
                if task.arguments["json"] == true =>
            {
                let misfit =
                    |error| format!("It has printed no JSON ({error}): {}", clip(printed, 300));
                Ok(printed.parse().map_err(misfit).map_or_else(Move::Fail, Move::Done))
            }
            News::Output(Output::Data(Value::String(printed))) => {
                Ok(Move::Done(printed.trim_end().into()))
            }
            _ => Err(Refusal::wrong_output()),
        }
    }
}

impl Body for Refresh {
    fn about(&self) -> About {
        let does = "Updates the search index and the clone, and gives its branch and commit";
        About { name: "refresh", does, keys: &[], needs: &[Requirement::Repo] }
    }

    fn effect(&self, task: &Brief) -> Option<Effect> {
        match task.phase {
            0 => on_forge(task, ForgeCall::Reindex),
            _ => Some(Effect::Upkeep(UpkeepCall::Refresh(task.context.origin.repo.clone()?))),
        }
    }

    fn take(&self, task: &Brief, news: News) -> Result<Move, Refusal> {
        if task.phase == 0 { Ok(work(1, Class::Repeatable)) } else { plainly(news) }
    }
}

/// It lists the runs with a worktree, asks which of them have ended, and removes theirs.
impl Body for Clean {
    fn about(&self) -> About {
        let does = "Removes the worktrees that ended workflows have left, and gives how many and what was saved";
        About { name: "clean_workspaces", does, keys: &[], needs: &[] }
    }

    fn effect(&self, task: &Brief) -> Option<Effect> {
        let runs = || serde_json::from_value(task.memo.clone()).ok();
        Some(match task.phase {
            0 => Effect::Upkeep(UpkeepCall::Runs),
            1 => Effect::Workflows(WorkflowsCall::Ended(runs()?)),
            _ => Effect::Upkeep(UpkeepCall::Sweep(runs()?)),
        })
    }

    fn take(&self, task: &Brief, news: News) -> Result<Move, Refusal> {
        let next = unpaid(task.phase + 1, Class::Repeatable);
        Ok(match plainly(news)? {
            Move::Done(Value::Array(runs)) if runs.is_empty() => {
                Move::Done(json!({ "removed": 0, "saved": [] }))
            }
            Move::Done(runs @ Value::Array(_)) => Move::Needs(next, runs),
            swept => swept,
        })
    }
}
