//! Which of the tests that plans and runners name are in some changed files.

use tollgate_events::proof::{TestFile, TestName};
use tollgate_workflows::delivery::{has_identifier, own_name};

use crate::test_code::is_empty_test;
use crate::workspace::FileVersions;

#[derive(Default)]
pub(super) struct TestTexts<'a>(Vec<Texts<'a>>);

struct Texts<'a> {
    path: &'a str,
    before: &'a str,
    after: &'a str,
}

impl<'a> TestTexts<'a> {
    pub(super) fn planned(files: &'a [TestFile]) -> Self {
        let text = |side: &'a Option<String>| side.as_deref().unwrap_or_default();
        Self(
            files
                .iter()
                .map(|it| Texts {
                    path: &it.path,
                    before: text(&it.before),
                    after: text(&it.after),
                })
                .collect(),
        )
    }

    pub(super) fn changed(files: &'a [FileVersions]) -> Self {
        Self(
            files
                .iter()
                .map(|it| Texts { path: &it.path, before: it.old.text(), after: it.new.text() })
                .collect(),
        )
    }

    /// The file as it was.
    pub(super) fn old(file: &'a FileVersions) -> Self {
        Self(vec![Texts { path: &file.path, before: "", after: file.old.text() }])
    }

    /// By the name that a plan or a runner gives it.
    pub(super) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|it| it.path == name || has_identifier(it.after, own_name(name)))
    }

    /// Whether the test is new.
    pub(super) fn adds(&self, name: &str) -> bool {
        self.has(name) && !self.0.iter().any(|it| has_identifier(it.before, own_name(name)))
    }

    pub(super) fn is_empty_test(&self, name: &str) -> bool {
        self.0.iter().any(|it| is_empty_test(it.after, own_name(name)))
    }

    /// A test whose name is made as it runs is known by its file.
    pub(super) fn holds(&self, test: &TestName) -> bool {
        let is_a_file = test.suite.rsplit_once('/').is_some_and(|(_, name)| name.contains('.'));
        match is_a_file {
            true => self.0.iter().any(|it| it.path.ends_with(&test.suite)),
            false => self.has(&test.name),
        }
    }

    /// Compilers give a path from their own folder, so the file's name has to do.
    pub(super) fn is_named_in(&self, error: &str) -> bool {
        self.0.iter().filter_map(|it| it.path.rsplit('/').next()).any(|name| error.contains(name))
    }
}
