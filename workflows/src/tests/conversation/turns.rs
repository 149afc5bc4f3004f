//! Mentions and their turns: the queue, the reactions, failures, the budget and expiry.

use std::time::Duration;

use tollgate_events::run::Usage;

use super::*;

const CLAIM: &str = "conversation/C1/0";

#[test]
fn a_mention_has_a_reaction_from_before_its_work_until_its_answer() {
    let story = given([set_up(), written(REQUESTER, 1, "Why?")])
        .then_runs(&["mark/0001"])
        .when(reactions())
        .when(thread(vec![said(1, "Why?")]));
    let answered = done(&story.key("think"), spoken("Because.", &[]));
    let story = story.when(answered).then_runs(&["unmark/0001"]).when(reactions()).then_runs(&[]);
    assert_eq!(story.posts(), ["Because."]);
    assert_eq!(story.chat[0].0, Destination::Thread(posted(0)));
    story.then_is(Status::Waiting);
}

#[test]
fn mentions_during_a_turn_are_answered_in_order() {
    let mut story =
        given([thinking(), mention(2, "Second?"), mention(3, "Third?"), answers("One.")]);
    for (number, answer) in [(2, "Two."), (3, "Three.")] {
        let Effect::Chat(ChatCall::ReadThread(ReadThread { after, until, .. })) =
            story.work("thread")
        else {
            panic!()
        };
        assert_eq!((after, until), (Some(message(number - 1)), message(number)));
        story = story.when(thread(Vec::new())).when(answers(answer));
    }
    assert_eq!(story.then_runs(&[]).posts(), ["One.", "Two.", "Three."]);
}

#[test]
fn the_queue_has_a_bound_that_commands_pass() {
    given([thinking(), all((2..22).map(|number| mention(number, "And?")))])
        .when(mention(22, "And?"))
        .then_invalid(None, "20 mentions are waiting")
        .when(mention(23, "help"))
        .then_tells("`status`");
}

#[test]
fn cancel_drops_the_turn_and_the_queue_and_the_next_turn_is_well_formed() {
    given([thinking(), calls(&[read_file("shop")]), mention(2, "And?")])
        .when(mention(3, "cancel"))
        .then_tells("Stopped answering")
        .then_runs(&[])
        .when(asked(4, "Again?"))
        .then_sees("Stopped.");
}

#[test]
fn a_reaction_that_is_on_its_way_at_a_cancel_comes_off() {
    let adding = || given([set_up(), written(REQUESTER, 1, "Why?")]);
    adding()
        .when(written(REQUESTER, 2, "cancel"))
        .when(done("mark/0001", ()))
        .then_runs(&["unmark/0001"]);
    adding()
        .when(cancel(OPERATOR))
        .then_runs(&["unmark/0001"])
        .when(reactions())
        .then_rests(Status::Cancelled);
}

#[test]
fn a_reaction_comes_off_after_an_outage_and_holds_nothing_up_where_it_is_not_allowed() {
    let removing = || given([thinking(), written(REQUESTER, 2, "cancel")]);
    removing()
        .when(breaks("unmark", FailureKind::Unknown))
        .when(after_hours(1))
        .then_runs(&["unmark/0001"]);
    removing().when(breaks("unmark", FailureKind::Permanent)).when(after_hours(1)).then_runs(&[]);
    given([set_up(), written(REQUESTER, 1, "Why?"), breaks("mark", FailureKind::Permanent)])
        .key("instructions");
}

#[test]
fn a_turn_that_fails_says_why_and_the_next_begins() {
    given([thinking(), mention(2, "And?"), breaks("think", FailureKind::Transient)])
        .then_posts(CAUSE)
        .key("instructions");
    given([set_up(), mention(1, "Why?"), breaks("thread", FailureKind::Permanent)])
        .then_posts(CAUSE);
}

#[test]
fn an_answer_that_was_given_up_becomes_a_notice_unless_it_may_be_there() {
    let proposal = [("propose_pipeline", json!({ "repo": "shop", "name": "hello" }))];
    for (kind, notice) in
        [(FailureKind::Permanent, "Here."), (FailureKind::Unknown, "may not have been posted")]
    {
        let mut story =
            given([thinking(), slow_chat(), gives("think", spoken("Here.", &proposal))])
                .when(breaks("answer", kind))
                .then_tells(notice);
        assert_eq!((story.notices().len(), story.orders().len()), (1, 1));
    }
}

#[test]
fn it_expires_thirty_days_after_the_last_mention() {
    let story = given([thinking(), answers("So."), after_hours(29 * 24), mention(2, "help")])
        .when(after_hours(30 * 24 - 1))
        .then_is(Status::Waiting);
    assert_eq!(story.claims(), [CLAIM]);
    story.when(after_hours(1)).then_rests(Status::Completed);
}

#[test]
fn a_channel_without_a_repository_is_told_what_to_set() {
    given([configured(|repo| repo.channels.clear())])
        .when(mention(1, "Why?"))
        .then_invalid(None, "`channels`");
}

fn over_budget() -> Story {
    let costly: Step = Box::new(|story| {
        story.policy.budget.request.tokens = 10;
        let usage = Usage {
            model: "m".into(),
            input_tokens: 9,
            cached_tokens: 0,
            output_tokens: 9,
            cost: None,
            estimate: None,
        };
        let paid_call = Some(PaidCall { usage, prompt: String::new(), reply: String::new() });
        let result = Ok(Output::new(spoken("", &[read_file("shop")])));
        let outcome = Outcome { result, paid_call, evidence: Vec::new() };
        story.send(story.report(&story.key("think"), outcome, false))
    });
    given([thinking(), costly, reads("Code.")]).then_asks("budget", 1).then_runs(&[])
}

#[test]
fn at_the_budget_it_keeps_its_thread_even_once_the_card_has_expired() {
    let story = over_budget().when(after_hours(24));
    assert_eq!(story.claims(), [CLAIM]);
    story
        .when(mention(2, "Hello?"))
        .then_tells("paused at its budget")
        .when(choose(APPROVER, "budget", 1, "reopen"))
        .when(choose(APPROVER, "budget", 1, "continue"))
        .when(answers("So."))
        .key("thread");
}

#[test]
fn cancel_takes_back_the_budget_card() {
    assert_eq!(over_budget().when(mention(2, "cancel")).then_runs(&[]).view().gates, []);
}

#[test]
fn what_waits_at_the_budget_until_expiry_loses_its_reaction() {
    over_budget()
        .when(after_hours(30 * 24))
        .then_tells("waited too long")
        .then_runs(&["unmark/0001"])
        .when(reactions())
        .when(after(Duration::from_mins(5)))
        .then_rests(Status::Completed);
}
