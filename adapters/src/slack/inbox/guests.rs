//! Guests, and people of other workspaces, get nothing unless the config allows them.
//!
//! Someone whose own id is among a repository's `approvers` was chosen by the operator, so they can
//! still start, steer and approve that repository's deliveries, and do nothing else.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};
use tollgate_actors::Rejection;
use tollgate_events::WorkflowId;
use tollgate_events::forge::Repo;
use tollgate_events::run::FaultKind;
use tollgate_workflows::Refusal;
use tollgate_workflows::effect::Failure;

use super::whisper::Spot;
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

#[derive(Debug, thiserror::Error)]
pub(super) enum Barred {
    #[error(
        "Tollgate works only for full members of this workspace, and not for guests or people of \
         other workspaces. Ask a member to do this. Whoever runs Tollgate can change that with \
         allow_guests in its config."
    )]
    Guest,
    #[error(
        "Tollgate could not check whether you are a member of this workspace, so it has done \
         nothing. Try again in a moment. {0}"
    )]
    Unchecked(Failure),
}

/// The ids of the events that wait for Slack to say who their authors are.
#[derive(Default)]
pub(super) struct Held(Mutex<BTreeSet<String>>);

impl Inbox {
    pub(super) async fn require_member(&self, user: &str) -> Result<(), Barred> {
        if self.allow_guests {
            return Ok(());
        }
        let (api, user) = (self.api.clone(), user.to_owned());
        let ask =
            async move { timeout(CALL_TIMEOUT, api.people.is_member(&api, &user)).await.ok() };
        let answer = timeout(ANSWER_WITHIN, tokio::spawn(ask)).await.ok().and_then(Result::ok);
        match answer.flatten().unwrap_or_else(|| Err(Failure::unknown("Slack did not answer."))) {
            Ok(true) => Ok(()),
            Ok(false) => Err(Barred::Guest),
            Err(failure) => Err(Barred::Unchecked(failure)),
        }
    }

    /// For an act on this repository.
    pub(super) async fn require_member_or_approver(
        &self,
        user: &str,
        repo: Option<&Repo>,
    ) -> Result<(), Barred> {
        match repo.is_some_and(|repo| self.approves_for(user).any(|it| it == repo)) {
            true => Ok(()),
            false => self.require_member(user).await,
        }
    }

    /// For an act on this workflow.
    pub(super) async fn require_access(
        &self,
        user: &str,
        workflow: WorkflowId,
    ) -> Result<(), Barred> {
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
        access: Result<(), Barred>,
    ) -> Result<bool, NotTaken> {
        let barred = match access {
            Ok(()) => return Ok(true),
            Err(Barred::Unchecked(failure)) if failure.fault.kind != FaultKind::Permanent => {
                self.hold(payload);
                return Err(NotTaken);
            }
            Err(barred) => barred,
        };
        if let Barred::Unchecked(failure) = &barred {
            tracing::warn!(
                "A message was refused, since its author cannot be looked up. {failure}"
            );
        }
        self.tell_barred(&payload["event"], topic, &barred);
        Ok(false)
    }

    fn tell_barred(&self, event: &Value, topic: &str, barred: &Barred) {
        let (user, channel) = (text(&event["user"]), text(&event["channel"]));
        if self.recent.is_news(&format!("barred/{user}/{channel}/{topic}"))
            && self.visits.admit(user, Instant::now()).is_ok()
        {
            let thread = event["thread_ts"].as_str().map(String::from);
            let spot =
                Spot { user: user.into(), channel: channel.into(), thread, response_url: None };
            self.whisper(spot, &barred.as_markdown(), "");
        }
    }

    /// The event is not acknowledged either, so Slack sends it again if Tollgate stops meanwhile.
    /// Whichever copy comes second is recognised by its idempotency key.
    fn hold(self: &Arc<Self>, payload: &Value) {
        let (inbox, payload, id) = (self.clone(), payload.clone(), payload["event_id"].to_string());
        if self.held.ids().len() >= MAX_HELD || !self.held.ids().insert(id.clone()) {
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
                let late = Barred::Unchecked(Failure::unknown("Slack did not say for an hour."));
                inbox.tell_barred(&payload["event"], text(&payload["event"]["ts"]), &late);
            }
            inbox.held.ids().remove(&id);
        });
    }
}

impl Barred {
    pub(super) fn as_markdown(&self) -> String {
        tollgate_workflows::markdown::literal(&self.to_string())
    }
}

impl From<Barred> for Rejection {
    fn from(barred: Barred) -> Self {
        Refusal::Invalid { field: None, problem: barred.to_string() }.into()
    }
}

impl Held {
    fn ids(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
