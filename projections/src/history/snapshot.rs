//! A workflow as it stood after one of its records.

use std::collections::BTreeMap;

use json_patch::PatchOperation;
use serde::Serialize;
use serde_json::Value;
use tollgate_events::log::LogError;
use tollgate_events::{Seq, Timestamp};
use tollgate_workflows::{Inspection, Step, StepState, step_of};
use utoipa::ToSchema;

use super::{History, TimelineEntry};
use crate::cost::Cost;

#[derive(Debug, Serialize, ToSchema)]
pub struct Snapshot {
    pub record: TimelineEntry,
    /// Its shape follows the code, and can differ between releases.
    pub state: Value,
    /// What this record did to the state.
    pub changes: Vec<Change>,
    /// The keys of the work that was then pending.
    #[serde(rename = "owed")]
    pub pending: Vec<String>,
    /// When it would next act by itself.
    #[schema(value_type = Option<u64>)]
    pub deadline: Option<Timestamp>,
    pub steps: Vec<Node>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Change {
    /// A JSON Pointer into the state.
    pub path: String,
    pub before: Value,
    pub after: Value,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Node {
    pub name: String,
    /// The steps that lead to it. They come earlier in the list.
    pub after: Vec<String>,
    /// `pending`, `skipped`, or a workflow's status.
    #[schema(value_type = String)]
    pub status: StepState,
    pub cost: Cost,
}

impl History {
    /// `None` if there is no such record.
    pub fn snapshot(&self, seq: Seq) -> Result<Option<Snapshot>, LogError> {
        let inspect = |seq| Ok::<_, LogError>(self.replay(seq)?.and_then(|it| it.inspect()));
        let Some(Inspection { state, pending, deadline, steps }) = inspect(seq)? else {
            return Ok(None);
        };
        let before = inspect(Seq(seq.0 - 1))?.map_or(serde_json::json!({}), |it| it.state);
        let mut costs = BTreeMap::<_, Cost>::new();
        for (_, event) in self.shared(seq)? {
            if let Some((key, _, cost)) = Cost::of(&event) {
                *costs.entry(step_of(key).to_owned()).or_default() += cost;
            }
        }
        let node = |Step { name, after, state, work }| {
            let mut cost = Cost::default();
            work.iter().filter_map(|key| costs.get(key)).for_each(|more| cost += *more);
            Node { name, after, status: state, cost }
        };
        Ok(Some(Snapshot {
            record: TimelineEntry::of(&self.0[seq.0 as usize - 1])?,
            changes: changes(&before, &state),
            state,
            pending: pending.into_iter().map(|effect| effect.key).collect(),
            deadline,
            steps: steps.into_iter().map(node).collect(),
        }))
    }
}

fn changes(before: &Value, after: &Value) -> Vec<Change> {
    let mut state = before.clone();
    let change = |operation: PatchOperation| {
        let path = operation.path().to_string();
        let before = state.pointer(&path).cloned().unwrap_or_default();
        let after = match &operation {
            PatchOperation::Add(added) => added.value.clone(),
            PatchOperation::Replace(replaced) => replaced.value.clone(),
            _ => Value::Null,
        };
        // A path into a list counts from after the operations before it.
        let _ = json_patch::patch(&mut state, &[operation]);
        Change { path, before, after }
    };
    json_patch::diff(before, after).0.into_iter().map(change).collect()
}
