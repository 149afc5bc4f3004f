//! Reviewers' remarks, the answers to them, and a merge that comes before their change.

use tollgate_events::Timestamp;
use tollgate_events::run::Realm;

use super::base::merged_base;
use super::*;
use crate::effect::{ForgeNews, Remark, ReviewThread};

/// Each remark is in a thread of its own, whose id is its number. The forge's clock is far ahead.
pub(super) fn remarks(state: State, numbers: &[u32], is_addressed: bool) -> PullState {
    let concern = |number: &u32| {
        let (by, thread) = (User(Realm::Forge, "writer", &[]).person(), Some(number.to_string()));
        let remark = Remark { by, at: Timestamp(2_000_000_000_000), is_addressed, thread };
        let (ids, details) = (vec![format!("inline/{number}")], format!("Remark {number}"));
        Concern { ids, kind: ConcernKind::Remark(remark), title: "A remark".into(), details }
    };
    let thread = |number: &u32| ReviewThread {
        id: Some(number.to_string()),
        text: format!("All of thread {number}"),
        unanswered: vec!["writer".into()],
    };
    let (concerns, threads) =
        (numbers.iter().map(concern).collect(), numbers.iter().map(thread).collect());
    PullState { concerns, threads, ..pull_state(state, &[]) }
}

pub(super) fn replied() -> Step {
    setting(|story| assert_eq!(story.replies().len(), 1))
}

pub(super) fn heard(numbers: &[u32]) -> Step {
    polled(remarks(State::Open, numbers, false))
}

fn acknowledged() -> Step {
    Box::new(|story| {
        while let Some(key) = story.running_key(|key| key.starts_with("acknowledge/")) {
            done(&key, ())(story)?;
        }
        Ok(())
    })
}

/// Up to the start of their round.
pub(super) fn asked(numbers: &[u32], is_addressed: bool) -> Step {
    let state = remarks(State::Open, numbers, is_addressed);
    let poll = || polled(state.clone());
    all([
        busy_forge(),
        poll(),
        acknowledged(),
        after_hours(1),
        poll(),
        done("threads", state.clone()),
    ])
}

impl Story {
    /// Posts each reply that is due. Gives its thread, or nothing for a comment, and its text.
    fn replies(&mut self) -> Vec<(String, String)> {
        let mut all = Vec::new();
        while let Some(key) = self.running_key(|key| key.starts_with("reply/")) {
            all.push(match self.job(&key).effect {
                Effect::Forge(ForgeCall::ReplyInThread(it)) => (it.thread, it.body),
                Effect::Forge(ForgeCall::Comment(it)) => (String::new(), it.body),
                other => panic!("{other:?} is no reply"),
            });
            done(&key, ())(self).unwrap();
        }
        self.nothing_new().into_iter().for_each(|step| step(self).unwrap());
        all
    }

    fn offered(&self) -> Vec<String> {
        let buttons = self.chat[0].1.buttons.iter().flat_map(|it| &it.choices);
        buttons.map(|it| it.id.clone()).collect()
    }
}

#[test]
fn remarks_are_acknowledged_at_once_and_those_close_together_make_one_round() {
    let story = given([open(), busy_forge(), heard(&[1])]);
    assert!(story.running_key(|key| key.starts_with("acknowledge/")).is_some());
    story
        .when(all([acknowledged(), after(Duration::from_secs(20)), heard(&[1, 2]), acknowledged()]))
        .when(all([after(Duration::from_secs(20)), heard(&[1, 2])]))
        .then_runs(&[])
        .when(all([after(Duration::from_secs(10)), heard(&[1, 2])]))
        .when(all([done("threads", remarks(State::Open, &[1, 2], false)), synced("c1", false)]))
        .then_prompts("repair", "All of thread 1")
        .then_prompts("repair", "All of thread 2");
}

#[test]
fn each_thread_gets_its_answer_after_the_push_also_if_the_agent_has_forgotten_it() {
    let said = "REPLY:T1: Renamed it, @everyone.\nCRITERIA_MET:all";
    let mut story = given([open(), asked(&[1, 2], false), synced("c1", false)])
        .when(all([worked_and_said("repair", change("c2", &[SOURCE]), said), checked("c2", true)]));
    assert_eq!(story.replies(), []);
    let [(first, words), (second, none)] =
        story.when(all([pushed(), done("comment/1", ())])).replies().try_into().unwrap();
    assert_eq!([first, second], ["1", "2"]);
    assert!(words.contains("Renamed it") && words.contains("pushed c2"), "{words}");
    assert!(!words.contains(" @everyone") && none.contains("no answer"), "{words} {none}");
}

#[test]
fn a_question_needs_no_commit_even_if_the_base_has_moved() {
    let mut story = given([open(), asked(&[1], true), merged_base(&[])]).when(worked_and_said(
        "repair",
        pushed_change("m1"),
        "REPLY:T1: Sheets read it.",
    ));
    let [(_, answer)] = story.replies().try_into().unwrap();
    assert!(answer.contains("Sheets read it.") && answer.contains("no change"), "{answer}");
    story.then_runs(&[]).then_is(Status::Waiting);
}

#[test]
fn past_the_limit_only_a_member_who_addresses_tollgate_gets_a_round() {
    let mut story = given([open(), setting(|story| story.policy.delivery.follow_up_rounds = 0)])
        .when(asked(&[1], false))
        .then_tells("makes no automatic fixes");
    assert!(story.replies()[0].1.contains("can mention Tollgate"));
    story.then_runs(&[]).when(asked(&[2], true)).then_runs(&["sync"]);
}

#[test]
fn a_reply_that_cannot_be_posted_is_shown_in_the_thread() {
    let story = given([open(), asked(&[1], true), synced("c1", false)]).when(worked_and_said(
        "repair",
        pushed_change("c1"),
        "REPLY:T1: Sheets read it.",
    ));
    let key = story.running_key(|key| key.starts_with("reply/")).unwrap();
    story.when(given_up(&key, FailureKind::Permanent)).then_tells("Sheets read it.").then_runs(&[]);
}

#[test]
fn trouble_with_ci_is_told_once_and_starts_no_round() {
    let mut state = pull_state(State::Open, &["ci/c1"]);
    state.concerns[0].kind = ConcernKind::Notice;
    given([open(), polled(state.clone())])
        .then_tells("It failed")
        .then_runs(&[])
        .when(polled(state))
        .then_records(&[]);
}

#[test]
fn a_change_that_the_merge_has_missed_is_told_everywhere_and_offered() {
    let ready = || {
        all([
            asked(&[1], false),
            synced("c1", false),
            worked("repair", "c2", &[SOURCE]),
            checked("c2", true),
        ])
    };
    let merged = || pull_state(State::Merged, &[]);
    for moment in [
        polled(remarks(State::Merged, &[1], false)),
        all([asked(&[1], false), polled(merged())]),
        all([ready(), done("push", ForgeNews::PullEnded(merged()))]),
        all([ready(), pushed(), done("comment/1", ()), polled(merged())]),
    ] {
        let mut story = given([open(), moment]).then_tells("has not shipped");
        assert!(story.replies().last().unwrap().1.contains("has not shipped"));
        assert_eq!(story.when(removed()).offered(), ["deliver_late"]);
    }
    let in_time = polled(PullState { head: Some("c2".into()), ..merged() });
    let mut story = given([open(), ready(), pushed(), done("comment/1", ()), in_time]);
    assert_eq!(story.replies().len(), 1);
    assert_eq!(story.when(removed()).offered(), [""; 0]);
}

#[test]
fn a_merge_names_a_request_past_the_limit_and_does_not_take_thanks_for_a_request() {
    let no_rounds = setting(|story| story.policy.delivery.follow_up_rounds = 0);
    given([open(), no_rounds, asked(&[1], false), replied()])
        .when(polled(pull_state(State::Merged, &[])))
        .then_tells("That change has not shipped");
    given([open(), polled(remarks(State::Merged, &[1], true))])
        .then_tells("If they ask for a change");
}

#[test]
fn a_commit_that_a_person_has_put_back_is_judged_again() {
    let red = || polled(pull_state(State::Open, &["ci/c1"]));
    given([open(), says(APPROVER, "More"), synced("c1", false), worked("repair", "c2", &[SOURCE])])
        .when(all([checked("c2", true), pushed(), done("comment/1", ()), red()]))
        .then_runs(&[])
        .when(all([after(Duration::from_secs(30)), red(), red()]))
        .then_runs(&["sync"]);
}
