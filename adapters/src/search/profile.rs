//! A titled text as counted terms: all that the ranking knows of it.

use itertools::Itertools;

use super::{analyser, template};

/// A word in the title counts as this many in the body.
const TITLE_REPEATS: usize = 3;

/// What follows is nearly always a pasted log. The limits also bound the cost of a query.
const MAX_BODY_CHARS: usize = 10_000;
const MAX_TITLE_CHARS: usize = 500;

pub(super) struct Profile {
    /// Each distinct term with its count, in order of term.
    pub(super) terms: Vec<Counted>,
}

pub(super) struct Counted {
    pub(super) term: String,
    pub(super) count: usize,
    pub(super) in_title: bool,
}

impl Profile {
    pub(super) fn of_issue(title: &str, body: &str) -> Self {
        let title: String = title.chars().take(MAX_TITLE_CHARS).collect();
        let body: String = template::strip(body).chars().take(MAX_BODY_CHARS).collect();
        Self::of_text(&title, &body)
    }

    pub(super) fn of_text(title: &str, body: &str) -> Self {
        let in_title = analyser::terms(title).into_iter().map(|term| (term, true));
        let in_body = analyser::terms(body).into_iter().map(|term| (term, false));
        let mut uses: Vec<(String, bool)> = in_title.chain(in_body).collect();
        uses.sort_unstable();
        let terms = uses.chunk_by(|a, b| a.0 == b.0).filter_map(|uses| {
            let count = uses.iter().map(|(_, title)| if *title { TITLE_REPEATS } else { 1 }).sum();
            // `true` sorts last.
            let (term, in_title) = uses.last()?.clone();
            Some(Counted { term, count, in_title })
        });
        Self { terms: terms.collect() }
    }

    /// The stored form, such as `csv t4 row b1`, which spares a query analysing its candidates.
    pub(super) fn encode(&self) -> String {
        let mut entries = self.terms.iter().map(|Counted { term, count, in_title }| {
            format!("{term} {}{count}", if *in_title { 't' } else { 'b' })
        });
        entries.join(" ")
    }

    pub(super) fn decode(stored: &str) -> Option<Self> {
        let mut fields = stored.split_ascii_whitespace();
        let mut terms = Vec::new();
        while let Some(term) = fields.next() {
            let (place, count) = fields.next()?.split_at_checked(1)?;
            let (count, in_title) = (count.parse().ok()?, place == "t");
            terms.push(Counted { term: term.to_owned(), count, in_title });
        }
        Some(Self { terms })
    }
}
