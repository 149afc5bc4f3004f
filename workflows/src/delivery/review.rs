//! Where the exchange with a pull request's reviewers stands: what has been heard, and what is owed.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::json;
use tollgate_events::delivery::{GivenThread, PullReply};
use tollgate_events::{Digest, Timestamp};

use super::{Event, Work};

#[derive(Debug, Default)]
pub(super) struct Review {
    pub(super) heard: BTreeSet<String>,
    pub(super) heard_at: Option<Timestamp>,
    pub(super) unacknowledged: VecDeque<String>,
    /// The threads that the present round has been given, and what its agent has said to them.
    pub(super) threads: Vec<GivenThread>,
    pub(super) words: BTreeMap<u32, String>,
    pub(super) answers: Vec<String>,
    pub(super) has_pushed: bool,
    pub(super) unposted: VecDeque<PullReply>,
    posted: u32,
}

impl Review {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::RemarksHeard { ids, at } => {
                self.heard.extend(ids.iter().cloned());
                self.unacknowledged.extend(ids.iter().cloned());
                self.heard_at = Some(*at);
            }
            Event::RemarkAcknowledged { id } => self.unacknowledged.retain(|it| it != id),
            Event::ThreadsGiven { threads, .. } => {
                self.threads.clone_from(threads);
                (self.words, self.answers, self.has_pushed) = Default::default();
            }
            Event::AgentReplied { replies, answer } => {
                self.words.extend(replies.iter().cloned());
                self.answers.extend(answer.clone().filter(|it| !self.answers.contains(it)));
            }
            Event::Pushed { .. } => self.has_pushed = true,
            Event::RepliesOrdered { replies } => {
                self.threads.clear();
                self.unposted.extend(replies.iter().cloned());
            }
            Event::ReplySettled {} => {
                self.unposted.pop_front();
                self.posted += 1;
            }
            _ => {}
        }
    }

    /// A reply's key is its marker. It follows from the content too, since after a restore the same
    /// count could stand for a reply that was posted in the lost time.
    pub(super) fn pending(&self) -> impl Iterator<Item = Work> {
        let reply =
            self.unposted.front().map(|it| id_of(&format!("{} {}", self.posted, json!(it))));
        let acknowledge = self.unacknowledged.front().map(|it| Work::Acknowledge { id: id_of(it) });
        acknowledge.into_iter().chain(reply.map(|id| Work::Reply { id }))
    }
}

fn id_of(text: &str) -> u64 {
    Digest::of(text).0.iter().take(4).fold(0, |id, byte| id << 8 | u64::from(*byte))
}
