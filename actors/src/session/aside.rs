//! A workflow that cannot be replayed, or whose turns keep going wrong, is set aside so that all
//! others go on. It can be tried again, or cancelled.

use tollgate_core::{Input, Refusal, text};
use tollgate_events::log::{Append, IndexEntries};
use tollgate_events::run::{Person, Realm, RunEvent, Status};
use tollgate_events::{Cause, Family, Record, Source};

use super::Session;
use crate::Rejection;
use crate::engine::unreadable;
use crate::journal::Write;
use crate::workflow_actor::Taken;

/// How many turns of one topic may go wrong in a row before the workflow is set aside.
const MAX_STRIKES: u32 = 3;

/// Strikes are counted for each, since turns that work come between those that do not: a poll whose
/// result cannot be stored is started again each time.
pub(super) fn topic(input: Option<&Input>) -> String {
    match input {
        Some(Input::Report(report) | Input::Polled(report)) => format!("result of {}", report.key),
        Some(Input::Progress { key, .. }) => format!("progress of {key}"),
        Some(Input::Wake) | None => "waking".into(),
        Some(_) => "input".into(),
    }
}

impl Session {
    pub(super) async fn strike(&mut self, cause: &str) -> Rejection {
        self.state = None;
        let strikes = self.strikes.entry(self.topic.clone()).or_default();
        *strikes += 1;
        if *strikes < MAX_STRIKES {
            tracing::error!("A turn was thrown away: {cause}");
            self.shared.backlog.notify_one();
            return Refusal::invalid(text!(runtime_turn_failed, cause)).into();
        }
        self.put_aside(cause).await
    }

    /// A workflow that is set aside must not keep a person from starting another. It is
    /// marked as having work, so that every start of Tollgate tries it again and reports it.
    pub(super) async fn put_aside(&mut self, cause: &str) -> Rejection {
        let log = self.shared.journal.log();
        if matches!(log.recipient(&self.forced_cancel_key()), Ok(Some(_))) {
            return Refusal::Ended(Status::Cancelled).into();
        }
        let rejection = Rejection::SetAside { workflow: self.workflow, cause: cause.into() };
        tracing::error!("{rejection}");
        self.shared.set_aside().insert(self.workflow, rejection.clone());
        if let Ok(Some((seq, before))) = log.head(self.workflow) {
            let index_entries = IndexEntries {
                claims: Vec::new(),
                has_work: true,
                deadline: None,
                ..before.clone()
            };
            if index_entries != before {
                let _ = self.reindex(seq, index_entries).await;
            }
        }
        rejection
    }

    /// Gives it another try. Returns whether it was set aside.
    pub(super) fn take_back(&mut self) -> bool {
        let was_aside = self.shared.set_aside().remove(&self.workflow).is_some();
        if was_aside {
            self.strikes.clear();
        }
        was_aside
    }

    /// By the workflow's own rules if they can be run. If not, nobody can tell who is entitled, so
    /// only the operator or a parent ends it.
    pub(super) async fn cancel(
        &mut self,
        input: Input,
        idempotency_key: Option<String>,
    ) -> Result<Taken, Rejection> {
        let (source, aside) = (input.source(), self.shared.set_aside().remove(&self.workflow));
        let before = self.strikes.clone();
        let taken = self.take(Some(input), idempotency_key).await;
        let is_broken = matches!(taken, Err(Rejection::SetAside { .. }))
            || (aside.is_some() && taken.is_err() && self.strikes != before);
        match (source, aside) {
            (Source::Person(by), _)
                if is_broken && matches!(by.realm, Realm::Terminal | Realm::System) =>
            {
                return self.force_cancel(by).await;
            }
            (_, Some(aside)) if taken.is_err() => {
                self.shared.set_aside().insert(self.workflow, aside);
            }
            (_, Some(_)) => self.strikes.clear(),
            (_, None) => {}
        }
        taken
    }

    /// Appends its ending without asking its rules, which therefore clean nothing up.
    async fn force_cancel(&mut self, by: Person) -> Result<Taken, Rejection> {
        let (workflow, log) = (self.workflow, self.shared.journal.log());
        let (seq, index_entries) =
            log.head(workflow).map_err(unreadable)?.ok_or(Refusal::NoSuchWorkflow)?;
        let readable = log.readable_history(workflow).map_err(unreadable)?;
        let events = readable.iter().flat_map(|record| &record.events);
        let title = events.rev().find_map(|stored| match RunEvent::decode(stored) {
            Ok(Some(RunEvent::Progressed { title, .. })) => Some(title),
            _ => None,
        });
        let (title, step) = (title.unwrap_or_default(), text!(step_set_aside));
        let events = [
            RunEvent::Cancelled { by: by.clone() },
            RunEvent::Progressed { title, step, status: Status::Cancelled },
        ];
        let record = Record {
            workflow,
            kind: readable.first().map(|record| record.kind.clone()).unwrap_or_default(),
            seq: seq.next(),
            at: self.shared.clock.now(),
            cause: Cause {
                source: Source::Person(by),
                idempotency_key: Some(self.forced_cancel_key()),
            },
            events: events.iter().map(Family::encode).collect(),
            attachments: Vec::new(),
        };
        let index_entries =
            IndexEntries { charges: index_entries.charges, ..IndexEntries::default() };
        let append = Append { record, index_entries, attachments: Vec::new() };
        let verdict = self.shared.journal.write(Write::Append(Box::new(append))).await?;
        verdict
            .map_err(|it| Refusal::invalid(text!(runtime_turn_failed, cause = it.to_string())))?;
        self.shared.set_aside().remove(&workflow);
        self.state = None;
        self.strikes.clear();
        Ok(Taken::Now)
    }

    fn forced_cancel_key(&self) -> String {
        format!("cancel/{}", self.workflow)
    }
}
