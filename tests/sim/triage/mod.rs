//! Triage in a storm, with people who change issues under it and an agent that lies.

mod discovery;
mod forge;

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use tokio::time::{Instant, sleep};
use tollgate_actors::{Engine, Rejection};
use tollgate_events::WorkflowId;
use tollgate_events::run::Status;
use tollgate_projections::Board;
use tollgate_workflows::effect::{Role, State};
use tollgate_workflows::triage::{Admission, TriagePolicy, issue_claim, slots};
use tollgate_workflows::{Arrival, Policy, text};

use crate::checks::{Checker, has_ended, has_told, view};
use crate::people::{OPERATOR, caller, repo};
use crate::runner::{self, Run, calm, retry_messages, storm};
use crate::world::{Process, World};
use discovery::Discovery;
pub(crate) use forge::Forge;

pub(crate) const EXPECTED: &[&str] = &[
    "crash after a call",
    "power cut before the sync",
    "look-up that found it",
    "lost webhook",
    "unreadable issue",
    "refused: claimed",
    "outsider's issue",
    "made-up evidence",
    "unusable answer",
    "re-review",
    "cleared label",
    "reopened issue",
    "push by policy",
    "push after approval",
    "shared plan",
    "late issue",
    "poll that found nothing",
    "poll after a restart",
    "Korean card",
    "ai::done",
    "ai::needs-human",
    "ai::failed",
    "ai::mr-open",
    "ai::merged",
];

pub(crate) fn simulate(seed: u64) -> Run {
    let (policy, mut checker) = (policy(seed), Checker::default());
    let ways = [Discovery::Both, Discovery::Both, Discovery::WebhooksOnly, Discovery::SweepOnly];
    let discovery = ways[seed as usize % ways.len()];
    runner::run(seed, true, false, &policy, async |process, engine| {
        process.world().forge.get_or_insert_with(|| Forge::new(policy.clone(), discovery));
        checker.nothing_acknowledged_is_lost(process, engine);
        let unstarted = || {
            let numbers = process.world().forge().numbers();
            let due = { numbers }.find(|number| due(process, engine, *number).is_some());
            let queue = engine.queue(&format!("triage/{}", repo().name)).unwrap();
            let queued = queue.first().map(|(_, number)| format!("issue {number} is still queued"));
            due.map(|number| format!("issue {number} has had no run")).or(queued)
        };
        let script = async {
            storm(process, engine, &mut checker, someone_acts).await
                && calm(process, engine, &mut checker, unstarted).await
        };
        let is_over = tokio::select! {
            biased;
            is_over = script => is_over,
            () = discovery::run(process, engine) => false,
            () = supervise(process, engine) => false,
        };
        if is_over {
            no_request_has_two_runs(process, engine);
            every_issue_has_reached_a_person(process, engine);
        }
        is_over
    })
}

fn policy(seed: u64) -> Policy {
    let (mut policy, mut rng) = (runner::policy(), Rng::with_seed(!seed));
    policy.pipelines.has_chat = rng.bool();
    policy.repos[0].triage = Some(TriagePolicy {
        sources: vec![forge::source_repo()],
        project: Some("APP".into()),
        plan_gate: rng.u32(..6) == 0,
        accepts_ci_risk: rng.u32(..4) == 0,
        sweep_every: Duration::from_mins(1),
        ..TriagePolicy::default()
    });
    // Short enough for questions to expire while issues still come.
    policy.delivery.gate_lifetime = Duration::from_secs(rng.u64(40..300));
    policy
}

fn someone_acts(world: &mut World) -> Vec<usize> {
    let (by, known) = (caller(OPERATOR), world.rng.choice(world.people.workflows()));
    let arrival = match (world.rng.u32(..100), known) {
        (0..45, _) | (_, None) => {
            world.change_an_issue();
            return Vec::new();
        }
        (45..47, Some(workflow)) => Arrival::Cancel { workflow, by },
        (47..55, Some(workflow)) => Arrival::Retry { workflow, by },
        (clicks, _) => return world.clicks(if clicks < 60 { 2 } else { 1 }),
    };
    vec![world.people.send(arrival)]
}

/// What the entry filter lets in, unless that has had its run.
fn due(process: &Process, engine: &Engine<Policy>, number: u64) -> Option<Admission> {
    let admission = process.world().forge().admit(number).ok()?;
    engine
        .log()
        .recipient(&admission.idempotency_key(&repo()))
        .unwrap()
        .is_none()
        .then_some(admission)
}

/// Checks the runs while they go on, and does what only the operator can.
async fn supervise(process: &Process, engine: &Engine<Policy>) {
    let (mut next_retry, mut known) = (Instant::now(), BTreeSet::new());
    loop {
        if next_retry <= Instant::now() {
            next_retry += Duration::from_mins(2);
            retry_messages(process, engine).await;
        }
        let numbers = process.world().forge().numbers();
        for number in numbers {
            start_a_rival(process, engine, number).await;
            let runs = runs(process, engine, number);
            if runs.iter().filter(|run| known.insert(**run)).count() == 0 {
                continue;
            }
            let open = runs.into_iter().filter(|run| !has_ended(status(engine, *run)));
            if let twins @ [_, _, ..] = &Vec::from_iter(open)[..] {
                process.world().violate(format!("an issue has one run at a time: {twins:?}"));
            }
        }
        one_pull_request_for_each_source(process, engine);
        sleep(Duration::from_secs(3)).await;
    }
}

/// The intake starts nothing for an issue that has a run. If it did, the claim would have to refuse.
async fn start_a_rival(process: &Process, engine: &Engine<Policy>, number: u64) {
    let is_held = |claim: &str| engine.holder(claim).unwrap().is_some();
    if !is_held(&issue_claim(&repo(), number)) {
        return;
    }
    let free = slots(&repo()).find(|(_, claim)| !is_held(claim));
    let Some((admission, (slot, _))) = due(process, engine, number).zip(free) else { return };
    if process.world().fault("intake that did not look", 0.2) {
        let key = admission.idempotency_key(&repo());
        process.world().forge().issue(number).starts.insert(key.clone());
        let start = Arrival::Start(admission.start(&repo(), slot, engine.policy()));
        if let Err(Rejection::Claimed(_)) = engine.submit(start, Some(key)).await {
            process.world().count("refused: claimed");
        }
    }
}

/// Every run has to be the one for a request that the entry filter has admitted.
fn no_request_has_two_runs(process: &Process, engine: &Engine<Policy>) {
    let numbers = process.world().forge().numbers();
    let expected = BTreeSet::from_iter(numbers.flat_map(|number| runs(process, engine, number)));
    let mut board = Board::default();
    board.catch_up(engine.log()).unwrap();
    for run in board.ids().filter(|run| !expected.contains(run)) {
        if view(engine, run).kind == "triage" {
            process.world().violate(format!("each request gets one run: {run}"));
        }
    }
}

fn runs(process: &Process, engine: &Engine<Policy>, number: u64) -> Vec<WorkflowId> {
    let starts = process.world().forge().issue(number).starts.clone();
    starts.iter().filter_map(|key| engine.log().recipient(key).unwrap()).collect()
}

fn status(engine: &Engine<Policy>, run: WorkflowId) -> Status {
    view(engine, run).status
}

/// But for one whose run a person has cancelled, which stays open and is theirs.
fn one_pull_request_for_each_source(process: &Process, engine: &Engine<Policy>) {
    let rivals = std::mem::take(&mut process.world().forge().rivals);
    for (earlier, later) in rivals {
        let view = view(engine, earlier);
        if view.status != Status::Cancelled && !view.is_stopping {
            process
                .world()
                .violate(format!("a source has one open pull request: {earlier}, {later}"));
        }
    }
}

fn every_issue_has_reached_a_person(process: &Process, engine: &Engine<Policy>) {
    one_pull_request_for_each_source(process, engine);
    let (numbers, pulls) = {
        let mut world = process.world();
        (world.forge().numbers(), world.sandbox.pulls.clone())
    };
    for (run, _) in pulls.iter().filter(|(_, pull)| pull.state == State::Open) {
        if status(engine, *run) != Status::Cancelled {
            process.world().violate(format!("no pull request is forgotten: that of {run}"));
        }
    }
    for number in numbers {
        let runs = runs(process, engine, number);
        // After a Cancel, a label that cannot be set is only told of.
        let is_excused =
            runs.iter().any(|run| has_told(engine.log(), *run, &text!(triage_issue_not_updated)));
        let was_cancelled =
            runs.iter().max().is_some_and(|run| status(engine, *run) == Status::Cancelled);
        let mut world = process.world();
        let is_admitted = world.forge().admit(number).is_ok();
        let history = world.forge().issue(number).history.clone();
        let has = |label: &str| history.issue.labels.iter().any(|it| it == label);
        let is_left = has("ai::needs-human") && was_cancelled;
        let problem = match history.author {
            Role::Outsider | Role::Own if !runs.is_empty() => "a run",
            _ if is_excused => continue,
            _ if has("ai::in-progress") || has("ai::mr-open") => "the label of a run that is over",
            // A run that is cancelled at once leaves the stop label that a reopening had lifted.
            _ if is_admitted && !has("ai::done") && !has("ai::merged") && !is_left => "no outcome",
            _ => continue,
        };
        world.violate(format!("every issue reaches a person: {number} has {problem}: {history:?}"));
    }
}
