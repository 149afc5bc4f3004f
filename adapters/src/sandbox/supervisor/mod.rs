//! The parent of every command: a second Tollgate process, and the first process of a sandbox. It
//! ends only when all that the command started has ended.
//!
//! Its standard input is a socket to Tollgate, which sends a `CommandSpec` on one line and is answered
//! with an `Exit`. One more line asks for a stop. If the socket closes, Tollgate has died or
//! cannot wait, and the command gets no grace.

mod bridge;
mod descendants;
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
use descendants::Descendants;
pub(super) use process_tree::ProcessTree;

/// A process that is still running starts the installed program with this, so it cannot change.
pub const SUBCOMMAND: &str = "warden";

/// From TERM to KILL.
pub(super) const GRACE: Duration = Duration::from_secs(5);
const MEASURE_EVERY: Duration = Duration::from_millis(200);
const THREADS_PER_PROCESS: u64 = 4;
const LOOK_EVERY: Duration = Duration::from_millis(10);

/// It comes this way, and not as arguments, since other users can read those.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct CommandSpec {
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

impl CommandSpec {
    pub(super) fn shell(command: &str) -> Self {
        Self {
            program: "sh".into(),
            arguments: vec!["-c".into(), command.into()],
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Exit {
    Exited(i32),
    Signalled(i32),
    OutOfMemory { limit_mb: u32 },
    TooManyProcesses { limit: u32 },
    NotStarted(String),
    Stopped,
}

type ControlLines = tokio::io::Lines<BufReader<tokio::net::unix::OwnedReadHalf>>;

/// Threads use up the machine's process ids as processes do.
pub(super) fn max_threads(processes: u32) -> u64 {
    u64::from(processes) * THREADS_PER_PROCESS
}

pub async fn run() -> io::Result<()> {
    let socket = std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr().map_err(|_| io::Error::other("Only Tollgate itself runs this."))?;
    socket.set_nonblocking(true)?;
    let (control, mut answers) = UnixStream::from_std(socket)?.into_split();
    let mut control = BufReader::new(control).lines();
    let spec: CommandSpec = serde_json::from_str(&control.next_line().await?.unwrap_or_default())?;
    let exit = supervise(spec, &mut control).await;
    let exit = exit.unwrap_or_else(|error| Exit::NotStarted(error.to_string()));
    answers.write_all(&serde_json::to_vec(&exit)?).await
}

async fn supervise(spec: CommandSpec, control: &mut ControlLines) -> io::Result<Exit> {
    let (mut child_ended, mut terminated) =
        (signal(SignalKind::child())?, signal(SignalKind::terminate())?);
    let (limit_mb, limit) = (spec.memory_mb, spec.processes);
    let mut descendants = start(spec).await?;
    let mut measuring = interval(MEASURE_EVERY);
    let (exit, grace) = loop {
        if let Some(exit) = descendants.reap() {
            break (exit, GRACE);
        }
        tokio::select! {
            line = control.next_line() => {
                break (Exit::Stopped, if matches!(line, Ok(Some(_))) { GRACE } else { Duration::ZERO });
            }
            _ = terminated.recv() => break (Exit::Stopped, GRACE),
            _ = child_ended.recv() => {}
            _ = measuring.tick() => {
                let tree = ProcessTree::take();
                if tree.processes() > u64::from(limit) || tree.threads() > max_threads(limit) {
                    break (Exit::TooManyProcesses { limit }, Duration::ZERO);
                }
                // Memory that processes share can count twice while one of them starts or ends.
                if tree.exceeds(limit_mb) && ProcessTree::take().exceeds(limit_mb) {
                    break (Exit::OutOfMemory { limit_mb }, Duration::ZERO);
                }
            }
        }
    };
    descendants.signal(Signal::TERM);
    let mut deadline = Instant::now() + grace;
    while !descendants.is_gone() {
        if Instant::now() >= deadline {
            descendants.signal(Signal::KILL);
        }
        tokio::select! {
            () = sleep(LOOK_EVERY) => {}
            // The next Tollgate may want the worktree at any moment.
            Ok(None) | Err(_) = control.next_line(), if Instant::now() < deadline => {
                deadline = Instant::now();
            }
        }
    }
    Ok(exit)
}

async fn start(spec: CommandSpec) -> io::Result<Descendants> {
    Descendants::prepare(max_threads(spec.processes))?;
    for (path, target) in &spec.links {
        // What an earlier command of the run has put there stays.
        if fs::symlink_metadata(path).is_err() {
            place(path, || std::os::unix::fs::symlink(target, path))?;
        }
    }
    for (path, content) in &spec.files {
        let _ = fs::remove_file(path);
        place(path, || fs::File::create_new(path)?.write_all(content))?;
    }
    for bridge in spec.bridges {
        bridge.open().await?;
    }
    let mut command = Command::new(&spec.program);
    command.args(spec.arguments).env_clear().envs(spec.env).stdin(Stdio::piped());
    if spec.merge_output {
        command.stderr(io::stdout());
    }
    let mut child = command
        .process_group(0)
        .spawn()
        .map_err(|error| with_path(spec.program.as_ref(), error))?;
    let stdin = child.stdin.take();
    // A program need not read its input.
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(spec.input.as_bytes())));
    Ok(Descendants::of(&child))
}

fn place(path: &Path, make: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| make()).map_err(|error| with_path(path, error))
}

fn with_path(path: &Path, error: io::Error) -> io::Error {
    io::Error::other(format!("{}: {error}", path.display()))
}
