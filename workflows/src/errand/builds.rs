//! An errand's builds, side by side: dispatch, follow, and show the link or the failure.

use std::time::Duration;

use serde::Serialize;
use tollgate_events::Timestamp;
use tollgate_events::errand::{Build, ErrandEvent as Event, Order, Task, When};
use tollgate_events::run::{Choice, Class, Fault, FaultKind};

use super::{Acts, Errand, GATE, Stage, card, launch, record};
use crate::effect::{ChatCall, CiRun, Dispatch, Effect, ForgeCall, Output};
use crate::markdown::{link, literal};
use crate::{Act, Approved, Context, Owed, step_of};

// Each is followed by `/` and the build's place.
const DISPATCH: &str = "dispatch";
const SEEK: &str = "seek";
const FOLLOW: &str = "follow";
const SHOW: &str = "show";
pub(super) const STEPS: [&str; 4] = [DISPATCH, SEEK, FOLLOW, SHOW];

const PATIENCE: Duration = Duration::from_hours(24);

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Progress {
    Due,
    Sought,
    /// `next_at` is `None` while it is being read. `since` is the time of its first poll.
    Running {
        run: u64,
        since: Timestamp,
        next_at: Option<Timestamp>,
    },
    Showing {
        run: u64,
        link: String,
    },
    Ended {
        run: Option<u64>,
        has_succeeded: bool,
    },
}

impl Progress {
    pub(super) fn next_poll(&self) -> Option<Timestamp> {
        let Self::Running { next_at, .. } = self else { return None };
        *next_at
    }

    fn since(&self) -> Option<Timestamp> {
        let Self::Running { since, .. } = self else { return None };
        Some(*since)
    }

    fn run(&self) -> Option<u64> {
        match self {
            Self::Due | Self::Sought => None,
            Self::Running { run, .. } | Self::Showing { run, .. } => Some(*run),
            Self::Ended { run, .. } => *run,
        }
    }
}

pub(super) fn apply(builds: &mut [Progress], event: Event) {
    let run_of = |build: u32| builds.get(build as usize).and_then(Progress::run);
    let since_of = |build: u32| builds.get(build as usize).and_then(Progress::since);
    let (build, progress) = match event {
        Event::Dispatched { build, run, next_at } => {
            let since = since_of(build).unwrap_or(next_at);
            (build, Progress::Running { run, since, next_at: Some(next_at) })
        }
        Event::RunSought { build } => (build, Progress::Sought),
        Event::PollDue { build } => {
            let (run, since) =
                (run_of(build).unwrap_or_default(), since_of(build).unwrap_or_default());
            (build, Progress::Running { run, since, next_at: None })
        }
        Event::Built { build, link } => {
            (build, Progress::Showing { run: run_of(build).unwrap_or_default(), link })
        }
        Event::BuildEnded { build, has_succeeded } => {
            (build, Progress::Ended { run: run_of(build), has_succeeded })
        }
        _ => return,
    };
    if let Some(place) = builds.get_mut(build as usize) {
        *place = progress;
    }
}

pub(super) fn owed(builds: &[Progress]) -> Vec<Owed> {
    let of = |(place, progress): (usize, &Progress)| {
        let key = |step| format!("{step}/{place}");
        Some(match progress {
            Progress::Due => Owed { class: Class::Once, ..Owed::repeatable(key(DISPATCH)) },
            Progress::Sought => Owed::repeatable(key(SEEK)),
            Progress::Running { next_at: None, .. } => Owed::repeatable(key(FOLLOW)),
            Progress::Showing { .. } => Owed::findable(key(SHOW)),
            Progress::Running { .. } | Progress::Ended { .. } => return None,
        })
    };
    builds.iter().enumerate().filter_map(of).collect()
}

pub(super) fn due(builds: &[Progress], now: Timestamp) -> Acts {
    let due = (0..).zip(builds).filter(|(_, it)| it.next_poll().is_some_and(|at| at <= now));
    due.map(|(build, _)| Act::Record(Event::PollDue { build })).collect()
}

pub(super) fn conclusion(builds: &[Progress]) -> Acts {
    let ends = builds.iter().map(|it| match it {
        Progress::Ended { has_succeeded, .. } => Some(usize::from(*has_succeeded)),
        _ => None,
    });
    let outcome =
        ends.sum::<Option<usize>>().map(|built| format!("Built {built} of {}", builds.len()));
    Vec::from_iter(outcome.map(|outcome| Act::Complete { outcome, link: None }))
}

/// A dispatch whose outcome is unknown is never repeated unasked, and need not be lost either.
pub(super) fn way_out(key: &str) -> Option<Choice> {
    (step_of(key) == DISPATCH).then(|| Choice::plain(FOLLOW, "Look for its run"))
}

pub(super) fn is_poll(key: &str) -> bool {
    step_of(key) == FOLLOW
}

/// From the name of the gate at which that was chosen.
pub(super) fn sought(gate: &str) -> Option<Event> {
    Some(Event::RunSought { build: gate.rsplit_once('/')?.1.parse().ok()? })
}

impl Errand {
    pub(super) fn builds(&self) -> &[Build] {
        match &self.order.task {
            Task::Build { builds, .. } | Task::Change { builds, .. } => builds,
            _ => &[],
        }
    }

    pub(super) fn build_in(&self, key: &str) -> Option<(u32, &Build)> {
        let place: u32 = key.split_once('/')?.1.parse().ok()?;
        Some((place, self.builds().get(place as usize)?))
    }

    pub(super) fn build_effect(&self, key: &str, context: &Context) -> Option<Effect> {
        let Stage::Building { since, builds } = &self.stage else { return None };
        let ((place, build), (git_ref, _)) = (self.build_in(key)?, self.pinned.clone()?);
        let Build { target, workflow, .. } = build.clone();
        let call = match builds.get(place as usize)? {
            Progress::Due => ForgeCall::Dispatch(self.approved_dispatch(place, context)?),
            Progress::Sought => {
                let known = builds.iter().filter_map(Progress::run).collect();
                ForgeCall::FindRun { workflow, git_ref, since: *since, known }
            }
            Progress::Running { run, .. } => ForgeCall::ReadRun { id: *run },
            Progress::Showing { link, .. } => {
                let (thread, title) = (context.thread?.clone(), format!("Install {target}"));
                return Some(Effect::Chat(ChatCall::PostCode {
                    thread,
                    title,
                    link: link.clone(),
                }));
            }
            Progress::Ended { .. } => return None,
        };
        Some(Effect::Forge(self.repo.clone(), call))
    }

    fn approved_dispatch(&self, place: u32, context: &Context) -> Option<Approved<Dispatch>> {
        let subject = card::subject(self, self.pinned.as_ref());
        let approved = match self.is_scheduled {
            true => Approved::by_schedule(subject),
            false => context.approved(GATE, subject)?,
        };
        approved.part(|subject| subject.dispatches.get(place as usize))
    }

    /// The new commit is a request of its own, with a card of its own.
    fn ask_again(&self, build: &Build, context: &Context) -> Option<Act<Event>> {
        let Task::Build { checked, .. } = self.order.task.clone() else { return None };
        let task = Task::Build { git_ref: self.git_ref(), checked, builds: vec![build.clone()] };
        Some(launch(Order { task, when: When::Now }, context.origin.clone()))
    }

    pub(super) fn on_build(
        &self,
        key: &str,
        outcome: Result<&Output, &Fault>,
        context: &Context,
    ) -> Option<Acts> {
        let Stage::Building { builds, .. } = &self.stage else { return None };
        let (build, wanted) = self.build_in(key)?;
        let name = format!("The {} build", literal(&wanted.target));
        let end = |has_succeeded, notice: Option<String>| {
            let ended = Act::Record(Event::BuildEnded { build, has_succeeded });
            Some([ended].into_iter().chain(notice.map(Act::Tell)).collect())
        };
        let next_at = context.now + context.policy.delivery.poll_every;
        let later = |run| record(Event::Dispatched { build, run, next_at });
        let since = builds.get(build as usize)?.since();
        let is_overdue = since.is_some_and(|since| context.now.since(since) > PATIENCE);
        let run: CiRun = match (step_of(key), outcome) {
            (SHOW, Ok(_)) => return end(true, None),
            (SHOW, Err(fault)) => {
                return end(
                    true,
                    Some(format!("Its QR code could not be posted. {}", literal(&fault.message))),
                );
            }
            (FOLLOW, Err(fault)) if fault.kind != FaultKind::Permanent && !is_overdue => {
                return Some(later(builds.get(build as usize)?.run()?));
            }
            (step, Err(fault)) => {
                let what = if step == DISPATCH { "was not started" } else { "cannot be followed" };
                return end(false, Some(format!("{name} {what}. {}", literal(&fault.message))));
            }
            (DISPATCH, Ok(Output::RefMoved { .. })) => {
                let moved = literal(&self.pinned.as_ref()?.0);
                let notice = format!("{name} is not started now, since {moved} has a new commit.");
                let mut acts: Acts = end(false, Some(notice))?;
                acts.extend(self.ask_again(wanted, context));
                return Some(acts);
            }
            (SEEK, Ok(Output::Absent)) => {
                return end(false, Some(format!("{name} has not started. Ask for it again.")));
            }
            (_, Ok(output)) => output.data()?,
        };
        let its_run = link("its run", &run.url);
        let (_, commit) = self.pinned.as_ref()?;
        let unknown = self.builds().iter().zip(builds).filter(|(_, it)| it.run().is_none());
        let has_a_twin = unknown.filter(|(it, _)| it.workflow == wanted.workflow).count() > 1;
        match run.conclusion.as_deref() {
            // A forge does not show a run's inputs, and a link must not get another target's name.
            _ if step_of(key) == SEEK && has_a_twin => end(
                false,
                Some(format!(
                    "{name} cannot be told from another of the same workflow. This may be {its_run}."
                )),
            ),
            _ if step_of(key) != FOLLOW => {
                let started = Act::Tell(format!("{name} has started: {its_run}."));
                Some(later(run.id).into_iter().chain([started]).collect())
            }
            None if is_overdue => end(
                false,
                Some(format!(
                    "{name} has not ended in a day, and is no longer followed: {its_run}."
                )),
            ),
            None => Some(later(run.id)),
            // A forge starts a run from a ref, which can move at the last moment.
            Some("success") if run.commit.as_ref().is_some_and(|it| it != commit) => end(
                false,
                Some(format!(
                    "{name} is of another commit than was approved, so it gets no link: {its_run}."
                )),
            ),
            Some("success") => match self.install_link(wanted, &run, context) {
                Ok(url) => Some(vec![
                    Act::Record(Event::Built { build, link: url.clone() }),
                    Act::Tell(format!("{name} is ready: {}", link(&url, &url))),
                ]),
                Err(problem) => end(
                    true,
                    Some(format!("{name} has succeeded: {its_run}. {}.", literal(&problem))),
                ),
            },
            Some(other) => {
                let jobs = run
                    .failed_jobs
                    .iter()
                    .map(|job| format!(" The job {} has failed.", literal(job)));
                end(
                    false,
                    Some(format!(
                        "{name} has ended with {}: {its_run}.{}",
                        literal(other),
                        String::from_iter(jobs)
                    )),
                )
            }
        }
    }

    fn install_link(
        &self,
        build: &Build,
        run: &CiRun,
        context: &Context,
    ) -> Result<String, String> {
        let target =
            context.policy.of(&self.repo).builds.get(&build.target).cloned().unwrap_or_default();
        let git_ref = self.pinned.as_ref().map_or("", |(name, _)| name);
        target.install_link(&build.target, git_ref, &build.inputs, run).unwrap_or_else(|| {
            let mut artifacts = run.artifacts.iter();
            let found =
                artifacts.find(|it| target.artifact.as_ref().is_none_or(|name| *name == it.name));
            let missing = || match (&run.artifacts_problem, &target.artifact) {
                (Some(cause), _) => format!(
                    "Look there for its artifacts, which could not be listed. {}",
                    cause.trim_end_matches('.')
                ),
                (None, Some(name)) => format!("It has no artifact named {name}"),
                (None, None) => "It has no artifact, and its target no `install_url`".into(),
            };
            found.map(|it| it.url.clone()).ok_or_else(missing)
        })
    }
}
