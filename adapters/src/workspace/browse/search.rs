//! Searching several repositories side by side.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use tollgate_events::conversation::SeenFile;
use tollgate_events::forge::Repo;
use tollgate_workflows::effect::{Fallible, Reading, SearchCode};
use tollgate_workflows::markdown::clip;

use super::scan::scan;
use super::{RepoPath, View, checked, refusal};
use crate::forge::is_likely_secret;
use crate::workspace::Workspaces;
use crate::workspace::refusals::summary;
use crate::workspace::store::succeeded;

const MAX_HITS: usize = 100;
const MAX_HITS_A_FILE: usize = 10;
const MAX_LINE_CHARS: usize = 200;

struct Hit {
    /// Its `lines` is the hit's own.
    at: SeenFile,
    text: String,
}

impl Workspaces {
    pub(in crate::workspace) async fn search(&self, call: &SearchCode) -> Fallible<Reading> {
        let SearchCode { repos, pattern, path } = call;
        let repo_path = &RepoPath::new(path)?;
        if checked("pattern", pattern)?.is_empty() {
            return Err(refusal("The pattern is empty. List the files instead."));
        }
        let searches = repos
            .iter()
            .map(|repo| async move { self.view(repo).await?.grep(pattern, repo_path).await });
        let results = join_all(searches).await;
        if let Some(Err(failure)) = results.first().filter(|_| results.iter().all(Result::is_err)) {
            return Err(failure.clone());
        }
        // The remarks come first, since it is the end of a long text that gets cut.
        let (mut remarks, mut lines, mut files) = (String::new(), String::new(), BTreeMap::new());
        let share = share(&Vec::from_iter(results.iter().flatten().map(Vec::len)));
        let mut counts = BTreeMap::<_, usize>::new();
        for (Repo { name, .. }, result) in repos.iter().zip(results) {
            let hits = result.unwrap_or_else(|failure| {
                remarks += &format!("[{name} was not searched. {failure}]\n");
                Vec::new()
            });
            if hits.len() > share {
                remarks += &format!(
                    "[{name} has more than these {share} matches. Narrow the pattern or the path.]\n"
                );
            }
            for Hit { at, text } in hits.into_iter().take(share) {
                lines += &format!("{name}:{}:{}: {text}\n", at.path, at.lines);
                *counts.entry((name, at.path.clone())).or_default() += 1;
                files.insert((name, at.path.clone()), at);
            }
        }
        if counts.values().any(|count| *count == MAX_HITS_A_FILE) {
            remarks += &format!("[At most {MAX_HITS_A_FILE} matches of a file are shown.]\n");
        }
        if lines.is_empty() {
            lines = "No line matches.".into();
        }
        let files = files.into_values().collect();
        Ok(self.without_secrets(Reading { text: remarks + &lines, files, ..Reading::default() }))
    }
}

/// The most that each repository may show. What one does not need goes to the others.
fn share(found: &[usize]) -> usize {
    let fits = |share: &usize| found.iter().map(|it| it.min(share)).sum::<usize>() <= MAX_HITS;
    (1..=MAX_HITS).rfind(fits).unwrap_or(1)
}

impl View<'_> {
    /// One more than can be shown, if there are that many.
    async fn grep(&self, pattern: &str, repo_path: &RepoPath) -> Fallible<Vec<Hit>> {
        let limit = format!("--max-count={MAX_HITS_A_FILE}");
        let git = self.store.git(&["grep", "-IiEnz", &limit, "-e", pattern, &self.commit, "--"])?;
        // Without the locale, only ASCII letters have a case.
        let git = git.args(repo_path.pathspecs()).env("LC_ALL", "C.UTF-8");
        let hit = |record: &str| {
            let (path, rest) =
                record.strip_prefix(&self.commit)?.strip_prefix(':')?.split_once('\0')?;
            let (line, text) = rest.split_once('\0').filter(|_| !is_likely_secret(path))?;
            let text = clip(text.trim(), MAX_LINE_CHARS);
            Some(Hit { at: self.seen(path, line.parse().ok()?), text })
        };
        let mut hits = Vec::new();
        let take = |record: &str| {
            hits.extend(hit(record));
            hits.len() <= MAX_HITS
        };
        let ended = scan(git, b'\n', take).await?;
        if let Some(ended) = ended.filter(|it| it.status.code() != Some(1)) {
            if let Some(why) = ended.stderr.strip_prefix(b"fatal: -e option, ") {
                return Err(refusal(format!(
                    "The pattern is no POSIX extended regular expression ({}).",
                    summary(&String::from_utf8_lossy(why))
                )));
            }
            succeeded(ended)?;
        }
        Ok(hits)
    }
}
