//! Free space on the data folder's disk.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use tollgate_actors::{Disk, Room};
use tollgate_events::disk;
use tollgate_workflows::{Text, english, text};

use crate::config::Config;

/// sled cannot open a log on a disk with no room at all. This much is kept back for it.
const BALLAST_BYTES: u64 = 8 << 20;
/// Whatever has filled the disk may take the ballast's room too. This much is freed only for a Cancel.
const RESERVE_BYTES: u64 = 4 << 20;
const PAUSE_BELOW_BYTES: u64 = 16 << 20;
const WATCH_EVERY: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(crate) struct Space {
    folder: PathBuf,
    min_free_bytes: u64,
}

impl Space {
    pub(crate) fn of(config: &Config) -> Self {
        Self { folder: config.data.clone(), min_free_bytes: config.min_free_bytes() }
    }

    /// Why no new request is taken, if none is.
    pub(crate) fn check(&self) -> Result<(), Text> {
        let folder = || self.folder.display().to_string();
        let (free, wanted) = (|| self.free_bytes() >> 20, self.min_free_bytes >> 20);
        match self.room() {
            Room::Plenty => Ok(()),
            Room::Low => Err(text!(alert_disk_low, folder = folder(), free = free(), wanted)),
            Room::None => Err(text!(alert_disk_full, folder = folder(), free = free(), wanted)),
        }
    }

    pub(super) fn shed_ballast_if_full(&self) {
        if self.room() == Room::None {
            let _ = fs::remove_file(self.ballast());
        }
    }

    /// Waits while something else has also taken the room that the ballast left.
    pub(super) async fn until_log_can_open(&self) {
        self.shed_ballast_if_full();
        let is_too_full = || self.free_bytes() < BALLAST_BYTES / 2;
        if is_too_full()
            && let Err(trouble) = self.check()
        {
            tracing::error!("{}", english(&trouble));
        }
        while is_too_full() {
            tokio::time::sleep(WATCH_EVERY).await;
        }
    }

    /// Logs each change, and keeps the ballast for as long as there is room for it.
    pub(crate) async fn watch(self) {
        let mut before = Room::Plenty;
        loop {
            self.shed_ballast_if_full();
            let room = self.room();
            self.keep_back(self.reserve(), RESERVE_BYTES).await;
            self.keep_back(self.ballast(), BALLAST_BYTES).await;
            if std::mem::replace(&mut before, room) != room {
                match self.check() {
                    Ok(()) => tracing::info!("The disk has room again"),
                    Err(trouble) => tracing::error!("{}", english(&trouble)),
                }
            }
            tokio::time::sleep(WATCH_EVERY).await;
        }
    }

    async fn keep_back(&self, path: PathBuf, bytes: u64) {
        let is_whole = fs::metadata(&path).is_ok_and(|it| it.len() == bytes);
        if !is_whole && self.free_bytes() >= PAUSE_BELOW_BYTES + 2 * BALLAST_BYTES {
            let fill = move || io::copy(&mut io::repeat(1).take(bytes), &mut File::create(path)?);
            let _ = tokio::task::spawn_blocking(fill).await;
        }
    }

    fn reserve(&self) -> PathBuf {
        self.folder.join("reserve")
    }

    fn ballast(&self) -> PathBuf {
        self.folder.join("ballast")
    }

    fn free_bytes(&self) -> u64 {
        disk::free_bytes(&self.folder)
    }
}

impl Disk for Space {
    fn room(&self) -> Room {
        match self.free_bytes() {
            free if free < PAUSE_BELOW_BYTES => Room::None,
            free if free < self.min_free_bytes => Room::Low,
            _ => Room::Plenty,
        }
    }

    fn make_room_for_cancel(&self) -> bool {
        let has_room = || self.free_bytes() >= RESERVE_BYTES / 2;
        has_room() || fs::remove_file(self.reserve()).is_ok() && has_room()
    }
}
