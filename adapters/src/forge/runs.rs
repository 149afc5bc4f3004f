//! What starting and reading a run of CI have in common on every forge.

use tollgate_workflows::effect::{CiRun, Failure, Fallible};

use super::ForgeApi;
use crate::network::Refused;

pub(crate) const MAX_JOBS_NAMED: usize = 20;
/// Well within the tries that the dispatcher gives the call.
const TRIES_FOR_ARTIFACTS: u32 = 3;

/// A failure to list the artifacts is retried a few times, because a build needs their links. A
/// pipeline needs only the conclusion, so in the end the run is given without them.
pub(crate) async fn read(
    forge: &impl ForgeApi,
    repo: &str,
    id: u64,
    failures: u32,
) -> Fallible<CiRun> {
    let mut run = forge.ci_run(repo, id).await?;
    if run.conclusion.as_deref() == Some("success") {
        match forge.artifacts(repo, &run).await {
            Ok(artifacts) => run.artifacts = artifacts,
            Err(it) if !it.is_permanent() && failures < TRIES_FOR_ARTIFACTS => return Err(it),
            Err(failure) => run.artifacts_problem = Some(failure.message),
        }
    }
    Ok(run)
}

/// This is for the read that goes before each dispatch. If that meets an outage, it is certain that
/// no run has started, so nobody has to be asked.
pub(crate) fn before_dispatch(refused: Refused) -> Failure {
    refused.failure.before_it_began()
}
