//! JavaScript and TypeScript, with npm, pnpm, Yarn or Bun.

mod build;
mod checks;
mod manager;
mod package;
mod workspace;

use itertools::chain;

use super::ci::Ci;
use super::project::{Project, Reach};
use super::repository::Folder;
use manager::Manager;
use package::Package;
use workspace::Workspace;

pub(super) fn project(folder: Folder, ci: &Ci) -> Option<Project> {
    // If it is no JSON, the set-up fails and says where.
    let manifest = folder.has("package.json").then(|| folder.json("package.json"))?;
    let steps = Vec::from_iter(ci.steps_in(folder));
    let manager = Manager::of(folder, &manifest, &steps);
    let root = Package { folder, manifest, manager: manager.name() };
    let jobs = ci.jobs_in(folder).collect();
    let it = Workspace { members: root.members(), root, manager, jobs };

    let test_scripts = it.test_scripts();
    let mut tests = match test_scripts.is_empty() {
        true => it.run_in_members("test"),
        false => test_scripts.iter().map(|script| it.run(script)).collect(),
    };
    if tests.is_empty() && !it.root.has_script("test") {
        tests.extend(it.manager.own_test_runner(folder));
    }
    let covered = test_scripts.iter().flat_map(|name| [name.clone(), format!("pre{name}")]);
    let covered = Vec::from_iter(covered.flat_map(|name| it.root.scripts_in(&name)));
    let lints = it.lint_scripts(&covered);
    let build = match covered.iter().any(|name| name == "build") {
        true => Vec::new(),
        false => it.build(&[test_scripts, lints.clone()].concat(), !tests.is_empty()),
    };
    let project = Project {
        bootstrap: it.manager.bootstrap(),
        setup: chain!(it.manager.install(folder, &steps), it.patch()).collect(),
        build,
        tests,
        lints: lints.iter().map(|script| it.run(script)).collect(),
        reach: if it.members.is_empty() { Reach::AllIfTested } else { Reach::All },
        ..Project::at(folder)
    };
    Some(project.without_proxy_if_tested(folder))
}
