//! What is said of a ruling, and what follows from it. Every word of the agent's is made inert.

use itertools::{Itertools, chain};
use tollgate_events::triage::{Evidence, Finding, Judgement, Ruling, SideEffect, Verdict};

use super::judging::citation;
use super::side_effects::{conclude, queue};
use super::{Commands, Triage};
use crate::markdown::{clip, in_address, inert_line, link, one_line};
use crate::{Context, Language, Text, english, text};

// With 30 rows in each table and every character escaped, these stay below what a forge takes.
const MAX_REASON_CHARS: usize = 2_000;
const MAX_CELL_CHARS: usize = 150;

impl Triage {
    pub(super) fn act_on_ruling(&self, context: &Context) -> Commands {
        let (Some(ruling), names) = (&self.ruling, self.settings(context).names) else {
            return Vec::new();
        };
        let headline = match ruling.verdict {
            Verdict::Proceed => return self.want_fix(context),
            Verdict::NoAction => text!(triage_no_change),
            Verdict::Hold => text!(triage_hold),
            Verdict::Reject => text!(triage_reject),
        };
        let outcome = text!(triage_outcome_verdict, headline = &headline);
        if ruling.verdict == Verdict::NoAction {
            let comment = self.report(headline, text!(triage_close_or_ask_again), context);
            let label = self.relabel(Some(&names.done), context);
            return vec![queue([SideEffect::Comment(comment), label]), conclude(outcome)];
        }
        let said =
            self.judgement.as_ref().map(|it| clip(&one_line(&it.reason), MAX_REASON_CHARS).into());
        let note =
            Text::sentences([Some(text!(sentence, text = &outcome)), ruling.doubt.clone(), said]);
        let comment = self.report(headline, self.how_to_go_on(context), context);
        vec![self.call_a_person(comment, note, context), conclude(outcome)]
    }

    /// A comment with all that was found. `next` says what a person does now.
    pub(super) fn report(&self, headline: Text, next: Text, context: &Context) -> Text {
        let doubt = self.ruling.as_ref().and_then(|ruling| ruling.doubt.clone());
        let found = self.judgement.as_ref().zip(self.ruling.as_ref());
        let found = found.map(|(judgement, ruling)| self.evidence(judgement, ruling, context));
        Text::paragraphs([Some(heading(headline)), doubt, Some(next), found])
    }

    fn evidence(&self, judgement: &Judgement, ruling: &Ruling, context: &Context) -> Text {
        let language = context.language();
        let reason = Text::Markdown(inert_line(&judgement.reason, MAX_REASON_CHARS));
        let criteria = judgement.evidence.iter().map(|row| {
            let result = language.markdown(&word(row.result));
            [cell(&row.criterion), self.place(row, ruling, language), result]
        });
        let calls = judgement
            .api_calls
            .iter()
            .map(|it| [&it.source, &it.ours, &it.result].map(|it| cell(it)));
        let risk = match judgement.risk.as_str() {
            "low" => Some(text!(report_low)),
            "medium" => Some(text!(report_medium)),
            "high" => Some(text!(report_high)),
            _ => None,
        };
        let sources = self.case.sources.iter().zip(&self.diffs).map(|(source, diff)| {
            let sign = context.policy.forge_of(&source.repo).pull_sign;
            let pull = Text::code(format!("{}{sign}{}", source.repo.name, source.number));
            match diff {
                Some(diff) if diff.is_whole => text!(report_diff_read, pull),
                Some(_) => text!(report_diff_cut, pull),
                None => text!(report_diff_unread, pull),
            }
        });
        let commit = text!(report_commit, commit = Text::code(&ruling.commit));
        let remarks = chain!([commit], risk.map(|risk| text!(report_risk, risk)), sources);
        let criteria_head = [text!(report_criterion), text!(report_where), text!(report_result)];
        let calls_head = [text!(report_api_call), text!(report_here), text!(report_result)];
        Text::paragraphs([
            text!(report_reason, reason),
            table(criteria_head, criteria, language),
            table(calls_head, calls, language),
            Text::sentences(remarks),
        ])
    }

    /// For the agent that makes the fix.
    pub(super) fn findings(&self) -> String {
        let Some(judgement) = &self.judgement else { return String::new() };
        let rows = judgement.evidence.iter().map(|it| {
            format!("- {} ({}): {}", it.criterion, it.location, english(&word(it.result)))
        });
        let calls = judgement
            .api_calls
            .iter()
            .map(|it| format!("- In the source {}, here {}: {}", it.source, it.ours, it.result));
        let diffs = self
            .diffs
            .iter()
            .flatten()
            .map(|it| format!("\nThe source change, {}:\n\n{}", it.title, it.text));
        chain!([judgement.reason.clone()], rows, calls, diffs).join("\n")
    }

    /// A link to the line, if it exists. Both forges keep files beside issues.
    fn place(&self, row: &Evidence, ruling: &Ruling, language: Language) -> String {
        let text = cell(&row.location);
        let home =
            self.case.issue.at.url.rsplitn(3, '/').nth(2).filter(|it| it.starts_with("http"));
        match citation(&row.location).zip(home) {
            _ if ruling.missing.contains(&row.location) => {
                format!("{text} (**{}**)", language.markdown(&text!(report_missing)))
            }
            Some(((path, line, _), home)) if path.len() <= MAX_CELL_CHARS => {
                let address = format!("{home}/blob/{}/{}#L{line}", ruling.commit, in_address(path));
                link("", &address).replacen("[]", &format!("[{text}]"), 1)
            }
            _ => text,
        }
    }
}

pub(super) fn heading(headline: Text) -> Text {
    text!(triage_heading, headline)
}

pub(super) fn asked(question: &str) -> Text {
    text!(triage_agent_asks, question = Text::Markdown(inert_line(question, MAX_REASON_CHARS)))
}

fn word(finding: Finding) -> Text {
    match finding {
        Finding::Met => text!(report_met),
        Finding::NotMet => text!(report_not_met),
        Finding::Unclear => text!(report_unclear),
    }
}

fn cell(text: &str) -> String {
    inert_line(text, MAX_CELL_CHARS).replace('|', "\\|")
}

/// It is empty if there are no rows.
fn table(head: [Text; 3], rows: impl Iterator<Item = [String; 3]>, language: Language) -> Text {
    let rows: String = rows.map(|cells| format!("\n| {} |", cells.join(" | "))).collect();
    let head = head.map(|it| language.markdown(&it)).join(" | ");
    Text::Markdown(if rows.is_empty() { rows } else { format!("| {head} |\n|---|---|---|{rows}") })
}
