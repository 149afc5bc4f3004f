//! The maintenance of cached clones, of the search index and of worktrees.

use serde_json::json;
use strum::FromRepr;
use tollgate_events::WorkflowId;
use tollgate_events::pipeline::Need;

use super::{About, Activity, Body, Move, Requirement, TaskContext, gives, work};
use crate::effect::{
    FindEnded, ListWorktrees, RefreshClone, RemoveWorktrees, RemovedWorktrees, UpdateIndex,
};

pub(super) struct Refresh;
pub(super) struct Clean;

#[derive(FromRepr)]
#[repr(u32)]
enum RefreshPhase {
    Index = 0,
    Clone = 1,
}

#[derive(FromRepr)]
#[repr(u32)]
enum CleanPhase {
    List = 0,
    FindEnded = 1,
    Remove = 2,
}

impl Body for Refresh {
    fn about(&self) -> About {
        let does = "Updates the search index and the clone, and gives its branch and commit";
        About { name: "refresh", does, keys: &[], needs: &[Requirement::Repo] }
    }

    fn work<'a>(&'a self, _: TaskContext<'a>, phase: u32) -> Option<Activity<'a>> {
        match RefreshPhase::from_repr(phase)? {
            RefreshPhase::Index => Some(Activity::new(
                |context| Some(UpdateIndex { repo: context.origin.repo.clone()? }),
                |(), _| Ok(work(RefreshPhase::Clone as u32)),
            )),
            RefreshPhase::Clone => {
                gives(|context| Some(RefreshClone { repo: context.origin.repo.clone()? }))
            }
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
        let next = |phase: CleanPhase, runs: Vec<WorkflowId>| match runs.is_empty() {
            true => Move::Done(json!(RemovedWorktrees::default())),
            false => Move::Needs(Need::Work { phase: phase as u32, holds: false }, json!(runs)),
        };
        match CleanPhase::from_repr(phase)? {
            CleanPhase::List => Some(Activity::new(
                |_| Some(ListWorktrees),
                move |runs, _| Ok(next(CleanPhase::FindEnded, runs)),
            )),
            CleanPhase::FindEnded => Some(Activity::new(
                move |_| Some(FindEnded { among: runs()? }),
                move |runs, _| Ok(next(CleanPhase::Remove, runs)),
            )),
            CleanPhase::Remove => gives(move |_| Some(RemoveWorktrees { runs: runs()? })),
        }
    }
}
