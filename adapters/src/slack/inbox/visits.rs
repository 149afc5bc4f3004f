//! Someone opens the App Home tab.

use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout};
use tollgate_workflows::text;

use super::ephemeral::show;
use super::{Inbox, LOOKUP_TIMEOUT};
use crate::slack::home::{self, AgendaItem};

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
                // An earlier view would pass for the present, so it has to be replaced.
                home::notice(&text!(slack_home_unavailable), inbox.engine.policy().language)
            });
            let arguments = json!({ "user_id": user, "view": view });
            show("A Home tab", inbox.api.write("views.publish", &arguments)).await;
        });
    }

    async fn home_of(&self, user: &str) -> Result<Value, String> {
        let language = self.engine.policy().language;
        // An approver's tab has only what waits on them, and what they have started.
        if let Err(denied) =
            self.require_member_or_approver(user, self.approves_for(user).next()).await
        {
            return Ok(home::notice(&denied.text(), language));
        }
        let groups = self.groups_of(user).await;
        let caveat = groups.is_err().then(|| text!(slack_home_no_groups));
        let (agendas, user) = (self.agendas.clone(), user.to_owned());
        let agenda = spawn_blocking(move || agendas(&user, &groups.unwrap_or_default()));
        let mut agenda = agenda.await.map_err(|error| error.to_string())??;
        join_all(agenda.shown().map(|item| self.link_to_thread(item))).await;
        Ok(home::view(&agenda, caveat, &self.commands, language))
    }

    async fn link_to_thread(&self, item: &mut AgendaItem) {
        if let Ok(Ok(view)) = timeout(LOOKUP_TIMEOUT, self.engine.view(item.workflow)).await {
            item.thread_link = view.thread_link;
        }
    }
}
