//! Rust, with Cargo.

use itertools::chain;

use super::ci::Ci;
use super::project::{Project, Reach};
use super::repository::{Folder, entries, is_among};
use super::shell::command;
use super::step::Step;
use super::tasks::Task;

/// With one of these, a command tests only a part, or for another machine.
const PARTIAL: &str = "-p --package --manifest-path --target --doc --test --bin --example \
    --examples --benches --no-default-features --no-run --ignored -Z";

/// A sandbox cannot download the toolchain that a repository pins.
const PINNED_OR_DEFAULT: &str = "{ RUSTUP_AUTO_INSTALL=0 cargo -V || \
    export RUSTUP_TOOLCHAIN=$(rustup default | cut -d' ' -f1); } && ";

pub(super) fn project(folder: Folder, ci: &Ci) -> Option<Project> {
    let manifest = folder.toml("Cargo.toml");
    manifest.get("package").or(manifest.get("workspace"))?;
    let tasks = Task::for_tests(folder);
    let of_tasks = tasks.iter().flat_map(|task| &task.steps).filter(|it| it.folder == folder.path);
    let usual = chain!(ci.steps_in(folder), of_tasks).filter(|step| is_whole_test(step));
    let usual = usual.min_by_key(|step| !step.has("--workspace --all"));
    // A Python extension is tested from Python, and mostly cannot be linked by itself.
    if usual.is_none() && manifest["dependencies"].get("pyo3").is_some() {
        return None;
    }

    let mut options = Vec::from_iter(folder.has("Cargo.lock").then_some("--locked"));
    // Applications often ask for the newest Rust and build with an older one. Without a lock file,
    // that version also chooses the dependencies, so there it stays in force.
    let packages = [&manifest["package"], &manifest["workspace"]["package"]];
    if folder.has("Cargo.lock") && packages.iter().any(|it| it.get("rust-version").is_some()) {
        options.push("--ignore-rust-version");
    }
    let is_workspace = manifest.get("workspace").is_some();
    match usual {
        Some(step) => {
            let needs_nightly = entries(&manifest["features"])
                .any(|(name, _)| name.contains("nightly") || name.contains("unstable"));
            if step.has("--workspace --all") {
                options.push("--workspace");
                options.extend(step.values("--exclude").iter().flat_map(|it| ["--exclude", *it]));
            }
            options
                .extend((step.has("--all-features") && !needs_nightly).then_some("--all-features"));
            let features = step.values("--features -F").into_iter();
            let features = features.filter(|it| !it.contains("nightly"));
            options.extend(features.flat_map(|it| ["--features", it]));
        }
        None if is_workspace && manifest["workspace"].get("default-members").is_none() => {
            options.push("--workspace");
        }
        None => {}
    }

    let pin = |at: Folder| at.first_of("rust-toolchain.toml rust-toolchain").is_some();
    let is_pinned = (pin(folder) || pin(folder.at(""))) && folder.is_installed("rustup");
    let cargo = format!("{}cargo", if is_pinned { PINNED_OR_DEFAULT } else { "" });
    let test = command(&format!("{cargo} test"), options);
    // Clippy is left out, since each new version of it finds fault with code that passed before.
    let formats = ci.steps_in(folder).any(|step| step.runs("cargo", "fmt") && step.has("--check"));
    let formats = formats && !is_pinned && folder.is_installed("cargo-fmt");
    Some(Project {
        setup: vec![format!("{test} --no-run")],
        tests: vec![test],
        lints: Vec::from_iter(formats.then(|| "cargo fmt --all --check".into())),
        reach: Reach::All,
        ..Project::at(folder)
    })
}

fn is_whole_test(step: &Step) -> bool {
    let subcommand = step.operands().next().unwrap_or_default();
    step.program() == "cargo" && is_among(subcommand, "test nextest llvm-cov") && !step.has(PARTIAL)
}
