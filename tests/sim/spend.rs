//! What the model has really been asked, held against the daily cap and against the log.

use std::collections::{BTreeMap, BTreeSet};

use tollgate_actors::Engine;
use tollgate_events::run::{Estimate, EstimateReason, Usage};
use tollgate_events::{Money, Timestamp, WorkflowId};
use tollgate_workflows::effect::Job;
use tollgate_workflows::{Policy, account_of_day};

use crate::ports::SLOTS;
use crate::services::workflow_of;
use crate::world::{Process, World};

pub(crate) const TOKENS_IN_A_CALL: u64 = 2;

#[derive(Default)]
pub(crate) struct Spend {
    /// In tokens.
    pub(crate) daily_cap: u64,
    /// The calls of each day, without those that a person has allowed past the cap.
    capped: BTreeMap<u64, u64>,
    calls: u64,
    /// Someone has pressed "Go on" for these.
    pub(crate) allowed: BTreeSet<WorkflowId>,
    /// These were paused by the daily cap, and nobody has answered.
    pub(crate) left_until_midnight: BTreeSet<WorkflowId>,
}

pub(crate) fn usage() -> Usage {
    Usage {
        model: "sim".into(),
        input_tokens: 1,
        cached_tokens: 0,
        output_tokens: TOKENS_IN_A_CALL - 1,
        cost: None,
        estimate: Some(Estimate { cost: Money(1), reason: EstimateReason::CutOff }),
    }
}

impl World {
    pub(crate) fn charge(&mut self, job: &Job) {
        let (workflow, day) = (workflow_of(job), self.now().day());
        self.spend.calls += 1;
        if self.spend.allowed.contains(&workflow) {
            return;
        }
        if self.spend.left_until_midnight.remove(&workflow) {
            self.count("went on at midnight");
        }
        let today = self.spend.capped.entry(day).or_default();
        *today += 1;
        let calls = *today;
        if calls * TOKENS_IN_A_CALL >= self.spend.daily_cap {
            self.count("call at the daily cap");
        }
        // The model and the agents each have their slots, and one of those is this call's.
        let in_flight = 2 * SLOTS as u64;
        if calls.saturating_sub(in_flight) * TOKENS_IN_A_CALL >= self.spend.daily_cap {
            self.violate(format!("the daily cap is passed only by calls in flight: {calls} calls"));
        }
    }
}

pub(crate) fn every_call_is_charged(process: &Process, engine: &Engine<Policy>) {
    let now = process.world().now();
    let days = [now.0 - 86_400_000, now.0, now.0 + 86_400_000].map(Timestamp);
    let charged: u64 =
        days.iter().map(|day| engine.log().spent(&account_of_day(*day)).unwrap().tokens).sum();
    let mut world = process.world();
    let made = world.spend.calls * TOKENS_IN_A_CALL;
    if charged < made {
        world.violate(format!("every call is charged: {charged} tokens of {made}"));
    }
}
