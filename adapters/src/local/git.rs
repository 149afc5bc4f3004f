//! Reading a repository: its working files, or in a bare one the files of `HEAD`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Output;

use tokio::fs;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;

use crate::forge::{MAX_FILE_BYTES, too_large};
use crate::git::Git;

pub(crate) struct Repository {
    root: PathBuf,
    bare: bool,
}

/// Finds the top folder of the repository that holds `path`.
pub async fn repository_root(path: &Path) -> Fallible<PathBuf> {
    Ok(Repository::at(path).await?.root)
}

/// The git folder that a repository shares with all its worktrees. `None` outside a repository.
pub async fn common_folder(path: &Path) -> Option<PathBuf> {
    fs::canonicalize(path.join(line(path, "--git-common-dir").await.ok()?)).await.ok()
}

/// Each remote's name and address, with `origin` first. An address that `insteadOf` rewrites is
/// listed in both forms.
pub async fn remote_addresses(root: &Path) -> Fallible<Vec<(String, String)>> {
    let listed = git(root, &["config", "-z", "--get-regexp", r"^remote\..*\.url$"]).await?;
    let mut remotes = Vec::new();
    for entry in String::from_utf8_lossy(&listed.stdout).split_terminator('\0') {
        let named = entry.strip_prefix("remote.").and_then(|rest| rest.split_once(".url\n"));
        let Some((name, address)) = named else { continue };
        let used = git(root, &["ls-remote", "--get-url", "--", address]).await?.stdout;
        let used = String::from_utf8_lossy(&used).trim_end_matches('\n').to_owned();
        let other = Some(used).filter(|used| used != address && !used.is_empty());
        remotes.extend(other.into_iter().chain([address.into()]).map(|it| (name.to_owned(), it)));
    }
    remotes.sort_by_key(|(name, _)| name != "origin");
    Ok(remotes)
}

/// The first commit tells one repository from another.
pub(super) async fn first_commit(root: &Path) -> Fallible<Option<String>> {
    let roots = ["rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"];
    Ok(String::from_utf8_lossy(&git(root, &roots).await?.stdout).lines().next().map(String::from))
}

pub(super) async fn has_commit(root: &Path, commit: &str) -> Fallible<bool> {
    let named = format!("{commit}^{{commit}}");
    let verify = ["rev-parse", "--quiet", "--verify", "--end-of-options", &named];
    Ok(git(root, &verify).await?.status.success())
}

impl Repository {
    pub(super) async fn at(path: &Path) -> Fallible<Self> {
        let bare = line(path, "--is-bare-repository").await? == "true";
        let root = line(path, if bare { "--absolute-git-dir" } else { "--show-toplevel" }).await?;
        Ok(Self { root: root.into(), bare })
    }

    pub(crate) async fn file(&self, path: &str) -> Fallible<Option<Vec<u8>>> {
        if self.bare {
            let shown = git(&self.root, &["cat-file", "blob", &format!("HEAD:{path}")]).await?;
            return match shown.stdout.len() as u64 {
                ..=MAX_FILE_BYTES => Ok(shown.status.success().then_some(shown.stdout)),
                _ => Err(too_large(path)),
            };
        }
        let unreadable = |error: std::io::Error| {
            Failure::permanent(text!(local_unreadable, path, reason = error.to_string()))
        };
        let real = match fs::canonicalize(self.root.join(path)).await {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            real => real.map_err(unreadable)?,
        };
        let about = fs::metadata(&real).await.map_err(unreadable)?;
        // A link out of the repository would send some other file to the model.
        if !about.is_file() || !real.starts_with(&self.root) {
            return Ok(None);
        }
        if about.len() > MAX_FILE_BYTES {
            return Err(too_large(path));
        }
        Ok(Some(fs::read(real).await.map_err(unreadable)?))
    }

    pub(super) async fn top_level_names(&self) -> Fallible<Vec<String>> {
        let arguments: &[_] = match self.bare {
            true => &["ls-tree", "-z", "--name-only", "HEAD"],
            false => &["ls-files", "-z", "--cached", "--others", "--exclude-standard", ":(glob)*"],
        };
        let listed = git(&self.root, arguments).await?;
        let names = String::from_utf8_lossy(&listed.stdout);
        Ok(names.split_terminator('\0').map(String::from).collect())
    }

    pub(crate) fn git(&self) -> Git {
        Git::as_user(&self.root)
    }

    /// Gives the revision that git has to read if there are no working files.
    pub(crate) fn revision(&self) -> Option<&'static str> {
        self.bare.then_some("HEAD")
    }
}

async fn line(folder: &Path, question: &str) -> Fallible<String> {
    let output = git(folder, &["rev-parse", question]).await?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let said = said.lines().next().unwrap_or_default().trim_start_matches("fatal: ");
        let path = folder.display().to_string();
        return Err(Failure::permanent(text!(local_no_repository, path, reason = said)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
}

async fn git(folder: &Path, arguments: &[&str]) -> Fallible<Output> {
    Git::as_user(folder).args(arguments).output().await
}
