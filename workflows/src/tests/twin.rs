//! Every story is also told to a twin whose team reads Korean. The twin has to decide the same, and
//! must show people no English word that the story itself has not supplied.

use std::fmt::Debug;
use std::fs;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Tag, TagEnd};
use tollgate_cases::EnglishDetector;

use super::steps::{APPROVER, OPERATOR, answer};
use super::story::id;
use crate::card::{Card, Form, View};
use crate::effect::*;
use crate::markdown::{compile, parser};
use crate::{Decision, Input, Instance, Language, Policy, Refusal, TurnContext, catalog};

/// Forges read the first two, and the others are the names of kinds and of verdicts.
const KEYWORDS: &str = "Closes Refs feat fix refactor Feature Bug Refactor proceed reject hold";

/// It breaks up a keyword that would close an issue.
const WORD_JOINER: char = '\u{2060}';

/// It allows the names that the Korean catalogue spells in English. That has a test of its own.
static DETECTOR: LazyLock<EnglishDetector> = LazyLock::new(|| {
    let syntax = compile(r"(?m)^#.*|^\w+ =|\$\w+|`[^`]*`|\*\[other\]");
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/text/locales/ko")).unwrap();
    let all = String::from_iter(files.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()));
    let mut detector = EnglishDetector::of_words();
    detector.allow(&syntax.replace_all(&all, " "));
    detector.allow(KEYWORDS);
    detector
});

pub(super) struct Twin {
    run: Option<Box<dyn Instance>>,
    /// It also allows the words that came from people, models, services and the config.
    detector: EnglishDetector,
}

impl Default for Twin {
    fn default() -> Self {
        Self { run: None, detector: DETECTOR.clone() }
    }
}

pub(super) fn korean() -> Language {
    Language::from_code("ko").unwrap()
}

impl Twin {
    /// `original` is what the story's own workflow has made of this input.
    pub(super) fn take(
        &mut self,
        input: Input,
        context: &TurnContext,
        policy: &Policy,
        original: &Result<Decision, Refusal>,
    ) {
        let policy = Policy { language: korean(), ..policy.clone() };
        self.supply(&input);
        if let Input::Start(start) = &input
            && self.run.as_ref().is_none_or(|run| run.place().is_none())
        {
            self.run = catalog(&start.kind, id());
            self.supply(&(&policy.pipelines, policy.delivery.agents.keys()));
        }
        for it in &policy.repos {
            self.supply(&(&it.repo, &it.glossary, &it.styles, &it.builds));
        }
        let Some(run) = &mut self.run else { return };
        let decision = run.handle(input, &TurnContext { policy: &policy, ..*context });
        assert_eq!(
            event_names(&decision),
            event_names(original),
            "the language changes a decision"
        );

        let mut shown = Vec::from_iter(decision.err().map(|it| korean().plain(&it.text())));
        let jobs = run.running().into_values().filter_map(|key| run.job(key, &policy));
        shown.extend(jobs.flat_map(|job| texts_of_effect(job.effect)));
        if let Some(view) = run.view(&policy) {
            shown.extend(forms(&**run, &view, &policy).into_iter().flat_map(texts_of_form));
            shown.extend(texts_of_view(view));
        }
        for text in shown {
            assert_eq!(self.english_in(&text), [""; 0], "English in:\n{text}");
        }
    }

    /// Takes the words of the strings in its debug form.
    pub(super) fn supply(&mut self, value: &impl Debug) {
        let debug = format!("{value:?}").replace(r"\n", " ").replace(r"\\", " ");
        let debug = debug.replace("\\\"", " ");
        for text in debug.split('"').skip(1).step_by(2) {
            self.detector.allow(text);
            // A commit's subject starts with the first word of a title, in lower case.
            self.detector.allow(&text.split(' ').next().unwrap_or_default().to_lowercase());
        }
    }

    /// Code and addresses do not count.
    fn english_in(&self, markdown: &str) -> Vec<String> {
        let (mut found, mut is_code) = (Vec::new(), false);
        for event in parser(markdown) {
            match event {
                Event::Start(Tag::CodeBlock(_)) => is_code = true,
                Event::End(TagEnd::CodeBlock) => is_code = false,
                Event::Text(text) if !is_code => {
                    found.extend(self.detector.find(&text.replace(WORD_JOINER, "")))
                }
                _ => {}
            }
        }
        found
    }
}

fn event_names(decision: &Result<Decision, Refusal>) -> Option<Vec<&str>> {
    Some(decision.as_ref().ok()?.events.iter().map(|event| event.name.as_str()).collect())
}

/// Those that the buttons on its cards open.
fn forms(run: &dyn Instance, view: &View, policy: &Policy) -> Vec<Form> {
    let mut forms = Vec::new();
    for buttons in view.gates.iter().filter_map(|card| card.buttons.as_ref()) {
        let (gate, revision) = (&buttons.ticket.gate, buttons.ticket.revision.0);
        for choice in &buttons.choices {
            let answers = [APPROVER, OPERATOR].map(|by| answer(by, gate, revision, &choice.id));
            forms.extend(answers.iter().find_map(|it| run.form(it, policy).ok()?));
        }
    }
    forms
}

fn texts_of_form(Form { title, submit, fields, .. }: Form) -> Vec<String> {
    assert!(fields.iter().all(|field| !field.hint.is_empty()), "a field has no hint: {fields:?}");
    let fields = fields.into_iter().flat_map(|it| [it.label, it.hint, it.value]);
    fields.chain([title, submit]).collect()
}

fn texts_of_view(View { title, step, outcome, notices, gates, .. }: View) -> Vec<String> {
    let texts = [title, step].into_iter().chain(outcome).chain(notices);
    texts
        .map(|it| korean().markdown(&it))
        .chain(gates.into_iter().flat_map(texts_of_card))
        .collect()
}

fn texts_of_card(card: Card) -> Vec<String> {
    assert_eq!(card.language, korean());
    let Card { title, remarks, body, changes, footer, buttons, .. } = card;
    let labels = buttons.into_iter().flat_map(|it| it.choices).map(|button| button.label);
    [title, Some(body), changes, footer]
        .into_iter()
        .flatten()
        .chain(remarks)
        .chain(labels)
        .collect()
}

fn texts_of_effect(effect: Effect) -> Vec<String> {
    match effect {
        Effect::Chat(
            ChatCall::PostCard(PostCard { card, .. }) | ChatCall::EditCard(EditCard { card, .. }),
        ) => texts_of_card(card),
        Effect::Chat(ChatCall::PostQrCode(call)) => vec![call.title],
        Effect::Forge(ForgeCall::CreateIssue(call)) => {
            vec![call.issue.title.clone(), call.issue.body.clone(), call.credit]
        }
        Effect::Forge(ForgeCall::OpenPull(call)) => vec![call.pull.title, call.pull.body],
        Effect::Forge(ForgeCall::UpdatePull(call)) => Vec::from_iter(call.receipt),
        Effect::Forge(ForgeCall::SetStatus(call)) => vec![call.description],
        Effect::Forge(ForgeCall::Comment(call)) => vec![call.body],
        Effect::Forge(ForgeCall::ReplyInThread(call)) => vec![call.body],
        Effect::Tracker(TrackerCall::AddTodo(call)) => vec![call.title, call.note],
        Effect::Sandbox(SandboxCall::WriteCode(call)) => {
            vec![crate::delivery::commit_message(&call.message, &Proposal::default(), &[])]
        }
        _ => Vec::new(),
    }
}

#[test]
fn only_english_that_nobody_has_supplied_is_found() {
    let mut twin = Twin::default();
    twin.supply(&Some("Export\norders"));
    let text = "Tollgate가 Export orders `make test` [PR](https://forge.test/pull) Some planning";
    assert_eq!(twin.english_in(text), ["Some", "planning"]);
}

#[test]
fn the_forms_of_requests_are_korean() {
    for kind in tollgate_events::spec::RequestKind::ALL {
        let params = crate::spec::Params::new(kind, "", [].into());
        for text in texts_of_form(crate::spec::request_form(&params, korean())) {
            assert_eq!(Twin::default().english_in(&text), [""; 0], "{text}");
        }
    }
}
