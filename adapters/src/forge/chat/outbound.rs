//! Posting, finding and editing the comments that show a workflow's cards.

use super::card::{Seal, comments};
use crate::forge::{ForgeApi, Post};
use tollgate_events::run::Posted;
use tollgate_workflows::card::Card;
use tollgate_workflows::effect::{
    EditIssueCard, Edited, Fallible, IssueCard, Job, PostIssueCard, PostedCard, Topic,
};

/// An earlier attempt may have posted the first parts of a long card.
pub(crate) async fn post(
    forge: &impl ForgeApi,
    call: &PostIssueCard,
    job: &Job,
) -> Fallible<PostedCard> {
    let (repo, on) = (&*call.repo.name, Topic::Issue(call.number));
    let mut parts = comments(shown(forge, repo, &call.card).await?, &job.marker);
    let last = parts.pop().unwrap_or_default();
    if !parts.is_empty() {
        let posted = marked(forge, call, job).await?.len();
        for part in parts.iter().skip(posted) {
            forge.post(repo, on, part).await?;
        }
    }
    Ok(PostedCard { posted: posted(call, forge.post(repo, on, &last).await?), found: false })
}

pub(crate) async fn find(
    forge: &impl ForgeApi,
    call: &PostIssueCard,
    job: &Job,
) -> Fallible<Option<PostedCard>> {
    let last =
        marked(forge, call, job).await?.into_iter().find(|(_, seal)| seal.part == seal.parts);
    Ok(last.map(|(post, _)| PostedCard { posted: posted(call, post), found: true }))
}

/// Only the last part of a long card changes.
pub(crate) async fn edit(forge: &impl ForgeApi, call: &EditIssueCard) -> Fallible<Edited> {
    let (repo, on) = (&*call.repo.name, Topic::Issue(call.number));
    let posts = forge.posts(repo, on).await?;
    let Some(old) = posts.iter().find(|it| it.id.to_string() == call.message.id) else {
        return Ok(Edited::Gone);
    };
    let (card, seal) = (shown(forge, repo, &call.card).await?, Seal::read(&old.body));
    let marker = seal.as_ref().map_or("card", |it| &it.marker);
    let new = comments(card, marker).pop().unwrap_or_default();
    let is_same = forge.as_stored(&new).trim() == old.body.trim();
    let waits = card.buttons.as_ref().is_some_and(|it| !it.ticket.is_of_status());
    let is_done = is_same || (!waits && forge.edit_post(repo, on, old.id, &new).await?);
    Ok(if is_done { Edited::Done } else { Edited::Gone })
}

async fn shown<'a>(forge: &impl ForgeApi, repo: &str, card: &'a IssueCard) -> Fallible<&'a Card> {
    let is_public = card.public == card.private || forge.is_public(repo).await?;
    Ok(if is_public { &card.public } else { &card.private })
}

async fn marked(
    forge: &impl ForgeApi,
    call: &PostIssueCard,
    job: &Job,
) -> Fallible<Vec<(Post, Seal)>> {
    let (own, posts) =
        (forge.own_id().await?, forge.posts(&call.repo.name, Topic::Issue(call.number)).await?);
    let ours = posts.into_iter().filter(|it| it.by.as_ref().is_some_and(|by| by.id == own));
    let sealed = ours.filter_map(|post| Seal::read(&post.body).map(|seal| (post, seal)));
    Ok(sealed.filter(|(_, seal)| seal.marker.ends_with(job.marker_end())).collect())
}

fn posted(call: &PostIssueCard, post: Post) -> Posted {
    Posted {
        channel: format!("{}#{}", call.repo.name, call.number),
        id: post.id.to_string(),
        link: post.url,
    }
}
