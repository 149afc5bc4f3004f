use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use http::StatusCode;
use serde_json::{Value, json};
use tollgate_events::Money;
use tollgate_events::run::{Estimate, EstimateReason};
use tollgate_fakes::eventually;

use super::fixtures::{Account, Server, client, listen};
use crate::Secrets;
use crate::model::Prices;
use crate::sandbox::proxy::{Inference, Proxy};
use crate::sandbox::{Api, Key, Route};

const KEY: &str = "dummy-key-of-the-host";
const STARTED: &str = "event: message_start\r\ndata: {\"type\":\"message_start\",\"message\":{\"usage\":\
    {\"input_tokens\":100,\"cache_read_input_tokens\":1000,\"output_tokens\":1}}}\r\n\r\n\
    data: {\"type\":\"content_block_delta\",\"delta\":{\"type\":\"text_delta\",\"text\":\"twelve bytes\"}}\n\n";
const ENDED: &str = "data: {\"type\":\"message_delta\",\"usage\":{\"input_tokens\":null,\"output_tokens\":20}}\n\n\
    data: {\"type\":\"message_stop\"}\n\n";

pub(super) struct Fixture {
    pub(super) proxy: Proxy,
    pub(super) model: Server,
    pub(super) account: Arc<Account>,
    address: String,
    token: String,
}

impl Fixture {
    pub(super) async fn to(
        api: Api,
        answer: impl Fn() -> Response + Clone + Send + Sync + 'static,
    ) -> Self {
        let (model, account) = (Server::answering(answer).await, Arc::new(Account::default()));
        let key = Key { variable: "THE_KEY".into(), value: KEY.into(), is_subscription: false };
        let route = Route {
            agent: "coder".into(),
            api,
            base_url: format!("http://{}/base", model.host),
            key: Some(key),
            headers: Default::default(),
        };
        let secrets = Secrets::new([("THE_KEY".into(), KEY.into())]);
        let inference = Inference::new(route, Prices::default(), secrets, account.clone()).unwrap();
        let token = inference.token.clone();
        let proxy = Proxy::new(crate::Network::for_tests(), Vec::new(), None, Some(inference));
        Self { address: listen(&proxy).await, proxy, model, account, token }
    }

    pub(super) async fn post(&self, path: &str, body: impl ToString) -> reqwest::Response {
        let call = client().build().unwrap().post(format!("http://{}{path}", self.address));
        let call = call
            .bearer_auth(&self.token)
            .header("anthropic-beta", "b")
            .header("openai-project", "p");
        call.body(body.to_string()).send().await.unwrap()
    }

    pub(super) async fn ask(&self) -> reqwest::Response {
        self.post("/v1/messages?beta=true", json!({ "model": "claude-haiku-4-5" })).await
    }

    /// Input, cached, output and cost.
    pub(super) fn spent(&self) -> Vec<(u64, u64, u64, Option<Money>)> {
        let spent = self.account.spent.lock().unwrap();
        spent
            .iter()
            .map(|it| (it.input_tokens, it.cached_tokens, it.output_tokens, it.cost))
            .collect()
    }
}

/// A stream that stays open, in pieces that end anywhere.
fn unended(text: String) -> Response {
    let pieces: Vec<_> =
        text.as_bytes().chunks(7).map(|it| Ok::<_, Infallible>(it.to_vec())).collect();
    Body::from_stream(stream::iter(pieces).chain(stream::pending())).into_response()
}

async fn read(answer: &mut reqwest::Response, wanted: &str) {
    let mut bytes = Vec::new();
    while bytes.len() < wanted.len() {
        bytes.extend(answer.chunk().await.unwrap().unwrap());
    }
    assert_eq!(bytes, wanted.as_bytes());
}

#[tokio::test]
async fn a_call_gets_the_key_and_is_counted_before_the_agent_has_its_end() {
    let fixture = Fixture::to(Api::Anthropic, || unended([STARTED, ENDED].concat())).await;
    read(&mut fixture.ask().await, &[STARTED, ENDED].concat()).await;
    let counted = [(1_100, 1_000, 20, Some(Money(300)))];
    assert_eq!(fixture.spent(), counted);
    assert_eq!((fixture.proxy.close().await, fixture.spent()), (None, counted.into()));

    let seen = &fixture.model.seen()[0];
    assert_eq!(seen.uri(), "/base/v1/messages?beta=true");
    assert_eq!([&seen.headers()["x-api-key"], &seen.headers()["anthropic-beta"]], [KEY, "b"]);
    assert!(
        !format!("{seen:?}").contains(&fixture.token)
            && !seen.headers().contains_key("openai-project")
    );
}

#[tokio::test]
async fn a_stream_that_either_side_cuts_off_is_still_counted() {
    let estimate = (1_100, 1_000, 4, None);
    let fixture = Fixture::to(Api::Anthropic, || unended(STARTED.into())).await;
    read(&mut fixture.ask().await, STARTED).await;
    eventually("the call that the agent left", || (fixture.spent() == [estimate]).then_some(()))
        .await;
    let mut open = fixture.ask().await;
    read(&mut open, STARTED).await;
    fixture.proxy.close().await;
    assert_eq!(fixture.spent(), [estimate; 2]);

    let fixture = Fixture::to(Api::Anthropic, || STARTED.into_response()).await;
    fixture.ask().await.text().await.unwrap();
    assert_eq!(fixture.spent(), [estimate]);
    let cut_off = Estimate { cost: Money(220), reason: EstimateReason::CutOff };
    assert_eq!(fixture.account.spent.lock().unwrap()[0].estimate, Some(cut_off));
}

#[tokio::test]
async fn an_answer_without_counts_is_estimated_from_its_size() {
    let stream =
        "data: {\"choices\":[{\"delta\":{\"content\":\"twelve bytes\"}}]}\n\ndata: [DONE]\n\n";
    let fixture = Fixture::to(Api::Openai, move || stream.into_response()).await;
    fixture.post("/v1/responses", json!({ "model": "gpt-4.1" })).await.text().await.unwrap();
    assert_eq!(fixture.spent(), [(7, 0, 4, None)]);
    let by_size = Estimate { cost: Money(7 * 2 + 4 * 8), reason: EstimateReason::NoUsage };
    assert_eq!(fixture.account.spent.lock().unwrap()[0].estimate, Some(by_size));
}

#[tokio::test]
async fn openais_answers_are_counted_in_each_of_their_shapes() {
    let chat = json!({ "usage": { "prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": { "cached_tokens": 40 } } });
    let usage = json!({ "input_tokens": 100, "output_tokens": 10, "input_tokens_details": { "cached_tokens": 40 } });
    let completed = json!({ "type": "response.completed", "response": { "usage": usage } });
    for (path, answer, model, cost) in [
        ("/v1/chat/completions", format!("{chat:#}"), "gpt-5", Some(Money(180))),
        (
            "/v1/chat/completions",
            format!("data: {chat}\n\ndata: [DONE]\n\n"),
            "gpt-5",
            Some(Money(180)),
        ),
        ("/v1/responses", format!("data: {completed}\n\n"), "unpriced", None),
    ] {
        let fixture = Fixture::to(Api::Openai, move || answer.clone().into_response()).await;
        let call =
            json!({ "model": model, "stream": true, "stream_options": { "include_usage": false } });
        fixture.post(path, call).await.text().await.unwrap();
        assert_eq!(fixture.spent(), [(100, 40, 10, cost)]);
        let seen = &fixture.model.seen()[0];
        assert_eq!(seen.headers()["authorization"], format!("Bearer {KEY}"));
        assert_eq!(seen.body().contains(r#""include_usage":true"#), path.contains("chat"));
    }
}

#[tokio::test]
async fn at_the_cap_no_call_is_made_and_the_agent_is_halted() {
    let fixture = Fixture::to(Api::Anthropic, || ().into_response()).await;
    fixture.account.is_empty.store(true, Ordering::Relaxed);
    assert_eq!(fixture.ask().await.status(), 402);
    assert!(fixture.proxy.halted().await.to_string().contains("budget"));
    assert!(fixture.model.seen().is_empty() && fixture.spent().is_empty());
}

#[tokio::test]
async fn a_refusal_costs_nothing_and_never_shows_the_key() {
    for status in [StatusCode::UNAUTHORIZED, StatusCode::TOO_MANY_REQUESTS, StatusCode::FOUND] {
        let refusal =
            move || (status, [("location", "/again")], format!("Not {KEY}")).into_response();
        let fixture = Fixture::to(Api::Anthropic, refusal).await;
        let answer = fixture.ask().await;
        assert_eq!(answer.status(), status);
        assert!(!answer.text().await.unwrap().contains(KEY));
        let halt = fixture.proxy.close().await.map(|failure| failure.to_string());
        assert_eq!(halt.is_some_and(|halt| halt.contains("Check THE_KEY")), status == 401);
        assert!(fixture.spent().is_empty() && fixture.model.seen().len() == 1);
    }
}

fn with_model(mut body: Value) -> Value {
    body.as_object_mut().unwrap().entry("model").or_insert("m".into());
    body
}

#[tokio::test]
async fn only_plain_inference_reaches_the_provider() {
    let mut fixture = Fixture::to(Api::Anthropic, || ().into_response()).await;
    let url = format!("http://{}/", fixture.model.host);
    let content = |part: Value| json!({ "messages": [{ "content": [{ "type": "tool_result", "content": [part] }] }] });
    for body in [
        json!({ "tools": [{ "type": "web_search_20250305", "name": "web_search" }] }),
        json!({ "tools": [{ "type": "web_fetch_20250910", "input_schema": {} }] }),
        json!({ "tools": [{ "type": "mcp", "server_label": "x" }] }),
        json!({ "tools": [{ "type": "namespace", "tools": [{ "type": "code_interpreter" }] }] }),
        json!({ "tools": [{ "google_search": {} }] }),
        json!({ "tools": { "type": "web_search" } }),
        json!({ "input": [{ "type": "additional_tools", "tools": [{ "type": "web_search" }] }] }),
        json!({ "mcp_servers": [{ "name": "x" }] }),
        json!({ "web_search_options": {} }),
        json!({ "prompt": { "id": "stored" } }),
        json!({ "background": true }),
        json!({ "models": ["m:online"] }),
        json!({ "api_base": url }),
        json!({ "type": "tool_use", "input": [{ "file_url": url }] }),
        json!({ "model": "gpt-4o-search-preview" }),
        json!({ "model": 1 }),
        content(json!({ "type": "image", "source": { "type": "url", "url": url } })),
        content(json!({ "type": "image_url", "image_url": { "url": url } })),
        content(json!({ "type": "input_file", "file_url": url })),
        content(json!({ "type": "document", "source": { "type": "file", "file_id": "f" } })),
    ] {
        assert_eq!(
            fixture.post("/v1/messages", with_model(body.clone())).await.status(),
            400,
            "{body}"
        );
    }
    for path in ["/v1/files", "/v1/messages/batches", "/v1/responses"] {
        assert_eq!(fixture.post(path, with_model(json!({}))).await.status(), 404);
    }
    assert_eq!(fixture.post("/v1/messages", "[".repeat(100_000)).await.status(), 400);
    fixture.token.push('x');
    assert_eq!(fixture.ask().await.status(), 401);
    assert!(fixture.model.seen().is_empty() && fixture.spent().is_empty());
}

#[tokio::test]
async fn an_agents_own_tools_pass_and_what_passes_is_what_was_vetted() {
    let fixture = Fixture::to(Api::Anthropic, || ().into_response()).await;
    let schema = json!({ "properties": { "url": "a", "tools": {}, "file_id": {} } });
    let body = with_model(json!({
        "background": false,
        "tools": [{ "name": "Bash", "input_schema": schema }, { "type": "function", "parameters": schema }],
        "messages": [{ "content": [
            { "type": "tool_use", "input": { "url": "a" } },
            { "type": "input_image", "image_url": "data:image/png;base64,AA==" },
        ] }],
    }));
    assert_eq!(fixture.post("/v1/messages/count_tokens", &body).await.status(), 200);
    let twice = r#"{"model":"m","tools":[{"type":"web_search"}],"tools":[]}"#;
    fixture.post("/v1/messages/count_tokens", twice).await;
    let bodies: Vec<_> = fixture.model.seen().into_iter().map(http::Request::into_body).collect();
    assert_eq!(bodies, [body.to_string(), r#"{"model":"m","tools":[]}"#.into()]);
    assert_eq!(
        (fixture.proxy.close().await, fixture.spent()),
        (None, Vec::new()),
        "counting is free"
    );
}
