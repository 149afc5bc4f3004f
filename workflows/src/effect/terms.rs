//! How the dispatcher treats each effect.

use std::time::Duration;

use tollgate_events::conversation::SourceRef;
use tollgate_events::forge::ForgeKind;

use super::{BrowseCall, ChatCall, Destination, Effect, ForgeCall, LibraryCall, SandboxCall};

/// Which adapter an effect goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Port {
    Chat,
    Forge(ForgeKind),
    Model,
    Workspace,
    Sandbox,
    Tracker,
    Pages,
    Designs,
    Workflows,
}

/// How the dispatcher treats an effect.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    pub port: Port,
    /// Effects of one port and lane share a rate limit.
    pub lane: &'static str,
    /// The time limit, as a multiple of the port's.
    pub patience: u32,
    /// It takes long, so its place in line and the passing of time are reported.
    pub slow: bool,
    /// It calls a model, so the budget is asked once it has its slot.
    pub paid: bool,
    /// How many failures in a row it takes to give up.
    pub tries: u32,
    /// Use all the tries even after a permanent fault, since there is nobody to tell.
    pub insist: bool,
}

impl Effect {
    /// The port whose readiness tells when this can work again after an outage.
    pub fn service(&self) -> Port {
        match self {
            Self::Workspace(desk, _) => Port::Forge(desk.repo.forge),
            _ => self.terms().port,
        }
    }

    pub fn terms(&self) -> Terms {
        let usual = |port| Terms {
            port,
            lane: "",
            patience: 1,
            slow: false,
            paid: port == Port::Model,
            tries: 8,
            insist: false,
        };
        // The sandbox keeps its own time, and the dispatcher's limit is only a last resort.
        let in_sandbox = |longest: Duration| {
            let minutes = u32::try_from(longest.as_secs() / 60).unwrap_or(u32::MAX);
            Terms {
                patience: minutes.saturating_add(30),
                slow: true,
                tries: 3,
                ..usual(Port::Sandbox)
            }
        };
        match self {
            Self::Chat(ChatCall::Mark { .. }) => {
                Terms { lane: "mark", tries: 2, ..usual(Port::Chat) }
            }
            Self::Chat(ChatCall::ReadThread { .. }) => {
                Terms { lane: "read", patience: 4, tries: 4, ..usual(Port::Chat) }
            }
            // While the chat is down nobody can be asked to retry, so these last about a day.
            Self::Chat(call) => Terms {
                lane: if matches!(call, ChatCall::Edit { .. }) { "edit" } else { "post" },
                tries: 300,
                insist: matches!(
                    call,
                    ChatCall::Post { to: Destination::Direct(_), .. }
                        | ChatCall::Edit { last_resort: true, .. }
                ),
                ..usual(Port::Chat)
            },
            Self::Forge(repo, call) => {
                let usual = usual(Port::Forge(repo.forge));
                match call {
                    // The first sync lists every issue.
                    ForgeCall::FindSimilar { .. } | ForgeCall::Reindex => {
                        Terms { patience: 20, ..usual }
                    }
                    // The next poll is the retry.
                    ForgeCall::ReadPull { .. } => Terms { tries: 1, ..usual },
                    _ => usual,
                }
            }
            Self::Model(_) => usual(Port::Model),
            // Somebody is waiting for these, and can ask again.
            Self::Dialogue(_) => Terms { tries: 5, ..usual(Port::Model) },
            // A draft can do without code.
            Self::Browse(BrowseCall::FindCode { .. }) => {
                Terms { tries: 1, ..usual(Port::Workspace) }
            }
            Self::Browse(_) => Terms { tries: 3, ..usual(Port::Workspace) },
            Self::Library(LibraryCall::Read(SourceRef::Design { .. })) => {
                Terms { tries: 3, ..usual(Port::Designs) }
            }
            Self::Library(_) => Terms { tries: 3, ..usual(Port::Pages) },
            Self::Tracker(_) => usual(Port::Tracker),
            Self::Workspace(..) | Self::Upkeep(_) => usual(Port::Workspace),
            // A parent and a child have to find each other, however long the disk is full.
            Self::Workflows(_) => Terms { tries: u32::MAX, ..usual(Port::Workflows) },
            // The rate limit of an agent's model must not hold up checks and scripts.
            Self::Sandbox(_, call @ (SandboxCall::Agent(_) | SandboxCall::Prompt(_))) => {
                Terms { lane: "agent", paid: true, ..in_sandbox(call.longest()) }
            }
            Self::Sandbox(_, call) => in_sandbox(call.longest()),
            Self::Script(_, call) => in_sandbox(call.time_limit),
        }
    }
}
