//! Any text makes blocks that the strict fake accepts, with nothing lost and nobody pinged.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use serde_json::{Value, json};
use tollgate_cases::{cases, line, markdown, numbered_words, read, text, worded_markdown};
use tollgate_events::run::{ChoiceKind, Pick};
use tollgate_fakes::slack::{Message, check_message, check_view};
use tollgate_workflows::Language;
use tollgate_workflows::card::{Button, Buttons, Card, Field, FieldKind, Form};
use tollgate_workflows::markdown::visible;

use super::inbox::ephemeral;
use super::modal::{self, Purpose};
use super::{card, rich_text};
use crate::json::{self, items};

fn posted(text: &str, blocks: &[Value]) -> Result<Message, TestCaseError> {
    prop_assert_eq!(check_message(&json!(blocks)), Ok(()));
    let message = Message { fallback: text.into(), blocks: blocks.into(), ..Message::default() };
    prop_assert_eq!(message.pings(), [""; 0]);
    Ok(message)
}

/// Repeated, often to around a limit.
fn long(text: impl Strategy<Value = String>, max_chars: usize) -> impl Strategy<Value = String> {
    let costly =
        prop::sample::select(&["\"\\\n", "주문 내역\n\n", "🧾"][..]).prop_map(String::from);
    let text = prop_oneof![3 => text, 1 => costly];
    (text, 0..max_chars).prop_map(|(text, chars)| text.chars().cycle().take(chars).collect())
}

fn language() -> impl Strategy<Value = Language> {
    prop::sample::select(Vec::from_iter(Language::all()))
}

fn buttons(labels: Vec<String>) -> Buttons {
    let choice = |n| Button { id: format!("c{n}"), label: "Go on".into(), kind: ChoiceKind::Plain };
    let pick = |(n, label)| Pick { value: format!("{n}"), label: format!("#{n} {label}") };
    Buttons {
        ticket: format!("{:032} 1 draft", 7).parse().unwrap(),
        choices: (0..5).map(choice).collect(),
        picks: (1..).zip(labels).map(pick).collect(),
    }
}

proptest! {
    #![proptest_config(cases(512))]

    #[test]
    fn rich_text_shows_the_words_that_a_forge_would(text in worded_markdown()) {
        let text = format!("Start\n\n{}", visible(&text));
        let shown = posted("", &[rich_text::of(&text)])?.blocks_text();
        let reading = read(&text, false).shown;
        let words = |text| BTreeSet::from_iter(numbered_words(text));
        prop_assert!(words(&reading).is_subset(&words(&shown)), "{shown:?}");
    }

    #[test]
    fn blocks_in_a_list_item_do_not_run_together(
        starts in vec(prop::sample::select(&["# ", "> ", "- ", "1. ", "***\n  ", "\n  "][..]), 1..5),
    ) {
        let blocks: String = starts.iter().map(|start| format!("\n  {start}word")).collect();
        let pieces = rich_text::pieces(&format!("- word{blocks}"));
        let shown = posted("", &[rich_text::block(&pieces)])?.blocks_text();
        let words = shown.split_whitespace().filter(|word| *word == "word");
        prop_assert_eq!(words.count(), starts.len() + 1, "{:?}", shown);
    }
}

proptest! {
    #![proptest_config(cases(64))]

    #[test]
    fn a_card_fits_and_is_shown_to_its_end_or_attached(
        title in option::of(long(line(), 300)),
        remarks in vec(markdown(), 0..3),
        body in prop_oneof![long(markdown(), 2_000), long(text(), 14_000)],
        changes in option::of(markdown()),
        footer in long(line(), 500),
        picks in vec(line(), 0..=20),
        max_bytes in prop::sample::select(&card::SIZES[..]),
        language in language(),
    ) {
        let card = Card {
            title: title.map(|title| format!("A {title}")),
            body: format!("{body}\n\nqw1q"),
            footer: Some(format!("A {footer}")),
            buttons: Some(buttons(picks)),
            digest: Some("0123456789ab".into()),
            language,
            remarks,
            changes,
            ..Card::default()
        };
        let message = card::message(&card, max_bytes);
        let shown = posted(&message.text, &message.blocks)?.blocks_text();
        prop_assert!(message.text.chars().count() <= 4_000);
        match message.file {
            Some(file) => prop_assert!(file.content.contains(card.body.trim()) && shown.contains(&file.name)),
            None => prop_assert!(shown.contains("qw1q") || !read(&card.body, false).shown.contains("qw1q")),
        }
    }

    #[test]
    fn the_parts_of_a_file_fit_and_join_back(
        content in long(text(), 20_000),
        max_bytes in prop::sample::select(&card::SIZES[..]),
        language in language(),
    ) {
        let file = card::File { name: "full-text-0123456789ab.md".into(), content, language };
        let mut joined = String::new();
        for part in card::parts(&file, max_bytes) {
            posted(&part.text, &part.blocks)?;
            prop_assert!(json!(part.blocks).to_string().len() <= max_bytes);
            joined += json::text(&part.blocks[1]["elements"][0]["elements"][0]["text"]);
        }
        prop_assert_eq!(joined, file.content);
    }

    #[test]
    fn text_that_is_handed_back_fits(typed in long(text(), 12_000), language in language()) {
        let message = ephemeral::message(&"Not now.".into(), &typed, language);
        let shown = posted(json::text(&message["text"]), items(&message["blocks"]))?.blocks_text();
        let beginning: String = visible(&typed).chars().take(3_000).collect();
        prop_assert!(visible(&shown).contains(beginning.trim()));
    }

    #[test]
    fn a_modal_fits_and_its_parts_join_back(
        values in vec(long(text(), 12_000), 1..4),
        hint in long(line(), 2_500),
        language in language(),
    ) {
        let field = |(n, value)| {
            let (name, label, hint) = (format!("f{n}"), "Text".into(), hint.clone());
            Field { name, label, hint, value, required: true, kind: FieldKind::Text }
        };
        let fields = (0..).zip(values).map(field).collect();
        let form = Form { language, title: "Edit".into(), submit: "Save".into(), fields };
        let purpose = Purpose::Answer { ticket: "ticket".into(), choice: "edit".into(), language };
        let mut view = modal::view(&form, &purpose, &[], None);
        prop_assert!(modal::fits(&view));
        prop_assert_eq!(check_view(&view), Ok(()));
        for input in items(&view["blocks"]).to_vec() {
            let state = json!({ "value": { "value": input["element"]["initial_value"] } });
            view["state"]["values"][json::text(&input["block_id"])] = state;
        }
        let typed = form.fields.into_iter().map(|field| (field.name, field.value));
        prop_assert_eq!(modal::values(&view), typed.collect());
    }
}
