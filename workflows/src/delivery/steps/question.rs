//! The agent has stopped to ask. No process and no slot is held until a person has answered.

use itertools::chain;
use tollgate_events::delivery::DeliveryEvent as Event;
use tollgate_events::run::{Choice, ChoiceKind, Deciders, Place, Question};

use super::checks::REPLAN;
use super::turn::{quoted, quoted_answer};
use crate::card::{FieldKind, Form};
use crate::delivery::signals::{AgentQuestion, Signals};
use crate::delivery::{Command, Commands, Delivery, Gate, Phase, Stage};
use crate::markdown::clip;
use crate::{Answer, Context, Language, MadeBy, Refusal, WrittenChoice, addressed, record, text};

/// The choice, and the field of its form.
const ANSWER: &str = "answer";
/// Followed by the option's number, from 1.
const OPTION: &str = "option_";
pub(in crate::delivery) const ANSWER_CHOICE: WrittenChoice =
    WrittenChoice { choice: ANSWER, field: ANSWER, made_by: MadeBy::AnyReply };

const MAX_LABEL_CHARS: usize = 60;

const REVISE_FOR_QUESTION: &str = "You asked a question during the implementation, and an approver \
    sends the work back to the plan. Revise the plan so that it settles that question in the way \
    that you recommend, and say what you chose.";

impl Delivery {
    /// `None` unless the agent has asked. `work` records what it has done so far.
    pub(super) fn ask_for_the_agent(
        &self,
        signals: &Signals,
        work: impl IntoIterator<Item = Event>,
        context: &Context,
    ) -> Option<Commands> {
        let AgentQuestion { text: asked, options } = signals.question.clone()?;
        // Whoever has given feedback is there to ask.
        if self.is_on_its_own() && !matches!(self.stage, Stage::Revising { .. }) {
            return Some(self.hand_question_over(asked));
        }
        let option = |(number, it): (usize, &String)| {
            let label = format!("{number}. {}", clip(&it.replace('`', ""), MAX_LABEL_CHARS));
            Choice::plain(&format!("{OPTION}{number}"), label.into())
        };
        let has_plan = self.stage.phase() != Phase::Plan;
        let choices = chain!(
            [Choice::new(ANSWER, text!(question_answer), ChoiceKind::NeedsForm)],
            (1..).zip(&options).map(option),
            has_plan.then(|| Choice::plain(REPLAN, text!(choice_replan))),
        );
        let subject = context.language().markdown(&quoted(&asked));
        let how_to_reply = match context.origin.place {
            Place::Chat { .. } => Some(text!(question_remark)),
            Place::Terminal | Place::Issue { .. } => None,
        };
        let question = Question {
            remarks: chain!(signals.answer.as_deref().map(quoted_answer), how_to_reply).collect(),
            ..Question::new(
                text!(question_title),
                subject,
                choices.collect(),
                Deciders::OnlyApprovers,
            )
        };
        let events = chain!([Event::QuestionAsked { options }], work).map(Command::Record);
        let gate = Command::Ask(Gate::Question, question);
        Some(chain!(self.lapse_of_advance_approval(), events, [gate]).collect())
    }

    pub(in crate::delivery) fn on_question_answer(
        &self,
        answer: &Answer,
    ) -> Result<Commands, Refusal> {
        let Stage::Asking { options, .. } = &self.stage else { return Err(Refusal::Withdrawn) };
        if answer.choice == REPLAN {
            return Ok(record(Event::FeedbackGiven {
                text: REVISE_FOR_QUESTION.into(),
                approves: false,
            }));
        }
        let picked =
            (1..).zip(options).find(|(number, _)| answer.choice == format!("{OPTION}{number}"));
        if picked.is_none() && answer.text(ANSWER)?.is_none() {
            return Err(Refusal::in_field(ANSWER, text!(question_answer_missing)));
        }
        let said = picked.map(|(_, it)| Command::Say(addressed(&answer.by.person, it.clone())));
        Ok(chain!(said, record(Event::QuestionAnswered {})).collect())
    }
}

pub(in crate::delivery) fn form(choice: &str, language: Language) -> Option<Form> {
    (choice == ANSWER).then(|| {
        Form::new(text!(question_form_title), text!(plan_feedback_send), language)
            .field(
                ANSWER,
                FieldKind::Text,
                text!(question_answer_label),
                text!(question_answer_hint),
            )
            .required(true)
    })
}
