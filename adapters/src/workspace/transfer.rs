//! The host's side of work on another machine: a run's files go out as a git bundle, and come back
//! as one. Of what comes back only a tree of files is taken, from which the host makes the commit.
//! The content of LFS files follows the bundle, in both directions.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;

use super::OpenWorktree;
use super::excluded::{ExcludedFile, MAX_NEW_FILES, MAX_TOTAL_BYTES};
use super::files::{if_there, io_failure};
use super::lfs::Pointer;
use super::notes::{self, Notes};
use super::run::{Purpose, Run, State};
use super::store::{Store, records, succeeded};

/// A commit on top of the run's head, with the tree as it is.
pub(super) const WORK: &str = "refs/tollgate/work";
/// Redis takes no value of over 512 MB.
pub(super) const MAX_BUNDLE_BYTES: usize = 500 << 20;
/// A few objects can describe a tree without end.
const MAX_LISTING_BYTES: usize = 256 << 20;

/// What goes out with the bundle.
#[derive(Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub(super) state: State,
    /// Where the history of a shallow clone ends.
    pub(super) shallow: Option<String>,
    pub(super) notes: Notes,
    pub(crate) wants_return: bool,
    /// The objects that follow the bundle.
    #[serde(default)]
    pub(super) lfs: Vec<Pointer>,
}

/// What comes back with one.
#[derive(Serialize, Deserialize)]
pub(crate) struct ReturnedFiles {
    pub(super) notes: Notes,
    pub(super) left_out: BTreeMap<String, ExcludedFile>,
    #[serde(default)]
    pub(super) lfs: Vec<Pointer>,
}

impl OpenWorktree {
    /// `checked` is a commit that is to be checked, which leaves the tree as it is.
    pub(crate) async fn export_snapshot(
        &self,
        checked: Option<&str>,
    ) -> Fallible<(Snapshot, Vec<u8>)> {
        let run = Run::enter(&self.dirs).await?;
        let (store, state) = (&run.store, &run.state);
        let tree = run.stage().await?.tree;
        run.set_work_ref(&tree).await?;
        for (name, commit) in [
            ("refs/tollgate/start", &*state.base_commit),
            ("refs/tollgate/base", &state.base_tip),
            ("refs/tollgate/checked", checked.unwrap_or(&state.head)),
        ] {
            store.line(&["update-ref", "--", name, commit]).await?;
        }
        let bundle = store.bundle(&["--glob=refs/tollgate/*", "--tags"]).await?;
        let sources = [&*tree, checked.unwrap_or(&state.head), &state.base_commit, &state.base_tip];
        let files = run.fetched_lfs_files(BTreeSet::from(sources)).await?;
        let wanted = BTreeSet::from_iter(files.iter().map(|(_, pointer)| pointer.clone()));
        let (lfs, bundle) = store.append_lfs_objects(wanted, bundle).await?;
        let (mut state, sent) = (state.clone(), BTreeSet::from_iter(lfs.clone()));
        for (path, _) in files.iter().filter(|(_, pointer)| !sent.contains(pointer)) {
            let why = text!(lfs_over_job_limit, limit = MAX_BUNDLE_BYTES >> 20);
            state.contents.note_missing(path, text!(lfs_only_pointer).and(why));
        }
        let read = |path: &Path| if_there(fs::read_to_string(path));
        let snapshot = Snapshot {
            shallow: store.lock.working(&store.path.join("shallow"), read).await?,
            notes: self.held.working(self.tree(), notes::read_all).await?,
            wants_return: checked.is_none() && state.purpose != Purpose::ReadOnly,
            state,
            lfs,
        };
        Ok((snapshot, bundle))
    }

    /// Leaves the tree as if the work had been done in it.
    pub(crate) async fn import_changes(
        &self,
        returned: ReturnedFiles,
        bundle: Vec<u8>,
    ) -> Fallible<()> {
        let mut run = Run::enter(&self.dirs).await?;
        let verified = async {
            let bundle = run.store.take_lfs_objects(returned.lfs, bundle).await?;
            run.verify_bundle(&bundle).await
        };
        let tree = verified.await.map_err(|failure| {
            Failure::permanent(text!(workspace_bundle_refused).and(failure.message))
        })?;
        run.state.left_behind = returned.left_out;
        run.fill(&tree).await?;
        self.held.working(self.tree(), move |tree| notes::replace_all(tree, &returned.notes)).await
    }
}

impl Run {
    pub(super) async fn set_work_ref(&self, tree: &str) -> Fallible<()> {
        let work = self.commit_on(&self.state.head, tree, "Work in progress").await?;
        self.store.line(&["update-ref", WORK, &work]).await.map(drop)
    }

    /// Those of these commits and of all submodules whose content the run has.
    async fn fetched_lfs_files(
        &self,
        sources: BTreeSet<&str>,
    ) -> Fallible<Vec<(PathBuf, Pointer)>> {
        let mut places = Vec::from_iter(sources.into_iter().map(|source| ("", source)));
        for (path, submodule) in &self.state.contents.submodules {
            places.extend(submodule.commits.iter().map(|commit| (path.as_str(), commit.as_str())));
        }
        let (objects, mut all) = (self.store.lfs_objects(), Vec::new());
        for (prefix, source) in places {
            let files = self.store.lfs_files(source).await?.pointers;
            let fetched = files.into_iter().filter(|(_, pointer)| objects.has(pointer));
            all.extend(fetched.map(|(path, pointer)| (Path::new(prefix).join(path), pointer)));
        }
        Ok(all)
    }

    /// Gives the id of the bundle's tree. No ref is taken from it.
    async fn verify_bundle(&self, bundle: &[u8]) -> Fallible<String> {
        let store = &self.store;
        let invalid = || Failure::permanent(text!(workspace_bundle_invalid));
        let check = async |input: &[u8], arguments: &[&str]| {
            let output = store.git_reading(input, arguments)?.output().await?;
            output.status.success().then_some(output.stdout).ok_or_else(invalid)
        };
        let header = bundle.windows(2).position(|pair| pair == b"\n\n");
        let pack = header.and_then(|end| bundle.get(end + 2..));
        let pack = pack.filter(|pack| pack.len() <= MAX_BUNDLE_BYTES).ok_or_else(invalid)?;
        let file = self.write_bundle(bundle)?;
        let path = file.path().to_string_lossy();
        check(b"", &["bundle", "verify", "--quiet", &path]).await?;
        // Before version 2.46, a fetch from a bundle checks none of its objects.
        check(pack, &["index-pack", "--stdin", "--fix-thin", "--strict"]).await?;
        let heads = check(b"", &["bundle", "list-heads", &path, WORK]).await?;
        let work = str::from_utf8(&heads).ok().and_then(|line| line.split_once(' '));
        let tree = store.tree_of(work.ok_or_else(invalid)?.0).await?;

        let (files, bytes) = store.count_files(&tree).await?;
        let (old_files, old_bytes) = store.count_files(self.state.parent()).await?;
        if files > old_files + MAX_NEW_FILES || bytes > old_bytes.saturating_add(MAX_TOTAL_BYTES) {
            let (files, megabytes) = (MAX_NEW_FILES, MAX_TOTAL_BYTES >> 20);
            return Err(Failure::permanent(text!(workspace_bundle_too_large, files, megabytes)));
        }
        Ok(tree)
    }

    /// Git reads a bundle only from a file.
    pub(super) fn write_bundle(&self, bundle: &[u8]) -> Fallible<NamedTempFile> {
        let folder = &self.dirs.folder;
        let mut file = NamedTempFile::new_in(folder).map_err(io_failure(folder))?;
        file.write_all(bundle).map_err(io_failure(folder))?;
        Ok(file)
    }
}

impl Store {
    pub(super) async fn bundle(&self, revisions: &[&str]) -> Fallible<Vec<u8>> {
        let arguments = [&["bundle", "create", "--quiet", "-"], revisions].concat();
        self.at_most(MAX_BUNDLE_BYTES, &arguments).await
    }

    /// As many as a job can hold. Gives those, and the bundle with their content after it.
    pub(super) async fn append_lfs_objects(
        &self,
        wanted: BTreeSet<Pointer>,
        mut bundle: Vec<u8>,
    ) -> Fallible<(Vec<Pointer>, Vec<u8>)> {
        let objects = self.lfs_objects();
        let pack =
            move |_: &Path| Ok((objects.pack(wanted, &mut bundle, MAX_BUNDLE_BYTES)?, bundle));
        self.lock.working(&self.path, pack).await
    }

    /// Gives the bundle that is before them.
    pub(super) async fn take_lfs_objects(
        &self,
        sent: Vec<Pointer>,
        payload: Vec<u8>,
    ) -> Fallible<Vec<u8>> {
        let objects = self.lfs_objects();
        let bundle = self.lock.working(&self.path, move |_| objects.unpack(&sent, payload)).await?;
        bundle.ok_or_else(|| Failure::permanent(text!(workspace_bundle_invalid)))
    }

    /// How many files it has, and their size in all.
    async fn count_files(&self, tree: &str) -> Fallible<(u64, u64)> {
        let arguments = ["ls-tree", "-rtlz", tree];
        let listed = self.at_most(MAX_LISTING_BYTES, &arguments).await?;
        let size = |record| String::from_utf8_lossy(record).split_whitespace().nth(3)?.parse().ok();
        let add = |(files, bytes): (u64, u64), size: u64| (files + 1, bytes.saturating_add(size));
        Ok(records(&listed).filter_map(size).fold((0, 0), add))
    }

    async fn at_most(&self, limit: usize, arguments: &[&str]) -> Fallible<Vec<u8>> {
        let (mut all, mut is_too_large) = (Vec::new(), false);
        let keep = |bytes: &[u8]| {
            is_too_large = all.len() + bytes.len() > limit;
            if is_too_large {
                Err(io::ErrorKind::FileTooLarge.into())
            } else {
                all.write_all(bytes)
            }
        };
        let output = self.git(arguments)?.stream(keep).await;
        if is_too_large {
            return Err(Failure::permanent(text!(git_output_too_large, limit = limit >> 20)));
        }
        succeeded(output?).map(|_| all)
    }
}
