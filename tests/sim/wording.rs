//! Reading what Tollgate shows, in whichever language the run has. In Korean, every English phrase
//! has to have come from outside: from a person, a service or the config.

use std::fmt::Debug;

use tollgate_cases::{EnglishDetector, without_code};
use tollgate_workflows::card::{Card, Form};
use tollgate_workflows::{Language, Text};

use crate::world::World;

/// Stands for any value of a message's argument.
pub(crate) const ANY: &str = "…ANY…";

/// The JSON parser says this of an unusable reply, and Tollgate quotes it as it does a service.
const PARSER_WORDS: &str = "unknown field, missing field, expected one of";

pub(crate) struct Wording {
    /// It allows each pair of English words that has come from outside.
    detector: EnglishDetector,
}

impl Default for Wording {
    fn default() -> Self {
        let mut detector = EnglishDetector::of_pairs();
        detector.allow(PARSER_WORDS);
        Self { detector }
    }
}

/// Whether the message is in what is shown, as plain text or as Markdown.
pub(crate) fn shows(shown: &str, message: &Text, language: Language) -> bool {
    language.plain(message).split(ANY).all(|part| shown.contains(part))
}

impl World {
    fn is_english(&self) -> bool {
        self.language == Language::default()
    }

    pub(crate) fn note_outside_words(&mut self, value: &impl Debug) {
        if !self.is_english() {
            // A card shows some texts on one line.
            let text = format!("{value:?}");
            self.wording.detector.allow(&text);
            self.wording.detector.allow(&text.replace("\\n", " "));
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
        let prose = without_code(markdown);
        let english = self.wording.detector.find(&prose).into_iter().next();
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
