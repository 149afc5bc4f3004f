//! `kill -9` at each stage doubles no comment, pull request or item.

use rustix::process::Signal;
use tollgate_fakes::Fault;
use tollgate_rig::Route;

use super::*;

impl Inbox {
    async fn crash_at(&mut self, fault: Fault) {
        fault.arrived().await;
        self.crash().await;
    }

    async fn crash_in(&mut self, stage: &str) {
        self.agent.held(stage).await;
        self.stop_by(Signal::KILL).await;
        self.agent.release(stage);
        self.serve().await;
    }

    /// The call takes effect, and its answer never comes.
    fn unanswered(&self, route: Route, text: &str) -> Fault {
        self.forge.on(self.forge.route(route)).containing(text).act_then_hold()
    }
}

on_both! {
    async fn a_hold_is_told_once(kind) {
        let mut inbox = inbox(kind, "").await;
        inbox.agent.hold("judge");
        let before = [
            inbox.forge.on("GET /issues/*").act_then_hold(),
            inbox.unanswered(Route::AddLabel, "in-progress"),
            inbox.unanswered(Route::ReadPull, ""),
        ];
        let after = [
            inbox.unanswered(Route::Comment, ""),
            inbox.unanswered(Route::AddLabel, NEEDS_HUMAN),
            inbox.plane.on("POST work-items/").act_then_hold(),
        ];
        let number = inbox.report("hold").await;
        for fault in before {
            inbox.crash_at(fault).await;
        }
        inbox.crash_in("judge").await;
        for fault in after {
            inbox.crash_at(fault).await;
        }
        inbox.ends(1).await;
        assert_eq!(headlines(&inbox.labelled(number, NEEDS_HUMAN).await), ["a person has to decide"]);
        inbox.items_become(&["Todo"]).await;
        inbox.site.verify().await;
    }

    async fn a_worktree_that_is_gone_is_rebuilt_for_the_judge_and_for_the_fix(kind) {
        let mut inbox = inbox(kind, "").await;
        let stages = ["judge", "implement"];
        stages.iter().for_each(|stage| inbox.agent.hold(stage));
        inbox.report("proceed").await;
        for stage in stages {
            inbox.agent.held(stage).await;
            inbox.stop_by(Signal::KILL).await;
            fs::remove_dir_all(inbox.site.data().join("work")).unwrap();
            inbox.agent.release(stage);
            inbox.serve().await;
        }
        let pull = eventually("the pull request", || inbox.forge.pulls().pop()).await;
        inbox.forge.merge(pull.number);
        inbox.ends(2).await;
        inbox.only_pull();
    }

    async fn a_fix_is_opened_and_settled_once(kind) {
        let mut inbox = inbox(kind, "").await;
        inbox.plane.add_item(PROJECT, &format!("{}#1", inbox.forge.name), "<p></p>", "Todo");
        let stages = ["plan", "implement", "checks"];
        stages.iter().for_each(|stage| inbox.agent.hold(stage));
        let opening = [
            inbox.unanswered(Route::OpenPull, ""),
            inbox.unanswered(Route::Comment, "ready for review"),
            inbox.unanswered(Route::AddLabel, MR_OPEN),
        ];
        let number = inbox.report("proceed").await;
        for stage in stages {
            inbox.crash_in(stage).await;
        }
        for fault in opening {
            inbox.crash_at(fault).await;
        }
        inbox.labelled(number, MR_OPEN).await;

        inbox.stop_by(Signal::KILL).await;
        inbox.forge.merge(inbox.only_pull().number);
        let settling = [
            inbox.unanswered(Route::Comment, "was merged"),
            inbox.plane.on("PATCH work-items/*/").act_then_hold(),
        ];
        inbox.serve().await;
        for fault in settling {
            inbox.crash_at(fault).await;
        }
        inbox.ends(2).await;
        let issue = inbox.labelled(number, MERGED).await;
        assert_eq!(headlines(&issue), ["a fix is ready for review", "fixed"]);
        assert_eq!(inbox.forge.calls_to(inbox.forge.route(Route::OpenPull)).len(), 1);
        inbox.items_become(&["Done"]).await;
        inbox.site.verify().await;
    }
}
