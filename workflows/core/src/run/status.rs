//! The status card, and the line under the thread: how a workflow stands, and what its agent is doing.

use std::time::Duration;

use itertools::chain;
use tollgate_events::run::{Choice, Place, RunEvent, Status};
use tollgate_text::{Text, duration, text};

use super::cards::join_footer;
use super::gates::{CANCEL, Gate, GateState};
use super::outbox::{is_edit, is_status};
use super::turn::Turn;
use super::work::Work;
use super::{Ending, Live, Shared};
use crate::card::{Button, Buttons, Card, EXACT_PLACES};
use crate::effect::ShowStatus;
use crate::live::LiveProgress;
use crate::run::audience::Audience;
use crate::{CorePolicy, Summary, Ticket, Workflow, spent_text};

impl<W: Workflow> Live<W> {
    pub(super) fn status_card(&self, audience: Audience, policy: &W::Policy) -> Card {
        let (shared, language) = (&self.shared, self.shared.language(policy));
        let choice = match shared.ending {
            None => W::IS_LONG_RUNNING.then(|| Choice::plain(CANCEL, text!(choice_cancel))),
            Some(Ending::Completed { .. }) => self
                .workflow
                .follow_up(shared.id, shared.origin.clone(), policy)
                .map(|(choice, _)| choice),
            Some(Ending::Cancelled { .. }) => None,
        };
        let repo = shared.origin.repo.as_ref().map(|it| Text::from(&it.name));
        let meters = self.meters().into_iter().filter(|_| audience == Audience::Team);
        let footer = chain!(repo, meters, [text!(status_requested_by)]);
        let is_cancelled = matches!(shared.ending, Some(Ending::Cancelled { .. }));
        let body = Text::paragraphs(chain!(
            [self.status_line()],
            (!is_cancelled).then(|| self.workflow.summary().details),
            shared.ending.is_none().then(|| shared.work_in_hand()),
        ));
        Card {
            title: Some(language.plain(&shared.title)),
            footer: Some(join_footer(footer, language)),
            mention: Some(shared.origin.person.clone()),
            buttons: choice.map(|choice| Buttons {
                ticket: Ticket::of_status(shared.id),
                choices: vec![Button::new(choice, language)],
                picks: Vec::new(),
            }),
            ..Card::of_markdown(language.markdown(&audience.text(body)), language)
        }
    }

    fn status_line(&self) -> Text {
        let shared = &self.shared;
        match &shared.ending {
            Some(_) if shared.status == Status::Running => return text!(status_stopping),
            Some(Ending::Completed { outcome, link: Some(url) }) => {
                return Text::link(outcome, url);
            }
            Some(Ending::Completed { outcome, link: None }) => return outcome.clone(),
            Some(Ending::Cancelled { by }) => return text!(run_cancelled_by, name = &by.name),
            None => {}
        }
        let failed = shared.gates.standing().find(|gate| gate.is_failure());
        let has_own_thread = shared.is_in_a_channel() && shared.outbox.host_thread().is_none();
        if let Some(gate) = failed.or(shared.gates.standing().next()) {
            let question = &gate.question.title;
            return match gate.state {
                _ if shared.gates.standing().any(Gate::is_about_a_message) => {
                    text!(status_unposted)
                }
                GateState::Expired => text!(status_expired, question),
                _ if failed.is_some() && has_own_thread => text!(status_failed_in_thread, question),
                _ if failed.is_some() => text!(status_failed, question),
                _ if has_own_thread => text!(status_waiting_in_thread, question),
                _ => text!(status_waiting, question),
            };
        }
        let Summary { step, doing, waiting, .. } = self.workflow.summary();
        let step = doing.unwrap_or(step);
        waiting.unwrap_or_else(|| match shared.place_in_line() {
            Some(place @ ..=EXACT_PLACES) => text!(status_in_line, place, step),
            Some(place) => text!(status_in_long_line, place, step),
            None => text!(status_working, step),
        })
    }

    /// The time and the spend of a workflow that works for long.
    pub(super) fn meters(&self) -> Vec<Text> {
        let shared = &self.shared;
        let time = match shared.updated_at.since(shared.started_at).as_secs() / 60 {
            0 => text!(unit_minutes, count = 0u64),
            minutes => duration(Duration::from_mins(minutes)),
        };
        let spent = spent_text(shared.spent_elsewhere + shared.spend.spent);
        if W::IS_LONG_RUNNING { vec![time, spent] } else { Vec::new() }
    }

    pub(super) fn thread_status(&self, policy: &dyn CorePolicy) -> Option<ShowStatus> {
        let shared = &self.shared;
        let thread = shared
            .outbox
            .thread()
            .filter(|_| shared.ending.is_none() && shared.is_in_a_channel())?;
        let doing = shared.live().and_then(LiveProgress::doing_text);
        let text = shared.language(policy).plain(&doing.or_else(|| self.workflow.thread_status())?);
        Some(ShowStatus { thread: thread.clone(), text })
    }
}

impl Shared {
    pub(super) fn place_in_line(&self) -> Option<u32> {
        self.work.values().find_map(|work| work.place_in_line)
    }

    /// Only there is an agent followed step by step. A forge allows too few edits for that.
    fn is_in_a_channel(&self) -> bool {
        matches!(self.origin.place, Place::Chat { .. })
    }

    /// Of several agents at work, the first.
    pub(super) fn live(&self) -> Option<&LiveProgress> {
        self.work.values().find_map(|work| work.live.progress.as_ref())
    }

    pub(super) fn is_card_behind(&self) -> bool {
        self.lacks_live_progress()
            || self.outbox.status_edit().is_some_and(|key| self.may_wait(&key))
    }

    fn lacks_live_progress(&self) -> bool {
        self.is_in_a_channel()
            && self.outbox.has_status_card()
            && self.work.values().any(|work| work.live.is_card_behind)
    }

    /// Nobody has to act on an edit that only says how far the work has got.
    pub(super) fn may_wait(&self, key: &str) -> bool {
        is_status(key)
            && is_edit(key)
            && self.status == Status::Running
            && !self.work.contains_key(key)
    }

    fn work_in_hand(&self) -> Text {
        let live = self.live().filter(|_| self.is_in_a_channel());
        let count = self.discussion().waiting().count();
        Text::paragraphs([
            self.news.clone(),
            live.map(LiveProgress::checklist_text),
            live.and_then(LiveProgress::doing_text),
            live.and_then(LiveProgress::files_text),
            (count > 0).then(|| match self.gates.standing().next() {
                Some(_) => text!(status_messages_kept, count),
                None => text!(status_messages, count),
            }),
        ])
    }
}

impl<W: Workflow> Turn<'_, W> {
    /// With `None`, only the spend has changed.
    pub(super) fn show_live(&mut self, key: &str, live: Option<LiveProgress>) {
        if let Some(Work { live: shown, .. }) = self.live.shared.work.get_mut(key) {
            shown.progress = live.or(shown.progress.take());
            shown.is_card_behind = shown.progress.is_some();
        }
    }

    /// It is the card's turn, however busy the chat is.
    pub(super) fn refresh_status(&mut self) {
        self.is_chat_busy = false;
        let shared = &mut self.live.shared;
        if shared.lacks_live_progress() {
            shared.work.values_mut().for_each(|work| work.live.is_card_behind = false);
            self.emit(RunEvent::StatusRefreshed {});
        }
    }
}
