//! Which folder holds a repository's issues and pull requests. A stored format.
//!
//! It is named after the repository's path, since two configs may give one name to different
//! repositories, and a repository that gets a name has to keep its issues. A file in the folder
//! records what identifies the repository and its path, a line each, so that the folder can follow
//! that repository, and no other, when it has moved.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use itertools::Itertools;
use tokio::sync::Mutex;
use tollgate_events::disk;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;

use super::file_store::{ISSUES, PULLS};
use super::git::{first_commit, has_commit, repository_root};
use crate::forge::{blocking, folder_name};

/// Release 0.1 put the repository's name before this, and such files are still read.
const IDENTITY_FILE: &str = ".path";

/// Without this lock, one call could make an empty folder where another is about to put the old
/// one.
static MOVING: Mutex<()> = Mutex::const_new(());

struct Identity {
    /// This is the first commit, once there is one.
    commit: Option<String>,
    /// This is the inode of the repository's folder and its time of creation, which a rename keeps.
    inode: Option<String>,
    path: String,
}

/// `all` holds every repository's folder.
pub(super) async fn locate(all: &Path, root: &Path) -> Fallible<PathBuf> {
    let path = root.to_string_lossy().into_owned();
    let (folder, inode) = (all.join(folder_name(&path)), inode(root));
    let is_current = |it: Identity| it.commit.is_some() && it.inode == inode && it.path == path;
    if Identity::read(&folder.join(IDENTITY_FILE)).is_some_and(is_current) {
        return Ok(folder);
    }
    let identity = Identity { commit: first_commit(root).await?, inode, path };
    let turn = MOVING.lock().await;
    let old = if folder.exists() { None } else { left_behind(all, &identity).await? };
    blocking(move || {
        let _turn = turn;
        take_over(old, &folder, &identity).map_err(|error| {
            let path = folder.display().to_string();
            Failure::permanent(text!(local_unwritable, path, reason = error.to_string()))
        })?;
        Ok(folder)
    })
    .await
}

fn take_over(old: Option<PathBuf>, folder: &Path, identity: &Identity) -> io::Result<()> {
    if let Some(old) = old {
        fs::rename(&old, folder)?;
        let (old, new) = (old.display(), folder.display());
        tracing::info!("{} has moved, so {old} is now {new}", identity.path);
    }
    fs::create_dir_all(folder)?;
    let ids = identity.commit.iter().chain(&identity.inode).join(" ");
    disk::write(folder, IDENTITY_FILE, format!("{ids}\n{}", identity.path).as_bytes())
}

/// Finds the folder that the repository had at an earlier path.
async fn left_behind(all: &Path, new: &Identity) -> Fallible<Option<PathBuf>> {
    let (root, mut found) = (Path::new(&new.path), Vec::new());
    for folder in entries(all).filter(|it| [ISSUES, PULLS].iter().any(|of| it.join(of).exists())) {
        let is_identity = |path: &PathBuf| path.to_string_lossy().ends_with(IDENTITY_FILE);
        let under_any_name =
            || entries(&folder).filter(is_identity).find_map(|path| Identity::read(&path));
        let Some(old) = Identity::read(&folder.join(IDENTITY_FILE)).or_else(under_any_name) else {
            continue;
        };
        if old.inode.is_some() && old.inode == new.inode {
            return Ok(Some(folder));
        }
        // A move to another disk keeps only the history, which every clone has too.
        let Some(commit) = &old.commit else { continue };
        let was_at = Path::new(&old.path);
        let is_still_there = repository_root(was_at).await.is_ok_and(|it| it == was_at)
            && has_commit(was_at, commit).await?;
        if !is_still_there && has_commit(root, commit).await? {
            found.push((folder, was_at.file_name() == root.file_name()));
        }
    }
    if found.iter().any(|(_, has_its_name)| *has_its_name) {
        found.retain(|(_, has_its_name)| *has_its_name);
    }
    if found.len() > 1 {
        tracing::warn!(
            "Several clones of {} have moved, so it starts with no issues. To keep its old ones, \
             move the files from one of these folders to {}: {}",
            new.path,
            all.join(folder_name(&new.path)).display(),
            found.iter().map(|(folder, _)| folder.display()).join(", ")
        );
        return Ok(None);
    }
    Ok(found.pop().map(|(folder, _)| folder))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// An inode's number alone is used again as soon as it is free.
fn inode(root: &Path) -> Option<String> {
    let about = fs::metadata(root).ok()?;
    let made = about.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(format!("{}@{}", about.ino(), made.as_nanos()))
}

impl Identity {
    fn read(file: &Path) -> Option<Self> {
        let text = fs::read_to_string(file).ok()?;
        let (identity, path) = text.split_once('\n')?;
        let part = |is_inode| {
            identity.split_whitespace().find(|it| it.contains('@') == is_inode).map(String::from)
        };
        Some(Self { commit: part(false), inode: part(true), path: path.into() })
    }
}
