//! Finds the issues in an index that were deleted or transferred, which no list of changes shows.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, TryStreamExt, stream};
use tollgate_workflows::effect::Fallible;

use super::ForgeApi;
use super::indexes::{Indexes, with_index};

const LOOKUPS_AT_ONCE: usize = 4;
const COMPARE_EVERY: Duration = Duration::from_hours(24);
/// This file is in an index's folder. Its time is when the index was last compared with the whole
/// list.
const COMPARED: &str = "compared";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Presence {
    There,
    Gone,
    /// The forge refuses to say, as for an issue that has moved to where we may not look.
    Hidden,
}

pub(super) async fn presence(
    forge: &impl ForgeApi,
    repo: &str,
    numbers: Vec<u64>,
) -> Fallible<BTreeMap<u64, Presence>> {
    let ask = |number| async move {
        let presence = match forge.has_issue(repo, number).await {
            Ok(true) => Presence::There,
            Ok(false) => Presence::Gone,
            Err(it) if it.is_permanent() && it.outage.is_none() => Presence::Hidden,
            Err(failure) => return Err(failure),
        };
        Ok((number, presence))
    };
    stream::iter(numbers).map(ask).buffer_unordered(LOOKUPS_AT_ONCE).try_collect().await
}

pub(super) fn gone_among(found: &BTreeMap<u64, Presence>) -> Vec<u64> {
    found.iter().filter(|(_, it)| **it == Presence::Gone).map(|(number, _)| *number).collect()
}

/// If it cannot be noted, the next search only compares again.
pub(super) fn note_comparison(folder: &Path) {
    let _ = File::create(folder.join(COMPARED)).and_then(|it| it.set_modified(SystemTime::now()));
}

impl Indexes {
    /// Compares once a day, and in the background, because listing every issue can take minutes.
    pub(super) fn compare_if_due(&self, forge: &Arc<impl ForgeApi>, repo: &str) {
        let Some(folder) = forge.index_folder(repo) else { return };
        let last = fs::metadata(folder.join(COMPARED)).and_then(|about| about.modified());
        if last.is_ok_and(|last| last.elapsed().is_ok_and(|age| age < COMPARE_EVERY)) {
            return;
        }
        note_comparison(&folder);
        let (indexes, forge, repo) = (self.clone(), forge.clone(), repo.to_owned());
        tokio::spawn(async move {
            if let Err(failure) = indexes.compare(&*forge, &repo).await {
                tracing::warn!("The index of {repo} was not checked for deleted issues. {failure}");
            }
        });
    }

    /// Removes the issues that the forge no longer has, and puts back those that it has again.
    pub(super) async fn compare(&self, forge: &impl ForgeApi, repo: &str) -> Fallible<()> {
        let mut unlisted = {
            let guard = self.opened(forge, repo).await?;
            BTreeSet::from_iter(guard.iter().flat_map(|index| index.numbers()).copied())
        };
        let (mut cursor, mut missing, known) = (None, Vec::new(), unlisted.clone());
        // An index that is new, or is never kept, has nothing to compare.
        let mut more = !known.is_empty();
        while more {
            let page = forge.changed_issues(repo, cursor).await?;
            page.issues.iter().for_each(|issue| _ = unlisted.remove(&issue.number));
            missing.extend(page.issues.into_iter().filter(|issue| !known.contains(&issue.number)));
            (cursor, more) = (Some(page.cursor), page.more);
        }
        let gone = gone_among(&presence(forge, repo, Vec::from_iter(unlisted)).await?);
        let updated = with_index(self.opened(forge, repo).await?, move |index| {
            // A search may have added a later text of one meanwhile.
            missing.retain(|issue| index.numbers().binary_search(&issue.number).is_err());
            if let Some(cursor) = index.cursor() {
                index.upsert(&missing, &cursor)?;
            }
            index.remove(&gone)
        });
        updated.await.map(drop)
    }
}
