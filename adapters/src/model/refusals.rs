//! What a refusal means for Tollgate's own call, and what remedies it.

use http::HeaderMap;
use serde_json::{Value, json};
use tollgate_workflows::effect::{Failure, Outage};
use tollgate_workflows::{Text, text};

use super::cause::{RefusalCause, words};
use super::transport::{Connection, doing};
use crate::json::{items, text};
use crate::network::{Meaning, Refusal, has_any};

pub(super) const CAP_TOO_HIGH: [&str; 4] =
    ["max_tokens", "max_completion_tokens", "output tokens", "in the completion"];
const PROMPT_TOO_LONG: [&str; 6] = [
    "context_length_exceeded",
    "context length",
    "context size",
    "context window",
    "prompt is too long",
    "input token count",
];
const WORKSPACE_HEADER: &str = "headers = { anthropic-workspace-id = \"wrkspc_…\" }";

/// A call that has brought no reply.
#[derive(Debug, thiserror::Error)]
#[error("{failure}")]
pub(super) struct Rejected {
    pub(super) failure: Failure,
    /// `None` if the server has not answered.
    pub(super) status: Option<u16>,
    /// The error's message and codes, in lower case.
    words: String,
}

impl Rejected {
    pub(super) fn mentions(&self, phrases: &[&str]) -> bool {
        has_any(&self.words, phrases)
    }

    /// Whether its words name a cause that has a remedy.
    pub(super) fn is_explained(&self) -> bool {
        self.failure.outage.is_some() || remedy_for(&self.words).is_some()
    }
}

impl Connection {
    pub(super) fn rejected(&self, mut refusal: Refusal) -> Rejected {
        let error = &refusal.body["error"];
        if let Some(cause) = upstream_cause(&error["metadata"]) {
            refusal.said = format!("{}: {cause}", refusal.said);
        }
        // Gemini names the wait in the body.
        let delay = items(&error["details"]).iter().find_map(|it| it["retryDelay"].as_str());
        if let Some(seconds) = delay.and_then(|it| it.strip_suffix('s')?.parse().ok()) {
            refusal.headers.insert("retry-after", seconds);
        }
        let mut failure = self.http.refused(&doing(), &refusal).failure;
        // A gateway has given up waiting, and the model behind it goes on.
        failure.is_cut_off = matches!(refusal.status, 408 | 504 | 524);
        if failure.outage == Some(Outage::Key) {
            let remedy = text!(model_remedy_key, variable = self.server.key_variable);
            failure.message = failure.message.and(remedy);
        } else if refusal.status == 429 && RefusalCause::of(&refusal) == RefusalCause::Busy {
            failure.message = failure.message.and(text!(model_remedy_busy));
        }
        Rejected { failure, status: Some(refusal.status), words: words(&refusal) }
    }

    /// An error inside an answer of status 200. OpenRouter and Responses send such errors once the
    /// model has begun.
    pub(super) fn late_error(&self, answer: &Value) -> Option<Rejected> {
        let places = [&answer["error"], &answer["choices"][0]["error"]];
        let error = places.into_iter().find(|it| it.is_object() || !text(it).is_empty())?;
        let number = error["code"].as_u64().or(text(&error["code"]).parse().ok());
        let status = match (number.and_then(|it| u16::try_from(it).ok()), text(&error["code"])) {
            (Some(status @ 400..600), _) => status,
            (_, "rate_limit_exceeded") => 429,
            (_, "" | "server_error") | (Some(_), _) => 500,
            (None, _) => 400,
        };
        Some(self.rejected(Refusal::new(status, HeaderMap::new(), json!({ "error": error }))))
    }
}

/// OpenRouter's own message is only "Provider returned error".
fn upstream_cause(metadata: &Value) -> Option<String> {
    let raw = match metadata.get("raw").or(metadata.get("reasons"))? {
        Value::String(raw) => raw.parse().unwrap_or(json!(raw)),
        other => other.clone(),
    };
    let said = Refusal::new(0, HeaderMap::new(), raw).said;
    Some(metadata["provider_name"].as_str().map_or(said.clone(), |name| format!("{name}: {said}")))
}

pub(super) fn meaning(refusal: &Refusal) -> Option<Meaning> {
    let own_remedy = remedy_for(&words(refusal));
    let remedy = match (RefusalCause::of(refusal), refusal.status) {
        // Which variable holds the key is not known here, so `rejected` adds the remedy.
        (RefusalCause::Key, _) => {
            return Some(Meaning::Refused(Text::default(), Some(Outage::Key)));
        }
        (RefusalCause::Credit, _) => {
            return Some(Meaning::Refused(text!(model_remedy_credit), Some(Outage::Quota)));
        }
        (RefusalCause::Busy, _) | (_, 407) => return None,
        (_, 409) => return Some(Meaning::Failed(None)),
        (_, 300..=399) => text!(model_remedy_moved),
        (_, 429) => text!(model_remedy_limit),
        (RefusalCause::Model | RefusalCause::Address, _) | (_, 403) => {
            own_remedy.unwrap_or(text!(model_remedy_name))
        }
        (RefusalCause::Workspace | RefusalCause::Other, _) => {
            own_remedy.unwrap_or(text!(model_remedy_features))
        }
    };
    Some(Meaning::with_remedy(remedy))
}

/// The first remedy that the server's words call for.
fn remedy_for(words: &str) -> Option<Text> {
    let has = |phrases: &[&str]| has_any(words, phrases);
    Some(match () {
        () if has(&["anthropic-workspace-id"]) => {
            text!(model_remedy_workspace, example = Text::code(WORKSPACE_HEADER))
        }
        () if has(&["/v1/responses"]) => text!(model_remedy_responses),
        () if has(&["--enable-auto-tool-choice"]) => text!(model_remedy_vllm),
        () if has(&["does not support tools", "no endpoints found that"]) => {
            text!(model_remedy_tools)
        }
        () if has(&["content_filter", "flagged"]) => text!(model_remedy_wording),
        () if has(&PROMPT_TOO_LONG) => text!(model_remedy_context),
        () if has(&CAP_TOO_HIGH) => text!(model_remedy_cap),
        () if has(&["deploymentnotfound"]) => text!(model_remedy_deployment),
        () => return None,
    })
}

impl From<Failure> for Rejected {
    fn from(failure: Failure) -> Self {
        Self { failure, status: None, words: String::new() }
    }
}
