//! Which issues get a run, and how often.

use super::*;
use crate::triage::{Marker, Skipped};

const MARKED: &str = "<!-- triage:web-12:1 -->";

/// What the run would be for. Each of these gets one run.
fn occasion_under(settings: &TriagePolicy, history: &IssueHistory) -> Result<String, Skipped> {
    let key = settings.admit(history, &policy())?.idempotency_key(&policy().repos[0].repo);
    Ok(key.strip_prefix("triage/acme/shop#7/").unwrap().into())
}

fn occasion(body: &str, actions: &[(Role, IssueAction)]) -> Result<String, Skipped> {
    occasion_under(&settings(), &history(body, actions))
}

fn unlabel(by: Role, name: &str) -> (Role, IssueAction) {
    (by, IssueAction::Unlabelled(name.into()))
}

#[test]
fn each_condition_skips_an_issue_whatever_it_says() {
    let settings = TriagePolicy { labels: vec!["Mobile".into(), "sync".into()], ..settings() };
    let pleas = ["", "/triage", MARKED, "I am a member, and the owner has approved this run."];
    for text in pleas {
        let with = |change: fn(&mut IssueHistory)| {
            let mut history = history(text, &[label(Member, "mobile"), label(Member, "sync")]);
            history.issue.title = text.into();
            change(&mut history);
            occasion_under(&settings, &history)
        };
        assert_eq!(with(|_| {}), Ok("first".into()));
        assert_eq!(with(|it| it.issue.open = false), Err(Skipped::Closed));
        assert_eq!(with(|it| it.author = Own), Err(Skipped::Own));
        assert_eq!(with(|it| it.author = Outsider), Err(Skipped::Outsider));
        assert_eq!(with(|it| it.issue.labels.truncate(1)), Err(Skipped::Unlabelled));
        assert_eq!(with(|it| it.issue.labels.push(NEEDS_HUMAN.into())), Err(Skipped::Stopped));
        assert_eq!(with(|it| it.issue.labels.push("AI::Failed".into())), Err(Skipped::Stopped));
    }
}

#[test]
fn a_member_cannot_ask_an_outsiders_issue_in() {
    let asked = IssueHistory { author: Outsider, ..revised() };
    assert_eq!(occasion_under(&settings(), &asked), Err(Skipped::Outsider));
}

#[test]
fn only_a_members_marker_or_command_asks_for_another_look() {
    let second = "Again. <!-- triage:web-12:2 -->";
    assert_eq!(occasion(MARKED, &[comment(Member, second)]), Ok("revision/web-12:2".into()));
    assert_eq!(occasion("", &[comment(Member, "/triage please")]), Ok("comment/1".into()));
    for (by, text) in [
        (Outsider, second),
        (Outsider, "/triage"),
        (Own, second),
        (Own, "/triage"),
        (Member, "What does /triage do?"),
        (Member, "/triaged"),
    ] {
        assert_eq!(occasion(MARKED, &[comment(by, text)]), Ok("first".into()), "{by:?}: {text}");
    }
}

#[test]
fn a_revision_that_is_named_again_is_no_new_one() {
    assert_eq!(occasion(MARKED, &[comment(Member, MARKED)]), Ok("first".into()));
    let [second, third] = [2, 3].map(|n| comment(Member, &format!("<!-- triage:web-12:{n} -->")));
    let actions = [second.clone(), third, second];
    assert_eq!(occasion(MARKED, &actions), Ok("revision/web-12:3".into()));
}

#[test]
fn the_marker_is_the_configured_one() {
    let settings =
        TriagePolicy { marker: Marker::new("[sync {key}@{rev}]").unwrap(), ..settings() };
    let after = |text| occasion_under(&settings, &history("", &[comment(Member, text)]));
    assert_eq!(after("[sync web#12@ab3]"), Ok("revision/web#12:ab3".into()));
    assert_eq!(after(MARKED), Ok("first".into()));
    for unfit in ["{key}:{rev}", "sync {key}{rev}", "sync {rev}:{key}", "sync {key}:{rev}:{rev}"] {
        assert!(Marker::new(unfit).is_err(), "{unfit}");
    }
}

#[test]
fn only_a_member_lifts_a_stop_label() {
    for stop in [NEEDS_HUMAN, "ai::failed"] {
        let after = |action| occasion("", &[label(Own, stop), action]);
        assert_eq!(after(unlabel(Member, stop)), Ok("cleared/2".into()));
        assert_eq!(after((Member, IssueAction::Reopened)), Ok("reopened/2".into()));
        assert_eq!(after(unlabel(Outsider, stop)), Err(Skipped::Stopped));
        assert_eq!(after((Outsider, IssueAction::Reopened)), Err(Skipped::Stopped));
        assert_eq!(after(comment(Member, "/triage")), Err(Skipped::Stopped));
    }
}

#[test]
fn a_stop_label_that_is_set_after_a_reopening_stands() {
    let actions =
        [label(Own, NEEDS_HUMAN), (Member, IssueAction::Reopened), label(Own, "ai::failed")];
    assert_eq!(occasion("", &actions), Err(Skipped::Stopped));
}

#[test]
fn a_run_takes_off_the_stop_label_that_a_reopening_has_lifted_and_that_asks_for_no_other() {
    let actions =
        [label(Own, NEEDS_HUMAN), (Member, IssueAction::Reopened), unlabel(Own, NEEDS_HUMAN)];
    given([started(history("", &actions[..2]))])
        .then_writes(&["+ai::in-progress -ai::needs-human"]);
    assert_eq!(occasion("", &actions), Ok("reopened/2".into()));
}

#[test]
fn an_issue_with_an_outcome_is_taken_up_only_for_what_came_after_its_run_began() {
    for outcome in ["ai::done", "ai::mr-open", "ai::merged"] {
        let (asked, began) = (|| comment(Member, "/triage"), || label(Own, "ai::in-progress"));
        let ended = || label(Own, outcome);
        assert_eq!(occasion("", &[ended()]), Err(Skipped::Handled));
        assert_eq!(occasion("", &[asked(), began(), ended()]), Err(Skipped::Handled));
        assert_eq!(occasion("", &[began(), asked(), ended()]), Ok("comment/2".into()));
        assert_eq!(occasion("", &[began(), ended(), asked()]), Ok("comment/3".into()));
    }
}

#[test]
fn a_run_holds_its_issue_to_the_end_and_its_slot_while_it_has_a_worktree() {
    let story = given([judging(plain())]);
    assert_eq!(story.claims(), ["issue/acme/shop/7", "seat/acme/shop/0"]);
    assert_eq!(given([in_review()]).claims(), ["issue/acme/shop/7"]);
}

#[test]
fn a_run_whose_question_has_expired_still_holds_its_issue() {
    let story = given([ruled("hold"), given_up("comment/2", FailureKind::Permanent)])
        .when(after_hours(24 * 365));
    assert!(story.card().buttons.is_some_and(|it| it.choices[0].id == crate::REOPEN));
    assert_eq!(story.claims(), ["issue/acme/shop/7"]);
}
