//! Checks the token and each project, changing nothing.

use async_trait::async_trait;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::{RepoPolicy, text};

use super::members::{self, DEVELOPER, REPORTER};
use super::resources::User;
use super::token::Token;
use super::{GitLab, boundary, exposure, push_rules};
use crate::forge::samples::{samples, triage_branch};
use crate::forge::{ForgeDoctor, RepoToCheck, audit, check_glossary};
use crate::workspace::GitCredential;
use crate::{Finding, Level};

pub(super) const SUBJECT: &str = "GitLab";
const ADMINISTRATOR: u64 = 60;

#[async_trait(?Send)]
impl ForgeDoctor for GitLab {
    async fn check(&self, repos: &[RepoToCheck<'_>]) -> Vec<Finding> {
        let account = match self.ask_account().await {
            Ok(account) => account,
            Err(failure) => return vec![Level::Failure.of(SUBJECT, failure)],
        };
        let mut findings = vec![of_account(&account)];
        let token = Token::read(self).await;
        match &token {
            Ok(token) => findings.extend(token.findings()),
            Err(failure) => {
                let text = format!("The token's scopes and expiry are not known. {failure}");
                findings.push(Level::Warning.of(SUBJECT, text));
            }
        }
        let token = token.ok();
        for &repo in repos {
            let checked = self.check_project(repo, &account, token.as_ref(), &mut findings).await;
            findings.extend(checked.err().map(|it| Level::Failure.of(&repo.policy.repo.name, it)));
        }
        findings
    }

    async fn check_source(&self, policy: &RepoPolicy) -> Finding {
        let repo = &policy.repo.name;
        let call = self.project(repo).call(text!(gitlab_list_merge_requests), "/merge_requests");
        match call.query(&[("per_page", "1")]).json::<serde_json::Value>().await {
            Ok(_) => Level::Ok.of(repo, "Its merge requests can be read."),
            Err(refused) => Level::Failure.of(repo, refused.failure),
        }
    }
}

impl GitLab {
    async fn check_project(
        &self,
        RepoToCheck { policy, delivers }: RepoToCheck<'_>,
        account: &User,
        token: Option<&Token>,
        findings: &mut Vec<Finding>,
    ) -> Fallible<()> {
        let (repo, project) = (&policy.repo.name, self.project(&policy.repo.name));
        let about = project.about().await?;
        if let Some(token) = token {
            token.check_permissions(about["id"].as_u64(), delivers)?;
        }
        let is_off = |feature: &str| about[format!("{feature}_access_level")] == "disabled";
        if about["archived"] == true || is_off("issues") || (delivers && is_off("merge_requests")) {
            return Err(Failure::permanent(
                "It is archived, or has issues or merge requests turned off. Change that in its settings.".into(),
            ));
        }
        let level = match account.is_admin {
            true => ADMINISTRATOR,
            false => members::level(project, account.id).await?,
        };
        let role = format!("The token's role is {}.", members::role(level));
        if delivers && level < DEVELOPER {
            let problem = format!("{role} To push branches it needs Developer.");
            return Err(Failure::permanent(problem.into()));
        }
        let (severity, verdict) = match level {
            ..REPORTER => {
                (Level::Warning, "Below Reporter, GitLab may drop labels and refuse links.")
            }
            REPORTER..=DEVELOPER => (Level::Ok, "Issues can be created."),
            _ => (Level::Warning, "It could lift a branch's protection. Developer is enough."),
        };
        findings.push(severity.of(repo, format!("{role} {verdict}")));
        findings.push(check_glossary(self, repo, &policy.glossary).await);
        if !delivers {
            return Ok(());
        }
        findings.extend(token.and_then(|it| it.check_optional(repo, about["id"].as_u64())));
        let base = policy.work.base.as_deref().or(about["default_branch"].as_str());
        let base =
            base.ok_or_else(|| Failure::permanent("It has no branch yet. Push one.".into()))?;
        let protection = boundary::audit(project, base, level).await;
        findings.push(protection.unwrap_or_else(|failure| audit::incomplete(repo, &failure)));
        let (own, commits) = (self.author().await?, &policy.work.commits);
        let samples = samples(policy, &own.clone().under(commits));
        let blocked = boundary::blocked_branch(project, &samples, level).await;
        findings.extend(blocked.unwrap_or_else(|failure| Some(audit::incomplete(repo, &failure))));
        findings.extend(push_rules::audit(project, &own, commits, &samples).await);
        let reasons = exposure::reasons(project, Some(base)).await;
        findings.push(audit::of_ci(SUBJECT, repo, &triage_branch(policy), reasons));
        Ok(())
    }
}

fn of_account(User { username, bot, is_admin, .. }: &User) -> Finding {
    let flaw = match (is_admin, bot) {
        (false, true) => return Level::Ok.of(SUBJECT, format!("Acting as the bot {username}.")),
        (true, _) => "is an administrator, whom no role limits",
        (false, false) => {
            "becomes the author of all that Tollgate creates, and triage skips their issues"
        }
    };
    let text = format!(
        "The token's owner, {username}, {flaw}. Use a service account, or a project or group access token."
    );
    Level::Warning.of(SUBJECT, text)
}
