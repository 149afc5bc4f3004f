//! Finding out from a repository's files how it is built and tested. No model is asked.
//!
//! Only `read` does I/O. Each ecosystem's rules propose the commands for one folder. They use what
//! `ci` and the `tasks` run as evidence, but write their own commands, so nothing of a CI script
//! runs as it stands. Every word that comes from the repository goes through `shell::quote`.

mod cargo;
mod ci;
mod go;
mod gradle;
mod maven;
mod node;
mod project;
mod python;
mod read;
mod repository;
mod shell;
mod step;
mod tasks;
#[cfg(test)]
mod tests;
mod unfit;

use std::path::Path;

use itertools::Itertools;
use tollgate_workflows::effect::{BuildCommands, Fallible};

use crate::forge::blocking;
use crate::git::Git;
use crate::sandbox::is_installed;
use ci::Ci;
use project::Project;
use repository::{Folder, Repository};

/// People have to read the commands before they approve them.
const MAX_PROJECTS: usize = 8;

type Rules = fn(Folder, &Ci) -> Option<Project>;

/// Maven and Gradle share a name, since a project that has both needs only one.
const ECOSYSTEMS: [(&str, Rules); 6] = [
    ("node", node::project),
    ("python", python::project),
    ("cargo", cargo::project),
    ("go", go::project),
    ("jvm", maven::project),
    ("jvm", gradle::project),
];

/// Reads the commit that is checked out in a person's clone, without its uncommitted changes.
pub async fn in_clone(root: &Path) -> Fallible<BuildCommands> {
    let git = |arguments: &[&str]| Ok(Git::as_user(root).args(arguments));
    // A new repository has no commit yet.
    let head = git(&["rev-parse", "--quiet", "--verify", "HEAD"])?.output().await?;
    if head.status.code() == Some(1) {
        return Ok(BuildCommands::default());
    }
    in_commit(git, "HEAD").await
}

/// `git` makes a command with the given arguments, on the repository that has the commit.
pub(crate) async fn in_commit(
    git: impl Fn(&[&str]) -> Fallible<Git>,
    commit: &str,
) -> Fallible<BuildCommands> {
    let (paths, texts) = read::commit(git, commit).await?;
    blocking(move || Ok(commands(&Repository { paths, texts, is_installed: &is_installed }))).await
}

fn commands(repository: &Repository) -> BuildCommands {
    let ci = Ci::read(repository.root());
    let mut projects = projects(repository, &ci);
    if !projects.iter().any(Project::has_tests) {
        projects.extend(tasks::project(repository.root()));
    }
    // A manifest with nothing to check is mostly there for a tool, such as a hook for commits.
    if projects.iter().any(Project::has_checks) {
        projects.retain(Project::has_checks);
    }
    projects.sort_by_key(|project| !project.has_tests());
    projects.truncate(MAX_PROJECTS);
    BuildCommands {
        setup: projects.iter().flat_map(Project::setup_commands).unique().collect(),
        checks: projects.iter().flat_map(Project::check_commands).unique().collect(),
    }
}

/// The outermost come first.
fn projects(repository: &Repository, ci: &Ci) -> Vec<Project> {
    let mut found: Vec<(&str, Project)> = Vec::new();
    for folder in repository.folders_with_manifests() {
        // Deep inside a project, such a folder is mostly a binding or a plug-in with needs of its own.
        let is_inside = |(_, outer): &(_, Project)| {
            outer.has_tests() && outer.folder != folder.path && folder.is_within(&outer.folder)
        };
        if folder.depth() > 1 && found.iter().any(is_inside) && !ci.works_in(folder) {
            continue;
        }
        for (name, rules) in ECOSYSTEMS {
            if !found.iter().any(|(other, outer)| *other == name && outer.covers(folder)) {
                found.extend(rules(folder, ci).map(|project| (name, project)));
            }
        }
    }
    found.into_iter().map(|(_, project)| project).collect()
}
