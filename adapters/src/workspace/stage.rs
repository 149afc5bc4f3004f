//! Turning the files in the tree into a git tree, as `git add --all` would.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tollgate_workflows::effect::Fallible;

use super::attributes::is_attributes_file;
use super::excluded::ExcludedFile;
use super::files;
use super::lfs::{self, LfsFiles};
use super::notes::NOTES;
use super::run::Run;
use super::store::{line, listing, printed};
use super::tracked::{Object, Tracked};
use super::tree_scan::TreeScan;
use super::work_tree::WorkTree;

pub(super) struct StagedTree {
    /// The id of a git tree.
    pub(super) tree: String,
    pub(super) left_out: BTreeMap<PathBuf, ExcludedFile>,
}

impl Run {
    /// Starts from what was pushed and not from the last commit, so that a file that has since been
    /// ignored drops out again.
    pub(super) async fn stage(&self) -> Fallible<StagedTree> {
        let (work_tree, parent) = (self.work_tree(), self.state.parent());
        let tracked = self.store.tracked(parent).await?;
        let scan = work_tree.scan(&tracked).await?;
        let filled = self.state.filled.tree.as_deref().unwrap_or(parent);
        let mut staged = work_tree.stage(parent, filled, tracked, scan).await?;
        let filtered = self.filtered(&staged.tree).await?;
        if !filtered.is_empty() {
            work_tree.unstage(parent, filtered.keys().cloned().collect()).await?;
            staged.tree = work_tree.write_tree().await?;
            staged.left_out.extend(filtered);
        }
        Ok(staged)
    }
}

impl WorkTree<'_> {
    /// `tracked` is of `parent`, and `filled` is what the folder was last filled with.
    async fn stage(
        &self,
        parent: &str,
        filled: &str,
        mut tracked: Tracked,
        mut scan: TreeScan,
    ) -> Fallible<StagedTree> {
        let store = &self.run.store;
        let has_attributes =
            tracked.0.keys().chain(scan.files.keys()).any(|it| is_attributes_file(it));
        let (mut old_lfs, mut in_lfs) = (LfsFiles::default(), BTreeSet::new());
        if has_attributes {
            old_lfs = store.lfs_files(parent).await?;
            let all = listing(scan.files.keys());
            let filters = store.attributes_in(&self.folder).await?.values("filter", &all).await?;
            in_lfs.extend(filters.into_iter().filter(|(_, it)| it == lfs::FILTER).map(|it| it.0));
        }
        for (path, pointer) in &old_lfs.pointers {
            tracked.0.entry(path.clone()).and_modify(|file| file.size = Some(pointer.size));
        }
        scan.apply_limits(&tracked, &in_lfs);
        in_lfs.retain(|path| scan.files.contains_key(path));
        for (path, commit) in tracked.submodules() {
            if scan.submodules.contains(&path) && self.submodule(&path).has_work(&commit).await? {
                scan.excluded.insert(path, ExcludedFile::InSubmodule);
            }
        }

        let stays = |path: &PathBuf| {
            scan.files.contains_key(path)
                || scan.submodules.contains(path)
                || path.starts_with(NOTES)
                || path.ancestors().any(|path| scan.excluded.contains_key(path))
        };
        let gone = listing(tracked.0.keys().filter(|path| !stays(path)));
        printed(self.git(b"", &["read-tree", "--reset", parent])?).await?;
        self.remove_entries(&gone).await?;
        let pointers = self.clean(&in_lfs, &old_lfs, &tracked).await?;
        self.set_entries(&pointers).await?;
        let plain = Vec::from_iter(scan.files.keys().filter(|it| !pointers.contains_key(*it)));
        let mut misencoded = self.add(&plain).await?;
        let mut tree = self.write_tree().await?;
        if has_attributes {
            let touched = self.keep_untouched(filled, &tree, &scan, &in_lfs).await?;
            misencoded.retain(|path| touched.contains(path));
            let reasons = misencoded.iter().map(|path| (path.clone(), ExcludedFile::Misencoded));
            scan.excluded.extend(reasons);
            self.unstage(parent, misencoded).await?;
            tree = self.write_tree().await?;
        }
        Ok(StagedTree { tree, left_out: scan.excluded })
    }

    /// Whether a submodule's folder differs from its commit. An empty one has no work in it.
    fn has_work<'b>(&'b self, commit: &'b str) -> BoxFuture<'b, Fallible<bool>> {
        async move {
            let store = &self.run.store;
            let is_fetched = self.run.state.contents.has_submodule(&self.prefix, commit);
            let tracked =
                if is_fetched { store.tracked(commit).await? } else { Tracked::default() };
            let scan = self.scan(&tracked).await?;
            if scan.files.is_empty() && scan.excluded.is_empty() && scan.submodules.is_empty() {
                return Ok(false);
            }
            if !is_fetched {
                return Ok(true);
            }
            let StagedTree { tree, left_out } = self.stage(commit, commit, tracked, scan).await?;
            Ok(!left_out.is_empty() || tree != store.tree_of(commit).await?)
        }
        .boxed()
    }

    /// Gives the files that are not in their `working-tree-encoding`. Git refuses all for one of
    /// those, so they are added byte for byte.
    async fn add(&self, paths: &[&PathBuf]) -> Fallible<BTreeSet<PathBuf>> {
        const ADD: [&str; 3] = ["--add", "--replace", "--stdin"];
        let (all, mut misencoded) = (listing(paths), BTreeSet::new());
        if self.update_index(&all, &ADD).await.is_ok() {
            return Ok(misencoded);
        }
        let attributes = self.run.store.attributes_in(&self.folder).await?;
        let encoded = attributes.values("working-tree-encoding", &all).await?;
        let others = listing(paths.iter().filter(|path| !encoded.contains_key(**path)));
        self.update_index(&others, &ADD).await?;
        for path in encoded.into_keys() {
            if self.update_index(&listing([&path]), &ADD).await.is_err() {
                self.add_unconverted(&path).await?;
                misencoded.insert(path);
            }
        }
        Ok(misencoded)
    }

    async fn add_unconverted(&self, path: &Path) -> Fallible<()> {
        let id =
            line(self.git(b"", &["hash-object", "-w", "--no-filters", "--"])?.arg(path)).await?;
        let file = self.folder.join(path);
        let mode = self.run.store.lock.working(&file, files::git_mode).await?;
        self.set_entries(&BTreeMap::from([(path.into(), Object { mode, id })])).await
    }

    /// Puts these paths in the index back to what `parent` has, which may be nothing.
    async fn unstage(&self, parent: &str, paths: BTreeSet<PathBuf>) -> Fallible<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.remove_entries(&listing(&paths)).await?;
        let old = self.run.store.tracked(parent).await?.0.into_iter();
        let old = old.filter(|(path, _)| paths.contains(path)).map(|(path, it)| (path, it.object));
        let old = BTreeMap::from_iter(old);
        self.set_entries(&old).await
    }

    async fn write_tree(&self) -> Fallible<String> {
        line(self.git(b"", &["write-tree"])?).await
    }
}
