//! Running the `git` program.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::process::{Output, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tollgate_workflows::effect::Failure;
use tollgate_workflows::text;

const MAX_STDERR_BYTES: usize = 64 << 10;

pub(crate) struct Git {
    command: Command,
    settings: Vec<(&'static str, OsString)>,
}

/// Stops git and all that it started when its future is dropped.
struct Group(Option<Pid>);

impl Git {
    /// For reading a person's own repository, with their own settings.
    pub(crate) fn as_user(folder: &Path) -> Self {
        let mut git = Self::new();
        git.command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        git.command.arg("-C").arg(folder).args(["-c", "core.fsmonitor=false"]);
        git
    }

    /// With no variable but `PATH`, no hooks, and none of the user's or the system's settings.
    pub(crate) fn sealed() -> Self {
        let mut git = Self::new();
        git.command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        git.env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_ATTR_NOSYSTEM", "1")
            .env("GIT_TERMINAL_PROMPT", "0")
            .set("core.hooksPath", "/dev/null")
            .set("core.fsmonitor", "false")
    }

    fn new() -> Self {
        let mut command = Command::new("git");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        Self { command, settings: Vec::new() }
    }

    pub(crate) fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub(crate) fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub(crate) fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// A setting. It travels in the environment, which other users cannot list as they can arguments.
    pub(crate) fn set(mut self, key: &'static str, value: impl Into<OsString>) -> Self {
        self.settings.push((key, value.into()));
        self
    }

    pub(crate) fn within(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub(crate) fn in_work_tree(self, folder: &Path) -> Self {
        self.within(folder).env("GIT_WORK_TREE", folder)
    }

    pub(crate) fn stdin(mut self, input: impl Into<Stdio>) -> Self {
        self.command.stdin(input);
        self
    }

    pub(crate) async fn output(self) -> Result<Output, Failure> {
        let mut stdout = Vec::new();
        let output = self.stream(|bytes| io::Write::write_all(&mut stdout, bytes)).await?;
        Ok(Output { stdout, ..output })
    }

    /// Hands what git prints to `sink`, piece by piece, and keeps none of it.
    pub(crate) async fn stream(
        mut self,
        sink: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<Output, Failure> {
        for (index, (key, value)) in self.settings.iter().enumerate() {
            self.command.env(format!("GIT_CONFIG_KEY_{index}"), key);
            self.command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
            self.command.env("GIT_CONFIG_COUNT", (index + 1).to_string());
        }
        let mut child = self.command.spawn().map_err(|error| {
            Failure::permanent(text!(git_cannot_run, error = error.to_string()))
        })?;
        let mut group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
        let mut stderr = Vec::new();
        let keep_the_end = |bytes: &[u8]| {
            stderr.extend_from_slice(bytes);
            stderr.drain(..stderr.len().saturating_sub(MAX_STDERR_BYTES));
            Ok(())
        };
        let lost = |error: io::Error| {
            Failure::permanent(text!(git_output_lost, error = error.to_string()))
        };
        tokio::try_join!(
            read_pipe(child.stdout.take(), sink),
            read_pipe(child.stderr.take(), keep_the_end)
        )
        .map_err(lost)?;
        let status = child.wait().await.map_err(lost)?;
        group.0 = None;
        Ok(Output { status, stdout: Vec::new(), stderr })
    }
}

async fn read_pipe(
    pipe: Option<impl AsyncRead + Unpin>,
    mut sink: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    let mut buffer = Vec::with_capacity(64 << 10);
    while pipe.read_buf(&mut buffer).await? > 0 {
        sink(&buffer)?;
        buffer.clear();
    }
    Ok(())
}

impl Drop for Group {
    fn drop(&mut self) {
        // Not KILL: git takes its lock files with it, also those in a person's own repository.
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::TERM);
        }
    }
}
