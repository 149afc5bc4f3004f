//! `cargo test`, for real and from samples, and nextest.

use tollgate_reports::{Cause, diagnose};

use crate::run::{Site, output_of, read, rows};

pub(crate) const UNCAPTURED: &str = "\
\x1b[1m\x1b[92m     Running\x1b[0m unittests src/lib.rs (target/debug/deps/shop-0123456789abcdef)

running 4 tests
test chatty ... hello
failures:
ok
test fails ... 
test fake ... FAILED
test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out
thread 'fails' (7) panicked at src/lib.rs:3:5:
two is not one
FAILED
no line breaktest later ... ignored, why
test 합계 - should panic ... \x1b[32mok\x1b(B\x1b[m

failures:

failures:
    fails

test result: FAILED. 2 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.01s
";

pub(crate) const NEXTEST: &str = "    Starting 3 tests across 2 binaries (1 test skipped)
  TRY 1 FAIL [   0.009s] (─────) shop flaky
  TRY 2 PASS [   0.009s] (1/3) shop flaky
        SKIP [         ] (─────) shop later
     SIGABRT [   0.010s] (2/3) shop::api aborts
    out of memory
            PASS [   0.001s] shop printed
        SLOW [> 60.000s] (─────) shop::api slow
        PASS [  61.000s] shop::api slow
     Summary [  61.100s] 3 tests run: 2 passed, 1 failed, 1 skipped
";

fn workspace() -> Site {
    let site = Site::new();
    site.write("tree/Cargo.toml", "[workspace]\nmembers = ['bank', 'shop']\nresolver = '3'");
    for name in ["bank", "shop"] {
        let manifest = format!("[package]\nname = '{name}'\nedition = '2024'");
        site.write(format!("tree/{name}/Cargo.toml"), &manifest);
    }
    site.write("tree/bank/tests/api.rs", "#[test] fn works() { panic!(\"no funds\") }");
    site.write("tree/shop/tests/api.rs", "#[test] fn works() {} #[test] fn other() {}");
    site
}

#[test]
fn a_quiet_workspace_reports_each_package_and_keeps_to_a_focus() {
    let site = workspace();
    let (status, output, report) = site.run("cargo test -q --offline --workspace", &[]);
    let all = ["Failed bank::api | works", "Passed shop::api | other", "Passed shop::api | works"];
    assert_eq!((status, rows(&report)), (101, all.map(String::from).into()), "{output}");
    assert!(output_of(&report, "works").contains("no funds"));
    assert_eq!(report.errors, [""; 0]);

    let (status, _, report) = site.run("cargo test --offline", &[("shop::api", "other")]);
    assert_eq!((status, rows(&report)), (0, vec!["Passed shop::api | other".into()]));
}

#[test]
fn a_harness_that_refuses_filters_gets_none() {
    let site = workspace();
    let manifest = "[package]\nname = 'bank'\n[[test]]\nname = 'api'\nharness = false";
    site.write("tree/bank/Cargo.toml", manifest);
    site.write("tree/bank/tests/api.rs", "fn main() { assert_eq!(std::env::args().len(), 1) }");
    let (status, output, report) = site.run("cargo test --offline", &[("shop::api", "other")]);
    assert_eq!((status, report.tests.len()), (0, 2), "{output}");
}

#[test]
fn a_compiler_error_names_its_file_and_what_is_missing() {
    let site = workspace();
    site.write("tree/shop/tests/api.rs", "#[test] fn works() { std::mem::refund() }");
    let (_, output, report) = site.run("cargo test --offline -p shop", &[]);
    let [error] = &report.errors[..] else { panic!("{output}") };
    assert!(error.contains("shop/tests/api.rs"), "{error}");
    assert_eq!(diagnose(error), Cause::Missing(vec!["refund".into()]));
}

#[test]
fn what_tests_print_does_not_change_their_outcomes() {
    let report = read(UNCAPTURED);
    let expected = [
        "Passed shop | chatty",
        "Failed shop | fails",
        "Skipped shop | later",
        "Passed shop | 합계",
    ];
    assert_eq!(rows(&report), expected);
    assert!(output_of(&report, "fails").contains("two is not one"));
}

#[test]
fn doctests_lose_their_lines_and_a_failure_among_namesakes_stays() {
    let report = read(
        "   Doc-tests shop\nrunning 2 tests
test src/lib.rs - total (line 3) ... FAILED
test src/lib.rs - total (line 9) - compile fail ... ok
failures:
---- src/lib.rs - total (line 3) stdout ----
error[E0425]: cannot find value `x` in this scope
 --> src/lib.rs:4:1
test quoted ... ok
failures:
    src/lib.rs - total (line 3)
test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out",
    );
    assert_eq!(rows(&report), ["Failed shop::doc/tests | src/lib.rs - total"]);
    assert_eq!(report.errors, [""; 0]);
}

#[test]
fn a_binary_that_is_stopped_is_an_error_and_fails_the_test_at_work() {
    let report = read(
        "     Running tests/api.rs (target/debug/deps/api-0123456789abcdef)
running 3 tests\ntest first ... ok\ntest hangs ... ",
    );
    assert_eq!(rows(&report), ["Passed api | first", "Failed api | hangs"]);
    assert!(report.errors[0].contains("tests/api.rs"));
}

#[test]
fn the_last_attempt_counts_with_nextest() {
    let report = read(NEXTEST);
    let expected = [
        "Passed shop | flaky",
        "Skipped shop | later",
        "Failed shop::api | aborts",
        "Passed shop::api | slow",
    ];
    assert_eq!(rows(&report), expected);
    assert!(output_of(&report, "aborts").starts_with("out of memory"));
}
