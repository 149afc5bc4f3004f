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

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tollgate_events::errand::{ErrandEvent as Event, Order, Task, When};
use tollgate_events::forge::Repo;
use tollgate_events::log::seat_in;
use tollgate_events::run::{Choice, Lineage, Origin, Posted, Realm};
use tollgate_events::{Timestamp, WorkflowId};

use builds::Progress;

use crate::delivery::{self, task::OPENED};
use crate::effect::{BrowseCall, Effect, Output};
use crate::markdown::{clip, literal};
use crate::workflow::record;
use crate::{Act, Context, Cue, Owed, Policy, Refusal, Step, Summary, Workflow, pipeline, times};

// Stored formats, as are the keys in `builds`.
const PIN: &str = "pin";
const GATE: &str = "errand";
const CHILD: &str = "task";
const LAUNCH: &str = "errand";

type Acts = Vec<Act<Event>>;

#[derive(Debug, Serialize)]
pub(crate) struct Errand {
    repo: Repo,
    order: Order,
    /// Its seats among the thread's errands and the channel's schedules.
    seats: [String; 2],
    /// A schedule's approval stands for it.
    is_scheduled: bool,
    /// The ref of its builds, and the commit that it stood at.
    pinned: Option<(String, String)>,
    has_offered_builds: bool,
    stage: Stage,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    /// Waited in only while a ref is looked up.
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
pub(crate) struct Brief {
    order: Order,
}

/// For the system, it is a run of a schedule, and asks nobody.
pub(crate) fn launch<E>(order: Order, origin: Origin) -> Act<E> {
    Act::Launch { key: LAUNCH.into(), kind: Errand::KIND, origin, brief: json!(Brief { order }) }
}

/// Why it could only fail, if it could.
pub(crate) fn check(order: &Order, repo: &Repo, context: &Context) -> Result<(), Refusal> {
    let settings = context.policy.of(repo);
    if !context.thread.is_some_and(|thread| settings.is_open_to(&thread.channel)) {
        return Err(Refusal::invalid(format!("{} is not open to this channel.", repo.name)));
    }
    if settings.approvers.is_empty() {
        return Err(Refusal::invalid(format!(
            "{} has no approvers. Add `approvers` to its entry in Tollgate's config.",
            repo.name
        )));
    }
    match &order.task {
        Task::Pipeline { name, inputs } => {
            pipeline::Brief::new(name, inputs.clone()).check(repo, context)
        }
        Task::Change { .. } => {
            delivery::agent_for(None, repo, &context.origin.place, context.policy).map(drop)
        }
        Task::Build { builds, .. } => {
            match builds
                .iter()
                .find(|it| !settings.builds.get(&it.target).is_some_and(|target| target.allows(it)))
            {
                Some(gone) => Err(Refusal::invalid(format!(
                    "The config no longer allows this build of {}. Ask for it again.",
                    gone.target
                ))),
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
    const KIND: &str = "errand";
    const HAS_STATUS: bool = false;
    const STAYS_IN_PLACE: bool = true;
    type Brief = Brief;
    type Event = Event;

    fn start(Brief { order }: Brief, context: &Context) -> Result<Event, Refusal> {
        check(&order, context.repo()?, context)?;
        let thread = context.thread.ok_or_else(|| Refusal::invalid("It needs a thread."))?;
        let seats = [errands_of(thread), schedules_of(&thread.channel)];
        Ok(Event::Ordered { order, seats: seats.map(|circle| seat_in(&circle, context.id)) })
    }

    fn from_first(event: Event, origin: &Origin) -> Option<Self> {
        let Event::Ordered { order, seats } = event else { return None };
        let is_scheduled = origin.person.realm == Realm::System;
        let (repo, stage) =
            (origin.repo.clone()?, if is_scheduled { Stage::Approved } else { Stage::Ordered });
        Some(Self {
            repo,
            order,
            seats,
            is_scheduled,
            pinned: None,
            has_offered_builds: false,
            stage,
        })
    }

    fn decide(&self, cue: Cue, context: &Context) -> Result<Acts, Refusal> {
        Ok(match cue {
            Cue::Done { key: PIN, output: Output::Absent } => self.give_up(&format!(
                "{} has no branch or tag {}. Check the name, and that it is pushed.",
                self.repo.name,
                clip(&self.git_ref().unwrap_or_default(), 200)
            )),
            Cue::Done { key: PIN, output } => {
                self.on_pin(output, context).ok_or_else(Refusal::wrong_output)?
            }
            Cue::Failed { key: PIN, fault, .. } => self.give_up(&fault.message),
            Cue::Done { key, output } => {
                self.on_build(key, Ok(output), context).ok_or_else(Refusal::wrong_output)?
            }
            Cue::Failed { key, fault, .. } => {
                self.on_build(key, Err(fault), context).unwrap_or_default()
            }
            Cue::Decided { gate, .. } => Vec::from_iter(builds::sought(gate).map(Act::Record)),
            Cue::Alarm => self.on_alarm(context),
            Cue::Signalled { by, name: OPENED, value } if by.realm == Realm::System => {
                self.on_opened(value, context)
            }
            Cue::ChildEnded { key: LAUNCH, end } => {
                Vec::from_iter(end.problem.as_deref().map(literal).map(Act::Tell))
            }
            Cue::ChildEnded { end, .. } => self.on_child_ended(end),
            Cue::Cancelled { .. } => self.on_cancel(),
            _ => Vec::new(),
        })
    }

    fn proceed(&self, context: &Context) -> Acts {
        match &self.stage {
            Stage::Ordered if !self.has_a_ref() => self.offer(),
            Stage::Asking => {
                match context.approved(GATE, card::subject(self, self.pinned.as_ref())) {
                    Some(_) => record(Event::Approved {}),
                    // Another release has worded the card that was approved.
                    None if context.approval(GATE).is_some() => self.offer(),
                    None => Vec::new(),
                }
            }
            Stage::Approved if !self.has_a_ref() => self.begin(context),
            Stage::Building { builds, .. } => builds::conclusion(builds),
            _ => Vec::new(),
        }
    }

    fn evolve(&mut self, event: Event) {
        match event {
            Event::Ordered { .. } => {}
            Event::Pinned { git_ref, commit } => {
                (self.pinned, self.stage) = (Some((git_ref, commit)), Stage::Asking)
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
            event => {
                if let Stage::Building { builds, .. } = &mut self.stage {
                    builds::apply(builds, event);
                }
            }
        }
    }

    fn owed(&self) -> Vec<Owed> {
        match &self.stage {
            Stage::Ordered | Stage::Approved => vec![Owed::repeatable(PIN)],
            Stage::Building { builds, .. } => builds::owed(builds),
            _ => Vec::new(),
        }
    }

    fn alarm(&self) -> Option<Timestamp> {
        match &self.stage {
            Stage::Sleeping { until } => Some(*until),
            Stage::Building { builds, .. } => builds.iter().filter_map(Progress::next_poll).min(),
            _ => None,
        }
    }

    fn effect(&self, key: &str, context: &Context) -> Option<Effect> {
        match key {
            PIN => {
                let (repo, git_ref) = (self.repo.clone(), self.git_ref());
                Some(Effect::Browse(BrowseCall::Resolve { repo, git_ref }))
            }
            _ => self.build_effect(key, context),
        }
    }

    fn way_out(&self, key: &str) -> Option<Choice> {
        builds::way_out(key)
    }

    /// A run is read again at the next poll.
    fn outlasts_outage(&self, key: &str) -> bool {
        !builds::is_poll(key)
    }

    fn doing(&self, key: &str) -> Option<String> {
        Some(format!("starting the {} build", self.build_in(key)?.1.target))
    }

    fn claims(&self, _origin: &Origin, _lineage: &Lineage) -> Vec<String> {
        vec![self.seats[usize::from(matches!(self.stage, Stage::Sleeping { .. }))].clone()]
    }

    fn gate_lifetime(policy: &Policy) -> Duration {
        policy.delivery.gate_lifetime
    }

    fn summary(&self) -> Summary {
        let step = match (&self.stage, &self.order.when) {
            (Stage::Ordered | Stage::Approved, _) => "looking up the ref".into(),
            (Stage::Asking, _) => "approval".into(),
            (Stage::Sleeping { until }, When::Cron { pattern, zone }) => {
                format!("“{pattern}”, next on {}", times::local(*until, zone))
            }
            (Stage::Sleeping { until }, When::At { zone, .. }) => {
                format!("on {}", times::local(*until, zone))
            }
            (Stage::Building { .. }, _) => "building".into(),
            _ => "under way".into(),
        };
        let sleeping = matches!(self.stage, Stage::Sleeping { .. });
        Summary {
            title: card::title(self),
            step,
            waiting: sleeping,
            sleeping,
            ..Summary::default()
        }
    }

    fn steps(&self) -> Vec<Step> {
        let current = usize::from(!matches!(self.stage, Stage::Ordered | Stage::Asking));
        Step::chain(&[("Approval", &[PIN]), ("Run", &builds::STEPS)], current)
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
        self.pinned.clone().map(|(name, _)| name).or(git_ref.clone())
    }

    fn offer(&self) -> Acts {
        vec![
            Act::Record(Event::Offered {}),
            Act::Ask(GATE, card::question(self, self.pinned.as_ref(), None)),
        ]
    }

    /// What was approved is a commit. If the ref has left it, the new one needs an approval.
    fn on_pin(&self, output: &Output, context: &Context) -> Option<Acts> {
        let found: Value = output.data()?;
        let pinned = (found["git_ref"].as_str()?.to_owned(), found["commit"].as_str()?.to_owned());
        let has_moved = self.pinned.as_ref().is_some_and(|before| *before != pinned);
        let next = match self.stage {
            Stage::Approved if !has_moved => self.begin(context),
            _ => {
                let remark = has_moved
                    .then(|| format!("{} has moved since the last card.", literal(&pinned.0)));
                vec![Act::Ask(GATE, card::question(self, Some(&pinned), remark))]
            }
        };
        let (git_ref, commit) = pinned;
        Some(record(Event::Pinned { git_ref, commit }).into_iter().chain(next).collect())
    }

    fn on_cancel(&self) -> Acts {
        let is_building = matches!(self.stage, Stage::Building { .. });
        let notice = "Builds that have started go on, and are no longer followed.";
        Vec::from_iter(is_building.then(|| Act::Tell(notice.into())))
    }

    fn give_up(&self, problem: &str) -> Acts {
        vec![
            Act::Tell(format!("{} has stopped. {}", self.named(), literal(problem))),
            Act::Complete { outcome: clip(&format!("Stopped. {problem}"), 1_000), link: None },
        ]
    }

    fn named(&self) -> String {
        format!("“{}”", literal(&card::title(self)))
    }
}
