//! Everything outside the process, which outlives a crash: time, chance, the disk, the services'
//! contents, and what people have seen and done.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use fastrand::Rng;
use tokio::sync::Notify;
use tokio::time::Instant;
use tollgate_actors::Clock;
use tollgate_events::log::Batch;
use tollgate_events::{Timestamp, WorkflowId};
use tollgate_workflows::Language;
use tollgate_workflows::effect::Port;
use uuid::Uuid;

use crate::conversation::Threads;
use crate::discussion::Discussions;
use crate::following::Following;
use crate::people::People;
use crate::pipelines::PipelineEffects;
use crate::polls::Polls;
use crate::progress::Watched;
use crate::sandbox::Sandbox;
use crate::services::{Downtime, Services};
use crate::spend::Spend;
use crate::triage::Forge;
use crate::wording::Wording;

/// 23:48 UTC, so that a day ends soon after the storm.
const EPOCH_MS: u64 = 1_800_056_880_000;

pub(crate) struct World {
    pub(crate) rng: Rng,
    /// Faults happen until then.
    pub(crate) calm_from: Instant,
    /// Scales every chance of a fault, so that seeds range from mild to hopeless.
    harshness: f64,
    began: Instant,
    pub(crate) clock_error_ms: i64,
    last_id: u128,
    /// The number of the present process. What an earlier one still does has no effect.
    pub(crate) process: u32,
    pub(crate) died: Arc<Notify>,
    pub(crate) stored: BTreeMap<Vec<u8>, Vec<u8>>,
    /// What takes the store back to its last sync.
    pub(crate) undo: Batch,
    pub(crate) full_until: Instant,
    pub(crate) downtimes: BTreeMap<Port, (Downtime, Instant)>,
    /// The store is an older copy, and the next process has to be told.
    pub(crate) is_being_restored: bool,
    pub(crate) restores: u32,
    pub(crate) spend: Spend,
    pub(crate) services: Services,
    pub(crate) sandbox: Sandbox,
    pub(crate) following: Following,
    pub(crate) people: People,
    pub(crate) pipelines: PipelineEffects,
    pub(crate) threads: Threads,
    pub(crate) polls: Polls,
    pub(crate) discussions: Discussions,
    /// Where the chat is timed against busy agents.
    pub(crate) watched: Option<Watched>,
    pub(crate) language: Language,
    pub(crate) wording: Wording,
    /// Where triage is simulated.
    pub(crate) forge: Option<Forge>,
    pub(crate) counts: BTreeMap<&'static str, u64>,
    pub(crate) violation: Option<String>,
    trace: DefaultHasher,
    prints: bool,
}

/// One process's way to the world.
#[derive(Clone)]
pub(crate) struct Process {
    pub(crate) world: Arc<Mutex<World>>,
    pub(crate) number: u32,
}

impl World {
    pub(crate) fn new(seed: u64, language: Language) -> Self {
        let (mut rng, began) = (Rng::with_seed(seed), Instant::now());
        Self {
            calm_from: began + Duration::from_secs(rng.u64(30..600)),
            harshness: [0.2, 1.0, 1.0, 3.0][rng.usize(..4)],
            rng,
            began,
            clock_error_ms: 0,
            last_id: 0,
            process: 0,
            died: Arc::default(),
            stored: BTreeMap::new(),
            undo: Batch::new(),
            full_until: began,
            downtimes: BTreeMap::new(),
            is_being_restored: false,
            restores: 0,
            spend: Spend::default(),
            services: Services::default(),
            sandbox: Sandbox::default(),
            following: Following::default(),
            people: People::default(),
            pipelines: PipelineEffects::default(),
            threads: Threads::default(),
            polls: Polls::default(),
            discussions: Discussions::default(),
            watched: None,
            language,
            wording: Wording::default(),
            forge: None,
            counts: BTreeMap::new(),
            violation: None,
            trace: DefaultHasher::new(),
            prints: std::env::var_os("TRACE").is_some(),
        }
    }

    pub(crate) fn now(&self) -> Timestamp {
        Timestamp(EPOCH_MS.saturating_add_signed(self.clock_error_ms)) + self.began.elapsed()
    }

    /// The forge's clock does not jump, and shows whole seconds.
    pub(crate) fn forge_time(&self) -> Timestamp {
        Timestamp(EPOCH_MS + self.began.elapsed().as_secs() * 1_000)
    }

    pub(crate) fn is_first_day(&self) -> bool {
        self.now().day() <= Timestamp(EPOCH_MS).day()
    }

    pub(crate) fn is_stormy(&self) -> bool {
        Instant::now() < self.calm_from
    }

    /// Whether this fault happens now.
    pub(crate) fn fault(&mut self, what: &'static str, chance: f64) -> bool {
        let happens = self.is_stormy() && self.rng.f64() < chance * self.harshness;
        if happens {
            self.count(what);
        }
        happens
    }

    /// The same for what is no fault, and so goes on in the calm.
    pub(crate) fn happens(&mut self, what: &'static str, chance: f64) -> bool {
        let happens = self.watched.is_none() && self.rng.f64() < chance;
        if happens {
            self.count(what);
        }
        happens
    }

    pub(crate) fn crashes(&mut self, when: &'static str, chance: f64) -> bool {
        let happens = self.fault(when, chance);
        if happens {
            self.kill();
        }
        happens
    }

    pub(crate) fn kill(&mut self) {
        self.process += 1;
        self.lose_unsynced();
        self.died.notify_waiters();
    }

    /// Up to `max_ms`, and often much less.
    pub(crate) fn delay(&mut self, max_ms: u64) -> Duration {
        let max_ms = max_ms >> self.rng.u32(..8);
        Duration::from_millis(self.rng.u64(..=max_ms))
    }

    pub(crate) fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
        self.note(what);
    }

    pub(crate) fn note(&mut self, what: &str) {
        (self.began.elapsed(), what).hash(&mut self.trace);
        if self.prints {
            println!("{:10.3} {what}", self.began.elapsed().as_secs_f64());
        }
    }

    pub(crate) fn violate(&mut self, invariant: String) {
        self.note(&format!("VIOLATION {invariant}"));
        self.violation.get_or_insert(invariant);
    }

    /// Of all that happened, with its times, and of every stored byte.
    pub(crate) fn fingerprint(&self) -> u64 {
        let mut hasher = self.trace.clone();
        self.stored.hash(&mut hasher);
        hasher.finish()
    }
}

impl Process {
    pub(crate) fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// `None` once this process has died.
    pub(crate) fn reach(&self) -> Option<MutexGuard<'_, World>> {
        Some(self.world()).filter(|world| world.process == self.number)
    }

    pub(crate) async fn pause(&self, max_ms: u64) {
        let delay = self.world().delay(max_ms);
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
    }
}

impl Clock for Process {
    fn now(&self) -> Timestamp {
        self.world().now()
    }

    fn new_id(&self) -> WorkflowId {
        let mut world = self.world();
        world.last_id += 1;
        WorkflowId(Uuid::from_u128(world.last_id << 48 | world.last_id))
    }
}
