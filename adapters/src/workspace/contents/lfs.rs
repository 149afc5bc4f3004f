//! Fetching the content of a commit's LFS files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tollgate_workflows::effect::Fallible;
use tollgate_workflows::text;

use super::{Fetch, Repository};
use crate::workspace::lfs::{MAX_CHECKOUT_BYTES, Objects, Pointer};

/// For each repository.
const MAX_CACHE_BYTES: u64 = 5 << 30;

impl Fetch<'_> {
    pub(super) async fn lfs_of(&mut self, repository: &Repository, commit: &str) -> Fallible<()> {
        let store = &self.run.store;
        let files = store.lfs_files(commit).await?;
        if files.pointers.is_empty() {
            return Ok(());
        }
        let (fitting, cache) =
            (files.within_limit(), Objects::under(&repository.cache.join("lfs")));
        let mut wanted = self.take_cached(&cache, fitting.values().cloned().collect()).await?;
        let mut reasons = BTreeMap::new();
        for source in &repository.sources {
            if wanted.is_empty() {
                break;
            }
            let name = source.describe();
            let download =
                async { self.remote(source, &name).await?.download_lfs(&wanted, &cache).await };
            let refused = match download.await {
                Ok(refused) => refused,
                Err(failure) => {
                    let why = self.give_up(source, failure)?;
                    wanted.iter().map(|pointer| (pointer.clone(), why.clone())).collect()
                }
            };
            for (pointer, why) in refused {
                reasons.entry(pointer).or_insert(why);
            }
            wanted = self.take_cached(&cache, wanted).await?;
        }

        self.contents.may_come_later |= !wanted.is_empty();
        for (path, pointer) in &files.pointers {
            let why = if !fitting.contains_key(path) {
                text!(lfs_over_limit, limit = MAX_CHECKOUT_BYTES >> 30)
            } else if wanted.contains(pointer) {
                reasons.get(pointer).cloned().unwrap_or_else(|| text!(lfs_not_on_remote))
            } else {
                continue;
            };
            self.contents
                .note_missing(&repository.path.join(path), text!(lfs_only_pointer).and(why));
        }
        let folder = cache.folder().to_owned();
        store.lock.working(&folder, move |_| cache.evict(MAX_CACHE_BYTES)).await
    }

    /// Gives those that the run still lacks.
    async fn take_cached(
        &self,
        cache: &Objects,
        wanted: BTreeSet<Pointer>,
    ) -> Fallible<BTreeSet<Pointer>> {
        let (own, from) = (self.run.store.lfs_objects(), cache.clone());
        let link = move |_: &Path| {
            let mut lacking = BTreeSet::new();
            for pointer in wanted {
                if !own.link_from(&from, &pointer)? {
                    lacking.insert(pointer);
                }
            }
            Ok(lacking)
        };
        self.run.store.lock.working(cache.folder(), link).await
    }
}
