//! The invariants that are checked against the log. Reading it wakes no workflow, so the checks
//! cannot help a stuck one along.

use std::collections::{BTreeMap, BTreeSet};

use tokio::task::spawn_local;
use tollgate_actors::Engine;
use tollgate_events::log::Log;
use tollgate_events::run::{Person, Status};
use tollgate_events::{Position, Seq, WorkflowId};
use tollgate_projections::{Board, Item};
use tollgate_workflows::card::{Card, View};
use tollgate_workflows::effect::CreatedIssue;
use tollgate_workflows::{
    Instance, Policy, Text, catalog, index_entries, outage_group, replay, text,
};

use crate::discussion::every_message_is_delivered_or_answered;
use crate::following::no_remark_is_lost_in_silence;
use crate::people::{APPROVER, OPERATOR};
use crate::polls::only_news_is_stored;
use crate::services::asks;
use crate::spend::every_call_is_charged;
use crate::wording::ANY;
use crate::world::Process;

/// It follows the log through every crash, as a projection with a checkpoint does.
#[derive(Default)]
pub(crate) struct Checker {
    board: Board,
    rows: Vec<Item>,
    /// Ended, with nothing left to do.
    finished: BTreeSet<WorkflowId>,
    terminals: BTreeMap<(WorkflowId, Seq), Vec<Card>>,
}

fn replayed(log: &Log, workflow: WorkflowId) -> Option<Box<dyn Instance>> {
    replay(catalog, &log.history(workflow).unwrap()).unwrap()
}

pub(crate) fn view(engine: &Engine<Policy>, workflow: WorkflowId) -> View {
    replayed(engine.log(), workflow).unwrap().view(engine.policy()).unwrap()
}

/// Whether any of the workflow's events holds this message, whatever its arguments.
pub(crate) fn has_told(log: &Log, workflow: WorkflowId, message: &Text) -> bool {
    let Text::Message { id, .. } = message else { panic!("{message:?} is no message") };
    let mut events = log.history(workflow).unwrap().into_iter().flat_map(|record| record.events);
    events.any(|event| String::from_utf8_lossy(&event.payload).contains(&**id))
}

pub(crate) fn has_ended(status: Status) -> bool {
    matches!(status, Status::Completed | Status::Cancelled)
}

impl Checker {
    fn catch_up(&mut self, engine: &Engine<Policy>) {
        let before = self.board.position();
        self.board.catch_up(engine.log()).unwrap();
        if self.board.position() != before {
            self.rows = self.board.items(engine.policy()).collect();
        }
    }

    /// Reads on, and returns the cards that terminals show.
    pub(crate) fn follow(&mut self, process: &Process, engine: &Engine<Policy>) -> Vec<Card> {
        self.catch_up(engine);
        for row in &self.rows {
            // What has started by itself is looked after by whoever can answer where it asks.
            let owner = match &row.channel {
                _ if row.requester_id != Person::system().id => &row.requester,
                Some(_) => APPROVER,
                None => OPERATOR,
            };
            process.world().people.learn(row.id, owner);
        }
        if let Some((_, reason)) = engine.set_aside().first() {
            process.world().violate(reason.to_string());
        }
        let waiting = self.rows.iter().filter(|row| {
            row.channel.is_none() && matches!(row.status, Status::Waiting | Status::Failed)
        });
        let gates = |row: &Item| {
            let seq = engine.log().head(row.id).unwrap().unwrap().0;
            let shown = || view(engine, row.id).gates;
            self.terminals.entry((row.id, seq)).or_insert_with(shown).clone()
        };
        waiting.flat_map(gates).collect()
    }

    pub(crate) fn nothing_acknowledged_is_lost(&self, process: &Process, engine: &Engine<Policy>) {
        let acknowledged = process.world().people.acknowledged.clone();
        for (key, workflow) in acknowledged {
            if engine.log().recipient(&key).unwrap() != Some(workflow) {
                process.world().violate(format!("nothing acknowledged is lost: delivery {key}"));
            }
        }
    }

    pub(crate) fn spot_check(&self, process: &Process, engine: &Engine<Policy>) {
        let open: Vec<_> =
            self.rows.iter().filter(|row| !has_ended(row.status)).map(|row| row.id).collect();
        let picked = process.world().rng.choice(open);
        if let Some(workflow) = picked {
            spawn_local(replay_equals_live(process.clone(), engine.clone(), workflow));
        }
    }

    /// One workflow that has not ended or still has something to do, if there is any.
    pub(crate) fn unfinished(
        &mut self,
        process: &Process,
        engine: &Engine<Policy>,
    ) -> Option<String> {
        for row in self.rows.iter() {
            if !has_ended(row.status) {
                return Some(format!("{} is {} at {}", row.id, row.status, row.step));
            }
            if self.finished.contains(&row.id) {
                continue;
            }
            let (_, index_entries) = engine.log().head(row.id).unwrap()?;
            // A message can still wait for the chat.
            if index_entries.claims.iter().any(|claim| !claim.starts_with(&outage_group(""))) {
                process.world().violate(format!("no claim outlives its workflow: {}", row.id));
            }
            if let Some(View { busy, gates, .. }) =
                replayed(engine.log(), row.id)?.view(engine.policy())
                && (busy || !gates.is_empty())
            {
                return Some(format!("{} has ended, but still has work or a gate", row.id));
            }
            self.finished.insert(row.id);
        }
        None
    }

    pub(crate) async fn at_the_end(&mut self, process: &Process, engine: &Engine<Policy>) {
        self.nothing_acknowledged_is_lost(process, engine);
        every_call_is_charged(process, engine);
        every_message_is_delivered_or_answered(process, engine);
        no_remark_is_lost_in_silence(process, engine.log());
        only_news_is_stored(process, engine.log());
        for row in self.rows.iter().rev().take(3) {
            replay_equals_live(process.clone(), engine.clone(), row.id).await;
        }
        let (log, mut rebuilt) = (engine.log(), Board::default());
        self.catch_up(engine);
        rebuilt.catch_up(log).unwrap();
        let mut violations = Vec::new();
        if Vec::from_iter(rebuilt.items(engine.policy())) != self.rows {
            violations.push("projections equal a rebuild".into());
        }
        let audit = log.audit(index_entries).unwrap();
        violations.extend(
            audit.problems.iter().map(|problem| format!("no index entry is stale: {problem}")),
        );
        let has_gaps = log.positions(Position(0), log.durable()).count() < log.durable().0 as usize;

        let mut world = process.world();
        world.services.land_late_edits();
        if has_gaps {
            world.count("removed workflow");
        }
        if !world.services.chat_refused && world.services.cards.iter().flatten().any(asks) {
            violations.push("a decided gate has no buttons".into());
        }
        violations.extend(
            world
                .sandbox
                .trees
                .keys()
                .filter(|run| !world.sandbox.unremovable.contains(run))
                .map(|run| format!("no worktree outlives its workflow: {run}")),
        );
        let issues = world
            .services
            .created
            .iter()
            .filter(|created| created.output.get::<CreatedIssue>().is_some());
        let creators: Vec<WorkflowId> =
            issues.map(|issue| issue.marker[..36].parse().unwrap()).collect();
        drop(world);
        for row in self.rows.iter() {
            let issues = creators.iter().filter(|id| **id == row.id).count();
            violations.extend(issue_is_accounted_for(process, log, row.id, issues, row.status));
        }
        violations.into_iter().for_each(|violation| process.world().violate(violation));
    }
}

/// The log knows of exactly the issues that exist, or has told the person that it cannot know.
fn issue_is_accounted_for(
    process: &Process,
    log: &Log,
    workflow: WorkflowId,
    existing: usize,
    status: Status,
) -> Option<String> {
    let history = log.history(workflow).unwrap();
    let events = history.iter().flat_map(|record| &record.events);
    let known = events.filter(|event| event.name == "spec.issue_created").count();
    let in_doubt = has_told(log, workflow, &text!(run_effect_unknown, step = ANY, cause = ANY));
    if known > 0 && status == Status::Cancelled {
        process.world().count("issue despite cancel");
    }
    (existing > 1 || (known != existing && !in_doubt)).then(|| {
        format!(
            "a started create is settled: {workflow} knows of {known} issues, and {existing} exist"
        )
    })
}

async fn replay_equals_live(process: Process, engine: Engine<Policy>, workflow: WorkflowId) {
    let log = engine.log().clone();
    let same = engine.read(workflow, move |live| {
        Ok(replayed(&log, workflow)
            .is_some_and(|again| format!("{again:?}") == format!("{live:?}")))
    });
    if same.await == Ok(false)
        && let Some(mut world) = process.reach()
    {
        world.violate(format!("replayed state equals live state: {workflow}"));
    }
}
