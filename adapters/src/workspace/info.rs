//! What the base commit holds for an agent.

use std::collections::{BTreeMap, BTreeSet};

use tollgate_events::forge::Document;
use tollgate_events::worktree::WorktreeInfo;
use tollgate_workflows::effect::{Failure, Fallible, Preparation};
use tollgate_workflows::text;

use super::run::Run;
use super::store::{line, printed, records, succeeded};
use crate::forge::{MAX_FILE_BYTES, blocking};
use crate::search::{Cut, cut_to_best_sections};
use crate::text;

const INSTRUCTIONS: [&str; 3] = ["AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md"];
/// In GitHub's order.
const TEMPLATE_FOLDERS: [&str; 3] = [".github/", "", "docs/"];
const GITLAB_TEMPLATE: &str = ".gitlab/merge_request_templates/default.md";
/// Of one file of instructions, a command or the template.
pub(super) const MAX_TEXT_BYTES: usize = 64 << 10;

struct Blob {
    id: String,
    size: usize,
}

impl Run {
    pub(super) async fn info(&self, asked: &Preparation) -> Fallible<WorktreeInfo> {
        let mut commands = BTreeMap::new();
        for name in &asked.commands {
            commands.insert(name.clone(), self.command(name).await?);
        }
        Ok(WorktreeInfo {
            branch: self.state.branch.clone(),
            base: self.state.base.clone(),
            base_commit: self.state.base_commit.clone(),
            default_branch: self.state.default_branch.clone(),
            glossary: self.glossary(asked).await?,
            instructions: self.instructions().await?,
            commands,
            pull_template: self.pull_template().await?,
        })
    }

    async fn glossary(&self, asked: &Preparation) -> Fallible<Option<Document>> {
        let Preparation { glossary: path, query, max_glossary_chars, .. } = asked.clone();
        let markdown = self.whole(&path, MAX_FILE_BYTES as usize).await?;
        let Some(markdown) = markdown.filter(|text| !text.trim().is_empty()) else {
            return Ok(None);
        };
        let Cut { text, headings, shortened } =
            blocking(move || Ok(cut_to_best_sections(&markdown, &query, max_glossary_chars)))
                .await?;
        Ok(Some(Document { path, text, headings, shortened }))
    }

    async fn instructions(&self) -> Fallible<BTreeMap<String, String>> {
        let (mut all, mut seen) = (BTreeMap::new(), BTreeSet::new());
        for path in INSTRUCTIONS {
            // One is often a link to another, or its copy.
            if let Some(blob) = self.blob(path).await?.filter(|blob| seen.insert(blob.id.clone())) {
                all.extend(self.truncated(path, &blob).await?.map(|text| (path.to_owned(), text)));
            }
        }
        Ok(all)
    }

    async fn command(&self, name: &str) -> Fallible<String> {
        let path = format!(".claude/commands/{}.md", name.replace(':', "/"));
        self.whole(&path, MAX_TEXT_BYTES).await?.ok_or_else(|| {
            Failure::permanent(text!(workspace_no_command, name, branch = &self.state.base, path))
        })
    }

    /// A folder of templates counts if it has only one, since nobody is there to choose.
    async fn pull_template(&self) -> Fallible<Option<String>> {
        let list = ["ls-tree", "-rz", "--name-only", &self.state.base_commit];
        let listed = printed(self.store.git(&list)?).await?;
        let named: Vec<_> = records(&listed)
            .filter_map(|path| str::from_utf8(path).ok())
            .filter_map(|path| {
                let lower = path.to_lowercase();
                if lower == GITLAB_TEMPLATE {
                    return Some((false, TEMPLATE_FOLDERS.len(), path));
                }
                let (folder, rest) = lower.split_once("pull_request_template")?;
                let place = TEMPLATE_FOLDERS.iter().position(|it| *it == folder)?;
                let is_in_folder = rest.starts_with('/') && rest.ends_with(".md");
                let is_template = is_in_folder || ["", ".md", ".txt"].contains(&rest);
                is_template.then_some((is_in_folder, place, path))
            })
            .collect();
        let first =
            named.iter().min().filter(|(is_in_folder, ..)| !is_in_folder || named.len() == 1);
        let Some((.., path)) = first else { return Ok(None) };
        match self.blob(path).await? {
            Some(blob) => self.truncated(path, &blob).await,
            None => Ok(None),
        }
    }

    /// Links are followed as long as they stay in the commit.
    async fn blob(&self, path: &str) -> Fallible<Option<Blob>> {
        let name = format!("{}:{}\n", self.state.base_commit, path.trim_start_matches("./"));
        let check = ["cat-file", "--batch-check", "--follow-symlinks"];
        let said = line(self.store.git_reading(name.as_bytes(), &check)?).await?;
        Ok(match said.split(' ').collect::<Vec<_>>()[..] {
            [id, "blob", size] => size.parse().ok().map(|size| Blob { id: id.into(), size }),
            _ => None,
        })
    }

    async fn whole(&self, path: &str, max_bytes: usize) -> Fallible<Option<String>> {
        let Some(blob) = self.blob(path).await? else { return Ok(None) };
        if blob.size > max_bytes {
            let limit = max_bytes >> 10;
            return Err(Failure::permanent(text!(workspace_file_too_large, path, limit)));
        }
        let text = text::decode(path, &self.bytes(&blob, max_bytes).await?);
        text.map(Some).map_err(|error| Failure::permanent(error.text()))
    }

    /// As much as fits, and where to read on. `None` if it is blank.
    async fn truncated(&self, path: &str, blob: &Blob) -> Fallible<Option<String>> {
        let mut text = text::decode_lossy(&self.bytes(blob, MAX_TEXT_BYTES).await?);
        if blob.size > MAX_TEXT_BYTES {
            text.truncate(text.rfind('\n').unwrap_or(text.len()));
            text += &format!("\n\n(Cut here. The rest is in {path}.)");
        }
        Ok(Some(text).filter(|text| !text.trim().is_empty()))
    }

    async fn bytes(&self, blob: &Blob, at_most: usize) -> Fallible<Vec<u8>> {
        let mut kept = Vec::new();
        let keep = |bytes: &[u8]| {
            kept.extend(bytes.iter().take(at_most - kept.len()));
            Ok(())
        };
        succeeded(self.store.git(&["cat-file", "blob", &blob.id])?.stream(keep).await?)?;
        Ok(kept)
    }
}
