//! Finds the reasons why CI may run what we push. Whatever cannot be read or understood is a reason
//! too.

use std::collections::BTreeSet;

use serde_json::Value;
use tollgate_workflows::effect::Fallible;

use super::{GitHub, ci, contents, triggers};
use crate::forge::audit::{other_ci, refusal_as_reason};
use crate::json;
use crate::network::unless;
use crate::text::decode_lossy;

const WORKFLOWS: &str = ".github/workflows";
/// Each file costs a call to read.
const MAX_WORKFLOWS: usize = 50;
/// GitHub lists at most this many files of a folder.
const MAX_ENTRIES: usize = 1000;

struct CiScan<'a> {
    github: &'a GitHub,
    repo: &'a str,
    base: &'a str,
    branch: &'a str,
}

pub(super) async fn reasons(
    github: &GitHub,
    repo: &str,
    base: Option<&str>,
    branch: &str,
) -> Fallible<Vec<String>> {
    let about: Value = github.about(repo).json().await?;
    let trunk = json::text(&about["default_branch"]);
    let scan = CiScan { github, repo, base: base.unwrap_or(trunk), branch };
    let mut reasons = refusal_as_reason(scan.workflows(scan.base).await)?;
    if trunk != scan.base {
        reasons.extend(refusal_as_reason(scan.workflows(trunk).await)?);
    }
    reasons.extend(refusal_as_reason(scan.other_files().await)?);
    reasons.extend(refusal_as_reason(scan.other_checks().await)?);
    reasons.extend(refusal_as_reason(scan.statuses().await)?);
    Ok(reasons)
}

impl CiScan<'_> {
    async fn workflows(&self, at: &str) -> Fallible<Vec<String>> {
        let listed = contents::folder(self.github, self.repo, at, WORKFLOWS).await;
        let mut names = unless(&[404], listed)?.unwrap_or_default();
        let is_cut = names.len() >= MAX_ENTRIES;
        names.retain(|name| [".yml", ".yaml"].iter().any(|end| name.to_lowercase().ends_with(end)));
        let mut reasons = Vec::new();
        for name in names.iter().take(MAX_WORKFLOWS) {
            let path = format!("{WORKFLOWS}/{name}");
            reasons.extend(refusal_as_reason(self.workflow(at, &path).await)?);
        }
        if is_cut || names.len() > MAX_WORKFLOWS {
            reasons.push(format!("{WORKFLOWS} of {at} has too many files to read them all."));
        }
        Ok(reasons)
    }

    async fn workflow(&self, at: &str, path: &str) -> Fallible<Vec<String>> {
        let file = contents::file_at(self.github, self.repo, Some(at), path).await?;
        let firing =
            file.and_then(|it| triggers::firing(&decode_lossy(&it), self.base, self.branch));
        let Some(mut events) = firing else {
            return Ok(vec![format!("The triggers of {path} in {at} are not understood.")]);
        };
        // These run the branch's own copy, which is the base's. Most others run the default branch's.
        events.retain(|event| at == self.base || !["push", "pull_request"].contains(&&**event));
        let reason = format!("{path} in {at} runs on {}.", events.join(", "));
        Ok(if events.is_empty() { Vec::new() } else { vec![reason] })
    }

    async fn other_files(&self) -> Fallible<Vec<String>> {
        let names = contents::folder(self.github, self.repo, self.base, "").await?;
        let cut = (names.len() >= MAX_ENTRIES)
            .then(|| format!("{} has too many files to list.", self.base));
        Ok(other_ci(&names).chain(cut).collect())
    }

    async fn other_checks(&self) -> Fallible<Vec<String>> {
        let runs = ci::check_runs(self.github, self.repo, self.base).await?;
        let mut apps = BTreeSet::from_iter(runs.iter().map(|run| run["app"]["slug"].as_str()));
        apps.remove(&Some("github-actions"));
        let reason = |app: Option<&str>| {
            format!("{} runs checks on {}.", app.unwrap_or("An App"), self.base)
        };
        Ok(apps.into_iter().map(reason).collect())
    }

    async fn statuses(&self) -> Fallible<Vec<String>> {
        let statuses = ci::statuses(self.github, self.repo, self.base).await?;
        let reason = |it: &Value| {
            format!("{} reports a status on {}.", json::text(&it["context"]), self.base)
        };
        Ok(statuses.iter().map(reason).collect())
    }
}
