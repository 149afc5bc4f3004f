//! What GitLab itself would stop our token from doing to the base branch, and to our own.

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;
use tollgate_workflows::effect::Fallible;

use super::client::Project;
use super::members::MAINTAINER;
use crate::forge::ForgeApi;
use crate::forge::audit::{Blocks, of_base};
use crate::forge::samples::Sample;
use crate::json::{items, text};
use crate::network::unless;
use crate::{Finding, Level};

/// `level` is our account's role.
pub(super) async fn audit(project: Project<'_>, base: &str, level: u64) -> Fallible<Finding> {
    let (repo, own_id) = (project.name, project.gitlab.own_id().await?);
    let Some(branch) = unless(&[404], project.branch(base).await)? else {
        return Ok(Level::Failure.of(repo, format!("There is no branch {base}. Check `base`.")));
    };
    let rules = protections(project).await?;
    let rules = Vec::from_iter(rules.iter().filter(|rule| covers(text(&rule["name"]), base)));
    // The most permissive rule wins. Where we may not list them, the branch tells.
    let may = |grants: &str, developers: &str| {
        let mut grants = rules.iter().filter_map(|rule| rule[grants].as_array()).flatten();
        grants.any(|grant| admits(grant, own_id, level)) || branch[developers] == true
    };
    let is_open = rules.is_empty() && branch["protected"] != true;
    let blocks = if is_open
        || branch["can_push"] == true
        || may("push_access_levels", "developers_can_push")
    {
        Blocks::Nothing
    } else if may("merge_access_levels", "developers_can_merge")
        || (rules.is_empty() && level >= MAINTAINER)
    {
        Blocks::Pushes
    } else {
        Blocks::Merges
    };
    let remedy = "Give it the role Developer, protect the branch, and allow only Maintainers in \
                every rule that covers it.";
    Ok(of_base(repo, base, blocks, false, remedy))
}

/// Reports a failure if a rule covers one of our branches, and no rule lets us push to it.
pub(super) async fn blocked_branch(
    project: Project<'_>,
    samples: &[Sample],
    level: u64,
) -> Fallible<Option<Finding>> {
    let (rules, own_id) = (protections(project).await?, project.gitlab.own_id().await?);
    let lets_us_push = |rule: &Value| {
        items(&rule["push_access_levels"]).iter().any(|grant| admits(grant, own_id, level))
    };
    Ok(samples.iter().find_map(|Sample { branch, level: severity, .. }| {
        let mut covering = rules.iter().filter(|rule| covers(text(&rule["name"]), branch));
        let pattern = text(&covering.clone().next()?["name"]);
        let problem = format!(
            "The protected branch `{pattern}` would refuse Tollgate's branches, such as {branch}. Under Settings > Repository > Protected branches, narrow it, or allow Developers to push to it. Or set `branch` in the config."
        );
        (!covering.any(lets_us_push)).then(|| severity.of(project.name, problem))
    }))
}

/// Gives an empty list if we may not read them.
async fn protections(project: Project<'_>) -> Fallible<Vec<Value>> {
    let rules =
        project.call("list the protected branches".into(), "/protected_branches").all().await;
    Ok(unless(&[403, 404], rules)?.unwrap_or_default())
}

fn covers(pattern: &str, branch: &str) -> bool {
    let regex = pattern.split('*').map(regex::escape).join(".*");
    Regex::new(&format!("^{regex}$")).is_ok_and(|it| it.is_match(branch))
}

/// We cannot see our groups or custom roles, so a grant to any of them is assumed to include us.
fn admits(grant: &Value, own_id: u64, level: u64) -> bool {
    match (grant["user_id"].as_u64(), grant["access_level"].as_u64()) {
        (Some(user), _) => user == own_id,
        _ if !grant["group_id"].is_null() || !grant["member_role_id"].is_null() => true,
        _ if !grant["deploy_key_id"].is_null() => false,
        (None, needed) => needed.is_some_and(|needed| needed > 0 && level >= needed),
    }
}
