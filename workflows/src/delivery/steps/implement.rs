//! An agent writes or repairs the code, and the host commits what it has left.

use itertools::chain;
use tollgate_events::delivery::{AgentReport, DeliveryEvent as Event};

use super::turn::{last_words, on_turn, quoted_answer};
use super::worktree::on_lost_commit;
use crate::delivery::round::Cause;
use crate::delivery::signals::{Signals, pull_number};
use crate::delivery::{Activity, Command, Commands, Delivery, Stage};
use crate::effect::{AgentStage, CodeResult, Proposal, Verdict, WriteCode};
use crate::markdown::{clip, visible};
use crate::{Context, Refusal, Text, text};

const MAX_DESCRIPTION_CHARS: usize = 20_000;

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

    fn on_code(&self, result: CodeResult, context: &Context) -> Result<Commands, Refusal> {
        let CodeResult {
            turn,
            description,
            title,
            message,
            change,
            left_out,
            moved,
            restored,
            unresolved,
        } = result;
        let signals = Signals::read(&turn.said);
        let mut commands = on_turn(&turn, &signals);
        commands.extend(self.note_replies(&signals).map(Command::Record));
        if unresolved != self.round.conflicts {
            commands.push(Command::Record(Event::ConflictsLeft { paths: unresolved }));
        }
        let is_empty =
            change.files.is_empty() && (self.round.task.is_none() || !change.unpushed.is_empty());
        let is_idle = self.round.task.is_some()
            && change.unpushed.is_empty()
            && !self.needs_its_merge(&signals);
        // It is disarmed once it has been put together with the template.
        let description =
            description.map(|text| clip(visible(&text).trim(), MAX_DESCRIPTION_CHARS));
        let description = description.filter(|text| !text.is_empty());
        let Signals { answer, test_failure, dispute, pull, met, .. } = signals.clone();
        let worked =
            Event::Worked { change, report: AgentReport { description, met, test_failure } };
        let worked = (!is_empty).then_some(worked);
        let answer = answer.as_deref().map(quoted_answer);
        // A dispute needs a change that is finished, so the agent raises it again after its question.
        let dispute = dispute.filter(|_| !self.plan.tests.is_empty() && signals.question.is_none());
        if !restored.is_empty() && dispute.is_none() {
            let paths = Text::commas(restored.iter().map(Text::code));
            commands.push(Command::Record(Event::TestsRestored { paths: restored }));
            commands.push(Command::Tell(text!(tests_restored, paths)));
        }
        if let Some(asked) = self.ask_for_the_agent(&signals, worked.clone(), context) {
            let proposal =
                (!is_empty).then(|| self.on_proposal(title, message)).into_iter().flatten();
            return Ok(chain!(commands, asked, proposal).collect());
        }
        match worked {
            Some(worked) => commands.push(Command::Record(worked)),
            // It gets the messages in another turn of this stage.
            None if context.discussion.has_waiting_after(turn.heard) => {
                return Ok(chain!(commands, answer.map(Command::Tell)).collect());
            }
            None => return Err(text!(agent_changed_nothing).and(last_words(&turn.said)).into()),
        }
        if is_idle && self.round.merge.is_some() {
            commands.push(Command::Record(Event::MergeDropped {}));
        }
        if !moved.is_empty() || !self.round.moved.is_empty() {
            commands.push(Command::Record(Event::FilesMoved { from: moved }));
        }
        if left_out != self.round.left_out {
            commands.push(Command::Record(Event::FilesLeftOut { paths: left_out }));
        }
        commands.extend(dispute.map(|reason| Command::Record(Event::TestDisputed { reason })));
        commands.extend(self.on_proposal(title, message));
        let notice = Text::paragraphs([answer, is_idle.then(|| text!(round_changed_nothing))]);
        commands.extend((!notice.is_empty()).then_some(Command::Tell(notice)));
        commands.extend(self.note_lost_rounds(context));
        if let (Some(address), None) = (pull, &self.pull) {
            commands.push(match pull_number(&address).filter(|_| self.opens_own_pull(context)) {
                Some(number) => Command::Record(Event::PullClaimed { number }),
                None => Command::Tell(text!(agent_pull_not_allowed)),
            });
        }
        Ok(commands)
    }

    /// A push runs CI and can dismiss approvals, so a round that only answers makes none.
    fn needs_its_merge(&self, signals: &Signals) -> bool {
        let has_answered = signals.answer.is_some() || !signals.replies.is_empty();
        let has_conflict = self.pull.as_ref().is_some_and(|it| it.status.has_conflict);
        let is_wanted = signals.keeps_merge || has_conflict || self.round.cause != Cause::People;
        self.round.merge.as_ref().is_some_and(|merge| !merge.is_clean || is_wanted || !has_answered)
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
