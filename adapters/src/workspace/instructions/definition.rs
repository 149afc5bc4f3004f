//! Skills, subagents and slash commands. Their front matter can name hooks, MCP servers and
//! permissions, so an agent gets it written anew, with only the keys that are known to start nothing.

use serde_json::Value;
use tollgate_workflows::markdown::{clip, one_line};

use super::Instructions;
use super::front_matter::FrontMatter;
use super::places::{Kind, Place};

const KEPT_KEYS: [&str; 14] = [
    "agent",
    "allowed-tools",
    "argument-hint",
    "arguments",
    "context",
    "disable-model-invocation",
    "disallowedTools",
    "effort",
    "maxTurns",
    "model",
    "skills",
    "tools",
    "user-invocable",
    "when_to_use",
];

/// These two are the limits of the Agent Skills format.
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1_024;

/// A skill or a subagent.
pub(crate) struct Definition {
    /// No other of its kind has it, and it can be a file's name.
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) path: String,
    pub(crate) body: String,
    /// Its authors want only a person to start it.
    pub(crate) is_manual: bool,
    /// The folder whose settings have it.
    owner: String,
}

impl Definition {
    /// With its last slash.
    pub(crate) fn folder(&self) -> &str {
        self.path.trim_end_matches(|c| c != '/')
    }
}

impl Instructions {
    /// Replaces the file's copy with one that is safe to load, and lists a skill or a subagent.
    pub(super) fn define(&mut self, path: &str, place: &Place, text: &str) {
        let (given, body) = parse(path, text);
        let mut parts = path.rsplit('/');
        let named_by = if place.kind == Kind::Skill { parts.nth(1) } else { parts.next() };
        let stem = named_by.and_then(|name| name.split('.').next()).unwrap_or_default();
        let first_line = body.lines().find(|line| !line.trim().is_empty()).unwrap_or(stem);
        let or = |text: String, other: &str| if text.is_empty() { one_line(other) } else { text };
        let description = clip(&or(given.text("description"), first_line), MAX_DESCRIPTION_CHARS);
        let mut name = file_name(&or(given.text("name"), stem));

        let listed = match place.kind {
            Kind::Skill => Some(&mut self.skills),
            // A README among the subagents has no front matter.
            Kind::Subagent if !given.0.is_empty() => Some(&mut self.subagents),
            Kind::Subagent | Kind::Command | Kind::Instructions | Kind::Rule => None,
        };
        if let Some(listed) = listed {
            // In one folder, the second is the same for another tool. In another, it is that folder's own.
            if listed.iter().any(|it| it.name == name && it.owner != place.folder) {
                name = file_name(&format!("{}{name}", place.folder));
            }
            if !name.is_empty() && listed.iter().all(|it| it.name != name) {
                listed.push(Definition {
                    name: name.clone(),
                    description: description.clone(),
                    path: path.into(),
                    body: body.trim().into(),
                    is_manual: given.text("disable-model-invocation") == "true",
                    owner: place.folder.clone(),
                });
            }
        }
        let mut kept = given;
        kept.0.retain(|key, _| KEPT_KEYS.contains(&key.as_str()));
        kept.0.insert("description".into(), description.into());
        kept.0.extend((place.kind != Kind::Command).then(|| ("name".into(), name.into())));
        if let Some(file) = self.files.get_mut(path) {
            file.bytes = kept.above(&body).into();
        }
    }
}

/// Codex keeps a subagent as TOML, with settings that mean nothing to another agent.
fn parse(path: &str, text: &str) -> (FrontMatter, String) {
    if !path.ends_with(".toml") {
        let (front, body) = FrontMatter::split(text);
        return (front, body.into());
    }
    let table = toml::from_str::<Value>(text).unwrap_or_default();
    let given = ["name", "description"].map(|key| Some((key.to_owned(), table.get(key)?.clone())));
    let body = table["developer_instructions"].as_str().unwrap_or_default();
    (FrontMatter(given.into_iter().flatten().collect()), body.into())
}

fn file_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty());
    let name = Vec::from_iter(words).join("-");
    // A file's name is limited in bytes.
    let room = if name.is_ascii() { MAX_NAME_CHARS } else { MAX_NAME_CHARS / 2 };
    name.chars().take(room).collect()
}
