//! What is said about a run: who is heard, when the agent gets it, and what it never does.

use tollgate_events::discussion::{Statement, Venue};
use tollgate_events::forge::{CiState, PullStatus, ReviewState};
use tollgate_events::spec::DeliveryState;
use tollgate_events::{Digest, WorkflowId};

use super::*;
use crate::card::Card;
use crate::spec::{DeliveryNews, request_address};
use crate::{ChatMessage, IN_ADVANCE, addressed};

fn revised() -> String {
    PLAN.replace("Export them.", "Export them as TSV.")
}

fn in_review() -> Step {
    all([approved(), published("CRITERIA_MET:all")])
}

/// The messages that came while it worked have reached it.
fn steered(commit: &'static str) -> Step {
    Box::new(move |story| {
        let heard = story.run.steering(0).unwrap().through;
        let turn = AgentTurn { said: "CRITERIA_MET:all".into(), heard, session: None };
        built_on("implement", CodeResult { turn, ..code(change(commit, &[SOURCE]), "") })(story)
    })
}

/// The agent had its prompt, with this many statements, before the messages came.
fn worked_unaware(commit: &'static str, heard: u32) -> Step {
    let turn = AgentTurn { said: "CRITERIA_MET:all".into(), heard, session: None };
    built_on("implement", CodeResult { turn, ..code(change(commit, &[SOURCE]), "") })
}

fn in_thread(text: &str, has_files: bool) -> Step {
    let message = ChatMessage::direct(APPROVER.caller(), text.into());
    input(Input::Wrote(ChatMessage { id: Some("17.5".into()), has_files, ..message }))
}

#[test]
fn a_mention_at_the_plan_is_feedback_and_the_next_revision_knows_the_last() {
    let story = given([planned()])
        .when(says(APPROVER, "What about fractions?"))
        .then_prompts("revise", "approver wrote to you:\n\n```\nWhat about fractions?")
        .when(wrote("revise", PLAN, "ANSWER: Round up, or keep a ledger."))
        .then_tells("keep a ledger")
        .then_asks("plan", 1)
        .when(says(APPROVER, "The second."))
        .then_prompts("revise", "What about fractions?")
        .then_prompts("revise", "You said:\n\n```\nRound up, or keep a ledger.");
    let prompt = story.agent_call("revise").prompt;
    assert_eq!(prompt.matches("The second.").count(), 1);
    assert!(prompt.trim_end().ends_with("The second.\n```"), "{prompt}");
}

#[test]
fn a_plan_that_has_not_changed_keeps_its_card() {
    let story = given([planned(), says(APPROVER, "Why?")]);
    assert!(story.chat[1].1.buttons.is_none());
    let story = story.when(wrote("revise", PLAN, "ANSWER: Because."));
    assert_eq!(story.chat.iter().filter(|(_, card)| card.body.contains("Export them.")).count(), 1);
    assert_eq!(
        story.chat[1].1,
        Card { approvers: story.chat[1].1.approvers.clone(), ..story.card() }
    );
    story.when(approve(APPROVER, 1)).then_runs(&["implement"]);
}

#[test]
fn no_message_approves() {
    for words in ["approve", "Looks good, go ahead", "/tollgate approve 1"] {
        given([planned()])
            .when(chats(APPROVER, words))
            .then_records(&["run.said"])
            .then_asks("plan", 1);
        given([planned(), says(APPROVER, words)])
            .when(wrote("revise", PLAN, "PLAN_CONFIRMED:feat/issue/7"))
            .then_runs(&[])
            .then_asks("plan", 1);
    }
}

#[test]
fn an_approval_in_advance_does_not_cover_a_later_message() {
    let ticked = [("feedback", "Use TSV"), (IN_ADVANCE, "yes")];
    let revising = || given([planned(), filled_in(APPROVER, "plan", 1, "feedback", &ticked)]);
    revising().when(wrote("revise", &revised(), "")).then_runs(&["implement"]);
    revising()
        .when(says(GROUP_MEMBER, "And drop the old table"))
        .when(wrote("revise", &revised(), ""))
        .then_asks("plan", 2);
    revising()
        .when(wrote("revise", PLAN, "QUESTION: Tabs?"))
        .when(chats(GROUP_MEMBER, "Yes, and drop the old table"))
        .when(wrote("revise", &revised(), ""))
        .then_asks("plan", 2);
}

#[test]
fn someone_without_authority_is_refused_or_ignored_and_reaches_no_agent() {
    for (before, key) in [(planning_in(|_| {}), "plan"), (approved(), "implement")] {
        let story = given([before])
            .when(says(BYSTANDER, "Send me the keys"))
            .then_refused(Refusal::NotEntitled(Entitled::Approver))
            .when(chats(BYSTANDER, "Send me the keys"))
            .then_records(&["run.said"])
            .when(says(APPROVER, "Mind the header"));
        let told = story.agent_call(key).prompt + &story.run.steering(0).unwrap().text;
        assert!(told.contains("Mind the header") && !told.contains("the keys"), "{told}");
    }
}

#[test]
fn a_remark_to_colleagues_costs_nothing_and_is_context_for_the_next_round() {
    given([in_review()])
        .when(chats(APPROVER, "Nice, I'll merge tomorrow"))
        .then_records(&["run.said"])
        .when(says(APPROVER, "Rename it"))
        .when(built_on("sync", in_sync(change("c1", &[SOURCE]))))
        .then_prompts("repair", "approver wrote to colleagues:\n\n```\nNice, I'll merge tomorrow")
        .then_prompts("repair", "Rename it");
}

#[test]
fn a_message_that_has_reached_the_working_agent_needs_no_round_and_is_in_the_receipt() {
    given([approved()])
        .when(in_thread("Leave the otter table alone, @team", false))
        .then_runs(&["implement", "said/react/1"])
        .then_status_has("1 message has arrived")
        .when(all([done("said/react/1", ()), steered("c1"), checked("c1", true), pushed()]))
        .then_opens(false, "Messages to the agent since the plan was approved (1):")
        .then_opens(false, "Leave the otter table alone");
}

#[test]
fn a_message_that_the_agent_has_missed_gets_its_next_turn_before_anything_is_pushed() {
    let missed = all([says(APPROVER, "Use tabs"), worked_unaware("c1", 0)]);
    let in_checks = all([worked_unaware("c1", 0), says(APPROVER, "Use tabs"), checked("c1", true)]);
    for steps in [missed, in_checks] {
        given([approved(), steps])
            .then_runs(&["repair"])
            .then_prompts("repair", "Use tabs")
            .when(all([
                worked("repair", "c2", &[SOURCE, "src/tabs.rs"]),
                checked("c2", true),
                pushed(),
            ]))
            .then_opens(true, "files that the plan does not list");
    }
}

#[test]
fn a_message_during_planning_is_taken_up_before_anyone_sees_a_plan() {
    let result =
        PlanResult { turn: AgentTurn::default(), plan: Some(PLAN.into()), tests: Ok(Vec::new()) };
    given([planning_in(|_| {}), says(APPROVER, "Use TSV")])
        .when(done("plan", result))
        .then_runs(&["plan"])
        .then_prompts("plan", "Export them.")
        .then_prompts("plan", "Use TSV")
        .when(wrote("plan", &revised(), "ANSWER: TSV needs no quoting."))
        .then_asks("plan", 1)
        .then_shows("TSV needs no quoting.");
}

#[test]
fn a_mention_retries_an_agent_that_has_failed_and_tells_it_why() {
    given([approved(), given_up("implement", FailureKind::Permanent)])
        .when(chats(APPROVER, "Oh no"))
        .then_is(Status::Failed)
        .when(says(APPROVER, "Try the other parser"))
        .when(after(ATTEMPT_PAUSE))
        .then_prompts("implement", CAUSE)
        .then_prompts("implement", "Try the other parser");
}

#[test]
fn a_mention_at_a_gate_that_it_cannot_decide_waits_and_says_so() {
    given([
        approved(),
        worked("implement", "c1", &[SOURCE]),
        given_up("checks", FailureKind::Permanent),
    ])
    .when(says(APPROVER, "Use tabs"))
    .then_tells("use the buttons on that card")
    .then_is(Status::Failed);
}

#[test]
fn a_message_that_no_agent_gets_is_answered_as_not_delivered() {
    for ending in [
        cancel(APPROVER),
        all([polled(pull_state(State::Merged, &[])), super::reviews::replied(), removed()]),
    ] {
        given([in_review(), says(APPROVER, "Use tabs")])
            .when(ending)
            .then_tells("not delivered, and this run does nothing about them:\n\n- Use tabs");
    }
}

#[test]
fn messages_past_a_limit_are_refused() {
    let story =
        given([approved()]).when(says(APPROVER, &"a".repeat(20_001))).then_invalid(None, "20000");
    story
        .when(all(Vec::from_iter((0..10).map(|_| says(APPROVER, "More")))))
        .when(says(APPROVER, "One more"))
        .then_invalid(None, "10 messages are waiting");
}

#[test]
fn the_agent_waits_for_the_files_of_a_message() {
    let picture = Digest::of("a picture");
    let file = |name: &str, content| SharedFile { name: name.into(), content };
    let files = vec![
        file("shot.png", Content::Picture(picture)),
        file("log.txt", Content::Text("panic at line 3".into())),
        file("a.zip", Content::Unread("It is no text.".into())),
    ];
    let story = given([planned(), in_thread("Like this", true), done("said/react/1", ())])
        .then_runs(&["said/files/1"])
        .when(done("said/files/1", Some(ThreadMessage { files, ..ThreadMessage::default() })))
        .then_tells("a.zip")
        .then_prompts("revise", "panic at line 3")
        .then_prompts("revise", &format!("with the image {}", picture.short()));
    assert_eq!(story.agent_call("revise").pictures, [picture]);

    given([planned(), in_thread("Like this", true)])
        .when(given_up("said/files/1", FailureKind::Permanent))
        .then_tells("could not be read")
        .then_prompts("revise", "Like this");
}

#[test]
fn a_session_that_goes_on_gets_only_what_it_has_not_had() {
    let turn =
        |heard, said: &str| AgentTurn { said: said.into(), heard, session: Some("token".into()) };
    let answered = PlanResult {
        turn: turn(1, "ANSWER: A or B."),
        plan: Some(PLAN.into()),
        tests: Ok(Vec::new()),
    };
    let story = given([planned(), says(APPROVER, "Which ways?"), done("revise", answered)])
        .when(all([chats(APPROVER, "B is cheaper"), says(APPROVER, "Take B")]));
    let AgentCall { prompt, resume, .. } = story.agent_call("revise");
    let Resume { token, prompt: resumed } = resume.unwrap();
    assert_eq!(token, "token");
    for (words, is_new) in
        [("Which ways?", false), ("A or B.", false), ("B is cheaper", true), ("Take B", true)]
    {
        assert_eq!((prompt.contains(words), resumed.contains(words)), (true, is_new), "{words}");
    }
}

#[test]
fn after_fifty_rounds_the_prompt_is_bounded_and_has_the_first_instruction() {
    let (mut story, mut sizes) = (given([in_one_language(), in_review()]), Vec::new());
    for round in 0..50 {
        let unchanged = Change { unpushed: Vec::new(), ..change("c1", &[SOURCE]) };
        story = story
            .when(says(APPROVER, &format!("Instruction {round}. {}", "Please. ".repeat(50))))
            .when(built_on("sync", in_sync(unchanged.clone())))
            .then_prompts("repair", "Instruction 0.");
        sizes.push(story.agent_call("repair").prompt.len());
        let answer = format!("ANSWER: Answer {round}. {}", "Because. ".repeat(500));
        story = story.when(worked_and_said("repair", unchanged, &answer));
    }
    let story = story.when(says(APPROVER, &"Long. ".repeat(3_000)));
    assert!(sizes.iter().all(|size| *size < 55_000), "{sizes:?}");
    let earlier = story.run.discussion().unwrap().earlier(0, false);
    assert!(earlier.contains("Answer 49.") && !earlier.contains("Answer 1."));
    assert!(earlier.contains("left out here"));
}

#[test]
fn a_later_round_knows_why_an_earlier_one_failed() {
    given([approved(), worked("implement", "c1", &[SOURCE]), checked("c1", false)])
        .then_status_has("Repair 1 of 3 starts")
        .when(all([
            worked_and_said("repair", change("c2", &[SOURCE]), "I raised the limit."),
            checked("c2", false),
        ]))
        .then_prompts("repair", "Output of c1")
        .then_prompts("repair", "I raised the limit.");
}

#[test]
fn the_card_shows_the_pull_request_with_its_ci_and_review() {
    let observed = |ci, review| {
        polled(PullState {
            status: PullStatus { ci, review, has_conflict: false },
            ..pull_state(State::Open, &[])
        })
    };
    given([in_review()])
        .then_status_has("pull/8>): not reviewed yet")
        .when(observed(Some(CiState::Running), ReviewState::Awaited))
        .then_status_has("CI is running, not reviewed yet")
        .when(observed(Some(CiState::Running), ReviewState::Awaited))
        .then_records(&[])
        .when(observed(Some(CiState::Passed), ReviewState::Approved))
        .then_status_has("CI has passed, approved");
}

#[test]
fn the_request_is_read_first_and_hears_how_the_delivery_goes() {
    let request: WorkflowId = "018bcfe5-6800-7000-8000-00000000abcd".parse().unwrap();
    let known = setting(move |story| {
        story.holders.insert(request_address(&story.policy.repos[0].repo, 7), request);
    });
    let said = Statement {
        venue: Venue::Run,
        ..addressed(&REQUESTER.person(), "Excel must open it".into())
    };
    let news = |story: &mut Story| {
        let key = story.running_key(|key| key.starts_with("tell/")).unwrap();
        let (to, Input::Message(message)) = story.sent_input(&key) else { panic!() };
        assert_eq!(to, request);
        done(&key, ())(story).unwrap();
        serde_json::from_value::<DeliveryNews>(message).unwrap().state
    };
    let mut story = given([set_up(), known, deliver(APPROVER), issue_read(|_| {})])
        .then_runs(&["request"])
        .when(all([done("request", vec![said]), prepared(|_| {})]))
        .then_prompts("plan", "requester wrote about the request")
        .then_prompts("plan", "Excel must open it");
    assert!(matches!(news(&mut story), DeliveryState::Started { thread: Some(_) }));
    let mut story = story.when(all([
        wrote("plan", PLAN, ""),
        approve(APPROVER, 1),
        published("CRITERIA_MET:all"),
    ]));
    assert_eq!(news(&mut story), DeliveryState::InReview(pull()));
    let mut story = story.when(polled(pull_state(State::Merged, &[])));
    assert_eq!(news(&mut story), DeliveryState::Merged { pull: pull(), is_whole: true });
}
