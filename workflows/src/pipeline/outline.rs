//! What lists and graphs show of a run.

use tollgate_events::pipeline::{Need, TaskId};

use super::{Pipeline, Stage, Task, TaskState};
use crate::markdown::clip;
use crate::{Step, StepState, Summary, Text, text};

pub(super) fn label(TaskId { step, item }: &TaskId) -> Text {
    item.map_or_else(|| step.into(), |item| text!(pipeline_item, step, item))
}

/// It waits for something that Tollgate does not bring about.
fn is_waiting(task: &Task) -> bool {
    matches!(
        task.state,
        TaskState::Needs(
            Need::Time(_) | Need::Signal(_) | Need::Decision | Need::Child | Need::Poll { .. }
        )
    )
}

pub(super) fn summary(run: &Pipeline) -> Summary {
    let tasks = || run.tasks.values();
    let is_active = |place: &usize| tasks().any(|task| task.step == *place);
    let active = (0..run.steps.len()).filter(is_active).map(|place| &*run.plan.steps[place].name);
    let names = clip(&Vec::from_iter(active).join(", "), 100);
    let (step, doing) = match names.is_empty() {
        true if run.holds => (text!(step_cleaning_up), None),
        true => (text!(step_done), None),
        false => (Text::from(&names), Some(text!(step_running, step = &names))),
    };
    let signals = tasks().filter_map(|task| match &task.state {
        TaskState::Needs(Need::Signal(name)) => Some(name.clone()),
        _ => None,
    });
    // A run of CI is the pipeline's own work.
    let is_polling = |task: &Task| matches!(task.state, TaskState::Needs(Need::Poll { .. }));
    let waits = !names.is_empty() && tasks().all(|task| is_waiting(task) && !is_polling(task));
    Summary {
        title: text!(pipeline_title, name = &run.plan.name),
        step,
        doing,
        waiting: waits.then(|| text!(pipeline_waiting, step = names)),
        sleeping: tasks().any(|task| task.wakes_at().is_some() || is_polling(task)),
        signals: signals.collect(),
        template: Some(run.plan.name.clone()),
        ..Summary::default()
    }
}

pub(super) fn steps(run: &Pipeline) -> Vec<Step> {
    let step = |(place, (plan, stage)): (usize, (&super::plan::StepPlan, &Stage))| {
        let mut tasks = run.tasks.values().filter(|task| task.step == place);
        let state = match stage {
            Stage::Pending => StepState::Pending,
            Stage::Skipped => StepState::Skipped,
            Stage::Done(_) if run.state.has_failed(place) => StepState::Failed,
            Stage::Done(_) => StepState::Completed,
            _ if tasks.clone().any(|task| task.state == TaskState::Stalled) => StepState::Failed,
            _ if tasks.all(is_waiting) => StepState::Waiting,
            _ => StepState::Running,
        };
        Step {
            name: plan.name.clone(),
            after: plan.after.iter().map(|before| run.plan.steps[*before].name.clone()).collect(),
            state,
            work: vec![run.key(&TaskId { step: plan.name.clone(), item: None }).to_string()],
        }
    };
    run.plan.steps.iter().zip(&run.steps).enumerate().map(step).collect()
}
