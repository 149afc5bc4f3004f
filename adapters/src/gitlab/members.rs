//! Roles in a project, also those that come from its groups.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use tollgate_workflows::effect::Fallible;
use tollgate_workflows::text;

use super::client::Project;
use crate::network::{PAGE_ITEMS, unless};

pub(super) const GUEST: u64 = 10;
pub(super) const REPORTER: u64 = 20;
pub(super) const DEVELOPER: u64 = 30;
pub(super) const MAINTAINER: u64 = 40;

#[derive(Deserialize)]
struct Member {
    id: u64,
    access_level: u64,
    /// This is the state of the account, which may be blocked.
    state: Option<String>,
    /// This is the state of the membership, which may await approval.
    membership_state: Option<String>,
}

impl Member {
    fn level(&self) -> u64 {
        let mut states = self.state.iter().chain(&self.membership_state);
        if states.all(|state| state == "active") { self.access_level } else { 0 }
    }
}

/// Gives 0 for somebody who is no member.
pub(super) async fn level(project: Project<'_>, user: u64) -> Fallible<u64> {
    let call = project.call(text!(gitlab_ask_members), format!("/members/all/{user}"));
    Ok(unless(&[404], call.json::<Member>().await)?.map_or(0, |member| member.level()))
}

/// Finds those of `users` that have this level or more, with one call for each hundred.
pub(super) async fn at_least(
    project: Project<'_>,
    level: u64,
    users: BTreeSet<u64>,
) -> Fallible<BTreeSet<u64>> {
    let mut levels = BTreeMap::new();
    for some in Vec::from_iter(users.iter().map(u64::to_string)).chunks(PAGE_ITEMS) {
        let query = Vec::from_iter(some.iter().map(|id| ("user_ids[]", id.as_str())));
        let call = project.call(text!(gitlab_ask_members), "/members/all").query(&query);
        levels.extend(call.all::<Member>().await?.iter().map(|it| (it.id, it.level())));
    }
    Ok(users.into_iter().filter(|id| levels.get(id).is_some_and(|has| *has >= level)).collect())
}

pub(super) fn role(level: u64) -> &'static str {
    match level {
        50.. => "Owner",
        MAINTAINER.. => "Maintainer",
        DEVELOPER.. => "Developer",
        REPORTER.. => "Reporter",
        15.. => "Planner",
        GUEST.. => "Guest",
        _ => "none",
    }
}
