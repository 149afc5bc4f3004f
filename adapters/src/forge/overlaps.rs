//! Finds the open pull requests that change the same files as a plan.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use quick_cache::{Weighter, unsync};
use tokio::time::{Instant, timeout_at};
use tollgate_events::forge::PullRef;
use tollgate_workflows::effect::{Fallible, FindOverlaps, Listed, Overlap, Query, State};

use super::ForgeApi;
use super::items::Item;
use crate::mutex::Mutex;

const MAX_PULLS: usize = 50;
const MAX_FILES_OF_A_PULL: usize = 300;
const READS_AT_ONCE: usize = 6;
/// A plan's card waits for the answer, so the pull requests that are unread by then are left out.
const TIME_FOR_FILES: Duration = Duration::from_secs(10);
const CAPACITY_BYTES: u64 = 4 << 20;

type Paths = Arc<BTreeSet<String>>;

/// The files of the pull requests that have been read. They are read again only after a push or a
/// change of the base, which saves calls also where a conditional request counts as one.
pub(super) struct ChangedPaths(Mutex<unsync::Cache<Revision, Paths, BySize>>);

#[derive(PartialEq, Eq, Hash)]
struct Revision {
    pull_url: String,
    base: Option<String>,
    head: Option<String>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<Revision, Paths> for BySize {
    fn weight(&self, _: &Revision, paths: &Paths) -> u64 {
        (300 + paths.iter().map(|path| 50 + path.len()).sum::<usize>()) as u64
    }
}

impl Default for ChangedPaths {
    fn default() -> Self {
        Self(Mutex::new(unsync::Cache::with_weighter(CAPACITY_BYTES, BySize)))
    }
}

impl ChangedPaths {
    pub(super) async fn overlaps(
        &self,
        forge: &impl ForgeApi,
        FindOverlaps { repo, paths, own_branch }: &FindOverlaps,
    ) -> Fallible<Vec<Overlap>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let (state, labels) = (Some(State::Open), Vec::new());
        let query = Query { pulls: true, state, labels, since: None, limit: MAX_PULLS };
        let mut pulls = forge.list(&repo.name, &query).await?.items;
        pulls.retain(|it| it.is_from_fork || it.listed.branch.as_ref() != Some(own_branch));

        let deadline = Instant::now() + TIME_FOR_FILES;
        let overlap = |Item { listed, .. }| async move {
            let changed = self.of(forge, &repo.name, &listed, deadline).await?;
            let paths = paths.iter().filter(|it| changed.contains(*it)).unique().cloned().collect();
            Fallible::Ok(Overlap {
                pull: PullRef { number: listed.number, url: listed.url },
                paths,
            })
        };
        let mut all: Vec<_> =
            stream::iter(pulls).map(overlap).buffered(READS_AT_ONCE).try_collect().await?;
        all.retain(|overlap| !overlap.paths.is_empty());
        Ok(all)
    }

    /// Gives no paths if they cannot be read. Only a rate limit is a failure, because asking for
    /// the other pull requests would prolong it.
    async fn of(
        &self,
        forge: &impl ForgeApi,
        repo: &str,
        pull: &Listed,
        deadline: Instant,
    ) -> Fallible<Paths> {
        let Listed { url: pull_url, base, head, .. } = pull.clone();
        let revision = Revision { pull_url, base, head };
        let known = self.0.lock().get(&revision).cloned();
        if known.is_some() || Instant::now() >= deadline {
            return Ok(known.unwrap_or_default());
        }
        match timeout_at(deadline, forge.changed_paths(repo, pull, MAX_FILES_OF_A_PULL)).await {
            // An empty list is not kept, since a forge gives one while it prepares a new diff.
            Ok(Ok(paths)) if !paths.is_empty() => {
                let paths = Arc::new(BTreeSet::from_iter(paths));
                self.0.lock().insert(revision, paths.clone());
                Ok(paths)
            }
            Ok(Err(failure)) if failure.retry_after.is_some() => Err(failure),
            Ok(_) | Err(_) => Ok(Paths::default()),
        }
    }
}
