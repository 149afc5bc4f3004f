//! The assistant starts the delivery of an issue, and passes messages on to it.

use serde_json::json;
use tollgate_fakes::github::Seed;

use super::*;

#[tokio::test]
async fn an_issue_is_delivered_from_a_card_and_its_agent_is_reached_in_the_thread() {
    let room = room("").await;
    room.repo.seed(Seed::new("Export orders", "Finance wants the invoices as CSV."));
    room.echoes(vec![("propose_delivery", json!({ "repo": "acme/shop", "issue": 1 }))]);
    room.mention(REQUESTER, "Can you do issue 1?").await;
    room.card("Deliver #1").await;
    assert_eq!(room.agent.stages(), "", "nothing is planned before the click");
    room.approve("Deliver #1").await;
    room.card("Implement this plan?").await;

    room.model.respond(|prompt: &Prompt| match prompt.results().last() {
        Some(last) if last.contains("passes it on") => "I am passing it on.".into(),
        _ => Reply::calls(vec![("pass_on", json!({ "why": "It asks about the plan" }))]),
    });
    room.mention(APPROVER, "Why CSV?").await;
    room.message("Spreadsheets read it.").await;
    let asks = "if grep -q Tabs $here/implement.prompt; then echo '// Done' >>src/export.rs; else echo 'QUESTION: Indent?'; fi";
    room.agent.does("implement", asks);
    room.approve("Implement this plan?").await;
    room.slack.wait_card("answer").await;
    room.slack.reply(APPROVER, CHANNEL, &room.root.ts, "Tabs").await;
    room.message("to be reviewed and merged").await;
    assert_eq!(room.forge.pulls().len(), 1);
    assert_eq!(room.slack.violations(), [""; 0]);
}

#[tokio::test]
async fn the_thread_shows_that_the_assistant_is_at_work_until_it_has_answered() {
    let room = room("").await;
    room.model.respond(|_: &Prompt| "Here it is.".into());
    room.ask("What is this about?", "Here it is.").await;
    let lines = || {
        Some(room.slack.statuses(&room.root)).filter(|all| all.last().is_some_and(String::is_empty))
    };
    assert_has(&eventually("the line to go", lines).await[0], &["Reading the thread"]);
}
