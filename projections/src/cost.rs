//! Tokens and money, added up.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use tollgate_events::Money;
use tollgate_events::run::{RunEvent, Usage};
use tollgate_workflows::CostTotal;
use utoipa::ToSchema;

/// Money is in millionths of a US dollar.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cost {
    /// Null if the price of any call is unknown.
    pub micro_usd: Option<u64>,
    /// Of the calls whose price is known.
    pub known_micro_usd: u64,
    /// What the budget was charged for the other calls.
    pub estimated_micro_usd: u64,
    pub calls: u64,
    pub unpriced_calls: u64,
    /// Those of the unpriced calls that have an estimate.
    pub estimated_calls: u64,
    /// Includes the cached ones.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
}

impl Cost {
    /// What an event adds, with the key of its work and its model.
    pub(crate) fn of(event: &RunEvent) -> Option<(&str, &str, Self)> {
        match event {
            RunEvent::ModelCalled { key, usage, .. } | RunEvent::Spent { key, usage } => {
                Some((key, &usage.model, usage.into()))
            }
            RunEvent::CostEstimated { key, model, estimate } => {
                // The call itself has been counted from its usage.
                let estimated = Self { estimated_micro_usd: estimate.cost.0, ..Self::default() };
                Some((key, model, Self { estimated_calls: 1, ..estimated }))
            }
            _ => None,
        }
    }

    /// With the estimates.
    pub(crate) fn charged_micro_usd(&self) -> u64 {
        self.known_micro_usd.saturating_add(self.estimated_micro_usd)
    }

    pub(crate) fn unknown_calls(&self) -> u64 {
        self.unpriced_calls.saturating_sub(self.estimated_calls)
    }

    pub(crate) fn total(&self) -> CostTotal {
        CostTotal {
            known: Money(self.known_micro_usd),
            estimated: Money(self.estimated_micro_usd),
            has_unknown: self.unknown_calls() > 0,
        }
    }
}

impl Default for Cost {
    fn default() -> Self {
        Self {
            micro_usd: Some(0),
            known_micro_usd: 0,
            estimated_micro_usd: 0,
            calls: 0,
            unpriced_calls: 0,
            estimated_calls: 0,
            input_tokens: 0,
            cached_tokens: 0,
            output_tokens: 0,
        }
    }
}

impl From<&Usage> for Cost {
    fn from(usage: &Usage) -> Self {
        let micro_usd = usage.cost.map(|cost| cost.0);
        Self {
            micro_usd,
            known_micro_usd: micro_usd.unwrap_or(0),
            calls: 1,
            unpriced_calls: micro_usd.is_none().into(),
            input_tokens: usage.input_tokens,
            cached_tokens: usage.cached_tokens,
            output_tokens: usage.output_tokens,
            ..Self::default()
        }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, more: Self) {
        for (sum, more) in [
            (&mut self.known_micro_usd, more.known_micro_usd),
            (&mut self.estimated_micro_usd, more.estimated_micro_usd),
            (&mut self.estimated_calls, more.estimated_calls),
            (&mut self.calls, more.calls),
            (&mut self.unpriced_calls, more.unpriced_calls),
            (&mut self.input_tokens, more.input_tokens),
            (&mut self.cached_tokens, more.cached_tokens),
            (&mut self.output_tokens, more.output_tokens),
        ] {
            *sum = sum.saturating_add(more);
        }
        self.micro_usd = (self.unpriced_calls == 0).then_some(self.known_micro_usd);
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.total().fmt(f)
    }
}
