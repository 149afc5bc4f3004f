//! Knowing a run's own branch on the remote when no record says that it was pushed, as after a
//! restore from an older copy. Every commit of a delivery names its run in a header.
//!
//! A trailer would change the message, which a forge's push rules may match, and a person's
//! cherry-pick would copy it to a branch that is not ours.

use std::path::Path;

use tollgate_workflows::delivery::is_branch_variant;
use tollgate_workflows::effect::Fallible;

use super::files;
use super::remote::{Listing, Remote};
use super::run::{Purpose, Run};
use super::signing::SigningKey;
use super::store::{Store, line};

const HEADER: &str = "tollgate-run";
const SHA256_DIGITS: usize = 64;

impl Run {
    /// The same commit, with the header if it is a delivery's. A signature covers that header too.
    pub(super) async fn marked(&self, commit: String, key: Option<&Path>) -> Fallible<String> {
        if self.state.purpose != Purpose::Delivery {
            return Ok(commit);
        }
        let with_header = |text: &str, header: &str| {
            text.replacen("\n\n", &format!("\n{}\n\n", header.replace('\n', "\n ")), 1)
        };
        let text = self.store.line(&["cat-file", "commit", &commit]).await? + "\n";
        let mut text = with_header(&text, &self.header());
        if let Some(key) = key {
            let signature = SigningKey::read(key).await?.sign(&text).await?;
            let name = if commit.len() == SHA256_DIGITS { "gpgsig-sha256" } else { "gpgsig" };
            text = with_header(&text, &format!("{name} {signature}"));
        }
        let write = ["hash-object", "-t", "commit", "-w", "--stdin"];
        line(self.store.git_reading(text.as_bytes(), &write)?).await
    }

    /// The branch that this run has pushed, and its last commit.
    pub(super) async fn own_branch(
        &self,
        remote: &Remote<'_>,
        listing: &Listing,
    ) -> Fallible<Option<(String, String)>> {
        let (name, wanted) = (&self.state.branch, &self.state.wanted);
        let others =
            listing.branches.keys().filter(|it| *it != name && is_branch_variant(it, wanted));
        let own_name = listing.branches.contains_key(name).then_some(name);
        let candidates = Vec::from_iter(own_name.into_iter().chain(others));
        if candidates.is_empty() {
            return Ok(None);
        }
        // They are looked at in a copy, so that the sandbox sees nothing of another run's branch.
        let folder = &self.dirs.folder;
        let folder = tempfile::tempdir_in(folder).map_err(files::io_failure(folder))?;
        let copy = Store { path: folder.path().join("git"), lock: self.store.lock.clone() };
        copy.clone_of(&self.store).await?;
        for branch in candidates {
            let tip = remote.fetch(&copy, branch).await?;
            // People may have added to the branch of the run's own name. Under another name, that
            // could as well be a branch of theirs which starts from ours.
            let commits = match branch == name {
                true => format!("{}..{tip}", self.state.base_commit),
                false => format!("{tip}^!"),
            };
            // Git indents the messages here, so none of their lines can pass for a header.
            let listed = copy.line(&["rev-list", "--format=raw", &commits]).await?;
            if listed.lines().any(|line| line == self.header()) {
                return Ok(Some((branch.clone(), remote.fetch(&self.store, branch).await?)));
            }
        }
        Ok(None)
    }

    fn header(&self) -> String {
        format!("{HEADER} {}", self.dirs.run.last_group())
    }
}
