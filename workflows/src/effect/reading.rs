//! What a conversation reads: code from the host's clones, and pages and designs.

use serde::{Deserialize, Serialize};
use tollgate_events::Digest;
use tollgate_events::conversation::{SeenFile, SourceRef};
use tollgate_events::forge::Repo;

/// Unless it says otherwise, each reads the default branch and gives a [`Reading`] in
/// `Output::Data`. What does not exist is a permanent failure.
#[derive(Clone, Debug, PartialEq)]
pub enum BrowseCall {
    /// For an extended regular expression, in any case. `path` is a folder, a glob or empty.
    Search { repos: Vec<Repo>, pattern: String, path: String },
    /// `path` is a folder, a glob or empty.
    List { repo: Repo, path: String },
    /// Numbered lines from this one on, which counts from 1.
    Read { repo: Repo, path: String, from: u64 },
    /// Gives `Output::Excerpts`, of the files that hold most of the terms.
    FindCode { repo: Repo, terms: Vec<String>, limit: usize },
    /// Gives a [`Release`](tollgate_events::conversation::Release).
    FindTag(Repo),
    /// Asks the forge itself for a branch or a tag, or with `None` for the default branch. Gives
    /// `{"git_ref", "commit"}`, or `Output::Absent`.
    Resolve { repo: Repo, git_ref: Option<String> },
}

/// Each gives a [`Reading`] in `Output::Data`. Somebody is waiting, so a rate limit of more than
/// some seconds is a permanent failure, which says when to ask again.
#[derive(Clone, Debug, PartialEq)]
pub enum LibraryCall {
    SearchPages(String),
    Read(SourceRef),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// Of a page or a design.
    pub title: String,
    /// For a model. It says itself what was left out.
    pub text: String,
    pub picture: Option<Digest>,
    pub files: Vec<SeenFile>,
}
