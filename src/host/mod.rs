//! Only one process can have the log open. That one is the host: it runs the engine and serves a
//! socket in the data folder, and every command works through that socket, the host's own too.

mod client;
mod heartbeat;
mod identity;
mod log;
mod protocol;
mod server;
mod socket;
mod space;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use tokio::signal::ctrl_c;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};
use tollgate_actors::{Adapters, Scope};
use tollgate_events::log::{LogError, MirroredStore};
use tollgate_projections::Follower;

pub(crate) use client::Client;
use heartbeat::Heartbeat;
pub(crate) use log::{OpenLog, open_log, open_throwaway_log};
pub(crate) use protocol::{About, Ask, Listing, refusal_in};
pub(crate) use space::Space;

use crate::config::Config;
use crate::wiring::{self, Engine};

/// How long a lock may be held by a process that does not answer: it may be starting or stopping.
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
const LOCK_POLL: Duration = Duration::from_millis(25);
const FAILURE_POLL: Duration = Duration::from_secs(1);
/// For the creates that are under way at a clean shutdown.
const GRACE: Duration = Duration::from_secs(20);
const STOPPED_WHILE_FULL: &str = "Stopped while waiting for room on the disk.";

pub(crate) struct Host {
    pub(crate) engine: Engine,
    pub(crate) follower: Arc<Follower>,
    pub(crate) store: Arc<MirroredStore>,
    /// How many repairs a person at its terminal has been told of. `serve` has no such person.
    repairs_told: Option<usize>,
    failure: oneshot::Receiver<LogError>,
    _heartbeat: Option<Heartbeat>,
}

impl Host {
    /// For `serve`, which shares the data folder with no other host.
    pub(crate) async fn for_service(config: &Config, adapters: Adapters) -> Result<Self> {
        let (space, mut terminate) = (Space::of(config), signal(SignalKind::terminate())?);
        tokio::select! {
            biased;
            () = space.until_log_can_open() => {}
            _ = terminate.recv() => bail!(STOPPED_WHILE_FULL),
            _ = ctrl_c() => bail!(STOPPED_WHILE_FULL),
        }
        let deadline = Instant::now() + LOCK_TIMEOUT;
        loop {
            if let Some(log) = open_log(config)? {
                return Self::start(config, log, adapters, Scope::Everything);
            }
            let holder = client::about(&config.data).await;
            if holder.as_ref().is_some_and(|holder| holder.serving) || Instant::now() > deadline {
                return Err(locked(config, holder));
            }
            sleep(LOCK_POLL).await;
        }
    }

    fn start(config: &Config, log: OpenLog, adapters: Adapters, scope: Scope) -> Result<Self> {
        let repairs_told = (scope != Scope::Everything).then(|| log.warn());
        log.start_maintenance(config)?;
        let OpenLog { writer, store } = log;
        let about = About {
            version: env!("CARGO_PKG_VERSION").into(),
            pid: std::process::id(),
            serving: scope == Scope::Everything,
            runs_work: scope != Scope::Nothing,
            models: adapters.model.as_ref().map(|_| config.model_addresses()).unwrap_or_default(),
            forges: adapters
                .forges
                .keys()
                .filter_map(|&kind| Some((kind, config.api_url(kind)?.into())))
                .collect(),
            repos: config.policy.repos.iter().map(|policy| policy.repo.clone()).collect(),
        };
        let listener = socket::bind(&config.data)
            .with_context(|| format!("No socket can be made in {}", config.data.display()))?;
        let (engine, failure) = wiring::engine(config, writer, adapters, scope)?;
        let follower = Arc::new(wiring::follower(config, engine.clone()));
        let server = server::Server::new(engine.clone(), follower.clone(), store.clone(), about);
        tokio::spawn(server.accept(listener));
        let _heartbeat = (scope == Scope::Everything).then(|| Heartbeat::start(&config.data));
        Ok(Self { engine, follower, store, repairs_told, failure, _heartbeat })
    }

    /// Returns only if the log can no longer be written.
    pub(crate) async fn failure(&mut self) -> anyhow::Error {
        // The writer may be idle while a reader or a check meets what cannot be repaired.
        let cause = loop {
            if let Some(error) = self.store.failure() {
                break error.to_string();
            }
            if let Ok(failed) = timeout(FAILURE_POLL, &mut self.failure).await {
                break failed.map_or("the log's writer has stopped".into(), |it| it.to_string());
            }
        };
        anyhow!("Stopping, since {cause}. Repair the disk, and start Tollgate again.")
    }

    pub(crate) async fn close(&self) {
        self.engine.close(GRACE).await;
    }
}

impl Drop for Host {
    /// The process is about to end, and with it the thread that would sync the mirror.
    fn drop(&mut self) {
        self.store.sync_mirror();
        if let Some(told) = self.repairs_told {
            log::warn_of_repairs(&self.store, told);
        }
    }
}

fn locked(config: &Config, holder: Option<About>) -> anyhow::Error {
    let holder = match holder {
        Some(About { serving: true, pid, .. }) => {
            format!("another `tollgate serve` (process {pid})")
        }
        Some(About { pid, .. }) => format!("a tollgate command in a terminal (process {pid})"),
        None => "a process that does not answer, which may be suspended".into(),
    };
    anyhow!(
        "The data folder {} is locked by {holder}. Stop that, or use another folder with --data.",
        config.data.display()
    )
}
