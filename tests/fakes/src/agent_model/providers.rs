//! Where each provider serves its APIs, how it takes a key, and how it words its refusals.

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::{Account, KEY};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provider {
    /// Anthropic for messages, Google for Gemini's own API, and OpenAI for the rest.
    Maker,
    OpenRouter,
    Azure,
    LiteLlm,
    Gemini,
    /// Started with `--api-key`.
    Vllm,
    /// On the team's own machine, with no key and no TLS.
    Ollama,
}

type Refusal = (u16, Value);

impl Provider {
    /// What comes before each endpoint's name.
    pub fn base_path(self) -> &'static str {
        match self {
            Self::OpenRouter => "/api/v1",
            Self::Azure => "/openai/v1",
            Self::Gemini => "/v1beta/openai",
            Self::Maker | Self::LiteLlm | Self::Vllm | Self::Ollama => "/v1",
        }
    }

    /// Gives the endpoint's name.
    pub(super) fn admit(
        self,
        path: &str,
        headers: &HeaderMap,
        model: &str,
        account: &Account,
    ) -> Result<&'static str, Refusal> {
        let has = |name, value: &str| headers.get(name).is_some_and(|given| given == value);
        let mut of_gemini = ["generateContent", "streamGenerateContent"].into_iter();
        if let Some(endpoint) = of_gemini.find(|it| path == format!("/v1beta/models/{model}:{it}"))
            && self == Self::Maker
        {
            return if has("x-goog-api-key", KEY) {
                Ok(endpoint)
            } else {
                Err(Self::Gemini.wrong_key())
            };
        }
        let endpoints: &[&str] = match self {
            Self::Gemini => &["chat/completions"],
            Self::Azure => &["chat/completions", "responses"],
            _ => &["chat/completions", "responses", "messages"],
        };
        let endpoint = endpoints.iter().find(|it| path == format!("{}/{it}", self.base_path()));
        let endpoint = *endpoint.ok_or((404, json!({ "detail": "Not Found" })))?;
        let is_anthropic = self == Self::Maker && endpoint == "messages";

        let has_key = has("authorization", &format!("Bearer {KEY}"))
            || (is_anthropic && has("x-api-key", KEY));
        if !has_key && self != Self::Ollama {
            return Err(self.wrong_key());
        }
        if account.workspace.is_some_and(|id| !has("anthropic-workspace-id", id)) {
            let why = "This API key is not scoped to a workspace, so this request must include the anthropic-workspace-id header";
            return Err((400, error("invalid_request_error", why)));
        }
        if account.models.is_some_and(|models| !models.contains(&model)) {
            return Err(self.unknown_model(is_anthropic, model));
        }
        if account.is_out_of_credit { Err(self.no_credit(is_anthropic)) } else { Ok(endpoint) }
    }

    /// To an event or a whole answer.
    pub(super) fn add_cost(self, answer: &mut Value) {
        for place in ["/usage", "/response/usage"] {
            if let Some(usage) = answer.pointer_mut(place).filter(|_| self == Self::OpenRouter) {
                (usage["cost"], usage["is_byok"]) = (json!(0.0123), json!(false));
            }
        }
    }

    fn wrong_key(self) -> Refusal {
        match self {
            Self::Gemini => {
                let why = "API key not valid. Please pass a valid API key.";
                (
                    400,
                    json!([{ "error": { "code": 400, "message": why, "status": "INVALID_ARGUMENT" } }]),
                )
            }
            _ => (401, error("authentication_error", "Incorrect API key provided")),
        }
    }

    fn unknown_model(self, is_anthropic: bool, model: &str) -> Refusal {
        match self {
            _ if is_anthropic => (404, error("not_found_error", &format!("model: {model}"))),
            Self::OpenRouter => (400, coded(400, &format!("{model} is not a valid model ID"))),
            Self::Azure => (
                404,
                coded("DeploymentNotFound", "The API deployment for this resource does not exist."),
            ),
            Self::LiteLlm => {
                (400, coded("400", &format!("Invalid model name passed in model={model}")))
            }
            _ => (404, coded("model_not_found", &format!("The model `{model}` does not exist."))),
        }
    }

    fn no_credit(self, is_anthropic: bool) -> Refusal {
        match self {
            _ if is_anthropic => (
                400,
                error(
                    "invalid_request_error",
                    "Your credit balance is too low to access the Anthropic API.",
                ),
            ),
            Self::OpenRouter => (402, coded(402, "Insufficient credits")),
            Self::LiteLlm => (429, error("budget_exceeded", "Budget has been exceeded!")),
            _ => (429, error("insufficient_quota", "You exceeded your current quota.")),
        }
    }
}

pub(super) fn error(kind: &str, message: &str) -> Value {
    json!({ "type": "error", "error": { "type": kind, "message": message } })
}

fn coded(code: impl Into<Value>, message: &str) -> Value {
    json!({ "error": { "code": code.into(), "message": message } })
}
