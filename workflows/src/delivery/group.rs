//! A group fix: a run that triage has started, with nobody watching. Several issues can be its
//! members, and the workflow behind each is told what becomes of its issue.
//!
//! A member that comes late is added by extending the plan, so that the plan always covers all work.

use serde::{Deserialize, Serialize};
use tollgate_events::delivery::{DeliveryEvent as Event, Member, MemberUpdate};
use tollgate_events::forge::Issue;
use tollgate_events::run::{Person, Realm, Status};
use tollgate_events::{Digest, WorkflowId};

use super::{Activity, Command, Commands, Delivery, Gate, Stage, outline};
use crate::delivery::on_a_fresh_base;
use crate::triage::Triage;
use crate::{Context, Notification, Recipient, Refusal, Shown, Text, record, text};

const MAX_MEMBERS: usize = 20;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum GroupRequest {
    Join(Member),
    Leave(WorkflowId),
}

/// What a member's workflow hears. `turn` is that of its [`Member`].
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct FixUpdate {
    pub(crate) turn: u32,
    pub(crate) update: MemberUpdate,
}

#[derive(Debug, Serialize)]
pub(super) struct Group {
    pub(super) branch: String,
    pub(super) claim: String,
    /// The issue that the run was started for. It gives the title, also after it has left.
    pub(super) first: Issue,
    members: Vec<(Member, Progress)>,
    /// It stays set when the member that asked for it is gone.
    pub(super) needs_gate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Progress {
    Waiting,
    Planned,
    Published,
}

impl Group {
    pub(super) fn new(branch: String, claim: String, member: Member) -> Self {
        let (first, needs_gate) = (member.issue.clone(), member.needs_gate);
        Self { branch, claim, first, members: vec![(member, Progress::Planned)], needs_gate }
    }

    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::MemberJoined { member } => {
                self.members.push((member.clone(), Progress::Waiting))
            }
            Event::MembersTaken {} => {
                for (member, progress) in
                    self.members.iter_mut().filter(|it| it.1 == Progress::Waiting)
                {
                    self.needs_gate |= member.needs_gate;
                    *progress = Progress::Planned;
                }
            }
            Event::MemberUpdated { member, update } => {
                let Some(place) = self.place_of(*member) else { return };
                match update {
                    MemberUpdate::Opened { .. } => self.members[place].1 = Progress::Published,
                    _ => drop(self.members.remove(place)),
                }
            }
            _ => {}
        }
    }

    pub(super) fn notification_of(&self, event: &Event) -> Option<Notification> {
        let Event::MemberUpdated { member, update } = event else { return None };
        let (turn, update) = (self.members[self.place_of(*member)?].0.turn, update.clone());
        Some(Notification::new::<Triage>(Recipient::Workflow(*member), FixUpdate { turn, update }))
    }

    /// The members that the plan is for.
    pub(super) fn planned(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|it| it.1 != Progress::Waiting).map(|it| &it.0)
    }

    fn place_of(&self, run: WorkflowId) -> Option<usize> {
        self.members.iter().position(|it| it.0.run == run)
    }

    fn has(&self, progress: Progress) -> bool {
        self.members.iter().any(|it| it.1 == progress)
    }
}

impl Delivery {
    fn update_members(&self, update: impl Fn(Progress) -> Option<MemberUpdate>) -> Commands {
        let members = self.source.group().into_iter().flat_map(|group| &group.members);
        let event = |(member, progress): &(Member, Progress)| {
            Some(Event::MemberUpdated { member: member.run, update: update(*progress)? })
        };
        members.filter_map(event).map(Command::Record).collect()
    }

    /// Nobody would answer a question, and there is no pull request yet to carry one.
    pub(super) fn is_on_its_own(&self) -> bool {
        self.source.group().is_some() && self.pull.is_none()
    }

    fn is_unpublished(&self) -> bool {
        self.pull.is_none() && !matches!(self.stage, Stage::Opening)
    }

    pub(super) fn on_group_request(&self, request: GroupRequest) -> Result<Commands, Refusal> {
        let group = self.source.group().ok_or(Refusal::NoSuchWorkflow)?;
        Ok(match request {
            _ if self.is_over() => return Err(Refusal::Ended(Status::Completed)),
            GroupRequest::Join(_) if group.members.len() >= MAX_MEMBERS => {
                return Err(text!(group_full, limit = MAX_MEMBERS).into());
            }
            GroupRequest::Join(member) => record(Event::MemberJoined { member }),
            GroupRequest::Leave(member) => {
                match group.members[group.place_of(member).ok_or(Refusal::NoSuchWorkflow)?].1 {
                    Progress::Waiting => {
                        record(Event::MemberUpdated { member, update: MemberUpdate::Dropped })
                    }
                    // Its work cannot be taken out of the others', so they start anew.
                    _ if self.is_unpublished() => vec![Command::Cancel(Person::system())],
                    _ => vec![Command::Tell(text!(group_left_too_late))],
                }
            }
        })
    }

    /// What a group fix does by itself, where another run would read its issue or wait for a person.
    pub(super) fn proceed_as_group(&self, context: &Context) -> Option<Commands> {
        let group = self.source.group()?;
        Some(match (&self.stage, &self.pull) {
            (Stage::Reading, _) => record(Event::IssueRead { issue: group.first.clone() }),
            // A person may merge as soon as the work is on the forge, before the round has ended.
            (Stage::SettingStatus { .. } | Stage::Following, Some(pull))
                if group.has(Progress::Planned) =>
            {
                let update =
                    MemberUpdate::Opened { pull: pull.at.clone(), unmet: self.shortfall(context) };
                self.update_members(|it| (it == Progress::Planned).then(|| update.clone()))
            }
            (Stage::Confirming | Stage::Following, _) if group.has(Progress::Waiting) => {
                vec![Command::Withdraw(Gate::Plan), Command::Record(Event::MembersTaken {})]
            }
            (Stage::Confirming, _) if !group.needs_gate => on_a_fresh_base(Event::PlanAllowed {
                digest: Digest::of(&self.plan.shown(context.language())),
            }),
            _ => return None,
        })
    }

    /// In a group fix, nobody is asked when this work is given up.
    pub(super) fn fails_group<'a>(&'a self, activity: Activity<'a>) -> Activity<'a> {
        activity.on_failure(|it, context| self.fail_members(it.failure.message, context))
    }

    /// The members that were being worked on fail. With nothing published, so does the run. `None` if
    /// a person has to be asked.
    pub(super) fn fail_members(&self, problem: Text, context: &Context) -> Option<Commands> {
        let failed =
            MemberUpdate::Failed { step: outline::summary(self).step, problem: problem.clone() };
        let mut commands = self.update_members(|progress| match progress {
            Progress::Planned => Some(failed.clone()),
            Progress::Waiting if self.pull.is_none() => Some(MemberUpdate::Dropped),
            _ => None,
        });
        commands.push(Command::Record(match self.is_on_its_own() {
            true => Event::GaveUp { problem },
            false if commands.is_empty() || self.approved_plan(context).is_none() => return None,
            false => Event::RoundEnded { at: context.now },
        }));
        Some(commands)
    }

    /// Each member's workflow hands the agent's question to a person, and the run ends.
    pub(super) fn hand_question_over(&self, question: String) -> Commands {
        let mut commands = self.update_members(|progress| {
            Some(match progress {
                Progress::Planned => MemberUpdate::Asked { question: question.clone() },
                Progress::Waiting | Progress::Published => MemberUpdate::Dropped,
            })
        });
        commands.push(Command::Record(Event::GaveUp { problem: text!(group_has_question) }));
        commands
    }

    pub(super) fn end_members(&self, merged: bool, is_whole: bool) -> Commands {
        self.update_members(|progress| match progress {
            Progress::Published => Some(MemberUpdate::Ended { merged, is_whole }),
            Progress::Waiting | Progress::Planned => Some(MemberUpdate::Dropped),
        })
    }

    pub(super) fn cancel_members(&self, by: &Person) -> Commands {
        let can_start_anew = by.realm == Realm::System && self.is_unpublished();
        self.update_members(|_| {
            Some(if can_start_anew { MemberUpdate::Dropped } else { MemberUpdate::Cancelled })
        })
    }
}
