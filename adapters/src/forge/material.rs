//! Reading a delivery's issues again: whether they have changed, and what belongs to them beside
//! their text. That is the members' comments, the pictures, and the issues that they refer to.

use std::collections::{BTreeMap, BTreeSet};

use super::ForgeApi;
use super::chat::command::Command;
use super::deletions::{gone_among, presence};
use super::history::{Author, History};
use super::links::{self, Link};
use super::posts::Own;
use crate::pictures::Pictures;
use itertools::Itertools;
use tollgate_events::Digest;
use tollgate_events::forge::Issue;
use tollgate_workflows::effect::{
    Failure, Fallible, ForgeNews, LookAgain, Material, MaterialContent, State, Topic, asks_the_same,
};
use tollgate_workflows::markdown::{clip, visible};
use tollgate_workflows::{MAX_EARLIER_STATEMENT_CHARS, MAX_PICTURES, Text, text};

/// Of all comments together. The latest are taken.
const MAX_COMMENTS_CHARS: usize = 30_000;
const MAX_REFERENCES: usize = 5;
const MAX_REFERENCE_CHARS: usize = 8_000;
/// Further ones are not even named.
const MAX_LINKS: usize = 30;
const MAX_ADDRESS_CHARS: usize = 150;

pub(super) async fn look_again(
    forge: &impl ForgeApi,
    pictures: Option<&Pictures>,
    call: &LookAgain,
) -> Fallible<Option<ForgeNews>> {
    if let Some(pull) = &call.pull
        && !forge.is_pull_open(pull).await.map_err(Failure::forbidden)?
    {
        let state = forge.pull(pull).await?;
        if state.state != State::Open {
            return Ok(Some(ForgeNews::PullEnded(state)));
        }
    }
    let (repo, mut issues, mut material) = (&*call.repo.name, Vec::new(), Vec::new());
    for known in &call.issues {
        let number = known.at.number;
        let issue = match forge.issue(repo, number).await {
            Ok(issue) => issue,
            Err(failure) if !is_lasting(&failure) => return Err(failure),
            Err(failure) => {
                match gone_among(&presence(forge, repo, vec![number]).await?).is_empty() {
                    // Once there is a pull request, the text is out and the work is of use without the issue.
                    false if call.pull.is_some() => continue,
                    false => return Ok(Some(ForgeNews::Deleted(number))),
                    true => return Err(failure),
                }
            }
        };
        if issue.open != known.open || !asks_the_same(&issue, known) {
            issues.push(issue);
        } else if let Some(known) = &call.material {
            Reader { forge, pictures, call, issue: &issue, known, found: &mut material }
                .read()
                .await?;
        }
    }
    let is_public = match call.is_public {
        Some(known) => Some(forge.is_public(repo).await?).filter(|it| *it != known),
        None => None,
    };
    let has_news = !issues.is_empty() || !material.is_empty() || is_public.is_some();
    Ok(has_news.then_some(ForgeNews::Changes { issues, material, is_public }))
}

/// It is about the one thing that was asked for, and another try would give the same.
fn is_lasting(failure: &Failure) -> bool {
    failure.is_permanent() && failure.outage.is_none()
}

struct Reader<'a, F> {
    forge: &'a F,
    pictures: Option<&'a Pictures>,
    call: &'a LookAgain,
    issue: &'a Issue,
    known: &'a BTreeSet<String>,
    found: &'a mut Vec<Material>,
}

impl<F: ForgeApi> Reader<'_, F> {
    async fn read(mut self) -> Fallible<()> {
        let mut texts = vec![(None, self.issue.body.clone())];
        texts.extend(self.comments().await?);
        let of = |(post, text): &(Option<u64>, String)| {
            Vec::from_iter(links::find(text, &self.issue.at).into_iter().map(|it| (*post, it)))
        };
        let all = Vec::from_iter(
            texts.iter().flat_map(of).unique_by(|(_, link)| link.id()).take(MAX_LINKS),
        );
        let (mut pictures, mut references) = (0, 0);
        for (post, link) in all {
            pictures += usize::from(matches!(link, Link::Picture(_)));
            references += usize::from(matches!(link, Link::Issue(_)));
            let id = link.id();
            if !self.is_new(&id) {
                continue;
            }
            let shown = |address: &str| Text::code(clip(address, MAX_ADDRESS_CHARS));
            let content = match link {
                Link::Picture(address) if pictures > MAX_PICTURES => Err(text!(
                    unread_too_many_pictures,
                    address = shown(&address),
                    limit = MAX_PICTURES
                )),
                Link::Picture(address) => match self.picture(post, &address).await? {
                    Ok(picture) => Ok(MaterialContent::Picture {
                        address: clip(&address, MAX_ADDRESS_CHARS),
                        picture,
                    }),
                    Err(why) => Err(text!(unread_picture, address = shown(&address)).and(why)),
                },
                Link::File(address) => Err(text!(unread_file, address = shown(&address))),
                Link::Elsewhere(name) => Err(text!(unread_other_repo, name = shown(&name))),
                Link::Issue(number) if self.call.issues.iter().any(|it| it.at.number == number) => {
                    continue;
                }
                Link::Issue(number) if references > MAX_REFERENCES => {
                    Err(text!(unread_too_many_references, number, limit = MAX_REFERENCES))
                }
                Link::Issue(number) => self.reference(number).await?,
            };
            self.add(id, content.unwrap_or_else(MaterialContent::Unread));
        }
        Ok(())
    }

    fn is_new(&self, id: &String) -> bool {
        !self.known.contains(id) && self.found.iter().all(|it| it.id != *id)
    }

    fn add(&mut self, id: String, content: MaterialContent) {
        if self.is_new(&id) {
            self.found.push(Material { id, content });
        }
    }

    /// Gives the id and the text of each that counts, also of those that the caller has.
    async fn comments(&mut self) -> Fallible<Vec<(Option<u64>, String)>> {
        let (repo, number) = (&*self.call.repo.name, self.issue.at.number);
        let posts = self.forge.posts(repo, Topic::Issue(number)).await?;
        if posts.is_empty() {
            return Ok(Vec::new());
        }
        let own = Own::of(self.forge, &self.call.approvers).await?;
        let (mut counted, mut members) = (Vec::new(), BTreeMap::new());
        for post in posts.iter().filter(|it| !own.has_written(it.by.as_ref(), &it.body)) {
            let text = Command::read(&post.body).map_or(post.body.clone(), Command::remark);
            let (Some(by), text) = (&post.by, visible(text.trim())) else { continue };
            let id = format!("comment/{}/{}", post.id, Digest::of(&text).short());
            let outsiders = format!("comment/{}", post.id);
            if text.is_empty() || self.known.contains(&outsiders) {
                continue;
            }
            if !self.known.contains(&id) && !members.contains_key(&by.id) {
                members.insert(by.id, self.forge.is_member(repo, by).await?);
            }
            match self.known.contains(&id) || members[&by.id] {
                true => counted.push((id, post, by, text)),
                false => self.add(outsiders, MaterialContent::Outsiders),
            }
        }
        let mut room = MAX_COMMENTS_CHARS;
        let fits = |(.., text): &&(_, _, _, String)| {
            room.checked_sub(text.chars().take(MAX_EARLIER_STATEMENT_CHARS).count())
                .inspect(|left| room = *left)
                .is_some()
        };
        let first = counted.len() - counted.iter().rev().take_while(fits).count();
        for (place, (id, post, by, text)) in counted.iter().enumerate() {
            let (name, limit) = (Text::code(&by.name), MAX_EARLIER_STATEMENT_CHARS);
            if place < first {
                self.add(
                    id.clone(),
                    MaterialContent::Unread(text!(unread_old_comment, name, time = post.created)),
                );
                continue;
            }
            self.add(
                id.clone(),
                MaterialContent::Comment {
                    id: post.id.to_string(),
                    by: by.person(),
                    text: clip(text, limit),
                },
            );
            if text.chars().nth(limit).is_some() {
                self.add(
                    format!("{id}/end"),
                    MaterialContent::Unread(text!(unread_long_comment, name, limit)),
                );
            }
        }
        Ok(counted
            .into_iter()
            .skip(first)
            .map(|(_, post, _, text)| (Some(post.id), text))
            .collect())
    }

    /// The work can do without a picture, so only a rate limit holds it up.
    async fn picture(&self, post: Option<u64>, address: &str) -> Fallible<Result<Digest, Text>> {
        let download =
            self.forge.picture(&self.call.repo.name, self.issue.at.number, post, address).await;
        Ok(match download.map(|bytes| bytes.zip(self.pictures)) {
            Ok(Some((bytes, pictures))) => pictures.keep(bytes).await.map_err(|it| it.message),
            Ok(None) => Err(text!(unread_other_host)),
            Err(failure) if failure.retry_after.is_some() => return Err(failure),
            Err(failure) => Err(text!(unread_download, cause = failure.message)),
        })
    }

    /// Nobody has vouched for an issue that is only referred to, so an outsider's stays out.
    async fn reference(&mut self, number: u64) -> Fallible<Result<MaterialContent, Text>> {
        let repo = &*self.call.repo.name;
        let history = match self.forge.history(repo, number).await {
            Err(failure) if is_lasting(&failure) => None,
            history => history?,
        };
        let Some(History { mut issue, author, .. }) = history else {
            return Ok(Err(text!(unread_no_issue, number)));
        };
        let counts = match author {
            Author::Anyone => true,
            Author::Account(None) => false,
            Author::Account(Some(by)) => {
                by.id == self.forge.own_id().await? || self.forge.is_member(repo, &by).await?
            }
        };
        if !counts {
            return Ok(Err(text!(unread_outsiders_issue, number)));
        }
        if issue.body.chars().nth(MAX_REFERENCE_CHARS).is_some() {
            let cut = text!(unread_long_reference, number, limit = MAX_REFERENCE_CHARS);
            self.add(format!("issue/{number}/end"), MaterialContent::Unread(cut));
        }
        issue.body = clip(&super::items::without_markers(&issue.body), MAX_REFERENCE_CHARS);
        Ok(Ok(MaterialContent::Reference(issue)))
    }
}
