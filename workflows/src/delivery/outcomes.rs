//! What follows when a piece of work ends, or the run is cancelled.

use tollgate_events::delivery::DeliveryEvent;
use tollgate_events::run::{Fault, FaultKind, Person};

use super::{
    Acts, CHECKS, CLOSE, COMMENT, Delivery, IMPLEMENT, ISSUE, OPEN, PLAN, POLL, PREPARE, PUSH,
    REMOVE, REPAIR, REVISE, SEEK, SYNC, Stage, TELL, VERIFY, named, order, record,
};
use crate::effect::Output;
use crate::markdown::literal;
use crate::{Act, Context, Refusal};

impl Delivery {
    pub(super) fn on_output(
        &self,
        key: &str,
        output: &Output,
        context: &Context,
    ) -> Result<Acts, Refusal> {
        Ok(match (key, output) {
            (ISSUE, Output::Issue(issue)) => {
                order::on_issue(issue)?.into_iter().chain(self.seek_lost_pull(context)).collect()
            }
            (SEEK, _) => match (&self.stage, output.data()) {
                (Stage::Seeking { restored_at }, Some(open)) => {
                    self.on_open_pulls(open, *restored_at)
                }
                _ => return Err(Refusal::wrong_output()),
            },
            (PREPARE, Output::Site(site)) => record(DeliveryEvent::Prepared { site: site.clone() }),
            (PLAN | REVISE, Output::Agent(result)) => self.on_plan(result, context)?,
            (IMPLEMENT | REPAIR, Output::Agent(result)) => self.on_work(result, context)?,
            (CHECKS, Output::Checks(results)) => self.on_checks(results),
            (PUSH, Output::Pushed { branch }) => {
                record(DeliveryEvent::Pushed { branch: branch.clone() })
            }
            (PUSH, Output::BranchMoved) => {
                let moved = record(DeliveryEvent::BranchMoved {});
                moved.into_iter().chain(self.note_lost_rounds(context)).collect()
            }
            (SYNC, Output::Synced { change, conflict }) => self.on_sync(change, *conflict),
            (REPAIR | CHECKS | PUSH | SYNC, Output::CommitLost { why }) => vec![
                Act::Record(DeliveryEvent::CommitLost {}),
                Act::Tell(format!("{} The agent does that work again.", literal(why))),
            ],
            (OPEN, Output::Pull { pull, draft }) => self.on_opened(pull, *draft, context),
            (OPEN, Output::Absent) => vec![Act::Tell("No pull request was opened.".into())],
            (VERIFY, Output::PullState(state)) => self.on_claimed_pull(Ok(state), context),
            (POLL, Output::PullState(state)) => self.on_poll(state, context),
            (CLOSE, Output::Done) => record(DeliveryEvent::IssueSettled { closed: true }),
            (REMOVE, Output::Removed { saved }) => self.on_removed(saved.as_deref()),
            (_, Output::Done) if key.starts_with(COMMENT) => self.on_commented(None, context),
            (_, Output::Absent) if key.starts_with(COMMENT) => Vec::new(),
            (_, Output::Done) if key.starts_with(TELL) => record(DeliveryEvent::WordSent {}),
            _ => return Err(Refusal::wrong_output()),
        })
    }

    pub(super) fn on_failure(&self, key: &str, fault: &Fault, context: &Context) -> Acts {
        match key {
            POLL => self.on_failed_poll(fault, context),
            VERIFY => self.on_claimed_pull(Err(fault), context),
            REMOVE => {
                let notice = format!(
                    "The worktree could not be removed. {} Its files, with any work that was not \
                     pushed, stay in work/runs/{} in the data folder.",
                    literal(&fault.message),
                    context.id
                );
                [Act::Tell(notice)].into_iter().chain(self.on_removed(None)).collect()
            }
            CLOSE => vec![
                Act::Record(DeliveryEvent::IssueSettled { closed: false }),
                Act::Tell(format!(
                    "Close issue #{} by hand. {}",
                    self.number,
                    literal(&fault.message)
                )),
            ],
            _ if key.starts_with(COMMENT) => self.on_commented(Some(fault), context),
            // Its workflow has moved on.
            _ if key.starts_with(TELL) => record(DeliveryEvent::WordSent {}),
            // Whoever gave the feedback is there to ask, and so is whoever can find out about this.
            REVISE if matches!(self.stage, Stage::Revising { .. }) => Vec::new(),
            OPEN if fault.kind != FaultKind::Permanent => Vec::new(),
            _ => self.fail_shares(&fault.message, context),
        }
    }

    pub(super) fn on_cancel(&self, by: &Person) -> Acts {
        let branch = self.site.as_ref().map(|site| literal(&site.branch)).unwrap_or_default();
        let left = match (self.open_pull(), &self.stage) {
            (Some(pull), _) => {
                Some(format!("{} stays open, and is no longer followed.", named(&pull.at)))
            }
            (None, Stage::Pushing) => Some(format!("The branch {branch} may have been pushed.")),
            (None, Stage::Opening) => {
                Some(format!("The branch {branch} has been pushed, and stays."))
            }
            (None, _) => None,
        };
        left.map(Act::Tell).into_iter().chain(self.tell_of_cancel(by)).collect()
    }
}
