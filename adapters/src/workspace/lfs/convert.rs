//! What the filters of `git-lfs` do: `smudge` puts the content in place of a pointer, and `clean`
//! does the opposite.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tollgate_workflows::effect::Fallible;

use super::{LfsFiles, Objects, Pointer, pointer};
use crate::workspace::files;
use crate::workspace::store::line;
use crate::workspace::tracked::{Object, Tracked};
use crate::workspace::work_tree::WorkTree;

/// The pointers of files that have been read, so that a large file is read only after it changes.
#[derive(Default, Serialize, Deserialize)]
struct Known(BTreeMap<String, Pointer>);

impl Known {
    fn key(file: &Metadata) -> String {
        format!("{} {} {}.{}", file.ino(), file.len(), file.ctime(), file.ctime_nsec())
    }

    /// Also gives when it was written. A file from that same instant may have changed unnoticed.
    fn read(path: &Path) -> Option<(Self, (i64, i64))> {
        let written = fs::metadata(path).ok()?;
        let known = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        Some((known, (written.mtime(), written.mtime_nsec())))
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        fs::write(path, serde_json::to_vec(self)?)
    }
}

impl WorkTree<'_> {
    fn known_path(&self) -> PathBuf {
        self.index().with_extension("lfs")
    }

    /// `written` are the files that git has just checked out.
    pub(in crate::workspace) async fn smudge(
        &self,
        lfs: &LfsFiles,
        written: &Tracked,
    ) -> Fallible<()> {
        let (objects, known_path) = (self.run.store.lfs_objects(), self.known_path());
        let mut wanted = lfs.within_limit();
        wanted.retain(|path, pointer| written.0.contains_key(path) && objects.has(pointer));
        if wanted.is_empty() {
            return Ok(());
        }
        let entries = written.0.iter().filter(|(path, _)| wanted.contains_key(*path));
        let entries =
            BTreeMap::from_iter(entries.map(|(path, it)| (path.clone(), it.object.clone())));
        let write = move |top: &Path| {
            let mut known = Known::default();
            for (path, pointer) in wanted {
                // A crafted commit may have put a link on the way.
                files::make_folders(top, path.parent().unwrap_or(Path::new("")))?;
                let path = top.join(path);
                let mode = if files::git_mode(&path)? == "100755" { 0o777 } else { 0o666 };
                files::remove(&path)?;
                let mut file =
                    File::options().write(true).create_new(true).mode(mode).open(path)?;
                io::copy(&mut File::open(objects.path(&pointer))?, &mut file)?;
                known.0.insert(Known::key(&file.metadata()?), pointer);
            }
            known.write(&known_path)
        };
        self.run.store.lock.working(&self.folder, write).await?;
        // The index has the pointers' sizes, by which git would take the files for changed.
        self.set_entries(&entries).await
    }

    /// Stores the content of these files, and gives the pointers' entries for the index. Links,
    /// empty files and pointers have none, since they are committed as they are.
    pub(in crate::workspace) async fn clean(
        &self,
        paths: &BTreeSet<PathBuf>,
        old: &LfsFiles,
        tracked: &Tracked,
    ) -> Fallible<BTreeMap<PathBuf, Object>> {
        let (store, mut entries) = (&self.run.store, BTreeMap::new());
        if paths.is_empty() {
            return Ok(entries);
        }
        let (paths, objects, known) = (paths.clone(), store.lfs_objects(), self.known_path());
        let read = move |top: &Path| store_content(top, paths, &objects, &known);
        let mut new = Vec::new();
        for (path, mode, pointer) in store.lock.working(&self.folder, read).await? {
            match tracked.0.get(&path).filter(|_| old.pointers.get(&path) == Some(&pointer)) {
                Some(file) => {
                    drop(entries.insert(path, Object { mode, id: file.object.id.clone() }))
                }
                None => new.push((path, mode, pointer)),
            }
        }

        let folder = store.temporary_folder()?;
        let texts = Vec::from_iter(new.iter().map(|(_, _, pointer)| pointer.text()));
        let names = String::from_iter((0..texts.len()).map(|number| format!("{number}\n")));
        let write = move |folder: &Path| {
            let mut numbered = texts.iter().enumerate();
            numbered.try_for_each(|(number, text)| fs::write(folder.join(number.to_string()), text))
        };
        store.lock.working(folder.path(), write).await?;
        let hash = ["hash-object", "-w", "--no-filters", "--stdin-paths"];
        let ids = line(store.git_reading(names.as_bytes(), &hash)?.within(folder.path())).await?;
        for ((path, mode, _), id) in new.into_iter().zip(ids.lines()) {
            entries.insert(path, Object { mode, id: id.into() });
        }
        Ok(entries)
    }
}

/// Gives the mode and the pointer of each file that has content.
fn store_content(
    top: &Path,
    paths: BTreeSet<PathBuf>,
    objects: &Objects,
    known_path: &Path,
) -> io::Result<Vec<(PathBuf, String, Pointer)>> {
    let (before, written) = Known::read(known_path).unwrap_or_default();
    let (mut known, mut all) = (Known::default(), Vec::new());
    for path in paths {
        let file = top.join(&path);
        let metadata = fs::symlink_metadata(&file)?;
        if !metadata.is_file()
            || metadata.len() == 0
            || (metadata.len() < pointer::MAX_BYTES && Pointer::parse(&fs::read(&file)?).is_some())
        {
            continue;
        }
        let (key, changed) = (Known::key(&metadata), (metadata.ctime(), metadata.ctime_nsec()));
        let pointer = match before.0.get(&key).filter(|_| changed < written) {
            Some(pointer) => pointer.clone(),
            None => Pointer::of_file(&file)?,
        };
        if !objects.has(&pointer) && !objects.add(&pointer, File::open(&file)?)? {
            return Err(ErrorKind::InvalidData.into());
        }
        known.0.insert(key, pointer.clone());
        all.push((path, files::git_mode(&file)?, pointer));
    }
    known.write(known_path).map(|()| all)
}
