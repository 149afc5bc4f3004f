//! The workspace's port. Each call is carried out in a module of its own.

use async_trait::async_trait;
use tollgate_events::WorkflowId;
use tollgate_events::conversation::Release;
use tollgate_events::forge::Excerpt;
use tollgate_workflows::effect::*;

use super::Workspaces;
use crate::Secrets;

/// The dispatcher writes a failure to the process's log before the workflow hides its secrets.
pub(crate) fn redact<T>(secrets: &Secrets, mut result: Fallible<T>) -> Fallible<T> {
    for value in result.as_mut().err().into_iter().flat_map(|it| it.message.values_mut()) {
        *value = secrets.redact(value);
    }
    result
}

impl Workspaces {
    fn redact<T>(&self, result: Fallible<T>) -> Fallible<T> {
        redact(&self.0.options.secrets, result)
    }
}

impl Health for Workspaces {}

#[async_trait]
impl Workspace for Workspaces {
    async fn prepare(&self, call: &Prepare, _: &Attempt) -> Fallible<PreparedWorktree> {
        self.redact(self.prepare_delivery(call).await)
    }

    async fn detect_commands(&self, call: &DetectCommands, _: &Attempt) -> Fallible<BuildCommands> {
        self.redact(self.detect_in_base(&call.worktree).await)
    }

    async fn push(&self, call: &Push, _: &Attempt) -> Fallible<OnCommit<Pushed>> {
        self.redact(self.push_commit(&call.worktree, &call.commit, call.must_exist).await)
    }

    async fn sync(&self, call: &SyncBranch, _: &Attempt) -> Fallible<OnCommit<Synced>> {
        self.redact(self.sync_branch(call).await)
    }

    async fn remove(&self, call: &RemoveWorktree, _: &Attempt) -> Fallible<Option<String>> {
        self.redact(self.dirs(&call.worktree).remove().await)
    }

    async fn check_out(&self, call: &CheckOut, _: &Attempt) -> Fallible<String> {
        self.redact(self.ensure_checkout(&call.worktree, &call.source, call.writable).await)
    }

    async fn count_lines(&self, call: &CountLines, _: &Attempt) -> Fallible<LineCounts> {
        self.redact(self.line_counts(&call.worktree, &call.paths).await)
    }

    async fn refresh_clone(&self, call: &RefreshClone, _: &Attempt) -> Fallible<RefreshedClone> {
        self.redact(self.fetch_default(&call.repo).await)
    }

    async fn list_worktrees(&self, _: &ListWorktrees, _: &Attempt) -> Fallible<Vec<WorkflowId>> {
        self.redact(self.runs().await)
    }

    async fn remove_all(&self, call: &RemoveWorktrees, _: &Attempt) -> Fallible<RemovedWorktrees> {
        self.redact(self.remove_runs(&call.runs).await)
    }

    async fn search_code(&self, call: &SearchCode, _: &Attempt) -> Fallible<Reading> {
        self.redact(self.search(call).await)
    }

    async fn list_files(&self, call: &ListFiles, _: &Attempt) -> Fallible<Reading> {
        self.redact(self.list_repo(call).await)
    }

    async fn read_file(&self, call: &ReadFile, _: &Attempt) -> Fallible<Reading> {
        self.redact(self.read_repo_file(call).await)
    }

    async fn find_code(&self, call: &FindCode, _: &Attempt) -> Fallible<Vec<Excerpt>> {
        self.redact(self.excerpts(&call.repo, &call.terms, call.limit).await)
    }

    async fn read_instructions(&self, call: &ReadInstructions, _: &Attempt) -> Fallible<String> {
        self.redact(self.general_instructions(call).await)
    }

    async fn read_surroundings(
        &self,
        call: &ReadSurroundings,
        _: &Attempt,
    ) -> Fallible<Surroundings> {
        self.redact(self.surroundings(call).await)
    }

    async fn find_tag(&self, call: &FindTag, _: &Attempt) -> Fallible<Release> {
        self.redact(self.release(&call.repo).await)
    }

    async fn resolve_ref(&self, call: &ResolveRef, _: &Attempt) -> Fallible<Option<ResolvedRef>> {
        self.redact(self.resolve(&call.repo, call.git_ref.as_deref()).await)
    }
}
