//! The name of a commit, by which sled and the mirror are compared. A position is not enough, since
//! a commit that only moves a cursor adds no record.

use uuid::Uuid;

use crate::Position;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stamp {
    /// This id tells the log from every other. A restored or imported log is another.
    pub(crate) log: Uuid,
    /// It grows by one with each commit, and by more where the mirror has missed something.
    pub(crate) number: u64,
    pub(crate) position: Position,
    /// Whether the mirror was in step when this commit was made.
    pub(crate) is_mirrored: bool,
}

impl Stamp {
    pub(crate) const BYTES: usize = 33;

    pub(super) fn of_new_log(position: Position) -> Self {
        Self { log: Uuid::now_v7(), number: 0, position, is_mirrored: false }
    }

    /// The log's id comes first and as it is, so that it can be searched for in sled's file.
    pub(super) fn to_bytes(self) -> Vec<u8> {
        let (number, position) = (self.number.to_be_bytes(), self.position.0.to_be_bytes());
        [&self.log.as_bytes()[..], &number, &position, &[self.is_mirrored.into()]].concat()
    }

    /// Reads the stamp that the bytes start with.
    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (log, rest) = bytes.split_first_chunk()?;
        let (number, rest) = rest.split_first_chunk()?;
        let (position, rest) = rest.split_first_chunk()?;
        Some(Self {
            log: Uuid::from_bytes(*log),
            number: u64::from_be_bytes(*number),
            position: Position(u64::from_be_bytes(*position)),
            is_mirrored: *rest.first()? != 0,
        })
    }
}
