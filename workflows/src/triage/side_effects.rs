//! What a run writes to the issue and the tracker, one thing after another, and the ways it ends.

use tollgate_events::triage::{SideEffect, TriageEvent as Event};

use super::policy::is_same_label;
use super::{Activity, Command, Commands, Stage, Triage, Work, case};
use crate::delivery::{Delivery, GroupRequest, short_title};
use crate::effect::{
    AddTodo, Call, CloseIssue, Comment, CompleteTodo, Label, RemoveWorktree, SendOnce, TodoRef,
    Topic,
};
use crate::markdown::inert_line;
use crate::{Context, Input, Target, Text, Workflow, record, text};

pub(super) fn queue(effects: impl IntoIterator<Item = SideEffect>) -> Command {
    Command::Record(Event::SideEffectsQueued { effects: effects.into_iter().collect() })
}

/// The run ends once its side effects are done.
pub(super) fn conclude(outcome: Text) -> Command {
    Command::Record(Event::Concluded { outcome })
}

impl Triage {
    pub(super) fn next_side_effect(&self) -> Option<Work> {
        let place = self.side_effects_done;
        Some(match self.side_effects.get(place)? {
            SideEffect::Comment(_) => Work::Comment { place },
            SideEffect::Todo { .. } | SideEffect::TickOff { .. } => Work::Track { place },
            SideEffect::Label { .. } => Work::Label { place },
            SideEffect::CloseIssue => Work::CloseIssue { place },
            SideEffect::RemoveWorktree => Work::RemoveWorktree { place },
            SideEffect::LeaveFix => Work::LeaveFix { place },
        })
    }

    pub(super) fn side_effect(&self, place: usize) -> Option<Activity<'_>> {
        let (repo, number) = (|| self.repo.clone(), self.number());
        let todo = move |project: &String| TodoRef {
            project: project.clone(),
            repo: repo(),
            issue: self.case.issue.at.clone(),
        };
        let effect = self.side_effects.get(place)?;
        let activity = match effect {
            SideEffect::Comment(body) => self.just_call(place, move |context| Comment {
                repo: repo(),
                on: Topic::Issue(number),
                body: context.language().markdown(body),
            }),
            SideEffect::Label { add, remove } => {
                self.just_call(place, |context| self.label_call(add, remove, context))
            }
            SideEffect::Todo { project, note } => self.just_call(place, move |context| {
                let title = short_title(&self.case.issue.title);
                AddTodo { todo: todo(project), title, note: context.language().plain(note) }
            }),
            SideEffect::TickOff { project } => {
                self.just_call(place, move |_| CompleteTodo { todo: todo(project) })
            }
            SideEffect::CloseIssue => {
                self.just_call(place, move |_| CloseIssue { repo: repo(), number })
            }
            SideEffect::RemoveWorktree => {
                self.just_call(place, |context| RemoveWorktree { worktree: self.worktree(context) })
            }
            SideEffect::LeaveFix => self.leave_fix(place),
        };
        Some(activity.on_failure(move |it, context| {
            let notice = notice_of_failure(effect, context)?.and(it.failure.message);
            Some(vec![Command::Record(Event::SideEffectDone {}), Command::Tell(notice)])
        }))
    }

    /// One that a Cancel has dropped can still end, which changes nothing.
    fn just_call<'a, C: Call>(
        &'a self,
        place: usize,
        call: impl FnOnce(&Context) -> C + 'a,
    ) -> Activity<'a> {
        let done = (place == self.side_effects_done).then_some(Event::SideEffectDone {});
        Activity::new(
            |context| Some(call(context)),
            |_, _| Ok(done.map(record).unwrap_or_default()),
        )
    }

    fn label_call(&self, add: &[String], remove: &[String], context: &Context) -> Label {
        // A label such as `ai::done` must not replace a stop label that a person has set.
        let settings = self.settings(context);
        let may_replace = context.policy.forge_of(&self.repo).labels_replace_each_other
            && add.iter().any(|label| !settings.is_stop_label(label));
        let stays = |label: &&String| may_replace && !remove.contains(label);
        let unless = settings.stop_labels().into_iter().filter(stays).cloned().collect();
        let (repo, on) = (self.repo.clone(), Topic::Issue(self.number()));
        Label { repo, on, add: add.into(), remove: remove.into(), unless }
    }

    fn leave_fix(&self, place: usize) -> Activity<'_> {
        Activity::new(
            move |context| {
                let request = GroupRequest::Leave(context.id);
                Some(self.to_fix(Work::LeaveFix { place }, request, context))
            },
            |has_fix, _| {
                let mut commands: Commands = record(Event::SideEffectDone {});
                // No fix knows of this run, so no update will come.
                if let (false, Stage::Fixing, Some(outcome)) =
                    (has_fix, &self.stage, &self.fix.leaving)
                {
                    commands.extend(self.dismiss_own_fix());
                    commands.push(conclude(outcome.clone()));
                }
                Ok(commands)
            },
        )
    }

    /// A request to the delivery that fixes this issue's group, if there is one.
    pub(super) fn to_fix(&self, work: Work, request: GroupRequest, context: &Context) -> SendOnce {
        SendOnce {
            to: Target::HolderOf(case::fix_claim(&self.repo, &self.case)),
            idempotency_key: format!("{}/{work}", context.id),
            input: Input::message::<Delivery>(request),
        }
    }

    /// Makes `label` the only one of ours that says where the run stands. A stop label is a person's
    /// to take off.
    pub(super) fn relabel(&self, label: Option<&String>, context: &Context) -> SideEffect {
        let settings = self.settings(context);
        let others = settings.names.all().into_iter().filter(|it| Some(*it) != label);
        let remove = others.filter(|it| !settings.is_stop_label(it)).cloned().collect();
        SideEffect::Label { add: Vec::from_iter(label.cloned()), remove }
    }

    /// A stop label that is still there has been lifted by a member's reopening.
    pub(super) fn mark_in_progress(&self, context: &Context) -> SideEffect {
        let names = self.settings(context).names;
        let has =
            |label: &&String| self.case.issue.labels.iter().any(|it| is_same_label(it, label));
        let remove = names.all().into_iter().filter(has).filter(|it| **it != names.in_progress);
        SideEffect::Label {
            remove: remove.cloned().collect(),
            add: vec![names.in_progress.clone()],
        }
    }

    /// The comment, the stop label and the tracker's item.
    pub(super) fn call_a_person(&self, comment: Text, note: Text, context: &Context) -> Command {
        let settings = self.settings(context);
        let label = self.relabel(Some(&settings.names.needs_human), context);
        let todo = settings.project.map(|project| SideEffect::Todo { project, note });
        queue([SideEffect::Comment(comment), label].into_iter().chain(todo))
    }

    /// Nobody is watching, so the run fails when this work is given up.
    pub(super) fn ends_on_failure<'a>(&'a self, activity: Activity<'a>) -> Activity<'a> {
        activity.on_failure(|it, context| {
            Some(self.fail(self.summary().step, it.failure.message, context))
        })
    }

    /// The cause can name paths and hosts, so it goes to the team and not to the issue.
    pub(super) fn fail(&self, step: Text, problem: Text, context: &Context) -> Commands {
        let (failed, issue) = (self.settings(context).names.failed, &self.case.issue.at);
        let mut commands = vec![queue(self.has_worktree.then_some(SideEffect::RemoveWorktree))];
        if self.is_live() {
            let comment = text!(
                triage_failed_comment,
                step = Text::Markdown(inert_line(&context.language().plain(&step), 100)),
                command = Text::code(format!("tollgate replay {}", context.id)),
                label = Text::code(&failed),
            );
            let issue = Text::link(format!("#{}", issue.number), &issue.url);
            commands.extend([
                queue([SideEffect::Comment(comment), self.relabel(Some(&failed), context)]),
                Command::Tell(text!(triage_failed, issue, step = &step, problem = &problem)),
            ]);
        }
        commands.push(conclude(text!(triage_outcome_failed, step, problem)));
        commands
    }

    pub(super) fn undo_after_cancel(&self, context: &Context) -> Commands {
        let needs_human = self.settings(context).names.needs_human;
        let effects = [
            (self.is_being_fixed() || matches!(self.stage, Stage::Seeking))
                .then_some(SideEffect::LeaveFix),
            self.has_worktree.then_some(SideEffect::RemoveWorktree),
            self.is_live().then(|| self.relabel(Some(&needs_human), context)),
        ];
        vec![Command::Record(Event::SideEffectsDropped {}), queue(effects.into_iter().flatten())]
    }
}

/// `None` for the comments and labels that people go by, which wait for a Retry.
fn notice_of_failure(effect: &SideEffect, context: &Context) -> Option<Text> {
    match effect {
        SideEffect::RemoveWorktree => Some(text!(triage_worktree_stays)),
        SideEffect::CloseIssue => Some(text!(triage_close_by_hand)),
        SideEffect::Todo { .. } => Some(text!(triage_todo_by_hand)),
        SideEffect::TickOff { .. } => Some(text!(triage_tick_off_by_hand)),
        SideEffect::Comment(_) | SideEffect::Label { .. } | SideEffect::LeaveFix => {
            context.cancelled.then(|| text!(triage_issue_not_updated))
        }
    }
}
