//! Pushing a commit, and taking in what others have pushed to the branch.

use itertools::chain;
use tollgate_events::delivery::DeliveryEvent as Event;

use super::worktree::on_lost_commit;
use crate::delivery::{Activity, Command, Commands, Delivery, Stage};
use crate::effect::{Push, Pushed, SyncBranch, Synced};
use crate::{record, text};

/// The task of a first round that has to be done again on an open pull request.
const DO_THE_REST: &str = "Do the part of the plan that is not done yet.";

impl Delivery {
    pub(in crate::delivery) fn push(&self) -> Activity<'_> {
        Activity::new(
            |context| {
                let (plan, commit) = (self.approved_plan(context)?, self.round.commit()?);
                Some(Push { worktree: self.worktree(context), plan, commit })
            },
            |pushed, context| {
                Ok(match pushed {
                    Ok(Pushed::To { branch }) => {
                        let verdict = self.pull.as_ref().map(|_| Event::VerdictOrdered {});
                        chain!([Event::Pushed { branch }], verdict).map(Command::Record).collect()
                    }
                    Ok(Pushed::BranchMoved) => {
                        let moved = Command::Record(Event::BranchMoved {});
                        [moved].into_iter().chain(self.note_lost_rounds(context)).collect()
                    }
                    Err(lost) => on_lost_commit(lost),
                })
            },
        )
    }

    pub(in crate::delivery) fn sync(&self) -> Activity<'_> {
        Activity::new(
            |context| Some(SyncBranch { worktree: self.worktree(context) }),
            |synced, _| Ok(synced.map_or_else(on_lost_commit, |synced| self.on_synced(synced))),
        )
    }

    fn on_synced(&self, Synced { change, conflict }: Synced) -> Commands {
        let mut commands: Commands = record(Event::Synced { change });
        let task = self.round.task.as_deref().or(self.lost_pull().map(|_| DO_THE_REST));
        if let (true, Stage::Syncing { task: None }, Some(task)) = (conflict, &self.stage, task) {
            commands.extend([
                Command::Tell(text!(round_conflict)),
                Command::Record(Event::RepairOrdered { task: task.into(), fresh: false }),
            ]);
        }
        commands
    }
}
