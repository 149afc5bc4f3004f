//! What a run's branch changes, and whether pushing it would publish a secret.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use regex::bytes::RegexSet;
use tollgate_events::worktree::{Change, ChangedFile};
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;

use super::OpenWorktree;
use super::lfs::Pointer;
use super::run::Run;
use super::store::{printed, records, succeeded};
use super::tracked::{Difference, Object, Renames};
use crate::Secrets;

/// Looks for values in bytes that come in pieces.
#[derive(Clone)]
struct Search {
    values: RegexSet,
    longest: usize,
    window: Vec<u8>,
    /// The positions, among the secrets, of those that it has seen.
    found: BTreeSet<usize>,
}

impl OpenWorktree {
    /// The old paths of the files that the branch moves.
    pub(crate) async fn moved_files(&self) -> Fallible<Vec<String>> {
        let run = Run::enter(&self.dirs).await?;
        let all = run.store.differences(&run.fork().await?, &run.state.head, Renames::Find).await?;
        Ok(all
            .iter()
            .filter_map(|it| Some(shown(it.moved_from.as_ref()?, &self.secrets)))
            .collect())
    }
}

impl Run {
    pub(super) async fn change(&self, secrets: &Secrets) -> Fallible<Change> {
        let (parent, head) = (self.state.parent(), &self.state.head);
        let unpushed = self.store.differences(parent, head, Renames::Ignore).await?;
        Ok(Change {
            commit: head.clone(),
            files: self.changed_files(secrets).await?,
            secret: self.secret_in(&unpushed, secrets).await?,
            unpushed: unpushed.iter().map(|it| shown(&it.path, secrets)).collect(),
        })
    }

    /// Where the branch has left its base.
    async fn fork(&self) -> Fallible<String> {
        self.fork_of(&self.state.head).await
    }

    pub(super) async fn fork_of(&self, commit: &str) -> Fallible<String> {
        let fork = self.store.merge_base(&self.state.base_tip, commit).await?;
        Ok(fork.unwrap_or_else(|| self.state.base_commit.clone()))
    }

    /// A moved file is there under both its paths. The new one has the lines that were edited.
    async fn changed_files(&self, secrets: &Secrets) -> Fallible<Vec<ChangedFile>> {
        let (store, fork, head) = (&self.store, self.fork().await?, &self.state.head);
        let count = ["diff-tree", "-r", "-z", "--numstat", Renames::Find.flag(), &fork, head];
        let counts = line_counts(&printed(store.git(&count)?).await?);
        let (old_lfs, new_lfs) = (store.lfs_files(&fork).await?, store.lfs_files(head).await?);
        let mut files = Vec::new();
        for (it, lines) in store.differences(&fork, head, Renames::Find).await?.iter().zip(counts) {
            let is_plain = it.old.iter().chain(&it.new).all(Object::is_file);
            let is_same = it.old.as_ref().zip(it.new.as_ref()).is_some_and(|(a, b)| a.id == b.id);
            let is_in_lfs = new_lfs.pointers.contains_key(&it.path)
                || old_lfs.pointers.contains_key(it.moved_from.as_ref().unwrap_or(&it.path));
            let lines = if is_same { Some(0) } else { lines.filter(|_| !is_in_lfs) };
            files.push(ChangedFile {
                path: shown(&it.path, secrets),
                lines: lines.filter(|_| is_plain),
            });
            let old = it.moved_from.iter().map(|path| shown(path, secrets));
            files.extend(old.map(|path| ChangedFile { path, lines: Some(0) }));
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    /// A value that the changed files held before is on the remote already, and no repair could
    /// take that back.
    async fn secret_in(
        &self,
        unpushed: &[Difference],
        secrets: &Secrets,
    ) -> Fallible<Option<String>> {
        if unpushed.is_empty() || secrets.exposed().next().is_none() {
            return Ok(None);
        }
        let (search, parent, head) = (Search::new(secrets)?, self.state.parent(), &self.state.head);
        let new = content_ids(unpushed, |it| &it.new) + head + "\n";
        let uploaded = self.store.new_lfs_objects(parent, head).await?;
        let mut found = self.search(search.clone(), &new, uploaded).await?;
        for added in unpushed.iter().filter(|it| it.old.is_none()) {
            found.extend(search.values.matches(added.path.as_os_str().as_encoded_bytes()));
        }
        if !found.is_empty() {
            let mut before = self.store.lfs_files(parent).await?.pointers;
            let replaced =
                BTreeSet::from_iter(unpushed.iter().filter_map(|it| before.remove(&it.path)));
            let old = content_ids(unpushed, |it| &it.old);
            found = &found - &self.search(search, &old, replaced).await?;
        }
        let first = found.first().and_then(|index| secrets.exposed().nth(*index));
        Ok(first.map(|(name, _)| name.into()))
    }

    /// Looks in git's objects, whose ids are one to a line, and in the content of LFS files.
    async fn search(
        &self,
        mut search: Search,
        ids: &str,
        lfs: BTreeSet<Pointer>,
    ) -> Fallible<BTreeSet<usize>> {
        let git = self.store.git_reading(ids.as_bytes(), &["cat-file", "--batch", "--buffer"])?;
        succeeded(git.stream(|bytes| search.look_in(bytes)).await?)?;
        let objects = self.store.lfs_objects();
        let paths: Vec<PathBuf> =
            lfs.iter().filter(|it| objects.has(it)).map(|it| objects.path(it)).collect();
        let read = move |_: &Path| {
            for path in paths {
                search.look_in(File::open(path)?)?;
            }
            Ok(search.found)
        };
        self.store.lock.working(objects.folder(), read).await
    }
}

/// A path is shown to people and kept in the log, where no secret may be.
fn shown(path: &Path, secrets: &Secrets) -> String {
    secrets.redact(&path.to_string_lossy())
}

fn content_ids(all: &[Difference], side: fn(&Difference) -> &Option<Object>) -> String {
    let objects = all.iter().flat_map(side).filter(|it| !it.is_submodule());
    objects.flat_map(|it| [it.id.as_str(), "\n"]).collect()
}

/// The added and removed lines of each file, or `None` for one that is not text.
fn line_counts(numstat: &[u8]) -> Vec<Option<u64>> {
    let (mut records, mut all) = (records(numstat), Vec::new());
    while let Some(record) = records.next() {
        let record = String::from_utf8_lossy(record);
        let fields = || record.splitn(3, '\t');
        all.push(fields().take(2).map(|count| count.parse::<u64>().ok()).sum());
        // The two paths of a moved file follow as records of their own.
        if fields().nth(2) == Some("") {
            records.nth(1);
        }
    }
    all
}

impl Search {
    fn new(secrets: &Secrets) -> Fallible<Self> {
        let values = || secrets.exposed().map(|(_, value)| value);
        // The library's error would quote the value.
        let too_long = |_| Failure::permanent(text!(workspace_secret_too_long));
        Ok(Self {
            values: RegexSet::new(values().map(regex::escape)).map_err(too_long)?,
            longest: values().map(str::len).max().unwrap_or_default(),
            window: Vec::new(),
            found: BTreeSet::new(),
        })
    }

    fn look_in(&mut self, mut piece: impl Read) -> io::Result<()> {
        while piece.by_ref().take(1 << 20).read_to_end(&mut self.window)? > 0 {
            self.found.extend(self.values.matches(&self.window));
            self.window.drain(..self.window.len().saturating_sub(self.longest));
        }
        Ok(())
    }
}
