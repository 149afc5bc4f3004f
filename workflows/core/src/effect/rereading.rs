//! Reading a delivery's issues and its pull request again, just before a step spends or publishes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tollgate_events::forge::{Issue, Repo};
use tollgate_events::run::Person;
use tollgate_events::{Digest, Text};

use super::{PullState, ReadPull};

#[derive(Clone, Debug)]
pub struct LookAgain {
    pub repo: Repo,
    pub issues: Vec<Issue>,
    /// The ids of the material that the caller has. With `None`, it wants no material.
    pub material: Option<BTreeSet<String>>,
    /// The open pull request. If that has ended, nothing else is read.
    pub pull: Option<ReadPull>,
    /// With `None`, the caller does not care.
    pub is_public: Option<bool>,
    /// As in [`FollowRules`].
    pub approvers: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ForgeNews {
    PullEnded(PullState),
    /// The issue with this number was deleted or transferred, and there is no pull request yet.
    Deleted(u64),
    /// Each part has only what differs.
    Changes {
        issues: Vec<Issue>,
        material: Vec<Material>,
        is_public: Option<bool>,
    },
}

/// Something that belongs to an issue beside its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Material {
    /// It is a stored format, and changes when a comment is edited.
    pub id: String,
    pub content: MaterialContent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum MaterialContent {
    /// A member's.
    Comment {
        id: String,
        by: Person,
        text: String,
    },
    Picture {
        address: String,
        picture: Digest,
    },
    /// Another issue that it refers to.
    Reference(Issue),
    /// A comment by somebody who has no write access.
    Outsiders,
    /// It says what could not be read, and why.
    Unread(Text),
}

/// Whether the two ask for the same. Ticking a box or adding an empty line changes nothing.
pub fn asks_the_same(issue: &Issue, other: &Issue) -> bool {
    let lines = |it: &Issue| {
        let text = format!("{}\n{}", it.title, it.body).replace("[x]", "[ ]").replace("[X]", "[ ]");
        Vec::from_iter(
            text.lines().map(str::trim_end).filter(|it| !it.is_empty()).map(String::from),
        )
    };
    lines(issue) == lines(other)
}
