//! What happens on the forge behind a delivery's back: issues change, the base moves, and people
//! review and merge at any moment.

use std::collections::{BTreeMap, BTreeSet};

use tollgate_events::delivery::DeliveryEvent;
use tollgate_events::forge::Issue;
use tollgate_events::log::Log;
use tollgate_events::run::{Person, Realm};
use tollgate_events::{Family, WorkflowId};
use tollgate_workflows::effect::{
    Concern, ConcernKind, ForgeNews, Job, LookAgain, Material, MaterialContent, PullState,
    ReadPull, Remark, ReplyInThread, ReviewThread, State,
};

use crate::services::issue;
use crate::world::{Process, World};

#[derive(Default)]
pub(crate) struct Following {
    /// Those that have changed, by number.
    issues: BTreeMap<u64, Issue>,
    /// How often it has moved.
    base: u32,
    /// By run: the prompts of its coding agent, and how many of them had come at its last push in time.
    prompts: BTreeMap<WorkflowId, (Vec<String>, usize)>,
    /// The pull requests whose status has ever changed.
    conflicted: BTreeSet<u64>,
}

fn reviewer() -> Person {
    Person { realm: Realm::Forge, id: "1".into(), name: "kim".into() }
}

impl World {
    pub(crate) fn issue_now(&self, number: u64) -> Issue {
        let (title, body, labels) = ("An issue".into(), String::new(), Vec::new());
        let first = Issue { at: issue(number), title, body, labels, open: true };
        let now = self.following.issues.get(&number).cloned().unwrap_or(first);
        // In the calm, whoever wants it delivered has reopened it.
        Issue { open: now.open || !self.is_stormy(), ..now }
    }

    pub(crate) fn base_now(&mut self) -> u32 {
        self.following.base += u32::from(self.happens("base moved", 0.3));
        self.following.base
    }

    pub(crate) fn pull_of(&mut self, run: WorkflowId) -> Option<&mut PullState> {
        self.sandbox.pulls.iter_mut().find(|(of, _)| *of == run).map(|(_, pull)| pull)
    }

    pub(crate) fn look_again(&mut self, call: &LookAgain, job: &Job) -> Option<ForgeNews> {
        let pull = call.pull.as_ref().map(|it| self.read_pull(it, job));
        if let Some(ended) = pull.filter(|it| it.state != State::Open) {
            return Some(ForgeNews::PullEnded(ended));
        }
        // Triage has its own issues, and its own people.
        let known = call.issues.first().filter(|_| self.forge.is_none())?;
        let mut now = self.issue_now(known.at.number);
        if self.happens("edited issue", 0.03) {
            (now.body, now.open) = (format!("Wish {}.", self.sandbox.next()), true);
        }
        now.open &= !self.fault("closed issue", 0.02);
        self.following.issues.insert(now.at.number, now.clone());
        let issues = Vec::from_iter((now != *known).then_some(now));
        let mut material = Vec::new();
        if call.material.is_some() && self.fault("comment on the issue", 0.06) {
            let id = self.sandbox.next().to_string();
            let content = MaterialContent::Comment {
                id: id.clone(),
                by: reviewer(),
                text: format!("Hint {id}."),
            };
            material.push(Material { id, content });
        }
        (!issues.is_empty() || !material.is_empty()).then_some(ForgeNews::Changes {
            issues,
            material,
            is_public: None,
        })
    }

    pub(crate) fn read_pull(&mut self, call: &ReadPull, job: &Job) -> PullState {
        // In triage's storm people take their time, so that further issues find it open.
        if !(self.forge.is_some() && self.is_stormy() && self.rng.u32(..3) > 0) {
            self.review(call.number);
            self.close_issues_if_merged(call.number);
        }
        let mut pull = self.sandbox.pulls[call.number as usize].1.clone();
        let is_new = |it: &Concern| !call.seen.contains(&it.ids[0]);
        pull.concerns.retain(is_new);
        let thread = |it: &Concern| {
            let Remark { by, thread, .. } = it.remark().filter(|_| call.wants_threads)?;
            Some(ReviewThread {
                id: thread.clone(),
                text: it.details.clone(),
                unanswered: vec![by.name.clone()],
            })
        };
        pull.threads = pull.concerns.iter().filter_map(thread).collect();
        if job.marker.ends_with("/poll") {
            let has_news = pull.state != State::Open
                || !pull.concerns.is_empty()
                || self.following.conflicted.contains(&call.number);
            self.note_poll(job, has_news);
        }
        pull
    }

    /// Whatever people have done to the pull request since it was last read happens now.
    fn review(&mut self, number: u64) {
        let (run, mut pull) = self.sandbox.pulls[number as usize].clone();
        let (id, head) = (self.sandbox.next(), pull.head.clone().unwrap_or_default());
        let concern = |name, kind| Concern {
            ids: vec![name],
            kind,
            title: "A review.".into(),
            details: format!("Remark {id}."),
        };
        match self.rng.u32(..16) {
            _ if pull.state != State::Open => {}
            0 => pull.state = State::Merged,
            1 if self.rng.bool() => (pull.state, pull.concerns) = (State::Closed, Vec::new()),
            2 | 3 => {
                let (at, is_addressed) = (self.forge_time(), self.rng.u32(..4) == 0);
                let remark =
                    Remark { by: reviewer(), at, is_addressed, thread: Some(id.to_string()) };
                pull.concerns.push(concern(format!("review/{id}"), ConcernKind::Remark(remark)));
            }
            4 if !pull.status.has_conflict => {
                self.count("conflict with the base");
                self.following.base += 1;
                self.following.conflicted.insert(number);
                pull.status.has_conflict = true;
                pull.concerns.push(concern(Concern::conflict_id(&head), ConcernKind::Conflict));
            }
            5 => {
                self.sandbox.trees.get_mut(&run).into_iter().for_each(|tree| tree.is_behind = true)
            }
            6 => pull
                .concerns
                .push(concern(format!("{}/{id}", Concern::ci_id(&head)), ConcernKind::FailedCi)),
            _ => {}
        }
        pull.merge_commit = (pull.state == State::Merged).then(|| format!("m{number}"));
        self.sandbox.pulls[number as usize].1 = pull;
    }

    pub(crate) fn reply_in_thread(&mut self, call: &ReplyInThread, _: &Job) {
        self.count("reply in a thread");
        self.check_wording(&call.body);
    }

    pub(crate) fn note_work(&mut self, run: WorkflowId, prompt: &str) {
        self.following.prompts.entry(run).or_default().0.push(prompt.into());
    }

    /// A branch takes a push also after its pull request has ended, and then it ships nothing.
    pub(crate) fn note_push(&mut self, run: WorkflowId, commit: &str) {
        let is_open = self.pull_of(run).is_some_and(|it| it.state == State::Open);
        let is_late =
            is_open && self.forge.is_none() && self.happens("merge just before a push", 0.2);
        let Some(pull) = self.pull_of(run).filter(|_| is_open) else { return };
        if is_late {
            pull.state = State::Merged;
            return;
        }
        (pull.head, pull.status.has_conflict) = (Some(commit.into()), false);
        pull.concerns.retain(|it| it.remark().is_some());
        let (prompts, shipped) = self.following.prompts.entry(run).or_default();
        *shipped = prompts.len();
    }

    pub(crate) fn assert_issue_was_seen(&mut self, run: WorkflowId, description: &str) {
        let closed = self
            .following
            .issues
            .values()
            .find(|it| description.contains(&format!("\nCloses #{}", it.at.number)));
        let prompt = self.following.prompts.get(&run).and_then(|(all, _)| all.last());
        if closed.is_some_and(|it| !prompt.is_some_and(|prompt| prompt.contains(&it.body))) {
            self.violate(format!("only text that the agent has seen is closed: {run}"));
        }
    }
}

/// Each remark on a pull request that was merged has led to a push before that, or people are told.
pub(crate) fn no_remark_is_lost_in_silence(process: &Process, log: &Log) {
    let pulls = process.world().sandbox.pulls.clone();
    for (run, pull) in pulls {
        let (history, mut world) = (log.history(run).unwrap(), process.world());
        let events = history.iter().flat_map(|record| &record.events);
        let events = Vec::from_iter(events.filter_map(|it| DeliveryEvent::decode(it).unwrap()));
        // A run that was cancelled has said that it leaves its pull request.
        if !events.iter().any(|it| matches!(it, DeliveryEvent::PullEnded { merged: true, .. })) {
            continue;
        }
        let (prompts, shipped) = world.following.prompts.get(&run).cloned().unwrap_or_default();
        for Concern { ids, details, .. } in pull.concerns.iter().filter(|it| it.remark().is_some())
        {
            let told = events.iter().find_map(|event| match event {
                DeliveryEvent::ChangeMissed { task } if task.contains(details) => {
                    Some("remark that a merge has missed")
                }
                DeliveryEvent::ConcernsLeft { ids: left } if left.contains(&ids[0]) => {
                    Some("remark past the limit")
                }
                _ => None,
            });
            let is_met = prompts[..shipped].iter().any(|it| it.contains(details));
            match told.or(is_met.then_some("remark that was met")) {
                Some(outcome) => world.count(outcome),
                None => world
                    .violate(format!("no requested change is lost in silence: {details} on {run}")),
            }
        }
    }
}
