//! What `doctor` says of the logins among a repository's approvers.

use tollgate_workflows::RepoPolicy;

use super::IssueChat;
use crate::forge::Account;
use crate::{Finding, Level};

/// A mistyped login can be a stranger's, who would then decide on a public repository.
pub async fn check_approvers(chat: &dyn IssueChat, policy: &RepoPolicy) -> Vec<Finding> {
    let (repo, mut findings) = (&policy.repo.name, Vec::new());
    for name in policy.forge_approvers() {
        let is_member = async {
            let Some(id) = chat.account_id(&name).await? else { return Ok(None) };
            chat.is_member(repo, &Account { id, name: name.clone() }).await.map(Some)
        };
        let (level, text) = match is_member.await {
            Ok(Some(true)) => (Level::Ok, format!("@{name} decides in the issues of {repo}.")),
            Ok(Some(false)) => (
                Level::Warning,
                format!(
                    "@{name} can approve work on {repo}, and has no write access to it. Check the spelling in `approvers`."
                ),
            ),
            Ok(None) => (
                Level::Failure,
                format!("There is no account @{name}. Correct it in the `approvers` of {repo}."),
            ),
            Err(failure) => (Level::Warning, format!("@{name} could not be looked up. {failure}")),
        };
        findings.push(level.of("Approvers", text));
    }
    findings
}
