//! Fetching the commits that a commit records for its submodules.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use tollgate_events::Digest;
use tollgate_workflows::effect::Fallible;
use tollgate_workflows::{Text, text};

use super::sources::{Source, resolve};
use super::{Fetch, Repository};
use crate::workspace::files::{self, io_failure};
use crate::workspace::run::Purpose;
use crate::workspace::store::{Store, answer, printed, records};

/// One section of a `.gitmodules`.
#[derive(Default)]
struct Declaration {
    name: String,
    path: String,
    url: String,
    /// With `update = none`, git leaves it out too.
    is_skipped: bool,
}

/// A submodule as the trusted commits have it.
struct Declared {
    declaration: Declaration,
    commits: Vec<String>,
}

impl Fetch<'_> {
    /// Gives those that have come, each with its commit.
    pub(super) async fn submodules_of(
        &mut self,
        parent: &Repository,
        commit: &str,
    ) -> Fallible<Vec<(Repository, String)>> {
        let (recorded, mut fetched) =
            (self.run.store.tracked(commit).await?.submodules(), Vec::new());
        if recorded.is_empty() {
            return Ok(fetched);
        }
        let mut declared = self.declared(parent).await?;
        for (inner, commit) in recorded {
            let path = parent.path.join(&inner);
            let Some(Declared { declaration, commits }) = declared.remove(&inner) else {
                self.contents
                    .note_missing(&path, text!(submodule_empty).and(text!(submodule_undeclared)));
                continue;
            };
            let sources = resolve(&declaration.url, &inner, &parent.sources, self.forge.as_ref());
            let named = sources.iter().find(|it| !matches!(it, Source::CheckedOut(_)));
            let address = named.or(sources.first()).map(Source::describe).unwrap_or_default();
            let cache = self.workspaces.cache_folder(&self.worktree.repo).join("submodules");
            let cache = cache.join(Digest::of(&address).short());
            let known = self.contents.submodules.entry(path.to_string_lossy().into()).or_default();
            (known.name, known.address) = (declaration.name, address);
            if declaration.is_skipped {
                continue;
            }
            let submodule = Repository { path, sources, cache, trusted: commits };
            match self.commit_of(&submodule, &commit).await? {
                Ok(()) => fetched.push((submodule, commit)),
                Err(why) => {
                    self.contents.note_missing(&submodule.path, text!(submodule_empty).and(why))
                }
            }
        }
        Ok(fetched)
    }

    /// By path. The newest declaration counts, since a repository may have moved.
    async fn declared(&mut self, parent: &Repository) -> Fallible<BTreeMap<PathBuf, Declared>> {
        let is_top = parent.path.as_os_str().is_empty();
        let trusted = if is_top { self.base_commits().await? } else { parent.trusted.clone() };
        let mut all = BTreeMap::new();
        for commit in trusted {
            if !is_top && self.commit_of(parent, &commit).await?.is_err() {
                continue;
            }
            let mut recorded = self.run.store.tracked(&commit).await?.submodules();
            for declaration in self.run.store.declarations(&commit).await? {
                let Some((path, commit)) = recorded.remove_entry(Path::new(&declaration.path))
                else {
                    continue;
                };
                let entry =
                    all.entry(path).or_insert(Declared { declaration, commits: Vec::new() });
                if !entry.commits.contains(&commit) {
                    entry.commits.push(commit);
                }
            }
        }
        Ok(all)
    }

    /// A pipeline may start from any branch, also from an agent's. That is no base.
    async fn base_commits(&self) -> Fallible<Vec<String>> {
        let (state, configured) = (&self.run.state, self.worktree.setup.base.as_ref());
        let mut commits = vec![state.base_tip.clone()];
        if state.purpose == Purpose::Delivery {
            commits
                .extend((state.base_commit != state.base_tip).then(|| state.base_commit.clone()));
        } else if state.base != state.default_branch && Some(&state.base) != configured {
            let remote = self.workspaces.remote(&self.worktree.repo).await?;
            let base = configured.unwrap_or(&state.default_branch);
            commits = vec![remote.fetch(&self.run.store, base).await?];
        }
        Ok(commits)
    }

    /// Brings one commit into the run's repository, or gives the reason why it cannot.
    async fn commit_of(
        &mut self,
        submodule: &Repository,
        commit: &str,
    ) -> Fallible<Result<(), Text>> {
        if self.contents.has_submodule(&submodule.path, commit) {
            return Ok(Ok(()));
        }
        if submodule.sources.is_empty() {
            return Ok(Err(text!(submodule_bad_url)));
        }
        let folder = &submodule.cache;
        fs::create_dir_all(folder).map_err(io_failure(folder))?;
        let cache = Store::enter(folder).await?;
        let cache = cache.ok_or_else(|| io_failure(folder)(ErrorKind::NotFound.into()))?;
        let key = submodule.path.to_string_lossy().into_owned();
        let tags = self.contents.submodules.entry(key.clone()).or_default().tags();
        let kept = format!("refs/tollgate/submodules/{commit}");
        let store = &self.run.store;

        if store.copy_refs(&cache, &kept, &tags).await.is_err() {
            // It is only a cache, so one that cannot give what it has is made anew.
            if cache.has_commit(&kept).await? || cache.line(&["for-each-ref"]).await.is_err() {
                cache.lock.working(&cache.path, files::remove).await?;
            }
            cache.init(commit.len() == 64).await?;
            if let Err(why) = self.download(submodule, commit, &cache, &kept).await? {
                return Ok(Err(why));
            }
            store.copy_refs(&cache, &kept, &tags).await?;
            // If packing fails, the cache is only larger.
            cache.git(&["gc", "--auto", "--quiet"])?.output().await?;
        }
        self.contents.submodules.entry(key).or_default().commits.insert(commit.into());
        Ok(Ok(()))
    }

    async fn download(
        &mut self,
        submodule: &Repository,
        commit: &str,
        cache: &Store,
        kept: &str,
    ) -> Fallible<Result<(), Text>> {
        let mut reason = None;
        for source in &submodule.sources {
            let name = source.describe();
            let fetch =
                async { self.remote(source, &name).await?.fetch_commit(cache, commit, kept).await };
            let Err(failure) = fetch.await else { return Ok(Ok(())) };
            let why = self.give_up(source, failure)?;
            reason = reason.or(match source {
                Source::Own | Source::Forge(..) => Some(why.and(text!(submodule_remedy_forge))),
                Source::Public(_) => Some(why.and(text!(submodule_remedy_public))),
                Source::Local(_) => Some(why.and(text!(submodule_remedy_local))),
                Source::CheckedOut(_) => None,
            });
        }
        Ok(Err(reason.unwrap_or_else(|| text!(submodule_remedy_local))))
    }
}

impl Store {
    /// Git reads the file, and one that it cannot read declares nothing.
    async fn declarations(&self, commit: &str) -> Fallible<Vec<Declaration>> {
        let blob = format!("--blob={commit}:.gitmodules");
        let git =
            self.git(&["config", "--no-includes", "-z", &blob, "--get-regexp", r"^submodule\."])?;
        let listed = answer(git).await.ok().flatten().unwrap_or_default();
        let mut all = BTreeMap::<String, Declaration>::new();
        for record in records(&listed).map(String::from_utf8_lossy) {
            let setting = record.strip_prefix("submodule.").and_then(|it| it.split_once('\n'));
            let Some((key, value)) = setting else { continue };
            let Some((name, key)) = key.rsplit_once('.') else { continue };
            let declaration = all.entry(name.into()).or_default();
            declaration.name = name.into();
            match key {
                "path" => declaration.path = value.into(),
                "url" => declaration.url = value.into(),
                "update" => declaration.is_skipped = value == "none",
                _ => {}
            }
        }
        Ok(all.into_values().collect())
    }

    /// Takes one ref of a cache under the same name, and its tags under `tags`.
    async fn copy_refs(&self, cache: &Self, kept: &str, tags: &str) -> Fallible<()> {
        let flags = ["--quiet", "--no-tags", "--update-shallow", "--no-recurse-submodules", "--"];
        let git = self.git(&["fetch"])?.args(flags).arg(&cache.path);
        printed(git.args([format!("+{kept}:{kept}"), format!("+refs/tags/*:{tags}/*")]))
            .await
            .map(drop)
    }
}
