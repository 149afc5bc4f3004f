//! Folding events into the state. Nothing here can refuse, or read the config.

use std::collections::BTreeMap;

use tollgate_events::run::{Choice, Deciders, FailureKind, Origin, RunEvent, Status, Usage};
use tollgate_events::{CodecError, Family, Spent, StoredEvent, Text, Timestamp, WorkflowId};

use super::budget::Spend;
use super::children::Children;
use super::gates::{CANCEL, Gate, GateState, Gates};
use super::listening::Listening;
use super::notifications::Notifications;
use super::outages::Outage;
use super::outbox::{Content, Outbox, is_status};
use super::restore::Restore;
use super::work::{LONG_PAUSE, Work, WorkState};
use super::{Ending, Live, Shared};
use crate::Workflow;

impl<W: Workflow> Live<W> {
    /// Takes the two events that every history opens with.
    pub(super) fn from_first<'a>(
        id: WorkflowId,
        events: &mut impl Iterator<Item = &'a StoredEvent>,
        at: Timestamp,
    ) -> Result<Self, CodecError> {
        if let (Some(first), Some(second)) = (events.next(), events.next())
            && let Some(RunEvent::Started { origin }) = RunEvent::decode(first)?
            && let Some(event) = W::Event::decode(second)?
            && let Some(workflow) = W::from_first(event, &origin)
        {
            return Ok(Self { shared: Shared::new(id, origin, W::STARTERS, at), workflow });
        }
        Err(CodecError::Malformed("the workflow does not open with its start".into()))
    }

    pub(super) fn replay(&mut self, stored: &StoredEvent, at: Timestamp) -> Result<(), CodecError> {
        match RunEvent::decode(stored)? {
            Some(event) => self.shared.evolve(event, at),
            None => match W::Event::decode(stored)? {
                Some(event) => self.evolve_workflow(event),
                None if stored.is_retired() => {}
                None => return Err(stored.unknown()),
            },
        }
        Ok(())
    }

    pub(super) fn evolve_workflow(&mut self, event: W::Event) {
        self.shared.notifications.add(self.workflow.notifications(&event));
        self.workflow.evolve(event);
    }
}

impl Shared {
    pub(super) fn new(id: WorkflowId, origin: Origin, starters: Deciders, at: Timestamp) -> Self {
        Self {
            id,
            outbox: Outbox::new(&origin),
            news: None,
            listening: Listening::default(),
            children: Children::default(),
            origin,
            starters,
            notifications: Notifications::default(),
            title: Text::default(),
            step: Text::default(),
            status: Status::Running,
            ending: None,
            dismissed: false,
            has_lost_claims: false,
            restore: None,
            gates: Gates::default(),
            work: BTreeMap::new(),
            last_attempt: 0,
            spend: Spend::default(),
            spent_elsewhere: Spent::default(),
            started_at: at,
            caused_at: at,
            updated_at: at,
        }
    }

    pub(super) fn evolve(&mut self, event: RunEvent, at: Timestamp) {
        self.updated_at = at;
        match event {
            RunEvent::Started { .. } | RunEvent::EvidenceKept { .. } | RunEvent::Reached { .. } => {
            }
            RunEvent::CallSent { key, usage, estimate } => {
                self.change(&key, |work| work.unanswered = Some(Usage { estimate, ..usage }))
            }
            RunEvent::ModelCalled { key, usage, .. } | RunEvent::Spent { key, usage } => {
                self.spend.add(usage.spent(), at);
                self.change(&key, |work| work.unanswered = None);
            }
            RunEvent::BudgetResets { at } => self.spend.resets_at = at,
            RunEvent::ClaimsLost { .. } => self.has_lost_claims = true,
            RunEvent::Caused { at } => self.caused_at = at,
            RunEvent::Restored { at, since } => {
                self.restore = Some(Restore { at, since });
                self.outbox.restored();
                self.children.restored();
                for work in self.work.values_mut() {
                    // Otherwise a person has been told already that it may have taken effect.
                    work.predates_restore = !(work.unsure && work.is_stalled());
                }
            }
            RunEvent::CostEstimated { model, estimate, .. } => {
                self.add_estimate(&model, estimate, at)
            }
            RunEvent::SpentBefore { spent } => self.spent_elsewhere = spent,
            RunEvent::BudgetRaised { allowance } => self.spend.raise(allowance),
            RunEvent::Progressed { title, step, status } => {
                // News is about the work in hand.
                self.news.take_if(|_| status != Status::Running);
                (self.title, self.step, self.status) = (title, step, status);
                self.outbox.status_changed();
            }
            RunEvent::Completed { outcome, link } => {
                self.ending = Some(Ending::Completed { outcome, link });
            }
            RunEvent::Cancelled { by } => self.ending = Some(Ending::Cancelled { by }),

            RunEvent::Descended { lineage } => self.children.lineage = lineage,
            RunEvent::ChildOrdered { key, child, kind, params } => {
                self.children.order(child, key, (kind, params), None)
            }
            RunEvent::Launched { key, child, kind, origin, params } => {
                self.children.order(child, key, (kind, params), Some(origin))
            }
            RunEvent::ChildDismissed { child } => self.children.dismiss(child),
            RunEvent::ChildEnded { child } => self.children.forget(child),

            RunEvent::GateOpened { gate: name, revision, digest, question, expires_at } => {
                let state = GateState::open(at, expires_at);
                let gate = Gate { name: name.clone(), revision, digest, question, state };
                self.outbox.add(Content::Gate(Box::new(gate.clone())));
                self.gates.0.insert(name, gate);
            }
            RunEvent::GateAskedAgain { gate: name, revision, digest, question, expires_at } => {
                let state = GateState::open(at, expires_at);
                let gate = Gate { name: name.clone(), revision, digest, question, state };
                self.outbox.ask_again(&gate);
                self.gates.0.insert(name, gate);
            }
            RunEvent::GateReminded { gate } => {
                if let Some(GateState::Open { remind_at, .. }) = self.gate_state(&gate) {
                    *remind_at = None;
                }
                // Editing the card shows whether it still exists.
                self.move_gate(&gate, |gate| gate.state.clone());
            }
            RunEvent::GateHinted { gate } => {
                if let Some(GateState::Open { hinted, .. }) = self.gate_state(&gate) {
                    *hinted = true;
                }
            }
            RunEvent::GateExpired { gate } => self.move_gate(&gate, |_| GateState::Expired),
            RunEvent::GateReopened { gate, expires_at } => {
                self.move_gate(&gate, |_| GateState::open(at, expires_at));
            }
            RunEvent::GateDecided { gate, choice, pick, by, .. } => {
                self.dismissed |= choice == CANCEL
                    && self.gates.0.get(&gate).is_some_and(Gate::is_about_a_message);
                self.move_gate(&gate, |gate| {
                    let mut all = gate.choices().into_iter().chain(gate.question.choices.clone());
                    let offered = all.find(|offered| offered.id == choice);
                    let choice =
                        offered.unwrap_or_else(|| Choice::plain(&choice, Text::from(&choice)));
                    GateState::Decided { choice, pick, by }
                });
            }
            RunEvent::GateWithdrawn { gate } => self.move_gate(&gate, |_| GateState::Withdrawn),

            RunEvent::AttemptStarted { key, attempt, class } => {
                self.last_attempt = attempt;
                self.outbox.attempt_started(&key);
                if is_status(&key) {
                    self.work.values_mut().for_each(|work| work.live.is_card_behind = false);
                }
                let work = self.work.entry(key).or_insert_with(|| Work::new(class, at));
                (work.state, work.predates_restore) = (WorkState::Running { attempt }, false);
            }
            RunEvent::AttemptQueued { key, place } => self.place(&key, Some(place)),
            RunEvent::AttemptRunning { key } => self.place(&key, None),
            RunEvent::AttemptSucceeded { key, .. } => {
                self.outbox.attempt_succeeded(&key);
                self.children.attempt_succeeded(&key);
                self.notifications.attempt_succeeded(&key);
                self.listening.work_ended(&key);
                self.work.remove(&key);
            }
            RunEvent::AttemptFailed { key, failure, retry_at: until, stalled, .. } => {
                let Some(work) = self.work.get_mut(&key) else { return };
                work.unsure |=
                    matches!(failure.kind, FailureKind::Unknown | FailureKind::Interrupted);
                work.tried = true;
                work.delayed |= until.since(at) >= LONG_PAUSE;
                let had_slot = std::mem::take(&mut work.has_slot);
                (work.place_in_line, work.unanswered, work.is_repeat) = (None, None, false);
                work.live = Default::default();
                // However often Tollgate is killed, quick work goes on unattended.
                if failure.kind == FailureKind::Interrupted {
                    work.resumptions += u32::from(had_slot);
                } else {
                    work.failures += 1;
                    work.trouble = Some(failure.message);
                }
                work.state = if stalled {
                    // With no pause asked for, a clock that is set back must not hold up Retry.
                    WorkState::Stalled { until: if until > at { until } else { Timestamp(0) } }
                } else {
                    WorkState::Waiting { until }
                };
            }
            RunEvent::RetryOrdered { key, at: until } => self.change(&key, |work| {
                work.state = WorkState::Stalled { until };
                work.revive();
            }),
            RunEvent::OutageMet { key, service } => self.change(&key, |work| {
                let times_met = work.outage.as_ref().map_or(0, |it| it.times_met) + 1;
                work.outage = Some(Outage { service, last_met: at, times_met });
            }),
            RunEvent::EditRepeated { key } => self.change(&key, |work| {
                *work = Work { is_repeat: true, ..Work::new(work.class, work.since) };
            }),
            RunEvent::RepairAsked { key, repair, .. } => self.change(&key, |work| {
                (work.state, work.repair) = (WorkState::Ready, Some(repair));
            }),
            RunEvent::WorkDropped { key } => {
                self.outbox.remove(&key);
                self.notifications.work_dropped(&key);
                self.listening.work_ended(&key);
                self.work.remove(&key);
            }

            RunEvent::MessageLost { key } => {
                self.outbox.lost(&key);
                self.work.remove(&key);
            }
            RunEvent::ThreadJoined { thread, has_status } => {
                self.outbox.move_into(thread, has_status)
            }
            RunEvent::NoticeAdded { text, attention } => {
                self.outbox.add(Content::Notice { text, attention });
            }
            RunEvent::NewsShown { text } => {
                self.outbox.show(&text);
                self.news = Some(text);
            }
            RunEvent::StatusRefreshed {} => self.outbox.status_changed(),

            RunEvent::Said { statement, has_files } => {
                if statement.is_addressed {
                    self.outbox.status_changed();
                }
                self.listening.add(statement, has_files, self.outbox.host_thread().is_some());
            }
            RunEvent::FilesRead { number, text, pictures } => {
                self.listening.add_files(number, &text, pictures)
            }
            RunEvent::Heard { through } => {
                self.listening.discussion.heard = through;
                self.outbox.status_changed();
            }
            RunEvent::NotDelivered {} => {
                self.listening.discussion.heard = self.discussion().statements().len() as u32
            }
            RunEvent::MessagePosted { key, posted, found } => {
                self.outbox.posted(&key, posted, found)
            }
        }
    }

    fn change(&mut self, key: &str, change: impl FnOnce(&mut Work)) {
        if let Some(work) = self.work.get_mut(key) {
            change(work);
        }
    }

    fn place(&mut self, key: &str, place: Option<u32>) {
        if let Some(work) = self.work.get_mut(key) {
            (work.place_in_line, work.has_slot) = (place, place.is_none());
            self.outbox.status_changed();
        }
    }

    fn gate_state(&mut self, name: &str) -> Option<&mut GateState> {
        self.gates.0.get_mut(name).map(|gate| &mut gate.state)
    }

    fn move_gate(&mut self, name: &str, to: impl FnOnce(&Gate) -> GateState) {
        let Some(gate) = self.gates.0.get_mut(name) else { return };
        gate.state = to(gate);
        self.outbox.gate_changed(gate);
        // However a failure's gate closes, its work is tried again for as long as it is pending.
        if !gate.stands()
            && let Some(work) = gate.failed_key().and_then(|key| self.work.get_mut(key))
        {
            work.outage = None;
            work.revive();
        }
    }
}
