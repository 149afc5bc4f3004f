//! Reviews that ask for changes. Whether one counts is decided without reading its text.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::Instant;
use tollgate_events::forge::ReviewState;
use tollgate_workflows::effect::{Concern, Fallible};
use tollgate_workflows::text;

use super::GitHub;
use super::permissions;
use crate::forge::concerns;
use crate::network::unless;

const ASK_AGAIN_AFTER: Duration = Duration::from_mins(15);

/// Remembers the ids of reviews whose authors had no write access, and when that was. Anybody can
/// review a public pull request, and each would otherwise cost a call at every poll.
#[derive(Default)]
pub(super) struct Outsiders(Mutex<BTreeMap<u64, Instant>>);

#[derive(Deserialize)]
struct Review {
    id: u64,
    /// This is `None` for an account that has been deleted.
    user: Option<User>,
    state: String,
    #[serde(default)]
    author_association: String,
    body: Option<String>,
}

#[derive(Deserialize, PartialEq)]
struct User {
    login: String,
}

#[derive(Deserialize)]
struct ReviewComment {
    pull_request_review_id: Option<u64>,
    path: String,
    /// This is `None` once the line has changed, and for a comment on a whole file.
    line: Option<u64>,
    original_line: Option<u64>,
    body: String,
}

/// Gives how the review stands, and the requests for changes that are not `seen`.
pub(super) async fn read(
    github: &GitHub,
    repo: &str,
    pull: u64,
    seen: &[String],
) -> Fallible<(ReviewState, Vec<Concern>)> {
    let list = |doing, what| github.call(repo, doing, format!("/pulls/{pull}/{what}"));
    let reviews: Vec<Review> = list(text!(github_list_reviews), "reviews").all().await?;
    let outsiders = &github.outsiders.0;
    outsiders.lock().await.retain(|_, asked| asked.elapsed() < ASK_AGAIN_AFTER);
    let mut counted = Vec::new();
    for (review, User { login }) in open_requests(&reviews) {
        if seen.contains(&concerns::review_id(review.id))
            || outsiders.lock().await.contains_key(&review.id)
        {
            continue;
        }
        if unless(&[403], permissions::may_write(github, repo, login).await)? == Some(true) {
            counted.push((review, login));
        } else {
            outsiders.lock().await.insert(review.id, Instant::now());
        }
    }
    let is_seen = |(review, _): &(&Review, _)| seen.contains(&concerns::review_id(review.id));
    let has_request = !counted.is_empty() || open_requests(&reviews).iter().any(is_seen);
    let state = concerns::review_state(has_request, has_approval(&reviews));
    if counted.is_empty() {
        return Ok((state, Vec::new()));
    }
    // The list for a single review gives places in the diff, and no lines.
    let comments: Vec<ReviewComment> =
        list(text!(github_list_review_comments), "comments").all().await?;
    let concern = |(review, login): (&Review, &String)| {
        let own = comments.iter().filter(|it| it.pull_request_review_id == Some(review.id));
        let parts: Vec<_> =
            review.body.iter().cloned().chain(own.map(ReviewComment::placed)).collect();
        concerns::review(concerns::review_id(review.id), login, &parts.join("\n\n"))
    };
    Ok((state, counted.into_iter().map(concern).collect()))
}

/// Anybody can approve a public pull request, so only the team's latest verdicts count. This is only
/// shown, and is not worth a call for each reviewer's rights.
fn has_approval(oldest_first: &[Review]) -> bool {
    let is_verdict = |it: &&Review| {
        ["OWNER", "MEMBER", "COLLABORATOR"].contains(&it.author_association.as_str())
            && ["APPROVED", "CHANGES_REQUESTED", "DISMISSED"].contains(&it.state.as_str())
    };
    let verdicts = oldest_first.iter().filter(is_verdict);
    let latest =
        BTreeMap::from_iter(verdicts.filter_map(|it| Some((&it.user.as_ref()?.login, &it.state))));
    latest.values().any(|state| *state == "APPROVED")
}

/// A request ends when its author approves, or when it or a later one of theirs is dismissed. A
/// second request adds to the first.
fn open_requests(oldest_first: &[Review]) -> Vec<(&Review, &User)> {
    let mut open = Vec::new();
    for review in oldest_first {
        let Some(user) = &review.user else { continue };
        match review.state.as_str() {
            "CHANGES_REQUESTED" => open.push((review, user)),
            "APPROVED" | "DISMISSED" => open.retain(|(_, author)| *author != user),
            _ => {}
        }
    }
    open
}

impl ReviewComment {
    fn placed(&self) -> String {
        let Self { path, body, .. } = self;
        match (self.line, self.original_line) {
            (Some(line), _) => format!("{path}:{line}: {body}"),
            (None, Some(line)) => format!("{path}:{line} (of an earlier commit): {body}"),
            (None, None) => format!("{path}: {body}"),
        }
    }
}
