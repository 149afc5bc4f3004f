//! What the repository's CI runs on Linux for a proposed change. It is only evidence.

mod github;
mod gitlab;

use std::sync::LazyLock;

use regex::Regex;
use tollgate_workflows::markdown::compile;

use super::repository::Folder;
use super::step::Step;
use super::tasks;

const MAX_JOBS: usize = 60;

/// In the name of a workflow or job that does not check a change in the usual way.
static OTHER_PURPOSE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?ix) (^|[^a-z]) ( release | publish | deploy | pages | docs? | bench[a-z]* | fuzz[a-z]*
        | e2e | nightly | miri | wasm | windows | macos | codeql | autofix | downstream ) ([^a-z]|$)",
    )
});

pub(super) struct Ci {
    /// Those with "test" in their names come first.
    jobs: Vec<Vec<Step>>,
}

/// As it is written, before the tasks that it calls are looked up.
struct Job {
    name: String,
    steps: Vec<Step>,
}

impl Ci {
    pub(super) fn read(root: Folder) -> Self {
        let mut jobs = github::jobs(root);
        jobs.extend(gitlab::jobs(root));
        jobs.retain(|job| !OTHER_PURPOSE.is_match(&job.name));
        jobs.sort_by_key(|job| (!job.name.contains("test"), job.name.len()));
        let jobs = jobs.into_iter().take(MAX_JOBS);
        Self { jobs: jobs.map(|job| tasks::expand(root, job.steps)).collect() }
    }

    /// Each job's steps in that folder, in order.
    pub(super) fn jobs_in(&self, folder: Folder) -> impl Iterator<Item = Vec<&Step>> {
        let jobs = self.jobs.iter();
        jobs.map(move |steps| steps.iter().filter(|step| step.folder == folder.path).collect())
    }

    pub(super) fn steps_in(&self, folder: Folder) -> impl Iterator<Item = &Step> {
        self.jobs_in(folder).flatten()
    }

    pub(super) fn works_in(&self, folder: Folder) -> bool {
        self.steps_in(folder).next().is_some()
    }
}
