//! What is known about one piece of work between its first attempt and its success.

use std::fmt;
use std::time::Duration;

use serde::Serialize;
use tollgate_events::run::{Class, Repair, Usage};
use tollgate_events::{Text, Timestamp};

use super::outages::Outage;
use crate::live::LiveProgress;

/// A pause from which people are told why nothing happens.
pub(super) const LONG_PAUSE: Duration = Duration::from_secs(25);

#[derive(Debug, Serialize)]
pub(super) struct Work {
    pub(super) class: Class,
    pub(super) state: WorkState,
    pub(super) since: Timestamp,
    pub(super) failures: u32,
    /// Some attempt may have worked without our hearing of it.
    pub(super) unsure: bool,
    /// Some attempt has failed. Even a refusal can come after the service has acted.
    pub(super) tried: bool,
    /// People have been told that it has to wait.
    pub(super) delayed: bool,
    /// These three are for slow work only.
    pub(super) place_in_line: Option<u32>,
    pub(super) has_slot: bool,
    pub(super) resumptions: u32,
    pub(super) trouble: Option<Text>,
    pub(super) repair: Option<Repair>,
    /// Set while its failure's gate stands, if it is tried again without a person.
    pub(super) outage: Option<Outage>,
    /// What its running call is charged as if no answer comes.
    pub(super) unanswered: Option<Usage>,
    /// It is an edit that is made once more, after an earlier one has had the time to land.
    pub(super) is_repeat: bool,
    /// Its next attempt may have been made in the time that a restore has lost.
    pub(super) predates_restore: bool,
    #[serde(skip)]
    pub(super) live: Unlogged,
}

/// No event has this, so a replay starts without it, and no rule may read it.
#[derive(Default)]
pub(super) struct Unlogged {
    pub(super) progress: Option<LiveProgress>,
    pub(super) is_card_behind: bool,
}

/// A replayed state is compared with the live one by its debug form.
impl fmt::Debug for Unlogged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unlogged").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum WorkState {
    Ready,
    Running {
        attempt: u32,
    },
    Waiting {
        until: Timestamp,
    },
    /// Waits for a person. Even then it does not start before `until`.
    Stalled {
        until: Timestamp,
    },
}

impl Work {
    pub(super) fn new(class: Class, since: Timestamp) -> Self {
        let state = WorkState::Ready;
        Self {
            class,
            state,
            since,
            failures: 0,
            unsure: false,
            tried: false,
            delayed: false,
            place_in_line: None,
            has_slot: false,
            resumptions: 0,
            trouble: None,
            repair: None,
            outage: None,
            unanswered: None,
            is_repeat: false,
            predates_restore: false,
            live: Unlogged::default(),
        }
    }

    pub(super) fn attempt(&self) -> Option<u32> {
        match self.state {
            WorkState::Running { attempt } => Some(attempt),
            _ => None,
        }
    }

    pub(super) fn is_active(&self) -> bool {
        matches!(self.state, WorkState::Ready | WorkState::Running { .. })
    }

    pub(super) fn is_stalled(&self) -> bool {
        matches!(self.state, WorkState::Stalled { .. })
    }

    pub(super) fn is_due(&self, now: Timestamp) -> bool {
        match self.state {
            WorkState::Ready => true,
            WorkState::Waiting { until } => until <= now,
            WorkState::Running { .. } | WorkState::Stalled { .. } => false,
        }
    }

    /// Something may have been created, and we have to find out even if nobody wants it now.
    pub(super) fn must_settle(&self) -> bool {
        self.class == Class::Findable && (self.unsure || self.attempt().is_some())
    }

    /// Its attempt may have begun, and must not be made again unasked.
    pub(super) fn is_spent(&self) -> bool {
        self.class == Class::Once && self.place_in_line.is_none()
    }

    /// Gives stalled work a fresh set of tries.
    pub(super) fn revive(&mut self) {
        if let WorkState::Stalled { until } = self.state {
            self.state = WorkState::Waiting { until };
            (self.failures, self.resumptions, self.trouble, self.repair) = (0, 0, None, None);
        }
    }
}
