//! Go, with modules and workspaces.

use itertools::chain;

use super::ci::Ci;
use super::project::{Project, Reach};
use super::repository::{Folder, is_aside, join};
use super::shell::command;
use super::tasks::Task;

pub(super) fn project(folder: Folder, ci: &Ci) -> Option<Project> {
    folder.first_of("go.mod go.work")?;
    let modules = modules(folder);
    let patterns = modules.iter().map(|module| match module.as_str() {
        "" => "./...".to_owned(),
        _ => format!("./{module}/..."),
    });
    let patterns = Vec::from_iter(patterns);
    // A module that only pins tools has no packages, and `go test` fails on that.
    let ending = if folder.path.ends_with("tools") { "_test.go" } else { ".go" };
    if patterns.is_empty() || !folder.files().any(|file| file.ends_with(ending)) {
        return None;
    }

    let tasks = Task::for_tests(folder);
    let steps = || chain!(ci.steps_in(folder), tasks.iter().flat_map(|task| &task.steps));
    let mut options = Vec::new();
    if let Some(step) = steps().find(|step| step.runs("go", "test")) {
        options.extend(step.has("-short").then_some("-short"));
        let is_local = |tags: &&str| !tags.contains("integration") && !tags.contains("e2e");
        let tags = step.values("-tags --tags").into_iter().filter(is_local);
        options.extend(tags.flat_map(|tags| ["-tags", tags]));
    }
    // A task that does more than test, such as generating code, knows better.
    let task = tasks.iter().find(|task| {
        task.needs_only(folder, |program| program == "go")
            && task.steps.iter().any(|step| step.runs("go", "generate") || step.runs("go", "build"))
            && task.steps.iter().any(|step| step.runs("go", "test") && !step.has("-race"))
    });
    let own = command("go test", chain!(options, patterns.iter().map(String::as_str)));
    let vets = steps().any(|step| step.runs("go", "vet"));
    Some(Project {
        setup: Vec::from_iter(
            (!folder.has("vendor/modules.txt")).then(|| "go mod download".into()),
        ),
        tests: vec![task.map_or(own, |task| task.command.clone())],
        lints: Vec::from_iter(vets.then(|| command("go vet", &patterns))),
        // `./...` stops at another module. In a workspace, Go refuses one that is not listed.
        reach: if folder.has("go.work") { Reach::All } else { Reach::None },
        ..Project::at(folder)
    })
}

/// Their folders, relative to this one.
fn modules(folder: Folder) -> Vec<String> {
    if !folder.has("go.work") {
        return vec![String::new()];
    }
    let lines = folder.text("go.work").lines().filter(|line| !line.contains("=>"));
    let paths = lines.filter_map(|line| {
        let path = line.split("//").next()?.trim().trim_start_matches("use ").trim();
        join("", Some(path.trim_matches('"')).filter(|path| !path.is_empty())?)
    });
    paths.filter(|path| folder.has(&format!("./{path}/go.mod")) && !is_aside(path)).collect()
}
