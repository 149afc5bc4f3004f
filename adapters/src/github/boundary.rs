//! `doctor`'s audit of what would protect a repository if Tollgate's own rules failed: what its
//! credential may do, how the base is protected, and what CI would run. It only reads.

use itertools::Itertools;
use serde_json::Value;
use tollgate_workflows::RepoPolicy;
use tollgate_workflows::effect::Fallible;

use super::protection::{self, Protection};
use super::{GitHub, exposure, permissions};
use crate::forge::audit::{self, Blocks};
use crate::forge::samples::triage_branch;
use crate::{Finding, Level, json};

/// `actions` is needed because pipelines start runs of Actions, and `statuses` for our own.
const NEEDED_TO_WRITE: [&str; 5] = ["actions", "contents", "issues", "pull_requests", "statuses"];
const NEEDED_SCOPES: [&str; 2] = ["repo", "public_repo"];

pub(super) async fn audit(github: &GitHub, policy: &RepoPolicy) -> Vec<Finding> {
    let (repo, base, branch) =
        (&policy.repo.name, policy.work.base.as_deref(), triage_branch(policy));
    let findings = credential(github, repo, base).await;
    let mut findings = findings.unwrap_or_else(|it| vec![audit::incomplete(repo, &it)]);
    let reasons = exposure::reasons(github, repo, base, &branch).await;
    findings.push(audit::of_ci("GitHub", repo, &branch, reasons));
    findings
}

async fn credential(github: &GitHub, repo: &str, base: Option<&str>) -> Fallible<Vec<Finding>> {
    let answer = github.about(repo).send().await?;
    let about: Value = answer.json()?;
    let access = match github.is_app {
        true => of_app(&permissions::of_app(github, repo).await?),
        false => of_token(&about["permissions"], answer.header("x-oauth-scopes")),
    };
    let base = base.unwrap_or(json::text(&about["default_branch"]));
    let (summary, excess) = (&access.summary, access.excess.join(", "));
    let mut findings = vec![if access.excess.is_empty() {
        Level::Ok.of(repo, summary)
    } else {
        let text = format!("{summary} Take away what Tollgate does not need: {excess}.");
        Level::Warning.of(repo, text)
    }];
    if access.may_write {
        let protection = protection::read(github, repo, base, access.is_admin).await?;
        findings.push(of_base(repo, base, &protection, access.is_admin));
    }
    Ok(findings)
}

struct Access {
    summary: String,
    excess: Vec<String>,
    may_write: bool,
    is_admin: bool,
}

fn of_app(granted: &Value) -> Access {
    let all = || granted.as_object().into_iter().flatten();
    let named = |(key, level): (&String, &Value)| format!("{key} ({})", json::text(level));
    let excess =
        all().filter(|(key, level)| **level != "read" && !NEEDED_TO_WRITE.contains(&key.as_str()));
    Access {
        summary: format!("The App has {}.", all().map(named).join(", ")),
        excess: excess.map(named).collect(),
        may_write: granted["contents"] == "write",
        is_admin: granted["administration"] == "write",
    }
}

fn of_token(rights: &Value, scopes: Option<&str>) -> Access {
    let roles =
        [("admin", "Admin"), ("maintain", "Maintain"), ("push", "Write"), ("triage", "Triage")];
    let role = roles.iter().find(|(key, _)| rights[key] == true).map_or("Read", |(_, name)| name);
    let names = scopes.into_iter().flat_map(|all| all.split(',')).map(str::trim);
    let is_excess = |name: &&str| {
        !(name.is_empty() || name.starts_with("read:") || NEEDED_SCOPES.contains(name))
    };
    let excess_scopes = names.filter(is_excess).map(|name| format!("the scope {name}"));
    let high_role = ["Admin", "Maintain"].contains(&role).then(|| format!("the role {role}"));
    let scopes = match scopes {
        None => "GitHub does not list the token's own permissions".into(),
        Some("") => "the token has no scopes".into(),
        Some(scopes) => format!("the token has the scopes {scopes}"),
    };
    Access {
        summary: format!("The token's owner has the role {role}, and {scopes}."),
        excess: high_role.into_iter().chain(excess_scopes).collect(),
        may_write: rights["push"] != false,
        is_admin: role == "Admin",
    }
}

fn of_base(repo: &str, base: &str, protection: &Protection, is_admin: bool) -> Finding {
    if is_admin && protection.blocks == Blocks::Merges {
        let text = format!(
            "As an admin, Tollgate's credential could lift the protection of {base}, and then push \
             or merge. Use one that can only write."
        );
        return Level::Warning.of(repo, text);
    }
    let remedy =
        "Add a ruleset that requires a pull request with an approval, and that it cannot bypass.";
    audit::of_base(repo, base, protection.blocks, protection.is_partial, remedy)
}
