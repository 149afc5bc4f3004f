//! The records of our scripts, and what else a sandbox may leave in their place.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;
use tollgate_reports::{Recorder, Report};

use crate::junit::one_test;
use crate::run::{Site, output_of, rows};

fn record(kind: &str, name: &str, output: &str) -> String {
    format!("{}\n", json!({"kind": kind, "suite": "a.py", "name": name, "output": output}))
}

fn read_records(lines: &[String]) -> Report {
    let site = Site::new();
    let recorder = site.start();
    site.write(site.folder().join("records/1.jsonl"), &lines.concat());
    let report = recorder.finish();
    assert!(!site.folder().exists());
    report
}

#[test]
fn a_failure_outranks_the_other_records_of_its_test() {
    let report = read_records(&[
        record("passed", "a", ""),
        record("failed", "a", "\x1b[31mteardown\x1b[0m"),
        "not JSON\n".into(),
        record("passed", "a", ""),
        record("running", "b", ""),
        record("finished", "", ""),
    ]);
    assert_eq!(rows(&report), ["Failed a.py | a"]);
    assert_eq!((output_of(&report, "a"), report.errors.len()), ("teardown", 0));
}

#[test]
fn a_runner_that_never_finished_is_an_error() {
    let report = read_records(&[record("running", "test_exits", "")]);
    assert_eq!(report.errors, ["a.py\nThe runner stopped before test_exits had finished."]);
}

#[test]
fn long_texts_keep_both_ends_and_errors_are_few() {
    let long = format!("first{}last", "가".repeat(10_000));
    let errors = (0..60).map(|at| record("error", "", &format!("{at}{long}")));
    let report = read_records(&Vec::from_iter(errors.chain([record("failed", "a", &long)])));
    let output = output_of(&report, "a");
    assert!(output.starts_with("first") && output.ends_with("last"));
    assert!(output.chars().count() <= 2_000);
    assert_eq!(report.errors.len(), 50);
    assert!(report.errors.iter().all(|error| error.chars().count() <= 4_000));
}

#[test]
fn links_and_pipes_are_not_read() {
    let site = Site::new();
    let recorder = site.start();
    site.write("outside/a.xml", &one_test("outside"));
    site.write("outside/1.jsonl", &record("passed", "outside", ""));
    symlink(site.path("outside/a.xml"), site.path("tree/a.xml")).unwrap();
    symlink(site.path("outside"), site.path("tree/folder")).unwrap();
    fs::remove_dir(site.folder().join("records")).unwrap();
    symlink(site.path("outside"), site.folder().join("records")).unwrap();
    assert!(Command::new("mkfifo").arg(site.path("tree/pipe.xml")).status().unwrap().success());
    assert_eq!(recorder.finish(), Report::default());
    assert!(site.path("outside/1.jsonl").exists());
}

#[test]
fn a_link_in_place_of_the_folders_parent_removes_nothing_elsewhere() {
    let site = Site::new();
    let recorder = site.start();
    fs::rename(site.path("home"), site.path("moved")).unwrap();
    fs::create_dir(site.path("outside")).unwrap();
    symlink(site.path("outside"), site.path("home")).unwrap();
    let theirs = site.folder().join("records/1.jsonl");
    site.write(&theirs, &record("passed", "outside", ""));
    assert_eq!(recorder.finish(), Report::default());
    assert!(theirs.exists());
}

#[test]
fn a_recorder_that_is_dropped_on_another_thread_removes_its_folder() {
    let site = Site::new();
    let recorder: Recorder = site.start();
    assert!(site.folder().exists());
    std::thread::spawn(move || drop(recorder)).join().unwrap();
    assert!(!site.folder().exists());
}

#[test]
fn a_report_with_bytes_that_are_no_text_is_read() {
    let site = Site::new();
    let recorder = site.start();
    let report = b"<testsuite><testcase classname=\"a\" name=\"caf\xe9\"/></testsuite>";
    fs::write(site.path("tree/a.xml"), report).unwrap();
    assert_eq!(rows(&recorder.finish()), ["Passed a | caf\u{fffd}"]);
}
