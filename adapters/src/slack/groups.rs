//! Which of the approver groups a person is in.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::try_join_all;
use itertools::Itertools;
use tokio::time::Instant;
use tollgate_workflows::Policy;
use tollgate_workflows::effect::Failure;

use super::api::Api;
use crate::json::{items, text};
use crate::mutex::Mutex;

/// So taking someone out of a group takes effect within this time.
const REMEMBER_FOR: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Groups(Mutex<BTreeMap<String, (Instant, Vec<String>)>>);

/// The ids of user groups start with an S.
pub(super) fn listed(policy: &Policy) -> Vec<&str> {
    let approvers = policy.repos.iter().flat_map(|repo| &repo.approvers);
    approvers.filter(|id| id.starts_with('S')).map(String::as_str).sorted().dedup().collect()
}

impl Groups {
    pub(super) async fn of(
        &self,
        api: &Api,
        policy: &Policy,
        user: &str,
    ) -> Result<Vec<String>, Failure> {
        let groups = listed(policy);
        let members = try_join_all(groups.iter().map(|group| self.members(api, group))).await?;
        let joined =
            groups.into_iter().zip(members).filter(|(_, ids)| ids.iter().any(|id| id == user));
        Ok(joined.map(|(group, _)| group.to_owned()).collect())
    }

    async fn members(&self, api: &Api, group: &str) -> Result<Vec<String>, Failure> {
        if let Some((asked, members)) = self.0.lock().get(group)
            && asked.elapsed() < REMEMBER_FOR
        {
            return Ok(members.clone());
        }
        let members: Vec<String> =
            match api.read("usergroups.users.list", &[("usergroup", group)]).await {
                // One deleted group must not lock out the members of the others.
                Err(refused) if refused.said == "no_such_subteam" => Vec::new(),
                answer => items(&answer?["users"]).iter().map(|id| text(id).into()).collect(),
            };
        self.0.lock().insert(group.into(), (Instant::now(), members.clone()));
        Ok(members)
    }
}
