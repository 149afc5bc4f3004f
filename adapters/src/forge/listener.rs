//! Follows one forge's repositories by polling and by webhooks. A webhook that is lost, repeated or
//! late does no harm, because polling finds everything that it reports.

use std::sync::Arc;

use axum::Router;
use secrecy::SecretString;
use tollgate_actors::{Engine, Rejection};
use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_workflows::{Arrival, Policy};

use super::intake::Intake;
use super::items::same;
use super::polling::PolledRepo;
use super::webhook::{WebhookEvent, route};
use super::{PolledForge, sweep, watcher};
use crate::poller::{PollStatus, Poller, Task};
use crate::registry;

#[derive(Clone)]
pub struct ForgeListener {
    engine: Engine<Policy>,
    kind: ForgeKind,
    /// Each is paired with the name of its repository.
    watchers: Vec<(String, Poller)>,
    /// Each intake is paired with the poller of its sweep.
    triaged: Vec<(Arc<Intake>, Poller)>,
}

impl ForgeListener {
    /// Each repository gets tasks of its own, so that one that fails holds up no other.
    pub fn new(
        kind: ForgeKind,
        forge: Arc<dyn PolledForge>,
        engine: &Engine<Policy>,
    ) -> (Self, Vec<Task>) {
        let (mut watchers, mut triaged, mut tasks) = (Vec::new(), Vec::new(), Vec::new());
        for policy in engine.policy().repos.iter().filter(|it| it.repo.forge == kind) {
            let (forge, engine, repo) = (forge.clone(), engine.clone(), policy.repo.clone());
            let polled = PolledRepo { forge, engine, repo };
            let mut pollers =
                Vec::from([true, false].map(|pulls| watcher::new(polled.clone(), pulls)));
            if let Some(chat) = polled.forge.clone().as_chat() {
                pollers.extend([
                    super::nudges::new(polled.clone()),
                    super::chat::inbox::new(polled.clone(), chat),
                ]);
            }
            for (poller, task) in pollers {
                watchers.push((policy.repo.name.clone(), poller));
                tasks.push(task);
            }
            if let Some(settings) = policy.triaged() {
                let (intake, reading) = Intake::new(polled, settings.clone());
                let (sweep, sweeping) = sweep::new(intake.clone());
                triaged.push((intake, sweep));
                tasks.extend([reading, sweeping]);
            }
        }
        (Self { engine: engine.clone(), kind, watchers, triaged }, tasks)
    }

    /// Gives the repository, the name and the status of each of triage's pollers.
    pub fn triage_status(&self) -> Vec<(&str, &'static str, PollStatus)> {
        let pollers = self.triaged.iter().flat_map(|(intake, sweep)| {
            let repo = intake.polled.repo.name.as_str();
            [(repo, "intake", intake.poller.status()), (repo, "sweep", sweep.status())]
        });
        pollers.collect()
    }

    /// The local forge sends no webhooks, so it gets no route.
    pub fn webhook_route(self, secret: SecretString) -> Router {
        let forge = registry::forge(self.kind);
        let Some(server) = &forge.server else { return Router::new() };
        let receive = move |event| self.clone().receive(event);
        route(&format!("/{}", forge.key), secret, server.read_webhook, receive)
    }

    /// Returns once all that follows from the event is on disk.
    pub async fn receive(self, event: WebhookEvent) -> Result<(), Rejection> {
        let WebhookEvent { repo: name, branches, wakes_watchers, issue_change } = event;
        let watchers = self.watchers.iter().filter(|(repo, _)| wakes_watchers && same(repo, &name));
        watchers.for_each(|(_, poller)| poller.wake());
        let triaged = self.triaged.iter().find(|(it, _)| same(&it.polled.repo.name, &name));
        if let Some(((intake, _), change)) = triaged.zip(issue_change) {
            intake.receive(change).await?;
        }
        for branch in branches {
            nudge(&self.engine, Repo { forge: self.kind, name: name.clone() }, branch).await?;
        }
        Ok(())
    }
}

pub(super) async fn nudge(
    engine: &Engine<Policy>,
    repo: Repo,
    branch: String,
) -> Result<(), Rejection> {
    match engine.submit(Arrival::News { repo, branch }, None).await {
        // Most branches belong to no run, so a refusal is normal.
        Ok(_) | Err(Rejection::Refused(_) | Rejection::SetAside { .. }) => Ok(()),
        Err(rejection) => Err(rejection),
    }
}
