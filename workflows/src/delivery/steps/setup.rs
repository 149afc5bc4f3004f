//! Finding out how the repository builds, and installing its dependencies before anything is spent.

use itertools::{Itertools, chain};
use tollgate_events::delivery::DeliveryEvent as Event;
use tollgate_events::run::{Choice, Deciders, Question};

use super::checks::{RECHECK, shown_output};
use crate::delivery::{Activity, Command, Commands, Delivery, Gate, WorkPolicy};
use crate::effect::{BuildCommands, DetectCommands, RemoveWorktree, SetUp, SetupFailure};
use crate::markdown::{one_line, visible};
use crate::{Answer, Context, Text, record, text};

/// For an issue that is about the broken set-up itself.
pub(crate) const PLAN_ANYWAY: &str = "plan_anyway";

impl Delivery {
    /// The repository's settings. Detected commands count only while the config has none.
    pub(in crate::delivery) fn work(&self, context: &Context) -> WorkPolicy {
        let work = context.policy.of(&self.repo).work.clone();
        match self.detected.clone().filter(|_| !work.has_commands) {
            Some(BuildCommands { setup, checks }) => WorkPolicy { setup, checks, ..work },
            None => work,
        }
    }

    /// A group fix detects nothing, since nobody may see its plan and the commands beside it.
    pub(super) fn first_setup_step(&self, context: &Context) -> Option<Event> {
        let work = self.work(context);
        if !work.has_commands && !work.risk.allow_unchecked && self.source.group().is_none() {
            return Some(Event::DetectionOrdered {});
        }
        (!work.setup.is_empty() || work.has_services).then_some(Event::SetupOrdered {})
    }

    pub(in crate::delivery) fn detect_commands(&self) -> Activity<'_> {
        Activity::new(
            |context| Some(DetectCommands { worktree: self.worktree(context) }),
            |BuildCommands { setup, checks }, context| {
                let has_work = !setup.is_empty() || self.work(context).has_services;
                let next = has_work.then_some(Event::SetupOrdered {});
                let events = chain!([Event::CommandsDetected { setup, checks }], next);
                Ok(events.map(Command::Record).collect())
            },
        )
    }

    /// For the plan's card, so that whoever approves the plan has seen what will run.
    pub(super) fn detected_remark(&self, context: &Context) -> Option<Text> {
        let is_used = !context.policy.of(&self.repo).work.has_commands;
        let BuildCommands { setup, checks } = self.detected.as_ref().filter(|_| is_used)?;
        if setup.is_empty() && checks.is_empty() {
            return Some(text!(plan_no_commands));
        }
        let listed = |commands: &[String]| Text::Block(visible(&commands.iter().join("\n")));
        let parts = [(text!(plan_detected_setup), setup), (text!(plan_detected_checks), checks)];
        let parts = parts.into_iter().filter(|(_, commands)| !commands.is_empty());
        let parts = parts.flat_map(|(heading, commands)| [heading, listed(commands)]);
        Some(Text::paragraphs(chain!([text!(plan_detected)], parts)))
    }

    pub(in crate::delivery) fn set_up(&self) -> Activity<'_> {
        Activity::new(
            |context| {
                Some(SetUp { worktree: self.worktree(context), language: context.language() })
            },
            |failure, context| {
                Ok(match failure {
                    None => record(Event::SetupEnded { passed: true }),
                    Some(failure) => self.on_setup_failure(&failure, context),
                })
            },
        )
    }

    fn on_setup_failure(&self, failure: &SetupFailure, context: &Context) -> Commands {
        let command = one_line(&failure.result.command);
        let headline = text!(setup_fails, command = Text::code(&command)).and(failure.cure());
        if self.is_on_its_own() {
            return self.fail_members(headline, context).unwrap_or_default();
        }
        let details = Text::paragraphs([headline, shown_output(&failure.result)]);
        let choices = vec![
            Choice::plain(RECHECK, text!(setup_recheck)),
            Choice::plain(PLAN_ANYWAY, text!(setup_plan_anyway)),
        ];
        let subject = context.language().markdown(&details);
        let question = Question {
            remarks: vec![text!(setup_nothing_spent)],
            ..Question::new(text!(setup_title), subject, choices, Deciders::OnlyApprovers)
        };
        vec![Command::Record(Event::SetupFailed { command }), Command::Ask(Gate::Setup, question)]
    }

    pub(in crate::delivery) fn drop_worktree(&self) -> Activity<'_> {
        Activity::new(
            |context| Some(RemoveWorktree { worktree: self.worktree(context) }),
            |_, _| Ok(record(Event::WorktreeDropped {})),
        )
    }
}

pub(in crate::delivery) fn on_answer(answer: &Answer) -> Commands {
    record(match answer.choice == PLAN_ANYWAY {
        true => Event::SetupEnded { passed: false },
        false => Event::SetupRestarted {},
    })
}
