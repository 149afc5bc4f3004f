//! A task's life: its body says what it needs next, and failures are retried, kept or put to a person.

use itertools::chain;
use serde_json::{Map, Value};
use tollgate_events::Timestamp;
use tollgate_events::pipeline::{Need, PipelineEvent as Event, TaskId, Then};
use tollgate_events::run::Person;

use super::bag::{MAX_STATE_BYTES, MAX_VALUE_BYTES, View};
use super::bodies::{self, Body, Move, TaskContext};
use super::expression::fill;
use super::keys::{hint, in_key};
use super::outline::label;
use super::pins::Use;
use super::plan::StepPlan;
use super::{Activity, Command, Commands, Pipeline, Task, TaskState, Work};
use crate::effect::RemoveWorktrees;
use crate::markdown::clip;
use crate::{Answer, Context, Refusal, Text, text};

const MAX_ERROR_CHARS: usize = 3_000;
const MAX_SIGNALS: usize = 100;

impl Pipeline {
    pub(super) fn work_of<'a>(&'a self, task: &'a Task, phase: u32) -> Option<Activity<'a>> {
        let activity = self.body(task)?.work(self.context_of(task), phase)?;
        let activity = activity.map(|next, context| match context.cancelled {
            // Only what it had begun to create is still heard of.
            true => vec![Command::Tell(text!(pipeline_cancelled_too_late, step = label(&task.id)))],
            false => self.make(&task.id, next, context),
        });
        Some(
            activity
                .on_failure(move |it, context| {
                    let cause = context.language().plain(&it.failure.message);
                    match self.body(task)?.go_on_without(self.context_of(task), phase, cause) {
                        Some(next) if !context.cancelled => {
                            Some(self.make(&task.id, next, context))
                        }
                        _ => self.on_failed_work(task, phase, it.failure.message, context),
                    }
                })
                .time_limit(self.plan.steps[task.step].timeout().filter(|_| task.is_working()))
                .named(text!(step_running, step = label(&task.id))),
        )
    }

    /// A stalled task has no gate but that of its failure, so an answer to it is a Retry.
    pub(super) fn on_decision(&self, task: &Task, answer: &Answer, context: &Context) -> Commands {
        match self.body(task) {
            Some(body) if task.state != TaskState::Stalled => {
                let next = body.on_decision(self.context_of(task), answer, context);
                self.make(&task.id, next, context)
            }
            _ => vec![revive(task, true)],
        }
    }

    pub(super) fn body(&self, task: &Task) -> Option<&'static dyn Body> {
        bodies::of(&self.plan.steps[task.step])
    }

    fn context_of<'a>(&'a self, task: &'a Task) -> TaskContext<'a> {
        TaskContext {
            step: &self.plan.steps[task.step],
            arguments: &task.arguments,
            memo: &task.memo,
            deadline: task.deadline,
            pins: &self.pins,
            worktrees: &self.worktrees,
        }
    }

    pub(super) fn begin_body(
        &self,
        place: usize,
        id: &TaskId,
        view: &View,
        context: &Context,
    ) -> Result<Commands, Text> {
        let step = self.plan.steps.get(place).ok_or(text!(pipeline_no_such_step))?;
        let body = bodies::of(step).ok_or(text!(pipeline_no_such_body))?;
        let mut arguments = arguments(body, &step.params, view)?;
        let uses = if body.is_gate() { self.uses_after(place, context) } else { Vec::new() };
        if !uses.is_empty() {
            arguments[bodies::USES] = serde_json::json!(uses);
        }
        let limit = step.timeout().or(body.time_limit(&arguments));
        let deadline = limit.map(|limit| context.now + limit);
        let (pins, worktrees, memo) = (&self.pins, &self.worktrees, &Value::Null);
        let task = TaskContext { step, arguments: &arguments, memo, deadline, pins, worktrees };
        let first = body.begin(task, context);
        if matches!(first, Move::Done(_) | Move::Fail(_) | Move::Tell(_)) {
            return Ok(self.make(id, first, context));
        }
        let began = Event::Began { task: id.clone(), arguments: self.sized(&arguments)?, deadline };
        Ok(chain([Command::Record(began)], self.make(id, first, context)).collect())
    }

    pub(super) fn make(&self, id: &TaskId, next: Move, context: &Context) -> Commands {
        let needs = |need, memo: Value| {
            Command::Record(Event::Needs { task: id.clone(), need, memo: memo.to_string() })
        };
        match next {
            Move::Stay => Vec::new(),
            Move::Done(value) => self.finish(id, value, context),
            Move::Tell(text) => {
                chain([Command::Tell(text)], self.finish(id, Value::Null, context)).collect()
            }
            Move::Fail(error) => self.fail(id, error, context),
            Move::Stall(error) => {
                vec![failed(id, &error, Then::Stall, context), self.ask_about(id, error)]
            }
            Move::Needs(need, memo) => vec![needs(need, memo)],
            Move::Ask(question, until, memo) => {
                vec![needs(Need::Decision, memo), Command::AskUntil(self.key(id), question, until)]
            }
            Move::Pin(pins, next) => {
                let pin = |(Use { owner, source, .. }, commit): (Use, String)| {
                    Command::Record(Event::Pinned { owner, source: source.key(), commit })
                };
                pins.into_iter().map(pin).chain(self.make(id, *next, context)).collect()
            }
            Move::Call(kind, params) => {
                let start = Command::Start { key: self.key(id).0, kind, origin: None, params };
                vec![needs(Need::Child, Value::Null), start]
            }
            Move::Stop(by) => vec![Command::Cancel(by)],
        }
    }

    pub(super) fn finish(&self, id: &TaskId, value: Value, context: &Context) -> Commands {
        if let Some(key) = self.step(id).and_then(|step| step.save.as_ref())
            && let Some(wanted) = self.plan.reducers.get(key).and_then(|it| it.refuses(&value))
        {
            let (key, value) = (Text::code(key), clip(&value.to_string(), 60));
            return self.fail(id, text!(pipeline_wrong_for_reducer, key, wanted, value), context);
        }
        match self.sized(&value) {
            Ok(value) => vec![Command::Record(Event::Done { task: id.clone(), value })],
            Err(error) => self.fail(id, error, context),
        }
    }

    /// As JSON, if there is room for it.
    pub(super) fn sized(&self, value: &Value) -> Result<String, Text> {
        let text = value.to_string();
        if text.len() > MAX_VALUE_BYTES {
            Err(text!(pipeline_value_too_large, limit = MAX_VALUE_BYTES >> 20))
        } else if self.state.bytes + text.len() > MAX_STATE_BYTES {
            Err(text!(pipeline_state_too_large, limit = MAX_STATE_BYTES >> 20))
        } else {
            Ok(text)
        }
    }

    /// For all but an effect that was given up.
    pub(super) fn fail(&self, id: &TaskId, error: Text, context: &Context) -> Commands {
        let then = self.after_failure(id, context);
        let failed = failed(id, &error, then, context);
        match then {
            Then::Stall if self.gives_up => vec![failed, Command::Cancel(Person::system())],
            Then::Stall => vec![failed, self.ask_about(id, error)],
            Then::Repeat | Then::BeginAt(_) | Then::GoOn => vec![failed],
        }
    }

    fn ask_about(&self, id: &TaskId, problem: Text) -> Command {
        Command::Fail { gate: self.key(id), doing: text!(step_running, step = label(id)), problem }
    }

    /// The effect keeps its key, so that what it may have created is looked for before another try.
    fn on_failed_work(
        &self,
        task: &Task,
        phase: u32,
        error: Text,
        context: &Context,
    ) -> Option<Commands> {
        match self.after_failure(&task.id, context) {
            Then::BeginAt(at) => {
                let again = Command::RetryAt(Work::Task { task: self.key(&task.id), phase }, at);
                Some(vec![failed(&task.id, &error, Then::Repeat, context), again])
            }
            Then::Stall if !self.gives_up => None,
            Then::Stall | Then::Repeat | Then::GoOn => Some(self.fail(&task.id, error, context)),
        }
    }

    fn after_failure(&self, id: &TaskId, context: &Context) -> Then {
        let failures = self.tasks.get(&self.key(id)).map_or(0, |task| task.failures);
        let step = self.step(id);
        match step.and_then(|step| step.retry?.pause(failures)) {
            Some(pause) => Then::BeginAt(context.now + pause),
            None if step.is_some_and(|step| step.continue_on_fail) => Then::GoOn,
            None => Then::Stall,
        }
    }

    pub(super) fn on_time(&self, task: &Task, context: &Context) -> Commands {
        let is_due = |at: &Timestamp| *at <= context.now;
        let (wakes, expires) = (task.wakes_at().filter(is_due), task.expires_at().filter(is_due));
        // After a long stop, what it waited for may have come in time.
        if wakes.is_some_and(|at| expires.is_none_or(|deadline| at <= deadline)) {
            return match task.state {
                TaskState::Resting(_) => vec![revive(task, false)],
                _ => self.finish(&task.id, Value::Null, context),
            };
        }
        if expires.is_none() {
            return Vec::new();
        }
        let key = self.key(&task.id);
        let next = self.body(task).and_then(|body| body.expired(self.context_of(task)));
        let next =
            self.make(&task.id, next.unwrap_or(Move::Fail(text!(pipeline_timed_out))), context);
        chain([Command::Withdraw(key.clone()), Command::Dismiss(key.0)], next).collect()
    }

    pub(super) fn take_signal(&self, name: &str, value: &Value) -> Result<Commands, Refusal> {
        let known = Vec::from_iter(self.plan.steps.iter().filter_map(bodies::signal_of));
        if !known.contains(&name) {
            let unknown = text!(pipeline_no_such_signal, name = Text::code(clip(name, 60)));
            return Err(unknown.and(hint(name, known)).into());
        }
        if self.signals.len() >= MAX_SIGNALS {
            return Err(text!(pipeline_signals_waiting, count = MAX_SIGNALS).into());
        }
        Ok(vec![Command::Record(Event::Signalled { name: name.into(), value: self.sized(value)? })])
    }

    fn step(&self, id: &TaskId) -> Option<&StepPlan> {
        self.plan.steps.get(self.plan.place(&id.step)?)
    }
}

/// Later steps can read the error, so it is stored as finished text.
fn failed(id: &TaskId, error: &Text, then: Then, context: &Context) -> Command {
    let error = clip(&context.language().plain(error), MAX_ERROR_CHARS);
    Command::Record(Event::Failed { task: id.clone(), error, then })
}

pub(super) fn revive(task: &Task, by_person: bool) -> Command {
    Command::Record(Event::Revived { task: task.id.clone(), by_person })
}

/// Removes the run's worktrees. The run ends either way.
pub(super) fn release<'a>() -> Activity<'a> {
    let released = || [Command::Record(Event::Released {})];
    let activity = Activity::new(
        |context| Some(RemoveWorktrees { runs: vec![context.id] }),
        move |removed, _| {
            let notices = removed.saved.iter().map(|path| text!(pipeline_changes_saved, path));
            Ok(chain(released(), notices.map(Command::Tell)).collect())
        },
    );
    activity.on_failure(move |it, _| {
        let notice = text!(pipeline_worktrees_stay, cause = it.failure.message);
        Some(chain(released(), [Command::Tell(notice)]).collect())
    })
}

pub(super) fn arguments(
    body: &dyn Body,
    params: &Map<String, Value>,
    view: &View,
) -> Result<Value, Text> {
    let mut arguments = params.clone();
    for key in bodies::all_keys(body).filter(|key| key.takes_placeholders) {
        if let Some(value) = arguments.get_mut(key.name) {
            let filled = fill(value, view).map_err(|problem| in_key(key.name, problem))?;
            *value = key.fit(filled)?;
        }
    }
    Ok(arguments.into())
}
