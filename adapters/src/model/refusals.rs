//! What a refusal means for Tollgate's own call, and what cures it.

use std::error::Error;
use std::fmt;

use http::HeaderMap;
use serde_json::{Value, json};
use tollgate_workflows::effect::{Failure, Outage};

use super::cause::{RefusalCause, has_any, words};
use super::transport::{Connection, DOING};
use crate::json::{items, text};
use crate::network::{Meaning, Refusal};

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

/// Each cure, after the words that call for it. The first that fits is taken.
const CURES: [(&[&str], &str); 8] = [
    (
        &["anthropic-workspace-id"],
        "Add `headers = { anthropic-workspace-id = \"wrkspc_…\" }` under [model], or use a key of one workspace.",
    ),
    (&["/v1/responses"], "Set `tools_api = \"responses\"` under [model]."),
    (
        &["--enable-auto-tool-choice"],
        "Start vLLM with --enable-auto-tool-choice, and with the --tool-call-parser for its model.",
    ),
    (
        &["does not support tools", "no endpoints found that"],
        "Name a model that has both structured output and tools.",
    ),
    (&["content_filter", "flagged"], "It may help to word the request differently."),
    (
        &PROMPT_TOO_LONG,
        "The request and `max_output_tokens` have to fit the model's context. For mentions, lower `context_tokens` under [assistant].",
    ),
    (&CAP_TOO_HIGH, "Lower `max_output_tokens` under [model]."),
    (&["deploymentnotfound"], "Set `name` under [model] to the name of your deployment."),
];

/// A call that has brought no reply.
#[derive(Debug)]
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

    /// Whether its words name a cause that has a cure.
    pub(super) fn is_explained(&self) -> bool {
        self.failure.outage.is_some() || cure_for(&self.words).is_some()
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
        let mut failure = self.http.refused(DOING, &refusal).failure;
        // A gateway has given up waiting, and the model behind it goes on.
        failure.is_cut_off = matches!(refusal.status, 408 | 504 | 524);
        if failure.outage == Some(Outage::Key) {
            let variable = self.server.key_variable;
            failure.fault.message += &format!(" Check {variable}, and restart Tollgate.");
        } else if refusal.status == 429 && RefusalCause::of(&refusal) == RefusalCause::Busy {
            failure.fault.message += " If that lasts, check the key's rate limits at the provider.";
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
    let own_cure = cure_for(&words(refusal));
    let cure = match (RefusalCause::of(refusal), refusal.status) {
        // Which variable holds the key is not known here, so `rejected` adds the cure.
        (RefusalCause::Key, _) => return Some(Meaning::Refused(String::new(), Some(Outage::Key))),
        (RefusalCause::Credit, _) => {
            let cure = "Add credit or raise the limit at the provider, then retry.";
            return Some(Meaning::Refused(cure.into(), Some(Outage::Quota)));
        }
        (RefusalCause::Busy, _) | (_, 407) => return None,
        (_, 409) => return Some(Meaning::Failed(None)),
        (_, 300..=399) => "It has moved, and the key is not sent on. Check the model's address.",
        (_, 429) => {
            "Raise the limit at the provider, or lower `max_output_tokens`, or `context_tokens` under [assistant]."
        }
        (RefusalCause::Model | RefusalCause::Address, _) | (_, 403) => own_cure.unwrap_or(
            "Check `name` and `base_url` under [model], that the server has this model, and that the key may use it.",
        ),
        (RefusalCause::Workspace | RefusalCause::Other, _) => own_cure.unwrap_or(
            "Check that the model supports JSON schemas and tools, and that `max_output_tokens` and the request fit its limits.",
        ),
    };
    Some(Meaning::cured_by(cure))
}

fn cure_for(words: &str) -> Option<&'static str> {
    CURES.iter().find(|(phrases, _)| has_any(words, phrases)).map(|(_, cure)| *cure)
}

impl From<Failure> for Rejected {
    fn from(failure: Failure) -> Self {
        Self { failure, status: None, words: String::new() }
    }
}

impl fmt::Display for Rejected {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failure.fmt(formatter)
    }
}

impl Error for Rejected {}
