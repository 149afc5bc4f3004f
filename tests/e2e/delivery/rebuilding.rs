//! The worktree and the clone go missing, and the same branch and pull request go on.

use rustix::process::Signal;
use tollgate_fakes::slack::REQUESTER;

use super::*;
use crate::assert_has;

const DONE_AGAIN: &str = "The agent does that work again";

impl Shop {
    async fn lose_work(&mut self) {
        self.stop_by(Signal::KILL).await;
        fs::remove_dir_all(self.site.data().join("work")).unwrap();
    }

    async fn branches(&self) -> String {
        self.remote(&["for-each-ref", "--format=%(refname:short)", "refs/heads"]).await
    }
}

#[tokio::test]
async fn at_the_plans_gate_and_with_an_open_pull_request_nothing_is_done_twice() {
    let mut shop = shop().await;
    shop.deliver("1").await;
    shop.slack.wait_card("approve").await;
    shop.site.rests().await;
    shop.lose_work().await;
    shop.serve().await;
    shop.press("approve").await;
    let first = shop.only_pull().await;

    shop.lose_work().await;
    shop.serve().await;
    shop.repo.fail_ci(first.number, "lint", "line 3 is too long");
    shop.updated(1).await;
    assert_eq!(shop.only_pull().await.number, first.number);
    assert_eq!(shop.remote(&["rev-parse", &format!("{BRANCH}^")]).await.trim(), first.head);
    assert_eq!(shop.agent.stages(), "plan implement checks repair checks");
}

#[tokio::test]
async fn a_commit_that_is_lost_before_its_push_is_made_again() {
    let mut shop = shop().await;
    shop.agent.hold("checks");
    shop.deliver("1").await;
    shop.press("approve").await;
    shop.agent.held("checks").await;
    shop.lose_work().await;
    shop.agent.release("checks");
    shop.serve().await;
    let number = shop.only_pull().await.number;
    assert_eq!(shop.agent.stages(), "plan implement checks implement checks");

    // In a later round, only that round is repeated.
    shop.agent.hold("checks");
    shop.repo.fail_ci(number, "lint", "line 3 is too long");
    shop.agent.held("checks").await;
    shop.lose_work().await;
    shop.agent.release("checks");
    shop.serve().await;
    shop.updated(1).await;
    assert_has(&shop.agent.prompt("repair"), &["line 3 is too long"]);
    assert_eq!(shop.pushed_source().await, "fn export_orders() {}\n// For issue 1\n// Repaired\n");
    assert_eq!(shop.count_messages(DONE_AGAIN), 2);
}

#[tokio::test]
async fn a_repair_does_not_start_on_a_tree_that_lacks_what_it_is_to_repair() {
    let mut shop = shop().await;
    shop.agent.does("implement", BREAKS_IT);
    shop.agent.hold("repair");
    shop.deliver("1").await;
    shop.press("approve").await;
    shop.agent.held("repair").await;
    shop.lose_work().await;
    shop.agent.release("repair");
    shop.serve().await;
    shop.only_pull().await;
    assert_has(&shop.agent.stages(), &["repair implement checks checks checks repair checks"]);
}

#[tokio::test]
async fn a_worktree_that_goes_while_the_agent_works_needs_no_person() {
    let shop = shop().await;
    shop.agent.hold("implement");
    shop.deliver("1").await;
    shop.press("approve").await;
    shop.agent.held("implement").await;
    fs::remove_dir_all(shop.site.data().join("work")).unwrap();
    shop.agent.release("implement");
    shop.only_pull().await;
    assert_eq!(shop.pushed_source().await, "fn export_orders() {}\n// For issue 1\n");
}

#[tokio::test]
async fn an_older_log_finds_the_branch_and_the_pull_request_that_came_after_it() {
    let mut shop = shop().await;
    shop.deliver("1").await;
    let card = shop.slack.wait_card("approve").await;
    shop.site.rests().await;
    let older = shop.site.export().await;
    shop.press("approve").await;
    let (pull, branches) = (shop.only_pull().await, shop.branches().await);
    shop.stop_by(Signal::KILL).await;
    shop.site.restore(older).await.exits(0);
    shop.serve().await;

    shop.slack.click(APPROVER, &card, "approve").await;
    shop.site.statuses_become(&["waiting"]).await;
    shop.repo.merge(pull.number);
    shop.site.statuses_become(&["completed"]).await;
    assert_eq!((shop.forge.pulls().len(), shop.branches().await), (1, branches));
}

/// Gives the pull request of a run that the log no longer has.
async fn lose_a_run(shop: &mut Shop) -> u64 {
    shop.draft_for(REQUESTER).await;
    shop.site.rests().await;
    let older = shop.site.export().await;
    shop.deliver("1").await;
    shop.press("approve").await;
    let number = shop.only_pull().await.number;
    shop.stop_by(Signal::KILL).await;
    shop.site.restore(older).await.exits(0);
    shop.serve().await;
    number
}

#[tokio::test]
async fn a_new_run_takes_over_the_pull_request_of_one_that_a_restore_has_lost() {
    for (work, added) in [("true", ""), ("echo '// More' >> src/export.rs", "// More\n")] {
        let mut shop = shop().await;
        let number = lose_a_run(&mut shop).await;
        let (source, branches) = (shop.pushed_source().await, shop.branches().await);
        shop.agent.does("implement", &format!("{work}; echo CRITERIA_MET:all"));
        shop.deliver("1").await;
        assert_has(&shop.slack.wait_card("approve").await.text(), &["The work is added to it"]);
        shop.press("approve").await;
        shop.updated(1).await;
        assert_eq!(shop.pushed_source().await, source + added);
        shop.repo.merge(number);
        shop.site.statuses_become(&["waiting", "completed"]).await;
        assert_eq!((shop.forge.pulls().len(), shop.branches().await), (1, branches));
    }
}
