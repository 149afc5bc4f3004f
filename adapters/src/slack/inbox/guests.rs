//! Guests, and people of other workspaces, get nothing unless the config allows them.
//!
//! Someone whose own id is among a repository's `approvers` was chosen by the operator, so they can
//! still start, steer and approve that repository's deliveries, and do nothing else.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};
use tollgate_actors::Rejection;
use tollgate_events::WorkflowId;
use tollgate_events::forge::Repo;
use tollgate_workflows::effect::Failure;
use tollgate_workflows::{Refusal, Text, text};

use super::ephemeral::Recipient;
use super::{Inbox, NotTaken};
use crate::json::text;

/// Of Slack's three seconds. The call goes on after it, so that the next try finds its answer.
const ANSWER_WITHIN: Duration = Duration::from_millis(1_500);
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// Slack itself stops sending an event again after about five minutes.
const HOLD_FOR: Duration = Duration::from_hours(1);
const MAX_HELD: usize = 1_000;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_PAUSE: Duration = Duration::from_secs(30);

pub(super) enum AccessDenied {
    Guest,
    /// Slack could not say whether the person is a member.
    Unchecked(Failure),
}

impl Inbox {
    pub(super) async fn require_member(&self, user: &str) -> Result<(), AccessDenied> {
        if self.allow_guests {
            return Ok(());
        }
        let (api, user) = (self.api.clone(), user.to_owned());
        let ask = async move { timeout(CALL_TIMEOUT, api.is_member(&user)).await.ok() };
        let answer = timeout(ANSWER_WITHIN, tokio::spawn(ask)).await.ok().and_then(Result::ok);
        match answer.flatten().unwrap_or_else(|| Err(Failure::unknown(text!(slack_no_answer)))) {
            Ok(true) => Ok(()),
            Ok(false) => Err(AccessDenied::Guest),
            Err(failure) => Err(AccessDenied::Unchecked(failure)),
        }
    }

    /// For an action on this repository.
    pub(super) async fn require_member_or_approver(
        &self,
        user: &str,
        repo: Option<&Repo>,
    ) -> Result<(), AccessDenied> {
        match repo.is_some_and(|repo| self.approves_for(user).any(|it| it == repo)) {
            true => Ok(()),
            false => self.require_member(user).await,
        }
    }

    /// For an action on this workflow.
    pub(super) async fn require_access(
        &self,
        user: &str,
        workflow: WorkflowId,
    ) -> Result<(), AccessDenied> {
        let mut own = self.approves_for(user).count();
        // The workflow is only asked for its repository where the answer depends on it.
        if own > 0 && own < self.engine.policy().repos.len() {
            let repo = self.engine.view(workflow).await.ok().and_then(|view| view.repo);
            own = self.approves_for(user).filter(|it| Some(*it) == repo.as_ref()).count();
        }
        if own > 0 { Ok(()) } else { self.require_member(user).await }
    }

    /// The repositories whose `approvers` have this very id.
    pub(super) fn approves_for(&self, user: &str) -> impl Iterator<Item = &Repo> {
        let repos = self.engine.policy().repos.iter();
        repos.filter(move |it| it.approvers.iter().any(|id| id == user)).map(|it| &it.repo)
    }

    /// Whether a message is to be acted on. If it is not, its author is told once for each `topic`.
    pub(super) fn screen(
        self: &Arc<Self>,
        payload: &Value,
        topic: &str,
        access: Result<(), AccessDenied>,
    ) -> Result<bool, NotTaken> {
        let denied = match access {
            Ok(()) => return Ok(true),
            Err(AccessDenied::Unchecked(failure)) if !failure.is_permanent() => {
                self.hold(payload);
                return Err(NotTaken);
            }
            Err(denied) => denied,
        };
        if let AccessDenied::Unchecked(failure) = &denied {
            tracing::warn!(
                "A message was refused, since its author cannot be looked up. {failure}"
            );
        }
        self.tell_denied(&payload["event"], topic, &denied);
        Ok(false)
    }

    fn tell_denied(&self, event: &Value, topic: &str, denied: &AccessDenied) {
        let (user, channel) = (text(&event["user"]), text(&event["channel"]));
        if self.recent.is_news(&format!("denied/{user}/{channel}/{topic}"))
            && self.visits.admit(user, Instant::now()).is_ok()
        {
            self.send_ephemeral(Recipient::of_event(event), &denied.text(), "");
        }
    }

    /// The event is not acknowledged either, so Slack sends it again if Tollgate stops meanwhile.
    /// Whichever copy comes second is recognised by its idempotency key.
    fn hold(self: &Arc<Self>, payload: &Value) {
        let (inbox, payload, id) = (self.clone(), payload.clone(), payload["event_id"].to_string());
        if self.held.lock().len() >= MAX_HELD || !self.held.lock().insert(id.clone()) {
            return;
        }
        tokio::spawn(async move {
            let take = async {
                let mut pause = FIRST_PAUSE;
                sleep(pause).await;
                while inbox.event(&payload).await.is_err() {
                    pause = (pause * 2).min(MAX_PAUSE);
                    sleep(pause).await;
                }
            };
            if timeout(HOLD_FOR, take).await.is_err() {
                let late =
                    AccessDenied::Unchecked(Failure::unknown(text!(slack_silent_for_an_hour)));
                inbox.tell_denied(&payload["event"], text(&payload["event"]["ts"]), &late);
            }
            inbox.held.lock().remove(&id);
        });
    }
}

impl AccessDenied {
    pub(super) fn text(&self) -> Text {
        match self {
            Self::Guest => text!(slack_guest),
            Self::Unchecked(failure) => text!(slack_membership_unchecked, cause = &failure.message),
        }
    }
}

impl From<AccessDenied> for Rejection {
    fn from(denied: AccessDenied) -> Self {
        Refusal::invalid(denied.text()).into()
    }
}
