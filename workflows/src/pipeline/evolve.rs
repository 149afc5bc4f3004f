//! Folding the workflow's events into its state.

use serde_json::{Map, Value};
use tollgate_events::pipeline::{Need, PipelineEvent as Event, TaskId, Then};

use super::bag::Bag;
use super::pins::ReadHead;
use super::plan::{Kind, MAX_STEPS, Plan, StepPlan};
use super::{Fan, Pipeline, Stage, Task, TaskState};

fn json(text: &str) -> Value {
    text.parse().unwrap_or_default()
}

impl Pipeline {
    pub(super) fn ordered(event: Event) -> Option<Self> {
        let Event::Ordered { plan, trigger, inputs, event, problem, gives_up } = event else {
            return None;
        };
        let plan: Plan = serde_json::from_str(&plan).ok()?;
        let is_sorted = |(place, step): (usize, &StepPlan)| step.after.iter().all(|it| *it < place);
        if plan.steps.len() > MAX_STEPS || !plan.steps.iter().enumerate().all(is_sorted) {
            return None;
        }
        let mut state = Bag::default();
        state.given = serde_json::from_str::<Map<_, _>>(&inputs).ok()?;
        state.given.insert("event".into(), json(&event));
        let steps = plan.steps.iter().map(|_| Stage::Pending).collect();
        let pins = plan.pins.clone();
        Some(Self { plan, trigger, problem, gives_up, steps, state, pins, ..Self::default() })
    }

    pub(super) fn apply(&mut self, event: Event) {
        match event {
            Event::Ordered { .. } => {}
            Event::Pinned { owner, source, commit } => self.pins.insert(owner, source, commit),
            Event::Released {} => self.holds = false,
            Event::Signalled { name, value } => self.signals.push_back((name, json(&value))),
            Event::Skipped { step } => {
                if let Some(step) = self.plan.place(&step) {
                    self.steps[step] = Stage::Skipped;
                }
            }
            Event::FannedOut { step, items } => self.fan_out(step, &items),
            Event::Began { task, arguments, deadline } => {
                if let Some(task) = self.task(task) {
                    (task.arguments, task.deadline) = (json(&arguments), deadline);
                }
            }
            Event::Needs { task, need, memo } => {
                self.holds |= matches!(need, Need::Work { holds: true, .. });
                let (key, memo) = (self.key(&task), json(&memo));
                if let Some(task) = self.tasks.get(&key) {
                    self.worktrees.note_memo(&task.arguments, &memo);
                }
                if let Some(task) = self.task(task) {
                    (task.state, task.memo) = (TaskState::Needs(need), memo);
                }
            }
            Event::Done { task, value } => {
                self.state.bytes += value.len();
                let value = json(&value);
                self.note_done(&task, &value);
                self.end(task, Ok(value));
            }
            Event::Failed { task, error, then: Then::GoOn } => self.end(task, Err(error)),
            Event::Failed { task, error, then } => {
                self.error = Some(error).filter(|_| then == Then::Stall && self.gives_up);
                let Some(task) = self.task(task) else { return };
                task.failures += 1;
                match then {
                    Then::BeginAt(at) => task.state = TaskState::Resting(at),
                    Then::Stall => task.state = TaskState::Stalled,
                    Then::Repeat | Then::GoOn => {}
                }
            }
            Event::Revived { task, by_person } => {
                self.error = None;
                let Some(task) = self.task(task) else { return };
                task.failures *= u32::from(!by_person);
                if task.phase().is_none() {
                    task.state = TaskState::Ready;
                }
            }
        }
    }

    fn note_done(&mut self, id: &TaskId, value: &Value) {
        let Some(task) = self.tasks.get(&self.key(id)) else { return };
        self.worktrees.note_done(&self.plan.steps[task.step], &task.arguments);
        let Some(body) = self.body(task) else { return };
        if let Some((pull, commit)) = body.read_head(&task.arguments, &task.memo, value) {
            self.read_heads.push(ReadHead { step: task.step, pull, commit });
        }
        if body.is_gate() {
            self.worktrees.note_gate();
        }
    }

    /// It begins with its first event.
    fn task(&mut self, id: TaskId) -> Option<&mut Task> {
        let step = self.plan.place(&id.step)?;
        match (&mut self.steps[step], id.item) {
            (Stage::FannedOut(fan), Some(item)) => fan.begun = fan.begun.max(item as usize + 1),
            (stage, _) => *stage = Stage::Active,
        }
        let (key, (arguments, memo, failures, deadline)) = (self.key(&id), Default::default());
        let fresh = Task { id, step, arguments, memo, failures, deadline, state: TaskState::Ready };
        Some(self.tasks.entry(key).or_insert(fresh))
    }

    fn fan_out(&mut self, name: String, items: &str) {
        let Some(step) = self.plan.place(&name) else { return };
        self.tasks.remove(&self.key(&TaskId { step: name, item: None }));
        self.state.bytes += items.len();
        let items: Vec<Value> = serde_json::from_str(items).unwrap_or_default();
        let view = self.state.view_before(step, &self.plan, |_| true);
        let results = vec![None; items.len()];
        self.steps[step] = Stage::FannedOut(Fan { items, view, results, begun: 0, ended: 0 });
        self.gather(step);
    }

    fn end(&mut self, id: TaskId, result: Result<Value, String>) {
        let (key, item) = (self.key(&id), id.item);
        let Some(step) = self.task(id).map(|task| task.step) else { return };
        if let (Some(TaskState::Needs(Need::Signal(awaited))), Ok(_)) =
            (self.tasks.remove(&key).map(|task| task.state), &result)
            && let Some(taken) = self.signals.iter().position(|(name, _)| *name == awaited)
        {
            self.signals.remove(taken);
        }
        let plan = &self.plan.steps[step];
        let value =
            result.map_err(|error| self.state.note_error(step, &plan.name, item, error)).ok();
        match (&mut self.steps[step], item) {
            (Stage::FannedOut(fan), Some(item)) => {
                if let Some(slot) = fan.results.get_mut(item as usize) {
                    *slot = value;
                }
                fan.ended += 1;
                self.gather(step);
            }
            (stage, _) => {
                *stage = Stage::Done(match (&plan.save, value) {
                    (Some(key), Some(value)) => {
                        self.state.write(step, key.clone(), vec![value]);
                        Value::Null
                    }
                    (_, value) => value.unwrap_or_default(),
                })
            }
        }
    }

    /// Once its last item has ended, a `for_each` writes its results in the items' order.
    fn gather(&mut self, step: usize) {
        let (plan, stage) = (&self.plan.steps[step], &mut self.steps[step]);
        let Stage::FannedOut(Fan { results, ended, .. }) = stage else { return };
        if *ended < results.len() || !matches!(plan.kind, Kind::ForEach { .. }) {
            return;
        }
        let results = std::mem::take(results).into_iter();
        *stage = Stage::Done(Value::Null);
        if let Some(key) = &plan.save {
            let values = match self.plan.reducers.contains_key(key) {
                true => results.flatten().collect(),
                false => vec![results.map(Option::unwrap_or_default).collect()],
            };
            self.state.write(step, key.clone(), values);
        }
    }
}
