//! One run: a storm of faults over as many processes as it takes, and then calm, in which people
//! must be able to bring every workflow to its end.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::task::{LocalSet, spawn_local};
use tokio::time::{Instant, sleep};
use tollgate_actors::{Clock, Engine, Journal, Link, Options, Scope, Tuning};
use tollgate_adapters::registry;
use tollgate_events::forge::ForgeKind;
use tollgate_events::log::{Cursor, Writer};
use tollgate_workflows::card::Card;
use tollgate_workflows::delivery::{AgentPolicy, DeliveryPolicy, WorkPolicy};
use tollgate_workflows::effect::Port;
use tollgate_workflows::{Arrival, Policy, RepoPolicy, catalog};

use crate::checks::{Checker, replayed};
use crate::disk::lagging;
use crate::people::{APPROVER, OPERATOR, caller, deliver, repo};
use crate::services::{Outside, TIMEOUT, asks};
use crate::workshop::CHECK;
use crate::world::{Life, World};

/// Longer than the clock can have been set back, with room for gates to expire and be reopened.
pub(crate) const PATIENCE: Duration = Duration::from_hours(6);

/// Of each port.
pub(crate) const SLOTS: usize = 2;

pub(crate) struct Run {
    pub(crate) violation: Option<String>,
    pub(crate) counts: BTreeMap<&'static str, u64>,
    pub(crate) fingerprint: u64,
}

pub(crate) fn simulate(seed: u64) -> Run {
    let mut checker = Checker::default();
    let mut policy = policy();
    if seed.is_multiple_of(3) {
        policy.budget.daily.tokens = 12 + seed % 20;
    }
    run(seed, true, true, &policy, async |life, engine| {
        checker.nothing_acknowledged_is_lost(life, engine);
        storm(life, engine, &mut checker, World::someone_acts).await
            && calm(life, engine, &mut checker, || None).await
    })
}

/// Starts `script` in one process after another, until it says that the run is over.
pub(crate) fn run(
    seed: u64,
    has_faults: bool,
    may_forget: bool,
    policy: &Policy,
    mut script: impl AsyncFnMut(&Life, &Engine) -> bool,
) -> Run {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    runtime.block_on(async {
        let mut world = World::new(seed);
        world.spend.daily_cap = policy.budget.daily.tokens;
        let mut tuning = tuning(&mut world);
        tuning.retention.take_if(|_| !may_forget);
        if !has_faults {
            world.calm_from = Instant::now();
        }
        let world = Arc::new(Mutex::new(world));
        loop {
            let life = Life { number: world.lock().unwrap().life, world: world.clone() };
            let process = LocalSet::new();
            let ended = process.run_until(live(&life, tuning.clone(), policy, &mut script)).await;
            life.world().kill();
            drop(process);
            if ended || life.world().violation.is_some() {
                let world = life.world();
                return Run {
                    violation: world.violation.clone(),
                    counts: world.counts.clone(),
                    fingerprint: world.fingerprint(),
                };
            }
            life.pause(30_000).await;
        }
    })
}

/// Limits so small that they are always being hit are as likely as roomy ones.
fn tuning(world: &mut World) -> Tuning {
    let mut one_of = |sizes: [usize; 3]| sizes[world.rng.usize(..3)];
    let (max_inputs, max_working, max_idle) =
        (one_of([1, 64, 64]), one_of([1, 3, 64]), one_of([0, 2, 64]));
    let retention = (world.rng.u32(..4) == 0).then_some(Duration::from_mins(2));
    Tuning { max_inputs, max_working, max_idle, retention, ..Tuning::default() }
}

pub(crate) fn policy() -> Policy {
    let shop = RepoPolicy {
        channels: vec!["C".into()],
        approvers: vec![APPROVER.into()],
        work: WorkPolicy { checks: vec![CHECK.into()], ..WorkPolicy::default() },
        ..RepoPolicy::new(repo())
    };
    let gate_lifetime = Duration::from_mins(5);
    let delivery = DeliveryPolicy {
        agents: [("default".into(), AgentPolicy::default())].into(),
        repair_rounds: 1,
        follow_up_rounds: 2,
        poll_every: Duration::from_secs(10),
        gate_lifetime,
        ..DeliveryPolicy::default()
    };
    let mut policy =
        Policy { repos: vec![shop], has_model: true, gate_lifetime, delivery, ..Policy::default() };
    policy.forges = [(repo().forge, registry::forge(repo().forge).traits())].into();
    policy.budget.request.tokens = 18;
    policy
}

/// One process. Returns whether the run is over.
async fn live(
    life: &Life,
    tuning: Tuning,
    policy: &Policy,
    script: &mut impl AsyncFnMut(&Life, &Engine) -> bool,
) -> bool {
    life.world().note("start");
    let died = life.world().died.clone();
    let died = died.notified();
    let Ok(mut writer) = Writer::open(Arc::new(life.clone())) else { return false };
    if life.world().is_being_restored {
        if writer.set_cursors(&[Cursor::restored_at(life.now())]).is_err() {
            return false;
        }
        life.world().is_being_restored = false;
    }
    let (journal, writing) = Journal::new(writer, Arc::new(life.clone()));
    let link = |port| {
        let adapter = Arc::new(Outside { life: life.clone(), port });
        (port, Link { name: "It", adapter, concurrency: SLOTS, timeout: TIMEOUT })
    };
    let engine = Engine::start(Options {
        journal,
        catalog,
        policy: policy.clone(),
        clock: Arc::new(life.clone()),
        links: [
            Port::Chat,
            Port::Model,
            Port::Workspace,
            Port::Sandbox,
            Port::Tracker,
            Port::Pages,
            Port::Forge(ForgeKind::Github),
        ]
        .map(link)
        .into(),
        missing: BTreeMap::new(),
        scope: Scope::Everything,
        tuning,
    });
    for service in engine.services() {
        spawn_local(service.clone().keep_checking(Duration::from_mins(1)));
    }
    let handle = life.clone();
    let writing = spawn_local(async move {
        let _ = lagging(&handle, writing.run()).await;
        // After a failed append, the process takes a moment to stop.
        handle.pause(100).await;
    });
    tokio::select! {
        biased;
        () = died => false,
        _ = writing => false,
        ended = script(life, &engine) => ended,
    }
}

/// Returns whether the process has lived through it.
pub(crate) async fn storm(
    life: &Life,
    engine: &Engine,
    checker: &mut Checker,
    someone_acts: fn(&mut World) -> Vec<usize>,
) -> bool {
    while life.world().is_stormy() {
        life.pause(40_000).await;
        let terminal_cards = checker.follow(life, engine);
        terminal_cards.iter().for_each(|card| life.world().people.see(card));
        let deliveries = someone_acts(&mut life.world());
        for number in deliveries {
            spawn_local(deliver(life.clone(), engine.clone(), number));
        }
        if life.world().rng.u32(..16) == 0 {
            checker.spot_check(life, engine);
        }
        if life.world().fault("clean shutdown", 0.003) {
            engine.close(Duration::from_secs(20)).await;
            return false;
        }
        life.pause(50).await;
        life.world().misfortune();
    }
    true
}

/// `unstarted` names a workflow that is still to come, if there is any.
pub(crate) async fn calm(
    life: &Life,
    engine: &Engine,
    checker: &mut Checker,
    unstarted: impl Fn() -> Option<String>,
) -> bool {
    let give_up = Instant::now() + PATIENCE;
    // Until then, a late delivery can still start a workflow.
    sleep(Duration::from_secs(125)).await;
    loop {
        let terminal_cards = checker.follow(life, engine);
        let Some(unfinished) = checker.unfinished(life, engine).or_else(&unstarted) else { break };
        if Instant::now() > give_up {
            life.world()
                .violate(format!("every workflow finishes or waits for a person: {unfinished}"));
            return true;
        }
        life.world().services.land_late_edits();
        let chat_cards: Vec<_> = life
            .world()
            .services
            .cards
            .iter()
            .flatten()
            .filter(|card| asks(card))
            .cloned()
            .collect();
        for (cards, by) in [(chat_cards, APPROVER), (terminal_cards, OPERATOR)] {
            for card in cards {
                if !life.world().goes_on_by_itself(&card) {
                    press_first_button(life, engine, &card, by).await;
                }
            }
        }
        sleep(Duration::from_secs(30)).await;
    }
    checker.at_the_end(life, engine).await;
    true
}

pub(crate) async fn press_first_button(life: &Life, engine: &Engine, card: &Card, by: &str) {
    let first = card.buttons.as_ref().and_then(|buttons| buttons.choices.first());
    if let Some(number) = first.and_then(|choice| life.world().people.click(card, choice, by)) {
        deliver(life.clone(), engine.clone(), number).await;
    }
}

/// With no requester to write to, only the operator can learn that a message was given up.
pub(crate) async fn retry_messages(life: &Life, engine: &Engine) {
    let known = life.world().people.workflows();
    for workflow in known {
        let gates = replayed(engine.log(), workflow).unwrap().view().unwrap().gates;
        if gates.iter().filter_map(|it| it.title.as_ref()).any(|it| it.contains("Could not post")) {
            let _ = engine.submit(Arrival::Retry { workflow, by: caller(OPERATOR) }, None).await;
        }
    }
}

impl World {
    /// People leave such a card alone, so a workflow that does not keep the promise never ends.
    fn goes_on_by_itself(&mut self, card: &Card) -> bool {
        if card.remarks.iter().any(|remark| remark.contains("goes on by itself")) {
            self.count("left to go on after an outage");
            return true;
        }
        let waits = card.body.contains("until the next 00:00") && self.is_first_day();
        if waits {
            self.count("stopped at the daily cap");
            self.spend.left_until_midnight.extend(card.buttons.iter().map(|it| it.ticket.workflow));
        }
        waits
    }

    pub(crate) fn misfortune(&mut self) {
        if self.fault("clock jump", 0.02) {
            let jump_ms = self.delay(3_600_000).as_millis() as i64;
            self.clock_error_ms += if self.rng.bool() { jump_ms } else { -jump_ms / 4 };
        }
        if self.fault("full disk", 0.005) {
            self.full_until = Instant::now() + Duration::from_secs(self.rng.u64(..40));
        }
        // A card that has expired is not posted again: nothing is waiting on it.
        let is_open = |card: &Card| {
            asks(card)
                && card.buttons.as_ref().is_some_and(|buttons| buttons.choices[0].id != "reopen")
        };
        if let Some(open) =
            self.services.cards.iter().rposition(|card| card.as_ref().is_some_and(is_open))
            && self.fault("deleted card", 0.01)
        {
            self.services.delete(open);
        }
        self.crashes("crash at a random moment", 0.02);
    }
}
