//! Keeping out of a push every path that a `.gitattributes` sends through a filter. Tollgate runs
//! no filter, so a file that git-crypt or sops should have encrypted would go out as plain text.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tollgate_workflows::effect::{CommitLost, Fallible};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::text;

use super::files;
use super::remote::{Listing, Remote};
use super::run::{Purpose, Run};
use super::store::{Store, answer, listing, printed, records};

/// What `git check-attr` says of a path that no filter's name is set for.
const NO_FILTER: [&[u8]; 4] = [b"unspecified", b"unset", b"set", b""];

impl Run {
    /// The filtered paths whose content `tree` adds or changes. The attributes of the base count as
    /// well as those of `tree`, so that removing a line from them changes nothing.
    pub(super) async fn filtered(&self, tree: &str) -> Fallible<BTreeSet<PathBuf>> {
        let (state, mut filtered) = (&self.state, BTreeSet::new());
        if state.purpose != Purpose::Delivery {
            return Ok(filtered);
        }
        let sources = BTreeSet::from([tree, state.parent(), &state.base_commit, &state.base_tip]);
        let grep = self.store.git(&["grep", "--quiet", "--text", "-e", "filter"])?;
        if answer(grep.args(&sources).args(["--", ":(glob)**/.gitattributes"])).await?.is_none() {
            return Ok(filtered);
        }
        let diff = ["diff-tree", "-r", "-z", "--no-renames", "--name-only", "--diff-filter=d"];
        let changed = printed(self.store.git(&diff)?.args([state.parent(), tree])).await?;

        // The run's repository switches every filter off, so one that borrows its objects is asked.
        let folder = &self.dirs.folder;
        let folder = tempfile::tempdir_in(folder).map_err(files::io_failure(folder))?;
        let plain = Store { path: folder.path().into(), lock: self.store.lock.clone() };
        plain.init(tree.len() == 64).await?;
        let objects = self.store.path.join("objects");
        let git = |input: &[u8], arguments: &[&str]| {
            plain.git_reading(input, arguments).map(|git| git.env("GIT_OBJECT_DIRECTORY", &objects))
        };
        for source in sources {
            printed(git(b"", &["read-tree", source])?).await?;
            let check = ["check-attr", "--cached", "--stdin", "-z", "filter"];
            let said = printed(git(&changed, &check)?).await?;
            let fields = Vec::from_iter(said.split(|byte| *byte == 0));
            let named = fields.as_chunks().0.iter().filter(|[_, _, it]| !NO_FILTER.contains(it));
            filtered.extend(named.map(|[path, ..]| PathBuf::from(OsStr::from_bytes(path))));
        }
        Ok(filtered)
    }

    /// Puts these paths in the index back to what was pushed, which may be nothing.
    pub(super) async fn unstage(&self, paths: &BTreeSet<PathBuf>) -> Fallible<()> {
        let remove = ["update-index", "--force-remove", "-z", "--stdin"];
        printed(self.git_in_tree(&listing(paths), &remove)?).await?;
        let pushed = printed(self.store.git(&["ls-tree", "-rz", self.state.parent()])?).await?;
        let is_meant = |entry: &&[u8]| {
            let path = entry.splitn(2, |byte| *byte == b'\t').nth(1).unwrap_or_default();
            paths.contains(Path::new(OsStr::from_bytes(path)))
        };
        let entries = listing(records(&pushed).filter(is_meant).map(OsStr::from_bytes));
        printed(self.git_in_tree(&entries, &["update-index", "-z", "--index-info"])?).await?;
        Ok(())
    }

    /// Why `head` may not be pushed, if the base has got a filter for one of its paths since the
    /// commit was made.
    pub(super) async fn newly_filtered(
        &mut self,
        remote: &Remote<'_>,
        listing: &Listing,
    ) -> Fallible<Option<CommitLost>> {
        if listing.branches.get(&self.state.base).is_some_and(|tip| *tip != self.state.base_tip) {
            self.state.base_tip = remote.fetch(&self.store, &self.state.base).await?;
            self.save().await?;
        }
        Ok(self.filtered(&self.state.head).await?.first().map(|path| {
            let path = format!("{:?}", clip(&path.to_string_lossy(), 120));
            CommitLost(text!(workspace_newly_filtered, path))
        }))
    }
}
