//! One turn of the agent, in any stage: what it is given of the discussion, and what it adds to it.

use std::collections::BTreeSet;

use tollgate_events::delivery::DeliveryEvent as Event;
use tollgate_events::discussion::{Author, Statement};

use crate::delivery::signals::Signals;
use crate::delivery::{Command, Commands, Delivery, Stage};
use crate::effect::{AgentCall, AgentStage, AgentTurn, Resume};
use crate::markdown::{clip, disarm, end_of, one_line, visible};
use crate::{Context, Text, text};

const MAX_LAST_WORDS_CHARS: usize = 500;
/// What the discussion keeps of a last message that has no answer and no question.
const MAX_KEPT_CHARS: usize = 1_000;
/// The same for the reason of a round.
const MAX_REASON_CHARS: usize = 1_500;

impl Delivery {
    pub(super) fn agent_call(&self, stage: AgentStage, context: &Context) -> Option<AgentCall> {
        let times = &context.policy.delivery;
        let resume = self.turns.session.clone().and_then(|token| {
            Some(Resume { token, prompt: self.prompt(stage, Some(self.turns.heard), context)? })
        });
        Some(AgentCall {
            name: self.agent.clone(),
            stage,
            prompt: self.prompt(stage, None, context)?,
            through: context.discussion.known(),
            pictures: context.discussion.pictures(0),
            resume,
            issue: self.source.number(),
            branch: self.worktree.as_ref()?.branch.clone(),
            time_limit: match stage {
                AgentStage::Plan => times.plan_time,
                AgentStage::Revise => times.revise_time,
                AgentStage::Implement | AgentStage::Repair => times.implement_time,
            },
        })
    }

    /// An approval in advance is for what its own feedback brings about, and for no later words.
    pub(in crate::delivery) fn lapse_of_advance_approval(&self) -> Option<Command> {
        let stage = match (&self.stage, &self.draft) {
            (Stage::Asking { back, .. }, _) => back,
            (_, Some(draft)) => &draft.written_in,
            (stage, None) => stage,
        };
        self.is_approved_in_advance(stage)
            .then_some(Command::Record(Event::AdvanceApprovalLapsed {}))
    }

    pub(super) fn is_approved_in_advance(&self, stage: &Stage) -> bool {
        matches!(stage, Stage::Revising { approves: true, .. }) && !self.turns.has_advance_lapsed
    }
}

/// The commands with which every turn's outcome begins.
pub(super) fn on_turn(turn: &AgentTurn, signals: &Signals) -> Commands {
    let question = signals.question.as_ref().map(|it| format!("QUESTION: {}", it.text));
    let words = match Vec::from_iter(signals.answer.iter().cloned().chain(question)) {
        none if none.is_empty() => end_of(turn.said.trim(), MAX_KEPT_CHARS),
        all => all.join("\n\n"),
    };
    let said = (!words.is_empty()).then(|| Statement::of(Author::Agent, visible(&words)));
    let ended = Event::TurnEnded { heard: turn.heard, session: turn.session.clone() };
    [Command::Record(ended), Command::Heard(turn.heard)]
        .into_iter()
        .chain(said.map(Command::Say))
        .collect()
}

/// Later rounds learn from this why an earlier one was needed. A task's start names the failure, and
/// its end has the error.
pub(super) fn reason_for_round(task: &str) -> Command {
    let half = MAX_REASON_CHARS / 2;
    let text = match task.chars().nth(MAX_REASON_CHARS) {
        Some(_) => format!("{}\n{}", clip(task, half), end_of(task, half)),
        None => task.into(),
    };
    Command::Say(Statement::of(Author::Host, text))
}

/// For a failure that the agent may have explained.
pub(super) fn last_words(said: &str) -> Text {
    match end_of(&one_line(said), MAX_LAST_WORDS_CHARS) {
        words if words.is_empty() => text!(agent_said_nothing),
        words => text!(agent_last_words, words),
    }
}

/// It is set apart, so that it cannot pass for Tollgate's own words.
pub(super) fn quoted_answer(answer: &str) -> Text {
    Text::paragraphs([text!(agent_says), quoted(answer)])
}

pub(super) fn quoted(words: &str) -> Text {
    Text::quote(Text::Markdown(disarm(words, &mut BTreeSet::new())))
}
