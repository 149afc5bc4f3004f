//! Text to terms. Issues, requests and glossaries all go through here, so that they can match.

use std::collections::HashSet;
use std::sync::LazyLock;

use tantivy::tokenizer::{
    Language, Stemmer, TokenFilter, TokenStream, Tokenizer, WhitespaceTokenizer,
};
use unicode_normalization::UnicodeNormalization;

use super::cjk::{self, Script};
use super::identifiers;

/// Raise this whenever an issue would get other terms or counts (here, or in `cjk`,
/// `identifiers`, `template` or `profile`): an index of another version is rebuilt.
pub(super) const VERSION: u32 = 1;

/// Anything longer is encoded data, not a name.
const MAX_TERM_BYTES: usize = 80;

static STOP_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| listed(include_str!("words/stop.txt")).collect());

static EVERYDAY_TERMS: LazyLock<HashSet<String>> =
    LazyLock::new(|| listed(include_str!("words/everyday.txt")).flat_map(terms).collect());

/// The terms of a text, repeats included. No term contains white space.
pub(super) fn terms(text: &str) -> Vec<String> {
    let chars: Vec<char> =
        if text.is_ascii() { text.chars().collect() } else { text.nfkc().collect() };
    let mut words = Vec::new();
    for run in chars.chunk_by(|a, b| Script::of(*a) == Script::of(*b)) {
        match run.first().copied().and_then(Script::of) {
            Some(script) => cjk::split(run, script, &mut words),
            None => identifiers::split(run, &mut words),
        }
    }
    words.retain(|word| word.len() <= MAX_TERM_BYTES && !STOP_WORDS.contains(word.as_str()));
    stems(&words.join(" "))
}

/// Whether any project's issues would be full of this term.
pub(super) fn is_everyday(term: &str) -> bool {
    EVERYDAY_TERMS.contains(term) || cjk::is_grammar(term)
}

fn stems(words: &str) -> Vec<String> {
    let mut stemmer = Stemmer::new(Language::English).transform(WhitespaceTokenizer::default());
    let mut stems = Vec::new();
    stemmer.token_stream(words).process(&mut |token| stems.push(token.text.clone()));
    stems
}

pub(super) fn listed(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace)
}
