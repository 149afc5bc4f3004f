//! How the dispatcher treats each effect.

use super::{
    ChatCall, Destination, EditCard, Effect, ForgeCall, ModelCall, PostCard, SandboxCall,
    WorkspaceCall,
};

#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    /// Effects of one port and lane share a rate limit.
    pub lane: &'static str,
    /// The time limit, as a multiple of the port's.
    pub timeout_factor: u32,
    /// It takes long, so its place in line and the passing of time are reported.
    pub is_slow: bool,
    /// How many failures in a row it takes to give up.
    pub tries: u32,
    /// All the tries are used even after a permanent failure, since there is nobody to tell.
    pub retry_permanent: bool,
}

const USUAL: RetryPolicy =
    RetryPolicy { lane: "", timeout_factor: 1, is_slow: false, tries: 8, retry_permanent: false };

impl Effect {
    pub fn retry_policy(&self) -> RetryPolicy {
        let tries = |tries| RetryPolicy { tries, ..USUAL };
        // While the chat is down nobody can be asked to retry, so these last about a day.
        let message = |lane, retry_permanent| RetryPolicy { lane, retry_permanent, ..tries(300) };
        match self {
            Self::Chat(ChatCall::React(_)) => RetryPolicy { lane: "react", ..tries(2) },
            Self::Chat(ChatCall::ShowStatus(_)) => RetryPolicy { lane: "status", ..tries(1) },
            Self::Chat(ChatCall::ReadThread(_) | ChatCall::ReadMessage(_)) => {
                RetryPolicy { lane: "read", timeout_factor: 4, ..tries(4) }
            }
            Self::Chat(ChatCall::PostCard(PostCard { to, .. })) => {
                message("post", matches!(to, Destination::Direct(_)))
            }
            Self::Chat(ChatCall::PostQrCode(_)) => message("post", false),
            Self::Chat(ChatCall::EditCard(EditCard { last_resort, .. })) => {
                message("edit", *last_resort)
            }
            Self::Forge(ForgeCall::PostIssueCard(_) | ForgeCall::EditIssueCard(_)) => tries(300),
            Self::Forge(ForgeCall::Acknowledge(_)) => tries(2),
            // The first sync lists every issue.
            Self::Forge(ForgeCall::FindSimilar(_) | ForgeCall::UpdateIndex(_)) => {
                RetryPolicy { timeout_factor: 20, ..USUAL }
            }
            // It makes a few calls for each label and reviewer.
            Self::Forge(ForgeCall::RequestReview(_)) => RetryPolicy { timeout_factor: 4, ..USUAL },
            // A plan's card waits for it, and can do without.
            Self::Forge(ForgeCall::FindOverlaps(_)) => tries(2),
            // The next poll is the retry.
            Self::Forge(ForgeCall::ReadPull(_)) => tries(1),
            // A draft can do without code, and an answer without the repository's instructions.
            Self::Workspace(WorkspaceCall::FindCode(_) | WorkspaceCall::ReadInstructions(_)) => {
                tries(1)
            }
            // Somebody is waiting for these, and can ask again.
            Self::Model(ModelCall::Converse(_)) => tries(5),
            Self::Pages(_)
            | Self::Designs(_)
            | Self::Workspace(
                WorkspaceCall::SearchCode(_)
                | WorkspaceCall::ListFiles(_)
                | WorkspaceCall::ReadFile(_)
                | WorkspaceCall::ReadSurroundings(_)
                | WorkspaceCall::FindTag(_)
                | WorkspaceCall::ResolveRef(_),
            ) => tries(3),
            Self::Forge(_) | Self::Model(_) | Self::Workspace(_) | Self::Tracker(_) => USUAL,
            // A parent and a child have to find each other, however long the disk is full.
            Self::Workflows(_) => tries(u32::MAX),
            Self::Sandbox(call) => {
                // The rate limit of an agent's model must not hold up checks and scripts.
                let is_agent = !matches!(
                    call,
                    SandboxCall::SetUp(_)
                        | SandboxCall::RunChecks(_)
                        | SandboxCall::TryTests(_)
                        | SandboxCall::RunScript(_)
                );
                // The sandbox keeps its own time, and the dispatcher's limit is only a last resort.
                let minutes = u32::try_from(call.longest().as_secs() / 60).unwrap_or(u32::MAX);
                RetryPolicy {
                    lane: if is_agent { "agent" } else { "" },
                    timeout_factor: minutes.saturating_add(30),
                    is_slow: true,
                    ..tries(3)
                }
            }
        }
    }
}
