//! Bringing the cached clone up to date, and making a run's repository and tree from it.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use tollgate_events::delivery::Site;
use tollgate_events::forge::Repo;
use tollgate_events::run::FaultKind;
use tollgate_workflows::effect::{Desk, Failure, Preparation};

use super::remote::{Listing, Remote};
use super::run::{HELD, Places, Run, State};
use super::store::{BUSY, Store, answer};
use super::{Author, Workspaces, files, git_version};
use crate::forge::folder_name;
use crate::git::Git;

/// A cached clone that has just fetched `base`.
pub(super) struct Cache<'a> {
    pub(super) store: Store,
    pub(super) remote: Remote<'a>,
    listing: Listing,
    pub(super) base: String,
    default_branch: String,
    pub(super) commit: String,
}

/// The branch to start from.
#[derive(Clone, Copy)]
pub(super) struct Base<'a> {
    /// `None` for the default.
    pub(super) asked: Option<&'a String>,
    /// Where a person would name another.
    pub(super) setting: &'static str,
}

pub(super) const CONFIGURED: &str = "`base` in Tollgate's config";

impl Workspaces {
    pub(super) async fn prepare(&self, desk: &Desk, asked: &Preparation) -> Result<Site, Failure> {
        let places = self.places(desk);
        fs::create_dir_all(&places.folder).map_err(files::trouble(&places.folder))?;
        let _held = places.hold().await?;
        if Run::is_whole(&places).await? {
            return Run::enter(&places).await?.site(asked).await;
        }
        check_git(&asked.branch).await?;
        let store = places.clear().await?;

        let queue = self.queue(&desk.repo).await;
        let base = Base { asked: asked.base.as_ref(), setting: CONFIGURED };
        let (mut run, listing) = self.start(&desk.repo, base, places, store).await?;
        (run.state.wanted, run.state.branch) = (asked.branch.clone(), asked.branch.clone());
        run.state.author = self.author(&desk.repo).await?;
        // Before anything is saved, so that after a failure the base is fetched again.
        let site = run.site(asked).await?;
        let remote = self.remote(&desk.repo).await?;
        let earlier = match asked.takes_over.clone().filter(|it| listing.branches.contains_key(it))
        {
            Some(branch) => Some((branch.clone(), remote.fetch(&run.store, &branch).await?)),
            None => run.own_branch(&remote, &listing).await?,
        };
        match earlier {
            Some((branch, tip)) => {
                run.state.branch = branch;
                run.state.rest_on(&tip);
            }
            None => run.state.branch = self.free_name(&run, &listing).await?,
        }
        run.save().await?;
        drop(queue);
        run.refill().await?;
        Ok(Site { branch: run.state.branch, ..site })
    }

    pub(super) async fn author(&self, repo: &Repo) -> Result<Author, Failure> {
        match self.0.options.credentials.get(&repo.forge) {
            Some(account) => account.author().await,
            None => Ok(Author::default()),
        }
    }

    /// The cached clone as it is, which may be not at all.
    pub(super) async fn cached(&self, repo: &Repo) -> Result<Store, Failure> {
        let folder = self.0.options.folder.join("clones").join(folder_name(&repo.name));
        fs::create_dir_all(&folder).map_err(files::trouble(&folder))?;
        let store = Store::enter(&folder).await?;
        store.ok_or_else(|| files::trouble(&folder)(ErrorKind::NotFound.into()))
    }

    /// To call in the repository's queue.
    pub(super) async fn cache<'a>(
        &'a self,
        repo: &'a Repo,
        base: Base<'_>,
    ) -> Result<Cache<'a>, Failure> {
        let store = self.cached(repo).await?;
        let remote = self.remote(repo).await?;
        let listing = remote.branches_and_default(&store).await?;
        let (base, default_branch) = choose_base(remote.name, &listing, base)?;
        let commit = update(&store, &remote, &base, listing.is_sha256()).await?;
        Ok(Cache { store, remote, listing, base, default_branch, commit })
    }

    /// To call in the repository's queue. Nothing is saved yet, and the branch has no name.
    pub(super) async fn start(
        &self,
        repo: &Repo,
        base: Base<'_>,
        places: Places,
        store: Store,
    ) -> Result<(Run, Listing), Failure> {
        let Cache { store: cache, remote, listing, base, default_branch, commit: base_commit } =
            self.cache(repo, base).await?;
        store.clone_of(&cache).await?;
        store.write_attributes().await?;
        let state = State {
            repo: repo.name.clone(),
            address: remote.address,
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

impl Places {
    /// Removes what an attempt that was cut off has made.
    pub(super) async fn clear(&self) -> Result<Store, Failure> {
        let store = Store::enter(&self.folder).await?.ok_or_else(|| self.gone())?;
        store.lock.working(&self.folder, |folder| files::empty(folder, &[HELD, BUSY])).await?;
        Ok(store)
    }
}

/// Gives the base's last commit.
async fn update(
    cache: &Store,
    remote: &Remote<'_>,
    base: &str,
    is_sha256: bool,
) -> Result<String, Failure> {
    let fetch = async || {
        cache.init(is_sha256).await?;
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
pub(super) fn choose_base(
    repo: &str,
    listing: &Listing,
    Base { asked, setting }: Base,
) -> Result<(String, String), Failure> {
    let branches = &listing.branches;
    let only = branches.keys().next().filter(|_| branches.len() == 1);
    let default = listing.default.as_ref().filter(|name| branches.contains_key(*name)).or(only);
    let problem = match asked.or(default) {
        _ if branches.is_empty() => format!("{repo} has no commits yet. Add one, then retry."),
        Some(base) if branches.contains_key(base) => {
            return Ok((base.clone(), default.unwrap_or(base).clone()));
        }
        Some(base) => {
            format!("{repo} has no branch {base}. Create it, or change {setting}, then retry.")
        }
        None => format!(
            "{repo} has no default branch, since its HEAD is on none. Check one out, or set {setting}, \
             then retry."
        ),
    };
    Err(Failure::permanent(problem))
}

pub(super) async fn check_git(branch: &str) -> Result<(), Failure> {
    git_version().await?;
    let name = format!("refs/heads/{branch}");
    let allowed =
        answer(Git::sealed().within(Path::new("/")).args(["check-ref-format", &name])).await?;
    allowed
        .map(drop)
        .ok_or_else(|| Failure::permanent(format!("git allows no branch named {branch:?}.")))
}
