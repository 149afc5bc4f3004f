//! A draft is a title and sections of Markdown. People edit those directly, so the model's
//! structured reply never has to be parsed back out of text.

use std::collections::BTreeMap;

use itertools::Itertools;
use tollgate_events::spec::RequestKind;

use super::Spec;
use super::request::field_names;
use crate::markdown::literal;
use crate::{Language, Text, text};

/// Markdown by section name. An empty section is absent.
pub(super) type Sections = BTreeMap<String, String>;

pub(super) const TITLE: &str = "title";
pub(super) const CONTEXTS: &str = "contexts";
pub(super) const NEW_CONTEXTS: &str = "new_contexts";
pub(super) const NOTES: &str = "notes";

/// Names and headings, in the order of the body. Templates use the names.
pub(super) fn layout(kind: RequestKind) -> Vec<(&'static str, Text)> {
    let own = match kind {
        RequestKind::Feat => vec![
            ("goal", text!(section_goal)),
            ("use_cases", text!(section_use_cases)),
            ("new_features", text!(section_new_features)),
            ("constraints", text!(field_constraints)),
            ("additional_info", text!(section_additional_info)),
        ],
        RequestKind::Fix => vec![
            ("symptom", text!(field_symptom)),
            ("reproduction", text!(field_reproduction)),
            ("expected", text!(field_expected)),
            ("problems", text!(section_problems)),
            ("steps", text!(section_steps)),
        ],
        RequestKind::Refactor => vec![
            ("goals", text!(section_goals)),
            ("constraints", text!(field_constraints)),
            ("steps", text!(section_steps)),
        ],
    };
    let closing = [
        ("domain_rules", text!(section_domain_rules)),
        ("acceptance_criteria", text!(section_criteria)),
        ("open_questions", text!(section_open_questions)),
        (NOTES, text!(section_notes)),
        (CONTEXTS, text!(section_contexts)),
        (NEW_CONTEXTS, text!(section_new_contexts)),
    ];
    [vec![("about", text!(section_about))], own, closing.into()].concat()
}

pub(super) fn collect<'a>(sections: impl IntoIterator<Item = (&'a str, String)>) -> Sections {
    let trimmed =
        sections.into_iter().map(|(name, text)| (name.to_owned(), text.trim().to_owned()));
    trimmed.filter(|(_, text)| !text.is_empty()).collect()
}

pub(super) fn bullets(items: impl IntoIterator<Item = String>) -> String {
    list(items, |_| "- ".into())
}

pub(super) fn numbered(items: impl IntoIterator<Item = String>) -> String {
    list(items, |number| format!("{number}. "))
}

/// A line for each of the texts that is not empty, with its label before it.
pub(super) fn labelled<const N: usize>(parts: [(Text, &str); N], language: Language) -> String {
    let parts = parts.into_iter().filter(|(_, text)| !text.trim().is_empty());
    let line =
        |(label, text): (Text, &str)| format!("**{}:** {}", language.markdown(&label), text.trim());
    parts.map(line).join("\n")
}

pub(super) fn goal(as_is: &str, to_be: &str, language: Language) -> String {
    labelled([(text!(field_as_is), as_is), (text!(field_to_be), to_be)], language)
}

fn list(items: impl IntoIterator<Item = String>, mark: impl Fn(usize) -> String) -> String {
    let items = items.into_iter().filter(|item| !item.trim().is_empty());
    let line = |(number, item): (usize, String)| {
        let mark = mark(number);
        let indent = format!("\n{}", " ".repeat(mark.len()));
        format!("{mark}{}", item.trim().replace('\n', &indent))
    };
    (1..).zip(items).map(line).join("\n")
}

impl Spec {
    /// The two sections that code writes from what the glossary step found.
    pub(super) fn context_sections(&self, language: Language) -> Sections {
        let (mut known, mut proposed) = (Vec::new(), Vec::new());
        for context in &self.findings.analysis.contexts {
            let reason = match context.reason.as_str() {
                "" => language.markdown(&text!(spec_context_named)),
                reason => reason.into(),
            };
            let line = format!("**{}**: {reason}", literal(&context.name));
            match context.proposal.clone().map(Text::Markdown) {
                None => known.push(line),
                Some(entry) => {
                    let entry =
                        text!(spec_proposed_entry, glossary = &self.findings.glossary_path, entry);
                    proposed.push(format!("{line}\n{}", language.markdown(&entry)));
                }
            }
        }
        collect([(CONTEXTS, bullets(known)), (NEW_CONTEXTS, bullets(proposed))])
    }

    /// Without a model: the person's own words, and a question for each thing they left out.
    pub(super) fn own_words(&self, language: Language) -> Sections {
        let field = |name| self.field(name).to_owned();
        let title_unless =
            |name| if self.field(name).is_empty() { self.title().into() } else { field(name) };
        let mut sections = match self.request.kind {
            RequestKind::Feat => vec![
                ("about", title_unless("background")),
                ("new_features", field("features")),
                ("constraints", field("constraints")),
                ("additional_info", field("design_requirements")),
            ],
            RequestKind::Fix => vec![
                ("about", self.title().into()),
                ("symptom", field("symptom")),
                ("reproduction", field("reproduction")),
                ("expected", field("expected")),
                (
                    NOTES,
                    labelled([(text!(field_related_areas), self.field("related_areas"))], language),
                ),
            ],
            RequestKind::Refactor => vec![
                ("about", title_unless("background")),
                ("goals", bullets([goal(self.field("as_is"), self.field("to_be"), language)])),
                ("constraints", field("constraints")),
            ],
        };
        let unanswered =
            field_names(self.request.kind).into_iter().filter(|name| self.field(name).is_empty());
        let questions = unanswered.filter_map(question_for);
        let questions = questions.chain([text!(question_done)]).map(|it| language.markdown(&it));
        sections.extend([(TITLE, self.title().into()), ("open_questions", bullets(questions))]);
        collect(sections).into_iter().chain(self.context_sections(language)).collect()
    }
}

fn question_for(field: &str) -> Option<Text> {
    Some(match field {
        "background" => text!(question_background),
        "features" => text!(question_features),
        "symptom" => text!(question_symptom),
        "reproduction" => text!(question_reproduction),
        "expected" => text!(question_expected),
        "as_is" => text!(question_as_is),
        "to_be" => text!(question_to_be),
        _ => return None,
    })
}
