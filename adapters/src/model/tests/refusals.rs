//! Each provider's errors: whether they are retried, and what they tell a person.

use tollgate_events::run::FailureKind::{Permanent, Transient, Unknown};
use tollgate_workflows::effect::Outage::{Access, Key, Quota};

use super::*;

#[tokio::test]
async fn a_wrong_key_names_its_variable_and_fails_the_ping() {
    for (flavour, variable) in [
        (Flavour::OpenAi, "OPENAI_API_KEY"),
        (Flavour::Anthropic, "ANTHROPIC_API_KEY"),
        (Flavour::OpenRouter, "OPENROUTER_API_KEY"),
        (Flavour::Gemini, "GEMINI_API_KEY"),
        (Flavour::Azure, "AZURE_OPENAI_API_KEY"),
        (Flavour::LiteLlm, "OPENAI_API_KEY"),
        (Flavour::Vllm, "OPENAI_API_KEY"),
    ] {
        let pair = start_with(flavour, |it| it.key = Some("wrong".into())).await;
        let failure = pair.list().await.result.unwrap_err();
        assert!(failure.to_string().contains(&format!("Check {variable}")), "{failure}");
        assert_eq!((failure.outage, pair.server.calls().len()), (Some(Key), 1));
        let ping = pair.model.target(None).unwrap().connection.ping().await;
        assert_eq!(ping.unwrap_err().outage, Some(Access));
    }
}

#[tokio::test]
async fn each_error_has_its_class_and_its_remedy() {
    use Flavour::{Anthropic, Azure, Gemini, LiteLlm, OpenAi, OpenRouter, Vllm};
    for (flavour, status, said, kind, outage, told) in [
        (OpenRouter, 403, "Key limit exceeded", Permanent, Some(Quota), "raise the limit"),
        (LiteLlm, 401, "key not allowed to access model", Permanent, None, "Check `name`"),
        (Gemini, 429, "Quota exceeded, limit: 0, model: x", Permanent, Some(Quota), "limit: 0"),
        (Gemini, 429, "Quota exceeded, limit: 10", Transient, None, "limit: 10). If that lasts"),
        (Anthropic, 529, "Overloaded", Unknown, None, "Overloaded"),
        (Anthropic, 400, "Your credit balance is too low.", Permanent, Some(Quota), "Add credit"),
        (
            Anthropic,
            400,
            "You have reached your specified API usage limits.",
            Permanent,
            Some(Quota),
            "raise the limit",
        ),
        (Anthropic, 400, "prompt is too long: 250000 tokens", Permanent, None, "`context_tokens`"),
        (
            OpenAi,
            429,
            "Request too large for this organization.",
            Permanent,
            None,
            "`context_tokens`",
        ),
        (OpenAi, 307, "", Permanent, None, "It has moved"),
        (OpenRouter, 402, "Insufficient credits.", Permanent, Some(Quota), "Add credit"),
        (OpenRouter, 400, "No such beta.", Permanent, None, "error: Anthropic: No such beta."),
        (
            Gemini,
            400,
            "The input token count (9) exceeds the maximum.",
            Permanent,
            None,
            "`context_tokens`",
        ),
        (Gemini, 429, "You exceeded your current quota.", Transient, None, "rate limit"),
        (
            Azure,
            400,
            "The prompt was filtered: content_filter",
            Permanent,
            None,
            "word the request",
        ),
        (LiteLlm, 400, "Budget has been exceeded!", Permanent, Some(Quota), "raise the limit"),
        (LiteLlm, 429, "Budget has been exceeded!", Permanent, Some(Quota), "raise the limit"),
        (
            Vllm,
            404,
            "The model `x` does not exist.",
            Permanent,
            None,
            "`x` does not exist.). Check `name`",
        ),
    ] {
        let failure = start(flavour).await.failure(flavour.error(status, said)).await;
        assert_eq!((failure.kind, failure.outage), (kind, outage), "{failure}");
        assert!(failure.to_string().contains(told), "{failure}");
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (pair, elsewhere) = (start(Flavour::Anthropic).await, fake::Model::start().await);
    pair.failure(Answer::text(307, "").header("location", elsewhere.base_url())).await;
    assert!(elsewhere.calls().is_empty());
}

#[tokio::test]
async fn gemini_names_its_wait_in_the_body() {
    let body = json!([{ "error": { "code": 429, "details": [{ "violations": [] }, { "retryDelay": "37s" }] } }]);
    let failure = start(Flavour::Gemini).await.failure(Answer::json(429, body)).await;
    assert_eq!(failure.retry_after, Some(Duration::from_secs(37)));
}

#[tokio::test]
async fn an_error_with_status_200_keeps_its_cause_and_its_class() {
    let pair = start(Flavour::OpenRouter).await;
    let raw = json!({ "error": { "message": "It broke." } }).to_string();
    let error = |code: Value| json!({ "code": code, "message": "Failed", "metadata": { "provider_name": "Groq", "raw": raw } });
    let partial = json!({ "message": { "content": "{" }, "finish_reason": "error", "error": error(json!(502)) });
    for (body, kind, told) in [
        (json!({ "error": error(json!(502)) }), Unknown, "502 Failed: Groq: It broke."),
        (json!({ "choices": [partial] }), Unknown, "It broke."),
        (json!({ "error": error(json!(429)) }), Transient, "rate limit"),
        (json!({ "error": error(json!(402)) }), Permanent, "Add credit"),
        (
            json!({ "status": "failed", "error": error(json!("server_error")) }),
            Unknown,
            "It broke.",
        ),
        (
            json!({ "status": "failed", "error": error(json!("invalid_prompt")) }),
            Permanent,
            "It broke.",
        ),
    ] {
        let failure = pair.failure(Answer::json(200, body)).await;
        assert!(failure.kind == kind && failure.to_string().contains(told), "{failure}");
    }
}

#[tokio::test]
async fn a_late_error_that_was_paid_for_is_counted_and_not_tried_again() {
    let pair = start(Flavour::Vllm).await;
    let usage = json!({ "prompt_tokens": 50, "completion_tokens": 5 });
    let body = json!({ "error": { "code": 400, "message": "No." }, "usage": usage });
    pair.server.on("/completions").answer(Answer::json(200, body));
    let outcome = pair.list().await;
    assert!(outcome.result.is_err());
    assert_eq!((outcome.paid_call.unwrap().usage.input_tokens, pair.server.calls().len()), (50, 1));
}

#[tokio::test]
async fn a_server_that_refuses_everything_is_asked_once_for_each_fallback() {
    let pair = start(Flavour::Vllm).await;
    pair.failure(Flavour::Vllm.error(400, "No.")).await;
    assert_eq!(pair.server.calls().len(), 2);
}

#[tokio::test]
async fn a_chosen_api_is_kept_and_its_refusal_names_the_setting() {
    let pair = start_with(Flavour::OpenAi, |it| it.tools_api = Some(Api::Chat)).await;
    pair.server.configure(|it| it.chat_takes_tools = false);
    let failure = pair.model.next_round(&dialogue(&[user(&[])])).await.result.unwrap_err();
    assert!(failure.to_string().contains("tools_api"), "{failure}");
}
