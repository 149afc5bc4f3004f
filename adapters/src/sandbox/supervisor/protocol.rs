//! What Tollgate and a supervisor send each other, each message on one line.
//!
//! A process that is still running starts the installed program, which may be a newer release. So a
//! `CommandSpec` without a `role` has to be answered with an `Exit` alone.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::UnboundedReceiver;

use super::Bridge;

/// Asks for the command to be stopped. Between two commands it comes too late, and is ignored.
pub(in crate::sandbox) const STOP: &str = "stop";
/// Asks for the services to be stopped, after the last command.
pub(in crate::sandbox) const END: &str = "end";

/// It comes this way, and not as arguments, since other users can read those.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::sandbox) struct CommandSpec {
    pub(in crate::sandbox) program: OsString,
    pub(in crate::sandbox) arguments: Vec<String>,
    pub(in crate::sandbox) env: BTreeMap<String, OsString>,
    pub(in crate::sandbox) input: String,
    /// Its standard input stays open after `input`, for each [`Feed`].
    #[serde(default)]
    pub(in crate::sandbox) keeps_input: bool,
    /// Where Tollgate takes those from.
    #[serde(skip)]
    pub(in crate::sandbox) feed: Option<UnboundedReceiver<Feed>>,
    /// Send what it prints on stderr to stdout, in order.
    pub(in crate::sandbox) merge_output: bool,
    /// Written from inside, where a link that was left in their way leads nowhere.
    pub(in crate::sandbox) files: Vec<(PathBuf, Vec<u8>)>,
    /// Each link with its target.
    pub(in crate::sandbox) links: Vec<(PathBuf, PathBuf)>,
    pub(in crate::sandbox) bridges: Vec<Bridge>,
    pub(in crate::sandbox) memory_mb: u32,
    pub(in crate::sandbox) processes: u32,
    #[serde(default)]
    pub(in crate::sandbox) role: Role,
}

/// For a command while it runs. Between two commands it comes too late, and is ignored.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::sandbox) enum Feed {
    Input(String),
    EndOfInput,
    /// As one of [`CommandSpec::files`].
    File(PathBuf, Vec<u8>),
}

impl CommandSpec {
    pub(in crate::sandbox) fn shell(command: &str) -> Self {
        Self {
            program: "sh".into(),
            arguments: vec!["-c".into(), command.into()],
            ..Self::default()
        }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::sandbox) enum Role {
    /// The supervisor ends with it.
    #[default]
    Only,
    /// The services outlast it, and more commands may follow.
    Shared,
    /// The same, for a command that is a part of starting the services. If there is a `service`, that
    /// shell command is started first, and this one is stopped when the service ends.
    Startup { service: Option<String> },
    /// The only command of a service's own supervisor. If it exits with 0, its daemons go on.
    Service,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::sandbox) enum Exit {
    Exited(i32),
    Signalled(i32),
    OutOfMemory { limit_mb: u32 },
    TooManyProcesses { limit: u32 },
    NotStarted(String),
    Stopped,
}

/// It is sent once the command's processes are gone.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(in crate::sandbox) enum Answer {
    /// The services are gone too, and the supervisor ends.
    Last(Exit),
    /// The services are in the order in which they were started.
    More { exit: Exit, services: Vec<ServiceStatus> },
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::sandbox) struct ServiceStatus {
    /// `None` while it runs.
    pub(in crate::sandbox) exit: Option<Exit>,
    /// The end of what it has printed, which may hold secrets.
    pub(in crate::sandbox) output: String,
}
