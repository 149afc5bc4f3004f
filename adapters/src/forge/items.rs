//! Issues and pull requests as pipelines see them, whichever forge lists them.

use std::sync::LazyLock;

use regex::Regex;
use tollgate_events::{Timestamp, WorkflowId};
use tollgate_workflows::effect::{Listed, PullFile, PullView, Query, State};
use tollgate_workflows::markdown::{clip, compile};
use tollgate_workflows::{Text, text};

const MAX_LISTED_BODY_CHARS: usize = 4_000;
const MAX_FILES: usize = 1_000;

static MARKER: LazyLock<Regex> = LazyLock::new(|| compile(r"\s*<!-- tollgate:([^\s/]+)\S* -->"));

/// Its times are by the forge's clock.
#[derive(Clone)]
pub struct Item {
    /// Its body is as the forge stores it, with our marker.
    pub listed: Listed,
    pub created: Timestamp,
    pub updated: Timestamp,
    /// This is when it was merged or last closed. It is `None` if it is open, or the forge does not
    /// know.
    pub ended: Option<Timestamp>,
    /// It is a pull request whose branch is in another repository.
    pub is_from_fork: bool,
}

pub struct Listing {
    /// The item that changed last comes first.
    pub items: Vec<Item>,
    /// This is the time of the latest change that the forge showed, even to an item that the query
    /// left out.
    pub as_of: Timestamp,
    /// Each of these names a file of the local forge that had to be left out, and says why.
    pub unreadable: Vec<Text>,
}

pub(crate) struct Diff {
    pub(crate) files: Vec<PullFile>,
    pub(crate) text: String,
    pub(crate) is_whole: bool,
}

impl Item {
    pub fn fits(&self, query: &Query) -> bool {
        let Listed { state, labels, .. } = &self.listed;
        let merged = self.ended.filter(|_| query.state == Some(State::Merged));
        let in_state = match query.state {
            Some(State::Closed) => *state != State::Open,
            wanted => wanted.is_none_or(|wanted| wanted == *state),
        };
        in_state
            && query.labels.iter().all(|wanted| among(labels, wanted))
            && query.since.is_none_or(|since| merged.unwrap_or(self.updated) >= since)
    }

    /// Gives the workflow that wrote it. Anybody can copy a marker, so it counts only in our own
    /// items.
    pub(super) fn cause(&self) -> Option<WorkflowId> {
        let marker = MARKER.captures_iter(&self.listed.body).last().filter(|_| self.listed.ours)?;
        marker.get(1)?.as_str().parse().ok()
    }

    pub(super) fn summary(self) -> Listed {
        let whole = self.without_marker();
        Listed { body: clip(&whole.body, MAX_LISTED_BODY_CHARS), ..whole }
    }

    pub(super) fn with_diff(self, diff: Diff, max_chars: usize) -> PullView {
        let Diff { mut files, text, is_whole } = diff;
        let truncated =
            !is_whole || files.len() > MAX_FILES || text.chars().nth(max_chars).is_some();
        files.truncate(MAX_FILES);
        let diff = text.chars().take(max_chars).collect();
        PullView { pull: self.without_marker(), files, diff, truncated }
    }

    fn without_marker(self) -> Listed {
        let body = without_markers(&self.listed.body);
        Listed { body, ..self.listed }
    }
}

/// The hidden comment by which Tollgate finds again what it has written.
pub(super) fn as_marker(name: &str) -> String {
    format!("<!-- tollgate:{name} -->")
}

pub(super) fn without_markers(text: &str) -> String {
    MARKER.replace_all(text, "").replace("\r\n", "\n")
}

pub(crate) fn has_marker(text: &str) -> bool {
    MARKER.is_match(text)
}

/// Compares labels and other names in which forges ignore case.
pub(crate) fn same(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

pub(crate) fn among(names: &[String], name: &str) -> bool {
    names.iter().any(|it| same(it, name))
}

/// Gives the labels that an item has to get, and those that it has to lose. A label that is in both
/// `add` and `remove` is added.
pub(crate) fn label_changes<'a>(
    has: &'a [String],
    add: &'a [String],
    remove: &[String],
) -> (Vec<&'a str>, Vec<&'a str>) {
    let new = add.iter().filter(|label| !among(has, label));
    let old = has.iter().filter(|label| among(remove, label) && !among(add, label));
    (new.map(String::as_str).collect(), old.map(String::as_str).collect())
}

/// Names the wanted labels that a new issue has not got.
pub(crate) fn dropped_labels(wanted: &[String], has: &[String]) -> Vec<Text> {
    wanted.iter().filter(|it| !among(has, it)).map(|name| text!(forge_label, name)).collect()
}

/// Formats the time for a forge's own filter, in whole seconds. Gives `None` if that would leave
/// nothing out.
pub(crate) fn changed_since(query: &Query) -> Option<String> {
    let second = i64::try_from(query.since?.0 / 1000).ok().filter(|second| *second > 0)?;
    Some(jiff::Timestamp::from_second(second).ok()?.to_string())
}

/// Writes one file's part of a diff. Its `hunks` are empty if it is binary, or too large to be
/// shown.
pub(crate) fn patch(old: &str, new: &str, is_new: bool, is_deleted: bool, hunks: &str) -> String {
    let from = if is_new { "/dev/null".into() } else { format!("a/{old}") };
    let to = if is_deleted { "/dev/null".into() } else { format!("b/{new}") };
    match hunks.trim_end_matches('\n') {
        "" => format!("diff --git a/{old} b/{new}\n"),
        hunks => format!("diff --git a/{old} b/{new}\n--- {from}\n+++ {to}\n{hunks}\n"),
    }
}

pub(crate) fn timestamp(time: jiff::Timestamp) -> Timestamp {
    Timestamp(time.as_millisecond().try_into().unwrap_or_default())
}
