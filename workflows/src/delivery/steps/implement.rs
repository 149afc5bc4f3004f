//! An agent writes or repairs the code, and the host commits what it has left.

use std::collections::BTreeSet;

use tollgate_events::delivery::{AgentReport, DeliveryEvent as Event};

use super::worktree::on_lost_commit;
use crate::delivery::signals::{Signals, pull_number};
use crate::delivery::{Activity, Command, Commands, Delivery, Stage};
use crate::effect::{AgentCall, AgentStage, CodeResult, Proposal, Verdict, WriteCode};
use crate::markdown::{clip, disarm, end_of, one_line, visible};
use crate::{Context, Refusal, Text, record, text};

const MAX_DESCRIPTION_CHARS: usize = 20_000;
const MAX_LAST_WORDS_CHARS: usize = 500;

impl Delivery {
    pub(in crate::delivery) fn write_code(&self) -> Activity<'_> {
        Activity::new(
            |context| {
                let is_repair = matches!(self.stage, Stage::Repairing { .. });
                let stage = if is_repair { AgentStage::Repair } else { AgentStage::Implement };
                Some(WriteCode {
                    worktree: self.worktree(context),
                    agent: self.agent_call(stage, context)?,
                    plan: self.approved_plan(context)?,
                    message: self.message_recipe(context)?,
                    test_files: self.work(context).risk.tests.patterns(),
                    are_tests_pushed: self.acceptance.are_tests_pushed,
                    planned: self.acceptance.files.paths().map(String::from).collect(),
                })
            },
            |result, context| match result {
                Ok(result) => self.on_code(result, context),
                Err(lost) => Ok(on_lost_commit(lost)),
            },
        )
    }

    pub(super) fn agent_call(&self, stage: AgentStage, context: &Context) -> Option<AgentCall> {
        let times = &context.policy.delivery;
        Some(AgentCall {
            name: self.agent.clone(),
            stage,
            prompt: self.prompt(stage, context)?,
            issue: self.source.number(),
            branch: self.worktree.as_ref()?.branch.clone(),
            time_limit: match stage {
                AgentStage::Plan => times.plan_time,
                AgentStage::Revise => times.revise_time,
                AgentStage::Implement | AgentStage::Repair => times.implement_time,
            },
        })
    }

    fn on_code(&self, result: CodeResult, context: &Context) -> Result<Commands, Refusal> {
        let CodeResult { said, description, title, message, change, left_out, moved, restored } =
            result;
        if change.files.is_empty() && (self.round.task.is_none() || !change.unpushed.is_empty()) {
            return Err(text!(agent_changed_nothing).and(last_words(&said)).into());
        }
        let Signals { answer, test_failure, dispute, pull, met, .. } = Signals::read(&said);
        // It is disarmed once it has been put together with the template.
        let description =
            description.map(|text| clip(visible(&text).trim(), MAX_DESCRIPTION_CHARS));
        let description = description.filter(|text| !text.is_empty());
        let report = AgentReport { description, met, test_failure };
        let mut commands: Commands = record(Event::Worked { change, report });
        if !moved.is_empty() || !self.round.moved.is_empty() {
            commands.push(Command::Record(Event::FilesMoved { from: moved }));
        }
        if left_out != self.round.left_out {
            commands.push(Command::Record(Event::FilesLeftOut { paths: left_out }));
        }
        let dispute = dispute.filter(|_| !self.plan.tests.is_empty());
        if !restored.is_empty() && dispute.is_none() {
            let paths = Text::commas(restored.iter().map(Text::code));
            commands.push(Command::Record(Event::TestsRestored { paths: restored }));
            commands.push(Command::Tell(text!(tests_restored, paths)));
        }
        commands.extend(dispute.map(|reason| Command::Record(Event::TestDisputed { reason })));
        commands.extend(self.on_proposal(title, message));
        commands.extend(answer.map(|answer| Command::Tell(quoted_answer(&answer))));
        commands.extend(self.note_lost_rounds(context));
        if let (Some(address), None) = (pull, &self.pull) {
            commands.push(match pull_number(&address).filter(|_| self.opens_own_pull(context)) {
                Some(number) => Command::Record(Event::PullClaimed { number }),
                None => Command::Tell(text!(agent_pull_not_allowed)),
            });
        }
        Ok(commands)
    }

    /// Keeps what the host has accepted for the round's repairs, and says why it has refused the rest.
    fn on_proposal(&self, title: Verdict, message: Verdict) -> Commands {
        let refusals = [
            title.clone().err().map(|reason| text!(proposal_title_refused).and(reason)),
            message.clone().err().map(|reason| text!(proposal_message_refused).and(reason)),
        ];
        let accepted =
            Proposal { title: title.unwrap_or_default(), message: message.unwrap_or_default() };
        let is_new = accepted != self.naming.proposal;
        let event = Event::TextsProposed { title: accepted.title, message: accepted.message };
        let notices = refusals.into_iter().flatten().map(Command::Tell);
        is_new.then_some(Command::Record(event)).into_iter().chain(notices).collect()
    }

    pub(in crate::delivery) fn opens_own_pull(&self, context: &Context) -> bool {
        context.policy.delivery.agents.get(&self.agent).is_some_and(|agent| agent.opens_own_pull)
    }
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
    let answer = Text::Markdown(disarm(answer, &mut BTreeSet::new()));
    Text::paragraphs([text!(agent_says), Text::quote(answer)])
}
