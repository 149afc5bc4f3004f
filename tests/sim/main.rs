//! The simulator: the real workflows, actors, dispatcher, pollers, writer and encoding on virtual
//! time, against a modelled world that goes wrong in every way that it can. All of a run follows
//! from its seed. Faults happen during a run's storm, and the calm after it has none.
//!
//! `SEEDS=A..B` runs other seeds, and `TRACE=1` prints what happens.

mod alerts;
mod burst;
mod checks;
mod conversation;
mod discussion;
mod disk;
mod following;
mod listener;
mod people;
mod pipelines;
mod polls;
mod ports;
mod progress;
mod proof;
mod runner;
mod sandbox;
mod services;
mod spend;
mod triage;
mod watcher;
mod wording;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::Mutex;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The usual seeds must meet each of these, or the simulator has lost a part of its reach.
const EXPECTED: &[&str] = &[
    "crash before an append",
    "crash after an append",
    "power cut before the sync",
    "crash before a call",
    "crash after a call",
    "crash at a random moment",
    "clean shutdown",
    "failed append that landed",
    "failed append that did not land",
    "lost answer",
    "unanswered call",
    "outage",
    "429",
    "401",
    "unusable reply",
    "full disk",
    "clock jump",
    "deleted card",
    "lost worktree",
    "redelivery",
    "two clicks at once",
    "look-up that found it",
    "look-up that found nothing",
    "refused: superseded",
    "refused: not entitled",
    "refused: claimed",
    "refused: busy",
    "reopen",
    "issue",
    "relation",
    "issue despite cancel",
    "removed workflow",
    "plan approved in advance",
    "failed set-up",
    "failed check",
    "plan with tests",
    "test that passes today",
    "disputed test",
    "vacuous test",
    "broken old test",
    "flaky test",
    "proven pull request",
    "commit status",
    "updated receipt",
    "change to CI",
    "secret in a diff",
    "pull request",
    "receipt of a follow-up",
    "branch moved",
    "base moved",
    "conflict with the base",
    "conflict that the agent has left",
    "edited issue",
    "closed issue",
    "comment on the issue",
    "merge just before a push",
    "reply in a thread",
    "remark that was met",
    "remark that a merge has missed",
    "remark past the limit",
    "stopped at the budget",
    "stopped at the daily cap",
    "went on at midnight",
    "left to go on after an outage",
    "late edit",
    "poll that found nothing",
    "poll after a restart",
    "Korean card",
    "agent that asks",
    "message in the middle of a turn",
    "message that reached a model",
    "message that was not delivered",
];

fn seeds(usual: &Range<u64>) -> Range<u64> {
    let Ok(given) = std::env::var("SEEDS") else { return usual.clone() };
    let number = |text: &str| text.parse::<u64>().expect("SEEDS is N or A..B");
    given
        .split_once("..")
        .map_or_else(|| number(&given)..number(&given) + 1, |(from, to)| number(from)..number(to))
}

#[test]
fn every_seed_keeps_the_invariants_and_comes_to_an_end() {
    try_seeds("every_seed", runner::simulate, 0..200, EXPECTED);
}

#[test]
fn random_pipelines_end_as_they_would_without_faults() {
    try_seeds("random_pipelines", pipelines::simulate, 0..60, pipelines::EXPECTED);
}

#[test]
fn a_burst_passes_the_daily_cap_only_by_the_calls_in_flight() {
    try_seeds("a_burst", burst::simulate, 0..20, burst::EXPECTED);
}

#[test]
fn triage_always_stops_at_a_person() {
    try_seeds("triage", triage::simulate, 0..40, triage::EXPECTED);
}

#[test]
fn the_watcher_starts_one_run_for_each_change() {
    try_seeds("the_watcher", watcher::simulate, 0..40, watcher::EXPECTED);
}

#[test]
fn alerts_are_neither_lost_nor_posted_twice() {
    try_seeds("alerts", alerts::simulate, 0..100, alerts::EXPECTED);
}

#[test]
fn conversations_answer_each_mention_and_act_only_on_a_click() {
    try_seeds("conversations", conversation::simulate, 0..14, conversation::EXPECTED);
}

fn try_seeds(test: &str, simulate: fn(u64) -> runner::Run, usual: Range<u64>, expected: &[&str]) {
    let (left, totals, failures) =
        (Mutex::new(seeds(&usual)), Mutex::new(BTreeMap::new()), Mutex::new(Vec::new()));
    let next = || left.lock().unwrap().next().filter(|_| failures.lock().unwrap().len() < 5);
    let work = || {
        while let Some(seed) = next() {
            let outcome = catch_unwind(|| simulate(seed));
            if let Some(violation) =
                outcome.as_ref().map_or(Some("it panicked".into()), |run| run.violation.clone())
            {
                failures.lock().unwrap().push(format!("{violation}\n  To repeat it: SEEDS={seed} TRACE=1 cargo test --test sim {test} -- --nocapture"));
            }
            for (what, count) in outcome.into_iter().flat_map(|run| run.counts) {
                *totals.lock().unwrap().entry(what).or_insert(0) += count;
            }
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));

    let (totals, failures) = (totals.into_inner().unwrap(), failures.into_inner().unwrap());
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    println!("Seeds {:?} met: {totals:#?}", seeds(&usual));
    let missed: Vec<_> = expected.iter().filter(|what| !totals.contains_key(*what)).collect();
    assert!(missed.is_empty() || seeds(&usual) != usual, "never met: {missed:?}");
}

#[test]
fn one_seed_gives_the_same_run_twice() {
    for simulate in [
        runner::simulate,
        triage::simulate,
        conversation::simulate,
        watcher::simulate,
        alerts::simulate,
    ] {
        let fingerprints = [1, 2, 3, 1, 2, 3].map(|seed| simulate(seed).fingerprint);
        assert_eq!(fingerprints[..3], fingerprints[3..]);
        assert_ne!(fingerprints[0], fingerprints[1]);
    }
}
