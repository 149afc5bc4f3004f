//! The receipt: the verdict, where to look, the evidence for each criterion, and what the host has run.

use itertools::{Itertools, chain};
use tollgate_events::delivery::Risk;
use tollgate_events::discussion::Statement;
use tollgate_events::proof::{Hunks, Lines, NewTests, SomeTests};
use tollgate_events::worktree::CheckResult;

use super::evidence::Evidence;
use super::proof::flaky;
use super::pull_text::without_imitation;
use super::risk::{Assessment, describe, listed, some_of, tests_in};
use super::{Authority, Delivery, Turns, test_names};
use crate::delivery::pull_state::Opener;
use crate::markdown::{clip, disarm_for_commit, inert_name, one_line};
use crate::{Context, Language, Text, spent_text, text, whereabouts};

// With the description, these stay below what a forge takes.
const MAX_PART_CHARS: usize = 6_000;
const MAX_TABLE_CHARS: usize = 10_000;
const MAX_PLAN_CHARS: usize = 12_000;
const MAX_CELL_CHARS: usize = 700;
const MAX_MESSAGES: usize = 10;
const MAX_MESSAGE_CHARS: usize = 200;

impl Delivery {
    /// For the pull request's text.
    pub(super) fn receipt(&self, context: &Context) -> Option<String> {
        let (it, language) = (self.assess(context)?, context.language());
        let summary = language.markdown(&text!(receipt_plan));
        let plan = safe(&self.plan.text, MAX_PLAN_CHARS, language);
        Some(joined(
            [
                part(self.headline(), language),
                part(self.where_to_look(&it), language),
                self.table(language),
                part(self.what_was_run(&it), language),
                part(self.messages(context), language),
                format!("<details><summary>{summary}</summary>\n\n{plan}\n\n</details>"),
                part(self.record(context), language),
            ],
            language,
        ))
    }

    /// For the comment on a later round, which stays when the receipt is replaced.
    pub(super) fn round_report(&self, context: &Context) -> Option<String> {
        let (it, language) = (self.assess(context)?, context.language());
        let parts = [
            self.headline(),
            self.where_to_look(&it),
            self.what_was_run(&it),
            self.record(context),
        ];
        Some(joined(parts.map(|text| part(text, language)), language))
    }

    fn where_to_look(&self, it: &Assessment) -> Text {
        let hunks = self.comparison().and_then(|it| it.hunks.as_ref());
        let restored = some_of(self.round.observed.restored.iter().map(String::as_str));
        let broken = self.comparison().and_then(|it| it.broken.as_ref());
        let is_named = self.round.risks.iter().any(|it| matches!(it, Risk::OldTestsBroken(_)));
        let is_vacuous =
            self.round.risks.iter().any(|it| matches!(it, Risk::NewTestsPassOnBase(_)));
        let others = [
            hunks.and_then(unnoticed),
            broken
                .filter(|_| !is_named)
                .map(|it| text!(look_announced, tests = tests_in(&it.tests, &it.files))),
            it.unchanged().map(|paths| text!(look_unchanged, paths = listed(&paths))),
            restored.map(|paths| text!(tests_restored, paths = listed(&paths))),
            (is_vacuous && it.paths().all(|path| it.work.risk.tests.has(path)))
                .then(|| text!(look_only_tests)),
            self.round.proof().and_then(flaky),
            self.has_unseen_text().then(|| text!(look_edited_issue)),
        ];
        let places = Text::bullets(chain!(
            self.round.risks.iter().map(describe),
            others.into_iter().flatten()
        ));
        let risk = match self.round.risks.is_empty() {
            true => text!(receipt_low_risk),
            false => text!(receipt_risk_is_high),
        };
        match places.is_empty() {
            true => risk,
            false => Text::paragraphs([text!(receipt_look, risk), places]),
        }
    }

    /// The latest that the agent has had since its plan was approved.
    fn messages(&self, context: &Context) -> Text {
        let Turns { heard, heard_for_plan, .. } = self.turns;
        let had = context.discussion.statements().iter().take(heard as usize);
        let line = |it: &Statement| {
            let name = Text::Markdown(inert_name(&it.person()?.name));
            Some(text!(labelled, label = name, text = clip(&one_line(&it.text), MAX_MESSAGE_CHARS)))
        };
        let mut all = Vec::from_iter(
            had.skip(heard_for_plan.unwrap_or_default() as usize)
                .filter(|it| it.is_addressed)
                .filter_map(line),
        );
        let (count, latest) = (all.len(), all.split_off(all.len().saturating_sub(MAX_MESSAGES)));
        Text::paragraphs([
            (count > 0).then(|| text!(receipt_messages, count)),
            Some(Text::bullets(latest)),
        ])
    }

    /// A row for each criterion.
    fn table(&self, language: Language) -> String {
        // A forge splits a row at each bar before it looks for code, so each cell is made safe after that.
        let cell = |text: &Text| {
            let markdown = one_line(&language.markdown(text)).replace('|', "¦");
            one_line(&safe(&markdown, MAX_CELL_CHARS, language))
        };
        let row = |left: Text, right: Text| format!("| {} | {} |", cell(&left), cell(&right));
        let (all, mut room) = (self.evidence(), MAX_TABLE_CHARS);
        if all.is_empty() {
            let remark = (!self.meets_the_issue()).then(|| text!(unmet_all));
            return language.markdown(&remark.into());
        }
        let rows =
            all.iter().map(|(it, evidence)| row(Text::Markdown(it.text.clone()), shown(evidence)));
        let rows = Vec::from_iter(rows.take_while(|row| {
            room.checked_sub(row.chars().count()).inspect(|left| room = *left).is_some()
        }));
        let more = all.len() - rows.len();
        let last =
            (more > 0).then(|| row(text!(receipt_more_criteria, count = more), Text::default()));
        let head = [row(text!(receipt_criterion), text!(receipt_evidence)), "|---|---|".into()];
        chain!(head, rows, last).join("\n")
    }

    fn what_was_run(&self, it: &Assessment) -> Text {
        let result = |result: &CheckResult| {
            let command = Text::code(&result.command);
            match (result.passed, it.known_failures(result)) {
                (true, _) => text!(check_passes, command),
                (false, Some(tests)) => {
                    text!(check_fails_as_before, command, tests = test_names::listed(tests))
                }
                (false, None) => describe(&it.failed(result)),
            }
        };
        let repaired = |(command, tests): &(String, SomeTests)| match tests.is_empty() {
            true => Text::code(command),
            false => test_names::listed(tests),
        };
        let repaired = Text::commas(self.round.observed.repaired.iter().map(repaired));
        let (commit, comparison) = (Text::code(&it.change.commit), self.comparison());
        let has_names = self.round.proof().is_some_and(|proof| proof.passed.is_some());
        let has_tests = comparison.is_some_and(|it| it.new_tests != NewTests::None);
        Text::bullets([
            comparison.map(|it| match &it.new_tests {
                NewTests::None => text!(new_tests_none),
                NewTests::Fail(tests) if tests.is_empty() => text!(new_tests_fail_checks),
                NewTests::Fail(tests) => text!(new_tests_fail, tests = test_names::listed(tests)),
                NewTests::DoNotBuild => text!(new_tests_do_not_build),
                NewTests::Pass(_) => text!(new_tests_pass),
            }),
            comparison
                .filter(|it| {
                    has_tests
                        && it.broken.is_none()
                        && it.not_run.is_empty()
                        && !self.has_failing_check()
                })
                .map(|_| text!(old_tests_pass)),
            comparison.and_then(|it| it.hunks.as_ref()).map(undone),
            (has_tests && !has_names).then(|| text!(by_exit_status)),
            (!repaired.is_empty()).then(|| text!(receipt_repaired, failures = repaired)),
            Some(match self.round.results() {
                None => text!(receipt_unchecked, commit),
                Some(all) => {
                    let results = Text::bullets(all.iter().map(result));
                    text!(receipt_checks, commit, results)
                }
            }),
        ])
    }

    /// Who has decided, and what it has cost.
    fn record(&self, context: &Context) -> Text {
        let numbers = self.source.numbers();
        let issues =
            Text::commas(numbers.iter().map(|number| Text::Markdown(format!("#{number}"))));
        Text::bullets([
            (numbers.len() > 1).then(|| text!(receipt_issues, issues)),
            self.pull.as_ref().and_then(|pull| match pull.opened_by {
                Opener::Host => None,
                Opener::Agent => Some(text!(receipt_opened_by_agent)),
                Opener::LostRun(_) => Some(text!(receipt_taken_over)),
            }),
            (!self.issue_state.is_public)
                .then(|| text!(receipt_cost, cost = spent_text(context.spent))),
            self.authority_line(context),
        ])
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

fn shown(evidence: &Evidence) -> Text {
    let names = |tests: &[&str]| Text::commas(tests.iter().map(Text::code));
    match evidence {
        Evidence::Proven(tests) => text!(evidence_proven, tests = names(tests)),
        Evidence::NeedsChange(tests) => text!(evidence_needs_change, tests = names(tests)),
        Evidence::Kept(tests) => text!(evidence_kept, tests = names(tests)),
        Evidence::AgentsWord => text!(evidence_agents_word),
        Evidence::Contradicted(tests) => text!(evidence_contradicted, tests = names(tests)),
        Evidence::NotMet => text!(evidence_not_met),
        Evidence::NotPlanned => text!(evidence_not_planned),
        Evidence::Delivered { pull } => text!(evidence_delivered, number = pull),
        Evidence::Ticked => text!(evidence_ticked),
    }
}

fn unnoticed(hunks: &Hunks) -> Option<Text> {
    let place = |Lines { path, first, last }: &Lines| match first == last {
        true => format!("{path}:{first}"),
        false => format!("{path}:{first}-{last}"),
    };
    let places = Vec::from_iter(hunks.unnoticed.iter().map(place));
    let places = listed(&some_of(places.iter().map(String::as_str))?);
    Some(match hunks.is_narrowed {
        true => text!(look_unnoticed_nearby, places),
        false => text!(look_unnoticed, places),
    })
}

fn undone(&Hunks { noticed, ref unnoticed, untried, .. }: &Hunks) -> Text {
    let count = noticed + unnoticed.len() as u64;
    Text::sentences([
        (count > 0).then(|| text!(hunks_noticed, noticed, count)),
        (untried > 0).then(|| text!(hunks_untried, count = untried)),
    ])
}

fn part(text: Text, language: Language) -> String {
    safe(&language.markdown(&text), MAX_PART_CHARS, language)
}

fn safe(markdown: &str, max_chars: usize, language: Language) -> String {
    disarm_for_commit(&without_imitation(&clip(markdown, max_chars), language))
}

fn joined(parts: impl IntoIterator<Item = String>, language: Language) -> String {
    let heading = format!("### {}", language.markdown(&text!(receipt_heading)));
    chain!([heading], parts).filter(|part| !part.is_empty()).join("\n\n")
}
