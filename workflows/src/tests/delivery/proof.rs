//! What the host's own runs of the tests make of a pull request: its draft flag, `Closes`, its
//! receipt and its status.

use tollgate_events::proof::*;

use super::acceptance::{BOTH, TEST_FILE, about, approved_with_tests, drafted, tried};
use super::*;
use crate::delivery::{is_named_by, own_name};

const FILES: [&str; 2] = [SOURCE, TEST_FILE];

fn tests(names: &[&str]) -> SomeTests {
    let named =
        names.iter().map(|name| TestName { suite: TEST_FILE.into(), name: name.to_string() });
    SomeTests { named: named.collect(), more: 0 }
}

fn sound() -> Comparison {
    let (without_change, with_change) = (TestState::Fails, TestState::Passes);
    Comparison {
        new_tests: NewTests::Fail(tests(&["test_exports"])),
        broken: None,
        named: vec![NamedTest { name: "test_exports".into(), without_change, with_change }],
        approved_broken: None,
        not_run: SomeTests::default(),
        removed_in_repair: SomeTests::default(),
        shrunk_in_repair: Vec::new(),
        hunks: None,
    }
}

fn proved(commit: &'static str, change: impl FnOnce(&mut Comparison)) -> Step {
    let mut comparison = sound();
    change(&mut comparison);
    let proof = Proof { passed: Some(9), comparison: Some(comparison), ..Proof::default() };
    checked_as(commit, Checked { results: check_result(commit, true), on_base: None, proof })
}

fn delivered(criteria: &str, change: impl FnOnce(&mut Comparison)) -> Step {
    all([
        approved_with_tests(criteria),
        worked("implement", "c1", &FILES),
        proved("c1", change),
        pushed(),
    ])
}

fn breaks_an_old_test(it: &mut Comparison) {
    it.broken =
        Some(BrokenTests { tests: tests(&["Old::test_rows[3]"]), files: vec![TEST_FILE.into()] });
}

fn failing(names: &[&str], on_base_too: bool) -> Step {
    failing_in(CHECK, names, on_base_too.then(sound))
}

/// With a comparison, the tests fail on the base too.
fn failing_in(command: &str, names: &[&str], comparison: Option<Comparison>) -> Step {
    let results =
        vec![CheckResult { command: command.into(), passed: false, output: String::new() }];
    let failures = vec![FailingTests {
        command: command.into(),
        tests: tests(names),
        on_base_too: comparison.is_some(),
    }];
    let proof = Proof { failures, comparison, ..Proof::default() };
    checked_as("c1", Checked { on_base: Some(results.clone()), results, proof })
}

impl Story {
    fn status(&self) -> SetStatus {
        let Effect::Forge(ForgeCall::SetStatus(call)) = self.job("commit_status").effect else {
            panic!()
        };
        assert!(call.description.chars().count() <= 140);
        call
    }
}

fn pull_is_open() -> Step {
    done("pull", OpenedPull { pull: pull(), draft: false })
}

#[test]
fn the_receipt_leads_with_the_verdict_and_ends_in_the_hash() {
    let hunks = Hunks {
        noticed: 1,
        unnoticed: vec![Lines { path: SOURCE.into(), first: 4, last: 9 }],
        untried: 0,
        is_narrowed: false,
    };
    let story =
        given([delivered(BOTH, |it| it.hunks = Some(hunks))]).then_opens(false, "Closes #7");
    let mut rest = story.new_pull().body;
    for words in [
        "### Tollgate receipt\n\n☑️ **Checked.** Tests show that 1 of the plan's 2 criteria are met.",
        "Risk: low. Look here first:\n\n- No test fails when these lines are undone: `src/export.rs:4-9`.",
        "| It exports | ✅ Fails without the change, passes with it: `test_exports` |",
        "| It is fast | 💬 Met, on the agent's word |",
        "The existing tests pass with the change",
        "<details><summary>The plan</summary>",
        "sha256",
    ] {
        rest = rest
            .split_once(words)
            .unwrap_or_else(|| panic!("{words:?} is not in:\n{rest}"))
            .1
            .into();
    }
    let status = story.when(pull_is_open()).status();
    assert_eq!((status.passed, &*status.commit), (true, "c1"));
}

#[test]
fn what_speaks_against_a_change_makes_a_draft_that_closes_nothing() {
    type Fault = fn(&mut Comparison);
    let faults: [(Fault, &str); _] = [
        (|it| it.not_run = tests(&["test_tax"]), "no longer run with the change"),
        (|it| it.shrunk_in_repair = vec![TEST_FILE.into()], "were failing: `tests/test_export.py`"),
        (
            |it| {
                it.approved_broken =
                    Some(BrokenTests { tests: tests(&[]), files: vec![TEST_FILE.into()] })
            },
            "Approved tests do not pass",
        ),
        (|it| it.new_tests = NewTests::Pass(vec![TEST_FILE.into()]), "pass without the change too"),
        (
            breaks_an_old_test,
            "does not announce that: `Old::test_rows[3]` in `tests/test_export.py`",
        ),
        (
            |it| it.named[0].with_change = TestState::NotRun,
            "| It exports | ❌ Not met: `test_exports` |",
        ),
        (|it| it.named[0].with_change = TestState::Fails, "Approved tests do not pass"),
        (|it| it.named[0].without_change = TestState::Passes, "no longer fail without the change"),
        (
            |it| it.removed_in_repair = tests(&["test_own"]),
            "removed tests that were failing: `test_own`",
        ),
    ];
    for (fault, words) in faults {
        let story =
            given([delivered(BOTH, fault)]).then_opens(true, words).then_opens(true, "Refs #7");
        assert!(!story.then_opens(true, "**Not proven.**").when(pull_is_open()).status().passed);
    }
}

#[test]
fn a_large_change_is_a_draft_and_still_proven() {
    let paths = [SOURCE, "a", "b", "c", "d", "e", TEST_FILE];
    let criteria = "- C1, C2: Both. Test: `test_exports`";
    let story = given([
        approved_with_tests(criteria),
        worked("implement", "c1", &paths),
        proved("c1", |_| {}),
        pushed(),
    ])
    .then_opens(true, "It changes 6 files")
    .then_opens(true, "**Proven.**");
    assert!(story.when(pull_is_open()).status().passed);
}

#[test]
fn an_old_test_may_change_if_the_plan_announces_it() {
    for (section, is_announced) in [
        ("## Changes of behaviour\n- `test_rows` now expects a header", true),
        ("## 동작 변경\n- `tests/test_export.py`", true),
        ("## Changes of behaviour\n- `test_export.py` gets a header", true),
        ("## Changes of behaviour\n- `test_rows_too` changes", false),
        ("## Changes of behaviour\n- `tests/test_export.py::test_other` has to go", false),
        ("## Changes of behaviour\n- `test_other` in `tests/test_export.py`", false),
        ("## Changes of behaviour\nNone. `test_rows` must keep passing.", false),
        ("## Tests\n- `test_rows` in `tests/test_export.py`", false),
    ] {
        given([delivered(&format!("{BOTH}\n\n{section}"), breaks_an_old_test)])
            .then_opens(!is_announced, "test_rows[3]");
    }
}

#[test]
fn a_refactorings_tests_pass_before_and_after() {
    let passes = |it: &mut Comparison| {
        (it.new_tests, it.named[0].without_change) =
            (NewTests::Pass(vec![TEST_FILE.into()]), TestState::Passes);
    };
    let story = given([
        about(&["refactor"]),
        drafted("plan", BOTH, "a"),
        tried(TestState::Passes),
        approve(APPROVER, 1),
        worked("implement", "c1", &FILES),
    ]);
    assert!(story.checks_call().proof.unwrap().undo_time.is_zero());
    story
        .when(all([proved("c1", passes), pushed()]))
        .then_opens(false, "Passes before and after: `test_exports`");
}

#[test]
fn a_test_proves_a_criterion_without_the_agents_word_but_not_against_it() {
    for (said, row) in
        [("", "| It exports | ✅"), ("CRITERIA_MET:2", "| It exports | ❌ Not met |")]
    {
        given([
            approved_with_tests(BOTH),
            worked_and_said("implement", change("c1", &FILES), said),
            proved("c1", |_| {}),
            pushed(),
        ])
        .then_opens(false, row)
        .then_opens(false, "Refs #7");
    }
}

#[test]
fn a_flaky_test_is_named_and_starts_no_repair() {
    let proof = Proof {
        flaky: vec![(CHECK.into(), tests(&["test_clock"]))],
        comparison: Some(sound()),
        ..Proof::default()
    };
    given([approved_with_tests(BOTH), worked("implement", "c1", &FILES)])
        .when(checked_as("c1", Checked { results: check_result("c1", true), on_base: None, proof }))
        .then_tells("flaky")
        .when(pushed())
        .then_opens(false, "both failed and passed on the same commit: `test_clock`");
}

#[test]
fn a_test_that_is_red_on_the_base_holds_nothing_up_unless_the_work_is_about_it() {
    let implemented = || all([approved_with_tests(BOTH), worked("implement", "c1", &FILES)]);
    let red = ["test_network[a]", "test_network[b]"];
    for (command, may_hide_steps) in
        [("cd api && pytest -q", false), ("pytest a && pytest b", true), ("make check", true)]
    {
        given([implemented(), failing_in(command, &red, Some(sound())), pushed()])
            .then_opens(may_hide_steps, "fail on the base branch too: `test_network` (2 cases)");
    }
    let no_test = Comparison { new_tests: NewTests::None, named: Vec::new(), ..sound() };
    given([implemented(), failing_in("pytest", &red, Some(no_test))])
        .then_status_has("Repair 1 of 1");
    given([implemented(), failing(&["test_exports"], true)]).then_status_has("Repair 1 of 1");
    given([implemented(), failing(&["test_network", "test_own"], false)])
        .then_status_has("Repair 1 of 3");
}

#[test]
fn what_was_repaired_is_watched_and_named() {
    let story = given([
        approved_with_tests(BOTH),
        worked("implement", "c1", &FILES),
        failing(&["test_own"], false),
        worked("repair", "c2", &FILES),
    ]);
    let before = story.checks_call().proof.unwrap().before_repair.unwrap();
    assert_eq!((&*before.commit, Vec::from_iter(before.tests)), ("c1", tests(&["test_own"]).named));
    story
        .when(all([proved("c2", |_| {}), pushed()]))
        .then_opens(false, "sent to repair them: `test_own`");
}

#[test]
fn only_a_test_that_needs_the_change_makes_it_proven() {
    let criteria = "- C1, C2: Both. Test: `test_exports`";
    let does_not_build = |it: &mut Comparison| it.named[0].without_change = TestState::DoesNotBuild;
    given([delivered(criteria, does_not_build)]).then_opens(false, "and cannot run without it");
    let unknown = |it: &mut Comparison| it.named[0].without_change = TestState::Unknown;
    given([delivered(criteria, unknown)]).then_opens(false, "| It exports | 💬");
    let anyway = |it: &mut Comparison| {
        (it.new_tests, it.named[0].without_change) = (NewTests::None, TestState::Passes)
    };
    given([delivered(&format!("{criteria} (passes today)"), anyway)])
        .then_opens(false, "no test shows that it works");
}

#[test]
fn a_planned_file_that_has_not_changed_is_named() {
    given([approved(), worked("implement", "c1", &[SOURCE]), checked("c1", true), pushed()])
        .then_opens(false, "files that have not changed: `Makefile`");
}

#[test]
fn a_later_round_replaces_the_receipt_and_the_status() {
    let story = given([delivered(BOTH, |_| {}), opened(false), says(APPROVER, "Rename it")])
        .when(built_on("sync", in_sync(change("c1", &FILES))))
        .when(all([worked("repair", "c2", &FILES), proved("c2", breaks_an_old_test)]))
        .then_asks("stuck", 1)
        .when(all([
            choose(APPROVER, "stuck", 1, "push_anyway"),
            built_on("push", Pushed::To { branch: "b".into() }),
        ]));
    assert_eq!((story.status().passed, &*story.status().commit), (false, "c2"));
    let story = story
        .when(given_up("commit_status", FailureKind::Permanent))
        .then_tells("could not get its status");
    let Effect::Forge(ForgeCall::UpdatePull(call)) = story.job("receipt").effect else { panic!() };
    assert!(!call.closes && call.receipt.unwrap().contains("Checks on `c2`"));
    story.when(done("receipt", ())).then_runs(&["comment/1"]);
}

#[test]
fn a_persons_commit_gets_a_status_from_a_round_that_adds_nothing() {
    let theirs = || Change { unpushed: Vec::new(), ..change("c2", &FILES) };
    let story = given([delivered(BOTH, |_| {}), opened(false), says(APPROVER, "Check it again")])
        .when(built_on("sync", in_sync(theirs())))
        .when(all([worked_and_said("repair", theirs(), ""), proved("c2", |_| {})]))
        .when(built_on("push", Pushed::To { branch: "b".into() }));
    assert_eq!((story.status().passed, &*story.status().commit), (true, "c2"));
}

#[test]
fn the_rest_of_a_partial_pull_request_starts_from_its_plan() {
    let merged = |criteria| {
        given([
            delivered(criteria, |_| {}),
            opened(false),
            polled(pull_state(State::Merged, &[])),
            if_pending("close", ()),
            removed(),
        ])
    };
    let rest = |story: &Story| story.run.follow_up(APPROVER.caller().person, &story.policy);
    assert!(rest(&merged(BOTH)).is_none());
    let first = merged("- C1: It exports. Test: `test_exports`");
    assert_eq!(first.chat[0].1.buttons.as_ref().unwrap().choices[0].id, "deliver_rest");
    let start = Start { groups: APPROVER.caller().groups, ..rest(&first).unwrap() };
    let read =
        issue_read(|it| it.body = "## Acceptance criteria\n- It exports\n- It is fast".into());
    given([set_up(), input(Input::Start(start)), read, prepared(|_| {})])
        .then_prompts("plan", "- C1: It exports (done already)\n- C2: It is fast")
        .then_prompts("plan", "Test: `test_exports`")
        .when(wrote("plan", "## Files\n- `src/export.rs`\n## Acceptance criteria\n- C2: Quick", ""))
        .when(all([
            approve(APPROVER, 1),
            worked("implement", "c1", &[SOURCE]),
            checked("c1", true),
            pushed(),
        ]))
        .then_opens(false, "| It exports | Delivered in pull request 8 |")
        .then_opens(false, "Closes #7");
}

#[test]
fn a_plan_names_a_test_as_its_runner_or_its_author_would() {
    let cases = [
        (
            "api/tests/test_a.py",
            "Totals::test_rows[1-2]",
            "test_rows",
            &[
                "test_rows",
                "tests/test_a.py::Totals::test_rows",
                "api/tests/test_a.py",
                "Totals",
                "Totals.test_rows",
                "test_rows[1-2]",
            ][..],
            &["test_row", "test_b.py::test_rows", "Other::test_rows", "test_rows[3-4]"][..],
        ),
        (
            "src/a.test.ts",
            "totals > is never negative",
            "is never negative",
            &[
                "is never negative",
                "totals > is never negative",
                "src/a.test.ts > totals › is never negative",
                "totals is never negative",
                "a.test.ts: is never negative",
            ],
            &["never negative", "src/b.test.ts > is never negative"],
        ),
        (
            "shop",
            "total::tests::stops_at_zero",
            "stops_at_zero",
            &[
                "stops_at_zero",
                "tests::stops_at_zero",
                "src/total.rs::tests::stops_at_zero",
                "stops_at_zero()",
            ],
            &["stops"],
        ),
        (
            "example.test/shop/api",
            "TestTotal/below_zero",
            "TestTotal",
            &["TestTotal", "TestTotal/below zero", "api/total_test.go::TestTotal", "api.TestTotal"],
            &["TestTotal/other", "TestTotals"],
        ),
        (
            "api:shop.TotalsTest",
            "refundsPoints()",
            "refundsPoints",
            &[
                "TotalsTest#refundsPoints",
                "shop.TotalsTest.refundsPoints",
                "TotalsTest",
                "refundsPoints",
            ],
            &["OtherTest#refundsPoints"],
        ),
    ];
    for (suite, name, own, fitting, others) in cases {
        let test = TestName { suite: suite.into(), name: name.into() };
        assert_eq!(own_name(name), own);
        assert_eq!(Vec::from_iter(fitting.iter().filter(|it| !is_named_by(&test, it))), [&""; 0]);
        assert_eq!(Vec::from_iter(others.iter().filter(|it| is_named_by(&test, it))), [&""; 0]);
    }
}
