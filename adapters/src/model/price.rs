//! What a call cost.

use serde_json::Value;
use tollgate_events::Money;
use tollgate_events::run::Usage;

/// US dollars for a million tokens, which is millionths of a dollar for one.
#[derive(Clone, Copy, Debug)]
pub struct Price {
    pub input: f64,
    pub cached_input: f64,
    pub output: f64,
}

pub(super) fn usage(model: &str, reported: &Value, price: Option<&Price>) -> Usage {
    let counts = reported["prompt_tokens"].as_u64().zip(reported["completion_tokens"].as_u64());
    let (input, output) = counts.unwrap_or_default();
    let cached =
        reported["prompt_tokens_details"]["cached_tokens"].as_u64().unwrap_or(0).min(input);
    let cost = price.filter(|_| counts.is_some()).map(|price| {
        let parts =
            [(input - cached, price.input), (cached, price.cached_input), (output, price.output)];
        Money(parts.iter().map(|(tokens, each)| *tokens as f64 * each).sum::<f64>().round() as u64)
    });
    Usage {
        model: model.into(),
        input_tokens: input,
        cached_tokens: cached,
        output_tokens: output,
        cost,
    }
}
