//! The files that services create as they start. They are removed afterwards, so that none is
//! committed, and so that `initdb -D ~/db && postgres -D ~/db` works at an agent's next stage too.
//!
//! Only whole things count: the entries at the top of the tree and of the home, and PostgreSQL's
//! clusters. A database that the set-up has made would not survive the loss of its newer files. A new
//! folder in the tree is the exception, since an agent may add its own files there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use tollgate_workflows::effect::Fallible;

use crate::forge::blocking;
use crate::sandbox::Isolation;
use crate::sandbox::instance::{Instance, setup_failure};
use crate::workspace::files;

/// It lies beside the home, where the sandbox cannot reach it, and outlasts a crash.
const RECORD: &str = "services.json";
/// Redis writes this into its working folder, but only after some time or as it ends.
const WRITTEN_LATER: &str = "dump.rdb";
/// Every program keeps its files in these, so they are not a service's even if it has made them.
const COMMON: [&str; 5] = [".cache", ".config", ".local", ".npm", ".workspace"];
/// These are large, and hold no cluster.
const NOT_SEARCHED: [&str; 8] =
    [".git", "node_modules", "target", ".venv", ".cache", ".cargo", ".m2", ".gradle"];
const MAX_CLUSTER_DEPTH: usize = 4;

#[derive(Clone)]
pub(super) struct Leftovers {
    tree: PathBuf,
    home: PathBuf,
    record: PathBuf,
    has_own_pids: bool,
}

#[derive(Serialize, Deserialize)]
enum Record {
    Starting { before: BTreeSet<PathBuf> },
    Started { created: BTreeSet<PathBuf> },
}

impl Leftovers {
    pub(super) fn of(instance: &Instance) -> Self {
        Self {
            tree: instance.view.tree.clone(),
            home: instance.view.home.clone(),
            record: instance.own.join(RECORD),
            has_own_pids: instance.options.isolation == Isolation::Bubblewrap,
        }
    }

    /// No process may be running in the sandbox yet.
    pub(super) async fn before_start(&self) -> Fallible<()> {
        self.on_disk(|it| {
            // Since a crash, other steps may have added their work to the tree.
            it.remove_recorded(&it.home)?;
            let before = it.survey();
            // Every sandbox counts its processes from 1, so the id in an old lock file is likely to
            // be in use again, and PostgreSQL would take that process for a server.
            for cluster in before.iter().filter(|path| it.has_own_pids && is_cluster(path)) {
                files::remove(&cluster.join("postmaster.pid"))?;
            }
            it.write(&Record::Starting { before })
        })
        .await
    }

    pub(super) async fn after_start(&self) -> Fallible<()> {
        self.on_disk(|it| {
            let Some(Record::Starting { before }) = it.read() else { return Ok(()) };
            let mut now = it.survey();
            let folders = now.iter().filter(|path| it.may_hold_work(path)).chain([&it.tree]);
            now.extend(Vec::from_iter(folders.map(|folder| folder.join(WRITTEN_LATER))));
            let is_in_old_folder = |path: &PathBuf| {
                path.parent().is_some_and(|folder| before.contains(folder)) && !is_cluster(path)
            };
            let mut created = &now - &before;
            created.retain(|path| !is_in_old_folder(path));
            it.write(&Record::Started { created })
        })
        .await
    }

    /// The sandbox's processes have to be gone.
    pub(super) async fn remove(&self) {
        if let Err(failure) = self.on_disk(|it| it.remove_recorded(Path::new("/"))).await {
            tracing::warn!("The files of a run's services cannot be removed: {failure}");
        }
    }

    /// Of a start that has not finished, it removes what is new below `only_theirs`.
    fn remove_recorded(&self, only_theirs: &Path) -> io::Result<()> {
        // A survey follows no link, whereas the way to a recorded path may have become one.
        let created = match self.read() {
            Some(Record::Starting { before }) => {
                let new = &self.survey() - &before;
                new.into_iter().filter(|path| path.starts_with(only_theirs)).collect()
            }
            Some(Record::Started { created }) => &self.survey() & &created,
            None => BTreeSet::new(),
        };
        // In this order, a folder comes after what it holds.
        for path in created.iter().rev() {
            if !self.may_hold_work(path) || fs::read_dir(path)?.next().is_none() {
                files::remove(path)?;
            }
        }
        files::remove(&self.record)
    }

    fn may_hold_work(&self, path: &Path) -> bool {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        path.parent() == Some(&self.tree)
            && !NOT_SEARCHED.contains(&name)
            && !COMMON.contains(&name)
            && fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir())
            && !is_cluster(path)
    }

    fn survey(&self) -> BTreeSet<PathBuf> {
        let mut found = BTreeSet::new();
        let mut folders = vec![(self.tree.clone(), 1), (self.home.clone(), 1)];
        while let Some((folder, depth)) = folders.pop() {
            let is_open = self.may_hold_work(&folder);
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let (path, Ok(name)) = (entry.path(), entry.file_name().into_string()) else {
                    continue;
                };
                let is_searched = entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && !NOT_SEARCHED.contains(&name.as_str());
                let is_a_cluster = is_searched && is_cluster(&path);
                if is_searched && !is_a_cluster && depth < MAX_CLUSTER_DEPTH {
                    folders.push((path.clone(), depth + 1));
                }
                if is_a_cluster || is_open || (depth == 1 && !COMMON.contains(&name.as_str())) {
                    found.insert(path);
                }
            }
        }
        found
    }

    fn read(&self) -> Option<Record> {
        serde_json::from_slice(&fs::read(&self.record).ok()?).ok()
    }

    fn write(&self, record: &Record) -> io::Result<()> {
        fs::write(&self.record, serde_json::to_vec(record)?)
    }

    async fn on_disk(&self, work: fn(&Self) -> io::Result<()>) -> Fallible<()> {
        let it = self.clone();
        blocking(move || work(&it).map_err(setup_failure)).await
    }
}

/// A link to one is none.
fn is_cluster(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir())
        && fs::symlink_metadata(path.join("PG_VERSION")).is_ok()
}
