//! What is never committed, and how a person is told.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use tollgate_workflows::effect::Failure;
use tollgate_workflows::markdown::clip;

use super::survey::{Survey, Tracked};
use crate::Secrets;

/// GitHub warns of a larger file.
pub(super) const MAX_FILE_BYTES: u64 = 50 << 20;
pub(super) const MAX_TOTAL_BYTES: u64 = 200 << 20;
pub(super) const MAX_NEW_FILES: u64 = 5_000;
pub(super) const MAX_PATH_BYTES: usize = 512;
const MAX_NAMED: usize = 5;
/// As many as Linux follows.
const MAX_LINKS_FOLLOWED: usize = 40;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Misfit {
    LinkOut,
    Repository,
    InSubmodule,
    LongPath,
    Large,
    TooMany,
    TooMuch,
    Filtered,
}

impl Misfit {
    fn reason(self) -> String {
        match self {
            Self::LinkOut => "is a link that leads out of the repository's files".into(),
            Self::Repository => "is a git repository of its own".into(),
            Self::InSubmodule => "is a submodule, and has files in it".into(),
            Self::LongPath => format!("has a path of over {MAX_PATH_BYTES} bytes"),
            Self::Large => format!("is over the limit of {} MB", MAX_FILE_BYTES >> 20),
            Self::TooMany => format!("takes the change past {MAX_NEW_FILES} new files"),
            Self::TooMuch => format!("takes the change past {} MB", MAX_TOTAL_BYTES >> 20),
            Self::Filtered => {
                "has a `filter` in .gitattributes, such as git-crypt or Git LFS, which \
                               Tollgate does not apply, so it would be pushed as it is, unencrypted"
                    .into()
            }
        }
    }
}

impl Survey {
    /// Goes by sizes alone, so that nothing past a limit is ever read. A new folder stands or falls
    /// as a whole, and the heaviest falls first: it is mostly one that should have been ignored.
    pub(super) fn apply_limits(&mut self, tracked: &Tracked) {
        let mut counts = BTreeMap::<&Path, u64>::new();
        let mut sizes = BTreeMap::<&Path, u64>::new();
        for (path, &size) in &self.files {
            let old = tracked.0.get(path);
            if old.is_some_and(|old| old.size == Some(size)) {
                continue;
            }
            if size > MAX_FILE_BYTES {
                self.misfits.insert(path.clone(), Misfit::Large);
                continue;
            }
            let whole = path.ancestors().take_while(|path| !tracked.has(path));
            let whole = whole.filter(|path| !path.as_os_str().is_empty()).last().unwrap_or(path);
            *counts.entry(whole).or_default() += u64::from(old.is_none());
            *sizes.entry(whole).or_default() += size;
        }
        for path in heaviest(&counts, MAX_NEW_FILES) {
            sizes.remove(path);
            self.misfits.insert(path.into(), Misfit::TooMany);
        }
        let heavy = heaviest(&sizes, MAX_TOTAL_BYTES);
        self.misfits.extend(heavy.into_iter().map(|path| (path.into(), Misfit::TooMuch)));

        let all = self.misfits.clone();
        let is_within = |path: &Path| path.ancestors().skip(1).any(|it| all.contains_key(it));
        self.misfits.retain(|path, _| !is_within(path));
        self.files.retain(|path, _| !all.contains_key(path) && !is_within(path));
    }
}

/// Those without which the rest is within the limit.
fn heaviest<'a>(weights: &BTreeMap<&'a Path, u64>, limit: u64) -> Vec<&'a Path> {
    let mut lightest_first = Vec::from_iter(weights);
    lightest_first.sort_by_key(|(_, weight)| **weight);
    let mut total = 0;
    let rest = lightest_first.into_iter().skip_while(|(_, weight)| {
        total += **weight;
        total <= limit
    });
    rest.map(|(path, _)| *path).collect()
}

pub(super) fn refusal(misfits: &[(String, Misfit)], secrets: &Secrets) -> Failure {
    let named = misfits.iter().take(MAX_NAMED).map(|(path, misfit)| {
        format!("{:?} {}", clip(&secrets.redact(path), 120), misfit.reason())
    });
    let more = misfits.len().saturating_sub(MAX_NAMED);
    let named: Vec<_> = named.chain((more > 0).then(|| format!("and {more} more"))).collect();
    Failure::permanent(format!(
        "The worktree holds what cannot be committed: {}. Retry to go on with that left out.",
        named.join("; ")
    ))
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
