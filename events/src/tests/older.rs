//! The events of older releases are read as present ones.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use tollgate_cases::{cases, text};

use super::goldens::{OLDER, goldens, rewritten, stored};
use crate::delivery::{DeliveryEvent, Risk, SomePaths};
use crate::export;
use crate::{CodecError, Family, StoredEvent};

/// The fields of the present event that version 1 with these fields is read as.
fn converted(name: &str, data: Value) -> Value {
    let present = rewritten(&stored(name, 1, &data).unwrap()).unwrap().unwrap();
    export::event(&present).unwrap()["data"].take()
}

fn risk(sentence: &str) -> Risk {
    let old = stored("delivery.cleared", 1, &json!({ "risks": [sentence] })).unwrap();
    let Ok(Some(DeliveryEvent::Cleared { mut risks })) = DeliveryEvent::decode(&old) else {
        panic!("{sentence} is not read")
    };
    risks.remove(0)
}

#[test]
fn each_older_golden_is_read_as_its_present_event_or_skipped() {
    for golden in goldens(OLDER) {
        let expected = golden.read_as.unwrap().split_once(' ').map(|(version, data)| {
            stored(golden.name, version.parse().unwrap(), &data.parse().unwrap()).unwrap()
        });
        assert_eq!(golden.stored().is_retired(), expected.is_none(), "{golden:?}");
        assert_eq!(rewritten(&golden.stored()), Ok(expected), "{golden:?}");
    }
}

#[test]
fn a_version_with_no_conversion_is_refused_by_name() {
    for (name, version) in [("run.completed", 0), ("run.completed", 3), ("delivery.polled", 2)] {
        let event = StoredEvent { name: name.into(), version, payload: Vec::new() };
        let error = rewritten(&event).unwrap_err();
        assert_eq!(error, CodecError::UnknownEvent { name: name.into(), version });
        assert!(error.to_string().contains(&format!("{name} version {version}")));
    }
}

#[test]
fn the_three_sources_of_a_delivery_become_one() {
    let group = json!({ "branch": "b", "claim": "c", "member": { "turn": 1 } });
    let commission = json!({ "branch": "b", "claim": "c", "share": { "turn": 1 } });
    for (old, source) in [
        (json!({ "issue": 7, "agent": "a" }), json!({ "issue": 7 })),
        (json!({ "issue": 0, "agent": "a", "task": { "x": 1 } }), json!({ "task": { "x": 1 } })),
        (json!({ "issue": 7, "agent": "a", "commission": commission }), json!({ "group": group })),
    ] {
        let (child, params) = (super::folder::A, old.to_string());
        let data = json!({ "key": "k", "child": child, "kind": "delivery", "brief": params });
        let params = converted("run.child_ordered", data)["brief"].as_str().unwrap().parse();
        assert_eq!(params.ok(), Some(json!({ "agent": "a", "source": source })));
    }
}

#[test]
fn a_step_that_follows_a_run_of_ci_becomes_a_poll() {
    let read =
        json!({ "work": { "phase": 1, "class": "repeatable", "paid": false, "holds": false } });
    for need in [read, json!({ "time": 9 })] {
        let data =
            json!({ "task": { "step": "s", "item": null }, "need": need, "memo": r#"{"id":7}"# });
        let poll = json!({ "poll": { "phase": 1, "since": 0 } });
        assert_eq!(converted("pipeline.needs", data)["need"], poll);
    }
}

#[test]
fn each_sentence_of_the_first_release_becomes_its_risk() {
    let paths = |more| SomePaths { named: vec!["a:1.rs".into(), "db/2 b".into()], more };
    let fails =
        |command: &str, on_base_too| Risk::CheckFails { command: command.into(), on_base_too };
    for (sentence, expected) in [
        ("It changes 6 files, and the limit is 5.", Risk::TooManyFiles { count: 6, limit: 5 }),
        ("It changes 151 lines, and the limit is 0.", Risk::TooManyLines { count: 151, limit: 0 }),
        ("It changes files that are not text: `a:1.rs`, `db/2 b`.", Risk::BinaryFiles(paths(0))),
        (
            "It touches sensitive paths: `a:1.rs`, `db/2 b` and 4 more.",
            Risk::SensitivePaths(paths(4)),
        ),
        (
            "It changes files that the plan does not list: `a:1.rs`, `db/2 b`.",
            Risk::UnplannedFiles(paths(0)),
        ),
        (
            "It changes files that configure the checks: `a:1.rs`, `db/2 b`.",
            Risk::CheckConfigChanged(paths(0)),
        ),
        ("No checks are configured.", Risk::NoChecks),
        (
            "The checks were not run, since the plan does not list every changed file that \
             configures them.",
            Risk::ChecksNotRun,
        ),
        (
            "The agent reports a failing test: `a: b`",
            Risk::AgentReportsFailure { reason: "a: b".into() },
        ),
        ("`make base:test` fails.", fails("make base:test", false)),
        ("`make` fails, as it does on the base branch.", fails("make", true)),
        ("`` test `ls base` `` fails.", fails("test `ls base`", false)),
    ] {
        assert_eq!(risk(sentence), expected, "{sentence}");
    }
}

/// Inline code, as the first release wrote it.
fn code(line: &str) -> String {
    let longest = line.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let gap = if line.contains('`') || line.is_empty() { " " } else { "" };
    format!("{0}{gap}{line}{gap}{0}", "`".repeat(longest + 1))
}

/// A path, a command or an agent's words, which may look like the sentence around them.
fn line() -> impl Strategy<Value = String> {
    let lookalikes = ["`", "``", " 7 ", ":", ", ", "base", "3 files, and the limit", " more."];
    let piece = prop_oneof![text(), select(lookalikes.to_vec()).prop_map(String::from)];
    vec(piece, 0..4).prop_map(|all| Vec::from_iter(all.concat().split_whitespace()).join(" "))
}

proptest! {
    #![proptest_config(cases(256))]

    #[test]
    fn a_risk_keeps_its_paths(named in vec(line(), 1..4), more in 0..300u64) {
        let list = Vec::from_iter(named.iter().map(|path| code(path))).join(", ");
        let rest = if more == 0 { String::new() } else { format!(" and {more} more") };
        let sentence = format!("It touches sensitive paths: {list}{rest}.");
        prop_assert_eq!(risk(&sentence), Risk::SensitivePaths(SomePaths { named, more }));
    }

    #[test]
    fn a_risk_keeps_its_command_or_its_reason(line in line(), on_base_too: bool) {
        let also = if on_base_too { ", as it does on the base branch" } else { "" };
        let failed = risk(&format!("{} fails{also}.", code(&line)));
        prop_assert_eq!(failed, Risk::CheckFails { command: line.clone(), on_base_too });
        let reported = risk(&format!("The agent reports a failing test: {}", code(&line)));
        prop_assert_eq!(reported, Risk::AgentReportsFailure { reason: line });
    }

    #[test]
    fn any_other_sentence_is_still_a_risk(sentence in prop_oneof![text(), line()]) {
        risk(&sentence);
    }
}
