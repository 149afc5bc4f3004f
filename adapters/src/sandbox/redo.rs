//! Giving a pipeline's rebuilt worktree the work of its earlier steps, by running them again.

use tollgate_workflows::effect::{EarlierStep, Failure, Fallible, Recipe, StepCall};
use tollgate_workflows::text;

use super::Execution;
use crate::workspace::OpenWorktree;

impl Execution {
    /// The values that those steps gave stay as they are in the log.
    pub(super) async fn redo_earlier_steps(&mut self, worktree: &OpenWorktree) -> Fallible<()> {
        let Some(Recipe::Checkout(recipe)) = &worktree.recipe else { return Ok(()) };
        let (missing, marker) = (worktree.steps_to_redo()?, self.marker.clone());
        let steps = recipe.steps.iter().enumerate().filter(|(place, _)| missing.contains(place));
        for (place, EarlierStep { name, call }) in steps {
            // A conversation tells its exchanges apart by their markers.
            self.marker = format!("{marker}/redo/{place}");
            let redone = match call {
                Ok(StepCall::Prompt(call)) => {
                    self.run_prompt(worktree, call.clone()).await.map(drop)
                }
                Ok(StepCall::Script(call)) => {
                    self.run_script(Some(worktree), call.clone()).await.map(drop)
                }
                Err(reason) => {
                    worktree.note_redone(place).await?;
                    return Err(Failure::permanent(text!(sandbox_step_not_redone, name, reason)));
                }
            };
            redone.map_err(|failure| Failure {
                message: text!(sandbox_step_redone, name).and(failure.message),
                ..failure
            })?;
            worktree.note_redone(place).await?;
            self.evidence.clear();
        }
        self.marker = marker;
        Ok(())
    }
}
