//! Whatever is killed in the middle of a job, there is one pull request.

use super::*;

#[tokio::test]
async fn a_dead_workers_job_goes_to_another() {
    let farm = Farm::new("").await;
    let first = farm.worker(&[]).await;
    let pids = farm.implementing().await;
    let _second = farm.worker(&[]).await;
    first.end_by(Signal::KILL).await;
    are_gone(&pids).await;
    farm.agent.release("implement");
    farm.has_one_pull().await;
    assert_eq!(farm.agent.stages(), "plan implement implement checks");
    let consumers = ["XINFO", "CONSUMERS", JOBS, "workers"];
    let is_forgotten = async || farm.redis.ask(&consumers).await.matches("pending").count() == 1;
    until("the dead worker to leave the group", is_forgotten).await;
}

#[tokio::test]
async fn the_late_result_of_a_worker_that_was_taken_for_dead_is_dropped() {
    let farm = Farm::new("").await;
    let first = farm.worker(&[]).await;
    let pids = farm.implementing().await;
    first.signal(Signal::STOP);
    farm.agent.release("implement");
    are_gone(&pids).await;
    farm.agent.hold("implement");
    let _second = farm.worker(&[]).await;
    farm.agent.held("implement").await;
    farm.agent.does("implement", "echo 'By the second' >src/export.rs");

    first.signal(Signal::CONT);
    let has_reported = || (first.stderr().matches(": An agent").count() == 4).then_some(());
    eventually("the first worker's result", has_reported).await;
    farm.agent.release("implement");
    farm.world.message("to be reviewed and merged").await;
    assert_eq!(farm.pushed("src/export.rs").await, "By the second\n");
}

#[tokio::test]
async fn losing_all_that_redis_holds_loses_no_work_and_costs_no_try() {
    let mut farm = Farm::new("").await;
    let _worker = farm.worker(&[]).await;
    let pids = farm.implementing().await;
    farm.redis.kill().await;
    farm.shows("/readyz", "cannot be used").await;
    are_gone(&pids).await;
    farm.agent.release("implement");
    farm.redis.start(&[]).await;
    farm.has_one_pull().await;
    assert_eq!(farm.world.site.events("run.attempt_failed").await, Vec::<Value>::new());
}

#[tokio::test]
async fn a_dead_hosts_job_dies_and_the_next_host_makes_a_new_one() {
    let mut farm = Farm::new("").await;
    let _worker = farm.worker(&[]).await;
    let pids = farm.implementing().await;
    farm.world.crash().await;
    are_gone(&pids).await;
    farm.agent.held("implement").await;
    farm.agent
        .does("implement", "printf 'fn export_orders() {}\\n// For issue 1\\n' >src/export.rs");
    farm.agent.release("implement");
    farm.has_one_pull().await;
    let is_tidy = async || farm.redis.ask(&["XLEN", JOBS]).await == "0";
    until("the queue to be empty", is_tidy).await;
    assert_eq!(farm.redis.ask(&["KEYS", EACH_JOB]).await, "");
}

#[tokio::test]
async fn a_host_that_stops_cleanly_takes_back_the_work_so_far() {
    let mut farm = Farm::new("").await;
    let _worker = farm.worker(&[]).await;
    let pids = farm.implementing().await;
    farm.world.stop_by(Signal::TERM).await;
    assert!(!any_runs(&pids));
    assert_eq!(farm.redis.ask(&["KEYS", EACH_JOB]).await, "");
    farm.agent.release("implement");
    farm.world.serve().await;
    farm.world.message("to be reviewed and merged").await;
    assert_has(&farm.pushed("src/export.rs").await, &["Begun before the wait"]);
}

#[tokio::test]
async fn what_must_not_run_twice_is_not_run_again_when_its_worker_or_redis_is_lost() {
    for loses_redis in [false, true] {
        let mut farm = Farm::unserved("", Redis::started().await).await;
        let template = format!(
            "steps.start = {{ kind = 'trigger', on = 'manual' }}\n\
             steps.once = {{ after = 'start', body = 'script', idempotent = false, run = 'sh {}/agent.sh push' }}\n\
             steps.done = {{ kind = 'terminal', after = 'once' }}\n",
            farm.agent.0.display()
        );
        farm.world.site.write("pipelines/own.toml", template);
        farm.world.serve().await;
        farm.agent.hold("push");
        let first = farm.worker(&[]).await;
        let running = farm.world.site.start(&["pipeline", "run", "own"]);
        farm.agent.held("push").await;
        let _second = farm.worker(&[]).await;
        if loses_redis {
            farm.redis.ask(&["FLUSHALL"]).await;
        } else {
            first.signal(Signal::KILL);
        }
        running.finish().await.exits(1).shows("must not run twice");
        assert_eq!(farm.agent.stages(), "push");
    }
}

#[tokio::test]
async fn a_redis_that_refuses_a_job_is_told_to_a_person() {
    let farm = Farm::new("").await;
    let _worker = farm.worker(&[]).await;
    farm.redis.ask(&["CONFIG", "SET", "maxmemory", "1"]).await;
    farm.deliver().await;
    assert_has(&farm.world.message("cannot be queued").await.text(), &["Raise its"]);
    farm.shows("/readyz", "maxmemory").await;
    farm.redis.ask(&["CONFIG", "SET", "maxmemory", "0"]).await;
    farm.press("retry").await;
    farm.press("approve").await;
    farm.has_one_pull().await;
}

#[tokio::test]
async fn a_dead_hosts_job_leaves_a_queue_that_no_worker_serves() {
    let mut farm = Farm::new("").await;
    farm.deliver().await;
    farm.shows("/readyz", "Jobs are waiting").await;
    farm.world.crash().await;
    let site = &farm.world.site;
    site.run(&["cancel", &site.latest_id().await]).await.exits(0);
    farm.shows("/readyz", "\"queue\":\"ok\"").await;
}

#[tokio::test]
async fn a_cancel_ends_while_redis_does_not_answer() {
    let farm = Farm::new("").await;
    let _worker = farm.worker(&[]).await;
    let pids = farm.implementing().await;
    farm.redis.ask(&["CLIENT", "PAUSE", "600000"]).await;
    farm.press("cancel").await;
    farm.world.site.statuses_become(&["cancelled"]).await;
    are_gone(&pids).await;
}
