//! What a repository's branches say of a pull request. Names and commits come from a file that
//! people edit, so none is ever taken for an option or a revision expression.

use std::collections::BTreeSet;
use std::path::Path;

use tollgate_workflows::effect::{Failure, Fallible};

use crate::git::Git;

/// Gives `None` if there is no such branch.
pub(super) async fn tip(repository: &Path, branch: &str) -> Fallible<Option<String>> {
    let git = Git::as_user(repository).args(["show-ref", "--verify", "--hash"]);
    let shown = git.arg(format!("refs/heads/{branch}")).output().await?;
    Ok(shown.status.success().then(|| String::from_utf8_lossy(&shown.stdout).trim().to_owned()))
}

pub(super) fn is_commit(text: &str) -> bool {
    text.len() >= 40 && text.chars().all(|c| c.is_ascii_hexdigit())
}

/// Gives false also if the branch or the commit is gone.
pub(super) async fn contains(repository: &Path, branch: &str, commit: &str) -> Fallible<bool> {
    let Some(tip) = tip(repository, branch).await?.filter(|_| is_commit(commit)) else {
        return Ok(false);
    };
    let git = Git::as_user(repository).args(["merge-base", "--is-ancestor", commit, &tip]);
    Ok(git.output().await?.status.success())
}

/// Finds the merge that brought `commit` into the branch, or after a fast-forward `commit` itself.
/// Gives `None` after a squash, which leaves no trace of it.
pub(super) async fn merge_of(
    repository: &Path,
    branch: &str,
    commit: &str,
) -> Fallible<Option<String>> {
    if !contains(repository, branch, commit).await? {
        return Ok(None);
    }
    let range = format!("{commit}..refs/heads/{branch}");
    let list = async |flag: &str| {
        let git = Git::as_user(repository).args(["rev-list", "--parents", flag, &range, "--"]);
        Ok::<_, Failure>(String::from_utf8_lossy(&git.output().await?.stdout).into_owned())
    };
    let (trunk, descendants) = (list("--first-parent").await?, list("--ancestry-path").await?);
    let descendants = BTreeSet::from_iter(descendants.lines());
    let oldest = trunk.lines().rfind(|line| descendants.contains(line)).unwrap_or_default();
    Ok(Some(match Vec::from_iter(oldest.split(' '))[..] {
        [merge, first_parent, ..] if first_parent != commit => merge.into(),
        _ => commit.into(),
    }))
}
