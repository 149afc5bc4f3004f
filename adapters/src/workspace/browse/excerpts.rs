//! Excerpts of code for a draft. They come from the clone, since a forge's own search lags behind,
//! misses whole repositories, and allows few calls.

use std::cmp::Reverse;

use tollgate_events::forge::{Excerpt, Repo};
use tollgate_workflows::effect::Fallible;

use super::{View, checked};
use crate::forge::{MAX_FILE_BYTES, is_likely_secret};
use crate::local::Repository;
use crate::search::{Window, best_window};
use crate::workspace::Workspaces;
use crate::workspace::store::{answer, printed};
use crate::{registry, text};

const MAX_TERMS: usize = 3;
const MAX_FILES_A_TERM: usize = 10;
const MAX_EXCERPT_LINES: usize = 60;
const MAX_EXCERPT_CHARS: usize = 3_000;
const COUNT_MATCHES: [&str; 8] = ["grep", "-z", "--no-color", "--count", "-I", "-i", "-F", "-e"];

enum Code<'a> {
    /// A person's own repository is read in place, as they see it.
    Local(Repository),
    Cloned(View<'a>),
}

impl Workspaces {
    /// Files that hold more of the first terms come first.
    pub(in crate::workspace) async fn excerpts(
        &self,
        repo: &Repo,
        terms: &[String],
        limit: usize,
    ) -> Fallible<Vec<Excerpt>> {
        let code = match registry::forge(repo.forge).server {
            None => Code::Local(self.0.options.local.repository(&repo.name).await?),
            Some(_) => Code::Cloned(self.view_in_time(repo, None).await?),
        };
        let mut found: Vec<(String, usize)> = Vec::new();
        for term in terms.iter().take(MAX_TERMS) {
            for path in code.files_with(checked("term", term)?).await? {
                match found.iter_mut().find(|(seen, _)| *seen == path) {
                    Some((_, hits)) => *hits += 1,
                    None => found.push((path, 1)),
                }
            }
        }
        found.sort_by_key(|(_, hits)| Reverse(*hits));
        let mut excerpts = Vec::new();
        for (path, _) in found.into_iter().take(limit) {
            let Some(bytes) = code.file(&path).await? else { continue };
            let whole = self.0.options.secrets.redact(&text::decode_lossy(&bytes));
            let window = best_window(&whole, terms, MAX_EXCERPT_LINES, MAX_EXCERPT_CHARS);
            if let Some(Window { first_line, last_line, text }) = window {
                excerpts.push(Excerpt { path, first_line, last_line, text });
            }
        }
        Ok(excerpts)
    }
}

impl Code<'_> {
    /// Tracked files only, those with the most matching lines first.
    async fn files_with(&self, term: &str) -> Fallible<Vec<String>> {
        let (git, revision) = match self {
            Self::Local(repository) => (repository.git(), repository.revision()),
            Self::Cloned(view) => (view.store.git(&[])?, Some(view.commit.as_str())),
        };
        let git = git.args(COUNT_MATCHES).arg(term).args(revision).env("LC_ALL", "C.UTF-8");
        let counted = answer(git).await?.unwrap_or_default();
        let (counted, prefix) =
            (String::from_utf8_lossy(&counted), revision.map(|it| format!("{it}:")));
        let file = |line: &str| {
            let (path, count) =
                line.strip_prefix(prefix.as_deref().unwrap_or(""))?.split_once('\0')?;
            Some((Reverse(count.parse::<u64>().ok()?), path.to_owned())).filter(|_| is_code(path))
        };
        let mut files = Vec::from_iter(counted.lines().filter_map(file));
        files.sort();
        Ok(files.into_iter().take(MAX_FILES_A_TERM).map(|(_, path)| path).collect())
    }

    async fn file(&self, path: &str) -> Fallible<Option<Vec<u8>>> {
        let View { store, commit, .. } = match self {
            Self::Local(repository) => return repository.file(path).await,
            Self::Cloned(view) => view,
        };
        let object = format!("{commit}:{path}");
        let size = store.line(&["cat-file", "-s", &object]).await?.parse().unwrap_or(u64::MAX);
        if size > MAX_FILE_BYTES {
            return Ok(None);
        }
        printed(store.git(&["cat-file", "blob", &object])?).await.map(Some)
    }
}

/// Prose, generated files and likely secrets ground no step, and are not shown to a model.
fn is_code(path: &str) -> bool {
    let is_prose = [".md", ".txt", ".rst"].iter().any(|it| path.to_lowercase().ends_with(it));
    !is_likely_secret(path) && !is_prose && !is_generated(path)
}

pub(super) fn is_generated(path: &str) -> bool {
    let endings = [".lock", "-lock.json", "-lock.yaml", "go.sum", ".min.js", ".map", ".svg"];
    endings.iter().any(|ending| path.to_lowercase().ends_with(ending))
}
