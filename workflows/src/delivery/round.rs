//! One round of work: its commit, and what the host has seen of it.

use std::collections::BTreeSet;

use serde::Serialize;
use tollgate_events::delivery::{AgentReport, BaseMerge, Risk};
use tollgate_events::proof::{Proof, SomeTests};
use tollgate_events::worktree::{Change, CheckResult};

use crate::effect::{BeforeRepair, Concern};

const MAX_REPAIRS_KEPT: usize = 20;

/// The work since the plan was approved, or since the pull request was last at rest.
#[derive(Debug, Default, Serialize)]
pub(super) struct Round {
    /// What a follow-up is for. The first round has only the plan.
    pub(super) task: Option<String>,
    pub(super) change: Option<Change>,
    pub(super) report: AgentReport,
    /// The commit that the checks last ran on, and their results.
    pub(super) checked: Option<(String, Vec<CheckResult>)>,
    pub(super) repairs: u32,
    /// A person has asked for the checks alone, so a failure goes back to them.
    pub(super) is_recheck: bool,
    pub(super) risks: Vec<Risk>,
    /// Changed files that the commit lacks.
    pub(super) left_out: Vec<String>,
    /// The old paths of the files that the branch moves.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) moved: BTreeSet<String>,
    #[serde(skip)]
    pub(super) observed: Observations,
    #[serde(skip)]
    pub(super) cause: Cause,
    /// The number of the last statement that the agent had before this round.
    #[serde(skip)]
    pub(super) heard_before: u32,
    #[serde(skip)]
    pub(super) merge: Option<BaseMerge>,
    /// The paths at which the work conflicts with the base.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) conflicts: Vec<String>,
}

/// Why a round has started. Of several causes, the first of these counts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Cause {
    #[default]
    People,
    Ci,
    Conflict,
}

impl Cause {
    pub(super) fn of(concerns: &[String]) -> Self {
        let is = |id: &String, start: fn(&str) -> String| id.starts_with(&start(""));
        match concerns {
            [] => Self::People,
            all if all.iter().all(|id| is(id, Concern::conflict_id)) => Self::Conflict,
            all if all.iter().all(|id| is(id, Concern::conflict_id) || is(id, Concern::ci_id)) => {
                Self::Ci
            }
            _ => Self::People,
        }
    }
}

/// What the host has seen of the work, beside the exit status of each check.
#[derive(Debug, Default)]
pub(super) struct Observations {
    /// Of the commit that the checks last ran on.
    pub(super) proof: Option<Proof>,
    /// Each failed check that an agent was sent to repair, with its failing tests.
    pub(super) repaired: Vec<(String, SomeTests)>,
    /// Since the last push.
    pub(super) before_repair: Option<BeforeRepair>,
    /// The files in which the host has put approved tests back.
    pub(super) restored: BTreeSet<String>,
    pub(super) dispute: Option<String>,
}

impl Round {
    pub(super) fn commit(&self) -> Option<String> {
        self.change.as_ref().map(|change| change.commit.clone())
    }

    /// The results of the checks on the round's latest commit.
    pub(super) fn results(&self) -> Option<&[CheckResult]> {
        let (commit, results) = self.checked.as_ref()?;
        (*commit == self.change.as_ref()?.commit).then_some(results)
    }

    /// The proof of the round's latest commit.
    pub(super) fn proof(&self) -> Option<&Proof> {
        self.results().and(self.observed.proof.as_ref())
    }

    /// The same commit may stand for something else under other tests and criteria.
    pub(super) fn start_on_new_plan(&mut self) {
        (self.repairs, self.report.met) = (0, None);
        if self.observed.proof.is_some() {
            self.checked = None;
        }
        self.forget_failures();
    }

    pub(super) fn forget_failures(&mut self) {
        self.observed.before_repair = None;
    }

    /// To call as a repair starts.
    pub(super) fn note_failures(&mut self) {
        let (Some(proof), Some(commit)) = (self.proof().cloned(), self.commit()) else { return };
        let failed = self.results().into_iter().flatten().filter(|result| !result.passed);
        let failed = Vec::from_iter(failed.map(|result| result.command.clone()));
        let count = proof.failures.iter().map(|it| it.tests.count()).chain(proof.passed).sum();
        let before = self.observed.before_repair.get_or_insert_default();
        (before.commit, before.checks, before.count) =
            (commit, Vec::new(), before.count.max(count));
        for command in failed {
            let found = proof.failures.iter().find(|it| it.command == command);
            if found.is_some_and(|it| it.on_base_too) {
                continue;
            }
            let entry = (command, found.map(|it| it.tests.clone()).unwrap_or_default());
            before.checks.push(entry.0.clone());
            before.tests.extend(entry.1.named.iter().cloned());
            if !self.observed.repaired.contains(&entry)
                && self.observed.repaired.len() < MAX_REPAIRS_KEPT
            {
                self.observed.repaired.push(entry);
            }
        }
    }
}
