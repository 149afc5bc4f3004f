//! One simple command of a script, a task or a CI job.

use std::collections::BTreeMap;

use super::repository::{is_among, join, split};
use super::shell::{self, is_literal};

const MAX_SCRIPT_CHARS: usize = 16_000;
/// The command is what follows these.
const PREFIXES: &str = "! { } if then else elif fi do done while time exec env export cross-env";
/// The options of launchers such as `uv run` that are followed by a value.
const LAUNCHER_OPTIONS: &str = "--extra --group --only-group --no-group --with --python -p \
    --package --project --directory --source --rcfile --include --omit --resolution -W -X";

#[derive(Clone, Debug, Default)]
pub(super) struct Step {
    /// Where it runs, from the repository's root.
    pub(super) folder: String,
    pub(super) env: BTreeMap<String, String>,
    pub(super) words: Vec<String>,
    /// It starts a task or a script, whose steps follow it.
    pub(super) is_call: bool,
}

impl Step {
    pub(super) fn in_folder(folder: &str) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    /// The same place and variables, for another command.
    pub(super) fn with(&self, words: &[&str]) -> Self {
        Self {
            words: words.iter().map(|it| (*it).into()).collect(),
            is_call: false,
            ..self.clone()
        }
    }

    /// A folder outside the repository gets a name that no project has.
    pub(super) fn enter(&mut self, folder: &str) {
        self.folder = join(&self.folder, folder).unwrap_or_else(|| "/".into());
    }

    /// The steps of a script that starts in this step's folder and with its variables.
    pub(super) fn script(&self, script: &str) -> Vec<Self> {
        let (mut place, mut outer, mut steps) = (self.with(&[]), Vec::new(), Vec::new());
        for words in shell::split(&String::from_iter(script.chars().take(MAX_SCRIPT_CHARS))) {
            let mut step = place.clone();
            for word in words {
                match word.split_once('=').filter(|(name, _)| is_variable(name)) {
                    _ if !step.words.is_empty() => step.words.push(word),
                    Some((name, value)) => step.set(name, value),
                    None if is_among(&word, PREFIXES) => {}
                    None => step.words.push(word),
                }
            }
            match Vec::from_iter(step.words.iter().map(String::as_str))[..] {
                [] => place = step,
                ["("] => outer.push(place.clone()),
                [")"] => place = outer.pop().unwrap_or(place),
                ["cd", folder] => place.enter(folder),
                _ => steps.push(step),
            }
        }
        steps
    }

    /// Only the variables that the rules ask for are kept.
    pub(super) fn set(&mut self, name: &str, value: &str) {
        if is_among(name, "PYTHONPATH DJANGO_SETTINGS_MODULE UV_LOCKED") && is_literal(value) {
            self.env.insert(name.into(), value.into());
        }
    }

    /// The program's name and its arguments, without launchers such as `uv run` and `python -m`.
    pub(super) fn tool(&self) -> (&str, &[String]) {
        let mut words = &self.words[..];
        loop {
            let Some((first, rest)) = words.split_first() else { return ("", words) };
            let name = split(first).1;
            let is_python =
                name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == "python";
            let launched = match (name, rest.split_first()) {
                ("uv" | "poetry" | "pdm" | "pipenv" | "hatch" | "coverage", Some((run, rest)))
                    if run == "run" =>
                {
                    rest
                }
                ("pnpm" | "npm" | "yarn", Some((exec, rest))) if exec == "exec" => rest,
                ("npx" | "bunx" | "uvx" | "c8" | "nyc", _) => rest,
                _ if is_python => rest,
                _ => return (name, rest),
            };
            words = launched;
            while let [option, rest @ ..] = words
                && option.starts_with('-')
            {
                let skipped = usize::from(is_among(option, LAUNCHER_OPTIONS));
                words = rest.get(skipped..).unwrap_or_default();
            }
        }
    }

    pub(super) fn program(&self) -> &str {
        self.tool().0
    }

    /// The tool's arguments that are no options, and the values of options.
    pub(super) fn operands(&self) -> impl Iterator<Item = &str> {
        self.tool().1.iter().map(String::as_str).filter(|word| !word.starts_with('-'))
    }

    pub(super) fn runs(&self, program: &str, subcommand: &str) -> bool {
        self.program() == program && self.operands().next() == Some(subcommand)
    }

    /// Whether it has one of these words, which are separated by spaces, with or without a value.
    pub(super) fn has(&self, options: &str) -> bool {
        self.words.iter().filter_map(|it| it.split('=').next()).any(|it| is_among(it, options))
    }

    /// The literal values of these options, written as `--name value` or `--name=value`.
    pub(super) fn values(&self, options: &str) -> Vec<&str> {
        let nexts = self.words.iter().skip(1).map(Some).chain([None]);
        let values = self.words.iter().zip(nexts).filter_map(|(word, next)| {
            let (name, value) = match word.split_once('=') {
                Some(both) => both,
                None => (word.as_str(), next?.as_str()),
            };
            is_among(name, options).then_some(value)
        });
        values.filter(|value| is_literal(value) && !value.starts_with('-')).collect()
    }
}

fn is_variable(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
