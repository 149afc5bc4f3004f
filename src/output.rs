//! Results go to stdout and everything else to stderr, with nothing that could steer a terminal.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use serde::Serialize;
use tollgate_workflows::markdown::visible;
use tollgate_workflows::{Text, english};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Exit {
    Success = 0,
    Failure = 1,
    Usage = 2,
    /// The input ended, and the workflow still waits.
    Waiting = 3,
    Interrupted = 130,
}

/// A mistake in the command line or the config.
#[derive(Debug, thiserror::Error)]
#[error("{}", english(.0))]
pub(crate) struct Usage(Text);

pub(crate) fn usage(problem: impl ToString) -> anyhow::Error {
    usage_text(problem.to_string().into())
}

pub(crate) fn usage_text(problem: Text) -> anyhow::Error {
    Usage(problem).into()
}

/// Keeps a message of the catalogue as one, so that a card can show it in its own language.
pub(crate) fn text_of(error: anyhow::Error) -> Text {
    error.downcast().map_or_else(|other| other.to_string().into(), |Usage(text)| text)
}

impl Exit {
    pub(crate) fn success_if(is_success: bool) -> Self {
        if is_success { Self::Success } else { Self::Failure }
    }

    /// Also reports the error.
    pub(crate) fn for_error(error: &anyhow::Error) -> Self {
        // Whoever read the output has seen enough.
        if error.downcast_ref().map(io::Error::kind) != Some(ErrorKind::BrokenPipe) {
            note(format!("error: {error:#}"));
        }
        if error.is::<Usage>() { Self::Usage } else { Self::Failure }
    }
}

pub(crate) fn print(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{}", visible(&text.to_string()))
}

/// One line. JSON has its own way of keeping text as text.
pub(crate) fn print_json(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(value)?)
}

pub(crate) fn note(text: impl Display) {
    prompt(format!("{text}\n"));
}

pub(crate) fn prompt(text: impl Display) {
    let _ = io::stderr().write_all(visible(&text.to_string()).as_bytes());
}
