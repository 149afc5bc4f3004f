//! The one way out to other machines, beneath octocrab, slack-morphism, async-openai and the REST
//! clients. No adapter opens a connection or classifies a status by itself.
//!
//! - `Network` has what all connections share: the `authorities`, the `proxy_settings` and the pool.
//! - `proxy` opens the connections that are no single HTTP call.
//! - `Client` makes one exchange with one service, with `pacing` and `conditional` requests.
//! - `refusal` says what a status means for a retry, and `diagnosis` explains a failed connection.
//! - `rest` builds calls and reads lists page by page.

mod authorities;
mod client;
mod conditional;
mod diagnosis;
mod pacing;
mod proxy;
mod proxy_settings;
mod refusal;
mod rest;
#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rustls::ClientConfig;

pub use authorities::{Authorities, NoCertificate};
pub(crate) use client::{Answer, Client, Exchange, Size, read_body};
pub(crate) use diagnosis::causes;
pub(crate) use proxy::{Plain, Stream, is_loopback};
pub(crate) use proxy_settings::LOOPBACK;
use proxy_settings::ProxySettings;
pub(crate) use refusal::{
    Meaning, Refusal, Refused, Service, as_ping, fail_if_long_wait, has_any, unless,
};
pub(crate) use rest::{Call, PAGE_ITEMS, Rest, Transport, segment, within_page_limit};

const USER_AGENT: &str = concat!("tollgate/", env!("CARGO_PKG_VERSION"));
/// A firewall that drops packets would otherwise use up the whole time of an attempt.
const CONNECT_WITHIN: Duration = Duration::from_secs(20);

/// Clones share their connections, rate limits and cached answers.
#[derive(Clone)]
pub struct Network(Arc<Shared>);

struct Shared {
    authorities: Authorities,
    proxies: ProxySettings,
    /// Made at the first use, since many commands never leave this machine.
    tls: OnceLock<Arc<ClientConfig>>,
    http: OnceLock<reqwest::Client>,
    limits: pacing::RateLimits,
    cache: conditional::Cache,
}

impl Network {
    /// Uses the proxy that the environment names.
    pub fn new(authorities: Authorities) -> Self {
        Self::with(authorities, ProxySettings::read(|name| std::env::var(name).ok()))
    }

    /// Uses no proxy, and trusts the fakes.
    #[cfg(test)]
    pub(crate) fn for_tests() -> Self {
        let authorities = Authorities::with(tollgate_fakes::authority().pem());
        Self::with(authorities.expect("it is PEM"), ProxySettings::read(|_| None))
    }

    /// The same, by way of this proxy.
    #[cfg(test)]
    pub(crate) fn for_tests_behind(proxy: &tollgate_fakes::Proxy) -> Self {
        let proxies = ProxySettings::read(|name| (name == "HTTPS_PROXY").then(|| proxy.url()));
        Self::with(Self::for_tests().authorities().clone(), proxies)
    }

    fn with(authorities: Authorities, proxies: ProxySettings) -> Self {
        Self(Arc::new(Shared {
            authorities,
            proxies,
            tls: OnceLock::new(),
            http: OnceLock::new(),
            limits: pacing::RateLimits::default(),
            cache: conditional::Cache::default(),
        }))
    }

    pub(crate) fn authorities(&self) -> &Authorities {
        &self.0.authorities
    }

    pub(crate) fn tls(&self) -> Arc<ClientConfig> {
        self.0.tls.get_or_init(|| Arc::new(self.0.authorities.client_config())).clone()
    }

    /// For downloads and streams. A call to an API goes through a [`Client`].
    ///
    /// It follows no redirect. The library would leave a credential out on the way to another host,
    /// but put it back if that host redirected to itself.
    pub(crate) fn http(&self) -> &reqwest::Client {
        self.0.http.get_or_init(|| {
            let builder = reqwest::Client::builder()
                .tls_backend_preconfigured(ClientConfig::clone(&self.tls()))
                .user_agent(USER_AGENT)
                .connect_timeout(CONNECT_WITHIN)
                .redirect(reqwest::redirect::Policy::none())
                .retry(reqwest::retry::never());
            self.0.proxies.apply(builder).build().expect("the client's settings are valid")
        })
    }
}
