//! A fake of GitHub's REST API: accounts, Apps, files, issues and their relations,
//! pull requests, reviews and CI.

mod actions;
mod api;
mod auth;
mod ci;
mod comments;
mod contents;
mod events;
mod git;
mod issues;
mod metering;
mod paging;
mod people;
mod protection;
mod pull_handle;
mod pull_shapes;
mod pull_state;
mod pulls;
mod refusal;
mod relations;
mod repo;
mod reviews;
mod shapes;
mod state;
#[cfg(test)]
pub(crate) mod tests;
mod webhook;

use std::ops::Deref;

use jiff::Timestamp;

pub use actions::Run;
pub use people::{OUTSIDER, Person, TRIAGER, WRITER, account_id};
pub use protection::Protection;
pub use pull_handle::Pull;
pub use pull_state::{Check, Comment, CommitStatus, Review};
pub use repo::{Repo, Seed};
pub use state::Issue;
pub use webhook::{Delivery, deliver};

use crate::Proxy;
use crate::locked::Locked;
use crate::wire::{Answer, Request, Server, Violations};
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
    /// The other host, to which a request for a log or an artifact is redirected.
    storage: Server,
    git: Server,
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
        let violations = Violations::default();
        let start = |serve: fn(&mut State, &Request) -> api::Outcome| {
            let state = state.clone();
            Server::start(axum::Router::new(), violations.clone(), move |request| {
                serve(&mut state.lock(), request).unwrap_or_else(|refusal| refusal)
            })
        };
        let (server, storage) = (start(api::serve).await, start(ci::stored_log).await);
        let served = state.clone();
        let admit = move |access: &crate::git::Access| git::admit(&mut served.lock(), access);
        let git = crate::git::serve(&server, violations, admit).await;
        let github = Self { server, storage, git, state };
        github.set_origins(&github.server);
        github
    }

    /// Makes it github.com for the proxy's clients. An issue keeps the address that it was made
    /// with, so call this first.
    pub fn publish(&self, proxy: &Proxy) {
        assert_eq!(self.state.lock().site.prefix, "", "Enterprise Server is not at github.com");
        proxy.publish("api.github.com", &self.server);
        proxy.publish("github.com", &self.git);
        proxy.publish("pipelines.actions.githubusercontent.com", &self.storage);
        self.set_origins(&self.git);
    }

    fn set_origins(&self, web: &Server) {
        let site = &mut self.state.lock().site;
        (site.api_origin, site.web) = (self.server.public_origin(), web.public_origin());
        site.storage = self.storage.public_origin();
    }

    /// The calls and faults of git, such as `GET /info/refs` and `POST /git-receive-pack`.
    pub fn git(&self) -> &Server {
        &self.git
    }

    /// Where job logs are downloaded from, as `GET /logs/*`.
    pub fn storage(&self) -> &Server {
        &self.storage
    }

    /// Sets a permission of both the App and the token to `read` or `write`, or takes it away.
    /// They start with all that a delivery needs. The routes of pull requests and CI heed them.
    pub fn set_permission(&self, name: &str, level: Option<&str>) {
        let permissions = &mut self.state.lock().site.permissions;
        match level {
            Some(level) => permissions.insert(name.into(), level.into()),
            None => permissions.remove(name),
        };
    }

    /// Makes the token a classic one with these scopes, such as `repo, workflow`.
    pub fn set_scopes(&self, scopes: &str) {
        self.state.lock().scopes = Some(scopes.into());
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

    /// Caps every page at fewer than the usual 100 items.
    pub fn set_page_cap(&self, items: usize) {
        self.state.lock().page_cap = items;
    }

    /// Makes the personal token one that ends this long from now.
    pub fn set_token_lifetime(&self, left: std::time::Duration) {
        self.state.lock().token_ends = Some(Timestamp::now() + left);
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
