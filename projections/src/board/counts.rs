//! Counts the rows for the statistics, in one pass.

use std::cell::RefMut;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use itertools::Itertools;
use string_interner::Symbol;
use tollgate_events::Timestamp;
use tollgate_events::run::Status;
use tollgate_workflows::Policy;

use super::row::Row;
use super::stats::{Queue, Workflows};
use super::{Board, Item, Name, Role};

/// This bounds every list that grows with the number of people or workflows.
const MAX_LISTED: usize = 20;

pub(super) struct Counts<'a> {
    board: &'a Board,
    statuses: [u64; Status::ALL.len()],
    /// By status: since when, and the row.
    oldest: [Smallest<(Timestamp, usize)>; Status::ALL.len()],
    kinds: BTreeMap<Name, u64>,
    repos: BTreeMap<Name, u64>,
    /// It is indexed by the number of a name, since there can be as many people as rows.
    people: RefMut<'a, Vec<PersonCounts>>,
    /// By role and repository.
    others: BTreeMap<(Role, Option<Name>), Waiting>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct PersonCounts {
    requests: u32,
    waiting: Waiting,
}

/// What waits on one party.
#[derive(Clone, Copy, Default)]
struct Waiting {
    count: u32,
    /// The row that has waited longest.
    first: u32,
}

/// Keeps the smallest [`MAX_LISTED`] of all that it is offered.
struct Smallest<T>(BinaryHeap<T>);

impl<'a> Counts<'a> {
    pub(super) fn new(board: &'a Board) -> Self {
        let (statuses, kinds, repos, others) = Default::default();
        let mut people = board.scratch.borrow_mut();
        people.clear();
        people.resize(board.names.len(), PersonCounts::default());
        let oldest = Status::ALL.map(|_| Smallest(BinaryHeap::new()));
        Self { board, statuses, oldest, kinds, repos, people, others }
    }

    pub(super) fn add(&mut self, index: usize, row: &Row) {
        let status = self.board.status(row);
        self.statuses[status as usize] += 1;
        *self.kinds.entry(row.kind).or_default() += 1;
        row.repo.inspect(|repo| *self.repos.entry(*repo).or_default() += 1);
        self.people[row.requester.to_usize()].requests += 1;
        if status == Status::Failed || !row.has_expired() {
            self.oldest[status as usize].offer((row.since, index));
        }
        for (role, ..) in self.board.waits(row).filter(|_| !row.has_expired()) {
            let waiting = match role {
                Role::Requester => &mut self.people[row.requester_id.to_usize()].waiting,
                _ => self.others.entry((role, row.repo)).or_default(),
            };
            if waiting.count == 0 || row.since < self.board.rows[waiting.first as usize].since {
                waiting.first = index as u32;
            }
            waiting.count += 1;
        }
    }

    pub(super) fn workflows(&self) -> Workflows {
        let people =
            self.people.iter().map(|it| it.requests).enumerate().filter(|(_, count)| *count > 0);
        let people = people.map(|(name, count)| (Reverse(count), name)).k_smallest(MAX_LISTED);
        let people = people
            .filter_map(|(Reverse(count), name)| Some((Name::try_from_usize(name)?, count.into())));
        let statuses = Status::ALL.map(|status| status.to_string());
        Workflows {
            total: self.statuses.iter().sum(),
            by_status: statuses.into_iter().zip(self.statuses).collect(),
            by_kind: self.board.named(self.kinds.clone()),
            by_repo: self.board.named(self.repos.clone()),
            by_person: self.board.named(people),
        }
    }

    pub(super) fn queues(&self, policy: &Policy) -> Vec<Queue> {
        let Self { board, people, others, .. } = self;
        let requesters = people.iter().map(|person| (Role::Requester, &person.waiting));
        let parties = others.iter().map(|((role, _), waiting)| (*role, waiting)).chain(requesters);
        let ranked = parties.filter(|(_, waiting)| waiting.count > 0).map(|(role, waiting)| {
            (Reverse(waiting.count), board.rows[waiting.first as usize].since, waiting.first, role)
        });
        let queue = |(Reverse(count), since, first, on): (Reverse<u32>, Timestamp, u32, Role)| {
            let row = &board.rows[first as usize];
            let repo = row.repo.filter(|_| on != Role::Requester).map(|it| board.text(it).into());
            Queue { on, people: board.people(on, row, policy), repo, count: count.into(), since }
        };
        ranked.k_smallest(MAX_LISTED).map(queue).collect()
    }

    pub(super) fn oldest(&self, status: Status, policy: &Policy) -> Vec<Item> {
        let oldest = self.oldest[status as usize].0.clone().into_sorted_vec().into_iter();
        oldest.map(|(_, index)| self.board.show(&self.board.rows[index], policy)).collect()
    }
}

impl<T: Ord> Smallest<T> {
    fn offer(&mut self, item: T) {
        if self.0.len() < MAX_LISTED {
            self.0.push(item);
        } else if let Some(mut greatest) = self.0.peek_mut().filter(|greatest| item < **greatest) {
            *greatest = item;
        }
    }
}
