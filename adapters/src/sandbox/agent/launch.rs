//! The arguments, variables and settings with which each kind of agent is started.

use std::path::PathBuf;

use super::{Agent, AgentKind, AgentRun};
use crate::sandbox::instance::Instance;
use crate::sandbox::supervisor::CommandSpec;
use crate::sandbox::{Api, Key};

/// It may use all of these unasked: the sandbox is the boundary.
const CLAUDE_TOOLS: &str = "Read,Write,Edit,Glob,Grep,Bash";

/// With no setting sources, the worktree's hooks and MCP servers do not run.
const CLAUDE_ARGUMENTS: [&str; 14] = [
    "--print",
    "--output-format",
    "stream-json",
    "--verbose",
    "--no-session-persistence",
    "--setting-sources",
    "",
    "--strict-mcp-config",
    "--tools",
    CLAUDE_TOOLS,
    "--allowedTools",
    CLAUDE_TOOLS,
    "--permission-mode",
    "dontAsk",
];

const CLAUDE_SWITCHES: [&str; 4] = [
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_TELEMETRY",
    // Without it, an overload of two seconds ends the run. The proxy says when to give up.
    "CLAUDE_CODE_RETRY_WATCHDOG",
];

/// Parts of the names of Anthropic's models and of Claude Code's aliases.
const CLAUDE_NAMES: [&str; 7] = ["claude", "opus", "sonnet", "haiku", "fable", "default", "best"];

/// The models that Claude Code picks for its side tasks.
const CLAUDE_TIERS: [&str; 3] = [
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
];

/// Its own sandbox would cut its commands off from the registries. It reads no rules or settings
/// from the worktree, since that is not a trusted project.
const CODEX_ARGUMENTS: [&str; 5] =
    ["exec", "--json", "--skip-git-repo-check", "--sandbox", "danger-full-access"];

/// `token` stands in for the model's key, and is good only at this attempt's proxy.
pub(super) fn command_spec(
    agent: &Agent,
    program: PathBuf,
    run: &AgentRun,
    instance: &Instance,
    token: &str,
) -> CommandSpec {
    let origin = instance.proxy_url.as_str();
    let versioned = format!("{origin}/v1");
    let mut env = Vec::from_iter(run.variables.iter().map(|(name, value)| (&**name, &**value)));
    env.extend(agent.model.as_deref().map(|model| ("TOLLGATE_MODEL", model)));
    env.extend(agent.route.iter().flat_map(|route| match (route.api, &route.key) {
        (Api::Anthropic, Some(Key { is_subscription: true, .. })) => {
            [("ANTHROPIC_BASE_URL", origin), ("CLAUDE_CODE_OAUTH_TOKEN", token)]
        }
        (Api::Anthropic, _) => [("ANTHROPIC_BASE_URL", origin), ("ANTHROPIC_API_KEY", token)],
        (Api::Openai, _) => [("OPENAI_BASE_URL", &*versioned), ("OPENAI_API_KEY", token)],
    }));

    let mut arguments: Vec<_> = agent.command.iter().skip(1).cloned().collect();
    let model = agent.model.iter().map(|model| format!("--model={model}"));
    let mut files = Vec::new();
    match agent.kind {
        AgentKind::Claude => {
            arguments.extend(CLAUDE_ARGUMENTS.map(String::from).into_iter().chain(model));
            env.extend(CLAUDE_SWITCHES.map(|name| (name, "1")));
            // A server with another maker's model has none of Anthropic's.
            let is_foreign = |model: &&str| !CLAUDE_NAMES.iter().any(|name| model.contains(name));
            if let Some(model) = agent.model.as_deref().filter(is_foreign) {
                let unset = CLAUDE_TIERS.into_iter().filter(|name| !instance.sets(name));
                env.extend(unset.map(|name| (name, model)));
            }
        }
        AgentKind::Codex => {
            arguments.extend(CODEX_ARGUMENTS.map(String::from).into_iter().chain(model));
            arguments.push("-".into());
            let settings = include_str!("codex.toml").replace("BASE_URL", &versioned);
            files.push((instance.home().join(".codex/config.toml"), settings.into()));
            let rules = include_str!("codex.rules");
            files.push((instance.home().join(".codex/rules/tollgate.rules"), rules.into()));
        }
        AgentKind::Command => {}
    }
    CommandSpec {
        program: program.into(),
        arguments,
        env: env.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
        input: run.prompt.as_str().into(),
        files,
        ..CommandSpec::default()
    }
}
