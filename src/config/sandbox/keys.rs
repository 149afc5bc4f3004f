//! The keys of these sections. They check themselves as they are read, so that an error points at
//! its line.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::Deserialize;
use tollgate_adapters::sandbox::{AgentKind, Api, Host, Isolation};

use crate::config::network::Headers;
use crate::config::secrets::variables;
use crate::config::values::{Address, Name, RepoPath, Span, checked};

pub(in crate::config) type Sandbox = Section<Isolation>;
pub(in crate::config) type RepoSandbox = Section<NoKind>;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(in crate::config) struct Section<Kind> {
    pub(super) kind: Kind,
    pub(super) hosts: Vec<Host>,
    pub(super) public_registries: Option<bool>,
    pub(super) install_scripts: Option<bool>,
    pub(super) memory_mb: Option<NonZeroU32>,
    pub(super) disk_mb: Option<NonZeroU32>,
    pub(super) processes: Option<NonZeroU32>,
    pub(super) read_only: Vec<PathBuf>,
    pub(super) caches: Vec<InHome>,
    pub(super) env: BTreeMap<Variable, String>,
    pub(super) secrets: Vec<PassedSecret>,
    pub(super) files: BTreeMap<FilePlace, PathBuf>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "String")]
pub(in crate::config) struct NoKind;

impl TryFrom<String> for NoKind {
    type Error = &'static str;

    fn try_from(_: String) -> Result<Self, Self::Error> {
        Err("`kind` can be set only under [sandbox]")
    }
}

#[derive(Deserialize)]
#[serde(try_from = "AgentKeys")]
pub(in crate::config) struct Agent(pub(super) AgentKeys);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::config) struct AgentKeys {
    pub(super) kind: AgentKind,
    pub(super) command: Option<Vec<String>>,
    pub(super) model: Option<Name>,
    pub(super) api: Option<Api>,
    pub(super) base_url: Option<Address>,
    pub(super) key_variable: Option<Variable>,
    #[serde(default)]
    pub(super) headers: Headers,
    pub(super) silence_timeout: Option<Span>,
    #[serde(default)]
    pub(super) unsafe_opens_own_pr: bool,
    #[serde(default)]
    pub(super) sandbox: RepoSandbox,
    #[serde(default)]
    pub(super) mcp_servers: BTreeMap<ServerName, McpServer>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::config) struct McpServer {
    pub(super) command: ServerCommand,
    #[serde(default)]
    pub(super) env: BTreeMap<Variable, String>,
}

impl AgentKeys {
    pub(super) fn of(kind: AgentKind) -> Self {
        Self {
            kind,
            command: None,
            model: None,
            api: None,
            base_url: None,
            key_variable: None,
            headers: Headers::default(),
            silence_timeout: None,
            unsafe_opens_own_pr: false,
            sandbox: Section::default(),
            mcp_servers: BTreeMap::new(),
        }
    }
}

impl TryFrom<AgentKeys> for Agent {
    type Error = &'static str;

    fn try_from(keys: AgentKeys) -> Result<Self, Self::Error> {
        let is_command = keys.kind == AgentKind::Command;
        let is_any_program = is_command || keys.kind == AgentKind::Acp;
        let has_program = |words: &Vec<String>| words.first().is_some_and(|word| !word.is_empty());
        if keys.command.as_ref().map_or(is_any_program, |words| !has_program(words)) {
            Err(
                "expected `command` with a program and its arguments, such as [\"./agent\", \"--quiet\"]",
            )
        } else if !is_command && keys.unsafe_opens_own_pr {
            Err("`unsafe_opens_own_pr` is only for kind = \"command\"")
        } else if !is_any_program && keys.api.is_some() {
            Err("`api` is only for kind = \"command\" and kind = \"acp\"")
        } else if is_any_program
            && keys.api.is_none()
            && (keys.base_url.is_some()
                || keys.key_variable.is_some()
                || !keys.headers.0.is_empty())
        {
            Err(
                "`headers`, `base_url` and `key_variable` need `api`, which is \"anthropic\", \"openai\" or \"gemini\"",
            )
        } else {
            Ok(Self(keys))
        }
    }
}

checked!(
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    Variable(String) from "String": name: String => {
        let fits = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match fits && name.starts_with(|first: char| !first.is_ascii_digit()) {
            true => Ok(name),
            false => Err("expected the name of an environment variable, such as \"NPM_TOKEN\""),
        }
    }
);

checked!(PassedSecret(String) from "Variable": name: Variable => match variables().any(|own| own == name.0) {
    true => Err("Tollgate's own secrets never enter the sandbox. Make a narrower token, and give it another name"),
    false => Ok(name.0),
});

checked!(
    /// Without its `~/`.
    InHome(String) from "String": text: String => {
        let path = text.strip_prefix("~/").and_then(|rest| RepoPath::try_from(rest.to_owned()).ok());
        path.map(|path| path.0).ok_or("expected a folder in the home folder, such as \"~/.cargo/registry\"")
    }
);

checked!(
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    FilePlace(String) from "String": text: String => {
        let place = match InHome::try_from(text.clone()) {
            Ok(place) => Some(format!("~/{}", place.0)),
            Err(_) if text.starts_with(['/', '~']) => None,
            Err(_) => RepoPath::try_from(text).ok().map(|path| path.0),
        };
        place.ok_or("expected a place such as \"~/.npmrc\", or in the checkout such as \".env\"")
    }
);

checked!(
    /// It becomes a part of its tools' names, in which the models' APIs allow nothing else.
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    ServerName(String) from "String": name: String => {
        let fits = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        match fits && (1..=32).contains(&name.len()) {
            true => Ok(name),
            false => Err("expected a server's name of up to 32 letters, digits, `-` and `_`"),
        }
    }
);

checked!(ServerCommand(Vec<String>) from "Vec<String>": words: Vec<String> => {
    match words.first().is_some_and(|program| !program.is_empty()) {
        true => Ok(words),
        false => Err("expected a program and its arguments, such as [\"docs-mcp\", \"--stdio\"]"),
    }
});
