//! Noticing that the machine may have been rolled back to a snapshot, which keeps every file's
//! [identity](super::identity).
//!
//! While `serve` runs, a file names the machine's boot and is touched every minute. A snapshot
//! brings it back with another boot and an old time. So does a long power cut, which cannot be told
//! from that. A crash of the process, a clean stop and a quick reboot do not.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tokio::task::JoinHandle;
use tollgate_events::disk;

const FILE_NAME: &str = "heartbeat";
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
const BEAT_EVERY: Duration = Duration::from_mins(1);
const LONGEST_REBOOT: Duration = Duration::from_mins(10);

/// Beats until it is dropped.
pub(super) struct Heartbeat {
    path: PathBuf,
    task: JoinHandle<()>,
}

impl Heartbeat {
    pub(super) fn start(data: &Path) -> Self {
        // Without the file, as on a full disk, the engine still looks before it creates.
        let _ = fs::read(BOOT_ID).and_then(|boot| disk::write(data, FILE_NAME, &boot));
        let path = data.join(FILE_NAME);
        let file = File::options().write(true).open(&path);
        let task = tokio::spawn(async move {
            let Ok(file) = file else { return };
            loop {
                let _ = file.set_modified(SystemTime::now());
                tokio::time::sleep(BEAT_EVERY).await;
            }
        });
        Self { path, task }
    }
}

impl Drop for Heartbeat {
    fn drop(&mut self) {
        self.task.abort();
        let _ = fs::remove_file(&self.path);
    }
}

pub(super) fn shows_a_rollback(data: &Path) -> io::Result<bool> {
    let path = data.join(FILE_NAME);
    let silence = fs::metadata(&path)?.modified()?.elapsed().unwrap_or_default();
    Ok(silence > LONGEST_REBOOT && fs::read(path)? != fs::read(BOOT_ID)?)
}

/// To call once the log knows what the last process has left there.
pub(super) fn forget(data: &Path) {
    let _ = fs::remove_file(data.join(FILE_NAME));
}
