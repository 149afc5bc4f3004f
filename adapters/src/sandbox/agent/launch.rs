//! The arguments, variables and settings with which each kind of agent is started.

use std::path::PathBuf;

use itertools::Itertools;
use serde_json::json;

use super::{Agent, AgentKind, AgentRun, acp_programs, mcp};
use crate::sandbox::instance::Instance;
use crate::sandbox::supervisor::CommandSpec;
use crate::sandbox::{Api, Key};

/// It may use all of these unasked: the sandbox is the boundary. `Task` is the older name of `Agent`.
const CLAUDE_TOOLS: &str = "Read,Write,Edit,Glob,Grep,Bash,Skill,Agent,Task,TodoWrite";

/// It reads no settings from the worktree, and its home has only what the host has just put there.
/// The switch for hooks outranks whatever it writes there while it runs.
const CLAUDE_ARGUMENTS: [&str; 16] = [
    "--print",
    "--input-format",
    "stream-json",
    "--replay-user-messages",
    "--output-format",
    "stream-json",
    "--verbose",
    "--setting-sources",
    "user",
    "--settings",
    r#"{"disableAllHooks":true}"#,
    "--strict-mcp-config",
    "--tools",
    CLAUDE_TOOLS,
    "--permission-mode",
    "dontAsk",
];

const CLAUDE_SWITCHES: [&str; 6] = [
    // It would carry notes from one session to the next, where no record has them.
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    // A subagent would go on after the last message, and the answer to its report has no signals.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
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

/// What an agent is started with.
pub(super) struct Launch<'a> {
    pub(super) agent: &'a Agent,
    pub(super) program: PathBuf,
    pub(super) run: &'a AgentRun,
    pub(super) ignored_skills: &'a [PathBuf],
    pub(super) instance: &'a Instance<'a>,
    /// It stands in for the model's key, and is good only at this attempt's proxy.
    pub(super) token: &'a str,
}

/// `session` is the agent's id of the one to go on with. The prompt comes by the spec's `feed`.
pub(super) fn command_spec(launch: &Launch, session: Option<&str>) -> CommandSpec {
    let &Launch { agent, ref program, run, instance, token, .. } = launch;
    let origin = instance.proxy_url.as_str();
    let versioned = format!("{origin}/v1");
    let mcp_config = instance.home().join(mcp::CONFIG).display().to_string();
    let mcp_start_ms = (mcp::START_SECONDS * 1_000).to_string();
    let of_program = acp_programs::settings(launch);
    let mut env = Vec::from_iter(run.variables.iter().map(|(name, value)| (&**name, &**value)));
    env.extend(agent.model.as_deref().map(|model| ("TOLLGATE_MODEL", model)));
    env.extend(agent.route.iter().flat_map(|route| match (route.api, &route.key) {
        (Api::Anthropic, Some(Key { is_subscription: true, .. })) => {
            [("ANTHROPIC_BASE_URL", origin), ("CLAUDE_CODE_OAUTH_TOKEN", token)]
        }
        (Api::Anthropic, _) => [("ANTHROPIC_BASE_URL", origin), ("ANTHROPIC_API_KEY", token)],
        (Api::Openai, _) => [("OPENAI_BASE_URL", &*versioned), ("OPENAI_API_KEY", token)],
        (Api::Gemini, _) => [("GOOGLE_GEMINI_BASE_URL", origin), ("GEMINI_API_KEY", token)],
    }));

    let mut arguments: Vec<_> = agent.command.iter().skip(1).cloned().collect();
    let model = agent.model.iter().map(|model| format!("--model={model}"));
    let mut files = Vec::new();
    let has_servers = !agent.mcp_servers.is_empty();
    if has_servers && matches!(agent.kind, AgentKind::Claude | AgentKind::Command) {
        files.push((mcp_config.as_str().into(), agent.mcp_config().to_string().into()));
        env.push(("TOLLGATE_MCP_CONFIG", &mcp_config));
    }
    match agent.kind {
        AgentKind::Claude => {
            arguments.extend(CLAUDE_ARGUMENTS.map(String::from).into_iter().chain(model));
            let servers = agent.mcp_servers.keys().map(|name| format!(",mcp__{name}")).join("");
            arguments.push(format!("--allowedTools={CLAUDE_TOOLS}{servers}"));
            arguments.extend(has_servers.then(|| format!("--mcp-config={mcp_config}")));
            env.extend((!instance.sets("MCP_TIMEOUT")).then_some(("MCP_TIMEOUT", &*mcp_start_ms)));
            arguments.extend(session.map(|id| format!("--resume={id}")));
            arguments.extend((!run.keeps_session).then(|| "--no-session-persistence".into()));
            // Its other tools for a checklist send only changes, which a new process could not follow.
            env.push(("CLAUDE_CODE_ENABLE_TASKS", "0"));
            env.extend(CLAUDE_SWITCHES.map(|name| (name, "1")));
            // A server with another maker's model has none of Anthropic's.
            let is_foreign = |model: &&str| !CLAUDE_NAMES.iter().any(|name| model.contains(name));
            if let Some(model) = agent.model.as_deref().filter(is_foreign) {
                let unset = CLAUDE_TIERS.into_iter().filter(|name| !instance.sets(name));
                env.extend(unset.map(|name| (name, model)));
            }
        }
        AgentKind::Codex => {
            arguments.push("app-server".into());
            files.extend(files_for_codex(launch));
        }
        AgentKind::Acp => {
            files.extend(of_program.files);
            let unset = of_program.env.iter().filter(|(name, _)| !instance.sets(name));
            env.extend(unset.map(|(name, value)| (*name, value.as_str())));
        }
        AgentKind::Command => {}
    }
    CommandSpec {
        program: program.into(),
        arguments,
        env: env.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
        keeps_input: true,
        files,
        ..CommandSpec::default()
    }
}

/// It reads no rules or settings from the worktree, since that is not a trusted project.
pub(super) fn files_for_codex(launch: &Launch) -> [(PathBuf, Vec<u8>); 2] {
    let Launch { agent, ignored_skills, instance, .. } = launch;
    let off = |path: &PathBuf| json!({ "path": path.to_string_lossy(), "enabled": false });
    // An agent of the other kind gets its servers through the protocol.
    let servers = (agent.kind == AgentKind::Codex)
        .then(|| agent.mcp_servers_for_codex(&instance.variables()));
    let tables = json!({
        "mcp_servers": servers.unwrap_or(json!({})),
        "skills": { "config": Vec::from_iter(ignored_skills.iter().map(off)) },
    });
    let fixed =
        include_str!("codex.toml").replace("BASE_URL", &format!("{}/v1", instance.proxy_url));
    let settings = format!("{fixed}\n{}", toml::to_string(&tables).unwrap_or_default());
    [("config.toml", settings.as_str()), ("rules/tollgate.rules", include_str!("codex.rules"))]
        .map(|(name, text)| (instance.home().join(".codex").join(name), text.into()))
}
