//! The few lines that a commit holds in place of a file's content.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// A pointer is shorter than this.
pub(super) const MAX_BYTES: u64 = 1024;
/// The later ones were written before the format's release.
const VERSIONS: [&str; 3] = [
    "https://git-lfs.github.com/spec/v1",
    "https://hawser.github.com/spec/v1",
    "http://git-media.io/v/2",
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::workspace) struct Pointer {
    pub(in crate::workspace) oid: Oid,
    pub(in crate::workspace) size: u64,
}

/// A SHA-256 in lower-case hexadecimal, and so always safe as a file's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(in crate::workspace) struct Oid(String);

impl TryFrom<String> for Oid {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_valid =
            text.len() == 64 && text.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'));
        is_valid.then_some(Self(text)).ok_or("an object's id is no SHA-256")
    }
}

impl Oid {
    pub(in crate::workspace) fn as_str(&self) -> &str {
        &self.0
    }
}

impl Pointer {
    /// One with extensions counts as none, since only their programs could restore its content.
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let mut lines = str::from_utf8(bytes).ok()?.lines().filter(|line| !line.is_empty());
        let version = lines.next()?.strip_prefix("version ")?;
        let oid = Oid::try_from(lines.next()?.strip_prefix("oid sha256:")?.to_owned()).ok()?;
        let size = lines.next()?.strip_prefix("size ")?.parse().ok()?;
        (VERSIONS.contains(&version) && lines.next().is_none()).then_some(Self { oid, size })
    }

    pub(super) fn text(&self) -> String {
        format!("version {}\noid sha256:{}\nsize {}\n", VERSIONS[0], self.oid.0, self.size)
    }

    pub(in crate::workspace) fn of_file(path: &Path) -> io::Result<Self> {
        Self::of(File::open(path)?)
    }

    pub(super) fn of(mut content: impl Read) -> io::Result<Self> {
        let (mut hasher, mut size, mut buffer) = (Sha256::new(), 0, Vec::new());
        while content.by_ref().take(1 << 20).read_to_end(&mut buffer)? > 0 {
            hasher.update(&buffer);
            size += buffer.len() as u64;
            buffer.clear();
        }
        Ok(Self { oid: Oid(hex::encode(hasher.finalize())), size })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tollgate_cases::cases;

    use super::*;

    proptest! {
        #![proptest_config(cases(256))]

        #[test]
        fn a_pointer_reads_back_with_either_line_ending(content: Vec<u8>) {
            let pointer = Pointer::of(&content[..]).unwrap();
            for text in [pointer.text(), pointer.text().replace('\n', "\r\n")] {
                prop_assert_eq!(Pointer::parse(text.as_bytes()), Some(pointer.clone()));
            }
        }

        #[test]
        fn no_damage_makes_an_id_that_is_not_a_plain_name(at in 0..120_usize, byte: u8) {
            let mut text = Pointer::of(&b"content"[..]).unwrap().text().into_bytes();
            text[at] = byte;
            if let Some(pointer) = Pointer::parse(&text) {
                prop_assert_eq!(hex::decode(pointer.oid.as_str()).unwrap().len(), 32);
            }
        }
    }
}
