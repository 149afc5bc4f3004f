//! Noticing that the data folder is a copy, which may be older than what Tollgate has done since.
//!
//! Each opening makes a new file that holds its own inode number and birth time. No copy keeps those,
//! and one that is written over the folder brings the content of an earlier file.

use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use tempfile::NamedTempFile;
use tollgate_events::log::{Cursor, LogError, Writer};

use super::heartbeat;
use crate::wiring;

const FILE_NAME: &str = "identity";

/// Treats a copy, and what may be a snapshot, as restored from a backup.
pub(super) fn check(data: &Path, writer: &mut Writer) -> Result<(), LogError> {
    let now = wiring::now();
    if is_copy(&data.join(FILE_NAME)).unwrap_or(false) {
        tracing::warn!("The data folder is a copy, so it is treated as restored from a backup");
        writer.set_cursors(&[Cursor::restored_at(now)])?;
    } else if heartbeat::shows_a_rollback(data).unwrap_or(false) {
        tracing::warn!(
            "The machine has lost its power or was rolled back to a snapshot, so the log is treated \
             as restored from a backup"
        );
        writer.set_cursors(&[Cursor::restored_at(now), Cursor::suspected_at(now)])?;
    }
    heartbeat::forget(data);
    // On a full disk, the earlier file stays.
    let _ = renew(data);
    Ok(())
}

fn is_copy(path: &Path) -> io::Result<bool> {
    let noted = fs::read_to_string(path)?;
    // A power cut can leave it empty.
    Ok(!noted.is_empty() && noted != identity(&fs::metadata(path)?))
}

fn renew(data: &Path) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(data)?;
    let identity = identity(&file.as_file().metadata()?);
    file.write_all(identity.as_bytes())?;
    file.persist(data.join(FILE_NAME))?;
    Ok(())
}

fn identity(about: &Metadata) -> String {
    let born = about.created().ok().and_then(|it| it.duration_since(std::time::UNIX_EPOCH).ok());
    format!("{} {}\n", about.ino(), born.unwrap_or_default().as_nanos())
}
