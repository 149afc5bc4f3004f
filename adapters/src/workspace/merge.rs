//! Taking the base's new commits into a run's work, and finding out whether a conflict is settled.

use std::collections::BTreeSet;

use itertools::{Itertools, chain};
use tollgate_workflows::delivery::CommitPolicy;
use tollgate_workflows::effect::Fallible;

use super::run::{Merge, Run, State};
use super::store::{answer, records, succeeded};

/// Git names each side of a conflict by its commit, which no file does by chance.
const MARKER: &str = "^(<{7,}|>{7,}) [0-9a-f]{40}";
/// An agent that merges by itself gets other names.
const ANY_MARKER: &str = "^(<{7}|>{7}) ";

pub(super) struct Merged {
    /// A git tree, with markers in the files that conflict.
    pub(super) tree: String,
    pub(super) conflicts: Vec<String>,
}

impl Run {
    pub(super) async fn lacks_its_base(&self) -> Fallible<bool> {
        let state = &self.state;
        Ok(state.base_commit != state.base_tip
            || (state.pushed.is_some() && self.fork_of(state.parent()).await? != state.base_tip))
    }

    /// Moves the state onto the base's last commit, and gives the git tree `work` with what that
    /// brings. `merged_base` is a commit of the base whose changes `work` has and the branch has not.
    pub(super) async fn take_base(
        &mut self,
        work: String,
        merged_base: Option<String>,
        policy: &CommitPolicy,
    ) -> Fallible<String> {
        let (base, start) = (self.state.base_tip.clone(), self.state.on_remote().to_owned());
        self.state.merge = None;
        let merged = match self.state.pushed {
            None => self.carry(&work, &start, &base).await?,
            Some(_) => {
                let Some(fork) = self.store.merge_base(&start, &base).await? else {
                    return Ok(work);
                };
                self.state.base_commit.clone_from(&base);
                if fork == base {
                    return Ok(work);
                }
                let by_git = self.merge(&start, &base).await?;
                let commit = self.merge_commit(&by_git.tree, policy).await?;
                self.state.merge = Some(Merge { commit, is_clean: by_git.conflicts.is_empty() });
                if work == self.store.tree_of(&start).await? && merged_base.is_none() {
                    by_git
                } else {
                    let parents =
                        Vec::from_iter([&*start].into_iter().chain(merged_base.as_deref()));
                    let ours = self.commit_by(&self.state.author, &parents, &work, "ours").await?;
                    self.merge(&ours, &base).await?
                }
            }
        };
        self.state.base_commit = base;
        for path in &merged.conflicts {
            let left = self.blob_at(&merged.tree, path).await?;
            self.state.conflicted.insert(path.clone(), left);
        }
        let all = chain!(std::mem::take(&mut self.state.base_conflicts), merged.conflicts);
        self.state.base_conflicts = all.sorted().dedup().collect();
        Ok(merged.tree)
    }

    /// The files of `onto`, with what the git tree `work` adds to `from`.
    pub(super) async fn carry(&self, work: &str, from: &str, onto: &str) -> Fallible<Merged> {
        // Both are made children of what the work sits on, so that only the work is carried over,
        // and no commit that a force-push has dropped.
        let ours = self.commit_on(from, work, "ours").await?;
        let theirs = self.commit_on(from, &self.store.tree_of(onto).await?, "theirs").await?;
        self.merge(&ours, &theirs).await
    }

    async fn merge(&self, ours: &str, theirs: &str) -> Fallible<Merged> {
        let git = self.store.git(&[
            "merge-tree",
            "--write-tree",
            "--no-messages",
            "--name-only",
            "-z",
            ours,
            theirs,
        ])?;
        let output = git.set("merge.directoryRenames", "false").output().await?;
        // It exits with 1 for a conflict, and then names the tree all the same.
        let has_conflict = output.status.code() == Some(1) && !output.stdout.is_empty();
        let printed = if has_conflict { output.stdout } else { succeeded(output)? };
        let mut names = records(&printed).map(|it| String::from_utf8_lossy(it).into_owned());
        Ok(Merged { tree: names.next().unwrap_or_default(), conflicts: names.dedup().collect() })
    }

    /// The paths in this git tree at which the conflict with the base is still open: files with markers,
    /// which an agent can have moved, and those that have got none and are as git left them.
    pub(super) async fn open_conflicts(&self, tree: &str) -> Fallible<Vec<String>> {
        let State { conflicted, base_conflicts, base_commit, .. } = &self.state;
        if conflicted.is_empty() {
            return Ok(Vec::new());
        }
        let search = async |marker: &str, tree: &str| -> Fallible<BTreeSet<String>> {
            let found = answer(self.store.git(&["grep", "-lzIE", marker, tree])?).await?;
            let path = |it| Some(String::from_utf8_lossy(it).split_once(':')?.1.to_owned());
            Ok(records(&found.unwrap_or_default()).filter_map(path).collect())
        };
        let added = async |marker| -> Fallible<_> {
            Ok(&search(marker, tree).await? - &search(marker, base_commit).await?)
        };
        let mut open = added(MARKER).await?;
        open.extend(added(ANY_MARKER).await?.into_iter().filter(|it| conflicted.contains_key(it)));
        for path in base_conflicts {
            if conflicted.get(path) == Some(&self.blob_at(tree, path).await?) {
                open.insert(path.clone());
            }
        }
        Ok(open.into_iter().collect())
    }

    async fn blob_at(&self, tree: &str, path: &str) -> Fallible<Option<String>> {
        Ok(self.object_at(tree, path).await?.map(|it| it.id))
    }

    /// A text file with the changes from `before` to `after` made in `now`. Where the two conflict, it
    /// has the lines of both, as when each has added a test at the end.
    pub(super) async fn merge_text(
        &self,
        before: &str,
        after: &str,
        now: &str,
    ) -> Fallible<String> {
        let folder = self.store.temporary_folder()?;
        let paths = ["now", "before", "after"].map(|name| folder.path().join(name));
        for (path, text) in paths.iter().zip([now, before, after]) {
            std::fs::write(path, text).map_err(super::files::io_failure(path))?;
        }
        // With --diff3, git keeps each side whole, and does not share the lines in which both end.
        let git = self.store.git(&["merge-file", "--stdout", "--union", "--diff3"])?.args(&paths);
        Ok(String::from_utf8_lossy(&succeeded(git.output().await?)?).into())
    }
}

impl super::OpenWorktree {
    /// The agent has chosen to leave these as they are, one path on each line. That settles a
    /// conflict which has no markers.
    pub(crate) async fn keep_as_merged(&self, paths: &str) -> Fallible<()> {
        let mut run = Run::enter(&self.dirs).await?;
        run.state.base_conflicts.retain(|path| paths.lines().all(|line| line.trim() != path));
        run.save().await
    }

    pub(crate) fn unresolved(&self) -> Fallible<Vec<String>> {
        Ok(self.state()?.base_conflicts.iter().map(|path| self.secrets.redact(path)).collect())
    }
}
