//! Reading a base for the commands that build and test it.

use tollgate_workflows::effect::{BuildCommands, Fallible, Worktree};

use super::Workspaces;

impl Workspaces {
    pub(super) async fn detect_in_base(&self, worktree: &Worktree) -> Fallible<BuildCommands> {
        self.hold(worktree).await.map(|_| BuildCommands::default())
    }
}
