//! Comments, and the notes in which GitLab itself records what has happened.

use std::sync::LazyLock;

use async_trait::async_trait;
use http::Method;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_workflows::effect::{Acknowledge, Fallible, ReplyInThread, Topic};
use tollgate_workflows::markdown::compile;
use tollgate_workflows::text;
use url::Url;

use super::client::{GitLab, Project};
use super::quick_actions::defused;
use super::resources::{User, is_marked, name_of, path_of};
use crate::Pictures;
use crate::forge::items::timestamp;
use crate::forge::{CommentsApi, ForgeApi, Post};
use crate::network::{Size, segment, unless};

#[derive(Deserialize)]
pub(super) struct Note {
    pub(super) id: u64,
    pub(super) body: Option<String>,
    pub(super) author: Option<User>,
    pub(super) created_at: jiff::Timestamp,
    updated_at: jiff::Timestamp,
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
    async fn post(&self, repo: &str, on: Topic, body: &str) -> Fallible<Post> {
        // Without knowing our own account we could not find it again.
        self.own_id().await?;
        let path = format!("{}/notes", path_of(on));
        let call = self.project(repo).call(text!(forge_comment, item = name_of(on)), path);
        let note = call.post(json!({ "body": defused(body) })).json().await?;
        Ok(self.as_post(repo, on, note))
    }

    async fn posts(&self, repo: &str, on: Topic) -> Fallible<Vec<Post>> {
        let notes = list(self.project(repo), on).await?.into_iter();
        Ok(notes
            .filter(|it| !it.system && it.internal != Some(true))
            .map(|it| self.as_post(repo, on, it))
            .collect())
    }

    async fn edit_post(&self, repo: &str, on: Topic, id: u64, body: &str) -> Fallible<bool> {
        let call = self
            .project(repo)
            .call(text!(forge_edit_comment), format!("{}/notes/{id}", path_of(on)));
        Ok(unless(&[404], call.with(Method::PUT, json!({ "body": defused(body) })).send().await)?
            .is_some())
    }

    /// A reaction moves a note's time of update too, and only GraphQL tells the two apart.
    async fn is_edited(&self, post: &Post) -> Fallible<bool> {
        let query = format!(
            "{{ note(id: \"gid://gitlab/Note/{}\") {{ lastEditedBy {{ id }} }} }}",
            post.id
        );
        let call = self.graphql.call(text!(forge_read, what = &post.url), "/graphql");
        let answer: Value =
            unless(&[400, 403, 404], call.query(&[("query", &query)]).json().await)?
                .unwrap_or_default();
        Ok(answer.pointer("/data/note/lastEditedBy") != Some(&Value::Null))
    }

    fn as_stored(&self, body: &str) -> String {
        defused(body)
    }

    /// GitLab answers 404 to a reaction that is there already. Its own notes take none, so the merge
    /// request gets that for a request for changes.
    async fn acknowledge(&self, Acknowledge { repo, on, remark }: &Acknowledge) -> Fallible<()> {
        let note = remark.trim_start_matches(super::reviews::WRITTEN).parse::<u64>();
        let path = format!(
            "{}{}/award_emoji",
            path_of(*on),
            note.map(|id| format!("/notes/{id}")).unwrap_or_default()
        );
        let call = self.project(&repo.name).call(text!(forge_react), path);
        unless(&[404], call.post(json!({ "name": "eyes" })).send().await).map(drop)
    }

    async fn reply(&self, call: &ReplyInThread, body: &str) -> Fallible<()> {
        self.own_id().await?;
        let path = format!(
            "{}/discussions/{}/notes",
            path_of(Topic::Pull(call.number)),
            segment(&call.thread)
        );
        let call = self.project(&call.repo.name).call(text!(forge_reply), path);
        call.post(json!({ "body": defused(body) })).send().await?;
        Ok(())
    }

    async fn has_reply(&self, call: &ReplyInThread, marker: &str) -> Fallible<bool> {
        self.has_comment(&call.repo.name, Topic::Pull(call.number), marker).await
    }

    /// An upload's own address wants a browser's session. The API serves it from version 17.4 on, and
    /// only if it is this project's.
    async fn picture(
        &self,
        repo: &str,
        _: u64,
        _: Option<u64>,
        address: &str,
    ) -> Fallible<Option<Vec<u8>>> {
        static UPLOAD: LazyLock<Regex> =
            LazyLock::new(|| compile(r"/uploads/[0-9a-f]{32}/[^/?#]+$"));
        let site = Url::parse(&self.options.api_url).ok();
        let url = site
            .as_ref()
            .and_then(|site| site.join(address).ok().filter(|it| it.origin() == site.origin()));
        let Some(path) = url.as_ref().and_then(|it| UPLOAD.find(it.path())) else {
            return Ok(None);
        };
        let mut call = self.project(repo).call(text!(forge_send_picture), path.as_str());
        (call.exchange.size, call.exchange.is_conditional) =
            (Size::AtMost(Pictures::MAX_BYTES), false);
        // It may be in the instance's object storage.
        call.exchange.follows_redirects = true;
        Ok(Some(call.send().await?.bytes))
    }

    async fn has_comment(&self, repo: &str, on: Topic, marker: &str) -> Fallible<bool> {
        let own_id = self.own_id().await?;
        let is_ours = |it: &Note| {
            !it.system && is_marked(it.author.as_ref(), it.body.as_deref(), own_id, marker)
        };
        Ok(list(self.project(repo), on).await?.iter().any(is_ours))
    }
}

impl GitLab {
    fn as_post(&self, repo: &str, on: Topic, note: Note) -> Post {
        let site = self.options.api_url.trim_end_matches('/').trim_end_matches("/api/v4");
        Post {
            id: note.id,
            by: note.author.map(Into::into),
            body: note.body.unwrap_or_default().replace("\r\n", "\n"),
            created: timestamp(note.created_at),
            is_touched: note.updated_at != note.created_at,
            url: format!("{site}/{repo}/-{}#note_{}", path_of(on), note.id),
        }
    }
}

/// The oldest come first, so that a new note shifts no page.
async fn list(project: Project<'_>, on: Topic) -> Fallible<Vec<Note>> {
    let call = project
        .call(text!(forge_list_comments, item = name_of(on)), format!("{}/notes", path_of(on)));
    Ok(call.query(&[("order_by", "created_at"), ("sort", "asc")]).all().await?)
}
