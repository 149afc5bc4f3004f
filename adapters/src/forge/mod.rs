//! What all forges have in common. A forge's own folder implements the traits in `api` and
//! [`ForgeDoctor`], and fills in a [`ForgeDescriptor`]. `adapter` builds the forge port on that.
//! Apart from the tests, no code here names a particular forge.

mod adapter;
mod api;
pub(crate) mod audit;
mod changes;
pub mod chat;
pub(crate) mod ci;
pub(crate) mod concerns;
#[cfg(test)]
pub(crate) mod contract;
mod deletions;
mod descriptor;
pub(crate) mod following;
#[cfg(test)]
pub(crate) mod harness;
pub(crate) mod history;
mod indexes;
mod intake;
pub(crate) mod items;
pub(crate) mod links;
mod listener;
pub(crate) mod logs;
mod material;
mod nudges;
mod overlaps;
mod polling;
pub(crate) mod posts;
mod reading;
pub(crate) mod receipts;
pub(crate) mod reviews;
pub(crate) mod runs;
pub(crate) mod samples;
mod snapshot;
pub(crate) mod statuses;
mod sweep;
mod watcher;
pub(crate) mod webhook;

use std::time::Duration;

use tollgate_events::Digest;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::{Text, text};

pub(crate) use adapter::ForgeAdapter;
pub(crate) use api::{
    CommentsApi, ContentsApi, ForgeApi, IssuesApi, ItemsApi, PullsApi, RelationsApi, RunsApi,
    StatusesApi,
};
pub(crate) use changes::{ChangeCursor, Changes};
pub(crate) use descriptor::is_name_segment;
pub use descriptor::{
    Builds, Connection, Environment, ForgeDescriptor, ForgeDoctor, ForgeSection, KeyFile,
    RepoToCheck, Server,
};
pub use history::Account;
pub use items::{Item, Listing};
pub use listener::ForgeListener;
pub use polling::PolledForge;
pub use posts::Post;
pub(crate) use reading::{check_glossary, is_likely_secret, readme_among};
pub use webhook::{IssueChange, WebhookAction, WebhookEvent};

pub(crate) const MAX_FILE_BYTES: u64 = 8 << 20;
/// How far our clock may be ahead of a forge's without a look-up missing anything.
pub(crate) const CLOCK_SLACK: Duration = Duration::from_hours(24);

pub(crate) fn no_such(repo: &str, item: Text) -> Failure {
    Failure::permanent(text!(forge_no_such_item, repo, item))
}

pub(crate) fn too_large(path: &str) -> Failure {
    Failure::permanent(text!(forge_file_too_large, path, megabytes = MAX_FILE_BYTES >> 20))
}

/// Makes a folder name that a person can recognise, and that no other `name` has.
pub(crate) fn folder_name(name: &str) -> String {
    let last = name.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let readable: String =
        last.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).take(40).collect();
    format!("{readable}-{}", Digest::of(name).short())
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Fallible<T> + Send + 'static,
) -> Fallible<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Failure::unknown(error.to_string().into()))?
}
