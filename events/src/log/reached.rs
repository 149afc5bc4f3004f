//! How far the log has got, kept outside sled. sled takes damage in its file for the torn end of a
//! write, and silently drops all that follows it, which would have side effects done again.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::Position;

pub(super) const FILE_NAME: &str = "reached";
const DIGITS: usize = 20;

/// It is written after each sync and never synced itself, so it can lag but never lead.
pub(super) struct Reached(File);

impl Reached {
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        let mut options = File::options();
        options.read(true).write(true).create(true).open(folder.join(FILE_NAME)).map(Self)
    }

    /// A power cut can leave it empty or zeroed, and then nothing is known.
    pub(super) fn get(&self) -> Position {
        let mut digits = [0; DIGITS];
        let text = self.0.read_exact_at(&mut digits, 0).ok().and(str::from_utf8(&digits).ok());
        Position(text.and_then(|text| text.parse().ok()).unwrap_or(0))
    }

    pub(super) fn set(&self, position: Position) -> io::Result<()> {
        self.0.write_all_at(format!("{:0DIGITS$}\n", position.0).as_bytes(), 0)
    }
}
