//! A command's end of the socket. Where there is no host, or another command that was the host
//! goes away, it becomes one.

use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::time::{Instant, sleep, timeout};
use tollgate_actors::{Adapters, Scope};
use tollgate_events::WorkflowId;
use tollgate_events::log::DataFolder;
use tollgate_workflows::Arrival;
use uuid::Uuid;

use super::protocol::{About, Ask, Frame, Problem};
use super::{Host, LOCK_POLL, LOCK_TIMEOUT, locked, open_log, socket};
use crate::config::Config;
use crate::output::usage;
use crate::wiring;

/// A host that takes longer to say who it is has been suspended.
const ABOUT_TIMEOUT: Duration = Duration::from_secs(5);
const RESTART_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Client<'a> {
    config: &'a Config,
    /// What it runs if it becomes the host.
    scope: Scope,
    host: Option<Host>,
    /// Then it never takes the log: that would lock a restarting `serve` out, and do its work here.
    follows_serve: bool,
}

impl<'a> Client<'a> {
    pub(crate) fn new(config: &'a Config, scope: Scope) -> Self {
        Self { config, scope, host: None, follows_serve: false }
    }

    /// For a command whose success on a folder that it has just made would mislead.
    pub(crate) fn require_log(&self) -> Result<()> {
        if !DataFolder::has_log(&self.config.data, self.config.mirror_dir()) {
            bail!(
                "There is no log in {}. Name the data folder with --data.",
                self.config.data.display()
            );
        }
        Ok(())
    }

    pub(crate) fn is_host(&self) -> bool {
        self.host.is_some()
    }

    /// Finds the host or becomes it.
    pub(crate) async fn about(&mut self) -> Result<About> {
        let limit = if self.follows_serve { RESTART_TIMEOUT } else { LOCK_TIMEOUT };
        let deadline = Instant::now() + limit;
        loop {
            match about(&self.config.data).await {
                Some(About { version, pid, .. }) if version != env!("CARGO_PKG_VERSION") => {
                    bail!(
                        "Tollgate {version} (process {pid}) has the data folder open. Restart it, or use that version."
                    );
                }
                Some(about) => {
                    self.follows_serve |= about.serving && self.scope != Scope::Nothing;
                    return Ok(about);
                }
                None if self.follows_serve && Instant::now() > deadline => {
                    bail!("`serve` has stopped, and nothing is lost. Go on with `tollgate resume`.")
                }
                None if self.follows_serve => {
                    sleep(LOCK_POLL).await;
                    continue;
                }
                None if Instant::now() > deadline => return Err(locked(self.config, None)),
                None => {}
            }
            match open_log(self.config)? {
                Some(log) => {
                    let runs_work = self.scope != Scope::Nothing;
                    let adapters =
                        if runs_work { wiring::adapters(self.config) } else { Adapters::default() };
                    self.host = Some(Host::start(self.config, log, adapters, self.scope)?);
                    return about(&self.config.data).await.ok_or_else(|| locked(self.config, None));
                }
                None => sleep(LOCK_POLL).await,
            }
        }
    }

    /// [`refusal_in`](super::refusal_in) finds a refusal in the error.
    pub(crate) async fn ask<T: DeserializeOwned>(&mut self, ask: &Ask) -> Result<T> {
        self.ask_for_parts(ask, &mut |_| Ok(())).await
    }

    pub(crate) async fn ask_for_parts<T: DeserializeOwned>(
        &mut self,
        ask: &Ask,
        take: &mut dyn FnMut(Value) -> io::Result<()>,
    ) -> Result<T> {
        for _ in 0..5 {
            self.about().await?;
            let mut parts = 0;
            let mut count = |part| {
                parts += 1;
                take(part)
            };
            let end = exchange(&self.config.data, ask, &mut count).await?;
            if let Some(host) = &mut self.host
                && !host.failure.is_empty()
            {
                return Err(host.failure().await);
            }
            match end {
                Some(end) => return Ok(serde_json::from_value(end?)?),
                None if parts > 0 => break,
                None => {}
            }
        }
        bail!(
            "The Tollgate process that had the data folder open stopped before it had answered. Try again."
        )
    }

    pub(crate) async fn submit(&mut self, arrival: Arrival) -> Result<WorkflowId> {
        let idempotency_key = format!("terminal/{}", Uuid::now_v7());
        self.ask(&Ask::Submit { arrival, idempotency_key }).await
    }

    /// The workflow whose id is, starts with or ends with this.
    pub(crate) async fn find(&mut self, given: &str) -> Result<WorkflowId> {
        let given = given.trim().to_lowercase();
        if let Ok(id) = given.parse() {
            return Ok(id);
        }
        match self.ask::<Vec<_>>(&Ask::Find(given.clone())).await?[..] {
            [id] => Ok(id),
            [] => bail!(
                "No workflow in {} has the id `{given}`. `tollgate list` shows them.",
                self.config.data.display()
            ),
            _ => Err(usage(format!("Several ids fit `{given}`. Give more of it."))),
        }
    }

    pub(crate) async fn close(&self) {
        if let Some(host) = &self.host {
            host.close().await;
        }
    }
}

/// `None` if no host answers.
pub(super) async fn about(data: &Path) -> Option<About> {
    let end = timeout(ABOUT_TIMEOUT, exchange(data, &Ask::About, &mut |_| Ok(()))).await;
    serde_json::from_value(end.ok()?.ok()??.ok()?).ok()
}

/// `None` if the host went away before the end. An error is `take`'s.
async fn exchange(
    data: &Path,
    ask: &Ask,
    take: &mut dyn FnMut(Value) -> io::Result<()>,
) -> io::Result<Option<Result<Value, Problem>>> {
    let Ok(mut stream) = socket::connect(data).await else { return Ok(None) };
    // A host that stops reading still says why.
    let _ = stream.write_all(format!("{}\n", json!(ask)).as_bytes()).await;
    let mut lines = BufReader::new(stream).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        match serde_json::from_str(&line) {
            Ok(Frame::Part(part)) => take(part)?,
            Ok(Frame::End(end)) => return Ok(Some(end)),
            Err(_) => break,
        }
    }
    Ok(None)
}
