//! Getting data out of a data folder and into one: `backup`, `restore`, `export`, `import`, and
//! `verify`.
//!
//! A backup is a tar file in gzip, whose checksum covers it all. Its first entry names the format.
//! Then come the parts of the log under `log/`, and files with their paths in the data folder.

mod empty_folder;
mod export;
mod pack;
mod restore;
mod save;
mod unpack;
mod verify;

pub(super) use export::{export, import};
pub(super) use restore::restore;
pub(super) use save::backup;
pub(super) use verify::verify;

/// The first entry, which holds [`FORMAT`] as text.
const MARKER: &str = "tollgate-backup";
const FORMAT: u32 = 1;

const LOG: &str = "log";
const REPOS: &str = "repos";
const PICTURES: &str = "pictures";
const WORK: &str = "work";
const RUNS: &str = "work/runs";
const SAVED: &str = "work/saved";
