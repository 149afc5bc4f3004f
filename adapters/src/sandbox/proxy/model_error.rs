//! What a call that the model's server did not answer means for the agent, and what remedies it.

use std::time::Duration;

use tollgate_events::run::FailureKind;
use tollgate_workflows::effect::{Failure, Outage};
use tollgate_workflows::{Text, text};

use super::{Api, Route};
use crate::Network;
use crate::model::RefusalCause;
use crate::network::{Client, Meaning, Refusal, Service};

/// The remedies name the agent's own settings, so they are added afterwards.
static SERVICE: Service = Service {
    name: || text!(agent_model),
    meaning: |refusal| match RefusalCause::of(refusal) {
        RefusalCause::Busy => None,
        _ => Some(Meaning::with_remedy(Text::default())),
    },
    default_retry_after: None,
    ..Service::USUAL
};

#[derive(Clone, Debug)]
pub(in crate::sandbox) struct ModelError {
    pub(in crate::sandbox) cause: RefusalCause,
    pub(in crate::sandbox) failure: Failure,
}

impl ModelError {
    pub(super) fn refused(network: &Network, route: &Route, refusal: &Refusal) -> Self {
        let (cause, status) = (RefusalCause::of(refusal), refusal.status);
        let client = Client::new(network, &SERVICE, route.key.as_ref().map(|key| &key.value));
        let usual = client.refused(&text!(agent_model_doing), refusal).failure;
        // A 401's own words would quote a part of the key.
        let what = match (cause, status) {
            (RefusalCause::Key, _) => text!(agent_model_key_refused, status),
            (_, 401) => text!(agent_model_unauthorized),
            _ => usual.message,
        };
        let message = what.and(remedy(cause, route, &refusal.said));
        let outage = match cause {
            RefusalCause::Busy => return Self::busy(message, usual.retry_after),
            RefusalCause::Key => Some(Outage::Key),
            RefusalCause::Credit => Some(Outage::Quota),
            RefusalCause::Workspace
            | RefusalCause::Address
            | RefusalCause::Model
            | RefusalCause::Other => None,
        };
        Self { cause, failure: Failure { outage, ..Failure::permanent(message) } }
    }

    pub(super) fn unreached(network: &Network, route: &Route, error: reqwest::Error) -> Self {
        let (client, cause) =
            (Client::new(network, &SERVICE, None), network.explain_request(error));
        let what = client.unreached(&text!(agent_model_doing), cause).message;
        let address = text!(agent_model_address, url = &route.base_url, agent = &route.agent);
        Self::busy(what.and(address), None)
    }

    fn busy(message: Text, retry_after: Option<Duration>) -> Self {
        let failure = Failure { retry_after, ..Failure::new(FailureKind::Transient, message) };
        Self { cause: RefusalCause::Busy, failure: failure.because_of(Outage::Access) }
    }
}

fn remedy(cause: RefusalCause, route: &Route, said: &str) -> Text {
    let (agent, host) = (&route.agent, route.host());
    match (cause, route.api) {
        (RefusalCause::Key, _) => match &route.key {
            Some(key) => text!(agent_model_remedy_key, variable = &key.variable, host),
            None => text!(agent_model_remedy_no_key, agent),
        },
        (RefusalCause::Credit, _) => text!(agent_model_remedy_credit, host),
        (RefusalCause::Workspace, _) => {
            let setting = Text::code(r#"headers = { "anthropic-workspace-id" = "wrkspc_…" }"#);
            text!(agent_model_remedy_workspace, setting, agent)
        }
        (RefusalCause::Model, _) => text!(agent_model_remedy_model, agent, host),
        (RefusalCause::Address, Api::Anthropic) => {
            text!(agent_model_remedy_anthropic_url, agent, url = route.url("/v1/messages"))
        }
        (RefusalCause::Address, Api::Gemini) => {
            text!(agent_model_remedy_gemini_url, agent, url = route.url("/v1beta/models"))
        }
        (RefusalCause::Address, Api::Openai) => {
            text!(agent_model_remedy_openai_url, agent, url = &route.base_url)
        }
        (RefusalCause::Busy, _) => text!(agent_model_remedy_busy, host),
        (RefusalCause::Other, _)
            if said.contains("anthropic-beta") || said.contains("Extra inputs") =>
        {
            text!(agent_model_remedy_betas, agent)
        }
        (RefusalCause::Other, _) if said.to_lowercase().contains("header") => {
            text!(agent_model_remedy_header, agent)
        }
        (RefusalCause::Other, _) => Text::default(),
    }
}
