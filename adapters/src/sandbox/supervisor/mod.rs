//! The parent of every command: a second Tollgate process, and the first process of a sandbox. It
//! ends only when all that its commands and services have started has ended.
//!
//! Its standard input is a socket to Tollgate, over which they speak the `protocol`. If the socket
//! closes, Tollgate has died or cannot wait, and nothing gets any grace.

mod bridge;
mod descendants;
mod process_tree;
mod protocol;
mod service;

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::net::unix::OwnedReadHalf;
use tokio::signal::unix::{self, SignalKind, signal};
use tokio::time::{Instant, interval, sleep};

pub(super) use bridge::Bridge;
use descendants::{Descendants, Scope};
pub(super) use process_tree::ProcessTree;
pub(super) use protocol::{Answer, CommandSpec, END, Exit, Feed, Role, STOP, ServiceStatus};
use service::Service;

/// A process that is still running starts the installed program with this, so it cannot change.
pub const SUBCOMMAND: &str = "warden";

/// From TERM to KILL.
pub(super) const GRACE: Duration = Duration::from_secs(5);
const MEASURE_EVERY: Duration = Duration::from_millis(200);
const THREADS_PER_PROCESS: u64 = 4;
const LOOK_EVERY: Duration = Duration::from_millis(10);

struct Supervisor {
    control: Lines<BufReader<OwnedReadHalf>>,
    child_ended: unix::Signal,
    terminated: unix::Signal,
    descendants: Descendants,
    services: Vec<Service>,
    /// To the thread that writes the command's standard input, which ends when this is dropped.
    input: Option<mpsc::Sender<String>>,
}

/// Threads use up the machine's process ids as processes do.
pub(super) fn max_threads(processes: u32) -> u64 {
    u64::from(processes) * THREADS_PER_PROCESS
}

pub async fn run() -> io::Result<()> {
    let socket = std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr().map_err(|_| io::Error::other("Only Tollgate itself runs this."))?;
    socket.set_nonblocking(true)?;
    let (control, mut answers) = UnixStream::from_std(socket)?.into_split();
    let mut supervisor = Supervisor {
        control: BufReader::new(control).lines(),
        child_ended: signal(SignalKind::child())?,
        terminated: signal(SignalKind::terminate())?,
        descendants: Descendants::default(),
        services: Vec::new(),
        input: None,
    };
    while let Some(spec) = supervisor.next_command().await {
        let answer = supervisor.supervise(spec).await;
        let line = format!("{}\n", serde_json::to_string(&answer)?);
        // If Tollgate is gone, waiting for its next command finds that out.
        let _ = answers.write_all(line.as_bytes()).await;
        if matches!(answer, Answer::Last(_)) {
            break;
        }
    }
    Ok(())
}

impl Supervisor {
    /// If there is none, it ends the services.
    async fn next_command(&mut self) -> Option<CommandSpec> {
        let grace = loop {
            let line = tokio::select! {
                line = self.control.next_line() => line,
                _ = self.terminated.recv() => break GRACE,
            };
            let Ok(Some(line)) = line else { break Duration::ZERO };
            match serde_json::from_str(&line) {
                Ok(spec) => return Some(spec),
                Err(_) if line == STOP || serde_json::from_str::<Feed>(&line).is_ok() => {}
                Err(_) => break GRACE,
            }
        };
        self.end(Scope::All, grace).await;
        None
    }

    async fn supervise(&mut self, spec: CommandSpec) -> Answer {
        let (role, limit_mb, limit) = (spec.role.clone(), spec.memory_mb, spec.processes);
        let (exit, scope, grace) = match self.start(spec).await {
            Ok(()) => self.watch(&role, limit_mb, limit).await,
            Err(error) => (Exit::NotStarted(error.to_string()), Scope::All, GRACE),
        };
        let is_shared = matches!(role, Role::Shared | Role::Startup { .. });
        match self.end(if is_shared { scope } else { Scope::All }, grace).await {
            Scope::All => Answer::Last(exit),
            Scope::Command => {
                Answer::More { exit, services: self.services.iter().map(Service::status).collect() }
            }
        }
    }

    /// Gives how the command has ended, what has to end with it, and with how much grace.
    async fn watch(&mut self, role: &Role, limit_mb: u32, limit: u32) -> (Exit, Scope, Duration) {
        let mut measuring = interval(MEASURE_EVERY);
        let is_service = *role == Role::Service;
        let awaits_service = matches!(role, Role::Startup { service: Some(_) });
        loop {
            let exit = self.descendants.reap();
            let has_daemons = is_service
                && exit == Some(Exit::Exited(0))
                && !self.descendants.is_gone(Scope::All);
            if let Some(exit) = exit.filter(|_| !has_daemons) {
                return (exit, Scope::Command, GRACE);
            }
            if awaits_service && self.services.last().is_some_and(Service::has_ended) {
                return (Exit::Stopped, Scope::Command, Duration::ZERO);
            }
            tokio::select! {
                line = self.control.next_line() => match line.ok().flatten() {
                    Some(line) if let Ok(feed) = serde_json::from_str(&line) => self.feed(feed),
                    Some(_) => return (Exit::Stopped, Scope::Command, GRACE),
                    None => return (Exit::Stopped, Scope::All, Duration::ZERO),
                },
                _ = self.terminated.recv() => return (Exit::Stopped, Scope::All, GRACE),
                _ = self.child_ended.recv() => {}
                _ = measuring.tick() => {
                    // The first supervisor measures the services together with its command.
                    if !is_service && let Some(exit) = overrun(limit_mb, limit) {
                        return (exit, Scope::All, Duration::ZERO);
                    }
                }
            }
        }
    }

    /// A command need not read its input, and may have put something in a file's way.
    fn feed(&mut self, feed: Feed) {
        match feed {
            Feed::Input(text) => drop(self.input.as_ref().map(|input| input.send(text))),
            Feed::EndOfInput => self.input = None,
            Feed::File(path, content) => drop(write_file(&path, &content)),
        }
    }

    /// Gives what it has ended, which can be more than was asked for.
    async fn end(&mut self, mut scope: Scope, grace: Duration) -> Scope {
        self.descendants.signal(scope, Signal::TERM);
        let mut deadline = Instant::now() + grace;
        while !self.descendants.is_gone(scope) {
            // Processes that multiply faster than they are found can only be killed all at once.
            if Instant::now() >= deadline + GRACE {
                scope = Scope::All;
            }
            if Instant::now() >= deadline {
                self.descendants.signal(scope, Signal::KILL);
            }
            tokio::select! {
                () = sleep(LOOK_EVERY) => {}
                // The next Tollgate may want the worktree at any moment.
                Ok(None) | Err(_) = self.control.next_line(), if Instant::now() < deadline => {
                    (scope, deadline) = (Scope::All, Instant::now());
                }
            }
        }
        scope
    }

    async fn start(&mut self, spec: CommandSpec) -> io::Result<()> {
        Descendants::prepare(max_threads(spec.processes))?;
        for (path, target) in &spec.links {
            // What an earlier command of the run has put there stays.
            if fs::symlink_metadata(path).is_err() {
                place(path, || std::os::unix::fs::symlink(target, path))?;
            }
        }
        for (path, content) in &spec.files {
            write_file(path, content)?;
        }
        for bridge in spec.bridges {
            bridge.open().await?;
        }
        if let Role::Startup { service: Some(run) } = &spec.role {
            let (service, its_supervisor) = Service::start(run, spec.env.clone())?;
            self.descendants.add_service(&its_supervisor);
            self.services.push(service);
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
        let (stdin, (input, more)) = (child.stdin.take(), mpsc::channel::<String>());
        self.input = spec.keeps_input.then_some(input);
        // A program need not read its input.
        let mut texts = [spec.input].into_iter().chain(more);
        thread::spawn(move || {
            stdin.map(|mut stdin| texts.try_for_each(|text| stdin.write_all(text.as_bytes())))
        });
        self.descendants.set_command(&child);
        Ok(())
    }
}

fn overrun(limit_mb: u32, limit: u32) -> Option<Exit> {
    let tree = ProcessTree::take();
    if tree.processes() > u64::from(limit) || tree.threads() > max_threads(limit) {
        return Some(Exit::TooManyProcesses { limit });
    }
    // Memory that processes share can count twice while one of them starts or ends.
    (tree.exceeds(limit_mb) && ProcessTree::take().exceeds(limit_mb))
        .then_some(Exit::OutOfMemory { limit_mb })
}

fn write_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let _ = fs::remove_file(path);
    place(path, || fs::File::create_new(path)?.write_all(content))
}

fn place(path: &Path, make: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| make()).map_err(|error| with_path(path, error))
}

fn with_path(path: &Path, error: io::Error) -> io::Error {
    io::Error::other(format!("{}: {error}", path.display()))
}
