//! The part of the config that every workflow's decisions read. Replay never reads it.

use std::any::Any;

use tollgate_events::Spent;
use tollgate_events::forge::Repo;
use tollgate_events::run::Person;
use tollgate_text::Language;

use crate::Secrets;

/// The kinds of workflow have one policy that holds their own settings too. It implements this.
pub trait CorePolicy: Any + Send + Sync {
    fn budget(&self) -> &Budget;

    /// They are taken out of every input.
    fn secrets(&self) -> &Secrets;

    /// The ids of people and of groups.
    fn approvers(&self, repo: &Repo) -> &[String];

    /// Whether people may ask for work on the repository in this channel.
    fn is_open_to(&self, repo: &Repo, channel: &str) -> bool;

    fn language(&self, repo: Option<&Repo>) -> Language;

    fn is_approver(&self, repo: &Repo, person: &Person, groups: &[String]) -> bool {
        self.approvers(repo).iter().any(|id| *id == person.id || groups.contains(id))
    }
}

#[derive(Clone, Debug)]
pub struct Budget {
    pub request: Spent,
    pub daily: Spent,
}
