//! The files that a piece of work is about, which decide whose instructions come whole.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use tollgate_workflows::delivery::Paths;
use tollgate_workflows::markdown::compile;

use super::places::Scope;
use super::tree::Tree;
use crate::workspace::NOTES;

/// The first group is a code span, and the second a word that looks like a path.
static PATH: LazyLock<Regex> =
    LazyLock::new(|| compile(r"`([^`\n]+)`|([\w@.\[\]-]+[/.][\w@./\[\]-]*)"));

#[derive(Default)]
pub(crate) struct Focus {
    /// They are changed, or stand in backticks as a plan lists them.
    pub(super) planned: BTreeSet<String>,
    /// They are named in passing, as in an issue or in a check's output.
    pub(super) mentioned: BTreeSet<String>,
}

impl Focus {
    pub(in crate::workspace) fn on(paths: impl IntoIterator<Item = String>) -> Self {
        Self { planned: paths.into_iter().collect(), ..Self::default() }
    }

    pub(super) fn and_named_in(mut self, prompt: &str, tree: &Tree) -> Self {
        for found in PATH.captures_iter(prompt) {
            let (word, is_planned) = match (found.get(1), found.get(2)) {
                (Some(span), _) => (span.as_str().split(':').next().unwrap_or_default(), true),
                // A full stop can follow it, or a particle.
                (_, Some(word)) => {
                    let ends_it = |c: char| c == '/' || c.is_ascii_alphanumeric();
                    (word.as_str().trim_end_matches(|c| !ends_it(c)), false)
                }
                (None, None) => continue,
            };
            let path = word.trim().trim_start_matches("./").trim_matches('/');
            // A plan names files that do not exist yet.
            let may_be_new = path.contains('/') || (is_planned && path.contains('.'));
            if !path.starts_with(NOTES) && (may_be_new || tree.has_file_or_folder(path)) {
                let paths = if is_planned { &mut self.planned } else { &mut self.mentioned };
                paths.insert(path.into());
            }
        }
        self
    }
}

impl Scope {
    pub(super) fn covers_any(&self, paths: &BTreeSet<String>) -> bool {
        match self {
            Self::Folder(folder) => paths.iter().any(|path| {
                path.starts_with(folder) || folder.strip_suffix('/') == Some(path.as_str())
            }),
            Self::Patterns { folder, patterns } => {
                let inside = Vec::from_iter(paths.iter().filter_map(|it| it.strip_prefix(folder)));
                // One that is malformed matches nothing, and the others still count.
                let mut sets = patterns.iter().filter_map(|pattern| Paths::new([pattern]).ok());
                !inside.is_empty() && sets.any(|set| inside.iter().any(|path| set.has(path)))
            }
            Self::OnRequest(_) => false,
        }
    }
}
