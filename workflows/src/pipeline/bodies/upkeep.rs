//! The upkeep of cached clones, of the search index and of worktrees.

use serde_json::json;
use tollgate_events::WorkflowId;
use tollgate_events::pipeline::Need;

use super::{About, Activity, Body, Move, Requirement, TaskContext, gives, work};
use crate::effect::{
    FindEnded, ListWorktrees, RefreshClone, RemoveWorktrees, RemovedWorktrees, UpdateIndex,
};

pub(super) struct Refresh;
pub(super) struct Clean;

impl Body for Refresh {
    fn about(&self) -> About {
        let does = "Updates the search index and the clone, and gives its branch and commit";
        About { name: "refresh", does, keys: &[], needs: &[Requirement::Repo] }
    }

    fn work<'a>(&'a self, _: TaskContext<'a>, phase: u32) -> Option<Activity<'a>> {
        match phase {
            0 => Some(Activity::new(
                |context| Some(UpdateIndex { repo: context.origin.repo.clone()? }),
                |(), _| Ok(work(1)),
            )),
            1 => gives(|context| Some(RefreshClone { repo: context.origin.repo.clone()? })),
            _ => None,
        }
    }
}

/// It lists the runs with a worktree, asks which of them have ended, and removes theirs.
impl Body for Clean {
    fn about(&self) -> About {
        let does = "Removes the worktrees that ended workflows have left, and gives how many and what was saved";
        About { name: "clean_workspaces", does, keys: &[], needs: &[] }
    }

    fn work<'a>(&'a self, task: TaskContext<'a>, phase: u32) -> Option<Activity<'a>> {
        let runs = move || serde_json::from_value(task.memo.clone()).ok();
        let next = move |runs: Vec<WorkflowId>| match runs.is_empty() {
            true => Move::Done(json!(RemovedWorktrees::default())),
            false => Move::Needs(Need::Work { phase: phase + 1, holds: false }, json!(runs)),
        };
        match phase {
            0 => Some(Activity::new(|_| Some(ListWorktrees), move |runs, _| Ok(next(runs)))),
            1 => Some(Activity::new(
                move |_| Some(FindEnded { among: runs()? }),
                move |runs, _| Ok(next(runs)),
            )),
            2 => gives(move |_| Some(RemoveWorktrees { runs: runs()? })),
            _ => None,
        }
    }
}
