//! What a workflow's actor does with a request: decide, evolve, append, wait for the disk,
//! reply, dispatch. A state that may differ from the log is thrown away and replayed.

mod aside;
mod jobs;
mod maintenance;
mod polls;
mod presence;
mod runner;
mod state;

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use tollgate_core::card::View;
use tollgate_core::{Input, Refusal, TurnContext};
use tollgate_events::log::Conflict;
use tollgate_events::run::Place;
use tollgate_events::{Cause, Source, WorkflowId};

use jobs::Jobs;
use polls::Polls;
use presence::Presence;
pub(crate) use runner::Runner;
use state::State;

use crate::Rejection;
use crate::journal::Write;
use crate::shared::Shared;
use crate::workflow_actor::{Reply, Request, Taken};

pub(crate) struct Session {
    workflow: WorkflowId,
    shared: Arc<Shared>,
    /// `None` until it is replayed.
    state: Option<State>,
    runner: Runner,
    jobs: Jobs,
    polls: Polls,
    presence: Presence,
    watchers: Vec<Reply<View>>,
    /// How many turns in a row have gone wrong, for each [`aside::topic`].
    strikes: BTreeMap<String, u32>,
    /// Of the turn in hand.
    topic: String,
}

impl Session {
    pub(crate) fn new(shared: Arc<Shared>, runner: Runner) -> Self {
        let (state, jobs, polls, presence, watchers, strikes, topic) = Default::default();
        Self {
            workflow: runner.workflow,
            shared,
            state,
            runner,
            jobs,
            polls,
            presence,
            watchers,
            strikes,
            topic,
        }
    }

    /// One that has gone wrong stays in memory, so that its strikes add up.
    pub(crate) fn is_idle(&self) -> bool {
        self.jobs.is_empty()
            && self.polls.is_empty()
            && !self.presence.waits()
            && self.watchers.is_empty()
            && self.strikes.is_empty()
    }

    pub(crate) async fn serve(&mut self, request: Request) {
        match request {
            // What the log shows as running here was cut off by a crash, and has to count as that.
            Request::Input { input: Input::Closing, reply, .. } if self.jobs.is_empty() => {
                drop(reply.send(Ok(Taken::Now)))
            }
            Request::Input { input, idempotency_key, room, reply } => {
                let is_nudge = matches!(input, Input::Nudge);
                let taken = match input {
                    Input::Retry(_) if self.take_back() => {
                        self.take(Some(Input::Wake), idempotency_key).await
                    }
                    _ if input.is_cancel() => self.cancel(input, idempotency_key).await,
                    _ => self.take(Some(input), idempotency_key).await,
                };
                if is_nudge {
                    self.polls.nudge(&self.runner);
                }
                let _ = reply.send(taken);
                drop(room);
            }
            Request::InputAndView { input, idempotency_key, template, _room, reply } => {
                drop(reply.send(self.take_and_view(input, idempotency_key, template).await))
            }
            Request::Read(reader) => {
                let ready = self.take(None, None).await;
                reader(ready.and_then(|_| Ok(&*self.loaded()?.instance)));
            }
            Request::Settled(reply) => match self.take(Some(Input::Wake), None).await {
                Ok(_) => self.watchers.push(reply),
                Err(rejection) => drop(reply.send(Err(rejection))),
            },
            Request::Remove { cutoff, reply } => {
                drop(reply.send(self.remove_if_over(cutoff).await))
            }
            Request::RefreshDue => {
                self.presence.note_refresh();
                let _ = self.take(Some(Input::Refresh), None).await;
            }
            Request::PollDue(number) => self.read_poll(number).await,
            Request::Polled(number, report) => self.take_poll(number, report).await,
            Request::Report(report, _slot) => {
                let attempt = report.attempt;
                let taken = self.take(Some(Input::Report(report)), None).await;
                self.jobs.forget(attempt);
                if taken.is_err() {
                    self.state = None;
                    self.shared.backlog.notify_one();
                }
            }
        }
        self.tell_watchers();
    }

    async fn take_and_view(
        &mut self,
        input: Input,
        idempotency_key: String,
        template: String,
    ) -> Result<(Taken, Option<View>), Rejection> {
        if !matches!(input, Input::Start(_)) {
            self.take(None, None).await?;
            self.view()
                .filter(|it| it.template == Some(template))
                .ok_or(Refusal::NoSuchWorkflow)?;
        }
        Ok((self.take(Some(input), Some(idempotency_key)).await?, self.view()))
    }

    /// Catches up with the past, then takes the input, if any. A panic stops here.
    async fn take(
        &mut self,
        input: Option<Input>,
        idempotency_key: Option<String>,
    ) -> Result<Taken, Rejection> {
        if let Some(rejection) = self.shared.set_aside().get(&self.workflow) {
            return Err(rejection.clone());
        }
        self.topic = aside::topic(input.as_ref());
        let turn = async {
            self.catch_up(input.as_ref()).await?;
            let taken = match input {
                Some(input) => self.step(input, idempotency_key).await?,
                None => Taken::Now,
            };
            self.strikes.remove(&self.topic);
            Ok(taken)
        };
        match AssertUnwindSafe(turn).catch_unwind().await {
            Ok(taken) => taken,
            Err(_) => Err(self.strike("Tollgate hit a bug while running it").await),
        }
    }

    /// Replays, closes the attempts that an earlier process left open, and fires what is due, so
    /// that an input never meets a gate that should have expired.
    async fn catch_up(&mut self, input: Option<&Input>) -> Result<(), Rejection> {
        if self.state.is_none() {
            let starting =
                if let Some(Input::Start(start)) = input { Some(&*start.kind) } else { None };
            let (state, stored) = match State::replay(&self.shared, self.workflow, starting) {
                Ok(state) => state.ok_or(Refusal::NoSuchWorkflow)?,
                Err(damage) => return Err(self.put_aside(&damage.to_string()).await),
            };
            // It has been set aside, or another release derived other index entries.
            if stored != state.index_entries {
                self.reindex(state.seq, state.index_entries.clone()).await?;
            }
            self.jobs.adopt(&*self.state.insert(state).instance);
        }
        if self.shared.runs(self.loaded()?.instance.place()) {
            while let Some(report) = self.jobs.next_orphan() {
                self.step(Input::Report(report), None).await?;
            }
        }
        let due =
            self.loaded()?.index_entries.deadline.is_some_and(|at| at <= self.shared.clock.now());
        if due && !matches!(input, Some(Input::Wake)) {
            self.step(Input::Wake, None).await?;
        }
        Ok(())
    }

    async fn step(
        &mut self,
        input: Input,
        idempotency_key: Option<String>,
    ) -> Result<Taken, Rejection> {
        let shared = self.shared.clone();
        let state = self.state.as_mut().ok_or(Refusal::NoSuchWorkflow)?;
        let place: Option<&Place> = match &input {
            Input::Start(start) => Some(&start.origin.place),
            _ => state.instance.place(),
        };
        let has_room = !self.jobs.is_empty() || shared.working.count() < shared.tuning.max_working;
        let may_start = has_room && shared.runs(place);
        // A store that cannot be read fails the append that follows.
        let ledger = &|account: &str| shared.journal.log().spent(account).unwrap_or_default();
        let holder = &|claim: &str| shared.journal.log().holder(claim).unwrap_or_default();
        let addressee = &|name: &str| shared.journal.log().addressee(name).unwrap_or_default();
        let (now, policy, restored_at) =
            (shared.clock.now(), &*shared.policy, shared.restored_at());
        let is_chat_busy = self.runner.dispatcher.edits.is_scarce();
        let turn = TurnContext {
            now,
            policy,
            may_start,
            is_chat_busy,
            ledger,
            holder,
            addressee,
            restored_at,
        };
        let from_outside = !matches!(
            input,
            Input::Report(_)
                | Input::Polled(_)
                | Input::Progress { .. }
                | Input::Wake
                | Input::Recheck(_)
                | Input::Refresh
                | Input::Closing
        );
        let cause = Cause { source: input.source(), idempotency_key };

        let decision = state.instance.handle(input, &turn)?;
        if !decision.events.is_empty() {
            let append = state.advance(self.workflow, turn.now, cause, decision);
            let names = append.record.events.iter().map(|event| event.name.as_str());
            match &append.record.cause.source {
                Source::Person(by) => {
                    tracing::info!(by = by.id, "{}", Vec::from_iter(names).join(" "))
                }
                _ => tracing::debug!("{}", Vec::from_iter(names).join(" ")),
            }
            let verdict = shared
                .journal
                .write(Write::Append(Box::new(append)))
                .await
                .inspect_err(|_| self.state = None)?;
            if let Err(conflict) = verdict {
                return self.on_conflict(conflict, from_outside).await;
            }
        }

        let state = self.state.as_ref().ok_or(Refusal::NoSuchWorkflow)?;
        self.jobs.follow(&*state.instance, &self.runner, &shared);
        if may_start {
            self.presence.follow(&*state.instance, &self.runner, policy);
        }
        if !has_room && state.index_entries.has_work {
            shared.backlog.notify_one();
        }
        // One that is past although the workflow had no room waits for the timer's next round.
        if let Some(deadline) =
            state.index_entries.deadline.filter(|at| may_start || *at > turn.now)
        {
            shared.alarm.no_later_than(deadline);
        }
        self.follow_polls();
        Ok(Taken::Now)
    }

    async fn on_conflict(
        &mut self,
        conflict: Conflict,
        from_outside: bool,
    ) -> Result<Taken, Rejection> {
        self.state = None;
        match conflict {
            Conflict::DuplicateKey(taker) => Ok(Taken::Before(taker)),
            Conflict::Claimed(holder) if from_outside => Err(Rejection::Claimed(holder)),
            Conflict::TooLarge if from_outside => Err(Rejection::TooLarge),
            conflict => Err(self.strike(&conflict.to_string()).await),
        }
    }

    fn loaded(&self) -> Result<&State, Rejection> {
        Ok(self.state.as_ref().ok_or(Refusal::NoSuchWorkflow)?)
    }

    fn view(&self) -> Option<View> {
        self.state.as_ref()?.instance.view(&*self.shared.policy)
    }

    fn tell_watchers(&mut self) {
        self.watchers.retain(|watcher| !watcher.is_closed());
        if !self.watchers.is_empty()
            && self.state.as_ref().is_some_and(|state| !state.index_entries.has_work)
            && !self.polls.any_due()
            && let Some(view) = self.view().filter(|view| !view.busy)
        {
            self.watchers.drain(..).for_each(|watcher| drop(watcher.send(Ok(view.clone()))));
        }
    }
}
