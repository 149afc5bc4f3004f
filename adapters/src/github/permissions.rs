//! Who may write, and `doctor`'s check of what a delivery needs beyond issues.

use serde_json::Value;
use tollgate_workflows::effect::Fallible;
use tollgate_workflows::text;

use super::GitHub;
use crate::network::{Call, Refused, segment};
use crate::{Finding, Level};

pub(super) const GIVE_TO_APP: &str = "Give it to the App, and accept that on its installation.";

/// The names are those of GitHub's settings page.
struct Permission {
    key: &'static str,
    name: &'static str,
    level: Level,
    without_it: &'static str,
}

impl Permission {
    fn is_for_writing(&self) -> bool {
        self.name.ends_with("(write)")
    }
}

static PERMISSIONS: [Permission; 7] = [
    Permission {
        key: "contents",
        name: "Contents (write)",
        level: Level::Failure,
        without_it: "no branch can be pushed",
    },
    Permission {
        key: "pull_requests",
        name: "Pull requests (write)",
        level: Level::Failure,
        without_it: "no pull request can be opened",
    },
    Permission {
        key: "checks",
        name: "Checks (read)",
        level: Level::Warning,
        without_it: "a failed check run or Actions job starts no repair",
    },
    Permission {
        key: "statuses",
        name: "Commit statuses (read)",
        level: Level::Warning,
        without_it: "a failed commit status starts no repair",
    },
    Permission {
        key: "statuses",
        name: "Commit statuses (write)",
        level: Level::Warning,
        without_it: "no commit gets the status tollgate/proof, and a rule that requires it blocks \
                     the merge",
    },
    Permission {
        key: "actions",
        name: "Actions (read)",
        level: Level::Warning,
        without_it: "the agent does not see a failed job's log",
    },
    Permission {
        key: "metadata",
        name: "Metadata (read)",
        level: Level::Warning,
        without_it: "no review starts a repair",
    },
];

/// GitHub gives the role Maintain as `write`, and Triage as `read`.
pub(super) async fn may_write(github: &GitHub, repo: &str, login: &str) -> Result<bool, Refused> {
    match permission_of(github, repo, login).json::<Value>().await {
        Err(refused) if refused.status == Some(404) => Ok(false),
        access => Ok(matches!(access?["permission"].as_str(), Some("write" | "admin"))),
    }
}

fn permission_of<'a>(github: &'a GitHub, repo: &'a str, login: &str) -> Call<'a> {
    let path = format!("/collaborators/{}/permission", segment(login));
    github.call(repo, text!(github_ask_access), path).optional()
}

/// Gives `read` or `write` for each permission's key.
pub(super) async fn of_app(github: &GitHub, repo: &str) -> Fallible<Value> {
    let call =
        github.call_as_root("show the installation".into(), format!("/repos/{repo}/installation"));
    Ok(call.json::<Value>().await?["permissions"].clone())
}

pub(super) async fn check(github: &GitHub, repo: &str) -> Fallible<Vec<Finding>> {
    let (lacking, remedy, all_well) = if github.is_app {
        (app_lacks(github, repo).await?, GIVE_TO_APP, "Pull requests can be opened and followed.")
    } else {
        let remedy = "Give it to the token and its owner, or use a GitHub App.";
        let all_well = "Pull requests can be followed, and the token's owner may push. GitHub does \
                        not say whether the token itself may write.";
        (token_lacks(github, repo).await?, remedy, all_well)
    };
    if lacking.is_empty() {
        return Ok(vec![Level::Ok.of(repo, all_well)]);
    }
    let finding = |Permission { key, name, level, without_it }: &Permission| {
        // A fine-grained token cannot be given that permission.
        let remedy = match *key == "checks" && !github.is_app {
            true => "Use a GitHub App, or a classic token with the scope `repo`.",
            false => remedy,
        };
        level.of(repo, format!("Without the permission {name}, {without_it}. {remedy}"))
    };
    Ok(lacking.into_iter().map(finding).collect())
}

async fn app_lacks(github: &GitHub, repo: &str) -> Fallible<Vec<&'static Permission>> {
    let granted = of_app(github, repo).await?;
    let lacks = |need: &&Permission| match need.is_for_writing() {
        true => granted[need.key] != "write",
        false => granted[need.key].is_null(),
    };
    Ok(PERMISSIONS.iter().filter(lacks).collect())
}

/// A token's permissions cannot be listed, so each read is tried.
async fn token_lacks(github: &GitHub, repo: &str) -> Fallible<Vec<&'static Permission>> {
    let read = |path: &str| github.call(repo, "answer".into(), path);
    let first = |path: &str| read(path).query(&[("per_page", "1")]);
    let about: Value = read("").json().await?;
    let trunk = segment(about["default_branch"].as_str().unwrap_or("HEAD"));
    let tries: [(_, Call); 5] = [
        ("pull_requests", first("/pulls")),
        ("checks", first(&format!("/commits/{trunk}/check-runs"))),
        ("statuses", first(&format!("/commits/{trunk}/status"))),
        ("actions", first("/actions/runs")),
        ("metadata", permission_of(github, repo, github.login().await?)),
    ];
    let mut lacking = Vec::from_iter((about["permissions"]["push"] == false).then_some("contents"));
    for (key, call) in tries {
        match call.send().await {
            Err(refused) if refused.status.is_none() => return Err(refused.into()),
            // An empty repository gives other refusals.
            Err(refused) if refused.status == Some(403) => lacking.push(key),
            _ => {}
        }
    }
    Ok(PERMISSIONS.iter().filter(|need| lacking.contains(&need.key)).collect())
}
