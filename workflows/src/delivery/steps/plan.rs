//! The plan and its gate: the one decision that a person has to make.

use std::collections::BTreeSet;

use itertools::{Itertools, chain};
use tollgate_events::delivery::{DeliveryEvent as Event, Overlap};
use tollgate_events::run::{Choice, ChoiceKind, Deciders, Question};

use super::overlaps;
use super::turn::{last_words, on_turn, quoted_answer};
use crate::card::{FieldKind, Form};
use crate::delivery::signals::Signals;
use crate::delivery::{Activity, Authority, Command, Commands, Delivery, Gate, Stage};
use crate::effect::{AgentStage, Plan, PlanResult, WritePlan};
use crate::markdown::{changes, disarm, hazard_remark};
use crate::{
    Answer, Approved, Context, IN_ADVANCE, Language, MadeBy, Refusal, Shown, Text, WrittenChoice,
    record, text,
};

const APPROVE: &str = "approve";
/// The choice, and the field of its form.
const FEEDBACK: &str = "feedback";
const BACK: &str = "back";
pub(in crate::delivery) const FEEDBACK_CHOICE: WrittenChoice =
    WrittenChoice { choice: FEEDBACK, field: FEEDBACK, made_by: MadeBy::Mention };

const MAX_PLAN_CHARS: usize = 250_000;

impl Delivery {
    pub(in crate::delivery) fn write_plan(&self) -> Activity<'_> {
        let activity = Activity::new(
            |context| {
                let is_first = matches!(self.stage, Stage::Planning);
                let stage = if is_first { AgentStage::Plan } else { AgentStage::Revise };
                let draft = self.draft.as_ref().map(|draft| &draft.plan);
                Some(WritePlan {
                    worktree: self.worktree(context),
                    agent: self.agent_call(stage, context)?,
                    previous: draft.or((!is_first).then_some(&self.plan)).cloned(),
                    test_files: self.work(context).risk.tests.patterns(),
                })
            },
            |result, context| self.on_plan(result, context),
        );
        // Whoever gave feedback is there to ask, and can go back to the plan from before. A first plan
        // has no way back. Nor has an extension, since the old plan lacks the issues that have joined.
        match matches!(self.stage, Stage::Revising { .. }) {
            true => activity.fallback(Choice::plain(BACK, text!(plan_back)), |_| {
                chain!([Command::DropMessages], keep_plan()).collect()
            }),
            false => self.fails_group(activity),
        }
    }

    pub(in crate::delivery) fn approved_plan(&self, context: &Context) -> Option<Approved<Plan>> {
        match self.authority.as_ref()? {
            Authority::Person(_) => context.approved(&Gate::Plan, self.plan.clone()),
            Authority::Policy(digest) => Approved::by_policy(self.plan.clone(), *digest),
        }
    }

    /// What the agent says of the plan counts for nothing: the file does.
    fn on_plan(&self, result: PlanResult, context: &Context) -> Result<Commands, Refusal> {
        let PlanResult { turn, plan, tests } = result;
        let signals = Signals::read(&turn.said);
        let written = plan.map(|plan| plan.trim().to_owned()).filter(|plan| !plan.is_empty());
        if written.as_ref().is_some_and(|it| it.chars().nth(MAX_PLAN_CHARS).is_some()) {
            return Err(text!(plan_too_long, limit = MAX_PLAN_CHARS).into());
        }
        let refusal = tests.clone().err();
        let tests = tests.unwrap_or_else(|_| self.plan.tests.clone());
        let is_changed = written.as_ref().is_some_and(|it| *it != self.plan.text)
            || tests != self.plan.tests
            || refusal.is_some()
            || self.issue_state.is_plan_outdated;
        let drafted = |plan| Event::PlanDrafted { plan, tests, refusal };
        let ended = on_turn(&turn, &signals);
        if signals.question.is_some() {
            // The tests that it has written so far are kept with the draft.
            let work = is_changed.then(|| drafted(written.unwrap_or_default()));
            let asked = self.ask_for_the_agent(&signals, work, context);
            return Ok(chain!(ended, asked.into_iter().flatten()).collect());
        }
        let plan = written.ok_or_else(|| text!(plan_missing).and(last_words(&turn.said)))?;
        let branch = self.worktree.as_ref().map(|it| it.branch.as_str());
        let is_confirmed = self.is_approved_in_advance(&self.stage)
            && signals.plan_confirmed.is_some_and(|it| it.is_empty() || Some(&*it) == branch);
        if is_changed || is_confirmed || !matches!(self.stage, Stage::Revising { .. }) {
            let explained = signals.answer.map(|answer| Event::DraftExplained { answer });
            return Ok(
                chain!(ended, chain!([drafted(plan)], explained).map(Command::Record)).collect()
            );
        }
        let notice = match (&signals.answer, signals.plan_updated) {
            (Some(answer), _) => quoted_answer(answer),
            (None, true) => text!(plan_not_changed_after_all),
            (None, false) => text!(plan_not_changed),
        };
        let (notice, next) = match context.discussion.has_waiting_after(turn.heard) {
            true => (notice, record(Event::MessagesTaken {})),
            false if signals.answer.is_none() && !signals.plan_updated => {
                (text!(plan_still_waits), keep_plan())
            }
            false => (Text::paragraphs([notice, text!(plan_still_waits)]), keep_plan()),
        };
        Ok(chain!(ended, [Command::Tell(notice)], next).collect())
    }

    /// Triage's policy can allow a plan in a person's place.
    pub(super) fn needs_gate(&self) -> bool {
        self.source.group().is_none_or(|group| group.needs_gate)
    }

    /// Makes the draft the plan's next revision. `pulls` change some of its files.
    pub(super) fn propose(&self, pulls: &[Overlap], context: &Context) -> Commands {
        let Some(draft) = &self.draft else { return Vec::new() };
        if context.discussion.has_waiting() {
            return record(Event::MessagesTaken {});
        }
        let (mut hazards, language) = (BTreeSet::new(), context.language());
        let plan = Plan { text: disarm(&draft.plan.text, &mut hazards), ..draft.plan.clone() };
        let criteria = self.read_draft(draft, context).criteria;
        let remarks = chain!(
            draft.answers.iter().unique().map(|answer| quoted_answer(answer)),
            self.remarks(draft, &criteria, context),
            overlaps::remark(chain!(&draft.overlaps, pulls)),
            hazard_remark(&hazards)
        );
        let choices = vec![
            Choice::new(APPROVE, text!(choice_approve), ChoiceKind::Approves),
            Choice::new(FEEDBACK, text!(plan_feedback), ChoiceKind::NeedsForm),
        ];
        let (title, subject) = (text!(plan_title), plan.shown(language));
        let question = Question {
            remarks: remarks.collect(),
            changes: (!matches!(draft.written_in, Stage::Planning)).then(|| {
                let (old_tests, tests) = (self.plan.shown_tests(), plan.shown_tests());
                let of_text = (text!(plan_heading), &*self.plan.text, &*plan.text);
                changes([of_text, (text!(plan_tests), &*old_tests, &*tests)], language)
            }),
            ..Question::new(title, subject, choices, Deciders::OnlyApprovers)
        };
        let events = [Event::Planned { plan: plan.text }, Event::CriteriaListed { criteria }];
        let gate =
            self.needs_gate().then(|| match self.is_approved_in_advance(&draft.written_in) {
                true => Command::AskUnlessApproved(Gate::Plan, question),
                false => Command::Ask(Gate::Plan, question),
            });
        chain!(events.map(Command::Record), gate).collect()
    }
}

fn keep_plan() -> Commands {
    vec![Command::Record(Event::PlanKept {}), Command::AskAgain(Gate::Plan)]
}

/// An approval needs no command: the workflow proceeds once the gate shows it.
pub(in crate::delivery) fn on_answer(answer: &Answer) -> Result<Commands, Refusal> {
    if answer.choice != FEEDBACK {
        return Ok(Vec::new());
    }
    let missing = || Refusal::in_field(FEEDBACK, text!(plan_feedback_missing));
    let text = answer.text(FEEDBACK)?.ok_or_else(missing)?;
    Ok(record(Event::FeedbackGiven { text, approves: answer.is_ticked(IN_ADVANCE) }))
}

pub(in crate::delivery) fn form(choice: &str, language: Language) -> Option<Form> {
    (choice == FEEDBACK).then(|| {
        Form::new(text!(plan_feedback_title), text!(plan_feedback_send), language)
            .field(FEEDBACK, FieldKind::Text, text!(plan_feedback_label), text!(plan_feedback_hint))
            .required(true)
            .field(IN_ADVANCE, FieldKind::Tick, text!(plan_in_advance), text!(plan_in_advance_hint))
    })
}
