//! How an attempt's calls have gone, which decides how long its agent may go on trying.

use std::time::Duration;

use super::model_error::ModelError;
use crate::model::RefusalCause;

/// The pauses after errors in a row, where the server names none. They outlast a limit for each
/// minute, and are as many as Codex will sit through.
const PAUSES_IN_SECONDS: [u64; 5] = [4, 8, 16, 32, 60];
/// For longer than this an agent does not keep its slot: the dispatcher waits in its place.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, Default)]
pub(in crate::sandbox) struct History {
    /// Some call has had a whole answer.
    pub(in crate::sandbox) has_answer: bool,
    /// `None` if the latest call was answered.
    pub(in crate::sandbox) model_error: Option<ModelError>,
    /// For `doctor`, which waits for nothing to pass.
    pub(super) is_probe: bool,
    busy_in_a_row: usize,
}

impl History {
    pub(super) fn answered(&mut self) {
        (self.has_answer, self.model_error, self.busy_in_a_row) = (true, None, 0);
    }

    /// Gives the error a pause if it may pass, and returns whether the agent is to be stopped.
    pub(super) fn add(&mut self, model_error: &mut ModelError) -> bool {
        let is_hopeless = match model_error.cause {
            RefusalCause::Busy => {
                let usual =
                    PAUSES_IN_SECONDS.get(self.busy_in_a_row).copied().map(Duration::from_secs);
                self.busy_in_a_row += 1;
                let pause =
                    *model_error.failure.retry_after.get_or_insert(usual.unwrap_or(LONGEST_PAUSE));
                self.is_probe || usual.is_none() || pause > LONGEST_PAUSE
            }
            cause => cause.is_final(),
        };
        self.model_error = Some(model_error.clone());
        is_hopeless
    }
}
