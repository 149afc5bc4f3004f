//! Reads an issue's history for triage, and finds out the role of each account in it.

use std::collections::BTreeMap;

use tollgate_events::Timestamp;
use tollgate_events::forge::Issue;
use tollgate_workflows::effect::{Deed, Docket, Entry, Failure, Interest, Standing};

use super::Forge;
use super::items::among;

/// Each account costs a call. The author is looked up first, then those who acted last. Any others
/// count as outsiders.
const MAX_ACCOUNTS: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Account {
    pub(crate) id: u64,
    pub(crate) name: String,
}

#[derive(Debug)]
pub(crate) struct History {
    pub(crate) issue: Issue,
    /// This is `None` for an account that has been deleted.
    pub(crate) author: Option<Account>,
    /// These are people's comments, each reopening and each change of a label, in any order.
    pub(crate) timeline: Vec<HistoryEvent>,
}

#[derive(Debug)]
pub(crate) struct HistoryEvent {
    pub(crate) id: u64,
    pub(crate) at: Timestamp,
    pub(crate) by: Option<Account>,
    pub(crate) deed: Deed,
}

pub(crate) async fn read(
    forge: &impl Forge,
    repo: &str,
    number: u64,
    interest: &Interest,
) -> Result<Option<Docket>, Failure> {
    let Some(History { issue, author, mut timeline }) = forge.history(repo, number).await? else {
        return Ok(None);
    };
    timeline.retain(|event| match &event.deed {
        Deed::Commented(text) => interest.signs.iter().any(|sign| text.contains(sign)),
        Deed::Labelled(name) | Deed::Unlabelled(name) => among(&interest.labels, name),
        Deed::Reopened => true,
    });
    timeline.sort_by_key(|event| (event.at, event.id));
    let mut known = BTreeMap::from([(forge.own_id().await?, Standing::Own)]);
    let accounts = author.iter().chain(timeline.iter().rev().filter_map(|event| event.by.as_ref()));
    for account in Vec::from_iter(accounts) {
        if !known.contains_key(&account.id) && known.len() <= MAX_ACCOUNTS {
            let is_member = forge.may_write(repo, account).await?;
            known.insert(account.id, if is_member { Standing::Member } else { Standing::Outsider });
        }
    }
    let standing = |account: Option<Account>| {
        account.and_then(|it| known.get(&it.id).copied()).unwrap_or(Standing::Outsider)
    };
    let entry = |HistoryEvent { id, by, deed, .. }| Entry { id, by: standing(by), deed };
    Ok(Some(Docket {
        issue,
        author: standing(author),
        entries: timeline.into_iter().map(entry).collect(),
    }))
}
