//! Checks that the records and the indexes agree. It can run while the log is being written.

use serde::{Deserialize, Serialize};

use super::{HistoryPage, IndexEntries, Log, LogError, keys};
use crate::record::from_bytes;
use crate::{Position, Record, Seq, Timestamp, WorkflowId};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub workflows: u64,
    pub records: u64,
    pub problems: Vec<String>,
}

impl Log {
    /// Checks the whole log. `replay` returns the index entries that a history leads to.
    pub fn audit(
        &self,
        replay: impl Fn(&[Record]) -> Result<IndexEntries, LogError>,
    ) -> Result<Audit, LogError> {
        let (_pin, last) = (self.pin(), self.durable());
        let (mut audit, mut all_counted) = (Audit::default(), true);
        for workflow in self.workflows(None) {
            let workflow = workflow?;
            let positions = self.positions_of(workflow).inspect_err(|_| all_counted = false);
            let records = positions.iter().flatten().filter(|position| **position <= last).count();
            audit.records += records as u64;
            let is_removed = matches!(positions.as_deref(), Ok([only])
                if self.record(*only).is_ok_and(|record| record.is_tombstone()));
            audit.workflows += u64::from(records > 0 && !is_removed);
            let problem = match self.audit_workflow(workflow, &replay) {
                Ok(None) => continue,
                Ok(Some(problem)) => format!("workflow {workflow}: {problem}"),
                Err(error @ LogError::Store(_)) => return Err(error),
                Err(damage @ LogError::InWorkflow { .. }) => damage.to_string(),
                Err(damage) => format!("workflow {workflow}: {damage}"),
            };
            audit.problems.push(problem);
        }
        let stored = self.positions(Position(0), last).count() as u64;
        if all_counted && stored > audit.records {
            let strays = stored - audit.records;
            audit.problems.push(format!("{strays} records belong to no workflow"));
        }
        for prefix in keys::DERIVED_INDEXES {
            for pair in self.pairs(prefix) {
                let (key, value) = pair?;
                audit.problems.extend(self.audit_index_entry(&key, value)?);
            }
        }
        Ok(audit)
    }

    fn audit_workflow(
        &self,
        workflow: WorkflowId,
        replay: impl Fn(&[Record]) -> Result<IndexEntries, LogError>,
    ) -> Result<Option<&'static str>, LogError> {
        let (history, index_entries) = self.indexed_history(workflow)?;
        let seq = history.last().map_or(Seq(0), |record| record.seq);
        if replay(&history)? != index_entries && self.is_last(workflow, seq)? {
            return Ok(Some("its stored index entries are not those that its records lead to"));
        }
        for record in &history {
            record.attachments.iter().try_for_each(|digest| self.attachment(digest).map(drop))?;
            for key in record.idempotency_keys() {
                if self.recipient(key)? != Some(workflow) {
                    return Ok(Some("an idempotency key that it took is missing from the index"));
                }
            }
        }
        for (key, value) in index_entries.batch(workflow) {
            let stored = self.store.get(&key)?;
            // An address leads to the last workflow that has taken it.
            let is_taken_over = key.starts_with(keys::ADDRESSES) && stored.is_some();
            if stored != value && !is_taken_over && self.is_last(workflow, seq)? {
                return Ok(Some("one of its index entries is missing from the index"));
            }
        }
        Ok(None)
    }

    fn audit_index_entry(&self, key: &[u8], value: Vec<u8>) -> Result<Option<String>, LogError> {
        let workflow = match key.starts_with(keys::DEADLINES) {
            true => from_bytes::<(Timestamp, WorkflowId)>(&value).map(|(_, id)| id),
            false => from_bytes(&value),
        };
        let Ok(workflow) = workflow else {
            return Ok(Some("an index entry does not decode".into()));
        };
        // A damaged history page has already been named with its workflow.
        let Ok(head) = self.head(workflow) else { return Ok(None) };
        let (seq, index_entries) = head.unwrap_or_default();
        let stale =
            !index_entries.batch(workflow).contains_key(key) && self.store.get(key)? == Some(value);
        let problem =
            format!("workflow {workflow}: the index holds an entry that it does not have");
        Ok((stale && self.is_last(workflow, seq)?).then_some(problem))
    }

    /// Whether `seq` is still the last record. If it is not, the index entries have changed too, and
    /// a difference proves nothing.
    fn is_last(&self, workflow: WorkflowId, seq: Seq) -> Result<bool, LogError> {
        let (positions, _) = self
            .value::<HistoryPage>(&keys::history_page(workflow, seq.next()))?
            .unwrap_or_default();
        Ok(positions.len() <= keys::index_in_page(seq.next()))
    }
}
