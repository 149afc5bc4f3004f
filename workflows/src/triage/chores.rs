//! What a run writes to the issue and the tracker, one thing after another, and the ways it ends.

use serde_json::json;
use tollgate_events::forge::ForgeKind;
use tollgate_events::run::Fault;
use tollgate_events::triage::{Chore, TriageEvent as Event};

use super::policy::is_same_label;
use super::{Acts, Stage, Triage, case, record};
use crate::delivery::commission::{LEAVE, signal};
use crate::delivery::short_title;
use crate::effect::{
    Effect, ForgeCall, Output, Topic, TrackerCall, Wish, WorkflowsCall, WorkspaceCall,
};
use crate::markdown::{clip, code, inert_line, link, literal};
use crate::{Act, Context, Owed};

pub(super) const COMMENT: &str = "comment";
pub(super) const LABEL: &str = "label";
pub(super) const TRACKER: &str = "tracker";
pub(super) const CLOSE: &str = "close";
pub(super) const REMOVE: &str = "remove";

const MAX_OUTCOME_CHARS: usize = 1_000;

pub(super) fn order(chores: impl IntoIterator<Item = Chore>) -> Act<Event> {
    Act::Record(Event::ChoresOrdered { chores: chores.into_iter().collect() })
}

impl Triage {
    /// The next one.
    pub(super) fn chore(&self) -> Option<Owed> {
        let key = |name| format!("{name}/{}", self.chores_done);
        Some(match self.chores.get(self.chores_done)? {
            Chore::Comment(_) => Owed::findable(key(COMMENT)),
            Chore::Todo { .. } => Owed::findable(key(TRACKER)),
            Chore::TickOff { .. } => Owed::repeatable(key(TRACKER)),
            Chore::Label { .. } => Owed::repeatable(key(LABEL)),
            Chore::CloseIssue => Owed::repeatable(key(CLOSE)),
            Chore::RemoveWorktree => Owed::repeatable(key(REMOVE)),
            Chore::LeaveFix => Owed::repeatable(key(LEAVE)),
        })
    }

    pub(super) fn chore_effect(&self, key: &str, context: &Context) -> Option<Effect> {
        let (on, issue) = (Topic::Issue(self.number()), &self.case.issue);
        let track = |project, wish| {
            Effect::Tracker(TrackerCall {
                project,
                repo: self.repo.clone(),
                issue: issue.at.clone(),
                wish,
            })
        };
        Some(match self.chores.get(place_in(key)?)?.clone() {
            Chore::Comment(body) => self.on_forge(ForgeCall::Comment { on, body }),
            Chore::Label { add, remove } => {
                // On GitLab, a label such as `ai::done` can replace a stop label that a person has set.
                let settings = self.settings(context);
                let may_replace = self.repo.forge == ForgeKind::Gitlab
                    && add.iter().any(|label| !settings.is_stop_label(label));
                let stays = |label: &&String| may_replace && !remove.contains(label);
                let unless = settings.stop_labels().into_iter().filter(stays).cloned().collect();
                self.on_forge(ForgeCall::Label { on, add, remove, unless })
            }
            Chore::Todo { project, note } => {
                track(project, Wish::Todo { title: short_title(issue), note })
            }
            Chore::TickOff { project } => track(project, Wish::Done),
            Chore::CloseIssue => self.on_forge(ForgeCall::CloseIssue { number: self.number() }),
            Chore::RemoveWorktree => Effect::Workspace(self.desk(context), WorkspaceCall::Remove),
            Chore::LeaveFix => Effect::Workflows(WorkflowsCall::SendToHolder {
                claim: case::fix_claim(&self.repo, &self.case),
                delivery: format!("{}/{key}", context.id),
                input: signal(LEAVE, json!(context.id)),
            }),
        })
    }

    /// One that a Cancel has dropped can still be settled, which changes nothing.
    pub(super) fn on_chore(&self, key: &str, output: &Output) -> Option<Acts> {
        if place_in(key)? != self.chores_done {
            return Some(Vec::new());
        }
        let mut acts = record(Event::ChoreDone {});
        // No fix knows of this run, so no word will come.
        if let (Chore::LeaveFix, Output::Absent, Stage::Fixing, Some(outcome)) =
            (self.chores.get(self.chores_done)?, output, &self.stage, &self.fix.leaving)
        {
            acts.extend(self.dismiss_own_fix());
            acts.push(Act::Record(Event::Concluded { outcome: outcome.clone() }));
        }
        Some(acts)
    }

    /// The comments and labels that people go by wait for a Retry. The rest is only told of.
    pub(super) fn on_failed_chore(&self, fault: &Fault, context: &Context) -> Acts {
        let notice = match self.chores.get(self.chores_done) {
            Some(Chore::RemoveWorktree) => "The worktree could not be removed.",
            Some(Chore::CloseIssue) => "Close the issue by hand.",
            Some(Chore::Todo { .. }) => "The tracker has no Todo for this issue. Make one by hand.",
            Some(Chore::TickOff { .. }) => "Mark the tracker's item as done by hand.",
            _ if context.cancelled => "The issue could not be brought up to date.",
            _ => return Vec::new(),
        };
        vec![
            Act::Record(Event::ChoreDone {}),
            Act::Tell(format!("{notice} {}", literal(&fault.message))),
        ]
    }

    /// Makes `label` the only one of ours that says where the run stands. A stop label is a person's
    /// to take off.
    pub(super) fn relabel(&self, label: Option<&String>, context: &Context) -> Chore {
        let settings = self.settings(context);
        let others = settings.names.all().into_iter().filter(|it| Some(*it) != label);
        let remove = others.filter(|it| !settings.is_stop_label(it)).cloned().collect();
        Chore::Label { add: Vec::from_iter(label.cloned()), remove }
    }

    /// A stop label that is still there has been lifted by a member's reopening.
    pub(super) fn mark_in_progress(&self, context: &Context) -> Chore {
        let names = self.settings(context).names;
        let has =
            |label: &&String| self.case.issue.labels.iter().any(|it| is_same_label(it, label));
        let remove = names.all().into_iter().filter(has).filter(|it| **it != names.in_progress);
        Chore::Label { remove: remove.cloned().collect(), add: vec![names.in_progress.clone()] }
    }

    /// The comment, the stop label and the tracker's item. `note` is plain text.
    pub(super) fn call_a_person(
        &self,
        comment: String,
        note: &str,
        context: &Context,
    ) -> Act<Event> {
        let settings = self.settings(context);
        let label = self.relabel(Some(&settings.names.needs_human), context);
        let todo = settings.project.map(|project| Chore::Todo { project, note: note.into() });
        order([Chore::Comment(comment), label].into_iter().chain(todo))
    }

    /// The cause can name paths and hosts, so it goes to the team and not to the issue.
    pub(super) fn fail(&self, step: &str, problem: &str, context: &Context) -> Acts {
        let (failed, issue) = (self.settings(context).names.failed, &self.case.issue.at);
        let mut acts = vec![order(self.has_worktree.then_some(Chore::RemoveWorktree))];
        if self.is_live() {
            let comment = format!(
                "### Triage has failed\n\nIt failed while {}. {} shows why. To have it tried again, \
                 remove the label {}.",
                inert_line(step, 100),
                code(&format!("tollgate replay {}", context.id)),
                code(&failed),
            );
            let named = link(&format!("#{}", issue.number), &issue.url);
            acts.extend([
                order([Chore::Comment(comment), self.relabel(Some(&failed), context)]),
                Act::Tell(format!(
                    "Triage of {named} has failed while {}. {}",
                    literal(step),
                    literal(problem)
                )),
            ]);
        }
        let outcome = clip(&format!("Failed while {step}. {problem}"), MAX_OUTCOME_CHARS);
        acts.push(Act::Record(Event::Concluded { outcome }));
        acts
    }

    pub(super) fn on_cancel(&self, context: &Context) -> Acts {
        let needs_human = self.settings(context).names.needs_human;
        let chores = [
            (self.is_being_fixed() || matches!(self.stage, Stage::Seeking))
                .then_some(Chore::LeaveFix),
            self.has_worktree.then_some(Chore::RemoveWorktree),
            self.is_live().then(|| self.relabel(Some(&needs_human), context)),
        ];
        vec![Act::Record(Event::ChoresDropped {}), order(chores.into_iter().flatten())]
    }
}

fn place_in(key: &str) -> Option<usize> {
    key.split_once('/')?.1.parse().ok()
}
