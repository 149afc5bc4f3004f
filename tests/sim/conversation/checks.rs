//! What people have got, held against what they have asked for.

use std::collections::{BTreeMap, VecDeque};

use tollgate_actors::Engine;
use tollgate_events::conversation::{ConversationEvent as Event, Mention};
use tollgate_events::run::RunEvent;
use tollgate_events::{Family, StoredEvent, WorkflowId};
use tollgate_workflows::{Arrival, Policy, RETRY};

use super::QUESTION;
use super::model::ANSWER_TO;
use crate::people::{APPROVER, OPERATOR};
use crate::world::{Process, World};

#[derive(Debug, Default)]
struct Turn {
    /// The marker of its answer.
    answer: Option<String>,
    is_cancelled: bool,
}

pub(super) fn at_the_end(process: &Process, engine: &Engine<Policy>) {
    let workflows = process.world().people.workflows();
    let histories =
        Vec::from_iter(workflows.into_iter().map(|id| (id, engine.log().history(id).unwrap())));
    let (mut world, mut queued) = (process.world(), BTreeMap::<String, u32>::new());
    for (id, history) in histories {
        let kind = history[0].kind.clone();
        let events = Vec::from_iter(history.into_iter().flat_map(|record| record.events));
        match kind.as_str() {
            "conversation" => {
                let turns = turns(id, &events);
                turns.iter().for_each(|(it, _)| *queued.entry(it.text.clone()).or_default() += 1);
                world.check_answers(&turns);
                world.threads.reactions.retain(|reaction| !gave_up_on(reaction, &events));
            }
            "errand" => world.check_errand(id, &events),
            _ => {}
        }
    }
    let lost = world.people.acknowledged.keys().find_map(|key| {
        match &world.people.sent[key.parse::<usize>().unwrap()] {
            Arrival::Mention { mention: Mention { text, .. }, .. }
                if text.starts_with(QUESTION) && queued.get(text) != Some(&1) =>
            {
                Some(text.clone())
            }
            _ => None,
        }
    });
    if let Some(text) = lost {
        world.violate(format!("an acknowledged mention has one turn: {text}"));
    }
    if let Some(reaction) =
        world.threads.reactions.first().cloned().filter(|_| !world.services.chat_refused)
    {
        world.violate(format!("no reaction is left on a message: {reaction}"));
    }
}

fn run_events(events: &[StoredEvent]) -> impl Iterator<Item = RunEvent> {
    events.iter().filter_map(|event| RunEvent::decode(event).unwrap())
}

/// A conversation that has been cancelled does not wait for an outage to end.
fn gave_up_on(reaction: &str, events: &[StoredEvent]) -> bool {
    let mut since = run_events(events).skip_while(|it| !matches!(it, RunEvent::Cancelled { .. }));
    since.any(|it| matches!(it, RunEvent::AttemptFailed { key, stalled: true, .. } if key == format!("unmark/{reaction}")))
}

/// In the order in which their mentions were taken.
fn turns(id: WorkflowId, events: &[StoredEvent]) -> Vec<(Mention, Turn)> {
    let (mut turns, mut open) = (Vec::<(Mention, Turn)>::new(), VecDeque::new());
    for event in events {
        match (Event::decode(event).unwrap(), RunEvent::decode(event).unwrap()) {
            (Some(Event::Queued { mention }), _) => {
                open.push_back(turns.len());
                turns.push((mention, Turn::default()));
            }
            (Some(Event::TurnEnded {}), _) => drop(open.pop_front()),
            (Some(Event::QueueDropped {}), _) | (_, Some(RunEvent::Cancelled { .. })) => {
                open.iter().for_each(|place| turns[*place].1.is_cancelled = true);
                open.truncate(1);
            }
            (_, Some(RunEvent::AttemptStarted { key, .. })) if key.starts_with("answer/") => {
                turns[open[0]].1.answer = Some(format!("{id}/{key}"));
            }
            _ => {}
        }
    }
    turns
}

impl World {
    fn check_answers(&mut self, turns: &[(Mention, Turn)]) {
        let mut last = None;
        for (Mention { text, .. }, turn) in turns {
            let answers = self.threads.answers.iter().enumerate();
            let places = Vec::from_iter(answers.filter_map(|(place, (marker, body))| {
                let is_to_it = body.contains(&format!("{ANSWER_TO}{text}."));
                (is_to_it || (turn.answer.as_ref() == Some(marker) && !body.contains(ANSWER_TO)))
                    .then_some(place)
            }));
            match places[..] {
                [] if turn.is_cancelled => self.count("dropped mention"),
                // It has gone out as a notice.
                [] if turn.answer.is_some() && self.services.chat_refused => {}
                [place] if last.replace(place) < Some(place) => self.count("answered mention"),
                _ => self.violate(format!(
                    "each mention is answered once, in order: {text} at {places:?}"
                )),
            }
        }
    }

    fn check_errand(&mut self, id: WorkflowId, events: &[StoredEvent]) {
        let children = run_events(events).filter(|it| matches!(it, RunEvent::ChildOrdered { .. }));
        let is_approved = self.people.approvers_clicks().any(|(of, _)| of == id);
        if children.count() > usize::from(is_approved) {
            self.violate(format!("an errand has one child, once it is approved: {id}"));
        }
        for key in ["dispatch/0", "dispatch/1"] {
            let is_retry = |it: &RunEvent| matches!(it, RunEvent::GateDecided { gate, choice, by, .. } if gate.ends_with(key) && choice == RETRY && [APPROVER, OPERATOR].contains(&&*by.id));
            let made =
                self.threads.dispatches.iter().filter(|it| **it == format!("{id}/{key}")).count();
            if made > 1 + run_events(events).filter(is_retry).count() {
                self.violate(format!(
                    "a build is dispatched again only for an approver: {id}/{key}"
                ));
            } else if made > 1 {
                self.count("dispatch asked for again");
            }
        }
    }
}
