//! Commits that are never pushed: one commit's code with another's tests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::chain;
use tollgate_events::proof::TestFile;
use tollgate_workflows::delivery::Paths;
use tollgate_workflows::effect::Fallible;

use super::OpenWorktree;
use super::run::Run;
use super::store::{answer, line, listing, printed};
use super::tracked::{Difference, Object, Renames};
use super::work_tree::WorkTree;
use crate::test_code::{Examples, bind, count_changes, graft, may_hold_tests};

/// A larger file is handled as a whole, like one that is not text.
pub(super) const MAX_TEXT_BYTES: usize = 1 << 20;
/// Of a larger change, the other files are not read.
const MAX_READ_FILES: usize = 500;

/// What each path is to have. `None` removes it.
pub(super) type Edits = BTreeMap<PathBuf, Option<Object>>;

/// One file in two commits.
pub(crate) struct FileVersions {
    pub(crate) path: String,
    pub(crate) old: Version,
    pub(crate) new: Version,
    pub(super) is_executable: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Version {
    Absent,
    Text(String),
    NotText,
}

/// What becomes of the tests in a source file that only the code's commit has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unpaired {
    Keep,
    Remove,
}

/// The commits that show what a change's tests are worth.
pub(crate) struct Mixtures {
    /// The base's code with the change's tests.
    pub(crate) without_change: String,
    /// The change's code with the base's tests.
    pub(crate) with_old_tests: String,
    /// The same with the approved tests too, if there are any and that is not the change itself.
    pub(crate) with_approved_tests: Option<String>,
    /// From the base to `without_change`.
    pub(crate) tests: Vec<FileVersions>,
    /// From `without_change` to the change.
    pub(crate) code: Vec<FileVersions>,
    /// From `with_old_tests` to the change.
    pub(crate) edited: Vec<FileVersions>,
}

impl Version {
    pub(crate) fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    fn is(&self, text: &Option<String>) -> bool {
        *self == text.clone().map_or(Self::Absent, Self::Text)
    }
}

impl OpenWorktree {
    pub(crate) async fn mixtures(
        &self,
        commit: &str,
        test_files: &Paths,
        approved: &[TestFile],
    ) -> Fallible<Mixtures> {
        let run = Run::enter(&self.dirs).await?;
        let base = run.fork_of(commit).await?;
        let without_change = run.mix(&base, commit, test_files, Unpaired::Keep).await?;
        let with_old_tests = run.mix(commit, &base, test_files, Unpaired::Remove).await?;
        let mut with_approved_tests = None;
        if !approved.is_empty() {
            let tests = run.with_tests(&base, approved, Some(commit)).await?;
            with_approved_tests =
                Some(run.mix(commit, &tests, test_files, Unpaired::Remove).await?);
        }
        Ok(Mixtures {
            tests: run.versions(&base, &without_change).await?,
            code: run.versions(&without_change, commit).await?,
            edited: run.versions(&with_old_tests, commit).await?,
            without_change,
            with_old_tests,
            with_approved_tests: with_approved_tests.filter(|it| it != commit),
        })
    }

    /// The files from which `to` has only taken tests away, if it leaves the code as `from` has it or
    /// removes them whole. A worktree that was rebuilt since has no `from`.
    pub(crate) async fn shrunk_tests(
        &self,
        from: &str,
        to: &str,
        test_files: &Paths,
    ) -> Fallible<Vec<String>> {
        let run = Run::enter(&self.dirs).await?;
        if !run.store.has_commit(from).await? {
            return Ok(Vec::new());
        }
        let with_tests = run.mix(from, to, test_files, Unpaired::Keep).await?;
        let keeps_code = run.store.tree_of(&with_tests).await? == run.store.tree_of(to).await?;
        let tests = run.versions(from, &with_tests).await?;
        let counts = || tests.iter().map(|it| (it, count_changes(it.old.text(), it.new.text())));
        let adds_any = counts().any(|(_, (added, _))| added > 0);
        let shrunk = counts().filter(|(it, (_, removed))| {
            !adds_any && *removed > 0 && (keeps_code || it.new == Version::Absent)
        });
        Ok(shrunk.map(|(it, _)| self.secrets.redact(&it.path)).collect())
    }

    /// Gives the base, and the base with these tests.
    pub(crate) async fn base_with(&self, tests: &[TestFile]) -> Fallible<(String, String)> {
        let run = Run::enter(&self.dirs).await?;
        let base = run.fork_of(&run.state.head).await?;
        let with_tests = run.with_tests(&base, tests, None).await?;
        Ok((base, with_tests))
    }

    pub(crate) fn base_commit(&self) -> Fallible<String> {
        Ok(self.state()?.base_commit)
    }

    /// Whether the commit has these words in a file, or a file of this path.
    pub(crate) async fn mentions(&self, commit: &str, words: &str) -> Fallible<bool> {
        let run = Run::enter(&self.dirs).await?;
        let grep = ["grep", "--quiet", "--fixed-strings", "--word-regexp", "-e", words, commit];
        Ok(run.object_at(commit, words).await?.is_some()
            || answer(run.store.git(&grep)?).await?.is_some())
    }
}

impl Run {
    /// `tests` may be a git tree.
    pub(super) async fn mix(
        &self,
        code: &str,
        tests: &str,
        test_files: &Paths,
        unpaired: Unpaired,
    ) -> Fallible<String> {
        let mut edits = Edits::new();
        let differences = self.store.differences(code, tests, Renames::Find).await?;
        let paths = differences.iter().flat_map(|it| chain!([&it.path], &it.moved_from));
        let paths = Vec::from_iter(paths.cloned());
        let whole_tests = self.tests_among(paths, test_files).await?;
        let is_test = |path: &Path| whole_tests.contains(path);
        for Difference { path, moved_from, old, new } in differences {
            let own_path = moved_from.unwrap_or(path.clone());
            if is_test(&own_path) {
                edits.entry(own_path.clone()).or_insert(None);
            }
            if is_test(&path) {
                edits.insert(path, new);
                continue;
            }
            let name = own_path.to_string_lossy();
            let is_wanted = may_hold_tests(&name)
                && !is_test(&own_path)
                && (new.is_some() || unpaired == Unpaired::Remove);
            let Some(old) = old.filter(|_| is_wanted) else { continue };
            let (own, other) = (self.version(Some(&old)).await?, self.version(new.as_ref()).await?);
            let grafted = graft(&name, own.text(), other.text(), Examples::Count);
            if own != Version::NotText && other != Version::NotText && grafted != own.text() {
                edits.insert(own_path, Some(self.write_blob(&grafted, &old.mode).await?));
            }
        }
        self.edited(code, edits).await
    }

    /// `head` has its say on a file that the base, or a person on the branch, has changed since the
    /// tests were approved.
    pub(super) async fn with_tests(
        &self,
        base: &str,
        tests: &[TestFile],
        head: Option<&str>,
    ) -> Fallible<String> {
        let mut edits = Edits::new();
        for file in tests {
            let on_base = self.object_at(base, &file.path).await?;
            let present = self.version(on_base.as_ref()).await?;
            let has_moved = !present.is(&file.before);
            let text = match (&file.after, &present) {
                (Some(after), Version::Text(now)) if has_moved => Some(
                    self.merge_text(file.before.as_deref().unwrap_or_default(), after, now).await?,
                ),
                (after, _) => after.clone(),
            };
            let mut object = match &text {
                Some(text) => Some(self.write_blob(text, mode_of(file)).await?),
                None => None,
            };
            if let Some(head) = head {
                let on_head = self.object_at(head, &file.path).await?;
                if has_moved || !holds(&self.version(on_head.as_ref()).await?, file) {
                    object = on_head;
                }
            }
            edits.insert(file.path.clone().into(), object);
        }
        self.edited(base, edits).await
    }

    pub(super) async fn versions(&self, from: &str, to: &str) -> Fallible<Vec<FileVersions>> {
        let mut all = Vec::new();
        for it in self.store.differences(from, to, Renames::Ignore).await? {
            let unread =
                |it: &Option<Object>| it.as_ref().map_or(Version::Absent, |_| Version::NotText);
            let (old, new) = match all.len() < MAX_READ_FILES {
                true => {
                    (self.version(it.old.as_ref()).await?, self.version(it.new.as_ref()).await?)
                }
                false => (unread(&it.old), unread(&it.new)),
            };
            let is_executable = it.new.is_some_and(|it| it.mode == "100755");
            all.push(FileVersions {
                path: it.path.to_string_lossy().into(),
                old,
                new,
                is_executable,
            });
        }
        Ok(all)
    }

    pub(super) async fn version(&self, object: Option<&Object>) -> Fallible<Version> {
        let Some(object) = object else { return Ok(Version::Absent) };
        if !object.is_file() {
            return Ok(Version::NotText);
        }
        let bytes = printed(self.store.git(&["cat-file", "blob", &object.id])?).await?;
        let text = String::from_utf8(bytes).ok();
        let text = text.filter(|text| text.len() <= MAX_TEXT_BYTES && !text.contains('\0'));
        Ok(text.map_or(Version::NotText, Version::Text))
    }

    pub(super) async fn object_at(&self, source: &str, path: &str) -> Fallible<Option<Object>> {
        let list = self.store.git(&["--literal-pathspecs", "ls-tree", source, "--", path])?;
        // Git refuses a path that leads out of the repository, where there is nothing to find.
        let listed = String::from_utf8_lossy(&list.output().await?.stdout).into_owned();
        let mut fields = listed.split_whitespace();
        let found = fields.next().zip(fields.nth(1));
        Ok(found.map(|(mode, id)| Object { mode: mode.into(), id: id.into() }))
    }

    pub(super) async fn write_blob(&self, text: &str, mode: &str) -> Fallible<Object> {
        let write = ["hash-object", "-w", "--no-filters", "--stdin"];
        let id = line(self.store.git_reading(text.as_bytes(), &write)?).await?;
        Ok(Object { mode: mode.into(), id })
    }

    /// A commit with the files of `source`, which may be a git tree, after the edits. With none, it
    /// is `source` itself.
    pub(super) async fn edited(&self, source: &str, edits: Edits) -> Fallible<String> {
        if edits.is_empty() {
            return Ok(source.into());
        }
        let folder = self.store.temporary_folder()?;
        let index = WorkTree::new(self, folder.path(), folder.path());
        printed(index.git(b"", &["read-tree", source])?).await?;
        let removed = edits.iter().filter(|(_, object)| object.is_none()).map(|(path, _)| path);
        index.remove_entries(&listing(removed)).await?;
        let set = edits.into_iter().filter_map(|(path, object)| Some((path, object?)));
        index.set_entries(&set.collect()).await?;
        let tree = line(index.git(b"", &["write-tree"])?).await?;
        match tree == self.store.tree_of(source).await? {
            true => Ok(source.into()),
            false => self.commit_on(&self.state.head, &tree, "Tests apart from their code").await,
        }
    }
}

pub(super) fn mode_of(file: &TestFile) -> &'static str {
    if file.is_executable { "100755" } else { "100644" }
}

/// The text that has the file's approved tests again, if this version lacks some.
pub(super) fn restored(version: &Version, file: &TestFile) -> Option<String> {
    let (before, after) = (file.before.as_deref().unwrap_or_default(), file.after.as_ref()?);
    match version {
        Version::Text(text) => Some(bind(before, after, text)).filter(|bound| bound != text),
        Version::Absent | Version::NotText => Some(after.clone()),
    }
}

fn holds(version: &Version, file: &TestFile) -> bool {
    restored(version, file).is_none()
}
