//! What is said when a workflow has ended or is left waiting, with the command that goes on.

use anyhow::Result;
use itertools::chain;
use serde_json::json;
use tollgate_events::WorkflowId;
use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_events::run::{Place, Status};
use tollgate_workflows::card::{PullView, View};
use tollgate_workflows::delivery::{self, DELIVER_REST, agent_for};
use tollgate_workflows::{english, spec};

use super::{RepoIssue, Terminal};
use crate::config::KnownAgent;
use crate::output::{Exit, note, print, print_json};

impl Terminal<'_> {
    pub(super) fn finish(&mut self, view: &View) -> Result<Exit> {
        let root = self.workflow.unwrap_or(view.id);
        match &view.outcome {
            _ if self.prints_json => {
                let View { status, outcome, result, .. } = view;
                let outcome = outcome.as_ref().map(english);
                print_json(
                    &json!({ "id": root, "status": status, "outcome": outcome, "result": result }),
                )?;
            }
            Some(outcome) if view.template.is_some() => {
                print(view.language.plain(outcome))?;
                note(format!("To see each step: {}", self.command("replay", view.id)));
            }
            None if !view.has_ended()
                && let [signal, ..] = &view.signals[..] =>
            {
                let send =
                    self.places.command(&["pipeline", "signal", &view.id.to_string(), signal]);
                note(format!("It is waiting for a signal. To send it: {send}"));
            }
            Some(outcome) => {
                print(format!("\n{}:", view.language.plain(outcome)))?;
                view.outcome_link.iter().try_for_each(print)?;
                let number = view.result["number"].as_u64().filter(|_| view.kind == spec::KIND);
                let issue = view.repo.clone().zip(number);
                self.created_issue = issue.map(|(repo, number)| RepoIssue { repo, number });
                match &self.created_issue {
                    Some(_) if self.delivers_next => return Ok(Exit::Success),
                    Some(issue) => print(self.how_to_deliver(issue))?,
                    None => {}
                }
                let rest = view.follow_up.clone().filter(|_| view.kind == delivery::KIND);
                self.rest =
                    view.repo.clone().zip(rest.and_then(|it| serde_json::from_value(it).ok()));
                if let Some((_, params)) = &self.rest {
                    let (choice, resume) = (params.choice(), self.command("resume", view.id));
                    let what = if choice == DELIVER_REST {
                        "the rest of the issue"
                    } else {
                        "the change that was not merged"
                    };
                    print(format!("\nFor {what}, type {choice} in: {resume}"))?;
                }
                print(format!(
                    "\nNext, see how it came about: {}",
                    self.command("replay", view.id)
                ))?;
            }
            None if view.status == Status::Waiting => {
                if view.repo.as_ref().is_some_and(|it| it.forge != ForgeKind::Local)
                    && !view.details.is_empty()
                {
                    print(view.language.plain(&view.details))?;
                }
                if let Some((repo, pull)) = view.repo.as_ref().zip(view.pull.as_ref()) {
                    print(self.how_to_review(repo, pull))?;
                }
                print(format!(
                    "\nA person merges it. `tollgate serve` follows it by itself; without that, look for news with: {}",
                    self.command("resume", root)
                ))?;
            }
            None => print("Cancelled.")?,
        }
        Ok(if view.signals.is_empty() || view.has_ended() { Exit::Success } else { Exit::Waiting })
    }

    fn how_to_deliver(&self, RepoIssue { repo, number }: &RepoIssue) -> String {
        let given = Repo::path_in(&repo.name);
        let deliver = self.places.command(&["deliver", &number.to_string(), "--repo", given]);
        if agent_for(None, repo, &Place::Terminal, &self.config.policy).is_ok() {
            return format!("\nTo have it implemented: {deliver}");
        }
        match KnownAgent::installed().filter(KnownAgent::has_key) {
            Some(agent) => format!("\nTo have it implemented: {deliver} --agent {}", agent.name),
            None => format!(
                "\nTo have it implemented, install Claude Code or Codex, and run: {deliver} --agent claude"
            ),
        }
    }

    fn how_to_review(&self, repo: &Repo, PullView { url, branch, base }: &PullView) -> String {
        let folder = self.config.folder_of(repo).map(|it| it.canonicalize().unwrap_or(it));
        let here = std::env::current_dir().unwrap_or_default();
        let elsewhere = folder.as_ref().filter(|it| !here.starts_with(it));
        let elsewhere = elsewhere.map(|it| it.display().to_string());
        let git = |arguments: &[&str]| {
            let place = elsewhere.iter().flat_map(|folder| ["-C", folder.as_str()]);
            shlex::try_join(chain!(["git"], place, arguments.iter().copied())).unwrap_or_default()
        };
        let lines = match &folder {
            Some(folder) => vec![
                format!("The work is on the branch {branch} in {}.", folder.display()),
                format!("To read it: {}", git(&["diff", &format!("{base}...{branch}")])),
                format!("To take it, on {base}: {}", git(&["merge", branch])),
                format!("To ask for a change, write at the end of {url}"),
            ],
            None => vec![
                format!("The work is on the branch {branch} of {}.", repo.name),
                format!("To review it: {url}"),
                format!("To try it in your clone: git fetch && {}", git(&["switch", branch])),
            ],
        };
        format!("\n{}", lines.join("\n  "))
    }

    /// The cure for a failed set-up or check is often in the config, which is read only at a start.
    pub(super) fn how_to_change_config(&self, workflow: WorkflowId) -> String {
        match self.client.is_host() {
            true => format!(
                "If you change the config or PATH, first leave with Ctrl-C, and come back with: {}",
                self.command("resume", workflow)
            ),
            false => "If you change the config or PATH, first restart the Tollgate that does the \
                      work, such as `serve`."
                .into(),
        }
    }

    pub(super) fn leave(&self, view: &View) -> Exit {
        note(format!(
            "It is waiting for a decision. To go on: {}",
            self.command("resume", self.workflow.unwrap_or(view.id))
        ));
        if view.status == Status::Failed { Exit::Failure } else { Exit::Waiting }
    }

    pub(super) fn command(&self, name: &str, workflow: WorkflowId) -> String {
        self.places.command(&[name, &workflow.to_string()])
    }
}
