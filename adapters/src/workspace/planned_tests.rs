//! A plan's tests in a run's tree: taking them from the agent, and keeping them as they were approved.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use tollgate_events::proof::TestFile;
use tollgate_workflows::delivery::Paths;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::markdown::visible;
use tollgate_workflows::{Text, text};

use super::mixture::{Edits, FileVersions, MAX_TEXT_BYTES, Unpaired, Version, mode_of, restored};
use super::run::Run;
use super::{OpenWorktree, files};
use crate::test_code::unified_diff;

/// A person has to read them, and each prompt and record of the plan holds them.
const MAX_DIFF_CHARS: usize = 100_000;
const MAX_FILES: usize = 50;
const MAX_BYTES: usize = 4 << 20;

impl OpenWorktree {
    /// How the tree's tests differ from the base's, or why they cannot be put to a person.
    pub(crate) async fn written_tests(
        &self,
        test_files: &Paths,
    ) -> Fallible<Result<Vec<TestFile>, Text>> {
        let run = Run::enter(&self.dirs).await?;
        let (base, tree) = (run.fork_of(&run.state.head).await?, run.stage().await?.tree);
        let with_tests = run.mix(&base, &tree, test_files, Unpaired::Keep).await?;
        let all = run.versions(&base, &with_tests).await?;
        let too_long = || text!(tests_too_long, limit = MAX_DIFF_CHARS);
        let bytes: usize = all.iter().map(|it| it.old.text().len() + it.new.text().len()).sum();
        if all.len() > MAX_FILES || bytes > MAX_BYTES {
            return Ok(Err(too_long()));
        }
        let files: Result<Vec<_>, _> = all.into_iter().map(|it| self.test_file(it)).collect();
        Ok(files.and_then(|files| {
            let chars: usize = files.iter().map(|file| file.diff.chars().count()).sum();
            if chars > MAX_DIFF_CHARS { Err(too_long()) } else { Ok(files) }
        }))
    }

    fn test_file(
        &self,
        FileVersions { path, old, new, is_executable }: FileVersions,
    ) -> Result<TestFile, Text> {
        let shown = Text::code(self.secrets.redact(&path));
        if [&path, old.text(), new.text()].iter().any(|text| self.secrets.redact(text) != *text) {
            return Err(text!(tests_hold_secret, path = shown));
        }
        let diff = unified_diff(old.text(), new.text());
        let mut added = diff.split('\n').filter(|line| line.starts_with('+'));
        if added
            .any(|line| visible(line) != line.trim_end_matches('\r').replacen('\u{feff}', "", 1))
            || new.text().replace("\r\n", "").contains('\r') && !old.text().contains('\r')
        {
            return Err(text!(tests_hide_characters, path = shown));
        }
        let text = |version| match version {
            Version::Absent => Ok(None),
            Version::Text(text) => Ok(Some(text)),
            Version::NotText => {
                Err(text!(tests_not_text, path = &shown, limit = MAX_TEXT_BYTES >> 10))
            }
        };
        Ok(TestFile { before: text(old)?, after: text(new)?, path, is_executable, diff })
    }

    /// Discards all changes, and gives the branch's code these tests.
    pub(crate) async fn start_from_tests(
        &self,
        tests: &[TestFile],
        test_files: &Paths,
    ) -> Fallible<()> {
        let mut run = Run::enter(&self.dirs).await?;
        let mut source = run.state.head.clone();
        if !tests.is_empty() {
            let with_tests = run.with_tests(&run.fork_of(&source).await?, tests, None).await?;
            source = run.mix(&source, &with_tests, test_files, Unpaired::Keep).await?;
        }
        run.start_from(&source).await
    }

    /// Fails if the base has lost a file that the approved tests change, since they would bring all of it back.
    pub(crate) async fn check_test_files(&self, tests: &[TestFile]) -> Fallible<()> {
        let run = Run::enter(&self.dirs).await?;
        for file in tests.iter().filter(|it| it.before.is_some() && it.after.is_some()) {
            if run.object_at(&run.state.head, &file.path).await?.is_none() {
                return Err(Failure::permanent(text!(
                    workspace_test_file_gone,
                    file = Text::code(&file.path)
                )));
            }
        }
        Ok(())
    }

    /// Puts back what the agent has changed of the approved tests, and gives the paths. Once they
    /// are pushed, a file in which a person has changed them is that person's business.
    pub(crate) async fn restore_tests(
        &self,
        tests: &[TestFile],
        are_pushed: bool,
    ) -> Fallible<Vec<String>> {
        if tests.is_empty() {
            return Ok(Vec::new());
        }
        let run = Run::enter(&self.dirs).await?;
        let (tree, mut edits) = (run.stage().await?.tree, Edits::new());
        for file in tests {
            if are_pushed {
                let pushed = run.object_at(run.state.parent(), &file.path).await?;
                if restored(&run.version(pushed.as_ref()).await?, file).is_some() {
                    continue;
                }
            }
            let present = run.object_at(&tree, &file.path).await?;
            if let Some(text) = restored(&run.version(present.as_ref()).await?, file) {
                edits.insert(
                    file.path.clone().into(),
                    Some(run.write_blob(&text, mode_of(file)).await?),
                );
            }
        }
        let paths = BTreeSet::from_iter(edits.keys().cloned());
        run.restore(&run.edited(&tree, edits).await?, &paths).await?;
        Ok(paths.iter().map(|path| path.to_string_lossy().into()).collect())
    }

    /// Those of the paths that are files in the tree, and that the commit lacks since git ignores them.
    pub(crate) async fn ignored_among(&self, paths: &[String]) -> Fallible<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let run = Run::enter(&self.dirs).await?;
        let tracked = run.store.tracked(&run.state.head).await?;
        let is_installed =
            |path: &Path| path.ancestors().any(|it| run.state.installed.outputs.contains(it));
        let lacks = |path: &&String| {
            let path = Path::new(path);
            !tracked.has(path) && !is_installed(path) && !path.starts_with(super::NOTES)
        };
        let lacking = Vec::from_iter(paths.iter().filter(lacks).cloned());
        let find = move |tree: &Path| {
            Ok(lacking.into_iter().filter(|path| is_file_in(tree, path)).collect())
        };
        self.held.working(self.tree(), find).await
    }
}

/// A plan can name any path, also one that is too long for the file system.
fn is_file_in(tree: &Path, path: &str) -> bool {
    Path::new(path).components().all(|it| matches!(it, Component::Normal(name) if name != ".git"))
        && files::is_reached_by_folders(tree, path).unwrap_or(false)
        && matches!(files::metadata(&tree.join(path)), Ok(Some(it)) if it.is_file())
}
