//! Choosing among installed versions, as their managers do.

/// Node's releases with long-term support, which `.nvmrc` may name.
const NODE_RELEASES: [(&str, &str); 6] = [
    ("fermium", "14"),
    ("gallium", "16"),
    ("hydrogen", "18"),
    ("iron", "20"),
    ("jod", "22"),
    ("krypton", "24"),
];
const NEWEST: [&str; 3] = ["latest", "stable", "node"];
/// What people and tools write before the number.
const PREFIXES: [&str; 5] = ["prefix:", "cpython@", "cpython-", "ruby-", "v"];

/// Whether `wanted` means the installed version: `3.12` means 3.12.4, and `3.1` does not.
pub(super) fn matches(wanted: &str, installed: &str) -> bool {
    let wanted = wanted.to_ascii_lowercase();
    let (wanted, installed) = (bare(&wanted), bare(installed).to_ascii_lowercase());
    let is_numbered = installed.starts_with(|c: char| c.is_ascii_digit());
    match wanted.strip_prefix("lts").map(|name| name.trim_start_matches(['/', '-'])) {
        Some("" | "*") => numbers(&installed).first().is_some_and(|major| major % 2 == 0),
        Some(name) => NODE_RELEASES.iter().any(|it| it.0 == name && matches(it.1, &installed)),
        None if is_numbered && NEWEST.contains(&wanted) => true,
        None => installed
            .strip_prefix(wanted.trim_end_matches(".x"))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '+'])),
    }
}

/// What may stand in for a version that is missing: another patch release, or for Node, whose minor
/// releases break nothing, another of those.
pub(super) fn series(tool: &str, wanted: &str) -> Option<String> {
    let (parts, kept) = (Vec::from_iter(wanted.split('.')), if tool == "node" { 1 } else { 2 });
    parts.get(..kept).filter(|_| parts.len() > kept).map(|start| start.join("."))
}

/// The greatest is the best. A release comes after any preview.
pub(super) fn rank(version: &str) -> (bool, Vec<u64>) {
    let mut pairs = version.chars().zip(version.chars().skip(1));
    let is_preview = pairs.any(|(one, next)| one.is_ascii_digit() && next.is_ascii_alphabetic());
    (!is_preview, numbers(version))
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}

fn bare(version: &str) -> &str {
    PREFIXES.iter().fold(version, |rest, prefix| rest.strip_prefix(prefix).unwrap_or(rest))
}
