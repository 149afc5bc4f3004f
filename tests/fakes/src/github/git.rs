//! Who may fetch from a repository and push to it.

use std::path::{Path, PathBuf};

use super::TOKEN;
use super::repo::Repo;
use super::state::{State, now};
use crate::branches::Branches;
use crate::git::{Access, Served, Transfers, challenge, refusal};
use crate::wire::Answer;

/// Git's own mark on a repository that anyone may read.
const PUBLIC: &str = "git-daemon-export-ok";

impl Repo {
    /// Lets git fetch it with no credential. Attach or import a repository first.
    pub fn allow_anonymous_fetch(&self) -> &Self {
        self.configure(|repo| {
            let bare = repo.git.0.as_ref().expect("it has a git repository");
            std::fs::write(bare.join(PUBLIC), "").expect("the folder is writable");
        })
    }

    /// Makes it a copy of a local git repository, with its default branch and with that branch's
    /// text files in the API. Gives the folder of the bare copy.
    pub fn import(&self, source: &Path) -> PathBuf {
        let (git, bare) = Branches::copy_of(source);
        self.configure(|repo| {
            repo.default_branch = git.default_branch();
            repo.files.extend(git.text_files());
            repo.git = git;
        });
        bare
    }

    /// Where git finds it.
    pub fn clone_url(&self) -> String {
        format!("{}/{}.git", self.state.lock().site.web, self.name)
    }
}

pub(super) fn admit(state: &mut State, access: &Access) -> Result<Served, Answer> {
    let served = |bare| Served { bare, transfers: Transfers::Direct };
    let name = access.url.strip_prefix(&format!("{}/", state.site.web));
    let bare = name.and_then(|name| state.repo(name)?.git.0.clone());
    if let Some(bare) = bare.filter(|it| it.join(PUBLIC).exists())
        && access.password.is_none()
        && !access.is_push
    {
        return Ok(served(bare));
    }
    let token = access.password.as_deref().unwrap_or_default();
    let is_installation = state.token_expiries.get(token).is_some_and(|expiry| now() < *expiry);
    if token != TOKEN && !is_installation {
        return Err(challenge("GitHub", "Invalid username or token."));
    }
    // An installation token may have been narrowed to some repositories and permissions.
    let asked = state.token_requests.get(token).cloned().unwrap_or_default();
    let is_covered = |full_name: &str| {
        let name = full_name.rsplit('/').next().unwrap_or_default();
        let is_it =
            |it: &serde_json::Value| it.as_str().is_some_and(|it| it.eq_ignore_ascii_case(name));
        asked["repositories"].as_array().is_none_or(|names| names.iter().any(is_it))
    };
    let not_found = || refusal(404, "Repository not found.");
    let repo = name.and_then(|name| state.repo(name));
    let repo =
        repo.filter(|it| !is_installation || (it.app_installed && is_covered(&it.full_name)));
    let repo = repo.ok_or_else(not_found)?;

    let suffices = |level: Option<&str>| level.is_some_and(|it| it == "write" || !access.is_push);
    let is_allowed = suffices(state.site.permissions.get("contents").map(String::as_str))
        && asked.get("permissions").is_none_or(|asked| suffices(asked["contents"].as_str()))
        && (repo.can_push || !access.is_push);
    if !is_allowed {
        // GitHub says "write" even to a fetch.
        return Err(refusal(403, "Write access to repository not granted."));
    }
    let name = repo.full_name.clone();
    let repo = state.repos.get_mut(&name).ok_or_else(not_found)?;
    Ok(served(repo.git.served(&repo.default_branch, repo.files.iter())))
}
