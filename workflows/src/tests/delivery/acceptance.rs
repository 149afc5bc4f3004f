//! Acceptance tests and criteria, from the agent's draft to the plan's gate.

use tollgate_events::proof::{FailureCause, TestFile, TestResult, TestState, Trial};

use super::*;

pub(super) const TEST_FILE: &str = "tests/test_export.py";
const ISSUE: &str = "As CSV.\n\n## Acceptance criteria\n\n- [ ] It exports\n- [ ] It is fast\n\n---\n\nAsked by someone.";
const FILES: &str = "## Files to change\n\n- `src/export.rs`\n\n";
pub(super) const BOTH: &str = "- C1: It exports. Test: `test_exports`\n- C2: It is fast.";

pub(super) fn about(labels: &'static [&str]) -> Step {
    let read = issue_read(|it| {
        (it.body, it.labels) = (ISSUE.into(), labels.iter().map(|it| it.to_string()).collect())
    });
    all([set_up(), deliver(APPROVER), read, prepared(|_| {})])
}

fn test_file(code: &str) -> TestFile {
    let (after, diff) = (Some(code.into()), format!("@@ -0,0 +1 @@\n+{code}\n"));
    TestFile { path: TEST_FILE.into(), before: None, after, is_executable: false, diff }
}

fn plan(criteria: &str) -> String {
    format!("{FILES}## Acceptance criteria\n\n{criteria}")
}

pub(super) fn drafted(key: &str, criteria: &str, code: &str) -> Step {
    let (key, plan, tests) = (key.to_owned(), Some(plan(criteria)), Ok(vec![test_file(code)]));
    Box::new(move |story| {
        done(&key, PlanResult { turn: turn_of(story, &key, ""), plan, tests })(story)
    })
}

fn tried_with(state: TestState, cause: FailureCause) -> Step {
    let result = TestResult { state, cause, output: "The runner's words".into() };
    let named = vec![("test_exports".into(), result.clone())];
    let trial = Trial { together: Some(result), named, is_by_exit_status: false };
    all([done("trial", trial), nothing_overlaps()])
}

pub(super) fn tried(state: TestState) -> Step {
    tried_with(state, FailureCause::Other)
}

pub(super) fn approved_with_tests(criteria: &str) -> Step {
    all([
        about(&[]),
        drafted("plan", criteria, "assert 1"),
        tried(TestState::Fails),
        approve(APPROVER, 1),
    ])
}

fn remarks(story: &Story) -> String {
    story.card().remarks.join("\n")
}

#[test]
fn the_card_says_which_test_fails_today_and_the_approval_covers_its_text() {
    let story = given([about(&[])])
        .then_prompts("plan", "- C2: It is fast")
        .when(drafted("plan", BOTH, "assert 1"))
        .then_runs(&["trial"])
        .when(tried(TestState::Fails));
    let expected = "- It exports → `test_exports` **fails today**\n- It is fast → no test";
    assert!(remarks(&story).starts_with(expected), "{}", remarks(&story));
    assert!(
        story
            .card()
            .body
            .ends_with("**`tests/test_export.py`**\n\n```diff\n@@ -0,0 +1 @@\n+assert 1\n```")
    );
    let story = story.when(approve(APPROVER, 1)).then_prompts("implement", "TEST_DISPUTED");
    assert_eq!(story.implementation().plan.tests, [test_file("assert 1")]);
}

#[test]
fn other_tests_under_the_same_text_are_a_new_revision() {
    given([about(&[]), drafted("plan", BOTH, "assert 1"), tried(TestState::Fails)])
        .when(filled_in(APPROVER, "plan", 1, "feedback", &[("feedback", "Why?")]))
        .when(all([drafted("revise", BOTH, "assert 2"), tried(TestState::Fails)]))
        .then_asks("plan", 2)
        .then_shows("- +assert 1\n+ +assert 2");
}

#[test]
fn a_test_that_passes_or_is_broken_goes_back_before_a_person_sees_it() {
    let missing = |name: &str| FailureCause::Missing(vec![name.into()]);
    for (state, cause, words) in [
        (TestState::Passes, FailureCause::Other, "passes on the code as it is today"),
        (TestState::NotRun, FailureCause::Other, "no check runs it"),
        (TestState::NotFound, FailureCause::Other, "There is no test"),
        (TestState::DoesNotBuild, FailureCause::Syntax, "The runner's words"),
        (TestState::Fails, missing("exprot"), "it uses `exprot`"),
    ] {
        given([about(&[]), drafted("plan", BOTH, "assert 1"), tried_with(state, cause)])
            .then_runs(&["plan"])
            .then_prompts("plan", words)
            .when(all([drafted("plan", BOTH, "assert 2"), tried(TestState::Fails)]))
            .then_asks("plan", 1);
    }
    given([
        about(&[]),
        drafted("plan", BOTH, "assert 1"),
        tried_with(TestState::DoesNotBuild, missing("export")),
    ])
    .then_asks("plan", 1);
}

#[test]
fn after_two_returns_the_card_says_what_is_wrong() {
    let round = |code| all([drafted("plan", BOTH, code), tried(TestState::Passes)]);
    let story = given([about(&[]), round("a"), round("b"), round("c")]).then_asks("plan", 1);
    assert!(remarks(&story).contains("`test_exports` passes today"));
    assert!(remarks(&story).contains("None of them fails today"));
}

#[test]
fn work_that_no_failing_test_can_show_says_so() {
    let refactoring =
        given([about(&["refactor"]), drafted("plan", BOTH, "a"), tried(TestState::Passes)]);
    assert!(remarks(&refactoring).contains("have to pass before and after"));
    for (labels, words) in
        [(&["docs"][..], "a change to documents"), (&[], "rest on the agent's word")]
    {
        let story = given([about(labels), wrote("plan", &plan("- It exports\n- It is fast"), "")]);
        assert!(remarks(&story).contains(words), "{}", remarks(&story));
    }
}

#[test]
fn a_plan_covers_criteria_by_label_or_by_their_words() {
    for (criteria, uncovered) in [
        ("- It exports.\n- it is FAST", 0),
        ("1. **C1:** Orders can be saved\n2. [C2] Quick", 0),
        ("- C1, C2: All of it", 0),
        ("| Label | What |\n|---|---|\n| C1 | Saves |\n| C2 | Quick |", 0),
        ("### C1: Saves\nAll orders.\n### C2: Quick\n- Very", 0),
        ("- C1: Saves\n- C2: Not covered by a test, since it is about speed", 0),
        ("- C1: Saves\n- C2: Quick\n  - Out of scope for tests", 0),
        ("- C1: Saves\n- C2: Out of scope for this part", 1),
        ("- C1: Saves\n- C2: Not included; left for a follow-up.", 1),
        ("- C1: 저장\n- C2: 이번 PR에서는 제외", 1),
        ("- C1\n- C2\n- It logs: not covered", 1),
        ("- [ ] It exports", 1),
        ("- C1: Saves\n- C2: not covered, since it needs an index\n- It logs", 1),
        ("- C1: 저장\n- C2: 다루지 않음", 1),
    ] {
        let result = PlanResult {
            turn: AgentTurn::default(),
            plan: Some(plan(criteria)),
            tests: Ok(Vec::new()),
        };
        let story =
            given([about(&[]), done("plan", result), nothing_overlaps()]).then_asks("plan", 1);
        assert_eq!(
            remarks(&story).matches("not covered by this plan").count(),
            uncovered,
            "{criteria}"
        );
        let story = story.when(all([
            approve(APPROVER, 1),
            worked("implement", "c1", &[SOURCE]),
            checked("c1", true),
            pushed(),
        ]));
        story.then_opens(false, if uncovered == 0 { "Closes #7" } else { "Refs #7" });
    }
}

#[test]
fn each_of_a_criterions_tests_says_for_itself_whether_it_passes_today() {
    let criteria = "- C1, C2: Tests: `a` (does not pass today), `test_exports` (passes today), `c`";
    let story = given([about(&[]), drafted("plan", criteria, "x")]);
    let Effect::Sandbox(SandboxCall::TryTests(call)) = story.job("trial").effect else { panic!() };
    assert_eq!(call.trial.tests.named, ["a", "test_exports", "c"]);
    story.when(tried(TestState::Passes)).then_asks("plan", 1);
    given([about(&[]), drafted("plan", &BOTH.replace("`\n", "` (does not pass today)\n"), "x")])
        .when(tried(TestState::Passes))
        .then_runs(&["plan"]);
}

#[test]
fn all_of_an_issues_criteria_count_unless_they_are_ticked() {
    let body = "## Done when\n- [x] One\n- [x] Two\n  - [ ] Half\n\n---\n\n- [ ] Three";
    given([set_up(), deliver(APPROVER), issue_read(|it| it.body = body.into()), prepared(|_| {})])
        .then_prompts("plan", "- C1: One (done already)\n- C2: Two - [ ] Half\n- C3: Three");
}

#[test]
fn a_plan_that_cannot_be_read_goes_back() {
    for (text, words) in [
        (plan("- Orders can be saved"), "covers these criteria of the issue: C1, C2"),
        ("## Acceptance criteria\n- C1\n- C2".into(), "no list of files"),
    ] {
        let result =
            PlanResult { turn: AgentTurn::default(), plan: Some(text), tests: Ok(Vec::new()) };
        given([about(&[]), done("plan", result)]).then_prompts("plan", words);
    }
}

#[test]
fn a_disputed_test_goes_to_an_approver_who_keeps_it_or_has_it_corrected() {
    let disputed = || {
        let said = "TEST_DISPUTED: `test_exports` expects a BOM";
        all([
            approved_with_tests(BOTH),
            worked_and_said("implement", change("c1", &[SOURCE]), said),
        ])
    };
    given([disputed()])
        .then_shows("`test_exports` expects a BOM")
        .when(choose(REQUESTER, "stuck", 1, "replan"))
        .then_refused(Refusal::NotEntitled(Entitled::Approver))
        .when(filled_in(APPROVER, "stuck", 1, "retry", &[]))
        .then_prompts("repair", "stays as it is");
    let story = given([disputed(), choose(APPROVER, "stuck", 1, "replan")])
        .then_prompts("revise", "expects a BOM")
        .when(all([drafted("revise", BOTH, "assert 2"), tried(TestState::Fails)]))
        .then_asks("plan", 2)
        .then_runs(&[])
        .when(approve(APPROVER, 2));
    assert_eq!(story.implementation().plan.tests, [test_file("assert 2")]);
    given([
        disputed(),
        choose(APPROVER, "stuck", 1, "replan"),
        drafted("revise", BOTH, "assert 1"),
    ])
    .then_asks("plan", 1)
    .then_runs(&[]);
}

#[test]
fn the_card_names_other_work_on_the_same_files_and_does_not_wait_for_a_forge_that_fails() {
    let written = || {
        let result = PlanResult {
            turn: AgentTurn::default(),
            plan: Some(PLAN.into()),
            tests: Ok(Vec::new()),
        };
        all([planning_in(|_| {}), done("plan", result)])
    };
    let other = given([planned()]);
    let mut view = other.run.view(&other.policy).unwrap();
    view.id = tollgate_events::WorkflowId(Default::default());
    let pulls = vec![Overlap { pull: pull(), paths: vec!["Makefile".into()] }];
    let story = given([
        in_one_language(),
        written(),
        done("other_runs", vec![vec![view]]),
        done("other_pulls", pulls),
    ]);
    for words in
        ["[Deliver #7: Export orders]", "`Makefile`, `src/export.rs`", "/pull/8>): `Makefile`"]
    {
        assert!(remarks(&story).contains(words), "{}", remarks(&story));
    }
    given([written(), done("other_runs", Vec::<Vec<View>>::new())])
        .when(given_up("other_pulls", FailureKind::Permanent))
        .then_asks("plan", 1);
}
