//! Clicks on a gate's buttons, and the modals that some of them open.

use std::collections::BTreeMap;

use serde_json::Value;
use tokio::time::timeout;
use tollgate_actors::Rejection;
use tollgate_events::run::Person;
use tollgate_workflows::card::Form;
use tollgate_workflows::effect::Failure;
use tollgate_workflows::{Answer, Arrival, CANCEL, Caller, Refusal};

use super::whisper::Spot;
use super::{Inbox, LOOKUP_TIMEOUT, delivery, person};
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
        let (by, ticket, choice) =
            (person(&payload["user"]), text(&action["value"]), text(&action["action_id"]));
        let spot = Spot {
            user: by.id.clone(),
            channel: text(&payload["container"]["channel_id"]).into(),
            thread: payload["container"]["thread_ts"].as_str().map(String::from),
            response_url: payload["response_url"].as_str().map(String::from),
        };
        if let Err(too_fast) = self.admit(&by) {
            return self.tell_too_fast(spot, &too_fast);
        }
        let pick = payload["state"]["values"][PICK][PICK]["selected_option"]["value"]
            .as_str()
            .map(String::from);
        let delivery = delivery("trigger", &payload["trigger_id"]);
        let decide = async {
            let answer = Answer { pick, ..answer(ticket, choice.into(), by.clone())? };
            self.require_access(&by.id, answer.ticket.workflow).await?;
            if answer.ticket.is_of_status() && choice != CANCEL {
                return self.sequel(answer.ticket.workflow, by, delivery).await.map(|()| None);
            }
            let attempt =
                |by| self.form_or_submit(Answer { by, ..answer.clone() }, delivery.clone());
            self.with_groups(by, attempt).await
        };
        match decide.await {
            Ok(None) => {}
            Ok(Some(form)) => {
                let purpose = Purpose::Answer { ticket: ticket.into(), choice: choice.into() };
                let view = modal::view(&form, &purpose, &[], None);
                match modal::fits(&view) {
                    true => self.open_modal(payload, view, spot, String::new()),
                    false => self.whisper(
                        spot,
                        "This is too long for a form in Slack. Use Revise to have it shortened.",
                        "",
                    ),
                }
            }
            Err(rejection) => self.whisper(spot, &self.explain(&rejection).await, ""),
        }
    }

    pub(super) async fn filled_in(
        &self,
        ticket: &str,
        choice: String,
        by: Person,
        values: BTreeMap<String, String>,
        delivery: Option<String>,
    ) -> Result<(), Rejection> {
        let answer = Answer { values, ..answer(ticket, choice, by.clone())? };
        self.require_access(&by.id, answer.ticket.workflow).await?;
        let submit = |by| {
            self.engine.submit(Arrival::Answer(Answer { by, ..answer.clone() }), delivery.clone())
        };
        self.with_groups(by, submit).await.map(drop)
    }

    async fn form_or_submit(
        &self,
        answer: Answer,
        delivery: Option<String>,
    ) -> Result<Option<Form>, Rejection> {
        let is_repeat = || {
            delivery
                .as_ref()
                .is_some_and(|key| matches!(self.engine.log().recipient(key), Ok(Some(_))))
        };
        match self.engine.form(answer.clone()).await {
            Ok(None) => self.engine.submit(Arrival::Answer(answer), delivery).await.map(|_| None),
            Err(_) if is_repeat() => Ok(None),
            form => form,
        }
    }

    /// Slack is asked for a person's groups only if they are not entitled without them.
    pub(super) async fn with_groups<T, F>(
        &self,
        person: Person,
        attempt: impl Fn(Caller) -> F,
    ) -> Result<T, Rejection>
    where
        F: Future<Output = Result<T, Rejection>>,
    {
        match attempt(Caller { person: person.clone(), groups: Vec::new() }).await {
            Err(Rejection::Refused(Refusal::NotEntitled { .. }))
                if !groups::listed(self.engine.policy()).is_empty() => {}
            settled => return settled,
        }
        let groups = self.groups_of(&person.id).await.map_err(|cause| Refusal::Invalid {
            field: None,
            problem: format!(
                "Tollgate could not check whether you are in an approver group. {cause}"
            ),
        })?;
        attempt(Caller { person, groups }).await
    }

    pub(super) async fn groups_of(&self, user: &str) -> Result<Vec<String>, Failure> {
        let groups = self.groups.of(&self.api, self.engine.policy(), user);
        let late = |_| Failure::unknown("Slack did not answer.");
        timeout(LOOKUP_TIMEOUT, groups).await.map_err(late)?
    }
}

fn answer(ticket: &str, choice: String, person: Person) -> Result<Answer, Refusal> {
    let by = Caller { person, groups: Vec::new() };
    Ok(Answer { by, ticket: ticket.parse()?, choice, pick: None, values: BTreeMap::new() })
}
