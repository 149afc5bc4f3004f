//! `go test`, as text and as JSON.

use serde_json::json;

use crate::run::{output_of, read, rows};

pub(crate) const PARALLEL: &str = "\
=== RUN   TestTotal
=== RUN   TestTotal/negative
=== PAUSE TestTotal/negative
=== RUN   TestTotal/zero
    total_test.go:9: fine
=== CONT  TestTotal/negative
    total_test.go:4: got -1
--- FAIL: TestTotal (0.00s)
    --- FAIL: TestTotal/negative (0.00s)
    --- SKIP: TestTotal/zero (0.00s)
FAIL
FAIL\tshop/total\t0.003s
";

const NOISY: &str = "\
=== RUN   TestTotal
--- FAIL: TestFake (0.00s)
no line break--- PASS: TestTotal (0.00s)
PASS
ok  \tshop/bank\t(cached)\tcoverage: 50.0% of statements
";

#[test]
fn each_test_gets_its_package_and_its_own_output() {
    let report = read(&[NOISY, PARALLEL].concat());
    let expected = [
        "Passed shop/bank | TestTotal",
        "Failed shop/total | TestTotal",
        "Failed shop/total | TestTotal/negative",
        "Skipped shop/total | TestTotal/zero",
    ];
    assert_eq!(rows(&report), expected);
    assert_eq!(output_of(&report, "TestTotal/negative").trim(), "total_test.go:4: got -1");
    assert_eq!(report.errors, [""; 0]);
}

#[test]
fn json_with_mixed_packages_says_the_same_as_text() {
    let events = |package: &str, text: &str| {
        let event = |line| json!({"Action": "output", "Package": package, "Output": line});
        Vec::from_iter(text.split_inclusive([':', '\n']).map(|line| format!("{}\n", event(line))))
    };
    let mut mixed = events("shop/total", PARALLEL);
    mixed.splice(5..5, events("shop/bank", NOISY));
    assert_eq!(read(&mixed.concat()), read(&[NOISY, PARALLEL].concat()));
}

#[test]
fn a_timeout_fails_the_test_at_work_and_is_an_error() {
    let report = read("=== RUN   TestSlow\npanic: test timed out after 2s\nFAIL\tshop\t2.006s\n");
    assert_eq!(rows(&report), ["Failed shop | TestSlow"]);
    assert!(report.errors[0].contains("shop") && report.errors[0].contains("timed out"));
}

#[test]
fn a_failed_build_is_an_error_and_a_linters_finding_is_not() {
    let report = read(
        "lint.go:1:1: exported name\n# shop [shop.test]\n./a_test.go:3:28: undefined: Refund
FAIL\tshop [build failed]\n",
    );
    assert_eq!(report.errors, ["./a_test.go:3:28: undefined: Refund"]);
}
