//! Reading a repository for a conversation or a draft, straight from the cached clone. Patterns
//! and paths are a model's, so none is ever taken for an option, a revision or a pathspec's magic.

mod excerpts;
mod files;
mod refs;
mod scan;
mod search;
mod surroundings;

use std::time::Duration;

use tokio::time::{Instant, timeout};
use tollgate_events::conversation::SeenFile;
use tollgate_events::forge::Repo;
use tollgate_workflows::effect::{
    Failure, Fallible, ListFiles, ReadFile, ReadInstructions, Reading,
};
use tollgate_workflows::{Text, text};

use super::Workspaces;
use super::instructions::{Focus, Instructions};
use super::prepare::{Base, CONFIGURED, Cache};
use super::store::Store;

const FRESH_FOR: Duration = Duration::from_mins(1);
const FETCH_WITHIN: Duration = Duration::from_secs(30);
const MAX_WORD_CHARS: usize = 1_000;
const DEFAULT: Base = Base { asked: None, setting: || text!(workspace_setting_head) };

/// Where a branch stood at the last fetch, and when that was.
#[derive(Clone)]
pub(super) struct FetchCache {
    pub(super) at: Instant,
    commit: String,
}

/// One branch of a repository. No other git runs on its clone meanwhile.
struct View<'a> {
    repo: &'a str,
    store: Store,
    commit: String,
}

/// A path, a folder or a glob, from the top of a repository. It is empty for the top itself.
struct RepoPath(String);

impl Workspaces {
    pub(super) async fn list_repo(&self, call: &ListFiles) -> Fallible<Reading> {
        let view = self.view(&call.repo).await?;
        Ok(self.without_secrets(view.list(&RepoPath::new(&call.path)?).await?))
    }

    pub(super) async fn read_repo_file(&self, call: &ReadFile) -> Fallible<Reading> {
        let view = self.view(&call.repo).await?;
        Ok(self.without_secrets(view.read(&RepoPath::new(&call.path)?, call.from).await?))
    }

    pub(super) async fn general_instructions(&self, call: &ReadInstructions) -> Fallible<String> {
        let view = self.view_in_time(&call.repo, call.base.as_ref()).await?;
        let instructions = Instructions::read(&view.store, &view.commit).await?;
        Ok(self.0.options.secrets.redact(&instructions.text(&Focus::default(), call.max_bytes)))
    }

    fn without_secrets(&self, reading: Reading) -> Reading {
        Reading { text: self.0.options.secrets.redact(&reading.text), ..reading }
    }

    async fn view<'a>(&'a self, repo: &'a Repo) -> Fallible<View<'a>> {
        self.view_of(repo, None).await
    }

    /// For somebody who waits, and can do without. A slow first clone goes on, so that a later call finds it.
    async fn view_in_time<'a>(
        &'a self,
        repo: &'a Repo,
        branch: Option<&String>,
    ) -> Fallible<View<'a>> {
        let (workspaces, wanted, name) = (self.clone(), repo.clone(), branch.cloned());
        let fetch = async move { workspaces.view_of(&wanted, name.as_ref()).await.map(drop) };
        let fetched = timeout(FETCH_WITHIN, tokio::spawn(fetch)).await.ok().and_then(Result::ok);
        fetched.ok_or_else(|| Failure::unknown(text!(workspace_fetch_too_slow)))??;
        self.view_of(repo, branch).await
    }

    /// `branch` is the base in the config, or `None` for the default branch.
    async fn view_of<'a>(&'a self, repo: &'a Repo, branch: Option<&String>) -> Fallible<View<'a>> {
        let (key, base) = match branch {
            Some(name) => {
                (format!("{}:{name}", repo.name), Base { asked: branch, setting: CONFIGURED })
            }
            None => (repo.name.clone(), DEFAULT),
        };
        let _queue = self.queue(repo).await;
        let last = self.0.fetch_cache.lock().await.get(&key).cloned();
        if let Some(FetchCache { commit, .. }) = last.filter(|it| it.at.elapsed() < FRESH_FOR) {
            let store = self.cached(repo).await?;
            // The clone may have been removed since.
            if store.tree_of(&commit).await.is_ok() {
                return Ok(View { repo: &repo.name, store, commit });
            }
        }
        let Cache { store, commit, .. } = self.cache(repo, base).await?;
        let fetched = FetchCache { at: Instant::now(), commit: commit.clone() };
        self.0.fetch_cache.lock().await.insert(key, fetched);
        Ok(View { repo: &repo.name, store, commit })
    }
}

impl View<'_> {
    fn seen(&self, path: &str, lines: u64) -> SeenFile {
        SeenFile { repo: self.repo.into(), path: path.into(), commit: self.commit.clone(), lines }
    }
}

impl RepoPath {
    fn new(given: &str) -> Fallible<Self> {
        let parts = checked("path", given)?.trim().split('/');
        let parts = Vec::from_iter(parts.filter(|part| !["", "."].contains(part)));
        if parts.contains(&"..") {
            return Err(refusal("A path starts at the repository's top, without \"..\"."));
        }
        Ok(Self(parts.join("/")))
    }

    /// Git reads no magic after the first parenthesis has closed. A name such as `[id]` is tried
    /// as it is too, and a glob without a folder counts in every one.
    fn pathspecs(&self) -> Vec<String> {
        let Self(path) = self;
        let anywhere = if is_glob(path) && !path.contains('/') { "**/" } else { "" };
        let glob = format!(":(glob){anywhere}{path}");
        match path.is_empty() {
            true => Vec::new(),
            false => vec![format!(":(literal){path}"), format!("{glob}/**"), glob],
        }
    }
}

fn is_glob(path: &str) -> bool {
    path.contains(['*', '?'])
}

/// Only the model that has asked reads this, so it is in English.
fn refusal(why: impl Into<String>) -> Failure {
    Failure::permanent(Text::Plain(why.into()))
}

/// Fails for a word that cannot be an argument of a program.
fn checked<'a>(what: &str, word: &'a str) -> Fallible<&'a str> {
    if word.contains('\0') || word.chars().nth(MAX_WORD_CHARS).is_some() {
        let problem = format!("A {what} has at most {MAX_WORD_CHARS} characters, and no NUL.");
        return Err(refusal(problem));
    }
    Ok(word)
}
