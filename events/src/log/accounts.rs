//! A cache of the accounts' totals.
//!
//! A workflow looks at today's total before every paid call, and sled makes each read wait for the
//! batch that it is applying. Without the cache, the actors and the writer would take turns.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::files::locked;
use super::{Log, LogError, keys};
use crate::Spent;

const MAX_ACCOUNTS: usize = 1_024;

#[derive(Default)]
pub(super) struct AccountCache(Mutex<BTreeMap<String, Spent>>);

impl AccountCache {
    /// The writer calls this after a commit has changed the accounts, and before it is acknowledged.
    pub(super) fn invalidate(&self, accounts: &[String]) {
        accounts.iter().for_each(|account| _ = locked(&self.0).remove(account));
    }
}

impl Log {
    /// Returns what all workflows together have spent from an account.
    pub fn spent(&self, account: &str) -> Result<Spent, LogError> {
        // The lock is held during the read, so an old total cannot be cached after its invalidation.
        let mut totals = locked(&self.accounts.0);
        if let Some(total) = totals.get(account) {
            return Ok(*total);
        }
        let total = self.value(&keys::account(account))?.unwrap_or_default();
        if totals.len() >= MAX_ACCOUNTS {
            totals.clear();
        }
        totals.insert(account.into(), total);
        Ok(total)
    }
}
