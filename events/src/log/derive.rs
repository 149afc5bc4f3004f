//! Deriving every workflow's index entries by replay, after an import or an upgrade.

use std::panic::{AssertUnwindSafe, catch_unwind};

use itertools::Itertools;

use super::{Batch, Conflict, IndexEntries, LogError, Reindex, Writer, keys};
use crate::{CodecError, Record, WorkflowId};

const WORKFLOWS_PER_SYNC: usize = 512;

/// A workflow that is unreadable or refused keeps the index entries that it had.
#[derive(Default)]
pub(crate) struct Derived {
    pub(crate) workflows: u64,
    pub(crate) unreadable: Vec<LogError>,
    pub(crate) refused: Vec<(WorkflowId, Conflict)>,
}

impl Writer {
    /// Derives the index entries again if an earlier format has written them, and otherwise does
    /// nothing. If it is cut off, the next call does the rest.
    ///
    /// One broken workflow must not keep the log from opening, so it is passed over. The result
    /// says why, for each of those.
    pub fn finish_upgrade(
        &mut self,
        replay: impl Fn(&[Record]) -> Result<IndexEntries, LogError>,
    ) -> Result<Vec<String>, LogError> {
        let store = self.log().store;
        if store.get(keys::UPGRADED_FROM)?.is_none() {
            return Ok(Vec::new());
        }
        let Derived { unreadable, refused, .. } = self.derive_index_entries(|history| {
            let bug = || CodecError::Malformed("its replay has hit a bug".into()).into();
            catch_unwind(AssertUnwindSafe(|| replay(history))).unwrap_or_else(|_| Err(bug()))
        })?;
        store.commit(Batch::from([(keys::UPGRADED_FROM.into(), None)]))?;
        let refused = refused.iter().map(|(workflow, why)| format!("workflow {workflow}: {why}"));
        Ok(unreadable.iter().map(LogError::to_string).chain(refused).collect())
    }

    /// `replay` returns the index entries that a history leads to.
    pub(crate) fn derive_index_entries(
        &mut self,
        replay: impl Fn(&[Record]) -> Result<IndexEntries, LogError>,
    ) -> Result<Derived, LogError> {
        let (log, mut derived) = (self.log(), Derived::default());
        let mut change_of = |workflow| -> Result<Option<Reindex>, LogError> {
            let (history, stored) = log.indexed_history(workflow)?;
            let Some(last) = history.last().filter(|last| !last.is_tombstone()) else {
                return Ok(None);
            };
            derived.workflows += 1;
            let reindex = Reindex { workflow, seq: last.seq, index_entries: replay(&history)? };
            Ok((reindex.index_entries != stored).then_some(reindex))
        };
        for workflows in &log.workflows(None).chunks(WORKFLOWS_PER_SYNC) {
            let mut changes = Vec::new();
            for workflow in workflows {
                match change_of(workflow?) {
                    Ok(change) => changes.extend(change),
                    Err(error @ LogError::Store(_)) => return Err(error),
                    Err(damage) => derived.unreadable.push(damage),
                }
            }
            for (change, verdict) in changes.iter().zip(self.reindex(&changes)?) {
                derived.refused.extend(verdict.err().map(|conflict| (change.workflow, conflict)));
            }
        }
        Ok(derived)
    }
}
