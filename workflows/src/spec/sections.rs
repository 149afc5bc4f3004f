//! A draft is a title and sections of Markdown. People edit those directly, so the model's
//! structured reply never has to be parsed back out of text.

use std::collections::BTreeMap;

use tollgate_events::spec::RequestKind;

use super::Spec;
use super::request::slots;
use crate::markdown::literal;

/// Markdown by section name. An empty section is absent.
pub(super) type Sections = BTreeMap<String, String>;

pub(super) const TITLE: &str = "title";
pub(super) const CONTEXTS: &str = "contexts";
pub(super) const NEW_CONTEXTS: &str = "new_contexts";
pub(super) const NOTES: &str = "notes";

/// Names and headings, in the order of the body. Templates use the names.
pub(super) fn layout(kind: RequestKind) -> Vec<(&'static str, &'static str)> {
    let own: &[_] = match kind {
        RequestKind::Feat => &[
            ("goal", "Goal"),
            ("use_cases", "Use cases"),
            ("new_features", "New features"),
            ("constraints", "Constraints"),
            ("additional_info", "Additional info"),
        ],
        RequestKind::Fix => &[
            ("symptom", "Symptom"),
            ("reproduction", "Reproduction"),
            ("expected", "Expected"),
            ("problems", "Problems and suggestions"),
            ("steps", "Implementation steps"),
        ],
        RequestKind::Refactor => {
            &[("goals", "Goals"), ("constraints", "Constraints"), ("steps", "Implementation steps")]
        }
    };
    let closing = [
        ("domain_rules", "Domain rules"),
        ("acceptance_criteria", "Acceptance criteria"),
        ("open_questions", "Open questions"),
        (NOTES, "Notes"),
        (CONTEXTS, "Bounded contexts"),
        (NEW_CONTEXTS, "Proposed new contexts"),
    ];
    [&[("about", "About")], own, &closing].concat()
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

/// A list item's text that sets one state against another.
pub(super) fn pair((first, a): (&str, &str), (second, b): (&str, &str)) -> String {
    let parts =
        [(first, a.trim()), (second, b.trim())].into_iter().filter(|(_, text)| !text.is_empty());
    parts.map(|(label, text)| format!("**{label}:** {text}")).collect::<Vec<_>>().join("\n")
}

fn list(items: impl IntoIterator<Item = String>, mark: impl Fn(usize) -> String) -> String {
    let items = items.into_iter().filter(|item| !item.trim().is_empty());
    let lines = (1..).zip(items).map(|(number, item)| {
        let mark = mark(number);
        let indent = format!("\n{}", " ".repeat(mark.len()));
        format!("{mark}{}", item.trim().replace('\n', &indent))
    });
    lines.collect::<Vec<_>>().join("\n")
}

impl Spec {
    /// The two sections that code writes from what the glossary step found.
    pub(super) fn context_sections(&self) -> Sections {
        let (mut known, mut proposed) = (Vec::new(), Vec::new());
        for context in &self.findings.analysis.contexts {
            let confidence = context.confidence_percent.map(|percent| format!(" ({percent}%)"));
            let (name, confidence) = (literal(&context.name), confidence.unwrap_or_default());
            let line = format!("**{name}**{confidence}: {}", context.reason);
            match &context.proposal {
                None => known.push(line),
                Some(entry) => {
                    let glossary = literal(&self.findings.glossary_path);
                    proposed.push(format!("{line}\nProposed entry for {glossary}: {entry}"));
                }
            }
        }
        collect([(CONTEXTS, bullets(known)), (NEW_CONTEXTS, bullets(proposed))])
    }

    /// Without a model: the person's own words, and a question for each thing they left out.
    pub(super) fn own_words(&self) -> Sections {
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
                (NOTES, pair(("Related areas", self.field("related_areas")), ("", ""))),
            ],
            RequestKind::Refactor => vec![
                ("about", title_unless("background")),
                (
                    "goals",
                    bullets([pair(("As is", self.field("as_is")), ("To be", self.field("to_be")))]),
                ),
                ("constraints", field("constraints")),
            ],
        };
        let unanswered =
            slots(self.request.kind).into_iter().filter(|(name, ..)| self.field(name).is_empty());
        let questions = unanswered.filter_map(|(name, ..)| question_for(name));
        let questions = questions.chain(["How will we know that it is done?"]).map(String::from);
        sections.extend([(TITLE, self.title().into()), ("open_questions", bullets(questions))]);
        collect(sections).into_iter().chain(self.context_sections()).collect()
    }
}

fn question_for(field: &str) -> Option<&'static str> {
    Some(match field {
        "background" => "Why is this needed?",
        "features" => "What exactly should be built?",
        "symptom" => "What exactly goes wrong?",
        "reproduction" => "Which steps reproduce it?",
        "expected" => "What should happen instead?",
        "as_is" => "How is it built today?",
        "to_be" => "How should it be built?",
        _ => return None,
    })
}
