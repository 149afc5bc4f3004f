//! Giving a pipeline's rebuilt worktree the work of its earlier steps, by running them again.

use tollgate_workflows::effect::{Desk, EarlierStep, Failure, Recipe, StepCall};

use super::Attempt;
use crate::workspace::Workspace;

impl Attempt {
    /// The values that those steps gave stay as they are in the log.
    pub(super) async fn redo_earlier_steps(
        &mut self,
        desk: &Desk,
        workspace: &Workspace,
    ) -> Result<(), Failure> {
        let Some(Recipe::Checkout(recipe)) = &desk.recipe else { return Ok(()) };
        let (missing, marker) = (workspace.steps_to_redo()?, self.marker.clone());
        let steps = recipe.steps.iter().enumerate().filter(|(place, _)| missing.contains(place));
        for (place, EarlierStep { name, call }) in steps {
            // A conversation tells its exchanges apart by their markers.
            self.marker = format!("{marker}/redo/{place}");
            let redone = match call {
                Ok(StepCall::Prompt(call)) => self.run_prompt(workspace, call).await,
                Ok(StepCall::Script(call)) => self.run_script_step(Some(workspace), call).await,
                Err(reason) => {
                    workspace.note_redone(place).await?;
                    return Err(Failure::permanent(format!(
                        "The worktree was lost, and lacks work of the step {name}. That step is not \
                         repeated, since {reason}. Cancel and run the pipeline again, or retry to \
                         go on without that work."
                    )));
                }
            };
            redone.map_err(|mut failure| {
                failure.fault.message = format!(
                    "The worktree was gone, so the step {name} ran again to restore its work. {failure}"
                );
                failure
            })?;
            workspace.note_redone(place).await?;
            self.evidence.clear();
        }
        self.marker = marker;
        Ok(())
    }
}
