//! One run: a storm of faults over as many processes as it takes, and then calm, in which people
//! must be able to bring every workflow to its end.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::task::{LocalSet, spawn_local};
use tokio::time::{Instant, sleep};
use tollgate_actors::{Clock, Engine, Journal, Options, Scope, Tuning};
use tollgate_adapters::{registry, triggers};
use tollgate_events::log::{Cursor, Writer};
use tollgate_workflows::card::Card;
use tollgate_workflows::delivery::{AgentPolicy, DeliveryPolicy, PullPolicy, WorkPolicy};
use tollgate_workflows::{Arrival, Language, Policy, REOPEN, RepoPolicy, catalog, text};

use crate::checks::{Checker, view};
use crate::disk::lagging;
use crate::people::{APPROVER, OPERATOR, caller, deliver, repo};
use crate::ports::adapters;
use crate::sandbox::{CHECK, SETUP};
use crate::services::asks;
use crate::wording::{ANY, shows};
use crate::world::{Process, World};

/// Longer than the clock can have been set back, with room for gates to expire and be reopened.
pub(crate) const TIME_LIMIT: Duration = Duration::from_hours(6);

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
    run(seed, true, true, &policy, async |process, engine| {
        checker.nothing_acknowledged_is_lost(process, engine);
        storm(process, engine, &mut checker, World::someone_acts).await
            && calm(process, engine, &mut checker, || None).await
    })
}

/// Starts `script` in one process after another, until it says that the run is over.
pub(crate) fn run(
    seed: u64,
    has_faults: bool,
    may_forget: bool,
    policy: &Policy,
    script: impl AsyncFnMut(&Process, &Engine<Policy>) -> bool,
) -> Run {
    let prepare = |world: &mut World, tuning: &mut Tuning| {
        tuning.retention.take_if(|_| !may_forget);
        if !has_faults {
            world.calm_from = Instant::now();
        }
    };
    run_in(seed, prepare, policy, script)
}

/// With no faults, and with room for everything to run at once.
pub(crate) fn run_watched(
    seed: u64,
    policy: &Policy,
    script: impl AsyncFnMut(&Process, &Engine<Policy>) -> bool,
) -> Run {
    let prepare = |world: &mut World, tuning: &mut Tuning| {
        (world.calm_from, world.watched) = (Instant::now(), Some(Default::default()));
        *tuning = Tuning::default();
    };
    run_in(seed, prepare, policy, script)
}

fn run_in(
    seed: u64,
    prepare: impl FnOnce(&mut World, &mut Tuning),
    policy: &Policy,
    mut script: impl AsyncFnMut(&Process, &Engine<Policy>) -> bool,
) -> Run {
    let language = Language::from_code(if seed % 5 == 3 { "ko" } else { "en" }).unwrap();
    let policy = &Policy { language, ..policy.clone() };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    runtime.block_on(async {
        let mut world = World::new(seed, language);
        world.note_outside_words(policy);
        world.spend.daily_cap = policy.budget.daily.tokens;
        let mut tuning = tuning(&mut world);
        prepare(&mut world, &mut tuning);
        let world = Arc::new(Mutex::new(world));
        loop {
            let process = Process { number: world.lock().unwrap().process, world: world.clone() };
            let tasks = LocalSet::new();
            let ended =
                tasks.run_until(run_process(&process, tuning.clone(), policy, &mut script)).await;
            process.world().kill();
            drop(tasks);
            if ended || process.world().violation.is_some() {
                let world = process.world();
                return Run {
                    violation: world.violation.clone(),
                    counts: world.counts.clone(),
                    fingerprint: world.fingerprint(),
                };
            }
            process.pause(30_000).await;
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
        work: WorkPolicy {
            setup: vec![SETUP.into()],
            checks: vec![CHECK.into()],
            pulls: PullPolicy { reviewers: vec!["kim".into()], ..PullPolicy::default() },
            ..WorkPolicy::default()
        },
        ..RepoPolicy::new(repo())
    };
    let gate_lifetime = Duration::from_mins(5);
    let delivery = DeliveryPolicy {
        agents: [("default".into(), AgentPolicy::default())].into(),
        repair_rounds: 1,
        // A call for the checks that is never answered has to time out within `TIME_LIMIT`.
        check_time: Duration::from_mins(5),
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
async fn run_process(
    process: &Process,
    tuning: Tuning,
    policy: &Policy,
    script: &mut impl AsyncFnMut(&Process, &Engine<Policy>) -> bool,
) -> bool {
    process.world().note("start");
    let died = process.world().died.clone();
    let died = died.notified();
    let Ok(mut writer) = Writer::open(Arc::new(process.clone())) else { return false };
    if process.world().is_being_restored {
        if writer.set_cursors(&[Cursor::restored_at(process.now())]).is_err() {
            return false;
        }
        process.world().is_being_restored = false;
    }
    let (journal, writing) = Journal::new(writer, Arc::new(process.clone()));
    let engine = Engine::start(Options {
        journal,
        catalog,
        policy: policy.clone(),
        clock: Arc::new(process.clone()),
        adapters: adapters(process),
        scope: Scope::Everything,
        tuning,
    });
    spawn_local(triggers::follow(&engine));
    for service in engine.services() {
        spawn_local(service.clone().keep_checking(Duration::from_mins(1)));
    }
    let handle = process.clone();
    let writing = spawn_local(async move {
        let _ = lagging(&handle, writing.run()).await;
        // After a failed append, the process takes a moment to stop.
        handle.pause(100).await;
    });
    tokio::select! {
        biased;
        () = died => false,
        _ = writing => false,
        ended = script(process, &engine) => ended,
    }
}

/// Returns whether the process has lived through it.
pub(crate) async fn storm(
    process: &Process,
    engine: &Engine<Policy>,
    checker: &mut Checker,
    someone_acts: fn(&mut World) -> Vec<usize>,
) -> bool {
    while process.world().is_stormy() {
        process.pause(40_000).await;
        let terminal_cards = checker.follow(process, engine);
        terminal_cards.iter().for_each(|card| process.world().show(card));
        let deliveries = someone_acts(&mut process.world());
        for number in deliveries {
            spawn_local(deliver(process.clone(), engine.clone(), number));
        }
        if process.world().rng.u32(..16) == 0 {
            checker.spot_check(process, engine);
        }
        if process.world().fault("clean shutdown", 0.003) {
            engine.close(Duration::from_secs(20)).await;
            return false;
        }
        process.pause(50).await;
        process.world().inject_faults();
    }
    true
}

/// `unstarted` names a workflow that is still to come, if there is any.
pub(crate) async fn calm(
    process: &Process,
    engine: &Engine<Policy>,
    checker: &mut Checker,
    unstarted: impl Fn() -> Option<String>,
) -> bool {
    let give_up = Instant::now() + TIME_LIMIT;
    // Until then, a late delivery can still start a workflow.
    sleep(Duration::from_secs(125)).await;
    loop {
        let terminal_cards = checker.follow(process, engine);
        let Some(unfinished) = checker.unfinished(process, engine).or_else(&unstarted) else {
            break;
        };
        if Instant::now() > give_up {
            process
                .world()
                .violate(format!("every workflow finishes or waits for a person: {unfinished}"));
            return true;
        }
        process.world().services.land_late_edits();
        let chat_cards: Vec<_> = process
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
                if !process.world().goes_on_by_itself(&card) {
                    press_first_button(process, engine, &card, by).await;
                }
            }
        }
        sleep(Duration::from_secs(30)).await;
    }
    checker.at_the_end(process, engine).await;
    true
}

pub(crate) async fn press_first_button(
    process: &Process,
    engine: &Engine<Policy>,
    card: &Card,
    by: &str,
) {
    let first = card.buttons.as_ref().and_then(|buttons| buttons.choices.first());
    if let Some(number) = first.and_then(|choice| process.world().people.click(card, choice, by)) {
        deliver(process.clone(), engine.clone(), number).await;
    }
}

/// With no requester to write to, only the operator can learn that a message was given up.
pub(crate) async fn retry_messages(process: &Process, engine: &Engine<Policy>) {
    let known = process.world().people.workflows();
    for workflow in known {
        let (gates, unposted) =
            (view(engine, workflow).gates, text!(run_could_not_post, title = ANY));
        if gates.iter().any(|card| card.title.iter().any(|it| shows(it, &unposted, card.language)))
        {
            let _ = engine.submit(Arrival::Retry { workflow, by: caller(OPERATOR) }, None).await;
        }
    }
}

impl World {
    /// People leave such a card alone, so a workflow that does not keep the promise never ends.
    fn goes_on_by_itself(&mut self, card: &Card) -> bool {
        if card
            .remarks
            .iter()
            .any(|remark| shows(remark, &text!(run_goes_on_after_outage), card.language))
        {
            self.count("left to go on after an outage");
            return true;
        }
        let waits = shows(&card.body, &text!(budget_daily_used, used = ANY), card.language)
            && self.is_first_day();
        if waits {
            self.count("stopped at the daily cap");
            self.spend.left_until_midnight.extend(card.buttons.iter().map(|it| it.ticket.workflow));
        }
        waits
    }

    pub(crate) fn inject_faults(&mut self) {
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
                && card.buttons.as_ref().is_some_and(|buttons| buttons.choices[0].id != REOPEN)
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
