//! Keeps the chat in step with work that is under way: the line under the thread, which the log knows
//! nothing of, and the status card, which is edited at a pace that the chat allows.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use tollgate_core::effect::{Job, ShowStatus};
use tollgate_core::{CorePolicy, Instance};

use super::runner::{Runner, Spawned};
use crate::workflow_actor::Request;

/// Both leave a few of the ten seconds that the chat may be behind to the sandbox and the call.
const BETWEEN_EDITS: Duration = Duration::from_secs(5);
const BETWEEN_LINES: Duration = Duration::from_secs(3);
const RENEW_BEFORE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Presence {
    /// Its task outlives the actor, so that it can remove the line.
    line: Option<watch::Sender<Option<ShowStatus>>>,
    /// It waits for the card's turn.
    refresh: Option<Spawned>,
    next_refresh: Option<Instant>,
}

impl Presence {
    pub(super) fn follow(
        &mut self,
        instance: &dyn Instance,
        runner: &Runner,
        policy: &dyn CorePolicy,
    ) {
        let wanted = instance.thread_status(policy);
        match &self.line {
            Some(line) => {
                line.send_if_modified(|shown| std::mem::replace(shown, wanted.clone()) != wanted);
            }
            None if wanted.is_some() => {
                let (line, changes) = watch::channel(wanted);
                actix::spawn(show_line(runner.clone(), changes));
                self.line = Some(line);
            }
            None => {}
        }
        if !instance.is_card_behind() {
            self.refresh = None;
        } else if self.refresh.is_none() {
            let (dispatcher, at) = (runner.dispatcher.clone(), self.next_refresh);
            self.refresh = Some(runner.spawn(async move {
                sleep_until(at.unwrap_or_else(Instant::now)).await;
                dispatcher.edits.take_turn().await;
                Request::RefreshDue
            }));
        }
    }

    pub(super) fn waits(&self) -> bool {
        self.refresh.is_some()
    }

    pub(super) fn note_refresh(&mut self) {
        (self.refresh, self.next_refresh) = (None, Some(Instant::now() + BETWEEN_EDITS));
    }
}

/// A call that fails is not repeated: the next change, or the chat's own time-out, puts it right.
async fn show_line(runner: Runner, mut changes: watch::Receiver<Option<ShowStatus>>) {
    let show = async |call: ShowStatus| {
        let (key, marker) = ("status".to_owned(), format!("{}/status", runner.workflow));
        runner.dispatcher.run(runner.reporter(key, 0, true), Job::new(call, marker)).await;
    };
    let (mut shown, mut is_open) = (None::<ShowStatus>, true);
    loop {
        let wanted = changes.borrow_and_update().clone().filter(|_| is_open);
        let removal = shown.take().map(|it| ShowStatus { text: String::new(), ..it });
        if let Some(call) = wanted.clone().or(removal) {
            show(call).await;
        }
        if !is_open {
            return;
        }
        shown = wanted;
        let next_line = Instant::now() + BETWEEN_LINES;
        let renew_in =
            if shown.is_some() { ShowStatus::LASTS - RENEW_BEFORE } else { Duration::MAX };
        is_open = !matches!(timeout(renew_in, changes.changed()).await, Ok(Err(_)));
        if shown.is_some() && is_open {
            // A removal does not wait.
            let removed = changes.wait_for(Option::is_none);
            let _ = timeout_at(next_line, removed).await;
        }
    }
}
