//! The high-water mark, which says outside sled how far the log has got. sled takes damage in its
//! file for the torn end of a write, and silently drops all that follows it. Side effects would then
//! be done again.
//!
//! The file starts with the position in 20 digits. Then comes the end of the line, or else a space,
//! the commit's stamp and a checksum.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::stamp::Stamp;
use crate::Position;

pub(super) const FILE_NAME: &str = "reached";
const DIGITS: usize = 20;

/// What the file says of the last commit that was synced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Watermark {
    /// There is no file. A person deletes it to accept a log that has lost records.
    Missing,
    /// It is damaged, or a power cut has left it empty.
    Unknown,
    /// The commit was made to sled alone, so a mirror does not have it.
    Unstamped(Position),
    Stamped(Stamp),
}

/// It is written after each sync and never synced itself, so it can lag but never lead.
pub(super) struct WatermarkFile(File);

impl WatermarkFile {
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        let mut options = File::options();
        options.write(true).create(true).truncate(false).open(folder.join(FILE_NAME)).map(Self)
    }

    pub(super) fn set(&self, watermark: Watermark) -> io::Result<()> {
        self.0.write_all_at(watermark.line().as_bytes(), 0)
    }
}

impl Watermark {
    pub(super) fn read(folder: &Path) -> Self {
        match fs::read(folder.join(FILE_NAME)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Self::Missing,
            bytes => bytes.ok().and_then(|bytes| Self::parse(&bytes)).unwrap_or(Self::Unknown),
        }
    }

    pub(super) fn position(self) -> Position {
        match self {
            Self::Missing | Self::Unknown => Position(0),
            Self::Unstamped(position) | Self::Stamped(Stamp { position, .. }) => position,
        }
    }

    pub(super) fn stamp(self) -> Option<Stamp> {
        match self {
            Self::Missing | Self::Unknown | Self::Unstamped(_) => None,
            Self::Stamped(stamp) => Some(stamp),
        }
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let line = bytes.split_inclusive(|byte| *byte == b'\n').next()?;
        let line = str::from_utf8(line).ok()?;
        let watermark = match line.split(' ').nth(1) {
            Some(stamp) => Self::Stamped(Stamp::from_bytes(&hex::decode(stamp).ok()?)?),
            None => Self::Unstamped(Position(line.trim_end().parse().ok()?)),
        };
        (watermark.line() == line).then_some(watermark)
    }

    fn line(self) -> String {
        let position = self.position().0;
        match self.stamp().map(Stamp::to_bytes) {
            Some(stamp) => {
                let checksum = crc32fast::hash(&stamp);
                format!("{position:0DIGITS$} {} {checksum:08x}\n", hex::encode(stamp))
            }
            None => format!("{position:0DIGITS$}\n"),
        }
    }
}
