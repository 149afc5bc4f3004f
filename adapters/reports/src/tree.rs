//! Finds the XML files that one command has written into the checkout.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::folder::Folder;

#[rustfmt::skip]
const SKIPPED_NAMES: &[&str] = &[
    ".git", ".gradle", ".m2", ".mypy_cache", ".next", ".pnpm-store", ".yarn", "__pycache__",
    "node_modules", "site-packages", "test-classes",
];
/// These mark a Python environment, a conda environment and Cargo's build output.
const SKIPPED_MARKERS: &[&str] = &["pyvenv.cfg", "conda-meta", ".fingerprint"];

/// It differs after any write, because a program cannot set the time of a file's last change.
#[derive(PartialEq)]
struct Version {
    inode: u64,
    bytes: u64,
    changed: (i64, i64),
}

/// The checkout, with what it held before the command ran.
pub(crate) struct Tree {
    folder: Folder,
    before: BTreeMap<PathBuf, Version>,
    /// This tells old files from new ones where the tree is too large for `before` to have all.
    started_seconds: i64,
    gradle_results: Vec<PathBuf>,
}

impl Tree {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let folder = Folder::open(path)?;
        let files = folder.list(is_skipped, |path| is_xml(path) || is_gradle_result(path));
        let (xml, gradle_results): (Vec<_>, _) = files.into_iter().partition(|path| is_xml(path));
        let before = xml.into_iter().filter_map(|path| Some((version(&folder, &path)?, path)));
        let before = before.map(|(version, path)| (path, version)).collect();
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        // File systems have a coarser clock.
        let started_seconds = now.as_secs().cast_signed() - 2;
        Ok(Self { folder, before, started_seconds, gradle_results })
    }

    /// While these exist, Gradle calls a test task up to date and writes no report.
    pub(crate) fn gradle_results(&self) -> &[PathBuf] {
        &self.gradle_results
    }

    pub(crate) fn python_files(&self) -> Vec<PathBuf> {
        self.folder.list(is_skipped, |path| path.extension().is_some_and(|it| it == "py"))
    }

    /// Calls `visit` with the path and the text of each.
    pub(crate) fn each_written_xml(&mut self, mut visit: impl FnMut(&Path, &str)) {
        let (mut written, mut untouched) = (Vec::new(), BTreeMap::new());
        for path in self.folder.list(is_skipped, is_xml) {
            let Some(now) = version(&self.folder, &path) else { continue };
            let likeness = (path.file_name().map(ToOwned::to_owned), now.bytes);
            if self.before.get(&path) == Some(&now) || now.changed.0 < self.started_seconds {
                untouched.insert(likeness, path);
            } else {
                written.push((likeness, path));
            }
        }
        for (likeness, path) in written {
            let Some(text) = self.folder.read(&path) else { continue };
            // Builds copy fixtures into their output, and such a copy is no report of this run.
            let original = untouched.get(&likeness).and_then(|path| self.folder.read(path));
            if original.as_ref() != Some(&text) {
                visit(&path, &text);
            }
        }
    }
}

fn version(folder: &Folder, path: &Path) -> Option<Version> {
    let it = folder.file(path)?.metadata().ok()?;
    Some(Version { inode: it.ino(), bytes: it.len(), changed: (it.ctime(), it.ctime_nsec()) })
}

fn is_skipped(folder: &Path) -> bool {
    SKIPPED_NAMES.iter().any(|name| folder.ends_with(name))
        || folder.ends_with("build/resources")
        || SKIPPED_MARKERS.iter().any(|name| folder.join(name).symlink_metadata().is_ok())
}

fn is_xml(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "xml")
}

/// For example, `api/build/test-results/test/binary/results.bin`.
fn is_gradle_result(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "bin")
        && path.parent().is_some_and(|it| it.ends_with("binary"))
        && path.ancestors().nth(3).is_some_and(|it| it.ends_with("build/test-results"))
}
