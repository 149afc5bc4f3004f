//! A fake of GitLab's REST API: projects in nested groups, members, files, issues and their links,
//! merge requests, notes and pipelines. It runs the quick actions in what the token writes.

mod api;
mod ci;
mod commands;
mod contents;
mod git;
mod items;
mod links;
mod merge_requests;
mod middleware;
mod notes;
mod people;
mod push_rules;
mod repo;
mod shapes;
mod state;
mod statuses;
#[cfg(test)]
mod tests;
mod token;

use std::ops::Deref;

use serde_json::json;

pub use ci::Run;
pub use people::{Delivery, Person, deliver};
pub use repo::Repo;
pub use state::{Issue, Role};
pub use token::{TOKEN_EMAIL, TOKEN_NAME};

pub use crate::github::{Comment, CommitStatus, OUTSIDER, Pull, TRIAGER, WRITER, account_id};
use crate::locked::Locked;
use crate::wire::{Answer, Server, Violations};
use state::State;

/// An access token, which acts as [`TOKEN_LOGIN`]: a bot, and a Developer of every project.
pub const TOKEN: &str = "glpat-fake";
pub const TOKEN_LOGIN: &str = "group_7_bot";

pub struct GitLab {
    server: Server,
    git: Server,
    state: Locked<State>,
}

impl GitLab {
    /// Starts on the Free tier, with no projects.
    pub async fn start() -> Self {
        Self::start_under("").await
    }

    /// Serves only under a path such as `/code`, as a self-hosted one can.
    pub async fn start_under(path: &'static str) -> Self {
        let state = Locked::new(State::new(path));
        let (served, violations) = (state.clone(), Violations::default());
        let server = Server::start(axum::Router::new(), violations.clone(), move |request| {
            middleware::serve(&mut served.lock(), request)
        });
        let server = server.await;
        state.lock().web = format!("{}{path}", server.origin());
        let served = state.clone();
        let admit = move |access: &crate::git::Access| git::admit(&mut served.lock(), access);
        Self { git: crate::git::serve(&server, violations, admit).await, server, state }
    }

    /// Makes it gitlab.com for the proxy's clients. A project keeps the address that it was made
    /// with, so call this first.
    pub fn publish(&self, proxy: &crate::Proxy) {
        proxy.publish("gitlab.com", &self.server);
        let mut state = self.state.lock();
        state.web = format!("{}{}", self.public_origin(), state.path);
    }

    /// The calls and faults of git, such as `GET /info/refs` and `POST /git-receive-pack`.
    pub fn git(&self) -> &Server {
        &self.git
    }

    /// The value for `gitlab.api_url`.
    pub fn api_url(&self) -> String {
        format!("{}/api/v4", self.state.lock().web)
    }

    /// The project with this full path, created empty if this is its first mention.
    pub fn repo(&self, full_path: &str) -> Repo {
        Repo::open(self.state.clone(), full_path)
    }

    /// From now on push rules count, and an issue can block another and has one label at most of a scope such as `ai::`.
    pub fn set_premium(&self) {
        self.state.lock().is_premium = true;
    }

    /// In place of `api` alone, and of no expiry.
    pub fn set_token(&self, scopes: &[&str], expires_on: Option<&str>) {
        let mut state = self.state.lock();
        (state.token, state.permissions) =
            (json!({"scopes": scopes, "expires_at": expires_on}), None);
    }

    /// Makes the token a person's.
    pub fn set_owner(&self, is_admin: bool) {
        let mut state = self.state.lock();
        (state.is_bot, state.is_admin) = (false, is_admin);
    }

    /// Caps every page at fewer than the usual 100 items.
    pub fn set_page_cap(&self, items: usize) {
        self.state.lock().page_cap = items;
    }

    /// It starts with no limit, as a self-hosted GitLab does.
    pub fn set_rate_limit(&self, calls: u32, period_secs: u32) {
        self.state.lock().throttle = Some(middleware::Throttle::new(calls, period_secs));
    }

    pub fn rate_limited(retry_after_secs: u64) -> Answer {
        Answer::text(429, "Retry later\n").header("retry-after", retry_after_secs)
    }

    /// An error in GitLab's shape.
    pub fn error(status: u16, message: &str) -> Answer {
        api::error(status, message)
    }
}

impl Deref for GitLab {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}
