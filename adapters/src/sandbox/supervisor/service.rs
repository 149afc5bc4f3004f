//! A service, which runs under a second supervisor. Its daemons become that one's children, so they
//! are never taken for what a command has left behind.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::{env, io};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::ChildStdout;

use super::{CommandSpec, Exit, Role, SUBCOMMAND, ServiceStatus};
use crate::mutex::Mutex;

/// Far more than is shown, so that a secret which is cut in two is not in the part that is.
const MAX_OUTPUT_BYTES: usize = 16 << 10;

#[derive(Clone, Default)]
pub(super) struct Service(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    output: VecDeque<u8>,
    exit: Option<Exit>,
}

impl Service {
    /// Also gives its supervisor, which the caller has to reap.
    pub(super) fn start(run: &str, env: BTreeMap<String, OsString>) -> io::Result<(Self, Child)> {
        let (socket, theirs) = UnixStream::pair()?;
        let mut command = Command::new(env::current_exe()?);
        command.arg(SUBCOMMAND).env_clear().process_group(0);
        command.stdin(OwnedFd::from(theirs.into_std()?)).stdout(Stdio::piped());
        let mut supervisor = command.stderr(Stdio::null()).spawn()?;
        let output = supervisor.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let spec =
            CommandSpec { env, merge_output: true, role: Role::Service, ..CommandSpec::shell(run) };
        let service = Self::default();
        tokio::spawn(service.clone().follow(spec, socket, ChildStdout::from_std(output)?));
        Ok((service, supervisor))
    }

    pub(super) fn has_ended(&self) -> bool {
        self.0.lock().exit.is_some()
    }

    pub(super) fn status(&self) -> ServiceStatus {
        let mut state = self.0.lock();
        let output = String::from_utf8_lossy(state.output.make_contiguous()).into();
        ServiceStatus { exit: state.exit.clone(), output }
    }

    /// The exit is noted last, so that whoever sees it has all of the output.
    async fn follow(self, spec: CommandSpec, mut socket: UnixStream, mut output: ChildStdout) {
        let exit = async {
            socket.write_all(format!("{}\n", serde_json::to_string(&spec)?).as_bytes()).await?;
            let mut bytes = Vec::with_capacity(MAX_OUTPUT_BYTES);
            while output.read_buf(&mut bytes).await? > 0 {
                let kept = &mut self.0.lock().output;
                kept.extend(bytes.drain(..));
                kept.drain(..kept.len().saturating_sub(MAX_OUTPUT_BYTES));
            }
            socket.read_to_end(&mut bytes).await?;
            io::Result::Ok(serde_json::from_slice(&bytes)?)
        };
        let exit = exit.await.unwrap_or(Exit::Stopped);
        self.0.lock().exit = Some(exit);
    }
}
