//! The part of the config that every workflow's decisions read. Replay never reads it.

use std::any::Any;

use tollgate_events::Spent;
use tollgate_events::forge::Repo;
use tollgate_events::run::{Person, Place};
use tollgate_text::Language;

use crate::Secrets;

pub const LOGIN_SIGN: char = '@';

/// The kinds of workflow have one policy that holds their own settings too. It implements this.
pub trait CorePolicy: Any + Send + Sync {
    fn budget(&self) -> &Budget;

    /// They are taken out of every input.
    fn secrets(&self) -> &Secrets;

    /// The ids of people and of groups in the chat, and logins on the forge after [`LOGIN_SIGN`].
    fn approvers(&self, repo: &Repo) -> &[String];

    /// Whether people may ask for work on the repository in this channel.
    fn is_open_to(&self, repo: &Repo, channel: &str) -> bool;

    fn language(&self, repo: Option<&Repo>) -> Language;

    /// Those who can decide in this place.
    fn approvers_in(&self, repo: &Repo, place: &Place) -> Vec<String> {
        let is_on_forge = matches!(place, Place::Issue { .. });
        let is_there = |id: &&String| id.starts_with(LOGIN_SIGN) == is_on_forge;
        self.approvers(repo).iter().filter(is_there).cloned().collect()
    }

    /// On the forge, `groups` has each listed login that stands for the person's account.
    fn is_approver(&self, repo: &Repo, person: &Person, groups: &[String]) -> bool {
        self.approvers(repo).iter().any(|id| *id == person.id || groups.contains(id))
    }
}

#[derive(Clone, Debug)]
pub struct Budget {
    pub request: Spent,
    pub daily: Spent,
}
