//! Comments on issues and pull requests, reactions to them, and the pictures that they show.

use serde_json::{Value, json};

use super::api::Outcome;
use super::auth::Caller;
use super::issues::text;
use super::refusal::{malformed, not_found, unparsable};
use super::state::{State, now};
use super::{Comment, Issue, Repo, paging, pull_shapes};
use crate::wire::{Answer, Request};

const ASSETS: &str = "/user-attachments/assets/";
const SIGNED: &str = "/signed/";

impl Repo {
    /// Gives the address that an issue's text has for it. No token can read that one.
    pub fn upload(&self, picture: &[u8]) -> String {
        let mut state = self.state.lock();
        let name = format!("{:036}", state.new_id());
        state.uploads.insert(name.clone(), picture.into());
        format!("{}{ASSETS}{name}", state.site.web)
    }

    pub fn edit_comment(&self, id: u64, by: &str, body: &str) {
        self.state.lock().edit_comment(id, by, body);
    }

    /// The ids of the comments and reviews that the product has reacted to.
    pub fn reactions(&self) -> Vec<u64> {
        self.state.lock().reactions.iter().copied().collect()
    }
}

impl State {
    fn comment(&self, id: &str) -> Result<(&Issue, &Comment), Answer> {
        let mut all =
            self.issues.iter().flat_map(|issue| issue.comments.iter().map(move |it| (issue, it)));
        all.find(|(_, it)| it.id.to_string() == id).ok_or_else(not_found)
    }

    fn edit_comment(&mut self, id: u64, by: &str, body: &str) {
        let issue = self.comment(&id.to_string()).expect("there is such a comment").0.id;
        self.update(issue, |issue| {
            issue
                .comments
                .iter_mut()
                .filter(|it| it.id == id)
                .for_each(|it| it.edit(by, body, now()));
        });
    }
}

pub(super) fn list(state: &State, issue: &Issue, request: &Request) -> Outcome {
    Ok(paging::page(state, request, &issue.comments, |page| {
        page.iter().map(|comment| pull_shapes::comment(state, issue, comment)).collect()
    }))
}

pub(super) fn get(state: &State, id: &str, request: &Request) -> Outcome {
    let (issue, comment) = state.comment(id)?;
    Ok(in_full(state, request, pull_shapes::comment(state, issue, comment)))
}

pub(super) fn add(state: &mut State, issue: &Issue, caller: Caller, request: &Request) -> Outcome {
    let comment = Comment::new(state.new_id(), caller.login(), &body(request)?, now());
    let shape = pull_shapes::comment(state, issue, &comment);
    state.update(issue.id, |issue| issue.comments.push(comment));
    Ok(Answer::json(201, shape))
}

pub(super) fn edit(state: &mut State, caller: Caller, id: &str, request: &Request) -> Outcome {
    state.edit_comment(state.comment(id)?.1.id, caller.login(), &body(request)?);
    get(state, id, request)
}

pub(super) fn body(request: &Request) -> Result<String, Answer> {
    match text(&request.json_object().ok_or_else(unparsable)?, "body", 65_536)? {
        body if body.trim().is_empty() => Err(malformed("body", "Body cannot be blank")),
        body => Ok(body.into()),
    }
}

/// The comments of reviews have routes of their own. A second reaction of one kind adds nothing.
pub(super) fn react(state: &mut State, is_inline: bool, id: &str, request: &Request) -> Outcome {
    if request.json_object().ok_or_else(unparsable)?["content"] != "eyes" {
        return Err(malformed("content", "content is not included in the list"));
    }
    let mut inline = state.pulls.values().flat_map(|it| &it.threads).flat_map(|it| &it.comments);
    let id = match is_inline {
        true => inline.find(|(_, it)| it.id.to_string() == id).ok_or_else(not_found)?.1.id,
        false => state.comment(id)?.1.id,
    };
    let status = if state.reactions.insert(id) { 201 } else { 200 };
    let user = super::shapes::account(&state.site, super::TOKEN_LOGIN, "User");
    let created_at = super::shapes::time(now());
    Ok(Answer::json(
        status,
        json!({"id": id, "node_id": format!("RE_{id}"), "content": "eyes", "user": user, "created_at": created_at}),
    ))
}

/// Under the full media type it has its HTML too, in which each picture has a signed address.
pub(super) fn in_full(state: &State, request: &Request, mut shape: Value) -> Answer {
    if request.header("accept").contains(".full") {
        let shown = state.uploads.keys().filter(|name| shape["body"].to_string().contains(*name));
        let image =
            |name| format!(r#"<img src="{}{SIGNED}7-{name}.png?a=1&amp;jwt=ok">"#, state.site.web);
        shape["body_html"] = String::from_iter(shown.map(image)).into();
    }
    Answer::json(200, shape)
}

/// `None` unless the request is for an uploaded file.
pub(super) fn attachment(state: &State, request: &Request) -> Option<Outcome> {
    let is_signed = request.path.starts_with(SIGNED) && request.param("jwt").is_some();
    let found = state.uploads.iter().find(|(name, _)| is_signed && request.path.contains(*name));
    [ASSETS, SIGNED].iter().any(|it| request.path.starts_with(it)).then(|| match found {
        _ if !request.header("authorization").is_empty() => {
            Err(Answer::text(403, "").violation("the token was sent for a picture"))
        }
        Some((_, bytes)) => Ok(Answer::bytes("image/png", bytes.clone())),
        None => Err(Answer::text(404, "Not Found")),
    })
}
