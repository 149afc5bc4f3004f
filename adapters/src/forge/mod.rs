//! What all forges have in common. A forge's own folder implements `Forge` and [`ForgeDoctor`], and
//! fills in a [`ForgeDescriptor`]. Apart from the tests, no code here names a particular forge.

mod adapter;
pub(crate) mod audit;
mod changes;
pub(crate) mod concerns;
#[cfg(test)]
pub(crate) mod contract;
mod deletions;
mod descriptor;
#[cfg(test)]
pub(crate) mod harness;
pub(crate) mod history;
mod indexes;
mod intake;
pub(crate) mod items;
mod listener;
mod polling;
mod reading;
pub(crate) mod runs;
mod snapshot;
mod sweep;
mod watcher;
pub(crate) mod webhook;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use tollgate_events::forge::{Issue, IssueRef, NewIssue, Relation};
use tollgate_events::{Digest, Timestamp};
use tollgate_workflows::effect::{
    Artifact, CiRun, Failure, NewPull, Output, PullState, Query, Topic,
};

pub(crate) use adapter::ForgeAdapter;
pub(crate) use changes::{ChangeCursor, Changes};
pub(crate) use descriptor::is_name_segment;
pub use descriptor::{
    Builds, Connection, Environment, ForgeDescriptor, ForgeDoctor, ForgeSection, KeyFile,
    RepoToCheck, Server,
};
use history::{Account, History};
use items::Diff;
pub use items::{Item, Listing};
pub use listener::ForgeListener;
pub use polling::PolledForge;
pub(crate) use reading::{check_glossary, is_likely_secret, readme_among};
pub use webhook::{IssueAction, IssueChange, WebhookEvent};

pub(crate) const MAX_FILE_BYTES: u64 = 8 << 20;
/// How far our clock may be ahead of a forge's without a look-up missing anything.
pub(crate) const CLOCK_SLACK: Duration = Duration::from_hours(24);

#[async_trait]
pub(crate) trait Forge: Send + Sync + 'static {
    /// This and `ping` mean the same as in [`Adapter`](tollgate_actors::Adapter).
    const PART: Option<&'static str> = None;
    /// This says whether an item keeps its time of creation, and every change moves its time of
    /// update. If not, each poll reads all items.
    const DATES_CHANGES: bool = true;

    async fn ping(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// Reads from the default branch, and gives `None` if there is no such file.
    async fn file(&self, repo: &str, path: &str) -> Result<Option<Vec<u8>>, Failure>;

    /// Gives the README's path and its content.
    async fn readme(&self, repo: &str) -> Result<Option<(String, Vec<u8>)>, Failure>;

    /// Says where the index of its issues is kept. With `None`, it is built anew each time.
    fn index_folder(&self, repo: &str) -> Option<PathBuf>;

    async fn changed_issues(&self, repo: &str, cursor: Option<String>) -> Result<Changes, Failure>;

    /// Gives false for an issue that was deleted, or has moved to another repository.
    async fn has_issue(&self, repo: &str, number: u64) -> Result<bool, Failure>;

    /// Creates the issue with this body in place of its own.
    async fn create(&self, issue: &NewIssue, body: &str) -> Result<Output, Failure>;

    /// Finds the issue that our own account created with this marker, not before `since`.
    async fn created(
        &self,
        issue: &NewIssue,
        marker: &str,
        since: Timestamp,
    ) -> Result<Option<Output>, Failure>;

    async fn relate(
        &self,
        repo: &str,
        issue: &IssueRef,
        relation: &Relation,
    ) -> Result<(), Failure>;

    async fn is_related(
        &self,
        repo: &str,
        issue: &IssueRef,
        relation: &Relation,
    ) -> Result<bool, Failure>;

    async fn issue(&self, repo: &str, number: u64) -> Result<Issue, Failure>;

    /// Changes nothing if it is closed already.
    async fn close_issue(&self, repo: &str, number: u64) -> Result<(), Failure>;

    async fn open_pull(&self, repo: &str, pull: &NewPull) -> Result<Output, Failure>;

    /// Finds the pull request that our own account opened from this branch with this marker,
    /// whatever has become of it.
    async fn opened_pull(
        &self,
        repo: &str,
        branch: &str,
        marker: &str,
    ) -> Result<Option<Output>, Failure>;

    async fn comment(&self, repo: &str, on: Topic, body: &str) -> Result<(), Failure>;

    /// Says whether our own account has left a comment with this marker.
    async fn has_comment(&self, repo: &str, on: Topic, marker: &str) -> Result<bool, Failure>;

    /// Only an open pull request has concerns. Those whose id is in `seen` are left out.
    async fn pull(&self, repo: &str, number: u64, seen: &[String]) -> Result<PullState, Failure>;

    /// Lists the items for which [`Item::fits`] holds, up to the query's limit.
    async fn list(&self, repo: &str, query: &Query) -> Result<Listing, Failure>;

    async fn view_pull(&self, repo: &str, number: u64) -> Result<(Item, Diff), Failure>;

    /// A label that is in both lists is added.
    async fn label(
        &self,
        repo: &str,
        on: Topic,
        add: &[String],
        remove: &[String],
    ) -> Result<(), Failure>;

    /// A failure is transient only if surely no run has started.
    async fn dispatch(
        &self,
        repo: &str,
        workflow: &str,
        git_ref: Option<&str>,
        inputs: &BTreeMap<String, String>,
    ) -> Result<CiRun, Failure>;

    async fn ci_run(&self, repo: &str, id: u64) -> Result<CiRun, Failure>;

    /// Lists the run's artifacts that can still be downloaded.
    async fn artifacts(&self, _repo: &str, _run: &CiRun) -> Result<Vec<Artifact>, Failure> {
        Ok(Vec::new())
    }

    /// Answers [`ForgeCall::FindRun`](tollgate_workflows::effect::ForgeCall::FindRun).
    async fn find_run(
        &self,
        _repo: &str,
        _workflow: &str,
        _git_ref: &str,
        _since: Timestamp,
        _known: &[u64],
    ) -> Result<Option<CiRun>, Failure> {
        Err(Failure::permanent("This forge cannot list its runs. Look for it there."))
    }

    /// Gives the id of our own account. Only triage needs this method and those below it.
    async fn own_id(&self) -> Result<u64, Failure> {
        Err(no_triage())
    }

    /// Gives `None` if the issue is gone, has moved, or is a pull request.
    async fn history(&self, _repo: &str, _number: u64) -> Result<Option<History>, Failure> {
        Err(no_triage())
    }

    /// Says whether the account has Developer or write access, or more.
    async fn may_write(&self, _repo: &str, _account: &Account) -> Result<bool, Failure> {
        Err(no_triage())
    }

    /// Answers [`ForgeCall::FindCi`](tollgate_workflows::effect::ForgeCall::FindCi). What cannot be
    /// read or understood is a reason too.
    async fn ci_on(
        &self,
        _repo: &str,
        _base: Option<&str>,
        _branch: &str,
    ) -> Result<Vec<String>, Failure> {
        Err(no_triage())
    }
}

fn no_triage() -> Failure {
    Failure::permanent("This forge has no accounts, so its issues cannot be triaged.")
}

pub(crate) fn too_large(path: &str) -> Failure {
    Failure::permanent(format!("{path} is over the limit of {} MB.", MAX_FILE_BYTES >> 20))
}

/// Makes a folder name that a person can recognise, and that no other `name` has.
pub(crate) fn folder_name(name: &str) -> String {
    let last = name.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let readable: String =
        last.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).take(40).collect();
    format!("{readable}-{}", Digest::of(name).short())
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Failure::unknown(error.to_string()))?
}
