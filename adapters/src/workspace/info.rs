//! What the base commit holds for an agent.

use std::collections::BTreeMap;

use tollgate_events::forge::Document;
use tollgate_events::worktree::WorktreeInfo;
use tollgate_workflows::effect::{Failure, Fallible, Preparation};
use tollgate_workflows::text;

use super::run::Run;
use super::store::{line, succeeded};
use crate::forge::{MAX_FILE_BYTES, blocking};
use crate::search::{Cut, cut_to_best_sections};
use crate::text;

/// Of a command or the template.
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
            instructions: BTreeMap::new(),
            commands,
            pull_template: self.pull_template(&asked.kind).await?,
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

    async fn command(&self, name: &str) -> Fallible<String> {
        let path = format!(".claude/commands/{}.md", name.replace(':', "/"));
        self.whole(&path, MAX_TEXT_BYTES).await?.ok_or_else(|| {
            Failure::permanent(text!(workspace_no_command, name, branch = &self.state.base, path))
        })
    }

    /// A text file of the base, as far as it fits. `None` if it is missing or blank.
    pub(super) async fn base_text(&self, path: &str) -> Fallible<Option<String>> {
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
