//! People's names and time zones, and whether they are members.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use itertools::Itertools;
use serde_json::Value;
use tokio::time::{Instant, timeout};
use tollgate_workflows::effect::Failure;
use tollgate_workflows::markdown::{clip, one_line};

use super::api::Api;
use super::membership::is_member;
use crate::mutex::Mutex;
use crate::network::Refused;

const REMEMBER_FOR: Duration = Duration::from_hours(1);
/// So making someone a guest takes effect within this time.
const TRUST_FOR: Duration = Duration::from_mins(5);
/// So a guest who has just been made a member need not wait long.
const DISTRUST_FOR: Duration = Duration::from_secs(30);
const MAX_REMEMBERED: usize = 10_000;
/// At one time. Slack allows about this many in a minute.
const MAX_LOOKUPS: usize = 100;
const LOOKUPS_AT_ONCE: usize = 8;
const MAX_NAME_CHARS: usize = 100;

#[derive(Default)]
pub(super) struct People(Mutex<BTreeMap<String, Profile>>);

struct Profile {
    asked: Instant,
    name: Option<String>,
    zone: Option<String>,
    is_member: bool,
}

impl People {
    /// `None` unless it has been learnt.
    pub(super) fn name(&self, id: &str) -> Option<String> {
        self.0.lock().get(id)?.name.clone()
    }

    pub(super) fn zone(&self, id: &str) -> Option<String> {
        self.0.lock().get(id)?.zone.clone()
    }

    /// As far as it has been learnt.
    pub(super) fn is_known_member(&self, id: &str) -> bool {
        self.0.lock().get(id).is_some_and(|it| it.is_member)
    }
}

impl Api {
    /// Asks Slack about those who are not known, in this order and for so long.
    pub(super) async fn learn_names(&self, ids: Vec<String>, time_limit: Duration) {
        let is_fresh = |it: &Profile| it.asked.elapsed() < REMEMBER_FOR;
        let is_known = |id: &String| self.people.0.lock().get(id).is_some_and(is_fresh);
        let unknown = ids.into_iter().unique().filter(|id| !is_known(id)).take(MAX_LOOKUPS);
        let learn = |id: String| async move {
            if let Err(refused) = self.look_up(&id).await {
                tracing::debug!("{id} has no name. {}", refused.failure);
            }
        };
        let lookups = stream::iter(Vec::from_iter(unknown));
        let _ = timeout(time_limit, lookups.for_each_concurrent(LOOKUPS_AT_ONCE, learn)).await;
    }

    /// Fails if Slack cannot say.
    pub(super) async fn is_member(&self, id: &str) -> Result<bool, Failure> {
        let is_recent = |it: &&Profile| {
            it.asked.elapsed() < if it.is_member { TRUST_FOR } else { DISTRUST_FOR }
        };
        let recent = self.people.0.lock().get(id).filter(is_recent).map(|it| it.is_member);
        match recent {
            Some(is_member) => Ok(is_member),
            None => Ok(self.look_up(id).await?),
        }
    }

    /// Gives whether they are a member.
    async fn look_up(&self, id: &str) -> Result<bool, Refused> {
        let identity = self.identity().await?;
        let user = match self.read("users.info", &[("user", id)]).await {
            // Slack does not show every person of another organisation.
            Err(refused) if ["user_not_found", "user_not_visible"].contains(&&*refused.said) => {
                Value::Null
            }
            answer => answer?["user"].take(),
        };
        let is_member = is_member(&user, identity);
        let names = ["/profile/real_name", "/real_name", "/profile/display_name", "/name"];
        let mut names = names.into_iter().filter_map(|path| user.pointer(path)?.as_str());
        let name = names.find(|name| !name.trim().is_empty());
        let name = name.map(|name| clip(&one_line(name), MAX_NAME_CHARS));
        let zone = user["tz"].as_str().map(String::from);
        let mut known = self.people.0.lock();
        if known.len() >= MAX_REMEMBERED {
            known.clear();
        }
        known.insert(id.into(), Profile { asked: Instant::now(), name, zone, is_member });
        Ok(is_member)
    }
}
