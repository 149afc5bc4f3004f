//! What an agent gets from the base branch before each run: a part of its prompt, and files in its home.

use std::path::{Path, PathBuf};

use tollgate_workflows::effect::Fallible;

use super::{Agent, home};
use crate::forge::blocking;
use crate::sandbox::environment::Consumer;
use crate::sandbox::instance::setup_failure;
use crate::sandbox::{Execution, Isolation, bubblewrap};
use crate::workspace::{Definition, Focus, Instructions, OpenWorktree, list_within};

const MAX_INSTRUCTIONS_BYTES: usize = 120 << 10;
/// For the list of skills, and for that of subagents.
const MAX_LIST_BYTES: usize = 12 << 10;

pub(super) struct Briefing {
    /// For the prompt. It is empty if the repository has nothing to tell.
    pub(super) text: String,
    /// The skills in the tree that the agent has to pass over.
    pub(super) ignored_skills: Vec<PathBuf>,
}

impl Execution {
    /// To call while nothing runs in the worktree.
    pub(super) async fn brief(
        &self,
        worktree: &OpenWorktree,
        agent: &Agent,
        prompt: &str,
        keeps_sessions: bool,
    ) -> Fallible<Briefing> {
        let (instructions, focus) = worktree.instructions(prompt).await?;
        let (home, tree) = (Consumer::Agent.folder(worktree).join("home"), worktree.tree().into());
        let (seen_home, seen_tree): (PathBuf, PathBuf) = match self.sandbox.0.isolation {
            Isolation::Bubblewrap => (bubblewrap::HOME.into(), bubblewrap::TREE.into()),
            Isolation::None => (home.clone(), worktree.tree().into()),
        };
        let (kind, places) = (agent.kind, home::Places { home, tree, seen_tree });
        let (briefing, ignored_skills) = blocking(move || {
            let ignored = home::furnish(kind, &instructions, &places, keeps_sessions)
                .map_err(setup_failure)?;
            Ok((briefing(&instructions, &focus, &seen_home.join(home::COPIES)), ignored))
        })
        .await?;
        Ok(Briefing { text: self.redact(&briefing.unwrap_or_default()), ignored_skills })
    }
}

/// `None` if the repository has nothing to tell.
fn briefing(instructions: &Instructions, focus: &Focus, copies: &Path) -> Option<String> {
    let list = |heading: &str, all: &[Definition]| {
        let item = |it: &Definition| (format!("{}: {}", it.name, it.path), it.description.clone());
        let items = Vec::from_iter(all.iter().filter(|it| !it.is_manual).map(item));
        (!items.is_empty()).then(|| format!("{heading}\n\n{}", list_within(&items, MAX_LIST_BYTES)))
    };
    let parts = [
        Some(instructions.text(focus, MAX_INSTRUCTIONS_BYTES)).filter(|text| !text.is_empty()),
        list(
            "## Skills\n\nUse one where it fits the work. If you have no tool for skills, read its file.",
            &instructions.skills,
        ),
        list(
            "## Subagents\n\nIf you cannot start one, read its file and do that work yourself.",
            &instructions.subagents,
        ),
    ];
    let parts = Vec::from_iter(parts.iter().flatten().map(|part| part.trim_end()));
    let opening = include_str!("briefing.md").replace("COPIES", &copies.to_string_lossy());
    (!parts.is_empty()).then(|| format!("{opening}\n{}", parts.join("\n\n")))
}
