//! What the agents get of an issue, and the names that follow from it.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use tollgate_events::forge::{Issue, Repo};
use tollgate_events::triage::{Case, SourcePull};

use super::TriagePolicy;
use crate::delivery::{ChangeKind, MAX_BODY_CHARS, branch_name};
use crate::markdown::{as_shown, clip, compile, line_as_shown, slug};
use crate::{Policy, RepoPolicy};

/// This many are read. A case has one more, to show that the issue is over the limit.
pub(super) const MAX_SOURCES: usize = 5;
/// Only the latest are kept.
const MAX_COMMENTS: usize = 5;

pub(super) fn of(
    issue: &Issue,
    comments: &[&str],
    revision: String,
    key: Option<&str>,
    settings: &TriagePolicy,
    policy: &Policy,
) -> Case {
    let latest = comments.iter().tail(MAX_COMMENTS);
    let added =
        latest.map(|text| format!("\n\n# A member asks for another look\n\n{}", as_shown(text)));
    let body: String = [as_shown(&issue.body)].into_iter().chain(added).collect();
    Case {
        sources: sources(&body, &settings.sources, policy),
        // One character more than the limit shows that it is over it.
        issue: Issue {
            title: line_as_shown(&issue.title),
            body: clip(&body, MAX_BODY_CHARS + 1),
            ..issue.clone()
        },
        revision,
        key: key.map(String::from),
    }
}

/// A link only names a pull request. Its host is never called: the configured forge is.
fn sources(text: &str, allowed: &[Repo], policy: &Policy) -> Vec<SourcePull> {
    static LINK: LazyLock<Regex> = LazyLock::new(|| {
        let name = r"[A-Za-z0-9_.-]+(?:/[A-Za-z0-9_.-]+)+?";
        compile(&format!(
            r"https?://[^/\s]+/({name})/(?:pull|(?:-/)?merge_requests)/([0-9]+)|({name})[#!]([0-9]+)"
        ))
    });
    let mut found = Vec::new();
    for link in LINK.captures_iter(text) {
        let (_, [path, number]) = link.extract();
        let is_url = link.get(1).is_some();
        // A self-hosted forge can stand under a path of its own.
        let is_named = |repo: &&Repo| {
            let (path, name) = (path.to_lowercase(), repo.name.to_lowercase());
            path == name || (is_url && path.ends_with(&format!("/{name}")))
        };
        let repo = allowed.iter().filter(is_named).max_by_key(|repo| repo.name.len());
        let source = repo
            .filter(|repo| is_url || link[0].contains(['!', policy.forge_of(repo).pull_sign]))
            .zip(number.parse().ok())
            .map(|(repo, number)| SourcePull { repo: repo.clone(), number });
        found.extend(source.filter(|source| !found.contains(source)));
        if found.len() > MAX_SOURCES {
            break;
        }
    }
    found
}

/// A repository's pattern counts here too, since its forge may take no other names.
pub(super) fn branch(case: &Case, policy: &RepoPolicy) -> String {
    if policy.work.branch.is_some() {
        let kind = ChangeKind::of(&case.issue, None, policy).unwrap_or(ChangeKind::Fix);
        return branch_name(policy, kind, Some(case.issue.at.number), &case.issue.title);
    }
    let of_source = |source: &SourcePull| {
        format!("{}-{}", source.repo.name.rsplit('/').next().unwrap_or_default(), source.number)
    };
    let key = case.key.clone().or(case.sources.first().map(of_source)).unwrap_or_default();
    format!("ai/issue-{}-{}", case.issue.at.number, slug(&key).unwrap_or("fix".into()))
}

/// What the issues that share a fix have in common.
pub(super) fn fix_claim(repo: &Repo, case: &Case) -> String {
    let group = match (case.sources.first(), &case.key) {
        (Some(SourcePull { repo, number }), _) => format!("source/{}#{number}", repo.name),
        (None, Some(key)) => format!("key/{key}"),
        (None, None) => format!("issue/{}", case.issue.at.number),
    };
    format!("fix/{}:{group}", repo.name)
}
