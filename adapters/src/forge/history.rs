//! Reads an issue's history for triage, and finds out the role of each account in it.

use std::collections::BTreeMap;

use tollgate_events::Timestamp;
use tollgate_events::forge::Issue;
use tollgate_workflows::effect::{
    Fallible, HistoryFilter, IssueAction, IssueEvent, IssueHistory, Role,
};

use super::items::among;
use super::{ForgeApi, Post};

/// Each account costs a call. The author is looked up first, then those who acted last. Any others
/// count as outsiders.
const MAX_ACCOUNTS: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub struct Account {
    pub id: u64,
    pub name: String,
}

#[derive(Debug)]
pub(crate) struct History {
    pub(crate) issue: Issue,
    pub(crate) author: Author,
    /// These are people's comments, each reopening and each change of a label, in any order.
    pub(crate) timeline: Vec<HistoryEvent>,
}

#[derive(Debug)]
pub(crate) enum Author {
    /// This is `None` for an account that has been deleted.
    Account(Option<Account>),
    /// The forge has no accounts, and so no events either. Whoever can write an issue is a member.
    Anyone,
}

#[derive(Debug)]
pub(crate) struct HistoryEvent {
    pub(crate) id: u64,
    pub(crate) at: Timestamp,
    pub(crate) by: Option<Account>,
    pub(crate) action: IssueAction,
}

impl From<Post> for HistoryEvent {
    fn from(post: Post) -> Self {
        Self {
            id: post.id,
            at: post.created,
            by: post.by,
            action: IssueAction::Commented(post.body),
        }
    }
}

pub(crate) async fn read(
    forge: &impl ForgeApi,
    repo: &str,
    number: u64,
    filter: &HistoryFilter,
) -> Fallible<Option<IssueHistory>> {
    let Some(History { issue, author, mut timeline }) = forge.history(repo, number).await? else {
        return Ok(None);
    };
    let Author::Account(author) = author else {
        return Ok(Some(IssueHistory { issue, author: Role::Member, events: Vec::new() }));
    };
    timeline.retain(|event| match &event.action {
        IssueAction::Commented(text) => filter.keywords.iter().any(|word| text.contains(word)),
        IssueAction::Labelled(name) | IssueAction::Unlabelled(name) => among(&filter.labels, name),
        IssueAction::Reopened => true,
    });
    timeline.sort_by_key(|event| (event.at, event.id));
    let mut known = BTreeMap::from([(forge.own_id().await?, Role::Own)]);
    let accounts = author.iter().chain(timeline.iter().rev().filter_map(|event| event.by.as_ref()));
    for account in Vec::from_iter(accounts) {
        if !known.contains_key(&account.id) && known.len() <= MAX_ACCOUNTS {
            let is_member = forge.may_write(repo, account).await?;
            known.insert(account.id, if is_member { Role::Member } else { Role::Outsider });
        }
    }
    let role = |account: Option<Account>| {
        account.and_then(|it| known.get(&it.id).copied()).unwrap_or(Role::Outsider)
    };
    let event = |HistoryEvent { id, by, action, .. }| IssueEvent { id, by: role(by), action };
    let events = timeline.into_iter().map(event).collect();
    Ok(Some(IssueHistory { issue, author: role(author), events }))
}
