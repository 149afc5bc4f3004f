//! Scripts in which spaces do not delimit words. Overlapping pairs of characters stand in for
//! words: two texts that share a word share its pairs, and no dictionary is needed.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::analyser::listed;

static KOREAN_ENDINGS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| listed(include_str!("words/korean-endings.txt")).collect());

const LONGEST_ENDING_SYLLABLES: usize = 5;

/// Chinese particles and pronouns. A pair that includes one seldom is a word.
const CHINESE_GRAMMAR: &str = "的了是在和与與也都就把被我你他们們这這那吗嗎呢吧";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Script {
    Han,
    Hangul,
    Hiragana,
    Katakana,
}

impl Script {
    pub(super) fn of(c: char) -> Option<Self> {
        match c {
            '\0'..'\u{3005}' => None,
            '\u{3005}'..='\u{3007}'
            | '\u{3400}'..='\u{4DBF}'
            | '\u{4E00}'..='\u{9FFF}'
            | '\u{F900}'..='\u{FAFF}'
            | '\u{20000}'..='\u{323AF}' => Some(Self::Han),
            '\u{AC00}'..='\u{D7A3}' => Some(Self::Hangul),
            '\u{3041}'..='\u{309F}' => Some(Self::Hiragana),
            // U+30FB, the dot between two words, is left out.
            '\u{30A1}'..='\u{30FA}' | '\u{30FC}'..='\u{30FF}' => Some(Self::Katakana),
            _ => None,
        }
    }
}

/// Appends the terms of a run of characters in one script.
pub(super) fn split(run: &[char], script: Script, words: &mut Vec<String>) {
    match script {
        Script::Hangul => split_korean(run, words),
        // Many words are a single character.
        Script::Han if run.len() > 1 => {
            words.extend(run.iter().map(char::to_string));
            pairs(run, words);
        }
        // A lone hiragana is a particle or an inflection.
        Script::Hiragana if run.len() == 1 => {}
        Script::Han | Script::Hiragana | Script::Katakana => pairs(run, words),
    }
}

/// Whether a term is more likely grammar than subject matter.
pub(super) fn is_grammar(term: &str) -> bool {
    !term.is_ascii()
        && term
            .chars()
            .any(|c| Script::of(c) == Some(Script::Hiragana) || CHINESE_GRAMMAR.contains(c))
}

fn split_korean(word: &[char], words: &mut Vec<String>) {
    let stem_length = (word.len().saturating_sub(LONGEST_ENDING_SYLLABLES)..word.len())
        .find(|at| KOREAN_ENDINGS.contains(String::from_iter(&word[*at..]).as_str()))
        .unwrap_or(word.len());
    // The stem is empty for a particle attached to a Latin word, as in `CSV로`.
    pairs(&word[..stem_length], words);
    // `앱이` is a noun and a particle, `회의` is one noun, and only a dictionary could tell.
    if word.len() == 2 && stem_length == 1 {
        pairs(word, words);
    }
}

fn pairs(run: &[char], words: &mut Vec<String>) {
    match run {
        [only] => words.push(only.to_string()),
        _ => words.extend(run.windows(2).map(String::from_iter)),
    }
}
