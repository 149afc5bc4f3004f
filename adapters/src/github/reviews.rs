//! A pull request's reviews, the threads of their inline comments, and the other comments on it.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_workflows::effect::{Fallible, Topic};
use tollgate_workflows::text;

use super::GitHub;
use super::history::account;
use super::pulls::Pull;
use crate::forge::concerns;
use crate::forge::items::timestamp;
use crate::forge::reviews::{Note, Review, Thread, place};
use crate::forge::{CommentsApi, Post};
use crate::network::within_page_limit;

/// The id of a note is one of these, or that of a review, and then GitHub's number.
pub(super) const INLINE: &str = "inline/";
pub(super) const GENERAL: &str = "comment/";

const RESOLVED: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) { \
    repository(owner: $owner, name: $name) { pullRequest(number: $number) { \
    reviewThreads(first: 100, after: $after) { pageInfo { hasNextPage endCursor } \
    nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } } } } } }";

#[derive(Deserialize)]
struct Verdict {
    id: u64,
    #[serde(default)]
    user: Value,
    state: String,
    #[serde(default)]
    author_association: String,
    body: Option<String>,
    /// A review that its author is still writing has none.
    submitted_at: Option<jiff::Timestamp>,
}

#[derive(Deserialize)]
pub(super) struct InlineComment {
    id: u64,
    pull_request_review_id: Option<u64>,
    /// The first comment of its thread.
    in_reply_to_id: Option<u64>,
    #[serde(default)]
    pub(super) user: Value,
    created_at: jiff::Timestamp,
    pub(super) body: String,
    path: String,
    /// These are as the reviewer saw them. A comment on a whole file has no lines.
    original_start_line: Option<u64>,
    original_line: Option<u64>,
    original_commit_id: Option<String>,
    side: Option<String>,
    #[serde(default)]
    diff_hunk: String,
}

pub(super) async fn read(github: &GitHub, repo: &str, pull: &Pull) -> Fallible<Review> {
    let list =
        github.call(repo, text!(github_list_reviews), format!("/pulls/{}/reviews", pull.number));
    let verdicts: Vec<Verdict> = list.all().await?;
    let open = open_requests(&verdicts);
    let of_verdict = |it: &Verdict| {
        let (text, is_open_request) = (it.body.clone().unwrap_or_default(), open.contains(&it.id));
        let (id, by, at) =
            (concerns::review_id(it.id), account(&it.user)?, timestamp(it.submitted_at?));
        (is_open_request || !text.is_empty()).then_some(Note { id, by, at, text, is_open_request })
    };
    let mut review = Review {
        general: verdicts.iter().filter_map(of_verdict).collect(),
        has_approval: has_approval(&verdicts),
        ..Review::default()
    };
    if pull.comments != Some(0) {
        let note = |it: Post| {
            Some(Note {
                id: format!("{GENERAL}{}", it.id),
                by: it.by?,
                at: it.created,
                text: it.body,
                is_open_request: false,
            })
        };
        review.general.extend(
            github.posts(repo, Topic::Pull(pull.number)).await?.into_iter().filter_map(note),
        );
    }
    // Each inline comment belongs to a review, also a single one and a reply.
    let comments = if verdicts.is_empty() {
        Vec::new()
    } else {
        inline_comments(github, repo, pull.number).await?
    };
    let mut threads = BTreeMap::<u64, Thread>::new();
    for it in comments.into_iter().sorted_by_key(|it| it.id) {
        let verdict = verdicts.iter().find(|verdict| Some(verdict.id) == it.pull_request_review_id);
        let (Some(by), false) =
            (account(&it.user), verdict.is_some_and(|it| it.state == "PENDING"))
        else {
            continue;
        };
        let first = it.in_reply_to_id.unwrap_or(it.id);
        let thread = threads.entry(first).or_insert_with(|| Thread {
            id: Some(first.to_string()),
            place: place(
                &it.path,
                it.original_start_line,
                it.original_line,
                it.side.as_deref() == Some("LEFT"),
                it.original_commit_id.as_deref().unwrap_or_default(),
            ),
            excerpt: it.diff_hunk,
            ..Thread::default()
        });
        let at = timestamp(
            verdict.and_then(|it| it.submitted_at).unwrap_or(it.created_at).max(it.created_at),
        );
        thread.notes.push(Note {
            id: format!("{INLINE}{}", it.id),
            by,
            at,
            text: it.body,
            is_open_request: false,
        });
    }
    review.threads = threads.into_values().collect();
    Ok(review)
}

/// The list for a single review gives places in the diff, and no lines.
pub(super) async fn inline_comments(
    github: &GitHub,
    repo: &str,
    number: u64,
) -> Fallible<Vec<InlineComment>> {
    Ok(github
        .call(repo, text!(github_list_review_comments), format!("/pulls/{number}/comments"))
        .all()
        .await?)
}

/// The ids of the threads that are resolved, which only GraphQL tells. Without it, all count as open.
pub(super) async fn resolved(github: &GitHub, repo: &str, number: u64) -> Fallible<Vec<String>> {
    let ((owner, name), mut ids, mut after) =
        (repo.split_once('/').unwrap_or_default(), Vec::new(), Value::Null);
    for page in 1.. {
        within_page_limit(&super::service::GITHUB, page)?;
        let variables = json!({ "owner": owner, "name": name, "number": number, "after": after });
        let data = github
            .graphql(repo, text!(github_list_review_comments), RESOLVED, variables)
            .await?
            .unwrap_or_default();
        let threads = &data["repository"]["pullRequest"]["reviewThreads"];
        let resolved =
            crate::json::items(&threads["nodes"]).iter().filter(|it| it["isResolved"] == true);
        ids.extend(resolved.filter_map(|it| {
            it["comments"]["nodes"][0]["fullDatabaseId"].as_str().map(String::from)
        }));
        if threads["pageInfo"]["hasNextPage"] != true {
            break;
        }
        after = threads["pageInfo"]["endCursor"].clone();
    }
    Ok(ids)
}

/// Anybody can approve a public pull request, so only the team's latest verdicts count. This is only
/// shown, and is not worth a call for each reviewer's rights.
fn has_approval(oldest_first: &[Verdict]) -> bool {
    let is_verdict = |it: &&Verdict| {
        ["OWNER", "MEMBER", "COLLABORATOR"].contains(&it.author_association.as_str())
            && ["APPROVED", "CHANGES_REQUESTED", "DISMISSED"].contains(&it.state.as_str())
    };
    let verdicts = oldest_first.iter().filter(is_verdict);
    let latest =
        BTreeMap::from_iter(verdicts.filter_map(|it| Some((it.user["id"].as_u64()?, &it.state))));
    latest.values().any(|state| *state == "APPROVED")
}

/// A request ends when its author approves, or when it or a later one of theirs is dismissed. A
/// second request adds to the first.
fn open_requests(oldest_first: &[Verdict]) -> Vec<u64> {
    let mut open = Vec::<&Verdict>::new();
    for verdict in oldest_first {
        match verdict.state.as_str() {
            "CHANGES_REQUESTED" => open.push(verdict),
            "APPROVED" | "DISMISSED" => open.retain(|it| it.user["id"] != verdict.user["id"]),
            _ => {}
        }
    }
    open.into_iter().map(|it| it.id).collect()
}
