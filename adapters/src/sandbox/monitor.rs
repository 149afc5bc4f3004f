//! Running one supervisor: reading what its command prints, and telling it when to stop.

use std::future::pending;
use std::io;
use std::os::fd::OwnedFd;
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{join, maybe_done};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::Command;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use tollgate_workflows::effect::Failure;

use super::disk::Overrun;
use super::supervisor::{CommandSpec, Exit, GRACE};
use super::tail::Tail;

/// How long a program may take to exit after its result.
const LINGER: Duration = Duration::from_secs(5);
/// What a supervisor gets beyond the grace that it gives, before it is killed itself.
const EXIT_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_ANSWER_BYTES: u64 = 64 << 10;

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
    pub(super) exit: Option<Exit>,
    pub(super) cause: Option<Cause>,
    pub(super) stdout: Tail,
    pub(super) stderr: Tail,
}

/// Returns once every process is gone. `read` gets stdout, and says whether the result is in.
/// `halt` gets the supervisor's process id.
pub(super) async fn monitor<H: Future<Output = Cause>>(
    mut supervisor: Command,
    spec: &CommandSpec,
    limits: Limits,
    activity: &Notify,
    halt: impl FnOnce(Option<u32>) -> H,
    mut read: impl FnMut(&[u8]) -> bool,
) -> io::Result<ProcessOutput> {
    let (mut socket, theirs) = UnixStream::pair()?;
    supervisor
        .stdin(OwnedFd::from(theirs.into_std()?))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    // In a group of its own, Ctrl-C at the terminal does not reach it before Tollgate has acted.
    let mut child = supervisor.env_clear().process_group(0).spawn()?;
    drop(supervisor);
    let halt = halt(child.id());
    let mut line = serde_json::to_vec(spec)?;
    line.push(b'\n');

    let (mut stdout, mut stderr) = (Tail::default(), Tail::default());
    let (has_result, result_is_in) = watch::channel(false);
    let pipes = (child.stdout.take(), child.stderr.take());
    let cause = {
        let output = drain(pipes.0, |bytes| {
            stdout.push(bytes);
            activity.notify_one();
            let is_in = read(bytes);
            has_result.send_if_modified(|was_in| std::mem::replace(was_in, is_in) != is_in);
        });
        let errors = drain(pipes.1, |bytes| {
            stderr.push(bytes);
            activity.notify_one();
        });
        let mut reading = pin!(maybe_done(join(output, errors)));
        let limit = async {
            // A supervisor that could not start is found out by its exit.
            let _ = socket.write_all(&line).await;
            tokio::select! {
                cause = halt => cause,
                span = silence(limits.silence, activity) => Cause::Silent(span),
                () = lingering(result_is_in) => Cause::Lingered,
            }
        };
        let cause = tokio::select! {
            _ = child.wait() => None,
            cause = timeout(limits.time, limit) => Some(cause.unwrap_or(Cause::TimedOut(limits.time))),
            () = reading.as_mut().then(|()| pending()) => None,
        };
        if let Some(cause) = &cause {
            let stop = async {
                match cause {
                    // The supervisor then gives no grace, in which a command could fill the disk.
                    Cause::Disk(_) => socket.shutdown().await,
                    Cause::TimedOut(_) | Cause::Silent(_) | Cause::Lingered | Cause::Halted(_) => {
                        socket.write_all(b"stop\n").await
                    }
                }
            };
            tokio::select! {
                _ = child.wait() => {}
                () = stop.then(|_| pending()) => {}
                () = reading.as_mut().then(|()| pending()) => {}
                () = sleep(GRACE + EXIT_TIMEOUT) => child.kill().await?,
            }
        }
        let _ = timeout(EXIT_TIMEOUT, reading.as_mut()).await;
        cause
    };
    let mut answer = Vec::new();
    let _ = timeout(EXIT_TIMEOUT, socket.take(MAX_ANSWER_BYTES).read_to_end(&mut answer)).await;
    Ok(ProcessOutput { exit: serde_json::from_slice(&answer).ok(), cause, stdout, stderr })
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, mut take: impl FnMut(&[u8])) {
    let (Some(mut pipe), mut bytes) = (pipe, Vec::with_capacity(64 << 10)) else { return };
    while pipe.read_buf(&mut bytes).await.is_ok_and(|count| count > 0) {
        take(&bytes);
        bytes.clear();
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
