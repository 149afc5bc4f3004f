//! Opening and updating pull requests. Nothing here merges or closes one.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_events::forge::PullRef;
use tollgate_workflows::effect::{Failure, Fallible, NewPull, OpenedPull, State, UpdatePull};
use tollgate_workflows::text;

use super::client::{GitHub, owner_of};
use super::issue_or_pull::state_of;
use super::issues::is_marked;
use super::service::is_invalid_for;
use crate::forge::items::same;
use crate::forge::{PullsApi, no_such, receipts};
use crate::network::unless;

const MAX_BODY_CHARS: usize = 65_536;

#[derive(Deserialize)]
pub(crate) struct Pull {
    pub(super) number: u64,
    pub(super) html_url: String,
    state: String,
    merged_at: Option<String>,
    /// Until the pull request is merged, this is the commit of a test merge.
    pub(super) merge_commit_sha: Option<String>,
    /// It is null while GitHub works it out. A list has none.
    pub(super) mergeable: Option<bool>,
    /// How many it has outside its reviews. A list does not say.
    pub(super) comments: Option<u64>,
    #[serde(default)]
    draft: bool,
    body: Option<String>,
    #[serde(default)]
    user: Value,
    pub(super) head: BranchRef,
    pub(super) base: BranchRef,
}

#[derive(Deserialize)]
pub(super) struct BranchRef {
    #[serde(rename = "ref")]
    pub(super) branch: String,
    pub(super) sha: String,
    /// This is null for a fork that has been deleted.
    #[serde(default)]
    pub(super) repo: Value,
}

impl Pull {
    pub(super) fn state(&self) -> State {
        state_of(&self.state, self.merged_at.is_some())
    }

    fn opened(self) -> OpenedPull {
        OpenedPull { pull: PullRef { number: self.number, url: self.html_url }, draft: self.draft }
    }
}

#[async_trait]
impl PullsApi for GitHub {
    async fn open_pull(&self, repo: &str, pull: &NewPull) -> Fallible<OpenedPull> {
        // Without knowing our own account we could not find it again.
        self.login().await?;
        let NewPull { title, body, branch, base, .. } = pull;
        let post = |draft: bool| {
            let fields = json!({
                "title": title, "body": body, "head": branch, "base": base, "draft": draft
            });
            let doing = text!(github_open_pull, branch, base);
            self.call(repo, doing, "/pulls").post(fields).json::<Pull>()
        };
        // Only this refusal shows that a repository has no draft pull requests.
        let answer = match post(pull.draft).await {
            Err(refused) if pull.draft && is_invalid_for(&refused, "draft pull requests") => {
                post(false).await
            }
            answer => answer,
        };
        match answer {
            Err(refused) if is_invalid_for(&refused, "a pull request already exists") => {
                Err(Failure::permanent(text!(github_other_pull, repo, branch)))
            }
            Err(refused) if is_invalid_for(&refused, "") => {
                Err(Failure::permanent(refused.failure.message.and(text!(forge_check_branches))))
            }
            answer => Ok(answer?.opened()),
        }
    }

    async fn opened_pull(
        &self,
        repo: &str,
        branch: &str,
        marker: &str,
    ) -> Fallible<Option<OpenedPull>> {
        let login = self.login().await?;
        let head = format!("{}:{branch}", owner_of(repo));
        let call = self.call(repo, text!(github_list_pulls), "/pulls");
        let pulls: Vec<Pull> = call.query(&[("head", &head), ("state", "all")]).all().await?;
        let is_ours = |pull: &Pull| is_marked(&pull.user, pull.body.as_deref(), login, marker);
        Ok(pulls.into_iter().find(is_ours).map(Pull::opened))
    }

    async fn add_reviewer(&self, repo: &str, number: u64, reviewer: &str) -> Fallible<()> {
        let fields = match reviewer.split_once('/') {
            Some((_, team)) => json!({ "team_reviewers": [team] }),
            None => json!({ "reviewers": [reviewer] }),
        };
        let path = format!("/pulls/{number}/requested_reviewers");
        let pull: Value =
            self.call(repo, text!(forge_request_review), path).post(fields).json().await?;
        // GitHub passes over a login that does not exist. A team or an App may get another name.
        let is_person = !reviewer.contains(['/', '[']);
        let is_it = |user: &Value| user["login"].as_str().is_some_and(|it| same(it, reviewer));
        match pull["requested_reviewers"].as_array() {
            Some(asked) if is_person && !asked.iter().any(is_it) => {
                Err(Failure::permanent(text!(forge_no_such_account)))
            }
            _ => Ok(()),
        }
    }

    /// GitHub has no conditional write, so an edit between the two calls would be lost.
    async fn update_pull(&self, call: &UpdatePull) -> Fallible<()> {
        let (repo, number) = (&call.repo.name, call.number);
        let old = get(self, repo, number).await?.body.unwrap_or_default();
        if let Some(body) = receipts::updated(&old, call, MAX_BODY_CHARS)? {
            let doing = text!(forge_update_pull, item = text!(forge_pull, number));
            let write = self.call(repo, doing, format!("/pulls/{number}"));
            write.patch(json!({ "body": body })).send().await?;
        }
        Ok(())
    }
}

pub(super) async fn get(github: &GitHub, repo: &str, number: u64) -> Fallible<Pull> {
    let call = github.call(repo, text!(github_read_pull), format!("/pulls/{number}"));
    unless(&[404], call.json().await)?.ok_or_else(|| no_such(repo, text!(forge_pull, number)))
}
