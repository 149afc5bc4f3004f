//! A fake of GitHub's REST API: accounts, Apps, files, code search, issues and their relations.

mod api;
mod auth;
mod contents;
mod issues;
mod paging;
mod refusal;
mod relations;
mod repo;
mod search;
mod shapes;
mod state;
#[cfg(test)]
mod tests;

use std::ops::Deref;
use std::time::Duration;

use jiff::Timestamp;

pub use repo::{Repo, Seed};
pub use state::Issue;

use crate::locked::Locked;
use crate::wire::{Answer, Server, Violations};
use state::State;

/// A personal token, which acts as [`TOKEN_LOGIN`].
pub const TOKEN: &str = "ghp_fake";
pub const TOKEN_LOGIN: &str = "maintainer";
pub const APP_ID: u64 = 4242;
pub const APP_SLUG: &str = "tollgate";
/// Who an installation token acts as.
pub const APP_LOGIN: &str = "tollgate[bot]";
pub const INSTALLATION_ID: u64 = 77_001;

pub struct GitHub {
    server: Server,
    state: Locked<State>,
}

impl GitHub {
    /// Starts with no repositories.
    pub async fn start() -> Self {
        Self::start_under("").await
    }

    /// Serves only under `/api/v3`, as Enterprise Server does.
    pub async fn start_enterprise() -> Self {
        Self::start_under("/api/v3").await
    }

    async fn start_under(prefix: &'static str) -> Self {
        let state = Locked::new(State::new(prefix));
        let served = state.clone();
        let server = Server::start(axum::Router::new(), Violations::default(), move |request| {
            api::serve(&mut served.lock(), request).unwrap_or_else(|refusal| refusal)
        });
        let server = server.await;
        state.lock().site.web = server.origin().to_owned();
        Self { server, state }
    }

    /// The value for `github.api_url`.
    pub fn api_url(&self) -> String {
        self.state.lock().site.api()
    }

    /// The App's private key, in the form GitHub hands out. Generated once per process.
    pub fn app_key_pem(&self) -> &'static str {
        &auth::APP_KEY.private_pem
    }

    /// The repository `owner/name`, created empty if this is its first mention.
    pub fn repo(&self, full_name: &str) -> Repo {
        Repo::open(self.state.clone(), full_name)
    }

    /// Replaces an organisation's issue types, which start as GitHub's: Task, Bug and Feature.
    pub fn set_issue_types(&self, org: &str, names: &[&str]) {
        let names = names.iter().map(|name| name.to_string()).collect();
        self.state.lock().issue_types.insert(org.to_owned(), names);
    }

    /// Makes an owner a person rather than an organisation, and so without issue types.
    pub fn set_owner_is_user(&self, owner: &str) {
        self.state.lock().user_owners.insert(owner.to_owned());
    }

    /// Caps every page at fewer than the usual 100 items.
    pub fn set_page_cap(&self, items: usize) {
        self.state.lock().page_cap = items;
    }

    /// Replaces the limit of 10 code searches a minute.
    pub fn set_searches_per_minute(&self, searches: usize) {
        self.state.lock().searches_per_minute = searches;
    }

    /// How long installation tokens last from now on, instead of an hour.
    pub fn set_token_lifetime(&self, lifetime: Duration) {
        self.state.lock().token_lifetime = lifetime;
    }

    /// Ends every installation token issued so far, whatever its `expires_at` said.
    pub fn expire_tokens(&self) {
        self.state.lock().token_expiries.values_mut().for_each(|expiry| *expiry = 0);
    }

    pub fn tokens_issued(&self) -> usize {
        self.state.lock().token_expiries.len()
    }

    /// The primary limit: 403 with `x-ratelimit-*`. The reset is counted from this call.
    pub fn rate_limited(reset_in_secs: i64) -> Answer {
        refusal::rate_limited("core", 5000, Timestamp::now().as_second() + reset_in_secs)
    }

    /// The secondary limit: 403 with `retry-after`.
    pub fn secondary_rate_limited(retry_after_secs: u64) -> Answer {
        refusal::error(403, "You have exceeded a secondary rate limit.")
            .header("retry-after", retry_after_secs)
    }

    /// An error in GitHub's shape.
    pub fn error(status: u16, message: &str) -> Answer {
        refusal::error(status, message)
    }
}

impl Deref for GitHub {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}
