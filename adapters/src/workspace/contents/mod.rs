//! What a commit names and does not hold: its submodules and the content of its LFS files.
//!
//! The host fetches both into the run's repository, by way of caches beside the cached clone. From
//! there they reach trees, checkouts and workers with no credential. What cannot be fetched stops
//! nothing, and is named when a set-up or a check fails.

mod lfs;
mod sources;
mod submodules;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tollgate_events::Digest;
use tollgate_events::run::FailureKind;
use tollgate_events::worktree::CheckResult;
use tollgate_workflows::effect::{Failure, Fallible, Worktree};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::{Language, Text, english, text};

use super::address::{Address, local_path};
use super::remote::Remote;
use super::run::{Purpose, Run};
use super::{FileIds, OpenWorktree, Workspaces};
use crate::git::Git;
use sources::{Forge, Source};

const MAX_MISSING: usize = 200;
const MAX_NAMED: usize = 3;

/// Part of a run's stored state. Paths are from the top of the tree.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Contents {
    pub(super) submodules: BTreeMap<String, Submodule>,
    /// Why a submodule is empty, or why an LFS file is only a pointer.
    missing: BTreeMap<String, Text>,
    /// Some of it may come at another try.
    may_come_later: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Submodule {
    pub(super) name: String,
    pub(super) address: String,
    /// Those that the run's repository has.
    pub(super) commits: BTreeSet<String>,
}

/// One pass over the commits that a run needs.
struct Fetch<'a> {
    workspaces: &'a Workspaces,
    worktree: &'a Worktree,
    run: &'a Run,
    forge: Option<Forge>,
    contents: Contents,
    /// By host. Behind a firewall that drops packets, each try would take minutes.
    unreachable: BTreeMap<String, Failure>,
}

/// The run's repository, or a submodule.
struct Repository {
    /// The way to it from the top of the tree.
    path: PathBuf,
    sources: Vec<Source>,
    /// The folder of its caches.
    cache: PathBuf,
    /// The commits whose `.gitmodules` count, newest first. They are the base's, or those that the
    /// base records for this submodule. Whoever can move a submodule could else choose the URLs in it.
    trusted: Vec<String>,
}

impl Submodule {
    /// Where the run's repository keeps its tags.
    pub(super) fn tags(&self) -> String {
        format!("refs/tollgate/submodule-tags/{}", Digest::of(&self.address).short())
    }
}

impl Contents {
    pub(super) fn submodule(&self, path: &Path) -> Option<&Submodule> {
        self.submodules.get(&*path.to_string_lossy())
    }

    pub(super) fn has_submodule(&self, path: &Path, commit: &str) -> bool {
        self.submodule(path).is_some_and(|it| it.commits.contains(commit))
    }

    pub(super) fn note_missing(&mut self, path: &Path, why: Text) {
        if self.missing.len() < MAX_MISSING {
            self.missing.entry(path.to_string_lossy().into()).or_insert(why);
        }
    }

    /// An environment that was built without something must not serve a run that has it.
    pub(super) fn mark_missing(&self, ids: &mut FileIds) {
        for path in self.missing.keys().flat_map(|path| Path::new(path).ancestors()) {
            ids.entry(path.to_string_lossy().into()).and_modify(|id| *id += " incomplete");
        }
    }

    fn describe_missing(&self) -> Option<Text> {
        let named = self.missing.iter().take(MAX_NAMED).map(|(path, why)| {
            text!(contents_missing, path = format!("{:?}", clip(path, 120))).and(why.clone())
        });
        let count = self.missing.len().saturating_sub(MAX_NAMED);
        let all = named.chain((count > 0).then(|| text!(excluded_more, count)));
        (!self.missing.is_empty()).then(|| Text::sentences(all))
    }
}

impl OpenWorktree {
    /// Adds to the output of a command that has failed what the files lack, which may be the cause.
    pub(crate) fn name_missing_contents(&self, result: &mut CheckResult, language: Language) {
        let missing = self.state().ok().and_then(|state| state.contents.describe_missing());
        if let Some(missing) = missing.filter(|_| !result.passed) {
            result.output += &format!("\n{}", language.plain(&missing));
        }
    }
}

impl Workspaces {
    /// To call in the repository's queue, before the tree is filled. `tip` is a commit that the
    /// branch is about to move to. It saves nothing.
    pub(super) async fn fetch_contents(
        &self,
        worktree: &Worktree,
        run: &mut Run,
        tip: Option<&str>,
    ) -> Fallible<()> {
        let state = &run.state;
        // A pipeline's environment is built from the base's last commit.
        let base =
            if state.purpose == Purpose::Delivery { &state.base_commit } else { &state.base_tip };
        let commits = BTreeSet::from([tip.unwrap_or(&state.head), &state.base_commit, base]);
        let contents =
            Contents { submodules: state.contents.submodules.clone(), ..Contents::default() };
        let forge = Forge::new(&state.address, &state.repo);
        let unreachable = BTreeMap::new();
        let mut fetch = Fetch { workspaces: self, worktree, run, forge, contents, unreachable };
        let top = Repository {
            path: PathBuf::new(),
            sources: own_sources(&state.address).await?,
            cache: self.cache_folder(&worktree.repo),
            trusted: Vec::new(),
        };
        for commit in commits {
            fetch.all_of(&top, commit).await?;
        }
        if let Some(missing) = fetch.contents.describe_missing() {
            tracing::warn!("A worktree of {} is incomplete. {}", state.repo, english(&missing));
        }
        run.state.contents = fetch.contents;
        Ok(())
    }

    /// A person may have given access since. Checkouts from now on have what comes.
    pub(crate) async fn fetch_missing_contents(&self, worktree: &Worktree) -> Fallible<()> {
        let (dirs, _held) = self.hold(worktree).await?;
        let mut run = Run::enter(&dirs).await?;
        if !run.state.contents.may_come_later {
            return Ok(());
        }
        let _queue = self.queue(&worktree.repo).await;
        self.fetch_contents(worktree, &mut run, None).await?;
        run.save().await
    }
}

/// In a person's clone, a relative URL starts from where they have cloned it.
async fn own_sources(address: &str) -> Fallible<Vec<Source>> {
    let Some(path) = local_path(address) else { return Ok(vec![Source::Own]) };
    let origin = Git::as_user(&path).args(["config", "remote.origin.url"]).output().await?.stdout;
    let origin = String::from_utf8_lossy(&origin);
    let public = Address::parse(origin.trim()).map(|it| Source::Public(it.over_https()));
    let origin = local_path(origin.trim()).map(Source::Local).or(public);
    Ok([Source::Local(path)].into_iter().chain(origin).collect())
}

impl<'a> Fetch<'a> {
    fn all_of<'b>(
        &'b mut self,
        repository: &'b Repository,
        commit: &'b str,
    ) -> BoxFuture<'b, Fallible<()>> {
        async move {
            self.lfs_of(repository, commit).await?;
            for (submodule, commit) in self.submodules_of(repository, commit).await? {
                self.all_of(&submodule, &commit).await?;
            }
            Ok(())
        }
        .boxed()
    }

    async fn remote<'b>(&self, source: &Source, name: &'b str) -> Fallible<Remote<'b>>
    where
        'a: 'b,
    {
        if let Source::Public(address) = source
            && let Some(failure) = self.unreachable.get(&address.host)
        {
            return Err(failure.clone());
        }
        let (workspaces, repo) = (self.workspaces, &self.worktree.repo);
        match source {
            Source::Own => workspaces.remote(repo).await,
            Source::Forge(_, there) => {
                workspaces.remote_at(name, source.describe(), Some((repo.forge, there))).await
            }
            Source::Public(_) | Source::Local(_) | Source::CheckedOut(_) => {
                workspaces.remote_at(name, source.describe(), None).await
            }
        }
    }

    /// Gives the reason to go on without. While our own forge is down or limits us, the step is
    /// tried again instead, as it is for the repository itself.
    fn give_up(&mut self, source: &Source, failure: Failure) -> Fallible<Text> {
        let will_pass = failure.kind == FailureKind::Transient
            || (failure.kind != FailureKind::Permanent && failure.outage.is_some());
        if will_pass && matches!(source, Source::Own | Source::Forge(..)) {
            return Err(failure);
        }
        if let Source::Public(address) = source
            && will_pass
        {
            self.unreachable.insert(address.host.clone(), failure.clone());
        }
        self.contents.may_come_later = true;
        Ok(failure.message)
    }
}
