//! Starting a run: its template, its trigger and its inputs.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tollgate_events::forge::Repo;
use tollgate_events::pipeline::PipelineEvent;
use tollgate_events::run::{Origin, Place, Realm};

use super::bag::MAX_VALUE_BYTES;
use super::pins::Pins;
use super::{Installed, KIND, Pipeline, Template};
use crate::{Context, CorePolicy, Refusal, Start, Text, text};

/// Of pipelines that call pipelines.
const MAX_CALL_DEPTH: usize = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Params {
    pub name: String,
    /// A text is read as its input's type, as people type it.
    pub inputs: Map<String, Value>,
    /// The template, in place of the installed one. Only a terminal may send it.
    pub source: Option<String>,
    pub(super) fired: Option<Fired>,
    pub(super) gives_up: bool,
    pub(super) pins: Pins,
}

/// By a trigger other than the manual one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Fired {
    pub(super) step: String,
    pub(super) event: Value,
    pub(super) problem: Option<String>,
}

impl Params {
    /// From `NAME=VALUE` pairs.
    pub fn new(name: &str, inputs: impl IntoIterator<Item = (String, String)>) -> Self {
        let inputs = inputs.into_iter().map(|(name, text)| (name, text.into())).collect();
        Self { name: name.trim().into(), inputs, ..Self::default() }
    }

    pub fn start(self, origin: Origin) -> Start {
        Start::new(KIND, origin, json!(self))
    }

    /// Why a person could not start it for this repository, if there is a reason.
    pub(crate) fn check(self, repo: &Repo, context: &Context) -> Result<(), Refusal> {
        let origin = Origin { repo: Some(repo.clone()), ..context.origin.clone() };
        self.into_order(&context.with_origin(&origin)).map(drop)
    }

    /// The run that a call would start. `inputs` is `None` while they are not known.
    pub(super) fn preview(
        name: &str,
        inputs: Option<Map<String, Value>>,
        context: &Context,
    ) -> Option<Pipeline> {
        let template = &context.policy.pipelines.find(name).ok()?.template;
        let inputs = template.inputs_from(inputs.unwrap_or_default()).unwrap_or_default();
        Pipeline::ordered(PipelineEvent::Ordered {
            plan: template.stored_plan(Pins::default()),
            trigger: template.manual_trigger()?.into(),
            inputs: Value::from(inputs).to_string(),
            event: "{}".into(),
            problem: None,
            gives_up: false,
        })
    }

    /// Nobody would hear of a refusal of a run that was triggered. So it starts, and its trigger fails.
    pub(super) fn into_order(self, context: &Context) -> Result<PipelineEvent, Refusal> {
        let sent = self.source.as_ref().filter(|_| context.origin.person.realm == Realm::Terminal);
        let installed = &match sent.map(|text| Template::read(&self.name, text)) {
            Some(read) => Installed::new(read.map_err(|_| text!(pipeline_template_wrong))?),
            None => context.policy.pipelines.find(&self.name)?.clone(),
        };
        let template = &installed.template;
        let inputs = can_run(installed, context).and_then(|()| template.inputs_from(self.inputs));
        let (trigger, event, problem, inputs) = match (self.fired, inputs) {
            (Some(Fired { step, event, problem }), inputs) => {
                let unfit = inputs.as_ref().err().map(|problem| context.language().plain(problem));
                (step, event, problem.or(unfit), inputs.unwrap_or_default())
            }
            (None, inputs) => {
                let none = || text!(pipeline_not_manual, name = &self.name);
                let step = template.manual_trigger().ok_or_else(none)?;
                (step.into(), json!({}), None, inputs?)
            }
        };
        let (inputs, event) = (Value::from(inputs).to_string(), event.to_string());
        if inputs.len().max(event.len()) > MAX_VALUE_BYTES {
            let limit = MAX_VALUE_BYTES >> 20;
            return Err(text!(pipeline_input_too_large, limit).into());
        }
        let (plan, gives_up) = (template.stored_plan(self.pins), self.gives_up);
        Ok(PipelineEvent::Ordered { plan, trigger, inputs, event, problem, gives_up })
    }
}

fn can_run(installed: &Installed, context: &Context) -> Result<(), Text> {
    let (template, repo) = (&installed.template, context.origin.repo.as_ref());
    let name = template.name();
    let has_approvers = repo
        .is_some_and(|repo| !context.policy.approvers_in(repo, &context.origin.place).is_empty());
    if context.lineage.ancestors.len() > MAX_CALL_DEPTH {
        Err(text!(pipeline_too_deep, limit = MAX_CALL_DEPTH, name))
    } else if let Some(repo) = repo.filter(|repo| !installed.is_for(repo)) {
        Err(text!(pipeline_not_for_repo, repo = &repo.name, name))
    } else if template.has_gate() && context.origin.place != Place::Terminal && !has_approvers {
        Err(text!(pipeline_no_approvers, name))
    } else if template.needs_repo()
        && let Err(refusal) = context.repo()
    {
        Err(text!(pipeline_needs_repo, name, cause = refusal.text()))
    } else {
        Ok(())
    }
}
