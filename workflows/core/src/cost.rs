//! How a cost is put into words when a part of it is an estimate or unknown.

use std::fmt;

use tollgate_events::run::EstimateReason;
use tollgate_events::{Money, Spent};
use tollgate_text::{Text, text};

/// What some calls have cost together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CostTotal {
    pub known: Money,
    pub estimated: Money,
    /// Some call has neither a known cost nor an estimate.
    pub has_unknown: bool,
}

impl CostTotal {
    /// `dollars` writes an amount.
    pub fn text(self, dollars: impl Fn(Money) -> String) -> String {
        let amount = self.known + self.estimated;
        let mark = if self.estimated > Money(0) { " (estimate)" } else { "" };
        match (amount, self.has_unknown) {
            (_, false) => format!("{}{mark}", dollars(amount)),
            (Money(0), true) => "unknown".into(),
            (_, true) => format!("{}{mark} + unknown", dollars(amount)),
        }
    }
}

impl fmt::Display for CostTotal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(|amount| amount.to_string()))
    }
}

pub fn spent_text(Spent { money, tokens }: Spent) -> Text {
    let dollars = Spent { money, tokens: 0 }.to_string();
    match (money.0, tokens) {
        (_, 0) => dollars.into(),
        (0, _) => text!(cost_tokens, tokens),
        _ => text!(cost_dollars_and_tokens, dollars, tokens),
    }
}

/// Says why a model's costs are estimates, and what to do. A call that was cut off needs no remedy.
pub fn estimate_advice(model: &str, reason: EstimateReason) -> Option<Text> {
    // A JSON string is also a TOML key.
    let (key, model) = (serde_json::Value::from(model), Text::code(model));
    let line = |input, output| {
        Text::code(format!("prices.{key} = {{ input = {input}, output = {output} }}"))
    };
    let why = match reason {
        EstimateReason::NoPrice => text!(cost_no_price, model, example = line(2, 10)),
        EstimateReason::NoUsage => text!(cost_no_usage, model),
        EstimateReason::CutOff => return None,
    };
    Some(why.and(text!(cost_if_free, example = line(0, 0))))
}
