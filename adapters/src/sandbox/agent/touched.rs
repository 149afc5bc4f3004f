//! The files that an agent has changed so far, to show while it works.
//!
//! The tree is changing meanwhile, and can hold anything. So this runs no git, follows no link, and
//! opens nothing but small regular `.gitignore` files. It decides nothing: the commit does.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustix::fs::{Mode, OFlags};

use crate::workspace::{NOTES, files};

const MAX_ENTRIES: usize = 200_000;
const MAX_DEPTH: usize = 40;
const MAX_RULES_BYTES: u64 = 64 << 10;

/// The size and the time of each file that git would see.
#[derive(Default)]
pub(super) struct FileStamps(BTreeMap<PathBuf, (u64, Option<SystemTime>)>);

impl FileStamps {
    /// It blocks. `None` for a tree that is too large to look at again and again.
    pub(super) fn of(tree: &Path) -> Option<Self> {
        let (mut stamps, mut room) = (Self::default(), MAX_ENTRIES);
        stamps.add(tree, tree, &mut Vec::new(), &mut room)?;
        Some(stamps)
    }

    /// The paths that are new, gone or changed.
    pub(super) fn changed_since(&self, before: &Self) -> Vec<String> {
        let changed = self.0.iter().filter(|(path, stamp)| before.0.get(*path) != Some(stamp));
        let gone = before.0.iter().filter(|(path, _)| !self.0.contains_key(*path));
        changed.chain(gone).map(|(path, _)| path.display().to_string()).collect()
    }

    fn add(
        &mut self,
        tree: &Path,
        folder: &Path,
        rules: &mut Vec<Gitignore>,
        room: &mut usize,
    ) -> Option<()> {
        let entries = files::list(folder).unwrap_or_default();
        *room = room.checked_sub(entries.len())?;
        rules.push(rules_in(folder).unwrap_or_else(Gitignore::empty));
        for (path, metadata) in entries {
            let relative = path.strip_prefix(tree).ok()?;
            if relative == Path::new(NOTES)
                || path.ends_with(".git")
                || is_ignored(&path, &metadata, rules)
            {
                continue;
            }
            if !metadata.is_dir() {
                self.0.insert(relative.into(), (metadata.len(), metadata.modified().ok()));
            } else if rules.len() < MAX_DEPTH {
                self.add(tree, &path, rules, room)?;
            }
        }
        rules.pop().map(drop)
    }
}

/// The nearest file with a rule for it decides.
fn is_ignored(path: &Path, metadata: &Metadata, rules: &[Gitignore]) -> bool {
    let mut found = rules.iter().rev().map(|rules| rules.matched(path, metadata.is_dir()));
    found.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore())
}

fn rules_in(folder: &Path) -> Option<Gitignore> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder.join(".gitignore"), flags, Mode::empty()).ok()?);
    let (mut bytes, mut builder) = (Vec::new(), GitignoreBuilder::new(folder));
    file.metadata().ok().filter(Metadata::is_file)?;
    file.take(MAX_RULES_BYTES).read_to_end(&mut bytes).ok()?;
    for line in crate::text::decode_lossy(&bytes).lines() {
        // Git passes over a line that it cannot read, too.
        let _ = builder.add_line(None, line);
    }
    builder.build().ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_changes_that_git_would_see_are_named() {
        let (tree, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let write = |path: &str, text: &str| {
            fs::create_dir_all(tree.path().join(path).parent().unwrap()).unwrap();
            fs::write(tree.path().join(path), text).unwrap();
        };
        for path in ["same.rs", "edited.rs", "gone.rs"] {
            write(path, "old");
        }
        write(".gitignore", "target/\n*.log\n");
        write("app/.gitignore", "!kept.log\n");
        let before = FileStamps::of(tree.path()).unwrap();
        for path in [
            "edited.rs",
            "app/새 파일.rs",
            "app/kept.log",
            "a.log",
            "target/a",
            ".workspace/plan.md",
        ] {
            write(path, "other");
        }
        fs::remove_file(tree.path().join("gone.rs")).unwrap();
        fs::write(outside.path().join("private"), "").unwrap();
        std::os::unix::fs::symlink(outside.path(), tree.path().join("link")).unwrap();
        fs::create_dir(tree.path().join("trap")).unwrap();
        rustix::fs::mkfifoat(rustix::fs::CWD, tree.path().join("trap/.gitignore"), Mode::RWXU)
            .unwrap();
        assert_eq!(
            FileStamps::of(tree.path()).unwrap().changed_since(&before),
            ["app/kept.log", "app/새 파일.rs", "edited.rs", "link", "trap/.gitignore", "gone.rs"]
        );
    }
}
