//! Comments on issues and pull requests, replies in reviews, and reactions.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_workflows::effect::{Acknowledge, Fallible, ReplyInThread, Topic};
use tollgate_workflows::text;

use super::history::account;
use super::issues::is_marked;
use super::reviews::{self, GENERAL, INLINE};
use super::{GitHub, pictures};
use crate::forge::items::timestamp;
use crate::forge::{CommentsApi, Post, concerns};
use crate::network::unless;

const REACT: &str = "mutation($id: ID!) { addReaction(input: {subjectId: $id, content: EYES}) { clientMutationId } }";

#[derive(Deserialize)]
struct Comment {
    id: u64,
    #[serde(default)]
    user: Value,
    body: Option<String>,
    created_at: jiff::Timestamp,
    updated_at: jiff::Timestamp,
    html_url: String,
}

impl From<Comment> for Post {
    fn from(it: Comment) -> Self {
        Self {
            id: it.id,
            by: account(&it.user),
            body: it.body.unwrap_or_default().replace("\r\n", "\n"),
            created: timestamp(it.created_at),
            is_touched: it.updated_at != it.created_at,
            url: it.html_url,
        }
    }
}

#[async_trait]
impl CommentsApi for GitHub {
    async fn has_comment(&self, repo: &str, on: Topic, marker: &str) -> Fallible<bool> {
        let login = self.login().await?;
        Ok(list(self, repo, on)
            .await?
            .iter()
            .any(|it| is_marked(&it.user, it.body.as_deref(), login, marker)))
    }

    async fn post(&self, repo: &str, on: Topic, body: &str) -> Fallible<Post> {
        // Without knowing our own account we could not find it again.
        self.login().await?;
        let doing = text!(forge_comment, item = format!("#{}", on.number()));
        Ok(self
            .call(repo, doing, path_of(on))
            .post(json!({ "body": body }))
            .json::<Comment>()
            .await?
            .into())
    }

    async fn posts(&self, repo: &str, on: Topic) -> Fallible<Vec<Post>> {
        Ok(list(self, repo, on).await?.into_iter().map(Post::from).collect())
    }

    async fn edit_post(&self, repo: &str, _: Topic, id: u64, body: &str) -> Fallible<bool> {
        let call = self.call(repo, text!(forge_edit_comment), format!("/issues/comments/{id}"));
        Ok(unless(&[404], call.patch(json!({ "body": body })).send().await)?.is_some())
    }

    async fn acknowledge(&self, Acknowledge { repo, on, remark }: &Acknowledge) -> Fallible<()> {
        let call = |path| self.call(&repo.name, text!(forge_react), path).optional();
        // REST has no reactions to a review.
        if let Some(id) = remark.strip_prefix(&concerns::review_id("")) {
            let review = unless(
                &[404],
                call(format!("/pulls/{}/reviews/{id}", on.number())).json::<Value>().await,
            )?;
            if let Some(review) = review {
                self.graphql(
                    &repo.name,
                    text!(forge_react),
                    REACT,
                    json!({ "id": review["node_id"] }),
                )
                .await?;
            }
            return Ok(());
        }
        let path = match remark.strip_prefix(INLINE) {
            Some(id) => format!("/pulls/comments/{id}/reactions"),
            None => format!("/issues/comments/{}/reactions", remark.trim_start_matches(GENERAL)),
        };
        unless(&[404], call(path).post(json!({ "content": "eyes" })).send().await).map(drop)
    }

    async fn reply(
        &self,
        ReplyInThread { repo, number, thread, .. }: &ReplyInThread,
        body: &str,
    ) -> Fallible<()> {
        self.login().await?;
        let call = self.call(
            &repo.name,
            text!(forge_reply),
            format!("/pulls/{number}/comments/{thread}/replies"),
        );
        call.post(json!({ "body": body })).send().await?;
        Ok(())
    }

    async fn has_reply(&self, call: &ReplyInThread, marker: &str) -> Fallible<bool> {
        let (login, all) = (
            self.login().await?,
            reviews::inline_comments(self, &call.repo.name, call.number).await?,
        );
        Ok(all.iter().any(|it| is_marked(&it.user, Some(&it.body), login, marker)))
    }

    async fn picture(
        &self,
        repo: &str,
        issue: u64,
        post: Option<u64>,
        address: &str,
    ) -> Fallible<Option<Vec<u8>>> {
        pictures::download(self, repo, issue, post, address).await
    }
}

async fn list(github: &GitHub, repo: &str, on: Topic) -> Fallible<Vec<Comment>> {
    let doing = text!(forge_list_comments, item = format!("#{}", on.number()));
    Ok(github.call(repo, doing, path_of(on)).all().await?)
}

fn path_of(on: Topic) -> String {
    format!("/issues/{}/comments", on.number())
}
