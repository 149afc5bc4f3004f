//! Someone opens the App Home tab.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout};

use super::{Inbox, LOOKUP_TIMEOUT};
use crate::slack::home::{self, Entry};

const PUBLISH_TIMEOUT: Duration = Duration::from_secs(10);
const NO_GROUPS: &str = "User groups could not be read, so what waits on yours is missing here.";

impl Inbox {
    /// Not awaited, and not tried again: the next visit does the same.
    pub(super) fn visit(self: &Arc<Self>, event: &Value) {
        let Some(user) = event["user"].as_str().filter(|_| event["tab"] == "home") else { return };
        if self.visits.admit(user, Instant::now()).is_err() {
            return;
        }
        let (inbox, user) = (self.clone(), user.to_owned());
        tokio::spawn(async move {
            let view = inbox.home_of(&user).await.unwrap_or_else(|why| {
                tracing::error!("A Home tab has nothing to show: {why}");
                home::unavailable()
            });
            let arguments = json!({ "user_id": user, "view": view });
            match timeout(PUBLISH_TIMEOUT, inbox.api.write("views.publish", &arguments)).await {
                Ok(Ok(_)) => {}
                Ok(Err(refused)) => tracing::warn!("A Home tab was not shown. {}", refused.failure),
                Err(_) => tracing::warn!("A Home tab was not shown: Slack did not answer."),
            }
        });
    }

    async fn home_of(&self, user: &str) -> Result<Value, String> {
        // An approver's tab has only what waits on them, and what they have started.
        if let Err(barred) =
            self.require_member_or_approver(user, self.approves_for(user).next()).await
        {
            return Ok(home::notice(&barred.as_markdown()));
        }
        let groups = self.groups_of(user).await;
        let caveat = groups.is_err().then_some(NO_GROUPS);
        let (agendas, user) = (self.agendas.clone(), user.to_owned());
        let agenda = spawn_blocking(move || agendas(&user, &groups.unwrap_or_default()));
        let mut agenda = agenda.await.map_err(|error| error.to_string())??;
        join_all(agenda.shown().map(|entry| self.link_to_thread(entry))).await;
        Ok(home::view(&agenda, caveat, &self.commands))
    }

    async fn link_to_thread(&self, entry: &mut Entry) {
        if let Ok(Ok(view)) = timeout(LOOKUP_TIMEOUT, self.engine.view(entry.workflow)).await {
            entry.thread_link = view.thread_link;
        }
    }
}
