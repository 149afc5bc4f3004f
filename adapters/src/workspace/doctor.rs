//! `doctor`'s checks of git, and of each remote by way of the very commands that a delivery uses.

use std::path::Path;

use tollgate_events::forge::Repo;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;

use super::prepare::{Base, CONFIGURED, choose_base};
use super::store::{Store, line};
use super::{Workspaces, files};
use crate::git::Git;
use crate::{Finding, Level};

/// The first that can merge without a worktree.
const OLDEST_GIT: [u32; 2] = [2, 38];

/// What git calls itself, unless it is missing or too old for worktrees.
pub async fn git_version() -> Fallible<String> {
    let said = line(Git::sealed().within(Path::new("/")).arg("version")).await?;
    let numbers = said.split([' ', '.']).filter_map(|word| word.parse::<u32>().ok());
    if numbers.take(2).lt(OLDEST_GIT) {
        let [major, minor] = OLDEST_GIT;
        return Err(Failure::permanent(text!(
            git_too_old,
            needed = format!("{major}.{minor}"),
            said
        )));
    }
    Ok(said)
}

impl Workspaces {
    /// Lists the branches. If the repository `delivers`, also asks whether it may push, and sends
    /// nothing.
    pub async fn check(&self, repo: &Repo, base: Option<&String>, delivers: bool) -> Finding {
        let (name, remotes) = (&repo.name, &self.0.options.remotes);
        let address = remotes.get(name).unwrap_or(name);
        let listed = async {
            // Not the cached clone, for which a running `serve` could make us wait.
            let folder = tempfile::tempdir().map_err(files::io_failure(&std::env::temp_dir()))?;
            let store = Store::enter(folder.path()).await?;
            let store =
                store.ok_or_else(|| Failure::unknown("A temporary folder has gone.".into()))?;
            let remote = self.remote(repo).await?;
            store.init(false).await?;
            let listing = remote.branches_and_default(&store).await?;
            if delivers {
                choose_base(name, &listing, Base { asked: base, setting: CONFIGURED })?;
                files::remove(&store.path).map_err(files::io_failure(&store.path))?;
                store.init(listing.is_sha256()).await?;
                remote.dry_run_push(&store).await?;
            }
            Ok::<_, Failure>(())
        };
        match listed.await {
            Ok(()) if delivers => {
                Level::Ok.of(name, format!("git can fetch from and push to {address}."))
            }
            Ok(()) => Level::Ok.of(name, format!("git can fetch from {address}.")),
            Err(failure) => Level::Failure.of(name, format!("Its remote is {address}. {failure}")),
        }
    }
}
