//! After its end, a request follows the delivery of its issue, so that the requester hears of the merge.

use serde::{Deserialize, Serialize};
use tollgate_events::WorkflowId;
use tollgate_events::forge::Repo;
use tollgate_events::spec::{DeliveryState, SpecEvent};

use super::{Command, Commands, Spec};
use crate::delivery::{issue_name, named};
use crate::{Text, text};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct DeliveryNews {
    pub(crate) run: WorkflowId,
    pub(crate) state: DeliveryState,
}

/// Finds the request that has created this issue.
pub(crate) fn request_address(repo: &Repo, number: u64) -> String {
    format!("request-of/{}", issue_name(repo, number))
}

impl Spec {
    /// The same news can come twice, and an earlier run's last can come after the next run's first.
    pub(super) fn on_delivery_news(&self, DeliveryNews { run, state }: DeliveryNews) -> Commands {
        let is_stale = self.delivery.as_ref().is_some_and(|(known, known_state)| {
            run < *known || (run == *known && state == *known_state)
        });
        if is_stale {
            return Vec::new();
        }
        let is_final = matches!(state, DeliveryState::Merged { .. } | DeliveryState::Closed(_));
        let notice = is_final.then(|| Command::TellRequester(line(&state)));
        let followed = Command::Record(SpecEvent::DeliveryFollowed { run, state });
        [followed, Command::RefreshStatus].into_iter().chain(notice).collect()
    }

    pub(super) fn delivery_line(&self) -> Option<Text> {
        self.delivery.as_ref().map(|(_, state)| line(state))
    }

    pub(super) fn redirect(&self) -> Option<Text> {
        let (_, state) = self.delivery.as_ref()?;
        let thread = Text::link(text!(request_delivery_thread), self.delivery_thread.as_ref()?);
        matches!(state, DeliveryState::Started { .. } | DeliveryState::InReview(_))
            .then(|| text!(request_agent_is_elsewhere, thread))
    }

    pub(super) fn may_deliver(&self) -> bool {
        self.delivery.as_ref().is_none_or(|(_, state)| match state {
            DeliveryState::Closed(_) | DeliveryState::Stopped => true,
            DeliveryState::Started { .. }
            | DeliveryState::InReview(_)
            | DeliveryState::Merged { .. } => false,
        })
    }
}

fn line(state: &DeliveryState) -> Text {
    match state {
        DeliveryState::Started { thread: None } => text!(request_in_work),
        DeliveryState::Started { thread: Some(link) } => Text::link(text!(request_in_work), link),
        DeliveryState::InReview(pull) => text!(request_in_review, pull = named(pull)),
        DeliveryState::Merged { pull, is_whole: true } => text!(request_done, pull = named(pull)),
        DeliveryState::Merged { pull, is_whole: false } => {
            text!(request_done_in_part, pull = named(pull))
        }
        DeliveryState::Closed(pull) => text!(pull_closed, pull = named(pull)),
        DeliveryState::Stopped => text!(request_work_stopped),
    }
}
