//! Reading one pull request, and what a reviewer needs beside its diff.

use serde::Deserialize;
use serde_json::{Value, json};
use strum::FromRepr;
use tollgate_events::pipeline::Need;

use super::{About, Activity, Body, Move, Requirement, TaskContext};
use crate::effect::{PullView, ReadSurroundings, Surroundings, ViewPull};
use crate::pipeline::keys::{Key, Shape, filled, fixed};

const MAX_DIFF_CHARS: u64 = 200_000;
const SURROUNDINGS: Key = fixed(
    "surroundings",
    Shape::Flag,
    "Also give the code around the diff, and the repository's instructions for its files",
);

#[derive(FromRepr)]
#[repr(u32)]
enum Phase {
    View = 0,
    Surroundings = 1,
}

pub(super) struct ReadPull;

impl Body for ReadPull {
    fn read_head(&self, _: &Value, _: &Value, pull: &Value) -> Option<(u64, String)> {
        pull["number"].as_u64().zip(pull["head"].as_str().map(String::from))
    }

    fn about(&self) -> About {
        let keys = const {
            &[
                filled("pr", Shape::Count(u64::MAX), "A pull request's number").required(),
                filled("max_diff_chars", Shape::Count(MAX_DIFF_CHARS), "100,000 unless given"),
                SURROUNDINGS,
            ]
        };
        let does = "Gives a pull request with its files and its diff";
        About { name: "read_pr", does, keys, needs: &[Requirement::Repo] }
    }

    fn work<'a>(&'a self, task: TaskContext<'a>, phase: u32) -> Option<Activity<'a>> {
        Some(match Phase::from_repr(phase)? {
            Phase::View => view(task),
            Phase::Surroundings => surroundings(task),
        })
    }

    /// A review of the diff alone is still of use.
    fn go_on_without(&self, task: TaskContext, phase: u32, cause: String) -> Option<Move> {
        (phase == Phase::Surroundings as u32).then(|| done(task, Surroundings::default(), cause))
    }
}

fn view(task: TaskContext<'_>) -> Activity<'_> {
    Activity::new(
        move |context| {
            let max_diff_chars =
                task.arguments["max_diff_chars"].as_u64().unwrap_or(100_000) as usize;
            let number = task.arguments["pr"].as_u64()?;
            Some(ViewPull { repo: context.origin.repo.clone()?, number, max_diff_chars })
        },
        move |view, _| {
            let next = Need::Work { phase: Phase::Surroundings as u32, holds: false };
            Ok(match task.arguments[SURROUNDINGS.name] == true {
                true => Move::Needs(next, json!(view)),
                false => Move::Done(json!(view)),
            })
        },
    )
}

fn surroundings(task: TaskContext<'_>) -> Activity<'_> {
    Activity::new(
        move |context| {
            let PullView { pull, files, .. } = PullView::deserialize(task.memo).ok()?;
            let repo = context.origin.repo.clone()?;
            Some(ReadSurroundings {
                base: context.policy.of(&repo).work.base.clone(),
                repo,
                number: pull.number,
                head: pull.head,
                target: pull.base,
                paths: files.into_iter().map(|file| file.path).collect(),
            })
        },
        move |read, _| Ok(done(task, read, String::new())),
    )
    .fails_in_outage()
}

/// `unread` says why there are no surroundings.
fn done(task: TaskContext, read: Surroundings, unread: String) -> Move {
    let Surroundings { instructions, code, usages } = read;
    let added =
        [("instructions", instructions), ("code", code), ("usages", usages), ("unread", unread)];
    let mut value = task.memo.clone();
    if let Some(fields) = value.as_object_mut() {
        fields.extend(added.map(|(name, text)| (name.into(), text.into())));
    }
    Move::Done(value)
}
