//! Who may decide, and on which revision.

use tollgate_events::Revision;
use tollgate_events::run::{Deciders, Realm, Status};

use super::steps::*;
use super::story::{Step, given};
use crate::{Entitled, Refusal, Text, Ticket, text};

fn already(by: User, choice: Text) -> Refusal {
    Refusal::AlreadyDecided { by: by.person().name, choice }
}

fn approvers_only() -> Step {
    configured(|repo| repo.draft_deciders = Deciders::Approvers)
}

#[test]
fn the_requester_an_approver_or_a_member_of_a_listed_group_may_accept() {
    for user in [REQUESTER, APPROVER, GROUP_MEMBER] {
        given([requested(), drafted(1)]).when(accept(user, 1)).then_runs(&["create"]);
    }
}

#[test]
fn nobody_else_may_make_any_choice() {
    for choice in ["accept", "revise", "edit", "restart", "cancel"] {
        given([requested(), drafted(1)])
            .when(choose(BYSTANDER, "draft", 1, choice))
            .then_refused(Refusal::NotEntitled(Entitled::RequesterOrApprover));
    }
}

#[test]
fn where_only_approvers_approve_the_requester_can_still_mend_or_withdraw() {
    let edited = || given([approvers_only(), requested(), drafted(1), edit(1, "about", "Mended.")]);
    edited()
        .then_shows("Waiting for an approver")
        .when(accept(REQUESTER, 2))
        .then_refused(Refusal::NotEntitled(Entitled::Approver))
        .when(accept(GROUP_MEMBER, 2))
        .then_runs(&["create"]);
    edited().when(choose(REQUESTER, "draft", 2, "cancel")).then_rests(Status::Cancelled);
}

#[test]
fn an_approver_taken_off_the_list_loses_an_open_gate_at_once() {
    given([requested(), drafted(1), configured(|repo| repo.approvers.clear())])
        .when(accept(APPROVER, 1))
        .then_refused(Refusal::NotEntitled(Entitled::RequesterOrApprover));
}

#[test]
fn the_terminal_cannot_decide_a_chat_request_even_under_a_listed_id() {
    for user in [OPERATOR, User(Realm::Terminal, "requester", &["maintainers"])] {
        given([requested(), drafted(1)])
            .when(accept(user, 1))
            .then_refused(Refusal::NotEntitled(Entitled::PeopleInThread));
    }
}

#[test]
fn only_the_terminal_decides_a_terminal_request() {
    given([requested_at_terminal(), drafted(1)])
        .when(accept(APPROVER, 1))
        .then_refused(Refusal::NotEntitled(Entitled::Terminal))
        .when(cancel(APPROVER))
        .then_refused(Refusal::NotEntitled(Entitled::Terminal))
        .when(accept(OPERATOR, 1))
        .then_runs(&["create"]);
}

#[test]
fn a_form_opens_only_for_an_answer_that_would_be_taken() {
    let story = given([requested(), drafted(1), edit(1, "about", "Mended.")]);
    let form = |by, revision| story.run.form(&answer(by, "draft", revision, "edit"), &story.policy);
    assert_eq!(form(BYSTANDER, 2), Err(Refusal::NotEntitled(Entitled::RequesterOrApprover)));
    assert_eq!(form(REQUESTER, 1), Err(Refusal::Superseded { current: Revision(2) }));
    let fields = form(REQUESTER, 2).unwrap().unwrap().fields;
    assert!(fields.iter().any(|field| field.name == "about" && field.value == "Mended."));
}

#[test]
fn an_earlier_revision_cannot_be_accepted() {
    let restarted = all([choose(REQUESTER, "draft", 1, "restart"), drafted(1)]);
    for replaced in [all([revise(1, "Shorter."), drafted(2)]), edit(1, "about", "New."), restarted]
    {
        given([requested(), drafted(1), replaced])
            .when(accept(REQUESTER, 1))
            .then_refused(Refusal::Superseded { current: Revision(2) });
    }
}

#[test]
fn a_revision_cannot_be_accepted_before_it_is_shown() {
    given([requested()])
        .when(accept(REQUESTER, 1))
        .then_refused(Refusal::Withdrawn)
        .when(all([drafted(1), revise(1, "Shorter.")]))
        .when(accept(REQUESTER, 2))
        .then_refused(Refusal::Superseded { current: Revision(1) });
}

#[test]
fn a_draft_that_is_being_revised_cannot_be_accepted() {
    given([requested(), drafted(1), revise(1, "Shorter.")])
        .when(accept(APPROVER, 1))
        .then_refused(already(REQUESTER, text!(spec_revise)));
}

#[test]
fn the_first_decision_stands_and_the_second_is_told_whose_it_was() {
    for choice in ["accept", "restart", "cancel"] {
        given([requested(), drafted(1), accept(APPROVER, 1)])
            .when(choose(REQUESTER, "draft", 1, choice))
            .then_refused(already(APPROVER, text!(spec_accept)));
    }
}

#[test]
fn a_cancelled_request_cannot_be_accepted() {
    given([requested(), drafted(1), cancel(REQUESTER)])
        .when(accept(APPROVER, 1))
        .then_refused(already(REQUESTER, text!(choice_cancel)));
}

#[test]
fn a_choice_counts_only_at_the_gate_that_offers_it() {
    let choices = ["accept", "revise", "edit", "restart", "cancel"].map(String::from).to_vec();
    for choice in ["create_independent", "retry", "reopen"] {
        given([untranslated("accept revise edit restart cancel"), requested(), drafted(1)])
            .when(choose(REQUESTER, "draft", 1, choice))
            .then_refused(Refusal::NoSuchChoice {
                choice: choice.into(),
                choices: choices.clone(),
            });
    }
}

#[test]
fn a_reply_decides_nothing_and_a_mention_is_feedback() {
    use super::steps::{chats, says};
    let story = given([requested(), drafted(1)])
        .when(chats(REQUESTER, "Looks good"))
        .then_records(&["run.said"])
        .then_asks("draft", 1)
        .when(says(REQUESTER, "Use semicolons"))
        .then_runs(&["draft"]);
    let material = story.model_call("draft").material;
    assert!(
        material.contains("Looks good") && material.contains(r#""feedback": "Use semicolons""#)
    );
    story.when(drafted(2)).then_asks("draft", 2);
}

#[test]
fn a_mention_while_a_draft_is_written_revises_it_before_anyone_is_asked() {
    given([requested(), researched(&[]), says(REQUESTER, "Use semicolons"), drafted(1)])
        .then_runs(&["draft"])
        .when(drafted(2))
        .then_asks("draft", 1)
        .then_shows("Take 2.");
}

#[test]
fn what_is_created_is_the_accepted_revision_whatever_the_config_says_later() {
    let story = given([requested(), drafted(1), revise(1, "Shorter."), drafted(2)]);
    let shown = story.card().body;
    let (issue, credit) = story.when(template("Another.")).when(accept(APPROVER, 2)).order();
    assert!(issue.body.contains("Take 2.") && shown.ends_with(&issue.body));
    assert_eq!(issue.labels, ["feat"]);
    let thread = "[this thread](<https://chat.test/0>)";
    assert_eq!(
        credit,
        format!("Requested by requester in {thread}. Revision 2 accepted by approver.")
    );
}

#[test]
fn a_ticket_keeps_the_text_form_that_posted_buttons_carry() {
    let text = "018bcfe5-6800-7000-8000-0123456789ab 3 failure/post/1";
    let ticket = answer(REQUESTER, "failure/post/1", 3, "retry").ticket;
    assert_eq!((ticket.to_string(), text.parse()), (text.into(), Ok(ticket)));
    for broken in ["", "x 3 draft", &text.replace(" 3 ", " -3 "), &text[..38]] {
        assert_eq!(broken.parse::<Ticket>(), Err(Refusal::NoSuchWorkflow));
    }
}
