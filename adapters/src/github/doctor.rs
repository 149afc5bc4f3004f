//! Checks the credential and each repository, changing nothing.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde_json::Value;
use tollgate_events::spec::RequestKind;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::{RepoPolicy, text};

use super::{GitHub, boundary, builds, issues, permissions};
use crate::forge::items::{among, same};
use crate::forge::{ForgeDoctor, RepoToCheck, audit, check_glossary};
use crate::json::text;
use crate::{Finding, Level};

const SUBJECT: &str = "GitHub";

#[async_trait(?Send)]
impl ForgeDoctor for GitHub {
    async fn check(&self, repos: &[RepoToCheck<'_>]) -> Vec<Finding> {
        let mut findings = vec![match self.client.login().await {
            Err(failure) => return vec![Level::Failure.of(SUBJECT, failure)],
            Ok(login) if self.client.is_app => {
                Level::Ok.of(SUBJECT, format!("Acting as the App {login}."))
            }
            Ok(login) => Level::Warning.of(
                SUBJECT,
                format!(
                    "A personal token makes {login} the author of every issue and PR, and nobody \
                     can approve their own PR. Use a GitHub App: `tollgate init` prints the steps."
                ),
            ),
        }];
        let mut missing_types = BTreeSet::new();
        for &RepoToCheck { policy, delivers } in repos {
            let repo = &policy.repo.name;
            let default_branch = match self.check_access(repo).await {
                Ok((finding, default_branch)) => {
                    findings.push(finding);
                    default_branch
                }
                Err(failure) => {
                    findings.push(Level::Failure.of(repo, failure));
                    continue;
                }
            };
            if delivers {
                let checked = permissions::check(&self.client, repo).await;
                findings.extend(
                    checked.unwrap_or_else(|failure| vec![Level::Failure.of(repo, failure)]),
                );
                findings
                    .extend(boundary::audit(&self.client, repo, policy.work.base.as_deref()).await);
                let base = policy.work.base.as_ref().unwrap_or(&default_branch);
                let rules = self.check_rules(policy, base).await;
                findings.extend(
                    rules.unwrap_or_else(|failure| vec![audit::incomplete(repo, &failure)]),
                );
            }
            findings.extend(builds::check(&self.client, policy).await);
            findings.push(check_glossary(self, repo, &policy.glossary).await);
            let known = issues::types(&self.client, repo).await.unwrap_or_default();
            let wanted =
                RequestKind::ALL.into_iter().filter_map(|kind| policy.style(kind).issue_type);
            let missing = wanted.filter(|name| !among(&known, name));
            let owner = repo.split('/').next().unwrap_or(repo);
            missing_types.extend(missing.map(|name| format!("{name} ({owner})")));
        }
        if !missing_types.is_empty() {
            let names = Vec::from_iter(missing_types).join(", ");
            let text = format!(
                "These issue types do not exist or cannot be read, so they are left out: {names}. \
                 Add them in the organisation's settings, or set `type` for the repository."
            );
            findings.push(Level::Warning.of(SUBJECT, text));
        }
        findings
    }

    async fn check_source(&self, policy: &RepoPolicy) -> Finding {
        let repo = &policy.repo.name;
        let call = self.client.call(repo, text!(github_list_pulls), format!("/repos/{repo}/pulls"));
        match call.query(&[("per_page", "1")]).json::<Value>().await {
            Ok(_) => Level::Ok.of(repo, "Its pull requests can be read."),
            Err(refused) => Level::Failure.of(repo, Failure::from(refused)),
        }
    }
}

impl GitHub {
    /// Also gives the default branch.
    async fn check_access(&self, repo: &str) -> Fallible<(Finding, String)> {
        let about: Value = self.client.about(repo).json().await?;
        // The API redirects, but webhooks, an App's token for git and some filters know only the new name.
        if let Some(now) = about["full_name"].as_str().filter(|now| !same(now, repo)) {
            return Err(Failure::permanent(
                format!(
                    "It has been renamed or moved to {now}. Put that as `name` under [[repos]]."
                )
                .into(),
            ));
        }
        Ok((self.check_issues(repo, &about).await?, text(&about["default_branch"]).into()))
    }

    async fn check_issues(&self, repo: &str, about: &Value) -> Fallible<Finding> {
        if about["has_issues"] == false || about["archived"] == true {
            return Ok(Level::Failure.of(
                repo,
                "It is archived or has issues turned off. Change that in its settings.",
            ));
        }
        if self.client.is_app {
            let granted = permissions::of_app(&self.client, repo).await?;
            if granted["issues"] != "write" || granted["contents"].is_null() {
                let remedy = "Give the App Issues (write) and Contents (read), and accept that on its installation.";
                return Ok(Level::Failure.of(repo, remedy));
            }
        } else if about["permissions"]["push"] == false {
            let text = "Without write access, GitHub drops labels and types and refuses relations. Grant it.";
            return Ok(Level::Warning.of(repo, text));
        }
        Ok(Level::Ok.of(repo, "Issues can be created."))
    }
}
