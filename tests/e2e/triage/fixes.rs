//! From `proceed` to a person's merge.

use tollgate_fakes::slack::APPROVER;

use super::*;

on_both! {
    async fn a_fix_waits_for_a_persons_merge_and_then_settles_the_issue(kind) {
        let desk = desk(kind, "label_names.merged = \"shipped\"").await;
        desk.plane.add_item(PROJECT, &format!("See {}#1", desk.forge.name), "<p></p>", "In Progress");
        let number = desk.report("proceed").await;
        desk.labelled(number, MR_OPEN).await;
        let pull = desk.only_pull();
        assert_eq!((&*pull.branch, pull.draft), ("ai/issue-1-web-1", false));
        assert_has(&pull.body, &["Closes #1", "triage policy, not a person, allowed", "Risk: low"]);
        assert_eq!(desk.agent.stages(), "judge plan implement checks");

        desk.notify(&desk.forge.merge(pull.number)).await;
        let issue = desk.labelled(number, "shipped").await;
        desk.ends(2).await;
        assert_eq!(headlines(&issue), ["a fix is ready for review", "fixed"]);
        assert_has(&issue.comments[1].body, &[&desk.only_pull().merge_commit.unwrap()]);
        desk.items_become(&["Done"]).await;
    }

    async fn a_partial_fix_closes_nothing_and_calls_a_person(kind) {
        let desk = desk(kind, "").await;
        desk.agent.does("implement", "echo '// Half' >>src/export.rs");
        let number = desk.report("proceed").await;
        desk.labelled(number, NEEDS_HUMAN).await;
        let pull = desk.only_pull();
        assert!(pull.body.contains("Refs #1") && !pull.body.contains("Closes"), "{}", pull.body);
        desk.forge.merge(pull.number);
        desk.ends(2).await;
        let issue = desk.labelled(number, NEEDS_HUMAN).await;
        assert_eq!((headlines(&issue), issue.closed), (vec!["fixed in part", "merged in part"], false));
        desk.items_become(&["Todo"]).await;
    }

    async fn issues_from_one_source_share_one_pull_request(kind) {
        let desk = desk(kind, "").await;
        let together = tokio::join!(desk.report("proceed"), desk.report("proceed"));
        desk.labelled(together.0, MR_OPEN).await;
        desk.labelled(together.1, MR_OPEN).await;
        let late = desk.report("proceed").await;
        desk.labelled(late, MR_OPEN).await;
        assert_has(&desk.agent.prompt("implement"), &["# Issue #1", "# Issue #2", &format!("# Issue #{late}")]);
        desk.forge.merge(desk.only_pull().number);
        for number in [together.0, together.1, late] {
            desk.labelled(number, MERGED).await;
            eventually("its closing", || desk.forge.issue(number).closed.then_some(())).await;
        }
        desk.ends(4).await;
    }

    async fn a_fix_that_was_not_taken_is_made_anew_once_its_label_is_lifted(kind) {
        let desk = desk(kind, "").await;
        let number = desk.report("proceed").await;
        desk.labelled(number, MR_OPEN).await;
        desk.notify(&desk.forge.close_pull(desk.only_pull().number)).await;
        desk.labelled(number, NEEDS_HUMAN).await;
        desk.notify(&desk.forge.writer().unlabel(number, NEEDS_HUMAN)).await;
        desk.labelled(number, MR_OPEN).await;
        let branches = Vec::from_iter(desk.forge.pulls().into_iter().map(|it| it.branch));
        assert_eq!(branches, ["ai/issue-1-web-1", "ai/issue-1-web-1-2"]);
    }

    async fn another_look_stops_a_fix_that_is_under_way(kind) {
        let desk = desk(kind, "").await;
        desk.agent.hold("implement");
        let number = desk.report("proceed").await;
        desk.agent.held("implement").await;
        desk.notify(&desk.forge.writer().comment(number, "/triage SAY:no_action")).await;
        let issue = desk.labelled(number, DONE).await;
        assert_eq!(headlines(&issue), ["/triage SAY:no_action", "no change is needed"]);
        assert_eq!(desk.agent.stages(), "judge plan implement judge");
        assert!(desk.forge.pulls().is_empty());
    }

    async fn where_ci_would_run_nothing_is_pushed_before_an_approval(kind) {
        let desk = desk(kind, "").await;
        desk.forge.add_ci();
        let number = desk.report("proceed").await;
        let card = desk.slack.wait_card("approve").await;
        assert_eq!(desk.agent.stages(), "judge plan");
        assert_has(&desk.forge.issue(number).comments[0].body, &["wait for an approver"]);
        desk.slack.click(APPROVER, &card, "approve").await;
        desk.labelled(number, MR_OPEN).await;
        assert_has(&desk.only_pull().body, &["approved by"]);
        desk.forge.close_pull(desk.only_pull().number);
        desk.labelled(number, NEEDS_HUMAN).await;
        desk.ends(2).await;
    }
}

#[tokio::test]
async fn the_operator_can_accept_the_risk_of_ci_and_doctor_says_so() {
    let desk = desk(Kind::GitHub, "accept_ci_risk = true").await;
    desk.forge.add_ci();
    desk.labelled(desk.report("proceed").await, MR_OPEN).await;
    assert_has(&desk.only_pull().body, &["not a person"]);
    let said = desk.site.run(&["doctor"]).await.stdout;
    assert_has(&said, &["warning  Triage:", "accept_ci_risk", "ci.yml"]);
}

#[tokio::test]
async fn without_approvers_a_plan_is_decided_at_a_terminal() {
    let mut desk = unserved_desk(Kind::GitLab, "plan_gate = true").await;
    desk.reconfigure("approvers =", "# approvers =");
    desk.serve().await;
    let number = desk.report("proceed").await;
    let said = eventually("a comment", || desk.forge.issue(number).comments.pop()).await.body;
    let command = said.split('`').find(|it| it.starts_with("tollgate resume ")).unwrap();
    let mut resumed = desk.site.start(&Vec::from_iter(command.split(' ').skip(1)));
    resumed.type_in("approve\n").await;
    desk.labelled(number, MR_OPEN).await;
    assert_has(&desk.only_pull().body, &["approved by dev at a terminal"]);
}

#[tokio::test]
async fn a_plan_that_an_approver_cancels_is_left_to_a_person() {
    let desk = desk(Kind::GitHub, "plan_gate = true").await;
    let number = desk.report("proceed").await;
    desk.slack.click(APPROVER, &desk.slack.wait_card("approve").await, "cancel").await;
    let issue = desk.labelled(number, NEEDS_HUMAN).await;
    assert_eq!(headlines(&issue), ["a change is needed", "the fix was cancelled"]);
    desk.items_become(&["Todo"]).await;
}

#[tokio::test]
async fn where_labels_displace_each_other_our_stop_label_is_the_last() {
    let desk = desk(Kind::GitLab, "").await;
    desk.forge.gitlab().0.set_premium();
    let number = desk.report("proceed").await;
    desk.labelled(number, MR_OPEN).await;
    desk.notify(&desk.forge.writer().comment(number, "/triage the totals too")).await;
    desk.labelled(number, NEEDS_HUMAN).await;
    desk.notify(&desk.forge.merge(desk.only_pull().number)).await;
    desk.ends(2).await;
    let issue = desk.labelled(number, NEEDS_HUMAN).await;
    assert_eq!(headlines(&issue)[2..], ["the issue has changed", "merged, and left to check"]);
}

#[tokio::test]
async fn where_labels_displace_each_other_a_stop_label_that_a_person_has_just_set_stays() {
    let desk = desk(Kind::GitLab, "").await;
    desk.forge.gitlab().0.set_premium();
    let comment = desk.forge.gitlab().0.on("POST /notes").act_then_hold();
    let number = desk.report("no_action").await;
    comment.arrived().await;
    desk.forge.writer().label(number, NEEDS_HUMAN);
    comment.release();
    desk.ends(1).await;
    desk.labelled(number, NEEDS_HUMAN).await;
}
