//! The plan and its gate: the one decision that a person has to make.

use std::collections::BTreeSet;

use tollgate_events::delivery::{DeliveryEvent, Share};
use tollgate_events::run::{Choice, ChoiceKind, Deciders, Question};

use super::signals::Signals;
use super::{Acts, Delivery, PLAN_GATE, Stage, record, takeover};
use crate::card::{Field, FieldKind, Form};
use crate::effect::{AgentResult, Plan};
use crate::markdown::{changes, disarm, end_of, hazard_remark, link, literal, one_line};
use crate::run::{IN_ADVANCE, Shown};
use crate::{Act, Answer, Context, Refusal};

const APPROVE: &str = "approve";
/// The choice, and the field of its form.
const FEEDBACK: &str = "feedback";
const BACK: &str = "back";

const MAX_PLAN_CHARS: usize = 250_000;
const MAX_LAST_WORDS_CHARS: usize = 500;

impl Delivery {
    /// What the agent says of the plan counts for nothing: the file does.
    pub(super) fn on_plan(&self, result: &AgentResult, context: &Context) -> Result<Acts, Refusal> {
        let written = result.plan.as_deref().filter(|plan| !plan.trim().is_empty());
        let written = written.ok_or_else(|| {
            let problem = "The agent wrote no plan to .workspace/plan.md.";
            Refusal::invalid(format!("{problem} {}", last_words(result)))
        })?;
        if written.chars().nth(MAX_PLAN_CHARS).is_some() {
            let problem =
                format!("The agent's plan is over the limit of {MAX_PLAN_CHARS} characters.");
            return Err(Refusal::invalid(problem));
        }
        let Stage::Revising { approves, .. } = self.stage else {
            return Ok(self.propose(written, matches!(self.stage, Stage::Extending), context));
        };
        let signals = Signals::read(&result.said);
        let branch = self.site.as_ref().map(|site| site.branch.as_str());
        let confirmed =
            signals.plan_confirmed.is_some_and(|named| named.is_empty() || Some(&*named) == branch);
        let answer = signals.answer.as_deref().map(quoted_answer);
        if written.trim() != self.plan.0 || (approves && confirmed) {
            let answer = answer.map(Act::Tell);
            return Ok(answer.into_iter().chain(self.propose(written, true, context)).collect());
        }
        Ok(self.plan_stands(Some(answer.unwrap_or_else(|| match signals.plan_updated {
            true => "The agent says that it has changed the plan, but it has not.".into(),
            false => "The agent has left the plan as it was.".into(),
        }))))
    }

    pub(super) fn plan_stands(&self, notice: Option<String>) -> Acts {
        let acts = [Act::Record(DeliveryEvent::PlanKept {}), Act::AskAgain(PLAN_GATE)];
        notice.map(Act::Tell).into_iter().chain(acts).collect()
    }

    fn propose(&self, written: &str, is_revision: bool, context: &Context) -> Acts {
        let mut hazards = BTreeSet::new();
        let plan = Plan(disarm(written, &mut hazards));
        if self.is_allowed_by_policy() {
            return record(DeliveryEvent::Planned { plan: plan.0 });
        }
        let mut remarks = Vec::from_iter(self.site.as_ref().map(|site| {
            format!("The work goes on {}, from {}.", literal(&site.branch), literal(&site.base))
        }));
        let wanted = self.wanted_branch(context);
        if let Some(lost) = &self.lost_pull {
            remarks.push(takeover::remark(lost));
        } else if let Some(taken) =
            wanted.filter(|it| self.site.iter().any(|site| site.branch != *it))
        {
            remarks.push(format!(
                "The branch {} exists already, perhaps from an earlier run. If it has a pull \
                 request, approving this plan opens a second one.",
                literal(&taken)
            ));
        }
        if let Some(shares) = &self.shares {
            let named =
                |share: &Share| link(&format!("#{}", share.issue.at.number), &share.issue.at.url);
            let issues = shares.taken().map(named).collect::<Vec<_>>().join(", ");
            remarks.push(format!("Triage has found that a change is needed for {issues}."));
        }
        if plan.files().is_empty() {
            remarks.push(
                "It has no list under “Files to change”, so the result will count as high risk."
                    .into(),
            );
        }
        remarks.extend(hazard_remark(&hazards));
        let question = Question {
            title: "Implement this plan?".into(),
            subject: plan.shown(),
            remarks,
            changes: is_revision
                .then(|| changes([("Plan", self.plan.0.as_str(), plan.0.as_str())])),
            choices: vec![
                Choice::new(APPROVE, "Approve", ChoiceKind::Approves),
                Choice::new(FEEDBACK, "Feedback", ChoiceKind::NeedsForm),
            ],
            picks: Vec::new(),
            deciders: Deciders::OnlyApprovers,
        };
        vec![
            Act::Record(DeliveryEvent::Planned { plan: plan.0 }),
            Act::AskUnlessApproved(PLAN_GATE, question),
        ]
    }
}

/// An approval needs no act: the workflow proceeds on the gate's word.
pub(super) fn on_answer(answer: &Answer) -> Result<Acts, Refusal> {
    if answer.choice != FEEDBACK {
        return Ok(Vec::new());
    }
    let text = answer.text(FEEDBACK)?;
    let text = text
        .ok_or_else(|| Refusal::in_field(FEEDBACK, "Ask a question, or say what should change."))?;
    Ok(record(DeliveryEvent::FeedbackGiven { text, approves: answer.is_ticked(IN_ADVANCE) }))
}

pub(super) fn form(choice: &str) -> Option<Form> {
    (choice == FEEDBACK).then(|| Form {
        title: "Feedback on the plan".into(),
        submit: "Send".into(),
        fields: vec![
            Field::empty(FEEDBACK, "A question, or what should change", FieldKind::Text, true),
            Field::empty(IN_ADVANCE, "Approve once revised", FieldKind::Tick, false),
        ],
    })
}

pub(super) fn way_back() -> Choice {
    Choice::plain(BACK, "Back to the plan")
}

/// A sentence of plain text, for a failure that the agent may have explained.
pub(super) fn last_words(result: &AgentResult) -> String {
    match end_of(&one_line(&result.said), MAX_LAST_WORDS_CHARS) {
        end if end.is_empty() => "It said nothing.".into(),
        end => format!("Its last words: {end}"),
    }
}

/// Set apart, so that it cannot pass for Tollgate's own words.
pub(super) fn quoted_answer(answer: &str) -> String {
    format!("The agent says:\n\n> {}", disarm(answer, &mut BTreeSet::new()).replace('\n', "\n> "))
}
