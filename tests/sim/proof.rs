//! Tests and what running them shows. Whatever says that a commit is fine is compared with what was
//! really found, the moment that it reaches the forge.

use tollgate_events::proof::{
    BrokenTests, Comparison, FailureCause, NamedTest, NewTests, Proof, SomeTests, TestFile,
    TestResult, TestState, Trial,
};
use tollgate_events::worktree::CheckResult;
use tollgate_workflows::effect::{
    Checked, Job, NewPull, OnCommit, Plan, RunChecks, SetStatus, TryTests, UpdatePull,
};
use tollgate_workflows::{Language, Shown};

use crate::sandbox::CHECK;
use crate::world::World;

const TEST_FILE: &str = "tests/shop.rs";
const TEST: &str = "test_shop";

/// What the last run of the checks on a commit has found.
#[derive(Clone)]
pub(crate) struct Findings {
    /// The checks pass, and nothing speaks against the change.
    is_sound: bool,
    tests: Vec<TestFile>,
}

pub(crate) fn shown(plan: &Plan) -> String {
    plan.shown(Language::default())
}

impl World {
    pub(crate) fn perhaps_with_tests(&mut self, text: String) -> Plan {
        if self.rng.bool() {
            return Plan { text, tests: Vec::new() };
        }
        self.count("plan with tests");
        let code = format!("fn {TEST}() {{ {} }}", self.rng.u32(..));
        let (diff, after) = (format!("+{code}"), Some(code));
        let file =
            TestFile { path: TEST_FILE.into(), before: None, after, is_executable: false, diff };
        Plan {
            text: format!("{text}\n\n## Acceptance criteria\n\n- Test: `{TEST}`"),
            tests: vec![file],
        }
    }

    pub(crate) fn try_tests(&mut self, call: &TryTests, _: &Job) -> Trial {
        self.tree(call.worktree.run);
        let passes = self.fault("test that passes today", 0.3);
        let state = if passes { TestState::Passes } else { TestState::Fails };
        let result = TestResult { state, cause: FailureCause::Other, output: String::new() };
        let named = call.trial.tests.named.iter().map(|name| (name.clone(), result.clone()));
        Trial { named: named.collect(), together: Some(result), is_by_exit_status: true }
    }

    pub(crate) fn run_checks(
        &mut self,
        RunChecks { worktree, checks }: &RunChecks,
        _: &Job,
    ) -> OnCommit<Checked> {
        self.tree(worktree.run);
        let call = checks.proof.clone().expect("a delivery's commit is proved");
        let results =
            |passed| vec![CheckResult { command: CHECK.into(), passed, output: String::new() }];
        let passed = !self.fault("failed check", 0.4);
        let is_vacuous = passed && self.fault("vacuous test", 0.2);
        let breaks = passed && self.fault("broken old test", 0.2);
        let is_flaky = passed && self.fault("flaky test", 0.2);
        let without_change = if is_vacuous { TestState::Passes } else { TestState::Fails };
        let named = |name: &String| NamedTest {
            name: name.clone(),
            without_change,
            with_change: TestState::Passes,
        };
        let comparison = Comparison {
            new_tests: match is_vacuous {
                true => NewTests::Pass(vec![TEST_FILE.into()]),
                false => NewTests::Fail(SomeTests::default()),
            },
            broken: breaks.then(|| BrokenTests {
                tests: SomeTests::default(),
                files: vec![TEST_FILE.into()],
            }),
            named: call.tests.named.iter().map(named).collect(),
            approved_broken: None,
            not_run: SomeTests::default(),
            removed_in_repair: SomeTests::default(),
            shrunk_in_repair: Vec::new(),
            hunks: None,
        };
        let findings =
            Findings { is_sound: passed && !is_vacuous && !breaks, tests: call.tests.written };
        self.sandbox.checked.insert(checks.commit.clone(), findings);
        Ok(Checked {
            results: results(passed),
            on_base: (!passed && !call.knows_base).then(|| results(self.rng.bool())),
            proof: Proof {
                flaky: Vec::from_iter(is_flaky.then(|| (CHECK.into(), SomeTests::default()))),
                comparison: passed.then_some(comparison),
                ..Proof::default()
            },
        })
    }

    fn is_sound(&self, commit: &str) -> bool {
        self.sandbox.checked.get(commit).is_some_and(|it| it.is_sound)
    }

    pub(crate) fn assert_evidence(&mut self, pull: &NewPull, plan: &Plan) {
        let NewPull { commit, body, draft, .. } = pull;
        let has_its_tests =
            self.sandbox.checked.get(commit).is_some_and(|it| it.tests == plan.tests);
        let (closes, is_proven) = (body.contains("\nCloses #"), body.contains("✅ **"));
        if (!draft || closes || is_proven) && !(self.is_sound(commit) && has_its_tests) {
            self.violate(format!("no ready pull request lacks its evidence: {commit}"));
        }
        if is_proven && plan.tests.is_empty() {
            self.violate(format!("only a test proves a criterion: {commit}"));
        }
        if is_proven {
            self.count("proven pull request");
        }
    }

    pub(crate) fn set_status(&mut self, call: &SetStatus, _: &Job) {
        self.count("commit status");
        if call.passed && !self.is_sound(&call.commit) {
            self.violate(format!("only a sound commit gets a passing status: {}", call.commit));
        }
    }

    pub(crate) fn update_pull(&mut self, call: &UpdatePull, _: &Job) {
        self.count("updated receipt");
        let receipt = call.receipt.as_deref().unwrap_or_default();
        self.check_wording(receipt);
        let mut commits =
            self.sandbox.checked.keys().filter(|it| receipt.contains(&format!("`{it}`")));
        if call.closes && !commits.any(|commit| self.is_sound(commit)) {
            self.violate(format!("only a sound commit closes its issue: {}", call.number));
        }
    }
}
