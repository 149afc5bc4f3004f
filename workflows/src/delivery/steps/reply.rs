//! Answering reviewers where they have asked: a reaction at once, and words at the end of the round.

use itertools::Itertools;
use tollgate_events::delivery::{GivenThread, PullReply};

use super::turn::quoted_answer;
use crate::delivery::signals::Signals;
use crate::delivery::state::Stage;
use crate::delivery::{Activity, Command, Delivery, Event, named};
use crate::effect::{Acknowledge, Comment, ReplyInThread, Topic};
use crate::markdown::{clip, without_marker};
use crate::{Context, Text, record, text};

/// With what stands around it, this stays below what a forge takes.
const MAX_WORDS_CHARS: usize = 15_000;

impl Delivery {
    /// A remark is answered in any case, so a reaction that fails is only passed over.
    pub(in crate::delivery) fn acknowledge(&self) -> Option<Activity<'_>> {
        let pull = self.pull.as_ref()?;
        let (id, on) = (pull.review.unacknowledged.front()?, Topic::Pull(pull.at.number));
        let done = move || record(Event::RemarkAcknowledged { id: id.clone() });
        let activity = Activity::new(
            move |_| Some(Acknowledge { repo: self.repo.clone(), on, remark: id.clone() }),
            move |(), _| Ok(done()),
        );
        Some(activity.fails_in_outage().on_failure(move |_, _| Some(done())))
    }

    pub(super) fn note_replies(&self, Signals { replies, answer, .. }: &Signals) -> Option<Event> {
        let is_wanted = !self.pull.as_ref()?.review.threads.is_empty()
            && (answer.is_some() || !replies.is_empty());
        is_wanted.then(|| Event::AgentReplied { replies: replies.clone(), answer: answer.clone() })
    }

    /// `None` unless a round that was given threads has ended.
    pub(in crate::delivery) fn replies_to_the_round(&self) -> Option<Event> {
        let pull = self.pull.as_ref().filter(|_| matches!(self.stage, Stage::Following))?;
        let review = Some(&pull.review).filter(|it| !it.threads.is_empty())?;
        let outcome = match pull.head.as_ref().filter(|_| review.has_pushed) {
            Some(commit) => text!(reply_pushed, commit = Text::Markdown(commit.clone())),
            None => text!(reply_nothing_pushed),
        };
        let for_everyone = Some(review.answers.join("\n\n")).filter(|it| !it.is_empty());
        let reply = |(number, thread): (u32, &GivenThread)| {
            let own = review.words.get(&number);
            // The comment on a pushed round says as much as a reply without words would.
            let is_reported = thread.id.is_none() && review.has_pushed && for_everyone.is_none();
            if own.is_none() && (thread.askers.is_empty() || is_reported) {
                return None;
            }
            // A forge tells a thread's writers of a reply by itself.
            let called = thread.askers.iter().filter(|it| thread.id.is_none() && is_login(it));
            let called = Text::Markdown(called.map(|login| format!("@{login}")).join(" "));
            let words =
                own.or(for_everyone.as_ref()).map(|it| quoted_answer(&clip(it, MAX_WORDS_CHARS)));
            let text = Text::paragraphs([
                called,
                words.unwrap_or_else(|| text!(reply_no_words)),
                outcome.clone(),
            ]);
            Some(PullReply { thread: thread.id.clone(), text })
        };
        Some(Event::RepliesOrdered {
            replies: (1..).zip(&review.threads).filter_map(reply).collect(),
        })
    }

    pub(in crate::delivery) fn reply(&self) -> Option<Activity<'_>> {
        let pull = self.pull.as_ref()?;
        let (PullReply { thread, text }, number) = (pull.review.unposted.front()?, pull.at.number);
        let body = move |context: &Context| without_marker(&context.language().markdown(text));
        let (repo, settled) =
            (self.repo.clone(), |(), _: &Context| Ok(record(Event::ReplySettled {})));
        let activity = match thread.clone() {
            Some(thread) => Activity::new(
                move |it| Some(ReplyInThread { repo, number, thread, body: body(it) }),
                settled,
            ),
            None => Activity::new(
                move |it| Some(Comment { repo, on: Topic::Pull(number), body: body(it) }),
                settled,
            ),
        };
        Some(activity.named(text!(step_replying)).on_failure(move |it, _| {
            let notice =
                text!(reply_not_posted, pull = named(&pull.at), cause = it.failure.message);
            let notice = Text::paragraphs([notice, text.clone()]);
            Some(vec![Command::Record(Event::ReplySettled {}), Command::Tell(notice)])
        }))
    }
}

/// An App's is none, since a mention could make it answer again.
fn is_login(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
