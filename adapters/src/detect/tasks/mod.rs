//! Task runners: what a task such as `make test` or `npm run lint` really starts.

mod files;
pub(super) mod scripts;
pub(super) mod tox;

use std::collections::BTreeMap;

use super::project::Project;
use super::repository::{Folder, is_among, join};
use super::shell::{command, is_literal};
use super::step::Step;
use super::unfit::is_unfit;

const MAX_DEPTH: usize = 12;
const MAX_STEPS: usize = 400;

/// Each runs a task as `RUNNER NAME`.
const RUNNERS: [&str; 4] = ["make", "just", "task", "poe"];
const TEST_TASKS: &str = "test tests test-unit unit-test unittest check";
/// `install` is missing, since it mostly copies the product to the system.
const SETUP_TASKS: &str = "deps install-deps dependencies setup bootstrap";
/// What any system has.
pub(super) const BASICS: &str = "echo printf true test [ set exit rm mkdir cp mv cat touch find \
    grep sed xargs sh bash git";

/// The scripts of each task, by its name. Each script starts in the runner's folder.
type Tasks = BTreeMap<String, Vec<String>>;

/// Follows each step that calls a task with the steps of that task.
pub(super) fn expand(root: Folder, steps: Vec<Step>) -> Vec<Step> {
    let mut waiting = Vec::from_iter(steps.into_iter().rev().map(|step| (step, 0)));
    let (mut expanded, mut known) = (Vec::new(), BTreeMap::new());
    while let Some((mut step, depth)) = waiting.pop().filter(|_| expanded.len() < MAX_STEPS) {
        let options = match step.program() {
            "make" => "-C --directory",
            "npm" => "--prefix",
            "pnpm" => "-C --dir",
            "yarn" | "bun" => "--cwd",
            _ => "",
        };
        if let Some(folder) = step.values(options).first().map(|it| (*it).to_owned()) {
            step.enter(&folder);
            step.words.retain(|word| *word != folder);
        }
        let called = called_by(root.at(&step.folder), &step, &mut known);
        step.is_call = called.is_some();
        if depth < MAX_DEPTH {
            let inner = called.unwrap_or_default().into_iter().take(MAX_STEPS).rev();
            waiting.extend(inner.map(|step| (step, depth + 1)));
        }
        expanded.push(step);
    }
    expanded
}

/// `known` keeps the tasks that have been read, by folder and runner.
fn called_by(
    folder: Folder,
    step: &Step,
    known: &mut BTreeMap<(String, &'static str), Tasks>,
) -> Option<Vec<Step>> {
    let (runner, names) = match step.program() {
        "tox" => return Some(tox::test_steps(folder, step)),
        program => match RUNNERS.into_iter().find(|runner| *runner == program) {
            Some(runner) => (runner, step.operands().map(String::from).collect()),
            None => match scripts::named_by(step) {
                Some(names) => ("npm", names),
                None => return shell_script(folder, step),
            },
        },
    };
    let tasks = known.entry((folder.path.into(), runner));
    let tasks = tasks.or_insert_with(|| files::tasks_of(folder, runner));
    let called = names.iter().take(MAX_DEPTH).flat_map(|name| scripts::matching(tasks, name));
    let called = Vec::from_iter(called);
    if runner == "npm" && called.is_empty() {
        return scripts::binary_run_by(step).map(|step| vec![step]);
    }
    let steps = match runner == "npm" && !is_among(step.program(), scripts::MANAGERS) {
        // A script that a tool such as `run-s` starts gets a step that names it.
        true => called.iter().map(|name| step.with(&["npm", "run", name])).collect(),
        false => {
            let scripts = called.iter().flat_map(|name| &tasks[*name]);
            scripts.flat_map(|script| step.script(script)).take(MAX_STEPS).collect()
        }
    };
    (!called.is_empty()).then_some(steps)
}

fn shell_script(folder: Folder, step: &Step) -> Option<Vec<Step>> {
    let path = step.words.iter().take(3).find(|word| word.contains('/'))?;
    let is_script = join("", path)?.starts_with("script")
        && (is_among(step.program(), "sh bash") || path.ends_with(step.program()));
    Some(folder.text(path)).filter(|text| is_script && !text.is_empty()).map(|it| step.script(it))
}

/// A task of the folder's own runner.
pub(super) struct Task {
    pub(super) command: String,
    pub(super) steps: Vec<Step>,
}

impl Task {
    /// Those that exist, of these names.
    pub(super) fn named(folder: Folder, names: &str) -> Vec<Self> {
        let calls = names.split_whitespace().flat_map(|name| RUNNERS.map(|runner| [runner, name]));
        let tasks = calls.map(|[runner, name]| Self {
            command: command(runner, [name]),
            steps: expand(folder, vec![Step::in_folder(folder.path).with(&[runner, name])]),
        });
        tasks.filter(|task| task.steps.first().is_some_and(|call| call.is_call)).collect()
    }

    pub(super) fn for_tests(folder: Folder) -> Vec<Self> {
        Self::named(folder, TEST_TASKS)
    }

    fn is_fit(&self) -> bool {
        self.steps.iter().any(|step| !step.is_call) && !self.steps.iter().any(is_unfit)
    }

    /// Whether it can stand in for an ecosystem's own command. It must start nothing but what the
    /// set-up `provides`, and install nothing.
    pub(super) fn needs_only(&self, folder: Folder, provides: impl Fn(&str) -> bool) -> bool {
        let is_there = |step: &Step| {
            let first = step.words.first().map_or("", String::as_str);
            let is_runner = RUNNERS.contains(&first) && step.is_call && folder.is_installed(first);
            let is_provided = [first, step.program()].into_iter().all(&provides);
            step.words.iter().all(|word| is_literal(word) && word != "install")
                && (is_runner || is_provided || is_among(first, BASICS))
        };
        self.is_fit() && self.steps.iter().all(is_there)
    }
}

/// For a repository in which no ecosystem's rules find tests.
pub(super) fn project(root: Folder) -> Option<Project> {
    let first = |names| {
        let fit = Task::named(root, names).into_iter().filter(Task::is_fit);
        let is_missing =
            |task: &Task| !task.steps.first().is_some_and(|it| root.is_installed(it.program()));
        fit.min_by_key(is_missing).map(|task| task.command)
    };
    let tests = Vec::from_iter(first(TEST_TASKS));
    // Where there is nothing to test, a change must at least compile.
    let build = Vec::from_iter(first("all build").filter(|_| tests.is_empty()));
    let setup = Vec::from_iter(first(SETUP_TASKS));
    Some(Project { setup, build, tests, ..Project::at(root) }).filter(Project::has_checks)
}
