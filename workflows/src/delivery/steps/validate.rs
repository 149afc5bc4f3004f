//! What the host finds out about a plan before a person sees it: whether it can be read, and what
//! its tests do on the base.

use itertools::{Itertools, chain};
use tollgate_events::delivery::DeliveryEvent as Event;
use tollgate_events::proof::{Coverage, Criterion, FailureCause, TestFile, TestResult, TestState};

use super::checks::for_agent;
use crate::delivery::plan::{self, Announcements, Reading};
use crate::delivery::{
    Activity, ChangeKind, Command, Commands, Delivery, PlanDraft, has_identifier, import_lines,
};
use crate::effect::{Plan, PlannedTests, TrialCall, TryTests};
use crate::markdown::{end_of, visible};
use crate::{Context, Text, record, text};

/// How often one draft goes back to the agent. After that, the card says what is wrong with it.
const MAX_RETURNS: usize = 2;
const MAX_OUTPUT_CHARS: usize = 2_000;

impl Delivery {
    pub(in crate::delivery) fn next_for_draft(&self, context: &Context) -> Commands {
        let Some(draft) = &self.draft else { return Vec::new() };
        if context.discussion.has_waiting() {
            return record(Event::MessagesTaken {});
        }
        let reading = self.read_draft(draft, context);
        let has_tests = !draft.plan.tests.is_empty() || !named_tests(&reading.criteria).is_empty();
        if has_tests && draft.trial.is_none() && !self.work(context).checks.is_empty() {
            return record(Event::TrialOrdered {});
        }
        let faults = self.faults(draft, &reading, context);
        if !faults.is_empty() && draft.returns < MAX_RETURNS && !draft.is_repeated {
            let task = for_agent(&Text::paragraphs(faults));
            return vec![Command::Record(Event::PlanReturned { task })];
        }
        match self.needs_gate() && !self.drafted_files().is_empty() {
            true => record(Event::OverlapsSought {}),
            false => self.propose(&[], context),
        }
    }

    pub(in crate::delivery) fn try_tests(&self) -> Activity<'_> {
        Activity::new(
            |context| {
                let draft = self.draft.as_ref()?;
                let criteria = self.read_draft(draft, context).criteria;
                let trial = TrialCall {
                    tests: self.planned_tests(&draft.plan, &criteria, context),
                    checks: self.work(context).checks,
                    time_limit: context.policy.delivery.check_time,
                };
                Some(TryTests { worktree: self.worktree(context), trial })
            },
            |trial, _| Ok(record(Event::TestsTried { trial })),
        )
    }

    pub(super) fn planned_tests(
        &self,
        plan: &Plan,
        criteria: &[Criterion],
        context: &Context,
    ) -> PlannedTests {
        let test_files = self.work(context).risk.tests.patterns();
        PlannedTests { test_files, written: plan.tests.clone(), named: named_tests(criteria) }
    }

    pub(super) fn read_draft(&self, draft: &PlanDraft, context: &Context) -> Reading {
        plan::read_criteria(
            &draft.plan.text,
            self.wanted_criteria(),
            !self.changes_behaviour(context),
        )
    }

    /// Only then must a test fail without the change.
    pub(in crate::delivery) fn changes_behaviour(&self, context: &Context) -> bool {
        let kind = self.kind(&context.policy.of(&self.repo));
        matches!(kind, Some(ChangeKind::Fix | ChangeKind::Feat))
    }

    /// The issues' own criteria, and those of an earlier part.
    pub(in crate::delivery) fn wanted_criteria(&self) -> Vec<Criterion> {
        let earlier = self.acceptance.earlier.iter().flat_map(|it| &it.criteria);
        let as_it_stands = |own: Criterion| {
            let known = earlier.clone().find(|it| it.text == own.text);
            known.filter(|it| it.coverage != Coverage::NotPlanned).cloned().unwrap_or(own)
        };
        let own = self.issue_texts().into_iter().flat_map(|(_, body)| plan::wanted_by(body));
        let own = Vec::from_iter(own.map(as_it_stands));
        let all = if own.is_empty() { earlier.cloned().collect() } else { own };
        all.into_iter().unique_by(|it| it.text.clone()).collect()
    }

    /// The title and the body of each issue that the plan is for.
    pub(in crate::delivery) fn issue_texts(&self) -> Vec<(&str, &str)> {
        match &self.source.issues()[..] {
            [] => Vec::from_iter(self.source.title_and_body()),
            issues => issues.iter().map(|it| (&*it.title, &*it.body)).collect(),
        }
    }

    pub(super) fn lacks_files(&self, draft: &PlanDraft, context: &Context) -> bool {
        draft.files.is_empty() && !context.policy.of(&self.repo).work.risk.allow_unplanned
    }

    /// What the agent has to correct.
    fn faults(&self, draft: &PlanDraft, reading: &Reading, context: &Context) -> Vec<Text> {
        let labels = Text::commas(reading.unclear.iter().map(|number| format!("C{number}")));
        let paths = edited_files(&draft.plan);
        let of_text = [
            self.lacks_files(draft, context).then(|| text!(draft_lists_no_files)),
            (!reading.unclear.is_empty()).then(|| text!(draft_criteria_unclear, labels)),
            (!paths.is_empty() && Announcements::read(&draft.plan.text).is_empty())
                .then(|| text!(draft_edits_old_tests, paths)),
            draft.refusal.clone(),
        ];
        let of_tests = self.faults_of_tests(draft, &reading.criteria, context);
        chain!(of_text.into_iter().flatten(), of_tests).collect()
    }

    fn faults_of_tests(
        &self,
        draft: &PlanDraft,
        criteria: &[Criterion],
        context: &Context,
    ) -> Vec<Text> {
        let Some(trial) = &draft.trial else { return Vec::new() };
        let fault = |tests: Text, result: &TestResult, must_fail: bool| {
            let output = Text::Block(end_of(&visible(&result.output), MAX_OUTPUT_CHARS));
            Some(match (self.why_broken(&draft.plan, result), result.state) {
                (Some(why), _) => Text::paragraphs([text!(draft_test_broken, tests, why), output]),
                (None, TestState::Passes) if must_fail => text!(draft_test_passes, tests),
                (None, TestState::NotRun) => text!(draft_test_not_run, tests),
                (None, TestState::NotFound) => text!(draft_test_not_found, tests),
                (None, TestState::Flaky) => text!(draft_test_flaky, tests),
                (
                    None,
                    TestState::Passes
                    | TestState::Fails
                    | TestState::DoesNotBuild
                    | TestState::Unknown,
                ) => return None,
            })
        };
        let must_fail = |name: &String| {
            let mut planned = criteria.iter().flat_map(|it| it.coverage.tests());
            planned.any(|test| test.name == *name && !test.keeps_behaviour)
        };
        let named = trial.named.iter();
        let mut faults = Vec::from_iter(
            named.filter_map(|(name, result)| fault(Text::code(name), result, must_fail(name))),
        );
        if let Some(together) = trial.together.as_ref().filter(|_| faults.is_empty()) {
            let files = Text::commas(draft.plan.tests.iter().map(|file| Text::code(&file.path)));
            let only_adds_tests =
                !trial.named.is_empty() && !trial.named.iter().any(|it| must_fail(&it.0));
            faults.extend(fault(
                files,
                together,
                self.changes_behaviour(context) && !only_adds_tests,
            ));
            faults.extend(
                (trial.named.is_empty() && !criteria.is_empty())
                    .then(|| text!(draft_names_no_tests)),
            );
        }
        faults
    }

    /// A test may use what does not exist yet, if the plan or the issue speaks of it.
    pub(super) fn why_broken(&self, plan: &Plan, result: &TestResult) -> Option<Text> {
        match &result.cause {
            FailureCause::Syntax => Some(text!(broken_syntax)),
            FailureCause::Missing(names) => {
                let issues = self.issue_texts().into_iter().flat_map(|(title, body)| [title, body]);
                let texts = Vec::from_iter(chain!([&*plan.text], issues));
                let is_known = |name: &&String| texts.iter().any(|it| has_identifier(it, name));
                let unknown = Text::commas(names.iter().filter(|it| !is_known(it)).map(Text::code));
                (!unknown.is_empty()).then(|| text!(broken_missing, names = unknown))
            }
            FailureCause::Empty => Some(text!(broken_empty)),
            FailureCause::Other => None,
        }
    }
}

fn named_tests(criteria: &[Criterion]) -> Vec<String> {
    let tests = criteria.iter().flat_map(|criterion| criterion.coverage.tests());
    tests.map(|test| test.name.clone()).unique().collect()
}

/// The files in which the plan's tests change lines of the base's.
pub(super) fn edited_files(plan: &Plan) -> Text {
    let is_edited = |file: &&TestFile| {
        let (old, new) =
            (file.before.as_deref().unwrap_or_default(), file.after.as_deref().unwrap_or_default());
        let is_removed =
            |line: &str| file.diff.lines().any(|it| it.strip_prefix('-') == Some(line));
        let mut lines = old.lines().zip(import_lines(old)).filter(|(_, is_import)| !is_import);
        lines.any(|(line, _)| {
            !line.trim().is_empty() && is_removed(line) && !new.lines().any(|it| it == line)
        })
    };
    Text::commas(plan.tests.iter().filter(is_edited).map(|file| Text::code(&file.path)))
}
