//! Threads, code, pages and CI. They notice a read outside the channel's repository, and a dispatch
//! without its approval, the moment that it happens.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use tollgate_events::WorkflowId;
use tollgate_events::forge::Repo;
use tollgate_workflows::Arrival;
use tollgate_workflows::effect::{
    BrowseCall, ChatCall, CiRun, Effect, Failure, ForgeCall, Job, Output, Reading, Said, Transcript,
};

use super::model::{ORDER, SEARCH_OUTPUT};
use crate::people::repo;
use crate::world::World;

#[derive(Default)]
pub(crate) struct Threads {
    /// The messages that have the sign.
    pub(super) signs: BTreeSet<String>,
    /// The marker and the text of each, as they were posted.
    pub(super) answers: Vec<(String, String)>,
    /// The marker of each. The index is the run's id.
    pub(super) dispatches: Vec<String>,
    pub(super) proposals: u32,
    /// How often each ref has moved.
    moves: BTreeMap<String, u32>,
    /// Where the ref stood when each piece of work, by its marker, last looked.
    resolved: BTreeMap<String, String>,
}

impl World {
    pub(crate) fn for_a_conversation(&mut self, job: &Job) -> Option<Result<Output, Failure>> {
        let errand = job.marker[..36].parse().unwrap();
        Some(Ok(Output::Data(match &job.effect {
            Effect::Chat(ChatCall::Mark { message, is_on, .. }) => {
                self.threads.signs.remove(message);
                self.threads.signs.extend(is_on.then(|| message.clone()));
                return Some(Ok(Output::Done));
            }
            Effect::Chat(ChatCall::Post { card, .. }) if job.marker.contains("/answer/") => {
                self.threads.answers.push((job.marker.clone(), card.body.clone()));
                return None;
            }
            Effect::Chat(ChatCall::ReadThread { thread: wanted, after, until, .. }) => {
                let said = self.people.sent.iter().filter_map(|arrival| match arrival {
                    Arrival::Mention { thread, mention } if thread == wanted => Some(Said {
                        id: mention.message.clone(),
                        text: mention.text.clone(),
                        ..Said::default()
                    }),
                    _ => None,
                });
                let messages =
                    said.filter(|it| Some(&it.id) > after.as_ref() && it.id <= *until).collect();
                json!(Transcript { messages, ..Transcript::default() })
            }
            Effect::Dialogue(call) => json!(self.speak(call)),
            Effect::Library(_) => self.reading(ORDER),
            Effect::Browse(BrowseCall::Search { repos, .. }) => {
                repos.iter().for_each(|repo| self.demand_access(repo));
                self.reading(SEARCH_OUTPUT)
            }
            Effect::Browse(BrowseCall::Read { repo, .. }) => {
                self.demand_access(repo);
                self.reading("Code")
            }
            Effect::Browse(BrowseCall::Resolve { repo, git_ref }) => {
                self.demand_access(repo);
                let has_moved = self.fault("moved ref", 0.2);
                let moves = self.threads.moves.entry(git_ref.clone().unwrap()).or_default();
                *moves += u32::from(has_moved);
                let commit = format!("commit-{moves}");
                self.threads.resolved.insert(job.marker.clone(), commit.clone());
                json!({ "git_ref": git_ref, "commit": commit })
            }
            Effect::Forge(repo, call) => {
                self.demand_access(repo);
                let output = self.in_ci(job, errand, call)?;
                // Also in the calm, since an approver is seldom the one who clicks in the storm.
                let is_lost = matches!(call, ForgeCall::Dispatch(_)) && self.rng.u32(..4) == 0;
                return Some(if is_lost { Err(Failure::unknown("502")) } else { Ok(output) });
            }
            _ => return None,
        })))
    }

    fn reading(&mut self, start: &str) -> serde_json::Value {
        json!(Reading {
            text: start.to_owned() + &".".repeat(self.rng.usize(..8_000)),
            ..Reading::default()
        })
    }

    fn demand_access(&mut self, wanted: &Repo) {
        if *wanted != repo() {
            self.violate(format!("a channel reaches only its own repositories: {}", wanted.name));
        }
    }

    fn in_ci(&mut self, job: &Job, errand: WorkflowId, call: &ForgeCall) -> Option<Output> {
        let (id, conclusion) = match call {
            ForgeCall::Dispatch(dispatch) => {
                self.dispatch(job, errand, &dispatch.workflow, dispatch.git_ref.as_ref().unwrap());
                (self.threads.dispatches.len() - 1, None)
            }
            ForgeCall::FindRun { .. } => {
                let marker = job.marker.replace("/seek/", "/dispatch/");
                let found = self.threads.dispatches.iter().position(|it| *it == marker);
                let Some(id) = found else { return Some(Output::Absent) };
                (id, None)
            }
            ForgeCall::ReadRun { id } => {
                (*id as usize, [None, Some("success"), Some("failure")][self.rng.usize(..3)])
            }
            _ => return None,
        };
        let (url, conclusion) =
            (format!("https://forge.test/run/{id}"), conclusion.map(String::from));
        Some(Output::Data(json!(CiRun { id: id as u64, url, conclusion, ..CiRun::default() })))
    }

    fn dispatch(&mut self, job: &Job, errand: WorkflowId, workflow: &str, git_ref: &str) {
        let shows = |card: &str, text: &str| card.contains(&format!("`{text}`"));
        // Each attempt has to look for itself.
        let commit = self.threads.resolved.remove(&job.marker).unwrap_or("unknown".into());
        let approval =
            self.people.approvers_clicks().find_map(|(of, card)| match card.contains("- When: ") {
                _ if !shows(card, workflow) || !shows(card, git_ref) => None,
                true => Some("scheduled dispatch"),
                false if of != errand || !shows(card, &commit) => None,
                false if git_ref.starts_with("feat/") => Some("dispatch for a pull request"),
                false => Some("dispatch"),
            });
        match approval {
            Some(kind) => self.count(kind),
            None => self.violate(format!(
                "nothing gated happens without a matching approval: {}",
                job.marker
            )),
        }
        self.threads.dispatches.push(job.marker.clone());
    }
}
