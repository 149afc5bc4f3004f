//! Reading from git what the rules need of a commit, within limits that hold for any repository.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use tollgate_workflows::effect::Fallible;
use tollgate_workflows::markdown::compile;

use super::repository::{is_aside, split};
use crate::git::Git;
use crate::text::decode_lossy;
use crate::workspace::succeeded;

const MAX_PATHS: usize = 200_000;
const MAX_DEPTH: usize = 8;
const MAX_TEXTS: usize = 400;
/// A lock file can be far longer, but only its start matters.
const MAX_TEXT_BYTES: usize = 256 << 10;

static WANTED: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?x) ^\.github/(workflows/[^/]+|actions/.+/action)\.ya?ml$ | ^\.gitlab(-ci|/.+)\.ya?ml$
        | (^|/) ( package\.json | pnpm-(lock|workspace)\.yaml | yarn\.lock | \.yarnrc\.yml
        | pyproject\.toml | setup\.(py|cfg) | (tox|pytest)\.ini | tox\.toml | Pipfile
        | [^/]*requirements[^/]*\.txt | requirements/[^/]+\.txt
        | Cargo\.toml | go\.work | pom\.xml
        | (GNUm|M|m)akefile | \.?[Jj]ustfile | [Tt]askfile\.ya?ml
        | scripts?/(test|check|lint|install)(\.sh)? ) $",
    )
});

/// Gives the paths, and the texts by path.
pub(super) async fn commit(
    git: impl Fn(&[&str]) -> Fallible<Git>,
    commit: &str,
) -> Fallible<(BTreeSet<String>, BTreeMap<String, String>)> {
    let mut listing = Listing::default();
    let list = git(&["ls-tree", "-rz", "--full-tree", "--end-of-options", commit])?;
    let listed = list.stream(|bytes| {
        listing.feed(bytes);
        Ok(())
    });
    succeeded(listed.await?)?;

    let mut texts = BTreeMap::new();
    for ((_, path), id) in listing.wanted {
        let mut start = Vec::new();
        let read = git(&["cat-file", "blob", &id])?.stream(|bytes| {
            start.extend(bytes.iter().take(MAX_TEXT_BYTES - start.len()));
            Ok(())
        });
        succeeded(read.await?)?;
        listing.paths.insert(path.clone());
        texts.insert(path, decode_lossy(&start));
    }
    Ok((listing.paths, texts))
}

#[derive(Default)]
struct Listing {
    unfinished: Vec<u8>,
    paths: BTreeSet<String>,
    /// The ids of the files to read, by their rank and path.
    wanted: BTreeMap<(usize, String), String>,
}

impl Listing {
    fn feed(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == 0) {
            self.unfinished.extend_from_slice(piece);
            if self.unfinished.pop_if(|byte| *byte == 0).is_some() {
                let record = String::from_utf8(std::mem::take(&mut self.unfinished));
                self.add(&record.unwrap_or_default());
            }
        }
    }

    fn add(&mut self, record: &str) {
        let Some((about, path)) = record.split_once('\t') else { return };
        let depth = path.matches('/').count();
        // The files near the root count most, wherever they come in the listing.
        let room = if depth <= 1 { 2 * MAX_PATHS } else { MAX_PATHS };
        if depth > MAX_DEPTH || path.contains(char::is_control) {
            return;
        }
        if self.paths.len() < room {
            self.paths.insert(path.into());
        }
        let is_file = about.starts_with("100");
        if let Some((_, id)) = about.rsplit_once(' ').filter(|_| is_file && WANTED.is_match(path)) {
            let is_minor = is_aside(split(path).0) && !path.starts_with(".git") && depth > 1;
            let rank = depth + if is_minor { MAX_DEPTH } else { 0 };
            self.wanted.insert((rank, path.into()), id.into());
            if self.wanted.len() > MAX_TEXTS {
                self.wanted.pop_last();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_listing_is_cut_and_keeps_the_files_of_the_root() {
        let mut listing = Listing::default();
        for n in 0..=MAX_PATHS {
            let name = if n % 100 == 0 { "package.json" } else { "a" };
            listing.add(&format!("100644 blob {n}\ta/{n}/{name}"));
        }
        let last =
            b"100644 blob 7\tpackage.json\x00120000 blob 8\tpom.xml\x00100644 blob 9\ta\nb\0";
        last.chunks(5).for_each(|piece| listing.feed(piece));

        assert_eq!((listing.paths.len(), listing.wanted.len()), (MAX_PATHS + 2, MAX_TEXTS));
        let of_the_root = listing.wanted.iter().filter(|((rank, _), _)| *rank == 0);
        assert_eq!(Vec::from_iter(of_the_root.map(|(_, id)| id)), ["7"]);
    }
}
