//! Choosing a name that is nobody else's.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use tollgate_workflows::effect::Fallible;

use super::Workspaces;
use super::remote::Listing;
use super::run::{Purpose, RUNS, Run, State};

impl Workspaces {
    /// To call in the repository's queue, and to save before leaving it.
    pub(super) async fn free_name(&self, run: &Run, remote: &Listing) -> Fallible<String> {
        let (own, repo) = (run.dirs.folder.clone(), run.state.repo.clone());
        let of_other_runs = move |runs: &Path| {
            let mut names = Vec::new();
            for entry in fs::read_dir(runs)? {
                let folder = entry?.path();
                // A record that cannot be read stops its own run, and no other.
                let state = State::read(&folder).ok().flatten().filter(|_| folder != own);
                let state = state.filter(|it| it.repo == repo && it.purpose == Purpose::Delivery);
                names.extend(state.map(|state| state.branch));
            }
            Ok(names)
        };
        let ours = run.store.lock.working(&self.0.options.folder.join(RUNS), of_other_runs).await?;
        Ok(first_free(&run.state.wanted, remote.branches.keys().chain(&ours)))
    }
}

/// Whether one of the two could not be made while the other exists. Branches are files, on some
/// machines without regard to case.
pub(super) fn clash(a: &str, b: &str) -> bool {
    let (a, b) = (a.to_lowercase(), b.to_lowercase());
    Path::new(&a).starts_with(&b) || Path::new(&b).starts_with(&a)
}

fn first_free<'a>(wanted: &str, taken: impl Iterator<Item = &'a String>) -> String {
    let taken: BTreeSet<_> = taken.collect();
    let is_free = |name: &str| !taken.iter().any(|other| clash(name, other));
    // Beside a branch `fix`, no suffix makes room for `fix/issue/1`.
    let is_blocked = taken.iter().any(|other| clash(wanted, other) && other.len() < wanted.len());
    let stem = if is_blocked { wanted.replace('/', "-") } else { wanted.to_owned() };
    let (mut name, mut number) = (stem.clone(), 1);
    while !is_free(&name) {
        number += 1;
        name = format!("{stem}-{number}");
    }
    name
}
