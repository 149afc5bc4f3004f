//! An agent's run for a stage of a delivery: the notes that it gets, and what is kept of its work.

use tollgate_workflows::effect::{
    AgentCall, AgentStage, CodeResult, Fallible, OnCommit, Plan, PlanResult, WriteCode, WritePlan,
};

use super::AgentRun;
use crate::sandbox::Execution;
use crate::sandbox::instance::setup_failure;
use crate::workspace::OpenWorktree;

/// A file of this name exists once the approved plan is being worked on.
const IMPLEMENTING: &str = "implementing";
const PLAN: &str = "plan.md";
const DESCRIPTION: &str = "pr.md";

impl Execution {
    pub(in crate::sandbox) async fn write_plan(
        &mut self,
        worktree: &OpenWorktree,
        call: WritePlan,
    ) -> Fallible<PlanResult> {
        let said = self.run_stage(worktree, call.agent, call.previous.as_ref()).await?;
        let plan = worktree.read_note(PLAN).await?.map(|text| self.redact(&text));
        worktree.discard_changes().await?;
        Ok(PlanResult { said, plan })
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
        if call.agent.stage == AgentStage::Implement && !begun.exists() {
            worktree.discard_changes().await?;
            std::fs::write(begun, "").map_err(setup_failure)?;
        }
        let said = self.run_stage(worktree, call.agent, Some(&call.plan)).await?;
        let description = worktree.read_note(DESCRIPTION).await?.map(|text| self.redact(&text));
        // The plan can ask for a file that the set-up makes too, such as a first lock file.
        worktree.adopt_setup_outputs(|path| call.plan.0.contains(&format!("`{path}`"))).await?;
        let change = worktree.commit(&call.message).await?;
        Ok(Ok(CodeResult { said, description, change, left_out: worktree.left_out()? }))
    }

    async fn run_stage(
        &mut self,
        worktree: &OpenWorktree,
        call: AgentCall,
        plan: Option<&Plan>,
    ) -> Fallible<String> {
        if let Some(Plan(plan)) = plan {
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
        };
        self.run_agent(worktree, run).await
    }
}
