//! Parents and children. Each owes the other its messages like any other work, so a crash loses none.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use tollgate_events::WorkflowId;
use tollgate_events::run::{Lineage, Origin, Person, RunEvent};

use super::turn::Turn;
use super::{Ending, Live};
use crate::effect::{Effect, WorkflowsCall};
use crate::{Caller, ChildEnd, Cue, Input, Owed, Start, Workflow};

const PREFIX: &str = "kin/";
/// These two are followed by the child's id.
const START: &str = "kin/start/";
const STOP: &str = "kin/stop/";
const REPORT: &str = "kin/report";

#[derive(Debug, Default)]
pub(super) struct Kin {
    pub(super) lineage: Lineage,
    /// Those that have not ended.
    children: BTreeMap<WorkflowId, Child>,
    ordered: u32,
    has_reported: bool,
}

#[derive(Debug)]
struct Child {
    key: String,
    /// Its kind and its brief, until it has started.
    order: Option<(String, String)>,
    is_dismissed: bool,
    /// Of one that is launched, and so is kin only until it has started.
    origin: Option<Origin>,
    /// It was ordered before the workflow learnt of a restore, so perhaps in the lost time too.
    predates_restore: bool,
}

pub(super) fn is_kin(key: &str) -> bool {
    key.starts_with(PREFIX)
}

fn child_in(key: &str, prefix: &str) -> Option<WorkflowId> {
    key.strip_prefix(prefix)?.parse().ok()
}

impl Kin {
    /// The workflow whose budget it shares, if it has any kin.
    pub(super) fn root(&self, own: WorkflowId) -> Option<WorkflowId> {
        self.lineage.ancestors.first().copied().or((self.ordered > 0).then_some(own))
    }

    pub(super) fn has_children(&self) -> bool {
        !self.children.is_empty()
    }

    pub(super) fn children(&self) -> Vec<WorkflowId> {
        let started = self.children.iter().filter(|(_, child)| child.order.is_none());
        started.map(|(id, _)| *id).collect()
    }

    /// The child that this work was to start.
    pub(super) fn unstarted(&self, key: &str) -> Option<WorkflowId> {
        child_in(key, START)
    }

    pub(super) fn owed(&self, has_ended: bool, is_stopping: bool) -> impl Iterator<Item = Owed> {
        let of_children = self.children.iter().filter_map(move |(id, child)| match child.order {
            _ if child.origin.is_none() && (has_ended || child.is_dismissed) => {
                Some(format!("{STOP}{id}"))
            }
            Some(_) => Some(format!("{START}{id}")),
            None => None,
        });
        let has_parent = !self.lineage.ancestors.is_empty();
        let reports = has_parent && has_ended && !is_stopping && !self.has_reported;
        of_children.chain(reports.then(|| REPORT.into())).map(Owed::repeatable)
    }

    pub(super) fn order(
        &mut self,
        id: WorkflowId,
        key: String,
        order: (String, String),
        origin: Option<Origin>,
    ) {
        self.ordered += 1;
        let (order, is_dismissed, predates_restore) = (Some(order), false, false);
        self.children.insert(id, Child { key, order, is_dismissed, origin, predates_restore });
    }

    pub(super) fn restored(&mut self) {
        self.children.values_mut().for_each(|child| child.predates_restore = true);
    }

    pub(super) fn dismiss(&mut self, id: WorkflowId) {
        self.children.entry(id).and_modify(|child| child.is_dismissed = true);
    }

    pub(super) fn forget(&mut self, id: WorkflowId) {
        self.children.remove(&id);
    }

    pub(super) fn attempt_succeeded(&mut self, key: &str) {
        self.has_reported |= key == REPORT;
        if let Some(id) = child_in(key, START) {
            self.children.entry(id).and_modify(|child| child.order = None);
            self.children.retain(|_, child| child.order.is_some() || child.origin.is_none());
        } else if let Some(id) = child_in(key, STOP) {
            self.forget(id);
        }
    }
}

impl<W: Workflow> Live<W> {
    pub(super) fn kin_effect(&self, key: &str) -> Option<Effect> {
        let (shared, kin) = (&self.shared, &self.shared.kin);
        let (to, input) = if let Some(id) = child_in(key, START) {
            let child = kin.children.get(&id)?;
            let (kind, brief) = child.order.as_ref()?;
            let origin = child.origin.as_ref().unwrap_or(&shared.origin).clone();
            let mut start = Start::new(kind, origin, brief.parse().ok()?);
            start.thread = shared.outbox.house().cloned();
            // A request that is launched later is a new one, such as a schedule's next run.
            let may_have_run = child.origin.is_none() || child.predates_restore;
            start.occurred_at = shared.restore.filter(|_| may_have_run).map(|it| it.since);
            start.caused_at = may_have_run.then_some(shared.caused_at);
            if child.origin.is_none() {
                start.lineage = kin.lineage.clone();
                start.lineage.ancestors.push(shared.id);
            }
            (id, Input::Start(start))
        } else if let Some(id) = child_in(key, STOP) {
            (id, Input::Cancel(Caller { person: Person::system(), groups: Vec::new() }))
        } else {
            let problem = match shared.ending.as_ref()? {
                Ending::Completed { .. } => None,
                Ending::Cancelled { by } => Some(format!("It was cancelled by {}.", by.name)),
            };
            let is_refused =
                matches!(&shared.ending, Some(Ending::Cancelled { by }) if *by != Person::system());
            let end = ChildEnd { problem, is_refused, result: self.workflow.result() };
            (*kin.lineage.ancestors.last()?, Input::ChildEnded { child: shared.id, end })
        };
        Some(Effect::Workflows(WorkflowsCall::Send(to, Box::new(input))))
    }
}

impl<W: Workflow> Turn<'_, W> {
    pub(super) fn spawn(&mut self, key: String, kind: &str, origin: Option<Origin>, brief: &Value) {
        let shared = &self.live.shared;
        // So that it is listed after its parent, even if both start within a millisecond.
        let generations = Duration::from_millis(shared.kin.lineage.ancestors.len() as u64 + 1);
        let child = shared
            .id
            .child(shared.kin.ordered, self.moment.now.max(shared.started_at + generations));
        let (kind, brief) = (kind.into(), brief.to_string());
        self.emit(match origin {
            None => RunEvent::ChildOrdered { key, child, kind, brief },
            Some(origin) => RunEvent::Launched { key, child, kind, origin, brief },
        });
    }

    pub(super) fn dismiss(&mut self, key: &str) {
        let mut children = self.live.shared.kin.children.iter();
        if let Some((id, _)) = children.find(|(_, child)| child.key == key && !child.is_dismissed) {
            self.emit(RunEvent::ChildDismissed { child: *id });
        }
    }

    pub(super) fn child_ended(&mut self, id: WorkflowId, end: &ChildEnd) {
        let Some(child) = self.live.shared.kin.children.get(&id) else { return };
        let wanted = (!child.is_dismissed).then(|| child.key.clone());
        self.emit(RunEvent::ChildEnded { child: id });
        if let Some(key) = wanted {
            self.cue(Cue::ChildEnded { key: &key, end });
        }
    }
}
