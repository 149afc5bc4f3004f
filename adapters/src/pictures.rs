//! Images for a model to look at. They are kept beside the log, which holds only their hashes.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio::task::spawn_blocking;
use tollgate_events::conversation::ConversationEvent;
use tollgate_events::disk;
use tollgate_events::log::{Log, LogError};
use tollgate_events::run::RunEvent;
use tollgate_events::{Digest, Family, Position, StoredEvent};
use tollgate_workflows::effect::Failure;
use tollgate_workflows::text;

use crate::mutex::Mutex;

/// Longer than a conversation stays idle.
const KEEP_UNUSED_FOR: Duration = Duration::from_hours(35 * 24);
const SWEEP_EVERY: Duration = Duration::from_hours(24);

#[derive(Clone)]
pub struct Pictures {
    folder: PathBuf,
    swept: Arc<Mutex<Option<Instant>>>,
}

impl Pictures {
    pub(crate) const MAX_BYTES: usize = 5 << 20;

    pub fn new(folder: PathBuf) -> Self {
        Self { folder, swept: Arc::default() }
    }

    /// Every failure is permanent, and its message is for the person who shared the image.
    pub(crate) async fn keep(&self, bytes: Vec<u8>) -> Result<Digest, Failure> {
        if bytes.len() > Self::MAX_BYTES {
            let megabytes = Self::MAX_BYTES >> 20;
            return Err(Failure::permanent(text!(picture_too_large, megabytes)));
        }
        if media_type(&bytes).is_none() {
            return Err(Failure::permanent(text!(picture_unknown_format)));
        }
        let (this, digest) = (self.clone(), Digest::of_bytes(&bytes));
        let written = spawn_blocking(move || this.write(&digest, &bytes)).await;
        written.unwrap_or_else(|error| Err(error.into())).map(|()| digest).map_err(|error| {
            Failure::permanent(text!(picture_not_stored, cause = error.to_string()))
        })
    }

    /// Its media type and its bytes, unless it is gone or damaged.
    pub(crate) async fn get(&self, digest: &Digest) -> Option<(&'static str, Vec<u8>)> {
        let (this, digest) = (self.clone(), *digest);
        let read = move || {
            let (mut file, mut bytes) = (File::open(this.path(&digest)).ok()?, Vec::new());
            file.read_to_end(&mut bytes).ok()?;
            let _ = file.set_modified(SystemTime::now());
            this.sweep_if_due();
            let kind = media_type(&bytes).filter(|_| Digest::of_bytes(&bytes) == digest)?;
            Some((kind, bytes))
        };
        spawn_blocking(read).await.ok()?
    }

    /// Removes those that no workflow in the log has seen. One that was kept or used within `grace`
    /// stays, since the record that names it may not be written yet. It blocks.
    pub fn remove_unnamed(&self, log: &Log, grace: Duration) -> Result<(), LogError> {
        let mut unnamed = BTreeSet::from_iter(self.all());
        let mut after = Position(0);
        while !unnamed.is_empty() {
            let records = log.records(after)?;
            let Some((last, _)) = records.last() else { break };
            after = *last;
            let events = records.iter().flat_map(|(_, it)| it).flat_map(|record| &record.events);
            events.flat_map(named_in).for_each(|digest| _ = unnamed.remove(&self.path(&digest)));
        }
        for path in unnamed.into_iter().filter(|path| unused_for(path) > Some(grace)) {
            let failed = |error| LogError::Store(format!("{}: {error}", path.display()));
            fs::remove_file(&path).map_err(failed)?;
        }
        Ok(())
    }

    fn all(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path())
    }

    fn path(&self, digest: &Digest) -> PathBuf {
        self.folder.join(hex::encode(digest.0))
    }

    fn write(&self, digest: &Digest, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        disk::write(&self.folder, &hex::encode(digest.0), bytes)?;
        self.sweep_if_due();
        Ok(())
    }

    fn sweep_if_due(&self) {
        let mut swept = self.swept.lock();
        if swept.is_some_and(|then| then.elapsed() < SWEEP_EVERY) {
            return;
        }
        *swept = Some(Instant::now());
        drop(swept);
        for path in self.all().filter(|path| unused_for(path) > Some(KEEP_UNUSED_FOR)) {
            let _ = fs::remove_file(path);
        }
    }
}

fn named_in(event: &StoredEvent) -> Vec<Digest> {
    match (RunEvent::decode(event), ConversationEvent::decode(event)) {
        (Ok(Some(RunEvent::Said { statement, .. })), _) => statement.pictures,
        (Ok(Some(RunEvent::FilesRead { pictures, .. })), _) => pictures,
        (_, Ok(Some(event))) => event.pictures(),
        _ => Vec::new(),
    }
}

fn unused_for(path: &Path) -> Option<Duration> {
    fs::metadata(path).ok()?.modified().ok()?.elapsed().ok()
}

pub(crate) fn media_type(bytes: &[u8]) -> Option<&'static str> {
    Some(match bytes {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1A, b'\n', ..] => "image/png",
        [0xFF, 0xD8, 0xFF, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_images_are_kept_and_only_while_they_are_used() {
        let folder = tempfile::tempdir().unwrap();
        let start = || Pictures::new(folder.path().join("pictures"));
        let pictures = start();
        assert!(pictures.keep(b"<html>".to_vec()).await.is_err());
        let used = pictures.keep(b"GIF89a used".to_vec()).await.unwrap();
        let unused = pictures.keep(b"GIF89a unused".to_vec()).await.unwrap();
        for digest in [used, unused] {
            let file = File::open(pictures.path(&digest)).unwrap();
            file.set_modified(SystemTime::now() - KEEP_UNUSED_FOR * 2).unwrap();
        }
        let restarted = start();
        assert_eq!(restarted.get(&used).await, Some(("image/gif", b"GIF89a used".to_vec())));
        assert_eq!(restarted.get(&unused).await, None);
        assert!(restarted.get(&used).await.is_some());
    }
}
