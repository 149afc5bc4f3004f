//! The chat's allowance of edits. An edit that asks a person or reports an end is never held back.
//! Cards that only show progress share what those leave, and take turns.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

/// Slack allows a workspace 50 a minute.
const EDITS_IN_A_MINUTE: usize = 42;
/// From this many edits out of turn, progress is shown only in turn.
const SCARCE_FROM: usize = 16;
/// However many edits go out of turn, the cards do not stand still.
const MIN_TURNS_IN_A_MINUTE: usize = 6;
const MINUTE: Duration = Duration::from_mins(1);

#[derive(Default)]
pub(crate) struct EditBudget {
    edits: LastMinute,
    turns: LastMinute,
    /// The mutex hands out turns in the order in which they were asked for.
    next_turn: Mutex<Option<Instant>>,
    /// Whoever waits for a turn holds a copy.
    line: Rc<()>,
}

#[derive(Default)]
struct LastMinute(RefCell<VecDeque<Instant>>);

impl EditBudget {
    pub(crate) fn count_edit(&self) {
        self.edits.add();
    }

    pub(crate) fn is_scarce(&self) -> bool {
        self.out_of_turn() >= SCARCE_FROM || self.edits.count() + SCARCE_FROM >= EDITS_IN_A_MINUTE
    }

    /// The turns are spread over the minute, so that the cards never stand still together.
    pub(crate) async fn take_turn(&self) {
        let _in_line = self.line.clone();
        let mut next_turn = self.next_turn.lock().await;
        sleep_until(next_turn.unwrap_or_else(Instant::now)).await;
        // Each card in line may need an edit out of turn at any moment, when its work ends.
        let kept = self.out_of_turn().max(Rc::strong_count(&self.line)).max(SCARCE_FROM / 2);
        let left = EDITS_IN_A_MINUTE.saturating_sub(kept);
        *next_turn = Some(Instant::now() + MINUTE / left.max(MIN_TURNS_IN_A_MINUTE) as u32);
        self.turns.add();
    }

    fn out_of_turn(&self) -> usize {
        self.edits.count().saturating_sub(self.turns.count())
    }
}

impl LastMinute {
    fn add(&self) {
        self.count();
        self.0.borrow_mut().push_back(Instant::now());
    }

    /// It also forgets what is older.
    fn count(&self) -> usize {
        let mut times = self.0.borrow_mut();
        while times.pop_front_if(|at| at.elapsed() >= MINUTE).is_some() {}
        times.len()
    }
}
