//! Finds English in text that should be Korean.

use std::collections::BTreeSet;

/// It knows which English is allowed, such as names and what people have typed.
#[derive(Clone)]
pub struct EnglishDetector {
    unit: Unit,
    allowed: BTreeSet<String>,
}

#[derive(Clone, Copy)]
enum Unit {
    Word,
    Pair,
}

impl EnglishDetector {
    /// Finds each word of three letters or more. A name such as `sha256` or `a_b` is no word.
    pub fn of_words() -> Self {
        Self { unit: Unit::Word, allowed: BTreeSet::new() }
    }

    /// Finds each two words that have only spaces between them.
    pub fn of_pairs() -> Self {
        Self { unit: Unit::Pair, allowed: BTreeSet::new() }
    }

    pub fn allow(&mut self, text: &str) {
        self.allowed.extend(self.unit.split(text));
    }

    pub fn find(&self, text: &str) -> Vec<String> {
        self.unit.split(text).into_iter().filter(|found| !self.allows(found)).collect()
    }

    fn allows(&self, found: &String) -> bool {
        match self.unit {
            Unit::Word => self.allowed.contains(found),
            // A text that was cut short ends in the start of a pair.
            Unit::Pair => self
                .allowed
                .range::<String, _>(found..)
                .next()
                .is_some_and(|it| it.starts_with(found)),
        }
    }
}

impl Unit {
    fn split(self, text: &str) -> Vec<String> {
        match self {
            Self::Word => text
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .filter(|it| it.len() > 2 && it.chars().all(|c| c.is_ascii_alphabetic()))
                .map(String::from)
                .collect(),
            Self::Pair => text
                .split(|c: char| !c.is_ascii_alphabetic() && c != ' ')
                .flat_map(|phrase| {
                    let words = Vec::from_iter(phrase.split_whitespace());
                    Vec::from_iter(words.windows(2).map(|pair| pair.join(" ")))
                })
                .collect(),
        }
    }
}

/// The Markdown without its code, which is a command, a name or the output of a program.
pub fn without_code(markdown: &str) -> String {
    let outside_blocks = markdown.split("```").step_by(2);
    Vec::from_iter(outside_blocks.flat_map(|text| text.split('`').step_by(2))).join("\n")
}
