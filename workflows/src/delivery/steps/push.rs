//! Pushing a commit, and taking in what others have pushed to the branch and to its base.

use itertools::chain;
use tollgate_events::delivery::DeliveryEvent as Event;

use super::worktree::on_lost_commit;
use crate::delivery::risk::{listed, some_of};
use crate::delivery::{Activity, Command, Commands, Delivery, Stage};
use crate::effect::{Push, Pushed, SyncBranch, Synced};
use crate::text;

/// The task of a first round that has to be done again on an open pull request.
const DO_THE_REST: &str = "Do the part of the plan that is not done yet.";

impl Delivery {
    pub(in crate::delivery) fn push(&self) -> Activity<'_> {
        Activity::new(
            |context| {
                let (plan, commit) = (self.approved_plan(context)?, self.round.commit()?);
                let must_exist =
                    self.pull.is_some() && context.policy.forge_of(&self.repo).is_hosted;
                Some(Push { worktree: self.worktree(context), plan, commit, must_exist })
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
            |context| {
                let keeps_files =
                    !matches!(self.stage, Stage::TakingBase { keeps_files: false, .. });
                Some(SyncBranch { worktree: self.worktree(context), keeps_files })
            },
            |synced, _| Ok(synced.map_or_else(on_lost_commit, |synced| self.on_synced(synced))),
        )
    }

    fn on_synced(&self, synced: Synced) -> Commands {
        let Synced { change, conflict, base_commit, merge, base_conflicts: conflicts } = synced;
        let is_same = self.worktree.as_ref().is_some_and(|it| it.base_commit == base_commit)
            && (&merge, &conflicts) == (&self.round.merge, &self.round.conflicts);
        let news = some_of(conflicts.iter().map(String::as_str)).filter(|_| !is_same);
        let taken =
            (!is_same).then_some(Event::BaseTaken { commit: base_commit, merge, conflicts });
        let mut commands =
            Vec::from_iter(chain!(taken, [Event::Synced { change }]).map(Command::Record));
        commands
            .extend(news.map(|paths| Command::Tell(text!(base_conflicts, paths = listed(&paths)))));
        let task = self.round.task.as_deref().or(self.lost_pull().map(|_| DO_THE_REST));
        let is_in_a_round = matches!(
            self.stage,
            Stage::Syncing { task: None } | Stage::TakingBase { keeps_files: true, .. }
        );
        if let Some(task) = task.filter(|_| conflict && is_in_a_round) {
            commands.extend([
                Command::Tell(text!(round_conflict)),
                Command::Record(Event::RepairOrdered { task: task.into(), fresh: false }),
            ]);
        }
        commands
    }
}
