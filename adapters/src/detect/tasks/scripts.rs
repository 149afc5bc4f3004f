//! The ways in which one command starts the scripts of a `package.json`.

use super::Tasks;
use crate::detect::repository::is_among;
use crate::detect::step::Step;

pub(in crate::detect) const MANAGERS: &str = "npm pnpm yarn bun nr";
/// These come before the script's name.
const SUBCOMMANDS: &str = "run run-script workspaces foreach recursive run-many";

/// The script that a package manager runs in its own folder.
pub(in crate::detect) fn run_by(step: &Step) -> Option<&str> {
    let is_own = is_among(step.program(), MANAGERS) && !runs_in_members(step);
    let name = step.operands().find(|word| !is_among(word, SUBCOMMANDS)).filter(|_| is_own)?;
    // A script may have the name of one of the manager's own commands.
    let is_built_in = is_among(name, "ci install i add publish")
        || (step.program() == "bun" && is_among(name, "test build x"));
    (!is_built_in || step.has("run")).then_some(if name == "t" { "test" } else { name })
}

/// Whether it runs a script in the packages of a workspace.
pub(in crate::detect) fn runs_in_members(step: &Step) -> bool {
    match step.program() {
        "npm" => step.has("--workspaces --workspace --ws -ws -w"),
        "pnpm" => step.has("-r --recursive recursive --filter -F"),
        "yarn" => step.has("workspaces workspace"),
        "bun" => step.has("--workspaces --filter -F"),
        program => is_among(program, "turbo lerna nx lage wsrun"),
    }
}

/// Gives `None` for a program that starts no scripts. A name may end in a wildcard.
pub(super) fn named_by(step: &Step) -> Option<Vec<String>> {
    let operands = step.operands().filter_map(|operand| operand.split(' ').next());
    let names: Vec<_> = match step.program() {
        "run-s" | "run-p" | "npm-run-all" => operands.collect(),
        "concurrently" => step.operands().filter_map(|it| it.rsplit(' ').next()).collect(),
        program if is_among(program, MANAGERS) => run_by(step).into_iter().collect(),
        _ => return None,
    };
    let plain = |name: &str| name.trim_start_matches("npm:").trim_start_matches("pnpm:").into();
    Some(names.into_iter().map(plain).collect())
}

pub(super) fn matching<'a>(tasks: &'a Tasks, name: &str) -> Vec<&'a str> {
    // pnpm takes a regular expression, which mostly is a prefix too.
    let pattern = name.strip_prefix("/^").map(|it| it.trim_end_matches(['/', '*', '.', '$', '+']));
    let names = tasks.keys().map(String::as_str);
    match pattern.or(name.strip_suffix('*').map(|start| start.trim_end_matches('*'))) {
        Some(start) => names.filter(|name| name.starts_with(start)).collect(),
        None => tasks.get_key_value(name).map(|(name, _)| name.as_str()).into_iter().collect(),
    }
}

/// Yarn and pnpm run an installed program if no script has the name.
pub(super) fn binary_run_by(step: &Step) -> Option<Step> {
    let name = run_by(step).filter(|_| is_among(step.program(), "pnpm yarn"))?;
    let words = step.tool().1.iter().map(String::as_str).skip_while(|word| *word != name);
    Some(step.with(&Vec::from_iter(words)))
}
