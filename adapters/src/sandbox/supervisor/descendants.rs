//! A command, the services, and all their descendants. Without Linux, only those in their process
//! groups are known.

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

#[derive(Default)]
pub(super) struct Descendants {
    leader: Option<Pid>,
    exit: Option<Exit>,
    /// Their supervisors.
    services: Vec<Pid>,
    has_children: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    /// Every process that is not a service's.
    Command,
    All,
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

    pub(super) fn set_command(&mut self, leader: &Child) {
        (self.leader, self.exit, self.has_children) = (Some(Pid::from_child(leader)), None, true);
    }

    pub(super) fn add_service(&mut self, supervisor: &Child) {
        self.services.push(Pid::from_child(supervisor));
    }

    /// How the command itself has ended, if it has.
    pub(super) fn reap(&mut self) -> Option<Exit> {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if Some(pid) == self.leader && self.exit.is_none() => {
                    let exited = status.exit_status().map(Exit::Exited);
                    self.exit = exited.or(status.terminating_signal().map(Exit::Signalled));
                }
                Ok(Some((pid, _))) => self.services.retain(|service| *service != pid),
                rest => {
                    self.has_children = rest.is_ok();
                    return self.exit.clone();
                }
            }
        }
    }

    pub(super) fn is_gone(&mut self, scope: Scope) -> bool {
        let has_exited = self.reap().is_some();
        let are_children_gone = match self.spared(scope) {
            [] => !self.has_children,
            spared => has_exited && ProcessTree::without(spared).processes() == 0,
        };
        let has_group = || self.leader.is_some_and(|it| test_kill_process_group(it).is_ok());
        are_children_gone && (cfg!(target_os = "linux") || !has_group())
    }

    pub(super) fn signal(&self, scope: Scope, signal: Signal) {
        let spared = self.spared(scope);
        // In a sandbox this reaches all its other processes at once, however fast they multiply.
        if is_in_sandbox() && spared.is_empty() {
            let _ = kill_process_group(Pid::INIT, signal);
            return;
        }
        let members = ProcessTree::without(spared).pids();
        let may_be_unseen = self.has_children && spared.is_empty();
        if members.is_empty() && (may_be_unseen || !cfg!(target_os = "linux")) {
            let services = self.services.iter().filter(|_| spared.is_empty());
            for group in self.leader.iter().chain(services) {
                let _ = kill_process_group(*group, signal);
            }
        }
        for pid in members {
            let _ = kill_process(pid, signal);
        }
    }

    fn spared(&self, scope: Scope) -> &[Pid] {
        match scope {
            Scope::Command => &self.services,
            Scope::All => &[],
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
