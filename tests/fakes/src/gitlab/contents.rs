//! Files, branches and their protection.

use std::collections::BTreeMap;

use regex::Regex;
use serde_json::json;

use super::api::{Outcome, Visit, not_found, ok};
use super::state::{Project, Role};
use crate::wire::Answer;

impl Project {
    pub(super) fn files_of(&self, git_ref: &str) -> impl Iterator<Item = (&String, &String)> {
        let branch = if ["HEAD", &self.default_branch].contains(&git_ref) { "" } else { git_ref };
        let files = self.files.iter().filter(move |((of, _), _)| of == branch);
        files.map(|((_, path), text)| (path, text))
    }

    /// For each rule that covers the branch, who may push and who may merge.
    fn rules(&self, branch: &str) -> Vec<[Role; 2]> {
        let covers = |pattern: &str| {
            let pattern = format!("^{}$", regex::escape(pattern).replace(r"\*", ".*"));
            Regex::new(&pattern).expect("it is escaped").is_match(branch)
        };
        let rules = self.protections.iter().filter(|(pattern, ..)| covers(pattern));
        rules.map(|(_, push, merge)| [*push, *merge]).collect()
    }

    /// Whoever may push may merge, and the most permissive rule wins.
    pub(super) fn may_merge(&self, branch: &str, role: Role) -> bool {
        let rules = self.rules(branch);
        role >= Role::Developer
            && (rules.is_empty() || rules.iter().flatten().any(|it| admits(*it, role)))
    }
}

fn admits(needed: Role, role: Role) -> bool {
    needed != Role::None && role >= needed
}

pub(super) fn file(visit: &Visit, path: &str) -> Outcome {
    visit.need(Role::Reporter)?;
    let git_ref = visit.request.param("ref").unwrap_or("HEAD".into());
    if git_ref.len() == 40
        && let Some(text) = visit.project.git.git(&["show", &format!("{git_ref}:{path}")])
    {
        return Ok(Answer::text(200, text));
    }
    let found = visit.project.files_of(&git_ref).find(|(name, _)| *name == path);
    Ok(Answer::text(200, found.ok_or_else(|| not_found("File"))?.1))
}

pub(super) fn tree(visit: &Visit) -> Outcome {
    visit.need(Role::Reporter)?;
    let git_ref = visit.request.param("ref").unwrap_or("HEAD".into());
    let top = BTreeMap::from_iter(visit.project.files_of(&git_ref).map(|(path, _)| {
        path.split_once('/').map_or((path.as_str(), "blob"), |(folder, _)| (folder, "tree"))
    }));
    if top.is_empty() {
        return Err(not_found("Tree"));
    }
    let entry = |(name, kind)| json!({"name": name, "path": name, "type": kind});
    visit.choice("recursive", &["false", "False"])?;
    visit.page(&["ref", "recursive"], top.into_iter().map(entry).collect())
}

pub(super) fn branch(visit: &Visit, name: &str) -> Outcome {
    visit.need(Role::Reporter)?;
    let tip = visit.project.git.tip(name).ok_or_else(|| not_found("Branch"))?;
    let (rules, role) = (visit.project.rules(name), visit.project.own_role());
    let allows = |action: usize, role| rules.iter().any(|rule| admits(rule[action], role));
    ok(json!({
        "name": name,
        "commit": {"id": tip},
        "protected": !rules.is_empty(),
        "developers_can_push": allows(0, Role::Developer),
        "developers_can_merge": allows(1, Role::Developer),
        "can_push": allows(0, role) || (rules.is_empty() && role >= Role::Developer),
    }))
}

pub(super) fn protections(visit: &Visit) -> Outcome {
    visit.need(Role::Developer)?;
    let grant =
        |role: &Role| json!([{"access_level": *role as u8, "user_id": null, "group_id": null}]);
    let rules = visit.project.protections.iter().map(|(name, push, merge)| {
        json!({"name": name, "push_access_levels": grant(push), "merge_access_levels": grant(merge)})
    });
    visit.page(&[], rules.collect())
}
