//! One folder for each outside system. An adapter makes single attempts and classifies their
//! errors; retries and time limits belong to the dispatcher, and rules to the workflows.

pub mod alerts;
pub mod detect;
pub mod figma;
mod finding;
pub mod forge;
mod git;
mod github;
mod gitlab;
mod hooks;
mod json;
pub mod listener;
pub mod local;
pub mod model;
mod mutex;
pub mod network;
pub mod notion;
mod pictures;
mod plane;
pub mod poller;
pub mod queue;
pub mod registry;
pub mod sandbox;
pub mod search;
pub mod setup;
pub mod slack;
mod test_code;
pub mod text;
pub mod tracker;
pub mod triggers;
pub mod unpushed;
mod webhooks;
pub mod workspace;

pub use finding::{Finding, Level};
pub use hooks::hook_routes;
pub use network::Network;
pub use pictures::Pictures;
use tollgate_workflows::Secrets;
