//! The names of the keys.
//!
//! A cluster allows a transaction only on keys of one hash slot. Other systems know the intake list
//! as `PREFIX:intake`, so all our own keys take that name as their hash tag, and so share its slot:
//! `PREFIX:{PREFIX:intake}:NAME`. They start with the prefix too, because an ACL may allow no others.
//!
//! | `NAME` | Holds |
//! |---|---|
//! | `jobs:LABEL` | A stream of jobs' ids, with one consumer group |
//! | `job:ID` | The assignment, its bundle, and whose claim counts. It expires unless its host renews it |
//! | `job:ID:talk` | A stream of what workers say about the job, and the host's answers. It expires too |
//! | `workers`, `worker:NAME` | Who is there, and on what |
//! | `changes` | A stream whose newest entry tells the host to count again |
//! | `processing`, `ticket` | The task that is being taken in, and what tells it from an equal one |
//! | `probe`, `probe:*` | Nothing: they are written to see that Redis takes writes |
//!
//! The dead-letter list has a public name too, so it is in another slot.

pub(super) struct Keys {
    pub(super) prefix: String,
}

/// Where a task is kept from leaving the intake until it is in the log.
pub(super) struct Processing {
    pub(super) list: String,
    pub(super) ticket: String,
}

impl Keys {
    pub(super) fn intake(&self) -> String {
        format!("{}:intake", self.prefix)
    }

    pub(super) fn processing(&self) -> Processing {
        Processing { list: self.own("processing"), ticket: self.own("ticket") }
    }

    /// Release 0.1 used these names, and may have been stopped with a task there.
    pub(super) fn untagged_processing(&self) -> Processing {
        let intake = self.intake();
        Processing { list: format!("{intake}:processing"), ticket: format!("{intake}:ticket") }
    }

    pub(super) fn dead_letters(&self) -> String {
        format!("{}:dead", self.intake())
    }

    /// Holds the idempotency key of the newest dead letter, in the slot of their list.
    pub(super) fn last_dead_letter(&self) -> String {
        self.in_slot_of(&self.dead_letters(), "last")
    }

    pub(super) fn jobs(&self, label: &str) -> String {
        self.own(&format!("jobs:{label}"))
    }

    /// The job's own key, and that of its channel.
    pub(super) fn job(&self, id: &str) -> (String, String) {
        (self.own(&format!("job:{id}")), self.own(&format!("job:{id}:talk")))
    }

    pub(super) fn workers(&self) -> String {
        self.own("workers")
    }

    pub(super) fn worker(&self, name: &str) -> String {
        self.own(&format!("worker:{name}"))
    }

    pub(super) fn changes(&self) -> String {
        self.own("changes")
    }

    pub(super) fn own(&self, name: &str) -> String {
        self.in_slot_of(&self.intake(), name)
    }

    fn in_slot_of(&self, key: &str, name: &str) -> String {
        format!("{}:{{{key}}}:{name}", self.prefix)
    }
}
