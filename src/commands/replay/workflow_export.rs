//! One workflow's records and attachments, out of an export.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use tollgate_adapters::text;
use tollgate_events::export::{self, Line};
use tollgate_events::{Digest, Record};
use tollgate_projections::{History, readable};
use tollgate_workflows::Refusal;

use crate::host::{Ask, Client};
use crate::output::{note, usage};

pub(super) struct WorkflowExport {
    pub(super) history: History,
    attachments: BTreeMap<Digest, String>,
}

/// Takes the lines of the workflow that answers to `id`.
#[derive(Default)]
struct Collector {
    id: String,
    records: Vec<Record>,
    attachments: BTreeMap<Digest, String>,
}

impl WorkflowExport {
    pub(super) async fn from_log(client: &mut Client<'_>, id: &str) -> Result<Self> {
        let (id, mut lines) = (client.find(id).await?, Vec::new());
        let mut keep = |line: serde_json::Value| {
            lines.push(line.to_string());
            Ok(())
        };
        client.ask_for_parts::<Vec<String>>(&Ask::Export(Some(id)), &mut keep).await?;
        let mut collector = Collector { id: id.to_string(), ..Collector::default() };
        for line in lines {
            collector.take(export::read(&line).map_err(|problem| anyhow!(problem))?)?;
        }
        Ok(collector.finish().ok_or(Refusal::NoSuchWorkflow)?)
    }

    /// Unlike `import`, it makes what it can of a file that is cut short or has been edited.
    pub(super) fn from_file(path: &Path, id: &str) -> Result<Self> {
        let (name, id) = (path.display(), id.trim().to_lowercase());
        let file = File::open(path).with_context(|| format!("{name} cannot be read"))?;
        let mut collector = Collector { id: id.clone(), ..Collector::default() };
        let mut lines = (1..).zip(BufReader::new(text::reader(file)).lines()).peekable();
        let (mut begun, mut ended) = (false, false);
        while let Some((number, line)) = lines.next() {
            let line =
                line.with_context(|| format!("{name} is no Tollgate export, at line {number}"))?;
            let is_last = lines.peek().is_none();
            let is_of_another = !line.contains(&id) && line.contains("\"position\"");
            let is_skipped = line.trim().is_empty() || (begun && is_of_another);
            match (!is_skipped).then(|| export::read(&line)) {
                None => {}
                Some(Ok(Line::Header)) => begun = true,
                Some(_) if !begun && !line.contains("tollgate_export") => {
                    bail!("{name} is no Tollgate export. `tollgate export` writes one.")
                }
                Some(Ok(Line::End { .. })) => ended = true,
                Some(Ok(line)) => collector.take(line)?,
                Some(Err(_)) if begun && is_last => {}
                Some(Err(problem)) => bail!("{name}, line {number}: {problem}"),
            }
        }
        if begun && !ended {
            note(format!("warning: {name} has been cut short, so records may be missing."));
        }
        collector.finish().with_context(|| format!("{name} has no workflow with the id `{id}`."))
    }

    pub(super) fn readable(&self, digest: &Digest) -> String {
        self.attachments.get(digest).map_or("(it is missing)".into(), |text| readable(text))
    }
}

impl Collector {
    fn take(&mut self, line: Line) -> Result<()> {
        match line {
            Line::Record(_, append) if append.record.workflow.answers_to(&self.id) => {
                let (record, expected) = (append.record, self.records.len() + 1);
                if self.records.first().is_some_and(|first| first.workflow != record.workflow) {
                    return Err(usage(format!("Several ids fit `{}`. Give more of it.", self.id)));
                } else if record.seq.0 as usize != expected {
                    bail!("Record {expected} of workflow {} is missing.", record.workflow);
                }
                self.records.push(record);
                let texts = append.attachments.into_iter();
                self.attachments.extend(texts.map(|text| (Digest::of(&text), text)));
            }
            Line::Damaged { workflow: Some(id), problem, .. } if id.answers_to(&self.id) => {
                bail!(problem)
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(self) -> Option<WorkflowExport> {
        Some(WorkflowExport { history: History::new(self.records)?, attachments: self.attachments })
    }
}
