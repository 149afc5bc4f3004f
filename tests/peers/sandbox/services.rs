//! Real PostgreSQL and Redis beside agents, checks and scripts.

use rustix::process::Signal;
use serde_json::{Value, json};
use tollgate_fakes::eventually;
use tollgate_rig::{Ran, Site};

use super::projects::passes;
use super::{BRANCH, configure, processes, pushed, scripted, shop};
use crate::queue::Redis;
use crate::{assert_has, installed};

const REDIS: &str = "{ run = 'redis-server', ready = 'redis-cli ping' }";
const NO_REPAIRS: &str = "[delivery]\nrepair_rounds = 0\n";
const MET: &str = "echo CRITERIA_MET:all";

async fn with_servers(files: &[(&str, &str)], config: &str) -> Site {
    let mut site = shop(files, config).await;
    let [postgresql, redis] = ["PEER_POSTGRESQL", "PEER_REDIS"].map(installed::path);
    site.set_env("PATH", &format!("{postgresql}:{redis}:{}", site.env["PATH"]));
    site
}

async fn delivers(site: &Site) -> Ran {
    site.run_with(&["deliver", "1"], "approve\n").await
}

async fn first_results(site: &Site) -> Value {
    site.events("delivery.checked").await[0]["results"].clone()
}

/// An agent that runs `script` at every stage.
fn at_every_stage(script: &str, later: &str) -> String {
    scripted(later).replacen("if [", &format!("{script}\nif ["), 1)
}

#[tokio::test]
async fn the_plain_config_serves_every_stage_and_a_whole_round_and_leaves_nothing() {
    let postgresql = "{ run = 'initdb -N -D ~/db && postgres -F -D ~/db', ready = 'pg_isready' }, \
                      { run = 'createdb' }";
    let checks = [
        "psql -c 'create table orders (id int)' && redis-cli set migrated yes; sleep 600 &",
        "psql -c 'select * from orders' && test $(redis-cli get migrated) = yes",
        "test -z \"$(redis-cli get agent)\" && ! grep -q ^sleep /proc/[0-9]*/comm",
    ];
    let uses = "psql -c 'create table of_the_agent ()' && redis-cli set agent here || exit 1";
    let agent = at_every_stage(uses, &format!("grep -A9 '^# Services' > told.txt; {MET}"));
    let config = format!(
        "services = [{postgresql}, {REDIS}]\nchecks = {}\n{NO_REPAIRS}{agent}",
        json!(checks)
    );
    let site = with_servers(&[], &config).await;
    passes(&site).await;
    assert_has(&pushed(&site, "told.txt").await, &["are running", "`redis-server`"]);
    let files = site.git(&["ls-tree", "--name-only", BRANCH]).await;
    assert_eq!(files, "README.md\ngreeting.txt\ntold.txt\n");
    assert!(!site.export().await.contains("Ready to accept") && processes(&site).is_empty());
}

#[tokio::test]
async fn daemons_use_a_copy_of_the_set_ups_cluster_and_start_again_after_a_crash() {
    let config = format!(
        "setup = ['! pg_isready && initdb -N -D ~/db']\n\
         services = [{{ run = 'pg_ctl start -o -F -D ~/db', ready = 'pg_isready' }}, \
         {{ run = 'redis-server --daemonize yes', ready = 'redis-cli ping' }}]\n\
         checks = ['createdb of_the_agent', 'redis-cli ping && psql -l | grep of_the_agent']\n{NO_REPAIRS}{}",
        // The lock file that the crash leaves is made to name a process of the next sandbox.
        scripted(&format!(
            "[ -e begun ] || {{ createdb of_the_agent; sed -i '1s/.*/1/' ~/db/postmaster.pid; \
             touch begun; sleep 600; }}\npsql -l | grep of_the_agent && rm begun && {MET}"
        ))
    );
    let site = with_servers(&[], &config).await;
    let mut delivering = site.start(&["deliver", "1"]);
    delivering.type_in("approve\n").await;
    let runs = site.data().join("work/runs");
    let has_begun = |run: std::fs::DirEntry| run.path().join("tree/begun").exists().then_some(());
    eventually("the agent", || runs.read_dir().ok()?.flatten().find_map(has_begun)).await;
    assert!(processes(&site).len() > 5);
    delivering.end_by(Signal::KILL).await;
    eventually("the services' end", || processes(&site).is_empty().then_some(())).await;

    site.run(&["resume"]).await.exits(0);
    let results = first_results(&site).await;
    assert!(results[0]["passed"] == true && results[1]["passed"] == true, "{results:#}");
}

#[tokio::test]
async fn one_that_does_not_start_is_named_before_anything_is_spent() {
    let site = with_servers(&[], "").await;
    for (service, said) in [
        ("run = 'postgres -D /nowhere', ready = 'pg_isready'", &["status 2", "/nowhere"][..]),
        ("run = 'no-such-server'", &["status 127", "not found"]),
        ("run = 'redis-server', ready = 'no-such-client'", &["cannot be started"]),
        ("run = 'echo Going away', ready = 'false'", &["does not succeed", "Going away"]),
        (
            "run = 'redis-server', ready = 'pg_isready', ready_timeout = '2s'",
            &["did not get ready", "no response", "Ready to accept"],
        ),
    ] {
        configure(
            &site,
            &format!("checks = ['true']\nservices = [{{ {service} }}]\n{}", scripted("")),
        );
        let ran = site.run(&["deliver", "1"]).await.exits(3).shows("`services`").says("recheck");
        said.iter().fold(ran, |ran, text| ran.shows(text));
        assert!(site.events("run.spent").await.is_empty() && processes(&site).is_empty());
        site.run(&["cancel", &site.latest_id().await]).await.exits(0);
    }
}

#[tokio::test]
async fn a_repair_starts_only_if_the_change_has_broken_the_service() {
    let config = |run: &str, script: &str| {
        let services = format!("services = [{{ run = '{run}', ready = 'redis-cli ping' }}]");
        format!("checks = ['redis-cli ping']\n{services}\n{}", scripted(script))
    };
    let breaks_and_mends = format!(
        "if [ $TOLLGATE_STAGE = implement ]; then echo nonsense >> redis.conf\n\
         else grep -q 'services are not running' && echo 'port 6379' > redis.conf; fi; {MET}"
    );
    let files = [("redis.conf", "port 6379\n")];
    let site = with_servers(&files, &config("redis-server redis.conf", &breaks_and_mends)).await;
    delivers(&site).await.exits(0);
    assert_has(first_results(&site).await[0]["output"].as_str().unwrap(), &["nonsense"]);
    assert_eq!(site.events("delivery.repair_ordered").await.len(), 1);

    // Only the checks get this file, with or without the change.
    let broken = config("redis-server *.conf", MET);
    let site =
        with_servers(&files, &format!("sandbox.files = {{ 'z.conf' = 'README.md' }}\n{broken}"))
            .await;
    delivers(&site).await.exits(1).shows("The service").shows("z.conf");
    assert!(site.events("delivery.repair_ordered").await.is_empty());
}

#[tokio::test]
async fn after_plan_anyway_the_agent_may_mend_the_service() {
    let services = "services = [{ run = 'redis-server redis.conf', ready = 'redis-cli ping' }]";
    let agent = scripted(&format!("echo 'port 6379' > redis.conf; {MET}"));
    let site =
        with_servers(&[], &format!("checks = ['redis-cli ping']\n{services}\n{agent}")).await;
    site.run_with(&["deliver", "1"], "plan_anyway\napprove\n").await.exits(0);
    assert_eq!(first_results(&site).await[0]["passed"], true);
}

#[tokio::test]
async fn they_outlast_a_check_that_is_stopped_and_count_against_the_limits() {
    let checks = [
        "redis-cli set kept yes; test ! -e greeting.txt || sleep 600",
        "test $(redis-cli get kept) = yes",
        "redis-cli setrange large 250000000 x; sleep 600",
    ];
    let config = format!(
        "sandbox.memory_mb = 200\nservices = [{REDIS}]\nchecks = {}\n{NO_REPAIRS}check_timeout = '4s'\n{}",
        json!(checks),
        scripted("")
    );
    let site = with_servers(&[], &config).await;
    delivers(&site).await.exits(3);
    let results = first_results(&site).await;
    assert_has(results[0]["output"].as_str().unwrap(), &["time limit"]);
    assert_eq!(results[1]["passed"], true);
    assert_has(results[2]["output"].as_str().unwrap(), &["memory limit of 200 MB"]);
    assert!(processes(&site).is_empty());
}

/// Two steps run at the same time, and each expects to be the server's only client.
const COUNTING: &str = r#"[worktrees.one]
[worktrees.two]
[steps.start]
kind = "trigger"
on = "manual"
[steps.first]
after = "start"
body = "script"
worktree = "one"
run = "redis-cli -p $PORT incr runs; sleep 1; redis-cli -p $PORT get runs"
[steps.second]
after = "start"
body = "script"
worktree = "two"
run = "redis-cli -p $PORT incr runs; sleep 1; redis-cli -p $PORT get runs"
[steps.done]
kind = "terminal"
after = ["first", "second"]
result = ["{{ first }}", "{{ second }}"]"#;

#[tokio::test]
async fn two_steps_at_once_do_not_meet_with_a_sandbox_or_without() {
    for kind in ["bubblewrap", "none"] {
        let site = with_servers(&[], "").await;
        let service = "{ run = 'redis-server --port $PORT --daemonize yes --pidfile \"\"', \
                       ready = 'redis-cli -p $PORT ping' }";
        let port = installed::ports(1);
        site.write(
            "tollgate.toml",
            format!(
                "delivery.parallel = 2\n[sandbox]\nkind = '{kind}'\nenv.PORT = '{port}'\n\
                 [[repos]]\nname = 'shop'\nforge = 'local'\nservices = [{service}]\n"
            ),
        );
        site.write("pipelines/count.toml", COUNTING);
        let ran = site.run(&["pipeline", "run", "count", "--json"]).await.exits(0);
        assert_eq!(ran.json()["result"], json!(["1\n1", "1\n1"]), "{kind}");
        assert!(processes(&site).is_empty());
    }
}

#[tokio::test]
async fn a_worker_starts_them_too() {
    let queue = Redis::started().await;
    let agent = at_every_stage("redis-cli ping || exit 1", MET);
    let config =
        format!("services = [{REDIS}]\nchecks = ['redis-cli ping']\n{agent}{}", queue.config());
    let site = with_servers(&[], &config).await;
    let (_serving, worker) = (site.serve().await, site.start(&["worker"]));
    passes(&site).await;
    worker.prints("Started: Checks").await;
}
