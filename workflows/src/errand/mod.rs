//! The `errand` workflow: one side effect that was asked for in a conversation.
//!
//! card (gate) → builds | a child `pipeline`, `spec` or `delivery` | a schedule
//!
//! It is a request of its own, so it can wait for days and outlive the conversation. A schedule
//! launches a new errand for each run, and a change one for its builds.

mod builds;
mod card;
mod running;

use std::time::Duration;

use itertools::chain;
use serde::{Deserialize, Serialize};
use tollgate_events::errand::{Build, ErrandEvent as Event, Order, Task, When};
use tollgate_events::forge::Repo;
use tollgate_events::log::group_claim;
use tollgate_events::run::{Lineage, Origin, Person, Posted, Realm};
use tollgate_events::{Timestamp, WorkflowId};

use builds::Progress;

use crate::delivery::{self, PullReady};
use crate::effect::{ResolveRef, ResolvedRef};
use crate::markdown::clip;
use crate::{
    Answer, ChildEnd, Context, Policy, Poll, Refusal, Step, Summary, Text, Workflow, ci, keys,
    pipeline, record, text, times,
};

pub const KIND: &str = "errand";

keys! {
    /// `build` is a build's place in the order.
    pub(crate) enum Work {
        "pin" => Pin,
        "dispatch" => Dispatch { build: u32 },
        "seek" => Seek { build: u32 },
        "follow" => Follow { build: u32 },
        "show" => Show { build: u32 },
    }
}

keys! {
    pub(crate) enum Gate {
        "errand" => Errand,
    }
}

// The keys of children are stored formats.
const CHILD: &str = "task";
const LAUNCH: &str = "errand";

type Command = crate::Command<Errand>;
type Commands = Vec<Command>;
type Activity<'a> = crate::Activity<'a, Policy, Commands>;

#[derive(Debug, Serialize)]
pub(crate) struct Errand {
    repo: Repo,
    order: Order,
    /// Its slots among the thread's errands and the channel's schedules.
    slots: [String; 2],
    /// A schedule's approval stands for it.
    is_scheduled: bool,
    /// The ref of its builds, and the commit that it stood at.
    pinned: Option<ResolvedRef>,
    has_offered_builds: bool,
    stage: Stage,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    /// A turn ends here only while a ref is looked up.
    Ordered,
    Asking,
    /// The same, since that ref may have moved while the card waited.
    Approved,
    Sleeping {
        until: Timestamp,
    },
    Building {
        since: Timestamp,
        builds: Vec<Progress>,
    },
    Delegating,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Params {
    order: Order,
}

/// For the system, it is a run of a schedule, and asks nobody.
pub(crate) fn launch<W: Workflow>(order: Order, origin: Origin) -> crate::Command<W> {
    crate::Command::launch::<Errand>(LAUNCH.into(), origin, Params { order })
}

/// Why it could only fail, if it could.
pub(crate) fn check(order: &Order, repo: &Repo, context: &Context) -> Result<(), Refusal> {
    let settings = context.policy.of(repo);
    if !context.thread.is_some_and(|thread| settings.is_open_to(&thread.channel)) {
        return Err(text!(run_repo_not_open, repo = &repo.name).into());
    }
    if !settings.has_chat_approvers() {
        return Err(text!(errand_no_approvers, repo = &repo.name).into());
    }
    match &order.task {
        Task::Pipeline { name, inputs } => {
            pipeline::Params::new(name, inputs.clone()).check(repo, context)
        }
        Task::Change { .. } | Task::Delivery { .. } => {
            delivery::agent_for(None, repo, &context.origin.place, context.policy).map(drop)
        }
        Task::Build { builds, .. } => {
            let is_allowed = |it: &Build| {
                settings.builds.get(&it.target).is_some_and(|target| target.allows(it))
            };
            match builds.iter().find(|it| !is_allowed(it)) {
                Some(gone) => Err(text!(errand_build_not_allowed, target = &gone.target).into()),
                None => Ok(()),
            }
        }
        Task::Issue { .. } => Ok(()),
    }
}

pub(crate) fn errands_of(thread: &Posted) -> String {
    format!("errands/{}/{}", thread.channel, thread.id)
}

pub(crate) fn schedules_of(channel: &str) -> String {
    format!("schedules/{channel}")
}

/// The end, which is the random part.
pub(crate) fn short_id(id: WorkflowId) -> String {
    id.to_string().chars().skip(30).collect()
}

impl Workflow for Errand {
    const KIND: &str = KIND;
    const HAS_STATUS_CARD: bool = false;
    const KEEPS_CLAIMS: bool = true;
    type Policy = Policy;
    type Params = Params;
    type Event = Event;
    type Work = Work;
    type Gate = Gate;
    type Message = PullReady;

    fn start(Params { order }: Params, context: &Context) -> Result<Event, Refusal> {
        check(&order, context.repo()?, context)?;
        let thread = context.thread.ok_or(text!(needs_thread))?;
        let slots = [errands_of(thread), schedules_of(&thread.channel)];
        Ok(Event::Ordered { order, slots: slots.map(|group| group_claim(&group, context.id)) })
    }

    fn from_first(event: Event, origin: &Origin) -> Option<Self> {
        let Event::Ordered { order, slots } = event else { return None };
        let is_scheduled = origin.person.realm == Realm::System;
        let stage = if is_scheduled { Stage::Approved } else { Stage::Ordered };
        let (repo, pinned, has_offered_builds) = (origin.repo.clone()?, None, false);
        Some(Self { repo, order, slots, is_scheduled, pinned, has_offered_builds, stage })
    }

    fn proceed(&self, context: &Context) -> Commands {
        match &self.stage {
            Stage::Ordered if !self.has_a_ref() => self.offer(context),
            Stage::Asking => match context.approved(&Gate::Errand, self.subject()) {
                Some(_) => record(Event::Approved {}),
                // Another release has worded the card that was approved.
                None if context.approval(&Gate::Errand).is_some() => self.offer(context),
                None => Vec::new(),
            },
            Stage::Approved if !self.has_a_ref() => self.begin(context),
            Stage::Building { builds, .. } => builds::conclusion(builds),
            Stage::Ordered | Stage::Approved | Stage::Sleeping { .. } | Stage::Delegating => {
                Vec::new()
            }
        }
    }

    fn evolve(&mut self, event: Event) {
        match event {
            Event::Ordered { .. } => {}
            Event::Pinned { git_ref, commit } => {
                (self.pinned, self.stage) = (Some(ResolvedRef { git_ref, commit }), Stage::Asking)
            }
            Event::Offered {} => self.stage = Stage::Asking,
            Event::Approved {} => self.stage = Stage::Approved,
            Event::Scheduled { next_at } => self.stage = Stage::Sleeping { until: next_at },
            Event::Began { at: since } if self.has_a_ref() => {
                let builds = self.builds().iter().map(|_| Progress::Due).collect();
                self.stage = Stage::Building { since, builds };
            }
            Event::Began { .. } => self.stage = Stage::Delegating,
            Event::BuildsOffered {} => self.has_offered_builds = true,
            Event::Dispatched { build, run, at: since } => {
                self.advance(build, |_| Progress::Running { run, since })
            }
            Event::RunSought { build } => self.advance(build, |_| Progress::Sought),
            Event::Built { build, link } => {
                self.advance(build, |run| Progress::Showing { run: run.unwrap_or_default(), link })
            }
            Event::BuildEnded { build, has_succeeded } => {
                self.advance(build, |run| Progress::Ended { run, has_succeeded })
            }
        }
    }

    fn pending(&self) -> Vec<Work> {
        match &self.stage {
            Stage::Ordered | Stage::Approved => vec![Work::Pin],
            Stage::Building { builds, .. } => builds::pending(builds),
            Stage::Asking | Stage::Sleeping { .. } | Stage::Delegating => Vec::new(),
        }
    }

    fn polls(&self) -> Vec<Poll<Work>> {
        let Stage::Building { builds, .. } = &self.stage else { return Vec::new() };
        builds::polls(builds)
    }

    fn poll_pause(&self, context: &Context) -> Duration {
        ci::poll_pause(context)
    }

    fn activity(&self, work: Work) -> Option<Activity<'_>> {
        match work {
            Work::Pin => Some(self.pin()),
            Work::Dispatch { build } => Some(self.build(build)?.dispatch()),
            Work::Seek { build } => Some(self.build(build)?.seek()),
            Work::Follow { build } => self.build(build)?.follow(),
            Work::Show { build } => self.build(build)?.show(),
        }
    }

    /// An approval needs no command: the workflow proceeds once the gate shows it.
    fn on_answer(&self, _: Gate, _: &Answer, _: &Context) -> Result<Commands, Refusal> {
        Ok(Vec::new())
    }

    fn alarm(&self) -> Option<Timestamp> {
        if let Stage::Sleeping { until } = self.stage { Some(until) } else { None }
    }

    fn on_alarm(&self, context: &Context) -> Commands {
        let is_due = self.alarm().is_some_and(|until| until <= context.now);
        if is_due { self.run_schedule(context) } else { Vec::new() }
    }

    fn on_message(&self, ready: PullReady, context: &Context) -> Result<Commands, Refusal> {
        Ok(self.offer_builds(ready, context))
    }

    fn on_child_ended(&self, key: &str, end: &ChildEnd, _: &Context) -> Commands {
        match key {
            LAUNCH => Vec::from_iter(end.problem.clone().map(Command::Tell)),
            CHILD => self.on_task_ended(end),
            _ => Vec::new(),
        }
    }

    fn on_cancel(&self, _by: &Person, _: &Context) -> Commands {
        let is_building = matches!(self.stage, Stage::Building { .. });
        Vec::from_iter(is_building.then(|| Command::Tell(text!(builds_go_on))))
    }

    fn claims(&self, _origin: &Origin, _lineage: &Lineage) -> Vec<String> {
        vec![self.slots[usize::from(matches!(self.stage, Stage::Sleeping { .. }))].clone()]
    }

    fn gate_lifetime(policy: &Policy) -> Duration {
        policy.delivery.gate_lifetime
    }

    fn summary(&self) -> Summary {
        let step = match (&self.stage, &self.order.when) {
            (Stage::Ordered | Stage::Approved, _) => text!(step_finding_ref),
            (Stage::Asking, _) => text!(step_approval),
            (Stage::Sleeping { until }, When::Cron { pattern, zone }) => {
                text!(step_next_run, pattern, time = times::local(*until, zone))
            }
            (Stage::Sleeping { until }, When::At { zone, .. }) => {
                text!(step_only_run, time = times::local(*until, zone))
            }
            (Stage::Building { .. }, _) => text!(step_building),
            (Stage::Sleeping { .. }, When::Now) | (Stage::Delegating, _) => text!(step_under_way),
        };
        let sleeping = matches!(self.stage, Stage::Sleeping { .. });
        Summary {
            title: card::title(self),
            waiting: sleeping.then(|| step.clone()),
            step,
            sleeping,
            ..Summary::default()
        }
    }

    fn steps(&self) -> Vec<Step> {
        let current = usize::from(!matches!(self.stage, Stage::Ordered | Stage::Asking));
        let run = ["dispatch", "seek", "follow", "show"];
        Step::chain(&[("Approval", &["pin"]), ("Run", &run)], current)
    }
}

impl Errand {
    /// Whether it is to build now, and so from a known commit.
    fn has_a_ref(&self) -> bool {
        matches!(self.order, Order { task: Task::Build { .. }, when: When::Now })
    }

    /// `None` for the default branch, until that has been looked up.
    fn git_ref(&self) -> Option<String> {
        let Task::Build { git_ref, .. } = &self.order.task else { return None };
        self.pinned.clone().map(|pinned| pinned.git_ref).or(git_ref.clone())
    }

    fn subject(&self) -> card::Subject {
        card::Subject::new(self, self.pinned.as_ref())
    }

    fn offer(&self, context: &Context) -> Commands {
        let question = card::question(self, self.pinned.as_ref(), None, context.language());
        vec![Command::Record(Event::Offered {}), Command::Ask(Gate::Errand, question)]
    }

    fn pin(&self) -> Activity<'_> {
        Activity::new(
            |_| Some(ResolveRef { repo: self.repo.clone(), git_ref: self.git_ref() }),
            |found, context| {
                let missing = || {
                    let name = clip(&self.git_ref().unwrap_or_default(), 200);
                    self.give_up(text!(errand_no_such_ref, repo = &self.repo.name, name))
                };
                Ok(found.map_or_else(missing, |found| self.on_pinned(found, context)))
            },
        )
        .on_failure(|it, _| Some(self.give_up(it.failure.message)))
    }

    /// What was approved is a commit. If the ref has left it, the new one needs an approval.
    fn on_pinned(&self, found: ResolvedRef, context: &Context) -> Commands {
        let has_moved = self.pinned.as_ref().is_some_and(|before| *before != found);
        let next = if matches!(self.stage, Stage::Approved) && !has_moved {
            self.begin(context)
        } else {
            let remark = has_moved.then(|| text!(errand_ref_moved, name = &found.git_ref));
            let question = card::question(self, Some(&found), remark, context.language());
            vec![Command::Ask(Gate::Errand, question)]
        };
        let ResolvedRef { git_ref, commit } = found;
        chain!(record(Event::Pinned { git_ref, commit }), next).collect()
    }

    fn give_up(&self, problem: Text) -> Commands {
        vec![
            Command::Tell(text!(errand_stopped, title = card::title(self), problem = &problem)),
            Command::Complete { outcome: text!(errand_outcome_stopped, problem), link: None },
        ]
    }
}
