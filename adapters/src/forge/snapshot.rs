//! Finds what has happened to an issue or a pull request, by comparing it with its last snapshot.

use serde::{Deserialize, Serialize};
use tollgate_events::forge::Repo;
use tollgate_events::{Digest, Timestamp};
use tollgate_workflows::effect::State;
use tollgate_workflows::pipeline::{Fact, FactKind};

use super::items::Item;

/// This is a stored format. Each item has a cursor that holds it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Snapshot {
    /// A snapshot from an earlier watch is out of date.
    pub(super) watch: u64,
    /// This counts the item's changes, so that a repeated event gets a new idempotency key.
    turn: u64,
    /// Its creation is still to be announced.
    is_new: bool,
    state: State,
    ended: Option<Timestamp>,
    head: Option<String>,
    /// These are digests, so that a name of any length fits.
    assignees: Vec<String>,
}

/// More would not fit in a cursor. GitHub allows ten.
const MAX_ASSIGNEES: usize = 100;

impl Snapshot {
    /// Takes a snapshot of the item as it is now.
    pub(super) fn of(item: &Item, watch: u64) -> Self {
        Self {
            watch,
            turn: 0,
            is_new: false,
            state: item.listed.state,
            ended: item.ended,
            head: item.listed.head.clone(),
            assignees: assignees(item).map(|name| digest(name)).collect(),
        }
    }

    /// Works out the earlier state of an item that has not been seen since the watch `began`.
    pub(super) fn presumed(item: &Item, watch: u64, began: Timestamp) -> Self {
        let now = Self::of(item, watch);
        if item.created >= began {
            Self { is_new: true, state: State::Open, ended: None, assignees: Vec::new(), ..now }
        } else if item.ended.is_some_and(|ended| ended > began) {
            Self { state: State::Open, ended: None, ..now }
        } else {
            now
        }
    }

    /// Gives the facts, and the snapshot to store once they are announced. Until it is stored, the
    /// same facts get the same keys.
    pub(super) fn compare(&self, repo: &Repo, item: Item) -> (Vec<Fact>, Self) {
        let mut now = Self { turn: self.turn, ..Self::of(&item, self.watch) };
        let turn = format!("{}.{}", self.watch, self.turn);
        let has_ended =
            now.state != State::Open && (now.state, now.ended) != (self.state, self.ended);
        let mut found = Vec::new();
        if let Some(head) = &now.head {
            found.extend(self.is_new.then(|| (FactKind::PrOpened, String::new(), None)));
            if now.head != self.head {
                found.push((FactKind::PrChanged, format!("{turn}.{head}"), None));
            }
            if has_ended && now.state == State::Merged {
                found.push((FactKind::PrMerged, String::new(), None));
            }
        } else {
            found.extend(self.is_new.then(|| (FactKind::IssueCreated, String::new(), None)));
            for name in assignees(&item).filter(|name| !self.assignees.contains(&digest(name))) {
                let occasion = format!("{turn}.{}", digest(name));
                found.push((FactKind::IssueAssigned, occasion, Some(name.clone())));
            }
            found.extend(has_ended.then_some((FactKind::IssueClosed, turn, None)));
        }
        now.turn += u64::from(now != *self);
        let (caused_by, listed) = (item.cause(), item.summary());
        let fact = |(kind, occasion, assignee): (_, String, Option<String>)| {
            let mut fact = Fact::of_forge(kind, repo, &listed, &occasion, assignee.as_deref());
            fact.caused_by = caused_by;
            fact
        };
        (found.into_iter().map(fact).collect(), now)
    }
}

fn assignees(item: &Item) -> impl Iterator<Item = &String> {
    item.listed.assignees.iter().take(MAX_ASSIGNEES)
}

fn digest(name: &str) -> String {
    Digest::of(name).short().to_string()
}
