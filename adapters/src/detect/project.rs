//! What the rules propose for one folder.

use itertools::{Itertools, chain};

use super::repository::Folder;
use super::shell::quote_path;

const NO_PROXY: &str = "unset HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy";

/// Its commands run in its folder.
#[derive(Default)]
pub(super) struct Project {
    pub(super) folder: String,
    /// Installs a missing package manager. It runs in the root, and projects can share it.
    pub(super) bootstrap: Option<String>,
    pub(super) setup: Vec<String>,
    /// What the tests need built.
    pub(super) build: Vec<String>,
    pub(super) tests: Vec<String>,
    pub(super) lints: Vec<String>,
    pub(super) reach: Reach,
}

/// Which manifests of the same ecosystem in its subfolders are parts of a project.
#[derive(Default)]
pub(super) enum Reach {
    /// All, if it has tests. Otherwise the real projects may be those in the subfolders.
    #[default]
    AllIfTested,
    All,
    None,
}

impl Project {
    pub(super) fn at(folder: Folder) -> Self {
        Self { folder: folder.path.into(), ..Self::default() }
    }

    /// Tests of proxy support expect no proxy in their environment, and a sandbox sets one. This is
    /// only for ecosystems whose tests download nothing after the set-up.
    pub(super) fn without_proxy_if_tested(mut self, folder: Folder) -> Self {
        let is_about_proxies = |path: &str| {
            let path = path.to_lowercase();
            (path.contains("proxy") || path.contains("proxies"))
                && (path.contains("test") || path.contains("spec"))
        };
        if folder.files().any(is_about_proxies) {
            self.tests.iter_mut().for_each(|test| *test = format!("{NO_PROXY} && {test}"));
        }
        self
    }

    pub(super) fn has_tests(&self) -> bool {
        !self.tests.is_empty()
    }

    pub(super) fn has_checks(&self) -> bool {
        self.check_commands().next().is_some()
    }

    pub(super) fn covers(&self, folder: Folder) -> bool {
        folder.is_within(&self.folder)
            && match &self.reach {
                Reach::AllIfTested => self.has_tests(),
                Reach::All => true,
                Reach::None => false,
            }
    }

    pub(super) fn setup_commands(&self) -> impl Iterator<Item = String> {
        chain!(self.bootstrap.clone(), self.setup.iter().map(|it| self.in_its_folder(it)))
    }

    pub(super) fn check_commands(&self) -> impl Iterator<Item = String> {
        chain!(&self.build, &self.tests, &self.lints).map(|it| self.in_its_folder(it))
    }

    fn in_its_folder(&self, command: &str) -> String {
        let enter = (!self.folder.is_empty()).then(|| format!("cd {}", quote_path(&self.folder)));
        chain!(enter.as_deref(), [command]).join(" && ")
    }
}
