//! Where teams keep what they tell their agents, and which files each piece is about.

use super::front_matter::FrontMatter;
use super::tree::Tree;

pub(crate) const COMMANDS: &str = ".claude/commands/";
const OVERRIDE: &str = "AGENTS.override.md";

/// Each of these can stand in any folder, and is about that folder.
const FILES: [&str; 12] = [
    ".claude/CLAUDE.md",
    ".github/copilot-instructions.md",
    ".junie/guidelines.md",
    "AGENTS.md",
    OVERRIDE,
    "AGENT.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
];

/// The same for these folders, at any depth of which the files with these endings count.
const FOLDERS: [(&str, &str, Kind); 17] = [
    (".claude/skills/", "/skill.md", Kind::Skill),
    (".agents/skills/", "/skill.md", Kind::Skill),
    (".codex/skills/", "/skill.md", Kind::Skill),
    (".github/skills/", "/skill.md", Kind::Skill),
    (".cursor/skills/", "/skill.md", Kind::Skill),
    (".gemini/skills/", "/skill.md", Kind::Skill),
    (".claude/agents/", ".md", Kind::Subagent),
    (".codex/agents/", ".toml", Kind::Subagent),
    (COMMANDS, ".md", Kind::Command),
    (".claude/rules/", ".md", Kind::Rule),
    (".github/instructions/", ".md", Kind::Rule),
    (".cursor/rules/", ".mdc", Kind::Rule),
    (".cursor/rules/", ".md", Kind::Rule),
    (".windsurf/rules/", ".md", Kind::Rule),
    (".clinerules/", ".md", Kind::Rule),
    (".kiro/steering/", ".md", Kind::Rule),
    (".amazonq/rules/", ".md", Kind::Rule),
];

/// The tools' names for the patterns of the files that a rule is about.
const PATTERN_KEYS: [&str; 4] = ["paths", "globs", "applyTo", "fileMatchPattern"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Instructions,
    Rule,
    Skill,
    Subagent,
    Command,
}

#[derive(Debug, PartialEq)]
pub(super) struct Place {
    pub(super) kind: Kind,
    /// The folder that the file is about, with its last slash. It is empty for the root.
    pub(super) folder: String,
}

#[derive(Debug, PartialEq)]
pub(super) enum Scope {
    Folder(String),
    Patterns {
        folder: String,
        patterns: Vec<String>,
    },
    /// It is only named, with this note, and whoever needs it reads it.
    OnRequest(String),
}

pub(super) fn of(path: &str) -> Option<Place> {
    // Some file systems ignore case, so a team's tools may find a name that is spelt otherwise.
    let lower = format!("/{}", path.to_ascii_lowercase());
    let may_count = lower.ends_with(".md") || lower.contains("/.");
    if !may_count || lower.contains("/node_modules/") {
        return None;
    }
    let place = |kind, length| Some(Place { kind, folder: path.get(..length)?.to_owned() });
    let mut inside = FOLDERS
        .iter()
        .filter_map(|(name, ending, kind)| {
            Some((lower.find(&format!("/{name}"))?, lower.ends_with(ending), *kind))
        })
        .peekable();
    if inside.peek().is_some() {
        return inside.find(|(_, fits, _)| *fits).and_then(|(start, _, kind)| place(kind, start));
    }
    let ends_it = |name: &&&str| lower.ends_with(&format!("/{}", name.to_ascii_lowercase()));
    let name = FILES.iter().find(ends_it)?;
    let is_a_page = !path.ends_with(name)
        && ["/doc/", "/docs/", "/content/"].iter().any(|folder| lower.contains(folder));
    place(Kind::Instructions, path.len() - name.len()).filter(|_| !is_a_page)
}

/// Whether a link to a folder there can lead to any of these files.
pub(super) fn is_in_settings_folder(path: &str) -> bool {
    let starts = |name: &str| FOLDERS.iter().any(|it| it.0.split('/').next() == Some(name));
    path.split('/').any(starts)
}

impl Place {
    pub(super) fn scope(&self, path: &str, front: &FrontMatter, tree: &Tree) -> Scope {
        let folder = self.folder.clone();
        if self.kind == Kind::Instructions {
            let replacement = format!("{folder}{OVERRIDE}");
            let is_replaced = path.eq_ignore_ascii_case(&format!("{folder}AGENTS.md"))
                && tree.blob(&replacement).is_some()
                && tree.resolve(&replacement) != tree.resolve(path);
            return match is_replaced {
                true => Scope::OnRequest(format!("replaced by {OVERRIDE}")),
                false => Scope::Folder(folder),
            };
        }
        let patterns = Vec::from_iter(PATTERN_KEYS.iter().flat_map(|key| front.list(key)));
        let is_for_all = patterns.iter().any(|it| ["*", "**", "**/*"].contains(&it.as_str()));
        let mode = front.text("trigger") + &front.text("inclusion");
        let is_on_request = front.text("alwaysApply") == "false"
            || ["manual", "model_decision", "auto"].contains(&mode.as_str())
            || (!front.text("description").is_empty() && !path.contains(".claude/rules/"));
        if is_for_all || front.text("alwaysApply") == "true" || mode.starts_with("always") {
            Scope::Folder(folder)
        } else if !patterns.is_empty() {
            Scope::Patterns { folder, patterns }
        } else if is_on_request {
            Scope::OnRequest(front.text("description"))
        } else {
            Scope::Folder(folder)
        }
    }
}
