//! What a person fills in to ask for something.

use std::collections::BTreeMap;
use std::iter::zip;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tollgate_events::run::{Origin, Place};
use tollgate_events::spec::{ModelChoice, Request, RequestKind};

use super::{KIND, Spec};
use crate::card::{FieldKind, Form};
use crate::effect::AskModel;
use crate::markdown::{clip, one_line, visible};
use crate::{Context, Language, MAX_TEXT_CHARS, Refusal, Start, Text, template, text};

const MAX_TITLE_CHARS: usize = 250;
/// Free text longer than this is more than a title.
const SHORT_TITLE_CHARS: usize = 120;

/// The names of a request's fields. The first is the title, and the second takes free text.
pub(super) fn field_names(kind: RequestKind) -> [&'static str; 5] {
    match kind {
        RequestKind::Feat => {
            ["name", "background", "features", "constraints", "design_requirements"]
        }
        RequestKind::Fix => ["title", "symptom", "reproduction", "expected", "related_areas"],
        RequestKind::Refactor => ["target", "background", "as_is", "to_be", "constraints"],
    }
}

/// The label and the hint of each of [`field_names`].
fn labels(kind: RequestKind) -> [(Text, Text); 5] {
    let constraints = (text!(field_constraints), text!(hint_constraints));
    match kind {
        RequestKind::Feat => [
            (text!(field_name), text!(hint_name)),
            (text!(field_background), text!(hint_feat_background)),
            (text!(field_features), text!(hint_features)),
            constraints,
            (text!(field_design), text!(hint_design)),
        ],
        RequestKind::Fix => [
            (text!(field_title), text!(hint_title)),
            (text!(field_symptom), text!(hint_symptom)),
            (text!(field_reproduction), text!(hint_reproduction)),
            (text!(field_expected), text!(question_expected)),
            (text!(field_related_areas), text!(hint_related_areas)),
        ],
        RequestKind::Refactor => [
            (text!(field_target), text!(hint_target)),
            (text!(field_background), text!(hint_refactor_background)),
            (text!(field_as_is), text!(question_as_is)),
            (text!(field_to_be), text!(question_to_be)),
            constraints,
        ],
    }
}

/// A form requires this many of its fields, from the first on.
fn required_fields(kind: RequestKind) -> usize {
    if kind == RequestKind::Feat { 3 } else { 4 }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Params {
    pub kind: RequestKind,
    pub fields: BTreeMap<String, String>,
    /// `None` leaves it to the config.
    pub model: Option<ModelChoice>,
}

impl Params {
    /// Free text becomes the title if there is none. Unless the title then says all of it, it
    /// also opens the second field.
    pub fn new(kind: RequestKind, text: &str, mut fields: BTreeMap<String, String>) -> Self {
        let [title_field, text_field, ..] = field_names(kind);
        let text = text.trim();
        let first_line = one_line(text.lines().next().unwrap_or_default());
        let title =
            fields.entry(title_field.into()).or_insert(clip(&first_line, SHORT_TITLE_CHARS));
        if !text.is_empty() && one_line(text) != *title {
            let given = fields.entry(text_field.into()).or_default();
            *given = format!("{text}\n\n{given}").trim_end().to_owned();
        }
        Self { kind, fields, model: None }
    }

    pub(crate) fn titled(kind: RequestKind, title: String, text: &str) -> Self {
        Self::new(kind, text, [(field_names(kind)[0].into(), title)].into())
    }

    pub fn start(self, origin: Origin) -> Start {
        Start::new(KIND, origin, json!(self))
    }

    pub(super) fn into_request(self, context: &Context) -> Result<Request, Refusal> {
        let Self { kind, fields, model } = self;
        context.repo()?;
        let has_form = matches!(context.origin.place, Place::Chat { .. })
            && context.lineage.ancestors.is_empty();
        if fields.values().map(|value| value.chars().count()).sum::<usize>() > MAX_TEXT_CHARS {
            return Err(text!(spec_request_too_long, limit = MAX_TEXT_CHARS).into());
        }
        let names = field_names(kind);
        if let Some(unknown) = fields.keys().find(|name| !names.contains(&name.as_str())) {
            let (name, all) = (Text::code(unknown), Text::commas(names));
            return Err(text!(spec_no_such_field, kind = kind.name(), name, all).into());
        }
        let mut tidy = BTreeMap::new();
        for (index, (name, (label, _))) in zip(names, labels(kind)).enumerate() {
            let typed = fields.get(name).map_or("", String::as_str);
            let value =
                if index == 0 { checked_title(name, typed)? } else { visible(typed).trim().into() };
            if !value.is_empty() {
                tidy.insert(name.to_owned(), value);
            } else if index < required_fields(kind) && has_form {
                return Err(Refusal::in_field(name, text!(spec_field_empty, label)));
            }
        }
        let model = match model {
            Some(choice) => choice,
            None if context.policy.has_model => ModelChoice::Configured,
            None => ModelChoice::None,
        };
        Ok(Request { kind, fields: tidy, model })
    }
}

pub(super) fn checked_title(field: &str, typed: &str) -> Result<String, Refusal> {
    let title = one_line(typed);
    let problem = match title.chars().count() {
        0 => text!(spec_title_empty, field),
        1..=MAX_TITLE_CHARS => return Ok(title),
        _ => text!(spec_title_too_long, field, limit = MAX_TITLE_CHARS),
    };
    Err(Refusal::in_field(field, problem))
}

/// The form for a request, filled in as far as the parameters go.
pub fn request_form(Params { kind, fields, .. }: &Params, language: Language) -> Form {
    let title = match kind {
        RequestKind::Feat => text!(spec_form_feat),
        RequestKind::Fix => text!(spec_form_fix),
        RequestKind::Refactor => text!(spec_form_refactor),
    };
    let mut form = Form::new(title, text!(spec_submit), language);
    for (index, (name, (label, hint))) in zip(field_names(*kind), labels(*kind)).enumerate() {
        let shape = if index == 0 { FieldKind::Line } else { FieldKind::Text };
        form = form.field(name, shape, label, hint);
        form = form.required(index < required_fields(*kind)).value(fields.get(name));
    }
    form
}

impl Spec {
    pub(super) fn field(&self, name: &str) -> &str {
        self.request.fields.get(name).map_or("", String::as_str)
    }

    pub(super) fn title(&self) -> &str {
        self.field(field_names(self.request.kind)[0])
    }

    /// Everything typed but the title.
    pub(super) fn details(&self) -> String {
        let [_title, others @ ..] = field_names(self.request.kind);
        others.map(|name| self.field(name)).join("\n")
    }

    /// A call whose material is JSON: the request, and whatever `material` adds. As JSON, no text
    /// in it can pass for a part of the prompt.
    pub(super) fn model_call(
        &self,
        instructions: &str,
        (schema_name, schema): (&'static str, Value),
        material: Value,
    ) -> Option<AskModel> {
        let kind = self.request.kind;
        let filled = field_names(kind).into_iter().filter(|name| !self.field(name).is_empty());
        let request: Value = filled.map(|name| (name, self.field(name))).collect();
        let mut all = json!({ "kind": kind, "request": request });
        all.as_object_mut()?.extend(material.as_object()?.clone());
        let source = [instructions, include_str!("prompts/ground-rules.md")].join("\n");
        Some(AskModel {
            model: self.request.model.clone(),
            instructions: template::render(&source, &all).ok()?,
            material: format!("{all:#}"),
            pictures: Vec::new(),
            schema_name: schema_name.into(),
            schema,
            repair: None,
        })
    }
}
