//! What the model fake refuses, and how it follows its script.

use serde_json::{Value, json};

use super::*;
use crate::wire::loopback_client;

fn object(field: Value) -> Value {
    json!({"type": "object", "properties": {"a": field}, "required": ["a"], "additionalProperties": false})
}

#[test]
fn schemas_outside_the_strict_subset_are_refused() {
    let text = json!({"type": "string"});
    let nested = |levels| (0..levels).fold(text.clone(), |inner, _| object(inner));
    assert_eq!(strict_schema::check(&nested(10)), Ok(()));
    assert_eq!(strict_schema::check(&object(json!({"$ref": "#"}))), Ok(()));
    let optional =
        json!({"type": "object", "properties": {"b": text}, "additionalProperties": false});
    for (schema, why) in [
        (text.clone(), "root"),
        (nested(11), "11 levels"),
        (object(optional), "must include 'b'"),
        (object(json!({"type": ["object", "null"]})), "additionalProperties"),
        (object(json!({"allOf": [text]})), "allOf"),
        (object(json!({"$ref": "#/$defs/Missing"})), "not defined"),
    ] {
        assert!(strict_schema::check(&schema).unwrap_err().contains(why), "{why}");
    }
}

#[tokio::test]
async fn queued_replies_come_first_and_an_unscripted_call_is_a_violation() {
    let model = Model::start().await;
    model.always("draft", json!({"a": "x"}));
    model.once("draft", Reply::Truncated("{".into()));
    let ask = async |name: &str| -> Value {
        let schema =
            json!({"name": name, "strict": true, "schema": object(json!({"type": "string"}))});
        let body = json!({
            "model": MODEL,
            "messages": [{"role": "user", "content": "write it"}],
            "response_format": {"type": "json_schema", "json_schema": schema},
        });
        let request = loopback_client().post(format!("{}/chat/completions", model.base_url()));
        request.bearer_auth(API_KEY).json(&body).send().await.unwrap().json().await.unwrap()
    };
    assert_eq!(ask("draft").await["choices"][0]["finish_reason"], "length");
    assert_eq!(ask("draft").await["choices"][0]["message"]["content"], r#"{"a":"x"}"#);
    assert_eq!(model.requests("draft")[1].text, "write it");
    assert!(model.violations().is_empty());
    ask("other").await;
    assert_eq!(model.violations().len(), 1);
}
