//! The parent of every command: a second Tollgate process, and the first process of a sandbox. It
//! ends only when all that the command started has ended.
//!
//! Its standard input is a socket to Tollgate, which sends an `Order` on one line and is answered
//! with an `Ending`. One more line asks for a stop. If the socket closes, Tollgate has died or
//! cannot wait, and the command gets no grace.

mod bridge;
mod family;
mod process_tree;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use rustix::process::Signal;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, interval, sleep};

pub(super) use bridge::Bridge;
use family::Family;
pub(super) use process_tree::ProcessTree;

pub const SUBCOMMAND: &str = "warden";

/// From TERM to KILL.
pub(super) const GRACE: Duration = Duration::from_secs(5);
const WEIGH_EVERY: Duration = Duration::from_millis(200);
const THREADS_PER_PROCESS: u64 = 4;
const LOOK_EVERY: Duration = Duration::from_millis(10);

/// It comes this way, and not as arguments, since other users can read those.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Order {
    pub(super) program: OsString,
    pub(super) arguments: Vec<String>,
    pub(super) env: BTreeMap<String, OsString>,
    pub(super) input: String,
    /// Send what it prints on stderr to stdout, in order.
    pub(super) merge_output: bool,
    /// Written from inside, where a link that was left in their way leads nowhere.
    pub(super) files: Vec<(PathBuf, Vec<u8>)>,
    /// Each link with its target.
    pub(super) links: Vec<(PathBuf, PathBuf)>,
    pub(super) bridges: Vec<Bridge>,
    pub(super) memory_mb: u32,
    pub(super) processes: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Ending {
    Exited(i32),
    Signalled(i32),
    OutOfMemory { limit_mb: u32 },
    TooManyProcesses { limit: u32 },
    NotStarted(String),
    Stopped,
}

type Orders = tokio::io::Lines<BufReader<tokio::net::unix::OwnedReadHalf>>;

/// Threads use up the machine's process ids as processes do.
pub(super) fn max_threads(processes: u32) -> u64 {
    u64::from(processes) * THREADS_PER_PROCESS
}

pub async fn run() -> io::Result<()> {
    let socket = std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr().map_err(|_| io::Error::other("Only Tollgate itself runs this."))?;
    socket.set_nonblocking(true)?;
    let (orders, mut answers) = UnixStream::from_std(socket)?.into_split();
    let mut orders = BufReader::new(orders).lines();
    let order: Order = serde_json::from_str(&orders.next_line().await?.unwrap_or_default())?;
    let ending = keep(order, &mut orders).await;
    let ending = ending.unwrap_or_else(|error| Ending::NotStarted(error.to_string()));
    answers.write_all(&serde_json::to_vec(&ending)?).await
}

async fn keep(order: Order, orders: &mut Orders) -> io::Result<Ending> {
    let (mut child_ended, mut terminated) =
        (signal(SignalKind::child())?, signal(SignalKind::terminate())?);
    let (limit_mb, limit) = (order.memory_mb, order.processes);
    let mut family = start(order).await?;
    let mut weighing = interval(WEIGH_EVERY);
    let (ending, grace) = loop {
        if let Some(ending) = family.reap() {
            break (ending, GRACE);
        }
        tokio::select! {
            line = orders.next_line() => {
                break (Ending::Stopped, if matches!(line, Ok(Some(_))) { GRACE } else { Duration::ZERO });
            }
            _ = terminated.recv() => break (Ending::Stopped, GRACE),
            _ = child_ended.recv() => {}
            _ = weighing.tick() => {
                let tree = ProcessTree::take();
                if tree.processes() > u64::from(limit) || tree.threads() > max_threads(limit) {
                    break (Ending::TooManyProcesses { limit }, Duration::ZERO);
                }
                // Memory that processes share can count twice while one of them starts or ends.
                if tree.exceeds(limit_mb) && ProcessTree::take().exceeds(limit_mb) {
                    break (Ending::OutOfMemory { limit_mb }, Duration::ZERO);
                }
            }
        }
    };
    family.signal(Signal::TERM);
    let mut deadline = Instant::now() + grace;
    while !family.is_gone() {
        if Instant::now() >= deadline {
            family.signal(Signal::KILL);
        }
        tokio::select! {
            () = sleep(LOOK_EVERY) => {}
            // The next Tollgate may want the worktree at any moment.
            Ok(None) | Err(_) = orders.next_line(), if Instant::now() < deadline => {
                deadline = Instant::now();
            }
        }
    }
    Ok(ending)
}

async fn start(order: Order) -> io::Result<Family> {
    Family::prepare(max_threads(order.processes))?;
    for (path, target) in &order.links {
        // What an earlier command of the run has put there stays.
        if fs::symlink_metadata(path).is_err() {
            place(path, || std::os::unix::fs::symlink(target, path))?;
        }
    }
    for (path, content) in &order.files {
        let _ = fs::remove_file(path);
        place(path, || fs::File::create_new(path)?.write_all(content))?;
    }
    for bridge in order.bridges {
        bridge.open().await?;
    }
    let mut command = Command::new(&order.program);
    command.args(order.arguments).env_clear().envs(order.env).stdin(Stdio::piped());
    if order.merge_output {
        command.stderr(io::stdout());
    }
    let mut child =
        command.process_group(0).spawn().map_err(|error| about(order.program.as_ref(), error))?;
    let stdin = child.stdin.take();
    // A program need not read its input.
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(order.input.as_bytes())));
    Ok(Family::of(&child))
}

fn place(path: &Path, make: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| make()).map_err(|error| about(path, error))
}

fn about(path: &Path, error: io::Error) -> io::Error {
    io::Error::other(format!("{}: {error}", path.display()))
}
