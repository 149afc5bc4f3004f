//! `doctor`'s reading of the rules that would refuse our branch or our commits. They would show
//! only at the push or the merge, after the agent's work has been paid for.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;
use tollgate_workflows::RepoPolicy;
use tollgate_workflows::effect::Fallible;

use super::GitHub;
use super::protection::{Ruleset, classic_rules, rulesets};
use crate::forge::samples::{Sample, samples};
use crate::json::text;
use crate::workspace::GitCredential;
use crate::{Finding, Level};

/// What the commits of all samples have in common.
struct Committer {
    email: String,
    /// Why GitHub would not verify their signatures, if it would not.
    unverified: Option<&'static str>,
}

impl GitHub {
    pub(super) async fn check_rules(
        &self,
        policy: &RepoPolicy,
        base: &str,
    ) -> Fallible<Vec<Finding>> {
        let (repo, commits) = (&policy.repo.name, &policy.work.commits);
        let author = self.author().await?.under(commits);
        let samples = samples(policy, &author);
        let unverified = match (&commits.signing_key, &commits.email) {
            (None, _) => Some("the config has no `commits.signing_key`"),
            (Some(_), None) if self.is_app => Some(
                "an App cannot own a key, so `commits.email` has to be that of the key's account",
            ),
            (Some(_), _) => None,
        };
        let committer = Committer { email: author.email.clone(), unverified };

        let (mut problems, mut told) = (Vec::new(), BTreeSet::new());
        for sample in &samples {
            let sets = rulesets(self, repo, &sample.branch).await?;
            for Ruleset { name, rules, .. } in sets.iter().filter(|set| !set.is_bypassed()) {
                let why = rules.iter().find_map(|rule| committer.push_refused(sample, rule));
                if let Some(why) = why.filter(|_| told.insert(name.clone())) {
                    problems.push(sample.level.of(
                        repo,
                        format!(
                            "The ruleset “{name}” would refuse a push to {}: {why}. Add {} to its \
                         bypass list, change which branches it targets, or set `branch` and \
                         `commits` to meet it.",
                            sample.branch,
                            self.login().await?
                        ),
                    ));
                }
            }
        }
        // A person merges, so it does not help that we may bypass these.
        let mut sets = rulesets(self, repo, base).await?;
        let classic = classic_rules(self, repo, base).await?.flatten().unwrap_or_default();
        if classic["required_signatures"]["enabled"] == true {
            let rules = vec![serde_json::json!({ "type": "required_signatures" })];
            sets.push(Ruleset { name: format!("Protection of {base}"), bypass: None, rules });
        }
        for Ruleset { name, rules, .. } in &sets {
            let refused = |sample: &Sample| {
                let why = rules.iter().find_map(|rule| committer.commit_refused(sample, rule))?;
                Some(sample.level.of(repo, format!(
                    "The ruleset “{name}” would keep people from merging Tollgate's pull requests \
                     into {base}: {why}. Change or remove that rule in the repository's settings, \
                     or set `commits` to meet it."
                )))
            };
            problems.extend(samples.iter().find_map(refused));
        }
        if problems.is_empty() {
            let text = format!("No rule refuses its branches, or commits by {}.", author.email);
            return Ok(vec![Level::Ok.of(repo, text)]);
        }
        Ok(problems)
    }
}

impl Committer {
    /// Every round of a delivery pushes again, so a rule against updates counts too.
    fn push_refused(&self, sample: &Sample, rule: &Value) -> Option<String> {
        let why = match text(&rule["type"]) {
            "creation" => "it lets nobody create the branch",
            "update" => "it lets nobody update the branch",
            "pull_request" | "merge_queue" => "it takes changes only by pull request",
            "required_status_checks" | "required_deployments" | "workflows" => {
                "it wants checks to pass before a push"
            }
            "branch_name_pattern" => return mismatch(rule, "the branch's name", &sample.branch),
            _ => return self.commit_refused(sample, rule),
        };
        Some(why.into())
    }

    fn commit_refused(&self, sample: &Sample, rule: &Value) -> Option<String> {
        match text(&rule["type"]) {
            "required_signatures" => {
                self.unverified.map(|why| format!("it wants signed commits, and {why}"))
            }
            "commit_author_email_pattern" | "committer_email_pattern" => {
                mismatch(rule, "the address", &self.email)
            }
            "commit_message_pattern" => mismatch(rule, "a message such as", &sample.message),
            _ => None,
        }
    }
}

/// GitHub's patterns are RE2's, as ours are. One that cannot be read is left to GitHub.
fn mismatch(rule: &Value, what: &str, value: &str) -> Option<String> {
    let given = &rule["parameters"];
    let (pattern, is_negated) = (text(&given["pattern"]), given["negate"] == true);
    let (verb, matches) = match text(&given["operator"]) {
        "starts_with" => ("start with", value.starts_with(pattern)),
        "ends_with" => ("end with", value.ends_with(pattern)),
        "contains" => ("contain", value.contains(pattern)),
        "regex" => ("match", Regex::new(pattern).ok()?.is_match(value)),
        _ => return None,
    };
    let (must, value) = (if is_negated { "must not" } else { "has to" }, value.lines().next()?);
    (matches == is_negated).then(|| format!("{what} “{value}” {must} {verb} “{pattern}”"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_operator_refuses_what_it_says_and_the_opposite_if_negated() {
        for (operator, fitting, other) in [
            ("starts_with", "feat/", "issue/"),
            ("ends_with", "/1", "feat"),
            ("contains", "issue", "JIRA"),
            ("regex", r"^(feat|fix)/\w+/\d+$", r"^[A-Z]+-\d+"),
        ] {
            let refuses = |pattern: &str, negate: bool| {
                let given = json!({ "operator": operator, "pattern": pattern, "negate": negate });
                mismatch(&json!({ "parameters": given }), "it", "feat/issue/1").is_some()
            };
            let verdicts = [(fitting, false), (other, false), (fitting, true), (other, true)];
            assert_eq!(
                verdicts.map(|(it, negate)| refuses(it, negate)),
                [false, true, true, false]
            );
        }
    }
}
