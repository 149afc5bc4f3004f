//! Other runs and pull requests that change a plan's files. The plan's card can do without them.

use std::time::Duration;

use tollgate_events::delivery::{DeliveryEvent as Event, Overlap};

use crate::card::View;
use crate::delivery::risk::{listed, some_of};
use crate::delivery::{Activity, Delivery, named};
use crate::effect::{self, FindOverlaps, ViewGroup};
use crate::{Text, record, text};

const MAX_NAMED: usize = 5;
const TIME_LIMIT: Duration = Duration::from_secs(20);

impl Delivery {
    /// Once there is a pull request, other runs find the work on the forge.
    pub(in crate::delivery) fn has_unpublished_plan(&self) -> bool {
        !self.acceptance.files.is_empty() && self.pull.is_none() && !self.is_over()
    }

    pub(in crate::delivery) fn planning_group(&self) -> String {
        format!("plans/{}", self.repo.name)
    }

    pub(super) fn drafted_files(&self) -> Vec<String> {
        self.draft.iter().flat_map(|draft| draft.files.paths()).map(String::from).collect()
    }

    pub(in crate::delivery) fn compare_runs(&self) -> Activity<'_> {
        Activity::new(
            |_| Some(ViewGroup { group: self.planning_group(), also: None }),
            |families, context| {
                let own = self.drafted_files();
                let overlap = |view: &View| {
                    let shared = view.files.iter().filter(|path| own.contains(path));
                    let work = match &view.thread_link {
                        Some(link) => Text::link(view.title.clone(), link),
                        None => view.title.clone(),
                    };
                    Some(Overlap { work, paths: some_of(shared.map(String::as_str))? })
                };
                let others = families.iter().filter_map(|it| it.first());
                let overlaps = others.filter(|view| view.id != context.id).filter_map(overlap);
                Ok(record(Event::RunsCompared { overlaps: overlaps.take(MAX_NAMED).collect() }))
            },
        )
        .time_limit(Some(TIME_LIMIT))
        .on_failure(|_, _| Some(record(Event::RunsCompared { overlaps: Vec::new() })))
    }

    pub(in crate::delivery) fn compare_pulls(&self) -> Activity<'_> {
        let overlap = |it: &effect::Overlap| {
            let paths = some_of(it.paths.iter().map(String::as_str))?;
            Some(Overlap { work: named(&it.pull), paths })
        };
        Activity::new(
            |_| {
                let own_branch = self.worktree.as_ref()?.branch.clone();
                Some(FindOverlaps {
                    repo: self.repo.clone(),
                    paths: self.drafted_files(),
                    own_branch,
                })
            },
            move |pulls, context| {
                let pulls = Vec::from_iter(pulls.iter().filter_map(overlap).take(MAX_NAMED));
                Ok(self.propose(&pulls, context))
            },
        )
        .time_limit(Some(TIME_LIMIT))
        .fails_in_outage()
        .on_failure(|_, context| Some(self.propose(&[], context)))
    }
}

pub(super) fn remark<'a>(overlaps: impl Iterator<Item = &'a Overlap>) -> Option<Text> {
    let line = |it: &Overlap| text!(plan_overlap, work = &it.work, paths = listed(&it.paths));
    let lines = Text::bullets(overlaps.map(line));
    (!lines.is_empty()).then(|| Text::paragraphs([text!(plan_overlaps), lines]))
}
