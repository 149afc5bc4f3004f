//! `init`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use tokio::process::Command;
use tollgate_adapters::model::Provider;
use tollgate_adapters::registry;
use tollgate_adapters::slack::manifest;
use url::Url;

use crate::cli::Places;
use crate::config::{Config, DEFAULT_PATH};
use crate::output::{Exit, print, usage};

const MODELS: [&str; 4] =
    ["gpt-6.1-terra", "claude-sonnet-5-5", "anthropic/claude-sonnet-5.5", "gemini-3-flash-preview"];

/// A config that exists is kept, and the manifest is written to match it.
pub(super) async fn init(places: &Places, public_url: Option<Url>) -> Result<Exit> {
    let path = places.config.clone().unwrap_or(DEFAULT_PATH.into());
    let folder = std::path::absolute(&path)?.parent().map(Path::to_owned).unwrap_or_default();
    if path.exists() {
        print(format!("Kept {}.", path.display()))?;
    } else {
        write(&path, &first_config(&folder, public_url.is_some()).await)?;
    }
    let config = Config::load(places)?;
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
    let manifest_path = path.with_file_name("slack-manifest.json");
    let manifest =
        manifest(&config.commands(), public_url.as_ref().map(Url::as_str), config.policy.language);
    write(&manifest_path, &format!("{manifest:#}\n"))?;
    let steps = include_str!("steps.txt")
        .replace("@SECRET@", secret)
        .replace("@CONFIG@", &path.display().to_string());
    print(steps.replace("@MANIFEST@", &manifest_path.display().to_string()).trim_end())?;
    Ok(Exit::Success)
}

fn write(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(path, text))
        .with_context(|| format!("{} cannot be written", path.display()))?;
    Ok(print(format!("Wrote {}.", path.display()))?)
}

async fn first_config(folder: &Path, by_http: bool) -> String {
    let (name, forge, hint) = match hosted_origin(folder).await {
        Some((name, forge)) => (name, forge, String::new()),
        None => {
            let name = folder.file_name().unwrap_or("repository".as_ref()).display().to_string();
            let keys = registry::hosted_forges().map(|(it, _)| registry::forge(it).key);
            let others = String::from_iter(keys.map(|key| format!(" or \"{key}\"")));
            (name, "local", format!("{:17}#{others}, with a name such as \"acme/shop\"", ""))
        }
    };
    include_str!("tollgate.toml")
        .replace("@MODE@", if by_http { "http" } else { "socket" })
        .replace(
            "@WEBHOOKS@",
            if by_http { "\n[webhooks]\nlisten = \"127.0.0.1:7879\"\n" } else { "" },
        )
        .replace("@MODEL@", model_name())
        .replace("@AGENT@", &agent_section())
        .replace("@FORGE@", forge)
        .replace("@HINT@", &hint)
        .replace("@NAME@", &toml::Value::from(name).to_string())
}

fn is_set(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| !value.trim().is_empty())
}

/// Of the first provider whose key is set.
fn model_name() -> &'static str {
    let has_key = |name: &&str| is_set(Provider::of_name(name).key_variable());
    MODELS.into_iter().find(has_key).unwrap_or(MODELS[0])
}

/// For the agent whose key is set.
fn agent_section() -> String {
    // OPENAI_API_KEY is also the model's, so it does not say that Codex is wanted.
    match ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"].into_iter().any(is_set) {
        true => "[agents.default]\nkind = \"claude\"".into(),
        false => "# [agents.default]              # without an agent, the flow ends at the issue\n# kind = \"claude\"               # or \"codex\"".into(),
    }
}

/// Its name and its forge, if the folder is in a clone from a forge's public host.
async fn hosted_origin(folder: &Path) -> Option<(String, &'static str)> {
    let mut git = Command::new("git");
    git.arg("-C").arg(folder).args(["remote", "get-url", "origin"]);
    let url = String::from_utf8(git.output().await.ok()?.stdout).ok()?;
    registry::hosted_forges().find_map(|(kind, server)| {
        let name = url.trim().split_once(server.public_host)?.1.strip_prefix([':', '/'])?;
        let (name, forge) =
            (name.trim_end_matches('/').trim_end_matches(".git"), registry::forge(kind));
        (forge.check_repo_name)(name).is_ok().then(|| (name.to_owned(), forge.key))
    })
}
