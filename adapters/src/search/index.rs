//! One repository's issues, and the shortlist of those most like a request.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::error::SearchError;
use super::frequencies::Frequencies;
use super::likeness::Likeness;
use super::profile::Profile;
use super::recency::Recency;
use super::store::{Record, Store};

const EXCERPT_CHARS: usize = 600;

/// How many of a request's terms retrieve candidates, and how many candidates are re-ranked.
const QUERY_TERMS: usize = 100;
const CANDIDATES: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct IndexedIssue {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub url: String,
    pub open: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Hit {
    pub number: u64,
    pub title: String,
    /// The start of the body.
    pub excerpt: String,
    pub url: String,
    pub open: bool,
    /// Likeness of the text alone, from 0 to 1. A shortlist's order also counts recency.
    pub similarity: f32,
}

/// Keep one per folder: it holds statistics in memory, which another writer would outdate.
pub(crate) struct IssueIndex {
    store: Store,
    frequencies: Frequencies,
    recency: Recency,
}

impl IssueIndex {
    /// Opens or creates the index in a folder that holds nothing else. One that is damaged or of
    /// another version is wiped; it then has no cursor, so the next sync fills it again.
    pub(crate) fn open(dir: &Path) -> Result<Self, SearchError> {
        let unusable = |error: std::io::Error| SearchError::Folder {
            dir: dir.to_owned(),
            reason: error.to_string(),
        };
        fs::create_dir_all(dir).map_err(unusable)?;
        if fs::read_dir(dir).map_err(unusable)?.next().is_some() {
            match Store::open(dir).and_then(Self::load) {
                Ok(index) => return Ok(index),
                Err(error) => {
                    tracing::warn!(dir = %dir.display(), ?error, "rebuilding the issue index");
                }
            }
            fs::remove_dir_all(dir).and_then(|()| fs::create_dir_all(dir)).map_err(unusable)?;
        }
        Self::load(Store::create(dir)?)
    }

    pub(crate) fn in_memory() -> Result<Self, SearchError> {
        Self::load(Store::in_memory()?)
    }

    fn load(store: Store) -> Result<Self, SearchError> {
        let mut frequencies = Frequencies::default();
        let mut numbers = Vec::new();
        store.for_each(|record| {
            frequencies.add(&record.profile);
            numbers.push(record.number);
        })?;
        let mut recency = Recency::default();
        recency.extend(numbers);
        Ok(Self { store, frequencies, recency })
    }

    /// What the last `upsert` was given.
    pub(crate) fn cursor(&self) -> Option<String> {
        self.store.cursor.clone()
    }

    /// Adds the issues, replacing those of the same numbers, and moves the cursor, all or nothing.
    pub(crate) fn upsert(
        &mut self,
        issues: &[IndexedIssue],
        cursor: &str,
    ) -> Result<(), SearchError> {
        if issues.is_empty() && self.store.cursor.as_deref() == Some(cursor) {
            return Ok(());
        }
        // An issue that is edited during a listing appears in it twice. The later one wins.
        let latest: BTreeMap<u64, &IndexedIssue> =
            issues.iter().map(|issue| (issue.number, issue)).collect();
        let records: Vec<Record> = latest.values().copied().map(record).collect();
        let known = latest.keys().copied().filter(|number| self.recency.contains(*number));
        let replaced = self.store.get(&Vec::from_iter(known))?;

        self.store.commit(&records, &[], cursor)?;

        replaced.iter().for_each(|old| self.frequencies.remove(&old.profile));
        records.iter().for_each(|new| self.frequencies.add(&new.profile));
        // An issue that is listed without its text has been hidden or moved.
        let is_hidden =
            |old: &Record| latest.get(&old.number).is_some_and(|it| it.title.is_empty());
        let has_hidden = replaced.iter().any(|old| !old.title.is_empty() && is_hidden(old));
        self.recency.extend(latest.into_keys());
        if has_hidden { self.store.purge() } else { Ok(()) }
    }

    /// In ascending order.
    pub(crate) fn numbers(&self) -> &[u64] {
        self.recency.numbers()
    }

    /// Afterwards no file holds the text of these issues, nor an earlier text of any other.
    pub(crate) fn remove(&mut self, numbers: &[u64]) -> Result<(), SearchError> {
        let removed = self.store.get(numbers)?;
        if let Some(cursor) = self.cursor().filter(|_| !removed.is_empty()) {
            self.store.commit(&[], numbers, &cursor)?;
        }
        removed.iter().for_each(|old| self.frequencies.remove(&old.profile));
        self.recency.remove(numbers);
        self.store.purge()
    }

    /// At most `limit` issues that share a term with the request, best first.
    pub(crate) fn shortlist(
        &self,
        title: &str,
        body: &str,
        limit: usize,
    ) -> Result<Vec<Hit>, SearchError> {
        let request = Profile::of_issue(title, body);
        let likeness = Likeness::to(&request, &self.frequencies);
        let terms = likeness.key_terms(QUERY_TERMS);
        let candidates = self.store.candidates(&terms, &self.recency, CANDIDATES.max(limit))?;
        let hit = |Record { number, title, excerpt, url, open, profile }| Hit {
            number,
            title,
            excerpt,
            url,
            open,
            similarity: likeness.of(&profile),
        };
        let mut hits = Vec::from_iter(candidates.into_iter().map(hit));
        let score = |hit: &Hit| hit.similarity * self.recency.factor(hit.number);
        hits.sort_by(|a, b| score(b).total_cmp(&score(a)).then(b.number.cmp(&a.number)));
        hits.truncate(limit);
        Ok(hits)
    }
}

fn record(issue: &IndexedIssue) -> Record {
    Record {
        number: issue.number,
        title: issue.title.clone(),
        excerpt: issue.body.chars().take(EXCERPT_CHARS).collect(),
        url: issue.url.clone(),
        open: issue.open,
        profile: Profile::of_issue(&issue.title, &issue.body),
    }
}
