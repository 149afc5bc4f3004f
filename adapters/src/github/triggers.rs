//! Which of a workflow file's triggers may fire for a branch, or for a pull request from it. Paths,
//! kinds of activity and jobs' conditions are not looked at, so it errs towards yes.

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

/// Neither a branch nor a pull request causes these. Any other event may fire, a new one too.
const UNRELATED: &str = "branch_protection_rule discussion discussion_comment fork gollum issues \
    label milestone page_build project project_card project_column public registry_package release \
    repository_dispatch schedule watch workflow_call workflow_dispatch";

#[derive(Deserialize)]
struct Workflow {
    on: Value,
}

/// Gives each event with its settings, or `None` if the file is not understood.
pub(super) fn events(file: &str) -> Option<Vec<(String, Value)>> {
    let options = serde_saphyr::options! { strict_booleans: true };
    let Workflow { on } = serde_saphyr::from_str_with_options(file, options).ok()?;
    Some(match on {
        Value::Object(events) => events.into_iter().collect(),
        names => texts(&names)?.into_iter().map(|name| (name.into(), Value::Null)).collect(),
    })
}

/// Gives the events' names, or `None` if the file is not understood.
pub(super) fn firing(file: &str, base: &str, branch: &str) -> Option<Vec<String>> {
    let mut firing = Vec::new();
    for (event, filters) in &events(file)? {
        let has = |keys: [&str; 2]| keys.iter().any(|key| !filters[key].is_null());
        let fires = match event.as_str() {
            "push" if has(["tags", "tags-ignore"]) && !has(["branches", "branches-ignore"]) => {
                false
            }
            "push" => admits(filters, branch)?,
            "pull_request" | "pull_request_target" => admits(filters, base)?,
            // The run that it follows may be for a branch or for a pull request.
            "workflow_run" => admits(filters, branch)? || admits(filters, base)?,
            _ => !UNRELATED.split(' ').any(|name| name == event),
        };
        firing.extend(fires.then(|| event.to_owned()));
    }
    Some(firing)
}

fn admits(filters: &Value, branch: &str) -> Option<bool> {
    match (&filters["branches"], &filters["branches-ignore"]) {
        (Value::Null, Value::Null) => Some(true),
        (wanted, Value::Null) => selects(wanted, branch),
        (Value::Null, ignored) => selects(ignored, branch).map(|ignored| !ignored),
        _ => None,
    }
}

/// The last pattern that matches decides.
fn selects(patterns: &Value, branch: &str) -> Option<bool> {
    let patterns = texts(patterns).filter(|all| all.iter().any(|it| !it.starts_with('!')))?;
    patterns.into_iter().try_fold(false, |selected, pattern| {
        let negated = pattern.strip_prefix('!');
        let matches = translated(negated.unwrap_or(pattern))?.is_match(branch);
        Some(if matches { negated.is_none() } else { selected })
    })
}

/// These are no globs: `?` and `+` repeat what is before them.
fn translated(pattern: &str) -> Option<Regex> {
    if pattern.starts_with("refs/") || pattern.contains("${{") {
        return None;
    }
    let (mut regex, mut chars, mut can_repeat) = (String::new(), pattern.chars().peekable(), false);
    while let Some(next) = chars.next() {
        regex += &match next {
            '*' if chars.next_if_eq(&'*').is_none() => "[^/]*".into(),
            '*' if chars.next_if_eq(&'/').is_some() => "(?:.*/)?".into(),
            '*' => ".*".into(),
            '?' | '+' => can_repeat.then(|| next.to_string())?,
            '[' => {
                let in_class = |c: &char| c.is_ascii_alphanumeric() || *c == '-';
                let class = String::from_iter(std::iter::from_fn(|| chars.next_if(in_class)));
                chars.next_if_eq(&']').map(|_| format!("[{class}]"))?
            }
            '\\' => regex::escape(&chars.next()?.to_string()),
            plain => regex::escape(&plain.to_string()),
        };
        can_repeat = !"*?+".contains(next);
    }
    Regex::new(&format!("^{regex}$")).ok()
}

fn texts(one_or_more: &Value) -> Option<Vec<&str>> {
    match one_or_more {
        Value::Array(all) => all.iter().map(Value::as_str).collect(),
        one => Some(vec![one.as_str()?]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fired(on: &str) -> Option<String> {
        let file = format!("name: CI\n{on}\njobs:\n  a:\n    steps: [{{run: make}}]\n");
        firing(&file, "main", "ai/issue-1-x").map(|events| events.join(" "))
    }

    #[test]
    fn triggers_fire_as_their_filters_say() {
        for (on, events) in [
            ("on: push", "push"),
            ("'on': [pull_request, release, create, novel]", "pull_request create novel"),
            ("on:\n  push:\n  schedule: [{cron: '0 0 * * *'}]\n  workflow_dispatch:", "push"),
            ("on: {push: {paths: [docs]}}", "push"),
            ("on: {push: {tags: ['v*']}}", ""),
            ("on: {push: {tags: ['v*'], branches: '**'}}", "push"),
            ("on: {push: {branches: [main, '*', ai, 'ai/issue-?']}}", ""),
            ("on: {push: {branches: ['**/ai/issues?-[0-9]+-*']}}", "push"),
            ("on: {push: {branches: ['**', '!ai/**']}}", ""),
            ("on: {push: {branches: ['**', '!ai/**', '**-x']}}", "push"),
            ("on: {push: {branches-ignore: ['ai/**']}}", ""),
            ("on: {push: {branches-ignore: ['ai*']}}", "push"),
            ("on: {pull_request: {branches-ignore: ['ai/**']}}", "pull_request"),
            ("on: {pull_request: {branches: [release]}}", ""),
            (
                "on:\n  push: &f {branches: [main]}\n  pull_request_target: *f",
                "pull_request_target",
            ),
        ] {
            assert_eq!(fired(on).as_deref(), Some(events), "{on}");
        }
    }

    #[test]
    fn what_is_doubtful_is_not_understood() {
        for on in [
            "",
            "on:",
            "on: [push",
            "on: release\non: push",
            "on: {push: {branches: []}}",
            "on: {push: {branches: ['!main']}}",
            "on: {push: {branches: [1]}}",
            "on: {push: {branches: ['[a']}}",
            "on: {push: {branches: ['+a']}}",
            "on: {push: {branches: ['refs/heads/ai/**']}}",
            "on: {push: {branches: [a], branches-ignore: [b]}}",
            &format!("on: {}", "[".repeat(10_000)),
        ] {
            assert_eq!(fired(on), None, "{on}");
        }
    }
}
