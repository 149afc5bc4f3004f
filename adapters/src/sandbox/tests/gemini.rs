use axum::response::IntoResponse;
use http::StatusCode;
use serde_json::{Value, json};

use super::inference::Fixture;
use crate::sandbox::Api;

const PATH: &str = "/v1beta/models/gemini-x:streamGenerateContent";
const STREAM: &str = "data: {\"candidates\":[{}],\"usageMetadata\":{\"promptTokenCount\":900}}\r\n\r\n\
    data: {\"candidates\":[{\"finishReason\":\"STOP\"}],\"usageMetadata\":{\"promptTokenCount\":900,\
    \"cachedContentTokenCount\":600,\"candidatesTokenCount\":20,\"thoughtsTokenCount\":30}}\r\n\r\n";

fn with_part(part: Value) -> Value {
    json!({ "contents": [{ "role": "user", "parts": [part] }] })
}

#[tokio::test]
async fn a_call_gets_the_key_and_is_counted_with_its_thoughts() {
    let fixture = Fixture::to(Api::Gemini, || STREAM.into_response()).await;
    let mut call = with_part(
        json!({ "functionCall": { "name": "f", "args": { "fileData": 1, "tools": 2 } } }),
    );
    call["tools"] =
        json!([{ "functionDeclarations": [{ "name": "f", "parameters": { "tools": {} } }] }]);
    assert_eq!(
        fixture.post(&format!("{PATH}?key=other"), &call).await.text().await.unwrap(),
        STREAM
    );
    let [seen] = &fixture.model.seen()[..] else { panic!() };
    assert_eq!(seen.uri().to_string(), format!("/base{PATH}?alt=sse"));
    assert_eq!(seen.headers()["x-goog-api-key"], "dummy-key-of-the-host");
    assert!(!seen.headers().contains_key("authorization"));
    let usage = fixture.account.spent.lock().unwrap().pop().unwrap();
    assert_eq!(
        (&*usage.model, usage.input_tokens, usage.cached_tokens, usage.output_tokens),
        ("gemini-x", 900, 600, 50)
    );
}

#[tokio::test]
async fn nothing_that_has_google_reach_out_or_read_the_account_is_passed_on() {
    let fixture = Fixture::to(Api::Gemini, || STREAM.into_response()).await;
    let file = json!({ "fileUri": "https://example.test/?code" });
    for body in [
        json!({ "tools": [{ "googleSearch": {} }] }),
        json!({ "tools": [{ "functionDeclarations": [], "url_context": {} }] }),
        json!({ "tools": { "codeExecution": {} } }),
        json!({ "tools": [{ "aToolOfNextYear": {} }] }),
        json!({ "cached_content": "cachedContents/1" }),
        json!({ "generateContentRequest": { "tools": [{ "googleSearch": {} }] } }),
        with_part(json!({ "file_data": file })),
        with_part(json!({ "functionResponse": { "name": "f", "parts": [{ "fileData": file }] } })),
        json!("no object"),
    ] {
        assert_eq!(fixture.post(PATH, &body).await.status(), StatusCode::BAD_REQUEST, "{body}");
    }
    let research = "/v1beta/models/deep-research-pro:generateContent";
    assert_eq!(fixture.post(research, json!({})).await.status(), StatusCode::BAD_REQUEST);
    for path in [
        "/v1beta/files",
        "/v1beta/cachedContents",
        "/v1beta/models/a:batchGenerateContent",
        "/v1beta/models/..%2Ffiles:generateContent",
        "/v1/messages",
    ] {
        assert_eq!(fixture.post(path, json!({})).await.status(), StatusCode::NOT_FOUND, "{path}");
    }
    assert_eq!(fixture.model.seen().len(), 0);
}
