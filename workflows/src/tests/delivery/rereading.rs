//! The issue changes while the work goes on.

use tollgate_events::run::Realm;

use super::*;
use crate::effect::{ForgeNews, Material, MaterialContent};

/// The look that goes before the work with this key finds these.
fn finds(key: &str, issues: Vec<Issue>, contents: Vec<MaterialContent>) -> Step {
    let material = |(id, content): (u32, _)| Material { id: format!("material/{id}"), content };
    let material = (0..).zip(contents).map(material).collect();
    done(key, ForgeNews::Changes { issues, material, is_public: None })
}

fn changed(key: &str, body: &str, open: bool) -> Step {
    let (title, body) = ("Export orders".into(), body.into());
    finds(key, vec![Issue { at: issue(7), title, body, labels: vec![], open }], Vec::new())
}

fn comment(text: &str) -> MaterialContent {
    let by = User(Realm::Forge, "writer", &[]).person();
    MaterialContent::Comment { id: "1".into(), by, text: text.into() }
}

#[test]
fn the_plan_is_for_the_comments_too_and_its_card_names_what_was_not_read() {
    let unread = MaterialContent::Unread("The recording".into());
    given([
        planning_in(|_| {}),
        finds("plan", vec![], vec![comment("No regex"), unread, MaterialContent::Outsiders]),
    ])
    .then_prompts("plan", "No regex")
    .when(wrote("plan", PLAN, ""))
    .then_shows("The recording")
    .then_shows("1 comment by someone without write access")
    .when(approve(APPROVER, 1))
    .then_prompts("implement", "No regex");
}

#[test]
fn every_step_that_spends_or_publishes_looks_first() {
    let steps = [
        ("plan", all([wrote("plan", PLAN, ""), approve(APPROVER, 1)])),
        ("implement", all([worked("implement", "c1", &[SOURCE]), checked("c1", false)])),
        ("repair", all([worked("repair", "c2", &[SOURCE]), checked("c2", true)])),
        ("push", pushed()),
        ("pull", opened(false)),
    ];
    steps.into_iter().fold(given([planning_in(|_| {})]), |story, (key, step)| {
        assert!(story.job(key).look_again.is_some(), "{key}");
        story.when(step)
    });
}

#[test]
fn an_edit_before_the_plan_is_planned_for() {
    given([planning_in(|_| {}), changed("plan", "As JSON.", true)])
        .then_tells("written for its new text")
        .then_prompts("plan", "As JSON.")
        .when(all([
            wrote("plan", PLAN, ""),
            approve(APPROVER, 1),
            worked("implement", "c1", &[SOURCE]),
        ]))
        .when(all([checked("c1", true), pushed()]))
        .then_opens(false, "Closes #7");
}

#[test]
fn an_edit_after_the_approval_stops_the_work_for_a_person() {
    let edited = || given([approved(), changed("implement", "As JSON.", true)]);
    edited()
        .then_runs(&[])
        .then_shows("JSON")
        .when(choose(REQUESTER, "issue", 1, "continue"))
        .then_refused(Refusal::NotEntitled(Entitled::Approver))
        .when(choose(APPROVER, "issue", 1, "replan"))
        .then_prompts("revise", "As JSON.");
    let story = edited().when(choose(APPROVER, "issue", 1, "continue")).when(all([
        worked("implement", "c1", &[SOURCE]),
        checked("c1", true),
        pushed(),
    ]));
    let body = story.new_pull().body;
    assert!(body.contains("Refs #7") && !body.contains("Closes"), "{body}");
}

#[test]
fn a_closed_issue_is_not_pushed_for_until_a_person_says_so() {
    given([approved(), worked("implement", "c1", &[SOURCE]), checked("c1", true)])
        .when(changed("push", "As CSV.", false))
        .then_runs(&[])
        .then_shows("has been closed")
        .when(choose(APPROVER, "issue", 1, "continue"))
        .then_runs(&["push"]);
}

#[test]
fn a_comment_that_comes_before_the_push_gets_another_turn() {
    given([approved(), worked("implement", "c1", &[SOURCE]), checked("c1", true)])
        .when(finds("push", vec![], vec![comment("No regex")]))
        .then_tells("new comments by writer")
        .then_prompts("repair", "No regex");
}

#[test]
fn an_issue_that_was_edited_after_the_last_push_is_not_closed_by_the_host() {
    given([open(), polled(PullState { base: "release".into(), ..pull_state(State::Merged, &[]) })])
        .when(changed("close", "As JSON.", true))
        .then_tells("stays open")
        .then_runs(&["remove"]);
}

#[test]
fn an_open_pull_request_stops_closing_an_edited_issue_at_once() {
    let story = given([open(), says(APPROVER, "Why?"), synced("c1", false)])
        .when(changed("repair", "As JSON.", true))
        .then_runs(&["refs"]);
    let Effect::Forge(ForgeCall::UpdatePull(call)) = story.job("refs").effect else { panic!() };
    assert_eq!((call.closes, call.receipt), (false, None));
    story
        .when(all([done("refs", ()), polled(pull_state(State::Merged, &[]))]))
        .then_tells("stays open");
}

#[test]
fn an_edit_while_the_pull_request_has_waited_is_told_at_the_merge() {
    for (body, notices) in [("As CSV.", 0), ("As JSON.", 1)] {
        let (title, body) = ("Export orders".into(), body.into());
        let issues = vec![Issue { at: issue(7), title, body, labels: vec![], open: false }];
        let story = given([open(), busy_forge(), polled(pull_state(State::Merged, &[]))])
            .when(done(
                "last_look",
                Some(ForgeNews::Changes { issues, material: vec![], is_public: None }),
            ))
            .then_runs(&["remove"]);
        assert_eq!(story.notices().iter().filter(|it| it.contains("Reopen it")).count(), notices);
    }
}
