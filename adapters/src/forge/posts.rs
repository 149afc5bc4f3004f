//! Comments as every hosted forge has them, and who their authors are to a repository.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tollgate_events::Timestamp;
use tollgate_events::run::{Person, Realm};
use tollgate_workflows::effect::Fallible;
use tollgate_workflows::markdown::own_words;

use super::ForgeApi;
use super::history::Account;
use super::items::{among, has_marker};
use crate::mutex::Mutex;

const ASK_AGAIN_AFTER: Duration = Duration::from_mins(15);

#[derive(Clone, Debug, PartialEq)]
pub struct Post {
    /// A later comment has a higher one.
    pub id: u64,
    /// `None` for an account that has been deleted.
    pub by: Option<Account>,
    pub body: String,
    pub created: Timestamp,
    /// Its time of update is not that of its creation.
    pub is_touched: bool,
    pub url: String,
}

/// Tollgate's own account.
pub(crate) struct Own {
    id: u64,
    pub(super) login: String,
    /// It is listed among the approvers, so a person writes with it too.
    is_shared: bool,
}

/// Remembers, by repository, the accounts that had no write access. Anybody can write on a public
/// repository, and each would otherwise cost a call at every poll.
#[derive(Default)]
pub(crate) struct Outsiders(Mutex<BTreeMap<(String, u64), Instant>>);

impl Own {
    pub(super) fn new(id: u64, login: String, approvers: &[String]) -> Self {
        Self { id, is_shared: among(approvers, &login), login }
    }

    pub(super) async fn of(forge: &impl ForgeApi, approvers: &[String]) -> Fallible<Self> {
        Ok(Self::new(forge.own_id().await?, forge.own_login().await?, approvers))
    }

    /// All that Tollgate writes has its marker.
    pub(super) fn has_written(&self, by: Option<&Account>, text: &str) -> bool {
        by.is_some_and(|by| by.id == self.id) && (!self.is_shared || has_marker(text))
    }

    /// An App is mentioned without its `[bot]`. A mention in a quote or in code is somebody else's, and
    /// so is that of an account which a person uses too.
    pub(super) fn is_mentioned_in(&self, markdown: &str) -> bool {
        let is_of_a_name = |c: char| c.is_ascii_alphanumeric() || "-_./@".contains(c);
        let words = own_words(markdown);
        let mut names = words.split(|c| !is_of_a_name(c)).filter_map(|word| word.strip_prefix('@'));
        !self.is_shared
            && names.any(|name| {
                name.trim_end_matches('.')
                    .eq_ignore_ascii_case(self.login.trim_end_matches("[bot]"))
            })
    }
}

impl Outsiders {
    /// `ask` is called unless the account has lately been found to have no write access.
    pub(crate) async fn is_member(
        &self,
        repo: &str,
        account: &Account,
        ask: impl Future<Output = Fallible<bool>>,
    ) -> Fallible<bool> {
        let key = (repo.to_owned(), account.id);
        if self.0.lock().get(&key).is_some_and(|asked| asked.elapsed() < ASK_AGAIN_AFTER) {
            return Ok(false);
        }
        let is_member = ask.await?;
        if !is_member {
            let mut all = self.0.lock();
            all.retain(|_, asked| asked.elapsed() < ASK_AGAIN_AFTER);
            all.insert(key, Instant::now());
        }
        Ok(is_member)
    }
}

impl Account {
    pub(crate) fn person(&self) -> Person {
        Person { realm: Realm::Forge, id: self.id.to_string(), name: self.name.clone() }
    }
}
