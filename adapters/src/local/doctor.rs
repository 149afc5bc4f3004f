//! Checks that each local repository's files can be read.

use async_trait::async_trait;
use tollgate_workflows::effect::Query;
use tollgate_workflows::{RepoPolicy, Text, english};

use super::LocalForge;
use crate::forge::{ForgeDoctor, ItemsApi, RepoToCheck, check_glossary};
use crate::{Finding, Level};

#[async_trait(?Send)]
impl ForgeDoctor for LocalForge {
    async fn check(&self, repos: &[RepoToCheck<'_>]) -> Vec<Finding> {
        let mut findings = Vec::new();
        for repo in repos {
            findings.push(self.check_source(repo.policy).await);
        }
        findings
    }

    async fn check_source(&self, policy: &RepoPolicy) -> Finding {
        let repo = &policy.repo.name;
        let mut unreadable = Vec::new();
        for pulls in [false, true] {
            let query = Query { pulls, state: None, labels: Vec::new(), since: None, limit: 0 };
            match self.list(repo, &query).await {
                Ok(listing) => unreadable.extend(listing.unreadable),
                Err(failure) => return Level::Failure.of(repo, failure),
            }
        }
        match unreadable.is_empty() {
            true => check_glossary(self, repo, &policy.glossary).await,
            false => Level::Failure.of(repo, english(&Text::sentences(unreadable))),
        }
    }
}
