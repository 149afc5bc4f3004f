//! A model for coding agents. It speaks Anthropic's, OpenAI's and Gemini's APIs over TLS, as one
//! of several [`Provider`]s, and has its agent run shell commands from a script.

mod providers;
mod streams;

use std::collections::VecDeque;
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::watch;

pub use providers::Provider;
use streams::Act;

use crate::locked::Locked;
use crate::{Host, Security};

pub const KEY: &str = "dummy-key-of-the-host";
pub const INPUT_TOKENS: u64 = 1_000;
pub const OUTPUT_TOKENS: u64 = 100;
/// `doctor`'s question, which is answered without the script.
const PROBE: &str = "Answer with the one word: ready";

#[derive(Clone)]
pub enum Turn {
    Run(String),
    /// A tool with its arguments. A dot stands between a namespace of Codex's and the name.
    Call(&'static str, Value),
    /// Sets the agent's checklist with its own tool. The first item is under way.
    Checklist(&'static [&'static str]),
    Say(&'static str),
    /// With the status 400.
    Refuse(&'static str),
    /// With this status, and these seconds as `Retry-After`.
    Fail(u16, Option<u32>),
    /// The answer's body never comes.
    Hang,
}

/// The state of the key's account.
#[derive(Clone, Default)]
pub struct Account {
    pub is_out_of_credit: bool,
    /// The `anthropic-workspace-id` that a key of the whole organisation has to come with.
    pub workspace: Option<&'static str>,
    /// `None` takes any name.
    pub models: Option<&'static [&'static str]>,
}

/// It stops when dropped.
pub struct Model {
    state: State,
    host: Host,
    _stop: watch::Sender<()>,
}

#[derive(Clone)]
struct State {
    provider: Provider,
    account: Locked<Account>,
    script: Locked<VecDeque<Turn>>,
    calls: Locked<Vec<(HeaderMap, Value)>>,
}

impl Model {
    /// With its origin.
    pub async fn start() -> (Arc<Self>, String) {
        let model = Self::start_as(Provider::Maker).await;
        let origin = model.host.origin().into();
        (Arc::new(model), origin)
    }

    pub async fn start_as(provider: Provider) -> Self {
        let (account, script, calls) = Default::default();
        let (state, (stop, stopped)) =
            (State { provider, account, script, calls }, watch::channel(()));
        let served = state.clone();
        let answer = async move |uri, headers, Json(body)| served.answer(&uri, headers, body);
        let security =
            if provider == Provider::Ollama { Security::Plain } else { Security::Trusted };
        let host = Host::start(security, stopped, |_| Router::new().fallback(answer)).await;
        Self { state, host, _stop: stop }
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    /// In place of what is left of the script.
    pub fn will(&self, turns: impl IntoIterator<Item = Turn>) {
        *self.state.script.lock() = turns.into_iter().collect();
    }

    pub fn set_account(&self, account: Account) {
        *self.state.account.lock() = account;
    }

    /// Those that the provider has admitted.
    pub fn calls(&self) -> Vec<(HeaderMap, Value)> {
        self.state.calls.lock().clone()
    }
}

impl State {
    fn answer(&self, uri: &Uri, headers: HeaderMap, body: Value) -> Response {
        let account = self.account.lock().clone();
        let in_path =
            uri.path().strip_prefix("/v1beta/models/").and_then(|it| it.split(':').next());
        let model = in_path.or(body["model"].as_str()).unwrap_or_default();
        let endpoint = match self.provider.admit(uri.path(), &headers, model, &account) {
            Ok(endpoint) => endpoint,
            Err((status, error)) => return refusal(status, error),
        };
        let mut calls = self.calls.lock();
        calls.push((headers, body.clone()));
        let turn = match body.to_string().contains(PROBE) {
            true => Some(Turn::Say("ready")),
            false => self.script.lock().pop_front(),
        };
        let act = match turn.unwrap_or(Turn::Refuse("The script has ended")) {
            Turn::Run(command) => Act::Run(command),
            Turn::Call(tool, arguments) => Act::Call(tool, arguments),
            Turn::Checklist(items) => streams::checklist(endpoint, items),
            Turn::Say(text) => Act::Say(text),
            Turn::Hang => {
                let nothing = futures_util::stream::pending::<std::io::Result<String>>();
                return axum::body::Body::from_stream(nothing).into_response();
            }
            Turn::Refuse(why) => {
                return refusal(400, providers::error("invalid_request_error", why));
            }
            Turn::Fail(status, seconds) => {
                let kind = if status == 429 { "rate_limit_error" } else { "overloaded_error" };
                let mut answer = refusal(status, providers::error(kind, "Try again later."));
                if let Some(seconds) = seconds {
                    answer.headers_mut().insert("retry-after", seconds.into());
                }
                return answer;
            }
        };
        let mut events = match (endpoint, &act) {
            ("generateContent", _) => streams::content(act).split_off(1),
            ("streamGenerateContent", _) => streams::content(act),
            (_, Act::Say(text)) if body["stream"] != true => vec![whole(endpoint, text)],
            ("messages", _) => streams::message(calls.len(), &body["model"], act),
            ("responses", _) => streams::response(calls.len(), body["tools"].is_array(), act),
            _ => streams::completion(calls.len(), act),
        };
        events.iter_mut().for_each(|event| self.provider.add_cost(event));
        if let [whole] = &events[..] {
            return Json(whole).into_response();
        }
        let event = |it: &Value| match it["type"].as_str() {
            Some(kind) => format!("event: {kind}\ndata: {it}\n\n"),
            None => format!("data: {it}\n\n"),
        };
        let end = (endpoint == "chat/completions").then(|| "data: [DONE]\n\n".to_owned());
        let stream: String = events.iter().map(event).chain(end).collect();
        ([("content-type", "text/event-stream")], stream).into_response()
    }
}

fn refusal(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).expect("a status"), Json(body)).into_response()
}

/// An answer that is no stream.
fn whole(endpoint: &str, text: &str) -> Value {
    let usage = json!({ "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS });
    match endpoint {
        "messages" => json!({
            "type": "message", "role": "assistant", "content": [{ "type": "text", "text": text }],
            "stop_reason": "end_turn", "usage": usage,
        }),
        "responses" => json!({
            "object": "response", "status": "completed", "error": null, "usage": usage,
            "output": [{ "type": "message", "content": [{ "type": "output_text", "text": text }] }],
        }),
        _ => json!({
            "choices": [{ "message": { "role": "assistant", "content": text }, "finish_reason": "stop" }],
            "usage": { "prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS },
        }),
    }
}
