//! What GitHub itself would stop our credential from doing to a branch.

use std::collections::BTreeSet;

use serde_json::Value;
use tollgate_workflows::effect::Fallible;

use super::GitHub;
use crate::forge::audit::Blocks;
use crate::network::{Call, segment, unless};

pub(super) struct Protection {
    pub(super) blocks: Blocks,
    /// There are rules that we may not read, so it could block more.
    pub(super) is_partial: bool,
}

/// The rules of one ruleset that apply to a branch.
pub(super) struct Ruleset {
    pub(super) name: String,
    /// This says when we may bypass it, and is `None` if that cannot be read.
    pub(super) bypass: Option<String>,
    pub(super) rules: Vec<Value>,
}

impl Ruleset {
    pub(super) fn is_bypassed(&self) -> bool {
        matches!(self.bypass.as_deref(), Some("always" | "exempt"))
    }

    fn blocks(&self) -> Option<Blocks> {
        let blocks = self.rules.iter().map(of_rule).max().unwrap_or(Blocks::Nothing);
        Some(match self.bypass.as_deref()? {
            "never" => blocks,
            "pull_requests_only" => blocks.min(Blocks::Pushes),
            _ => Blocks::Nothing,
        })
    }
}

pub(super) async fn read(
    github: &GitHub,
    repo: &str,
    branch: &str,
    is_admin: bool,
) -> Fallible<Protection> {
    let login = github.login().await?;
    let protection = classic_rules(github, repo, branch).await?;
    // A protection that cannot be read is `None`.
    let mut each = Vec::from_iter(protection.map(|it| Some(classic(&it?, login, is_admin))));
    each.extend(rulesets(github, repo, branch).await?.iter().map(Ruleset::blocks));
    let blocks = each.iter().flatten().max().copied().unwrap_or(Blocks::Nothing);
    Ok(Protection { blocks, is_partial: each.contains(&None) })
}

/// Gives `None` if the branch has no classic protection, and `Some(None)` if we may not read it.
pub(super) async fn classic_rules(
    github: &GitHub,
    repo: &str,
    branch: &str,
) -> Fallible<Option<Option<Value>>> {
    let path = format!("branches/{}", segment(branch));
    let about: Value =
        get(github, repo, &format!("show the branch {branch}"), &path).json().await?;
    if !about["protection"]["enabled"].as_bool().unwrap_or(about["protected"] == true) {
        return Ok(None);
    }
    let call = get(github, repo, "show the protection", &format!("{path}/protection"));
    unless(&[403, 404], call.json().await).map(Some)
}

/// The branch need not exist.
pub(super) async fn rulesets(github: &GitHub, repo: &str, branch: &str) -> Fallible<Vec<Ruleset>> {
    let call = get(github, repo, "list the rules", &format!("rules/branches/{}", segment(branch)));
    // GitHub refuses this call if the plan or the server has no rulesets.
    let rules = unless(&[403, 404], call.all::<Value>().await)?.unwrap_or_default();
    let mut sets = Vec::new();
    for id in BTreeSet::from_iter(rules.iter().filter_map(|rule| rule["ruleset_id"].as_u64())) {
        let set = get(github, repo, "show a ruleset", &format!("rulesets/{id}")).json().await;
        let set: Value = unless(&[403, 404], set)?.unwrap_or_default();
        sets.push(Ruleset {
            name: set["name"].as_str().map_or(id.to_string(), String::from),
            bypass: set["current_user_can_bypass"].as_str().map(String::from),
            rules: rules.iter().filter(|rule| rule["ruleset_id"] == id).cloned().collect(),
        });
    }
    Ok(sets)
}

fn get<'a>(github: &'a GitHub, repo: &'a str, doing: &str, path: &str) -> Call<'a> {
    github.call(repo, doing.into(), format!("/{path}")).optional()
}

fn of_rule(rule: &Value) -> Blocks {
    match rule["type"].as_str() {
        Some("update") => Blocks::Merges,
        Some("pull_request") => of_reviews(&rule["parameters"]),
        _ => Blocks::Nothing,
    }
}

fn of_reviews(rule: &Value) -> Blocks {
    match rule["required_approving_review_count"].as_u64() {
        Some(1..) => Blocks::Merges,
        _ => Blocks::Pushes,
    }
}

fn classic(rules: &Value, login: &str, is_admin: bool) -> Blocks {
    let (reviews, pushers) = (&rules["required_pull_request_reviews"], &rules["restrictions"]);
    if is_admin && rules["enforce_admins"]["enabled"] != true {
        Blocks::Nothing
    } else if rules["lock_branch"]["enabled"] == true
        || (!is_admin && pushers.is_object() && !may_include(pushers, login))
    {
        Blocks::Merges
    } else if reviews.is_object() && !may_include(&reviews["bypass_pull_request_allowances"], login)
    {
        of_reviews(reviews)
    } else {
        Blocks::Nothing
    }
}

/// We cannot see a team's members, so a personal account is assumed to be in any team.
fn may_include(actors: &Value, login: &str) -> bool {
    let all = |kind: &str| actors[kind].as_array().into_iter().flatten();
    match login.strip_suffix("[bot]") {
        Some(slug) => all("apps").any(|app| app["slug"] == slug),
        None => all("users").any(|user| user["login"] == login) || all("teams").next().is_some(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn classic_lists_of_accounts_count_only_if_we_are_surely_not_on_them() {
        let app = json!({"apps": [{"slug": "gate"}], "users": [], "teams": []});
        let team = json!({"apps": [], "users": [], "teams": [{"slug": "core"}]});
        for (actors, login, blocks) in [
            (&app, "gate[bot]", Blocks::Nothing),
            (&app, "gate", Blocks::Merges),
            (&team, "gate[bot]", Blocks::Merges),
            (&team, "gate", Blocks::Nothing),
        ] {
            let reviews = json!({"required_approving_review_count": 1, "bypass_pull_request_allowances": actors});
            for rules in
                [json!({"restrictions": actors}), json!({"required_pull_request_reviews": reviews})]
            {
                assert_eq!(classic(&rules, login, false), blocks, "{login} under {rules}");
            }
        }
    }
}
