//! Reading a repository for a conversation or a draft, straight from the cached clone. Patterns and paths are
//! a model's, so none is ever taken for an option, a revision or a pathspec's magic.

mod excerpts;
mod files;
mod refs;
mod scan;
mod search;

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;
use tollgate_events::conversation::SeenFile;
use tollgate_events::forge::Repo;
use tollgate_workflows::effect::{BrowseCall, Failure, Output, Reading};

use super::Workspaces;
use super::prepare::{Base, Cache};
use super::store::Store;

const FRESH_FOR: Duration = Duration::from_mins(1);
const MAX_WORD_CHARS: usize = 1_000;
const DEFAULT: Base = Base { asked: None, setting: "HEAD to a branch" };

/// Where the default branch stood, and when.
#[derive(Clone)]
pub(super) struct Glimpse {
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
struct Place(String);

impl Workspaces {
    pub(super) async fn browse(&self, call: &BrowseCall) -> Result<Output, Failure> {
        let reading = match call {
            BrowseCall::Search { repos, pattern, path } => {
                self.search(repos, pattern, &Place::new(path)?).await?
            }
            BrowseCall::List { repo, path } => {
                self.view(repo).await?.list(&Place::new(path)?).await?
            }
            BrowseCall::Read { repo, path, from } => {
                self.view(repo).await?.read(&Place::new(path)?, *from).await?
            }
            BrowseCall::FindCode { repo, terms, limit } => {
                return self.excerpts(repo, terms, *limit).await.map(Output::Excerpts);
            }
            BrowseCall::FindTag(repo) => return Ok(Output::Data(json!(self.release(repo).await?))),
            BrowseCall::Resolve { repo, git_ref } => {
                let found = self.resolve(repo, git_ref.as_deref()).await?;
                return Ok(found.map_or(Output::Absent, |(git_ref, commit)| {
                    Output::Data(json!({ "git_ref": git_ref, "commit": commit }))
                }));
            }
        };
        let text = self.0.options.secrets.redact(&reading.text);
        Ok(Output::Data(json!(Reading { text, ..reading })))
    }

    async fn view<'a>(&'a self, repo: &'a Repo) -> Result<View<'a>, Failure> {
        let _queue = self.queue(repo).await;
        let last = self.0.glimpses.lock().await.get(&repo.name).cloned();
        if let Some(Glimpse { commit, .. }) = last.filter(|it| it.at.elapsed() < FRESH_FOR) {
            let store = self.cached(repo).await?;
            // The clone may have been removed since.
            if store.tree_of(&commit).await.is_ok() {
                return Ok(View { repo: &repo.name, store, commit });
            }
        }
        let Cache { store, commit, .. } = self.cache(repo, DEFAULT).await?;
        let glimpse = Glimpse { at: Instant::now(), commit: commit.clone() };
        self.0.glimpses.lock().await.insert(repo.name.clone(), glimpse);
        Ok(View { repo: &repo.name, store, commit })
    }
}

impl View<'_> {
    fn seen(&self, path: &str, lines: u64) -> SeenFile {
        SeenFile { repo: self.repo.into(), path: path.into(), commit: self.commit.clone(), lines }
    }
}

impl Place {
    fn new(given: &str) -> Result<Self, Failure> {
        let parts = checked("path", given)?.trim().split('/');
        let parts = Vec::from_iter(parts.filter(|part| !["", "."].contains(part)));
        if parts.contains(&"..") {
            return Err(Failure::permanent(
                "A path starts at the repository's top, without \"..\".",
            ));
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

/// One that can be an argument.
fn checked<'a>(what: &str, word: &'a str) -> Result<&'a str, Failure> {
    if word.contains('\0') || word.chars().nth(MAX_WORD_CHARS).is_some() {
        let problem = format!("A {what} has at most {MAX_WORD_CHARS} characters, and no NUL.");
        return Err(Failure::permanent(problem));
    }
    Ok(word)
}
