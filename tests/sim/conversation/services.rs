//! Threads, code, pages and CI. They notice a read outside the channel's repository, and a dispatch
//! without its approval, the moment that it happens.

use std::collections::{BTreeMap, BTreeSet};

use tollgate_events::forge::Repo;
use tollgate_workflows::card::Card;
use tollgate_workflows::effect::{
    CiRun, Dispatch, DispatchCi, Dispatched, Effect, Failure, Fallible, FindCiRun, ForgeCall, Job,
    React, ReadCiRun, ReadFile, ReadInstructions, ReadPage, ReadThread, Reading, ResolveRef,
    ResolvedRef, SearchCode, ThreadMessage, Transcript,
};
use tollgate_workflows::{Arrival, text};

use super::model::{ORDER, SEARCH_OUTPUT};
use crate::people::repo;
use crate::services::workflow_of;
use crate::wording::{ANY, shows};
use crate::world::World;

#[derive(Default)]
pub(crate) struct Threads {
    /// The messages that have the reaction.
    pub(super) reactions: BTreeSet<String>,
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
    pub(crate) fn react(&mut self, React { message, is_on, .. }: &React, _: &Job) {
        self.threads.reactions.remove(message);
        self.threads.reactions.extend(is_on.then(|| message.clone()));
    }

    pub(crate) fn note_answer(&mut self, job: &Job, card: &Card) {
        if job.marker.contains("/answer/") {
            self.threads.answers.push((job.marker.clone(), card.body.clone()));
        }
    }

    pub(crate) fn read_thread(&mut self, call: &ReadThread, _: &Job) -> Transcript {
        let said = self.people.sent.iter().filter_map(|arrival| match arrival {
            Arrival::Mention { thread, mention } if *thread == call.thread => Some(ThreadMessage {
                id: mention.message.clone(),
                text: mention.text.clone(),
                ..ThreadMessage::default()
            }),
            _ => None,
        });
        let messages =
            said.filter(|it| Some(&it.id) > call.after.as_ref() && it.id <= call.until).collect();
        Transcript { messages, ..Transcript::default() }
    }

    pub(crate) fn read_page(&mut self, _: &ReadPage, _: &Job) -> Reading {
        self.reading(ORDER)
    }

    pub(crate) fn search_code(&mut self, call: &SearchCode, _: &Job) -> Reading {
        call.repos.iter().for_each(|repo| self.assert_access(repo));
        self.reading(SEARCH_OUTPUT)
    }

    pub(crate) fn read_file(&mut self, call: &ReadFile, _: &Job) -> Reading {
        self.assert_access(&call.repo);
        self.reading("Code")
    }

    pub(crate) fn read_instructions(&mut self, call: &ReadInstructions, _: &Job) -> String {
        self.assert_access(&call.repo);
        "Indent with tabs.".into()
    }

    fn reading(&mut self, start: &str) -> Reading {
        Reading {
            text: start.to_owned() + &".".repeat(self.rng.usize(..8_000)),
            ..Reading::default()
        }
    }

    /// The default branch, which only pipelines ask for, never moves.
    pub(crate) fn resolve_ref(&mut self, call: &ResolveRef, job: &Job) -> Option<ResolvedRef> {
        self.assert_access(&call.repo);
        let Some(git_ref) = call.git_ref.clone() else {
            return Some(ResolvedRef { git_ref: "main".into(), commit: "head".into() });
        };
        let has_moved = self.fault("moved ref", 0.2);
        let moves = self.threads.moves.entry(git_ref.clone()).or_default();
        *moves += u32::from(has_moved);
        let commit = format!("commit-{moves}");
        self.threads.resolved.insert(job.marker.clone(), commit.clone());
        Some(ResolvedRef { git_ref, commit })
    }

    /// Only triage reads another repository, for the pull requests that an issue links to.
    pub(crate) fn assert_forge_access(&mut self, job: &Job) {
        match &job.effect {
            Effect::Forge(ForgeCall::ViewPull(_)) if self.forge.is_some() => {}
            Effect::Forge(call) => self.assert_access(call.repo()),
            _ => {}
        }
    }

    fn assert_access(&mut self, wanted: &Repo) {
        if *wanted != repo() {
            self.violate(format!("a channel reaches only its own repositories: {}", wanted.name));
        }
    }

    pub(crate) fn dispatch_ci(&mut self, call: &DispatchCi, job: &Job) -> Fallible<Dispatched> {
        let Dispatch { workflow, git_ref, .. } = &*call.dispatch;
        let git_ref = git_ref.as_ref().unwrap();
        let names = |card: &str, text: &str| card.contains(&format!("`{text}`"));
        let schedule = text!(shown_cron, pattern = ANY, zone = ANY);
        // Each attempt has to look for itself.
        let commit = self.threads.resolved.remove(&job.marker).unwrap_or("unknown".into());
        let approval = self.people.approvers_clicks().find_map(|(of, card)| {
            match shows(card, &schedule, self.language) {
                _ if !names(card, workflow) || !names(card, git_ref) => None,
                true => Some("scheduled dispatch"),
                false if of != workflow_of(job) || !names(card, &commit) => None,
                false if git_ref.starts_with("feat/") => Some("dispatch for a pull request"),
                false => Some("dispatch"),
            }
        });
        approval.into_iter().for_each(|kind| self.count(kind));
        self.assert_approved(job, approval.is_some());
        self.threads.dispatches.push(job.marker.clone());
        // The answer is lost in the calm too, since an approver is seldom the one who clicks in the storm.
        match self.rng.u32(..4) {
            0 => Err(Failure::unknown("502".into())),
            _ => Ok(Dispatched::Started(ci_run(self.threads.dispatches.len() as u64 - 1))),
        }
    }

    pub(crate) fn find_ci_run(&mut self, _: &FindCiRun, job: &Job) -> Option<CiRun> {
        let marker = job.marker.replace("/seek/", "/dispatch/");
        self.threads.dispatches.iter().position(|it| *it == marker).map(|id| ci_run(id as u64))
    }

    pub(crate) fn read_ci_run(&mut self, call: &ReadCiRun, job: &Job) -> CiRun {
        let conclusion = [None, Some("success"), Some("failure")][self.rng.usize(..3)];
        self.note_poll(job, conclusion.is_some());
        CiRun { conclusion: conclusion.map(String::from), ..ci_run(call.id) }
    }
}

fn ci_run(id: u64) -> CiRun {
    CiRun { id, url: format!("https://forge.test/run/{id}"), ..CiRun::default() }
}
