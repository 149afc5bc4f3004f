//! From `proceed` to a person's merge.

use tollgate_fakes::slack::APPROVER;

use super::*;
use crate::delivery::proof;

on_both! {
    async fn a_fix_waits_for_a_persons_merge_and_then_settles_the_issue(kind) {
        let inbox = inbox(kind, "label_names.merged = \"shipped\"").await;
        inbox.plane.add_item(PROJECT, &format!("See {}#1", inbox.forge.name), "<p></p>", "In Progress");
        let number = inbox.report("proceed").await;
        inbox.labelled(number, MR_OPEN).await;
        let pull = inbox.only_pull();
        assert_eq!((&*pull.branch, pull.draft), ("ai/issue-1-web-1", false));
        assert_has(&pull.body, &["Closes #1", "triage policy, not a person, allowed", "Risk: low"]);
        assert_eq!(inbox.agent.stages(), "judge plan implement checks");

        inbox.notify(&inbox.forge.merge(pull.number)).await;
        let issue = inbox.labelled(number, "shipped").await;
        inbox.ends(2).await;
        assert_eq!(headlines(&issue), ["a fix is ready for review", "fixed"]);
        assert_has(&issue.comments[1].body, &[&inbox.only_pull().merge_commit.unwrap()]);
        inbox.items_become(&["Done"]).await;
    }

    async fn a_fix_gets_the_same_proof_with_nobody_watching(kind) {
        let inbox = inbox(kind, "").await;
        proof::add_tests(&inbox, &inbox.agent, "- Never negative. Test: `stops_at_zero`", proof::NEW).await;
        let breaks = "sed -i 's/? $1 - $2/? $1/' src/total.sh; sed -i /subtracts/d tests/total.sh";
        inbox.agent.does("implement", &format!("{}; {breaks}; echo CRITERIA_MET:all", proof::FIX));
        let number = inbox.report("proceed").await;
        inbox.labelled(number, NEEDS_HUMAN).await;
        let pull = inbox.only_pull();
        assert!(pull.draft);
        assert_has(&pull.body, &["Refs #1", "passes with it: `stops_at_zero`", "`subtracts` in"]);
    }

    async fn a_question_of_the_judge_or_the_fix_goes_to_a_person_as_a_hold(kind) {
        for stage in ["judge", "plan", "implement"] {
            let inbox = inbox(kind, "").await;
            inbox.agent.does(stage, "echo 'QUESTION: Which currency, @everyone? Closes #9'");
            let issue = inbox.labelled(inbox.report("proceed").await, NEEDS_HUMAN).await;
            inbox.ends(if stage == "judge" { 1 } else { 2 }).await;
            let [comment] = &issue.comments[..] else { panic!("{issue:?}") };
            assert_has(&comment.body, &["a person has to decide", "Which currency"]);
            assert!(!comment.body.contains("Closes #9") && inbox.forge.pulls().is_empty(), "{}", comment.body);
        }
    }

    async fn a_partial_fix_closes_nothing_and_calls_a_person(kind) {
        let inbox = inbox(kind, "").await;
        inbox.agent.does("implement", "echo '// Half' >>src/export.rs");
        let number = inbox.report("proceed").await;
        inbox.labelled(number, NEEDS_HUMAN).await;
        let pull = inbox.only_pull();
        assert!(pull.body.contains("Refs #1") && !pull.body.contains("Closes"), "{}", pull.body);
        inbox.forge.merge(pull.number);
        inbox.ends(2).await;
        let issue = inbox.labelled(number, NEEDS_HUMAN).await;
        assert_eq!((headlines(&issue), issue.closed), (vec!["fixed in part", "merged in part"], false));
        inbox.items_become(&["Todo"]).await;
    }

    async fn issues_from_one_source_share_one_pull_request(kind) {
        let inbox = inbox(kind, "").await;
        let together = tokio::join!(inbox.report("proceed"), inbox.report("proceed"));
        inbox.labelled(together.0, MR_OPEN).await;
        inbox.labelled(together.1, MR_OPEN).await;
        let late = inbox.report("proceed").await;
        inbox.labelled(late, MR_OPEN).await;
        assert_has(&inbox.agent.prompt("implement"), &["# Issue #1", "# Issue #2", &format!("# Issue #{late}")]);
        inbox.forge.merge(inbox.only_pull().number);
        for number in [together.0, together.1, late] {
            inbox.labelled(number, MERGED).await;
            eventually("its closing", || inbox.forge.issue(number).closed.then_some(())).await;
        }
        inbox.ends(4).await;
    }

    async fn a_fix_that_was_not_taken_is_made_anew_once_its_label_is_lifted(kind) {
        let inbox = inbox(kind, "").await;
        let number = inbox.report("proceed").await;
        inbox.labelled(number, MR_OPEN).await;
        inbox.notify(&inbox.forge.close_pull(inbox.only_pull().number)).await;
        inbox.labelled(number, NEEDS_HUMAN).await;
        inbox.notify(&inbox.forge.writer().unlabel(number, NEEDS_HUMAN)).await;
        inbox.labelled(number, MR_OPEN).await;
        let branches = Vec::from_iter(inbox.forge.pulls().into_iter().map(|it| it.branch));
        assert_eq!(branches, ["ai/issue-1-web-1", "ai/issue-1-web-1-2"]);
    }

    async fn another_look_stops_a_fix_that_is_under_way(kind) {
        let inbox = inbox(kind, "").await;
        inbox.agent.hold("implement");
        let number = inbox.report("proceed").await;
        inbox.agent.held("implement").await;
        inbox.notify(&inbox.forge.writer().comment(number, "/triage SAY:no_action")).await;
        let issue = inbox.labelled(number, DONE).await;
        assert_eq!(headlines(&issue), ["/triage SAY:no_action", "no change is needed"]);
        assert_eq!(inbox.agent.stages(), "judge plan implement judge");
        assert!(inbox.forge.pulls().is_empty());
    }

    async fn where_ci_would_run_nothing_is_pushed_before_an_approval(kind) {
        let inbox = inbox(kind, "").await;
        inbox.forge.add_ci();
        let number = inbox.report("proceed").await;
        let card = inbox.slack.wait_card("approve").await;
        assert_eq!(inbox.agent.stages(), "judge plan");
        assert_has(&inbox.forge.issue(number).comments[0].body, &["wait for an approver"]);
        inbox.slack.click(APPROVER, &card, "approve").await;
        inbox.labelled(number, MR_OPEN).await;
        assert_has(&inbox.only_pull().body, &["approved by"]);
        inbox.forge.close_pull(inbox.only_pull().number);
        inbox.labelled(number, NEEDS_HUMAN).await;
        inbox.ends(2).await;
    }
}

#[tokio::test]
async fn the_operator_can_accept_the_risk_of_ci_and_doctor_says_so() {
    let inbox = inbox(Kind::GitHub, "accept_ci_risk = true").await;
    inbox.forge.add_ci();
    inbox.labelled(inbox.report("proceed").await, MR_OPEN).await;
    assert_has(&inbox.only_pull().body, &["not a person"]);
    let said = inbox.site.run(&["doctor"]).await.stdout;
    assert_has(&said, &["warning  Triage:", "accept_ci_risk", "ci.yml"]);
}

#[tokio::test]
async fn without_approvers_a_plan_is_decided_at_a_terminal() {
    let mut inbox = unserved_inbox(Kind::GitLab, "plan_gate = true").await;
    inbox.reconfigure("approvers =", "# approvers =");
    inbox.serve().await;
    let number = inbox.report("proceed").await;
    let said = eventually("a comment", || inbox.forge.issue(number).comments.pop()).await.body;
    let command = said.split('`').find(|it| it.starts_with("tollgate resume ")).unwrap();
    let mut resumed = inbox.site.start(&Vec::from_iter(command.split(' ').skip(1)));
    resumed.type_in("approve\n").await;
    inbox.labelled(number, MR_OPEN).await;
    assert_has(&inbox.only_pull().body, &["approved by dev at a terminal"]);
}

#[tokio::test]
async fn a_plan_that_an_approver_cancels_is_left_to_a_person() {
    let inbox = inbox(Kind::GitHub, "plan_gate = true").await;
    let number = inbox.report("proceed").await;
    inbox.slack.click(APPROVER, &inbox.slack.wait_card("approve").await, "cancel").await;
    let issue = inbox.labelled(number, NEEDS_HUMAN).await;
    assert_eq!(headlines(&issue), ["a change is needed", "the fix was cancelled"]);
    inbox.items_become(&["Todo"]).await;
}

#[tokio::test]
async fn where_labels_displace_each_other_our_stop_label_is_the_last() {
    let inbox = inbox(Kind::GitLab, "").await;
    inbox.forge.gitlab().0.set_premium();
    let number = inbox.report("proceed").await;
    inbox.labelled(number, MR_OPEN).await;
    inbox.notify(&inbox.forge.writer().comment(number, "/triage the totals too")).await;
    inbox.labelled(number, NEEDS_HUMAN).await;
    inbox.notify(&inbox.forge.merge(inbox.only_pull().number)).await;
    inbox.ends(2).await;
    let issue = inbox.labelled(number, NEEDS_HUMAN).await;
    assert_eq!(headlines(&issue)[2..], ["the issue has changed", "merged, and left to check"]);
}

#[tokio::test]
async fn where_labels_displace_each_other_a_stop_label_that_a_person_has_just_set_stays() {
    let inbox = inbox(Kind::GitLab, "").await;
    inbox.forge.gitlab().0.set_premium();
    let comment = inbox.forge.gitlab().0.on("POST /notes").act_then_hold();
    let number = inbox.report("no_action").await;
    comment.arrived().await;
    inbox.forge.writer().label(number, NEEDS_HUMAN);
    comment.release();
    inbox.ends(1).await;
    inbox.labelled(number, NEEDS_HUMAN).await;
}
