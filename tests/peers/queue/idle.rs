//! What a queue with no work costs, and that it still notices what happens.

use super::*;

const LEASE: Duration = Duration::from_secs(4);

#[tokio::test]
async fn an_idle_host_and_worker_send_a_few_commands_for_each_lease() {
    let farm = Farm::new("").await;
    let _worker = farm.worker(&[]).await;
    farm.shows("/metrics", "tollgate_workers{state=\"idle\"} 1").await;
    let start = Instant::now();
    farm.redis.ask(&["CONFIG", "RESETSTAT"]).await;
    farm.redis.ask(&["BLPOP", "nothing", &(3 * LEASE).as_secs().to_string()]).await;
    let statistics = farm.redis.ask(&["INFO", "stats"]).await;
    let leases = start.elapsed().div_duration_f64(LEASE).ceil();
    let commands = statistics.lines().find_map(|it| it.strip_prefix("total_commands_processed:"));
    let commands: f64 = commands.unwrap().parse().unwrap();
    assert!(commands <= 20.0 * leases, "{commands} commands in {leases} leases");
    farm.shows("/metrics", "tollgate_workers{state=\"idle\"} 1").await;
}

/// Its idle waits are longer than the test's timeout, so only being woken can pass.
#[tokio::test]
async fn an_idle_queue_notices_workers_jobs_and_an_outage_without_waiting_for_its_next_look() {
    let mut farm = Farm::unserved("", Redis::started().await).await;
    farm.world.reconfigure("lease = \"4s\"", "lease = \"1h\"");
    farm.world.serve().await;
    let worker = farm.worker(&[]).await;
    farm.shows("/metrics", "tollgate_workers{state=\"idle\"} 1").await;
    worker.end_by(Signal::TERM).await.exits(0);
    farm.shows("/metrics", "tollgate_workers{state=\"idle\"} 0").await;
    farm.redis.kill().await;
    farm.shows("/readyz", "cannot be used").await;
    farm.redis.start(&[]).await;
    farm.shows("/readyz", "\"queue\":\"ok\"").await;
    farm.push("Deliver 1").await;
    farm.dead_letter().await;
    farm.deliver().await;
    farm.shows("/readyz", "Jobs are waiting").await;
}
