//! Names the cases in pytest's JUnit XML as our plug-in would have named them.
//!
//! A command that sets `PYTHONPATH` hides the plug-in, and then this XML is all that there is.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::junit::Case;
use crate::report::{Outcome, Results};

const MAX_NAMESAKES: usize = 200;

/// The tree's Python files, by the name of the module.
pub(crate) struct Modules(BTreeMap<String, Vec<PathBuf>>);

impl Modules {
    pub(crate) fn new(files: Vec<PathBuf>) -> Self {
        let mut modules = BTreeMap::<String, Vec<PathBuf>>::new();
        for file in files {
            let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let namesakes = modules.entry(name).or_default();
            namesakes.extend((namesakes.len() < MAX_NAMESAKES).then_some(file));
        }
        Self(modules)
    }

    /// `near` is a path in the tree that is close to where pytest ran.
    pub(crate) fn add(&self, case: &Case, near: &Path, results: &mut Results) {
        // pytest writes a module that it could not collect as a case with no class.
        if case.class.is_empty() {
            if case.outcome == Outcome::Failed {
                let file = self.split(&case.name, near).map_or(case.name.clone(), |it| it.0);
                results.add_error(&format!("{file}\n{}", case.output));
            }
            return;
        }
        let (suite, mut names) =
            self.split(&case.class, near).unwrap_or_else(|| (case.class.clone(), Vec::new()));
        names.push(&case.name);
        results.add(&suite, &names.join("::"), case.outcome, &case.output);
    }

    /// Splits `tests.test_totals.Totals` into its file and its classes. The XML does not say from
    /// which folder the name counts, so the nearest file that fits is taken.
    fn split<'a>(&self, dotted: &'a str, near: &Path) -> Option<(String, Vec<&'a str>)> {
        let parts = Vec::from_iter(dotted.split('.'));
        (1..=parts.len()).rev().find_map(|count| {
            let (module, classes) = parts.split_at_checked(count)?;
            let files = self.0.get(*module.last()?)?;
            let end = module.join("/") + ".py";
            let file = files.iter().filter(|file| file.ends_with(&end)).min_by_key(|file| {
                let shared = file.iter().zip(near).take_while(|(a, b)| a == b).count();
                (std::cmp::Reverse(shared), file.iter().count())
            })?;
            Some((file.to_string_lossy().into_owned(), classes.to_vec()))
        })
    }
}
