//! Talking with a running agent. Each kind has a file that turns its lines into calls of [`Turn`], and
//! knows nothing of progress, transcripts, secrets or processes.

mod acp;
mod claude;
mod codex;
mod command;
mod rpc;
#[cfg(test)]
mod tests;
mod turn;

use std::path::PathBuf;

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tollgate_workflows::live::LiveProgress;

pub(super) use turn::{Ending, Turn};

use super::{Agent, AgentKind};
use crate::Secrets;
use crate::sandbox::lines::Lines;
use crate::sandbox::supervisor::Feed;

/// What a turn begins with.
pub(super) struct Opening {
    pub(super) prompt: String,
    /// The agent's own id of the session to go on with.
    pub(super) session: Option<String>,
    pub(super) keeps_session: bool,
    /// As the agent sees it.
    pub(super) tree: PathBuf,
    /// The number of the last statement that the prompt has.
    pub(super) through: u32,
}

trait Protocol: Send {
    fn open(&mut self, turn: &mut Turn);

    /// Whatever is no known event is passed over.
    fn read(&mut self, line: &[u8], turn: &mut Turn);

    /// Whether a message would reach the agent's next model call.
    fn can_steer(&self) -> bool {
        false
    }

    /// Once the agent has taken it, [`Turn::take`] is to be called with `through`.
    fn steer(&mut self, _through: u32, _text: &str, _turn: &mut Turn) {}

    /// The agent has printed nothing for a moment.
    fn on_pause(&mut self, _turn: &mut Turn) {}
}

pub(super) struct Dialogue {
    protocol: Box<dyn Protocol>,
    lines: Lines,
    turn: Turn,
    has_printed: bool,
}

impl Dialogue {
    /// With what is to be sent to the agent.
    pub(super) fn open(
        agent: &Agent,
        opening: Opening,
        secrets: &Secrets,
    ) -> (Self, UnboundedReceiver<Feed>) {
        let (feed, fed) = unbounded_channel();
        let mut turn = Turn::new(feed, opening.through, secrets.clone());
        let mut protocol: Box<dyn Protocol> = match agent.kind {
            AgentKind::Claude => Box::new(claude::Claude::new(opening)),
            AgentKind::Codex => Box::new(codex::Codex::new(agent, opening)),
            AgentKind::Acp => Box::new(acp::Acp::new(agent, opening)),
            AgentKind::Command => Box::new(command::Command::new(opening)),
        };
        protocol.open(&mut turn);
        (Self { protocol, lines: Lines::default(), turn, has_printed: false }, fed)
    }

    /// Returns whether the result is in.
    pub(super) fn read(&mut self, bytes: &[u8]) -> bool {
        self.has_printed = true;
        self.lines.feed(bytes, |line| self.protocol.read(line, &mut self.turn));
        self.turn.is_over()
    }

    /// To call a few times a second.
    pub(super) fn tick(&mut self) {
        if !std::mem::take(&mut self.has_printed) {
            self.protocol.on_pause(&mut self.turn);
        }
    }

    /// The number after which a message could be sent now.
    pub(super) fn listens_after(&self) -> Option<u32> {
        self.turn.sent_through().filter(|_| self.protocol.can_steer())
    }

    pub(super) fn steer(&mut self, through: u32, text: &str, files: Vec<(PathBuf, Vec<u8>)>) {
        if self.listens_after().is_some() {
            self.turn.expect(through, text, files);
            self.protocol.steer(through, text, &mut self.turn);
        }
    }

    pub(super) fn progress(&self) -> LiveProgress {
        self.turn.progress()
    }

    pub(super) fn close(mut self) -> Ending {
        self.read(b"\n");
        self.turn.into_ending()
    }
}
