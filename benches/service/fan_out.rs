//! A `for_each` whose every item is a call to a model that answers at once.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::time::sleep;
use tollgate_fakes::hook;
use tollgate_rig::measure::{cpu_time, load_1m, percentile_ms};

use crate::outside::{Outside, SECRET};
use crate::{POLL, site};

/// A sample has as many runs, one after another, as make up this many items. One small run takes
/// too few of the kernel's ticks to be measured.
const ITEMS_IN_A_SAMPLE: usize = 1_000;
const SAMPLES: usize = 3;
const TIME_LIMIT: Duration = Duration::from_mins(5);
/// The last call tells the stub that every item is done, so nothing has to poll the service.
const TEMPLATE: &str = r#"
secret_env = "FAN_SECRET"
steps.start = { kind = "trigger", on = "webhook" }
steps.each = { kind = "for_each", after = "start", items = "event.numbers", body = "model", prompt = "Count.", input = "{{ item }}", schema.n = "integer" }
steps.last = { after = "each", body = "model", prompt = "Count.", schema.n = "integer" }
steps.done = { kind = "terminal", after = "last", result = "{{ each | map(attribute='n') | sum }}" }
"#;

pub(crate) async fn fan_out() {
    for items in [100, 1_000] {
        let (mut walls, mut cpus) = (Vec::new(), Vec::new());
        for _ in 0..SAMPLES {
            let (wall, cpu) = sample(items).await;
            walls.push(wall);
            cpus.push(cpu);
        }
        let [wall_ms, cpu_ms] = [walls, cpus].map(|mut times| percentile_ms(&mut times, 50));
        println!(
            "{}",
            json!({ "phase": "fan_out", "items": items, "wall_ms": wall_ms, "cpu_ms": cpu_ms, "load_1m": load_1m() })
        );
    }
}

/// The wall time and the service's CPU time, for one run.
async fn sample(items: usize) -> (Duration, Duration) {
    let (outside, address) = Outside::start().await;
    let mut site = site(&address, ", name = \"quick\"");
    site.set_env("FAN_SECRET", SECRET);
    site.write("pipelines/fan.toml", TEMPLATE);
    let serving = site.serve().await;
    let url = format!("{}/hooks/fan", serving.address("webhooks"));
    let send = async |run: usize, items: usize| -> Value {
        let body = json!({ "run": run, "numbers": Vec::from_iter(0..items) }).to_string();
        let (status, answer) = hook::send(&url, SECRET, &[], &body).await;
        assert!(status == 200 && answer["status"] != "failed", "{answer}");
        answer
    };
    let whole = async |run: usize, items: usize| {
        let (calls, began) = (outside.completions.load(SeqCst) + items + 1, Instant::now());
        send(run, items).await;
        while outside.completions.load(SeqCst) < calls {
            assert!(began.elapsed() < TIME_LIMIT, "{}", send(run, items).await);
            sleep(POLL).await;
        }
    };
    let runs = ITEMS_IN_A_SAMPLE / items;
    // It opens the connections.
    whole(runs, 10).await;
    let (began, cpu_before) = (Instant::now(), cpu_time(serving.pid()));
    for run in 0..runs {
        whole(run, items).await;
    }
    let (wall, cpu) = (began.elapsed(), cpu_time(serving.pid()) - cpu_before);
    site.statuses_become(&vec!["completed"; runs + 1]).await;
    for run in 0..runs {
        assert_eq!(send(run, items).await["result"], items);
    }
    (wall / runs as u32, cpu / runs as u32)
}
