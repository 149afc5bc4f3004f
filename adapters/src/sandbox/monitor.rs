//! Running one supervisor: reading what its commands print, and telling it when to stop.

use std::convert::Infallible;
use std::future::pending;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{join, maybe_done};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use tollgate_workflows::effect::Failure;

use super::disk::Overrun;
use super::supervisor::{Answer, CommandSpec, END, Feed, GRACE, STOP};
use super::tail::Tail;

/// How long a program may take to exit after its result.
const LINGER: Duration = Duration::from_secs(5);
/// What a supervisor gets beyond the grace that it gives, before it is killed itself.
const EXIT_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_ANSWER_BYTES: u64 = 4 << 20;
/// The most that Linux lets a program make a pipe hold.
const MAX_PIPE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub(super) time: Duration,
    /// With no output and no traffic through the proxy.
    pub(super) silence: Option<Duration>,
}

/// Why a command was stopped.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Cause {
    TimedOut(Duration),
    Silent(Duration),
    Lingered,
    Halted(Failure),
    Disk(Overrun),
}

pub(super) struct ProcessOutput {
    /// `None` if the supervisor did not answer.
    pub(super) answer: Option<Answer>,
    pub(super) cause: Option<Cause>,
    pub(super) stdout: Tail,
    pub(super) stderr: Tail,
}

pub(super) struct Monitor {
    supervisor: Child,
    requests: OwnedWriteHalf,
    answers: BufReader<OwnedReadHalf>,
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
}

impl Monitor {
    pub(super) fn start(mut command: Command) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        command.stdin(OwnedFd::from(theirs.into_std()?));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own, Ctrl-C at the terminal does not reach it before Tollgate has acted.
        let mut supervisor = command.env_clear().process_group(0).spawn()?;
        let (answers, requests) = socket.into_split();
        let (stdout, stderr) = (supervisor.stdout.take(), supervisor.stderr.take());
        Ok(Self { supervisor, requests, answers: BufReader::new(answers), stdout, stderr })
    }

    /// `None` once it has ended.
    pub(super) fn pid(&self) -> Option<u32> {
        self.supervisor.id()
    }

    /// Returns once the command's processes are gone. `read` gets stdout, and says whether the
    /// result is in.
    pub(super) async fn run(
        &mut self,
        spec: &mut CommandSpec,
        limits: Limits,
        activity: &Notify,
        halt: impl Future<Output = Cause>,
        mut read: impl FnMut(&[u8]) -> bool,
    ) -> io::Result<ProcessOutput> {
        let request = format!("{}\n", serde_json::to_string(spec)?);
        let (mut stdout, mut stderr, mut line) = (Tail::default(), Tail::default(), Vec::new());
        let (has_result, result_is_in) = watch::channel(false);
        let mut take_output = |bytes: &[u8]| {
            stdout.push(bytes);
            activity.notify_one();
            let is_in = read(bytes);
            has_result.send_if_modified(|was_in| std::mem::replace(was_in, is_in) != is_in);
        };
        let mut take_errors = |bytes: &[u8]| {
            stderr.push(bytes);
            activity.notify_one();
        };
        let cause = {
            let output = drain(self.stdout.as_mut(), &mut take_output);
            let errors = drain(self.stderr.as_mut(), &mut take_errors);
            let mut reading = pin!(maybe_done(join(output, errors)));
            let mut answers = (&mut self.answers).take(MAX_ANSWER_BYTES);
            let mut answered = pin!(maybe_done(answers.read_until(b'\n', &mut line)));
            let limit = async {
                // A supervisor that could not start is found out by its missing answer.
                let _ = self.requests.write_all(request.as_bytes()).await;
                tokio::select! {
                    cause = halt => cause,
                    span = silence(limits.silence, activity) => Cause::Silent(span),
                    () = lingering(result_is_in) => Cause::Lingered,
                    never = forward(spec.feed.take(), &mut self.requests) => match never {},
                }
            };
            let cause = tokio::select! {
                () = answered.as_mut() => None,
                cause = timeout(limits.time, limit) => Some(cause.unwrap_or(Cause::TimedOut(limits.time))),
                () = reading.as_mut().then(|()| pending()) => None,
            };
            if let Some(cause) = &cause {
                tokio::select! {
                    () = answered.as_mut() => {}
                    () = stop(&mut self.requests, cause).then(|_| pending()) => {}
                    () = reading.as_mut().then(|()| pending()) => {}
                    () = sleep(GRACE + EXIT_TIMEOUT) => self.supervisor.kill().await?,
                }
            }
            cause
        };
        let answer = serde_json::from_slice(&line).ok();
        if let Some(Answer::More { .. }) = answer {
            drain_what_is_there(self.stdout.as_ref(), take_output);
            drain_what_is_there(self.stderr.as_ref(), take_errors);
        } else {
            self.wait().await?;
            let output = drain(self.stdout.as_mut(), take_output);
            let errors = drain(self.stderr.as_mut(), take_errors);
            let _ = timeout(EXIT_TIMEOUT, join(output, errors)).await;
        }
        Ok(ProcessOutput { answer, cause, stdout, stderr })
    }

    /// Returns once every process is gone.
    pub(super) async fn end(&mut self) -> io::Result<()> {
        if self.pid().is_some() {
            let _ = self.requests.write_all(format!("{END}\n").as_bytes()).await;
        }
        self.wait().await
    }

    async fn wait(&mut self) -> io::Result<()> {
        match timeout(GRACE + EXIT_TIMEOUT, self.supervisor.wait()).await {
            Ok(status) => status.map(drop),
            Err(_) => self.supervisor.kill().await,
        }
    }
}

async fn forward(
    feed: Option<UnboundedReceiver<Feed>>,
    requests: &mut OwnedWriteHalf,
) -> Infallible {
    if let Some(mut feed) = feed {
        while let Some(next) = feed.recv().await {
            let _ = requests.write_all(format!("{}\n", json!(next)).as_bytes()).await;
        }
    }
    pending().await
}

async fn stop(requests: &mut OwnedWriteHalf, cause: &Cause) -> io::Result<()> {
    match cause {
        // The supervisor then gives no grace, in which a command could fill the disk.
        Cause::Disk(_) => requests.shutdown().await,
        Cause::TimedOut(_) | Cause::Silent(_) | Cause::Lingered | Cause::Halted(_) => {
            requests.write_all(format!("{STOP}\n").as_bytes()).await
        }
    }
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, mut take: impl FnMut(&[u8])) {
    let (Some(mut pipe), mut bytes) = (pipe, Vec::with_capacity(64 << 10)) else { return };
    while pipe.read_buf(&mut bytes).await.is_ok_and(|count| count > 0) {
        take(&bytes);
        bytes.clear();
    }
}

/// The pipe stays open for the next command, and does not block. The last one's processes are gone,
/// so it holds the whole rest of their output.
fn drain_what_is_there(pipe: Option<impl AsFd>, mut take: impl FnMut(&[u8])) {
    let mut bytes = vec![0; MAX_PIPE_BYTES];
    if let Some(count) = pipe.and_then(|pipe| rustix::io::read(pipe, &mut bytes[..]).ok()) {
        take(&bytes[..count]);
    }
}

async fn silence(limit: Option<Duration>, activity: &Notify) -> Duration {
    let Some(limit) = limit else { return pending().await };
    while timeout(limit, activity.notified()).await.is_ok() {}
    limit
}

/// A program may take up work again after a result.
async fn lingering(mut result_is_in: watch::Receiver<bool>) {
    loop {
        let _ = result_is_in.wait_for(|is_in| *is_in).await;
        if timeout(LINGER, result_is_in.changed()).await.is_err() {
            return;
        }
    }
}
