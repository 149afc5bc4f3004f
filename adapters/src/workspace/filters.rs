//! Keeping out of a push every path that a `.gitattributes` sends through a filter other than Git
//! LFS. Tollgate runs none, so a file that git-crypt or sops should encrypt would go out as plain text.

use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::Itertools;
use tollgate_workflows::effect::{CommitLost, Fallible};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::text;

use super::excluded::ExcludedFile;
use super::lfs;
use super::remote::{Listing, Remote};
use super::run::{Purpose, Run};
use super::store::printed;

impl Run {
    /// The filtered paths whose content `tree` adds or changes. The attributes of the base count as
    /// well as those of `tree`, so that removing a line from them changes nothing.
    pub(super) async fn filtered(&self, tree: &str) -> Fallible<BTreeMap<PathBuf, ExcludedFile>> {
        let (state, mut filtered) = (&self.state, BTreeMap::new());
        let sources = [tree, state.parent(), &state.base_commit, &state.base_tip];
        let sources = Vec::from_iter(sources.into_iter().unique());
        if state.purpose != Purpose::Delivery
            || !self.store.attributes_mention("filter", &sources).await?
        {
            return Ok(filtered);
        }
        let diff = ["diff-tree", "-r", "-z", "--no-renames", "--name-only", "--diff-filter=d"];
        let changed = printed(self.store.git(&diff)?.args([state.parent(), tree])).await?;
        if changed.is_empty() {
            return Ok(filtered);
        }
        let has_lfs_elsewhere = self.has_lfs_elsewhere().await?;
        for source in sources {
            let attributes = self.store.attributes_of(source).await?;
            for (path, name) in attributes.values("filter", &changed).await? {
                if name != lfs::FILTER {
                    filtered.insert(path, ExcludedFile::Filtered);
                } else if has_lfs_elsewhere {
                    filtered.entry(path).or_insert(ExcludedFile::LfsElsewhere);
                }
            }
        }
        Ok(filtered)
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
        Ok(self.filtered(&self.state.head).await?.keys().next().map(|path| {
            let path = format!("{:?}", clip(&path.to_string_lossy(), 120));
            CommitLost(text!(workspace_newly_filtered, path))
        }))
    }
}
