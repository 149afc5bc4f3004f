//! `@path` in a file of instructions, which stands for that file's text.

use std::sync::LazyLock;

use itertools::Itertools;
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;
use tollgate_workflows::markdown::compile;

use super::tree::Tree;
use crate::forge::is_likely_secret;

/// A space in a path has a backslash before it.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| compile(r"(?:^|[\s(*_])@((?:\\ |\S)+)"));

/// The files that it names outside of code. Only those of the same commit count.
pub(super) fn of(path: &str, text: &str, tree: &Tree) -> Vec<String> {
    let code = Parser::new(text).into_offset_iter().filter_map(|(event, range)| {
        matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))).then_some(range)
    });
    let code = Vec::from_iter(code);
    let named = IMPORT.captures_iter(text).filter_map(|found| found.get(1));
    let named = named.filter(|name| !code.iter().any(|range| range.contains(&name.start())));
    // Claude Code starts from the file's folder, and Cursor from the root.
    let real = tree.resolve(path).unwrap_or_default();
    let folders = [folder_of(path), folder_of(&real), ""];
    let find = |name: &str| {
        let name = name.split('#').next()?.replace("\\ ", " ");
        // Punctuation can follow it, or a particle.
        let bare = name.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let paths = [name.as_str(), bare].into_iter().filter(|it| !it.starts_with(['/', '~']));
        let paths = paths.cartesian_product(folders).map(|(it, folder)| format!("{folder}/{it}"));
        paths.filter_map(|it| tree.resolve(&it)).find(|it| tree.blobs.contains_key(it))
    };
    let found = named.filter_map(|name| find(name.as_str()));
    found.filter(|path| !is_likely_secret(path)).unique().collect()
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}
