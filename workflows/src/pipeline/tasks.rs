//! A task's life: its body says what it needs next, and failures are retried, kept or put to a person.

use serde_json::{Map, Value};
use tollgate_events::pipeline::{Need, PipelineEvent as Event, TaskId, Then};
use tollgate_events::run::Person;

use super::bag::{MAX_STATE_BYTES, MAX_VALUE_BYTES, View};
use super::bodies::{self, Body, Brief, Move, News};
use super::expression::fill;
use super::keys::suggestion;
use super::outline::label;
use super::pins::Use;
use super::plan::StepPlan;
use super::{Acts, Pipeline, RELEASE, Task, TaskState};
use crate::effect::Output;
use crate::markdown::{clip, literal};
use crate::{Act, Context, Cue, Refusal};

const MAX_ERROR_CHARS: usize = 3_000;
const MAX_SIGNALS: usize = 100;

impl Pipeline {
    pub(super) fn on_cue(&self, cue: Cue, context: &Context) -> Result<Acts, Refusal> {
        let told = |task: Option<&Task>, news| {
            task.map_or(Ok(Vec::new()), |it| self.tell(it, news, context))
        };
        match cue {
            Cue::Done { key: RELEASE, output } => Ok(released(bodies::on_release(Ok(output)))),
            Cue::Failed { key: RELEASE, fault, .. } => Ok(released(bodies::on_release(Err(fault)))),
            // Only what it had begun to create is still heard of.
            Cue::Done { key, output } if context.cancelled => {
                let done = self.working_on(key).filter(|_| *output != Output::Absent);
                let late = |task: &Task| {
                    format!(
                        "The run was cancelled too late for {}, which took effect.",
                        literal(&label(&task.id))
                    )
                };
                Ok(Vec::from_iter(done.map(late).map(Act::Tell)))
            }
            Cue::Done { key, output } => told(self.working_on(key), News::Output(output)),
            Cue::Decided { gate, by, answer, .. } => {
                told(self.tasks.get(gate), News::Decision { choice: &answer.choice, by })
            }
            Cue::ChildEnded { key, end } => told(self.tasks.get(key), News::Child(end)),
            Cue::Failed { key, fault, .. } => {
                let task = self.working_on(key);
                Ok(task
                    .map(|task| self.on_failed_work(task, key, &fault.message, context))
                    .unwrap_or_default())
            }
            Cue::Retried { key } => {
                let stalled = self.tasks.get(key).filter(|task| task.state == TaskState::Stalled);
                let task = stalled.or_else(|| self.working_on(key)).map(|task| task.id.clone());
                Ok(Vec::from_iter(
                    task.map(|task| Act::Record(Event::Revived { task, by_person: true })),
                ))
            }
            Cue::Alarm => self.on_alarm(context),
            Cue::Signalled { name, value, .. } => self.on_signal(name, value),
            Cue::Replied { .. } | Cue::Cancelled { .. } => Ok(Vec::new()),
        }
    }

    pub(super) fn body(&self, task: &Task) -> Option<&'static dyn Body> {
        bodies::named(self.plan.steps[task.step].body.as_ref()?)
    }

    pub(super) fn brief<'a>(&'a self, task: &'a Task, context: &'a Context) -> Brief<'a> {
        let phase =
            if let TaskState::Needs(Need::Work { phase, .. }) = task.state { phase } else { 0 };
        let step = &self.plan.steps[task.step];
        Brief {
            step,
            arguments: &task.arguments,
            memo: &task.memo,
            phase,
            deadline: task.deadline,
            pins: &self.pins,
            worktrees: &self.worktrees,
            context,
        }
    }

    pub(super) fn begin_body(&self, id: &TaskId, view: &View, context: &Context) -> Acts {
        let begun = || {
            let step = self.step(id).ok_or("It is not in the plan.")?;
            let body = step.body.as_deref().and_then(bodies::named);
            let body = body.ok_or("This Tollgate does not have its body. Upgrade Tollgate.")?;
            let mut arguments = arguments(body, &step.params, view)?;
            let gate = self.plan.place(&id.step).filter(|_| body.is_gate());
            let uses = gate.map(|gate| self.uses_after(gate, context)).unwrap_or_default();
            if !uses.is_empty() {
                arguments[bodies::USES] = serde_json::json!(uses);
            }
            let deadline =
                step.timeout().or(body.patience(&arguments)).map(|limit| context.now + limit);
            let brief = Brief {
                step,
                arguments: &arguments,
                memo: &Value::Null,
                phase: 0,
                deadline,
                pins: &self.pins,
                worktrees: &self.worktrees,
                context,
            };
            Ok(match body.begin(&brief) {
                over @ (Move::Done(_) | Move::Fail(_) | Move::Tell(_)) => {
                    self.make(id, over, context)
                }
                first => {
                    let began = Event::Began {
                        task: id.clone(),
                        arguments: self.sized(&arguments)?,
                        deadline,
                    };
                    [Act::Record(began)].into_iter().chain(self.make(id, first, context)).collect()
                }
            })
        };
        begun().unwrap_or_else(|error: String| self.fail(id, error, context))
    }

    fn tell(&self, task: &Task, news: News, context: &Context) -> Result<Acts, Refusal> {
        let body = self.body(task).ok_or_else(Refusal::wrong_output)?;
        let next = body.take(&self.brief(task, context), news)?;
        Ok(self.make(&task.id, next, context))
    }

    fn make(&self, id: &TaskId, next: Move, context: &Context) -> Acts {
        let key = self.key(id);
        let needs = |need, memo: Value| {
            Act::Record(Event::Needs { task: id.clone(), need, memo: memo.to_string() })
        };
        match next {
            Move::Done(value) => self.finish(id, value, context),
            Move::Tell(text) => {
                [Act::Tell(text)].into_iter().chain(self.finish(id, Value::Null, context)).collect()
            }
            Move::Fail(error) => self.fail(id, error, context),
            Move::Stall(error) => {
                let failed =
                    Event::Failed { task: id.clone(), error: error.clone(), then: Then::Stall };
                vec![Act::Record(failed), Act::Fail { key, problem: error }]
            }
            Move::Needs(need, memo) => vec![needs(need, memo)],
            Move::Ask(question, until, memo) => {
                vec![needs(Need::Decision, memo), Act::AskUntil(key, question, until)]
            }
            Move::Pin(pins, next) => {
                let pin = |(Use { owner, source, .. }, commit): (Use, String)| {
                    Act::Record(Event::Pinned { owner, source: source.key(), commit })
                };
                pins.into_iter().map(pin).chain(self.make(id, *next, context)).collect()
            }
            Move::Call(kind, brief) => {
                vec![needs(Need::Child, Value::Null), Act::Spawn { key, kind, brief }]
            }
            Move::Stop(by) => vec![Act::Cancel(by)],
        }
    }

    pub(super) fn finish(&self, id: &TaskId, value: Value, context: &Context) -> Acts {
        let key = self.step(id).and_then(|step| step.save.as_ref());
        let wanted = key.and_then(|key| Some((key, self.plan.reducers.get(key)?.refuses(&value)?)));
        let text = match wanted {
            Some((key, wanted)) => Err(format!(
                "The reducer of `{key}` needs {wanted}, and got {}.",
                clip(&value.to_string(), 60)
            )),
            None => self.sized(&value),
        };
        match text {
            Ok(value) => vec![Act::Record(Event::Done { task: id.clone(), value })],
            Err(error) => self.fail(id, error, context),
        }
    }

    /// As JSON, if there is room for it.
    pub(super) fn sized(&self, value: &Value) -> Result<String, String> {
        let text = value.to_string();
        if text.len() > MAX_VALUE_BYTES {
            Err(format!("Its value is over the limit of {} MB.", MAX_VALUE_BYTES >> 20))
        } else if self.state.bytes + text.len() > MAX_STATE_BYTES {
            Err(format!("The run's state is over the limit of {} MB.", MAX_STATE_BYTES >> 20))
        } else {
            Ok(text)
        }
    }

    /// For all but an effect that was given up.
    pub(super) fn fail(&self, id: &TaskId, error: String, context: &Context) -> Acts {
        let (error, then) = (clip(&error, MAX_ERROR_CHARS), self.after_failure(id, context));
        let last = match then {
            Then::Stall if self.gives_up => Some(Act::Cancel(Person::system())),
            Then::Stall => Some(Act::Fail { key: self.key(id), problem: error.clone() }),
            _ => None,
        };
        [Act::Record(Event::Failed { task: id.clone(), error, then })]
            .into_iter()
            .chain(last)
            .collect()
    }

    /// The effect keeps its key, so that what it may have created is looked for before another try.
    fn on_failed_work(&self, task: &Task, key: &str, error: &str, context: &Context) -> Acts {
        match self.after_failure(&task.id, context) {
            Then::BeginAt(at) => {
                let (task, error) = (task.id.clone(), clip(error, MAX_ERROR_CHARS));
                let failed = Event::Failed { task, error, then: Then::Repeat };
                vec![Act::Record(failed), Act::RetryAt { key: key.into(), at }]
            }
            Then::Stall if !self.gives_up => Vec::new(),
            _ => self.fail(&task.id, error.into(), context),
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

    fn on_alarm(&self, context: &Context) -> Result<Acts, Refusal> {
        let mut acts = Vec::new();
        let is_due = |at: &tollgate_events::Timestamp| *at <= context.now;
        for (key, task) in &self.tasks {
            let wakes = task.wakes_at().filter(is_due);
            let expires = task.expires_at().filter(is_due);
            // After a long stop, what it waited for may have come in time.
            if wakes.is_some_and(|at| expires.is_none_or(|deadline| at <= deadline)) {
                acts.extend(match task.state {
                    TaskState::Resting(_) => vec![Act::Record(Event::Revived {
                        task: task.id.clone(),
                        by_person: false,
                    })],
                    _ => self.tell(task, News::Time, context)?,
                });
            } else if expires.is_some() {
                acts.extend([Act::Withdraw(key.clone()), Act::Dismiss(key.clone())]);
                let next =
                    self.body(task).and_then(|body| body.expired(&self.brief(task, context)));
                let late = || Move::Fail("It has waited for longer than its `timeout`.".into());
                acts.extend(self.make(&task.id, next.unwrap_or_else(late), context));
            }
        }
        Ok(acts)
    }

    fn on_signal(&self, name: &str, value: &Value) -> Result<Acts, Refusal> {
        let known = Vec::from_iter(self.plan.steps.iter().filter_map(bodies::signal_of));
        if !known.contains(&name) {
            let (name, hint) = (clip(name, 60), suggestion(name, known));
            return Err(Refusal::invalid(format!("No step of this run waits for `{name}`.{hint}")));
        }
        if self.signals.len() >= MAX_SIGNALS {
            return Err(Refusal::invalid(format!(
                "{MAX_SIGNALS} signals are waiting for their steps already."
            )));
        }
        let value = self.sized(value).map_err(Refusal::invalid)?;
        Ok(vec![Act::Record(Event::Signalled { name: name.into(), value })])
    }

    fn step(&self, id: &TaskId) -> Option<&StepPlan> {
        self.plan.steps.get(self.plan.place(&id.step)?)
    }
}

fn released(notices: Vec<String>) -> Acts {
    [Act::Record(Event::Released {})]
        .into_iter()
        .chain(notices.into_iter().map(Act::Tell))
        .collect()
}

pub(super) fn arguments(
    body: &dyn Body,
    params: &Map<String, Value>,
    view: &View,
) -> Result<Value, String> {
    let mut arguments = params.clone();
    for key in bodies::all_keys(body).filter(|key| key.takes_placeholders) {
        if let Some(value) = arguments.get_mut(key.name) {
            let filled =
                fill(value, view).map_err(|problem| format!("In `{}`, {problem}.", key.name))?;
            *value = key.fit(filled)?;
        }
    }
    Ok(arguments.into())
}
