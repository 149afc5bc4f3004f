//! `kill -9` at each stage doubles no comment, pull request or item.

use rustix::process::Signal;
use tollgate_fakes::Fault;
use tollgate_rig::Route;

use super::*;

impl Desk {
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
        let mut desk = desk(kind, "").await;
        desk.agent.hold("judge");
        let before = [
            desk.forge.on("GET /issues/*").act_then_hold(),
            desk.unanswered(Route::AddLabel, "in-progress"),
            desk.unanswered(Route::ReadPull, ""),
        ];
        let after = [
            desk.unanswered(Route::Comment, ""),
            desk.unanswered(Route::AddLabel, NEEDS_HUMAN),
            desk.plane.on("POST work-items/").act_then_hold(),
        ];
        let number = desk.report("hold").await;
        for fault in before {
            desk.crash_at(fault).await;
        }
        desk.crash_in("judge").await;
        for fault in after {
            desk.crash_at(fault).await;
        }
        desk.ends(1).await;
        assert_eq!(headlines(&desk.labelled(number, NEEDS_HUMAN).await), ["a person has to decide"]);
        desk.items_become(&["Todo"]).await;
        desk.site.verify().await;
    }

    async fn a_worktree_that_is_gone_is_rebuilt_for_the_judge_and_for_the_fix(kind) {
        let mut desk = desk(kind, "").await;
        let stages = ["judge", "implement"];
        stages.iter().for_each(|stage| desk.agent.hold(stage));
        desk.report("proceed").await;
        for stage in stages {
            desk.agent.held(stage).await;
            desk.stop_by(Signal::KILL).await;
            fs::remove_dir_all(desk.site.data().join("work")).unwrap();
            desk.agent.release(stage);
            desk.serve().await;
        }
        let pull = eventually("the pull request", || desk.forge.pulls().pop()).await;
        desk.forge.merge(pull.number);
        desk.ends(2).await;
        desk.only_pull();
    }

    async fn a_fix_is_opened_and_settled_once(kind) {
        let mut desk = desk(kind, "").await;
        desk.plane.add_item(PROJECT, &format!("{}#1", desk.forge.name), "<p></p>", "Todo");
        let stages = ["plan", "implement", "checks"];
        stages.iter().for_each(|stage| desk.agent.hold(stage));
        let opening = [
            desk.unanswered(Route::OpenPull, ""),
            desk.unanswered(Route::Comment, "ready for review"),
            desk.unanswered(Route::AddLabel, MR_OPEN),
        ];
        let number = desk.report("proceed").await;
        for stage in stages {
            desk.crash_in(stage).await;
        }
        for fault in opening {
            desk.crash_at(fault).await;
        }
        desk.labelled(number, MR_OPEN).await;

        desk.stop_by(Signal::KILL).await;
        desk.forge.merge(desk.only_pull().number);
        let settling = [
            desk.unanswered(Route::Comment, "was merged"),
            desk.plane.on("PATCH work-items/*/").act_then_hold(),
        ];
        desk.serve().await;
        for fault in settling {
            desk.crash_at(fault).await;
        }
        desk.ends(2).await;
        let issue = desk.labelled(number, MERGED).await;
        assert_eq!(headlines(&issue), ["a fix is ready for review", "fixed"]);
        assert_eq!(desk.forge.calls_to(desk.forge.route(Route::OpenPull)).len(), 1);
        desk.items_become(&["Done"]).await;
        desk.site.verify().await;
    }
}
