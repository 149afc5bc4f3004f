//! What a service's refusal means for a retry, and what a person can do about it.

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use itertools::Itertools;
use secrecy::ExposeSecret;
use serde_json::Value;
use tollgate_workflows::effect::{Failure, Outage};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::{Text, text};

use super::{Answer, Client, pacing};
use crate::json::items;

/// As long as a person will wait for a rate limit to pass.
const MAX_SHORT_WAIT: Duration = Duration::from_secs(10);
const MAX_SAID_CHARS: usize = 300;

/// How one service differs from the others.
pub(crate) struct Service {
    pub(crate) name: fn() -> Text,
    /// The header that carries the token, in lower case, and what comes before it: "Bearer ".
    pub(crate) auth: (&'static str, &'static str),
    /// Where the token is from: "GITLAB_TOKEN".
    pub(crate) token_variable: &'static str,
    /// The [`setting`](crate::setup::setting) that holds the address.
    pub(crate) address_key: fn() -> Text,
    /// A sentence for each status that has a remedy. 401 and redirects have a usual one.
    pub(crate) remedies: fn(u16) -> Option<Text>,
    /// For what only the service's own words or headers tell. `None` leaves it to the status.
    pub(crate) meaning: fn(&Refusal) -> Option<Meaning>,
    /// For a rate limit that names no time. `None` leaves it to the dispatcher's back-off.
    pub(crate) default_retry_after: Option<Duration>,
    /// The time for one exchange, where an attempt has more in order to wait out a rate limit.
    pub(crate) timeout: Option<Duration>,
    pub(crate) follows_redirects: bool,
    /// The remedy for an answer that is over the limit.
    pub(crate) if_too_large: Option<fn() -> Text>,
}

/// What the service answered in place of doing its work.
pub(crate) struct Refusal {
    /// 200 if the error is only in the body.
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    /// Null unless it is JSON.
    pub(crate) body: Value,
    /// The reason in the body.
    pub(crate) said: String,
}

pub(crate) enum Meaning {
    RateLimit,
    /// The service has failed, and may have acted all the same.
    Failed(Option<Outage>),
    /// Asking again would not help. It holds the remedy.
    Refused(Text, Option<Outage>),
}

#[derive(Debug)]
pub(crate) struct Refused {
    /// Of a refusal that asking again would not change.
    pub(crate) status: Option<u16>,
    /// The service's own reason, for telling refusals apart. It is empty if there was no answer.
    pub(crate) said: String,
    pub(crate) failure: Failure,
}

impl Service {
    pub(crate) const USUAL: Self = Self {
        name: Text::default,
        auth: ("authorization", "Bearer "),
        token_variable: "",
        address_key: Text::default,
        remedies: |_| None,
        meaning: |_| None,
        default_retry_after: Some(Duration::from_mins(1)),
        timeout: None,
        follows_redirects: false,
        if_too_large: None,
    };

    fn usual_meaning(&self, refusal: &Refusal) -> Meaning {
        let (Self { token_variable, address_key, remedies, .. }, status) = (self, refusal.status);
        let outage = matches!(status, 401 | 502..=504).then_some(Outage::Access);
        let remedy = match (status, remedies(status)) {
            (429, _) => return Meaning::RateLimit,
            (403, _) if refusal.retry_after().is_some() => return Meaning::RateLimit,
            (408 | 500.., _) => return Meaning::Failed(outage),
            (_, Some(remedy)) => remedy,
            (300..=399, _) => text!(network_moved, setting = address_key()),
            (401, _) => text!(network_renew_token, variable = *token_variable),
            (407, _) => text!(network_proxy_wants_login),
            _ => Text::default(),
        };
        Meaning::Refused(remedy, outage)
    }
}

impl Meaning {
    pub(crate) fn with_remedy(remedy: Text) -> Self {
        Self::Refused(remedy, None)
    }
}

impl Refusal {
    pub(crate) fn of(answer: &Answer) -> Self {
        let body = serde_json::from_slice(&answer.bytes).unwrap_or_default();
        Self::new(answer.status.as_u16(), answer.headers.clone(), body)
    }

    pub(crate) fn new(status: u16, headers: HeaderMap, body: Value) -> Self {
        // Gemini puts its error in a list.
        let body = body.get(0).filter(|it| it.is_object()).cloned().unwrap_or(body);
        let keys = ["message", "error_description", "error", "err", "detail"];
        let reason = keys.iter().find_map(|key| body.get(key)).unwrap_or(&body);
        let details = items(&body["errors"]).iter();
        let details = details.filter_map(|it| it["message"].as_str().or(it.as_str()));
        let reason = words(reason.get("message").unwrap_or(reason));
        let said = [reason.as_str()].into_iter().chain(details).join(": ");
        let said = said.trim_start_matches(&status.to_string()).trim().to_owned();
        Self { status, headers, body, said }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn retry_after(&self) -> Option<Duration> {
        let seconds = self.header("retry-after").and_then(|seconds| seconds.parse().ok());
        let stated = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        stated.or_else(|| pacing::until_reset(&self.headers))
    }
}

impl Client {
    pub(crate) fn refused(&self, doing: &Text, refusal: &Refusal) -> Refused {
        let meaning = (self.service.meaning)(refusal);
        let (service, reason, status) = (self.name(), self.reason(refusal), refusal.status);
        let retry_after = refusal.retry_after();
        let failure = match meaning.unwrap_or_else(|| self.service.usual_meaning(refusal)) {
            Meaning::RateLimit => {
                let message = text!(network_rate_limited, service, doing, reason);
                Failure::rate_limited(message, retry_after.or(self.service.default_retry_after))
            }
            Meaning::Failed(outage) => {
                let message = text!(network_failed, service, doing, reason);
                Failure { outage, retry_after, ..Failure::unknown(message) }
            }
            Meaning::Refused(remedy, outage) => {
                let message = match outage {
                    // Its words would quote a part of the key.
                    Some(Outage::Key) => text!(network_key_refused, service, status),
                    _ => text!(network_refused, service, doing, reason),
                };
                let is_forbidden = status == 403;
                Failure { outage, is_forbidden, ..Failure::permanent(message.and(remedy)) }
            }
        };
        let status = failure.is_permanent().then_some(status);
        Refused { status, said: self.without_token(&refusal.said), failure }
    }

    fn without_token(&self, said: &str) -> String {
        let hide = |secret: &str| said.replace(secret, "[the token]");
        self.secret.as_ref().map_or(said.into(), |it| hide(it.expose_secret()))
    }

    fn reason(&self, Refusal { status, said, .. }: &Refusal) -> String {
        let said = self.without_token(said);
        let usual = StatusCode::from_u16(*status).ok().and_then(|it| it.canonical_reason());
        match (status, clip(&said, MAX_SAID_CHARS)) {
            (_, said) if said.is_empty() => {
                format!("{status} {}", usual.unwrap_or_default()).trim().into()
            }
            (200, said) => said,
            (_, said) => format!("{status} {said}"),
        }
    }
}

/// A reason may be a text, a list, or a list for each field.
fn words(reason: &Value) -> String {
    match reason {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(words).join(", "),
        Value::Object(fields) => {
            fields.iter().map(|(key, it)| format!("{key}: {}", words(it))).join("; ")
        }
        other => other.to_string(),
    }
}

/// `None` in place of these refusals.
pub(crate) fn unless<T>(
    statuses: &[u16],
    result: Result<T, Refused>,
) -> Result<Option<T>, Failure> {
    match result {
        Err(Refused { status: Some(status), .. }) if statuses.contains(&status) => Ok(None),
        result => Ok(Some(result?)),
    }
}

/// For a call that somebody is waiting for: a long wait ends it, and says when to ask again.
pub(crate) fn fail_if_long_wait(failure: Failure) -> Failure {
    let Some(wait) = failure.retry_after.filter(|wait| *wait > MAX_SHORT_WAIT) else {
        return failure;
    };
    let advice = match wait.as_secs() {
        count @ ..120 => text!(network_ask_in_seconds, count),
        seconds @ ..7_200 => text!(network_ask_in_minutes, count = seconds.div_ceil(60)),
        seconds @ ..172_800 => text!(network_ask_in_hours, count = seconds.div_ceil(3_600)),
        seconds => text!(network_ask_in_days, count = seconds.div_ceil(86_400)),
    };
    Failure::permanent(failure.message.and(advice))
}

/// For a call that names no project, so that whatever stops it but a rate limit stops all.
pub(crate) fn as_ping<T>(answer: Result<T, Failure>) -> Result<(), Failure> {
    match answer {
        Err(failure) if failure.retry_after.is_none() => Err(failure.because_of(Outage::Access)),
        answer => answer.map(drop),
    }
}

impl From<Failure> for Refused {
    fn from(failure: Failure) -> Self {
        Self { status: None, said: String::new(), failure }
    }
}

impl From<Refused> for Failure {
    fn from(refused: Refused) -> Self {
        refused.failure
    }
}

pub(crate) fn has_any(words: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| words.contains(phrase))
}
