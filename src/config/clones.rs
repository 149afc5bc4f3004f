//! Which configured repository a folder on this machine is a clone of.
//!
//! A folder is always on the local forge, so naming one never creates anything on a hosted forge.
//! It takes only the settings of the repository that it is a clone of.

use std::path::{Path, PathBuf};

use itertools::{Itertools, chain};
use tollgate_adapters::local::{LocalForge, common_folder, remote_addresses, repository_root};
use tollgate_adapters::registry;
use tollgate_events::forge::Repo;

use super::{Config, DEFAULT_PATH, RemoteAddress};

impl Config {
    /// `root` is the top folder of a git repository.
    pub(super) async fn repo_at(&self, root: &Path) -> Repo {
        for (name, path) in &self.paths {
            if repository_root(path).await.is_ok_and(|configured| configured == root) {
                return LocalForge::repo(name.clone());
            }
        }
        let path = root.display().to_string();
        match self.original_of(root).await.map(|original| original.clone_at(&path)) {
            // A local repository can have a name from which the path could not be read back.
            Some(clone) if Repo::path_in(&clone.name) == path => clone,
            _ => LocalForge::repo(path),
        }
    }

    /// The one that the current folder is in, or is in a clone of.
    pub(super) async fn configured_repo_here(&self) -> Option<Repo> {
        self.original_of(&repository_root(Path::new(".")).await.ok()?).await.cloned()
    }

    /// Gives `None` also if several fit equally well.
    async fn original_of(&self, root: &Path) -> Option<&Repo> {
        let (remotes, mut known) = (self.remotes(), Vec::new());
        for repo in self.policy.repos.iter().map(|policy| &policy.repo) {
            let page = self.web_url(repo).and_then(|url| RemoteAddress::parse(&url));
            // A forge that is served under a path has no such path in its SSH addresses.
            let by_ssh = page.as_ref().and_then(|page| page.with_path(&repo.name));
            let fetched = remotes.get(&repo.name).and_then(|it| RemoteAddress::parse(it));
            for address in chain!(page, by_ssh, fetched) {
                known.extend(resolved(address, root).await.map(|address| (repo, address)));
            }
        }
        let listed = remote_addresses(root).await.unwrap_or_default();
        let listed = listed.iter().filter_map(|(_, address)| RemoteAddress::parse(address));
        for own in chain!([RemoteAddress::Folder(root.into())], listed) {
            let Some(own) = resolved(own, root).await else { continue };
            let fitting = known.iter().filter(|(_, address)| own.leads_to(address));
            match Vec::from_iter(fitting.map(|(repo, _)| *repo).dedup())[..] {
                [] => {}
                [only] => return Some(only),
                _ => return None,
            }
        }
        None
    }

    /// Gives `None` for a repository on a hosted forge.
    pub(crate) fn folder_of(&self, repo: &Repo) -> Option<PathBuf> {
        let path = self.paths.get(&repo.name).cloned();
        let path = path.unwrap_or_else(|| Repo::path_in(&repo.name).into());
        registry::forge(repo.forge).server.is_none().then_some(path)
    }

    /// Says whose settings a folder has, where a person could expect others.
    pub(crate) async fn settings_notice(&self, repo: &Repo) -> Option<String> {
        let folder = self.folder_of(repo)?;
        let shown = folder.display();
        if let Some(original) = self.policy.entry_for(repo).map(|entry| &entry.repo) {
            let (name, forge) = (&original.name, registry::forge(original.forge));
            let place = match forge.server {
                Some(_) => format!("To work on {} instead, pass --repo {name}.", forge.name),
                None => format!("For those of {name}, pass --repo {name}."),
            };
            return (original != repo).then(|| {
                format!(
                    "{shown} is a clone of {name}, and has its settings. Its issues and pull \
                     requests are its own, on this machine. {place}"
                )
            });
        }
        if let Some(file) = self.unread_config_of(&folder).await {
            let file = file.display();
            return Some(format!("warning: {file} is not read. To use it, pass --config {file}."));
        }
        let names = self.policy.repos.iter().map(|policy| &policy.repo.name).join(", ");
        let file = self.source.as_ref().filter(|_| !names.is_empty())?.path.display();
        Some(format!(
            "warning: The settings in {file} for {names} do not apply to {shown}, since its remotes \
             do not show which repository it is a clone of. Its checks are detected from its files."
        ))
    }

    /// As when the command runs outside the repository, or in another of its git worktrees.
    async fn unread_config_of(&self, root: &Path) -> Option<PathBuf> {
        let common = common_folder(root).await.filter(|folder| folder.ends_with(".git"));
        let folders = chain!([root], common.as_deref().and_then(Path::parent));
        let file = folders.map(|folder| folder.join(DEFAULT_PATH)).find(|file| file.is_file())?;
        let read = self.source.as_ref().and_then(|source| source.path.canonicalize().ok());
        (file.canonicalize().ok() != read).then_some(file)
    }
}

/// A folder is replaced by the git folder that all the worktrees of its repository share.
async fn resolved(address: RemoteAddress, root: &Path) -> Option<RemoteAddress> {
    match address {
        RemoteAddress::Folder(path) => {
            common_folder(&root.join(path)).await.map(RemoteAddress::Folder)
        }
        RemoteAddress::Server { .. } => Some(address),
    }
}
