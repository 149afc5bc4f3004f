//! An agent's run for a stage of a delivery: the notes that it gets, and what is kept of its work.

use itertools::{Itertools, chain};
use tollgate_workflows::delivery::{check_message, check_title, commit_message};
use tollgate_workflows::effect::{
    AgentCall, AgentStage, AgentTurn, CodeResult, CommitReason, Fallible, OnCommit, Plan,
    PlanResult, Proposal, Verdict, WriteCode, WritePlan,
};

use tollgate_workflows::Text;

use super::AgentRun;
use crate::sandbox::Execution;
use crate::sandbox::instance::setup_failure;
use crate::workspace::{OpenWorktree, test_files};

/// A file of this name exists once the approved plan is being worked on, and holds the plan's tests.
const IMPLEMENTING: &str = "implementing";
const PLAN: &str = "plan.md";
const DESCRIPTION: &str = "pr.md";
const TITLE: &str = "title.txt";
const KEPT: &str = "kept.txt";
const MESSAGE: &str = "commit.txt";

impl Execution {
    pub(in crate::sandbox) async fn write_plan(
        &mut self,
        worktree: &OpenWorktree,
        call: WritePlan,
    ) -> Fallible<PlanResult> {
        let test_files = test_files(&call.test_files)?;
        if let Some(previous) = call.previous.as_ref().filter(|it| !it.tests.is_empty()) {
            worktree.start_from_tests(&previous.tests, &test_files).await?;
        }
        let turn = self.run_stage(worktree, call.agent, call.previous.as_ref()).await?;
        let tests = worktree.written_tests(&test_files).await?;
        let plan = worktree.read_note(PLAN).await?.map(|text| self.redact(&text));
        worktree.discard_changes().await?;
        Ok(PlanResult { turn, plan, tests })
    }

    pub(in crate::sandbox) async fn write_code(
        &mut self,
        worktree: &OpenWorktree,
        call: WriteCode,
    ) -> Fallible<OnCommit<CodeResult>> {
        if let Some(lost) = worktree.lost_commit().await? {
            return Ok(Err(lost));
        }
        // Nothing has cleaned up after planning that failed, but a second attempt keeps the first's work.
        let begun = worktree.scratch().join(IMPLEMENTING);
        let tests = call.plan.shown_tests();
        let is_begun = std::fs::read_to_string(&begun).is_ok_and(|with| with == tests);
        if call.agent.stage == AgentStage::Implement && !is_begun {
            worktree.check_test_files(&call.plan.tests).await?;
            worktree.start_from_tests(&call.plan.tests, &test_files(&call.test_files)?).await?;
            std::fs::write(begun, tests).map_err(setup_failure)?;
        }
        // The log knows what belongs to this round. Whatever else is in these files is stale.
        let recipe = &call.message;
        worktree.write_note(TITLE, recipe.earlier.title.as_deref()).await?;
        worktree.write_note(MESSAGE, recipe.earlier.message.as_deref()).await?;
        worktree.write_note(KEPT, None).await?;
        let turn = self.run_stage(worktree, call.agent, Some(&call.plan)).await?;
        if let Some(paths) = worktree.read_note(KEPT).await? {
            worktree.keep_as_merged(&paths).await?;
        }
        let description = worktree.read_note(DESCRIPTION).await?.map(|text| self.redact(&text));
        worktree.adopt_setup_outputs(&call.plan.text).await?;
        let restored = worktree.restore_tests(&call.plan.tests, call.are_tests_pushed).await?;
        let secrets = &self.sandbox.0.secrets;
        let message = judge(worktree, MESSAGE, |it| check_message(it, recipe, secrets)).await;
        let title = match recipe.reason {
            CommitReason::Request(_) => {
                judge(worktree, TITLE, |it| check_title(it, recipe, secrets)).await
            }
            CommitReason::Ci | CommitReason::Review | CommitReason::MoreIssues => Ok(None),
        };
        let accepted = Proposal {
            title: title.clone().unwrap_or_default(),
            message: message.clone().unwrap_or_default(),
        };
        let describe = |files: &[_]| commit_message(recipe, &accepted, files);
        let change = self.workspaces.commit_round(worktree, &call.worktree.repo, describe).await?;
        let left_out = chain!(worktree.left_out()?, worktree.ignored_among(&call.planned).await?);
        let (left_out, moved) = (left_out.unique().collect(), worktree.moved_files().await?);
        Ok(Ok(CodeResult {
            turn,
            description,
            title,
            message,
            change,
            left_out,
            moved,
            restored,
            unresolved: worktree.unresolved()?,
        }))
    }

    async fn run_stage(
        &mut self,
        worktree: &OpenWorktree,
        call: AgentCall,
        plan: Option<&Plan>,
    ) -> Fallible<AgentTurn> {
        if let Some(Plan { text: plan, .. }) = plan {
            worktree.write_note(PLAN, Some(&format!("{plan}\n"))).await?;
        }
        let run = AgentRun {
            agent: call.name,
            prompt: call.prompt,
            variables: vec![
                // An agent's script may rely on a number, so a task without an issue has 0.
                ("TOLLGATE_ISSUE".into(), call.issue.unwrap_or(0).to_string()),
                ("TOLLGATE_BRANCH".into(), call.branch),
                ("TOLLGATE_STAGE".into(), call.stage.name().into()),
            ],
            time_limit: call.time_limit,
            is_step: false,
            through: Some(call.through),
            pictures: call.pictures,
            resume: call.resume,
            keeps_session: true,
        };
        self.run_agent(worktree, run).await
    }
}

/// A proposal is optional, so a file that cannot be read is refused like any other bad one.
async fn judge(
    worktree: &OpenWorktree,
    note: &str,
    check: impl FnOnce(&str) -> Result<String, Text>,
) -> Verdict {
    let written = worktree.read_note(note).await.map_err(|failure| failure.message)?;
    written.filter(|text| !text.trim().is_empty()).map(|text| check(&text)).transpose()
}
