//! Checks, repairs and risk.

use super::*;

const CI: &str = ".github/workflows/ci.yml";

/// The first commit fails, and the base passes.
fn failing() -> Step {
    all([approved(), worked("implement", "c1", &[SOURCE]), checked("c1", false)])
}

fn stuck() -> Step {
    let round = |commit| all([worked("repair", commit, &[SOURCE]), checked(commit, false)]);
    all([failing(), round("c2"), round("c3"), round("c4")])
}

#[test]
fn an_empty_diff_is_no_success() {
    given([approved()])
        .when(worked_and_said("implement", change("base", &[]), "All done!"))
        .then_is(Status::Failed)
        .then_shows("compared with the base. Its last words: All done!");
}

#[test]
fn a_failure_goes_back_to_the_agent_and_the_new_commit_is_checked() {
    given([failing()])
        .then_prompts("repair", "Output of c1")
        .when(all([worked("repair", "c2", &[SOURCE]), checked("c2", true), pushed()]))
        .then_opens(false, "Checks on `c2`");
}

#[test]
fn after_three_rounds_a_person_can_have_a_draft() {
    given([stuck()])
        .then_asks("stuck", 1)
        .then_shows("Output of c4")
        .when(choose(REQUESTER, "stuck", 1, "draft_pr"))
        .then_refused(Refusal::NotEntitled(Entitled::Approver))
        .when(all([choose(APPROVER, "stuck", 1, "draft_pr"), pushed()]))
        .then_opens(true, "`./check.sh --all` fails.");
}

#[test]
fn a_retry_takes_instructions_and_checks_again_even_without_a_change() {
    given([stuck(), filled_in(APPROVER, "stuck", 1, "retry", &[("instructions", "Mind the BOM")])])
        .then_prompts("repair", "Mind the BOM")
        .when(all([worked("repair", "c4", &[SOURCE]), checked("c4", true)]))
        .then_runs(&["push"]);
}

#[test]
fn a_check_that_fails_on_the_base_too_gets_one_round() {
    given([approved(), worked("implement", "c1", &[SOURCE]), fails_like_the_base("c1")])
        .then_status_has("Repair 1 of 1")
        .when(all([worked("repair", "c2", &[SOURCE]), checked("c2", false)]))
        .then_asks("stuck", 1)
        .then_shows("as it does on the base branch");
}

#[test]
fn checks_are_not_run_on_a_config_that_the_plan_does_not_list() {
    for path in ["web/package.json", "check.sh"] {
        given([approved(), worked("implement", "c1", &[SOURCE, path])])
            .then_runs(&["push"])
            .when(pushed())
            .then_opens(true, "The checks were not run");
    }
}

#[test]
fn a_listed_config_is_checked_and_still_high_risk() {
    given([approved(), worked("implement", "c1", &["Makefile"]), checked("c1", true), pushed()])
        .then_opens(true, "configure the checks: `Makefile`");
}

#[test]
fn each_limit_of_low_risk_is_a_reason_for_a_draft() {
    let lines = |lines| Change {
        files: vec![ChangedFile { path: SOURCE.into(), lines }],
        ..change("c1", &[SOURCE])
    };
    let cases = [
        (lines(Some(150)), "", "Risk: low"),
        (lines(Some(151)), "", "151 lines"),
        (lines(None), "", "not text"),
        (change("c1", &["a", "b", "c", "d", "e", "f"]), "", "6 files"),
        (change("c1", &["src/export.rs.bak"]), "", "plan does not list: `src/export.rs.bak`"),
        (change("c1", &["db/Migrations/1.rb"]), "", "sensitive paths"),
        (change("c1", &[SOURCE]), "TEST_FAILED: flaky", "failing test: `flaky`"),
    ];
    for (change, said, reason) in cases {
        given([
            approved(),
            worked_and_said("implement", change, said),
            checked("c1", true),
            pushed(),
        ])
        .then_opens(reason != "Risk: low", reason);
    }
}

#[test]
fn with_no_checks_the_risk_is_high_unless_that_is_allowed() {
    for allowed in [false, true] {
        let none = configured(move |repo| {
            (repo.work.checks, repo.work.risk.allow_unchecked) = (vec![], allowed)
        });
        given([approved(), none, worked("implement", "c1", &[SOURCE]), pushed()])
            .then_opens(!allowed, "Checks: not run");
    }
}

#[test]
fn a_change_to_ci_or_a_secret_is_never_pushed_whoever_asks() {
    let leak = Change { secret: Some("GITHUB_TOKEN".into()), ..change("c1", &[SOURCE]) };
    for (change, reason) in [(change("c1", &[SOURCE, CI]), CI), (leak, "GITHUB_TOKEN")] {
        let again = || worked_and_said("repair", change.clone(), "");
        given([approved(), worked_and_said("implement", change.clone(), "")])
            .then_prompts("repair", reason)
            .when(all([again(), again(), again()]))
            .then_shows(reason)
            .when(untranslated("retry cancel"))
            .when(choose(APPROVER, "stuck", 1, "draft_pr"))
            .then_refused(Refusal::NoSuchChoice {
                choice: "draft_pr".into(),
                choices: vec!["retry".into(), "cancel".into()],
            })
            .when(all([choose(APPROVER, "stuck", 1, "retry"), worked("repair", "c2", &[SOURCE])]))
            .then_runs(&["checks"]);
    }
}

#[test]
fn a_file_that_a_check_only_looks_at_does_not_configure_it() {
    for (check, next) in [
        ("test -f a.txt && ! grep TODO a.txt", "checks"),
        ("test -f a.txt && sh a.txt", "push"),
        ("cat a.txt | sh", "push"),
    ] {
        let checks = configured(|repo| repo.work.checks = vec![check.into()]);
        given([approved(), checks, worked("implement", "c1", &["a.txt"])]).then_runs(&[next]);
    }
}
