//! What has been repaired, kept in a file so that a person hears of it whichever process did it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::MirroredStore;
use crate::Timestamp;
use crate::disk;
use crate::log::files::locked;
use crate::log::mirror::Mirror;
use crate::log::set_aside;

const FILE_NAME: &str = "repairs.jsonl";
const MAX_REPAIRS: usize = 20;
const CHECK_THE_DISK: &str = "If this happens again, check the disk.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repair {
    /// No two repairs have the same time.
    pub at: Timestamp,
    /// What was wrong, and what was done.
    pub text: String,
    /// Acknowledged records may be missing since.
    pub is_lossy: bool,
    /// When it was first handed on for an alert.
    pub told_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Health {
    pub mirror_dir: PathBuf,
    /// Why the log has no second copy at present.
    pub trouble: Option<String>,
    /// The latest repairs, oldest first.
    pub repairs: Vec<Repair>,
    /// How many of those this process has made.
    pub new_repairs: usize,
}

pub(super) struct Repairs {
    data: PathBuf,
    /// Each repair comes with whether this process has made it.
    all: Mutex<Vec<(Repair, bool)>>,
}

impl MirroredStore {
    pub fn health(&self) -> Health {
        let trouble = locked(&self.state).trouble.as_ref().map(|trouble| {
            format!("The log has no second copy, and goes on without one. {trouble}")
        });
        let all = locked(&self.repairs.all);
        Health {
            mirror_dir: self.location.folder().into(),
            trouble,
            repairs: all.iter().map(|(repair, _)| repair.clone()).collect(),
            new_repairs: all.iter().filter(|(_, is_new)| *is_new).count(),
        }
    }

    /// Gives each repair that has no `told_at` this one.
    pub fn mark_repairs_told(&self, now: Timestamp) {
        let mut all = locked(&self.repairs.all);
        if all.iter().any(|(repair, _)| repair.told_at.is_none()) {
            all.iter_mut().for_each(|(repair, _)| _ = repair.told_at.get_or_insert(now));
            self.repairs.save(&all);
        }
    }
}

impl Repairs {
    pub(super) fn load(data: &Path) -> Self {
        let bytes = fs::read(data.join(FILE_NAME)).unwrap_or_default();
        let lines = bytes.split(|byte| *byte == b'\n');
        let all = lines.filter_map(|line| Some((serde_json::from_slice(line).ok()?, false)));
        Self { data: data.into(), all: Mutex::new(all.collect()) }
    }

    pub(super) fn snapshot_dropped(&self) {
        let text = "sled's snapshot of the log was damaged. It is only a cache, and is made again.";
        self.add(format!("{text} {CHECK_THE_DISK}"), false);
    }

    pub(super) fn log_rebuilt(&self, cause: &str) {
        let text = format!(
            "The log's file could not be used, since {cause}. It has been rebuilt with all that its \
             mirror held. Any of its old files are in {}. {CHECK_THE_DISK}",
            set_aside::folder(&self.data).display()
        );
        self.add(text, false);
    }

    pub(super) fn log_salvaged(&self, cause: &str) {
        let text = format!(
            "The log's file could not be used, since {cause}, and it had no whole mirror. All that \
             could be read has been saved, but records may be lost. Any of its old files are in \
             {}. Run `tollgate verify`, and check the disk.",
            set_aside::folder(&self.data).display()
        );
        self.add(text, true);
    }

    pub(super) fn log_lost(&self) {
        let text = "The log and its mirror were both gone, so a new log has been begun. To get the \
                    workflows back, use `tollgate restore` with an empty data folder.";
        self.add(text.into(), true);
    }

    pub(super) fn mirror_rewritten(&self, mirror: &Mirror, cause: &str) {
        let text = format!(
            "The log's mirror in {} {cause}. The log is sound, and the mirror is written again \
             from it. {CHECK_THE_DISK}",
            mirror.folder().display()
        );
        self.add(text, false);
    }

    pub(super) fn other_history(&self, mirror: &Mirror, is_lossy: bool) {
        let more = if is_lossy { ", with records that the log does not have" } else { "" };
        let text = format!(
            "The mirror held another history than the log{more}, as happens after a restore or \
             when an older data folder is put back. The log goes on, and that mirror is moved to {}.",
            set_aside::folder(mirror.folder()).display()
        );
        self.add(text, is_lossy);
    }

    fn add(&self, text: String, is_lossy: bool) {
        let mut all = locked(&self.all);
        let after_last = all.last().map_or(0, |(last, _)| last.at.0.saturating_add(1));
        let at = Timestamp::from(SystemTime::now()).max(Timestamp(after_last));
        all.push((Repair { at, text, is_lossy, told_at: None }, true));
        if all.len() > MAX_REPAIRS {
            let oldest_harmless = all.iter().position(|(repair, _)| !repair.is_lossy);
            all.remove(oldest_harmless.filter(|index| *index < MAX_REPAIRS).unwrap_or(0));
        }
        self.save(&all);
    }

    /// A disk that cannot take the file must not stop the repair. This process still knows of it.
    fn save(&self, all: &[(Repair, bool)]) {
        let lines = all.iter().map(|(repair, _)| format!("{}\n", serde_json::json!(repair)));
        let _ = disk::write(&self.data, FILE_NAME, String::from_iter(lines).as_bytes());
    }
}
