//! Asking git what the `.gitattributes` of a commit or a folder say, and what they make of a file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tollgate_workflows::effect::Fallible;

use super::files::{self, io_failure};
use super::store::{Store, answer, printed};
use super::tracked::path_of;
use crate::git::Git;

/// What `git check-attr` says of an attribute that has no value.
const NO_VALUE: [&[u8]; 4] = [b"unspecified", b"unset", b"set", b""];

/// The value of one attribute, for each path that has one.
pub(super) type Values = BTreeMap<PathBuf, Vec<u8>>;

/// A temporary repository that borrows a run's objects. The run's own hides the attribute `filter`
/// and this one does not, but its settings define no filter that git could run.
pub(super) struct Attributes {
    store: Store,
    objects: PathBuf,
    work_tree: PathBuf,
    _folder: TempDir,
}

pub(super) fn is_attributes_file(path: &Path) -> bool {
    path.ends_with(".gitattributes")
}

impl Store {
    /// A quick test that spares most repositories all the rest.
    pub(super) async fn attributes_mention(&self, word: &str, sources: &[&str]) -> Fallible<bool> {
        let grep = self.git(&["grep", "--quiet", "--text", "-e", word])?.args(sources);
        Ok(answer(grep.args(["--", ":(glob)**/.gitattributes"])).await?.is_some())
    }

    /// Those of a commit or a git tree, which is given by its id.
    pub(super) async fn attributes_of(&self, source: &str) -> Fallible<Attributes> {
        let attributes = self.borrower(source.len() == 64).await?;
        printed(attributes.git(b"", &["read-tree", source])?).await?;
        Ok(attributes)
    }

    /// Those of the files in a folder that has been scanned.
    pub(super) async fn attributes_in(&self, folder: &Path) -> Fallible<Attributes> {
        Ok(Attributes { work_tree: folder.into(), ..self.borrower(false).await? })
    }

    async fn borrower(&self, is_sha256: bool) -> Fallible<Attributes> {
        let folder = self.temporary_folder()?;
        let store = Store { path: folder.path().join("git"), lock: self.lock.clone() };
        store.init(is_sha256).await?;
        let work_tree = folder.path().join("files");
        files::make_folder(&work_tree).map_err(io_failure(&work_tree))?;
        Ok(Attributes { store, objects: self.path.join("objects"), work_tree, _folder: folder })
    }
}

impl Attributes {
    fn git(&self, input: &[u8], arguments: &[&str]) -> Fallible<Git> {
        let git = self.store.git_reading(input, arguments)?.in_work_tree(&self.work_tree);
        Ok(git.env("GIT_OBJECT_DIRECTORY", &self.objects))
    }

    /// `paths` is a listing.
    pub(super) async fn values(&self, name: &str, paths: &[u8]) -> Fallible<Values> {
        let said = printed(self.git(paths, &["check-attr", "--stdin", "-z", name])?).await?;
        let fields = Vec::from_iter(said.split(|byte| *byte == 0));
        let named = fields.as_chunks().0.iter().filter(|[_, _, it]| !NO_VALUE.contains(it));
        Ok(named.map(|[path, _, value]| (path_of(path), value.to_vec())).collect())
    }

    /// Gives a folder that has these files of the commit, as a checkout of it would have them.
    pub(super) async fn check_out(&self, paths: &[u8]) -> Fallible<&Path> {
        printed(self.git(paths, &["checkout-index", "-z", "--stdin"])?).await?;
        Ok(&self.work_tree)
    }
}
