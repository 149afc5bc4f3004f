//! Reading the issue again, before a ruling is acted on and during its fix: people can overtake both.

use tollgate_events::triage::{SideEffect, TriageEvent as Event};

use super::fixing::named;
use super::side_effects::{conclude, queue};
use super::{Activity, Command, Commands, Stage, Triage};
use crate::effect::{IssueHistory, ReadHistory, Role};
use crate::{Context, Text, record, text};

impl Triage {
    /// If the forge cannot be read, it could not be told either, so a person is asked. But a fix goes
    /// on, and a later look is the retry.
    pub(super) fn look(&self) -> Activity<'_> {
        self.read_again(true).on_failure(|_, context| {
            let looked = Event::Looked { revision: self.case.revision.clone(), at: context.now };
            let commands =
                [Command::Record(looked)].into_iter().chain(self.end_if_not_taken(context));
            self.is_being_fixed().then(|| commands.collect())
        })
    }

    /// The poll while a fix is under way.
    pub(super) fn watch(&self) -> Activity<'_> {
        self.read_again(false).on_failure(|_, _| Some(Vec::new()))
    }

    fn read_again(&self, is_due: bool) -> Activity<'_> {
        Activity::new(
            |context| {
                let filter = self.settings(context).history_filter();
                Some(ReadHistory { repo: self.repo.clone(), number: self.number(), filter })
            },
            move |history, context| {
                let revision = self.revision_in(history.as_ref(), context);
                let is_revised = revision != self.case.revision;
                let next = self.after_look(history.as_ref(), is_revised, context);
                let is_news = is_due || is_revised || !next.is_empty();
                let looked = is_news.then_some(Event::Looked { revision, at: context.now });
                Ok(looked.map(Command::Record).into_iter().chain(next).collect())
            },
        )
        .fails_in_outage()
    }

    /// Once its own request is gone, the latest may be an old one, which gets no further run.
    fn revision_in(&self, history: Option<&IssueHistory>, context: &Context) -> String {
        let settings = self.settings(context);
        history
            .filter(|it| self.fix.pull.is_some() || settings.still_has(it, &self.case.revision))
            .map_or(self.case.revision.clone(), |history| settings.revision(history))
    }

    /// `history` is `None` if the issue is gone.
    fn after_look(
        &self,
        history: Option<&IssueHistory>,
        is_revised: bool,
        context: &Context,
    ) -> Commands {
        let settings = self.settings(context);
        if let Some(pull) = &self.fix.pull {
            return match (history, &self.stage) {
                (None, _) => record(Event::Concluded { outcome: text!(triage_outcome_gone) }),
                _ if self.fix.leaving.is_some() => self.end_if_not_taken(context),
                _ if !is_revised => Vec::new(),
                (_, Stage::Landing { .. }) => record(Event::LeftToAPerson {}),
                (_, Stage::Following) => {
                    let label = Text::code(&settings.names.needs_human);
                    let news = text!(triage_pull_outdated, pull = named(pull), label);
                    let handed_over = self.hand_over(text!(triage_issue_changed), news, context);
                    vec![handed_over, Command::Record(Event::LeftToAPerson {})]
                }
                // No other stage has a pull request and still reads the issue.
                _ => Vec::new(),
            };
        }
        let outcome = match history {
            _ if self.fix.leaving.is_some() => return Vec::new(),
            None => text!(triage_outcome_gone),
            Some(history) if !history.issue.open => text!(triage_outcome_closed),
            Some(history) if history.author != Role::Member => text!(triage_outcome_no_access),
            Some(history) if settings.is_stopped(history) => text!(triage_outcome_stopped),
            Some(_) if is_revised => text!(triage_outcome_replaced),
            Some(_) => return Vec::new(),
        };
        let unlabelled = queue(history.map(|_| self.relabel(None, context)));
        match self.stage {
            Stage::Fixing => {
                let leaving = Command::Record(Event::Leaving { outcome });
                vec![unlabelled, leaving, queue([SideEffect::LeaveFix])]
            }
            Stage::Admitted
            | Stage::Reading
            | Stage::Judging { .. }
            | Stage::Citing
            | Stage::Ruled
            | Stage::CheckingCi
            | Stage::Seeking => vec![unlabelled, conclude(outcome)],
            // These have a pull request, or no longer read the issue.
            Stage::Following | Stage::Landing { .. } | Stage::Ending { .. } => Vec::new(),
        }
    }
}
