//! What becomes of a commit: checks, a repair, a question to a person, or a push.

use itertools::chain;
use tollgate_events::delivery::{DeliveryEvent as Event, Risk};
use tollgate_events::run::{Choice, ChoiceKind, Deciders, Question};
use tollgate_events::worktree::CheckResult;

use super::turn::{quoted_answer, reason_for_round};
use super::worktree::on_lost_commit;
use crate::card::{FieldKind, Form};
use crate::delivery::proof::flaky;
use crate::delivery::risk::{describe, is_same_kind, listed, some_of};
use crate::delivery::{Activity, Command, Commands, Delivery, Gate, Stage};
use crate::effect::{Checked, ChecksCall, ProofCall, RunChecks};
use crate::markdown::{end_of, fenced, visible};
use crate::{Answer, Context, Language, MadeBy, RETRY, Refusal, Text, WrittenChoice, record, text};

/// These let the commit pass: before there is a pull request, and once there is one.
const DRAFT_PULL: &str = "draft_pr";
const PUSH_ANYWAY: &str = "push_anyway";
pub const RECHECK: &str = "recheck";
pub(super) const REPLAN: &str = "replan";
const INSTRUCTIONS: &str = "instructions";

const KEEP_TESTS: &str = "You have disputed an approved test, and an approver has decided that it \
                          stays as it is. Change the code so that it passes. You had said:";
const REVISE_TESTS: &str = "An approved test was disputed during the implementation, and an approver \
                            agrees. Correct that test, and the plan where it follows. The dispute:";
const REVISE_FOR_CHECKS: &str = "The implementation of this plan has not passed the checks, and an \
                                 approver sends the work back to the plan. Find out why, and revise \
                                 the plan so that it can work. The failure:";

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
                let checks = ChecksCall {
                    commit: commit.clone(),
                    checks: self.work(context).checks,
                    time_limit: context.policy.delivery.check_time,
                    language: context.language(),
                    proof: (self.round.commit().as_ref() == Some(commit))
                        .then(|| self.proof_call(context)),
                };
                Some(RunChecks { worktree: self.worktree(context), checks })
            },
            |checked, _| Ok(checked.map_or_else(on_lost_commit, |it| self.on_checked(commit, it))),
        ))
    }

    fn proof_call(&self, context: &Context) -> ProofCall {
        // Undoing a part of a refactoring is meant to go unnoticed.
        let undo_time =
            self.changes_behaviour(context).then_some(context.policy.delivery.undo_time);
        ProofCall {
            tests: self.planned_tests(&self.plan, &self.acceptance.criteria, context),
            before_repair: self.round.observed.before_repair.clone(),
            knows_base: self.base_results.is_some(),
            undo_time: undo_time.unwrap_or_default(),
        }
    }

    fn on_checked(&self, commit: &str, Checked { results, on_base, proof }: Checked) -> Commands {
        let base = self.worktree.as_ref().map(|it| it.base_commit.clone()).zip(on_base);
        let notice = flaky(&proof).map(Command::Tell);
        let is_the_rounds = self.round.commit().is_some_and(|it| it == commit);
        let events = chain!(
            [Event::Checked { commit: commit.into(), results }],
            is_the_rounds.then_some(Event::Proved { proof }),
            base.map(|(commit, results)| Event::Checked { commit, results }),
        );
        chain!(events.map(Command::Record), notice).collect()
    }

    pub(in crate::delivery) fn next_for_commit(&self, context: &Context) -> Commands {
        let Some(it) = self.assess(context) else { return Vec::new() };
        let rounds = context.policy.delivery.repair_rounds;
        if let Some(reason) = self.round.observed.dispute.as_ref().filter(|_| !self.is_on_its_own())
        {
            return ask_about_dispute(reason, context);
        }
        if context.discussion.has_waiting() {
            return record(Event::MessagesTaken {});
        }
        if let Some(paths) = some_of(self.round.conflicts.iter().map(String::as_str)) {
            let details = text!(conflicts_remain, paths = listed(&paths));
            return self.hold_back(text!(stuck_conflicts), details.clone(), details, context);
        }
        // A commit that a person has pushed gets its verdict, even if the agent adds nothing to it.
        let has_verdict = self.pull.as_ref().is_none_or(|pull| pull.head == self.round.commit());
        if self.round.task.is_some() && it.change.unpushed.is_empty() && has_verdict {
            return record(Event::RoundEnded { at: context.now });
        }
        if let Some(reason) = it.never_pushed() {
            let details = reason.clone().and(text!(unpushable_undo));
            return self.hold_back(text!(stuck_unpushable), reason, details, context);
        }
        if self.round.results().is_none() && it.may_be_checked() {
            return record(Event::ChecksOrdered { commit: it.change.commit.clone() });
        }
        if it.failures().next().is_none() {
            return self.clear_or_ask(it.risks(), context);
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

    /// For a commit that nobody can let pass.
    fn hold_back(&self, title: Text, reason: Text, details: Text, context: &Context) -> Commands {
        let rounds = context.policy.delivery.repair_rounds;
        if self.is_on_its_own() && self.round.repairs >= rounds {
            return self.fail_members(reason, context).unwrap_or_default();
        }
        let task = for_agent(&details);
        let problem = Problem { title, details, task, may_push: false, may_recheck: false };
        self.repair_or_ask(reason, problem, rounds, context)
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
        let news = headline.and(text!(repair_starts, number = done + 1, rounds));
        vec![
            // People have to hear of a secret or a change to CI, also if it is undone.
            if problem.may_push { Command::Show(news) } else { Command::Tell(news) },
            reason_for_round(&problem.task),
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
        let replan = may_recheck.then(|| Choice::plain(REPLAN, text!(choice_replan)));
        let choices = chain!([retry], recheck, replan, may_push.then_some(push)).collect();
        let subject = context.language().markdown(&details);
        let question = Question {
            remarks: vec![remark],
            ..Question::new(title, subject, choices, Deciders::OnlyApprovers)
        };
        vec![Command::Record(Event::Stuck { task }), Command::Ask(Gate::Stuck, question)]
    }

    /// In a dispute, or at a new risk, words can mean either side. So there only the form takes them.
    pub(in crate::delivery) fn retry_choice(&self, offered: &[Choice]) -> WrittenChoice {
        let offers = |id| offered.iter().any(|it| it.id == id);
        let is_about_risk = (offers(PUSH_ANYWAY) || offers(DRAFT_PULL)) && !offers(RECHECK);
        let has_two_sides = is_about_risk || self.round.observed.dispute.is_some();
        let made_by = if has_two_sides { MadeBy::Form } else { MadeBy::Mention };
        WrittenChoice { choice: RETRY, field: INSTRUCTIONS, made_by }
    }

    pub(in crate::delivery) fn on_stuck_answer(
        &self,
        answer: &Answer,
        context: &Context,
    ) -> Result<Commands, Refusal> {
        let (Stage::Stuck { task }, Some(it)) = (&self.stage, self.assess(context)) else {
            return Err(Refusal::Withdrawn);
        };
        if answer.choice == REPLAN {
            let text = match &self.round.observed.dispute {
                Some(reason) => format!("{REVISE_TESTS}\n\n{reason}"),
                None => format!("{REVISE_FOR_CHECKS}\n\n{task}"),
            };
            return Ok(record(Event::FeedbackGiven { text, approves: false }));
        }
        // The base may have been mended meanwhile.
        let fresh_base = Command::Record(Event::BaseSought { keeps_files: true });
        if answer.choice == RECHECK {
            return Ok(vec![Command::Record(Event::RecheckOrdered {}), fresh_base]);
        }
        if [DRAFT_PULL, PUSH_ANYWAY].contains(&answer.choice.as_str()) {
            // The config can have changed since the question was asked.
            return match it.never_pushed() {
                Some(reason) => Err(reason.into()),
                None => Ok(record(Event::Cleared { risks: it.risks() })),
            };
        }
        // The instructions join the discussion. This refuses those that are too long.
        answer.text(INSTRUCTIONS)?;
        let ordered = Event::RepairOrdered { task: task.clone(), fresh: true };
        Ok(vec![reason_for_round(task), Command::Record(ordered), fresh_base])
    }
}

/// Only a new revision of the plan can change an approved test.
fn ask_about_dispute(reason: &str, context: &Context) -> Commands {
    let choices = vec![
        Choice::plain(REPLAN, text!(dispute_replan)),
        Choice::new(RETRY, text!(dispute_keep), ChoiceKind::NeedsForm),
    ];
    let subject = context.language().markdown(&quoted_answer(reason));
    let question = Question {
        remarks: vec![text!(dispute_remark)],
        ..Question::new(text!(dispute_title), subject, choices, Deciders::OnlyApprovers)
    };
    let task = format!("{KEEP_TESTS}\n\n{}", fenced("", reason));
    vec![Command::Record(Event::Stuck { task }), Command::Ask(Gate::Stuck, question)]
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
