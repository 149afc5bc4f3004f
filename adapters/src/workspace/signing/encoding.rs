//! The text form that PEM, OpenSSH and OpenPGP share, and reading the bytes inside it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

const BYTES_IN_A_LINE: usize = 48;

/// The label and the content of a file's first private key. OpenSSL may put parameters before it.
pub(super) fn private_block(file: &str) -> Option<(&str, Vec<u8>)> {
    let mut lines = file.lines().map(str::trim);
    let label = lines.find_map(|line| {
        let label = line.strip_prefix("-----BEGIN ")?.strip_suffix("-----")?;
        label.contains("PRIVATE KEY").then_some(label)
    })?;
    // A header has a colon, and OpenPGP's checksum starts with an equals sign.
    let is_data = |line: &&str| !(line.contains(':') || (line.starts_with('=') && line.len() == 5));
    let data = lines.take_while(|line| !line.starts_with("-----END")).filter(is_data);
    Some((label, STANDARD.decode(String::from_iter(data)).ok()?))
}

pub(super) fn base64_lines(bytes: &[u8]) -> String {
    bytes.chunks(BYTES_IN_A_LINE).map(|line| STANDARD.encode(line) + "\n").collect()
}

pub(super) fn armour(label: &str, bytes: &[u8]) -> String {
    format!("-----BEGIN {label}-----\n{}-----END {label}-----", base64_lines(bytes))
}

pub(super) fn without_leading_zeros(number: &[u8]) -> &[u8] {
    number.get(number.iter().take_while(|byte| **byte == 0).count()..).unwrap_or_default()
}

/// The bytes that are not read yet. Each method gives `None` if too few are left.
pub(super) struct Reader<'a>(pub(super) &'a [u8]);

impl<'a> Reader<'a> {
    pub(super) fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// A big-endian number of this many bytes.
    pub(super) fn number(&mut self, bytes: usize) -> Option<usize> {
        Some(self.bytes(bytes)?.iter().fold(0, |sum, byte| (sum << 8) | usize::from(*byte)))
    }

    /// Bytes after their count, which itself has this many bytes.
    pub(super) fn counted(&mut self, bytes: usize) -> Option<&'a [u8]> {
        let count = self.number(bytes)?;
        self.bytes(count)
    }
}
