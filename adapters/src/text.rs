//! Text for people, out of the files that they saved and the errors that libraries give.

use serde::de::DeserializeOwned;
use tollgate_workflows::{Text, english, text};

#[derive(Debug, thiserror::Error)]
#[error("{}", english(&self.text()))]
pub struct NotText(String);

impl NotText {
    pub fn text(&self) -> Text {
        text!(encoding_not_utf8, name = &self.0)
    }
}

/// Takes UTF-8, and UTF-16 with its byte order mark.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String, NotText> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.replace("\r\n", "\n")),
        _ => Err(NotText(name.into())),
    }
}

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct BadLine {
    pub line: usize,
    pub problem: String,
}

/// The value on each line that is not blank, with that line's number.
pub fn json_lines<T: DeserializeOwned>(
    text: &str,
) -> impl Iterator<Item = Result<(usize, T), BadLine>> {
    let lines = (1..).zip(text.trim_start_matches('\u{FEFF}').lines());
    lines.filter(|(_, text)| !text.trim().is_empty()).map(|(line, text)| {
        // The parser saw one line, so the line number that it reports is always 1.
        serde_json::from_str(text).map(|value| (line, value)).map_err(|error| BadLine {
            line,
            problem: error.to_string().replace("at line 1 column", "at column"),
        })
    })
}

/// The same as [`decode`] for a file too large to hold. Bytes that are no text fail where they are read.
pub fn reader(file: impl std::io::Read) -> impl std::io::Read {
    encoding_rs_io::DecodeReaderBytes::new(file)
}

/// For a file that is only background, where a wrong letter does no harm.
pub(crate) fn decode_lossy(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n")
}

/// The first line of the innermost error, which is the one that says what happened.
pub(crate) fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use std::io::read_to_string;

    use proptest::prelude::*;
    use tollgate_cases::cases;

    use super::*;

    proptest! {
        #![proptest_config(cases(256))]

        #[test]
        fn a_text_reads_the_same_in_every_encoding(text in tollgate_cases::text()) {
            let text = format!("A{}", text.replace(['\0', '\r'], ""));
            let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
            let (little, big): (Vec<u8>, Vec<u8>) = (utf16(u16::to_le_bytes), utf16(u16::to_be_bytes));
            for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
                prop_assert_eq!(&decode("It", bytes)?, &text);
                prop_assert_eq!(&decode_lossy(bytes), &text);
                prop_assert_eq!(&read_to_string(reader(bytes))?.replace('\r', ""), &text);
            }
        }

        #[test]
        fn bytes_are_refused_exactly_if_they_are_no_text(text in tollgate_cases::text(), more: [u8; 2]) {
            let bytes = [b"A", text.as_bytes(), &more].concat();
            let is_text = str::from_utf8(&bytes).is_ok() && !bytes.contains(&0);
            prop_assert_eq!(decode("It", &bytes).is_ok(), is_text);
        }
    }
}
