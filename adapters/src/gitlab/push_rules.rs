//! Whether a project's push rules would refuse our commits, their messages or our branch.
//!
//! The rules on files depend on the change, and cannot be judged beforehand.

use itertools::Itertools;
use regex::RegexBuilder;
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_workflows::delivery::{ChangeKind, CommitPolicy};
use tollgate_workflows::effect::{Failure, Fallible};

use super::client::Project;
use crate::forge::samples::Sample;
use crate::network::Refused;
use crate::workspace::Author;
use crate::{Finding, Level};

const ALL_FIELDS: &str = "authorEmailRegex branchNameRegex commitCommitterCheck \
                          commitCommitterNameCheck commitMessageNegativeRegex \
                          commitMessageRegex rejectNonDcoCommits rejectUnsignedCommits";
/// In older versions of GitLab, GraphQL has only this.
const OLD_FIELDS: &str = "rejectUnsignedCommits";
const WHERE: &str = "under Settings > Repository > Push rules";

/// The aliases are GraphQL's names. An empty expression is no rule.
#[derive(Default, Deserialize)]
struct Rules {
    #[serde(alias = "authorEmailRegex")]
    author_email_regex: Option<String>,
    #[serde(alias = "branchNameRegex")]
    branch_name_regex: Option<String>,
    #[serde(alias = "commitMessageRegex")]
    commit_message_regex: Option<String>,
    #[serde(alias = "commitMessageNegativeRegex")]
    commit_message_negative_regex: Option<String>,
    #[serde(alias = "rejectUnsignedCommits")]
    reject_unsigned_commits: Option<bool>,
    #[serde(alias = "rejectNonDcoCommits")]
    reject_non_dco_commits: Option<bool>,
    #[serde(alias = "commitCommitterCheck")]
    commit_committer_check: Option<bool>,
    #[serde(alias = "commitCommitterNameCheck")]
    commit_committer_name_check: Option<bool>,
}

/// `account` has the name and the address of the token's own account.
pub(super) async fn audit(
    project: Project<'_>,
    account: &Author,
    commits: &CommitPolicy,
    samples: &[Sample],
) -> Vec<Finding> {
    let author = &account.clone().under(commits);
    let (rules, doubt) = match read(project).await {
        Ok((rules, true)) => (rules, None),
        Ok((rules, false)) => {
            (rules, Some("This GitLab shows most of them only to a Maintainer.".into()))
        }
        Err(failure) => (Rules::default(), Some(failure.to_string())),
    };
    let mut findings = rules.judge_texts(author, samples);
    findings.extend(rules.judge_switches(account, author, commits));
    findings.extend(doubt.map(|why| {
        let (email, branches) = (&author.email, samples.iter().map(|it| &it.branch).join(", "));
        (Level::Warning, format!(
            "Its push rules are not known. {why} See {WHERE} that they allow commits by {email}, on branches such as {branches}."
        ))
    }));
    if findings.is_empty() {
        let Author { name, email } = author;
        findings.push((Level::Ok, format!("No push rule refuses commits by {name} <{email}>.")));
    }
    findings.into_iter().map(|(level, text)| level.of(project.name, text)).collect()
}

/// Also gives whether those are all of them. The REST API shows them only to a Maintainer, and we
/// advise the role Developer, so GraphQL is asked next.
async fn read(project: Project<'_>) -> Fallible<(Rules, bool)> {
    match project.call("show the push rules".into(), "/push_rule").json().await {
        Ok(rules) => return Ok((parse(rules)?, true)),
        // This edition or tier has no push rules.
        Err(Refused { status: Some(404), .. }) => return Ok((Rules::default(), true)),
        // To a fine-grained token that lacks the permission, GraphQL would say that there are none.
        Err(Refused { status: Some(403), said, .. }) if !said.contains("fine-grained") => {}
        Err(refused) => return Err(refused.failure),
    }
    for fields in [ALL_FIELDS, OLD_FIELDS] {
        let query = format!(
            "query($path: ID!) {{ project(fullPath: $path) {{ pushRules {{ {fields} }} }} }}"
        );
        let variables = json!({ "path": project.name }).to_string();
        let call = project.gitlab.graphql.call("show the push rules".into(), "/graphql");
        let answer: Value =
            call.query(&[("query", &query), ("variables", &variables)]).json().await?;
        if let Some(rules) =
            answer.pointer("/data/project/pushRules").filter(|_| answer["errors"].is_null())
        {
            return Ok((parse(rules.clone())?, fields == ALL_FIELDS || rules.is_null()));
        }
    }
    Ok((Rules::default(), false))
}

/// A project that never had push rules has null, which some versions write as a string.
fn parse(rules: Value) -> Fallible<Rules> {
    let unreadable =
        |error| Failure::permanent(format!("GitLab's answer cannot be read ({error}).").into());
    if rules.is_object() {
        Rules::deserialize(rules).map_err(unreadable)
    } else {
        Ok(Rules::default())
    }
}

/// A rule that some text of ours has to match, or must not match.
struct Expression<'a> {
    /// This is its name in GitLab's settings.
    name: &'a str,
    pattern: &'a Option<String>,
    must_match: bool,
    /// Each comes with what it means if the rule refuses it.
    examples: Vec<(&'a str, Level)>,
    remedy: String,
}

impl Rules {
    fn judge_texts(&self, author: &Author, samples: &[Sample]) -> Vec<(Level, String)> {
        let kinds = ChangeKind::all().map(ChangeKind::name).join("|");
        let messages = Vec::from_iter(samples.iter().map(|it| (&*it.message, it.level)));
        let widen = |ours: &str| format!("Add `|{ours}` to its end");
        let expressions = [
            Expression {
                name: "Commit author's email",
                pattern: &self.author_email_regex,
                must_match: true,
                examples: vec![(&author.email, Level::Failure)],
                remedy: widen(&format!("^{}$", regex::escape(&author.email))),
            },
            Expression {
                name: "Branch name",
                pattern: &self.branch_name_regex,
                must_match: true,
                examples: samples.iter().map(|it| (&*it.branch, it.level)).collect(),
                remedy: format!(
                    "Set `branch` in the config to meet it, or allow the usual names. {}",
                    widen(&format!("^({kinds}|ai)/"))
                ),
            },
            Expression {
                name: "Require expression in commit messages",
                pattern: &self.commit_message_regex,
                must_match: true,
                examples: messages.clone(),
                remedy: widen(&format!(r"^({kinds})(\(.*\))?!?: ")),
            },
            Expression {
                name: "Reject expression in commit messages",
                pattern: &self.commit_message_negative_regex,
                must_match: false,
                examples: messages,
                remedy: "Narrow it or clear it".into(),
            },
        ];
        expressions.iter().filter_map(Expression::judge).collect()
    }

    fn judge_switches(
        &self,
        account: &Author,
        author: &Author,
        commits: &CommitPolicy,
    ) -> Vec<(Level, String)> {
        let switches = [
            (
                self.reject_unsigned_commits.filter(|_| commits.signing_key.is_none()),
                Level::Failure,
                "Reject unsigned commits",
                "are not signed",
                "set `commits.signing_key`",
            ),
            (
                self.reject_non_dco_commits.filter(|_| !commits.sign_off),
                Level::Failure,
                "Reject commits that aren't DCO certified",
                "have no sign-off",
                "set `commits.sign_off`",
            ),
            (
                self.commit_committer_name_check.filter(|_| author.name != account.name),
                Level::Failure,
                "Reject inconsistent user name",
                "have another name than its account",
                "leave out `commits.name`",
            ),
            // The account may have further addresses that we do not see.
            (
                self.commit_committer_check.filter(|_| author.email != account.email),
                Level::Warning,
                "Reject unverified users",
                "have an address that its account may lack",
                "verify `commits.email` for that account",
            ),
        ];
        let refusing = switches.into_iter().filter(|(is_on, ..)| *is_on == Some(true));
        let findings = refusing.map(|(_, level, name, flaw, remedy)| {
            let text = format!("The push rule “{name}” would refuse Tollgate's commits, which {flaw}. Turn it off {WHERE}, or {remedy}.");
            (level, text)
        });
        findings.collect()
    }
}

impl Expression<'_> {
    fn judge(&self) -> Option<(Level, String)> {
        let Self { name, must_match, examples, remedy, .. } = self;
        let pattern = self.pattern.as_deref().filter(|it| !it.trim().is_empty())?;
        // GitLab uses RE2, which has a few forms that this library lacks.
        let Ok(regex) = RegexBuilder::new(pattern).multi_line(true).build() else {
            let examples = Vec::from_iter(examples.iter().map(|(text, _)| text));
            let text = format!(
                "The push rule “{name}” (`{pattern}`) cannot be tried here. See that it allows {examples:?}."
            );
            return Some((Level::Warning, text));
        };
        let (refused, level) =
            examples.iter().find(|(text, _)| regex.is_match(text) != *must_match)?;
        let text = format!(
            "The push rule “{name}” (`{pattern}`) would refuse Tollgate's {refused:?}. {remedy}, {WHERE}."
        );
        Some((*level, text))
    }
}
