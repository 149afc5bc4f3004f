//! A command and all its descendants. Without Linux, only those in its process group are known.

use std::collections::BTreeMap;
use std::process::Child;
use std::{fs, io};

use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, test_kill_process_group,
    wait,
};

use super::Ending;

pub(super) struct Family {
    head: Pid,
    ending: Option<Ending>,
    has_children: bool,
}

struct Member {
    pid: i32,
    memory_kb: u64,
}

impl Family {
    /// Makes orphans our children, and keeps them from tracing us or opening our socket.
    pub(super) fn prepare() -> io::Result<()> {
        #[cfg(target_os = "linux")]
        {
            use rustix::process::{DumpableBehavior, set_child_subreaper, set_dumpable_behavior};
            set_child_subreaper(Some(getpid()))?;
            set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        }
        Ok(())
    }

    pub(super) fn of(head: &Child) -> Self {
        Self { head: Pid::from_child(head), ending: None, has_children: true }
    }

    /// How the command itself has ended, if it has.
    pub(super) fn reap(&mut self) -> Option<Ending> {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.head && self.ending.is_none() => {
                    let exited = status.exit_status().map(Ending::Exited);
                    self.ending = exited.or(status.terminating_signal().map(Ending::Signalled));
                }
                Ok(Some(_)) => {}
                rest => {
                    self.has_children = rest.is_ok();
                    return self.ending.clone();
                }
            }
        }
    }

    pub(super) fn is_gone(&mut self) -> bool {
        self.reap();
        !self.has_children
            && (cfg!(target_os = "linux") || test_kill_process_group(self.head).is_err())
    }

    pub(super) fn signal(&self, signal: Signal) {
        let members = descendants();
        if members.is_empty() && (self.has_children || !cfg!(target_os = "linux")) {
            let _ = kill_process_group(self.head, signal);
        }
        for pid in members.iter().filter_map(|member| Pid::from_raw(member.pid)) {
            let _ = kill_process(pid, signal);
        }
    }

    /// What they hold beyond files. Address space is no measure: the JVM and V8 reserve far more
    /// than they use.
    pub(super) fn memory_mb(&self) -> u64 {
        descendants().iter().map(|member| member.memory_kb).sum::<u64>() >> 10
    }
}

fn descendants() -> Vec<Member> {
    let mut by_parent = BTreeMap::<i32, Vec<Member>>::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else {
            continue;
        };
        // A process chooses its own name, which need not be text.
        let status = fs::read(entry.path().join("status")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let number = |name: &str| {
            let value = status.lines().find_map(|line| line.strip_prefix(name))?;
            value.split_whitespace().next()?.parse::<u64>().ok()
        };
        let memory_kb = ["RssAnon:", "RssShmem:", "VmSwap:"].into_iter().filter_map(number).sum();
        if let Some(parent) = number("PPid:").and_then(|parent| parent.try_into().ok()) {
            by_parent.entry(parent).or_default().push(Member { pid, memory_kb });
        }
    }
    let (mut found, mut parents) = (Vec::new(), vec![getpid().as_raw_pid()]);
    while let Some(parent) = parents.pop() {
        let children = by_parent.remove(&parent).unwrap_or_default();
        parents.extend(children.iter().map(|child| child.pid));
        found.extend(children);
    }
    found
}
