//! `pipeline` and what follows it.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde_json::{Value, json};
use tollgate_events::spec::ModelChoice;
use tollgate_workflows::Arrival;
use tollgate_workflows::pipeline::{BUILT_IN, Installed, Params, Template, json_schema};

use super::control;
use crate::cli::{RunPipeline, Signal};
use crate::config::{self, Config};
use crate::output::{Exit, note, print, print_json, usage, usage_text};
use crate::terminal::{Terminal, caller};

const SCHEMA_FILE: &str = "pipeline.schema.json";

pub(super) fn check(config: &Config, only: Option<&str>, json: bool) -> Result<Exit> {
    let is_meant = |name: &str| only.is_none_or(|only| only == name);
    let errors =
        Vec::from_iter(config.pipeline_files.mistakes.iter().filter(|it| is_meant(&it.pipeline)));
    let warnings =
        Vec::from_iter(config.idle_triggers().into_iter().filter(|it| is_meant(&it.pipeline)));
    if let Some(name) = only.filter(|_| errors.is_empty()) {
        config.policy.pipelines.find(name).map_err(usage_text)?;
    }
    let sound = config.policy.pipelines.installed.iter().filter(|(name, _)| is_meant(name));
    let disabled =
        Vec::from_iter(sound.clone().filter(|(_, it)| !it.enabled).map(|(name, _)| name.as_str()));
    if json {
        print_json(&json!({ "errors": errors, "warnings": warnings, "disabled": disabled }))?;
    } else {
        errors.iter().try_for_each(|error| print(format!("error: {error}")))?;
        warnings.iter().try_for_each(|warning| print(format!("warning: {warning}")))?;
        if !disabled.is_empty() {
            print(format!("Disabled, so their triggers start nothing: {}.", disabled.join(", ")))?;
        }
        let own = config.pipeline_files.own.keys().filter(|name| is_meant(name)).count();
        let folder = config.pipeline_folder();
        print(format!("Files in {}: {own}. Mistakes: {}.", folder.display(), errors.len()))?;
    }
    Ok(if errors.is_empty() { Exit::Success } else { Exit::Usage })
}

pub(super) fn list(config: &Config, json: bool) -> Result<Exit> {
    let installed = &config.policy.pipelines.installed;
    let triggers = |it: &Installed| Vec::from_iter(it.template.triggers().map(|(on, _)| on));
    if json {
        let describe = |(name, it): (&String, &Installed)| {
            let inputs = it
                .template
                .inputs()
                .map(|(name, required)| json!({ "name": name, "required": required }));
            json!({
                "name": name,
                "description": it.template.description(),
                "enabled": it.enabled,
                "file": config.pipeline_files.path_of(name),
                "triggers": triggers(it),
                "inputs": Value::from_iter(inputs),
            })
        };
        print_json(&Value::from_iter(installed.iter().map(describe)))?;
    }
    for (name, it) in installed.iter().filter(|_| !json) {
        let inputs = it.template.inputs().map(|(name, is_required)| match is_required {
            true => format!(" --input {name}=…"),
            false => format!(" [--input {name}=…]"),
        });
        let source = config.pipeline_files.path_of(name).unwrap_or("built in".into());
        let state = if it.enabled { "" } else { "; disabled" };
        print(format!("{name}{}", String::from_iter(inputs)))?;
        it.template.description().lines().try_for_each(|line| print(format!("    {line}")))?;
        print(format!("    On {} ({source}{state})", triggers(it).join(", ")))?;
    }
    config.pipeline_files.mistakes.iter().for_each(|mistake| note(format!("warning: {mistake}")));
    Ok(Exit::Success)
}

pub(super) async fn run(terminal: &mut Terminal<'_>, order: RunPipeline) -> Result<Exit> {
    let (config, RunPipeline { name, mut inputs, files, repo, format }) = (terminal.config, order);
    config.require_valid_pipelines(Some(&name))?;
    let template = &config.policy.pipelines.find(&name).map_err(usage_text)?.template;
    for (input, path) in files {
        inputs.push((input, config::read(path.as_ref())?));
    }
    // A pipeline that it calls may need one, so it gets one if there is no doubt which.
    let is_needed = template.needs_repo() || repo.is_some();
    let repo = match config.repo(repo.as_deref()).await {
        Err(error) if is_needed => return Err(error),
        repo => repo.ok().filter(|_| is_needed || template.calls_others()),
    };
    if let Some(repo) = &repo {
        config.settings_notice(repo).await.into_iter().for_each(note);
        control::check_host_can_serve(terminal, repo, &ModelChoice::None).await?;
    }
    let mut params = Params::new(&name, inputs);
    // The host may have been started before the file was last changed.
    params.source = config.pipeline_files.own.get(&name).map(|(_, text)| text.clone());
    terminal.prints_json = format.json;
    control::begin(terminal, params.start(control::origin(repo))).await
}

pub(super) async fn signal(
    terminal: &mut Terminal<'_>,
    Signal { id, name, value }: Signal,
) -> Result<Exit> {
    let value = value.map(|text| text.parse().unwrap_or(Value::String(text))).unwrap_or_default();
    let input = |workflow| Arrival::Signal { workflow, by: caller().person, name, value };
    control::act_on(terminal, &id.id, input, "Sent.").await
}

pub(super) fn copy(config: &Config, name: &str, new_name: Option<&str>) -> Result<Exit> {
    let Some(built_in) = BUILT_IN.iter().find(|it| it.name == name) else {
        let all = BUILT_IN.iter().map(|it| it.name).join(", ");
        return Err(usage(format!("No built-in pipeline is called `{name}`. There are: {all}.")));
    };
    let (name, text) = (new_name.unwrap_or(name), built_in.copy(config.policy.language));
    Template::read(name, &text).map_err(|findings| {
        usage(String::from_iter(findings.into_iter().map(|finding| finding.problem)))
    })?;
    let folder = config.pipeline_folder();
    let path = folder.join(format!("{name}.toml"));
    let unwritable = || format!("{} cannot be written", path.display());
    fs::create_dir_all(&folder).with_context(unwritable)?;
    match File::create_new(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{} exists already. Give the copy another name.", path.display())
        }
        file => write!(file.with_context(unwritable)?, "#:schema ./{SCHEMA_FILE}\n{text}")
            .with_context(unwritable)?,
    }
    fs::write(folder.join(SCHEMA_FILE), format!("{:#}\n", json_schema()))
        .with_context(unwritable)?;
    print(path.display())?;
    note(format!("Edit it, and then: tollgate pipeline check {name}"));
    Ok(Exit::Success)
}

pub(super) fn schema() -> Result<Exit> {
    print(format!("{:#}", json_schema()))?;
    Ok(Exit::Success)
}
