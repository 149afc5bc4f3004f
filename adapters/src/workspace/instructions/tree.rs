//! The files of one commit, read with a few calls of git however many there are. A link is followed
//! as long as it stays in the commit.

use std::collections::BTreeMap;

use itertools::Itertools;
use tollgate_workflows::effect::Fallible;

use crate::workspace::store::{Store, line, printed, records};

const MAX_FILE_BYTES: usize = 4 << 20;
const MAX_TOTAL_BYTES: usize = 64 << 20;
/// As many as Linux follows.
const MAX_LINKS_IN_A_PATH: usize = 40;
/// Of those that links to folders add. A few links can describe a tree without end.
const MAX_LINKED_PATHS: usize = 20_000;

#[derive(Default)]
pub(super) struct Tree {
    pub(super) blobs: BTreeMap<String, Blob>,
    /// Each with its target.
    pub(super) links: BTreeMap<String, String>,
}

#[derive(Default)]
pub(super) struct Blob {
    id: String,
    is_executable: bool,
}

pub(crate) struct File {
    pub(crate) bytes: Vec<u8>,
    pub(crate) is_executable: bool,
}

impl Tree {
    pub(super) async fn list(store: &Store, commit: &str) -> Fallible<Self> {
        let listed = printed(store.git(&["ls-tree", "-rz", commit])?).await?;
        let (mut tree, mut links) = (Self::default(), Vec::new());
        let entries = records(&listed).filter_map(|it| str::from_utf8(it).ok()?.split_once('\t'));
        // Git lists such names as they are, and the copies of these files are written by their paths.
        let is_plain = |path: &str| !path.split('/').any(|name| ["", ".", ".."].contains(&name));
        for (about, path) in entries.filter(|(_, path)| is_plain(path)) {
            match about.split(' ').collect_tuple() {
                Some(("120000", _, id)) => links.push((path, id)),
                Some((mode, "blob", id)) => {
                    let blob = Blob { id: id.into(), is_executable: mode == "100755" };
                    tree.blobs.insert(path.into(), blob);
                }
                _ => {}
            }
        }
        let ids = Vec::from_iter(links.iter().map(|(_, id)| *id));
        let targets = contents(store, &ids, MAX_TOTAL_BYTES).await?;
        let target = |(path, id): (&str, &str)| {
            Some((path.to_owned(), String::from_utf8(targets.get(id)?.clone()).ok()?))
        };
        tree.links = links.into_iter().filter_map(target).collect();
        Ok(tree)
    }

    /// Where a path leads, whether or not anything is there. `None` if it leaves the commit.
    pub(super) fn resolve(&self, path: &str) -> Option<String> {
        let (mut done, mut followed) = (Vec::new(), 0);
        let mut left = Vec::from_iter(path.rsplit('/'));
        while let Some(name) = left.pop() {
            match name {
                "" | "." => {}
                ".." => done.truncate(done.len().checked_sub(1)?),
                name => {
                    done.push(name);
                    let Some(target) = self.links.get(&done.join("/")) else { continue };
                    followed += 1;
                    if target.starts_with('/') || followed > MAX_LINKS_IN_A_PATH {
                        return None;
                    }
                    done.pop();
                    left.extend(target.rsplit('/'));
                }
            }
        }
        Some(done.join("/"))
    }

    pub(super) fn blob(&self, path: &str) -> Option<&Blob> {
        self.blobs.get(&self.resolve(path)?)
    }

    pub(super) fn has_file_or_folder(&self, path: &str) -> bool {
        self.blobs.contains_key(path) || under(&self.blobs, path).next().is_some()
    }

    /// Every path that leads to a file, also through those links to folders that are wanted.
    pub(super) fn paths(&self, is_wanted: fn(&str) -> bool) -> Vec<String> {
        let mut paths = Vec::from_iter(self.blobs.keys().cloned());
        let mut links = Vec::from_iter(self.links.keys().cloned());
        let limit = paths.len() + links.len() + MAX_LINKED_PATHS;
        while let Some(link) = links.pop().filter(|_| paths.len() + links.len() < limit) {
            let Some(real) = self.resolve(&link) else { continue };
            let mut folders = link.match_indices('/').filter_map(|(end, _)| link.get(..end));
            if self.blobs.contains_key(&real) {
                paths.push(link);
            } else if is_wanted(&link)
                && !folders.any(|it| self.resolve(it).as_ref() == Some(&real))
            {
                paths.extend(under(&self.blobs, &real).map(|rest| format!("{link}/{rest}")));
                links.extend(under(&self.links, &real).map(|rest| format!("{link}/{rest}")));
            }
        }
        paths.sort();
        paths
    }

    /// Adds those that `files` lacks, as far as they are within the limits.
    pub(super) async fn read(
        &self,
        store: &Store,
        paths: Vec<&String>,
        files: &mut BTreeMap<String, File>,
    ) -> Fallible<()> {
        let new = paths.into_iter().filter(|path| !files.contains_key(*path));
        let blobs = Vec::from_iter(new.filter_map(|path| Some((path, self.blob(path)?))));
        let taken: usize = files.values().map(|file| file.bytes.len()).sum();
        let mut spare = MAX_TOTAL_BYTES.saturating_sub(taken);
        let ids = Vec::from_iter(blobs.iter().map(|(_, blob)| blob.id.as_str()));
        let contents = contents(store, &ids, spare).await?;
        for (path, Blob { id, is_executable }) in blobs {
            if let Some(bytes) = contents.get(id).filter(|bytes| bytes.len() <= spare) {
                spare -= bytes.len();
                let file = File { bytes: bytes.clone(), is_executable: *is_executable };
                files.insert(path.clone(), file);
            }
        }
        Ok(())
    }
}

/// The rest of each path that lies in the folder.
fn under<'a, T>(
    all: &'a BTreeMap<String, T>,
    folder: &str,
) -> impl Iterator<Item = &'a str> + use<'a, T> {
    let start = format!("{folder}/");
    all.range(start.clone()..).map_while(move |(path, _)| path.strip_prefix(&start))
}

/// By id. Those that are too large, or no longer fit into `spare` bytes, are left out.
async fn contents(
    store: &Store,
    ids: &[&str],
    mut spare: usize,
) -> Fallible<BTreeMap<String, Vec<u8>>> {
    let asked = ids.iter().unique().join("\n");
    if asked.is_empty() {
        return Ok(BTreeMap::new());
    }
    let check = ["cat-file", "--batch-check=%(objectname) %(objectsize)"];
    let sizes = line(store.git_reading(asked.as_bytes(), &check)?).await?;
    let fitting = Vec::from_iter(sizes.lines().filter_map(|line| {
        let (id, size) = line.split_once(' ')?;
        let size = size.parse::<usize>().ok().filter(|size| *size <= MAX_FILE_BYTES)?;
        spare = spare.checked_sub(size)?;
        Some((id, size))
    }));
    let asked = fitting.iter().map(|(id, _)| id).join("\n");
    let batch = ["cat-file", "--batch=%(objectname)"];
    let all = printed(store.git_reading(asked.as_bytes(), &batch)?).await?;
    let mut rest = all.as_slice();
    let next = |(id, size): (&str, usize)| {
        let content = rest.strip_prefix(id.as_bytes())?.strip_prefix(b"\n")?;
        let (content, after) = content.split_at_checked(size)?;
        rest = after.strip_prefix(b"\n")?;
        Some((id.to_owned(), content.to_vec()))
    };
    Ok(fitting.into_iter().map_while(next).collect())
}
