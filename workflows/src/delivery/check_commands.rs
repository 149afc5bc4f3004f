//! What the words of a check's command say about it.

use std::sync::LazyLock;

use regex::Regex;

use super::plan::names;
use crate::markdown::compile;

fn steps(command: &str) -> impl Iterator<Item = &str> {
    command.split(['&', ';', '\n']).map(str::trim).filter(|step| !step.is_empty())
}

/// A linter or a type checker fails on new tests without their code, which shows nothing.
pub fn only_lints(command: &str) -> bool {
    static LINTER: LazyLock<Regex> = LazyLock::new(|| {
        compile(concat!(
            r"(?i)lint|\b(?:ruff|mypy|pyright|flake8|black|isort|prettier|biome|tsc|clippy|(?:go|rust)?fmt|format|vet",
            r"|type-?check|check-types|typing|checkstyle\w*|spotless\w*|shellcheck|pre-commit|rubocop|cargo (?:check|doc))\b"
        ))
    });
    static RUNNER: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r"(?:^|\s)(?:test|check|verify|\S*(?:pytest|unittest|jest|vitest|mocha|nextest|rspec))(?:$|[\s:])",
        )
    });
    let is_linter =
        |step: &&str| LINTER.is_match(step) && (!RUNNER.is_match(step) || step.contains(" check"));
    let mut steps = steps(command).filter(|step| !step.starts_with("cd ")).peekable();
    steps.peek().is_some() && steps.all(|step| is_linter(&step))
}

/// Whether failing tests keep nothing else in the command from running. A script may have more steps.
pub(super) fn ends_in_its_tests(command: &str) -> bool {
    static RUNNER: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"\b(?:pytest|jest|vitest|cargo (?:test|nextest)|go test|gradlew?)\b")
    });
    let mut steps = steps(command);
    steps.any(|step| RUNNER.is_match(step)) && steps.next().is_none()
}

/// A file that a command only looks at is what is being checked, and not a part of the check.
pub(super) fn depends_on(command: &str, path: &str) -> bool {
    const LOOKERS: [&str; 10] =
        ["test", "[", "grep", "cat", "diff", "cmp", "ls", "wc", "head", "tail"];
    let only_looks = |step: &&str| {
        let program = step.split_whitespace().find(|word| *word != "!");
        program.is_some_and(|program| LOOKERS.contains(&program)) && !step.contains(['|', '(', '`'])
    };
    steps(command).filter(|step| !only_looks(step)).any(|step| names(step, path))
}
