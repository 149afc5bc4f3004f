//! Reading the `usage` of an answer.

use serde_json::Value;
use tollgate_events::Money;
use tollgate_events::run::EstimateReason;

/// English takes about four bytes a token. Code and Korean take fewer.
const BYTES_IN_A_TOKEN: usize = 3;

/// No token is in two of the counts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tokens {
    pub(crate) fresh: u64,
    pub(crate) cached: u64,
    pub(crate) written: u64,
    /// To Anthropic's cache for an hour, which costs twice the price of input.
    pub(crate) written_for_long: u64,
    pub(crate) output: u64,
    /// What the provider says that it has charged.
    pub(crate) reported_cost: Option<Money>,
    /// Why the counts are not all the provider's.
    pub(crate) estimated: Option<EstimateReason>,
}

impl Tokens {
    /// For an answer that has no counts.
    pub(crate) fn from_sizes(request_bytes: usize, answer_bytes: usize) -> Self {
        let [fresh, output] =
            [request_bytes, answer_bytes].map(|it| it.div_ceil(BYTES_IN_A_TOKEN) as u64);
        Self { fresh, output, estimated: Some(EstimateReason::NoUsage), ..Self::default() }
    }

    /// From chat completions or responses, where the input includes what was cached.
    pub(crate) fn of_openai(usage: &Value) -> Option<Self> {
        let either = |a: &str, b: &str| usage.get(a).or(usage.get(b)).unwrap_or(&Value::Null);
        let input = either("prompt_tokens", "input_tokens").as_u64()?;
        let output = either("completion_tokens", "output_tokens").as_u64()?;
        let details = either("prompt_tokens_details", "input_tokens_details");
        let cached = count(&details["cached_tokens"]).min(input);
        let written = count(&details["cache_write_tokens"]).min(input - cached);
        Self {
            fresh: input - cached - written,
            cached,
            written,
            // A server may count its reasoning in the total alone.
            output: output.max(count(&usage["total_tokens"]).saturating_sub(input)),
            reported_cost: reported_cost(usage),
            ..Self::default()
        }
        .if_counted()
    }

    pub(crate) fn of_anthropic(usage: &Value) -> Option<Self> {
        let written = count(&usage["cache_creation_input_tokens"]);
        let for_long = count(&usage["cache_creation"]["ephemeral_1h_input_tokens"]).min(written);
        Self {
            fresh: usage["input_tokens"].as_u64()?,
            cached: count(&usage["cache_read_input_tokens"]),
            written: written - for_long,
            written_for_long: for_long,
            output: count(&usage["output_tokens"]),
            reported_cost: reported_cost(usage),
            estimated: None,
        }
        .if_counted()
    }

    /// The input includes what was cached, and thoughts are paid as output.
    pub(crate) fn of_gemini(usage: &Value) -> Option<Self> {
        let input = usage["promptTokenCount"].as_u64()?;
        let cached = count(&usage["cachedContentTokenCount"]).min(input);
        let output = count(&usage["candidatesTokenCount"])
            .saturating_add(count(&usage["thoughtsTokenCount"]));
        Self { fresh: input - cached, cached, output, ..Self::default() }.if_counted()
    }

    pub(super) fn input(&self) -> u64 {
        [self.cached, self.written, self.written_for_long]
            .into_iter()
            .fold(self.fresh, u64::saturating_add)
    }

    /// Every call has some input, so a zero comes from a server that does not count.
    fn if_counted(self) -> Option<Self> {
        (self.input() > 0 || self.reported_cost.is_some()).then_some(self)
    }
}

/// OpenRouter's `cost`, in dollars.
fn reported_cost(usage: &Value) -> Option<Money> {
    let dollars = |value: &Value| value.as_f64().filter(|dollars| *dollars >= 0.0);
    let cost = dollars(&usage["cost"])?;
    let total = match usage["is_byok"].as_bool() {
        // With the team's own key for the model, `cost` is only OpenRouter's fee.
        Some(true) => cost + dollars(&usage["cost_details"]["upstream_inference_cost"])?,
        Some(false) => cost,
        // Another gateway's zero may mean that it does not know the price either.
        None => Some(cost).filter(|cost| *cost > 0.0)?,
    };
    Some(Money((total * 1e6).round() as u64))
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}
