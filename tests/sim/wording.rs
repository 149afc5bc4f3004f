//! Reading what Tollgate shows, in whichever language the run has. In Korean, every English phrase
//! has to have come from outside: from a person, a service or the config.

use std::collections::BTreeSet;
use std::fmt::Debug;

use tollgate_workflows::card::{Card, Form};
use tollgate_workflows::{Language, Text};

use crate::world::World;

/// Stands for any value of a message's argument.
pub(crate) const ANY: &str = "…ANY…";

/// The JSON parser says this of an unusable reply, and Tollgate quotes it as it does a service.
const PARSER_WORDS: &str = "unknown field, missing field, expected one of";

pub(crate) struct Wording {
    /// Each pair of English words that has come from outside.
    outside: BTreeSet<String>,
}

impl Default for Wording {
    fn default() -> Self {
        Self { outside: word_pairs(PARSER_WORDS).collect() }
    }
}

/// Whether the message is in what is shown, as plain text or as Markdown.
pub(crate) fn shows(shown: &str, message: &Text, language: Language) -> bool {
    language.plain(message).split(ANY).all(|part| shown.contains(part))
}

fn word_pairs(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_ascii_alphabetic() && c != ' ').flat_map(|phrase| {
        let words = Vec::from_iter(phrase.split_whitespace());
        Vec::from_iter(words.windows(2).map(|pair| pair.join(" ")))
    })
}

/// The Markdown without its code, which is a command, a name or the output of a program.
fn prose(markdown: &str) -> String {
    let outside_blocks = markdown.split("```").step_by(2);
    Vec::from_iter(outside_blocks.flat_map(|text| text.split('`').step_by(2))).join("\n")
}

impl World {
    fn is_english(&self) -> bool {
        self.language == Language::default()
    }

    pub(crate) fn note_outside_words(&mut self, value: &impl Debug) {
        if !self.is_english() {
            self.wording.outside.extend(word_pairs(&format!("{value:?}")));
        }
    }

    pub(crate) fn check_card(&mut self, card: &Card) {
        if card.language != self.language {
            self.violate(format!("a card is in the run's language: {card:?}"));
        }
        if !self.is_english() {
            self.count("Korean card");
        }
        let buttons = card.buttons.iter().flat_map(|it| &it.choices).map(|button| &button.label);
        let picks = card.buttons.iter().flat_map(|it| &it.picks).map(|pick| &pick.label);
        let texts = card.title.iter().chain(&card.remarks).chain([&card.body]).chain(&card.changes);
        texts
            .chain(&card.footer)
            .chain(buttons)
            .chain(picks)
            .for_each(|text| self.check_wording(text));
    }

    pub(crate) fn check_form(&mut self, form: &Form) {
        let fields = form.fields.iter().flat_map(|field| [&field.label, &field.hint]);
        fields.chain([&form.title, &form.submit]).for_each(|text| self.check_wording(text));
    }

    pub(crate) fn check_text(&mut self, text: &Text) {
        self.check_wording(&self.language.markdown(text));
    }

    pub(crate) fn check_wording(&mut self, markdown: &str) {
        if self.is_english() {
            return;
        }
        let prose = prose(markdown);
        // A text that was cut short ends in the start of a pair.
        let outside = &self.wording.outside;
        let is_outside =
            |pair: &String| outside.contains(pair) || outside.iter().any(|it| it.starts_with(pair));
        let english = word_pairs(&prose).find(|pair| !is_outside(pair));
        // A missing message shows its id, as in `gate_open`, and a missing argument its name.
        let is_id = |word: &&str| {
            word.contains('_') && word.chars().all(|c| c.is_ascii_lowercase() || "_\\".contains(c))
        };
        let missing = prose.split_whitespace().find(|word| is_id(word) || word.contains("{$"));
        if let Some(found) = english.or(missing.map(String::from)) {
            self.violate(format!("Tollgate speaks only Korean: “{found}” in {markdown:?}"));
        }
    }
}
