//! An agent's run for a pipeline's step.

use tollgate_workflows::effect::{Fallible, PromptCall, PromptResult};

use super::AgentRun;
use super::conversation::Conversation;
use crate::sandbox::Execution;
use crate::workspace::OpenWorktree;

impl Execution {
    pub(in crate::sandbox) async fn run_prompt(
        &mut self,
        worktree: &OpenWorktree,
        call: PromptCall,
    ) -> Fallible<PromptResult> {
        let conversation = match &call.conversation {
            Some(name) => Some(Conversation::before(&self.marker, name, worktree).await?),
            None => None,
        };
        let prompt = conversation.as_ref().map(|earlier| earlier.leading_to(&call.prompt));
        let run = AgentRun {
            agent: call.agent.clone(),
            prompt: prompt.unwrap_or_else(|| call.prompt.clone()),
            variables: vec![("TOLLGATE_STAGE".into(), call.step.clone())],
            time_limit: call.time_limit,
            is_step: true,
            ..AgentRun::default()
        };
        let said = self.run_agent(worktree, run).await?.said;
        let change = worktree.commit(&format!("Keep the work of the step {}", call.step)).await?;
        if let Some(conversation) = conversation {
            conversation.add(&self.marker, &call.prompt, &said, worktree).await?;
        }
        Ok(PromptResult {
            text: said.trim_end().into(),
            commit: change.commit,
            files: change.unpushed,
        })
    }
}
