//! How alike two texts are, from 0 to 1: the cosine of their TF-IDF vectors.

use std::collections::HashMap;

use super::frequencies::Frequencies;
use super::profile::{Counted, Profile};

/// The similarity from which an issue is worth showing to a person without a model's opinion.
pub(crate) const LIKELY: f32 = 0.3;

/// The titles are also compared alone, so that a long log or specification under one of them
/// cannot drown their agreement.
const TITLE_SHARE: f32 = 0.25;

/// A query, weighed once for comparison with many texts.
pub(super) struct Likeness<'a> {
    frequencies: &'a Frequencies,
    weights: HashMap<&'a str, Weight>,
    squares: Weight,
}

/// One number for the whole text and one for its title alone.
#[derive(Clone, Copy, Default)]
struct Weight {
    whole: f32,
    title: f32,
}

impl Weight {
    fn of(counted: &Counted, frequencies: &Frequencies) -> Self {
        let rarity = frequencies.rarity(&counted.term);
        let whole = (1.0 + (counted.count as f32).ln()) * rarity;
        Self { whole, title: if counted.in_title { rarity } else { 0.0 } }
    }

    fn add_product(&mut self, a: Self, b: Self) {
        self.whole += a.whole * b.whole;
        self.title += a.title * b.title;
    }
}

impl<'a> Likeness<'a> {
    pub(super) fn to(query: &'a Profile, frequencies: &'a Frequencies) -> Self {
        let mut weights = HashMap::new();
        let mut squares = Weight::default();
        for counted in &query.terms {
            let weight = Weight::of(counted, frequencies);
            squares.add_product(weight, weight);
            weights.insert(counted.term.as_str(), weight);
        }
        Self { frequencies, weights, squares }
    }

    pub(super) fn of(&self, text: &Profile) -> f32 {
        let (mut shared, mut squares) = (Weight::default(), Weight::default());
        for counted in &text.terms {
            let weight = Weight::of(counted, self.frequencies);
            squares.add_product(weight, weight);
            if let Some(in_query) = self.weights.get(counted.term.as_str()) {
                shared.add_product(weight, *in_query);
            }
        }
        let whole = cosine(shared.whole, squares.whole, self.squares.whole).unwrap_or(0.0);
        let title = cosine(shared.title, squares.title, self.squares.title).unwrap_or(whole);
        (1.0 - TITLE_SHARE) * whole + TITLE_SHARE * title
    }

    /// The query's weightiest terms among those that some text uses.
    pub(super) fn key_terms(&self, limit: usize) -> Vec<(&'a str, f32)> {
        let known = self.weights.iter().filter(|(term, _)| self.frequencies.knows(term));
        let mut terms: Vec<_> = known.map(|(term, weight)| (*term, weight.whole)).collect();
        terms.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(b.0)));
        terms.truncate(limit);
        terms
    }
}

/// `None` when either side has no terms.
fn cosine(shared: f32, squares_a: f32, squares_b: f32) -> Option<f32> {
    let lengths = (squares_a * squares_b).sqrt();
    (lengths > 0.0).then(|| (shared / lengths).min(1.0))
}
