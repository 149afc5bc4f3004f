//! The ways to start a delivery: the command, and the button on a finished request.

use tollgate_actors::Rejection;
use tollgate_events::WorkflowId;
use tollgate_events::forge::Repo;
use tollgate_events::run::{Origin, Person, Place};
use tollgate_workflows::delivery::{IssueName, Params};
use tollgate_workflows::{Arrival, Caller, Refusal, Start, text};

use super::Inbox;
use super::requests::{name_the_repo, repo_named};

impl Inbox {
    pub(super) async fn deliver(
        &self,
        typed: &str,
        channel: &str,
        repos: &[&Repo],
        by: Person,
        key: Option<String>,
    ) -> Result<(), Rejection> {
        let IssueName { repo, number } = IssueName::parse(typed).ok_or_else(|| {
            Refusal::invalid(text!(slack_name_an_issue, command = &self.commands.deliver))
        })?;
        let repo = match (repo, repos) {
            (None, [only]) => only,
            (None, _) => {
                let choices = repos.iter().map(|repo| format!("{}#{number}", repo.name));
                return Err(name_the_repo(choices).into());
            }
            (Some(name), _) => repo_named(&name, repos)?,
        };
        let place = Place::Chat { channel: channel.into() };
        let origin = Origin { person: by, place, repo: Some(repo.clone()) };
        self.start(Params::new(number, None).start(origin), key).await
    }

    pub(super) async fn follow_up(
        &self,
        of: WorkflowId,
        by: Person,
        key: Option<String>,
    ) -> Result<(), Rejection> {
        self.start(self.engine.follow_up(of, by).await?, key).await
    }

    pub(super) async fn start(&self, start: Start, key: Option<String>) -> Result<(), Rejection> {
        let submit = |Caller { groups, .. }| {
            self.engine.submit(Arrival::Start(Start { groups, ..start.clone() }), key.clone())
        };
        self.with_groups(start.origin.person.clone(), submit).await.map(drop)
    }
}
