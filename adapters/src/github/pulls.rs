//! Opening, commenting on and reading pull requests. Nothing here merges or closes one.

use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_events::forge::PullRef;
use tollgate_workflows::effect::{
    Concern, Failure, Fallible, NewPull, OpenedPull, PullState, State,
};
use tollgate_workflows::text;

use super::ci;
use super::client::Client;
use super::issues::is_marked;
use super::reviews::{self, Outsiders};
use super::service::is_invalid_for;
use crate::forge::no_such;
use crate::network::unless;

#[derive(Deserialize)]
struct Pull {
    number: u64,
    html_url: String,
    state: String,
    merged_at: Option<String>,
    /// Until the pull request is merged, this is the commit of a test merge.
    merge_commit_sha: Option<String>,
    #[serde(default)]
    draft: bool,
    body: Option<String>,
    #[serde(default)]
    user: Value,
    head: BranchRef,
    base: BranchRef,
}

#[derive(Deserialize)]
struct BranchRef {
    #[serde(rename = "ref")]
    branch: String,
    sha: String,
    /// This is null for a fork that has been deleted.
    #[serde(default)]
    repo: Value,
}

impl Pull {
    fn opened(self) -> OpenedPull {
        OpenedPull { pull: PullRef { number: self.number, url: self.html_url }, draft: self.draft }
    }
}

pub(super) async fn open(client: &Client, repo: &str, pull: &NewPull) -> Fallible<OpenedPull> {
    // Without knowing our own account we could not find it again.
    client.login().await?;
    let NewPull { title, body, branch, base, .. } = pull;
    let post = |draft: bool| {
        let fields =
            json!({ "title": title, "body": body, "head": branch, "base": base, "draft": draft });
        let doing = text!(github_open_pull, branch, base);
        client.call(repo, doing, format!("/repos/{repo}/pulls")).post(fields).json::<Pull>()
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

pub(super) async fn opened(
    client: &Client,
    repo: &str,
    branch: &str,
    marker: &str,
) -> Fallible<Option<OpenedPull>> {
    let login = client.login().await?;
    let head = format!("{}:{branch}", repo.split('/').next().unwrap_or(repo));
    let call = client.call(repo, text!(github_list_pulls), format!("/repos/{repo}/pulls"));
    let pulls: Vec<Pull> = call.query(&[("head", &head), ("state", "all")]).all().await?;
    let is_ours = |pull: &Pull| is_marked(&pull.user, pull.body.as_deref(), login, marker);
    Ok(pulls.into_iter().find(is_ours).map(Pull::opened))
}

pub(super) async fn comment(client: &Client, repo: &str, number: u64, body: &str) -> Fallible<()> {
    client.login().await?;
    let call = client.call(
        repo,
        text!(forge_comment, item = format!("#{number}")),
        comments(repo, number),
    );
    call.post(json!({ "body": body })).send().await?;
    Ok(())
}

pub(super) async fn has_comment(
    client: &Client,
    repo: &str,
    number: u64,
    marker: &str,
) -> Fallible<bool> {
    let login = client.login().await?;
    let call = client.call(
        repo,
        text!(forge_list_comments, item = format!("#{number}")),
        comments(repo, number),
    );
    let all: Vec<Value> = call.all().await?;
    Ok(all.iter().any(|it| is_marked(&it["user"], it["body"].as_str(), login, marker)))
}

fn comments(repo: &str, number: u64) -> String {
    format!("/repos/{repo}/issues/{number}/comments")
}

/// If nothing is new, this makes four calls: for the pull request, check runs, statuses and
/// reviews.
pub(super) async fn read(
    client: &Client,
    outsiders: &Outsiders,
    repo: &str,
    number: u64,
    seen: &[String],
) -> Fallible<PullState> {
    let call = client.call(repo, text!(github_read_pull), format!("/repos/{repo}/pulls/{number}"));
    let Some(Pull { html_url, state, merged_at, merge_commit_sha, head, base, .. }) =
        unless(&[404], call.json().await)?
    else {
        return Err(no_such(repo, text!(forge_pull, number)));
    };
    let state = match (merged_at, state.as_str()) {
        (Some(_), _) => State::Merged,
        (None, "closed") => State::Closed,
        (None, _) => State::Open,
    };
    let mut concerns = Vec::new();
    if state == State::Open {
        if !seen.contains(&Concern::ci_id(&head.sha)) {
            concerns.extend(ci::failure(client, repo, &head.sha).await?);
        }
        concerns.extend(reviews::requests(client, outsiders, repo, number, seen).await?);
    }
    // The ids are compared, because a repository can be renamed.
    let is_own = !head.repo.is_null() && head.repo["id"] == base.repo["id"];
    Ok(PullState {
        pull: PullRef { number, url: html_url },
        branch: is_own.then_some(head.branch),
        base: base.branch,
        head: Some(head.sha),
        state,
        merge_commit: merge_commit_sha.filter(|_| state == State::Merged),
        concerns,
    })
}
