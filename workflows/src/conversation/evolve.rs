//! Folding the workflow's events into its state.

use std::collections::BTreeMap;

use tollgate_events::conversation::{ConversationEvent as Event, Mention, Source};

use super::exchange::user_line;
use super::{Conversation, Exchange, Stage, Turn};

/// The latest of each are kept.
const MAX_SOURCES: usize = 20;
const MAX_SEEN: usize = 1_000;

impl Conversation {
    pub(super) fn apply(&mut self, event: Event) {
        match event {
            Event::Opened { .. } => {}
            Event::Heard { idle_until } => (self.first, self.idle_until) = (None, idle_until),
            Event::Reacted { message, is_on } => {
                self.reacting.remove(&message);
                self.reacted.remove(&message);
                self.reacted.extend(is_on.then_some(message));
            }
            Event::CommandStepQueued { mention, step } => {
                if let Some(turn) = self.turn.as_mut().filter(|it| it.mention == mention) {
                    turn.is_passed_on = true;
                }
                self.react_to(&mention);
                self.command_steps.insert(self.steps_queued, (mention, step));
                self.steps_queued += 1;
            }
            Event::CommandStepDone { number } => drop(self.command_steps.remove(&number)),

            Event::Queued { mention } => {
                self.react_to(&mention);
                self.queue.push_back(mention);
            }
            Event::QueueDropped {} => self.queue.clear(),
            Event::TurnBegan {} => {
                (self.turn, self.era) = (self.queue.pop_front().map(Turn::new), self.era + 1);
            }
            Event::InstructionsDue { repos } => {
                self.instructions.retain(|name, _| repos.contains(name));
                self.unread_instructions = (0..).zip(repos).collect();
            }
            Event::InstructionsRead { place, text } => {
                self.instructions.extend(self.unread_instructions.remove(&place).zip(text));
            }
            Event::StartedAfresh { fingerprint } => {
                (self.fingerprint, self.cursor) = (Some(fingerprint), None);
                (self.main, self.seen, self.era) = (Exchange::default(), Vec::new(), self.era + 1);
                self.turn = self.turn.take().map(|turn| Turn::new(turn.mention));
                self.sources.iter_mut().for_each(|source| source.text.clear());
            }
            Event::TurnEnded {} => {
                self.main.break_off();
                self.unread_instructions.clear();
                self.turn = None;
            }
            Event::SourceNoted { source } => self.note(source),
            event => self.apply_to_turn(event),
        }
    }

    fn react_to(&mut self, mention: &Mention) {
        if !self.reacted.contains(&mention.message) {
            self.reacting.insert(mention.message.clone());
        }
    }

    fn apply_to_turn(&mut self, event: Event) {
        let Some(turn) = &mut self.turn else { return };
        match event {
            Event::ThreadRead { lines } => {
                self.cursor = self.cursor.take().max(Some(turn.mention.message.clone()));
                self.main.ask(lines);
                turn.stage = Stage::Talking;
            }
            Event::Remarked { text } if !turn.remarks.contains(&text) => turn.remarks.push(text),
            Event::Proposed { repo, order } => {
                let proposal = Some((repo, order)).filter(|it| !turn.proposals.contains(it));
                turn.proposals.extend(proposal);
            }
            Event::Concluded { answer } => turn.stage = Stage::Answering(answer),
            Event::Delegated { call, question } => {
                turn.explorers.entry(call).or_default().ask(vec![user_line(question)]);
            }
            Event::Spoke { explorer, text, calls } => {
                self.change(explorer, |exchange| exchange.speak(text, calls));
            }
            Event::Reasoned { explorer, reasoning } => {
                self.change(explorer, |exchange| exchange.keep_reasoning(reasoning));
            }
            Event::Returned { explorer, call, text, picture, files } => {
                turn.explorers.retain(|place, _| explorer.is_some() || *place != call);
                self.seen.retain(|seen| !files.contains(seen));
                self.seen.extend(files);
                self.seen.drain(..self.seen.len().saturating_sub(MAX_SEEN));
                self.change(explorer, |exchange| exchange.give(call, text, picture));
            }
            Event::CompactionDue { explorer, lines } => {
                self.change(explorer, |exchange| exchange.compacting = Some(lines as usize));
            }
            Event::Compacted { explorer, summary } => {
                self.change(explorer, |exchange| exchange.compact(summary));
            }
            _ => {}
        }
    }

    fn change(&mut self, explorer: Option<u32>, change: impl FnOnce(&mut Exchange)) {
        let exchange = match explorer {
            None => Some(&mut self.main),
            Some(call) => self.turn.as_mut().and_then(|turn| turn.explorers.get_mut(&call)),
        };
        if let Some(exchange) = exchange {
            change(exchange);
        }
    }

    fn note(&mut self, source: Source) {
        let known = self.sources.iter().position(|known| known.at == source.at);
        let known = known.map(|place| self.sources.remove(place));
        self.sources.push(known.filter(|_| source.text.is_empty()).unwrap_or(source));
        self.sources.drain(..self.sources.len().saturating_sub(MAX_SOURCES));
    }
}

impl Turn {
    fn new(mention: Mention) -> Self {
        let (explorers, proposals, remarks) = (BTreeMap::new(), Vec::new(), Vec::new());
        Self { mention, stage: Stage::Reading, explorers, proposals, remarks, is_passed_on: false }
    }
}
