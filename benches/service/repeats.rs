//! The size of the log after two workloads that repeat the same text in every call to the model.

use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;
use tokio::time::sleep;
use tollgate_fakes::hook;
use tollgate_fakes::slack::{CHANNEL, Message, REQUESTER};
use tollgate_rig::measure::{memory_mb, round};
use tollgate_rig::{Process, Setup, Site, World};

use crate::outside::{Outside, SECRET};
use crate::{POLL, site};

const MESSAGES: usize = 500;
const MESSAGE_BYTES: usize = 200;
const MENTIONS: usize = 40;
const VALUE_BYTES: usize = 900_000;
const CALLS: usize = 300;
const TIME_LIMIT: Duration = Duration::from_mins(10);

/// Each call has other text before the value and after it.
const TEMPLATE: &str = r#"
secret_env = "FAN_SECRET"
steps.start = { kind = "trigger", on = "webhook" }
steps.each = { kind = "for_each", after = "start", items = "event.numbers", body = "model", prompt = "Count.", input = "{{ item }} {{ event.text }} {{ item }}", schema.n = "integer" }
steps.done = { kind = "terminal", after = "each" }
"#;

pub(crate) async fn long_thread() {
    let mut world = World::new(env!("CARGO_BIN_EXE_tollgate"), Setup::default()).await;
    world.serve().await;
    world.model.respond(|_: &_| "Here is the answer.".into());
    let message = |n| Message::typed(REQUESTER, CHANNEL, &words(n, MESSAGE_BYTES));
    let root = world.slack.plant(message(0));
    (1..MESSAGES).for_each(|n| drop(world.slack.plant(message(n).under(&root))));
    for n in 0..MENTIONS {
        let mention = world.slack.mention_under(REQUESTER, &root, &format!("Question {n}?")).await;
        let is_answer = |it: &Message| it.ts > mention.ts && it.text().contains("the answer");
        world.slack.wait_message("the answer", is_answer).await;
    }
    report("long_thread", &world.site, world.serving.take().unwrap()).await;
}

pub(crate) async fn large_value() {
    let (outside, address) = Outside::start().await;
    let mut site = site(&address, ", name = \"quick\"");
    site.set_env("FAN_SECRET", SECRET);
    site.write("pipelines/fan.toml", TEMPLATE);
    let (serving, began) = (site.serve().await, Instant::now());
    let url = format!("{}/hooks/fan", serving.address("webhooks"));
    let body = json!({ "text": words(0, VALUE_BYTES), "numbers": Vec::from_iter(0..CALLS) });
    let (status, answer) = hook::send(&url, SECRET, &[], &body.to_string()).await;
    assert!(status == 200 && answer["status"] != "failed", "{answer}");
    while outside.completions.load(SeqCst) < CALLS {
        assert!(began.elapsed() < TIME_LIMIT, "{:?}", site.workflows().await);
        sleep(POLL).await;
    }
    // Asking for the list would read every record, so the run is asked whether it has ended.
    while hook::send(&url, SECRET, &[], &body.to_string()).await.1["status"] != "completed" {
        assert!(began.elapsed() < TIME_LIMIT, "{:?}", site.workflows().await);
    }
    report("large_value", &site, serving).await;
}

async fn report(phase: &str, site: &Site, serving: Process) {
    let peak_rss_mb = memory_mb(serving.pid(), "VmHWM");
    serving.end_by(Signal::KILL).await;
    let [log_mb, mirror_mb] = ["log", "mirror"].map(|name| megabytes(&site.data().join(name)));
    println!(
        "{}",
        json!({ "phase": phase, "log_mb": log_mb, "mirror_mb": mirror_mb, "peak_rss_mb": peak_rss_mb })
    );
}

fn megabytes(folder: &Path) -> f64 {
    let sizes = fs::read_dir(folder).unwrap().map(|file| file.unwrap().metadata().unwrap().len());
    round(sizes.sum::<u64>() as f64 / f64::from(1 << 20))
}

/// Returns random words, so that the text repeats nothing within itself.
fn words(seed: usize, bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    (0..bytes).map(|_| if random.u8(..6) == 0 { ' ' } else { random.lowercase() }).collect()
}
