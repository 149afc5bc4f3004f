//! Opening, updating and reading merge requests. Nothing here merges or closes one.

use async_trait::async_trait;
use http::Method;
use serde_json::json;
use tollgate_events::forge::{PullRef, PullStatus};
use tollgate_workflows::effect::{
    Concern, Failure, Fallible, NewPull, OpenedPull, PullState, State, Topic, UpdatePull,
};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::text;

use super::client::{GitLab, Project};
use super::quick_actions::defused;
use super::resources::{Issuable, MAX_TITLE_CHARS, User, name_of, path_of};
use super::{pipelines, reviews};
use crate::forge::{ForgeApi, PullsApi, receipts};

const MAX_DESCRIPTION_CHARS: usize = 1_000_000;

#[async_trait]
impl PullsApi for GitLab {
    async fn open_pull(&self, repo: &str, pull: &NewPull) -> Fallible<OpenedPull> {
        let project = self.project(repo);
        // Without knowing our own account we could not find it again.
        self.own_id().await?;
        let NewPull { title, body, branch, base, draft, .. } = pull;
        let title = format!("{}{title}", if *draft { "Draft: " } else { "" });
        // GitLab applies the project's defaults only to the form on its own pages.
        let about = project.about().await?;
        let fields = json!({
            "title": clip(&title, MAX_TITLE_CHARS),
            "description": defused(body),
            "source_branch": branch,
            "target_branch": base,
            "squash": matches!(about["squash_option"].as_str(), Some("always" | "default_on")),
            "remove_source_branch": about["remove_source_branch_after_merge"] == true,
        });
        let doing = text!(gitlab_open_merge_request, branch, base);
        let answer = project.call(doing, "/merge_requests").post(fields).json().await;
        answer.map(as_opened).map_err(|refused| match refused.status {
            Some(409) => Failure::permanent(text!(gitlab_other_merge_request, repo, branch)),
            // GitLab learns of a push in the background, which can take most of a minute.
            Some(400) if refused.said.contains("source_branch: does not exist") => {
                Failure::transient(text!(gitlab_branch_not_shown, branch))
            }
            Some(400 | 422) => {
                Failure::permanent(refused.failure.message.and(text!(forge_check_branches)))
            }
            _ => refused.into(),
        })
    }

    async fn opened_pull(
        &self,
        repo: &str,
        branch: &str,
        marker: &str,
    ) -> Fallible<Option<OpenedPull>> {
        let own_id = self.own_id().await?;
        let call = self.project(repo).call(text!(gitlab_list_merge_requests), "/merge_requests");
        let found =
            call.query(&[("source_branch", branch), ("state", "all")]).all::<Issuable>().await?;
        Ok(found.into_iter().find(|it| it.is_marked(own_id, marker)).map(as_opened))
    }

    /// GitLab replaces the whole list, and drops without a word whoever may not review.
    async fn add_reviewer(&self, repo: &str, number: u64, reviewer: &str) -> Fallible<()> {
        let call = self.rest.call(text!(forge_request_review), "/users");
        let found: Vec<User> = call.query(&[("username", reviewer)]).json().await?;
        let id = found.first().ok_or_else(|| Failure::permanent(text!(forge_no_such_account)))?.id;
        let (project, on) = (self.project(repo), Topic::Pull(number));
        let ids_in =
            |it: Issuable| Vec::from_iter(it.reviewers.iter().flatten().map(|user| user.id));
        let mut ids = ids_in(project.read(on).await?);
        if !ids.contains(&id) {
            ids.push(id);
            let call = project.call(text!(forge_request_review), path_of(on));
            ids = ids_in(call.with(Method::PUT, json!({ "reviewer_ids": ids })).json().await?);
        }
        match ids.contains(&id) {
            true => Ok(()),
            false => Err(Failure::permanent(text!(gitlab_reviewer_left_off))),
        }
    }

    /// The whole text is defused, because GitLab would run a quick action in anybody's part of it
    /// with our rights. It has no conditional write, so an edit between the two calls would be lost.
    async fn update_pull(&self, call: &UpdatePull) -> Fallible<()> {
        let (project, on) = (self.project(&call.repo.name), Topic::Pull(call.number));
        let old = project.read(on).await?.description.unwrap_or_default();
        let new = receipts::updated(&old, call, MAX_DESCRIPTION_CHARS)?;
        if let Some(new) = new.map(|it| defused(&it)).filter(|new| *new != defused(&old)) {
            let write = project.call(text!(forge_update_pull, item = name_of(on)), path_of(on));
            write.with(Method::PUT, json!({ "description": new })).send().await?;
        }
        Ok(())
    }
}

/// If nothing is new, this makes two calls: for the merge request and its notes. A pipeline that
/// our own status has made, or has failed, takes up to three more.
pub(super) async fn read(
    project: Project<'_>,
    number: u64,
    seen: &[String],
) -> Fallible<PullState> {
    let issuable = project.read(Topic::Pull(number)).await?;
    let state = issuable.state();
    let (mut concerns, mut status) = (Vec::new(), PullStatus::default());
    if state == State::Open {
        if let Some(head) = issuable.sha.as_ref().filter(|it| !seen.contains(&Concern::ci_id(it))) {
            let report = pipelines::read(project, number, &issuable.head_pipeline, head).await?;
            (status.ci, concerns) = (report.state, Vec::from_iter(report.failure));
        }
        let (review, requests) = reviews::read(project, number, seen).await?;
        status.review = review;
        concerns.extend(requests);
    }
    let merge_commit = issuable.merge_commit();
    let is_own = issuable.source_project_id == Some(issuable.project_id);
    Ok(PullState {
        pull: PullRef { number, url: issuable.web_url },
        branch: issuable.source_branch.filter(|_| is_own),
        base: issuable.target_branch.unwrap_or_default(),
        head: issuable.sha,
        state,
        merge_commit,
        concerns,
        status,
    })
}

fn as_opened(Issuable { iid, web_url, draft, .. }: Issuable) -> OpenedPull {
    OpenedPull { pull: PullRef { number: iid, url: web_url }, draft }
}
