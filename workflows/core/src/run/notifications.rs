//! The messages that a workflow has for its parent and for other workflows. They follow from its
//! events, and are sent one after another like any other work, so a crash loses none.

use std::collections::VecDeque;

use tollgate_events::run::Lineage;

use crate::effect::SendInput;
use crate::{Input, Notification, Recipient};

/// Followed by the number of the message.
const PREFIX: &str = "tell/";

#[derive(Debug, Default)]
pub(super) struct Notifications {
    unsent: VecDeque<Notification>,
    sent: u32,
}

pub(super) fn is_notification(key: &str) -> bool {
    key.starts_with(PREFIX)
}

impl Notifications {
    pub(super) fn add(&mut self, more: Vec<Notification>) {
        self.unsent.extend(more);
    }

    pub(super) fn pending(&self) -> Option<String> {
        self.unsent.front().map(|_| format!("{PREFIX}{}", self.sent))
    }

    pub(super) fn call(&self, lineage: &Lineage) -> Option<SendInput> {
        let Notification { to, message } = self.unsent.front()?;
        let to = match to {
            Recipient::Parent => *lineage.ancestors.last()?,
            Recipient::Workflow(id) => *id,
        };
        Some(SendInput { to, input: Box::new(Input::Message(message.clone())) })
    }

    pub(super) fn attempt_succeeded(&mut self, key: &str) {
        if is_notification(key) && self.unsent.pop_front().is_some() {
            self.sent += 1;
        }
    }

    /// A message that its receiver has refused does not hold up the next.
    pub(super) fn work_dropped(&mut self, key: &str) {
        if self.pending().as_deref() == Some(key) {
            self.attempt_succeeded(key);
        }
    }
}
