//! Random pipelines, each run twice: once in a storm, and once with no fault at all. Both have to
//! end in the same state, and to have written the same things.

mod graphs;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use tollgate_actors::{Disk, Engine, Room};
use tollgate_adapters::triggers::announce;
use tollgate_events::run::{Person, Status};
use tollgate_events::{Timestamp, WorkflowId};
use tollgate_projections::Board;
use tollgate_workflows::card::{Card, View};
use tollgate_workflows::effect::{
    Failure, Fallible, Job, RemoveWorktrees, RemovedWorktrees, RunScript,
};
use tollgate_workflows::pipeline::{Fact, Installed, Template};
use tollgate_workflows::{Arrival, CANCEL, Policy, RETRY, index_entries, text};

use crate::checks::{has_told, view};
use crate::people::{APPROVER, OPERATOR, caller};
use crate::runner::{self, Run, press_first_button};
use crate::services::asks;
use crate::wording::{ANY, shows};
use crate::world::{Process, World};
use graphs::{FAILING, NOT_IDEMPOTENT, SIGNAL};

/// It starts once for each run of `root` that completes.
const ECHO: &str = r#"
[steps.ended]
kind = "trigger"
on = "workflow_completed"
when = "event.pipeline == 'root'"
"#;

pub(crate) const EXPECTED: &[&str] = &[
    "crash after a call",
    "power cut before the sync",
    "look-up that found it",
    "child",
    "skipped step",
    "kept error",
    "asked before a repeat",
    "cancelled run",
    "worktree",
    "restore from an older copy",
    "Korean card",
];

/// What pipelines have done to the world.
#[derive(Default)]
pub(crate) struct PipelineEffects {
    pub(crate) comments: Vec<String>,
    pub(crate) trees: BTreeSet<WorkflowId>,
    /// Of a script that must not be repeated unasked, by the end of its marker.
    runs: BTreeMap<String, u32>,
    retries: BTreeMap<String, u32>,
}

#[derive(Debug, Default, PartialEq)]
struct Ending {
    state: Value,
    comments: Vec<String>,
    /// By their templates.
    runs: BTreeMap<String, usize>,
}

pub(crate) fn simulate(seed: u64) -> Run {
    let mut rng = Rng::with_seed(seed);
    let texts = [
        ("root", graphs::template(&mut rng, "on = \"message\"\nchannel = \"C\"", Some("middle"))),
        ("middle", graphs::template(&mut rng, "on = \"manual\"", None)),
        ("echo", ECHO.into()),
    ];
    let mut policy = runner::policy();
    (policy.pipelines.has_chat, policy.budget) = (true, Policy::default().budget);
    for (name, text) in &texts {
        let template = Template::read(name, text).unwrap_or_else(|it| panic!("{it:?}\n{text}"));
        policy.pipelines.installed.insert(name.to_string(), Installed::new(template));
    }
    let (calm, expected) = run_once(seed, &policy, false, None);
    let cancel_after = (rng.u32(..6) == 0).then(|| Duration::from_secs(rng.u64(..200)));
    let (mut stormy, found) = run_once(seed, &policy, true, cancel_after);
    let differs = (cancel_after.is_none() && found != expected)
        .then(|| format!("faults change nothing: {found:?} is not {expected:?}\n{}", texts[0].1));
    stormy.violation = calm.violation.or(stormy.violation).or(differs);
    stormy
}

/// Sends what starts and signals the run until that is taken, approves or retries whatever asks,
/// and waits for all to end.
fn run_once(
    seed: u64,
    policy: &Policy,
    has_faults: bool,
    cancel_after: Option<Duration>,
) -> (Run, Ending) {
    let (mut board, mut ending, mut began) = (Board::default(), Ending::default(), None);
    let (mut is_announced, mut quiet_rounds) = (false, 0);
    let (mut backup, mut fact) = (None, Fact::of_message("C", "1", &Person::system(), "Go"));
    let run = runner::run(seed, has_faults, false, policy, async |process, engine| {
        let began = *began.get_or_insert(Instant::now());
        fact.occurred_at.get_or_insert(Timestamp(0));
        while quiet_rounds < 3 || process.world().is_stormy() {
            process.pause(20_000).await;
            sleep(Duration::from_secs(2)).await;
            process.world().inject_faults();
            if began.elapsed() > runner::TIME_LIMIT {
                process.world().violate("every run ends".into());
                break;
            }
            if seed.is_multiple_of(2) && process.world().back_up_or_restore(&mut backup) {
                (board, is_announced, quiet_rounds) = Default::default();
                return false;
            }
            // Until its cursor is on disk, a trigger has not been switched on.
            if engine.cursor("log").is_ok_and(|it| it.is_some())
                && (!is_announced || process.world().rng.bool())
            {
                is_announced |= announce(engine, fact.clone()).await.is_ok();
            }
            board.catch_up(engine.log()).unwrap();
            let views = Vec::from_iter(board.ids().map(|id| view(engine, id)));
            let is_over = views.iter().all(|it| it.has_ended() && !it.busy && it.gates.is_empty());
            let has_room = process.room() == Room::Plenty;
            quiet_rounds = if is_announced && is_over && has_room { quiet_rounds + 1 } else { 0 };
            if let Some(root) =
                views.iter().find(|it| it.template.as_deref() == Some("root") && !it.has_ended())
            {
                signal_or_cancel(
                    process,
                    engine,
                    root,
                    cancel_after.is_some_and(|after| began.elapsed() > after),
                )
                .await;
            }
            answer(process, engine, &views).await;
        }
        ending = conclude(process, engine, &board);
        true
    });
    (run, ending)
}

async fn signal_or_cancel(process: &Process, engine: &Engine<Policy>, root: &View, cancels: bool) {
    let (workflow, by) = (root.id, Person::system());
    if cancels {
        let _ = engine.submit(Arrival::Cancel { workflow, by: caller(OPERATOR) }, None).await;
    } else if process.world().rng.u32(..4) == 0 {
        let signal = Arrival::Signal { workflow, by, name: SIGNAL.into(), value: json!("now") };
        let _ = engine.submit(signal, Some("signal".into())).await;
    }
}

async fn answer(process: &Process, engine: &Engine<Policy>, views: &[View]) {
    let cards: Vec<Card> = views.iter().flat_map(|view| view.gates.clone()).filter(asks).collect();
    for card in cards {
        if process.world().is_stormy() && process.world().rng.u32(..3) > 0 {
            continue;
        }
        let buttons = card.buttons.as_ref().unwrap();
        assert_ne!(buttons.choices[0].id, CANCEL);
        if let (RETRY, Some(key)) =
            (&*buttons.choices[0].id, buttons.ticket.gate.strip_prefix("failure/"))
        {
            let mut world = process.world();
            *world
                .pipelines
                .retries
                .entry(format!("{}/{key}", &buttons.ticket.workflow.to_string()[23..]))
                .or_default() += 1;
            if shows(&card.body, &text!(run_may_have_run), card.language) {
                world.count("asked before a repeat");
            }
        }
        press_first_button(process, engine, &card, APPROVER).await;
    }
}

fn conclude(process: &Process, engine: &Engine<Policy>, board: &Board) -> Ending {
    let views = Vec::from_iter(board.ids().map(|id| view(engine, id)));
    let (problems, aside) =
        (engine.log().audit(index_entries).unwrap().problems, engine.set_aside());
    let events =
        board.ids().flat_map(|id| engine.log().history(id).unwrap()).flat_map(|it| it.events);
    let skips = events.filter(|event| event.name == "pipeline.skipped").count();
    let left_behind = text!(pipeline_worktrees_stay, cause = ANY);
    let admitted =
        Vec::from_iter(board.ids().filter(|id| has_told(engine.log(), *id, &left_behind)));
    let mut world = process.world();
    world.pipelines.trees.retain(|run| !admitted.contains(run));
    if !problems.is_empty() || !aside.is_empty() || !world.pipelines.trees.is_empty() {
        let trees = world.pipelines.trees.clone();
        world.violate(format!("nothing is left behind: {problems:?} {aside:?} {trees:?}"));
    }
    let mut ending = Ending { comments: world.pipelines.comments.clone(), ..Ending::default() };
    ending.comments.sort();
    for view in &views {
        let name = view.template.clone().unwrap();
        match (name.as_str(), view.status) {
            ("root", Status::Cancelled) => world.count("cancelled run"),
            ("root", _) => ending.state = without_causes(view.result.clone()),
            ("middle", _) => world.count("child"),
            _ => {}
        }
        *ending.runs.entry(name).or_default() += 1;
    }
    // Each run skips the trigger that did not fire.
    if skips > views.len() {
        world.count("skipped step");
    }
    if ending.state["errors"].as_object().is_some_and(|errors| !errors.is_empty()) {
        world.count("kept error");
    }
    ending
}

/// A step that is bound to fail may fail its last try of an outage instead.
fn without_causes(value: Value) -> Value {
    let Value::Object(fields) = value else {
        return value
            .as_array()
            .map_or(value.clone(), |all| all.iter().cloned().map(without_causes).collect());
    };
    let blank = |error: &Value| json!(error.as_object().map(|items| Vec::from_iter(items.keys())));
    let field = |(key, value): (String, Value)| match value.as_object().filter(|_| key == "errors")
    {
        Some(errors) => {
            (key, errors.iter().map(|(step, error)| (step.clone(), blank(error))).collect())
        }
        None => (key, without_causes(value)),
    };
    fields.into_iter().map(field).collect()
}

/// The store, and the worktrees.
type Backup = (BTreeMap<Vec<u8>, Vec<u8>>, BTreeSet<WorkflowId>);

impl World {
    /// Returns whether it has ended the process, and put the backup in the place of its data.
    fn back_up_or_restore(&mut self, backup: &mut Option<Backup>) -> bool {
        if backup.is_none() && self.undo.is_empty() && self.fault("backup", 0.2) {
            *backup = Some((self.stored.clone(), self.pipelines.trees.clone()));
        } else if backup.is_some() && self.crashes("restore from an older copy", 0.05) {
            (self.stored, self.pipelines.trees) = backup.take().unwrap();
            // A person takes longer for it than a listing lags, or than the clock is ever off.
            self.services.created.iter_mut().for_each(|it| it.listed_from = Instant::now());
            self.clock_error_ms += 3_600_000;
            self.restores += 1;
            self.is_being_restored = true;
        }
        self.is_being_restored
    }

    pub(crate) fn run_script(&mut self, call: &RunScript, job: &Job) -> Fallible<String> {
        let RunScript { worktree, script } = call;
        if script.script == FAILING {
            return Err(Failure::permanent(FAILING.into()));
        }
        if worktree.as_ref().is_some_and(|it| !self.pipelines.trees.contains(&it.run)) {
            self.violate(format!("a script has its worktree: {}", job.marker));
        }
        let runs = self.pipelines.runs.entry(job.marker_end().into()).or_default();
        *runs += u32::from(script.script == NOT_IDEMPOTENT);
        if *runs > 1 + self.pipelines.retries.get(job.marker_end()).unwrap_or(&0) {
            self.violate(format!("it is never repeated unasked: {}", job.marker));
        }
        Ok(script.arguments.concat())
    }

    pub(crate) fn remove_all(&mut self, call: &RemoveWorktrees, _: &Job) -> RemovedWorktrees {
        self.pipelines.trees.retain(|run| !call.runs.contains(run));
        RemovedWorktrees { removed: 1, saved: Vec::new() }
    }
}
