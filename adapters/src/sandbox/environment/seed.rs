//! Giving a set-up that has to run again a head start, from an environment that does not fit.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use super::copy::Copier;
use super::store::{Environment, OWN, TREE};
use crate::workspace::files::is_reached_by_folders;
use crate::workspace::{FileIds, files};

impl Environment {
    /// Copies only what makes another set-up faster without changing its result: the package
    /// managers' downloads, and the compiled crates, which Cargo checks before it uses them.
    pub(super) fn copy_caches_to(&self, tree: &Path, own: &Path) -> io::Result<()> {
        let (mut copier, kept) = (Copier::new(&|_| None), self.folder.join(TREE));
        for cache in include_str!("caches.txt").split_whitespace() {
            copier.add(&self.folder.join(OWN), own, &format!("home/{cache}"))?;
        }
        for target in &self.manifest.footprint.created {
            if files::metadata(&kept.join(target).join(".rustc_info.json"))?.is_none() {
                continue;
            }
            copier.add(&kept, tree, &format!("{target}/CACHEDIR.TAG"))?;
            for profile in ["debug", "release"] {
                for part in ["deps", "build", ".fingerprint"] {
                    copier.add(&kept, tree, &format!("{target}/{profile}/{part}"))?;
                }
            }
        }
        copier.finish().map(drop)
    }

    /// Cargo takes a source file for unchanged if it is older than what was compiled from it.
    pub(super) fn mark_changes(&self, tree: &Path, ids: &FileIds) -> io::Result<()> {
        let differs = |(path, id): &(&String, &String)| {
            self.manifest.inputs.get(*path).is_some_and(|was| !was.is_empty() && was != *id)
        };
        for (path, _) in ids.iter().filter(differs) {
            let found = files::metadata(&tree.join(path))?;
            let is_older = |it: fs::Metadata| {
                it.is_file() && (it.mtime(), it.mtime_nsec()) <= self.manifest.inventory.last_change
            };
            if is_reached_by_folders(tree, path)? && found.is_some_and(is_older) {
                File::open(tree.join(path))?.set_modified(SystemTime::now())?;
            }
        }
        Ok(())
    }
}
