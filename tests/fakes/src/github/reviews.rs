//! Reviews, the threads of their inline comments, and who has access.

use serde_json::{Value, json};

use super::api::Outcome;
use super::auth::Caller;
use super::pull_shapes::{links, url};
use super::pull_state::{PullRecord, Remark, Thread};
use super::refusal::{error, malformed, not_found, unparsable};
use super::shapes::{account, fill, time};
use super::state::{Repository, State, now};
use super::{Comment, Issue, Repo, Review, comments, paging};
use crate::wire::{Answer, Request};

impl Repo {
    /// Gives the review's id. Each of its inline comments starts a thread.
    pub fn review(&self, number: u64, review: Review) -> u64 {
        let (commit, new_id) = (self.pull(number).head, || self.state.lock().new_id());
        let id = new_id();
        let thread = |it: &Remark| Thread {
            path: it.path.clone(),
            line: it.line,
            commit: commit.clone(),
            comments: vec![(id, Comment::new(new_id(), &review.author, &it.text, now()))],
            is_resolved: false,
        };
        let threads = Vec::from_iter(review.remarks.iter().map(thread));
        self.change_pull(number, |pull| {
            pull.threads.extend(threads);
            pull.reviews.push((id, review));
        });
        id
    }

    /// A single comment on a line of the present head. Gives the thread's place in [`Self::threads`].
    pub fn start_thread(
        &self,
        number: u64,
        by: &str,
        (path, line): (&str, u32),
        text: &str,
    ) -> usize {
        self.review(number, Review::comment(by, "").at(path, line, text));
        self.threads(number).len() - 1
    }

    pub fn reply(&self, number: u64, thread: usize, by: &str, text: &str) {
        let issue = self.issue(number).id;
        add_reply(&mut self.state.lock(), issue, thread, by, text);
    }

    pub fn resolve(&self, number: u64, thread: usize) {
        self.change_pull(number, |pull| pull.threads[thread].is_resolved = true);
    }

    pub fn threads(&self, number: u64) -> Vec<Vec<Comment>> {
        let (_, pull) = self.state.lock().pull(&self.name, number).expect("it is a pull request");
        let comments = |it: Thread| it.comments.into_iter().map(|(_, it)| it).collect();
        pull.threads.into_iter().map(comments).collect()
    }
}

/// Each reply is in a review of its own, which has no text.
fn add_reply(state: &mut State, issue: u64, thread: usize, by: &str, text: &str) {
    let (review, comment) = (state.new_id(), Comment::new(state.new_id(), by, text, now()));
    state.change_pull(issue, |pull| {
        pull.reviews.push((review, Review::comment(by, "")));
        pull.threads[thread].comments.push((review, comment));
    });
}

pub(super) fn list(state: &State, issue: &Issue, pull: &PullRecord, request: &Request) -> Outcome {
    let shaped = |review| review_shape(state, issue, pull, review);
    Ok(paging::page(state, request, &Vec::from_iter(pull.reviews.iter().map(shaped)), |page| {
        page.into()
    }))
}

pub(super) fn get(state: &State, issue: &Issue, pull: &PullRecord, id: &str) -> Outcome {
    let review = pull.reviews.iter().find(|(it, _)| it.to_string() == id).ok_or_else(not_found)?;
    Ok(Answer::json(200, review_shape(state, issue, pull, review)))
}

pub(super) fn remarks(
    state: &State,
    issue: &Issue,
    pull: &PullRecord,
    request: &Request,
) -> Outcome {
    let places =
        pull.threads.iter().flat_map(|it| (0..it.comments.len()).map(move |place| (it, place)));
    let mut all =
        Vec::from_iter(places.map(|(it, place)| remark_shape(state, issue, pull, it, place)));
    all.sort_by_key(|it| it["id"].as_u64());
    Ok(paging::page(state, request, &all, |page| page.into()))
}

/// Only a thread's first comment can be answered.
pub(super) fn reply(
    state: &mut State,
    repo: &Repository,
    caller: Caller,
    [number, id]: [&str; 2],
    request: &Request,
) -> Outcome {
    let number = number.parse().map_err(|_| not_found())?;
    let (issue, pull) = state.pull(&repo.full_name, number).ok_or_else(not_found)?;
    let thread = pull.threads.iter().position(|it| it.comments[0].1.id.to_string() == id);
    let thread = thread.ok_or_else(not_found)?;
    add_reply(state, issue.id, thread, caller.login(), &comments::body(request)?);
    let thread = &state.pulls[&issue.id].threads[thread];
    Ok(Answer::json(201, remark_shape(state, &issue, &pull, thread, thread.comments.len() - 1)))
}

/// It knows which threads are resolved, and takes a reaction to a review.
pub(super) fn graphql(state: &mut State, request: &Request) -> Outcome {
    let body = request.json_object().ok_or_else(unparsable)?;
    let (query, variable) = (body["query"].as_str().unwrap_or_default(), |name| {
        body["variables"][name].as_str().unwrap_or_default()
    });
    if query.contains("addReaction") {
        let review = variable("id").strip_prefix("PRR_").and_then(|id| id.parse().ok());
        state.reactions.insert(review.ok_or_else(|| malformed("id", "it is no review's"))?);
        return Ok(Answer::json(200, json!({"data": {"addReaction": {"clientMutationId": null}}})));
    } else if !query.contains("reviewThreads") {
        return Err(malformed("query", "this query is not known here"));
    }
    let (name, number) = (
        format!("{}/{}", variable("owner"), variable("name")),
        body["variables"]["number"].as_u64(),
    );
    let (_, pull) = number.and_then(|it| state.pull(&name, it)).ok_or_else(not_found)?;
    let start = variable("after").parse().unwrap_or(0);
    let end = pull.threads.len().min(start + state.page_cap);
    let node = |it: &Thread| {
        let first = json!({"fullDatabaseId": it.comments[0].1.id.to_string()});
        json!({"isResolved": it.is_resolved, "comments": {"nodes": [first]}})
    };
    let threads = json!({
        "pageInfo": {"hasNextPage": end < pull.threads.len(), "endCursor": end.to_string()},
        "nodes": Vec::from_iter(pull.threads[start..end].iter().map(node)),
    });
    Ok(Answer::json(
        200,
        json!({"data": {"repository": {"pullRequest": {"reviewThreads": threads}}}}),
    ))
}

fn review_shape(
    state: &State,
    issue: &Issue,
    pull: &PullRecord,
    (id, review): &(u64, Review),
) -> Value {
    let mut shape = shape(state, issue, pull, &review.author, *id, &review.body);
    (shape["state"], shape["submitted_at"]) =
        (json!(review.state), json!(time(review.submitted_at)));
    shape
}

fn remark_shape(
    state: &State,
    issue: &Issue,
    pull: &PullRecord,
    thread: &Thread,
    place: usize,
) -> Value {
    let (review, comment) = &thread.comments[place];
    let mut shape = shape(state, issue, pull, &comment.author, comment.id, &comment.body);
    if place > 0 {
        fill(&mut shape, "in_reply_to_id", thread.comments[0].1.id);
    }
    fill(&mut shape, "pull_request_review_id", *review);
    fill(&mut shape, "path", &*thread.path);
    fill(&mut shape, "original_line", thread.line);
    // An outdated one has no line any more.
    if thread.commit == pull.head {
        fill(&mut shape, "line", thread.line);
    }
    // Places in the diff, which are not lines.
    fill(&mut shape, "position original_position", 1);
    let file =
        state.repos[&issue.repo].git.git(&["show", &format!("{}:{}", thread.commit, thread.path)]);
    let lines = file.iter().flat_map(|it| it.lines()).take(thread.line as usize);
    let hunk = format!(
        "@@ -0,0 +1,{} @@{}",
        thread.line,
        String::from_iter(lines.map(|it| format!("\n+{it}")))
    );
    fill(&mut shape, "diff_hunk", hunk);
    fill(&mut shape, "original_commit_id", &*thread.commit);
    fill(&mut shape, "url", url(state, issue));
    fill(&mut shape, "created_at updated_at", time(comment.created_at));
    shape
}

/// What a review and its comments have in common.
fn shape(
    state: &State,
    issue: &Issue,
    pull: &PullRecord,
    author: &str,
    id: u64,
    body: &str,
) -> Value {
    json!({
        "id": id,
        "node_id": format!("PRR_{id}"),
        "user": account(&state.site, author, "User"),
        "body": body,
        "commit_id": pull.head,
        "html_url": issue.html_url,
        "pull_request_url": url(state, issue),
        // A member of the organisation may still have no access to the repository.
        "author_association": "MEMBER",
        "_links": links("self html pull_request", &issue.html_url),
    })
}

pub(super) fn permission(state: &State, repo: &Repository, login: &str) -> Outcome {
    if !repo.can_push {
        return Err(error(403, "Must have push access to view collaborator permission."));
    }
    if login.ends_with("[bot]") && !repo.access.contains_key(login) {
        return Err(not_found());
    }
    let role = repo.role(login);
    let permission = match role {
        "maintain" => "write",
        "triage" => "read",
        role => role,
    };
    let mut user = account(&state.site, login, "User");
    user["role_name"] = json!(role);
    Ok(Answer::json(200, json!({"permission": permission, "role_name": role, "user": user})))
}
