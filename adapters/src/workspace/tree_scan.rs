//! Finding out what is in a tree that a sandbox has had.
//!
//! Git is not left to walk it: it would wait for ever on a FIFO named `.gitignore`, and read
//! whatever a nested `.git` points to. It is only asked what is ignored, a level at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tollgate_workflows::effect::Fallible;

use super::excluded::{ExcludedFile, MAX_PATH_BYTES, leads_out};
use super::files;
use super::notes::NOTES;
use super::store::{answer, listing, printed, records};
use super::tracked::{Tracked, TrackedFile};
use super::work_tree::WorkTree;

#[derive(Default)]
pub(super) struct TreeScan {
    /// Regular files and links, with their sizes.
    pub(super) files: BTreeMap<PathBuf, u64>,
    /// The folders of submodules, which stay as they are.
    pub(super) submodules: BTreeSet<PathBuf>,
    pub(super) excluded: BTreeMap<PathBuf, ExcludedFile>,
}

enum Found {
    File { size: u64 },
    LinkOut { target: PathBuf },
    Folder { is_repository: bool },
}

impl WorkTree<'_> {
    /// All but the notes, what is ignored and what the set-up has installed. FIFOs, sockets and
    /// devices are removed on the way.
    pub(super) async fn scan(&self, tracked: &Tracked) -> Fallible<TreeScan> {
        let mut scan = TreeScan::default();
        let mut folders = vec![PathBuf::new()];
        while !folders.is_empty() {
            let level = std::mem::take(&mut folders);
            let found = self.run.store.lock.working(&self.folder, move |tree| list(tree, &level));
            let mut found = found.await?;
            found.retain(|path, _| {
                !self.run.state.installed.outputs.contains(&self.prefix.join(path))
                    || tracked.has(path)
            });
            let ignored = self.ignored(found.keys().filter(|path| !tracked.has(path))).await?;
            for (path, found) in found.into_iter().filter(|(path, _)| !ignored.contains(path)) {
                let entry = tracked.0.get(&path);
                let reason = match found {
                    _ if path.as_os_str().len() > MAX_PATH_BYTES && !tracked.has(&path) => {
                        Some(ExcludedFile::LongPath)
                    }
                    Found::File { size } => {
                        scan.files.insert(path.clone(), size);
                        None
                    }
                    Found::LinkOut { target } if self.is_link_to(entry, &target).await? => {
                        scan.files.insert(path.clone(), target.as_os_str().len() as u64);
                        None
                    }
                    Found::LinkOut { .. } => Some(ExcludedFile::LinkOut),
                    Found::Folder { .. } if entry.is_some_and(|it| it.size.is_none()) => {
                        scan.submodules.insert(path.clone());
                        None
                    }
                    Found::Folder { is_repository: true } if !tracked.has(&path) => {
                        Some(ExcludedFile::Repository)
                    }
                    Found::Folder { .. } => {
                        folders.push(path.clone());
                        None
                    }
                };
                scan.excluded.extend(reason.map(|reason| (path, reason)));
            }
        }
        Ok(scan)
    }

    async fn ignored(&self, paths: impl Iterator<Item = &PathBuf>) -> Fallible<BTreeSet<PathBuf>> {
        // Without the dot, a leading colon would be read as an instruction.
        let asked = listing(paths.map(|path| Path::new(".").join(path)));
        if asked.is_empty() {
            return Ok(BTreeSet::new());
        }
        let git = self.git(&asked, &["check-ignore", "--no-index", "-z", "--stdin"])?;
        let ignored = answer(git).await?.unwrap_or_default();
        let paths = records(&ignored).filter_map(|path| path.strip_prefix(b"./"));
        Ok(paths.map(|path| OsStr::from_bytes(path).into()).collect())
    }

    async fn is_link_to(&self, entry: Option<&TrackedFile>, target: &Path) -> Fallible<bool> {
        let Some(entry) = entry.filter(|entry| entry.object.is_link()) else { return Ok(false) };
        let stored = printed(self.run.store.git(&["cat-file", "blob", &entry.object.id])?).await?;
        Ok(stored == target.as_os_str().as_bytes())
    }
}

fn list(tree: &Path, folders: &[PathBuf]) -> io::Result<BTreeMap<PathBuf, Found>> {
    files::make_folder(tree)?;
    let mut all = BTreeMap::new();
    for folder in folders {
        for entry in fs::read_dir(tree.join(folder))? {
            let entry = entry?;
            let (path, real) = (folder.join(entry.file_name()), entry.path());
            if entry.file_name().eq_ignore_ascii_case(".git") || path == Path::new(NOTES) {
                continue;
            }
            let metadata = entry.metadata()?;
            files::unlock(&real, &metadata)?;
            let found = if metadata.is_dir() {
                let is_repository = files::metadata(&real.join(".git"))?.is_some();
                Found::Folder { is_repository }
            } else if metadata.is_symlink() && leads_out(tree, &path) {
                Found::LinkOut { target: fs::read_link(&real)? }
            } else if metadata.is_file() || metadata.is_symlink() {
                Found::File { size: metadata.len() }
            } else {
                fs::remove_file(&real)?;
                continue;
            };
            all.insert(path, found);
        }
    }
    Ok(all)
}
