//! The projection of the whole log: a small row for each workflow, and figures by day.
//!
//! It is a pure fold. When its fields or their meaning change, raise [`VERSION`]. Titles and steps
//! are kept in English, so one that an older release stored as a sentence equals today's message.

mod counts;
mod figures;
mod listing;
mod row;
mod stats;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use string_interner::DefaultStringInterner;
use tollgate_events::log::{Log, LogError};
use tollgate_events::run::{RunEvent, Status};
use tollgate_events::{Family, Position, Record, Timestamp, WorkflowId};

use figures::Figures;
pub(crate) use listing::Page;
pub use listing::{Filter, Item, Role, Wait};
use row::Row;
pub(crate) use stats::{Stats, Window};

/// A checkpoint of another version is thrown away, and the board is rebuilt from the log.
pub(crate) const VERSION: u32 = 4;

/// A text in [`Board::names`]. Rows hold these, which keeps them small.
type Name = string_interner::DefaultSymbol;

#[derive(Default, Serialize, Deserialize)]
pub struct Board {
    read_to: Position,
    /// The workflow and time of the record at `read_to`, by which a checkpoint knows its log.
    last_record: Option<(WorkflowId, Timestamp)>,
    names: DefaultStringInterner,
    /// They are sorted by id.
    rows: Vec<Row>,
    /// Maps each child to its parent.
    parents: BTreeMap<WorkflowId, WorkflowId>,
    figures: Figures,
    /// The names of those who have decided something, by id.
    deciders: BTreeMap<String, String>,
    /// The first damage in each workflow.
    damaged: BTreeMap<WorkflowId, String>,
    stray_damage: Vec<String>,
    /// How many workflows have gone from the rows but still count in the figures.
    pub(crate) removed: u64,
    /// The workflows that the running process has set aside.
    #[serde(skip)]
    pub(crate) aside: BTreeMap<WorkflowId, String>,
    /// Counting reuses this, because a new one would stay with the allocator of each thread.
    #[serde(skip)]
    scratch: RefCell<Vec<counts::PersonCounts>>,
}

impl Board {
    /// Reads on to the durable position. A damaged record is noted, and its workflow's row says so.
    pub fn catch_up(&mut self, log: &Log) -> Result<(), LogError> {
        let (last, mut gone) = (log.durable(), Vec::new());
        let outcome = self.read_up_to(last, log, &mut gone);
        if !gone.is_empty() {
            gone.sort();
            self.rows.retain(|row| gone.binary_search(&row.id).is_err());
            self.damaged.retain(|id, _| gone.binary_search(id).is_err());
            self.removed += gone.len() as u64;
        }
        outcome
    }

    pub fn position(&self) -> Position {
        self.read_to
    }

    /// Oldest first.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = WorkflowId> + ExactSizeIterator {
        self.rows.iter().map(|row| row.id)
    }

    /// What is wrong with each workflow that cannot be run, and with records that belong to none.
    pub fn troubles(&self) -> Vec<String> {
        let aside = self.aside.iter().filter(|(id, _)| !self.damaged.contains_key(id));
        let of_workflows = self.damaged.iter().chain(aside).map(|(_, reason)| reason);
        of_workflows.chain(&self.stray_damage).cloned().collect()
    }

    /// Whether it was made from this log, and not from one that a backup has replaced.
    pub(crate) fn belongs_to(&self, log: &Log) -> bool {
        let is_last = |record: Record| self.last_record == Some((record.workflow, record.at));
        self.read_to <= log.durable() && log.record(self.read_to).is_ok_and(is_last)
    }

    fn read_up_to(
        &mut self,
        last: Position,
        log: &Log,
        gone: &mut Vec<WorkflowId>,
    ) -> Result<(), LogError> {
        while self.read_to < last {
            let page = log.records(self.read_to)?;
            if page.is_empty() {
                break;
            }
            for (position, record) in page {
                self.read_to = position;
                match record.and_then(|record| self.apply(&record, gone)) {
                    Err(damage @ LogError::InWorkflow { workflow, .. }) => {
                        self.damaged.entry(workflow).or_insert_with(|| damage.to_string());
                    }
                    Err(damage) => self.stray_damage.push(damage.to_string()),
                    Ok(()) => {}
                }
            }
        }
        Ok(())
    }

    fn apply(&mut self, record: &Record, gone: &mut Vec<WorkflowId>) -> Result<(), LogError> {
        let (id, at) = (record.workflow, record.at);
        self.last_record = Some((id, at));
        let mut index = self.index(id);
        if record.is_tombstone() {
            gone.extend((index.is_ok() || self.damaged.contains_key(&id)).then_some(id));
        }
        if self.damaged.contains_key(&id) {
            let is_cancel =
                |it| matches!(RunEvent::decode(it), Ok(Some(RunEvent::Cancelled { .. })));
            if !record.events.iter().any(is_cancel) {
                return Ok(());
            }
            // Nobody has to act on it any more. `verify` still names the damage.
            self.damaged.remove(&id);
        }
        for stored in &record.events {
            let event = RunEvent::decode(stored).map_err(|it| LogError::in_record(record, it))?;
            match (event, index) {
                (Some(RunEvent::Started { origin }), Err(place)) => {
                    self.rows.insert(place, Row::new(record, &origin, &mut self.names));
                    index = Ok(place);
                }
                (Some(RunEvent::Descended { lineage }), _) => {
                    self.parents.extend(lineage.ancestors.last().map(|parent| (id, *parent)));
                }
                (Some(event), Ok(index)) => {
                    let row = &mut self.rows[index];
                    if let RunEvent::GateDecided { by, .. } = &event
                        && row.is_for_approvers()
                    {
                        self.deciders.insert(by.id.clone(), by.name.clone());
                    }
                    self.figures.count(row, &event, at, &mut self.names);
                    row.apply(&event, self.read_to, at, &mut self.names);
                }
                _ => {}
            }
        }
        if let Ok(index) = index {
            self.rows[index].updated_at = at;
        }
        Ok(())
    }

    fn index(&self, id: WorkflowId) -> Result<usize, usize> {
        self.rows.binary_search_by_key(&id, |row| row.id)
    }

    fn text(&self, name: Name) -> &str {
        self.names.resolve(name).unwrap_or_default()
    }

    fn trouble(&self, row: &Row) -> Option<&String> {
        self.damaged.get(&row.id).or_else(|| self.aside.get(&row.id))
    }

    fn status(&self, row: &Row) -> Status {
        if self.trouble(row).is_some() { Status::Failed } else { row.status }
    }
}
