//! When the forges' tokens expire, for `doctor` and for `serve`'s warning.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tollgate_adapters::registry;
use tollgate_adapters::workspace::GitCredential;
use tollgate_events::Timestamp;
use tollgate_workflows::{Text, text};

use crate::config::Config;

const NOTICE: Duration = Duration::from_hours(7 * 24);

pub(crate) struct Expiry {
    pub(crate) variable: &'static str,
    at: Timestamp,
}

impl Expiry {
    /// `None` until its last week.
    pub(crate) fn warning(&self, now: Timestamp) -> Option<Text> {
        let variable = self.variable;
        let when = match self.at.since(now) {
            left if left > NOTICE => return None,
            Duration::ZERO => text!(alert_token_expired, variable),
            left if left < Duration::from_hours(24) => text!(alert_token_expires_today, variable),
            left => text!(alert_token_expires, variable, days = left.as_secs() / 86_400 + 1),
        };
        Some(when.and(text!(alert_token_renew)))
    }
}

/// Each credential is paired with the variable that holds its token.
pub(crate) struct Tokens(Vec<(&'static str, Arc<dyn GitCredential>)>);

impl Tokens {
    pub(crate) fn of(config: &Config) -> Result<Self> {
        let mut tokens = Vec::new();
        for (kind, server) in registry::hosted_forges() {
            let credential = config.connect(kind)?.and_then(|it| it.credential);
            tokens.extend(credential.map(|it| (server.token_variable, it)));
        }
        Ok(Self(tokens))
    }

    /// A forge that does not answer, or a token that never expires, is left out.
    pub(crate) async fn expiries(&self) -> Vec<Expiry> {
        let mut expiries = Vec::new();
        for (variable, credential) in &self.0 {
            if let Ok(Some(at)) = credential.token_expiry().await {
                let at = Timestamp(at.as_millisecond().max(0).unsigned_abs());
                expiries.push(Expiry { variable, at });
            }
        }
        expiries
    }
}
