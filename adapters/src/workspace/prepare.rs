//! Bringing the cached clone up to date, and making a run's repository and tree from it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use tollgate_events::forge::Repo;
use tollgate_events::run::FailureKind;
use tollgate_events::worktree::WorktreeInfo;
use tollgate_workflows::effect::{EARLIER_WORK, Failure, Fallible, Preparation, Worktree};
use tollgate_workflows::{Text, text};

use super::remote::{Listing, Remote};
use super::run::{Run, RunDirs, State};
use super::store::{Store, answer};
use super::{Workspaces, files, git_version};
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
    pub(super) setting: fn() -> Text,
}

pub(super) const CONFIGURED: fn() -> Text = || text!(workspace_setting_base);

impl Workspaces {
    pub(super) async fn prepare_branch(
        &self,
        worktree: &Worktree,
        asked: &Preparation,
    ) -> Fallible<WorktreeInfo> {
        let dirs = self.dirs(worktree);
        dirs.create()?;
        let _held = dirs.hold().await?;
        if Run::is_whole(&dirs).await? {
            return Run::enter(&dirs).await?.info(asked).await;
        }
        check_git(&asked.branch).await?;
        let store = dirs.clear().await?;

        let queue = self.queue(&worktree.repo).await;
        let base = Base { asked: asked.base.as_ref(), setting: CONFIGURED };
        let (mut run, listing) = self.start(&worktree.repo, base, dirs, store).await?;
        (run.state.wanted, run.state.branch) = (asked.branch.clone(), asked.branch.clone());
        run.state.author = self.author(&worktree.repo).await?;
        // Before anything is saved, so that after a failure the base is fetched again.
        let info = run.info(asked).await?;
        let remote = self.remote(&worktree.repo).await?;
        let earlier = match asked.takes_over.clone().filter(|it| listing.branches.contains_key(it))
        {
            Some(branch) => Some((branch.clone(), remote.fetch(&run.store, &branch).await?)),
            None => run.own_branch(&remote, &listing).await?,
        };
        match earlier {
            Some((branch, tip)) => {
                run.state.branch = branch;
                run.state.reset_to(&tip);
            }
            None => run.state.branch = self.free_name(&run, &listing).await?,
        }
        self.fetch_contents(worktree, &mut run, None).await?;
        run.save().await?;
        drop(queue);
        run.refill().await?;
        if let Some(earlier) = asked.earlier_run {
            let saved = RunDirs::new(&self.0.options.folder, earlier, None).saved("patch");
            let copy = move |tree: &Path| {
                let patch = files::if_there(fs::read(saved))?
                    .map(|it| String::from_utf8_lossy(&it).into_owned());
                super::notes::write(tree, EARLIER_WORK, patch.as_deref())
            };
            run.store.lock.working(&run.dirs.tree, copy).await?;
        }
        Ok(WorktreeInfo { branch: run.state.branch, ..info })
    }

    /// It holds the cached clone, and the caches of its submodules and LFS objects.
    pub(super) fn cache_folder(&self, repo: &Repo) -> PathBuf {
        self.0.options.folder.join("clones").join(folder_name(&repo.name))
    }

    /// The cached clone as it is, which may be not at all.
    pub(super) async fn cached(&self, repo: &Repo) -> Fallible<Store> {
        let folder = self.cache_folder(repo);
        fs::create_dir_all(&folder).map_err(files::io_failure(&folder))?;
        let store = Store::enter(&folder).await?;
        store.ok_or_else(|| files::io_failure(&folder)(ErrorKind::NotFound.into()))
    }

    /// To call in the repository's queue.
    pub(super) async fn cache<'a>(&'a self, repo: &'a Repo, base: Base<'_>) -> Fallible<Cache<'a>> {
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
        dirs: RunDirs,
        store: Store,
    ) -> Fallible<(Run, Listing)> {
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
        Ok((Run { dirs, store, state }, listing))
    }
}

/// Gives the base's last commit.
async fn update(
    cache: &Store,
    remote: &Remote<'_>,
    base: &str,
    is_sha256: bool,
) -> Fallible<String> {
    let fetch = async || {
        cache.init(is_sha256).await?;
        remote.fetch(cache, base).await
    };
    let commit = match fetch().await {
        // It is only a cache, and no run depends on it.
        Err(failure) if failure.kind != FailureKind::Transient && is_damaged(cache).await? => {
            cache.lock.working(&cache.path, files::remove).await?;
            fetch().await?
        }
        fetched => fetched?,
    };
    // If packing fails, the cache is only larger.
    cache.git(&["gc", "--auto", "--quiet"])?.output().await?;
    Ok(commit)
}

async fn is_damaged(cache: &Store) -> Fallible<bool> {
    let checked = cache.git(&["fsck", "--connectivity-only", "--no-dangling"])?.output().await?;
    Ok(!checked.status.success())
}

/// The base, and the default branch.
pub(super) fn choose_base(
    repo: &str,
    listing: &Listing,
    Base { asked, setting }: Base,
) -> Fallible<(String, String)> {
    let branches = &listing.branches;
    let only = branches.keys().next().filter(|_| branches.len() == 1);
    let default = listing.default.as_ref().filter(|name| branches.contains_key(*name)).or(only);
    let problem = match asked.or(default) {
        _ if branches.is_empty() => text!(workspace_repo_empty, repo),
        Some(base) if branches.contains_key(base) => {
            return Ok((base.clone(), default.unwrap_or(base).clone()));
        }
        Some(branch) => text!(workspace_no_branch, repo, branch, setting = setting()),
        None => text!(workspace_no_default_branch, repo, setting = setting()),
    };
    Err(Failure::permanent(problem))
}

pub(super) async fn check_git(branch: &str) -> Fallible<()> {
    git_version().await?;
    let name = format!("refs/heads/{branch}");
    let allowed =
        answer(Git::sealed().within(Path::new("/")).args(["check-ref-format", &name])).await?;
    allowed.map(drop).ok_or_else(|| {
        Failure::permanent(text!(workspace_bad_branch_name, branch = format!("{branch:?}")))
    })
}
