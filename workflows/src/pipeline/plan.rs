//! A template after it has been checked. A run stores it as JSON, so it is a stored format: a field
//! that is added needs a default.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::pins::Pins;

/// A set of steps has to fit into [`Steps`].
pub(super) const MAX_STEPS: usize = 100;

/// One bit for each step, by its place in the plan.
pub(super) type Steps = u128;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Plan {
    pub(super) name: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) reducers: BTreeMap<String, Reducer>,
    /// How many tasks may have an effect under way at once.
    pub(super) parallel: usize,
    /// Each comes after those that it waits for, and otherwise they are as in the file.
    pub(super) steps: Vec<StepPlan>,
    /// What a gate of its caller has approved.
    #[serde(default, skip_serializing_if = "Pins::is_empty")]
    pub(super) pins: Pins,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct StepPlan {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) after: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) body: Option<String>,
    /// The body's or the terminal's keys, with their placeholders.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(super) params: Map<String, Value>,
    /// The key that it writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) save: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) retry: Option<Retry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) timeout_ms: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) continue_on_fail: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Trigger,
    #[default]
    Listen,
    Join,
    /// The first route whose condition holds is taken. The last has none.
    Router(Vec<Route>),
    ForEach {
        items: String,
        name: String,
        parallel: usize,
        max_items: usize,
    },
    Terminal,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Route {
    pub(super) when: Option<String>,
    pub(super) to: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Retry {
    /// After the first try.
    pub(super) times: u32,
    pub(super) delay_ms: u64,
    pub(super) exponential: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reducer {
    Override,
    Append,
    MergeLists,
    MergeMaps,
    Sum,
}

impl Plan {
    pub(super) fn place(&self, step: &str) -> Option<usize> {
        self.steps.iter().position(|it| it.name == step)
    }

    /// Every step that has to settle before this one runs.
    pub(super) fn ancestors(&self, step: usize) -> Steps {
        let mut found: Steps = 1 << step;
        for place in (0..=step).rev() {
            if found >> place & 1 == 1 {
                self.steps[place].after.iter().for_each(|before| found |= 1 << before);
            }
        }
        found & !(1 << step)
    }

    pub(super) fn comes_before(&self, earlier: usize, later: usize) -> bool {
        self.ancestors(later) >> earlier & 1 == 1
    }
}

impl StepPlan {
    pub(super) fn handles_failure(&self) -> bool {
        self.continue_on_fail || self.retry.is_some()
    }

    pub(super) fn timeout(&self) -> Option<Duration> {
        self.timeout_ms.map(Duration::from_millis)
    }
}

impl Retry {
    const MAX_PAUSE: Duration = Duration::from_hours(24);

    /// `None` once the tries are used up.
    pub(super) fn pause(self, earlier_failures: u32) -> Option<Duration> {
        let factor = if self.exponential {
            2u32.saturating_pow(earlier_failures)
        } else {
            earlier_failures + 1
        };
        let pause = Duration::from_millis(self.delay_ms).saturating_mul(factor);
        (earlier_failures < self.times).then_some(pause.min(Self::MAX_PAUSE))
    }
}
