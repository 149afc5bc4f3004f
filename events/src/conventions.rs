//! What a base branch says of commit messages and the titles of pull requests.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conventions {
    /// The host checks these.
    pub rules: Vec<CommitRule>,
    /// A linter's config and what a guide says of commits, by path. They are for the agent.
    pub sources: BTreeMap<String, String>,
    /// The subjects of the latest commits, newest first.
    pub subjects: Vec<String>,
}

/// The header is a message's first line, and the subject is what follows its type and scope.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommitRule {
    /// The header has the form `type(scope): subject`, with or without the scope.
    Conventional,
    Types(Vec<String>),
    Scopes(Vec<String>),
    NeedsScope,
    NoScope,
    LowerCaseScope,
    MaxHeader(u64),
    MaxSubject(u64),
    LowerCaseStart,
    UpperCaseStart,
    AllLowerCase,
    NoFullStop,
    NeedsBody,
    MaxBodyLine(u64),
}
