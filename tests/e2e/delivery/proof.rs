//! Acceptance tests and the proof, with real git and a runner that writes JUnit XML.

use rustix::process::Signal;
use tollgate_rig::Kind;

use super::*;
use crate::{BINARY, assert_has};

const SOURCE: &str = "total() {\n    echo $(($1 - $2))\n}\n\n\n\nlabel() {\n    echo Total\n}\n";
const TESTS: &str = "tests/total.sh";
const OLD: &str = "expect subtracts \"$(total 9 2)\" 7\n";
pub(crate) const NEW: &str = "\nexpect stops_at_zero \"$(total 1 5)\" 0\n";
pub(crate) const FIX: &str =
    "sed -i 's/echo $(($1 - $2))/echo $(($1 > $2 ? $1 - $2 : 0))/' src/total.sh";
const ISSUE: &str = "## Acceptance criteria\n\n- A total is never negative\n- It is called Sum";
const FIRST: &str = "- C1: Never negative. Test: `stops_at_zero`";

/// Gives the repository a runner and a test. The agent plans with `criteria`, and adds `test`.
pub(crate) async fn add_tests(world: &World, agent: &Agent, criteria: &str, test: &str) {
    let runner = include_str!("run-tests.sh");
    world.site.write(".gitignore", "tollgate.toml\nreport.xml\nbuilt/\n");
    world.site.commit(&[("src/total.sh", SOURCE), (TESTS, OLD), ("runner.sh", runner)]).await;
    world.site.git(&["push", "-q", "../remote.git", "develop"]).await;
    world.reconfigure("checks = [", "risk.sensitive = []\nchecks = [");
    agent.does("checks", "sh runner.sh");
    plans(agent, "plan", criteria, test);
}

fn plans(agent: &Agent, stage: &str, criteria: &str, test: &str) {
    let plan = format!(
        "## Files\n- `src/total.sh`\n- `built/total.sh`\n## Acceptance criteria\n{criteria}"
    );
    let script = format!(
        "cat >.workspace/plan.md <<'END'\n{plan}\nEND\ncat >{TESTS} <<'END'\n{OLD}{test}END\n{FIX}"
    );
    agent.does(stage, &script);
}

async fn shop_on(kind: Kind, criteria: &str, implement: &str) -> Shop {
    let world = World::on(kind, BINARY, Setup::default()).await;
    world.forge.writer().open("A total can be negative", ISSUE, &[]);
    let mut shop = Shop { agent: equip(&world).await, world };
    add_tests(&shop, &shop.agent, criteria, NEW).await;
    shop.agent.does("implement", &format!("{implement}\necho CRITERIA_MET:all"));
    shop.serve().await;
    shop
}

async fn shop_that(implement: &str) -> Shop {
    shop_on(Kind::GitHub, &format!("{FIRST}\n- C2: Renamed"), implement).await
}

impl Shop {
    async fn status_passes(&self) -> bool {
        let head = self.remote(&["rev-parse", BRANCH]).await;
        let status = eventually("a status", || self.forge.statuses(head.trim()).pop()).await;
        assert_eq!(status.name, "tollgate/proof");
        status.passed()
    }
}

#[tokio::test]
async fn a_test_is_approved_kept_and_shown_as_evidence_on_each_forge() {
    for kind in [Kind::GitHub, Kind::GitLab] {
        let weakens = format!(
            "sed -i 's/(total 1 5)/(echo 0)/' {TESTS}; printf '\\nexpect own 1 1\\n' >>{TESTS}"
        );
        let work = format!("{FIX}; sed -i s/Total/Sum/ src/total.sh; {weakens}");
        let shop = shop_on(kind, &format!("{FIRST}\n- C2: Renamed"), &work).await;
        shop.forge.open_pull_changing("Round it", "rounding", &[("src/total.sh", "Rounded\n")]);
        shop.deliver("1").await;
        let card = shop.press("approve").await.text();
        assert_has(
            &card,
            &["stops_at_zero", "fails today", "+expect stops_at_zero", "Other work changes"],
        );
        shop.message("to be reviewed and merged").await;

        let pull = shop.forge.pulls().into_iter().find(|it| it.branch == BRANCH).unwrap();
        assert!(!pull.draft && shop.status_passes().await, "{}", pull.body);
        assert_has(
            &pull.body,
            &[
                "Closes #1",
                "| A total is never negative | ✅ Fails without the change, passes with it: `stops_at_zero` |",
                "| It is called Sum | 💬 Met, on the agent's word |",
                "No test fails when these lines are undone: `src/total.sh:8`",
                "Tests noticed 1 of 2",
                "Tollgate has put them back",
            ],
        );
        let tests = shop.remote(&["show", &format!("{BRANCH}:{TESTS}")]).await;
        assert_eq!(tests, format!("{OLD}{NEW}\nexpect own 1 1\n"));
    }
}

#[tokio::test]
async fn a_later_round_that_breaks_an_old_test_changes_the_receipt_and_the_status() {
    let shop = shop_that(FIX).await;
    let pull = shop.opened().await;
    shop.forge
        .set_pull_body(pull.number, &format!("A person's note\n\n{}\n\nA bot's note", pull.body));
    shop.agent.does(
        "repair",
        &format!("sed -i 's/? $1 - $2/? $1/' src/total.sh; sed -i /subtracts/d {TESTS}"),
    );
    shop.forge.fail_ci(pull.number, "lint", "Too long");
    let card = shop.press("push_anyway").await;
    assert_has(&card.text(), &["does not announce", "subtracts"]);
    shop.updated(1).await;
    let body = shop.forge.pull(pull.number).body;
    assert_has(
        &body,
        &[
            "A person's note",
            "Refs #1",
            "**Not proven.**",
            "`subtracts` in `tests/total.sh`",
            "A bot's note",
        ],
    );
    assert_eq!((body.matches("Tollgate receipt").count(), shop.status_passes().await), (1, false));
    // Its own status is no failed CI.
    shop.forge.merge(pull.number);
    shop.slack.wait_card("deliver_rest").await;
    assert_eq!(shop.agent.stages().matches("repair").count(), 1);
}

#[tokio::test]
async fn a_test_that_passes_today_goes_back_with_its_file() {
    let shop = shop_that(FIX).await;
    let again = format!(
        "if grep -q 'total 5 5' {TESTS}; then sed -i 's/total 5 5/total 1 5/' {TESTS}; exit; fi"
    );
    plans(&shop.agent, "first", FIRST, &NEW.replace("1 5", "5 5"));
    shop.agent.does("plan", &format!("{again}\n. \"$here/first.sh\""));
    shop.deliver("1").await;
    assert_has(&shop.slack.wait_card("approve").await.text(), &["fails today", "total 1 5"]);
    assert_eq!(shop.agent.stages(), "plan checks plan checks");
    assert_has(&shop.agent.prompt("plan"), &["`stops_at_zero` passes on the code as it is today"]);
}

#[tokio::test]
async fn a_disputed_test_is_corrected_and_approved_again() {
    let shop =
        shop_that(&format!("{FIX}; grep -q 'total 1 6' {TESTS} || echo 'TEST_DISPUTED: Take six'"))
            .await;
    plans(&shop.agent, "revise", &format!("{FIRST}\n- C2: Renamed"), &NEW.replace("1 5", "1 6"));
    shop.deliver("1").await;
    shop.press("approve").await;
    assert_has(&shop.press("replan").await.text(), &["Take six"]);
    assert_has(&shop.press("approve").await.text(), &["fails today", "total 1 6"]);
    assert!(!shop.only_pull().await.draft);
    let tests = shop.remote(&["show", &format!("{BRANCH}:{TESTS}")]).await;
    assert_eq!(tests, format!("{OLD}{}", NEW.replace("1 5", "1 6")));
}

#[tokio::test]
async fn flaky_tests_and_those_that_are_red_on_the_base_start_no_repair() {
    let shop = shop_that(&format!("{FIX}; touch \"$here/unlucky\"")).await;
    let unlucky = shop.agent.0.join("unlucky").display().to_string();
    let others = format!(
        "expect network 0 1\nexpect clock \"$(rm {unlucky} 2>/dev/null && echo late)\" ''\n"
    );
    shop.site.commit(&[("tests/others.sh", &others)]).await;
    shop.site.git(&["push", "-q", "../remote.git", "develop"]).await;
    let pull = shop.opened().await;
    assert_has(&pull.body, &["same commit: `clock`", "fail on the base branch too: `network`"]);
    // The check is a script, whose later steps may not have run.
    assert!(pull.draft && !shop.agent.stages().contains("repair"), "{}", pull.body);
}

#[tokio::test]
async fn a_failing_test_that_a_repair_removes_and_a_planned_file_that_git_ignores_are_named() {
    let shop = shop_that(&format!(
        "{FIX}; echo 'expect hard 1 2' >tests/own.sh; mkdir built; echo x >built/total.sh"
    ))
    .await;
    shop.agent.does("repair", "rm tests/own.sh");
    let pull = shop.opened().await;
    assert_has(
        &pull.body,
        &["tests that were failing: `hard`", "the agent has changed: `built/total.sh`", "Refs #1"],
    );
    assert!(pull.draft && !shop.status_passes().await);
}

#[tokio::test]
async fn the_rest_of_an_issue_is_delivered_after_its_first_part() {
    let shop = shop_on(Kind::GitHub, FIRST, FIX).await;
    shop.deliver("1").await;
    assert_has(&shop.press("approve").await.text(), &["not covered by this plan"]);
    let first = shop.only_pull().await;
    assert_has(&first.body, &["Refs #1", "**Proven.**", "One criterion remains open"]);
    shop.forge.merge(first.number);
    let rest = shop.slack.wait_card("deliver_rest").await;

    shop.agent.does(
        "plan",
        "printf '## Files\\n- `src/total.sh`\\n## Acceptance criteria\\n- C2' >.workspace/plan.md",
    );
    shop.agent.does("implement", "sed -i s/Total/Sum/ src/total.sh; echo CRITERIA_MET:all");
    shop.slack.click(APPROVER, &rest, "deliver_rest").await;
    shop.press("approve").await;
    assert_has(
        &shop.agent.prompt("plan"),
        &["never negative (done already)", "Test: `stops_at_zero`"],
    );
    let second = eventually("the second pull request", || {
        shop.forge.pulls().into_iter().find(|it| it.number != first.number)
    })
    .await;
    assert_has(&second.body, &["Closes #1", "Delivered in pull request"]);
}

#[tokio::test]
async fn a_plans_card_names_another_run_on_the_same_files() {
    let shop = shop().await;
    shop.repo.seed(Seed::new("Export customers", "Sales wants them too."));
    shop.deliver("1").await;
    shop.slack.wait_card("approve").await;
    shop.deliver("2").await;
    let card = shop.message("Other work changes the same files").await;
    assert_has(&card.text(), &["Deliver #1: Export orders", "src/export.rs"]);
}

#[tokio::test]
async fn an_old_test_that_the_plans_own_tests_switch_off_is_named() {
    let shop = shop_that(&format!("{FIX}; sed -i 's/? $1 - $2/? $1/' src/total.sh")).await;
    plans(&shop.agent, "first", &format!("{FIRST}\n- C2"), NEW);
    shop.agent.does("plan", &format!(". \"$here/first.sh\"; sed -i '1s/^/: /' {TESTS}"));
    let pull = shop.opened().await;
    assert_has(&shop.agent.prompt("plan"), &["announces no change of behaviour"]);
    assert_has(&pull.body, &["does not announce that: `subtracts`", "Refs #1"]);
}

#[tokio::test]
async fn tests_with_characters_that_a_card_would_hide_are_not_put_to_a_person() {
    let shop = shop_that(FIX).await;
    plans(&shop.agent, "plan", FIRST, &format!("{NEW}# \u{202e}\n"));
    shop.deliver("1").await;
    assert_has(&shop.slack.wait_card("approve").await.text(), &["comes without the agent's tests"]);
}

#[tokio::test]
async fn with_only_an_exit_status_a_test_counts_only_if_the_output_blames_it() {
    let shop = shop_that(&format!("{FIX}; printf '\\nexpect hard 1 2\\n' >>{TESTS}")).await;
    plans(
        &shop.agent,
        "plan",
        &format!("{FIRST}\n- C2: Test: `idle`"),
        &format!("{NEW}expect idle 1 1\n"),
    );
    shop.agent.does("checks", "said=$(sh runner.sh); status=$?; rm report.xml; echo \"$said\" | sed 's/^/FAIL /'; exit $status");
    shop.agent.does("repair", &format!("sed -i /hard/d {TESTS}"));
    let pull = shop.opened().await;
    assert_has(
        &pull.body,
        &["with it: `stops_at_zero`", "| It is called Sum | 💬", "were failing: `tests/total.sh`"],
    );
}

#[tokio::test]
async fn an_empty_test_does_not_borrow_the_failure_of_its_file() {
    let shop = shop_that(FIX).await;
    let tests = format!("{NEW}idle() {{\n    return\n}}\n");
    plans(&shop.agent, "plan", "- C1: Test: `idle`\n- C2", &tests);
    shop.agent.does("checks", "sh runner.sh; status=$?; rm report.xml; exit $status");
    let pull = shop.opened().await;
    assert_has(&shop.agent.prompt("plan"), &["`idle`", "it asserts nothing"]);
    assert_has(&pull.body, &["| A total is never negative | 💬"]);
}

#[tokio::test]
async fn killed_while_a_plans_tests_run_it_runs_them_again_without_the_agent() {
    let mut shop = shop_that(FIX).await;
    shop.agent.hold("checks");
    shop.deliver("1").await;
    shop.agent.held("checks").await;
    shop.stop_by(Signal::KILL).await;
    shop.agent.release("checks");
    shop.serve().await;
    assert_has(&shop.slack.wait_card("approve").await.text(), &["fails today"]);
    assert_eq!(shop.agent.stages(), "plan checks checks");
}

#[tokio::test]
async fn approved_tests_join_those_that_the_base_has_gained_and_never_bring_back_a_moved_file() {
    let theirs = format!("{OLD}\nexpect theirs 1 1\n");
    let shop = shop_that(FIX).await;
    shop.deliver("1").await;
    shop.slack.wait_card("approve").await;
    shop.site.git(&["mv", TESTS, "tests/sum.sh"]).await;
    shop.site.commit(&[]).await;
    shop.site.git(&["push", "-q", "../remote.git", "develop"]).await;
    shop.press("approve").await;
    assert_has(&shop.slack.wait_card("retry").await.text(), &["has moved or deleted", TESTS]);
    shop.forge.move_base(&[(TESTS, &theirs)]);
    shop.press("retry").await;
    shop.only_pull().await;
    assert_eq!(shop.remote(&["show", &format!("{BRANCH}:{TESTS}")]).await, theirs + NEW);
}
