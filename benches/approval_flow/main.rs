//! The approval flow through the real actors and the real log, with its fsync. It prints a line of
//! JSON for each concurrency.
//!
//! `-- 1 64` names the concurrencies, and `LIMIT_S` the seconds for each. `-- long` instead times
//! one workflow of 100 records and one of 1,000. `-- mirror` runs the flow with the log's mirror
//! and without it in turns, and prints what the mirror costs.

#[path = "../../src/allocator.rs"]
mod allocator;
mod flow;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use async_trait::async_trait;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tollgate_actors::{
    AdapterConfig, Adapters, Clock, Disk, Engine, Journal, Options, Room, Scope, Tuning,
};
use tollgate_events::log::{Maintenance, MirrorDir, MirroredStore, SledStore, Store, Writer};
use tollgate_events::run::{Origin, Person, Place, Realm};
use tollgate_events::{Timestamp, WorkflowId};
use tollgate_rig::measure::{cpu_time, load_1m, memory_mb, percentile_ms, round};
use tollgate_workflows::effect::{Attempt, Designs, Fallible, Health, ReadDesign, Reading};
use tollgate_workflows::{Answer, Arrival, Caller, Policy, Start, replay};
use uuid::Uuid;

const STEP_BYTES: usize = 300;
const WARM_UP_FLOWS: usize = 20;
const MIRROR_ROUNDS: usize = 5;

#[derive(Clone, Copy)]
enum Copies {
    /// As in the service.
    Both,
    OnlySled,
}

struct Machine;

impl Clock for Machine {
    fn now(&self) -> Timestamp {
        Timestamp(0) + UNIX_EPOCH.elapsed().unwrap()
    }

    fn new_id(&self) -> WorkflowId {
        WorkflowId(Uuid::now_v7())
    }
}

impl Disk for Machine {
    /// Makes the system call that the service makes.
    fn room(&self) -> Room {
        rustix::fs::statvfs(env!("CARGO_TARGET_TMPDIR")).map_or(Room::None, |_| Room::Plenty)
    }
}

impl Health for Machine {}

#[async_trait]
impl Designs for Machine {
    async fn read_design(&self, _: &ReadDesign, _: &Attempt) -> Fallible<Reading> {
        Ok(Reading { text: "x".repeat(STEP_BYTES), ..Reading::default() })
    }
}

fn main() {
    allocator::give_memory_back_at_once();
    let given: Vec<_> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let limit =
        Duration::from_secs(std::env::var("LIMIT_S").map_or(10, |limit| limit.parse().unwrap()));
    if given == ["long"] {
        for records in [100, 1_000] {
            println!("{}", with_engine(Copies::Both, async |engine| long(engine, records).await));
        }
        return;
    }
    let compares = given.first().is_some_and(|first| first == "mirror");
    let given = given
        .iter()
        .skip(compares.into())
        .map(|concurrency| concurrency.parse().expect("a concurrency"))
        .collect::<Vec<_>>();
    for concurrency in if given.is_empty() { vec![1, 64] } else { given } {
        let run = |copies| {
            with_engine(copies, async |engine| closed_loop(engine, concurrency, limit).await)
        };
        println!("{}", if compares { mirror_cost(concurrency, run) } else { run(Copies::Both) });
    }
}

/// A machine's speed drifts, so each round runs both ways, and they take turns to be first.
fn mirror_cost(concurrency: usize, run: impl Fn(Copies) -> Value) -> Value {
    let rate = |copies| run(copies)["flows_per_s"].as_f64().unwrap();
    let one_round = |number: usize| {
        let first = number.is_multiple_of(2).then(|| rate(Copies::Both));
        let without = rate(Copies::OnlySled);
        (first.unwrap_or_else(|| rate(Copies::Both)), without)
    };
    let (with, without): (Vec<_>, Vec<_>) = (0..MIRROR_ROUNDS).map(one_round).unzip();
    let mut shares =
        Vec::from_iter(with.iter().zip(&without).map(|(with, without)| with / without));
    shares.sort_by(f64::total_cmp);
    json!({
        "phase": "mirror",
        "concurrency": concurrency,
        "flows_per_s_with": with,
        "flows_per_s_without": without,
        "median_cost_percent": round(100.0 * (1.0 - shares[MIRROR_ROUNDS / 2])),
        "load_1m": load_1m(),
    })
}

fn open(data: &Path, copies: Copies) -> Arc<dyn Store> {
    match copies {
        Copies::Both => {
            let store = Arc::new(MirroredStore::open(data, MirrorDir::InDataFolder).unwrap());
            let (check_every, after_removal) = (Duration::from_mins(1), Box::new(|| Ok(())));
            store.start_maintenance(Maintenance { check_every, after_removal }).unwrap();
            store
        }
        Copies::OnlySled => Arc::new(SledStore::open(data).unwrap()),
    }
}

/// Wired as the service is, on a new log.
fn with_engine(copies: Copies, measure: impl AsyncFnOnce(&Engine<Policy>) -> Value) -> Value {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let writer = Writer::open(open(folder.path(), copies)).unwrap();
    let system = actix::System::with_tokio_rt(|| tokio::runtime::Runtime::new().unwrap());
    system.block_on(async {
        let (journal, writing) = Journal::new(writer, Arc::new(Machine));
        let runtime = tokio::runtime::Handle::current();
        std::thread::spawn(move || runtime.block_on(writing.run()).unwrap());
        let step = AdapterConfig {
            name: "The step".into(),
            adapter: Arc::new(Machine),
            concurrency: 1_024,
            timeout: Duration::from_mins(1),
        };
        let engine = Engine::start(Options {
            journal,
            catalog: flow::catalog,
            policy: Policy::default(),
            clock: Arc::new(Machine),
            adapters: Adapters { designs: Some(step), ..Adapters::default() },
            scope: Scope::Everything,
            tuning: Tuning::default(),
        });
        measure(&engine).await
    })
}

async fn closed_loop(engine: &Engine<Policy>, concurrency: usize, limit: Duration) -> Value {
    for _ in 0..WARM_UP_FLOWS {
        whole_flow(engine, flow::PLAN).await;
    }
    let pid = std::process::id();
    let (began, cpu) = (Instant::now(), cpu_time(pid));
    let client = |engine: Engine<Policy>| async move {
        let mut times = Vec::new();
        while began.elapsed() < limit {
            let started = Instant::now();
            whole_flow(&engine, flow::PLAN).await;
            times.push(started.elapsed());
        }
        times
    };
    let clients = join_all((0..concurrency).map(|_| actix::spawn(client(engine.clone())))).await;
    let (wall, cpu) = (began.elapsed().as_secs_f64(), cpu_time(pid) - cpu);
    let mut times: Vec<_> = clients.into_iter().flat_map(Result::unwrap).collect();
    json!({
        "peer": "tollgate",
        "version": env!("CARGO_PKG_VERSION"),
        "phase": "flow",
        "concurrency": concurrency,
        "flows": times.len(),
        "flows_per_s": round(times.len() as f64 / wall),
        "p50_ms": percentile_ms(&mut times, 50),
        "p99_ms": percentile_ms(&mut times, 99),
        "peak_rss_mb": memory_mb(pid, "VmHWM"),
        "cpu_ms_per_flow": round(cpu.as_secs_f64() * 1e3 / times.len() as f64),
        "wall_s": round(wall),
        "load_1m": load_1m(),
    })
}

async fn long(engine: &Engine<Policy>, records: usize) -> Value {
    const REPEATS: u32 = 10;
    let plan = format!("{}s", "sw".repeat(records / 2 - 1));
    let (mut run, mut replayed) = (Duration::ZERO, Duration::ZERO);
    for _ in 0..REPEATS {
        let began = Instant::now();
        let workflow = whole_flow(engine, &plan).await;
        run += began.elapsed();
        let began = Instant::now();
        let history = engine.log().history(workflow).unwrap();
        assert!(history.len() == records && replay(flow::catalog, &history).unwrap().is_some());
        replayed += began.elapsed();
    }
    let mean_ms = |total: Duration| round((total / REPEATS).as_secs_f64() * 1e3);
    json!({ "phase": "long", "records": records, "run_ms": mean_ms(run), "replay_ms": mean_ms(replayed) })
}

/// Every input carries an idempotency key, as one from Slack does, and the result is checked.
async fn whole_flow(engine: &Engine<Policy>, plan: &str) -> WorkflowId {
    let person = Person { realm: Realm::Terminal, id: "0".into(), name: "bench".into() };
    let origin = Origin { person: person.clone(), place: Place::Terminal, repo: None };
    let submit = async |arrival| {
        engine.submit(arrival, Some(Uuid::now_v7().to_string())).await.unwrap().workflow
    };
    let workflow = submit(Arrival::Start(Start::new("flow", origin, json!(plan)))).await;
    loop {
        let mut view = engine.settle(workflow, Duration::from_mins(1)).await.unwrap();
        let Some(buttons) = view.gates.pop().and_then(|card| card.buttons) else {
            assert_eq!(view.outcome, Some((plan.matches('s').count() * STEP_BYTES).into()));
            return workflow;
        };
        let by = Caller { person: person.clone(), groups: Vec::new() };
        let (choice, values) = ("approve".into(), BTreeMap::new());
        submit(Arrival::Answer(Answer { by, ticket: buttons.ticket, choice, pick: None, values }))
            .await;
    }
}
