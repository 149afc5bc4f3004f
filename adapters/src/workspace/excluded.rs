//! What is never committed, and how a person is told.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use tollgate_workflows::effect::Failure;
use tollgate_workflows::markdown::clip;
use tollgate_workflows::{Text, text};

use super::tracked::Tracked;
use super::tree_scan::TreeScan;
use crate::Secrets;

/// GitHub warns of a larger file.
pub(super) const MAX_FILE_BYTES: u64 = 50 << 20;
pub(super) const MAX_TOTAL_BYTES: u64 = 200 << 20;
pub(super) const MAX_NEW_FILES: u64 = 5_000;
pub(super) const MAX_PATH_BYTES: usize = 512;
const MAX_NAMED: usize = 5;
/// As many as Linux follows.
const MAX_LINKS_FOLLOWED: usize = 40;

/// Why a file or folder is left out of a commit. A run's `state.json` stores it.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ExcludedFile {
    LinkOut,
    Repository,
    InSubmodule,
    LongPath,
    Large,
    TooMany,
    TooMuch,
    Filtered,
    LfsElsewhere,
    Misencoded,
}

impl ExcludedFile {
    /// Whether it is likely a part of the change, which a person then has to make by hand.
    pub(super) fn is_work(self) -> bool {
        match self {
            Self::InSubmodule
            | Self::Large
            | Self::Filtered
            | Self::LfsElsewhere
            | Self::Misencoded => true,
            Self::LinkOut | Self::Repository | Self::LongPath | Self::TooMany | Self::TooMuch => {
                false
            }
        }
    }

    fn describe(self, path: String) -> Text {
        match self {
            Self::LinkOut => text!(excluded_link, path),
            Self::Repository => text!(excluded_repository, path),
            Self::InSubmodule => text!(excluded_submodule, path),
            Self::LongPath => text!(excluded_long_path, path, limit = MAX_PATH_BYTES),
            Self::Large => text!(excluded_large, path, limit = MAX_FILE_BYTES >> 20),
            Self::TooMany => text!(excluded_too_many, path, limit = MAX_NEW_FILES),
            Self::TooMuch => text!(excluded_too_much, path, limit = MAX_TOTAL_BYTES >> 20),
            Self::Filtered => text!(excluded_filtered, path),
            Self::LfsElsewhere => text!(excluded_lfs_elsewhere, path),
            Self::Misencoded => text!(excluded_misencoded, path),
        }
    }
}

impl TreeScan {
    /// Goes by sizes alone, so that nothing past a limit is ever read. A new folder is kept or left
    /// out as a whole, and the largest goes first: it is mostly one that should have been ignored.
    pub(super) fn apply_limits(&mut self, tracked: &Tracked, in_lfs: &BTreeSet<PathBuf>) {
        let mut counts = BTreeMap::<&Path, u64>::new();
        let mut sizes = BTreeMap::<&Path, u64>::new();
        for (path, &size) in &self.files {
            let old = tracked.0.get(path);
            if old.is_some_and(|old| old.size == Some(size)) {
                continue;
            }
            if size > if in_lfs.contains(path) { MAX_TOTAL_BYTES } else { MAX_FILE_BYTES } {
                self.excluded.insert(path.clone(), ExcludedFile::Large);
                continue;
            }
            let whole = path.ancestors().take_while(|path| !tracked.has(path));
            let whole = whole.filter(|path| !path.as_os_str().is_empty()).last().unwrap_or(path);
            *counts.entry(whole).or_default() += u64::from(old.is_none());
            *sizes.entry(whole).or_default() += size;
        }
        for path in largest(&counts, MAX_NEW_FILES) {
            sizes.remove(path);
            self.excluded.insert(path.into(), ExcludedFile::TooMany);
        }
        let heavy = largest(&sizes, MAX_TOTAL_BYTES);
        self.excluded.extend(heavy.into_iter().map(|path| (path.into(), ExcludedFile::TooMuch)));

        let all = self.excluded.clone();
        let is_within = |path: &Path| path.ancestors().skip(1).any(|it| all.contains_key(it));
        self.excluded.retain(|path, _| !is_within(path));
        self.files.retain(|path, _| !all.contains_key(path) && !is_within(path));
    }
}

/// Those without which the rest is within the limit.
fn largest<'a>(weights: &BTreeMap<&'a Path, u64>, limit: u64) -> Vec<&'a Path> {
    let mut smallest_first = Vec::from_iter(weights);
    smallest_first.sort_by_key(|(_, weight)| **weight);
    let mut total = 0;
    let rest = smallest_first.into_iter().skip_while(|(_, weight)| {
        total += **weight;
        total <= limit
    });
    rest.map(|(path, _)| *path).collect()
}

pub(super) fn refusal(excluded: &[(String, ExcludedFile)], secrets: &Secrets) -> Failure {
    let named = excluded
        .iter()
        .take(MAX_NAMED)
        .map(|(path, why)| why.describe(format!("{:?}", clip(&secrets.redact(path), 120))));
    let count = excluded.len().saturating_sub(MAX_NAMED);
    let files = Text::sentences(named.chain((count > 0).then(|| text!(excluded_more, count))));
    Failure::permanent(text!(excluded_files, files))
}

/// Whether the link ends outside the tree or in a `.git`, also by way of other links. Only links in
/// the tree are read.
pub(super) fn leads_out(tree: &Path, link: &Path) -> bool {
    let (mut at, mut ahead, mut followed) = (PathBuf::new(), link.to_owned(), 0);
    loop {
        let mut parts = ahead.components();
        let Some(part) = parts.next() else { return false };
        let mut rest = parts.as_path().to_owned();
        match part {
            Component::CurDir => {}
            Component::ParentDir if at.pop() => {}
            Component::Normal(name) if !name.eq_ignore_ascii_case(".git") => {
                match fs::read_link(tree.join(&at).join(name)) {
                    Ok(_) if followed == MAX_LINKS_FOLLOWED => return true,
                    Ok(target) => (rest, followed) = (target.join(rest), followed + 1),
                    Err(_) => at.push(name),
                }
            }
            _ => return true,
        }
        ahead = rest;
    }
}
