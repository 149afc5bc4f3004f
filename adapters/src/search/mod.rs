//! Text search with no model: similar issues, a glossary's best sections, a file's best lines.
//!
//! `analyser` turns text into terms, `profile` counts them, `likeness` compares two profiles and
//! `index` keeps the issues. Everything here is synchronous, and none of it may know about a
//! forge, a workflow or the network. `docs/similar-issues.md` explains the ranking.

mod abridge;
mod analyser;
mod cjk;
mod contexts;
mod directory;
mod error;
mod evaluate;
mod frequencies;
mod identifiers;
mod index;
mod likeness;
mod outline;
mod profile;
mod recency;
mod sections;
mod store;
mod template;
mod window;

#[cfg(test)]
mod tests;

pub use error::SearchError;
pub use evaluate::{Recall, evaluate_similar};
pub(crate) use index::{Hit, IndexedIssue, IssueIndex};
pub(crate) use likeness::LIKELY;
pub(crate) use sections::{Cut, cut_to_best_sections};
pub(crate) use window::{Window, best_window};
