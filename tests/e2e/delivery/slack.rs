//! From a start in Slack to an open pull request.

use tollgate_fakes::github;
use tollgate_fakes::slack::{BYSTANDER, REQUESTER};

use super::*;
use crate::assert_has;
use crate::status::Api;

#[tokio::test]
async fn a_request_becomes_an_issue_and_then_a_merged_pull_request() {
    let shop = shop_without_an_issue().await;
    shop.accept(REQUESTER, &shop.draft_for(REQUESTER).await).await;
    let status = shop.slack.wait_card("deliver").await;
    shop.slack.click(REQUESTER, &status, "deliver").await;
    shop.ephemeral(REQUESTER, "Only a listed approver").await;
    shop.slack.click(APPROVER, &status, "deliver").await;

    let plan = shop.press("approve").await;
    assert_has(&plan.text(), &["Export as CSV.", BRANCH, "develop"]);
    assert_has(&shop.agent.prompt("plan"), &["Indent with tabs.", "Carts and orders.", "Issue #1"]);
    let pull = shop.only_pull().await;
    assert_eq!((&*pull.branch, &*pull.base, pull.draft), (BRANCH, "develop", false));
    assert_has(&pull.body, &["## Checklist", "Closes #1", "revision 1", &pull.head, "Risk: low"]);
    assert!(!pull.body.contains("Cost so far: $0.00\n"), "the spec's cost counts: {}", pull.body);
    assert_eq!(shop.remote(&["diff", "--name-only", "develop", BRANCH]).await, "src/export.rs\n");
    assert_eq!(shop.agent.stages(), "plan implement checks");

    shop.repo.merge(pull.number);
    shop.site.statuses_become(&["completed", "completed"]).await;
    assert!(shop.repo.issue(1).closed);
    let pulls = &Api::of(&shop).await.get("/api/v1/stats").await["pull_requests"];
    let rows = shop.site.workflows().await;
    let since_request =
        rows[1]["updated_at"].as_u64().unwrap() - rows[0]["started_at"].as_u64().unwrap();
    assert!(pulls["request_to_merge"]["median_s"].as_u64().unwrap() <= since_request / 1000);
    assert_eq!([&pulls["opened"], &pulls["merged"], &pulls["closed"]], [1, 1, 0]);
    assert_eq!([shop.slack.violations(), shop.github.violations()].concat(), [""; 0]);
    shop.site.verify().await;
}

#[tokio::test]
async fn only_approvers_start_a_run_and_an_issue_has_one_at_a_time() {
    let shop = shop().await;
    shop.slack.set_usergroup("S0LEADS", &["U0LEAD"]);
    shop.slack.command(BYSTANDER, CHANNEL, "/deliver", "1").await;
    shop.ephemeral(BYSTANDER, "Only a listed approver").await;
    for (typed, answer) in [("", "Name an issue"), ("other/repo#1", "not open to this channel")] {
        shop.deliver(typed).await;
        shop.ephemeral(APPROVER, answer).await;
    }
    shop.slack.command("U0LEAD", CHANNEL, "/deliver", "1").await;
    shop.deliver("acme/shop#1").await;
    shop.ephemeral(APPROVER, "already has").await;
    assert_eq!(shop.site.workflows().await.len(), 1);
}

#[tokio::test]
async fn a_question_keeps_the_plan_and_a_change_revises_it() {
    let shop = shop().await;
    shop.deliver("#1").await;
    shop.send_form("feedback", &[("feedback", "Why CSV?")]).await;
    shop.message("Spreadsheets read it.").await;
    let first = shop.slack.wait_card("approve").await;
    assert_has(&first.text(), &["Revision 1 "]);
    shop.send_form("feedback", &[("feedback", "Add a header")]).await;
    assert_has(
        &shop.slack.wait_card("approve").await.text(),
        &["Revision 2 ", "+ - It has a header"],
    );
    shop.slack.click(APPROVER, &first, "approve").await;
    shop.ephemeral(APPROVER, "earlier revision").await;

    shop.send_form("feedback", &[("feedback", "Another"), ("approve_once_revised", "yes")]).await;
    assert_has(&shop.only_pull().await.body, &["revision 3", "approved in advance"]);
}

#[tokio::test]
async fn a_failing_check_is_repaired_before_anything_is_pushed() {
    let shop = shop().await;
    shop.agent.does("implement", BREAKS_IT);
    assert!(!shop.opened().await.draft);
    assert_has(&shop.agent.prompt("repair"), &["BROKEN"]);
    // After the commit come the base, and two repeats that look for a flaky test.
    assert_eq!(shop.agent.stages(), "plan implement checks checks checks checks repair checks");
    assert!(!shop.remote(&["log", "-p", BRANCH]).await.contains("BROKEN"));
}

#[tokio::test]
async fn when_the_rounds_are_used_up_a_person_retries_or_takes_a_draft() {
    let shop = shop().await;
    shop.agent.does("implement", BREAKS_IT);
    shop.agent.does("repair", BREAKS_IT);
    shop.deliver("1").await;
    shop.press("approve").await;
    shop.send_form("retry", &[("instructions", "Mind the header")]).await;
    shop.press("draft_pr").await;
    let pull = shop.only_pull().await;
    assert!(pull.draft);
    assert_has(&pull.body, &["Risk: high", "checks` fails."]);
    assert_eq!(shop.agent.stages().matches("repair").count(), 6);
}

#[tokio::test]
async fn a_secret_or_a_change_to_ci_reaches_the_remote_in_no_commit() {
    let shop = shop().await;
    shop.agent.does("implement", &format!("echo {} >>src/export.rs", github::TOKEN));
    let undo = "echo '// Clean' >src/export.rs; f=.github/workflows/ci.yml
        if [ -e $f ]; then rm $f; else mkdir .github/workflows; echo 'on: push' >$f; fi";
    shop.agent.does("repair", undo);
    shop.opened().await;
    shop.message("GITHUB_TOKEN").await;
    shop.message("touches CI definitions").await;
    let history = shop.remote(&["log", "-p", BRANCH]).await;
    assert!(!history.contains(github::TOKEN) && !history.contains("on: push"), "{history}");
    assert!(!shop.site.export().await.contains(github::TOKEN));
}

#[tokio::test]
async fn cancel_ends_the_agent_saves_its_work_and_frees_the_issue() {
    let shop = shop().await;
    shop.agent.hold("implement");
    shop.deliver("1").await;
    shop.press("approve").await;
    let pids = shop.agent.held("implement").await;
    shop.press("cancel").await;
    shop.ends("Cancelled by").await;
    assert!(!any_runs(&pids));
    let saved = shop.site.data().join(format!("work/saved/{}.patch", shop.site.latest_id().await));
    assert_has(&fs::read_to_string(saved).unwrap(), &["+Begun before the wait"]);
    shop.message("is saved in").await;

    shop.agent.release("implement");
    shop.remote(&["branch", BRANCH, "develop"]).await;
    assert_eq!(shop.opened().await.branch, "feat/issue/1-2");
}

#[tokio::test]
async fn a_second_run_waits_in_line_but_not_for_one_at_its_gate() {
    let shop = shop().await;
    shop.repo.seed(Seed::new("Rounding", "It is off by one.").label("bug"));
    shop.agent.hold("plan");
    shop.deliver("1").await;
    shop.agent.held("plan").await;
    shop.deliver("2").await;
    shop.message("Number 1 in line for planning").await;
    shop.agent.release("plan");
    shop.message("fix/issue/2").await;
    shop.site.statuses_become(&["waiting", "waiting"]).await;
}

#[tokio::test]
async fn an_agent_that_overruns_its_time_is_ended_and_a_retry_goes_on() {
    let mut shop = unserved_shop().await;
    shop.reconfigure("[delivery]", "[delivery]\nplan_timeout = \"3s\"");
    shop.serve().await;
    shop.agent.hold("plan");
    shop.deliver("1").await;
    let pids = shop.agent.held("plan").await;
    shop.message("Failed while planning").await;
    assert!(!any_runs(&pids));
    shop.agent.release("plan");
    shop.press("retry").await;
    shop.slack.wait_card("approve").await;
}

#[tokio::test]
async fn in_its_own_thread_a_mention_is_one_reply_unless_it_is_a_command() {
    let shop = shop().await;
    shop.opened().await;
    let status = shop.message("to be reviewed and merged").await;
    shop.slack.mention_under(APPROVER, &status, "Use <tabs>").await;
    shop.updated(1).await;
    assert_eq!(shop.agent.prompt("repair").matches("Use <tabs>").count(), 1);
    assert_eq!(shop.site.workflows().await.len(), 1);

    shop.slack.mention_under(APPROVER, &status, "cancel").await;
    shop.ends("Cancelled by").await;
    assert_eq!(shop.agent.stages().matches("repair").count(), 1);
}

#[tokio::test]
async fn an_issue_that_is_deleted_while_its_plan_waits_reaches_no_agent_and_no_branch() {
    let shop = shop().await;
    shop.deliver("1").await;
    shop.slack.wait_card("approve").await;
    shop.repo.delete(1);
    shop.press("approve").await;
    assert_has(&shop.slack.wait_card("retry").await.text(), &["Issue #1 has been deleted"]);
    assert!(!shop.remote(&["branch"]).await.contains("issue/1"));
    assert!(shop.site.events("delivery.worked").await.is_empty());
}
