//! An issue's history as a forge tells it, and the docket that is made of it.

use std::collections::BTreeMap;

use tollgate_events::Timestamp;
use tollgate_events::forge::Issue;
use tollgate_workflows::effect::{Deed, Docket, Entry, Failure, Interest, Standing};

use super::Forge;
use super::items::among;

/// Each costs a call. The author comes first, then the latest; any others count as outsiders.
const MAX_ACCOUNTS: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Account {
    pub(crate) id: u64,
    pub(crate) name: String,
}

#[derive(Debug)]
pub(crate) struct History {
    pub(crate) issue: Issue,
    /// `None` for an account that has been deleted.
    pub(crate) author: Option<Account>,
    /// People's comments, each reopening and each change of a label, in any order.
    pub(crate) acts: Vec<Act>,
}

#[derive(Debug)]
pub(crate) struct Act {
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
    let Some(History { issue, author, mut acts }) = forge.history(repo, number).await? else {
        return Ok(None);
    };
    acts.retain(|act| match &act.deed {
        Deed::Commented(text) => interest.signs.iter().any(|sign| text.contains(sign)),
        Deed::Labelled(name) | Deed::Unlabelled(name) => among(&interest.labels, name),
        Deed::Reopened => true,
    });
    acts.sort_by_key(|act| (act.at, act.id));
    let mut known = BTreeMap::from([(forge.own_id().await?, Standing::Own)]);
    let accounts = author.iter().chain(acts.iter().rev().filter_map(|act| act.by.as_ref()));
    for account in Vec::from_iter(accounts) {
        if !known.contains_key(&account.id) && known.len() <= MAX_ACCOUNTS {
            let is_member = forge.may_write(repo, account).await?;
            known.insert(account.id, if is_member { Standing::Member } else { Standing::Outsider });
        }
    }
    let standing = |account: Option<Account>| {
        account.and_then(|it| known.get(&it.id).copied()).unwrap_or(Standing::Outsider)
    };
    let entry = |Act { id, by, deed, .. }| Entry { id, by: standing(by), deed };
    Ok(Some(Docket {
        issue,
        author: standing(author),
        entries: acts.into_iter().map(entry).collect(),
    }))
}
