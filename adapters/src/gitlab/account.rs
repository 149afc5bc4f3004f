//! Who Tollgate is on GitLab, and how long its token lasts.

use async_trait::async_trait;
use jiff::Timestamp;
use secrecy::SecretString;
use serde_json::Value;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;

use super::GitLab;
use crate::network::unless;
use crate::workspace::{Author, GitCredential};

#[async_trait]
impl GitCredential for GitLab {
    async fn password(&self, _repo: &str) -> Fallible<SecretString> {
        Ok(self.options.token.clone())
    }

    /// Push rules look for the address among the account's own.
    async fn author(&self) -> Fallible<Author> {
        let user: Value = self.rest.call(text!(gitlab_ask_account), "/user").json().await?;
        let first = |keys: [&str; 2]| {
            let found = keys.iter().find_map(|key| user[key].as_str().filter(|it| !it.is_empty()));
            found
                .map(String::from)
                .ok_or_else(|| Failure::unknown(text!(forge_no_account, forge = "GitLab")))
        };
        Ok(Author { name: first(["name", "username"])?, email: first(["commit_email", "email"])? })
    }

    /// A token expires as its last day begins, in UTC. A token that may not ask counts as never
    /// expiring.
    async fn token_expiry(&self) -> Fallible<Option<Timestamp>> {
        let call = self.rest.call(text!(gitlab_describe_token), "/personal_access_tokens/self");
        let token: Value = unless(&[403, 404], call.json().await)?.unwrap_or_default();
        Ok(token["expires_at"].as_str().and_then(|day| format!("{day}T00:00:00Z").parse().ok()))
    }
}
