//! Starting a run of CI once, and following it to its end. An errand's builds and a pipeline's `ci`
//! step both do that, and differ only in what they make of each outcome.

use std::time::Duration;

use tollgate_events::Timestamp;

use crate::effect::{CiRun, Dispatch, DispatchCi, Dispatched, ReadCiRun};
use crate::{Activity, Approved, Context, Policy, Text, text};

/// How long a run is followed, unless a step says otherwise.
pub(crate) const USUAL_TIME_LIMIT: Duration = Duration::from_hours(24);

/// A run that has been started.
pub(crate) struct Started {
    /// What people know it by. It starts a sentence.
    pub(crate) name: Text,
    pub(crate) id: u64,
    /// The commit that was approved, if one was.
    pub(crate) commit: Option<String>,
    pub(crate) until: Option<Timestamp>,
}

pub(crate) enum RunState {
    Running,
    Succeeded(CiRun),
    Failed(Text),
}

pub(crate) fn dispatch<'a>(
    approved: impl FnOnce(&Context) -> Option<Approved<Dispatch>> + 'a,
) -> Activity<'a, Policy, Dispatched> {
    Activity::new(
        |context| {
            Some(DispatchCi { repo: context.origin.repo.clone()?, dispatch: approved(context)? })
        },
        |dispatched, _| Ok(dispatched),
    )
}

/// It is to be polled. The time limit is looked at only after a read, since a run may have ended in
/// time while Tollgate was down.
pub(crate) fn follow<'a>(started: Started) -> Activity<'a, Policy, RunState> {
    let id = started.id;
    Activity::new(
        move |context| Some(ReadCiRun { repo: context.origin.repo.clone()?, id }),
        move |run, context| Ok(state_of(run, started, context.now)),
    )
    .fails_in_outage()
}

pub(crate) fn poll_pause(context: &Context) -> Duration {
    context.policy.delivery.poll_every
}

pub(crate) fn link(run: &CiRun) -> Text {
    Text::link(text!(ci_its_run), &run.url)
}

fn state_of(run: CiRun, Started { name, commit, until, .. }: Started, now: Timestamp) -> RunState {
    let link = link(&run);
    // A forge starts a run from a ref, which can move at the last moment.
    let is_of_other_commit = commit.zip(run.commit.clone()).is_some_and(|(ours, its)| ours != its);
    RunState::Failed(match run.conclusion.as_deref() {
        None if until.is_none_or(|until| now <= until) => return RunState::Running,
        None => text!(ci_too_long, name, link),
        Some("success") if is_of_other_commit => text!(ci_other_commit, name, link),
        Some("success") => return RunState::Succeeded(run),
        Some(conclusion) => {
            let jobs = run.failed_jobs.iter().map(|job| text!(ci_job_failed, job));
            text!(ci_failed, name, conclusion, link).and(Text::sentences(jobs))
        }
    })
}
