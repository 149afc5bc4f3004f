//! Read models, and the read-only listener. They read only what all workflows share, so a new
//! kind of workflow appears here by itself. Nothing here writes to the log.

mod board;
mod checkpoint;
mod cost;
mod dashboard;
mod follower;
mod history;
mod status;

pub use board::{Board, Filter, Item, Role, Wait};
pub use follower::Follower;
pub use history::{Call, Change, History, Snapshot, TimelineEntry, readable};
pub use status::{
    Backlog, Fleet, FleetProbe, Probe, StatusOptions, Worker, WorkerJob, status_routes,
};
