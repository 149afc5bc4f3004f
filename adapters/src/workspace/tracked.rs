//! What a commit or a git tree holds, and how two of them differ.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;

use super::store::{Store, printed, records};

/// The files, links and submodules of a commit.
#[derive(Default)]
pub(super) struct Tracked(pub(super) BTreeMap<PathBuf, TrackedFile>);

pub(super) struct TrackedFile {
    pub(super) object: Object,
    /// `None` for a submodule.
    pub(super) size: Option<u64>,
}

/// What git has at one path.
#[derive(Clone)]
pub(super) struct Object {
    pub(super) mode: String,
    pub(super) id: String,
}

pub(super) struct Difference {
    pub(super) path: PathBuf,
    pub(super) moved_from: Option<PathBuf>,
    pub(super) old: Option<Object>,
    pub(super) new: Option<Object>,
}

#[derive(Clone, Copy)]
pub(super) enum Renames {
    Find,
    /// A moved file is a removal and an addition.
    Ignore,
}

impl Renames {
    pub(super) fn flag(self) -> &'static str {
        match self {
            Self::Find => "--find-renames",
            Self::Ignore => "--no-renames",
        }
    }
}

impl Object {
    pub(super) fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    pub(super) fn is_link(&self) -> bool {
        self.mode == "120000"
    }

    pub(super) fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

impl Tracked {
    /// As a file, or as a folder with files.
    pub(super) fn has(&self, path: &Path) -> bool {
        self.below(path).next().is_some()
    }

    /// The file itself, or the files in the folder.
    pub(super) fn below(&self, path: &Path) -> impl Iterator<Item = &PathBuf> {
        let from_there = self.0.range(path.to_owned()..).map(|(file, _)| file);
        from_there.take_while(move |file| file.starts_with(path))
    }

    /// The path of each, with its recorded commit.
    pub(super) fn submodules(&self) -> BTreeMap<PathBuf, String> {
        let found = self.0.iter().filter(|(_, it)| it.object.is_submodule());
        found.map(|(path, it)| (path.clone(), it.object.id.clone())).collect()
    }
}

impl Store {
    pub(super) async fn tracked(&self, source: &str) -> Fallible<Tracked> {
        let listed = printed(self.git(&["ls-tree", "-rlz", source])?).await?;
        let entry = |record: &[u8]| {
            let mut halves = record.splitn(2, |byte| *byte == b'\t');
            let mut fields = str::from_utf8(halves.next()?).ok()?.split_whitespace();
            let object = Object { mode: fields.next()?.into(), id: fields.nth(1)?.into() };
            let entry = TrackedFile { object, size: fields.next()?.parse().ok() };
            Some((path_of(halves.next()?), entry))
        };
        Ok(Tracked(records(&listed).filter_map(entry).collect()))
    }

    pub(super) async fn differences(
        &self,
        from: &str,
        to: &str,
        renames: Renames,
    ) -> Fallible<Vec<Difference>> {
        let arguments = ["diff-tree", "-r", "-z", "--raw", renames.flag(), from, to];
        let raw = printed(self.git(&arguments)?).await?;
        read_raw_diff(&raw).ok_or_else(|| Failure::permanent(text!(git_diff_unreadable)))
    }
}

fn read_raw_diff(raw: &[u8]) -> Option<Vec<Difference>> {
    let (mut records, mut all) = (records(raw), Vec::new());
    while let Some(header) = records.next() {
        let fields = Vec::from_iter(str::from_utf8(header).ok()?.strip_prefix(':')?.split(' '));
        let [old_mode, new_mode, old, new, status] = fields[..] else { return None };
        let object = |mode: &str, id: &str| {
            (mode != "000000").then(|| Object { mode: mode.into(), id: id.into() })
        };
        let moved_from = if status.starts_with('R') { Some(records.next()?) } else { None };
        all.push(Difference {
            moved_from: moved_from.map(path_of),
            path: path_of(records.next()?),
            old: object(old_mode, old),
            new: object(new_mode, new),
        });
    }
    Some(all)
}

pub(super) fn path_of(printed: &[u8]) -> PathBuf {
    OsStr::from_bytes(printed).into()
}
