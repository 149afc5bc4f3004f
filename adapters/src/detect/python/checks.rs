//! A Python project's tests and linters. Of CI's options, only those that select something are kept.

use itertools::{Itertools, chain};

use super::install::Installation;
use super::manifest::Manifest;
use crate::detect::repository::{Folder, is_among, is_aside, relative, split};
use crate::detect::shell::{command, is_literal, quote};
use crate::detect::step::Step;
use crate::detect::unfit::is_unfit;

const MAX_IGNORED: usize = 10;
const PYTEST_FLAGS: &str = "--doctest-modules --benchmark-disable --benchmark-skip";
const PYTEST_OPTIONS: &str = "-m -k --ignore --deselect --ds --import-mode --asyncio-mode";
/// A path that follows one of these is not to be tested or linted.
const OPTIONS_WITH_PATHS: &str = "--cov --cov-config --ignore --deselect --rootdir --exclude -c \
    --config --config-file --extend-exclude --skip -s -t";

pub(super) fn is_test(step: &Step) -> bool {
    let is_runner = is_among(step.program(), "pytest py.test unittest runtests.py");
    (is_runner || step.runs("manage.py", "test") || step.runs("django", "test")) && !is_unfit(step)
}

/// Without those of the projects in its subfolders, unless they are members of its workspace.
pub(super) fn test_files<'a>(manifest: &Manifest<'a>) -> Vec<&'a str> {
    let folder = manifest.folder;
    let inner =
        chain!(folder.subfolders_with("pyproject.toml"), folder.subfolders_with("setup.py"));
    let inner = inner.filter(|_| manifest.tool("uv").get("workspace").is_none());
    let inner = Vec::from_iter(inner.filter_map(|it| relative(it.path, folder.path)));
    let is_test_file = |path: &&str| {
        let name = split(path).1;
        (is_collected(path) || is_among(name, "test.py tests.py"))
            && !inner.iter().any(|folder| relative(path, folder).is_some())
    };
    folder.files().filter(is_test_file).collect()
}

/// Whether pytest finds it by itself.
fn is_collected(path: &str) -> bool {
    (split(path).1.starts_with("test_") && path.ends_with(".py")) || path.ends_with("_test.py")
}

/// It names no files, so that a test which is added later runs too. By itself, pytest would collect
/// examples and inner projects, and miss a `tests.py`.
fn default_arguments<'a>(manifest: &Manifest<'a>) -> Vec<&'a str> {
    let files = test_files(manifest);
    let is_configured = |it: &&str| it.contains("testpaths") || it.contains("python_files");
    if settings(manifest.folder).iter().any(is_configured) {
        return Vec::new();
    }
    let top = |path: &'a str| path.split_once('/').map(|(top, _)| top);
    let is_own = |name: &str| {
        files.iter().any(|path| top(path) == Some(name))
            && (is_among(name, "tests test") || !is_aside(name))
    };
    let others = manifest.folder.files().filter(|path| is_collected(path)).filter_map(top);
    let others = others.filter(|name| !is_own(name) && !name.starts_with(['-', '.'])).unique();
    let mut arguments =
        Vec::from_iter(others.take(MAX_IGNORED).flat_map(|name| ["--ignore", name]));
    if files.iter().any(|path| split(path).1 == "tests.py") {
        arguments.extend(["-o", "python_files=test_*.py *_test.py tests.py"]);
    } else if !files.is_empty() && !files.iter().any(|path| is_collected(path)) {
        arguments.extend(["-o", "python_files=test_*.py *_test.py test.py"]);
    }
    arguments
}

/// Leaves out the tests that the project marks as needing the internet, which a sandbox lacks.
fn offline(folder: Folder) -> Vec<&'static str> {
    let lists = settings(folder).map(|file| file.split_once("markers").map_or("", |it| it.1));
    let lines =
        lists.iter().flat_map(|list| list.lines().take_while(|line| !line.starts_with('[')));
    let starts = lines.map(|line| line.trim_start_matches([' ', '\t', '=', '[', '"', '\'']));
    let markers = Vec::from_iter(starts.filter_map(|line| line.split([':', '"', '\'']).next()));
    let mut known = ["not network", "not internet", "not online", "not remote_data"].into_iter();
    let found =
        known.find(|it| markers.iter().any(|name| it.strip_prefix("not ") == Some(name.trim())));
    found.map_or(Vec::new(), |expression| vec!["-m", expression])
}

/// The files that may hold pytest's settings.
fn settings(folder: Folder<'_>) -> [&str; 4] {
    ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"].map(|name| folder.text(name))
}

/// `usual` is how the team runs them. Also gives the packages that the command needs.
pub(super) fn tests(
    manifest: &Manifest,
    installation: &Installation,
    usual: Option<&Step>,
) -> (String, Vec<&'static str>) {
    let folder = manifest.folder;
    let Some(step) = usual else {
        return match folder.has("manage.py") && !installation.has("pytest-django") {
            true => ("python manage.py test".into(), Vec::new()),
            // It runs tests that are written for unittest too.
            false => (
                command("python -m pytest", chain!(default_arguments(manifest), offline(folder))),
                for_pytest(folder),
            ),
        };
    };
    let variables = step.env.iter().filter(|(name, _)| *name != "UV_LOCKED");
    let python =
        chain!(variables.map(|(name, it)| format!("{name}={}", quote(it))), ["python".into()])
            .join(" ");
    let (program, arguments) = step.tool();
    if is_among(program, "pytest py.test") {
        // The launcher's `-m` is not pytest's.
        let own = step.with(&Vec::from_iter(arguments.iter().map(String::as_str)));
        let mut kept = Vec::from_iter(PYTEST_FLAGS.split_whitespace().filter(|it| own.has(it)));
        for option in PYTEST_OPTIONS.split_whitespace() {
            kept.extend(own.values(option).into_iter().flat_map(|value| [option, value]));
        }
        if !kept.contains(&"-m") {
            kept.extend(offline(folder));
        }
        kept.extend(paths_in(folder, arguments));
        return (command(&format!("{python} -m pytest"), kept), for_pytest(folder));
    }
    let start = match step.words.iter().find(|word| word.ends_with(".py") && folder.has(word)) {
        Some(script) if program.ends_with(".py") => vec![script.as_str()],
        _ => vec!["-m", program.trim_end_matches(".py")],
    };
    let arguments = arguments.iter().map(String::as_str);
    // An option is dropped together with a value that is not known here.
    let mut known = Vec::from_iter(arguments.clone().take_while(|word| is_literal(word)));
    if known.len() < arguments.count() {
        known.pop_if(|last| last.starts_with('-'));
    }
    (command(&python, chain!(start, known)), Vec::new())
}

/// pytest refuses options in its settings whose plug-in is missing.
fn for_pytest(folder: Folder) -> Vec<&'static str> {
    let files = settings(folder);
    let options =
        files.iter().filter_map(|file| file.split_once("addopts")?.1.split("\n\n").next());
    let has_coverage = options.into_iter().any(|options| options.contains("--cov"));
    chain!(["pytest"], has_coverage.then_some("pytest-cov")).collect()
}

/// Only those in the version that the team uses, since a newer one finds fault with the base.
/// `ci` are all of CI's steps, and `with_tests` those that share the tests' packages.
pub(super) fn lints(
    manifest: &Manifest,
    installation: &Installation,
    ci: &[&Step],
    with_tests: &[&Step],
) -> Vec<String> {
    let folder = manifest.folder;
    let is_configured =
        manifest.tool("ruff").is_object() || folder.first_of("ruff.toml .ruff.toml").is_some();
    if ci.is_empty() && is_configured && installation.has_pinned("ruff") {
        return vec!["ruff check --no-fix".into()];
    }
    // What mypy finds depends on the packages that are installed.
    let steps = chain!(ci.iter().filter(|it| it.program() != "mypy"), with_tests);
    let steps = steps.filter(|step| installation.has_pinned(step.program()) && !is_unfit(step));
    let found = steps.filter_map(|step| lint(folder, step));
    found.unique_by(|(start, _)| *start).map(|(start, rest)| command(start, rest)).collect()
}

/// Gives `None` for a step with options that are not known here, since they may change its result.
fn lint<'a>(folder: Folder, step: &'a Step) -> Option<(&'static str, Vec<&'a str>)> {
    let (program, arguments) = step.tool();
    let start = match program {
        "ruff" if step.has("format") => "ruff format --check",
        "ruff" => "ruff check --no-fix",
        "black" => "black --check",
        "isort" => "isort --check-only",
        "flake8" => "flake8 --extend-exclude .venv",
        "mypy" => "mypy",
        _ => return None,
    };
    let paths = paths_in(folder, arguments);
    let is_implied = |word: &&str| {
        is_among(word, "check format --check --check-only --diff --no-fix -q --quiet")
            || word.starts_with("--output-format=")
    };
    let kept = Vec::from_iter(arguments.iter().map(String::as_str).filter(|it| !is_implied(it)));
    let is_known = |word: &&str| {
        paths.contains(word) || is_among(word, "--strict --ignore-missing-imports --no-incremental")
    };
    kept.iter().all(is_known).then_some((start, kept))
}

fn paths_in<'a>(folder: Folder, arguments: &'a [String]) -> Vec<&'a str> {
    let before = chain!([""], arguments.iter().map(String::as_str));
    let words = before.zip(arguments).filter(|(option, _)| !is_among(option, OPTIONS_WITH_PATHS));
    let is_path =
        |word: &&str| !word.starts_with('-') && (folder.has(word) || folder.has_folder(word));
    words.map(|(_, word)| word.as_str()).filter(is_path).collect()
}
