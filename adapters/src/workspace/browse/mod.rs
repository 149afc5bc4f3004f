//! Reading a repository for a conversation or a draft, straight from the cached clone. Patterns
//! and paths are a model's, so none is ever taken for an option, a revision or a pathspec's magic.

mod excerpts;
mod files;
mod refs;
mod scan;
mod search;

use std::time::Duration;

use tokio::time::Instant;
use tollgate_events::conversation::SeenFile;
use tollgate_events::forge::Repo;
use tollgate_workflows::effect::{Failure, Fallible, ListFiles, ReadFile, Reading};
use tollgate_workflows::{Text, text};

use super::Workspaces;
use super::prepare::{Base, Cache};
use super::store::Store;

const FRESH_FOR: Duration = Duration::from_mins(1);
const MAX_WORD_CHARS: usize = 1_000;
const DEFAULT: Base = Base { asked: None, setting: || text!(workspace_setting_head) };

/// Where the default branch stood at the last fetch, and when that was.
#[derive(Clone)]
pub(super) struct FetchCache {
    pub(super) at: Instant,
    commit: String,
}

/// The default branch of one repository. No other git runs on its clone meanwhile.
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

    fn without_secrets(&self, reading: Reading) -> Reading {
        Reading { text: self.0.options.secrets.redact(&reading.text), ..reading }
    }

    async fn view<'a>(&'a self, repo: &'a Repo) -> Fallible<View<'a>> {
        let _queue = self.queue(repo).await;
        let last = self.0.fetch_cache.lock().await.get(&repo.name).cloned();
        if let Some(FetchCache { commit, .. }) = last.filter(|it| it.at.elapsed() < FRESH_FOR) {
            let store = self.cached(repo).await?;
            // The clone may have been removed since.
            if store.tree_of(&commit).await.is_ok() {
                return Ok(View { repo: &repo.name, store, commit });
            }
        }
        let Cache { store, commit, .. } = self.cache(repo, DEFAULT).await?;
        let fetched = FetchCache { at: Instant::now(), commit: commit.clone() };
        self.0.fetch_cache.lock().await.insert(repo.name.clone(), fetched);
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
