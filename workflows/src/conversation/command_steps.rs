//! The commands that take some work. They do not wait for a turn, or for each other.

use itertools::chain;
use tollgate_events::conversation::{
    CommandStep, ConversationEvent as Event, Mention, Purpose, Release,
};
use tollgate_events::forge::Repo;
use tollgate_events::run::Status;

use super::{Activity, Command, Commands, Conversation, Work};
use crate::card::View;
use crate::effect::{FindTag, List, Listed, Query, SendInput, SendOnce, State, ViewGroup};
use crate::markdown::clip;
use crate::{
    Caller, ChatMessage, Context, CorePolicy, Input, Target, Text, delivery, errand, guest_address,
    text,
};

const MAX_MERGED: usize = 200;

impl Conversation {
    pub(super) fn command_step(&self, number: u32) -> Option<Activity<'_>> {
        let (mention, step) = self.command_steps.get(&number)?;
        let by = || Caller { person: mention.by.clone(), groups: mention.groups.clone() };
        let activity = match step {
            CommandStep::ListWorkflows(purpose) => Activity::new(
                move |context| {
                    let thread = context.thread?;
                    Some(match purpose {
                        Purpose::Schedules | Purpose::Unschedule(_) => {
                            ViewGroup { group: errand::schedules_of(&thread.channel), also: None }
                        }
                        Purpose::Status | Purpose::Cancel | Purpose::Amend(_) => {
                            ViewGroup { group: errand::errands_of(thread), also: mention.host }
                        }
                    })
                },
                |families, context| Ok(self.on_listed(purpose, mention, &families, context)),
            ),
            CommandStep::Cancel { workflow, title } => Activity::new(
                move |_| Some(SendInput { to: *workflow, input: Box::new(Input::Cancel(by())) }),
                move |(), _| Ok(tell(text!(command_cancelled, title))),
            ),
            CommandStep::Amend { errand, text } => Activity::new(
                move |context| {
                    let (id, has_files) = (Some(mention.message.clone()), true);
                    let message =
                        ChatMessage { id, has_files, ..ChatMessage::direct(by(), text.clone()) };
                    Some(SendOnce {
                        to: Target::Addressee(guest_address(*errand)),
                        idempotency_key: format!("{}/{}", context.id, Work::CommandStep { number }),
                        input: Box::new(Input::Wrote(message)),
                    })
                },
                |was_taken, _| {
                    Ok(if was_taken { Vec::new() } else { tell(text!(command_nothing_to_amend)) })
                },
            ),
            CommandStep::FindTag(repo) => Activity::new(
                |_| Some(FindTag { repo: repo.clone() }),
                |release, _| {
                    let next = CommandStep::ListMerged { repo: repo.clone(), release };
                    Ok(vec![queue(mention, next)])
                },
            ),
            CommandStep::ListMerged { repo, release } => Activity::new(
                |_| {
                    let (state, since) = (Some(State::Merged), release.tag.as_ref().map(|it| it.1));
                    let query =
                        Query { pulls: true, state, labels: Vec::new(), since, limit: MAX_MERGED };
                    Some(List { repo: repo.clone(), query })
                },
                |listed, _| Ok(tell(changelog(repo, release, listed))),
            ),
        };
        let activity = activity.on_failure(move |it, _| {
            Some(tell(match step {
                CommandStep::Cancel { title, .. } => {
                    text!(command_not_cancelled, title, cause = it.failure.message)
                }
                _ => text!(command_failed, cause = it.failure.message),
            }))
        });
        Some(activity.map(move |next, _| {
            [Command::Record(Event::CommandStepDone { number })].into_iter().chain(next).collect()
        }))
    }

    /// Each family is a workflow and then its children.
    fn on_listed(
        &self,
        purpose: &Purpose,
        mention: &Mention,
        families: &[Vec<View>],
        context: &Context,
    ) -> Commands {
        let open = families.iter().filter_map(|family| family.first().zip(family.last()));
        let open = Vec::from_iter(open.filter(|(head, _)| !head.has_ended()));
        let cancel = |view: &View| {
            queue(mention, CommandStep::Cancel { workflow: view.id, title: view.title.clone() })
        };
        match purpose {
            Purpose::Status => {
                let count = self.queue.len() + self.turn.iter().count();
                let answering = (count > 0).then(|| text!(command_answering, count));
                let lines = chain!(answering, open.iter().map(|(head, last)| state_of(head, last)));
                tell(match Text::bullets(lines) {
                    none if none.is_empty() => text!(command_nothing_runs),
                    all => Text::paragraphs([text!(command_status), all]),
                })
            }
            Purpose::Cancel if open.is_empty() => tell(text!(command_nothing_runs)),
            Purpose::Cancel => open.iter().map(|(head, _)| cancel(head)).collect(),
            Purpose::Schedules if open.is_empty() => tell(text!(command_no_schedules)),
            Purpose::Schedules => {
                let lines = open.iter().map(|(it, _)| {
                    let label = Text::link(&it.title, it.thread_link.clone().unwrap_or_default());
                    Text::code(errand::short_id(it.id)).and(text!(labelled, label, text = &it.step))
                });
                tell(Text::paragraphs([text!(command_schedules), Text::bullets(lines)]))
            }
            Purpose::Unschedule(id) => {
                match open.iter().find(|(head, _)| errand::short_id(head.id) == *id) {
                    Some((head, _)) => vec![cancel(head)],
                    None => tell(text!(command_no_such_schedule, id = clip(id, 40))),
                }
            }
            Purpose::Amend(text) => {
                let latest =
                    open.iter().rfind(|(head, last)| head.id != last.id && last.has_discussion);
                match latest.and_then(|(head, last)| Some((head.id, head.repo.as_ref()?, last))) {
                    // A draft takes its requester's words too, and checks that itself.
                    Some((errand, repo, guest))
                        if guest.kind != delivery::KIND
                            || context.policy.is_approver(repo, &mention.by, &mention.groups) =>
                    {
                        vec![queue(mention, CommandStep::Amend { errand, text: text.clone() })]
                    }
                    Some(_) => tell(text!(command_only_approver)),
                    None => tell(text!(command_nothing_to_amend)),
                }
            }
        }
    }
}

fn tell(notice: Text) -> Commands {
    vec![Command::Tell(notice)]
}

pub(super) fn queue(mention: &Mention, step: CommandStep) -> Command {
    Command::Record(Event::CommandStepQueued { mention: mention.clone(), step })
}

fn state_of(View { title, .. }: &View, View { status, step, .. }: &View) -> Text {
    match status {
        Status::Waiting => text!(command_is_waiting, title, step),
        Status::Failed => text!(command_has_failed, title, step),
        Status::Running | Status::Completed | Status::Cancelled => {
            text!(command_is_working, title, step)
        }
    }
}

/// Git says what came after the tag. The time only narrows the forge's list.
fn changelog(repo: &Repo, release: &Release, listed: Vec<Listed>) -> Text {
    let more = (listed.len() >= MAX_MERGED).then(|| text!(changelog_cut, limit = MAX_MERGED));
    let is_new = |pull: &Listed| match &pull.merge_commit {
        Some(commit) => release.commits.contains(commit),
        None => pull.base.as_ref() == Some(&release.branch),
    };
    let line = |it: Listed| {
        Text::link(format!("#{}", it.number), it.url).and(format!("{} ({})", it.title, it.author))
    };
    let lines = Text::bullets(listed.into_iter().filter(is_new).map(line));
    let (repo, branch) = (&repo.name, &release.branch);
    let place = match &release.tag {
        Some((tag, _)) => text!(changelog_since_tag, branch, repo, tag),
        None => text!(changelog_without_tag, branch, repo),
    };
    let heading = match lines.is_empty() {
        true => text!(changelog_empty, place),
        false => text!(changelog_heading, place),
    };
    Text::paragraphs([Some(heading), Some(lines), more])
}
