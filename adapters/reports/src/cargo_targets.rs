//! Names Cargo's test binaries after their package and target, in the way that nextest does.
//!
//! `cargo test` prints only a path such as `tests/api.rs`, which many packages of one workspace
//! can have. The shim therefore saves Cargo's JSON messages, which tie a binary to its package.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::text::{groups, pattern};

const MAX_TARGETS: usize = 10_000;
const MAX_MESSAGE_BYTES: usize = 64 << 10;

#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    target: Target,
    executable: String,
}

#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
    name: String,
}

/// The suite of each binary, by the binary's file name.
#[derive(Default)]
pub(crate) struct CargoTargets(BTreeMap<String, String>);

impl CargoTargets {
    pub(crate) fn read(&mut self, messages: &str) {
        let lines = messages.lines().filter(|line| line.len() <= MAX_MESSAGE_BYTES);
        let artifacts = lines.filter_map(|line| serde_json::from_str::<Artifact>(line).ok());
        for Artifact { package_id, target, executable } in
            artifacts.take(MAX_TARGETS.saturating_sub(self.0.len()))
        {
            let (Some(package), name) = (package(&package_id), target.name) else { continue };
            let suite = match target.kind.first().map(String::as_str) {
                Some("test") => format!("{package}::{name}"),
                Some(kind @ ("bin" | "bench" | "example")) => format!("{package}::{kind}/{name}"),
                Some(_) | None => package.into(),
            };
            self.0.extend(executable.rsplit('/').next().map(|file| (file.into(), suite)));
        }
    }

    /// A binary that the shim did not see is named after its target alone.
    pub(crate) fn suite(&self, binary: &str) -> String {
        let without_hash = || pattern!("-[0-9a-f]{16}$").replace(binary, "").into_owned();
        self.0.get(binary).cloned().unwrap_or_else(without_hash)
    }
}

/// The id is `URL#shop@1.0.0`, or `URL/shop#1.0.0`, or before Cargo 1.77 `shop 1.0.0 (URL)`.
fn package(id: &str) -> Option<&str> {
    [pattern!(r"^(\S+) \d\S* \("), pattern!("#([^#@]+)@[^#]*$"), pattern!("([^/]+)#[^#]*$")]
        .into_iter()
        .find_map(|pattern| groups(pattern, id).map(|[name]| name))
}
