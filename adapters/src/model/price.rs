//! What a call cost.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use tollgate_events::Money;
use tollgate_events::run::Usage;

/// US dollars for a million tokens, which is millionths of a dollar for one.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub cached_input: f64,
    /// `None` if it costs the same as other input.
    pub cache_write: Option<f64>,
    pub output: f64,
}

/// The operator's prices, over the built-in ones.
#[derive(Clone, Debug, Default)]
pub struct Prices(pub BTreeMap<String, Price>);

/// No token is in two of these.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tokens {
    pub(crate) fresh: u64,
    pub(crate) cached: u64,
    pub(crate) written: u64,
    /// To Anthropic's cache for an hour, which costs twice the price of input.
    pub(crate) written_for_long: u64,
    pub(crate) output: u64,
}

impl Prices {
    /// A dated snapshot without a price of its own has its model's.
    pub(crate) fn of(&self, model: &str) -> Option<Price> {
        static BUILT_IN: LazyLock<BTreeMap<String, Price>> = LazyLock::new(|| {
            toml::from_str(include_str!("prices.toml")).expect("the table is valid")
        });
        static DATE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new("-20[0-9]{2}-?[0-9]{2}-?[0-9]{2}$").expect("the pattern is valid")
        });
        let undated = DATE.replace(model, "");
        [&self.0, &BUILT_IN]
            .iter()
            .find_map(|table| table.get(model).or(table.get(&*undated)))
            .copied()
    }

    pub(crate) fn usage(&self, model: &str, counted: Option<Tokens>) -> Usage {
        let Tokens { fresh, cached, written, written_for_long, output } =
            counted.unwrap_or_default();
        let cost = counted.and(self.of(model)).map(|price| {
            let parts = [
                (fresh, price.input),
                (cached, price.cached_input),
                (written, price.cache_write.unwrap_or(price.input)),
                (written_for_long, 2.0 * price.input),
                (output, price.output),
            ];
            Money(parts.iter().map(|(tokens, each)| *tokens as f64 * each).sum::<f64>().round()
                as u64)
        });
        Usage {
            model: model.into(),
            input_tokens: [cached, written, written_for_long]
                .into_iter()
                .fold(fresh, u64::saturating_add),
            cached_tokens: cached,
            output_tokens: output,
            cost,
        }
    }
}

impl Tokens {
    /// From chat completions or responses, where the input includes what was cached.
    pub(crate) fn of_openai(usage: &Value) -> Option<Self> {
        let either = |a: &str, b: &str| usage.get(a).or(usage.get(b)).unwrap_or(&Value::Null);
        let input = either("prompt_tokens", "input_tokens").as_u64()?;
        let output = either("completion_tokens", "output_tokens").as_u64()?;
        let details = either("prompt_tokens_details", "input_tokens_details");
        let cached = count(&details["cached_tokens"]).min(input);
        let written = count(&details["cache_write_tokens"]).min(input - cached);
        Some(Self { fresh: input - cached - written, cached, written, written_for_long: 0, output })
    }

    pub(crate) fn of_anthropic(usage: &Value) -> Option<Self> {
        let written = count(&usage["cache_creation_input_tokens"]);
        let for_long = count(&usage["cache_creation"]["ephemeral_1h_input_tokens"]).min(written);
        Some(Self {
            fresh: usage["input_tokens"].as_u64()?,
            cached: count(&usage["cache_read_input_tokens"]),
            written: written - for_long,
            written_for_long: for_long,
            output: count(&usage["output_tokens"]),
        })
    }
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_price_is_the_operators_or_else_built_in_and_never_guessed() {
        let own = Price { input: 7.0, cached_input: 7.0, cache_write: None, output: 7.0 };
        let prices = Prices([("gpt-5".into(), own)].into());
        let input = |model| prices.of(model).map(|price| price.input);
        assert_eq!([input("gpt-5"), input("gpt-5-2025-08-07")], [Some(7.0); 2]);
        assert_eq!(
            [input("gpt-5-mini"), input("claude-haiku-4-5-20251001")],
            [Some(0.25), Some(1.0)]
        );
        assert_eq!(input("gpt-5-pro"), None);
        assert_eq!(prices.usage("gpt-5-pro", Some(Tokens::default())).cost, None);
        assert_eq!(prices.usage("gpt-5", None).cost, None);
    }

    #[test]
    fn each_kind_of_token_has_its_own_price() {
        let reported = json!({
            "input_tokens": 1, "cache_read_input_tokens": 10, "cache_creation_input_tokens": 1_100,
            "cache_creation": { "ephemeral_1h_input_tokens": 1_000 }, "output_tokens": 10_000,
        });
        let usage = Prices::default().usage("claude-opus-5", Tokens::of_anthropic(&reported));
        assert_eq!(usage.cost, Some(Money(5 + 5 + 625 + 10_000 + 250_000)));
        assert_eq!((usage.input_tokens, usage.cached_tokens), (1_111, 10));
    }
}
