//! The MCP servers that the operator gives an agent. The agent starts them, so they run in its sandbox.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::{Text, text};

use super::{Agent, started_by};
use crate::sandbox::toolchain::locate;

/// In the home.
pub(super) const CONFIG: &str = ".tollgate/mcp.json";
/// A server that `npx` or `uvx` starts may have to be downloaded first.
pub(super) const START_SECONDS: u32 = 120;

/// It speaks on its standard input and output.
pub struct McpServer {
    /// The program and its arguments.
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl McpServer {
    fn entry(&self) -> Value {
        let arguments = Vec::from_iter(self.command.iter().skip(1));
        json!({ "command": self.command.first(), "args": arguments, "env": self.env })
    }
}

impl Agent {
    /// The files and programs that its servers need to see.
    pub(super) fn mcp_programs(&self, name: &str) -> Fallible<Vec<PathBuf>> {
        let mut programs = Vec::new();
        for (server, McpServer { command, .. }) in &self.mcp_servers {
            let given = command.first().map_or("", String::as_str);
            let program = locate(given).ok_or_else(|| {
                let key = Text::code(format!("agents.{name}.mcp_servers.{server}"));
                Failure::permanent(text!(mcp_program_missing, key, program = Text::code(given)))
            })?;
            programs.extend(started_by(command).into_iter().chain([program]));
        }
        Ok(programs)
    }

    /// In the format of `.mcp.json`, which most agents read.
    pub(super) fn mcp_config(&self) -> Value {
        let servers = self.mcp_servers.iter().map(|(name, server)| (name.clone(), server.entry()));
        json!({ "mcpServers": Value::from_iter(servers) })
    }

    /// Codex passes on only the variables that it is told to, and a server needs the sandbox's for
    /// the proxy, the certificates and the operator's secrets.
    pub(super) fn mcp_servers_for_codex(&self, variables: &[&str]) -> Value {
        let entry = |(name, server): (&String, &McpServer)| {
            let mut entry = server.entry();
            entry["env_vars"] = json!(variables);
            entry["required"] = true.into();
            entry["startup_timeout_sec"] = START_SECONDS.into();
            entry["default_tools_approval_mode"] = "approve".into();
            (name.clone(), entry)
        };
        self.mcp_servers.iter().map(entry).collect()
    }
}
