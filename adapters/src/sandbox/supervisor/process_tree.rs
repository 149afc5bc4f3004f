//! A process's descendants at one moment, and what they use, from `/proc`.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;

use rustix::process::{Pid, getpid};

const RESIDENT: [&str; 3] = ["RssAnon:", "RssShmem:", "VmSwap:"];

pub(in crate::sandbox) struct ProcessTree(Vec<Member>);

struct Member {
    pid: i32,
    threads: u64,
    /// With every page that it shares counted in full.
    resident_kb: u64,
}

impl ProcessTree {
    /// Of this process.
    pub(super) fn take() -> Self {
        Self::without(&[])
    }

    /// Of this process, leaving out these children and their descendants.
    pub(super) fn without(children: &[Pid]) -> Self {
        Self::read(getpid().as_raw_pid(), children)
    }

    pub(in crate::sandbox) fn below(ancestor: i32) -> Self {
        Self::read(ancestor, &[])
    }

    fn read(ancestor: i32, left_out: &[Pid]) -> Self {
        let mut by_parent = BTreeMap::<i32, Vec<Member>>::new();
        for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
            let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else {
                continue;
            };
            if left_out.iter().any(|it| it.as_raw_pid() == pid) {
                continue;
            }
            let status = read(pid, "status");
            let resident_kb = sum(&status, &RESIDENT);
            let member = Member { pid, threads: sum(&status, &["Threads:"]), resident_kb };
            if let Some(parent) = number(&status, "PPid:").and_then(|it| it.try_into().ok()) {
                by_parent.entry(parent).or_default().push(member);
            }
        }
        let (mut found, mut parents) = (Vec::new(), vec![ancestor]);
        while let Some(parent) = parents.pop() {
            let children = by_parent.remove(&parent).unwrap_or_default();
            parents.extend(children.iter().map(|child| child.pid));
            found.extend(children);
        }
        Self(found)
    }

    pub(super) fn pids(&self) -> Vec<Pid> {
        self.0.iter().filter_map(|member| Pid::from_raw(member.pid)).collect()
    }

    /// A file that is deleted keeps its space for as long as it is open.
    pub(in crate::sandbox) fn deleted_files(&self) -> impl Iterator<Item = Metadata> {
        let open =
            self.0.iter().flat_map(|member| fs::read_dir(format!("/proc/{}/fd", member.pid)));
        let open = open.flatten().flatten().filter_map(|link| fs::metadata(link.path()).ok());
        open.filter(|metadata| metadata.is_file() && metadata.nlink() == 0)
    }

    pub(super) fn processes(&self) -> u64 {
        self.0.len() as u64
    }

    pub(super) fn threads(&self) -> u64 {
        self.0.iter().map(|member| member.threads).sum()
    }

    /// By what they hold beyond files. Address space is no measure: the JVM and V8 reserve far more
    /// than they use.
    pub(super) fn exceeds(&self, limit_mb: u32) -> bool {
        let is_over = |size_kb: fn(&Member) -> u64| {
            self.0.iter().map(size_kb).sum::<u64>() >> 10 > u64::from(limit_mb)
        };
        // The kernel walks every page for the exact figure, so the rough one is asked first.
        is_over(|member| member.resident_kb) && is_over(Member::proportional_kb)
    }
}

impl Member {
    /// With each page divided among the processes that share it. One that keeps this to itself
    /// counts in full.
    fn proportional_kb(&self) -> u64 {
        let rollup = read(self.pid, "smaps_rollup");
        match (number(&rollup, "Pss_Anon:"), number(&rollup, "Pss:")) {
            (Some(anonymous), _) => anonymous + sum(&rollup, &["Pss_Shmem:", "SwapPss:"]),
            // Before Linux 5.3, files are not told apart.
            (None, Some(all)) => self.resident_kb.min(all + sum(&rollup, &["SwapPss:"])),
            // It may have ended since the tree was read.
            (None, None) => sum(&read(self.pid, "status"), &RESIDENT),
        }
    }
}

/// A process chooses its own name, which need not be text.
fn read(pid: i32, file: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default()).into()
}

fn number(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

fn sum(text: &str, names: &[&str]) -> u64 {
    names.iter().filter_map(|name| number(text, name)).sum()
}
