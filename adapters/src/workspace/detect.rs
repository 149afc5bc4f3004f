//! Reading a base for the commands that build and test it.

use tollgate_workflows::effect::{BuildCommands, Fallible, Worktree};

use super::Workspaces;
use super::run::Run;
use crate::detect;

impl Workspaces {
    /// It reads the commit from the store, since an agent may have written to the tree.
    pub(super) async fn detect_in_base(&self, worktree: &Worktree) -> Fallible<BuildCommands> {
        let (dirs, _held) = self.hold(worktree).await?;
        let run = Run::enter(&dirs).await?;
        detect::in_commit(|arguments| run.store.git(arguments), &run.state.base_commit).await
    }
}
