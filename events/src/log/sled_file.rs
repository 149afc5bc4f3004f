//! Looking at sled's files without sled.
//!
//! sled writes as it opens: it takes damage for a torn write, and overwrites all that follows it.
//! So what it would read is checked here first. This knows the format of the pinned version of
//! sled. The file is made of segments, each with its place in the log (its LSN) and then messages.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::LogError;
use super::files::at;
use super::stamp::Stamp;

pub(super) const NAME: &str = "db";
pub(super) const CONFIG: &str = "conf";
pub(super) const BLOBS: &str = "blobs";

/// A file up to this size is checked whole. Of a larger one, only the part after the snapshot is.
const CHECK_WHOLE_BYTES: u64 = 4 << 20;

const SEGMENT_BYTES: u64 = 512 << 10;
const SEGMENT_HEADER_BYTES: usize = 20;
/// A segment with less room than this is full.
const MAX_MESSAGE_HEADER_BYTES: usize = 32;
/// The kinds of message that end a segment, and that start a batch.
const CAP: u8 = 2;
const BATCH_MANIFEST: u8 = 3;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Inspection {
    /// The expected commit, or a later one, is there whole.
    pub(super) has_commit: bool,
    /// Something before that is damaged. sled would pass over it without a word.
    pub(super) has_hole: bool,
    /// The last commit of the expected log that can be read, also beyond a hole.
    pub(super) latest: Option<Stamp>,
    /// The LSN of the first segment that ends too soon, other than the last.
    first_hole: Option<u64>,
}

/// How much of the file a copy lets sled see. sled refuses some damaged files as they are, and still
/// opens a part of them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CopyExtent {
    All,
    WithoutSnapshot,
    UpToFirstHole,
}

impl Inspection {
    pub(super) fn is_sound(self) -> bool {
        self.has_commit && !self.has_hole
    }
}

struct Segment {
    lsn: u64,
    offset: u64,
    /// How far its messages are sound.
    sound_bytes: usize,
}

struct Message<'a> {
    kind: u8,
    body: &'a [u8],
    bytes: usize,
}

/// Removes damaged snapshots, which only spare sled some reading. Returns whether there was one.
pub(super) fn drop_damaged_snapshots(folder: &Path) -> Result<bool, LogError> {
    let is_sound = |bytes: Vec<u8>| {
        let parts = bytes.split_last_chunk::<12>().filter(|(body, _)| !body.is_empty());
        parts.is_some_and(|(body, end)| end.ends_with(&crc32fast::hash(body).to_le_bytes()))
    };
    let mut has_dropped = false;
    for (_, path) in snapshots(folder) {
        if !fs::read(&path).is_ok_and(is_sound) {
            fs::remove_file(&path).map_err(at(&path))?;
            has_dropped = true;
        }
    }
    Ok(has_dropped)
}

/// Copies sled's own files into a new folder. Where the disk cannot read on, the copy ends.
pub(super) fn copy(from: &Path, to: &Path, extent: CopyExtent) -> io::Result<()> {
    fs::create_dir_all(to.join(BLOBS))?;
    let blobs = fs::read_dir(from.join(BLOBS)).into_iter().flatten().flatten();
    let names = blobs.map(|blob| Path::new(BLOBS).join(blob.file_name()));
    let snapshots = snapshots(from).into_iter().filter_map(|(_, it)| Some(it.file_name()?.into()));
    for name in names.chain(snapshots).chain([NAME, CONFIG].map(PathBuf::from)) {
        match fs::copy(from.join(&name), to.join(&name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) if Errno::from_io_error(&error) == Some(Errno::IO) => {}
            copied => drop(copied?),
        }
    }
    if extent != CopyExtent::All {
        drop_snapshots(to)?;
    }
    if extent == CopyExtent::UpToFirstHole
        && let Some(hole) = inspect(to, None).first_hole
    {
        let file = File::options().read(true).write(true).open(to.join(NAME))?;
        let (segments, _) = segments(&file, file.metadata()?.len());
        for segment in segments.iter().filter(|segment| segment.lsn > hole) {
            file.write_all_at(&[0; SEGMENT_HEADER_BYTES], segment.offset)?;
        }
    }
    Ok(())
}

pub(super) fn drop_snapshots(folder: &Path) -> io::Result<()> {
    snapshots(folder).into_iter().try_for_each(|(_, path)| fs::remove_file(path))
}

pub(super) fn inspect(folder: &Path, expected: Option<Stamp>) -> Inspection {
    let Ok(file) = File::open(folder.join(NAME)) else { return Inspection::default() };
    let bytes = file.metadata().map_or(0, |about| about.len());
    let snapshot = snapshots(folder).into_iter().map(|(lsn, _)| lsn).max();
    let from = snapshot.filter(|_| bytes > CHECK_WHOLE_BYTES).unwrap_or(0);
    let (mut segments, has_bad_header) = segments(&file, bytes);
    segments.retain(|segment| segment.lsn + SEGMENT_BYTES > from);
    let read = |segment: &Segment| {
        let mut content = vec![0; SEGMENT_BYTES.min(bytes - segment.offset) as usize];
        file.read_exact_at(&mut content, segment.offset).map_or(Vec::new(), |()| content)
    };

    // A batch counts only once the log has reached the LSN that its manifest names.
    let (mut batch_ends_at, mut complete_up_to) = (0, 0);
    let (mut first_hole, mut complete_before_hole) = (None, 0);
    let last_lsn = segments.last().map(|segment| segment.lsn);
    for segment in &mut segments {
        let (content, mut is_full) = (read(segment), false);
        while !is_full {
            let rest = content.get(segment.sound_bytes..).unwrap_or_default();
            let Some(message) = message(rest, segment.lsn / SEGMENT_BYTES) else { break };
            segment.sound_bytes += message.bytes;
            is_full = message.kind == CAP
                || segment.sound_bytes + MAX_MESSAGE_HEADER_BYTES > SEGMENT_BYTES as usize;
            if let (BATCH_MANIFEST, Some(lsn)) = (message.kind, message.body.first_chunk()) {
                batch_ends_at = u64::from_le_bytes(*lsn);
            }
            let end =
                segment.lsn + if is_full { SEGMENT_BYTES } else { segment.sound_bytes as u64 };
            if end > batch_ends_at {
                complete_up_to = end;
            }
        }
        // With room for exactly one header, sled may either write an end mark or leave it out.
        is_full |= segment.sound_bytes + MAX_MESSAGE_HEADER_BYTES == SEGMENT_BYTES as usize;
        if !is_full && Some(segment.lsn) != last_lsn && first_hole.is_none() {
            (first_hole, complete_before_hole) = (Some(segment.lsn), complete_up_to);
        }
    }

    let last_stamp = |before_lsn: u64| {
        let log = expected?.log;
        segments.iter().rev().filter(|segment| segment.lsn < before_lsn).find_map(|segment| {
            let end = segment.sound_bytes.min((before_lsn - segment.lsn) as usize);
            let content = read(segment);
            let mut stamps = content.get(..end)?.windows(Stamp::BYTES);
            Stamp::from_bytes(stamps.rfind(|bytes| bytes.starts_with(log.as_bytes()))?)
        })
    };
    let is_recent = |stamp: Option<Stamp>| {
        stamp.zip(expected).is_some_and(|(stamp, expected)| stamp.number >= expected.number)
    };
    // sled writes segments side by side. So a crash during a commit can leave one unfinished and
    // the next written, which is no damage: the expected commit comes before that hole.
    let has_hole = first_hole.is_some() && !is_recent(last_stamp(complete_before_hole));
    let latest = last_stamp(complete_up_to);
    Inspection {
        has_commit: is_recent(latest),
        has_hole: has_hole || has_bad_header,
        latest,
        first_hole,
    }
}

/// Lists the snapshots, each with the LSN up to which it reaches.
fn snapshots(folder: &Path) -> Vec<(u64, PathBuf)> {
    let snapshot = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        Some((u64::from_str_radix(name.strip_prefix("snap.")?, 16).ok()?, entry.path()))
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(snapshot).collect()
}

/// Returns the segments in order, and whether any header is damaged. A free one has only zeros.
fn segments(file: &File, bytes: u64) -> (Vec<Segment>, bool) {
    let (mut segments, mut has_bad_header) = (Vec::new(), false);
    for offset in (0..bytes).step_by(SEGMENT_BYTES as usize) {
        let mut header = [0; SEGMENT_HEADER_BYTES];
        let is_read = file.read_exact_at(&mut header, offset).is_ok();
        let (checksum, fields) = header.split_at(4);
        match fields.first_chunk() {
            Some(lsn) if checksum == (!crc32fast::hash(fields)).to_le_bytes() => {
                let lsn = u64::from_le_bytes(*lsn) ^ i64::MAX as u64;
                segments.push(Segment { lsn, offset, sound_bytes: SEGMENT_HEADER_BYTES });
            }
            _ => has_bad_header |= !is_read || header != [0; SEGMENT_HEADER_BYTES],
        }
    }
    segments.sort_by_key(|segment| segment.lsn);
    (segments, has_bad_header)
}

/// Reads the first message, if it is sound and was not left by an earlier use of the segment.
fn message(bytes: &[u8], segment_number: u64) -> Option<Message<'_>> {
    let (checksum, fields) = bytes.split_first_chunk::<4>()?;
    let (kind, rest) = fields.split_first()?;
    let (length, rest) = varint(rest)?;
    let (number, rest) = varint(rest)?;
    let (_page, rest) = varint(rest)?;
    let header = fields.get(..fields.len() - rest.len())?;
    let body = rest.get(..usize::try_from(length).ok()?)?;
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(body);
    hasher.update(header);
    let is_sound = number == segment_number && (!hasher.finalize()).to_le_bytes() == *checksum;
    is_sound.then_some(Message { kind: *kind, body, bytes: 4 + header.len() + body.len() })
}

fn varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (first, rest) = bytes.split_first()?;
    let first = u64::from(*first);
    let more = match first {
        0..=240 => 0,
        241..=248 => 1,
        _ => first as usize - 247,
    };
    let (digits, rest) = rest.split_at_checked(more)?;
    let append = |number: u64, digit: &u8| number << 8 | u64::from(*digit);
    let number = match first {
        0..=240 => first,
        241..=248 => 240 + digits.iter().fold(first - 241, append),
        249 => 2288 + digits.iter().fold(0, append),
        _ => digits.iter().rev().fold(0, append),
    };
    Some((number, rest))
}
