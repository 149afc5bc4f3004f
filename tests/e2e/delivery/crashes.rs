//! `kill -9` in every stage: no process is left, and there is one pull request.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use super::*;
use crate::assert_has;

impl Shop {
    pub(super) async fn crash_in(&mut self, stage: &str) {
        let pids = self.agent.held(stage).await;
        self.stop_by(Signal::KILL).await;
        eventually("the agent to be gone", || (!any_runs(&pids)).then_some(())).await;
        self.agent.release(stage);
        self.serve().await;
    }

    /// The first git that calls the remote after `start` waits, and then Tollgate is killed.
    pub(super) async fn crash_in_a_fetch(&mut self, start: impl AsyncFnOnce(&Self)) {
        let fetching = self.forge.git().on("GET /info/refs").hold_then_act();
        start(self).await;
        fetching.arrived().await;
        self.stop_by(Signal::KILL).await;
        fetching.release();
        self.serve().await;
    }
}

#[tokio::test]
async fn killed_in_every_stage_it_ends_in_one_pull_request() {
    let mut shop = shop().await;
    ["plan", "revise", "implement", "checks", "repair", "push"]
        .iter()
        .for_each(|stage| shop.agent.hold(stage));
    shop.agent.does("implement", BREAKS_IT);
    let hook = shop.site.folder().with_file_name("remote.git/hooks/post-receive");
    let waits = format!("#!/bin/sh\nexec sh {}/agent.sh push\n", shop.agent.0.display());
    fs::create_dir_all(hook.parent().unwrap()).and_then(|()| fs::write(&hook, waits)).unwrap();
    fs::set_permissions(hook, fs::Permissions::from_mode(0o755)).unwrap();
    let reading = shop.github.on("GET /issues/1").act_then_hold();
    let opening = shop.github.on("POST /pulls").act_then_hold();
    let commenting = shop.github.on("POST /comments").act_then_hold();

    shop.deliver("1").await;
    reading.arrived().await;
    shop.crash().await;
    shop.crash_in("plan").await;
    shop.slack.wait_card("approve").await;
    shop.crash().await;
    shop.send_form("feedback", &[("feedback", "Add a header")]).await;
    shop.crash_in("revise").await;
    shop.press("approve").await;
    for stage in ["implement", "checks", "repair"] {
        shop.crash_in(stage).await;
    }
    shop.agent.held("push").await;
    shop.crash().await;
    shop.agent.release("push");
    opening.arrived().await;
    shop.crash().await;

    let number = shop.only_pull().await.number;
    assert_eq!(shop.pushed_source().await.matches("Begun before the wait").count(), 2);
    assert_eq!(shop.count_messages("Tollgate was stopped while"), 5);
    shop.repo.fail_ci(number, "lint", "");
    commenting.arrived().await;
    shop.crash().await;
    shop.updated(1).await;
    shop.stop_by(Signal::KILL).await;
    shop.repo.merge(number);
    shop.serve().await;
    shop.ends("was merged").await;

    assert_eq!(shop.github.calls_to("POST /pulls").len(), 1);
    assert_eq!(shop.repo.pull(number).comments.len(), 1);
    assert_eq!(
        shop.remote(&["branch", "--format=%(refname:short)"]).await,
        format!("develop\n{BRANCH}\n")
    );
    shop.site.verify().await;
}

#[tokio::test]
async fn clean_restarts_do_not_count_as_crashes() {
    let mut shop = shop().await;
    shop.agent.hold("implement");
    shop.deliver("1").await;
    shop.press("approve").await;
    for _ in 0..5 {
        let pids = shop.agent.held("implement").await;
        shop.stop_by(Signal::TERM).await.exits(0);
        eventually("the agent to be gone", || (!any_runs(&pids)).then_some(())).await;
        shop.serve().await;
    }
    shop.agent.held("implement").await;
    shop.agent.release("implement");
    shop.only_pull().await;
    assert_eq!(shop.pushed_source().await.matches("Begun before the wait").count(), 6);
    assert_eq!(shop.count_messages("Tollgate was stopped while implementing"), 5);
}

#[tokio::test]
async fn a_pull_request_that_was_being_opened_is_named_after_a_cancel() {
    let shop = shop().await;
    let opening = shop.github.on("POST /pulls").act_then_hold();
    shop.deliver("1").await;
    shop.press("approve").await;
    opening.arrived().await;
    shop.press("cancel").await;
    opening.release();
    assert_has(&shop.message("before the run was cancelled").await.text(), &["Pull request #2"]);
    shop.ends("Cancelled by").await;
}

#[tokio::test]
async fn killed_while_it_clones_or_closes_the_issue_it_goes_on() {
    let mut shop = unserved_shop().await;
    shop.remote(&["branch", "release", "develop"]).await;
    shop.reconfigure("checks =", "base = \"release\"\nchecks =");
    shop.serve().await;
    shop.crash_in_a_fetch(async |shop| shop.deliver("1").await).await;
    shop.press("approve").await;
    let number = shop.only_pull().await.number;
    let closing = shop.github.on("PATCH /issues/1").act_then_hold();
    shop.repo.merge(number);
    closing.arrived().await;
    shop.crash().await;
    shop.ends("was merged").await;
    assert!(shop.repo.issue(1).closed);
}
