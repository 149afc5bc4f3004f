//! An agent's own folders in its home, which are made anew for each run, but for a session that
//! goes on. The home lasts from stage to stage, so an earlier run may have left hooks, servers or skills there, or links that lead out.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use super::AgentKind;
use crate::workspace::{COMMANDS, Definition, Instructions, files};

/// In the home. It has the base branch's files at their paths in the repository.
pub(super) const COPIES: &str = ".tollgate/repository";

/// Codex loads the skills in these folders of its working folder, whatever its settings say.
const CODEX_SKILLS: [&str; 2] = [".agents/skills", ".codex/skills"];

/// A program's own files and folders, each with the names in it that hold its sessions.
type OwnFiles = &'static [(&'static str, &'static [&'static str])];
const CLAUDE: OwnFiles = &[(".claude", &["projects"]), (".claude.json", &[])];
const CODEX: OwnFiles = &[(".codex", &["sessions"]), (".agents", &[])];
const GEMINI: OwnFiles = &[(".gemini", &["tmp", "projects.json"])];
const OPENCODE: OwnFiles = &[(".opencode", &[]), (".config/opencode", &[])];

pub(super) struct Places {
    pub(super) home: PathBuf,
    pub(super) tree: PathBuf,
    /// The tree as the agent sees it.
    pub(super) seen_tree: PathBuf,
}

/// Gives the skills in the tree that the agent has to be told to pass over.
pub(super) fn furnish(
    kind: AgentKind,
    instructions: &Instructions,
    places: &Places,
    keeps_sessions: bool,
) -> io::Result<Vec<PathBuf>> {
    let home = &places.home;
    let own: &[_] = match kind {
        AgentKind::Claude => &[CLAUDE],
        AgentKind::Codex => &[CODEX],
        // The first two can stand behind the protocol too.
        AgentKind::Acp => &[CLAUDE, CODEX, GEMINI, OPENCODE],
        AgentKind::Command => &[],
    };
    files::make_folder(home)?;
    for (name, sessions) in own.iter().copied().flatten() {
        let path = home.join(name);
        // The folder above could be a link that leads out.
        files::make_folder(path.parent().unwrap_or(home))?;
        match keeps_sessions && !sessions.is_empty() {
            true => files::empty(&path, sessions)?,
            false => files::remove(&path)?,
        }
    }
    files::remove(&home.join(".tollgate"))?;
    for (path, file) in &instructions.files {
        write(&home.join(COPIES).join(path), &file.bytes, file.is_executable)?;
    }
    match kind {
        AgentKind::Claude => for_claude(home, instructions).map(|()| Vec::new()),
        AgentKind::Codex => for_codex(home, instructions).and_then(|()| skills_in_tree(places)),
        AgentKind::Acp | AgentKind::Command => Ok(Vec::new()),
    }
}

fn for_claude(home: &Path, instructions: &Instructions) -> io::Result<()> {
    for skill in &instructions.skills {
        link_skill(&home.join(".claude/skills"), skill)?;
    }
    let subagents = instructions.subagents.iter().filter_map(|it| {
        Some((format!(".claude/agents/{}.md", it.name), instructions.files.get(&it.path)?))
    });
    let commands = instructions.files.iter().filter(|(path, _)| path.starts_with(COMMANDS));
    subagents
        .chain(commands.map(|(path, file)| (path.clone(), file)))
        .try_for_each(|(path, file)| write(&home.join(path), &file.bytes, false))
}

fn for_codex(home: &Path, instructions: &Instructions) -> io::Result<()> {
    for skill in instructions.skills.iter().filter(|it| !it.is_manual) {
        link_skill(&home.join(".agents/skills"), skill)?;
    }
    for Definition { name, description, body, .. } in &instructions.subagents {
        let keys = [("name", name), ("description", description), ("developer_instructions", body)];
        let role = toml::Table::from_iter(keys.map(|(key, it)| (key.into(), it.as_str().into())));
        write(
            &home.join(format!(".codex/agents/{name}.toml")),
            role.to_string().as_bytes(),
            false,
        )?;
    }
    Ok(())
}

/// The link is relative, since the home has another path in the sandbox.
fn link_skill(folder: &Path, skill: &Definition) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    symlink(Path::new("../..").join(COPIES).join(skill.folder()), folder.join(&skill.name))
}

fn write(path: &Path, bytes: &[u8], is_executable: bool) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mode = if is_executable { 0o755 } else { 0o644 };
    OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(mode)
        .open(path)?
        .write_all(bytes)
}

/// Each `SKILL.md` that Codex would find, by its real path as the agent sees it. Like Codex this
/// follows links, but none that leaves the tree.
fn skills_in_tree(Places { tree, seen_tree, .. }: &Places) -> io::Result<Vec<PathBuf>> {
    let tree = tree.canonicalize()?;
    let real = |path: PathBuf| {
        let target = fs::read_link(&path).ok();
        let on_host = target.and_then(|it| Some(tree.join(it.strip_prefix(seen_tree).ok()?)));
        on_host.unwrap_or(path).canonicalize().ok().filter(|real| real.starts_with(&tree))
    };
    let mut folders = Vec::from_iter(CODEX_SKILLS.iter().filter_map(|it| real(tree.join(it))));
    let (mut visited, mut skills) = (BTreeSet::new(), Vec::new());
    while let Some(folder) = folders.pop() {
        if !visited.insert(folder.clone()) {
            continue;
        }
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let Some(path) = real(entry.path()) else { continue };
            if path.is_dir() {
                folders.push(path);
            } else if entry.file_name().eq_ignore_ascii_case("SKILL.md") {
                skills.extend(path.strip_prefix(&tree).map(|rest| seen_tree.join(rest)));
            }
        }
    }
    Ok(skills)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sessions_outlast_a_turn_and_no_link_is_followed() {
        let top = tempfile::tempdir().unwrap();
        let at = |path: &str| top.path().join(path);
        let planted = ["home/.gemini/extensions/own.json", "home/.opencode/plugin/own.js"];
        let kept = ["home/.gemini/tmp/chat.json", "outside/opencode/opencode.json"];
        for path in planted.iter().chain(&kept) {
            write(&at(path), b"{}", false).unwrap();
        }
        symlink(at("outside"), at("home/.config")).unwrap();
        let places = Places { home: at("home"), tree: at("tree"), seen_tree: at("tree") };
        furnish(AgentKind::Acp, &Instructions::default(), &places, true).unwrap();
        assert_eq!(planted.map(|path| at(path).exists()), [false; 2]);
        assert_eq!(kept.map(|path| at(path).exists()), [true; 2]);
        assert!(!at("home/.config/opencode").exists());
    }
}
