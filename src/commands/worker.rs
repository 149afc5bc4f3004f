//! `worker`.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use tollgate_adapters::queue::{DEFAULT_LABEL, Worker};
use tollgate_adapters::workspace::{self, Workspaces};
use tollgate_adapters::{Finding, Level};

use crate::config::{Config, Word};
use crate::output::{Exit, usage};

pub(super) async fn work(config: &Config, mut labels: Vec<String>) -> Result<Exit> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    for label in &labels {
        Word::try_from(label.clone()).map_err(|problem| usage(format!("--label: {problem}")))?;
    }
    labels.extend(labels.is_empty().then(|| DEFAULT_LABEL.into()));
    labels.sort();
    labels.dedup();
    let queue = config.queue()?.ok_or_else(|| {
        usage("The config has no [queue]. Give the worker the same config as `serve`, with a `url` there.")
    })?;
    config.require_no_host_secrets()?;
    queue.check_password().await.map_err(usage)?;
    // It would fail every job that it takes.
    for Finding { level, subject, text } in config.check_worker(&labels).await? {
        match level {
            Level::Failure => return Err(usage(text)),
            Level::Warning => tracing::warn!("{subject}: {text}"),
            Level::Ok => {}
        }
    }
    let top = config.data.join("workers");
    let (folder, _lock) =
        claim_folder(&top).with_context(|| format!("{} cannot be written", top.display()))?;
    let workspaces = Workspaces::new(workspace::Options {
        folder,
        remotes: BTreeMap::new(),
        credentials: BTreeMap::new(),
        commits: BTreeMap::new(),
        local: config.local_forge(),
        secrets: config.policy.secrets.clone(),
        network: config.network.clone(),
    });
    let (sandbox, leave) = (config.sandbox()?, Default::default());
    let worker = Worker { queue, sandbox, workspaces, name: name(), labels, leave };
    let terminated_twice = async {
        terminate.recv().await;
        tracing::info!("Taking no further job. Another signal stops it at once.");
        worker.leave.cancel();
        terminate.recv().await;
    };
    // Its supervisors end their commands once it is gone, and its job goes to another worker.
    tokio::select! {
        () = worker.run() => {}
        () = terminated_twice => {}
        _ = interrupt.recv() => {}
    }
    Ok(Exit::Success)
}

/// Takes the first folder that no other worker has, so that what a dead one left is found and removed.
fn claim_folder(top: &Path) -> io::Result<(PathBuf, File)> {
    let mut number = 0;
    loop {
        number += 1;
        let folder = top.join(number.to_string());
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let lock = File::create(folder.join("lock"))?;
        match lock.try_lock() {
            Ok(()) => return Ok((folder, lock)),
            Err(TryLockError::WouldBlock) => {}
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}

/// The end is random, since containers share names and process ids.
fn name() -> String {
    let machine = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or("worker".into());
    format!("{}-{:06x}", machine.trim(), uuid::Uuid::now_v7().as_u128() & 0xff_ffff)
}
