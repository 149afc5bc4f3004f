//! Which folder holds a repository's issues and pull requests. A stored format.
//!
//! It is named after the repository's path, since two configs may give one name to different
//! repositories, and a repository that gets a name has to keep its issues. The folder has a note of
//! what identifies the repository and of its path, a line each, so that it can follow that
//! repository, and no other, when it has moved.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use tokio::sync::Mutex;
use tollgate_events::disk;
use tollgate_workflows::effect::Failure;

use super::git::{first_commit, has_commit, repository_root};
use super::shelf::{ISSUES, PULLS};
use crate::forge::{blocking, folder_name};

/// Also the end of the names of the notes that are kept under a name from the config.
const NOTE: &str = ".path";

/// Or one call could make an empty folder where another is about to put the old one.
static MOVING: Mutex<()> = Mutex::const_new(());

struct Note {
    /// The first commit, once there is one.
    commit: Option<String>,
    /// The inode of the repository's folder and when that was made, which a rename keeps.
    inode: Option<String>,
    path: String,
}

/// `all` holds every repository's folder.
pub(super) async fn settle(all: &Path, root: &Path) -> Result<PathBuf, Failure> {
    let path = root.to_string_lossy().into_owned();
    let (folder, inode) = (all.join(folder_name(&path)), inode(root));
    let is_current = |it: Note| it.commit.is_some() && it.inode == inode && it.path == path;
    if Note::read(&folder.join(NOTE)).is_some_and(is_current) {
        return Ok(folder);
    }
    let note = Note { commit: first_commit(root).await?, inode, path };
    let turn = MOVING.lock().await;
    let old = if folder.exists() { None } else { left_behind(all, &note).await? };
    blocking(move || {
        let _turn = turn;
        take_over(old, &folder, &note).map_err(|error| {
            Failure::permanent(format!("{} cannot be written: {error}.", folder.display()))
        })?;
        Ok(folder)
    })
    .await
}

fn take_over(old: Option<PathBuf>, folder: &Path, note: &Note) -> io::Result<()> {
    if let Some(old) = old {
        fs::rename(&old, folder)?;
        tracing::info!("{} has moved, so {} is now {}", note.path, old.display(), folder.display());
    }
    fs::create_dir_all(folder)?;
    let identity = Vec::from_iter(note.commit.iter().chain(&note.inode).map(String::as_str));
    disk::write(folder, NOTE, format!("{}\n{}", identity.join(" "), note.path).as_bytes())
}

/// The folder that the repository had at an earlier path.
async fn left_behind(all: &Path, new: &Note) -> Result<Option<PathBuf>, Failure> {
    let (root, mut found) = (Path::new(&new.path), Vec::new());
    for folder in entries(all).filter(|it| [ISSUES, PULLS].iter().any(|of| it.join(of).exists())) {
        let is_note = |path: &PathBuf| path.to_string_lossy().ends_with(NOTE);
        let any_note = || entries(&folder).filter(is_note).find_map(|path| Note::read(&path));
        let Some(old) = Note::read(&folder.join(NOTE)).or_else(any_note) else { continue };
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
        let names = Vec::from_iter(found.iter().map(|(it, _)| it.display().to_string()));
        tracing::warn!(
            "Several clones of {} have moved, so it starts with no issues. To keep its old ones, \
             move the files from one of these folders to {}: {}",
            new.path,
            all.join(folder_name(&new.path)).display(),
            names.join(", ")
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

impl Note {
    fn read(file: &Path) -> Option<Self> {
        let text = fs::read_to_string(file).ok()?;
        let (identity, path) = text.split_once('\n')?;
        let part = |is_inode| {
            identity.split_whitespace().find(|it| it.contains('@') == is_inode).map(String::from)
        };
        Some(Self { commit: part(false), inode: part(true), path: path.into() })
    }
}
