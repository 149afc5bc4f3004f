//! What goes to which worker, and what comes back.

use super::*;

#[tokio::test]
async fn a_job_waits_for_a_worker_with_its_label_and_shows_on_the_dashboard() {
    let farm = Farm::new("worker_label = \"android\"").await;
    let plain = farm.worker(&[]).await;
    farm.agent.hold("plan");
    farm.deliver().await;
    farm.shows("/readyz", "tollgate worker --label android").await;
    let waiting = json!({ "label": "android", "waiting": 1, "running": 0 });
    farm.shows("/api/v1/stats", &waiting.to_string()).await;

    let _android = farm.worker(&["--label", "ios", "--label", "android"]).await;
    let id = farm.world.site.latest_id().await;
    farm.shows("/", &format!("{id}\">An agent for acme/shop")).await;
    farm.shows("/metrics", "tollgate_workers{state=\"busy\"} 1").await;
    farm.shows("/readyz", "\"queue\":\"ok\"").await;
    farm.agent.release("plan");
    farm.press("approve").await;
    farm.has_one_pull().await;
    assert_has(&farm.agent.prompt("plan"), &["Indent with tabs."]);
    assert!(!plain.stderr().contains("Started"));
}

#[tokio::test]
async fn a_heartbeat_keeps_a_job_and_cancel_ends_it_with_its_work_saved() {
    let farm = Farm::new("").await;
    let _workers = [farm.worker(&[]).await, farm.worker(&[]).await];
    let pids = farm.implementing().await;
    // A key that lasts for two leases.
    farm.redis.ask(&["SET", "clock", "", "EX", "8"]).await;
    until("two leases", async || farm.redis.ask(&["EXISTS", "clock"]).await == "0").await;
    assert!(any_runs(&pids));
    assert_eq!(farm.agent.stages(), "plan implement");

    farm.press("cancel").await;
    farm.world.message("is saved in").await;
    assert!(!any_runs(&pids));
    let site = &farm.world.site;
    let saved = site.data().join(format!("work/saved/{}.patch", site.latest_id().await));
    assert_has(&fs::read_to_string(saved).unwrap(), &["+Begun before the wait"]);
}

#[tokio::test]
async fn the_host_refuses_excluded_files_and_finds_secrets_that_the_worker_does_not_know() {
    let farm = Farm::new("").await;
    let _worker = farm.worker(&[]).await;
    let token = farm.world.forge.token();
    farm.agent.does("implement", &format!("ln -s ../.. out; echo {token} >key.txt"));
    farm.agent.does("repair", "git log -1 --stat | grep key.txt && echo Mended >key.txt");
    farm.deliver().await;
    farm.press("approve").await;
    farm.world.message("is a link that leads out").await;
    farm.press("retry").await;
    farm.world.message("to be reviewed and merged").await;
    assert_has(&farm.agent.prompt("repair"), &["GITHUB_TOKEN"]);
    assert_eq!(farm.pushed("key.txt").await, "Mended\n");
}

#[tokio::test]
async fn a_pipelines_steps_share_a_conversation_and_only_a_writable_worktree_keeps_changes() {
    let mut farm = Farm::unserved("", Redis::started().await).await;
    let template = r#"
        worktrees = { seen = {}, kept = { writable = true } }
        steps.start = { kind = "trigger", on = "manual" }
        steps.first = { after = "start", body = "agent", worktree = "kept", conversation = "talk", prompt = "Name a fruit" }
        steps.second = { after = "first", body = "agent", worktree = "kept", conversation = "talk", prompt = "Another" }
        steps.stray = { after = "second", body = "script", worktree = "seen", run = "touch stray.new" }
        steps.look = { after = "stray", body = "script", worktree = "seen", run = "echo *.new" }
        steps.done = { kind = "terminal", after = "look", result = "{{ [second.text, second.files, look] }}" }
    "#;
    farm.world.site.write("pipelines/own.toml", template);
    farm.agent.does("first", "echo Quince | tee fruit.new");
    farm.agent.does("second", "cat fruit.new");
    farm.world.serve().await;
    let _worker = farm.worker(&[]).await;
    let ran = farm.world.site.run(&["pipeline", "run", "own", "--json"]).await.exits(0);
    assert_eq!(ran.json()["result"], json!(["Quince", ["fruit.new"], "*.new"]));
    assert_has(&farm.agent.prompt("second"), &["Name a fruit", "Quince", "Another"]);
}

#[tokio::test]
async fn a_worker_with_another_sandbox_runs_nothing_and_is_named() {
    let farm = Farm::new("").await;
    farm.world.reconfigure("[sandbox]", "[sandbox]\nenv.MODE = \"lax\"");
    let other = farm.worker(&[]).await;
    farm.deliver().await;
    assert_has(&farm.world.message("differ from the host's").await.text(), &["On the worker "]);
    assert_eq!(farm.agent.stages(), "");
    other.end_by(Signal::TERM).await.exits(0);

    farm.world.reconfigure("env.MODE", "# env.MODE");
    let _same = farm.worker(&[]).await;
    farm.press("retry").await;
    farm.world.slack.wait_card("approve").await;
}

#[tokio::test]
async fn a_worker_that_is_told_to_end_finishes_its_job_and_takes_no_other() {
    let farm = Farm::new("").await;
    let worker = farm.worker(&[]).await;
    farm.implementing().await;
    worker.signal(Signal::TERM);
    worker.prints("Taking no further job").await;
    farm.agent.release("implement");
    worker.finish().await.exits(0);
    assert_eq!(farm.agent.stages(), "plan implement");
    let _next = farm.worker(&[]).await;
    farm.world.message("to be reviewed and merged").await;
    assert_has(&farm.pushed("src/export.rs").await, &["Begun before the wait"]);
    assert_eq!(farm.agent.stages(), "plan implement checks");
}

#[tokio::test]
async fn no_more_than_max_jobs_are_queued_and_the_next_waits_in_line() {
    let mut farm = Farm::unserved("", Redis::started().await).await;
    farm.world.reconfigure("[queue]", "[queue]\nmax_jobs = 1");
    farm.world.repo.seed(Seed::new("Import orders", "Finance has a CSV."));
    farm.world.serve().await;
    farm.deliver().await;
    farm.shows("/readyz", "Jobs are waiting").await;
    farm.world.slack.command(APPROVER, CHANNEL, "/deliver", "2").await;
    let is_in_line = async || !farm.world.site.events("run.attempt_queued").await.is_empty();
    until("the second job to get in line", is_in_line).await;
    assert_eq!(farm.redis.ask(&["XLEN", JOBS]).await, "1");
}

#[tokio::test]
async fn a_plans_tests_and_the_proof_run_on_a_worker() {
    let farm = Farm::new("").await;
    let plan =
        "## Files\\n- `src/export.rs`\\n## Acceptance criteria\\n- It exports. Test: `exports`";
    let test = "mkdir tests; echo 'grep -q For src/export.rs # exports' >tests/export.sh";
    farm.agent.does("plan", &format!("printf '{plan}' >.workspace/plan.md; {test}"));
    farm.agent.does("checks", "[ ! -e tests/export.sh ] || sh tests/export.sh");
    farm.agent.hold("checks");
    let first = farm.worker(&[]).await;
    farm.deliver().await;
    farm.agent.held("checks").await;
    first.end_by(Signal::KILL).await;
    farm.agent.release("checks");

    let _second = farm.worker(&[]).await;
    assert_has(&farm.world.slack.wait_card("approve").await.text(), &["fails today"]);
    farm.press("approve").await;
    farm.has_one_pull().await;
    let body = &farm.world.forge.pulls()[0].body;
    assert_has(body, &["Fails without the change, passes with it: `exports`"]);
}
