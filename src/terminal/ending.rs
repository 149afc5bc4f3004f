//! What is said when a workflow has ended or is left waiting, with the command that goes on.

use anyhow::Result;
use serde_json::json;
use tollgate_events::WorkflowId;
use tollgate_events::run::{Place, Status};
use tollgate_workflows::card::View;
use tollgate_workflows::delivery::agent_for;
use tollgate_workflows::{english, spec};

use super::Terminal;
use crate::output::{Exit, note, print, print_json};

impl Terminal<'_> {
    pub(super) fn finish(&self, view: &View) -> Result<Exit> {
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
                let send = self.command_with(&["pipeline", "signal", &view.id.to_string(), signal]);
                note(format!("It is waiting for a signal. To send it: {send}"));
            }
            Some(outcome) => {
                print(format!("\n{}:", view.language.plain(outcome)))?;
                view.outcome_link.iter().try_for_each(print)?;
                if view.kind == spec::KIND
                    && let Some(number) = view.result["number"].as_u64()
                {
                    print(self.how_to_deliver(number, view))?;
                }
                print(format!(
                    "\nNext, see how it came about: {}",
                    self.command("replay", view.id)
                ))?;
            }
            None if view.status == Status::Waiting => print(format!(
                "\nA person merges it. `tollgate serve` follows it by itself; without that, look for news with: {}",
                self.command("resume", root)
            ))?,
            None => print("Cancelled.")?,
        }
        Ok(if view.signals.is_empty() || view.has_ended() { Exit::Success } else { Exit::Waiting })
    }

    fn how_to_deliver(&self, issue: u64, view: &View) -> String {
        let Some(repo) = &view.repo else { return String::new() };
        let deliver = self.command_with(&["deliver", &issue.to_string(), "--repo", &repo.name]);
        match agent_for(None, repo, &Place::Terminal, &self.config.policy) {
            Ok(_) => format!("\nTo have it implemented: {deliver}"),
            Err(_) => format!(
                "\nTo have it implemented, install Claude Code or Codex, and run: {deliver} --agent claude"
            ),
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
        self.command_with(&[name, &workflow.to_string()])
    }

    /// A command to paste, which finds the same config and data.
    fn command_with(&self, arguments: &[&str]) -> String {
        let program = std::env::args_os().next().unwrap_or("tollgate".into());
        let mut words = vec![program.to_string_lossy().into_owned()];
        words.extend(arguments.iter().map(ToString::to_string));
        for (flag, path) in [("--config", &self.places.config), ("--data", &self.places.data)] {
            words.extend(path.iter().flat_map(|path| [flag.into(), path.display().to_string()]));
        }
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}
