//! Follows one run of one command, and joins what each source says of it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::cargo_targets::CargoTargets;
use crate::folder::Folder;
use crate::output::Output;
use crate::prelude::{self, CARGO_MESSAGES, PYTEST_JUNIT, RECORDS};
use crate::pytest_junit::Modules;
use crate::report::{Report, Results, TestId};
use crate::tree::Tree;
use crate::{junit, records};

/// A folder, as the host sees it and as the command sees it.
#[derive(Clone, Debug)]
pub struct Place {
    pub host: PathBuf,
    pub sandbox: PathBuf,
}

/// One run of one command. Dropping it also removes its folder.
pub struct Recorder {
    tree: Tree,
    tree_in_sandbox: PathBuf,
    folder: Folder,
    folder_in_sandbox: PathBuf,
    output: Output,
}

impl Recorder {
    /// `tree` is the checkout, and `folder` a folder of this run's own that does not exist yet.
    /// Its parent must be a real folder. This blocks while it notes the tree's XML files, so call
    /// it after the tree is ready and before the command starts.
    pub fn start(tree: Place, folder: Place) -> io::Result<Self> {
        let opened = Tree::open(&tree.host)?;
        fs::create_dir(&folder.host)?;
        let recorder = Self {
            tree: opened,
            tree_in_sandbox: tree.sandbox.clone(),
            folder: Folder::open(&folder.host)?,
            folder_in_sandbox: folder.sandbox,
            output: Output::default(),
        };
        prelude::install(&folder.host, &tree, recorder.tree.gradle_results())?;
        Ok(recorder)
    }

    /// The script for `sh -c` that runs `command` with reporting on.
    ///
    /// With a non-empty `focus` (ids from an earlier report of the same command), it runs only the
    /// suites or tests named where the runner allows, and may run more. A runner that then has no
    /// test to run does not fail for that.
    pub fn script(&self, command: &str, focus: &[TestId]) -> String {
        prelude::script(&self.folder_in_sandbox, command, focus)
    }

    /// Takes what the command prints, in arbitrary pieces.
    pub fn feed(&mut self, output: &[u8]) {
        self.output.feed(output);
    }

    /// Reads the reports, and removes the run's folder. This blocks.
    pub fn finish(mut self) -> Report {
        let (mut results, mut targets) = (Results::default(), CargoTargets::default());
        self.each_file(RECORDS, |_, text| records::read(text, &mut results));
        self.each_file(CARGO_MESSAGES, |_, text| targets.read(text));
        std::mem::take(&mut self.output).finish(&targets, &mut results);
        self.read_junit(&mut results);
        results.into_report()
    }

    fn read_junit(&mut self, results: &mut Results) {
        let has_own_results = results.has_tests();
        let modules = Modules::new(self.tree.python_files());
        let root = self.tree_in_sandbox.strip_prefix("/").unwrap_or(&self.tree_in_sandbox);
        let root = Path::new(PYTEST_JUNIT).join(root);
        self.each_file(PYTEST_JUNIT, |path, xml| {
            let near = path.strip_prefix(&root).unwrap_or(path);
            junit::each_case(xml, |case| modules.add(&case, near, results));
        });
        self.tree.each_written_xml(|path, xml| {
            junit::each_case(xml, |case| match &*case.producer {
                // These would repeat tests that we have already, under other ids.
                "jest tests" | "vitest tests" | "nextest-run" if has_own_results => {}
                "pytest" | "pytest tests" => modules.add(&case, path, results),
                _ => junit::add(&case, path, results),
            });
        });
    }

    fn each_file(&mut self, subfolder: &str, mut visit: impl FnMut(&Path, &str)) {
        for path in self.folder.list(|_| false, |path| path.starts_with(subfolder)) {
            self.folder.read(&path).inspect(|text| visit(&path, text));
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.folder.remove();
    }
}
