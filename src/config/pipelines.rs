//! The pipelines: those that ship, the team's own in `pipelines/` beside the config, and
//! `[pipelines.NAME]`.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tollgate_workflows::english;
use tollgate_workflows::pipeline::{BUILT_IN, Finding, Installed, Template};
use toml::Spanned;

use super::secrets::{needed, secret};
use super::values::OneChannel;
use super::{Config, Source};
use crate::output::usage;

const FOLDER: &str = "pipelines";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    enabled: Option<bool>,
    channel: Option<OneChannel>,
    repos: Vec<Spanned<String>>,
}

/// The template files, and the mistakes that were found on loading them.
#[derive(Default)]
pub(crate) struct PipelineFiles {
    /// The team's own, by name: the path and the text.
    pub(crate) own: BTreeMap<String, (PathBuf, String)>,
    pub(crate) mistakes: Vec<PipelineProblem>,
}

#[derive(Serialize)]
pub(crate) struct PipelineProblem {
    pub(crate) pipeline: String,
    pub(crate) file: String,
    pub(crate) line: Option<usize>,
    pub(crate) problem: String,
}

impl fmt::Display for PipelineProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(", line {line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", self.file, self.problem)
    }
}

impl PipelineFiles {
    /// `None` for a built-in one.
    pub(crate) fn path_of(&self, name: &str) -> Option<String> {
        self.own.get(name).map(|(path, _)| path.display().to_string())
    }

    fn has_mistake(&self, name: &str) -> bool {
        self.mistakes.iter().any(|it| it.pipeline == name)
    }

    fn note_mistakes(&mut self, name: &str, findings: Vec<Finding>) {
        for finding in findings {
            self.mistakes.push(self.problem_in(name, finding));
        }
    }

    fn problem_in(&self, name: &str, Finding { line, problem }: Finding) -> PipelineProblem {
        let file = self.path_of(name).unwrap_or_else(|| format!("the built-in {name}"));
        PipelineProblem { pipeline: name.into(), file, line: Some(line), problem }
    }
}

impl Config {
    pub(crate) fn pipeline_folder(&self) -> PathBuf {
        self.source.as_ref().map_or(Path::new(""), Source::folder).join(FOLDER)
    }

    /// A template with a mistake is left out and noted, since most commands do not need it.
    pub(crate) fn with_pipelines(mut self) -> Result<Self> {
        self.read_folder()?;
        let own = self.pipeline_files.own.iter();
        let mut all = BTreeMap::from_iter(BUILT_IN.iter().map(|it| (it.name.into(), it.read())));
        all.extend(own.map(|(name, (_, text))| (name.clone(), Template::read(name, text))));
        for (name, read) in all {
            match read {
                _ if self.pipeline_files.has_mistake(&name) => {}
                Ok(template) => {
                    drop(self.policy.pipelines.installed.insert(name, Installed::new(template)))
                }
                Err(findings) => self.pipeline_files.note_mistakes(&name, findings),
            }
        }
        // A template that has a mistake would also be reported as missing.
        if self.pipeline_files.mistakes.is_empty() {
            for (name, installed) in &self.policy.pipelines.installed {
                let findings = installed.template.check_calls(&self.policy.pipelines);
                self.pipeline_files.note_mistakes(name, findings);
            }
        }
        self.apply_settings()?;
        let ops_channel = self.file.slack.as_ref().and_then(|slack| slack.ops_channel.clone());
        self.policy.pipelines.ops_channel = ops_channel.map(|channel| channel.0);
        self.policy.pipelines.has_chat = self.slack().is_ok_and(|it| it.is_some());
        self.policy.secrets = self.secrets();
        Ok(self)
    }

    /// Fails with every mistake in this pipeline, or in any.
    pub(crate) fn require_valid_pipelines(&self, only: Option<&str>) -> Result<()> {
        let mistakes = self.pipeline_files.mistakes.iter();
        let lines = mistakes.filter(|it| only.is_none_or(|name| name == it.pipeline)).join("\n");
        if lines.is_empty() { Ok(()) } else { Err(usage(lines)) }
    }

    /// The triggers of the team's own pipelines that cannot fire.
    pub(crate) fn idle_triggers(&self) -> Vec<PipelineProblem> {
        let mut problems = Vec::new();
        for (name, installed) in &self.policy.pipelines.installed {
            let is_chosen = self.pipeline_files.own.contains_key(name)
                || self.file.pipelines.contains_key(name.as_str());
            for (on, line) in
                installed.template.triggers().filter(|(on, _)| is_chosen && on != "manual")
            {
                let cause = match on.as_str() {
                    _ if !installed.enabled => {
                        format!("{name} is disabled. Set enabled = true under [pipelines.{name}]")
                    }
                    "webhook" if self.file.webhooks.is_none() => {
                        "[webhooks] has no `listen`".into()
                    }
                    "message" if !self.policy.pipelines.has_chat => "Slack is off".into(),
                    _ if installed.template.needs_repo() && self.policy.repos.is_empty() => {
                        "the config has no repository".into()
                    }
                    _ => continue,
                };
                let problem = format!("The trigger `{on}` starts nothing, since {cause}.");
                problems.push(self.pipeline_files.problem_in(name, Finding { line, problem }));
            }
        }
        problems
    }

    /// By pipeline. One with an enabled webhook has to have its secret.
    pub(crate) fn hook_secrets(&self) -> Result<BTreeMap<String, SecretString>> {
        let (pipelines, mut secrets) = (&self.policy.pipelines, BTreeMap::new());
        for (name, installed) in &pipelines.installed {
            let Some(variable) = installed.template.secret_env() else { continue };
            let found = match pipelines.hook(name).filter(|_| self.file.webhooks.is_some()) {
                Some(_) => Some(needed(variable, &format!("the secret of the pipeline {name}"))?),
                None => secret(variable)?,
            };
            secrets.extend(found.map(|secret| (name.clone(), secret)));
        }
        Ok(secrets)
    }

    fn read_folder(&mut self) -> Result<()> {
        let folder = self.pipeline_folder();
        let entries = match fs::read_dir(&folder) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(());
            }
            entries => entries
                .map_err(|error| usage(format!("{} cannot be read: {error}", folder.display())))?,
        };
        for path in entries.flatten().map(|entry| entry.path()) {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            // Editors keep their locks and back-ups in hidden files.
            if name.starts_with('.')
                || !path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"))
            {
                continue;
            }
            match super::read(&path) {
                Ok(text) => drop(self.pipeline_files.own.insert(name, (path, text))),
                Err(error) => {
                    let (file, problem) = (path.display().to_string(), error.to_string());
                    let mistake = PipelineProblem { pipeline: name, file, line: None, problem };
                    self.pipeline_files.mistakes.push(mistake);
                }
            }
        }
        Ok(())
    }

    fn apply_settings(&mut self) -> Result<()> {
        let Some(source) = &self.source else { return Ok(()) };
        for (name, Settings { enabled, channel, repos }) in &self.file.pipelines {
            let is_configured =
                |name: &str| self.policy.repos.iter().any(|it| it.repo.name == name);
            if let Some(unknown) = repos.iter().find(|repo| !is_configured(repo.get_ref())) {
                return Err(
                    source.error(unknown.span(), format!("No [[repos]] has the name {unknown}."))
                );
            }
            if !self.pipeline_files.has_mistake(name.get_ref())
                && let Err(problem) = self.policy.pipelines.find(name.get_ref())
            {
                return Err(source.error(name.span(), english(&problem)));
            }
            if let Some(installed) = self.policy.pipelines.installed.get_mut(name.get_ref()) {
                installed.enabled = enabled.unwrap_or(installed.enabled);
                installed.channel = channel.clone().map(|channel| channel.0);
                installed.repos = repos.iter().map(|repo| repo.get_ref().clone()).collect();
            }
        }
        Ok(())
    }
}
