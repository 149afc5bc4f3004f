//! Strict loopback fakes of Slack, GitHub, GitLab, Plane, Notion, Figma and the model, for end-to-end tests.
//!
//! They speak TLS under a private [`authority`], and refuse what the real services refuse.
//! Each derefs to a [`Server`], which records calls,
//! keeps violations and injects faults. Nothing here may depend on the product's crates: a fake
//! that shared the product's types would share its mistakes.

pub mod agent_model;
mod authority;
mod branches;
mod eventually;
pub mod figma;
mod git;
pub mod github;
pub mod gitlab;
pub mod hook;
mod locked;
pub mod model;
pub mod notion;
pub mod plane;
mod proxy;
mod registry;
pub mod slack;
mod wire;

pub use authority::{Authority, Security, authority};
pub use eventually::eventually;
pub use figma::Figma;
pub use github::GitHub;
pub use gitlab::GitLab;
pub use model::Model;
pub use notion::Notion;
pub use plane::Plane;
pub use proxy::Proxy;
pub use registry::Registry;
pub use slack::Slack;
pub use wire::{Answer, Call, Fault, FaultBuilder, Host, Server, loopback_client};
