//! From a template's text to its plan, or to every mistake in it, each with its line.

mod flow;
mod grammar;
mod hazards;
mod inputs;
mod names;
mod source;
mod steps;
mod triggers;

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};

pub use grammar::json_schema;
use inputs::Input;
use source::Source;

use super::PipelinePolicy;
use super::bodies::{self, Requirement, WORKTREE};
use super::keys::{is_name, name_rule};
use super::pins::Pins;
use super::plan::{Plan, Reducer, StepPlan};
use super::triggers::{On, Trigger};
use crate::markdown::clip;
use crate::{Text, english, text};

const USUAL_PARALLEL: u64 = 8;
const MAX_ABOUT_CHARS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub line: usize,
    pub problem: String,
}

#[derive(Debug)]
pub struct Template {
    plan: Plan,
    stored_plan: String,
    description: String,
    /// The description of a built-in template, as a message of the catalogue.
    built_in_about: Option<Text>,
    pub(super) enabled: bool,
    secret_env: Option<String>,
    inputs: BTreeMap<String, Input>,
    pub(super) triggers: Vec<Trigger>,
    calls: Vec<Call>,
}

/// Of another pipeline.
#[derive(Debug)]
struct Call {
    line: usize,
    pipeline: String,
    /// It has `retry` or `continue_on_fail`.
    handles_failure: bool,
    /// `None` if a placeholder gives the whole table.
    inputs: Option<Vec<String>>,
}

impl Template {
    pub fn read(name: &str, text: &str) -> Result<Self, Vec<Finding>> {
        let (top, mut source) = Source::parse(text).map_err(|finding| vec![finding])?;
        if !is_name(name) {
            source.note(&[], format!("The file's name, without .toml, has to be {}.", name_rule()));
        }
        let top = source.table(&[], &top, grammar::TOP);
        let section = |key| top.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
        let inputs = inputs::read(&section("inputs"), &mut source);
        let reducers = read_reducers(&section("reducers"), &inputs, &mut source);
        let (steps, triggers) =
            steps::read(&section("steps"), &section("worktrees"), &inputs, &mut source);
        let secret_env = top.get("secret_env").and_then(Value::as_str).map(String::from);
        triggers::check_together(&triggers, secret_env.is_some(), &mut source);
        source.verdict()?;

        let steps = flow::sort(steps, &mut source);
        source.verdict()?;
        let parallel =
            top.get("parallel").and_then(Value::as_u64).unwrap_or(USUAL_PARALLEL) as usize;
        let plan = Plan { name: name.into(), reducers, parallel, steps, ..Plan::default() };
        flow::check(&plan, &mut source);
        hazards::check(&plan, &mut source);
        names::check(&plan, &inputs, &triggers, &mut source);
        source.verdict()?;

        let calls = plan.steps.iter().filter_map(|step| {
            Some(Call {
                line: source.line(&["steps", &step.name, "pipeline"]),
                handles_failure: step.handles_failure(),
                pipeline: step.params.get("pipeline")?.as_str()?.into(),
                inputs: inputs::names_given(step.params.get("inputs")),
            })
        });
        Ok(Self {
            calls: calls.collect(),
            stored_plan: serde_json::json!(plan).to_string(),
            description: top.get("description").and_then(Value::as_str).unwrap_or_default().into(),
            built_in_about: None,
            enabled: top.get("enabled").is_none_or(|enabled| enabled == true),
            plan,
            secret_env,
            inputs,
            triggers,
        })
    }

    pub fn name(&self) -> &str {
        &self.plan.name
    }

    pub fn description(&self) -> &str {
        &self.description
    }

    /// One line for a list that people read. Only that of a built-in template is translated.
    pub fn about(&self) -> Option<Text> {
        let own = || Some(clip(self.description.lines().next()?, MAX_ABOUT_CHARS).into());
        self.built_in_about.clone().or_else(own)
    }

    pub(super) fn described_by(self, about: Text) -> Self {
        Self { description: english(&about), built_in_about: Some(about), ..self }
    }

    pub fn secret_env(&self) -> Option<&str> {
        self.secret_env.as_deref()
    }

    /// What starts it, each in a word or two, with its line.
    pub fn triggers(&self) -> impl Iterator<Item = (String, usize)> {
        self.triggers.iter().map(|trigger| (trigger.on.to_string(), trigger.line))
    }

    /// The names of its inputs, each with whether it has to be given.
    pub fn inputs(&self) -> impl Iterator<Item = (&str, bool)> {
        self.inputs.iter().map(|(name, input)| (name.as_str(), input.is_required()))
    }

    pub fn needs_repo(&self) -> bool {
        let has_worktree =
            self.plan.steps.iter().any(|step| step.params.contains_key(WORKTREE.name));
        has_worktree || self.needs(Requirement::Repo)
    }

    /// Those that its triggers and steps name.
    pub fn channels(&self) -> impl Iterator<Item = &str> {
        let of_steps = self.plan.steps.iter().filter_map(|step| step.params.get("channel"));
        self.triggers.iter().map(|it| &it.keys["channel"]).chain(of_steps).filter_map(Value::as_str)
    }

    pub fn calls_others(&self) -> bool {
        !self.calls.is_empty()
    }

    /// A step asks the configured model, and not one that it names.
    pub(crate) fn needs_model(&self) -> bool {
        let asks = |step: &StepPlan| step.body.as_deref() == Some("model");
        self.plan.steps.iter().any(|step| asks(step) && !step.params.contains_key("model"))
    }

    pub(super) fn has_gate(&self) -> bool {
        self.needs(Requirement::Approvers)
    }

    pub(super) fn stored_plan(&self, pins: Pins) -> String {
        match pins.is_empty() {
            true => self.stored_plan.clone(),
            false => serde_json::json!(Plan { pins, ..self.plan.clone() }).to_string(),
        }
    }

    pub(super) fn manual_trigger(&self) -> Option<&str> {
        self.triggers.iter().find(|trigger| matches!(trigger.on, On::Manual)).map(|it| &*it.step)
    }

    pub(super) fn inputs_from(
        &self,
        given: Map<String, Value>,
    ) -> Result<Map<String, Value>, Text> {
        inputs::fill(&self.inputs, given).map_err(|text| text!(labelled, label = self.name(), text))
    }

    fn needs(&self, requirement: Requirement) -> bool {
        let mut bodies = self.plan.steps.iter().filter_map(bodies::of);
        bodies.any(|body| body.about().needs.contains(&requirement))
    }

    /// Itself, or in a pipeline that it calls.
    fn needs_a_person<'a>(&'a self, all: &'a PipelinePolicy, seen: &mut Vec<&'a str>) -> bool {
        let is_once = |step| bodies::of(step).is_some_and(|body| body.is_once(step));
        if seen.contains(&self.name()) {
            return false;
        }
        seen.push(self.name());
        let mut called = self.calls.iter().filter_map(|call| all.find(&call.pipeline).ok());
        self.has_gate()
            || self.plan.steps.iter().any(is_once)
            || called.any(|it| it.template.needs_a_person(all, seen))
    }

    /// What is wrong with its calls of the other pipelines.
    pub fn check_calls(&self, all: &PipelinePolicy) -> Vec<Finding> {
        let check = |Call { pipeline, inputs, handles_failure, .. }: &Call| {
            let called = &all.find(pipeline).map_err(|it| english(&it))?.template;
            if *handles_failure && called.needs_a_person(all, &mut Vec::new()) {
                return Err(format!(
                    "{pipeline} has a gate, or a step that must not be repeated unasked. `retry` or `continue_on_fail` here would get round that."
                ));
            }
            called
                .manual_trigger()
                .ok_or(format!("{pipeline} has no trigger with on = \"manual\"."))?;
            let Some(given) = inputs else { return Ok(()) };
            inputs::check_names(&called.inputs, given).map_err(|it| english(&it))
        };
        let finding = |call: &Call| Some(Finding { line: call.line, problem: check(call).err()? });
        self.calls.iter().filter_map(finding).collect()
    }
}

fn read_reducers(
    given: &Map<String, Value>,
    inputs: &BTreeMap<String, Input>,
    source: &mut Source,
) -> BTreeMap<String, Reducer> {
    let mut reducers = BTreeMap::new();
    for (key, value) in given {
        match read_reducer(key, value, inputs.get(key)) {
            Ok(reducer) => drop(reducers.insert(key.clone(), reducer)),
            Err(problem) => source.note(&["reducers", key], problem),
        }
    }
    reducers
}

fn read_reducer(key: &str, value: &Value, input: Option<&Input>) -> Result<Reducer, String> {
    grammar::REDUCER.check(value).map_err(|it| english(&it))?;
    let reducer = serde_json::from_value(value.clone()).map_err(|error| error.to_string())?;
    match input.is_none_or(|input| input.suits(reducer)) {
        true => Ok(reducer),
        false => Err(format!("The input `{key}` has a type that this reducer cannot add to.")),
    }
}
