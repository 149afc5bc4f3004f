//! What a call that the model's server did not answer means for the agent, and what cures it.

use std::time::Duration;

use tollgate_events::run::FaultKind;
use tollgate_workflows::effect::{Failure, Outage};

use super::{Api, Route};
use crate::Network;
use crate::model::RefusalCause;
use crate::network::{Client, Meaning, Refusal, Service};

const DOING: &str = "answer";

/// The cures name the agent's own settings, so they are added afterwards.
static SERVICE: Service = Service {
    name: "The agent's model",
    meaning: |refusal| match RefusalCause::of(refusal) {
        RefusalCause::Busy => None,
        _ => Some(Meaning::cured_by("")),
    },
    unstated_rest: None,
    ..Service::USUAL
};

#[derive(Clone, Debug)]
pub(in crate::sandbox) struct Setback {
    pub(in crate::sandbox) cause: RefusalCause,
    pub(in crate::sandbox) failure: Failure,
}

impl Setback {
    pub(super) fn refused(network: &Network, route: &Route, refusal: &Refusal) -> Self {
        let (cause, status) = (RefusalCause::of(refusal), refusal.status);
        let client = Client::new(network, &SERVICE, route.key.as_ref().map(|key| &key.value));
        let usual = client.refused(DOING, refusal).failure;
        // A 401's own words would quote a part of the key.
        let what = match (cause, status) {
            (RefusalCause::Key, _) => {
                format!("The server of the agent's model refused the key ({status}).")
            }
            (_, 401) => format!("{} refused to {DOING} (401).", SERVICE.name),
            _ => usual.fault.message,
        };
        let message = format!("{what} {}", cure(cause, route, &refusal.said));
        match cause {
            RefusalCause::Busy => Self::busy(message, usual.retry_after),
            _ => {
                let outage = match cause {
                    RefusalCause::Key => Some(Outage::Key),
                    RefusalCause::Credit => Some(Outage::Quota),
                    _ => None,
                };
                Self {
                    cause,
                    failure: Failure { outage, ..Failure::permanent(message.trim_end()) },
                }
            }
        }
    }

    pub(super) fn unreached(network: &Network, route: &Route, error: reqwest::Error) -> Self {
        let failure =
            Client::new(network, &SERVICE, None).unreached(DOING, &network.explain_request(error));
        let Route { agent, base_url, .. } = route;
        Self::busy(
            format!(
                "{failure} Its address is {base_url}, which `base_url` under [agents.{agent}] can change."
            ),
            None,
        )
    }

    fn busy(message: String, retry_after: Option<Duration>) -> Self {
        let failure = Failure { retry_after, ..Failure::new(FaultKind::Transient, message) };
        Self { cause: RefusalCause::Busy, failure: failure.because_of(Outage::Access) }
    }
}

fn cure(cause: RefusalCause, route: &Route, said: &str) -> String {
    let (section, host) = (format!("[agents.{}]", route.agent), route.host());
    let restart = "restart Tollgate, then retry.";
    match (cause, route.api) {
        (RefusalCause::Key, _) => match &route.key {
            Some(key) => {
                format!("Check {}, which has to hold a key for {host}, {restart}", key.variable)
            }
            None => format!(
                "It was sent none. Name the variable that holds one as `key_variable` under {section}, {restart}"
            ),
        },
        (RefusalCause::Credit, _) => {
            format!("Add credit or raise the key's spending limit at {host}, then retry.")
        }
        (RefusalCause::Workspace, _) => format!(
            "Add `headers = {{ \"anthropic-workspace-id\" = \"wrkspc_…\" }}` under {section}, with your workspace's id, or use a key that was made in a workspace. Then {restart}"
        ),
        (RefusalCause::Model, _) => format!(
            "Set `model` under {section} to a name that {host} has and the key may use, {restart} On Azure, that is the name of the deployment."
        ),
        (RefusalCause::Address, Api::Anthropic) => format!(
            "Check `base_url` under {section}: {} has to take Anthropic's Messages API. For a server without it, put LiteLLM in between.",
            route.url("/v1/messages")
        ),
        (RefusalCause::Address, Api::Openai) => format!(
            "Check `base_url` under {section}, which is {} and usually ends in /v1, or /openai/v1 on Azure. Codex needs the Responses API there. For a server without it, put LiteLLM in between.",
            route.base_url
        ),
        (RefusalCause::Busy, _) => {
            format!("If that lasts, check the status of {host} and the key's rate limits.")
        }
        (RefusalCause::Other, _)
            if said.contains("anthropic-beta") || said.contains("Extra inputs") =>
        {
            format!(
                "Add `sandbox.env.CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS = \"1\"` under {section}, {restart}"
            )
        }
        (RefusalCause::Other, _) if said.to_lowercase().contains("header") => {
            format!("If the server needs a header, add it to `headers` under {section}, {restart}")
        }
        (RefusalCause::Other, _) => String::new(),
    }
}
