//! Why a model's server has refused a call, for Tollgate's own calls and for an agent's. Providers
//! agree on neither codes nor statuses: no credit is a 400, a 402, a 403 or a 429. So words count too.

use crate::json::text;
use crate::network::{Refusal, has_any};

const BAD_KEY: [&str; 4] =
    ["api key not valid", "valid api key", "api key expired", "invalid auth key"];
const NO_CREDIT: [&str; 10] = [
    "insufficient_quota",
    "billing_error",
    "credit balance",
    "spend_limit",
    "key limit exceeded",
    "api usage limits",
    "budget_exceeded",
    "budget has been exceeded",
    // Gemini says so of a model that the key's tier does not include.
    "limit: 0,",
    "limit: 0 ",
];
const ABOUT_A_MODEL: [&str; 3] = ["model", "deployment", "no endpoints found"];
const UNKNOWN: [&str; 5] =
    ["not found", "not exist", "invalid model", "not a valid model", "access"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RefusalCause {
    Key,
    Credit,
    Workspace,
    Address,
    Model,
    /// A rate limit, an overload, or a server that fails or cannot be reached.
    Busy,
    Other,
}

impl RefusalCause {
    pub(crate) fn of(refusal: &Refusal) -> Self {
        let words = words(refusal);
        let has = |phrases: &[&str]| has_any(&words, phrases);
        match refusal.status {
            _ if has(&["anthropic-workspace-id"]) => Self::Workspace,
            402 => Self::Credit,
            _ if has(&NO_CREDIT) => Self::Credit,
            401 if has(&["not allowed to access model"]) => Self::Model,
            401 => Self::Key,
            400 | 403 if has(&BAD_KEY) => Self::Key,
            429 if has(&["request too large"]) => Self::Other,
            404 if has(&ABOUT_A_MODEL) => Self::Model,
            400 | 403 if has(&ABOUT_A_MODEL) && has(&UNKNOWN) => Self::Model,
            200 | 300..=399 | 404 | 405 | 501 => Self::Address,
            408 | 429 | 500.. => Self::Busy,
            _ => Self::Other,
        }
    }

    /// No later call can work. After another refusal, Claude Code tries an older model or fewer features.
    pub(crate) fn is_final(self) -> bool {
        matches!(self, Self::Key | Self::Credit | Self::Workspace)
    }
}

/// The error's message and codes, in lower case and on one line.
pub(super) fn words(Refusal { body, said, .. }: &Refusal) -> String {
    let error = &body["error"];
    let codes = [&error["type"], &error["code"], &error["details"]["error_code"]].map(text);
    format!("{said} {}", codes.join(" ")).to_lowercase().replace('\n', " ")
}
