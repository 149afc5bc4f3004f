//! Finds the reasons why CI may run what we push. No rule in a pipeline's config is trusted to
//! prevent that, since GitLab runs the branch's own copy.

use std::collections::BTreeSet;

use serde_json::Value;
use tollgate_workflows::effect::Fallible;
use tollgate_workflows::text;

use super::client::Project;
use super::contents;
use super::pipelines::USUAL_CONFIG;
use crate::forge::audit::{other_ci, refusal_as_reason};
use crate::forge::statuses::is_proof;
use crate::json::text;
use crate::network::segment;

pub(super) async fn reasons(project: Project<'_>, base: Option<&str>) -> Fallible<Vec<String>> {
    refusal_as_reason(scan(project, base).await)
}

async fn scan(project: Project<'_>, base: Option<&str>) -> Fallible<Vec<String>> {
    let about = project.about().await?;
    let base = base.or(about["default_branch"].as_str()).unwrap_or("HEAD");
    let tip = project.branch(base).await?;
    let top = contents::top(project, base).await?;
    let mut names = Vec::from_iter(top.iter().map(|entry| text(&entry["path"]).to_owned()));
    let has_config = names.iter().any(|name| name == USUAL_CONFIG);
    names.retain(|name| name != USUAL_CONFIG);
    let own = match text(&about["ci_config_path"]) {
        _ if about["builds_access_level"] == "disabled" => None,
        "" | USUAL_CONFIG if has_config => Some(format!("{base} has a {USUAL_CONFIG}.")),
        "" | USUAL_CONFIG => Some(format!(
            "CI/CD is on, so Auto DevOps could run, or a {USUAL_CONFIG} that a change adds. If the \
             project has no CI, turn CI/CD off in its settings."
        )),
        path => Some(format!("The project takes its CI config from {path}.")),
    };
    let reasons = Vec::from_iter(own.into_iter().chain(other_ci(&names)));
    if !reasons.is_empty() {
        return Ok(reasons);
    }
    let path = format!("/repository/commits/{}/statuses", segment(text(&tip["commit"]["id"])));
    let (statuses, _) = project.call(text!(forge_list_statuses), path).page::<Value>(1).await?;
    let mut names = BTreeSet::from_iter(statuses.iter().map(|status| text(&status["name"])));
    names.retain(|name| !is_proof(name));
    Ok(names.iter().map(|name| format!("{name} reports a status on {base}.")).collect())
}
