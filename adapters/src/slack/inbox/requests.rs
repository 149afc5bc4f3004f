//! Slash commands, and the modal that starts a request.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};
use tollgate_actors::Rejection;
use tollgate_events::forge::Repo;
use tollgate_events::run::{Origin, Person, Place};
use tollgate_events::spec::RequestKind;
use tollgate_workflows::markdown::clip;
use tollgate_workflows::spec::{Params, open_request_claim, request_form};
use tollgate_workflows::{Arrival, Refusal, Text, text};

use super::ephemeral::{Recipient, message};
use super::guests::AccessDenied;
use super::{Inbox, idempotency_key};
use crate::json::text;
use crate::slack::card::unescape;
use crate::slack::modal::{self, Purpose};
use crate::slack::rich_text;

impl Inbox {
    pub(super) async fn command(&self, payload: &Value) -> Option<Value> {
        let (command, channel) = (payload["command"].as_str()?, text(&payload["channel_id"]));
        let language = self.language_in(channel);
        let by = self.person(&payload["user_id"], &payload["user_name"], language);
        let typed = unescape(text(&payload["text"]));
        let refuse = |why: Text| Some(message(&why, &typed, language));
        if let Err(limited) = self.admit(&by.id) {
            return refuse(limited.text());
        }
        let key = idempotency_key("trigger", &payload["trigger_id"]);
        if command == self.commands.drop {
            let drop = Arrival::Drop { channel: channel.into(), by };
            let said = match self.engine.submit(drop, key).await {
                Ok(_) => text!(slack_request_cancelled),
                Err(Rejection::Refused(Refusal::NoSuchWorkflow)) => text!(slack_no_open_request),
                Err(rejection) => self.explain(&rejection).await,
            };
            return Some(message(&said, "", language));
        }
        let kind = RequestKind::ALL.into_iter().find(|kind| self.commands.of(*kind) == command);
        if kind.is_none() && command != self.commands.deliver && command != self.commands.pipeline {
            return refuse(text!(slack_unknown_command, command));
        }
        let mut repos = self.engine.policy().repos_in(channel);
        let is_own = |repo: &&Repo| self.approves_for(&by.id).any(|it| it == *repo);
        let is_delivery = command == self.commands.deliver && repos.iter().any(is_own);
        if !(is_delivery && repos.iter().all(is_own)) {
            match self.require_member(&by.id).await {
                Ok(()) => {}
                Err(AccessDenied::Guest) if is_delivery => repos.retain(is_own),
                Err(denied) => return refuse(denied.text()),
            }
        }
        let repo = match repos[..] {
            [] => return refuse(text!(slack_no_repo_here, channel)),
            [only] => Some(only.name.clone()),
            _ => None,
        };
        let Some(kind) = kind else {
            let start = if command == self.commands.deliver {
                self.start_of_delivery(&typed, channel, &repos, by)
            } else if typed.trim().is_empty() {
                return Some(message(&self.list_pipelines(&repos), "", language));
            } else {
                self.start_of_pipeline(&typed, channel, &repos, by)
            };
            let rejection = match start {
                Ok(start) => self.start(start, key).await.err()?,
                Err(refusal) => refusal.into(),
            };
            return refuse(self.explain(&rejection).await);
        };
        if let Err(rejection) = self.engine.check_room(true) {
            return refuse(self.explain(&rejection).await);
        }
        if let Ok(Some(holder)) = self.engine.log().holder(&open_request_claim(channel, &by))
            // One that turns out to be damaged gives up its claim.
            && !matches!(self.engine.view(holder).await, Err(Rejection::SetAside { .. }))
        {
            return refuse(self.point_to(holder).await);
        }
        let form = request_form(&Params::new(kind, &typed, BTreeMap::new()), language);
        let purpose = Purpose::Request { kind, channel: channel.into(), repo };
        let response_url = payload["response_url"].as_str().map(String::from);
        let recipient =
            Recipient { user: by.id, channel: channel.into(), thread: None, response_url };
        self.open_modal(payload, modal::view(&form, &purpose, &repos, None), recipient, typed);
        None
    }

    pub(super) async fn request(
        &self,
        kind: RequestKind,
        channel: String,
        repo: Option<String>,
        by: Person,
        mut fields: BTreeMap<String, String>,
        key: Option<String>,
    ) -> Result<Option<Value>, Rejection> {
        self.require_member(&by.id).await?;
        let (name, repos) =
            (fields.remove(modal::REPO).or(repo), self.engine.policy().repos_in(&channel));
        let repo = repos
            .iter()
            .find(|repo| Some(&repo.name) == name.as_ref())
            .ok_or_else(|| Refusal::in_field(modal::REPO, text!(slack_picked_repo_not_open)))?;
        let params = Params { kind, fields, model: None };
        let user = by.id.clone();
        let start = params.clone().start(origin(by, &channel, repo));
        let holder = match self.engine.submit(Arrival::Start(start), key).await {
            Err(Rejection::Claimed(holder)) => holder,
            taken => return taken.map(|_| None),
        };
        // The modal stays as it was filled in. Since it has to be closed to reach the other
        // request, the text is also handed back in the channel.
        let language = self.language_in(&channel);
        let (form, why) = (request_form(&params, language), self.point_to(holder).await);
        let filled = form.fields.iter().filter(|field| !field.value.is_empty());
        let typed = filled.map(|field| format!("{}: {}", field.label, field.value)).join("\n\n");
        let recipient =
            Recipient { user, channel: channel.clone(), thread: None, response_url: None };
        self.send_ephemeral(recipient, &why, &typed);
        let intro = rich_text::of(&language.markdown(&why));
        let purpose = Purpose::Request { kind, channel, repo: name };
        let view = modal::view(&form, &purpose, &repos, Some(intro));
        Ok(Some(json!({ "response_action": "update", "view": view })))
    }
}

pub(super) fn origin(person: Person, channel: &str, repo: &Repo) -> Origin {
    Origin { person, place: Place::Chat { channel: channel.into() }, repo: Some(repo.clone()) }
}

/// Finds a repository by the name that was typed, among those that are open to the channel.
pub(super) fn repo_named<'a>(name: &str, repos: &[&'a Repo]) -> Result<&'a Repo, Refusal> {
    let found = repos.iter().copied().find(|repo| repo.name.eq_ignore_ascii_case(name));
    found.ok_or_else(|| text!(run_repo_not_open, repo = clip(name, 150)).into())
}

/// For a command that fits several repositories. Each choice is what to type for one of them.
pub(super) fn name_the_repo(choices: impl Iterator<Item = String>) -> Refusal {
    text!(slack_name_the_repo, choices = Text::commas(choices.take(10))).into()
}
