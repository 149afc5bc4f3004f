//! What a run has learnt of its issues since it first read them.

use std::collections::{BTreeMap, BTreeSet};

use tollgate_events::forge::Issue;

use super::source::Source;
use super::state::Phase;
use super::{Delivery, Event};
use crate::Text;
use crate::effect::asks_the_same;

#[derive(Debug, Default)]
pub(super) struct IssueState {
    /// By number, the latest version of each issue that has changed, unless the plan is for that.
    changed: BTreeMap<u64, Issue>,
    /// The plan is for an earlier text than the one that the agent gets.
    pub(super) is_plan_outdated: bool,
    /// The ids of the comments, pictures and references that are dealt with.
    pub(super) material: BTreeSet<String>,
    pub(super) references: Vec<Issue>,
    /// What the agent does not get, and why.
    pub(super) unread: Vec<Text>,
    pub(super) is_public: bool,
}

impl Delivery {
    /// To call before the event changes the stage.
    pub(super) fn learn_of_the_issue(&mut self, event: &Event) {
        let state = &mut self.issue_state;
        match event {
            Event::IssueChanged { issue } => {
                state.changed.insert(issue.at.number, issue.clone());
                if self.stage.phase() == Phase::Plan {
                    self.plan_for_the_latest_text();
                }
            }
            Event::FeedbackGiven { .. } => self.plan_for_the_latest_text(),
            Event::Planned { .. } => state.is_plan_outdated = false,
            Event::MaterialRead { ids, references, unread } => {
                state.material.extend(ids.iter().cloned());
                state.references.extend(references.iter().cloned());
                state.unread.extend(unread.iter().cloned());
            }
            Event::VisibilityRead { is_public } => state.is_public = *is_public,
            _ => {}
        }
    }

    /// A group's issues stay as triage has judged them.
    fn plan_for_the_latest_text(&mut self) {
        if let Source::Issue { number, issue: Some(issue) } = &mut self.source
            && let Some(latest) = self.issue_state.changed.remove(number)
        {
            self.issue_state.is_plan_outdated |= !asks_the_same(issue, &latest);
            // Its labels have chosen the branch and the kind of change already.
            *issue = Issue { labels: std::mem::take(&mut issue.labels), ..latest };
        }
    }

    /// The issues that the plan is for, as they were last read.
    pub(super) fn issues_as_last_read(&self) -> impl Iterator<Item = &Issue> {
        self.source
            .issues()
            .into_iter()
            .map(|it| self.issue_state.changed.get(&it.at.number).unwrap_or(it))
    }

    /// Whether an issue now asks for something else than the agent has been told.
    pub(super) fn has_unseen_text(&self) -> bool {
        let mut both = self.source.issues().into_iter().zip(self.issues_as_last_read());
        self.issue_state.is_plan_outdated || both.any(|(told, latest)| !asks_the_same(told, latest))
    }
}
