//! A row for each workflow.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tollgate_events::log::{Log, LogError};
use tollgate_events::run::{Place, RunEvent, Status};
use tollgate_events::{Family, Money, Position, Record, Timestamp, WorkflowId};

#[derive(Debug, Default, PartialEq)]
pub struct Table {
    rows: BTreeMap<WorkflowId, Row>,
    damaged: Vec<String>,
    set_aside: BTreeSet<WorkflowId>,
    read_to: Position,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub id: WorkflowId,
    pub kind: String,
    pub status: Status,
    pub step: String,
    pub title: String,
    pub repo: Option<String>,
    pub requester: String,
    /// `None` at a terminal.
    pub channel: Option<String>,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    /// What it ended with.
    pub link: Option<String>,
    /// `None` if the cost of any call is unknown.
    pub cost_micro_usd: Option<Money>,
}

impl Table {
    /// Reads on to the durable position. A damaged record is noted, and its workflow's row says so.
    pub fn catch_up(&mut self, log: &Log) -> Result<(), LogError> {
        let (_pin, durable) = (log.pin(), log.durable());
        for position in log.positions(self.read_to, durable) {
            self.read_to = position?;
            match log.record(self.read_to).and_then(|record| self.apply(&record)) {
                Err(error @ LogError::Store(_)) => return Err(error),
                Err(damage @ LogError::InWorkflow { workflow, .. }) => {
                    self.set_aside(workflow, damage.to_string())
                }
                Err(damage) => self.damaged.push(damage.to_string()),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    /// Oldest first.
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = &Row> {
        self.rows.values()
    }

    pub fn damaged(&self) -> &[String] {
        &self.damaged
    }

    /// Only the first reason for a workflow is kept.
    pub fn set_aside(&mut self, workflow: WorkflowId, reason: String) {
        if self.set_aside.insert(workflow) {
            self.damaged.push(reason);
        }
        if let Some(row) = self.rows.get_mut(&workflow) {
            (row.status, row.step) = (Status::Failed, "set aside".into());
        }
    }

    fn apply(&mut self, record: &Record) -> Result<(), LogError> {
        if record.is_tombstone() {
            self.rows.remove(&record.workflow);
        }
        if self.set_aside.contains(&record.workflow) {
            return Ok(());
        }
        for stored in &record.events {
            let event =
                RunEvent::decode(stored).map_err(|cause| LogError::in_record(record, cause))?;
            if let Some(RunEvent::Started { origin }) = event {
                let row = Row {
                    id: record.workflow,
                    kind: record.kind.clone(),
                    status: Status::Running,
                    step: String::new(),
                    title: String::new(),
                    repo: origin.repo.map(|repo| repo.name),
                    requester: origin.person.name,
                    channel: if let Place::Chat { channel } = origin.place {
                        Some(channel)
                    } else {
                        None
                    },
                    started_at: record.at,
                    updated_at: record.at,
                    link: None,
                    cost_micro_usd: Some(Money(0)),
                };
                self.rows.insert(record.workflow, row);
                continue;
            }
            let Some(row) = self.rows.get_mut(&record.workflow) else { continue };
            row.updated_at = record.at;
            match event {
                Some(RunEvent::Progressed { title, step, status }) => {
                    (row.title, row.step, row.status) = (title, step, status)
                }
                Some(RunEvent::Completed { link, .. }) => row.link = link,
                Some(RunEvent::ModelCalled { usage, .. } | RunEvent::Spent { usage, .. }) => {
                    row.cost_micro_usd =
                        row.cost_micro_usd.zip(usage.cost).map(|(sum, cost)| sum + cost);
                }
                _ => {}
            }
        }
        Ok(())
    }
}
