//! A form as a modal, and a submitted modal as values.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tollgate_events::forge::Repo;
use tollgate_events::spec::RequestKind;
use tollgate_workflows::card::{Field, FieldKind, Form, TICKED};
use tollgate_workflows::{Language, text};

use super::card::{label, option, plain};
use crate::json::{items, text};

/// An input holds 3,000 characters. A longer value takes several, each with room to grow.
const MAX_INPUT_CHARS: usize = 3_000;
const PART_CHARS: usize = 2_500;
/// A hint stays visible while someone types, and a placeholder would hold only 150 characters.
const MAX_HINT_CHARS: usize = 2_000;
const MAX_BLOCKS: usize = 100;
const MAX_VIEW_BYTES: usize = 240_000;
pub(super) const REPO: &str = "repo";
const VALUE: &str = "value";
/// In a later part's block id, between the field's name and the part's number.
const ON_A_NEW_LINE: char = '.';
const ON_THE_SAME_LINE: char = '+';

/// What a modal is for. It travels in the modal, so one opened before a restart still works.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Purpose {
    Request {
        kind: RequestKind,
        channel: String,
        repo: Option<String>,
    },
    Answer {
        ticket: String,
        choice: String,
        #[serde(default)]
        language: Language,
    },
}

/// With several repositories, it opens with a picker.
pub(super) fn view(form: &Form, purpose: &Purpose, repos: &[&Repo], intro: Option<Value>) -> Value {
    let picked = if let Purpose::Request { repo, .. } = purpose { repo.as_deref() } else { None };
    let picker = (repos.len() > 1).then(|| picker(repos, picked, form.language));
    let fields = form.fields.iter().flat_map(|field| inputs(field, form.language));
    let blocks: Value = intro.into_iter().chain(picker).chain(fields).collect();
    json!({
        "type": "modal",
        "callback_id": "tollgate",
        "private_metadata": json!(purpose).to_string(),
        "title": plain(&form.title, 24),
        "submit": plain(&form.submit, 24),
        "close": label(form.language, &text!(slack_form_close), 24),
        "blocks": blocks,
    })
}

pub(super) fn fits(view: &Value) -> bool {
    items(&view["blocks"]).len() <= MAX_BLOCKS && view.to_string().len() <= MAX_VIEW_BYTES
}

/// By field name, with the parts of a long value joined again.
pub(super) fn values(view: &Value) -> BTreeMap<String, String> {
    let mut values = BTreeMap::<String, String>::new();
    for id in input_ids(view) {
        let state = &view["state"]["values"][id][VALUE];
        let chosen = state.get("selected_option").or(state["selected_options"].get(0));
        let typed = text(&chosen.unwrap_or(state)[VALUE]);
        let field = id.split([ON_A_NEW_LINE, ON_THE_SAME_LINE]).next().unwrap_or(id);
        let value = values.entry(field.into()).or_default();
        value.extend(id.contains(ON_A_NEW_LINE).then_some('\n'));
        value.push_str(typed);
    }
    values
}

/// The answer to a submission that keeps the modal open, with all that was typed in it.
pub(super) fn error(view: &Value, field: Option<&str>, problem: &str) -> Value {
    let id = input_ids(view).find(|id| Some(*id) == field).or(input_ids(view).next());
    json!({ "response_action": "errors", "errors": { id.unwrap_or_default(): problem } })
}

fn input_ids(view: &Value) -> impl Iterator<Item = &str> {
    items(&view["blocks"])
        .iter()
        .filter(|block| block["type"] == "input")
        .map(|block| text(&block["block_id"]))
}

fn picker(repos: &[&Repo], picked: Option<&str>, language: Language) -> Value {
    let options: Value = repos.iter().map(|repo| option(&repo.name, &repo.name)).collect();
    let mut select = json!({ "type": "static_select", "action_id": VALUE, "options": options });
    if let Some(name) = picked {
        select["initial_option"] = option(name, name);
    }
    let label = label(language, &text!(slack_form_repository), 100);
    json!({ "type": "input", "block_id": REPO, "label": label, "element": select })
}

fn inputs(field: &Field, language: Language) -> Vec<Value> {
    let mut blocks = match field.kind {
        FieldKind::Tick => vec![checkbox(field, language)],
        FieldKind::Line | FieldKind::Text => text_inputs(field, language),
    };
    if let Some(first) = blocks.first_mut().filter(|_| !field.hint.is_empty()) {
        first["hint"] = plain(&field.hint, MAX_HINT_CHARS);
    }
    blocks
}

fn checkbox(field: &Field, language: Language) -> Value {
    let element = json!({ "type": "checkboxes", "action_id": VALUE, "options": [option(&field.label, TICKED)] });
    let label = label(language, &text!(slack_form_option), 100);
    json!({ "type": "input", "block_id": field.name, "label": label, "optional": true, "element": element })
}

fn text_inputs(field: &Field, language: Language) -> Vec<Value> {
    let input = |(number, (joint, value)): (usize, (char, String))| {
        let (id, label) = match number {
            1 => (field.name.clone(), field.label.clone()),
            _ => (
                format!("{}{joint}{number}", field.name),
                language.plain(&text!(slack_form_part, label = &field.label, number)),
            ),
        };
        let mut element = json!({ "type": "plain_text_input", "action_id": VALUE, "multiline": field.kind == FieldKind::Text });
        if !value.is_empty() {
            element["initial_value"] = json!(value);
        }
        let optional = !field.required || number > 1;
        json!({ "type": "input", "block_id": id, "label": plain(&label, 100), "optional": optional, "element": element })
    };
    (1..).zip(parts(&field.value)).map(input).collect()
}

/// Each part with how it joins the one before. They end at a line's end where one is near.
pub(super) fn parts(value: &str) -> Vec<(char, String)> {
    let (mut parts, mut rest, mut joint) = (Vec::new(), value, ON_THE_SAME_LINE);
    while rest.chars().nth(MAX_INPUT_CHARS).is_some() {
        let (head, tail) =
            rest.split_at(rest.char_indices().nth(PART_CHARS).map_or(0, |(at, _)| at));
        let (part, next_joint, next) = match head.rfind('\n').filter(|at| *at > head.len() / 2) {
            Some(at) => (&rest[..at], ON_A_NEW_LINE, &rest[at + 1..]),
            None => (head, ON_THE_SAME_LINE, tail),
        };
        parts.push((joint, part.to_owned()));
        (rest, joint) = (next, next_joint);
    }
    parts.push((joint, rest.to_owned()));
    parts
}
