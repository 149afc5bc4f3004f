//! An issue's comments as a chat: the forge's calls that show a card there.

use tollgate_events::forge::Repo;
use tollgate_events::run::Posted;

use crate::card::Card;

#[derive(Clone, Debug)]
pub struct PostIssueCard {
    pub repo: Repo,
    pub number: u64,
    pub card: IssueCard,
}

/// A card that waits for a decision is never edited, so that any edit of it is somebody else's. If
/// it has to change, the call gives [`Edited::Gone`](super::Edited::Gone), and a new one is posted.
#[derive(Clone, Debug)]
pub struct EditIssueCard {
    pub repo: Repo,
    pub number: u64,
    pub message: Posted,
    pub card: IssueCard,
}

/// Only the forge knows who can read the issue at this moment.
#[derive(Clone, Debug)]
pub struct IssueCard {
    pub private: Card,
    /// It has no output of a command, no path on the server and no spend.
    pub public: Card,
}
