//! Checks the credential and each repository, changing nothing.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde_json::Value;
use tollgate_events::spec::RequestKind;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::{RepoPolicy, text};

use super::client::owner_of;
use super::{GitHub, boundary, builds, issues, permissions};
use crate::forge::items::{among, same};
use crate::forge::{ForgeDoctor, RepoToCheck, audit, check_glossary};
use crate::json::text;
use crate::{Finding, Level};

const SUBJECT: &str = "GitHub";

#[async_trait(?Send)]
impl ForgeDoctor for GitHub {
    async fn check(&self, repos: &[RepoToCheck<'_>]) -> Vec<Finding> {
        let mut findings = vec![match self.login().await {
            Err(failure) => return vec![Level::Failure.of(SUBJECT, failure)],
            Ok(login) if self.is_app => {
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
            let (access, default_branch) = match self.check_access(repo).await {
                Ok(checked) => checked,
                Err(failure) => {
                    findings.push(Level::Failure.of(repo, failure));
                    continue;
                }
            };
            findings.push(access);
            if delivers {
                let checked = permissions::check(self, repo).await;
                findings.extend(checked.unwrap_or_else(|it| vec![Level::Failure.of(repo, it)]));
                let base = policy.work.base.as_deref();
                findings.extend(boundary::audit(self, policy).await);
                let rules = self.check_rules(policy, base.unwrap_or(&default_branch)).await;
                findings.extend(rules.unwrap_or_else(|it| vec![audit::incomplete(repo, &it)]));
            }
            findings.extend(builds::check(self, policy).await);
            findings.push(check_glossary(self, repo, &policy.glossary).await);
            let known = issues::types(self, repo).await.unwrap_or_default();
            let wanted =
                RequestKind::ALL.into_iter().filter_map(|kind| policy.style(kind).issue_type);
            let missing = wanted.filter(|name| !among(&known, name));
            missing_types.extend(missing.map(|name| format!("{name} ({})", owner_of(repo))));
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
        let call = self.call(repo, text!(github_list_pulls), "/pulls");
        match call.query(&[("per_page", "1")]).json::<Value>().await {
            Ok(_) => Level::Ok.of(repo, "Its pull requests can be read."),
            Err(refused) => Level::Failure.of(repo, refused.failure),
        }
    }
}

impl GitHub {
    /// Also gives the default branch.
    async fn check_access(&self, repo: &str) -> Fallible<(Finding, String)> {
        let about: Value = self.about(repo).json().await?;
        // The API redirects, but webhooks, an App's token for git and some filters know only the new name.
        if let Some(now) = about["full_name"].as_str().filter(|now| !same(now, repo)) {
            let problem = format!(
                "It has been renamed or moved to {now}. Put that as `name` under [[repos]]."
            );
            return Err(Failure::permanent(problem.into()));
        }
        Ok((self.check_issues(repo, &about).await?, text(&about["default_branch"]).into()))
    }

    async fn check_issues(&self, repo: &str, about: &Value) -> Fallible<Finding> {
        if about["has_issues"] == false || about["archived"] == true {
            let text = "It is archived or has issues turned off. Change that in its settings.";
            return Ok(Level::Failure.of(repo, text));
        }
        if self.is_app {
            let granted = permissions::of_app(self, repo).await?;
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
