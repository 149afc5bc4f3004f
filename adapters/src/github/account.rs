//! Who Tollgate is on GitHub, and how long its token lasts.

use async_trait::async_trait;
use jiff::Timestamp;
use secrecy::SecretString;
use serde_json::Value;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;
use url::Url;

use super::{Credential, GitHub};
use crate::forge::ForgeApi;
use crate::network::{Call, segment, unless};
use crate::workspace::{Author, GitCredential};

impl GitHub {
    /// Gives the login that is the author of whatever we create.
    pub(super) async fn login(&self) -> Fallible<&str> {
        self.login.get_or_try_init(|| self.ask_login()).await.map(String::as_str)
    }

    pub(super) async fn ask_login(&self) -> Fallible<String> {
        let (field, ending) = if self.is_app { ("slug", "[bot]") } else { ("login", "") };
        let account: Value = self.whose().json().await?;
        Ok(format!("{}{ending}", account[field].as_str().ok_or_else(unnamed)?))
    }

    pub(super) async fn ask_id(&self) -> Fallible<u64> {
        let account = if self.is_app {
            self.user(self.login().await?).await?.unwrap_or_default()
        } else {
            self.whose().json().await?
        };
        account["id"].as_u64().ok_or_else(unnamed)
    }

    fn whose(&self) -> Call<'_> {
        self.call_as_root(text!(github_ask_account), if self.is_app { "/app" } else { "/user" })
    }

    /// The App's key cannot ask for an account, but any of its installations can.
    pub(super) async fn user(&self, login: &str) -> Fallible<Option<Value>> {
        let doing = if self.login.get().is_some_and(|it| it == login) {
            text!(github_show_app_account)
        } else {
            text!(forge_find_account)
        };
        let mut read = self.call_as_root(doing, format!("/users/{}", segment(login)));
        if !self.is_app {
            return unless(&[404], read.json().await);
        }
        let call = self.call_as_root(text!(github_list_installations), "/app/installations");
        let all: Vec<Value> = call.all().await?;
        let active = all.iter().find(|it| it["suspended_at"].is_null());
        let id = active
            .and_then(|it| it["id"].as_u64())
            .ok_or_else(|| Failure::permanent(text!(github_app_installed_nowhere)))?;
        read.exchange.account = id.to_string();
        let answer = self.send_as(&self.as_installation(id)?, &read, read.request()?).await;
        unless(&[404], answer)?.map(|it| it.json()).transpose()
    }
}

#[async_trait]
impl GitCredential for GitHub {
    async fn password(&self, repo: &str) -> Fallible<SecretString> {
        match &self.options.credential {
            Credential::Token(token) => Ok(token.clone()),
            Credential::App { .. } => Ok(self.installation_token(repo).await?),
        }
    }

    /// GitHub links a commit to an account by its private address, whatever the account shows.
    async fn author(&self) -> Fallible<Author> {
        let (login, id) = (self.login().await?, self.own_id().await?);
        let api = Url::parse(&self.options.api_url).ok();
        let host = api.as_ref().and_then(Url::host_str).unwrap_or_default();
        let is_hosted = api.as_ref().is_some_and(|url| url.path() == "/");
        let site = host.strip_prefix("api.").filter(|_| is_hosted).unwrap_or(host);
        Ok(Author { name: login.into(), email: format!("{id}+{login}@users.noreply.{site}") })
    }

    /// An App's tokens are renewed, so their expiry does not matter.
    async fn token_expiry(&self) -> Fallible<Option<Timestamp>> {
        if self.is_app {
            return Ok(None);
        }
        let mut call = self.whose();
        call.exchange.is_conditional = false;
        Ok(call.send().await?.header("github-authentication-token-expiration").and_then(expiry))
    }
}

/// Parses a time such as `2027-01-05 09:00:00 UTC`, or one with an offset such as `+0900`.
fn expiry(header: &str) -> Option<Timestamp> {
    Timestamp::strptime("%Y-%m-%d %H:%M:%S %z", header.replace("UTC", "+0000")).ok()
}

fn unnamed() -> Failure {
    Failure::unknown(text!(forge_no_account, forge = "GitHub"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tokens_end_is_read_in_both_of_its_forms() {
        let end = "2027-01-05T00:00:00Z".parse().ok();
        assert_eq!(expiry("2027-01-05 00:00:00 UTC"), end);
        assert_eq!(expiry("2027-01-05 09:00:00 +0900"), end);
        assert_eq!(expiry("soon"), None);
    }
}
