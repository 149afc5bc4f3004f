//! The offers to deliver the issue that a request has just created, and the rest of an issue.

use std::time::Duration;

use anyhow::Result;
use tokio::time::timeout;
use tollgate_events::forge::Repo;
use tollgate_workflows::delivery::DELIVER;
use tollgate_workflows::markdown::clip;

use super::Terminal;
use super::keyboard::{discard_typed_ahead, is_interactive, read_line};
use crate::output::note;

const APPROVE: &str = "approve";
/// A script may keep its pipe open after `accept`, and wait for the command to end.
const SCRIPT_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct RepoIssue {
    pub(crate) repo: Repo,
    pub(crate) number: u64,
}

impl Terminal<'_> {
    /// A plan is paid for, so the end of the input never asks for one.
    pub(crate) async fn wants_delivery(&mut self, agent: &str) -> Result<bool> {
        if is_interactive() { ask_person(agent).await } else { Ok(self.ask_script().await) }
    }

    pub(crate) async fn wants_follow_up(&self, choice: &str) -> Result<bool> {
        let line = if is_interactive() {
            discard_typed_ahead();
            read_line(&format!("Type {choice} to have it planned now, or press Enter: ")).await?
        } else {
            timeout(SCRIPT_TIMEOUT, read_line("")).await.unwrap_or(Ok(None))?
        };
        Ok(line.is_some_and(|line| line.trim().eq_ignore_ascii_case(choice)))
    }

    /// Its `approve` can only be meant for the plan, so that asks for the plan too.
    async fn ask_script(&mut self) -> bool {
        while let Ok(Ok(Some(line))) = timeout(SCRIPT_TIMEOUT, read_line("")).await {
            match &*line.trim().to_lowercase() {
                "" => {}
                APPROVE => {
                    self.unused_line = Some(line);
                    return true;
                }
                DELIVER => return true,
                word => {
                    note(format!(
                        "`{}` is not a choice here, so no plan was started. After `accept`, the \
                         choice is `{DELIVER}`.",
                        clip(word, 40)
                    ));
                    return false;
                }
            }
        }
        false
    }
}

async fn ask_person(agent: &str) -> Result<bool> {
    discard_typed_ahead();
    note(format!("\nThe agent `{agent}` can plan it now. No code is written until you approve."));
    while let Some(line) = read_line("Press Enter to deliver it, or type no: ").await? {
        match &*line.trim().to_lowercase() {
            "" | "y" | "yes" | DELIVER | APPROVE => return Ok(true),
            "n" | "no" | "q" | "quit" | "cancel" => break,
            _ => {}
        }
    }
    Ok(false)
}
