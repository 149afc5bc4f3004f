//! The status API's times, and a rebuild of the projections.

use std::fs;
use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};
use tollgate_events::Position;
use tollgate_events::log::{MirrorDir, MirroredStore, Writer};
use tollgate_rig::measure::{memory_mb, percentile_ms, round};
use tollgate_rig::{Process, Site};

const REQUESTS: usize = 500;

/// The search finds one of the oldest, so it goes through every row.
const PATHS: [(&str, &str); 4] = [
    ("page", "/api/v1/workflows"),
    ("search", "/api/v1/workflows?q=report+0"),
    ("stats", "/api/v1/stats"),
    ("overview", "/"),
];

async fn get(http: &reqwest::Client, url: &str) -> String {
    http.get(url).send().await.unwrap().error_for_status().unwrap().text().await.unwrap()
}

/// Returns once the projections have every workflow.
async fn caught_up(serving: &Process, count: usize) -> (reqwest::Client, String) {
    let (http, address) =
        (reqwest::Client::builder().no_proxy().build().unwrap(), serving.address("status"));
    let stats: Value = get(&http, &format!("{address}/api/v1/stats")).await.parse().unwrap();
    assert_eq!(stats["workflows"]["total"], count);
    (http, address)
}

pub(crate) async fn answers(serving: &Process, count: usize, when: &str) {
    let (http, address) = caught_up(serving, count).await;
    let mut figures = json!({ "phase": "status", "flows": count, "when": when });
    for (name, path) in PATHS {
        let mut times = Vec::new();
        for _ in 0..REQUESTS {
            let began = Instant::now();
            get(&http, &format!("{address}{path}")).await;
            times.push(began.elapsed());
        }
        figures[format!("{name}_p99_ms")] = json!(percentile_ms(&mut times, 99));
    }
    figures["rss_mb"] = json!(memory_mb(serving.pid(), "VmRSS"));
    figures["peak_rss_mb"] = json!(memory_mb(serving.pid(), "VmHWM"));
    println!("{figures}");
}

/// From starting `serve` without a checkpoint until it answers for every workflow.
pub(crate) async fn rebuild(site: &Site, count: usize) {
    let _ = fs::remove_file(site.data().join("board"));
    let began = Instant::now();
    let serving = site.serve().await;
    caught_up(&serving, count).await;
    let seconds = began.elapsed().as_secs_f64();
    answers(&serving, count, "rebuilt").await;
    serving.end_by(rustix::process::Signal::KILL).await;

    let log =
        Writer::open(Arc::new(MirroredStore::open(&site.data(), MirrorDir::InDataFolder).unwrap()))
            .unwrap()
            .log();
    let (mut events, mut after) = (0, Position(0));
    while after < log.durable() {
        for (position, record) in log.records(after).unwrap() {
            (events, after) = (events + record.unwrap().events.len(), position);
        }
    }
    let per_s = (events as f64 / seconds) as u64;
    println!(
        "{}",
        json!({ "phase": "rebuild", "flows": count, "events": events, "seconds": round(seconds), "events_per_s": per_s })
    );
}
