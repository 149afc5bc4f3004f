//! Reasoning goes back to the model that made it, and to no other.

use fake::{COMMENTARY, SIGNATURE, THOUGHT};

use super::*;

const SIGNING: [Flavour; 5] =
    [Flavour::OpenAi, Flavour::Anthropic, Flavour::OpenRouter, Flavour::Gemini, Flavour::LiteLlm];

/// After two rounds of calls.
async fn under_way(flavour: Flavour) -> (Pair, Converse) {
    let (pair, mut call) = (start(flavour).await, dialogue(&[user(&[])]));
    for _ in 0..2 {
        pair.round(&mut call, two_calls()).await;
    }
    (pair, call)
}

#[tokio::test]
async fn each_provider_gets_its_own_fields_back() {
    for (flavour, place, expected) in [
        (Flavour::OpenAi, "/input/2/encrypted_content", SIGNATURE),
        (Flavour::OpenAi, "/input/3/phase", "commentary"),
        (Flavour::Anthropic, "/messages/3/content/0/signature", SIGNATURE),
        (Flavour::OpenRouter, "/messages/2/reasoning_details/0/signature", SIGNATURE),
        (
            Flavour::Gemini,
            "/messages/2/tool_calls/0/extra_content/google/thought_signature",
            SIGNATURE,
        ),
        (Flavour::LiteLlm, "/messages/2/thinking_blocks/0/signature", SIGNATURE),
        (Flavour::LiteLlm, "/messages/2/reasoning_content", THOUGHT),
        (Flavour::LiteLlm, "/messages/2/tool_calls/1/id", SIGNATURE),
        (Flavour::LiteLlm, "/messages/4/tool_call_id", SIGNATURE),
        (Flavour::Vllm, "/messages/2/reasoning", THOUGHT),
        (Flavour::Ollama, "/messages/2/reasoning", THOUGHT),
    ] {
        let (pair, mut call) = under_way(flavour).await;
        assert_eq!(pair.round(&mut call, "Done.".into()).await.text, "Done.");
        let sent = pair.last_sent();
        let found = sent.pointer(place).and_then(Value::as_str).unwrap_or_default();
        assert!(found.contains(expected), "{flavour:?} {place}: {sent}");
        assert_eq!(pair.server.violations(), [""; 0]);
    }
}

#[tokio::test]
async fn another_model_or_server_gets_none_and_still_takes_the_calls() {
    for flavour in SIGNING {
        let (pair, call) = under_way(flavour).await;
        pair.server.set_models(&["another"]);
        let renamed = Converse { model: Some("another".into()), ..call.clone() };
        let (moved, strict) = (start(flavour).await, start(Flavour::Azure).await);
        for (pair, call) in [(&pair, &renamed), (&moved, &call), (&strict, &call)] {
            assert_eq!(pair.model.next_round(call).await.result.unwrap().text, "Yes.");
            let mut sent = pair.server.calls().into_iter().map(|it| it.body);
            let model = call.model.as_deref().unwrap_or_default();
            assert!(
                sent.all(|body| !body.contains(model) || !body.contains(SIGNATURE)),
                "{flavour:?}"
            );
        }
    }
}

#[tokio::test]
async fn thinking_that_a_summary_has_voided_is_refused_once_and_later_thinking_is_kept() {
    let (pair, mut call) = under_way(Flavour::Anthropic).await;
    call.lines[0] = Line::User { text: "A summary.".into(), pictures: Vec::new() };
    pair.round(&mut call, two_calls()).await;
    pair.round(&mut call, "Done.".into()).await;
    assert_eq!(pair.statuses(), [200, 200, 400, 200, 200]);
    assert_eq!(pair.last_sent().to_string().matches(SIGNATURE).count(), 1);
}

#[tokio::test]
async fn calls_that_the_workflow_has_dropped_are_not_sent_back_with_their_reasoning() {
    for flavour in SIGNING {
        for (reply, kept) in [(two_calls(), 1), (Reply::call("look", json!({})), 0)] {
            let (pair, mut call) = (start(flavour).await, dialogue(&[user(&[])]));
            pair.round(&mut call, reply).await;
            let Line::Model { calls, .. } = &mut call.lines[1] else { panic!("no calls") };
            calls.truncate(kept);
            call.lines.truncate(2 + kept);
            call.lines.push(user(&[]));
            pair.round(&mut call, "Done.".into()).await;
            assert!(pair.statuses().ends_with(&[200, 200]), "{flavour:?}");
        }
    }
}

#[tokio::test]
async fn commentary_is_not_the_answer_and_both_keep_their_phase() {
    let (pair, mut call) = (start(Flavour::OpenAi).await, dialogue(&[user(&[])]));
    assert_eq!(pair.round(&mut call, "Done.".into()).await.text, "Done.");
    call.lines.push(user(&[]));
    pair.round(&mut call, "Again.".into()).await;
    let sent = pair.last_sent();
    let said = |place: usize| {
        json!([sent["input"][place]["phase"], sent["input"][place]["content"][0]["text"]])
    };
    assert_eq!(
        [said(3), said(4)],
        [json!(["commentary", COMMENTARY]), json!(["final_answer", "Done."])]
    );
}

#[tokio::test]
async fn a_model_that_has_no_encrypted_reasoning_is_sent_no_ids() {
    let (pair, mut call) = (start(Flavour::OpenAi).await, dialogue(&[user(&[])]));
    let refusal = Flavour::OpenAi.error(400, "Encrypted content is not supported with this model.");
    pair.server.on("/responses").answer(refusal);
    pair.round(&mut call, two_calls()).await;
    pair.round(&mut call, "Done.".into()).await;
    assert_eq!(pair.statuses(), [400, 200, 200]);
    assert!(!pair.last_sent()["input"].to_string().contains("\"id\""));
}

#[tokio::test]
async fn reasoning_in_the_content_is_no_part_of_the_reply_but_goes_back() {
    let (pair, mut call) = (start(Flavour::Vllm).await, dialogue(&[user(&[])]));
    pair.server.configure(|it| it.parses_reasoning = false);
    let reply = effect::Reply { text: r#"{"items":[]}"#.into(), truncated: false };
    assert_eq!(pair.list().await.result, Ok(reply));
    assert_eq!(pair.round(&mut call, two_calls()).await.text, "So.");
    pair.round(&mut call, "Done.".into()).await;
    assert!(pair.last_sent()["messages"][2]["content"].as_str().unwrap().contains(THOUGHT));
}
