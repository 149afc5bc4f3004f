//! `init`.

mod config;
mod project;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tollgate_adapters::sandbox::is_installed;
use tollgate_adapters::slack::manifest;
use url::Url;

use crate::cli::Places;
use crate::config::{Config, DEFAULT_PATH, KnownAgent, top_from_a_subfolder, usual_path};
use crate::output::{Exit, print, usage};
use project::Project;
use tollgate_adapters::registry;

const MANIFEST: &str = "slack-manifest.json";
const REQUEST: [&str; 3] = ["request", "feat", "Export orders as CSV"];

/// A config that exists is kept, and the manifest is written to match it.
pub(super) async fn for_service(places: &Places, public_url: Option<Url>) -> Result<Exit> {
    let (path, project) = locate(places, DEFAULT_PATH.into()).await?;
    let text = (!path.exists()).then(|| config::for_service(&project, public_url.is_some()));
    let config = write_or_keep(places, &path, text, &project)?;
    let secret = match (config.slack_by_http(), &public_url) {
        (false, None) => {
            "Under Basic Information, generate an app-level token with connections:write, and set SLACK_APP_TOKEN to it."
        }
        (true, Some(_)) => {
            "Set SLACK_SIGNING_SECRET from Basic Information, and forward the public address to `listen` under [webhooks]."
        }
        (true, None) => {
            return Err(usage(
                "The config has mode = \"http\", so the manifest needs --public-url.",
            ));
        }
        (false, Some(_)) => {
            return Err(usage("--public-url needs mode = \"http\" under [slack] in the config."));
        }
    };
    let manifest_path = path.with_file_name(MANIFEST);
    let manifest =
        manifest(&config.commands(), public_url.as_ref().map(Url::as_str), config.policy.language);
    write(&manifest_path, &format!("{manifest:#}\n"))?;
    let values = [
        ("secret", secret),
        ("config", &path.display().to_string()),
        ("manifest", &manifest_path.display().to_string()),
        ("terminal", &places.command(&["init", "--terminal"])),
        ("request", &places.command(&REQUEST)),
        ("no_slack", &places.command(&["init", "--no-slack"])),
    ];
    print(config::fill(include_str!("steps.txt"), &values).trim_end())?;
    Ok(Exit::Success)
}

/// A config that exists is kept, unless it is exactly what a plain `init` writes. People learn of the
/// other ways from that command's output. Also gives whether it has written one.
fn replace_unedited(
    places: &Places,
    path: &Path,
    text: String,
    project: &Project,
) -> Result<(Config, bool)> {
    let unedited = config::for_service(project, false);
    let is_unedited = fs::read(path).is_ok_and(|bytes| bytes == unedited.as_bytes());
    let is_new = is_unedited || !path.exists();
    let config = write_or_keep(places, path, is_new.then_some(text), project)?;
    let manifest = path.with_file_name(MANIFEST);
    if is_unedited && fs::remove_file(&manifest).is_ok() {
        print(format!("Removed {}.", manifest.display()))?;
    }
    Ok((config, is_new))
}

pub(super) async fn for_issues(places: &Places) -> Result<Exit> {
    let (path, project) = locate(places, DEFAULT_PATH.into()).await?;
    let (config, _) = replace_unedited(places, &path, config::for_issues(&project), &project)?;
    let forge =
        config.policy.repos.iter().find_map(|it| registry::forge(it.repo.forge).server.as_ref());
    let values = [
        ("token", forge.map_or("GITHUB_TOKEN or GITLAB_TOKEN", |it| it.token_variable)),
        ("config", &path.display().to_string()),
        ("doctor", &places.command(&["doctor", "--checks"])),
        ("serve", &places.command(&["serve"])),
    ];
    print(config::fill(include_str!("issues.txt"), &values).trim_end())?;
    Ok(Exit::Success)
}

pub(super) async fn for_terminal(places: &Places) -> Result<Exit> {
    let (path, project) = locate(places, usual_path()).await?;
    let (config, is_new) =
        replace_unedited(places, &path, config::for_terminal(&project), &project)?;
    for (number, step) in (1..).zip(terminal_steps(places, &config, is_new)) {
        print(format!("\n{number}. {step}"))?;
    }
    Ok(Exit::Success)
}

/// Only those that this machine still needs.
fn terminal_steps(places: &Places, config: &Config, is_new: bool) -> Vec<String> {
    let (mut steps, mut options) = (Vec::new(), Vec::new());
    if !is_installed("bwrap") {
        steps.push("Install bubblewrap, which is the sandbox for the agent and the checks.".into());
    }
    // A config that was kept may name a hosted forge, and a folder never goes there.
    if !is_new {
        options.extend(["--repo", "."]);
        if config.policy.has_model && config.model_server(None).is_err() {
            steps.push("Set the model's key, or remove [model] to draft without one.".into());
        }
    }
    let doctor = places.command(&[&["doctor", "--checks"], &options[..]].concat());
    let has_agent = config.policy.delivery.agents.contains_key("default");
    if is_new || !has_agent {
        let installed = KnownAgent::installed();
        steps.extend(match &installed {
            Some(agent) if agent.has_key() => None,
            Some(agent) => {
                Some(format!("Set {}, for {}.", agent.key_variables.join(" or "), agent.title))
            }
            None => Some(
                "Install Claude Code and set ANTHROPIC_API_KEY, or install Codex and set \
                 OPENAI_API_KEY.\n   For Codex, write `--agent codex` in the last step."
                    .into(),
            ),
        });
        if !has_agent {
            options.extend(["--agent", installed.unwrap_or(KnownAgent::CLAUDE).name]);
        }
    }
    let request = places.command(&[&REQUEST[..], &options].concat());
    steps.push(format!("Try the set-up and the checks in the sandbox:\n   {doctor}"));
    steps.push(format!(
        "Ask for a change. Type `accept` for the issue, and `approve` for the plan:\n   {request}"
    ));
    steps
}

/// The config's path, and the repository that it is for.
async fn locate(places: &Places, usual: PathBuf) -> Result<(PathBuf, Project)> {
    let path = places.config.clone().unwrap_or(usual);
    let folder = std::path::absolute(&path)?.parent().map(Path::to_owned).unwrap_or_default();
    Ok((path, Project::find(&folder).await))
}

fn write_or_keep(
    places: &Places,
    path: &Path,
    text: Option<String>,
    project: &Project,
) -> Result<Config> {
    if let Some(text) = text {
        print(project.describe_commands())?;
        write(path, &text)?;
        if places.config.is_none()
            && top_from_a_subfolder().is_some()
            && path == Path::new(DEFAULT_PATH)
        {
            print("Only commands in this folder read it. For the others, pass --config.")?;
        }
        return Config::load(places);
    }
    print(format!("Kept {}.", path.display()))?;
    let kept = Config::load(places)?;
    let has_checks = kept.policy.repos.iter().any(|repo| !repo.work.checks.is_empty());
    if let Some(found) = project.found_commands().filter(|_| !has_checks) {
        let keys = config::commands(found);
        print(format!(
            "It has no `checks`. For this repository's [[repos]], Tollgate proposes:\n{keys}"
        ))?;
    }
    Ok(kept)
}

fn write(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(path, text))
        .with_context(|| format!("{} cannot be written", path.display()))?;
    Ok(print(format!("Wrote {}.", path.display()))?)
}
