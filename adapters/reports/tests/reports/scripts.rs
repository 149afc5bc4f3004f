//! The prelude and the shims, in front of programs that print their arguments.

use tollgate_reports::Report;

use crate::run::Site;

const FOCUS: &[(&str, &str)] =
    &[("shop", "TestTotal/negative"), ("it's $(a).js", "totals > `b`"), ("shop", "-x")];

/// What the real program is called with.
fn called(command: &str, focus: &[(&str, &str)]) -> String {
    let site = Site::new();
    for name in ["cargo", "go"] {
        let program = format!("#!/bin/sh\ncase $PATH in *shims/{name}*) exit 9; esac\necho \"$*\"");
        site.write(format!("bin/{name}"), &program);
    }
    let (status, output, _) = site.run(command, focus);
    assert_eq!(status, 0, "{output}");
    output.trim().into()
}

#[test]
fn shims_change_only_the_arguments_of_tests() {
    for (command, expected) in [
        ("cargo -q test --quiet -p a -- -q", "test --no-fail-fast -p a --"),
        ("cargo +nightly t --no-fail-fast", "+nightly t --no-fail-fast"),
        ("cargo test -- --format terse", "test --no-fail-fast -- --format pretty"),
        ("cargo test -q --no-run", "test -q --no-run"),
        ("cargo run -q -- test", "run -q -- test"),
        ("cargo nextest run -p a", "nextest run --no-fail-fast -p a"),
        ("cargo nextest run --max-fail 2", "nextest run --max-fail 2"),
        ("go test ./...", "test -v ./..."),
        ("go test -C api .", "-C=api test -v ."),
        ("go vet ./test", "vet ./test"),
        ("TOLLGATE_IN_RUNNER=1 go test", "test"),
    ] {
        assert_eq!(called(command, &[]), expected, "{command}");
    }
}

#[test]
fn a_focus_never_widens_what_the_command_chose() {
    for (command, expected) in [
        ("cargo test -p a", "test --no-fail-fast -p a -- TestTotal/negative totals"),
        ("cargo test unit", "test --no-fail-fast unit"),
        ("go test .", "test -v -run=^(TestTotal)$ ."),
        ("go test -run Unit .", "test -v -run=^(TestTotal)$ -run Unit ."),
        (r#"echo "$TOLLGATE_FOCUS_FILES""#, "it's $(a).js\nshop"),
    ] {
        assert_eq!(called(command, FOCUS), expected, "{command}");
    }
}

#[test]
fn a_focus_too_large_for_an_argument_runs_everything() {
    let names = Vec::from_iter((0..20_000).map(|at| format!("TestNumber{at}")));
    let focus = Vec::from_iter(names.iter().map(|name| (&**name, &**name)));
    assert_eq!(called("go test .", &focus), "test -v .");
}

#[test]
fn a_missing_program_is_still_missing() {
    let (status, output, _) = Site::new().run(r#"PATH=${PATH%%/shims/*}/shims/go; go test"#, &[]);
    assert!(status == 127 && output.contains("not found"), "{output}");
}

#[test]
fn any_other_command_keeps_its_status_and_output_and_reports_nothing() {
    let run = Site::new().run("echo 'ok 1' # a comment\nexit 3", FOCUS);
    assert_eq!(run, (3, "ok 1\n".into(), Report::default()));
}

#[test]
fn gradle_is_made_to_run_its_tests_again() {
    let site = Site::new();
    let (result, other) =
        ("tree/a/build/test-results/test/binary/results.bin", "tree/binary/a.bin");
    [result, other].iter().for_each(|name| site.write(name, ""));
    site.run("true", &[]);
    assert!(!site.path(result).exists() && site.path(other).exists());
}
