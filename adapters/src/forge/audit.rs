//! Audits what would still protect a repository if Tollgate's own rules failed. It has the signs of
//! CI on our branches, and the words in which `doctor` reports those and the protection of the base
//! branch.

use itertools::Itertools;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::{Text, english};

use crate::{Finding, Level};

const MAX_REASON_CHARS: usize = 400;
/// The config files of other CI services have names that begin like this, apart from a leading dot.
const OTHER_CI: &str = "appveyor.y azure-pipelines bitrise.y buildkite buildspec circleci cirrus. \
    cloudbuild. codefresh.y codemagic.y drone. gitlab-ci. jenkinsfile netlify.toml \
    semaphore teamcity tekton travis.y vercel.json woodpecker amplify.y zuul";

/// What a forge prevents our credential from doing. The weakest protection comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Blocks {
    Nothing,
    Pushes,
    /// Merges are blocked at least until a person has approved.
    Merges,
}

/// `names` are those at the top of a repository.
pub(crate) fn other_ci(names: &[String]) -> impl Iterator<Item = String> {
    let is_ci = |name: &&String| {
        let name = name.trim_start_matches('.').to_lowercase();
        OTHER_CI.split(' ').any(|start| name.starts_with(start))
    };
    names.iter().filter(is_ci).map(|name| format!("{name} sets up another CI."))
}

/// A refusal is a reason to think that CI may run. What another attempt could remedy stays a failure.
pub(crate) fn refusal_as_reason(reasons: Fallible<Vec<String>>) -> Fallible<Vec<String>> {
    match reasons {
        Err(failure) if failure.is_permanent() && failure.outage.is_none() => {
            // The remedy that follows a refusal is about other work.
            let cause = match &failure.message {
                Text::List(_, sentences) => sentences.first().map(english).unwrap_or_default(),
                message => english(message),
            };
            Ok(vec![format!("Not all of CI can be seen: {cause}")])
        }
        other => other,
    }
}

pub(crate) fn incomplete(repo: &str, failure: &Failure) -> Finding {
    Level::Warning.of(repo, format!("The audit is incomplete. {failure}"))
}

/// `reasons` are for `branch`, which stands for those that we push.
pub(crate) fn of_ci(
    forge: &str,
    repo: &str,
    branch: &str,
    reasons: Fallible<Vec<String>>,
) -> Finding {
    match reasons {
        Err(failure) => incomplete(repo, &failure),
        Ok(reasons) if reasons.is_empty() => {
            Level::Ok.of(repo, format!("No CI that {forge} shows would run on a branch like {branch}."))
        }
        Ok(reasons) => Level::Warning.of(repo, format!(
            "CI may run an agent's code from a branch like {branch}, with CI's secrets and network. \
             {} Keep secrets away from such runs.",
            reasons.iter().map(|it| clip(it, MAX_REASON_CHARS)).join(" "))),
    }
}

/// With `is_partial`, there are rules that we may not read.
pub(crate) fn of_base(
    repo: &str,
    base: &str,
    blocks: Blocks,
    is_partial: bool,
    remedy: &str,
) -> Finding {
    let could = match blocks {
        Blocks::Nothing => "push to and merge into",
        Blocks::Pushes => "merge into",
        Blocks::Merges => {
            let text = format!(
                "Tollgate's credential can neither push to {base} nor merge without a person."
            );
            return Level::Ok.of(repo, text);
        }
    };
    let unless = if is_partial { ", unless rules that it may not read forbid that" } else { "" };
    Level::Warning.of(repo, format!("Tollgate's credential could {could} {base}{unless}. {remedy}"))
}
