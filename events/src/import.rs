//! Filling an empty log from an export.

use std::collections::BTreeMap;
use std::io;

use crate::export::{self, Checksum, Line};
use crate::log::{Append, Conflict, IndexEntries, LogError, Writer};
use crate::{Position, Record, WorkflowId};

const RECORDS_PER_SYNC: usize = 512;
const NO_EXPORT: &str = "this is not the start of a Tollgate export";

#[derive(Debug, Default, PartialEq)]
pub struct Imported {
    pub workflows: u64,
    /// What the export marked as damaged. Such a workflow is left out whole: restored only in
    /// part, it would do again what it has already done.
    pub left_out: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("line {line}: {problem}")]
    Line { line: u64, problem: String },
    #[error("it is empty")]
    Empty,
    #[error("it has been cut short: its last line is missing")]
    CutShort,
    #[error(
        "it has been changed since it was written. If that is meant, take `sha256` out of its last line"
    )]
    Changed,
    #[error("workflow {0} cannot be restored: {1}")]
    Refused(WorkflowId, Conflict),
    #[error(transparent)]
    Log(#[from] LogError),
}

struct Import<'a> {
    writer: &'a mut Writer,
    /// Not written yet, each with the number of its line.
    pending: Vec<(u64, (Position, Append))>,
    /// The damaged workflows, with the idempotency keys of their lines that were passed over.
    damaged: BTreeMap<WorkflowId, Vec<String>>,
}

/// `replay` gives the index entries that a history leads to. After an error the log holds only a part.
pub fn import(
    writer: &mut Writer,
    lines: impl Iterator<Item = io::Result<String>>,
    replay: impl Fn(&[Record]) -> Result<IndexEntries, LogError>,
) -> Result<Imported, ImportError> {
    let mut import = Import { writer, pending: Vec::new(), damaged: BTreeMap::new() };
    let left_out = import.read(lines)?;
    import.remove_damaged()?;
    let derived = writer.derive_index_entries(replay)?;
    if let Some(damage) = derived.unreadable.into_iter().next() {
        return Err(damage.into());
    }
    if let Some((workflow, conflict)) = derived.refused.into_iter().next() {
        return Err(ImportError::Refused(workflow, conflict));
    }
    Ok(Imported { workflows: derived.workflows, left_out })
}

impl Import<'_> {
    fn read(
        &mut self,
        lines: impl Iterator<Item = io::Result<String>>,
    ) -> Result<Vec<String>, ImportError> {
        let (mut seen, mut ended, mut left_out) = (None::<u64>, false, Vec::new());
        let (mut lines, mut checksum) = ((1..).zip(lines).peekable(), Checksum::default());
        while let Some((line, text)) = lines.next() {
            let refuse = |problem: &str| ImportError::Line { line, problem: problem.into() };
            let text = text.map_err(|error| match error.kind() {
                io::ErrorKind::InvalidData if seen.is_none() => refuse(NO_EXPORT),
                _ => refuse(&error.to_string()),
            })?;
            if text.trim().is_empty() {
                continue;
            }
            let read = export::read(&text).map_err(|problem| match seen {
                None if !text.contains("tollgate_export") => refuse(NO_EXPORT),
                Some(_) if !ended && lines.peek().is_none() => ImportError::CutShort,
                _ => refuse(&problem),
            })?;
            if matches!(read, Line::Record(..) | Line::Damaged { .. }) {
                checksum.add(text.parse().unwrap_or_default());
            }
            seen = Some(match (seen, read) {
                _ if ended => return Err(refuse("it comes after the export's last line")),
                (None, Line::Header) => 0,
                (None, _) => return Err(refuse(NO_EXPORT)),
                (Some(_), Line::Header) => return Err(refuse("a second export starts here")),
                (Some(seen), Line::End { lines, sha256 }) if seen == lines => {
                    // A record that is out of order is better named by its own line.
                    self.write_pending()?;
                    if sha256.is_some_and(|sha256| sha256 != checksum.hex()) {
                        return Err(ImportError::Changed);
                    }
                    ended = true;
                    seen
                }
                (Some(seen), Line::End { lines, .. }) => {
                    let problem = format!("the export had {lines} records, but {seen} are here");
                    return Err(refuse(&problem));
                }
                (Some(seen), Line::Record(position, append)) => {
                    match self.damaged.get_mut(&append.record.workflow) {
                        Some(keys) => keys.extend(append.record.idempotency_keys().cloned()),
                        None => self.pending.push((line, (position, *append))),
                    }
                    seen + 1
                }
                (Some(seen), Line::Damaged { workflow, problem, .. }) => {
                    if let Some(workflow) = workflow {
                        self.damaged.entry(workflow).or_default();
                    }
                    left_out.push(problem);
                    seen + 1
                }
            });
            if self.pending.len() >= RECORDS_PER_SYNC {
                self.write_pending()?;
            }
        }
        match seen {
            None => Err(ImportError::Empty),
            Some(_) if ended => Ok(left_out),
            Some(_) => Err(ImportError::CutShort),
        }
    }

    fn write_pending(&mut self) -> Result<(), ImportError> {
        let (lines, appends): (Vec<_>, Vec<_>) = self.pending.drain(..).unzip();
        for (line, verdict) in lines.into_iter().zip(self.writer.restore(&appends)?) {
            verdict
                .map_err(|conflict| ImportError::Line { line, problem: conflict.to_string() })?;
        }
        Ok(())
    }

    fn remove_damaged(&mut self) -> Result<(), ImportError> {
        for (workflow, later_keys) in std::mem::take(&mut self.damaged) {
            let history = self.writer.log().history(workflow)?;
            let at = history.last().map(|record| record.at).unwrap_or_default();
            let keys = history.iter().flat_map(Record::idempotency_keys).cloned().chain(later_keys);
            for verdict in self.writer.commit(&[Append::tombstone(workflow, at, keys.collect())])? {
                verdict.map_err(|conflict| ImportError::Refused(workflow, conflict))?;
            }
        }
        Ok(())
    }
}
