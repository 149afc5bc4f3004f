//! Work in the outside world: what workflows ask of a chat, a forge, a model and the other ports,
//! and what comes back.
//!
//! Each call is a struct. To add one, list it in its port's `port!`, under its class and with its
//! output. The compiler then asks every adapter of that port for the method.

mod chat;
mod checks;
mod ci;
mod commit;
mod following;
mod forge;
mod history;
mod issue_chat;
mod job;
mod library;
mod listing;
mod model;
mod outcome;
mod port;
mod precondition;
mod rereading;
mod retry;
mod sandbox;
mod tracker;
mod workflows;
mod workspace;
mod worktree;

use std::time::Duration;

use tollgate_events::forge::ForgeKind;

pub use chat::*;
pub use checks::*;
pub use ci::*;
pub use commit::*;
pub use following::*;
pub use forge::*;
pub use history::*;
pub use issue_chat::*;
pub use job::*;
pub use library::*;
pub use listing::*;
pub use model::*;
pub use outcome::*;
pub use port::{Adapter, Call, Health};
pub use precondition::*;
pub use rereading::*;
pub use retry::*;
pub use sandbox::*;
pub use tracker::*;
pub use workflows::*;
pub use workspace::*;
pub use worktree::*;

/// A call to any port.
#[derive(Clone, Debug)]
pub enum Effect {
    Chat(ChatCall),
    Forge(ForgeCall),
    Model(ModelCall),
    Workspace(WorkspaceCall),
    Sandbox(SandboxCall),
    Tracker(TrackerCall),
    Pages(PagesCall),
    Designs(DesignsCall),
    Workflows(WorkflowsCall),
}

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

impl Effect {
    pub fn port(&self) -> Port {
        match self {
            Self::Chat(_) => Port::Chat,
            Self::Forge(call) => Port::Forge(call.repo().forge),
            Self::Model(_) => Port::Model,
            Self::Workspace(_) => Port::Workspace,
            Self::Sandbox(_) => Port::Sandbox,
            Self::Tracker(_) => Port::Tracker,
            Self::Pages(_) => Port::Pages,
            Self::Designs(_) => Port::Designs,
            Self::Workflows(_) => Port::Workflows,
        }
    }

    /// The port whose readiness tells when this can work again after an outage.
    pub fn service(&self) -> Port {
        match (self, self.worktree()) {
            (Self::Workspace(_), Some(worktree)) => Port::Forge(worktree.repo.forge),
            _ => self.port(),
        }
    }

    /// The most time that it may take to install a repository's dependencies before its own work.
    pub(crate) fn longest_setup(&self) -> Duration {
        if let Self::Sandbox(call) = self { call.longest_setup() } else { Duration::ZERO }
    }

    /// The worktree that it works on, if any.
    pub fn worktree(&self) -> Option<&Worktree> {
        match self {
            Self::Workspace(call) => call.worktree(),
            Self::Sandbox(call) => call.worktree(),
            _ => None,
        }
    }
}
