//! The agent asks, at any stage, and goes on with the answer.

use proptest::prelude::*;
use tollgate_cases::{cases, line};

use super::*;
use crate::delivery::AgentQuestion;

const ASKED: &str =
    "I looked.\n**QUESTION:** Which way?\n1. Round up\n2. Keep a ledger\nCRITERIA_MET:none";

fn asking() -> Step {
    all([approved(), worked_and_said("implement", change("base", &[]), ASKED)])
}

fn choices(story: &Story) -> Vec<String> {
    story.card().buttons.unwrap().choices.into_iter().map(|it| it.id).collect()
}

#[test]
fn a_question_waits_at_a_gate_with_no_work_and_is_no_failure() {
    let story = given([asking()])
        .then_asks("question", 1)
        .then_shows("Which way?")
        .then_runs(&[])
        .then_is(Status::Waiting);
    assert_eq!(choices(&story), ["answer", "option_1", "option_2", "replan", "cancel"]);
    assert!(!story.run.index_entries().has_work);
}

#[test]
fn a_reply_a_mention_a_form_or_an_option_answers_it() {
    for answered in [
        chats(APPROVER, "Keep a ledger"),
        says(APPROVER, "Keep a ledger"),
        filled_in(APPROVER, "question", 1, "answer", &[("answer", "Keep a ledger")]),
        choose(APPROVER, "question", 1, "option_2"),
    ] {
        given([asking(), answered])
            .then_runs(&["implement"])
            .then_prompts("implement", "QUESTION: Which way?")
            .then_prompts("implement", "approver wrote to you:\n\n```\nKeep a ledger");
    }
}

#[test]
fn only_an_entitled_reply_that_is_for_nobody_else_answers_it() {
    let for_another = crate::ChatMessage {
        to: crate::Addressee::Another,
        ..crate::ChatMessage::direct(APPROVER.caller(), "@member what do you think?".into())
    };
    given([asking(), chats(BYSTANDER, "Round up"), input(Input::Wrote(for_another))])
        .then_asks("question", 1)
        .when(choose(BYSTANDER, "question", 1, "option_1"))
        .then_refused(Refusal::NotEntitled(Entitled::Approver))
        .when(filled_in(APPROVER, "question", 1, "answer", &[("answer", " ")]))
        .then_invalid(Some("answer"), "Write an answer");
}

#[test]
fn work_before_a_question_is_kept_and_is_not_checked_or_pushed() {
    given([approved(), worked_and_said("implement", change("c1", &[SOURCE]), ASKED)])
        .then_runs(&[])
        .when(chats(APPROVER, "Round up"))
        .when(worked("implement", "c2", &[SOURCE]))
        .when(all([checked("c2", true), pushed()]))
        .then_opens(false, "approver: Round up");
}

#[test]
fn a_question_before_any_plan_has_no_way_back_to_one() {
    let turn = AgentTurn { said: "QUESTION: Which table?".into(), ..AgentTurn::default() };
    let story = given([
        planning_in(|_| {}),
        done("plan", PlanResult { turn, plan: None, tests: Ok(Vec::new()) }),
    ]);
    assert_eq!(choices(&story), ["answer", "cancel"]);
    story.when(chats(APPROVER, "Orders")).when(wrote("plan", PLAN, "")).then_asks("plan", 1);
}

#[test]
fn a_plan_beside_a_question_is_kept_for_the_next_turn() {
    given([planning_in(|_| {}), wrote("plan", PLAN, "QUESTION: Which table?")])
        .then_asks("question", 1)
        .when(chats(APPROVER, "Orders"))
        .then_prompts("plan", "Export them.")
        .when(wrote("plan", PLAN, ""))
        .then_asks("plan", 1);
}

#[test]
fn replan_leads_from_a_question_or_failed_checks_to_a_new_approval() {
    let no_repairs = setting(|story| story.policy.delivery.repair_rounds = 0);
    let stuck =
        all([no_repairs, approved(), worked("implement", "c1", &[SOURCE]), checked("c1", false)]);
    for (before, gate, cause) in
        [(asking(), "question", "Which way?"), (stuck, "stuck", "Output of c1")]
    {
        given([before])
            .when(choose(APPROVER, gate, 1, "replan"))
            .then_prompts("revise", cause)
            .when(wrote("revise", &PLAN.replace("Export them.", "Stream them."), ""))
            .then_asks("plan", 2)
            .when(approve(APPROVER, 2))
            .then_prompts("implement", "Stream them.");
    }
}

#[test]
fn a_replan_that_changes_nothing_needs_the_approval_again() {
    given([asking(), choose(APPROVER, "question", 1, "replan")])
        .when(wrote("revise", PLAN, "PLAN_CONFIRMED:feat/issue/7"))
        .then_runs(&[])
        .then_asks("plan", 1);
}

#[test]
fn only_a_list_of_choices_at_the_end_gives_options() {
    let options = |said: &str| AgentQuestion::asked_in(said).map(|it| it.options);
    let ab = Some(vec!["Up".to_owned(), "Down".into()]);
    assert_eq!(options("QUESTION: Which?\n- Up\n- Down"), ab);
    assert_eq!(options("## QUESTION\nWhich way?\n\nA) **Up**\nB) Down\n\nANSWER: So."), ab);
    for none in
        ["- Which table?\n- Which column?", "- Only this", "- a.rs\n- b.rs\nMay I delete these?"]
    {
        assert_eq!(options(&format!("QUESTION: I need to know:\n{none}")), Some(Vec::new()));
    }
    for no_question in ["QUESTION: none", "QUESTION:", "Question: why?", "No QUESTION: here"] {
        assert_eq!(options(no_question), None, "{no_question}");
    }
}

proptest! {
    #![proptest_config(cases(256))]

    #[test]
    fn a_question_has_its_text_and_at_most_five_options(lines in proptest::collection::vec(line(), 0..8)) {
        let said = format!("QUESTION: Which?\n{}", String::from_iter(lines.iter().map(|it| format!("- x{it}\n"))));
        let question = AgentQuestion::asked_in(&said).unwrap();
        prop_assert!(question.text.starts_with("Which?"));
        prop_assert!(question.options.is_empty() || (question.options.len() == lines.len() && lines.len() <= 5));
    }
}

#[test]
fn a_question_does_not_hide_that_an_approved_test_was_rewritten() {
    let result = code(change("c1", &[SOURCE]), ASKED);
    let restored = vec!["tests/export.rs".into()];
    given([approved(), built_on("implement", CodeResult { restored, ..result })])
        .then_tells("tests/export.rs")
        .then_asks("question", 1);
}
