//! When each kind of step runs. It makes one move at a time, and is asked until there is none.

use minijinja::value::Serde;
use serde_json::{Map, Value, json};
use tollgate_events::pipeline::{Need, PipelineEvent as Event, TaskId};

use super::bag::View;
use super::expression::{evaluate, fill_table, holds, mentions, templates_in};
use super::keys::{in_key, text_of};
use super::plan::{Kind, Route, StepPlan, Steps};
use super::{Command, Commands, Fan, Pipeline, Stage, TaskState};
use crate::markdown::{clip, one_line};
use crate::{Context, Text, text};

const MAX_OUTCOME_CHARS: usize = 1_000;

impl Pipeline {
    pub(super) fn next_move(&self, context: &Context) -> Commands {
        let has_room =
            self.tasks.values().filter(|task| task.is_working()).count() < self.plan.parallel;
        for task in self.tasks.values() {
            let signal = |awaited| self.signals.iter().find(|(name, _)| name == awaited);
            match &task.state {
                TaskState::Ready if has_room => {
                    return self.begin(task.step, task.id.item, context);
                }
                TaskState::Needs(Need::Signal(awaited))
                    if let Some((_, value)) = signal(awaited) =>
                {
                    return self.finish(&task.id, value.clone(), context);
                }
                _ => {}
            }
        }
        for (place, (step, stage)) in self.plan.steps.iter().zip(&self.steps).enumerate() {
            match (stage, &step.kind) {
                (Stage::Pending, _) => match self.is_reached(step) {
                    Some(true) if has_room || step.body.is_none() => {
                        return self.begin(place, None, context);
                    }
                    Some(false) => {
                        return vec![Command::Record(Event::Skipped { step: step.name.clone() })];
                    }
                    _ => {}
                },
                (
                    Stage::FannedOut(Fan { items, begun, ended, .. }),
                    Kind::ForEach { parallel, .. },
                ) if has_room && *begun < items.len() && begun - ended < *parallel => {
                    return self.begin(place, Some(*begun as u32), context);
                }
                _ => {}
            }
        }
        match self.is_settled() && !self.holds {
            true => vec![Command::Complete { outcome: self.outcome(), link: None }],
            false => Vec::new(),
        }
    }

    /// `None` until all that it waits for have settled. Then it runs if any of them leads to it.
    fn is_reached(&self, step: &StepPlan) -> Option<bool> {
        let leads_here =
            |before: &usize| match (&self.steps[*before], &self.plan.steps[*before].kind) {
                (Stage::Done(Value::Array(chosen)), Kind::Router(_)) => {
                    Some(chosen.iter().any(|it| *it == *step.name))
                }
                (Stage::Done(_), _) => Some(true),
                (Stage::Skipped, _) => Some(false),
                _ => None,
            };
        let mut before = step.after.iter().map(leads_here);
        before.try_fold(step.name == self.trigger, |any, leads| Some(any | leads?))
    }

    fn begin(&self, place: usize, item: Option<u32>, context: &Context) -> Commands {
        let step = &self.plan.steps[place];
        let id = TaskId { step: step.name.clone(), item };
        let view = || self.view(place, item, context);
        let begun = match (&step.kind, item) {
            (Kind::Trigger, _) => self.problem.clone().map_or(Ok(Value::Null), |it| Err(it.into())),
            (Kind::Join, _) if step.body.is_none() => Ok(Value::Null),
            (Kind::Router(routes), _) => choose(routes, &view()),
            (Kind::Terminal, _) => conclude(&step.params, &view()),
            (Kind::ForEach { items, max_items, .. }, None) => {
                return match list(items, *max_items, &view()).and_then(|it| self.sized(&it)) {
                    Ok(items) => vec![Command::Record(Event::FannedOut { step: id.step, items })],
                    Err(error) => self.fail(&id, error, context),
                };
            }
            (Kind::Listen | Kind::Join | Kind::ForEach { .. }, _) => {
                let begun = self.begin_body(place, &id, &view(), context);
                return begun.unwrap_or_else(|error| self.fail(&id, error, context));
            }
        };
        match begun {
            Ok(value) => self.finish(&id, value, context),
            Err(error) => self.fail(&id, error, context),
        }
    }

    pub(super) fn view(&self, place: usize, item: Option<u32>, context: &Context) -> View {
        let step = &self.plan.steps[place];
        let mut view = match (&self.steps[place], &step.kind, item) {
            (Stage::FannedOut(fan), Kind::ForEach { name, .. }, Some(item)) => {
                item_view(&fan.view, name, fan.items.get(item as usize), item)
            }
            (_, Kind::Listen | Kind::Join | Kind::Terminal, _) => {
                let templates = templates_in(step.params.values());
                if templates.is_empty() {
                    return View::new();
                }
                let is_named = |key: &str| templates.iter().any(|text| mentions(text, key));
                self.state.view_before(place, &self.plan, is_named)
            }
            _ => self.state.view_before(place, &self.plan, |_| true),
        };
        let run = json!({
            "id": context.id,
            "pipeline": self.plan.name,
            "trigger": self.trigger,
            "by": context.origin.person.name,
            "repo": context.origin.repo.as_ref().map(|repo| &repo.name),
            "started_at": context.started_at.to_string(),
            "language": context.language(),
        });
        view.insert("run".into(), Serde(run).into());
        view
    }

    /// The value of the last terminal that it has reached.
    fn terminal(&self) -> Option<&Value> {
        self.plan.steps.iter().zip(&self.steps).rev().find_map(|it| match it {
            (StepPlan { kind: Kind::Terminal, .. }, Stage::Done(value)) => Some(value),
            _ => None,
        })
    }

    fn outcome(&self) -> Text {
        match self.terminal().and_then(|it| it["text"].as_str()) {
            _ if self.error.is_some() => Text::default(),
            None | Some("") => text!(pipeline_finished),
            Some(text) => text.into(),
        }
    }

    /// What a caller gets: the terminal's `result`, or else the whole state.
    pub(super) fn final_value(&self) -> Value {
        match (&self.error, self.terminal().and_then(|it| it.get("result"))) {
            (Some(error), _) => json!({ "error": error }),
            (None, Some(result)) => result.clone(),
            (None, None) => self.state.after(Steps::MAX, &self.plan, |key| key != "event").into(),
        }
    }
}

fn choose(routes: &[Route], view: &View) -> Result<Value, Text> {
    for Route { when, to } in routes {
        let named = |problem| {
            let condition = Text::code(when.as_deref().unwrap_or_default());
            text!(pipeline_condition_fails, condition, problem)
        };
        if when.as_ref().map_or(Ok(true), |when| holds(when, view)).map_err(named)? {
            return Ok(json!(to));
        }
    }
    Ok(json!([]))
}

fn conclude(params: &Map<String, Value>, view: &View) -> Result<Value, Text> {
    let mut value =
        fill_table(params, view).map_err(|problem| text!(pipeline_placeholder_fails, problem))?;
    let text = clip(&one_line(&text_of(&value["text"])), MAX_OUTCOME_CHARS);
    if value["fail"] == true {
        return Err(if text.is_empty() { text!(pipeline_fails_here) } else { text.into() });
    }
    value["text"] = text.into();
    Ok(value)
}

pub(super) fn item_view(view: &View, name: &str, item: Option<&Value>, index: u32) -> View {
    let mut view = view.clone();
    view.extend([(name.into(), Serde(item).into()), ("index".into(), u64::from(index).into())]);
    view
}

pub(super) fn list(expression: &str, max_items: usize, view: &View) -> Result<Value, Text> {
    match evaluate(expression, view).map_err(|problem| in_key("items", problem))? {
        Value::Array(items) if items.len() > max_items => {
            Err(text!(pipeline_too_many_items, count = items.len(), max_items))
        }
        items @ Value::Array(_) => Ok(items),
        other => Err(text!(pipeline_items_no_list, value = clip(&other.to_string(), 60))),
    }
}
