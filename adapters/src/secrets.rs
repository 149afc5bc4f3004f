//! Tollgate's own secrets, for keeping them out of pushes, messages and the log.

use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};

/// A shorter value, such as a local server's dummy key, would turn up in any text.
const MIN_CHARS: usize = 8;

/// Each with the name of its variable or file.
#[derive(Clone, Default)]
pub struct Secrets(Arc<[(String, SecretString)]>);

impl Secrets {
    pub fn new(all: impl IntoIterator<Item = (String, SecretString)>) -> Self {
        let real = all.into_iter().filter(|(_, value)| value.expose_secret().len() >= MIN_CHARS);
        Self(real.collect())
    }

    /// Each name with its value.
    pub(crate) fn exposed(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.expose_secret()))
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        let hide =
            |text: String, (name, value): (&str, &str)| text.replace(value, &format!("[{name}]"));
        self.exposed().fold(text.to_owned(), hide)
    }
}
