//! An issue's comments as a chat. `outbound` shows a workflow's cards there, and `inbox` polls for
//! what approvers write. No code here decides a gate: it only says who has answered which card.

mod card;
pub(super) mod command;
mod decisions;
mod doctor;
pub(super) mod inbox;
pub(super) mod outbound;

pub use doctor::check_approvers;

use async_trait::async_trait;
use tollgate_events::Timestamp;
use tollgate_workflows::effect::{Acknowledge, Fallible, IssueAction, Topic};

use super::history::HistoryEvent;
use super::{Account, ForgeAdapter, ForgeApi, Post};

/// What the inbox needs from a forge. Every hosted one has this through its adapter.
#[async_trait]
pub trait IssueChat: Send + Sync {
    async fn own_account(&self) -> Fallible<Account>;
    async fn account_id(&self, login: &str) -> Fallible<Option<u64>>;
    async fn is_member(&self, repo: &str, account: &Account) -> Fallible<bool>;
    /// Oldest first.
    async fn posts(&self, repo: &str, issue: u64) -> Fallible<Vec<Post>>;
    async fn is_edited(&self, post: &Post) -> Fallible<bool>;
    /// The last time that somebody has set this label.
    async fn labelling(&self, repo: &str, issue: u64, label: &str) -> Fallible<Option<Labelling>>;
    async fn post(&self, repo: &str, issue: u64, body: &str) -> Fallible<()>;
    async fn replace(&self, repo: &str, issue: u64, post: u64, body: &str) -> Fallible<()>;
    async fn acknowledge(&self, call: &Acknowledge) -> Fallible<()>;
}

pub struct Labelling {
    pub id: u64,
    pub by: Option<Account>,
    pub at: Timestamp,
}

#[async_trait]
impl<F: ForgeApi> IssueChat for ForgeAdapter<F> {
    async fn own_account(&self) -> Fallible<Account> {
        Ok(Account { id: self.api.own_id().await?, name: self.api.own_login().await? })
    }

    async fn account_id(&self, login: &str) -> Fallible<Option<u64>> {
        self.api.account_id(login).await
    }

    async fn is_member(&self, repo: &str, account: &Account) -> Fallible<bool> {
        self.api.is_member(repo, account).await
    }

    async fn posts(&self, repo: &str, issue: u64) -> Fallible<Vec<Post>> {
        self.api.posts(repo, Topic::Issue(issue)).await
    }

    async fn is_edited(&self, post: &Post) -> Fallible<bool> {
        Ok(post.is_touched && self.api.is_edited(post).await?)
    }

    async fn labelling(&self, repo: &str, issue: u64, label: &str) -> Fallible<Option<Labelling>> {
        let timeline = self.api.history(repo, issue).await?.into_iter().flat_map(|it| it.timeline);
        let sets_it = |it: &HistoryEvent| matches!(&it.action, IssueAction::Labelled(name) if super::items::same(name, label));
        let last = timeline.filter(sets_it).max_by_key(|it| it.id);
        Ok(last.map(|it| Labelling { id: it.id, by: it.by, at: it.at }))
    }

    async fn post(&self, repo: &str, issue: u64, body: &str) -> Fallible<()> {
        self.api.comment(repo, Topic::Issue(issue), body).await
    }

    async fn replace(&self, repo: &str, issue: u64, post: u64, body: &str) -> Fallible<()> {
        self.api.edit_post(repo, Topic::Issue(issue), post, body).await.map(drop)
    }

    async fn acknowledge(&self, call: &Acknowledge) -> Fallible<()> {
        self.api.acknowledge(call).await
    }
}
