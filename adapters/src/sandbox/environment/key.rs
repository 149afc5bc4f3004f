//! What decides a set-up's result, apart from the repository's files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use secrecy::ExposeSecret;
use tollgate_events::Digest;

use crate::sandbox::toolchain::{Toolchain, locate};
use crate::sandbox::{Execution, Grants, Isolation};

/// Packages are installed for one version of these, whichever command starts them.
const RUNTIMES: [&str; 5] = ["node", "python3", "rustc", "go", "java"];

impl Execution {
    pub(super) fn environment_key(&self, is_for_checks: bool) -> String {
        let Grants { env, files, read_only, caches, hosts, .. } = &self.grants;
        let env =
            BTreeMap::from_iter(env.iter().map(|(name, value)| (name, value.expose_secret())));
        // What the set-up makes from a file that is only for the checks is only for them too.
        let files = files.iter().filter(|(place, _)| is_for_checks || place.starts_with("~/"));
        let files = Vec::from_iter(files.map(|(place, path)| (place, fs::read(path).ok())));
        let names = self.recipe.programs().map(|name| name.to_string_lossy().into_owned());
        let programs =
            BTreeSet::from_iter(names.chain(RUNTIMES.map(String::from)).filter_map(|name| {
                let path = locate(&name)?.canonicalize().ok()?;
                Some((path.metadata().ok()?.modified().ok()?, path))
            }));
        let commands = (env!("CARGO_PKG_VERSION"), &self.repo, &self.recipe.setup.commands);
        let switches = (self.grants.public_registries, self.grants.install_scripts);
        let tools = (programs, Toolchain::inventory());
        let all = (commands, env, files, read_only, caches, hosts, switches, tools);
        Digest::of(&format!("{all:?}")).short()
    }

    /// A stranger's code must not get the team's secrets just because a step reads it.
    pub(in crate::sandbox) fn may_run_its_files(&self) -> bool {
        let is_isolated = self.sandbox.0.isolation == Isolation::Bubblewrap;
        !self.recipe.is_of_a_pull || (is_isolated && !self.passes_secrets())
    }

    fn passes_secrets(&self) -> bool {
        let mut values = self.grants.env.values().map(|value| value.expose_secret());
        values.any(|value| self.redact(value) != value) || !self.grants.files.is_empty()
    }
}
