//! Commands that make no good check: they never end, rewrite files, publish something, or need what
//! a sandbox does not have.

use std::sync::LazyLock;

use regex::Regex;
use tollgate_workflows::markdown::compile;

use super::repository::is_among;
use super::step::Step;

/// They need a browser or a screen. A project often starts one through a script of its own.
const BROWSER_RUNNERS: &str = "playwright playwright-test cypress karma wtr web-test-runner wdio \
    testcafe testem nightwatch protractor electron vscode-test xvfb-run test-storybook airtap zuul";
const PROGRAMS: [&str; 4] = [
    // They need the machine or the network.
    "sudo docker docker-compose podman apt apt-get brew curl wget ssh scp kubectl helm terraform \
     aws gcloud gh rustup pre-commit prek",
    BROWSER_RUNNERS,
    // They publish, or upload a report.
    "twine semantic-release release-it goreleaser codecov coveralls vercel netlify",
    // They keep running, or write to the git folder.
    "nodemon chokidar onchange watchexec ptw husky lefthook simple-git-hooks lint-staged",
];
/// Tools whose first operand says what they do, and the operands that are unfit.
const WITH_SUBCOMMANDS: &str = "npm pnpm yarn bun cargo uv poetry hatch git changeset lerna nx mvn \
    mvnw gradle gradlew vitest vite next wrangler";
const SUBCOMMANDS: &str = "publish deploy release push clone submodule affected watch dev serve";
/// Without one of these words they rewrite files.
const FORMATTERS: &str = "black isort rustfmt";
const ONLY_CHECKING: &str = "--check --check-only --diff -c";

static OPTIONS: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?x) ^--( watch(All|-all)? | fix | write | apply(-unsafe)? | in-place | ui | since
        | update(Snapshot|-snapshots?)? | snapshot-update | browser(\.[a-z]+)? | browsers ) (=|$)",
    )
});

pub(super) fn is_unfit(step: &Step) -> bool {
    let program = step.program();
    let subcommand = step.operands().next().unwrap_or_default();
    let is_formatter = is_among(program, FORMATTERS)
        || [("ruff", "format"), ("cargo", "fmt"), ("go", "fmt"), ("dprint", "fmt")]
            .contains(&(program, subcommand));
    let is_unfit_word = |word: &String| {
        (OPTIONS.is_match(word) && !word.ends_with("=false")) || word.contains("no test specified")
    };
    PROGRAMS.iter().any(|names| is_among(program, names))
        || (is_among(program, WITH_SUBCOMMANDS) && is_among(subcommand, SUBCOMMANDS))
        || (is_formatter && !step.has(ONLY_CHECKING))
        || (is_among(program, "tsc mocha ava rollup prettier gofmt goimports") && step.has("-w"))
        || (is_among(program, "jest vitest ava") && step.has("-u"))
        || (program == "node" && step.operands().any(|word| is_among(word, BROWSER_RUNNERS)))
        || step.runs("ng", "test")
        || step.words.iter().any(is_unfit_word)
}
