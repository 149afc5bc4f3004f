//! Starting a run.

use serde::{Deserialize, Serialize};
use serde_json::json;
use tollgate_events::forge::{Issue, Repo};
use tollgate_events::run::{Origin, Person, Place};
use tollgate_events::triage::{Case, Purpose};

use super::{Admission, KIND, case, settings};
use crate::delivery::{choose_agent, issue_name};
use crate::{CorePolicy, Policy, Refusal, Start};

/// How many of a repository's issues are judged at once. Each has a worktree meanwhile.
const SLOTS: u32 = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Params {
    pub(super) case: Case,
    pub(super) purpose: Purpose,
}

impl Admission {
    /// The idempotency key of its start.
    pub fn idempotency_key(&self, repo: &Repo) -> String {
        format!("triage/{}#{}/{}", repo.name, self.case.issue.at.number, self.occasion)
    }

    pub fn start(self, repo: &Repo, slot: u32, policy: &Policy) -> Start {
        let place = place(repo, self.case.issue.at.number, policy);
        let params = Params { case: self.case, purpose: Purpose::Live { slot } };
        start(params, repo, place)
    }
}

/// A run that only judges, whatever the entry filter would say.
pub fn trial(repo: &Repo, issue: &Issue, commit: Option<String>, policy: &Policy) -> Start {
    let case = case::of(issue, &[], String::new(), None, &settings(repo, policy), policy);
    start(Params { case, purpose: Purpose::Trial { commit } }, repo, Place::Terminal)
}

fn start(params: Params, repo: &Repo, place: Place) -> Start {
    let origin = Origin { person: Person::system(), place, repo: Some(repo.clone()) };
    Start::new(KIND, origin, json!(params))
}

/// Where its questions are put: in the first place that has an approver who could answer them.
pub fn place(repo: &Repo, issue: u64, policy: &Policy) -> Place {
    let of_repo = policy.of(repo);
    let channel = (of_repo.triage.as_ref().and_then(|it| it.channel.clone()))
        .or(of_repo.channel_ids().next().cloned())
        .or(policy.pipelines.ops_channel.clone());
    let in_chat =
        channel.filter(|_| policy.pipelines.has_chat).map(|channel| Place::Chat { channel });
    let mut places = in_chat.into_iter().chain([Place::Issue { number: issue }]);
    places.find(|it| !policy.approvers_in(repo, it).is_empty()).unwrap_or(Place::Terminal)
}

/// The agent that judges the repository's issues, or why there is none.
pub fn judge_for(repo: &Repo, policy: &Policy) -> Result<String, Refusal> {
    // As for a chat, so that the remedy names the config and no flag.
    let place = Place::Chat { channel: String::new() };
    choose_agent(settings(repo, policy).agent, repo, &place, policy)
}

/// The one that judges, and the one that fixes.
pub fn agents_for(repo: &Repo, policy: &Policy) -> Result<[String; 2], Refusal> {
    let place = Place::Chat { channel: String::new() };
    Ok([judge_for(repo, policy)?, choose_agent(None, repo, &place, policy)?])
}

/// Held by whatever works on the issue, a delivery that a person has started too.
pub fn issue_claim(repo: &Repo, number: u64) -> String {
    issue_name(repo, number)
}

/// Each with the claim of the run that has it.
pub fn slots(repo: &Repo) -> impl Iterator<Item = (u32, String)> {
    (0..SLOTS).map(|slot| (slot, slot_claim(repo, slot)))
}

pub(super) fn slot_claim(repo: &Repo, slot: u32) -> String {
    format!("seat/{}/{slot}", repo.name)
}
