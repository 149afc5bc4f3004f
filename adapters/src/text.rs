//! Text for people, out of the files that they saved and the errors that libraries give.

#[derive(Debug, thiserror::Error)]
#[error("{0} is not UTF-8 text. Save it as UTF-8.")]
pub struct NotText(String);

/// Takes UTF-8, and UTF-16 with its byte order mark.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String, NotText> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.replace("\r\n", "\n")),
        _ => Err(NotText(name.into())),
    }
}

/// The same for a file too large to hold. Bytes that are no text fail where they are read.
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
