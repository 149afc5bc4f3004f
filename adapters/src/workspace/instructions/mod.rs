//! What a repository tells its agents: instructions, rules, skills and subagents. They are read from
//! a commit of the base branch in the host's own repository, never from a tree that anyone works in.
//!
//! `places` knows where teams keep such files, `tree` reads them, and `prompt` chooses those that a
//! model gets whole. `docs/instructions.md` has the rules.

mod definition;
mod focus;
mod front_matter;
mod imports;
mod places;
mod prompt;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::{BTreeMap, BTreeSet};

use tollgate_workflows::effect::Fallible;

pub(crate) use definition::Definition;
pub(crate) use focus::Focus;
pub(crate) use places::COMMANDS;
pub(crate) use prompt::list_within;
pub(crate) use tree::File;

use super::OpenWorktree;
use super::remote::{Listing, Remote};
use super::run::Run;
use super::store::{Store, line_if_any, printed, records};
use crate::text::decode_lossy;
use front_matter::FrontMatter;
use places::{Kind, Scope};
use tree::Tree;

/// The base branch's commit, in the repository of a worktree that has started from another branch.
/// A worker gets it with the run's other refs.
const BASE_REF: &str = "refs/tollgate/instructions";
/// As many as Claude Code follows.
const MAX_IMPORT_HOPS: usize = 5;

#[derive(Default)]
pub(crate) struct Instructions {
    /// Every file of theirs, by its path. No front matter in them names a hook or a server.
    pub(crate) files: BTreeMap<String, File>,
    pub(crate) skills: Vec<Definition>,
    pub(crate) subagents: Vec<Definition>,
    /// Those of outer folders come first.
    documents: Vec<Document>,
    /// The paths that each file imports.
    imports: BTreeMap<String, Vec<String>>,
    tree: Tree,
}

/// A file of instructions, or a rule.
struct Document {
    path: String,
    scope: Scope,
    /// Rules can be many, so they give way to a folder's one file of instructions.
    is_rule: bool,
}

impl OpenWorktree {
    /// With the files that the work is about: those that the worktree's commits have changed, and
    /// those that the prompt names.
    pub(crate) async fn instructions(&self, prompt: &str) -> Fallible<(Instructions, Focus)> {
        let Run { store, state, .. } = Run::enter(&self.dirs).await?;
        let pinned = line_if_any(store.git(&["rev-parse", "--quiet", "--verify", BASE_REF])?);
        let base = pinned.await?.unwrap_or(state.base_tip);
        let instructions = Instructions::read(&store, &base).await?;
        let mut changed = Vec::new();
        if !instructions.documents.is_empty()
            && state.head != base
            && let Some(fork) = store.merge_base(&base, &state.head).await?
        {
            let diff = ["diff-tree", "-r", "-z", "--name-only", &fork, &state.head];
            let listed = printed(store.git(&diff)?).await?;
            changed.extend(records(&listed).map(|path| String::from_utf8_lossy(path).into_owned()));
        }
        let focus = Focus::on(changed).and_named_in(prompt, &instructions.tree);
        Ok((instructions, focus))
    }
}

impl Run {
    /// A pipeline can check out any branch, and that may be a pull request's or an agent's. `base`
    /// is the one in the config.
    pub(super) async fn pin_instructions(
        &self,
        remote: &Remote<'_>,
        listing: &Listing,
        base: Option<&String>,
    ) -> Fallible<()> {
        let base = base.filter(|name| listing.branches.contains_key(*name));
        let base = base.unwrap_or(&self.state.default_branch);
        if *base != self.state.base {
            let commit = remote.fetch(&self.store, base).await?;
            self.store.line(&["update-ref", BASE_REF, &commit]).await?;
        }
        Ok(())
    }
}

impl Instructions {
    pub(super) async fn read(store: &Store, commit: &str) -> Fallible<Self> {
        let mut all = Self { tree: Tree::list(store, commit).await?, ..Self::default() };
        let paths = all.tree.paths(places::is_in_settings_folder);
        let mut found =
            Vec::from_iter(paths.iter().filter_map(|path| Some((path, places::of(path)?))));
        found.sort_by_key(|(_, place)| place.folder.matches('/').count());
        let wanted = found.iter().map(|(path, _)| *path).collect();
        all.tree.read(store, wanted, &mut all.files).await?;

        let mut seen = BTreeSet::new();
        for (path, place) in found {
            let Some(file) = all.files.get(path) else { continue };
            let text = decode_lossy(&file.bytes);
            // One is often a link to another, or its copy.
            let is_twin = !seen.insert((place.folder.clone(), place.kind, text.clone()));
            match place.kind {
                Kind::Instructions | Kind::Rule if !is_twin && !text.trim().is_empty() => {
                    let scope = place.scope(path, &FrontMatter::split(&text).0, &all.tree);
                    let is_rule = place.kind == Kind::Rule;
                    all.documents.push(Document { path: path.clone(), scope, is_rule });
                }
                Kind::Instructions | Kind::Rule => {}
                Kind::Skill | Kind::Subagent | Kind::Command => all.define(path, &place, &text),
            }
        }
        all.read_imports(store).await?;
        let is_of_a_skill = |path: &&String| {
            all.skills.iter().any(|skill| path.starts_with(skill.folder()))
                // It would make the skill a plugin, which can bring hooks and servers.
                && !path.contains("/.claude-plugin/")
        };
        let supporting = Vec::from_iter(paths.iter().filter(is_of_a_skill));
        all.tree.read(store, supporting, &mut all.files).await?;
        Ok(all)
    }

    async fn read_imports(&mut self, store: &Store) -> Fallible<()> {
        let mut importers = Vec::from_iter(self.documents.iter().map(|it| it.path.clone()));
        for _ in 0..MAX_IMPORT_HOPS {
            let mut next = BTreeSet::new();
            for path in importers {
                let imported = imports::of(&path, &self.text_of(&path), &self.tree);
                next.extend(imported.iter().cloned());
                self.imports.insert(path, imported);
            }
            next.retain(|path| !self.imports.contains_key(path));
            self.tree.read(store, next.iter().collect(), &mut self.files).await?;
            importers = next.into_iter().collect();
        }
        Ok(())
    }

    /// Without its front matter. It is empty for a file that is no text, or was too large to read.
    fn text_of(&self, path: &str) -> String {
        let text = self.files.get(path).map(|file| decode_lossy(&file.bytes));
        let text = text.filter(|text| !text.contains('\0')).unwrap_or_default();
        match path.to_lowercase().contains(".md") {
            true => FrontMatter::split(&text).1.trim().to_owned(),
            false => text.trim().to_owned(),
        }
    }
}
