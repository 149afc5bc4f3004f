//! Comments, and the notes in which GitLab itself records what has happened.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_workflows::effect::{Fallible, Topic};
use tollgate_workflows::text;

use super::client::{GitLab, Project};
use super::quick_actions::defused;
use super::resources::{User, is_marked, name_of, path_of};
use crate::forge::{CommentsApi, ForgeApi};

#[derive(Deserialize)]
pub(super) struct Note {
    pub(super) id: u64,
    pub(super) body: Option<String>,
    pub(super) author: Option<User>,
    pub(super) created_at: jiff::Timestamp,
    /// GitLab wrote it, about something that `author` did.
    pub(super) system: bool,
    pub(super) internal: Option<bool>,
    pub(super) resolved: Option<bool>,
    /// Only a comment on a diff has this.
    #[serde(default)]
    pub(super) position: Value,
}

#[async_trait]
impl CommentsApi for GitLab {
    async fn comment(&self, repo: &str, on: Topic, body: &str) -> Fallible<()> {
        // Without knowing our own account we could not find it again.
        self.own_id().await?;
        let path = format!("{}/notes", path_of(on));
        let call = self.project(repo).call(text!(forge_comment, item = name_of(on)), path);
        call.post(json!({ "body": defused(body) })).send().await?;
        Ok(())
    }

    async fn has_comment(&self, repo: &str, on: Topic, marker: &str) -> Fallible<bool> {
        let own_id = self.own_id().await?;
        let is_ours = |it: &Note| {
            !it.system && is_marked(it.author.as_ref(), it.body.as_deref(), own_id, marker)
        };
        Ok(list(self.project(repo), on).await?.iter().any(is_ours))
    }
}

/// The oldest come first, so that a new note shifts no page.
pub(super) async fn list(project: Project<'_>, on: Topic) -> Fallible<Vec<Note>> {
    let call = project
        .call(text!(forge_list_comments, item = name_of(on)), format!("{}/notes", path_of(on)));
    Ok(call.query(&[("order_by", "created_at"), ("sort", "asc")]).all().await?)
}
