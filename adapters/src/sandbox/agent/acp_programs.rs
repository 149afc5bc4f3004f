//! The protocol does not say how an agent finds its model. These are the settings that point the best
//! known programs at the proxy. Any other gets only the API's usual variables.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::AgentKind;
use super::launch::{Launch, files_for_codex};
use crate::sandbox::{Api, Route};

/// A variable of the operator's own outranks one of these.
#[derive(Default)]
pub(super) struct Settings {
    pub(super) env: Vec<(&'static str, String)>,
    pub(super) files: Vec<(PathBuf, Vec<u8>)>,
}

pub(super) fn settings(launch: &Launch) -> Settings {
    let (AgentKind::Acp, Some(route)) = (launch.agent.kind, &launch.agent.route) else {
        return Settings::default();
    };
    // As in `opencode acp`, `/opt/bin/opencode acp` and `npx opencode-ai acp`.
    let names =
        launch.agent.command.iter().filter_map(|word| Path::new(word).file_name()?.to_str());
    let names = Vec::from_iter(names);
    let is = |program: &str| names.iter().any(|name| name.starts_with(program));
    let model = launch.agent.model.clone();
    match route.api {
        _ if is("opencode") => for_opencode(launch, route),
        Api::Gemini => {
            let path = launch.instance.home().join(".gemini/settings.json");
            let files = vec![(path, include_str!("gemini.json").into())];
            Settings { env: Vec::from_iter(model.map(|it| ("GEMINI_MODEL", it))), files }
        }
        Api::Openai if is("codex") => {
            Settings { env: Vec::new(), files: files_for_codex(launch).into() }
        }
        Api::Anthropic => {
            let quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into());
            let env = model.map(|it| ("ANTHROPIC_MODEL", it)).into_iter().chain([quiet]).collect();
            Settings { env, files: Vec::new() }
        }
        Api::Openai => Settings::default(),
    }
}

fn for_opencode(Launch { agent, instance, token, .. }: &Launch, route: &Route) -> Settings {
    let (provider, version) = match route.api {
        Api::Anthropic => ("anthropic", "v1"),
        Api::Gemini => ("google", "v1beta"),
        // Its own provider speaks the Responses API, which few other servers have.
        Api::Openai if agent.model.is_some() && route.host() != "api.openai.com" => {
            ("tollgate", "v1")
        }
        Api::Openai => ("openai", "v1"),
    };
    let options =
        json!({ "baseURL": format!("{}/{version}", instance.proxy_url), "apiKey": token });
    let models = Value::from_iter(agent.model.iter().map(|model| (model.clone(), json!({}))));
    let mut config = json!({
        "enabled_providers": [provider],
        "provider": { provider: { "options": options, "models": models } },
        "autoupdate": false,
        "share": "disabled",
        "snapshot": false,
        // A session's title would cost a call.
        "agent": { "title": { "disable": true } },
        "tools": { "question": false, "webfetch": false, "websearch": false },
    });
    if provider == "tollgate" {
        config["provider"][provider]["npm"] = json!("@ai-sdk/openai-compatible");
    }
    if let Some(model) = &agent.model {
        config["model"] = json!(format!("{provider}/{model}"));
    }
    // It reads no settings, plugins or servers from the worktree, and fetches nothing for itself.
    let switches = [
        "OPENCODE_DISABLE_PROJECT_CONFIG",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "OPENCODE_PURE",
    ];
    let env = switches.map(|name| (name, "1".to_owned())).into_iter();
    Settings {
        env: env.chain([("OPENCODE_CONFIG_CONTENT", config.to_string())]).collect(),
        files: Vec::new(),
    }
}
