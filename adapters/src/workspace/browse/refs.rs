//! Branches and tags. The remote is asked each time: a clone keeps a tag that has been moved or
//! deleted, and a changelog or a build is wanted right after a merge.

use std::collections::BTreeMap;

use tollgate_events::Timestamp;
use tollgate_events::conversation::Release;
use tollgate_events::forge::Repo;
use tollgate_workflows::effect::{Failure, Fallible, ResolvedRef};
use tollgate_workflows::text;

use super::DEFAULT;
use super::scan::scan;
use crate::workspace::Workspaces;
use crate::workspace::prepare::{Cache, choose_base};
use crate::workspace::store::{Store, succeeded};

const MAX_COMMITS: usize = 5_000;
/// As many as `git describe` considers.
const MAX_CANDIDATES: usize = 10;
/// A committer's clock may be ahead of the forge's.
const SKEW_SECONDS: u64 = 600;

impl Workspaces {
    pub(in crate::workspace) async fn release(&self, repo: &Repo) -> Fallible<Release> {
        let _queue = self.queue(repo).await;
        let Cache { store, remote, base: branch, commit: tip, .. } =
            self.cache(repo, DEFAULT).await?;
        let tags = remote.branches_and_tags(&store).await?.tags;
        let names = BTreeMap::from_iter(tags.into_iter().map(|(name, commit)| (commit, name)));
        let (mut range, mut tag) = (tip.clone(), None);
        if let Some((commit, name)) = nearest(&store, &tip, &names).await? {
            let time = store.line(&["log", "-1", "--format=%ct", commit, "--"]).await?;
            let seconds = time.parse::<u64>().unwrap_or(0).saturating_sub(SKEW_SECONDS);
            tag = Some((name.clone(), Timestamp(seconds.saturating_mul(1000))));
            range = format!("{commit}..{tip}");
        }
        let limit = format!("--max-count={MAX_COMMITS}");
        let commits = store.line(&["rev-list", &limit, &range, "--"]).await?;
        Ok(Release { branch, tag, commits: commits.lines().map(String::from).collect() })
    }

    pub(in crate::workspace) async fn resolve(
        &self,
        repo: &Repo,
        asked: Option<&str>,
    ) -> Fallible<Option<ResolvedRef>> {
        let store = self.cached(repo).await?;
        let listing = self.remote(repo).await?.branches_and_tags(&store).await?;
        let name = match asked {
            Some(name) => name.to_owned(),
            None => choose_base(&repo.name, &listing, DEFAULT)?.0,
        };
        let branch = listing.branches.get(name.strip_prefix("refs/heads/").unwrap_or(&name));
        let tag = listing.tags.get(name.strip_prefix("refs/tags/").unwrap_or(&name));
        if branch.zip(tag).is_some_and(|(branch, tag)| branch != tag) {
            return Err(Failure::permanent(text!(
                workspace_ambiguous_ref,
                repo = &repo.name,
                name
            )));
        }
        Ok(branch.or(tag).map(|commit| ResolvedRef { git_ref: name, commit: commit.clone() }))
    }
}

/// Of the tagged commits in the history of `tip`, the one with the fewest commits since.
async fn nearest<'a>(
    store: &Store,
    tip: &str,
    names: &'a BTreeMap<String, String>,
) -> Fallible<Option<(&'a String, &'a String)>> {
    let (mut candidates, mut distances) = (Vec::new(), Vec::new());
    let take = |commit: &str| {
        candidates.extend(names.get_key_value(commit));
        candidates.len() < MAX_CANDIDATES.min(names.len())
    };
    scan(store.git(&["rev-list", tip, "--"])?, b'\n', take).await?.map(succeeded).transpose()?;
    for (commit, name) in candidates {
        let since = store.line(&["rev-list", "--count", &format!("{commit}..{tip}"), "--"]).await?;
        distances.push((since.parse().unwrap_or(u64::MAX), (commit, name)));
    }
    Ok(distances.into_iter().min_by_key(|(since, _)| *since).map(|(_, tag)| tag))
}
