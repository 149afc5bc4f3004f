//! How each criterion stands, and the verdict on the whole. The receipt, the commit status and
//! `Closes` are all read from here. None of it depends on the config, so a replay gives the same.

use tollgate_events::delivery::{Criteria, Risk};
use tollgate_events::proof::{Coverage, Criterion, NamedTest, NewTests, TestState};

use super::Delivery;
use crate::markdown::{clip, disarm_for_commit};
use crate::{Context, Text, text};

const MAX_SHORTFALL_CHARS: usize = 5_000;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Evidence<'a> {
    /// These tests fail without the change, and pass with it.
    Proven(Vec<&'a str>),
    /// These pass with the change, and do not compile or load without it.
    NeedsChange(Vec<&'a str>),
    /// These pass before and after, as the plan has said that they would.
    Kept(Vec<&'a str>),
    AgentsWord,
    /// These tests speak against it.
    Contradicted(Vec<&'a str>),
    NotMet,
    NotPlanned,
    Delivered {
        pull: u64,
    },
    Ticked,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    /// Tests show all that the plan has promised.
    Proven,
    /// Nothing speaks against it, but some of it rests on the agent's word or is not done.
    Checked,
    Unchecked {
        is_allowed: bool,
    },
    Refuted,
}

impl Verdict {
    pub(super) fn holds(self) -> bool {
        matches!(self, Self::Proven | Self::Checked | Self::Unchecked { is_allowed: true })
    }
}

impl Evidence<'_> {
    fn is_by_test(&self) -> bool {
        matches!(self, Self::Proven(_) | Self::NeedsChange(_) | Self::Kept(_))
    }

    fn is_met(&self) -> bool {
        !matches!(self, Self::Contradicted(_) | Self::NotMet | Self::NotPlanned)
    }
}

impl Delivery {
    pub(super) fn evidence(&self) -> Vec<(&Criterion, Evidence<'_>)> {
        let numbered = (1..).zip(&self.acceptance.criteria);
        numbered.map(|(number, it)| (it, self.evidence_for(number, &it.coverage))).collect()
    }

    fn evidence_for(&self, number: u32, coverage: &Coverage) -> Evidence<'_> {
        let tests = match coverage {
            Coverage::Planned { tests } => tests,
            Coverage::NotPlanned => return Evidence::NotPlanned,
            Coverage::Delivered { pull } => return Evidence::Delivered { pull: *pull },
            Coverage::Ticked => return Evidence::Ticked,
        };
        let named = self.comparison().into_iter().flat_map(|it| &it.named);
        let those = |is_wanted: &dyn Fn(&NamedTest) -> bool| {
            let own = named
                .clone()
                .filter(|test| tests.iter().any(|it| it.name == test.name) && is_wanted(test));
            Some(Vec::from_iter(own.map(|test| test.name.as_str()))).filter(|it| !it.is_empty())
        };
        let passes_after = |before: TestState| {
            those(&|test| (test.without_change, test.with_change) == (before, TestState::Passes))
        };
        let said = self.round.report.met.as_ref().map(|met| match met {
            Criteria::All => true,
            Criteria::Numbered(numbers) => numbers.contains(&number),
        });
        if let Some(unmet) = those(&|test| self.is_unmet(test)) {
            return Evidence::Contradicted(unmet);
        }
        let keeps_behaviour = tests.iter().all(|test| test.keeps_behaviour);
        let by_test = passes_after(TestState::Fails)
            .map(Evidence::Proven)
            .or_else(|| passes_after(TestState::DoesNotBuild).map(Evidence::NeedsChange))
            .or_else(|| {
                passes_after(TestState::Passes).filter(|_| keeps_behaviour).map(Evidence::Kept)
            });
        match (said, by_test) {
            (Some(false), _) | (None, None) => Evidence::NotMet,
            (_, Some(evidence)) => evidence,
            (Some(true), None) => Evidence::AgentsWord,
        }
    }

    pub(super) fn verdict(&self) -> Verdict {
        let risks = &self.round.risks;
        if risks.iter().any(refutes) {
            return Verdict::Refuted;
        }
        if self.round.results().is_none() {
            let is_allowed =
                !risks.iter().any(|it| matches!(it, Risk::NoChecks | Risk::ChecksNotRun));
            return Verdict::Unchecked { is_allowed };
        }
        let (proven, planned) = self.count_proven();
        match planned > 0 && proven == planned {
            true => Verdict::Proven,
            false => Verdict::Checked,
        }
    }

    /// How many of the criteria that this plan covers are shown by a test, and how many it covers.
    fn count_proven(&self) -> (usize, usize) {
        let all = self.evidence();
        let planned = all.iter().filter(|(it, _)| matches!(it.coverage, Coverage::Planned { .. }));
        let shown = Vec::from_iter(planned.clone().map(|(_, it)| it).filter(|it| it.is_by_test()));
        // Tests that pass anyway show that nothing is lost, and not that anything is gained.
        let gains = shown.iter().any(|it| !matches!(it, Evidence::Kept(_)));
        (if gains { shown.len() } else { 0 }, planned.count())
    }

    /// The verdict in a line that fits into a commit status.
    pub(super) fn headline(&self) -> Text {
        let (proven, count) = self.count_proven();
        let new_tests = self.comparison().map(|it| &it.new_tests);
        let verdict = match self.verdict() {
            Verdict::Refuted => return text!(verdict_refuted),
            Verdict::Unchecked { .. } => text!(verdict_unchecked),
            Verdict::Proven => text!(verdict_proven, count),
            Verdict::Checked if proven > 0 => text!(verdict_partly_proven, proven, count),
            Verdict::Checked => match new_tests {
                Some(NewTests::Fail(_)) => text!(verdict_tested),
                Some(NewTests::DoNotBuild) => text!(verdict_tests_need_it),
                Some(NewTests::Pass(_)) => text!(verdict_kept),
                Some(NewTests::None) | None => text!(verdict_checked),
            },
        };
        let open = self.evidence().iter().filter(|(_, it)| !it.is_met()).count();
        verdict.and((open > 0).then(|| text!(verdict_open, count = open)))
    }

    pub(super) fn has_failing_check(&self) -> bool {
        self.round.risks.iter().any(|risk| matches!(risk, Risk::CheckFails { .. }))
    }

    /// What keeps the pull request from closing its issue, or `None` if nothing does.
    fn unmet(&self) -> Option<Vec<Text>> {
        // Nobody has looked at these failures and let them pass.
        if self.source.group().is_some() && self.has_failing_check() {
            return Some(vec![text!(unmet_checks)]);
        }
        if self.has_unseen_text() {
            return Some(vec![text!(unmet_edited_issue)]);
        }
        if !self.round.left_out.is_empty() {
            return Some(vec![text!(unmet_left_out)]);
        }
        if self.acceptance.is_validated && self.verdict() == Verdict::Refuted {
            return Some(vec![text!(unmet_proof)]);
        }
        let all = self.evidence();
        let left = all.iter().filter(|(_, evidence)| !evidence.is_met());
        let left = Vec::from_iter(left.map(|(it, _)| Text::Markdown(it.text.clone())));
        let is_unspoken = all.is_empty() && self.round.report.met != Some(Criteria::All);
        (!left.is_empty() || is_unspoken).then_some(left)
    }

    pub(super) fn meets_the_issue(&self) -> bool {
        self.unmet().is_none()
    }

    /// What is not met, made safe for a forge.
    pub(super) fn shortfall(&self, context: &Context) -> Option<Text> {
        self.unmet().map(|left| match left.is_empty() {
            true => text!(unmet_all),
            false => {
                let list = context.language().markdown(&Text::bullets(left));
                let list = disarm_for_commit(&clip(&list, MAX_SHORTFALL_CHARS));
                Text::paragraphs([text!(unmet_some), Text::Markdown(list)])
            }
        })
    }

    /// The criteria as the next part finds them. Nothing counts as met in a refuted change.
    pub(super) fn criteria_after_merge(&self, pull: u64) -> Vec<Criterion> {
        let holds = self.verdict() != Verdict::Refuted;
        let after = |(it, evidence): (&Criterion, Evidence)| {
            let coverage = match &it.coverage {
                Coverage::Planned { .. } if holds && evidence.is_met() => {
                    Coverage::Delivered { pull }
                }
                Coverage::Planned { .. } => Coverage::NotPlanned,
                Coverage::NotPlanned | Coverage::Delivered { .. } | Coverage::Ticked => {
                    it.coverage.clone()
                }
            };
            Criterion { text: it.text.clone(), coverage }
        };
        self.evidence().into_iter().map(after).collect()
    }
}

/// Whether it speaks against the change, and does not only ask for a closer look.
fn refutes(risk: &Risk) -> bool {
    match risk {
        Risk::CheckFails { .. }
        | Risk::AgentReportsFailure { .. }
        | Risk::FilesLeftOut(_)
        | Risk::NewTestsPassOnBase(_)
        | Risk::OldTestsBroken(_)
        | Risk::OldTestsNotRun(_)
        | Risk::ApprovedTestsUnmet(_)
        | Risk::RemovedInRepair { .. }
        | Risk::TestDisputed { .. } => true,
        Risk::TooManyFiles { .. }
        | Risk::TooManyLines { .. }
        | Risk::BinaryFiles(_)
        | Risk::SensitivePaths(_)
        | Risk::UnplannedFiles(_)
        | Risk::CheckConfigChanged(_)
        | Risk::NoChecks
        | Risk::ChecksNotRun => false,
    }
}
