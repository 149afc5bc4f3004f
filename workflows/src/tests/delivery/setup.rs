//! Detected commands, the set-up before the plan, and `recheck`.

use super::*;

const INSTALL: &str = "npm ci";

fn with_setup() -> Step {
    configured(|repo| repo.work.setup = vec![INSTALL.into()])
}

fn without_commands() -> Step {
    configured(|repo| (repo.work.checks, repo.work.has_commands) = (vec![], false))
}

fn started_with(config: Step) -> Step {
    all([set_up(), config, deliver(APPROVER), issue_read(|_| {}), prepared(|_| {})])
}

fn detected(setup: &[&str], checks: &[&str]) -> Step {
    let owned = |commands: &[&str]| commands.iter().map(|it| it.to_string()).collect();
    done("detect", BuildCommands { setup: owned(setup), checks: owned(checks) })
}

fn installed() -> Step {
    done("setup", None::<SetupFailure>)
}

pub(super) fn not_installed() -> Step {
    let result = CheckResult { command: INSTALL.into(), passed: false, output: "No npm".into() };
    let cause = SetupCause::ProgramMissing { name: "npm".into() };
    done("setup", Some(SetupFailure { result, cause }))
}

fn checks_call(story: &Story) -> RunChecks {
    let Effect::Sandbox(SandboxCall::RunChecks(call)) = story.job("checks").effect else {
        panic!()
    };
    call
}

#[test]
fn no_agent_runs_before_the_setup_has_passed() {
    given([started_with(with_setup())])
        .then_runs(&["setup"])
        .when(installed())
        .then_runs(&["plan"])
        .then_prompts("plan", INSTALL);
}

#[test]
fn a_failed_setup_names_the_cure_and_recheck_starts_from_the_newest_base() {
    given([started_with(with_setup()), not_installed()])
        .then_asks("setup", 1)
        .then_runs(&[])
        .then_shows("The program `npm` is missing")
        .then_shows("No npm")
        .when(choose(REQUESTER, "setup", 1, "recheck"))
        .then_refused(Refusal::NotEntitled(Entitled::Approver))
        .when(choose(APPROVER, "setup", 1, "recheck"))
        .then_runs(&["drop"])
        .when(all([done("drop", None::<String>), prepared(|it| it.base_commit = "mended".into())]))
        .then_runs(&["setup"])
        .when(installed())
        .then_runs(&["plan"]);
}

#[test]
fn an_issue_about_the_broken_setup_can_be_planned_without_it() {
    given([started_with(with_setup()), not_installed()])
        .when(choose(APPROVER, "setup", 1, "plan_anyway"))
        .then_runs(&["plan"]);
}

#[test]
fn detected_commands_are_shown_with_the_plan_and_then_run() {
    let story =
        given([started_with(without_commands()), detected(&[INSTALL], &[CHECK]), installed()])
            .when(wrote("plan", PLAN, ""))
            .then_shows(INSTALL)
            .then_shows(CHECK)
            .when(all([approve(APPROVER, 1), worked("implement", "c1", &[SOURCE])]));
    let RunChecks { worktree, checks } = checks_call(&story);
    assert_eq!(
        (worktree.setup.commands, checks.checks),
        (vec![INSTALL.into()], vec![CHECK.into()])
    );
}

#[test]
fn a_config_that_gains_commands_replaces_the_detected_ones() {
    let story = given([
        started_with(without_commands()),
        detected(&[], &["make test"]),
        wrote("plan", PLAN, ""),
        set_up(),
        approve(APPROVER, 1),
        worked("implement", "c1", &[SOURCE]),
    ]);
    assert_eq!(checks_call(&story).checks.checks, [CHECK]);
}

#[test]
fn the_plan_says_when_no_checks_were_found() {
    given([started_with(without_commands()), detected(&[], &[]), wrote("plan", PLAN, "")])
        .then_shows("has found no checks");
}

#[test]
fn nothing_is_detected_where_the_config_wants_no_checks() {
    let empty = configured(|repo| repo.work.checks.clear());
    let allowed =
        all([without_commands(), configured(|repo| repo.work.risk.allow_unchecked = true)]);
    for config in [empty, allowed] {
        given([started_with(config)]).then_runs(&["plan"]);
    }
}

#[test]
fn recheck_runs_the_checks_and_never_an_agent() {
    let stuck = || {
        let failing = |key, commit| all([worked(key, commit, &[SOURCE]), checked(commit, false)]);
        all([
            approved(),
            worked("implement", "c1", &[SOURCE]),
            fails_like_the_base("c1"),
            failing("repair", "c2"),
        ])
    };
    given([stuck(), choose(APPROVER, "stuck", 1, "recheck")])
        .when(checked("c2", true))
        .then_runs(&["push"]);
    // The base passes now, which would otherwise give the agent its other rounds.
    given([stuck(), choose(APPROVER, "stuck", 1, "recheck")])
        .when(checked("c2", false))
        .then_asks("stuck", 2)
        .then_runs(&[]);
}
