//! An agent's own session, which is only a cache of the run's discussion.
//!
//! The host notes each session beside the worktree when a turn has ended well, and takes the note away
//! before the next turn. The log has the note's token. So after a crash, a restore or a rebuilt
//! worktree the two differ, and the agent starts from the whole prompt.

use serde::{Deserialize, Serialize};
use serde_json::json;
use tollgate_events::Digest;
use tollgate_workflows::effect::{Fallible, Resume};
use uuid::Uuid;

use crate::workspace::OpenWorktree;

const RECORD: &str = "session.json";
/// Each turn of a session pays for all before it, and the discussion says the same in less.
const MAX_TURNS: u32 = 6;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct AgentSession {
    token: String,
    /// The agent's own.
    pub(super) id: String,
    /// Of the agent's kind, command and model.
    settings: Digest,
    /// Of the repository's instructions that it has had last.
    pub(super) briefing: Digest,
    turns: u32,
}

impl AgentSession {
    /// `None` unless it is the one that the log knows.
    pub(super) async fn take(
        worktree: &OpenWorktree,
        wanted: Option<&Resume>,
        settings: Digest,
    ) -> Fallible<Option<Self>> {
        let Some(noted) = worktree.read_record(RECORD).await? else { return Ok(None) };
        worktree.write_record(RECORD, Vec::new()).await?;
        let is_wanted = |it: &Self| wanted.is_some_and(|wanted| wanted.token == it.token);
        let noted = serde_json::from_slice::<Self>(&noted).ok().filter(is_wanted);
        Ok(noted.filter(|it| it.settings == settings && it.turns < MAX_TURNS))
    }

    /// Gives the token for the log.
    pub(super) async fn keep(
        worktree: &OpenWorktree,
        id: String,
        before: Option<&Self>,
        settings: Digest,
        briefing: Digest,
    ) -> Fallible<String> {
        let (token, turns) = (Uuid::now_v7().to_string(), before.map_or(0, |it| it.turns) + 1);
        let session = Self { token: token.clone(), id, settings, briefing, turns };
        worktree.write_record(RECORD, json!(session).to_string().into()).await?;
        Ok(token)
    }
}
