//! Slash commands, and the modal that starts a request.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tollgate_actors::Rejection;
use tollgate_events::forge::Repo;
use tollgate_events::run::{Origin, Person, Place};
use tollgate_events::spec::RequestKind;
use tollgate_workflows::markdown::literal;
use tollgate_workflows::spec::{Brief, open_request_claim, request_form};
use tollgate_workflows::{Arrival, Refusal};

use super::guests::Barred;
use super::whisper::{Spot, message};
use super::{Inbox, delivery, person};
use crate::json::text;
use crate::slack::card::unescape;
use crate::slack::modal::{self, Purpose};
use crate::slack::rich_text;

impl Inbox {
    pub(super) async fn command(&self, payload: &Value) -> Option<Value> {
        let (command, channel) = (payload["command"].as_str()?, text(&payload["channel_id"]));
        let by = person(&json!({ "id": payload["user_id"], "name": payload["user_name"] }));
        let typed = unescape(text(&payload["text"]));
        if let Err(too_fast) = self.admit(&by) {
            return Some(message(&too_fast.to_string(), &typed));
        }
        if command == self.commands.drop {
            let drop = Arrival::Drop { channel: channel.into(), by };
            let said =
                match self.engine.submit(drop, delivery("trigger", &payload["trigger_id"])).await {
                    Ok(_) => "Your request is cancelled.".into(),
                    Err(Rejection::Refused(Refusal::NoSuchWorkflow)) => {
                        "You have no open request in this channel.".into()
                    }
                    Err(rejection) => self.explain(&rejection).await,
                };
            return Some(message(&said, ""));
        }
        let refuse = |why: String| Some(message(&why, &typed));
        let kind = RequestKind::ALL.into_iter().find(|kind| self.commands.of(*kind) == command);
        if kind.is_none() && command != self.commands.deliver && command != self.commands.pipeline {
            return refuse(literal(&format!(
                "Tollgate has no command {command}. Check [slack.commands] in its config."
            )));
        }
        let mut repos = self.engine.policy().repos_in(channel);
        let is_own = |repo: &&Repo| self.approves_for(&by.id).any(|it| it == *repo);
        let is_delivery = command == self.commands.deliver && repos.iter().any(is_own);
        if !(is_delivery && repos.iter().all(is_own)) {
            match self.require_member(&by.id).await {
                Ok(()) => {}
                Err(Barred::Guest) if is_delivery => repos.retain(is_own),
                Err(barred) => return refuse(barred.as_markdown()),
            }
        }
        let repo = match repos[..] {
            [] => {
                let cure = format!(
                    "To open one, add \"{channel}\" to its `channels` in Tollgate's config."
                );
                return refuse(format!(
                    "No repository is open to this channel. {}",
                    literal(&cure)
                ));
            }
            [only] => Some(only.name.clone()),
            _ => None,
        };
        let Some(kind) = kind else {
            let delivery = delivery("trigger", &payload["trigger_id"]);
            let started = if command == self.commands.deliver {
                self.deliver(&typed, channel, &repos, by, delivery).await
            } else if typed.trim().is_empty() {
                return Some(message(&self.list_pipelines(&repos), ""));
            } else {
                self.run_pipeline(&typed, channel, &repos, by, delivery).await
            };
            return refuse(self.explain(&started.err()?).await);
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
        let form = request_form(&Brief::new(kind, &typed, BTreeMap::new()));
        let view = modal::view(
            &form,
            &Purpose::Request { kind, channel: channel.into(), repo },
            &repos,
            None,
        );
        let response_url = payload["response_url"].as_str().map(String::from);
        self.open_modal(
            payload,
            view,
            Spot { user: by.id, channel: channel.into(), thread: None, response_url },
            typed,
        );
        None
    }

    pub(super) async fn request(
        &self,
        kind: RequestKind,
        channel: String,
        repo: Option<String>,
        by: Person,
        mut fields: BTreeMap<String, String>,
        delivery: Option<String>,
    ) -> Result<Option<Value>, Rejection> {
        self.require_member(&by.id).await?;
        let (name, repos) =
            (fields.remove(modal::REPO).or(repo), self.engine.policy().repos_in(&channel));
        let repo =
            repos.iter().find(|repo| Some(&repo.name) == name.as_ref()).ok_or_else(|| {
                Refusal::Invalid {
                    field: Some(modal::REPO.into()),
                    problem: "That repository is not open to this channel.".into(),
                }
            })?;
        let brief = Brief { kind, fields, model: None };
        let (user, place) = (by.id.clone(), Place::Chat { channel: channel.clone() });
        let start = brief.clone().start(Origin { person: by, place, repo: Some((*repo).clone()) });
        let holder = match self.engine.submit(Arrival::Start(start), delivery).await {
            Err(Rejection::Claimed(holder)) => holder,
            taken => return taken.map(|_| None),
        };
        // The modal stays as it was filled in. Since it has to be closed to reach the other
        // request, the text is also handed back in the channel.
        let (form, why) = (request_form(&brief), self.point_to(holder).await);
        let filled = form.fields.iter().filter(|field| !field.value.is_empty());
        let typed: Vec<_> =
            filled.map(|field| format!("{}: {}", field.label, field.value)).collect();
        self.whisper(
            Spot { user, channel: channel.clone(), thread: None, response_url: None },
            &why,
            &typed.join("\n\n"),
        );
        let intro = rich_text::of(&why);
        let view = modal::view(
            &form,
            &Purpose::Request { kind, channel, repo: name },
            &repos,
            Some(intro),
        );
        Ok(Some(json!({ "response_action": "update", "view": view })))
    }
}
