//! What becomes of a commit: checks, a repair, a question to a person, or a push.

use itertools::chain;
use tollgate_events::delivery::{DeliveryEvent as Event, Risk};
use tollgate_events::run::{Choice, ChoiceKind, Deciders, Question};
use tollgate_events::worktree::CheckResult;

use super::worktree::on_lost_commit;
use crate::card::{FieldKind, Form};
use crate::delivery::risk::{describe, is_same_kind};
use crate::delivery::{Activity, Command, Commands, Delivery, Gate, Stage};
use crate::effect::{ChecksCall, RunChecks};
use crate::markdown::{end_of, fenced, literal, visible};
use crate::{Answer, Context, Language, RETRY, Refusal, Text, record, text};

/// These let the commit pass: before there is a pull request, and once there is one.
const DRAFT_PULL: &str = "draft_pr";
const PUSH_ANYWAY: &str = "push_anyway";
pub const RECHECK: &str = "recheck";
const INSTRUCTIONS: &str = "instructions";

/// How much of one check's output a card shows.
const MAX_SHOWN_CHARS: usize = 1_500;

/// Why a commit is not pushed as it is.
struct Problem {
    title: Text,
    /// What a person is shown.
    details: Text,
    /// What the agent is told, in English.
    task: String,
    may_push: bool,
    may_recheck: bool,
}

impl Delivery {
    pub(in crate::delivery) fn run_checks(&self) -> Option<Activity<'_>> {
        let Stage::Checking { commit } = &self.stage else { return None };
        Some(Activity::new(
            |context| {
                let checks = self.work(context).checks;
                let (commit, time_limit) = (commit.clone(), context.policy.delivery.check_time);
                let checks =
                    ChecksCall { commit, checks, time_limit, language: context.language() };
                Some(RunChecks { worktree: self.worktree(context), checks })
            },
            |results, _| {
                let checked = |results| record(Event::Checked { commit: commit.clone(), results });
                Ok(results.map_or_else(on_lost_commit, checked))
            },
        ))
    }

    pub(in crate::delivery) fn next_for_commit(&self, context: &Context) -> Commands {
        let (Some(it), Some(worktree)) = (self.assess(context), &self.worktree) else {
            return Vec::new();
        };
        let rounds = context.policy.delivery.repair_rounds;
        let check = |commit: &str| record(Event::ChecksOrdered { commit: commit.into() });
        if self.round.task.is_some() && it.change.unpushed.is_empty() {
            let ended = Command::Record(Event::RoundEnded { at: context.now });
            return vec![Command::Tell(text!(round_changed_nothing)), ended];
        }
        if let Some(reason) = it.never_pushed() {
            if self.is_on_its_own() && self.round.repairs >= rounds {
                return self.fail_members(reason, context).unwrap_or_default();
            }
            let details = reason.clone().and(text!(unpushable_undo));
            let (title, task) = (text!(stuck_unpushable), for_agent(&details));
            let problem = Problem { title, details, task, may_push: false, may_recheck: false };
            return self.repair_or_ask(reason, problem, rounds, context);
        }
        if self.round.results().is_none() && it.may_be_checked() {
            return check(&it.change.commit);
        }
        if it.failures().next().is_none() {
            return self.clear_or_ask(it.risks(), context);
        }
        if self.base_results.is_none() {
            return check(&worktree.base_commit);
        }
        let is_old = it.failures().all(|failure| it.fails_on_base(failure));
        let rounds = if is_old { rounds.min(1) } else { rounds };
        if self.is_on_its_own() && self.round.repairs >= rounds {
            // It becomes a draft, whose receipt names what fails.
            return record(Event::Cleared { risks: it.risks() });
        }
        let failed = |failure: &CheckResult| describe(&it.failed(failure));
        let report = |output: fn(&CheckResult) -> Text| {
            Text::paragraphs(it.failures().flat_map(|failure| [failed(failure), output(failure)]))
        };
        let task = for_agent(&report(|failure| Text::Block(visible(&failure.output))));
        let (title, details) = (text!(stuck_checks), report(shown_output));
        let problem = Problem { title, details, task, may_push: true, may_recheck: true };
        self.repair_or_ask(Text::sentences(it.failures().map(failed)), problem, rounds, context)
    }

    fn repair_or_ask(
        &self,
        headline: Text,
        problem: Problem,
        rounds: u32,
        context: &Context,
    ) -> Commands {
        let done = self.round.repairs;
        if done >= rounds || self.round.is_recheck {
            return self.ask(problem, text!(stuck_repairs, count = done), context);
        }
        vec![
            Command::Tell(headline.and(text!(repair_starts, number = done + 1, rounds))),
            Command::Record(Event::RepairOrdered { task: problem.task, fresh: false }),
        ]
    }

    /// A forge often lets no App turn an open pull request into a draft, so a new kind of risk needs
    /// a person.
    fn clear_or_ask(&self, risks: Vec<Risk>, context: &Context) -> Commands {
        let is_new = |risk: &&Risk| !self.round.risks.iter().any(|old| is_same_kind(old, risk));
        let details = Text::bullets(risks.iter().filter(is_new).map(describe));
        if (self.round.task.is_none() && !self.adds_to_a_ready_pull()) || details.is_empty() {
            return record(Event::Cleared { risks });
        }
        let list = for_agent(&details);
        let task =
            format!("The last round made the pull request riskier. Do without this:\n\n{list}");
        let title = text!(stuck_riskier);
        let problem = Problem { title, details, task, may_push: true, may_recheck: false };
        self.ask(problem, text!(stuck_not_pushed), context)
    }

    fn ask(&self, problem: Problem, remark: Text, context: &Context) -> Commands {
        let Problem { title, details, task, may_push, may_recheck } = problem;
        let retry = Choice::new(RETRY, text!(choice_retry), ChoiceKind::NeedsForm);
        let push = match self.pull {
            None => Choice::plain(DRAFT_PULL, text!(stuck_open_draft)),
            Some(_) => Choice::plain(PUSH_ANYWAY, text!(stuck_push_anyway)),
        };
        let recheck = may_recheck.then(|| Choice::plain(RECHECK, text!(stuck_recheck)));
        let choices = chain!([retry], recheck, may_push.then_some(push)).collect();
        let subject = context.language().markdown(&details);
        let question = Question {
            remarks: vec![remark],
            ..Question::new(title, subject, choices, Deciders::OnlyApprovers)
        };
        vec![Command::Record(Event::Stuck { task }), Command::Ask(Gate::Stuck, question)]
    }

    pub(in crate::delivery) fn on_stuck_answer(
        &self,
        answer: &Answer,
        context: &Context,
    ) -> Result<Commands, Refusal> {
        let (Stage::Stuck { task }, Some(it)) = (&self.stage, self.assess(context)) else {
            return Err(Refusal::Withdrawn);
        };
        if answer.choice == RECHECK {
            return Ok(record(Event::RecheckOrdered {}));
        }
        if [DRAFT_PULL, PUSH_ANYWAY].contains(&answer.choice.as_str()) {
            // The config can have changed since the question was asked.
            return match it.never_pushed() {
                Some(reason) => Err(reason.into()),
                None => Ok(record(Event::Cleared { risks: it.risks() })),
            };
        }
        let instructions = answer.text(INSTRUCTIONS)?.map(|text| {
            let by = literal(&answer.by.person.name);
            format!("\n\n{by}, an approver, adds:\n\n{}", fenced("", &text))
        });
        let task = format!("{task}{}", instructions.unwrap_or_default());
        Ok(record(Event::RepairOrdered { task, fresh: true }))
    }
}

pub(super) fn shown_output(failure: &CheckResult) -> Text {
    Text::Block(end_of(&visible(&failure.output), MAX_SHOWN_CHARS))
}

/// Prompts are English Markdown, whatever the team's language.
pub(super) fn for_agent(text: &Text) -> String {
    Language::default().markdown(text)
}

pub(in crate::delivery) fn form(choice: &str, language: Language) -> Option<Form> {
    (choice == RETRY).then(|| {
        let (label, hint) = (text!(stuck_instructions), text!(stuck_instructions_hint));
        let form = Form::new(text!(stuck_form_title), text!(choice_retry), language);
        form.field(INSTRUCTIONS, FieldKind::Text, label, hint)
    })
}
