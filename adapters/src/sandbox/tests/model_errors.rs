//! What the proxy makes of calls that are not answered.

use axum::response::{Html, IntoResponse};
use http::StatusCode;
use serde_json::json;
use tollgate_events::run::FailureKind;

use super::fixtures::client;
use super::inference::Fixture;
use crate::model::RefusalCause;
use crate::sandbox::{Api, Key, Route};

#[tokio::test]
async fn a_rate_limit_gets_growing_pauses_and_at_last_ends_the_attempt_for_a_while() {
    let fixture =
        Fixture::to(Api::Anthropic, || StatusCode::TOO_MANY_REQUESTS.into_response()).await;
    for seconds in ["4", "8", "16", "32", "60", "60"] {
        let answer = fixture.ask().await;
        assert_eq!(
            (answer.status().as_u16(), answer.headers()["retry-after"].to_str().unwrap()),
            (429, seconds)
        );
    }
    let halt = fixture.proxy.close().await.unwrap();
    assert_eq!((halt.kind, halt.retry_after.unwrap().as_secs()), (FailureKind::Transient, 60));
}

#[tokio::test]
async fn a_long_wait_is_left_to_the_dispatcher_at_once() {
    let limit = || (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "900")]).into_response();
    let fixture = Fixture::to(Api::Anthropic, limit).await;
    fixture.ask().await;
    assert_eq!(fixture.proxy.close().await.unwrap().retry_after.unwrap().as_secs(), 900);
}

#[tokio::test]
async fn an_error_after_the_status_200_is_a_model_error_and_costs_nothing() {
    let failed =
        |code| json!({ "type": "response.failed", "response": { "error": { "code": code } } });
    for (answer, cause) in [
        (
            format!(
                "data: {}\n\n",
                json!({ "type": "error", "error": { "type": "overloaded_error" } })
            ),
            RefusalCause::Busy,
        ),
        (format!("data: {}\n\n", failed("rate_limit_exceeded")), RefusalCause::Busy),
        (format!("data: {}\n\n", failed("insufficient_quota")), RefusalCause::Credit),
        (format!("data: {}\n\n", failed("context_length_exceeded")), RefusalCause::Other),
        (
            json!({ "error": { "code": 502, "message": "Provider returned error" } }).to_string(),
            RefusalCause::Busy,
        ),
    ] {
        let fixture = Fixture::to(Api::Openai, move || answer.clone().into_response()).await;
        fixture.post("/v1/responses", json!({ "model": "m" })).await.text().await.unwrap();
        let history = fixture.proxy.history();
        assert_eq!((history.has_answer, history.model_error.unwrap().cause), (false, cause));
        assert!(fixture.spent().is_empty());
    }
}

#[tokio::test]
async fn a_web_page_is_a_wrong_address_and_a_server_that_cannot_count_tokens_is_none() {
    let fixture = Fixture::to(Api::Anthropic, || Html("<h1>Welcome</h1>").into_response()).await;
    fixture.post("/v1/messages/count_tokens", json!({ "model": "m" })).await;
    assert!(fixture.proxy.history().model_error.is_none());
    assert_eq!(fixture.ask().await.status(), 404);
    assert_eq!(fixture.proxy.history().model_error.unwrap().cause, RefusalCause::Address);
    assert!(fixture.spent().is_empty() && fixture.model.seen().len() == 2);
}

#[test]
fn anthropic_and_azure_get_the_key_in_one_header_and_gateways_in_both() {
    for (base_url, key, has_bearer) in [
        ("https://api.anthropic.com", "dummy", false),
        ("https://shop.services.ai.azure.com/anthropic", "dummy", false),
        ("https://relay.example", "sk-ant-dummy", false),
        ("https://openrouter.ai/api", "dummy", true),
    ] {
        let key = Some(Key { variable: "K".into(), value: key.into(), is_subscription: false });
        let route = Route {
            agent: "a".into(),
            api: Api::Anthropic,
            base_url: base_url.into(),
            key,
            headers: Default::default(),
        };
        let request = route.authorize(client().build().unwrap().post(base_url)).build().unwrap();
        let has = |name| request.headers().contains_key(name);
        assert_eq!((has("x-api-key"), has("authorization")), (true, has_bearer), "{base_url}");
    }
}
