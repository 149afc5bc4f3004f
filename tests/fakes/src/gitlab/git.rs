//! Who may fetch from a project and push to it.

use std::path::{Path, PathBuf};

use super::state::{Role, State};
use super::{Repo, TOKEN};
use crate::branches::Branches;
use crate::git::{Access, Served, Transfers, challenge, refusal};
use crate::wire::Answer;

impl Repo {
    /// Makes it a copy of a local git repository, with its default branch and with that branch's
    /// text files in the API. Gives the folder of the bare copy.
    pub fn import(&self, source: &Path) -> PathBuf {
        let (git, bare) = Branches::copy_of(source);
        for (path, text) in git.text_files() {
            self.file(&path, &text);
        }
        self.with(|project| (project.default_branch, project.git) = (git.default_branch(), git));
        bare
    }

    /// Where git finds it.
    pub fn clone_url(&self) -> String {
        self.with(|project| format!("{}.git", project.url))
    }
}

pub(super) fn admit(state: &mut State, access: &Access) -> Result<Served, Answer> {
    let has = |scope: &str| {
        state.token["scopes"].as_array().is_some_and(|all| all.iter().any(|it| it == scope))
    };
    // What a fine-grained token may do is not among its scopes.
    let may_write = has("api") || has("write_repository") || has("granular");
    let may_download = state.permits("Code: Download");
    let may_push = may_write && state.permits("Code: Push");
    if access.password.as_deref() != Some(TOKEN) || !(may_write || has("read_repository")) {
        return Err(challenge("GitLab", "HTTP Basic: Access denied."));
    }
    let not_found = || refusal(404, "The project you were looking for could not be found.");
    let project = state.projects.values_mut().find(|it| it.url.eq_ignore_ascii_case(access.url));
    let project = project.filter(|it| it.own_role() != Role::None).ok_or_else(not_found)?;
    if project.own_role() < Role::Reporter || !(access.is_push || may_download) {
        return Err(refusal(403, "You are not allowed to download code from this project."));
    }
    let is_archived = project.settings.get("archived").is_some_and(|it| it == true);
    if access.is_push && (!may_push || is_archived || project.own_role() < Role::Developer) {
        return Err(refusal(403, "You are not allowed to push code to this project."));
    }
    let files = project.files.iter().filter(|((branch, _), _)| branch.is_empty());
    let bare =
        project.git.served(&project.default_branch, files.map(|((_, path), text)| (path, text)));
    Ok(Served { bare, transfers: Transfers::Proxied })
}
