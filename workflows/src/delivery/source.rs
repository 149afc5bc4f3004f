//! What a run is for: one issue, a task that has no issue, or a group of issues that share a fix.

use serde::{Deserialize, Serialize};
use tollgate_events::delivery::{DeliveryEvent as Event, Task};
use tollgate_events::forge::Issue;

use super::Delivery;
use super::group::Group;
use crate::errand::Errand;
use crate::{Notification, Recipient};

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Source {
    /// `issue` is `None` until it has been read.
    Issue {
        number: u64,
        issue: Option<Issue>,
    },
    Task(Task),
    Group(Group),
}

/// What the parent that gave a task hears, once the pull request is open.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PullReady {
    pub(crate) branch: String,
    pub(crate) commit: String,
    pub(crate) has_passed: bool,
}

impl Source {
    pub(super) fn apply(&mut self, event: &Event) {
        match (self, event) {
            (Self::Issue { issue, .. }, Event::IssueRead { issue: read }) => {
                *issue = Some(read.clone())
            }
            (Self::Group(group), event) => group.apply(event),
            (Self::Issue { .. } | Self::Task(_), _) => {}
        }
    }

    pub(super) fn group(&self) -> Option<&Group> {
        if let Self::Group(group) = self { Some(group) } else { None }
    }

    /// The number of the issue that the run is named after.
    pub(super) fn number(&self) -> Option<u64> {
        match self {
            Self::Issue { number, .. } => Some(*number),
            Self::Task(_) => None,
            Self::Group(group) => Some(group.first.at.number),
        }
    }

    /// The numbers of all the issues that the plan is for.
    pub(super) fn numbers(&self) -> Vec<u64> {
        match self {
            Self::Group(group) => group.planned().map(|member| member.issue.at.number).collect(),
            Self::Issue { .. } | Self::Task(_) => Vec::from_iter(self.number()),
        }
    }

    /// The issues that the plan is for, as the agent gets them.
    pub(super) fn issues(&self) -> Vec<&Issue> {
        match self {
            Self::Issue { issue, .. } => Vec::from_iter(issue),
            Self::Task(_) => Vec::new(),
            Self::Group(group) => group.planned().map(|member| &member.issue).collect(),
        }
    }

    pub(super) fn title_and_body(&self) -> Option<(&str, &str)> {
        match self {
            Self::Issue { issue, .. } => issue.as_ref().map(|it| (&*it.title, &*it.body)),
            Self::Task(task) => Some((&task.title, &task.text)),
            Self::Group(Group { first, .. }) => Some((&first.title, &first.body)),
        }
    }
}

impl Delivery {
    pub(super) fn notification_of(&self, event: &Event) -> Option<Notification> {
        match (&self.source, event) {
            (Source::Group(group), event) => group.notification_of(event),
            (Source::Task(_), Event::RoundEnded { .. })
                if self.late_for.is_none() && self.pull.as_ref()?.quiet_since.is_none() =>
            {
                Some(Notification::new::<Errand>(Recipient::Parent, self.pull_ready()?))
            }
            (Source::Task(_) | Source::Issue { .. }, _) => None,
        }
    }

    fn pull_ready(&self) -> Option<PullReady> {
        let (commit, results) = (self.round.commit()?, self.round.results().unwrap_or_default());
        let has_passed = !results.is_empty() && !self.has_failing_check();
        Some(PullReady { branch: self.worktree.as_ref()?.branch.clone(), commit, has_passed })
    }
}
