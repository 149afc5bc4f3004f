//! The text of the pull request: the agent's description, the issues that it is for, and the receipt.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use tollgate_events::delivery::Criteria;
use tollgate_events::worktree::CheckResult;

use super::risk::describe;
use super::{Authority, Delivery, Opener, plan};
use crate::effect::NewPull;
use crate::markdown::{Description, clip, compile, disarm_for_commit, inert_name, without_marker};
use crate::{Context, Language, Text, spent_text, text, whereabouts};

// With the description, these stay below what a forge takes.
const MAX_LEFT_CHARS: usize = 5_000;
const MAX_RECEIPT_CHARS: usize = 15_000;

impl Delivery {
    pub(super) fn new_pull(&self, context: &Context) -> Option<NewPull> {
        let (worktree, shortfall) = (self.worktree.as_ref()?, self.shortfall(context));
        let references = self.references(if shortfall.is_some() { "Refs" } else { "Closes" });
        let parts = [
            self.description(&references, context.language()),
            context.language().markdown(&shortfall.unwrap_or_default()),
            self.receipt(context)?,
        ];
        let body = parts.iter().filter(|part| !part.is_empty()).join("\n\n");
        Some(NewPull {
            title: self.pull_title(context)?,
            body: without_marker(body.trim()),
            branch: worktree.branch.clone(),
            base: worktree.base.clone(),
            commit: self.round.commit()?,
            draft: !self.round.risks.is_empty(),
            language: context.language(),
        })
    }

    /// The agent's text with the lines for the issues, and what it has left out of the template.
    fn description(&self, references: &str, language: Language) -> String {
        // The agent's text must not pass for a receipt, in any language.
        static RECEIPT: LazyLock<Regex> = LazyLock::new(|| {
            let heading = |it: Language| {
                regex::escape(&it.plain(&text!(receipt_heading))).replace(' ', "(?:'s|의)?[ *_]*")
            };
            compile(&format!("(?i){}", Language::all().map(heading).join("|")))
        });
        let description = Description {
            written: self.round.report.description.as_deref(),
            summary: plan::summary(&self.plan).unwrap_or_default(),
            template: self.pull_template(),
            issues: &self.source.numbers(),
            references,
        };
        let imitation = language.plain(&text!(receipt_imitation));
        RECEIPT.replace_all(&description.to_markdown(), imitation).into()
    }

    /// It is empty if the repository has none.
    pub(super) fn pull_template(&self) -> &str {
        self.worktree.as_ref().and_then(|it| it.pull_template.as_deref()).unwrap_or_default()
    }

    /// The plan's acceptance criteria that are not reported met, or `None` if all are.
    fn unmet(&self) -> Option<Vec<Text>> {
        // Nobody has looked at these failures and let them pass.
        let mut results = self.round.checked.iter().flat_map(|(_, results)| results);
        if self.source.group().is_some() && results.any(|result| !result.passed) {
            return Some(vec![text!(unmet_checks)]);
        }
        if !self.round.left_out.is_empty() {
            return Some(vec![text!(unmet_left_out)]);
        }
        let met: &[u32] = match &self.round.report.met {
            Some(Criteria::All) => return None,
            Some(Criteria::Numbered(numbers)) => numbers,
            None => &[],
        };
        let criteria = plan::criteria(&self.plan);
        let numbered = (1..).zip(&criteria).filter(|(number, _)| !met.contains(number));
        let left: Vec<_> = numbered.map(|(_, it)| Text::Markdown(it.clone())).collect();
        (!left.is_empty() || criteria.is_empty()).then_some(left)
    }

    pub(super) fn meets_the_issue(&self) -> bool {
        self.unmet().is_none()
    }

    /// What is not reported as met, made safe for a forge.
    pub(super) fn shortfall(&self, context: &Context) -> Option<Text> {
        self.unmet().map(|left| match left.is_empty() {
            true => text!(unmet_all),
            false => {
                let list = clip(&context.language().markdown(&Text::bullets(left)), MAX_LEFT_CHARS);
                Text::paragraphs([text!(unmet_some), Text::Markdown(disarm_for_commit(&list))])
            }
        })
    }

    /// A line for each issue. The forge reads the keyword, so it is the same in every language.
    pub(super) fn references(&self, keyword: &str) -> String {
        self.source.numbers().iter().map(|number| format!("{keyword} #{number}")).join("\n")
    }

    /// The receipt of the round that has just been pushed.
    pub(super) fn receipt(&self, context: &Context) -> Option<String> {
        let (it, language) = (self.assess(context)?, context.language());
        let (commit, numbers) = (Text::code(&it.change.commit), self.source.numbers());
        let result = |result: &CheckResult| match result.passed {
            true => text!(check_passes, command = Text::code(&result.command)),
            false => describe(&it.failed(result)),
        };
        let issues =
            Text::commas(numbers.iter().map(|number| Text::Markdown(format!("#{number}"))));
        let lines = [
            self.authority_line(context),
            (numbers.len() > 1).then(|| text!(receipt_issues, issues)),
            Some(match self.round.results() {
                None => text!(receipt_unchecked, commit),
                Some(all) => {
                    text!(receipt_checks, commit, results = Text::bullets(all.iter().map(result)))
                }
            }),
            Some(match self.round.risks.as_slice() {
                [] => text!(receipt_low_risk),
                risks => {
                    text!(receipt_high_risk, risks = Text::bullets(risks.iter().map(describe)))
                }
            }),
            Some(text!(receipt_cost, cost = spent_text(context.spent))),
            self.pull.as_ref().and_then(|pull| match pull.opened_by {
                Opener::Host => None,
                Opener::Agent => Some(text!(receipt_opened_by_agent)),
                Opener::LostRun(_) => Some(text!(receipt_taken_over)),
            }),
        ];
        let list = clip(&language.markdown(&Text::bullets(lines)), MAX_RECEIPT_CHARS);
        let heading = language.markdown(&text!(receipt_heading));
        Some(format!("### {heading}\n\n{}", disarm_for_commit(&list)))
    }

    fn authority_line(&self, context: &Context) -> Option<Text> {
        Some(match self.authority.as_ref()? {
            Authority::Policy(digest) => {
                text!(receipt_allowed, digest = Text::code(digest.short()))
            }
            Authority::Person(approval) => {
                let (revision, digest) = (approval.revision, Text::code(approval.digest.short()));
                let (name, place) =
                    (Text::Markdown(inert_name(&approval.by)), whereabouts(context));
                match approval.in_advance {
                    true => text!(receipt_approved_in_advance, revision, name, place, digest),
                    false => text!(receipt_approved, revision, name, place, digest),
                }
            }
        })
    }
}
