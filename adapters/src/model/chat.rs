//! Chat completions as each provider takes and gives them.

use serde_json::{Value, json};
use tollgate_workflows::effect::Failure;
use tollgate_workflows::markdown::clip;
use tollgate_workflows::text;

use super::fallbacks::Fallbacks;
use super::{Provider, Target};
use crate::json::{items, text};

/// What the model has said in one answer.
pub(super) struct Choice {
    /// The model's words, without its reasoning.
    pub(super) text: String,
    pub(super) message: Value,
    pub(super) is_cut_off: bool,
}

/// The call's own fields come last, so that more messages change nothing that came before.
pub(super) fn request(target: &Target, cap: u32, fallbacks: Fallbacks, call: Value) -> Value {
    let (provider, mut request) = (target.provider(), json!({ "model": target.model }));
    // Ollama ignores the newer name, and OpenRouter routes by the older one. OpenAI refuses that.
    let cap_name = match provider {
        _ if fallbacks.older_cap_name => "max_tokens",
        Provider::Ollama | Provider::OpenRouter | Provider::Anthropic => "max_tokens",
        Provider::OpenAi | Provider::Gemini | Provider::Azure | Provider::Compatible => {
            "max_completion_tokens"
        }
    };
    // Anthropic takes no call without a cap.
    if !fallbacks.no_cap || provider == Provider::Anthropic {
        request[cap_name] = cap.into();
    }
    if provider == Provider::OpenRouter {
        if call.get("response_format").is_some() {
            // It would otherwise choose providers that drop the schema.
            request["provider"] = json!({ "require_parameters": true });
        } else if call.get("tools").is_some() && target.is_by(Provider::Anthropic) {
            request["cache_control"] = json!({ "type": "ephemeral" });
        }
    }
    if let (Some(request), Value::Object(call)) = (request.as_object_mut(), call) {
        request.extend(call);
    }
    request
}

pub(super) fn reply(choice: Value) -> Result<Choice, Failure> {
    // Gemini adds the cause to a reason, after a colon.
    let (message, finish) = (&choice["message"], text(&choice["finish_reason"]));
    let refusal = message["refusal"].as_str().filter(|refusal| !refusal.is_empty());
    let refusal = refusal.map(|reason| text!(model_refused, reason = clip(reason, 500)));
    let filtered = finish.starts_with("content_filter").then(|| text!(model_filtered));
    if let Some(refusal) = refusal.or(filtered) {
        return Err(Failure::permanent(refusal.and(text!(model_remedy_wording))));
    }
    if !message.is_object() || finish == "error" || finish.contains("MALFORMED_FUNCTION_CALL") {
        return Err(Failure::unknown(text!(model_no_reply)));
    }
    let parts = items(&message["content"]).iter().map(|part| text(&part["text"]));
    let content = String::from_iter(parts.chain([text(&message["content"])]));
    let text = without_reasoning(&content).into();
    Ok(Choice { text, message: message.clone(), is_cut_off: finish == "length" })
}

/// A server with no parser for reasoning leaves it in the content, between tags. Some chat
/// templates write the opening tag themselves, so then the content has only the closing one.
pub(super) fn without_reasoning(content: &str) -> &str {
    match (content.trim_start().strip_prefix("<think>"), content.split_once("\n</think>")) {
        (Some(rest), _) => rest.split_once("</think>").map_or("", |(_, words)| words.trim_start()),
        (None, Some((before, words))) if !before.contains("<think>") => words.trim_start(),
        (None, _) => content,
    }
}
