//! Git LFS, without the program `git-lfs`. A commit holds a `pointer`, and the run keeps the
//! `objects`. `convert` swaps the two in a folder, and a `server` has them for everyone else.

mod batch;
mod convert;
mod objects;
mod pointer;
mod server;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use itertools::Itertools;
use tollgate_workflows::effect::Fallible;

use super::store::{Store, listing, printed};
pub(super) use objects::Objects;
pub(super) use pointer::Pointer;

/// The value of the attribute `filter`.
pub(super) const FILTER: &[u8] = b"lfs";
/// How much content one commit gets in a folder. Past that, the largest files stay pointers.
pub(super) const MAX_CHECKOUT_BYTES: u64 = 2 << 30;

/// The files of a commit that its attributes send through Git LFS.
#[derive(Default)]
pub(super) struct LfsFiles {
    pub(super) pointers: BTreeMap<PathBuf, Pointer>,
    /// These were committed as they are.
    pub(super) without_pointer: BTreeSet<PathBuf>,
}

impl LfsFiles {
    pub(super) fn within_limit(&self) -> BTreeMap<PathBuf, Pointer> {
        let mut total = 0_u64;
        let smallest_first = self.pointers.iter().sorted_by_key(|(_, pointer)| pointer.size);
        let fitting = smallest_first.take_while(|(_, pointer)| {
            total = total.saturating_add(pointer.size);
            total <= MAX_CHECKOUT_BYTES
        });
        fitting.map(|(path, pointer)| (path.clone(), pointer.clone())).collect()
    }
}

impl Store {
    /// `git-lfs` looks here too, from a repository that borrows this one's objects.
    pub(super) fn lfs_objects(&self) -> Objects {
        Objects::under(&self.path.join("lfs"))
    }

    /// Of a commit or a git tree, which is given by its id.
    pub(super) async fn lfs_files(&self, source: &str) -> Fallible<LfsFiles> {
        let mut files = LfsFiles::default();
        if !self.attributes_mention("filter=lfs", &[source]).await? {
            return Ok(files);
        }
        let mut tracked = self.tracked(source).await?.0;
        tracked.retain(|_, file| file.object.is_file() && file.size != Some(0));
        let all = listing(tracked.keys());
        let filters = self.attributes_of(source).await?.values("filter", &all).await?;
        tracked.retain(|path, _| filters.get(path).is_some_and(|name| name == FILTER));
        files.without_pointer.extend(tracked.keys().cloned());

        tracked.retain(|_, file| file.size.is_some_and(|size| size < pointer::MAX_BYTES));
        let ids = String::from_iter(tracked.values().flat_map(|it| [it.object.id.as_str(), "\n"]));
        let blobs = self.git_reading(ids.as_bytes(), &["cat-file", "--batch=", "--buffer"])?;
        let blobs = printed(blobs).await?;
        let mut rest = blobs.as_slice();
        for (path, file) in tracked {
            // Each blob has a line break before it and after it.
            let length = file.size.unwrap_or_default() as usize + 2;
            let Some((blob, after)) = rest.split_at_checked(length) else { break };
            rest = after;
            if let Some(pointer) = Pointer::parse(blob) {
                files.without_pointer.remove(&path);
                files.pointers.insert(path, pointer);
            }
        }
        Ok(files)
    }

    /// The objects that `to` points to and `from` does not.
    pub(super) async fn new_lfs_objects(
        &self,
        from: &str,
        to: &str,
    ) -> Fallible<BTreeSet<Pointer>> {
        let mut new = BTreeSet::from_iter(self.lfs_files(to).await?.pointers.into_values());
        if !new.is_empty() {
            for old in self.lfs_files(from).await?.pointers.values() {
                new.remove(old);
            }
        }
        Ok(new)
    }
}
