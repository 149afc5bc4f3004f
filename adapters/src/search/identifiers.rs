//! Words of spaced scripts. An identifier yields its parts, so that prose matches it, and also
//! itself, so that the very same name or version number counts for more than its parts.

use unicode_normalization::char::is_combining_mark;

/// Appends the words of `text`, in lower case.
pub(super) fn split(text: &[char], words: &mut Vec<String>) {
    for compound in text.split(|c| !is_word_char(*c) && !is_joiner(*c)) {
        let pieces: Vec<&[char]> =
            compound.split(|c| is_joiner(*c)).filter(|piece| !piece.is_empty()).collect();
        if pieces.len() > 1 {
            words.push(lower(&pieces.join(&'.')));
        }
        for piece in pieces {
            split_camel_case(piece, words);
        }
    }
}

fn split_camel_case(word: &[char], words: &mut Vec<String>) {
    let mut start = 0;
    for at in 1..word.len() {
        if starts_hump(word, at) {
            words.push(lower(&word[start..at]));
            start = at;
        }
    }
    if start > 0 {
        words.push(lower(&word[start..]));
    }
    words.push(lower(word));
}

fn starts_hump(word: &[char], at: usize) -> bool {
    if !word[at].is_uppercase() {
        return false;
    }
    if !word[at - 1].is_uppercase() {
        return true;
    }
    // After an acronym: `HTTPServer` has two words, but `URLs` is a plural.
    let is_lower = |at: usize| word.get(at).is_some_and(|c| c.is_lowercase());
    is_lower(at + 1) && is_lower(at + 2)
}

fn is_word_char(c: char) -> bool {
    // A variation selector is a combining mark too, but belongs to the emoji before it.
    c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(c) && c < '\u{FE00}')
}

fn is_joiner(c: char) -> bool {
    c == '.' || c == '_'
}

fn lower(word: &[char]) -> String {
    word.iter().collect::<String>().to_lowercase()
}
