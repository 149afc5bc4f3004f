//! What a service's refusal means for a retry, and what a person can do about it.

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use secrecy::ExposeSecret;
use serde_json::Value;
use tollgate_workflows::effect::{Failure, Outage};
use tollgate_workflows::markdown::clip;

use super::{Answer, Client, pacing};
use crate::json::items;

/// As long as a person will wait for a rate limit to pass.
const SHORT_REST: Duration = Duration::from_secs(10);
const MAX_SAID_CHARS: usize = 300;

/// How one service differs from the others.
pub(crate) struct Service {
    pub(crate) name: &'static str,
    /// The header that carries the token, in lower case, and what comes before it: "Bearer ".
    pub(crate) auth: (&'static str, &'static str),
    /// Where the token is from: "GITLAB_TOKEN".
    pub(crate) token_variable: &'static str,
    /// Where the address is from: "`api_url` under [gitlab]".
    pub(crate) address_key: &'static str,
    /// A sentence for each status that has a cure. 401 and redirects have a usual one.
    pub(crate) cures: &'static [(u16, &'static str)],
    /// For what only the service's own words or headers tell. `None` leaves it to the status.
    pub(crate) meaning: fn(&Refusal) -> Option<Meaning>,
    /// For a rate limit that names no time. `None` leaves it to the dispatcher's back-off.
    pub(crate) unstated_rest: Option<Duration>,
    /// The time for one exchange, where an attempt has more in order to wait out a rate limit.
    pub(crate) patience: Option<Duration>,
    pub(crate) follows_redirects: bool,
    /// The cure for an answer that is over the limit.
    pub(crate) if_too_large: Option<&'static str>,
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
    /// Asking again would not help. It holds the cure.
    Refused(String, Option<Outage>),
}

#[derive(Debug)]
pub(crate) struct Refused {
    /// Of a refusal that asking again would not change.
    pub(crate) status: Option<u16>,
    pub(crate) failure: Failure,
}

impl Service {
    pub(crate) const USUAL: Self = Self {
        name: "",
        auth: ("authorization", "Bearer "),
        token_variable: "",
        address_key: "",
        cures: &[],
        meaning: |_| None,
        unstated_rest: Some(Duration::from_mins(1)),
        patience: None,
        follows_redirects: false,
        if_too_large: None,
    };

    fn usual_meaning(&self, refusal: &Refusal) -> Meaning {
        let (Self { token_variable, address_key, cures, .. }, status) = (self, refusal.status);
        let outage = matches!(status, 401 | 502..=504).then_some(Outage::Access);
        let cure = match (status, cures.iter().find(|(of, _)| *of == status)) {
            (429, _) => return Meaning::RateLimit,
            (403, _) if refusal.stated_rest().is_some() => return Meaning::RateLimit,
            (408 | 500.., _) => return Meaning::Failed(outage),
            (_, Some((_, cure))) => (*cure).into(),
            (300..=399, _) => format!("It has moved: check its name, and {address_key}."),
            (401, _) => format!("Renew {token_variable}, and restart Tollgate."),
            (407, _) => "The proxy wants a name and password. Put them in HTTP_PROXY.".into(),
            _ => String::new(),
        };
        Meaning::Refused(cure, outage)
    }
}

impl Meaning {
    pub(crate) fn cured_by(cure: impl Into<String>) -> Self {
        Self::Refused(cure.into(), None)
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
        let said = Vec::from_iter([reason.as_str()].into_iter().chain(details)).join(": ");
        let said = said.trim_start_matches(&status.to_string()).trim().to_owned();
        Self { status, headers, body, said }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn stated_rest(&self) -> Option<Duration> {
        let seconds = self.header("retry-after").and_then(|seconds| seconds.parse().ok());
        let stated = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        stated.or_else(|| pacing::until_reset(&self.headers))
    }
}

impl Client {
    pub(crate) fn refused(&self, doing: &str, refusal: &Refusal) -> Refused {
        let (service, name, status) = (self.service, self.service.name, refusal.status);
        let rest = refusal.stated_rest();
        match (service.meaning)(refusal).unwrap_or_else(|| service.usual_meaning(refusal)) {
            Meaning::RateLimit => {
                let doing = format!("{doing} ({})", self.reason(refusal));
                self.rate_limited(&doing, rest.or(service.unstated_rest)).into()
            }
            Meaning::Failed(outage) => {
                let message = format!("{name} failed to {doing} ({}).", self.reason(refusal));
                Failure { outage, retry_after: rest, ..Failure::unknown(message) }.into()
            }
            Meaning::Refused(cure, outage) => {
                let message = match outage {
                    // Its words would quote a part of the key.
                    Some(Outage::Key) => format!("{name} refused the key ({status}). {cure}"),
                    _ => format!("{name} refused to {doing} ({}). {cure}", self.reason(refusal)),
                };
                let is_forbidden = status == 403;
                let failure =
                    Failure { outage, is_forbidden, ..Failure::permanent(message.trim()) };
                Refused { status: Some(status), failure }
            }
        }
    }

    pub(super) fn rate_limited(&self, doing: &str, rest: Option<Duration>) -> Failure {
        let name = self.service.name;
        Failure::rate_limited(format!("{name}'s rate limit stopped the attempt to {doing}."), rest)
    }

    fn reason(&self, Refusal { status, said, .. }: &Refusal) -> String {
        let hide = |secret: &str| said.replace(secret, "[the token]");
        let said = self.secret.as_ref().map_or(said.clone(), |it| hide(it.expose_secret()));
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
        Value::Array(items) => Vec::from_iter(items.iter().map(words)).join(", "),
        Value::Object(fields) => {
            Vec::from_iter(fields.iter().map(|(key, it)| format!("{key}: {}", words(it))))
                .join("; ")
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

/// For a call that somebody is waiting for: a long rest ends it, and says when to ask again.
pub(crate) fn impatient(failure: Failure) -> Failure {
    let Some(rest) = failure.retry_after.filter(|rest| *rest > SHORT_REST) else { return failure };
    let (count, unit) = match rest.as_secs() {
        seconds @ ..120 => (seconds, "seconds"),
        seconds @ ..7_200 => (seconds.div_ceil(60), "minutes"),
        seconds @ ..172_800 => (seconds.div_ceil(3_600), "hours"),
        seconds => (seconds.div_ceil(86_400), "days"),
    };
    Failure::permanent(format!("{failure} Ask again in {count} {unit}."))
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
        Self { status: None, failure }
    }
}

impl From<Refused> for Failure {
    fn from(refused: Refused) -> Self {
        refused.failure
    }
}
