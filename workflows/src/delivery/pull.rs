//! The pull request: its text, its receipt, and what people are told of it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use tollgate_events::delivery::{Criteria, DeliveryEvent};
use tollgate_events::forge::PullRef;
use tollgate_events::run::Fault;

use super::order::{kind_of, short_title};
use super::{Acts, Authority, Delivery, named};
use crate::effect::{Fate, NewPull, PullState};
use crate::markdown::{
    clip, code, compile, disarm_for_commit, disarm_line, inert_name, literal, sections,
    without_marker,
};
use crate::{Act, Context};

// With the description and the receipt, these stay below what a forge takes.
const MAX_TEMPLATE_CHARS: usize = 10_000;
const MAX_LEFT_CHARS: usize = 5_000;
const MAX_RECEIPT_CHARS: usize = 15_000;

impl Delivery {
    pub(super) fn new_pull(&self, context: &Context) -> Option<NewPull> {
        let site = self.site.as_ref()?;
        let mut parts = vec![self.description(), self.issue_link(), self.receipt(context)?];
        parts.retain(|part| !part.is_empty());
        Some(NewPull {
            title: self.pull_title(context)?,
            body: without_marker(parts.join("\n\n").trim()),
            branch: site.branch.clone(),
            base: site.base.clone(),
            commit: self.round.change.as_ref()?.commit.clone(),
            draft: !self.round.risks.is_empty(),
        })
    }

    /// Also the subject of its first commit.
    pub(super) fn pull_title(&self, context: &Context) -> Option<String> {
        let issue = self.issue.as_ref()?;
        let prefix = format!("{}: ", kind_of(issue, &context.policy.of(&self.repo)).name());
        let title = short_title(issue);
        // Whole, since "fix: " before "#7 is slow" would close that issue.
        let whole = format!("{prefix}{}", title.strip_prefix(&prefix).unwrap_or(&title));
        Some(disarm_line(&whole, &mut BTreeSet::new()))
    }

    /// The agent's text, and every part of the repository's template that it has left out.
    fn description(&self) -> String {
        static COMMENT: LazyLock<Regex> = LazyLock::new(|| compile(r"(?s)<!--.*?-->"));
        static RECEIPT: LazyLock<Regex> =
            LazyLock::new(|| compile(r"(?i)tollgate(?:'s)?[ *_]*receipt"));
        let written = self.round.claims.description.as_deref();
        let text = written.or(self.plan.summary()).unwrap_or_default();
        let template = self.site.as_ref().and_then(|site| site.pull_template.as_deref());
        let template = COMMENT.replace_all(template.unwrap_or_default(), "");
        let missing = match written.map(sections) {
            None => template.to_string(),
            Some(have) => {
                let wanted = sections(&template).into_iter();
                let missing =
                    wanted.filter(|part| !have.iter().any(|it| it.is_called(&part.heading)));
                missing.map(|part| part.own_source).collect()
            }
        };
        let whole = format!("{text}\n\n{}", clip(&missing, MAX_TEMPLATE_CHARS));
        RECEIPT.replace_all(&disarm_for_commit(&whole), "The agent's own notes").into()
    }

    /// The plan's acceptance criteria that are not reported met, or `None` if all are.
    fn unmet(&self) -> Option<Vec<String>> {
        // Nobody has looked at these failures and let them pass.
        let mut results = self.round.checked.iter().flat_map(|(_, results)| results);
        if self.shares.is_some() && results.any(|result| !result.passed) {
            return Some(vec!["The checks pass".into()]);
        }
        if !self.round.left_out.is_empty() {
            return Some(vec!["The files that were left out are added by hand".into()]);
        }
        let met: &[u32] = match &self.round.claims.met {
            Some(Criteria::All) => return None,
            Some(Criteria::Numbered(numbers)) => numbers,
            None => &[],
        };
        let criteria = self.plan.criteria();
        let numbered = (1..).zip(&criteria).filter(|(number, _)| !met.contains(number));
        let left: Vec<_> = numbered.map(|(_, criterion)| criterion.clone()).collect();
        (!left.is_empty() || criteria.is_empty()).then_some(left)
    }

    pub(super) fn meets_the_issue(&self) -> bool {
        self.unmet().is_none()
    }

    /// What is not reported as met, as Markdown for a forge.
    pub(super) fn shortfall(&self) -> Option<String> {
        self.unmet().map(|left| match left.is_empty() {
            true => "The acceptance criteria are not reported as met.".into(),
            false => {
                let list = clip(&bullets(&left, ""), MAX_LEFT_CHARS);
                format!("Not reported as met:\n\n{}", disarm_for_commit(&list))
            }
        })
    }

    /// A line for each issue.
    pub(super) fn references(&self, keyword: &str) -> String {
        let lines = self.numbers().into_iter().map(|number| format!("{keyword} #{number}"));
        lines.collect::<Vec<_>>().join("\n")
    }

    fn issue_link(&self) -> String {
        match self.shortfall() {
            None => self.references("Closes"),
            Some(shortfall) => {
                format!("{}\n\n{shortfall}", self.references("Refs")).trim_start().into()
            }
        }
    }

    /// Of the round that has just been pushed.
    pub(super) fn receipt(&self, context: &Context) -> Option<String> {
        let settings = context.policy.of(&self.repo);
        let it = self.assess(&settings.work)?;
        let mut lines = vec![match self.authority.as_ref()? {
            Authority::Person(approval) => format!(
                "Plan: revision {}, sha256 {}, approved{} by {} {}",
                approval.revision,
                code(&approval.digest.short()),
                if approval.in_advance { " in advance" } else { "" },
                inert_name(&approval.by),
                context.whereabouts(),
            ),
            Authority::Policy(digest) => format!(
                "Plan: sha256 {}. The repository's triage policy, not a person, allowed this attempt",
                code(&digest.short())
            ),
        }];
        if let numbers @ [_, _, ..] = self.numbers().as_slice() {
            let issues: Vec<_> = numbers.iter().map(|number| format!("#{number}")).collect();
            lines.push(format!("For the issues {}", issues.join(", ")));
        }
        let commit = code(&it.change.commit);
        lines.push(match it.results {
            None => format!("Checks: not run on {commit}"),
            Some(results) => {
                let each = results.iter().map(|result| match result.passed {
                    true => format!("{} passes.", code(&result.command)),
                    false => it.failed(result),
                });
                format!("Checks on {commit}:\n{}", bullets(&each.collect::<Vec<_>>(), "  "))
            }
        });
        lines.push(match self.round.risks.as_slice() {
            [] => "Risk: low".into(),
            risks => format!("Risk: high\n{}", bullets(risks, "  ")),
        });
        lines.push(format!("Cost so far: {}", context.spent));
        if self.lost_pull.is_some() {
            lines.push("This run has taken the pull request over from an earlier one".into());
        } else if self.pull.as_ref().is_some_and(|pull| pull.by_agent) {
            lines.push(
                "The agent opened this pull request itself, as `unsafe_opens_own_pr` allows".into(),
            );
        }
        let list = disarm_for_commit(&clip(&bullets(&lines, ""), MAX_RECEIPT_CHARS));
        Some(format!("### Tollgate receipt\n\n{list}"))
    }

    pub(super) fn on_opened(&self, pull: &PullRef, is_draft: bool, context: &Context) -> Acts {
        let news = match (context.cancelled, self.round.risks.is_empty(), is_draft) {
            (true, ..) => "was opened before the run was cancelled. Close it if it is not wanted.",
            (_, true, _) => "is ready for review.",
            (_, false, true) => "is open as a draft.",
            (_, false, false) => "is open. It should be a draft, but this repository has none.",
        };
        let opened = DeliveryEvent::PullOpened { pull: pull.clone(), by_agent: false };
        let notice = format!("{} {news} {}", named(pull), self.risk_notice());
        [Act::Record(opened), Act::Tell(notice)].into_iter().chain(self.rest(context)).collect()
    }

    pub(super) fn on_commented(&self, failure: Option<&Fault>, context: &Context) -> Acts {
        let Some(pull) = &self.pull else { return Vec::new() };
        let mut acts =
            vec![Act::Tell(format!("{} is updated. {}", named(&pull.at), self.risk_notice()))];
        if pull.says_closes && !pull.meets_the_issue {
            acts.push(Act::Tell(format!(
                "Issue #{} is no longer reported as fully met. To keep it open, change “Closes” to \
                 “Refs” in the pull request's text.",
                self.number
            )));
        }
        acts.extend(failure.map(|fault| {
            Act::Tell(format!("The receipt could not be added to it. {}", literal(&fault.message)))
        }));
        acts.into_iter().chain(self.rest(context)).collect()
    }

    /// Only an open pull request from the run's own branch to its base is taken over.
    pub(super) fn on_claimed_pull(
        &self,
        found: Result<&PullState, &Fault>,
        context: &Context,
    ) -> Acts {
        let is_ours = |state: &PullState| {
            self.site.as_ref().is_some_and(|site| {
                (state.fate, state.branch.as_ref(), &state.base)
                    == (Fate::Open, Some(&site.branch), &site.base)
            })
        };
        let cause = match found {
            Ok(state) if is_ours(state) => {
                let opened = DeliveryEvent::PullOpened { pull: state.pull.clone(), by_agent: true };
                let notice = format!("{} was opened by the agent itself.", named(&state.pull));
                return vec![Act::Record(opened), Act::Tell(notice), self.poll_later(context)];
            }
            Ok(_) => "It is not an open one from this run's branch to its base.".into(),
            Err(fault) => literal(&fault.message),
        };
        vec![
            Act::Record(DeliveryEvent::PullNotFound {}),
            Act::Tell(format!("The pull request that the agent names is ignored. {cause}")),
        ]
    }

    fn risk_notice(&self) -> String {
        match self.round.risks.as_slice() {
            [] => "Its risk is low.".into(),
            risks => format!("Its risk is high:\n\n{}", bullets(risks, "")),
        }
    }
}

fn bullets(items: &[String], indent: &str) -> String {
    items.iter().map(|item| format!("{indent}- {item}")).collect::<Vec<_>>().join("\n")
}
