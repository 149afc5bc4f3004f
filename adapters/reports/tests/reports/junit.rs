//! JUnit XML in the tree, and the JVM's compilers.

use tollgate_reports::Report;

use crate::run::{Site, output_of, read, rows};

pub(crate) const SUREFIRE: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="shop.Totals">
  <testcase classname="shop.Totals" name="flaky"><flakyFailure message="once"/></testcase>
  <testcase classname="shop.Totals" name="refunds()">
    <failure message="1 &lt; 2">Error: 1 &lt; 2<![CDATA[ at <init>]]></failure>
    <rerunFailure message="again"/><system-out>noise</system-out>
  </testcase>
  <testcase classname="shop.Totals" name="refunds()"/>
  <testcase classname="shop.Totals" name="[1] Cart@1b6d3586"><skipped/></testcase>
  <testcase classname="shop.Totals$Empty" name="합계"><error message="no cart"/></testcase>
</testsuite>"#;

pub(crate) fn one_test(name: &str) -> String {
    format!(r#"<testsuites><testsuite name="A"><testcase name="{name}"/></testsuite></testsuites>"#)
}

fn after_writing(site: &Site, files: &[(&str, &str)]) -> Report {
    let recorder = site.start();
    files.iter().for_each(|(name, content)| site.write(format!("tree/{name}"), content));
    recorder.finish()
}

#[test]
fn cases_get_stable_names_and_their_last_outcome() {
    let report = after_writing(&Site::new(), &[("target/surefire-reports/TEST-a.xml", SUREFIRE)]);
    let expected = [
        "Skipped shop.Totals | [1] Cart",
        "Passed shop.Totals | flaky",
        "Failed shop.Totals | refunds",
        "Failed shop.Totals$Empty | 합계",
    ];
    assert_eq!(rows(&report), expected);
    assert_eq!(output_of(&report, "refunds"), "Error: 1 < 2 at <init>");
    assert_eq!(output_of(&report, "합계"), "no cart");
}

#[test]
fn modules_with_the_same_class_stay_apart() {
    let xml = one_test("works");
    let files = [("api/build/test-results/test/a.xml", &*xml), ("web/target/a.xml", &xml)];
    let report = after_writing(&Site::new(), &files);
    assert_eq!(rows(&report), ["Passed api:A | works", "Passed web:A | works"]);
}

#[test]
fn only_reports_of_this_run_count() {
    let (site, fixture, again) = (Site::new(), one_test("fixture"), one_test("again"));
    site.write("tree/tests/fixture.xml", &fixture);
    site.write("tree/stale.xml", &one_test("stale"));
    site.write("tree/again.xml", &again);
    // A file system's clock may not have moved since the first write.
    std::thread::sleep(std::time::Duration::from_millis(30));
    let files = [
        ("again.xml", &*again),
        ("out/fixture.xml", &fixture),
        ("node_modules/a/report.xml", &one_test("package")),
        ("env/pyvenv.cfg", ""),
        ("env/report.xml", &one_test("environment")),
        ("other.xml", "<project><testcase name='no report'/></project>"),
    ];
    assert_eq!(rows(&after_writing(&site, &files)), ["Passed A | again"]);
}

#[test]
fn pytests_cases_are_named_after_the_nearest_file() {
    let site = Site::new();
    ["api", "web"].iter().for_each(|it| site.write(format!("tree/{it}/tests/test_a.py"), ""));
    let xml = r#"<testsuites name="pytest tests"><testsuite name="pytest">
        <testcase classname="tests.test_a.Totals" name="test_rows[1.5]"/>
        <testcase classname="" name="tests.test_a"><error>E   ImportError</error></testcase>
        </testsuite></testsuites>"#;
    let report = after_writing(&site, &[("web/junit.xml", xml)]);
    assert_eq!(rows(&report), ["Passed web/tests/test_a.py | Totals::test_rows[1.5]"]);
    assert_eq!(report.errors, ["web/tests/test_a.py\nE   ImportError"]);
}

#[test]
fn compiler_errors_keep_their_details() {
    let javac = "/a/A.java:3: error: cannot find symbol\nrefund();\n^\n  symbol:   method refund()";
    let maven = "[ERROR] /a/B.java:[3,5] cannot find symbol\n[ERROR]   symbol:   class Cart";
    let kotlin = "e: file:///a/C.kt:3:5 Unresolved reference 'refund'.";
    let report = read(&format!("{javac}\n1 error\n{maven}\n[ERROR] -> [Help 1]\n{kotlin}\n"));
    assert_eq!(report.errors, [javac, maven, kotlin]);
}
