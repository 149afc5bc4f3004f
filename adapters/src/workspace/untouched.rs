//! Keeping a file that nobody has edited as it is stored.
//!
//! Git converts a file again whenever its time has changed. That gives another object if the file is
//! older than its attributes, as in a repository that had CRLF in it before it had `text`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tollgate_workflows::effect::Fallible;

use super::lfs::Pointer;
use super::store::listing;
use super::tracked::{Object, Renames};
use super::tree_scan::TreeScan;
use super::work_tree::WorkTree;

impl WorkTree<'_> {
    /// Where `staged` differs from `filled` and the file still has the bytes that it was given, the
    /// index gets the old object back. So does a file that was only moved. Gives the other changed files.
    pub(super) async fn keep_untouched(
        &self,
        filled: &str,
        staged: &str,
        scan: &TreeScan,
        in_lfs: &BTreeSet<PathBuf>,
    ) -> Fallible<BTreeSet<PathBuf>> {
        let store = &self.run.store;
        let (mut old, mut new) = (BTreeMap::new(), BTreeMap::new());
        for it in store.differences(filled, staged, Renames::Ignore).await? {
            let is_scanned = scan.files.contains_key(&it.path);
            old.extend(it.old.filter(Object::is_file).map(|old| (it.path.clone(), old)));
            new.extend(it.new.filter(|new| new.is_file() && is_scanned).map(|new| (it.path, new)));
        }
        if old.is_empty() || new.is_empty() {
            return Ok(new.into_keys().collect());
        }
        let attributes = store.attributes_of(filled).await?;
        let originals = attributes.check_out(&listing(old.keys())).await?;
        let given = self.digests(originals, old.keys().cloned().collect()).await?;
        let found = self.digests(&self.folder, new.keys().cloned().collect()).await?;
        let smudged = store.lfs_files(filled).await?.pointers;

        // Attributes mostly go by the extension, so a file that gets another one is converted anew.
        let removed = given.iter().filter(|(path, _)| !scan.files.contains_key(*path));
        let removed = BTreeMap::from_iter(removed.map(|(path, it)| ((path.extension(), it), path)));
        let (mut kept, mut touched) = (BTreeMap::new(), BTreeSet::new());
        for (path, object) in new {
            let Some(digest) = found.get(&path) else { continue };
            let is_same = [&given, &smudged].iter().any(|it| it.get(&path) == Some(digest));
            let moved_from = removed.get(&(path.extension(), digest)).copied();
            let moved_from = moved_from.filter(|_| !in_lfs.contains(&path));
            match if is_same { old.get(&path) } else { moved_from.and_then(|it| old.get(it)) } {
                Some(old) => drop(kept.insert(path, Object { id: old.id.clone(), ..object })),
                None => drop(touched.insert(path)),
            }
        }
        self.set_entries(&kept).await?;
        Ok(touched)
    }

    async fn digests(
        &self,
        top: &Path,
        paths: Vec<PathBuf>,
    ) -> Fallible<BTreeMap<PathBuf, Pointer>> {
        let read = move |top: &Path| {
            let digest = |path: PathBuf| Pointer::of_file(&top.join(&path)).map(|it| (path, it));
            paths.into_iter().map(digest).collect()
        };
        self.run.store.lock.working(top, read).await
    }
}
