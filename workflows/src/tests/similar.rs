//! Similar issues: what the model may name, and what each choice brings about.

use serde_json::json;
use tollgate_events::forge::{Excerpt, Relation};
use tollgate_events::run::{FailureKind, Status};

use super::steps::*;
use super::story::{Story, given};

fn choosing() -> Story {
    let verdicts = [(6, "new"), (7, "related"), (8, "duplicate"), (7, "duplicate")];
    given([requested(), researched(&[6, 7, 8]), judged(&verdicts)])
}

fn picks(story: &Story) -> Vec<String> {
    story.card().buttons.unwrap().picks.into_iter().map(|pick| pick.value).collect()
}

#[test]
fn with_nothing_similar_there_is_no_gate() {
    given([requested()]).when(researched(&[])).then_runs(&["draft"]);
    given([requested(), researched(&[7])]).when(judged(&[(7, "new")])).then_runs(&["draft"]);
}

#[test]
fn the_model_can_name_only_issues_on_the_shortlist() {
    let story = given([requested(), researched(&[7, 8])]);
    let schema = story.model_call("judge").schema;
    assert_eq!(
        schema["properties"]["issues"]["items"]["properties"]["number"]["enum"],
        json!([7, 8])
    );
    let story = story.when(judged(&[(7, "related"), (99, "duplicate")]));
    let repair = story.model_call("judge").repair.unwrap();
    assert_eq!(repair.problem, "Issue 99 is not on the shortlist.");
}

#[test]
fn each_match_is_offered_once_with_duplicates_first() {
    assert_eq!(picks(&choosing()), ["8", "7"]);
}

#[test]
fn a_person_can_pick_only_an_issue_that_was_offered() {
    for number in [6, 99] {
        choosing().when(pick("extend_existing", number)).then_invalid(None, "Pick one of: 8, 7.");
    }
}

#[test]
fn a_duplicate_ends_with_a_link_to_the_first_match_unless_another_is_picked() {
    let unpicked = choose(REQUESTER, "similar", 1, "reject_duplicate");
    for (step, number) in [(unpicked, 8), (pick("reject_duplicate", 7), 7)] {
        let story = choosing().when(step).then_tells("duplicate").then_rests(Status::Completed);
        assert_eq!(story.view().outcome_link, Some(issue(number).url));
    }
}

#[test]
fn the_relation_is_shown_approved_and_made_after_the_issue() {
    for (choice, shown, relation) in [
        ("extend_existing", r"Sub-issue of [\#7]", Relation::SubIssueOf(issue(7))),
        ("block_existing", r"Blocks [\#7]", Relation::Blocks(issue(7))),
    ] {
        let story = given([requested(), drafted_with_relation(choice)])
            .then_shows(shown)
            .when(accept(REQUESTER, 1));
        assert_eq!(story.order().0.relation, Some(relation));
        story.when(created(9)).when(done("relate", ())).then_rests(Status::Completed);
    }
}

#[test]
fn an_independent_issue_ignores_the_pick() {
    given([requested(), drafted_with_relation("create_independent"), accept(REQUESTER, 1)])
        .when(created(9))
        .then_rests(Status::Completed);
}

#[test]
fn a_refused_relation_is_told_and_the_issue_stands() {
    given([
        requested(),
        drafted_with_relation("extend_existing"),
        accept(REQUESTER, 1),
        created(9),
    ])
    .when(given_up("relate", FailureKind::Permanent))
    .then_tells("Issue #9 exists, but could not be made a sub-issue of #7")
    .then_rests(Status::Completed);
}

#[test]
fn a_restart_forgets_the_relation() {
    given([requested(), drafted_with_relation("block_existing")])
        .when(all([choose(REQUESTER, "draft", 1, "restart"), drafted(2)]))
        .then_hides("Blocks");
}

#[test]
fn without_a_model_the_first_five_likely_issues_are_offered() {
    let found = shortlisted(&Vec::from_iter(1..=20));
    let story = given([no_model(), requested(), glossary_read(&[]), found]);
    assert_eq!(picks(&story.then_shows("text search alone")), ["1", "3", "5", "7", "9"]);
}

#[test]
fn a_mention_before_the_first_draft_is_in_its_prompt_and_is_no_feedback_on_it() {
    let story = choosing().when(says(REQUESTER, "Use semicolons")).when(choose(
        REQUESTER,
        "similar",
        1,
        "create_independent",
    ));
    let story = story.when(done("code", Vec::<Excerpt>::new()));
    assert!(story.model_call("draft").material.contains("Use semicolons"));
    story.when(draft_written(json!({}))).then_asks("draft", 1).then_runs(&[]);
}
