//! The JSON of pull requests and comments, with every field that the OpenAPI description requires.

use serde_json::{Value, json};

use super::pull_state::{Comment, PullRecord};
use super::shapes::{self, account, fill, time};
use super::state::{Issue, Repository, State};
use crate::branches::Tips;

pub(super) fn url(state: &State, issue: &Issue) -> String {
    format!("{}/repos/{}/pulls/{}", state.site.api(), issue.repo, issue.number)
}

/// Gives each of these names the same link.
pub(super) fn links(names: &str, url: &str) -> Value {
    let mut links = json!({});
    fill(&mut links, names, json!({ "href": url }));
    links
}

/// As a list has it, which is without `merged`.
pub(super) fn listed(
    state: &State,
    repo: &Repository,
    issue: &Issue,
    pull: &PullRecord,
    tips: &Tips,
) -> Value {
    let side = |repo: &Repository, branch: &str, commit: &str| {
        json!({
            "label": format!("{}:{branch}", repo.owner()),
            "ref": branch,
            "sha": commit,
            "repo": shapes::repository(state, repo),
            "user": shapes::owner(state, repo),
        })
    };
    let owner = pull.fork.as_deref().unwrap_or(repo.owner());
    let source =
        Repository { full_name: repo.full_name.replacen(repo.owner(), owner, 1), ..repo.clone() };
    let (url, as_issue) = (url(state, issue), shapes::issue(state, issue));
    let ended = &as_issue["closed_at"];
    let mut shape = json!({
        // Not the id of its issue.
        "id": issue.id + 1,
        "node_id": format!("PR_{}", issue.id),
        "number": issue.number,
        "html_url": issue.html_url,
        "state": if issue.closed { "closed" } else { "open" },
        "title": issue.title,
        "body": (!issue.body.is_empty()).then_some(&issue.body),
        "user": account(&state.site, &issue.author, "User"),
        "draft": pull.draft,
        "head": side(&source, &pull.branch, &pull.head),
        "base": side(repo, &pull.base, tips.get(&pull.base).map_or("", String::as_str)),
        "labels": as_issue["labels"],
        "assignees": as_issue["assignees"],
        "locked": false,
        "author_association": as_issue["author_association"],
        "created_at": time(issue.created_at),
        "updated_at": time(issue.updated_at),
        "merge_commit_sha": pull.merge_commit,
        "closed_at": ended,
        "merged_at": pull.merged.then_some(ended),
        "_links": links("comments commits statuses html issue review_comments review_comment self", &url),
    });
    let people = pull.reviewers.iter().filter(|name| !name.contains('/'));
    shape["requested_reviewers"] = people.map(|it| account(&state.site, it, "User")).collect();
    let urls = "url comments_url commits_url diff_url issue_url patch_url review_comment_url \
        review_comments_url statuses_url";
    fill(&mut shape, urls, url);
    fill(&mut shape, "assignee auto_merge milestone", Value::Null);
    shape
}

pub(super) fn whole(state: &State, repo: &Repository, issue: &Issue, pull: &PullRecord) -> Value {
    let mut shape = listed(state, repo, issue, pull, &repo.git.tips());
    fill(&mut shape, "additions changed_files commits deletions", 0);
    fill(&mut shape, "comments", issue.comments.len());
    fill(&mut shape, "review_comments", pull.threads.iter().flat_map(|it| &it.comments).count());
    fill(&mut shape, "mergeable merged_by", Value::Null);
    fill(&mut shape, "mergeable_state", "unknown");
    fill(&mut shape, "maintainer_can_modify", false);
    fill(&mut shape, "merged", pull.merged);
    shape
}

pub(super) fn comment(state: &State, issue: &Issue, comment: &Comment) -> Value {
    let issues = format!("{}/repos/{}/issues", state.site.api(), issue.repo);
    json!({
        "id": comment.id,
        "node_id": format!("IC_{}", comment.id),
        "url": format!("{issues}/comments/{}", comment.id),
        "html_url": format!("{}#issuecomment-{}", issue.html_url, comment.id),
        "issue_url": format!("{issues}/{}", issue.number),
        "user": account(&state.site, &comment.author, "User"),
        "body": comment.body,
        "created_at": time(comment.created_at),
        "updated_at": time(comment.updated_at),
    })
}
