//! The command that starts a delivery.

use tollgate_events::forge::Repo;
use tollgate_events::run::Person;
use tollgate_workflows::delivery::{IssueName, Params};
use tollgate_workflows::{Refusal, Start, text};

use super::Inbox;
use super::requests::{name_the_repo, origin, repo_named};

impl Inbox {
    pub(super) fn start_of_delivery(
        &self,
        typed: &str,
        channel: &str,
        repos: &[&Repo],
        by: Person,
    ) -> Result<Start, Refusal> {
        let IssueName { repo, number } = IssueName::parse(typed).ok_or_else(|| {
            Refusal::invalid(text!(slack_name_an_issue, command = &self.commands.deliver))
        })?;
        let repo = match (repo, repos) {
            (None, [only]) => only,
            (None, _) => {
                let choices = repos.iter().map(|repo| format!("{}#{number}", repo.name));
                return Err(name_the_repo(choices));
            }
            (Some(name), _) => repo_named(&name, repos)?,
        };
        Ok(Params::new(number, None).start(origin(by, channel, repo)))
    }
}
