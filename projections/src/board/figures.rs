//! Spend, decisions and pull requests, counted by day and repository.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use string_interner::DefaultStringInterner;
use tollgate_events::run::{ChoiceKind, Milestone, RunEvent};
use tollgate_events::{Timestamp, WorkflowId};
use tollgate_workflows::{BUDGET_GATE, CANCEL, REJECT, step_of};

use super::Name;
use super::row::Row;
use crate::cost::Cost;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Figures {
    /// By days since the epoch, and repository.
    pub(super) days: BTreeMap<(u64, Option<Name>), Day>,
    /// When each issue was first asked for, by repository and number.
    issues: BTreeMap<(Option<Name>, u64), Timestamp>,
    /// The same for the workflows that took over an earlier one's issue.
    inherited: BTreeMap<WorkflowId, Timestamp>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Day {
    /// By kind, step and model.
    pub(super) spend: BTreeMap<(Name, Name, Name), Cost>,
    /// By kind and gate.
    pub(super) gates: BTreeMap<(Name, Name), Decisions>,
    pub(super) repair_rounds: u64,
    pub(super) pulls_opened: u64,
    pub(super) pulls_closed: u64,
    /// For each merged pull request, from its request.
    pub(super) merged_after_s: Vec<u32>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Decisions {
    /// Of gates that can be approved: the first revisions that were approved, cancelled or replaced.
    pub(super) first: u64,
    pub(super) approved_first: u64,
    pub(super) revisions: u64,
    pub(super) choices: BTreeMap<Name, u64>,
    pub(super) waited_s: Vec<u32>,
}

impl Figures {
    /// `row` is as it was before the event.
    pub(super) fn count(
        &mut self,
        row: &Row,
        event: &RunEvent,
        at: Timestamp,
        names: &mut DefaultStringInterner,
    ) {
        let today = (at.day(), row.repo);
        let seconds_since =
            |earlier| u32::try_from(at.since(earlier).as_secs()).unwrap_or(u32::MAX);
        if let Some((key, model, cost)) = Cost::of(event) {
            let (step, model) = (names.get_or_intern(step_of(key)), names.get_or_intern(model));
            let spend = &mut self.days.entry(today).or_default().spend;
            *spend.entry((row.kind, step, model)).or_default() += cost;
        }
        match event {
            RunEvent::GateOpened { gate, revision, question, .. }
                if revision.0 > 1
                    && gate != BUDGET_GATE
                    && question.choices.iter().any(|it| it.kind == ChoiceKind::Approves) =>
            {
                let key = (row.kind, names.get_or_intern(step_of(gate)));
                let decisions = self.days.entry(today).or_default().gates.entry(key).or_default();
                decisions.revisions += 1;
                decisions.first += u64::from(revision.0 == 2);
            }
            RunEvent::GateDecided { gate, revision, choice, .. } => {
                let Some(asked) = names.get(gate).and_then(|name| row.gate(name)) else { return };
                let key = (row.kind, names.get_or_intern(step_of(gate)));
                let decisions = self.days.entry(today).or_default().gates.entry(key).or_default();
                let (ends_it, choice) =
                    ([CANCEL, REJECT].contains(&choice.as_str()), names.get_or_intern(choice));
                if let (Some(approval), 1) = (asked.approval, revision.0) {
                    decisions.first += u64::from(approval == choice || ends_it);
                    decisions.approved_first += u64::from(approval == choice);
                }
                *decisions.choices.entry(choice).or_default() += 1;
                decisions.waited_s.push(seconds_since(asked.opened_at));
            }
            RunEvent::Reached { milestone } => {
                let day = self.days.entry(today).or_default();
                match milestone {
                    Milestone::Issue(issue) => {
                        let asked_at =
                            *self.issues.entry((row.repo, issue.number)).or_insert(row.started_at);
                        if asked_at < row.started_at {
                            self.inherited.insert(row.id, asked_at);
                        }
                    }
                    Milestone::RepairRound => day.repair_rounds += 1,
                    Milestone::PullOpened(_) => day.pulls_opened += 1,
                    Milestone::PullClosed => day.pulls_closed += 1,
                    Milestone::PullMerged => {
                        let asked_at = self.inherited.remove(&row.id).unwrap_or(row.started_at);
                        day.merged_after_s.push(seconds_since(asked_at));
                    }
                }
            }
            _ => {}
        }
    }
}
