//! A bare repository that only the host writes to, with the sole right to run git on it.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Output;

use tempfile::TempDir;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;

use super::files::{self, io_failure};
use super::lock::Lock;
use super::refusals::summary;
use crate::git::Git;

/// The lock's name, in the folder that also holds the repository.
pub(super) const BUSY: &str = "busy";

/// Outranks every `.gitattributes`: no filter runs, and git's own rules diff and merge the files.
const ATTRIBUTES: &str = "* -filter !diff !merge\n";

pub(super) struct Store {
    pub(super) path: PathBuf,
    pub(super) lock: Lock,
}

impl Store {
    /// Waits until no git runs on `folder/git`. `None` if there is no such folder.
    pub(super) async fn enter(folder: &Path) -> Fallible<Option<Self>> {
        let Some(lock) = Lock::take(&folder.join(BUSY)).await? else { return Ok(None) };
        let path = folder.join("git");
        lock.working(&path, remove_stale_locks).await?;
        Ok(Some(Self { path, lock }))
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Fallible<Git> {
        self.git_reading(b"", arguments)
    }

    pub(super) fn git_reading(&self, input: &[u8], arguments: &[&str]) -> Fallible<Git> {
        Ok(self.outside(input)?.arg("--git-dir").arg(&self.path).args(arguments))
    }

    /// For the commands that make the repository.
    fn outside(&self, input: &[u8]) -> Fallible<Git> {
        Ok(Git::sealed()
            .within(self.path.parent().unwrap_or(&self.path))
            .stdin(self.lock.as_input(input).map_err(io_failure(&self.path))?)
            // A run's commits have no refs, and nothing may go on in the background.
            .set("maintenance.auto", "false")
            .set("gc.autoDetach", "false")
            .set("core.fsync", "committed")
            .set("core.fsyncMethod", "batch"))
    }

    /// Makes the repository, unless it exists.
    pub(super) async fn init(&self, is_sha256: bool) -> Fallible<()> {
        let format = if is_sha256 { "sha256" } else { "sha1" };
        let init = ["init", "--quiet", "--bare", "--template=", "--object-format", format];
        printed(self.outside(b"")?.args(init).arg(&self.path)).await.map(drop)
    }

    /// Makes the repository, with hard links to the other's objects.
    pub(super) async fn clone_of(&self, other: &Self) -> Fallible<()> {
        let clone = self.outside(b"")?.args(["clone", "--quiet", "--bare", "--template=", "--"]);
        printed(clone.args([&other.path, &self.path])).await.map(drop)
    }

    pub(super) async fn write_attributes(&self) -> Fallible<()> {
        let write = |info: &Path| {
            fs::create_dir_all(info).and_then(|()| fs::write(info.join("attributes"), ATTRIBUTES))
        };
        self.lock.working(&self.path.join("info"), write).await
    }

    /// Beside the repository, so that whatever a crash leaves goes with the run.
    pub(super) fn temporary_folder(&self) -> Fallible<TempDir> {
        let folder = self.path.parent().unwrap_or(&self.path);
        tempfile::tempdir_in(folder).map_err(io_failure(folder))
    }

    /// What it prints, without the last line break.
    pub(super) async fn line(&self, arguments: &[&str]) -> Fallible<String> {
        line(self.git(arguments)?).await
    }

    pub(super) async fn tree_of(&self, commit: &str) -> Fallible<String> {
        self.line(&["rev-parse", "--verify", "--end-of-options", &format!("{commit}^{{tree}}")])
            .await
    }

    /// A repository that is gone or damaged has none.
    pub(super) async fn has_commit(&self, commit: &str) -> Fallible<bool> {
        let named = format!("{commit}^{{tree}}");
        let git = self.git(&["rev-parse", "--quiet", "--verify", "--end-of-options", &named])?;
        match git.output().await? {
            output if output.status.code().is_some() => Ok(output.status.success()),
            stopped => succeeded(stopped).map(|_| true),
        }
    }

    pub(super) async fn merge_base(&self, a: &str, b: &str) -> Fallible<Option<String>> {
        line_if_any(self.git(&["merge-base", a, b])?).await
    }
}

pub(super) async fn printed(git: Git) -> Fallible<Vec<u8>> {
    succeeded(git.output().await?)
}

pub(super) async fn line(git: Git) -> Fallible<String> {
    Ok(String::from_utf8_lossy(&printed(git).await?).trim_end_matches('\n').to_owned())
}

/// For a command that says no by exiting with 1.
pub(super) async fn answer(git: Git) -> Fallible<Option<Vec<u8>>> {
    match git.output().await? {
        output if output.status.code() == Some(1) => Ok(None),
        output => succeeded(output).map(Some),
    }
}

/// The same for one that prints a line.
pub(super) async fn line_if_any(git: Git) -> Fallible<Option<String>> {
    Ok(answer(git).await?.map(|line| String::from_utf8_lossy(&line).trim().to_owned()))
}

pub(crate) fn succeeded(output: Output) -> Fallible<Vec<u8>> {
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        None => Err(Failure::unknown(text!(git_was_stopped, status = output.status.to_string()))),
        Some(_) => {
            let said = summary(&String::from_utf8_lossy(&output.stderr));
            Err(Failure::permanent(text!(git_failed_locally, said)))
        }
    }
}

/// What git prints with `-z`.
pub(super) fn records(printed: &[u8]) -> impl Iterator<Item = &[u8]> {
    printed.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// What git reads with `-z`.
pub(super) fn listing(paths: impl IntoIterator<Item: AsRef<OsStr>>) -> Vec<u8> {
    let mut listing = Vec::new();
    for path in paths {
        listing.extend_from_slice(path.as_ref().as_encoded_bytes());
        listing.push(0);
    }
    listing
}

/// No git is running, so any lock file was left by one that was killed.
fn remove_stale_locks(repository: &Path) -> io::Result<()> {
    let mut folders = Vec::from_iter(files::metadata(repository)?.map(|_| repository.to_owned()));
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            let holds_loose_objects = folder.ends_with("objects") && entry.file_name().len() == 2;
            if entry.path().extension().is_some_and(|ending| ending == "lock") {
                files::remove(&entry.path())?;
            } else if entry.file_type()?.is_dir() && !holds_loose_objects {
                folders.push(entry.path());
            }
        }
    }
    Ok(())
}
