//! An errand's builds, side by side: dispatch, follow, and show the link or the failure.

use serde::Serialize;
use tollgate_events::Timestamp;
use tollgate_events::errand::{Build, ErrandEvent as Event, Order, Task, When};
use tollgate_events::run::Choice;

use super::{Activity, Command, Commands, Errand, Gate, Stage, Work, launch};
use crate::ci::{self, RunState};
use crate::effect::{CiRun, Dispatch, Dispatched, FindCiRun, PostQrCode, ResolvedRef};
use crate::{Approved, Context, Poll, Text, record, text};

const LOOK_FOR_RUN: &str = "follow";

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Progress {
    Due,
    Sought,
    Running { run: u64, since: Timestamp },
    Showing { run: u64, link: String },
    Ended { run: Option<u64>, has_succeeded: bool },
}

/// One of the builds, with what its steps need.
#[derive(Clone, Copy)]
pub(super) struct OneBuild<'a> {
    errand: &'a Errand,
    place: u32,
    build: &'a Build,
    all: &'a [Progress],
    began_at: Timestamp,
    git_ref: &'a str,
    commit: &'a str,
}

impl Progress {
    fn run(&self) -> Option<u64> {
        match self {
            Self::Due | Self::Sought => None,
            Self::Running { run, .. } | Self::Showing { run, .. } => Some(*run),
            Self::Ended { run, .. } => *run,
        }
    }
}

pub(super) fn pending(builds: &[Progress]) -> Vec<Work> {
    let work = |(build, progress): (u32, &Progress)| match progress {
        Progress::Due => Some(Work::Dispatch { build }),
        Progress::Sought => Some(Work::Seek { build }),
        Progress::Showing { .. } => Some(Work::Show { build }),
        Progress::Running { .. } | Progress::Ended { .. } => None,
    };
    (0..).zip(builds).filter_map(work).collect()
}

pub(super) fn polls(builds: &[Progress]) -> Vec<Poll<Work>> {
    let poll = |(build, progress): (u32, &Progress)| {
        let Progress::Running { since, .. } = *progress else { return None };
        let until = Some(since + ci::USUAL_TIME_LIMIT);
        Some(Poll { work: Work::Follow { build }, since, until })
    };
    (0..).zip(builds).filter_map(poll).collect()
}

pub(super) fn conclusion(builds: &[Progress]) -> Commands {
    let ends = builds.iter().map(|it| match it {
        Progress::Ended { has_succeeded, .. } => Some(usize::from(*has_succeeded)),
        _ => None,
    });
    let outcome =
        ends.sum::<Option<usize>>().map(|built| text!(build_outcome, built, all = builds.len()));
    Vec::from_iter(outcome.map(|outcome| Command::Complete { outcome, link: None }))
}

impl Errand {
    pub(super) fn builds(&self) -> &[Build] {
        match &self.order.task {
            Task::Build { builds, .. } | Task::Change { builds, .. } => builds,
            Task::Pipeline { .. } | Task::Issue { .. } | Task::Delivery { .. } => &[],
        }
    }

    pub(super) fn build(&self, place: u32) -> Option<OneBuild<'_>> {
        let Stage::Building { since, builds: all } = &self.stage else { return None };
        let build = self.builds().get(place as usize)?;
        let ResolvedRef { git_ref, commit } = self.pinned.as_ref()?;
        Some(OneBuild { errand: self, place, build, all, began_at: *since, git_ref, commit })
    }

    /// `next` gets the id of the build's run, if that is known.
    pub(super) fn advance(&mut self, place: u32, next: impl FnOnce(Option<u64>) -> Progress) {
        if let Stage::Building { builds, .. } = &mut self.stage
            && let Some(progress) = builds.get_mut(place as usize)
        {
            *progress = next(progress.run());
        }
    }
}

impl<'a> OneBuild<'a> {
    /// A dispatch whose outcome is unknown is never repeated unasked, and need not be lost either.
    pub(super) fn dispatch(self) -> Activity<'a> {
        let look = Choice::plain(LOOK_FOR_RUN, text!(build_look_for_run));
        ci::dispatch(move |context| self.approved_dispatch(context))
            .map(move |dispatched, context| match dispatched {
                Dispatched::Started(run) => self.on_started(&run, context),
                Dispatched::RefMoved { .. } => self.on_moved(context),
            })
            .on_failure(move |it, _| {
                let (name, cause) = (self.name(), it.failure.message);
                Some(self.fail(text!(build_not_started, name, cause)))
            })
            .fallback(look, move |_| record(Event::RunSought { build: self.place }))
            .named(text!(step_starting_build, target = &self.build.target))
    }

    fn approved_dispatch(self, context: &Context) -> Option<Approved<Dispatch>> {
        let subject = self.errand.subject();
        let approved = match self.errand.is_scheduled {
            true => Approved::by_schedule(subject),
            false => context.approved(&Gate::Errand, subject)?,
        };
        approved.part(|subject| subject.dispatches.get(self.place as usize))
    }

    fn on_started(self, run: &CiRun, context: &Context) -> Commands {
        vec![
            Command::Record(Event::Dispatched { build: self.place, run: run.id, at: context.now }),
            Command::Tell(text!(build_started, name = self.name(), link = ci::link(run))),
        ]
    }

    /// The new commit is a request of its own, with a card of its own.
    fn on_moved(self, context: &Context) -> Commands {
        let mut commands =
            self.fail(text!(build_ref_moved, name = self.name(), git_ref = self.git_ref));
        if let Task::Build { checked, .. } = self.errand.order.task.clone() {
            let (git_ref, builds) = (Some(self.git_ref.into()), vec![self.build.clone()]);
            let order = Order { task: Task::Build { git_ref, checked, builds }, when: When::Now };
            commands.push(launch(order, context.origin.clone()));
        }
        commands
    }

    pub(super) fn seek(self) -> Activity<'a> {
        let activity = Activity::new(
            move |_| {
                Some(FindCiRun {
                    repo: self.errand.repo.clone(),
                    workflow: self.build.workflow.clone(),
                    git_ref: self.git_ref.into(),
                    since: self.began_at,
                    known: self.all.iter().filter_map(Progress::run).collect(),
                })
            },
            move |found, context| Ok(self.on_sought(found, context)),
        );
        self.gives_up_following(activity)
    }

    fn on_sought(self, found: Option<CiRun>, context: &Context) -> Commands {
        let unknown =
            self.errand.builds().iter().zip(self.all).filter(|(_, it)| it.run().is_none());
        let has_a_twin = unknown.filter(|(it, _)| it.workflow == self.build.workflow).count() > 1;
        match found {
            None => self.fail(text!(build_has_no_run, name = self.name())),
            // A forge does not show a run's inputs, and a link must not get another target's name.
            Some(run) if has_a_twin => {
                self.fail(text!(build_has_twin, name = self.name(), link = ci::link(&run)))
            }
            Some(run) => self.on_started(&run, context),
        }
    }

    pub(super) fn follow(self) -> Option<Activity<'a>> {
        let Progress::Running { run: id, since } = *self.all.get(self.place as usize)? else {
            return None;
        };
        let (commit, until) = (Some(self.commit.into()), Some(since + ci::USUAL_TIME_LIMIT));
        let activity = ci::follow(ci::Started { name: self.name(), id, commit, until });
        Some(self.gives_up_following(activity.map(move |state, context| match state {
            RunState::Running => Vec::new(),
            RunState::Failed(why) => self.fail(why),
            RunState::Succeeded(run) => self.on_built(&run, context),
        })))
    }

    fn gives_up_following(self, activity: Activity<'a>) -> Activity<'a> {
        activity.on_failure(move |it, _| {
            let (name, cause) = (self.name(), it.failure.message);
            Some(self.fail(text!(build_not_followed, name, cause)))
        })
    }

    fn on_built(self, run: &CiRun, context: &Context) -> Commands {
        let name = self.name();
        match self.install_link(run, context) {
            Ok(url) => vec![
                Command::Record(Event::Built { build: self.place, link: url.clone() }),
                Command::Tell(text!(build_ready, name, link = Text::link(&url, &url))),
            ],
            Err(problem) => {
                self.end(true, Some(text!(build_has_no_link, name, link = ci::link(run), problem)))
            }
        }
    }

    fn install_link(self, run: &CiRun, context: &Context) -> Result<String, Text> {
        let Build { target: name, inputs, .. } = self.build;
        let target =
            context.policy.of(&self.errand.repo).builds.get(name).cloned().unwrap_or_default();
        target.install_link(name, self.git_ref, inputs, run).unwrap_or_else(|| {
            let mut artifacts = run.artifacts.iter();
            let found =
                artifacts.find(|it| target.artifact.as_ref().is_none_or(|name| *name == it.name));
            let missing = || match (&run.artifacts_problem, &target.artifact) {
                (Some(cause), _) => text!(build_artifacts_unlisted, cause),
                (None, Some(name)) => text!(build_artifact_missing, name),
                (None, None) => text!(build_has_no_artifact),
            };
            found.map(|it| it.url.clone()).ok_or_else(missing)
        })
    }

    pub(super) fn show(self) -> Option<Activity<'a>> {
        let Progress::Showing { link, .. } = self.all.get(self.place as usize)? else {
            return None;
        };
        let activity = Activity::new(
            move |context| {
                let title =
                    context.language().plain(&text!(build_install, target = &self.build.target));
                Some(PostQrCode { thread: context.thread?.clone(), title, link: link.clone() })
            },
            move |(), _| Ok(self.end(true, None)),
        );
        Some(activity.on_failure(move |it, _| {
            Some(self.end(true, Some(text!(build_has_no_code, cause = it.failure.message))))
        }))
    }

    fn name(self) -> Text {
        text!(build_name, target = &self.build.target)
    }

    fn fail(self, notice: Text) -> Commands {
        self.end(false, Some(notice))
    }

    fn end(self, has_succeeded: bool, notice: Option<Text>) -> Commands {
        let ended = Command::Record(Event::BuildEnded { build: self.place, has_succeeded });
        [ended].into_iter().chain(notice.map(Command::Tell)).collect()
    }
}
