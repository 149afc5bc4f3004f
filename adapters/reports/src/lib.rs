//! Reads the results of a team's check test by test, with nothing for the team to configure.
//!
//! | Runner | What turns reporting on | What is read |
//! |---|---|---|
//! | pytest, Jest, Vitest | A plug-in or a hook | `records` |
//! | Cargo, nextest, Go | A shim on `PATH` | `output` |
//! | Gradle, Maven and others | Nothing | `junit` files in the `tree` |
//!
//! Reporting must not change whether a command passes. All that a command prints or leaves is
//! untrusted, so it is bounded, and files are opened only through `folder`. This crate starts no
//! process and knows nothing of the rest of Tollgate.

mod cargo_targets;
mod diagnose;
mod folder;
mod junit;
mod output;
mod prelude;
mod pytest_junit;
mod recorder;
mod records;
mod report;
mod text;
mod tree;

pub use diagnose::{Cause, diagnose};
pub use recorder::{Place, Recorder};
pub use report::{Outcome, Report, TestCase, TestId};
