//! Parents and children. Starting a child, cancelling it and reporting its end are work like any
//! other, so a crash loses none of them.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use tollgate_events::WorkflowId;
use tollgate_events::run::{Lineage, Origin, Person, RunEvent};
use tollgate_text::text;

use super::turn::Turn;
use super::{Ending, Live};
use crate::effect::SendInput;
use crate::{Caller, ChildEnd, Input, Start, Workflow};

const PREFIX: &str = "kin/";
/// These two are followed by the child's id.
const START: &str = "kin/start/";
const STOP: &str = "kin/stop/";
const REPORT: &str = "kin/report";

#[derive(Debug, Default)]
pub(super) struct Children {
    pub(super) lineage: Lineage,
    /// Those that have not ended.
    open: BTreeMap<WorkflowId, Child>,
    ordered: u32,
    has_reported: bool,
}

#[derive(Debug)]
struct Child {
    key: String,
    /// Its kind and its params, until it has started.
    order: Option<(String, String)>,
    is_dismissed: bool,
    /// Set for one that is launched, which counts as a child only until it has started.
    origin: Option<Origin>,
    /// It was ordered before the workflow learnt of a restore, so perhaps in the lost time too.
    predates_restore: bool,
}

pub(super) fn is_about_children(key: &str) -> bool {
    key.starts_with(PREFIX)
}

/// The child that this work is to start.
pub(super) fn child_to_start(key: &str) -> Option<WorkflowId> {
    child_in(key, START)
}

fn child_in(key: &str, prefix: &str) -> Option<WorkflowId> {
    key.strip_prefix(prefix)?.parse().ok()
}

impl Children {
    /// The workflow whose budget it shares, if it has a parent or has had a child.
    pub(super) fn root(&self, own: WorkflowId) -> Option<WorkflowId> {
        self.lineage.ancestors.first().copied().or((self.ordered > 0).then_some(own))
    }

    pub(super) fn has_children(&self) -> bool {
        !self.open.is_empty()
    }

    pub(super) fn started(&self) -> Vec<WorkflowId> {
        let started = self.open.iter().filter(|(_, child)| child.order.is_none());
        started.map(|(id, _)| *id).collect()
    }

    pub(super) fn pending(
        &self,
        has_ended: bool,
        may_report: bool,
    ) -> impl Iterator<Item = String> {
        let of_children = self.open.iter().filter_map(move |(id, child)| match child.order {
            _ if child.origin.is_none() && (has_ended || child.is_dismissed) => {
                Some(format!("{STOP}{id}"))
            }
            Some(_) => Some(format!("{START}{id}")),
            None => None,
        });
        let has_parent = !self.lineage.ancestors.is_empty();
        let reports = has_parent && has_ended && may_report && !self.has_reported;
        of_children.chain(reports.then(|| REPORT.into()))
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
        self.open.insert(id, Child { key, order, is_dismissed, origin, predates_restore });
    }

    pub(super) fn restored(&mut self) {
        self.open.values_mut().for_each(|child| child.predates_restore = true);
    }

    pub(super) fn dismiss(&mut self, id: WorkflowId) {
        self.open.entry(id).and_modify(|child| child.is_dismissed = true);
    }

    pub(super) fn forget(&mut self, id: WorkflowId) {
        self.open.remove(&id);
    }

    pub(super) fn attempt_succeeded(&mut self, key: &str) {
        self.has_reported |= key == REPORT;
        if let Some(id) = child_to_start(key) {
            self.open.entry(id).and_modify(|child| child.order = None);
            self.open.retain(|_, child| child.order.is_some() || child.origin.is_none());
        } else if let Some(id) = child_in(key, STOP) {
            self.forget(id);
        }
    }
}

impl<W: Workflow> Live<W> {
    pub(super) fn call_to_relative(&self, key: &str) -> Option<SendInput> {
        let (shared, family) = (&self.shared, &self.shared.children);
        let (to, input) = if let Some(id) = child_to_start(key) {
            let child = family.open.get(&id)?;
            let (kind, params) = child.order.as_ref()?;
            let origin = child.origin.as_ref().unwrap_or(&shared.origin).clone();
            let mut start = Start::new(kind, origin, params.parse().ok()?);
            start.thread = shared.outbox.host_thread().cloned();
            // A request that is launched later is a new one, such as a schedule's next run.
            let may_have_run = child.origin.is_none() || child.predates_restore;
            start.occurred_at = shared.restore.filter(|_| may_have_run).map(|it| it.since);
            start.caused_at = may_have_run.then_some(shared.caused_at);
            if child.origin.is_none() {
                start.lineage = family.lineage.clone();
                start.lineage.ancestors.push(shared.id);
            }
            (id, Input::Start(start))
        } else if let Some(id) = child_in(key, STOP) {
            (id, Input::Cancel(Caller { person: Person::system(), groups: Vec::new() }))
        } else {
            let cancelled_by = match shared.ending.as_ref()? {
                Ending::Completed { .. } => None,
                Ending::Cancelled { by } => Some(by),
            };
            let problem = cancelled_by.map(|by| text!(run_cancelled_by, name = &by.name));
            let is_refused = cancelled_by.is_some_and(|by| *by != Person::system());
            let end = ChildEnd { problem, is_refused, result: self.workflow.result() };
            (*family.lineage.ancestors.last()?, Input::ChildEnded { child: shared.id, end })
        };
        Some(SendInput { to, input: Box::new(input) })
    }
}

impl<W: Workflow> Turn<'_, W> {
    pub(super) fn spawn(
        &mut self,
        key: String,
        kind: &str,
        origin: Option<Origin>,
        params: &Value,
    ) {
        let shared = &self.live.shared;
        // So that it is listed after its parent, even if both start within a millisecond.
        let generations = Duration::from_millis(shared.children.lineage.ancestors.len() as u64 + 1);
        let at = self.env.now.max(shared.started_at + generations);
        let child = shared.id.child(shared.children.ordered, at);
        let (kind, params) = (kind.into(), params.to_string());
        self.emit(match origin {
            None => RunEvent::ChildOrdered { key, child, kind, params },
            Some(origin) => RunEvent::Launched { key, child, kind, origin, params },
        });
    }

    pub(super) fn dismiss(&mut self, key: &str) {
        let mut children = self.live.shared.children.open.iter();
        if let Some((id, _)) = children.find(|(_, child)| child.key == key && !child.is_dismissed) {
            self.emit(RunEvent::ChildDismissed { child: *id });
        }
    }

    pub(super) fn child_ended(&mut self, id: WorkflowId, end: &ChildEnd) {
        let Some(child) = self.live.shared.children.open.get(&id) else { return };
        let wanted = (!child.is_dismissed).then(|| child.key.clone());
        self.emit(RunEvent::ChildEnded { child: id });
        if let Some(key) = wanted {
            self.follow(|workflow, context| Some(workflow.on_child_ended(&key, end, context)));
        }
    }
}
