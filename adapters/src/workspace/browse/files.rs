//! Listing files, and reading one.

use std::collections::BTreeMap;

use tollgate_workflows::effect::{Failure, Fallible, Reading};
use tollgate_workflows::markdown::clip;

use super::scan::scan;
use super::{RepoPath, View, is_glob, refusal};
use crate::forge::is_likely_secret;
use crate::workspace::store::{line, succeeded};

const MAX_LISTED: usize = 400;
const MAX_LINES: u64 = 400;
const MAX_LINE_CHARS: usize = 500;
const MAX_TEXT_BYTES: usize = 40_000;
const SYMLINK: &str = "120000";

impl View<'_> {
    /// Too many files are summed up by folder.
    pub(super) async fn list(&self, repo_path: &RepoPath) -> Fallible<Reading> {
        // `ls-tree` knows no globs, but the difference from nothing does.
        let nothing = self.store.line(&["hash-object", "-t", "tree", "--stdin"]).await?;
        let diff = ["diff-tree", "-r", "-z", "--name-only", &nothing, &self.commit, "--"];
        let git = self.store.git(&diff)?;
        let depth = repo_path.0.split_terminator('/').take_while(|part| !is_glob(part)).count();
        let (mut total, mut paths, mut groups) = (0, String::new(), BTreeMap::<_, u64>::new());
        let take = |path: &str| {
            total += 1;
            if total <= MAX_LISTED {
                paths += &format!("{path}\n");
            }
            let group = String::from_iter(path.split_inclusive('/').take(depth + 1));
            *groups.entry(group).or_default() += 1;
            groups.len() <= MAX_LISTED
        };
        let ended =
            scan(git.args(repo_path.pathspecs()), 0, take).await?.map(succeeded).transpose()?;
        let describe = |(name, count): (&String, &u64)| match name.ends_with('/') {
            true => format!("{name} ({count} files)\n"),
            false => format!("{name}\n"),
        };
        let text = match total {
            0 => return Err(self.missing(repo_path)),
            1..=MAX_LISTED => paths,
            _ => format!(
                "[There are {}{total} files, too many to list. Ask for a folder or a narrower glob.]\n{}",
                if ended.is_some() { "" } else { "at least " },
                String::from_iter(groups.iter().take(MAX_LISTED).map(describe))
            ),
        };
        Ok(Reading { text, ..Reading::default() })
    }

    pub(super) async fn read(&self, repo_path: &RepoPath, from: u64) -> Fallible<Reading> {
        let (name, from) = (format!("{}:{}", self.repo, repo_path.0), from.max(1));
        let refused = |why: &str| Err(refusal(format!("{name} {why}")));
        let git = self.store.git(&["--literal-pathspecs", "ls-tree", &self.commit, "--"])?;
        let entry = if repo_path.0.is_empty() {
            String::new()
        } else {
            line(git.arg(&repo_path.0)).await?
        };
        let blob = match Vec::from_iter(entry.split_whitespace())[..] {
            [SYMLINK, _, id, ..] => {
                let target =
                    clip(&self.store.line(&["cat-file", "blob", id]).await?, MAX_LINE_CHARS);
                return refused(&format!("is a link to {target}. Read that."));
            }
            [_, "blob", ..] if is_likely_secret(&repo_path.0) => {
                return refused("may hold secrets, so it is not shown.");
            }
            [_, "blob", id, ..] => id,
            [_, "tree", ..] => return refused("is a folder. List its files."),
            [_, "commit", ..] => return refused("is a submodule, whose files are not here."),
            _ => return Err(self.missing(repo_path)),
        };
        let (mut total, mut last, mut shown, mut is_binary) = (0, 0, String::new(), false);
        let take = |text: &str| {
            total += 1;
            is_binary |= text.contains('\0');
            if total >= from && total - from < MAX_LINES && shown.len() < MAX_TEXT_BYTES {
                shown += &format!("{total}: {}\n", clip(text.trim_end(), MAX_LINE_CHARS));
                last = total;
            }
            !is_binary
        };
        let git = self.store.git(&["cat-file", "blob", blob])?;
        scan(git, b'\n', take).await?.map(succeeded).transpose()?;
        let about = match total {
            _ if is_binary => return refused("is a binary file."),
            0 => "It is empty.".into(),
            _ if last == 0 => return refused(&format!("has only {total} lines.")),
            _ if last == total => format!("Lines {from} to {last} of {total}."),
            _ => {
                format!("Lines {from} to {last} of {total}. For more, read from line {}.", last + 1)
            }
        };
        let (text, files) =
            (format!("[{name}: {about}]\n{shown}"), vec![self.seen(&repo_path.0, total)]);
        Ok(Reading { text, files, ..Reading::default() })
    }

    fn missing(&self, RepoPath(path): &RepoPath) -> Failure {
        refusal(format!("{} has no file at {path:?} on its default branch.", self.repo))
    }
}
