//! The mirror's unit of writing, and reading a file of them that may be damaged anywhere.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 4 | The magic number, which ends in the format's version |
//! | 4 | The payload's length |
//! | 4, 8 | The payload's CRC-32, and the sum of its 64-bit words |
//! | 4 | The CRC-32 of the frame's offset in its file and of the fields above |
//! | The rest | The payload: the stamp, and then the part and the writes in bincode |
//!
//! The offset keeps a copy of a frame inside another from being taken for a frame. A CRC-32 also
//! tells which bit has flipped if only one has, and the sum confirms that correction.

use std::io::{self, Read, Seek, SeekFrom};

use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use crate::log::Batch;
use crate::log::stamp::Stamp;

const MAGIC: [u8; 4] = [0xff, b'T', b'G', 1];
const HEADER_BYTES: usize = 24;
const SEARCH_BYTES: u64 = 64 << 10;
/// The polynomial of CRC-32, with its bits reversed.
const POLYNOMIAL: u32 = 0xedb8_8320;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Frame {
    pub(crate) stamp: Stamp,
    pub(crate) part: Part,
    pub(crate) writes: Batch,
}

/// What a frame holds. This enum is a stored format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Part {
    /// The writes of one commit.
    Commit,
    /// Some of the pairs that the store held at the stamp. Pages are numbered from 0.
    Page(u64),
    /// The end of a base, which follows this many pages.
    End(u64),
}

#[derive(Debug, PartialEq)]
pub(crate) enum Item {
    Sound(Frame),
    /// One bit had flipped, and this is the frame as it was written.
    Corrected(Frame),
    /// Bytes that are no frame have been passed over.
    Damaged,
    /// The file ends inside a frame, as it does when a write is cut off.
    Torn,
}

struct Header {
    length: u32,
    crc: u32,
    sum: u64,
}

pub(crate) struct Reader<R> {
    source: R,
    offset: u64,
    length: u64,
}

type Writes<'a> = Vec<(&'a Bytes, Option<&'a Bytes>)>;

impl Frame {
    pub(crate) fn encode(&self, offset: u64) -> io::Result<Vec<u8>> {
        let writes = self.writes.iter();
        let writes: Writes = writes
            .map(|(key, value)| (Bytes::new(key), value.as_deref().map(Bytes::new)))
            .collect();
        let room: usize =
            writes.iter().map(|(key, value)| 8 + key.len() + value.map_or(0, |it| it.len())).sum();
        let mut bytes = Vec::with_capacity(room + 128);
        bytes.extend([0; HEADER_BYTES]);
        bytes.extend(self.stamp.to_bytes());
        let config = bincode::config::standard();
        bincode::serde::encode_into_std_write((self.part, writes), &mut bytes, config)
            .map_err(io::Error::other)?;
        let (header, payload) = bytes.split_at_mut(HEADER_BYTES);
        let length = payload.len().try_into().map_err(io::Error::other)?;
        let fields = Header { length, crc: crc32fast::hash(payload), sum: sum(payload) };
        header.copy_from_slice(&fields.encode(offset));
        Ok(bytes)
    }

    fn decode(payload: &[u8]) -> Option<Self> {
        let (stamp, rest) = payload.split_at_checked(Stamp::BYTES)?;
        let ((part, writes), _): ((Part, Writes), _) =
            bincode::serde::borrow_decode_from_slice(rest, bincode::config::standard()).ok()?;
        let writes =
            writes.into_iter().map(|(key, value)| (key.to_vec(), value.map(|it| it.to_vec())));
        Some(Self { stamp: Stamp::from_bytes(stamp)?, part, writes: writes.collect() })
    }
}

impl Header {
    fn encode(&self, offset: u64) -> Vec<u8> {
        let (length, crc) = (self.length.to_le_bytes(), self.crc.to_le_bytes());
        let fields = [&MAGIC[..], &length, &crc, &self.sum.to_le_bytes()].concat();
        let checksum = crc32fast::hash(&[&offset.to_le_bytes(), &fields[..]].concat());
        [&fields[..], &checksum.to_le_bytes()].concat()
    }

    fn decode(bytes: &[u8], offset: u64) -> Option<Self> {
        let (length, rest) = bytes.strip_prefix(&MAGIC)?.split_first_chunk()?;
        let (crc, rest) = rest.split_first_chunk()?;
        let header = Self {
            length: u32::from_le_bytes(*length),
            crc: u32::from_le_bytes(*crc),
            sum: u64::from_le_bytes(*rest.first_chunk()?),
        };
        (header.encode(offset) == bytes).then_some(header)
    }

    fn correct(bytes: &[u8], offset: u64) -> Option<Self> {
        (0..bytes.len() * 8).find_map(|bit| {
            let mut bytes = bytes.to_vec();
            flip(&mut bytes, bit);
            Self::decode(&bytes, offset)
        })
    }
}

impl<R: Read + Seek> Reader<R> {
    /// Reads the first `length` bytes, whatever is appended meanwhile.
    pub(crate) fn new(source: R, length: u64) -> Self {
        Self { source, offset: 0, length }
    }

    fn read(&mut self, offset: u64, bytes: u64) -> Option<Vec<u8>> {
        let mut content = vec![0; bytes.min(self.length - offset) as usize];
        self.source.seek(SeekFrom::Start(offset)).ok()?;
        self.source.read_exact(&mut content).ok().map(|()| content)
    }

    /// Moves to the next sound header, or to the end.
    fn search(&mut self) {
        let mut from = self.offset + 1;
        while from < self.length {
            let window = self.read(from, SEARCH_BYTES + HEADER_BYTES as u64).unwrap_or_default();
            let mut places = (from..).zip(window.windows(HEADER_BYTES));
            if let Some((offset, _)) = places.find(|(at, it)| Header::decode(it, *at).is_some()) {
                self.offset = offset;
                return;
            }
            from += SEARCH_BYTES;
        }
        self.offset = self.length;
    }

    fn torn(&mut self) -> Item {
        self.offset = self.length;
        Item::Torn
    }
}

impl<R: Read + Seek> Iterator for Reader<R> {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        let (offset, start) = (self.offset, self.offset + HEADER_BYTES as u64);
        if offset == self.length {
            return None;
        }
        if start > self.length {
            return Some(self.torn());
        }
        let bytes = self.read(offset, HEADER_BYTES as u64).unwrap_or_default();
        let sound = Header::decode(&bytes, offset);
        let is_header_sound = sound.is_some();
        let Some(header) = sound.or_else(|| Header::correct(&bytes, offset)) else {
            self.search();
            return Some(Item::Damaged);
        };
        self.offset = start + u64::from(header.length);
        if self.offset > self.length {
            return Some(self.torn());
        }
        let mut payload = self.read(start, header.length.into()).unwrap_or_default();
        let syndrome = crc32fast::hash(&payload) ^ header.crc;
        if syndrome != 0 {
            let Some(bit) = flipped_bit(syndrome, payload.len()) else {
                return Some(Item::Damaged);
            };
            flip(&mut payload, bit);
        }
        let frame = Frame::decode(&payload).filter(|_| sum(&payload) == header.sum);
        let is_sound = is_header_sound && syndrome == 0;
        Some(frame.map_or(Item::Damaged, if is_sound { Item::Sound } else { Item::Corrected }))
    }
}

impl Item {
    pub(crate) fn is_damage(&self) -> bool {
        matches!(self, Self::Corrected(_) | Self::Damaged)
    }

    pub(crate) fn frame(self) -> Option<Frame> {
        match self {
            Self::Sound(frame) | Self::Corrected(frame) => Some(frame),
            Self::Damaged | Self::Torn => None,
        }
    }
}

fn sum(payload: &[u8]) -> u64 {
    let (words, rest) = payload.as_chunks();
    let words = words.iter().map(|word| u64::from_le_bytes(*word));
    words.chain(rest.iter().copied().map(u64::from)).fold(0, u64::wrapping_add)
}

/// Finds the one bit that changes a CRC-32 by `syndrome`. A CRC is linear, so that change depends
/// only on how many bits follow the flipped one.
fn flipped_bit(syndrome: u32, bytes: usize) -> Option<usize> {
    let mut change = 1;
    (0..bytes * 8).rev().find(|_| {
        change = if change & 1 == 1 { (change >> 1) ^ POLYNOMIAL } else { change >> 1 };
        change == syndrome
    })
}

fn flip(bytes: &mut [u8], bit: usize) {
    if let Some(byte) = bytes.get_mut(bit / 8) {
        *byte ^= 1 << (bit % 8);
    }
}
