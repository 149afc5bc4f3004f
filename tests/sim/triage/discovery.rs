//! How the real intake and sweep learn of the simulated issues: by webhooks, lists and histories.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::sleep;
use tollgate_actors::Engine;
use tollgate_adapters::forge::chat::IssueChat;
use tollgate_adapters::forge::{Listing, PolledForge, WebhookEvent};
use tollgate_workflows::Policy;
use tollgate_workflows::effect::{Failure, HistoryFilter, IssueHistory, Port, Query, State};

use crate::listener::{item, listen, listing};
use crate::people::repo;
use crate::world::{Process, World};

/// Each way alone has to find every issue, so that neither can hide what the other loses.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Discovery {
    Both,
    /// No webhook is lost, and the sweep sees no issue.
    WebhooksOnly,
    SweepOnly,
}

struct Issues(Process);

/// Starts the pollers, and sends each webhook until it is acknowledged.
pub(super) async fn run(process: &Process, engine: &Engine<Policy>) {
    let listener = listen(engine, Issues(process.clone()));
    loop {
        let issue_change = process.world().forge().webhooks.front().cloned();
        let event = WebhookEvent { repo: repo().name, issue_change, ..Default::default() };
        if event.issue_change.is_none() || listener.clone().receive(event).await.is_err() {
            sleep(Duration::from_secs(3)).await;
        } else if let Some(mut world) = process.reach() {
            world.forge().webhooks.pop_front();
        } else {
            return;
        }
    }
}

#[async_trait]
impl PolledForge for Issues {
    fn dates_changes(&self) -> bool {
        true
    }

    fn as_chat(self: Arc<Self>) -> Option<Arc<dyn IssueChat>> {
        None
    }

    async fn own_id(&self) -> Result<u64, Failure> {
        Ok(0)
    }

    async fn list(&self, _: &str, query: &Query) -> Result<Listing, Failure> {
        let list = |world: &mut World| {
            let (now, forge) = (world.forge_time(), world.forge());
            let shows_issues = forge.discovery != Discovery::WebhooksOnly;
            let items = forge.numbers().filter(|_| shows_issues).map(|number| {
                let issue = forge.issue(number);
                let mut item = item(number, issue.updated(now));
                if !issue.history.issue.open {
                    item.listed.state = State::Closed;
                }
                item
            });
            listing(items, query)
        };
        self.0.request(Port::Forge(repo().forge), "list the issues", 1.0, list).await
    }

    async fn history(
        &self,
        _: &str,
        number: u64,
        _: &HistoryFilter,
    ) -> Result<Option<IssueHistory>, Failure> {
        let read = |world: &mut World| {
            if world.fault("unreadable issue", 0.03) {
                return Err(Failure::permanent("422".into()));
            }
            let forge = world.forge();
            let key = forge.admit(number).map(|admission| admission.idempotency_key(&repo()));
            forge.issue(number).starts.extend(key);
            Ok(Some(forge.issue(number).history.clone()))
        };
        let what = format!("read issue {number}");
        self.0.request(Port::Forge(repo().forge), &what, 1.0, read).await.flatten()
    }
}
