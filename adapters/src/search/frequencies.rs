//! How many texts of a collection use each term, and so how much a shared term says.
//!
//! Tantivy has such counts, but they include replaced issues until a merge, which in a small
//! repository is most of them, and re-ranking would look up thousands in every segment.

use std::collections::HashMap;

use super::analyser;
use super::profile::Profile;

/// A few texts say nothing about which words are rare, so every collection is counted as if it
/// also held this many others, half of which use each everyday word. Real counts soon dominate.
const IMAGINED_TEXTS: f32 = 100.0;

#[derive(Default)]
pub(super) struct Frequencies {
    texts: usize,
    texts_using: HashMap<String, usize>,
}

impl Frequencies {
    pub(super) fn add(&mut self, profile: &Profile) {
        self.texts += 1;
        for counted in &profile.terms {
            *self.texts_using.entry(counted.term.clone()).or_default() += 1;
        }
    }

    pub(super) fn remove(&mut self, profile: &Profile) {
        self.texts = self.texts.saturating_sub(1);
        for counted in &profile.terms {
            match self.texts_using.get_mut(&counted.term) {
                Some(count) if *count > 1 => *count -= 1,
                _ => drop(self.texts_using.remove(&counted.term)),
            }
        }
    }

    pub(super) fn knows(&self, term: &str) -> bool {
        self.texts_using.contains_key(term)
    }

    /// Inverse document frequency: about 1 for a term that every text uses, more for a rarer one.
    pub(super) fn rarity(&self, term: &str) -> f32 {
        let real = self.texts_using.get(term).copied().unwrap_or(0) as f32;
        let imagined = if analyser::is_everyday(term) { IMAGINED_TEXTS / 2.0 } else { 1.0 };
        1.0 + ((self.texts as f32 + IMAGINED_TEXTS) / (real + imagined)).ln()
    }
}
