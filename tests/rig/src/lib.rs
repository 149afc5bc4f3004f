//! Runs the real binary for tests and benchmarks: in a folder of its own, with an environment that
//! holds only `PATH`, a temporary `HOME` and dummy keys.

pub mod measure;
mod process;
pub mod replies;
mod site;
mod world;

pub use process::{Process, Ran};
pub use site::Site;
pub use world::{GLOSSARY, REPO, Setup, Transport, World};
