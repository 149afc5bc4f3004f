//! Clicks on a gate's buttons, and the modals that some of them open.

use std::collections::BTreeMap;

use serde_json::Value;
use tokio::time::timeout;
use tollgate_actors::Rejection;
use tollgate_events::run::Person;
use tollgate_workflows::card::Form;
use tollgate_workflows::effect::Failure;
use tollgate_workflows::{Answer, Arrival, CANCEL, Caller, Refusal, Start, text};

use super::ephemeral::Recipient;
use super::{Inbox, LOOKUP_TIMEOUT, idempotency_key};
use crate::json::text;
use crate::slack::card::PICK;
use crate::slack::groups;
use crate::slack::modal::{self, Purpose};

impl Inbox {
    pub(super) async fn click(&self, payload: &Value) {
        let action = &payload["actions"][0];
        // Choosing in the menu decides nothing: the choice comes along with the next click.
        if action["type"] != "button" {
            return;
        }
        let (ticket, choice) = (text(&action["value"]), text(&action["action_id"]));
        let channel = text(&payload["container"]["channel_id"]);
        let by = self.user_of_interaction(payload, self.language_in(channel));
        let recipient = Recipient {
            user: by.id.clone(),
            channel: channel.into(),
            thread: payload["container"]["thread_ts"].as_str().map(String::from),
            response_url: payload["response_url"].as_str().map(String::from),
        };
        if let Err(limited) = self.admit(&by.id) {
            return self.tell_rate_limited(recipient, &limited);
        }
        let picked = &payload["state"]["values"][PICK][PICK]["selected_option"];
        let pick = picked["value"].as_str().map(String::from);
        let key = idempotency_key("trigger", &payload["trigger_id"]);
        let decide = async {
            let answer = Answer { pick, ..answer(ticket, choice.into(), by.clone())? };
            self.require_access(&by.id, answer.ticket.workflow).await?;
            if answer.ticket.is_of_status() && choice != CANCEL {
                let follow_up = self.engine.follow_up(answer.ticket.workflow, by).await?;
                return self.start(follow_up, key).await.map(|()| None);
            }
            let attempt = |by| self.form_or_submit(Answer { by, ..answer.clone() }, key.clone());
            self.with_groups(by, attempt).await
        };
        match decide.await {
            Ok(None) => {}
            Ok(Some(form)) => {
                let (ticket, choice, language) = (ticket.into(), choice.into(), form.language);
                let purpose = Purpose::Answer { ticket, choice, language };
                let view = modal::view(&form, &purpose, &[], None);
                match modal::fits(&view) {
                    true => self.open_modal(payload, view, recipient, String::new()),
                    false => self.send_ephemeral(recipient, &text!(slack_form_too_long), ""),
                }
            }
            Err(rejection) => self.send_ephemeral(recipient, &self.explain(&rejection).await, ""),
        }
    }

    pub(super) async fn filled_in(
        &self,
        ticket: &str,
        choice: String,
        by: Person,
        values: BTreeMap<String, String>,
        key: Option<String>,
    ) -> Result<(), Rejection> {
        let answer = Answer { values, ..answer(ticket, choice, by.clone())? };
        self.require_access(&by.id, answer.ticket.workflow).await?;
        let submit =
            |by| self.engine.submit(Arrival::Answer(Answer { by, ..answer.clone() }), key.clone());
        self.with_groups(by, submit).await.map(drop)
    }

    async fn form_or_submit(
        &self,
        answer: Answer,
        key: Option<String>,
    ) -> Result<Option<Form>, Rejection> {
        let is_repeat = || {
            key.as_ref().is_some_and(|key| matches!(self.engine.log().recipient(key), Ok(Some(_))))
        };
        match self.engine.form(answer.clone()).await {
            Ok(None) => self.engine.submit(Arrival::Answer(answer), key).await.map(|_| None),
            Err(_) if is_repeat() => Ok(None),
            form => form,
        }
    }

    pub(super) async fn start(&self, start: Start, key: Option<String>) -> Result<(), Rejection> {
        let submit = |Caller { groups, .. }| {
            self.engine.submit(Arrival::Start(Start { groups, ..start.clone() }), key.clone())
        };
        self.with_groups(start.origin.person.clone(), submit).await.map(drop)
    }

    /// Slack is asked for a person's groups only if they are not entitled without them.
    async fn with_groups<T, F: Future<Output = Result<T, Rejection>>>(
        &self,
        person: Person,
        attempt: impl Fn(Caller) -> F,
    ) -> Result<T, Rejection> {
        match attempt(Caller { person: person.clone(), groups: Vec::new() }).await {
            Err(Rejection::Refused(Refusal::NotEntitled { .. }))
                if !groups::listed(self.engine.policy()).is_empty() => {}
            settled => return settled,
        }
        let groups = self.groups_of(&person.id).await.map_err(|cause| {
            Refusal::invalid(text!(slack_groups_unchecked, cause = cause.message))
        })?;
        attempt(Caller { person, groups }).await
    }

    pub(super) async fn groups_of(&self, user: &str) -> Result<Vec<String>, Failure> {
        let groups = self.groups.of(&self.api, self.engine.policy(), user);
        let late = |_| Failure::unknown(text!(slack_no_answer));
        timeout(LOOKUP_TIMEOUT, groups).await.map_err(late)?
    }
}

fn answer(ticket: &str, choice: String, person: Person) -> Result<Answer, Refusal> {
    let by = Caller { person, groups: Vec::new() };
    Ok(Answer { by, ticket: ticket.parse()?, choice, pick: None, values: BTreeMap::new() })
}
