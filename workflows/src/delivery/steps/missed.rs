//! A pull request can end while a change to it is still asked for, under way, or just being pushed.

use itertools::{Itertools, chain};
use tollgate_events::delivery::PullReply;
use tollgate_events::discussion::Venue;
use tollgate_events::run::Place;

use crate::delivery::evolve::MESSAGES;
use crate::delivery::round::Cause;
use crate::delivery::state::{Phase, Stage};
use crate::delivery::{Command, Commands, Delivery, Event, named};
use crate::effect::{Concern, PullState, State};
use crate::markdown::{clip, fenced, one_line};
use crate::{Context, Text, text};

const MAX_TASK_CHARS: usize = 60_000;

impl Delivery {
    /// Says in the thread and on the pull request that it lacks that change, if there is one.
    pub(super) fn report_missed(&self, state: &PullState, context: &Context) -> Commands {
        let asked = self.asked_and_not_done(state, context);
        if asked.is_empty() {
            return Vec::new();
        }
        let pull = named(&state.pull);
        if state.state != State::Merged {
            return vec![Command::Tell(text!(missed_by_closing, pull))];
        }
        let task = format!(
            "The pull request #{} has been merged before the following was done. Do it now, on top of what was merged.\n\n{}",
            state.pull.number,
            clip(&asked.join("\n\n"), MAX_TASK_CHARS)
        );
        let offer = match context.origin.place {
            Place::Chat { .. } => Some(text!(missed_offer_in_chat)),
            Place::Issue { .. } => Some(text!(missed_offer_on_issue)),
            // It makes the offer itself, once the run has ended.
            Place::Terminal => None,
        };
        // Nobody has read such words, and they may be only thanks.
        let remarks = self.new_concerns(state).into_iter().filter_map(Concern::remark);
        let mentions = Vec::from_iter(remarks.filter(|it| it.is_addressed).map(|it| &it.by.name));
        let (on_pull, in_thread) = if mentions.len() == asked.len() {
            let text =
                text!(missed_remark, pull, names = Text::commas(mentions.into_iter().unique()));
            (text.clone(), text)
        } else {
            (text!(missed_on_pull), text!(missed_by_merging, pull))
        };
        let reply = PullReply { thread: None, text: on_pull };
        vec![
            Command::Record(Event::ChangeMissed { task }),
            Command::Record(Event::RepliesOrdered { replies: vec![reply] }),
            Command::TellRequester(in_thread.and(offer)),
        ]
    }

    /// In English, for an agent.
    fn asked_and_not_done(&self, state: &PullState, context: &Context) -> Vec<String> {
        let Some(pull) = &self.pull else { return Vec::new() };
        let is_under_way = match self.stage {
            // The push may have landed without our hearing of it.
            Stage::Pushing => state.head != self.round.commit(),
            Stage::Syncing { .. } | Stage::Paused { .. } => true,
            _ => !matches!(self.stage.phase(), Phase::Publish | Phase::Review),
        };
        let is_late = is_under_way || pull.has_replaced(state.head.as_ref());
        // Whoever has merged it has settled a conflict too.
        let task =
            self.round.task.as_ref().filter(|_| is_late && self.round.cause != Cause::Conflict);
        let had = if task.is_some() { self.round.heard_before } else { self.turns.heard };
        let messages = context
            .discussion
            .statements()
            .iter()
            .skip(had as usize)
            .filter(|it| it.is_addressed || it.venue == Venue::Review);
        let remarks = self
            .new_concerns(state)
            .into_iter()
            .filter_map(|it| Some((&it.remark()?.by.name, &it.details)));
        let words = chain!(messages.filter_map(|it| Some((&it.person()?.name, &it.text))), remarks);
        let words =
            words.map(|(name, text)| format!("{} asked:\n\n{}", one_line(name), fenced("", text)));
        chain!(task.filter(|it| *it != MESSAGES).cloned(), words).collect()
    }
}
