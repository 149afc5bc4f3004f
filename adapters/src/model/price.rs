//! What a call cost. A call whose cost cannot be known gets an estimate, so that none is free.

#[cfg(test)]
mod tests;
mod tokens;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use tollgate_events::Money;
use tollgate_events::run::{Estimate, EstimateReason, Usage};
use tollgate_workflows::markdown::compile;
use tollgate_workflows::{english, estimate_advice};

pub(crate) use tokens::Tokens;

/// For a model without a price. No built-in price is higher.
const CAUTIOUS: Price =
    Price { input: 10.0, cached_input: 1.0, cache_write: Some(12.5), output: 50.0 };

/// The sizes of request and answer that are assumed when a caller knows neither.
const ASSUMED_BYTES: (usize, usize) = (64 << 10, 8 << 10);

static BUILT_IN: LazyLock<BTreeMap<String, Listed>> =
    LazyLock::new(|| toml::from_str(include_str!("prices.toml")).expect("the table is valid"));

/// US dollars for a million tokens, which is millionths of a dollar for one.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Price {
    pub input: f64,
    pub cached_input: f64,
    /// `None` if it costs the same as other input.
    pub cache_write: Option<f64>,
    pub output: f64,
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Listed {
    #[serde(flatten)]
    price: Price,
    long_prompt: Option<LongPrompt>,
}

/// A call with more input than this costs `factor` times as much.
#[derive(Clone, Copy, Deserialize)]
struct LongPrompt {
    above_tokens: u64,
    factor: f64,
}

/// The operator's prices, over the built-in ones.
#[derive(Clone, Debug, Default)]
pub struct Prices(pub BTreeMap<String, Price>);

impl Prices {
    pub(crate) fn of(&self, model: &str) -> Option<Listed> {
        let own = find(&self.0, model).map(|price| Listed { price, long_prompt: None });
        own.or_else(|| find(&BUILT_IN, model))
    }

    /// The cost is the one that the provider reports, or else that of the model's price.
    pub(crate) fn usage(&self, model: &str, counted: Option<Tokens>) -> Usage {
        let tokens = counted.unwrap_or(Tokens::from_sizes(ASSUMED_BYTES.0, ASSUMED_BYTES.1));
        let estimate = |cost: Money, reason| Some(Estimate { cost: cost.max(Money(1)), reason });
        let priced = self.of(model).map(|listed| (listed.cost(&tokens), listed.price.is_free()));
        let (cost, estimate) = match (tokens.reported_cost, priced, tokens.estimated) {
            (Some(cost), ..) | (None, Some((cost, true)), _) | (None, Some((cost, _)), None) => {
                (Some(cost), None)
            }
            (None, Some((cost, false)), Some(reason)) => (None, estimate(cost, reason)),
            (None, None, _) => {
                let cautious = Listed { price: CAUTIOUS, long_prompt: None };
                (None, estimate(cautious.cost(&tokens), EstimateReason::NoPrice))
            }
        };
        Usage {
            model: model.into(),
            input_tokens: tokens.input(),
            cached_tokens: tokens.cached,
            output_tokens: tokens.output,
            cost,
            estimate,
        }
    }

    /// For a call of which only the request is known.
    pub(crate) fn unanswered(&self, model: &str, request_bytes: usize, max_output: u32) -> Usage {
        let tokens = Tokens::from_sizes(request_bytes, ASSUMED_BYTES.1);
        let (output, estimated) =
            (tokens.output.min(max_output.into()), Some(EstimateReason::CutOff));
        self.usage(model, Some(Tokens { output, estimated, ..tokens }))
    }

    /// `doctor`'s warning about a call whose cost was an estimate, with the remedy.
    pub fn advice(usage: &Usage) -> Option<String> {
        estimate_advice(&usage.model, usage.estimate?.reason).map(|advice| english(&advice))
    }
}

impl Price {
    fn is_free(&self) -> bool {
        [self.input, self.cached_input, self.cache_write.unwrap_or(0.0), self.output] == [0.0; 4]
    }
}

impl Listed {
    fn cost(&self, tokens: &Tokens) -> Money {
        let price = self.price;
        let parts = [
            (tokens.fresh, price.input),
            (tokens.cached, price.cached_input),
            (tokens.written, price.cache_write.unwrap_or(price.input)),
            (tokens.written_for_long, 2.0 * price.input),
            (tokens.output, price.output),
        ];
        let long_prompt = self.long_prompt.filter(|it| tokens.input() > it.above_tokens);
        let sum: f64 = parts.iter().map(|(tokens, each)| *tokens as f64 * each).sum();
        Money((sum * long_prompt.map_or(1.0, |it| it.factor)).round() as u64)
    }
}

/// Tries the name as it is, then without a snapshot's date, then without a gateway's prefix such
/// as `anthropic/`. Gateways also write dots for dashes, so the two count as the same.
fn find<T: Copy>(table: &BTreeMap<String, T>, model: &str) -> Option<T> {
    static DATE: LazyLock<Regex> = LazyLock::new(|| compile("[-@]20[0-9]{2}-?[0-9]{2}-?[0-9]{2}$"));
    let spelling = |name: &str| name.to_lowercase().replace('.', "-");
    let look_up = |name: &str| {
        let wanted = spelling(name);
        let similar = || table.iter().find(|(key, _)| spelling(key) == wanted).map(|it| it.1);
        table.get(name).or_else(similar).copied()
    };
    let bare = model.rsplit('/').next().unwrap_or(model);
    [model, bare]
        .into_iter()
        .find_map(|name| look_up(name).or_else(|| look_up(&DATE.replace(name, ""))))
}
