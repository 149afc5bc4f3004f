//! Redis or Valkey, between the host and its workers. Nothing here is the truth: the host's attempt
//! owns its job, and queues it again if Redis loses it.

mod channel;
mod cleanup;
mod connection;
mod doctor;
mod intake;
mod keys;
mod posting;
mod route;
mod stats;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use redis::{
    Client, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, RedisError, TlsCertificates,
};
use secrecy::{ExposeSecret, SecretString};
use tollgate_events::forge::Repo;
use tollgate_workflows::english;

pub(crate) use posting::{Host, JobEnd};
pub use stats::{Depth, JobInfo, Stats, WorkerInfo};
pub use worker::Worker;

use crate::network::Network;
use connection::Connection;
use keys::Keys;
use route::Route;

/// Of the work that asks for no label, and of a worker that is given none.
pub const DEFAULT_LABEL: &str = "default";
const GROUP: &str = "workers";
/// The fields of a job's key.
const ASSIGNMENT: &str = "assignment";
const BUNDLE: &str = "bundle";
const SETTINGS: &str = "settings";
const HOLDER: &str = "holder";

pub struct Options {
    pub url: String,
    pub password: Option<SecretString>,
    /// PEM, in place of the network's authorities.
    pub authority: Option<String>,
    pub network: Network,
    pub prefix: String,
    /// How long a worker or a host may be silent before it counts as dead.
    pub lease: Duration,
    /// A digest of the version, and of all in the config that bears on a job. A worker takes only
    /// jobs with its own.
    pub settings: String,
    /// By the repository's name.
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct Queue(Arc<Shared>);

struct Shared {
    configured: ConnectionInfo,
    /// To the slot of all keys but the dead letters'.
    route: Route,
    keys: Keys,
    options: Options,
}

/// The bundle is empty if no files go with it.
pub(crate) struct Payload<T> {
    pub(crate) header: T,
    pub(crate) bundle: Vec<u8>,
}

impl Queue {
    /// It connects only when it is used.
    pub fn new(options: Options) -> Result<Self, String> {
        let client = || {
            let mut target = options.url.as_str().into_connection_info()?;
            if let Some(password) = &options.password {
                let settings = target.redis_settings().clone();
                target = target.set_redis_settings(settings.set_password(password.expose_secret()));
            }
            let is_tls = matches!(target.addr(), ConnectionAddr::TcpTls { .. });
            let trusted =
                || options.authority.clone().or_else(|| options.network.authorities().bundle());
            let Some(pem) = is_tls.then(trusted).flatten() else { return Client::open(target) };
            let root_cert = Some(pem.into_bytes());
            Client::build_with_tls(target, TlsCertificates { client_tls: None, root_cert })
        };
        let client = client().map_err(|error| format!("[queue] cannot be used: {error}"))?;
        let configured = client.get_connection_info().clone();
        let (route, keys) =
            (Route::new(configured.clone()), Keys { prefix: options.prefix.clone() });
        Ok(Self(Arc::new(Shared { configured, route, keys, options })))
    }

    fn settings(&self) -> &str {
        &self.0.options.settings
    }

    fn connection(&self) -> Connection {
        Connection::new(self.0.route.clone())
    }

    /// For keys in another slot than the queue's own.
    fn separate_connection(&self) -> Connection {
        Connection::new(Route::new(self.0.configured.clone()))
    }

    fn keys(&self) -> &Keys {
        &self.0.keys
    }

    fn label_of(&self, repo: Option<&String>) -> &str {
        let label = repo.and_then(|repo| self.0.options.labels.get(Repo::name_in_config(repo)));
        label.map_or(DEFAULT_LABEL, String::as_str)
    }

    fn labels(&self) -> BTreeSet<&str> {
        self.0.options.labels.values().map(String::as_str).chain([DEFAULT_LABEL]).collect()
    }

    fn lease(&self) -> Duration {
        self.0.options.lease
    }

    /// How often leases are renewed, and so how soon a stop is noticed.
    fn heartbeat(&self) -> Duration {
        (self.lease() / 10).min(Duration::from_secs(1))
    }

    /// How long a blocking read waits while there is no work. Managed Redis bills by the command.
    fn idle_wait(&self) -> Duration {
        self.lease().min(Duration::from_mins(1))
    }

    /// Waits before another try. An outage is logged once.
    async fn pause_after(&self, error: &RedisError, has_warned: &mut bool) {
        if !std::mem::replace(has_warned, true) {
            tracing::warn!("{}", english(&self.explain(error)));
        }
        tokio::time::sleep(self.heartbeat()).await;
    }
}

fn millis(span: Duration) -> u64 {
    span.as_millis().try_into().unwrap_or(u64::MAX)
}

fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}
