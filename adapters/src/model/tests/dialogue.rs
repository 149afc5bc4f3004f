//! What all three APIs have to do alike in a dialogue.

use tollgate_events::conversation::ToolCall;

use super::*;
use crate::model::dialogue::calls;
use crate::model::parts::{GONE, REFUSED};

const APIS: [Flavour; 3] = [Flavour::Azure, Flavour::OpenAi, Flavour::Anthropic];
const MARK: &str = r#","cache_control":{"type":"ephemeral"}"#;

#[tokio::test]
async fn more_lines_follow_the_same_bytes_whatever_the_model_has_said() {
    for flavour in APIS {
        let Pair { server, model, _folder } = start(flavour).await;
        let picture = model.options.pictures.keep(b"GIF89a".to_vec()).await.unwrap();
        let odd = ToolCall { id: "a:1".into(), name: "no such.tool".into(), arguments: "{".into() };
        let lines = [
            user(&[]),
            user(&[picture, Digest::of("gone")]),
            Line::Model { text: String::new(), calls: vec![odd] },
            Line::Result { call: "a:1".into(), text: String::new() },
            Line::Model { text: String::new(), calls: Vec::new() },
            user(&[]),
        ];
        for count in [1, 2, 4, 6] {
            let outcome = model.next_round(&dialogue(&lines[..count])).await;
            assert!(outcome.result.is_ok(), "{:?}", outcome.result);
            let stored = outcome.paid_call.unwrap().prompt;
            assert_eq!(stored.contains(&format!("sha256:{picture:?}")), count > 1);
            assert!(!stored.contains("base64"));
        }
        let requests = server.requests("");
        for pair in requests.windows(2) {
            let [earlier, later] = [0, 1].map(|place| pair[place].raw.replace(MARK, ""));
            assert!(later.starts_with(earlier.trim_end_matches([']', '}'])));
        }
        assert_eq!(
            (requests[1].messages().len(), requests[1].images()),
            (2, vec![b"GIF89a".to_vec()])
        );
        assert!(requests[1].text.contains(GONE));
    }
}

#[tokio::test]
async fn every_api_gives_the_same_of_each_kind_of_reply() {
    for reply in
        [two_calls(), Reply::Truncated("Ye".into()), Reply::Refusal("No.".into()), "Yes.".into()]
    {
        let mut outcomes = Vec::new();
        for (flavour, route) in APIS.into_iter().zip(["/completions", "/responses", "/messages"]) {
            let Pair { server, model, _folder } = start(flavour).await;
            server.once("", reply.clone());
            let outcome = model.next_round(&dialogue(&[user(&[])])).await;
            assert_eq!(server.calls_to(route).len(), 1);
            let usage = outcome.paid_call.clone().unwrap().usage;
            assert_eq!(
                [usage.input_tokens, usage.cached_tokens, usage.output_tokens],
                [1_000, 200, 100]
            );
            outcomes.push(outcome.result.map(|it| Completion { reasoning: None, ..it }));
        }
        assert!(outcomes.iter().all(|it| *it == outcomes[0]), "{outcomes:?}");
    }
}

#[tokio::test]
async fn a_model_that_takes_no_images_is_asked_without_them() {
    for flavour in APIS {
        let Pair { server, model, _folder } = start(flavour).await;
        server.set_takes_images(false);
        let picture = model.options.pictures.keep(b"\xFF\xD8\xFF".to_vec()).await.unwrap();
        assert!(model.next_round(&dialogue(&[user(&[picture])])).await.result.is_ok());
        assert!(server.requests("").last().unwrap().text.contains(REFUSED));
    }
}

#[tokio::test]
async fn an_image_that_is_too_large_for_anthropic_hides_no_other() {
    let Pair { server, model, _folder } = start(Flavour::Anthropic).await;
    let small = b"\xFF\xD8\xFF".to_vec();
    let large =
        model.options.pictures.keep([&small[..], &vec![0; 4 << 20]].concat()).await.unwrap();
    let pictures = [large, model.options.pictures.keep(small.clone()).await.unwrap()];
    assert!(model.next_round(&dialogue(&[user(&pictures)])).await.result.is_ok());
    let taken = server.requests("").pop().unwrap();
    assert!(taken.text.contains(REFUSED) && taken.images() == [small]);
}

#[tokio::test]
async fn a_models_own_refusal_of_an_image_is_paid_for_once_and_counted() {
    let Pair { server, model, _folder } = start(Flavour::Azure).await;
    server.once("", Reply::Refusal("I cannot help with this image.".into()));
    let picture = model.options.pictures.keep(b"GIF89a".to_vec()).await.unwrap();
    let outcome = model.next_round(&dialogue(&[user(&[picture])])).await;
    assert!(outcome.result.is_err() && outcome.paid_call.is_some());
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn every_call_has_an_id_of_its_own_and_its_arguments_as_text() {
    let call =
        |id: Value| json!({ "id": id, "function": { "name": "look", "arguments": { "a": 1 } } });
    let calls =
        calls(&json!({ "tool_calls": [call(json!("x")), call(json!("x")), call(Value::Null)] }), 3);
    assert_eq!(Vec::from_iter(calls.iter().map(|it| &it.id)), ["x", "call_3_1", "call_3_2"]);
    assert_eq!(calls[0].arguments, r#"{"a":1}"#);
}
