//! Opening and updating merge requests. Nothing here merges or closes one.

use async_trait::async_trait;
use http::Method;
use serde_json::json;
use tollgate_events::forge::PullRef;
use tollgate_workflows::effect::{Failure, Fallible, NewPull, OpenedPull, Topic, UpdatePull};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::text;

use super::client::GitLab;
use super::quick_actions::defused;
use super::resources::{Issuable, MAX_TITLE_CHARS, name_of, path_of};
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
        let id = self
            .account_id(reviewer)
            .await?
            .ok_or_else(|| Failure::permanent(text!(forge_no_such_account)))?;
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
        let mut call = call.clone();
        call.rewrite.iter_mut().flat_map(|it| &mut it.earlier).for_each(|it| *it = defused(it));
        let new = receipts::updated(&old, &call, MAX_DESCRIPTION_CHARS)?;
        if let Some(new) = new.map(|it| defused(&it)).filter(|new| *new != defused(&old)) {
            let write = project.call(text!(forge_update_pull, item = name_of(on)), path_of(on));
            write.with(Method::PUT, json!({ "description": new })).send().await?;
        }
        Ok(())
    }
}

fn as_opened(Issuable { iid, web_url, draft, .. }: Issuable) -> OpenedPull {
    OpenedPull { pull: PullRef { number: iid, url: web_url }, draft }
}
