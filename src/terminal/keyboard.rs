//! What the person types.

use std::io::{self, BufRead, IsTerminal};

use anyhow::{Context, Result};
use rustix::termios::{QueueSelector, tcflush};
use tokio::sync::oneshot;

use super::editor;
use crate::output::{note, prompt};

/// What was typed or pasted before a card was shown is no answer to it.
pub(super) fn discard_typed_ahead() {
    if is_interactive() {
        if has_line() {
            note("What you typed ahead was ignored: it came before this question.");
        }
        let _ = tcflush(io::stdin(), QueueSelector::IFlush);
    }
}

/// Waits for Ctrl-C, unless that is meant for an editor.
pub(crate) async fn interruption() {
    while tokio::signal::ctrl_c().await.is_ok() && editor::is_open() {}
}

/// A terminal hands over nothing before the end of a line, so reading would not wait.
pub(super) fn has_line() -> bool {
    is_interactive() && rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|bytes| bytes > 0)
}

pub(super) fn is_interactive() -> bool {
    io::stdin().is_terminal()
}

/// `None` at the end of the input. It reads only when asked, so that an editor can have stdin.
pub(super) async fn read_line(asking: &str) -> Result<Option<String>> {
    if is_interactive() {
        prompt(asking);
    }
    let (sender, line) = oneshot::channel();
    std::thread::spawn(move || {
        let mut line = String::new();
        sender.send(
            io::stdin().lock().read_line(&mut line).map(|length| (length > 0).then_some(line)),
        )
    });
    line.await?.context("The workflow is still waiting, since the input cannot be read")
}
