//! The real `serve`, fed by signed HTTP. It prints a line of JSON for each phase.
//!
//! `-- acks` times acknowledgements while the model is stalled. `-- 10000 100000` leaves that many
//! requests waiting at their draft, and times the status API, restarts and a rebuild.
//! `-- fan_out` times a pipeline's `for_each` of 100 and of 1,000 items.
//! `-- workers` times jobs that sleep on one worker and on eight. It needs `redis-server` on `PATH`.
//! `-- polling` counts what 200 quiet pull requests cost of GitHub's rate limit.
//! `-- long_thread` and `-- large_value` give the log's size where each model call repeats a text.
//! With no arguments it does all of those.
//! `-- environments` times deliveries with and without a stored environment. It downloads packages.

mod environments;
mod fan_out;
mod outside;
mod polling;
mod repeats;
mod status;
mod workers;

use std::fs::{self, File};
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use rustix::process::Signal;
use serde_json::json;
use tokio::time::{sleep, sleep_until};
use tollgate_rig::measure::{cpu_time, load_1m, memory_mb, percentile_ms, round};
use tollgate_rig::{Process, Site};

use outside::{Outside, SECRET, Slack};

const ACKS_PER_S: u32 = 500;
const ACK_SECONDS: u32 = 10;
/// Requests that may be on their way to a draft at once.
const WINDOW: usize = 256;
const IDLE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(1);

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let given: Vec<_> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    for phase in if given.is_empty() {
        ["acks", "fan_out", "workers", "polling", "long_thread", "large_value", "10000", "100000"]
            .map(String::from)
            .into()
    } else {
        given
    } {
        match phase.parse() {
            Ok(count) => park_and_restart(count).await,
            Err(_) if phase == "environments" => environments::environments().await,
            Err(_) if phase == "fan_out" => fan_out::fan_out().await,
            Err(_) if phase == "long_thread" => repeats::long_thread().await,
            Err(_) if phase == "large_value" => repeats::large_value().await,
            Err(_) if phase == "polling" => polling::polling().await,
            Err(_) if phase == "workers" => workers::workers().await,
            Err(_) => acknowledgements().await,
        }
    }
}

fn site(outside: &str, model: &str) -> Site {
    let mut site =
        Site::under(Path::new(env!("CARGO_TARGET_TMPDIR")), env!("CARGO_BIN_EXE_tollgate"));
    ["SLACK_BOT_TOKEN", "SLACK_SIGNING_SECRET", "GITHUB_TOKEN"]
        .iter()
        .for_each(|name| site.set_env(name, SECRET));
    let config = format!(
        r#"
status.listen = "127.0.0.1:0"
webhooks.listen = "127.0.0.1:0"
slack = {{ mode = "http", api_url = "{outside}/slack" }}
github.api_url = "{outside}/github"
model = {{ base_url = "{outside}/model"{model} }}
repos = [{{ name = "acme/shop", channels = ["C1"], approvers = ["UAPPROVER"] }}]
"#
    );
    site.write("tollgate.toml", config);
    site
}

/// An open loop: each time counts from when the request was due, so a stall is not hidden.
async fn acknowledgements() {
    let (_outside, address) = Outside::start().await;
    let site = site(&address, ", name = \"stalled\"");
    let serving = site.serve().await;
    let (slack, began) = (Slack::to(&serving.address("webhooks")), Instant::now());
    let mut sent = Vec::new();
    for n in 0..ACKS_PER_S * ACK_SECONDS {
        let (slack, due) = (slack.clone(), began + Duration::from_secs(1) * n / ACKS_PER_S);
        sleep_until(due.into()).await;
        sent.push(tokio::spawn(async move {
            slack.request(n as usize).await;
            due.elapsed()
        }));
    }
    let mut times: Vec<_> = join_all(sent).await.into_iter().map(Result::unwrap).collect();
    let peak_rss_mb = memory_mb(serving.pid(), "VmHWM");
    assert_eq!(site.workflows().await.len(), times.len());
    let [p50_ms, p99_ms, max_ms] = [50, 99, 100].map(|percent| percentile_ms(&mut times, percent));
    println!(
        "{}",
        json!({ "phase": "acks", "per_s": ACKS_PER_S, "requests": times.len(), "p50_ms": p50_ms, "p99_ms": p99_ms, "max_ms": max_ms, "peak_rss_mb": peak_rss_mb, "load_1m": load_1m() })
    );
}

async fn park_and_restart(count: usize) {
    let (outside, address) = Outside::start().await;
    let site = site(&address, "");
    let serving = site.serve().await;
    let (pid, slack, began) =
        (serving.pid(), Slack::to(&serving.address("webhooks")), Instant::now());
    let drafted = async |at_least: usize| {
        while outside.drafts.lock().unwrap().len() < at_least {
            sleep(POLL).await;
        }
    };
    let request = async |n: usize| {
        drafted(n.saturating_sub(WINDOW)).await;
        slack.request(n).await;
    };
    stream::iter(0..count).for_each_concurrent(32, request).await;
    drafted(count).await;
    let (wall, cpu) = (began.elapsed(), cpu_time(pid));
    sleep(IDLE).await;
    let before = cpu_time(pid);
    sleep(IDLE).await;
    let figures = json!({
        "phase": "park",
        "flows": count,
        "wall_s": round(wall.as_secs_f64()),
        "cpu_ms_per_flow": round(cpu.as_secs_f64() * 1e3 / count as f64),
        "parked_rss_mb": memory_mb(pid, "VmRSS"),
        "peak_rss_mb": memory_mb(pid, "VmHWM"),
        "idle_percent_of_a_core": round(100.0 * (cpu_time(pid) - before).div_duration_f64(IDLE)),
        "disk_mb": fs::metadata(site.data().join("log/db")).unwrap().len() >> 20,
        "load_1m": load_1m(),
    });
    println!("{figures}");
    status::answers(&serving, count, "parked").await;

    let mut serving = serving;
    for (round, cache) in ["warm", "cold", "warm"].into_iter().enumerate() {
        serving.end_by(Signal::KILL).await;
        if cache == "cold" {
            forget_cached(&site);
        }
        let ticket = outside.drafts.lock().unwrap()[count / 2 + round].clone();
        serving = restart(&site, &outside, &ticket, count, cache).await;
    }
    status::answers(&serving, count, "restarted").await;
    serving.end_by(Signal::KILL).await;
    status::rebuild(&site, count).await;
}

/// From starting the process until a click on a waiting draft has led to its issue.
async fn restart(
    site: &Site,
    outside: &Outside,
    ticket: &str,
    count: usize,
    cache: &str,
) -> Process {
    let (issues, began) = (outside.issues.load(SeqCst), Instant::now());
    let serving = site.serve().await;
    let up = began.elapsed();
    Slack::to(&serving.address("webhooks")).accept(ticket).await;
    while outside.issues.load(SeqCst) == issues {
        sleep(POLL).await;
    }
    let [up_s, first_resumed_s] = [up, began.elapsed()].map(|time| round(time.as_secs_f64()));
    let rss_mb = memory_mb(serving.pid(), "VmRSS");
    println!(
        "{}",
        json!({ "phase": "resume", "flows": count, "cache": cache, "up_s": up_s, "first_resumed_s": first_resumed_s, "rss_mb": rss_mb })
    );
    serving
}

/// Takes the log and the binary out of the page cache.
fn forget_cached(site: &Site) {
    let files = fs::read_dir(site.data().join("log")).unwrap().map(|entry| entry.unwrap().path());
    for path in files.chain([env!("CARGO_BIN_EXE_tollgate").into()]) {
        let file = File::open(path).unwrap();
        file.sync_all().unwrap();
        #[cfg(target_os = "linux")]
        rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
    }
}
