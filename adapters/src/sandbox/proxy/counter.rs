//! Counting a call's tokens from its answer as that passes, whether it is a stream or one object.

use http::HeaderMap;
use serde_json::{Value, json};
use tollgate_events::run::{EstimateReason, Usage};
use tollgate_workflows::markdown::clip;

use super::Api;
use crate::json::text;
use crate::model::{Prices, Tokens};
use crate::network::Refusal;
use crate::sandbox::lines::Lines;

const MAX_OBJECT_BYTES: usize = 16 << 20;

pub(super) struct TokenCounter {
    lines: Lines,
    /// Gathers an answer that is no stream. `None` once it has turned out to be one.
    object: Option<Vec<u8>>,
    counts: Counts,
}

pub(super) struct Counted {
    /// `None` if the server failed before it had done anything.
    pub(super) usage: Option<Usage>,
    /// An error that came after the status 200.
    pub(super) error: Option<Refusal>,
    pub(super) is_whole: bool,
}

struct Counts {
    api: Api,
    model: String,
    request_bytes: usize,
    written_bytes: usize,
    /// Anthropic's comes in parts.
    reported: Value,
    is_final: bool,
    has_ended: bool,
    error: Option<Refusal>,
}

impl TokenCounter {
    pub(super) fn new(api: Api, model: &str, request_bytes: usize) -> Self {
        let counts = Counts {
            api,
            model: clip(model, 150),
            request_bytes,
            written_bytes: 0,
            reported: Value::Null,
            is_final: false,
            has_ended: false,
            error: None,
        };
        Self { lines: Lines::default(), object: Some(Vec::new()), counts }
    }

    pub(super) fn if_unanswered(&self, prices: &Prices) -> Usage {
        prices.unanswered(&self.counts.model, self.counts.request_bytes, u32::MAX)
    }

    /// Returns whether that was the stream's last event.
    pub(super) fn feed(&mut self, bytes: &[u8]) -> bool {
        if let Some(object) = self.object.as_mut().filter(|it| it.len() < MAX_OBJECT_BYTES) {
            object.extend(bytes);
        }
        self.lines.feed(bytes, |line| {
            if let Some(data) = line.strip_prefix(b"data:").map(<[u8]>::trim_ascii) {
                self.object = None;
                self.counts.has_ended |= data == b"[DONE]";
                self.counts.event(&serde_json::from_slice(data).unwrap_or_default());
            }
        });
        self.counts.has_ended
    }

    pub(super) fn finish(mut self, prices: &Prices) -> Counted {
        self.feed(b"\n");
        let is_stream = self.object.is_none();
        if let Some(object) = self.object.take() {
            let whole = serde_json::from_slice(&object).unwrap_or_default();
            self.counts.written_bytes = object.trim_ascii().len();
            self.counts.event(&whole);
            self.counts.has_ended = whole.is_object();
        }
        let Counts { request_bytes, written_bytes, is_final, has_ended, error, .. } = self.counts;
        let counted = match self.counts.api {
            Api::Anthropic => Tokens::of_anthropic(&self.counts.reported),
            Api::Openai => Tokens::of_openai(&self.counts.reported),
            Api::Gemini => Tokens::of_gemini(&self.counts.reported),
        };
        let by_size = Tokens::from_sizes(request_bytes, written_bytes);
        let mut tokens = counted.unwrap_or(by_size);
        if !is_final || counted.is_none() {
            let reason = if has_ended { EstimateReason::NoUsage } else { EstimateReason::CutOff };
            let output = tokens.output.max(by_size.output);
            tokens = Tokens { output, estimated: Some(reason), reported_cost: None, ..tokens };
        }
        let is_paid = error.is_none() || counted.is_some() || (is_stream && written_bytes > 0);
        let usage = is_paid.then(|| prices.usage(&self.counts.model, Some(tokens)));
        Counted { usage, error, is_whole: has_ended }
    }
}

impl Counts {
    fn event(&mut self, event: &Value) {
        let kind = text(&event["type"]);
        let places = [&event["usage"], &event["message"]["usage"], &event["response"]["usage"]];
        if let Some(usage) = places.into_iter().find_map(Value::as_object) {
            for (name, count) in usage.iter().filter(|(_, count)| !count.is_null()) {
                // A gateway may end with a zero for what it has counted at the start.
                if *count != 0 || self.reported[name].is_null() {
                    self.reported[name] = count.clone();
                }
            }
            self.is_final = kind != "message_start";
        }
        // Each of Gemini's events has the counts so far, and none marks the end but by its reason.
        if event["usageMetadata"].is_object() {
            self.reported = event["usageMetadata"].clone();
            self.is_final |= event["candidates"][0]["finishReason"].is_string()
                || event["promptFeedback"]["blockReason"].is_string();
            self.has_ended |= self.is_final;
        }
        self.written_bytes += text_bytes(&event["candidates"][0]["content"]["parts"]);
        self.written_bytes +=
            text_bytes(&event["delta"]) + text_bytes(&event["choices"][0]["delta"]);
        if let Some(error) = late_error(event) {
            (self.error, self.has_ended) = (Some(error), true);
        }
        self.has_ended |= matches!(
            kind,
            "message_stop" | "response.completed" | "response.incomplete" | "response.failed"
        );
    }
}

/// The error in an event or a whole answer, with the status that it would have had at the start.
fn late_error(event: &Value) -> Option<Refusal> {
    let nested =
        [&event["error"], &event["response"]["error"]].into_iter().find(|it| it.is_object());
    let error = nested.or((event["type"] == "error").then_some(event))?;
    let names = [text(&error["type"]), text(&error["code"])].join(" ");
    let has = |words: &[&str]| words.iter().any(|word| names.contains(word));
    let status = match error["code"].as_u64().and_then(|code| u16::try_from(code).ok()) {
        Some(status @ 400..600) => status,
        _ if has(&["rate_limit", "too_many_requests"]) => 429,
        _ if has(&["overloaded", "slow_down", "server_error", "api_error"]) => 503,
        _ => 400,
    };
    Some(Refusal::new(status, HeaderMap::new(), json!({ "error": error })))
}

fn text_bytes(delta: &Value) -> usize {
    match delta {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(text_bytes).sum(),
        Value::Object(fields) => {
            fields.iter().filter(|(name, _)| *name != "type").map(|(_, it)| text_bytes(it)).sum()
        }
        _ => 0,
    }
}
