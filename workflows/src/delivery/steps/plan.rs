//! The plan and its gate: the one decision that a person has to make.

use std::collections::BTreeSet;

use tollgate_events::delivery::{DeliveryEvent as Event, Member};
use tollgate_events::run::{Choice, ChoiceKind, Deciders, Question};

use super::implement::{last_words, quoted_answer};
use crate::card::{FieldKind, Form};
use crate::delivery::signals::Signals;
use crate::delivery::{Activity, Authority, Command, Commands, Delivery, Gate, Stage, named, plan};
use crate::effect::{AgentStage, Plan, PlanResult, WritePlan};
use crate::markdown::{changes, disarm, hazard_remark};
use crate::{Answer, Approved, Context, IN_ADVANCE, Language, Refusal, Shown, Text, record, text};

const APPROVE: &str = "approve";
/// The choice, and the field of its form.
const FEEDBACK: &str = "feedback";
const BACK: &str = "back";

const MAX_PLAN_CHARS: usize = 250_000;

impl Delivery {
    pub(in crate::delivery) fn write_plan(&self) -> Activity<'_> {
        let activity = Activity::new(
            |context| {
                let previous = (!matches!(self.stage, Stage::Planning)).then(|| self.plan.clone());
                let stage = if previous.is_some() { AgentStage::Revise } else { AgentStage::Plan };
                let agent = self.agent_call(stage, context)?;
                Some(WritePlan { worktree: self.worktree(context), agent, previous })
            },
            |result, context| self.on_plan(&result, context),
        );
        // Whoever gave feedback is there to ask, and can go back to the plan from before. A first plan
        // has no way back. Nor has an extension, since the old plan lacks the issues that have joined.
        match matches!(self.stage, Stage::Revising { .. }) {
            true => activity.fallback(Choice::plain(BACK, text!(plan_back)), |_| keep_plan(None)),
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
    fn on_plan(&self, result: &PlanResult, context: &Context) -> Result<Commands, Refusal> {
        let written = result.plan.as_deref().filter(|plan| !plan.trim().is_empty());
        let written = written.ok_or_else(|| text!(plan_missing).and(last_words(&result.said)))?;
        if written.chars().nth(MAX_PLAN_CHARS).is_some() {
            return Err(text!(plan_too_long, limit = MAX_PLAN_CHARS).into());
        }
        let Stage::Revising { approves, .. } = self.stage else {
            return Ok(self.propose(written, matches!(self.stage, Stage::Extending), context));
        };
        let signals = Signals::read(&result.said);
        let branch = self.worktree.as_ref().map(|it| it.branch.as_str());
        let confirmed =
            signals.plan_confirmed.is_some_and(|named| named.is_empty() || Some(&*named) == branch);
        let answer = signals.answer.as_deref().map(quoted_answer);
        if written.trim() != self.plan.0 || (approves && confirmed) {
            let answer = answer.map(Command::Tell);
            return Ok(answer.into_iter().chain(self.propose(written, true, context)).collect());
        }
        Ok(keep_plan(Some(answer.unwrap_or_else(|| match signals.plan_updated {
            true => text!(plan_not_changed_after_all),
            false => text!(plan_not_changed),
        }))))
    }

    fn propose(&self, written: &str, is_revision: bool, context: &Context) -> Commands {
        let (mut hazards, language) = (BTreeSet::new(), context.language());
        let plan = Plan(disarm(written, &mut hazards));
        if self.source.group().is_some_and(|group| !group.needs_gate) {
            return record(Event::Planned { plan: plan.0 });
        }
        let choices = vec![
            Choice::new(APPROVE, text!(choice_approve), ChoiceKind::Approves),
            Choice::new(FEEDBACK, text!(plan_feedback), ChoiceKind::NeedsForm),
        ];
        let (title, subject) = (text!(plan_title), plan.shown(language));
        let question = Question {
            remarks: self.remarks(&plan, context).chain(hazard_remark(&hazards)).collect(),
            changes: is_revision
                .then(|| changes([(text!(plan_heading), &*self.plan.0, &*plan.0)], language)),
            ..Question::new(title, subject, choices, Deciders::OnlyApprovers)
        };
        vec![
            Command::Record(Event::Planned { plan: plan.0 }),
            Command::AskUnlessApproved(Gate::Plan, question),
        ]
    }

    fn remarks(&self, plan: &Plan, context: &Context) -> impl Iterator<Item = Text> + use<> {
        let worktree = self.worktree.as_ref();
        let wanted = self.wanted_branch(&context.policy.of(&self.repo));
        let taken = wanted.filter(|wanted| worktree.is_some_and(|it| it.branch != *wanted));
        let link = |it: &Member| Text::link(format!("#{}", it.issue.at.number), &it.issue.at.url);
        let needs_file_list = !context.policy.of(&self.repo).work.risk.allow_unplanned;
        let remarks = [
            worktree.map(|it| text!(plan_branch, branch = &it.branch, base = &it.base)),
            match self.lost_pull() {
                Some(lost) => Some(text!(plan_takes_over, pull = named(&lost.at))),
                None => taken.map(|branch| text!(plan_branch_taken, branch)),
            },
            self.source
                .group()
                .map(|it| text!(plan_from_triage, issues = Text::commas(it.planned().map(link)))),
            (needs_file_list && plan::files(plan).is_empty()).then(|| text!(plan_lists_no_files)),
            self.detected_remark(context),
        ];
        remarks.into_iter().flatten()
    }
}

fn keep_plan(notice: Option<Text>) -> Commands {
    let commands = [Command::Record(Event::PlanKept {}), Command::AskAgain(Gate::Plan)];
    notice.map(Command::Tell).into_iter().chain(commands).collect()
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
