//! Keeping the board up with the log, from a checkpoint. The writer never waits for this.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use tollgate_events::log::{Log, LogError};
use tollgate_events::{Position, WorkflowId};

use crate::board::Board;
use crate::checkpoint::{load, save};

const PACE: Duration = Duration::from_millis(500);
/// Fewer records than this are read faster than a checkpoint.
const MIN_UNSAVED: u64 = 2_000;

type SetAside = Box<dyn Fn() -> BTreeMap<WorkflowId, String> + Send + Sync>;

pub struct Follower {
    log: Log,
    checkpoint: PathBuf,
    aside: SetAside,
    /// `None` until it is first needed, and after a panic.
    state: Mutex<Option<State>>,
}

struct State {
    board: Board,
    saved: Position,
}

impl Follower {
    /// `aside` gives the workflows that the running process has set aside, each with the reason.
    pub fn new(log: Log, checkpoint: PathBuf, aside: SetAside) -> Self {
        Self { log, checkpoint, aside, state: Mutex::default() }
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    /// The board has all that was acknowledged before this call. It blocks.
    pub fn read<T>(&self, read: impl FnOnce(&Board) -> T) -> Result<T, LogError> {
        let mut guard = self.lock();
        let State { board, saved } = guard.get_or_insert_with(|| {
            let board = load(&self.checkpoint).filter(|board| board.belongs_to(&self.log));
            let board = board.unwrap_or_default();
            State { saved: board.position(), board }
        });
        board.catch_up(&self.log)?;
        board.aside = (self.aside)();
        // Saving takes as long as reading a record for every other row.
        if board.position().0 - saved.0 >= MIN_UNSAVED.max(board.ids().len() as u64 / 2) {
            *saved = board.position();
            if let Err(error) = save(board, &self.checkpoint) {
                tracing::warn!("{} cannot be written: {error}", self.checkpoint.display());
            }
        }
        Ok(read(board))
    }

    /// Stays close behind the log, so that no reader has much to catch up on. It needs a thread.
    pub fn follow(&self) -> ! {
        let mut removed = 0;
        loop {
            match self.update(removed) {
                Ok(now) => removed = now,
                Err(error) => tracing::error!("The dashboard and the API fall behind: {error}"),
            }
            std::thread::sleep(PACE);
        }
    }

    /// The figures cannot drop a removed workflow, so the board is rebuilt once removals have stopped.
    fn update(&self, removed_before: u64) -> Result<u64, LogError> {
        let removed = self.read(|board| board.removed)?;
        if removed > 0 && removed == removed_before {
            let mut board = Board::default();
            board.catch_up(&self.log)?;
            let _ = std::fs::remove_file(&self.checkpoint);
            *self.lock() = Some(State { board, saved: Position(0) });
        }
        Ok(removed)
    }

    fn lock(&self) -> MutexGuard<'_, Option<State>> {
        self.state.lock().unwrap_or_else(|poisoned| {
            self.state.clear_poison();
            let mut state = poisoned.into_inner();
            *state = None;
            state
        })
    }
}
