//! The entry filter. It goes by state, roles and labels. Of a text it only asks whether it holds
//! the marker or the command, so no wording can talk its way in.

use std::collections::BTreeSet;

use itertools::chain;
use tollgate_events::triage::Case;

use super::case;
use super::policy::{TriagePolicy, is_same_label};
use crate::Policy;
use crate::effect::{HistoryFilter, IssueAction, IssueEvent, IssueHistory, Role};

/// A member's comment that starts with it asks for another look.
const LOOK_AGAIN: &str = "/triage";
const FIRST: &str = "first";

#[derive(Clone, Debug)]
pub struct Admission {
    pub(super) case: Case,
    /// The last thing that asked for a run. Each gets one, however it is heard of.
    pub(super) occasion: String,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Skipped {
    #[error("it is closed")]
    Closed,
    #[error("Tollgate's own account opened it")]
    Own,
    #[error("its author has no Developer or write access")]
    Outsider,
    #[error("it lacks one of the labels that triage is for")]
    Unlabelled,
    #[error("it has a stop label, or one that no member has taken off")]
    Stopped,
    #[error("its label says that it has been handled, and no member has asked again")]
    Handled,
}

/// A member's request for another look.
struct Request<'a> {
    revision: String,
    key: Option<&'a str>,
    event: &'a IssueEvent,
    text: &'a str,
}

impl TriagePolicy {
    pub fn history_filter(&self) -> HistoryFilter {
        HistoryFilter {
            labels: chain!(self.stop_labels(), [&self.names.in_progress]).cloned().collect(),
            keywords: vec![self.marker.keyword.clone(), LOOK_AGAIN.into()],
        }
    }

    pub fn admit(&self, history: &IssueHistory, policy: &Policy) -> Result<Admission, Skipped> {
        let issue = &history.issue;
        let has = |wanted: &String| issue.labels.iter().any(|label| is_same_label(label, wanted));
        match history.author {
            _ if !issue.open => return Err(Skipped::Closed),
            Role::Own => return Err(Skipped::Own),
            Role::Outsider => return Err(Skipped::Outsider),
            Role::Member if !self.labels.iter().all(has) => return Err(Skipped::Unlabelled),
            Role::Member if self.is_stopped(history) => return Err(Skipped::Stopped),
            Role::Member => {}
        }
        let requests = self.requests(history);
        let occasion = |event: &IssueEvent| match &event.action {
            _ if event.by != Role::Member => None,
            IssueAction::Reopened => Some(format!("reopened/{}", event.id)),
            IssueAction::Unlabelled(label) if self.is_stop_label(label) => {
                Some(format!("cleared/{}", event.id))
            }
            _ => requests.iter().find(|it| it.event == event).map(|it| it.revision.clone()),
        };
        // The log knows this too, unless it is new. What came during the last run may have been missed.
        let began = |event: &IssueEvent| match (&event.action, event.by) {
            (IssueAction::Labelled(label), Role::Own) => {
                is_same_label(label, &self.names.in_progress)
            }
            _ => false,
        };
        let mut since = history.events.iter().rev().take_while(|event| !began(event));
        let outcomes = [&self.names.done, &self.names.mr_open, &self.names.merged];
        if outcomes.into_iter().any(has) && since.all(|event| occasion(event).is_none()) {
            return Err(Skipped::Handled);
        }
        let of_body = self.marker.find(&issue.body).map(|(key, _)| key);
        let key = of_body.or(requests.iter().find_map(|it| it.key));
        let comments = Vec::from_iter(requests.iter().map(|it| it.text));
        Ok(Admission {
            case: case::of(issue, &comments, self.revision(history), key, self, policy),
            occasion: history.events.iter().rev().find_map(occasion).unwrap_or(FIRST.into()),
        })
    }

    pub(super) fn revision(&self, history: &IssueHistory) -> String {
        self.requests(history).pop().map_or(FIRST.into(), |request| request.revision)
    }

    /// A request can be deleted or edited, and its author can lose access.
    pub(super) fn still_has(&self, history: &IssueHistory, revision: &str) -> bool {
        revision == FIRST || self.requests(history).iter().any(|it| it.revision == revision)
    }

    /// Only a member lifts a stop label: by taking it off, or by reopening the issue.
    pub(super) fn is_stopped(&self, history: &IssueHistory) -> bool {
        self.stop_labels().into_iter().any(|stop| {
            let is_set = history.issue.labels.iter().any(|label| is_same_label(label, stop));
            let stands = |event: &IssueEvent| match (&event.action, event.by) {
                (IssueAction::Reopened, Role::Member) => Some(false),
                (IssueAction::Labelled(label), _) if is_same_label(label, stop) => Some(is_set),
                (IssueAction::Unlabelled(label), by) if is_same_label(label, stop) => {
                    Some(is_set || by == Role::Outsider)
                }
                _ => None,
            };
            // A label can show on the issue before its event does, and no reopening is after that.
            let last_change = history.events.iter().rev().find_map(|event| match &event.action {
                IssueAction::Labelled(label) if is_same_label(label, stop) => Some(true),
                IssueAction::Unlabelled(label) if is_same_label(label, stop) => Some(false),
                _ => None,
            });
            (is_set && last_change != Some(true))
                || history.events.iter().rev().find_map(stands).unwrap_or(false)
        })
    }

    /// Oldest first. A revision that is named again is no new one.
    fn requests<'a>(&self, history: &'a IssueHistory) -> Vec<Request<'a>> {
        let mut named = BTreeSet::from_iter(self.marker.find(&history.issue.body));
        let request = |event: &'a IssueEvent| {
            let (IssueAction::Commented(text), Role::Member) = (&event.action, event.by) else {
                return None;
            };
            let (revision, key) = match self.marker.find(text) {
                Some((key, revision)) if named.insert((key, revision)) => {
                    (format!("revision/{key}:{revision}"), Some(key))
                }
                _ if text.split_whitespace().next() == Some(LOOK_AGAIN) => {
                    (format!("comment/{}", event.id), None)
                }
                _ => return None,
            };
            Some(Request { revision, key, event, text })
        };
        history.events.iter().filter_map(request).collect()
    }
}
