//! Python, with uv, Poetry or pip. Each of them fills `.venv` in the project's folder.

mod checks;
mod install;
mod manifest;
mod needs;

use itertools::chain;

use super::ci::Ci;
use super::project::Project;
use super::repository::{Folder, is_among};
use super::step::Step;
use super::tasks::{Task, tox};
use install::Installation;
use manifest::Manifest;
use needs::Needs;

const MANIFESTS: &str = "pyproject.toml setup.py setup.cfg requirements.txt Pipfile manage.py";
/// Tasks and tests start the environment's programs by their names.
const ACTIVATE: &str = ". .venv/bin/activate";

pub(super) fn project(folder: Folder, ci: &Ci) -> Option<Project> {
    folder.first_of(MANIFESTS)?;
    folder.files().find(|file| file.ends_with(".py"))?;
    let manifest = Manifest::read(folder);
    let tasks = Task::for_tests(folder);
    let of_tox = tox::test_steps(folder, &Step::in_folder(folder.path));
    let of_tasks =
        tasks.iter().map(|task| task.steps.iter().filter(|it| it.folder == folder.path).collect());
    let mut ways = chain!(ci.jobs_in(folder), [of_tox.iter().collect()], of_tasks);
    let job: Vec<&Step> = ways
        .find(|steps: &Vec<&Step>| steps.iter().any(|it| checks::is_test(it)))
        .unwrap_or_default();
    let usual = job.iter().copied().find(|step| checks::is_test(step));

    let of_ci = Vec::from_iter(ci.steps_in(folder));
    let needs = match job.is_empty() {
        true => Needs::of(&manifest, &Vec::from_iter(&of_tox)),
        false => Needs::of(&manifest, &job),
    };
    let mut installation = Installation::of(&manifest, needs, &of_ci);
    let task = tasks.iter().find(|task| knows_better(task, folder, &installation));
    let tests = match task {
        Some(task) => Some(task.command.clone()),
        None if usual.is_some() || !checks::test_files(&manifest).is_empty() => {
            let (command, packages) = checks::tests(&manifest, &installation, usual);
            installation.add(&packages);
            Some(command)
        }
        None => None,
    };
    let lints = checks::lints(&manifest, &installation, &of_ci, &job);
    let activated = |command: String| format!("{ACTIVATE} && {command}");
    let project = Project {
        bootstrap: installation.bootstrap,
        setup: installation.commands,
        tests: tests.into_iter().map(activated).collect(),
        lints: lints.into_iter().map(activated).collect(),
        ..Project::at(folder)
    };
    Some(project.without_proxy_if_tested(folder))
}

/// Whether a task runs the tests with scripts of the project's own, or prepares them with those.
fn knows_better(task: &Task, folder: Folder, installation: &Installation) -> bool {
    let is_script = |program: &str| program.ends_with(".py") && program != "setup.py";
    let provides = |program: &str| {
        is_among(program, "python python3 unittest")
            || is_script(program)
            || installation.has(program)
    };
    task.needs_only(folder, provides)
        && task.steps.iter().any(|step| is_script(step.program()) && !checks::is_test(step))
        && task.steps.iter().any(|step| step.program().contains("test"))
}
