//! The text forms of work and gates, which logs and buttons hold.

use std::fmt::Debug;

use tollgate_events::run::{Choice, Class, Deciders, Question, RunEvent};
use tollgate_events::{Digest, Revision};

use super::steps::*;
use super::story::{Story, given};
use crate::effect::Output;
use crate::{
    Input, Key, KeyPart, Refusal, Report, conversation, delivery, errand, pipeline, spec, triage,
};

#[track_caller]
fn assert_stored<K: Key + Debug + PartialEq>(key: K, text: &str) {
    assert_eq!((key.to_string(), K::parse(text)), (text.into(), Some(key)));
}

/// It does not compile unless every variant is listed.
macro_rules! assert_all_stored {
    ($key:path: $($text:literal => $variant:ident $({ $($parts:tt)* })?),* $(,)?) => {{
        use $key as K;
        #[allow(unreachable_patterns)]
        let _ = |key: K| match key { $(K::$variant { .. } => {})* };
        $(assert_stored(K::$variant $({ $($parts)* })?, $text);)*
    }};
}

#[test]
fn a_request_keeps_its_keys() {
    assert_all_stored! { spec::Work:
        "glossary" => ReadGlossary,
        "contexts" => FindContexts,
        "shortlist" => Shortlist,
        "judge" => Judge,
        "code" => FindCode,
        "draft" => Draft,
        "create" => CreateIssue,
        "relate" => Relate,
    }
    assert_all_stored! { spec::Gate: "similar" => Similar, "draft" => Draft }
}

#[test]
fn a_delivery_keeps_its_keys() {
    assert_all_stored! { delivery::Work:
        "issue" => ReadIssue,
        "request" => ReadRequest,
        "lost_pull" => SeekLostPull,
        "prepare" => Prepare,
        "detect" => Detect,
        "setup" => SetUp,
        "drop" => DropWorktree,
        "plan" => Plan,
        "revise" => Revise,
        "trial" => TryTests,
        "other_runs" => CompareRuns,
        "other_pulls" => ComparePulls,
        "commit_status" => SetStatus,
        "receipt" => UpdateReceipt,
        "refs" => WithdrawCloses,
        "implement" => Implement,
        "repair" => Repair,
        "checks" => Checks,
        "push" => Push,
        "sync" => Sync,
        "base" => TakeBase,
        "threads" => ReadThreads,
        "acknowledge/7" => Acknowledge { id: 7 },
        "reply/7" => Reply { id: 7 },
        "review_request" => RequestReview,
        "pull" => OpenPull,
        "verify" => VerifyPull,
        "comment/2" => Comment { round: 2, restore: None },
        "comment/2/1700000000000" => Comment { round: 2, restore: Some(1_700_000_000_000) },
        "poll" => Poll,
        "close" => CloseIssue,
        "last_look" => LookLast,
        "remove" => RemoveWorktree,
    }
    assert_all_stored! { delivery::Gate: "setup" => Setup, "plan" => Plan, "stuck" => Stuck, "question" => Question, "issue" => Issue }
}

#[test]
fn triage_keeps_its_keys() {
    assert_all_stored! { triage::Work:
        "source/1" => ReadSource { place: 1 },
        "checkout" => CheckOut,
        "judge" => Judge,
        "cite" => CheckCitations,
        "look" => Look,
        "watch" => Watch,
        "ci" => CheckCi,
        "join/1" => JoinFix { turn: 1 },
        "merge" => VerifyMerge,
        "comment/2" => Comment { place: 2 },
        "label/3" => Label { place: 3 },
        "tracker/4" => Track { place: 4 },
        "close/5" => CloseIssue { place: 5 },
        "remove/6" => RemoveWorktree { place: 6 },
        "leave/7" => LeaveFix { place: 7 },
    }
}

#[test]
fn an_errand_keeps_its_keys() {
    assert_all_stored! { errand::Work:
        "pin" => Pin,
        "dispatch/1" => Dispatch { build: 1 },
        "seek/1" => Seek { build: 1 },
        "follow/1" => Follow { build: 1 },
        "show/1" => Show { build: 1 },
    }
    assert_all_stored! { errand::Gate: "errand" => Errand }
}

#[test]
fn a_conversation_keeps_its_keys() {
    let [main, explorer] = ["main", "2"].map(|it| KeyPart::read(Some(it)).unwrap());
    assert_all_stored! { conversation::Work:
        "mark/1700000000.000100" => AddReaction { message: "1700000000.000100".into() },
        "unmark/1700000000.000100" => RemoveReaction { message: "1700000000.000100".into() },
        "command/0" => CommandStep { number: 0 },
        "instructions/3/1" => ReadInstructions { era: 3, place: 1 },
        "thread/3" => ReadThread { era: 3 },
        "think/3/main" => Think { era: 3, who: main },
        "explore/3/2" => Explore { era: 3, who: explorer },
        "compact/3/main" => Compact { era: 3, who: main },
        "read/3/main/1" => Read { era: 3, who: main, call: 1 },
        "read/3/2/1" => Read { era: 3, who: explorer, call: 1 },
        "answer/3" => Answer { era: 3 },
    }
}

#[test]
fn a_pipeline_keeps_its_keys() {
    let task = |text| pipeline::TaskKey::parse(text).unwrap();
    assert_all_stored! { pipeline::Work:
        "release" => Release,
        "p.release/0" => Task { task: task("p.release"), phase: 0 },
        "p.each/12/1" => Task { task: task("p.each/12"), phase: 1 },
    }
    assert_stored(task("p.each/12"), "p.each/12");
}

#[test]
fn no_kind_takes_another_text_for_one_of_its_keys() {
    fn takes<K: Key>(text: &str) -> bool {
        K::parse(text).is_some()
    }
    let kinds = [
        takes::<spec::Work>,
        takes::<spec::Gate>,
        takes::<delivery::Work>,
        takes::<delivery::Gate>,
        takes::<triage::Work>,
        takes::<triage::Gate>,
        takes::<errand::Work>,
        takes::<errand::Gate>,
        takes::<conversation::Work>,
        takes::<conversation::Gate>,
        takes::<pipeline::Work>,
        takes::<pipeline::TaskKey>,
    ];
    let near_misses = ["", "deploy", "Plan", "plan/", "plan/1", "comment", "comment/x", "think/3"];
    let of_the_runtime = ["post/0", "edit/0", "tell/0", "kin/report", "budget", "failure/plan"];
    for text in near_misses.into_iter().chain(of_the_runtime) {
        assert!(!kinds.iter().any(|takes| takes(text)), "{text}");
    }
}

/// A delivery, whose most dangerous work is its agent's, with the plan approved.
fn implementing() -> Story {
    given([super::delivery::approved()]).then_runs(&["implement"])
}

#[test]
fn an_outcome_under_an_unknown_key_does_nothing() {
    let report = || Report::new("deploy".into(), 1, Ok(Output::new(())).into());
    for outcome in [Input::Report(report()), Input::Polled(report())] {
        implementing().when(input(outcome)).then_records(&[]).then_runs(&["implement"]);
    }
}

#[test]
fn unknown_work_in_a_log_picks_no_effect_and_is_dropped() {
    let mut story = implementing();
    let (key, class) = ("deploy".into(), Class::Repeatable);
    story.append(RunEvent::AttemptStarted { key, attempt: 99, class });
    assert!(story.run.job("deploy", &story.policy).is_none());
    story.when(after_hours(0)).then_records(&["run.work_dropped"]).then_runs(&["implement"]);
}

#[test]
fn an_answer_at_an_unknown_gate_in_a_log_decides_nothing() {
    let mut story = implementing();
    let choices = vec![Choice::plain("feedback", "Feedback".into())];
    story.append(RunEvent::GateOpened {
        gate: "deploy".into(),
        revision: Revision(1),
        digest: Digest::of(""),
        question: Question::new("Deploy?".into(), String::new(), choices, Deciders::default()),
        expires_at: story.now + ATTEMPT_PAUSE,
    });
    story
        .when(choose(APPROVER, "deploy", 1, "feedback"))
        .then_refused(Refusal::Withdrawn)
        .then_runs(&["implement"]);
}
