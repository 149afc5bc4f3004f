//! Which programs on PATH a sandbox needs: those of toolchains, and those that a command runs.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use tollgate_workflows::markdown::compile;

/// Compilers, interpreters, package managers and build tools. A version may follow the name.
const TOOLCHAINS: &str = "git cc c++ gcc g++ clang clang++ make cmake ninja meson bazel bazelisk \
    protoc rg cargo rustc rustup node npm npx corepack pnpm pnpx yarn bun bunx deno python pip uv \
    uvx poetry pdm hatch pipenv java javac mvn gradle kotlin kotlinc scala sbt go gofmt ruby gem \
    bundle rake php composer perl dotnet swift zig ghc cabal stack erl elixir mix dart flutter \
    mise asdf";

/// The command is one of the words after these.
const PREFIXES: &str = "! { if then else elif while until do command env exec nice nohup time \
    timeout xargs sh bash";

static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"(?:sh -c\s+)?(?:'[^'\n]*'|"[^"\n]*")"#));

/// What `uv tool` has installed counts too, since a Makefile may start it.
pub(super) fn is_toolchain(program: &Path) -> bool {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c));
    TOOLCHAINS.split_whitespace().any(|known| known == name)
        || program.read_link().is_ok_and(|target| target.to_string_lossy().contains("/uv/tools/"))
}

/// The names of the programs that a shell command starts. An argument does not count, so
/// `make deploy` does not name a script `deploy`.
pub fn programs_in(command: &str) -> Vec<PathBuf> {
    let is_before_the_name = |word: &&str| {
        PREFIXES.split_whitespace().any(|prefix| prefix == *word)
            || word.contains('=')
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    let lines = command.replace("\\\n", " ");
    let lines = QUOTED.replace_all(&lines, |found: &Captures| match &found[0] {
        // These run what is in them.
        text if text.starts_with("sh -c") || text.starts_with('"') && text.contains("$(") => {
            text.to_owned()
        }
        text => text.replace([';', '&', '|', '(', ')', '`'], " "),
    });
    let lines = lines.lines().filter(|line| !line.trim_start().starts_with('#'));
    let simple_commands = lines.flat_map(|line| line.split([';', '&', '|', '(', ')', '`']));
    let names = simple_commands.filter_map(|simple| {
        let mut words = simple.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        words.find(|word| !is_before_the_name(word))
    });
    names.filter(|name| !name.is_empty() && !name.contains('/')).map(PathBuf::from).collect()
}
