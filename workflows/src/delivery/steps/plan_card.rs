//! What a plan's card says beside the plan: its tests, what it leaves out, and where the work goes.

use itertools::chain;
use tollgate_events::delivery::Member;
use tollgate_events::proof::{Coverage, Criterion, PlannedTest, TestResult, TestState};

use super::validate::edited_files;
use crate::delivery::steps::reread::unread_remark;
use crate::delivery::{ChangeKind, Delivery, PlanDraft, named};
use crate::{Context, Text, text};

impl Delivery {
    pub(super) fn remarks(
        &self,
        draft: &PlanDraft,
        criteria: &[Criterion],
        context: &Context,
    ) -> Vec<Text> {
        let worktree = self.worktree.as_ref();
        let wanted = self.wanted_branch(&context.policy.of(&self.repo));
        let taken = wanted.filter(|wanted| worktree.is_some_and(|it| it.branch != *wanted));
        let link = |it: &Member| Text::link(format!("#{}", it.issue.at.number), &it.issue.at.url);
        let is_partial = criteria.iter().any(|it| it.coverage == Coverage::NotPlanned);
        let rows = Text::bullets(criteria.iter().map(|it| self.row(it, draft)));
        let remarks = [
            (!rows.is_empty()).then_some(rows),
            Some(self.tests_remark(draft, context)),
            is_partial.then(|| text!(plan_is_partial)),
            worktree.map(|it| text!(plan_branch, branch = &it.branch, base = &it.base)),
            match self.lost_pull() {
                Some(lost) => Some(text!(plan_takes_over, pull = named(&lost.at))),
                None => taken
                    .filter(|_| self.acceptance.earlier.is_none())
                    .map(|branch| text!(plan_branch_taken, branch)),
            },
            self.source
                .group()
                .map(|it| text!(plan_from_triage, issues = Text::commas(it.planned().map(link)))),
            self.lacks_files(draft, context).then(|| text!(plan_lists_no_files)),
            self.detected_remark(context),
            unread_remark(&self.issue_state.unread),
        ];
        remarks.into_iter().flatten().collect()
    }

    fn row(&self, Criterion { text, coverage }: &Criterion, draft: &PlanDraft) -> Text {
        let test = |PlannedTest { name, .. }: &PlannedTest| {
            let mut tried = draft.trial.iter().flat_map(|trial| &trial.named);
            let result = tried.find(|(its_name, _)| its_name == name).map(|(_, result)| result);
            text!(plan_test_is, test = Text::code(name), state = self.state_today(result, draft))
        };
        let evidence = match coverage {
            Coverage::Planned { tests } if tests.is_empty() => text!(plan_no_test),
            Coverage::Planned { tests } => Text::commas(tests.iter().map(test)),
            Coverage::NotPlanned => text!(plan_not_covered),
            Coverage::Delivered { pull } => text!(evidence_delivered, number = pull),
            Coverage::Ticked => text!(evidence_ticked),
        };
        text!(plan_criterion, criterion = Text::Markdown(text.clone()), evidence)
    }

    fn state_today(&self, result: Option<&TestResult>, draft: &PlanDraft) -> Text {
        let Some(result) = result else { return text!(today_untried) };
        if let Some(why) = self.why_broken(&draft.plan, result) {
            return text!(today_broken, why);
        }
        match result.state {
            TestState::Fails => text!(today_fails),
            TestState::DoesNotBuild => text!(today_does_not_build),
            TestState::Passes => text!(today_passes),
            TestState::Flaky => text!(today_flaky),
            TestState::NotRun => text!(today_not_run),
            TestState::NotFound => text!(today_not_found),
            TestState::Unknown => text!(today_unknown),
        }
    }

    fn tests_remark(&self, draft: &PlanDraft, context: &Context) -> Text {
        let (kind, trial) = (self.kind(&context.policy.of(&self.repo)), draft.trial.as_ref());
        if draft.plan.tests.is_empty() {
            return match (&draft.refusal, kind) {
                (Some(refusal), _) => text!(plan_tests_refused).and(refusal),
                (None, _) if trial.is_some() => text!(plan_has_old_tests),
                (None, Some(ChangeKind::Docs)) => text!(plan_docs_have_no_tests),
                (None, _) if self.changes_behaviour(context) => text!(plan_has_no_tests),
                (None, _) => text!(plan_keeps_behaviour),
            };
        }
        let together = trial.and_then(|it| it.together.as_ref());
        let is_unnamed = trial.is_none_or(|it| it.named.is_empty());
        let passes = together.is_some_and(|it| it.state == TestState::Passes);
        let edited = edited_files(&draft.plan);
        Text::sentences(chain!(
            [text!(plan_binds_tests)],
            is_unnamed
                .then(|| text!(plan_tests_together, state = self.state_today(together, draft))),
            passes.then(|| match self.changes_behaviour(context) {
                true => text!(plan_tests_prove_nothing),
                false => text!(plan_keeps_behaviour),
            }),
            trial.filter(|it| it.is_by_exit_status).map(|_| text!(by_exit_status)),
            (!edited.is_empty()).then(|| text!(plan_edits_old_tests, paths = edited)),
        ))
    }
}
