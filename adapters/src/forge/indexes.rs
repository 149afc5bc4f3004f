//! Each repository's text index, brought up to date before every search.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard};
use tollgate_events::forge::{Candidate, IssueRef};
use tollgate_workflows::effect::{Failure, Fallible, FindSimilar};
use tollgate_workflows::text;

use super::deletions::{Presence, gone_among, note_comparison, presence};
use super::{Changes, ForgeApi, blocking};
use crate::search::{Hit, IssueIndex, LIKELY, SearchError};

/// A commit for every page would make a first sync slow, and one at the end would lose it all to
/// a rate limit.
const ISSUES_PER_COMMIT: usize = 1_000;

type Guard = OwnedMutexGuard<Option<IssueIndex>>;
type Slot = Arc<Mutex<Option<IssueIndex>>>;

#[derive(Clone, Default)]
pub(super) struct Indexes(Arc<Mutex<BTreeMap<String, Slot>>>);

impl Indexes {
    /// No listing shows that an issue was deleted, so the forge is asked about each hit.
    pub(super) async fn shortlist(
        &self,
        forge: &impl ForgeApi,
        call: &FindSimilar,
    ) -> Fallible<Vec<Candidate>> {
        let (repo, limit, mut asked) = (&call.repo.name, call.limit, BTreeMap::new());
        loop {
            let (title, body) = (call.title.clone(), call.body.clone());
            let search = move |index: &mut IssueIndex| index.shortlist(&title, &body, limit);
            let (_, hits) = with_index(self.refreshed(forge, repo).await?, search).await?;
            if forge.index_folder(repo).is_none() {
                return Ok(hits.into_iter().map(candidate).collect());
            }
            let unasked = hits.iter().map(|hit| hit.number).filter(|it| !asked.contains_key(it));
            let found = presence(forge, repo, unasked.collect()).await?;
            let gone = gone_among(&found);
            asked.extend(found);
            if gone.is_empty() {
                let is_there = |hit: &Hit| asked.get(&hit.number) == Some(&Presence::There);
                return Ok(hits.into_iter().filter(is_there).map(candidate).collect());
            }
            with_index(self.opened(forge, repo).await?, move |index| index.remove(&gone)).await?;
        }
    }

    /// Opens the index, and adds the issues that have changed since it was last used.
    pub(super) async fn refreshed(&self, forge: &impl ForgeApi, repo: &str) -> Fallible<Guard> {
        let mut guard = self.opened(forge, repo).await?;
        let (mut cursor, mut pending) = (guard.as_ref().and_then(IssueIndex::cursor), Vec::new());
        loop {
            let Changes { issues, cursor: next, more } = forge.changed_issues(repo, cursor).await?;
            pending.extend(issues);
            cursor = Some(next.clone());
            if !more || pending.len() >= ISSUES_PER_COMMIT {
                let issues = std::mem::take(&mut pending);
                (guard, ()) = with_index(guard, move |index| index.upsert(&issues, &next)).await?;
            }
            if !more {
                return Ok(guard);
            }
        }
    }

    pub(super) async fn opened(&self, forge: &impl ForgeApi, repo: &str) -> Fallible<Guard> {
        let slot = self.0.lock().await.entry(repo.into()).or_default().clone();
        let (mut guard, folder) = (slot.lock_owned().await, forge.index_folder(repo));
        blocking(move || {
            let index = match (guard.take(), folder) {
                (Some(index), Some(_)) => Ok(index),
                (None, Some(folder)) => IssueIndex::open(&folder).inspect(|index| {
                    // A new index lists every issue, which is as good as a comparison.
                    if index.cursor().is_none() {
                        note_comparison(&folder);
                    }
                }),
                (_, None) => IssueIndex::in_memory(),
            };
            *guard = Some(index.map_err(failed)?);
            Ok(guard)
        })
        .await
    }
}

/// The guard goes into the blocking call, so a cancelled attempt keeps the index locked until that
/// call ends. The slot is empty meanwhile: after an error the index is opened anew.
pub(super) async fn with_index<T: Send + 'static>(
    mut guard: Guard,
    work: impl FnOnce(&mut IssueIndex) -> Result<T, SearchError> + Send + 'static,
) -> Fallible<(Guard, T)> {
    blocking(move || {
        let mut index = guard.take().ok_or_else(|| Failure::unknown(text!(forge_index_closed)))?;
        let done = work(&mut index).map_err(failed)?;
        *guard = Some(index);
        Ok((guard, done))
    })
    .await
}

fn candidate(Hit { number, title, excerpt, url, open, similarity }: Hit) -> Candidate {
    let issue = IssueRef { number, url };
    Candidate { issue, title, excerpt, open, likely: similarity >= LIKELY }
}

fn failed(error: SearchError) -> Failure {
    Failure::permanent(error.text())
}
