//! A command and all its descendants. Without Linux, only those in its process group are known.

use std::process::Child;
use std::{fs, io};

use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitOptions, getpid, getrlimit, kill_process,
    kill_process_group, setrlimit, test_kill_process_group, wait,
};

use super::Exit;
use super::process_tree::ProcessTree;

/// For the supervisor's own threads, and so that a count finds the command over its limit.
const SPARE_THREADS: u64 = 64;

pub(super) struct Descendants {
    leader: Pid,
    exit: Option<Exit>,
    has_children: bool,
}

impl Descendants {
    /// Makes orphans our children, and keeps them from tracing us or opening our socket.
    pub(super) fn prepare(max_threads: u64) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        {
            use rustix::process::{DumpableBehavior, set_child_subreaper, set_dumpable_behavior};
            set_child_subreaper(Some(getpid()))?;
            set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        }
        // Between two counts only the kernel can stop a fork bomb. It does not limit root.
        if is_in_sandbox() && counts_threads_by_namespace() {
            let allowed = getrlimit(Resource::Nproc).current.unwrap_or(u64::MAX);
            let limit = Some(allowed.min(max_threads + SPARE_THREADS));
            setrlimit(Resource::Nproc, Rlimit { current: limit, maximum: limit })?;
        }
        Ok(())
    }

    pub(super) fn of(leader: &Child) -> Self {
        Self { leader: Pid::from_child(leader), exit: None, has_children: true }
    }

    /// How the command itself has ended, if it has.
    pub(super) fn reap(&mut self) -> Option<Exit> {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.leader && self.exit.is_none() => {
                    let exited = status.exit_status().map(Exit::Exited);
                    self.exit = exited.or(status.terminating_signal().map(Exit::Signalled));
                }
                Ok(Some(_)) => {}
                rest => {
                    self.has_children = rest.is_ok();
                    return self.exit.clone();
                }
            }
        }
    }

    pub(super) fn is_gone(&mut self) -> bool {
        self.reap();
        !self.has_children
            && (cfg!(target_os = "linux") || test_kill_process_group(self.leader).is_err())
    }

    pub(super) fn signal(&self, signal: Signal) {
        // In a sandbox this reaches all its other processes at once, however fast they multiply.
        if is_in_sandbox() {
            let _ = kill_process_group(Pid::INIT, signal);
            return;
        }
        let members = ProcessTree::take().pids();
        if members.is_empty() && (self.has_children || !cfg!(target_os = "linux")) {
            let _ = kill_process_group(self.leader, signal);
        }
        for pid in members {
            let _ = kill_process(pid, signal);
        }
    }
}

/// Then the supervisor is the first process of a namespace that holds only its descendants.
fn is_in_sandbox() -> bool {
    getpid().is_init()
}

/// Before Linux 5.14, the limit on threads counts all the user's others too.
fn counts_threads_by_namespace() -> bool {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let mut numbers = release.split(['.', '-']).map(|it| it.parse::<u32>().unwrap_or_default());
    (numbers.next(), numbers.next()) >= (Some(5), Some(14))
}
