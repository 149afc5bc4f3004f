use proptest::prelude::*;
use serde_json::{Value, json};
use tollgate_cases::{cases, text};
use tollgate_workflows::markdown::end_of;
use tollgate_workflows::{Text, text};

use crate::Secrets;
use crate::sandbox::AgentKind::{self, Claude, Codex};
use crate::sandbox::agent::Transcript;
use crate::sandbox::tail::Tail;
use crate::sandbox::task::without_markup;

fn verdict(kind: AgentKind, printed: &[u8], piece: usize) -> Option<Result<String, String>> {
    let mut transcript = Transcript::new(kind);
    for piece in printed.chunks(piece) {
        transcript.feed(piece);
    }
    transcript.verdict()
}

fn of(kind: AgentKind, events: &[Value]) -> Option<Result<String, String>> {
    let lines: Vec<_> = events.iter().map(Value::to_string).collect();
    verdict(kind, lines.join("\n").as_bytes(), 5)
}

fn success(kind: AgentKind, said: &str) -> Vec<Value> {
    match kind {
        Claude => vec![
            json!({ "type": "result", "subtype": "success", "is_error": false, "result": said }),
        ],
        _ => vec![
            json!({ "type": "item.completed", "item": { "type": "agent_message", "text": "earlier" } }),
            json!({ "type": "item.completed", "item": { "type": "agent_message", "text": said } }),
            json!({ "type": "item.completed", "item": { "type": "error", "message": "a warning" } }),
            json!({ "type": "turn.completed" }),
        ],
    }
}

#[test]
fn an_agents_own_failure_is_one_whatever_it_calls_it() {
    let api_error =
        json!({ "type": "result", "subtype": "success", "is_error": true, "result": "API Error" });
    assert_eq!(of(Claude, &[api_error]), Some(Err("API Error".into())));
    let turns = json!({ "type": "result", "subtype": "error_max_turns", "is_error": false });
    assert_eq!(of(Claude, &[turns]), Some(Err("error_max_turns".into())));
    let failed = json!({ "type": "turn.failed", "error": { "message": "No quota" } });
    assert_eq!(of(Codex, &[failed]), Some(Err("No quota".into())));
}

#[test]
fn there_is_no_result_while_the_agent_works() {
    assert_eq!(of(Codex, &success(Codex, "Done")[..3]), None);
    assert_eq!(
        of(Claude, &[success(Claude, "Done"), vec![json!({ "type": "assistant" })]].concat()),
        None
    );
}

#[test]
fn an_endless_line_is_passed_over() {
    let printed = format!("{}\n{}", "x".repeat(17 << 20), success(Claude, "Done")[0]);
    assert_eq!(verdict(Claude, printed.as_bytes(), 1 << 16), Some(Ok("Done".into())));
}

#[test]
fn a_workers_failure_brings_no_markup_to_a_card() {
    let link = Text::link("Log in", "https://example.test");
    let cause = Text::sentences([Text::Markdown("**Now**".into()), link]);
    let shown = without_markup(text!(queue_on_worker, worker = "one", cause));
    assert_eq!(
        tollgate_workflows::Language::default().markdown(&shown),
        r"On the worker one: \*\*Now\*\* Log in (https://example.test)"
    );
}

proptest! {
    #![proptest_config(cases(128))]

    #[test]
    fn the_last_message_survives_noise_and_any_split(
        kind in prop::sample::select(&[Claude, Codex][..]),
        said in text(),
        noise: Vec<u8>,
        piece in 1..200usize,
    ) {
        // What a tool printed is inside an event, even if it looks like one.
        let quoted = json!({ "type": "user", "content": format!("\n{}\n", json!({ "type": "turn.failed" })) });
        let mut printed = Vec::new();
        for event in success(kind, &said) {
            printed.extend(format!("{event}\r\n{quoted}\n").bytes().chain(noise.clone()).chain(*b"\n"));
        }
        prop_assert_eq!(verdict(kind, &printed, piece), Some(Ok(said)));
    }

    #[test]
    fn no_part_of_a_secret_is_left_wherever_the_output_is_cut(cut in 0..40usize) {
        let secret = "Zq".repeat(12);
        let mut tail = Tail::default();
        tail.push(format!("key={secret} {secret}").as_bytes());
        tail.push(" ".repeat((256 << 10) - 53 + cut).as_bytes());
        let text = tail.into_text(&Secrets::new([("KEY".into(), secret.into())]));
        prop_assert!(!text.contains(['Z', 'q']));
        prop_assert_eq!(text.contains("[KEY]"), cut < 29);
    }

    #[test]
    fn a_cut_makes_no_new_start_of_a_line(text in text(), max in 0..50usize) {
        let kept = end_of(&text, max);
        prop_assert!(kept.chars().count() <= max + 1);
        let is_end = kept.strip_prefix('…').is_some_and(|rest| text.trim_end().ends_with(rest));
        prop_assert!(kept == text.trim_end() || is_end);
    }
}
