//! Bringing the cached clone up to date, and making a run's repository and tree from it.

use std::fs;
use std::path::Path;

use tollgate_events::delivery::Site;
use tollgate_events::run::FaultKind;
use tollgate_workflows::effect::{Desk, Failure, Preparation};

use super::remote::{Listing, Remote};
use super::run::{HELD, Places, Run, State};
use super::store::{ATTRIBUTES, BUSY, Store, answer, line, printed};
use super::{Workspaces, files};
use crate::forge::folder_name;
use crate::git::Git;

/// The first that can merge without a worktree.
const OLDEST_GIT: [u32; 2] = [2, 38];

impl Workspaces {
    pub(super) async fn prepare(&self, desk: &Desk, asked: &Preparation) -> Result<Site, Failure> {
        let places = self.places(desk);
        fs::create_dir_all(&places.folder).map_err(files::trouble(&places.folder))?;
        let _held = places.hold().await?;
        if let Some(run) = Run::find(&places).await? {
            return run.site(asked).await;
        }
        check_git(&asked.branch).await?;
        let store = Store::enter(&places.folder).await?.ok_or_else(|| places.gone())?;
        store.lock.working(&places.folder, |folder| files::empty(folder, &[HELD, BUSY])).await?;

        let queue = self.queue(&desk.repo).await;
        let (mut run, listing) = self.start(desk, asked, places, store).await?;
        // Before anything is saved, so that after a failure the base is fetched again.
        let site = run.site(asked).await?;
        run.state.branch = self.free_name(&run, &listing).await?;
        run.save().await?;
        drop(queue);
        run.refill().await?;
        Ok(Site { branch: run.state.branch, ..site })
    }

    async fn start(
        &self,
        desk: &Desk,
        asked: &Preparation,
        places: Places,
        store: Store,
    ) -> Result<(Run, Listing), Failure> {
        let folder = self.0.options.folder.join("clones").join(folder_name(&desk.repo.name));
        fs::create_dir_all(&folder).map_err(files::trouble(&folder))?;
        let cache = Store::enter(&folder).await?.ok_or_else(|| places.gone())?;
        let remote = self.remote(&desk.repo).await?;
        let listing = remote.branches_and_default(&cache).await?;
        let (base, default_branch) = choose_base(remote.name, &listing, asked.base.as_ref())?;
        let is_sha256 = listing.branches.values().any(|id| id.len() == 64);
        let base_commit = update(&cache, &remote, &base, is_sha256).await?;

        let clone = store.outside(b"")?.args(["clone", "--quiet", "--bare", "--template=", "--"]);
        printed(clone.args([&cache.path, &store.path])).await?;
        let write_attributes = |info: &Path| {
            fs::create_dir_all(info).and_then(|()| fs::write(info.join("attributes"), ATTRIBUTES))
        };
        store.lock.working(&store.path.join("info"), write_attributes).await?;
        let state = State {
            repo: desk.repo.name.clone(),
            address: remote.address,
            wanted: asked.branch.clone(),
            base,
            default_branch,
            base_tip: base_commit.clone(),
            head: base_commit.clone(),
            base_commit,
            unfilled: true,
            ..State::default()
        };
        Ok((Run { places, store, state }, listing))
    }
}

/// Gives the base's last commit.
async fn update(
    cache: &Store,
    remote: &Remote<'_>,
    base: &str,
    is_sha256: bool,
) -> Result<String, Failure> {
    let format = if is_sha256 { "--object-format=sha256" } else { "--object-format=sha1" };
    let fetch = async || {
        let init = cache.outside(b"")?.args(["init", "--quiet", "--bare", "--template=", format]);
        printed(init.arg(&cache.path)).await?;
        remote.fetch(cache, base).await
    };
    let commit = match fetch().await {
        // It is only a cache, and no run depends on it.
        Err(failure) if failure.fault.kind != FaultKind::Transient && is_damaged(cache).await? => {
            cache.lock.working(&cache.path, files::remove).await?;
            fetch().await?
        }
        fetched => fetched?,
    };
    // If packing fails, the cache is only larger.
    cache.git(&["gc", "--auto", "--quiet"])?.output().await?;
    Ok(commit)
}

async fn is_damaged(cache: &Store) -> Result<bool, Failure> {
    let checked = cache.git(&["fsck", "--connectivity-only", "--no-dangling"])?.output().await?;
    Ok(!checked.status.success())
}

/// The base, and the default branch.
fn choose_base(
    repo: &str,
    listing: &Listing,
    asked: Option<&String>,
) -> Result<(String, String), Failure> {
    let branches = &listing.branches;
    let only = branches.keys().next().filter(|_| branches.len() == 1);
    let default = listing.default.as_ref().filter(|name| branches.contains_key(*name)).or(only);
    let problem = match asked.or(default) {
        _ if branches.is_empty() => format!("{repo} has no commits yet. Add one, then retry."),
        Some(base) if branches.contains_key(base) => {
            return Ok((base.clone(), default.unwrap_or(base).clone()));
        }
        Some(base) => format!(
            "{repo} has no branch {base}. Create it, or change `base` in Tollgate's config, then retry."
        ),
        None => format!(
            "{repo} has no default branch, since its HEAD is on none. Check one out, or set `base` in \
             Tollgate's config, then retry."
        ),
    };
    Err(Failure::permanent(problem))
}

async fn check_git(branch: &str) -> Result<(), Failure> {
    let git = || Git::sealed().within(Path::new("/"));
    let said = line(git().arg("version")).await?;
    let numbers = said.split([' ', '.']).filter_map(|word| word.parse::<u32>().ok());
    if numbers.take(2).lt(OLDEST_GIT) {
        let [major, minor] = OLDEST_GIT;
        return Err(Failure::permanent(format!(
            "Delivering needs git {major}.{minor} or later, and this is {said}. Update it, then retry."
        )));
    }
    let name = format!("refs/heads/{branch}");
    let allowed = answer(git().args(["check-ref-format", &name])).await?;
    allowed
        .map(drop)
        .ok_or_else(|| Failure::permanent(format!("git allows no branch named {branch:?}.")))
}
