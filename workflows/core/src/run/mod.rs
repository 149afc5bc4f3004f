//! [`Run`]: what every workflow shares. Gates, attempts, failure with Retry, Cancel, messages,
//! children and spend are decided and stored here, once, so a workflow has no event for any of them.

mod answers;
mod attempts;
mod audience;
mod budget;
mod cards;
mod children;
mod claims;
mod evolve;
mod failures;
mod gates;
mod inspection;
mod listening;
mod notifications;
mod outages;
mod outbox;
mod polls;
mod progress;
mod restore;
mod status;
mod turn;
mod work;

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Debug;

use itertools::chain;
use tollgate_events::log::{IndexEntries, LogError, group_claim};
use tollgate_events::run::{Deciders, Origin, Person, Place, Status};
use tollgate_events::{CodecError, Record, Spent, StoredEvent, Text, Timestamp, WorkflowId};
use tollgate_text::Language;

use budget::Spend;
pub use budget::{BUDGET_GATE, GO_ON, account_of_day};
use children::Children;
use gates::Gate;
pub(crate) use gates::Gates;
pub use gates::{Approved, CANCEL, IN_ADVANCE, REJECT, REOPEN, RETRY, Shown};
pub use inspection::{Inspection, PendingEffect};
use listening::Listening;
pub use listening::{addressed, asking_group, guest_address};
use notifications::Notifications;
pub use outages::outage_group;
use outbox::Outbox;
pub use polls::{POLLING_GROUP, ScheduledPoll};
use restore::Restore;
use work::{Work, WorkState};

use crate::card::{Form, View};
use crate::effect::{Job, ShowStatus};
use crate::{
    Answer, Context, CorePolicy, Discussion, Input, Key, Refusal, Start, Steering, Workflow,
};

/// Makes the empty state of a workflow of a named kind, or `None` for an unknown kind.
pub type Catalog = fn(kind: &str, id: WorkflowId) -> Option<Box<dyn Instance>>;

/// A workflow of any kind, as the runtime sees it.
pub trait Instance: Debug {
    fn kind(&self) -> &'static str;

    fn replay(&mut self, record: &Record) -> Result<(), CodecError>;

    /// Decides and evolves. A refusal leaves the state as it was; after a decision the state is
    /// ahead of the log, and must be thrown away if the append fails.
    fn handle(&mut self, input: Input, env: &TurnContext) -> Result<Decision, Refusal>;

    /// The attempts that have started and have no outcome: their keys by attempt number.
    fn running(&self) -> BTreeMap<u32, &str>;

    /// What the running attempt or the poll with this key has to do.
    fn job(&self, key: &str, policy: &dyn CorePolicy) -> Option<Job>;

    /// Whether the running attempt with this key may still create something.
    fn wants(&self, key: &str) -> bool;

    /// The reads that the runtime is to repeat, and to report as [`Input::Polled`].
    fn polls(&self, now: Timestamp, policy: &dyn CorePolicy) -> Vec<ScheduledPoll>;

    fn index_entries(&self) -> IndexEntries;

    fn place(&self) -> Option<&Place>;

    fn view(&self, policy: &dyn CorePolicy) -> Option<View>;

    fn inspect(&self) -> Option<Inspection>;

    fn discussion(&self) -> Option<&Discussion>;

    /// What an agent at work has not had, if it has had the statements up to this number.
    fn steering(&self, after: u32) -> Option<Steering> {
        self.discussion()?.steering(after)
    }

    /// What the chat is to show under the thread now.
    fn thread_status(&self, policy: &dyn CorePolicy) -> Option<ShowStatus>;

    /// Whether [`Input::Refresh`] would edit the status card.
    fn is_card_behind(&self) -> bool;

    /// The form that an answer has to come with, if any, or why the answer would be refused.
    fn form(&self, answer: &Answer, policy: &dyn CorePolicy) -> Result<Option<Form>, Refusal>;

    /// What the button on its status card starts, for this person.
    fn follow_up(&self, by: Person, policy: &dyn CorePolicy) -> Option<Start>;
}

/// What the runtime gives to one turn.
pub struct TurnContext<'a> {
    pub now: Timestamp,
    pub policy: &'a dyn CorePolicy,
    /// Whether this process will run the attempts that the decision starts.
    pub may_start: bool,
    /// If so, an edit that only shows progress waits for [`Input::Refresh`].
    pub is_chat_busy: bool,
    /// What the log says has been spent from an account.
    pub ledger: &'a dyn Fn(&str) -> Spent,
    /// Which workflow the log says holds a claim.
    pub holder: &'a dyn Fn(&str) -> Option<WorkflowId>,
    /// Which workflow the log says has an address.
    pub addressee: &'a dyn Fn(&str) -> Option<WorkflowId>,
    /// When the log was last restored from a backup.
    pub restored_at: Option<Timestamp>,
}

/// What to append. With no events, nothing changed.
#[derive(Debug, Default)]
pub struct Decision {
    pub events: Vec<StoredEvent>,
    pub attachments: Vec<String>,
}

#[derive(Debug)]
pub struct Run<W> {
    id: WorkflowId,
    /// `None` until it has started.
    live: Option<Live<W>>,
}

#[derive(Debug)]
struct Live<W> {
    shared: Shared,
    workflow: W,
}

/// The fold of the shared events.
#[derive(Debug)]
struct Shared {
    id: WorkflowId,
    origin: Origin,
    /// Who may start a workflow of its kind.
    starters: Deciders,
    title: Text,
    step: Text,
    status: Status,
    ending: Option<Ending>,
    /// A person who was told that messages cannot be sent has cancelled, so is not told again.
    dismissed: bool,
    has_lost_claims: bool,
    restore: Option<Restore>,
    gates: Gates,
    work: BTreeMap<String, Work>,
    last_attempt: u32,
    outbox: Outbox,
    /// What the status card says beside the step.
    news: Option<Text>,
    listening: Listening,
    children: Children,
    notifications: Notifications,
    spend: Spend,
    /// What the request had cost in other workflows when this one started.
    spent_elsewhere: Spent,
    started_at: Timestamp,
    /// The earliest time at which what it was started for can have happened.
    caused_at: Timestamp,
    /// Of the last shared event.
    updated_at: Timestamp,
}

#[derive(Debug)]
enum Ending {
    Completed { outcome: Text, link: Option<String> },
    Cancelled { by: Person },
}

pub fn thread_address(channel: &str, thread: &str) -> String {
    format!("thread/{channel}/{thread}")
}

/// The state after a workflow's records, or `None` if there are none or it was removed.
pub fn replay(catalog: Catalog, history: &[Record]) -> Result<Option<Box<dyn Instance>>, LogError> {
    let Some(first) = history.first().filter(|first| !first.is_tombstone()) else {
        return Ok(None);
    };
    let mut instance = catalog(&first.kind, first.workflow).ok_or_else(|| {
        let problem = format!("this Tollgate has no workflow of the kind `{}`", first.kind);
        LogError::in_record(first, CodecError::Malformed(problem))
    })?;
    for record in history {
        instance.replay(record).map_err(|cause| LogError::in_record(record, cause))?;
    }
    Ok(Some(instance))
}

fn policy_of<W: Workflow>(policy: &dyn CorePolicy) -> &W::Policy {
    (policy as &dyn Any).downcast_ref().expect("a catalog is run with the policy of its kinds")
}

impl<W> Run<W> {
    pub fn new(id: WorkflowId) -> Self {
        Self { id, live: None }
    }
}

impl<W: Workflow> Instance for Run<W> {
    fn kind(&self) -> &'static str {
        W::KIND
    }

    fn replay(&mut self, record: &Record) -> Result<(), CodecError> {
        let mut events = record.events.iter();
        let live = match &mut self.live {
            Some(live) => live,
            empty => empty.insert(Live::from_first(self.id, &mut events, record.at)?),
        };
        events.try_for_each(|event| live.replay(event, record.at))
    }

    fn handle(&mut self, mut input: Input, env: &TurnContext) -> Result<Decision, Refusal> {
        env.policy.secrets().hide_in(&mut input);
        match (&mut self.live, input) {
            (Some(live), input) => turn::take(live, input, env),
            (empty, Input::Start(start)) => {
                let (live, decision) = turn::first(self.id, start, env)?;
                *empty = Some(live);
                Ok(decision)
            }
            (None, _) => Err(Refusal::NoSuchWorkflow),
        }
    }

    fn running(&self) -> BTreeMap<u32, &str> {
        let work = self.live.iter().flat_map(|live| &live.shared.work);
        work.filter_map(|(key, work)| Some((work.attempt()?, key.as_str()))).collect()
    }

    fn job(&self, key: &str, policy: &dyn CorePolicy) -> Option<Job> {
        self.live.as_ref()?.job(key, policy_of::<W>(policy))
    }

    fn polls(&self, now: Timestamp, policy: &dyn CorePolicy) -> Vec<ScheduledPoll> {
        let Some(live) = &self.live else { return Vec::new() };
        live.scheduled_polls(&Context { now, ..live.shared.context(policy_of::<W>(policy)) })
    }

    fn wants(&self, key: &str) -> bool {
        self.live.as_ref().is_some_and(|live| live.wants(key))
    }

    fn index_entries(&self) -> IndexEntries {
        self.live.as_ref().map(Live::index_entries).unwrap_or_default()
    }

    fn place(&self) -> Option<&Place> {
        self.live.as_ref().map(|live| &live.shared.origin.place)
    }

    fn view(&self, policy: &dyn CorePolicy) -> Option<View> {
        self.live.as_ref().map(|live| live.view(policy))
    }

    fn inspect(&self) -> Option<Inspection> {
        self.live.as_ref().map(Live::inspect)
    }

    fn discussion(&self) -> Option<&Discussion> {
        self.live.as_ref().map(|live| live.shared.discussion())
    }

    fn thread_status(&self, policy: &dyn CorePolicy) -> Option<ShowStatus> {
        self.live.as_ref()?.thread_status(policy)
    }

    fn is_card_behind(&self) -> bool {
        self.live.as_ref().is_some_and(|live| live.shared.is_card_behind())
    }

    fn form(&self, answer: &Answer, policy: &dyn CorePolicy) -> Result<Option<Form>, Refusal> {
        let live = self.live.as_ref().ok_or(Refusal::NoSuchWorkflow)?;
        if answer.ticket.is_of_status() {
            return Ok(None);
        }
        live.shared.admit(answer, policy)?;
        let (gate, language) = (W::Gate::parse(&answer.ticket.gate), live.shared.language(policy));
        Ok(gate.and_then(|gate| live.workflow.form(gate, &answer.choice, language)))
    }

    fn follow_up(&self, by: Person, policy: &dyn CorePolicy) -> Option<Start> {
        let live = self.live.as_ref()?;
        let origin = Origin { person: by, ..live.shared.origin.clone() };
        let thread = live.shared.outbox.host_thread().cloned();
        let (_, start) = live.workflow.follow_up(self.id, origin, policy_of::<W>(policy))?;
        Some(Start { thread, ..start })
    }
}

impl<W: Workflow> Live<W> {
    fn index_entries(&self) -> IndexEntries {
        let shared = &self.shared;
        let unstarted = self.pending().iter().any(|key| !shared.work.contains_key(key));
        let retries = shared.work.values().filter_map(|work| match work.state {
            WorkState::Waiting { until } => Some(until),
            _ => None,
        });
        let own = shared.outbox.thread().filter(|_| shared.outbox.host_thread().is_none());
        let thread = own.map(|root| thread_address(&root.channel, &root.id));
        let news = self.takes_messages().then(|| self.workflow.addresses());
        let budget_reset = shared.spend.resets_at.filter(|_| shared.gates.wait_for_money());
        let polling = self.polls().next().map(|_| POLLING_GROUP.to_owned());
        let groups = if shared.ending.is_none() { self.workflow.groups() } else { Vec::new() };
        let (as_guest, asking) = self.names_as_guest();
        let memberships =
            chain!(polling, asking, groups).map(|group| group_claim(&group, shared.id));
        IndexEntries {
            claims: chain!(self.claims(), shared.outage_claims(), memberships).collect(),
            addresses: chain!(thread, as_guest, news.unwrap_or_default()).collect(),
            has_work: unstarted || shared.work.values().any(Work::is_active),
            deadline: chain!(retries, shared.gates.deadlines(), self.alarm(), budget_reset).min(),
            charges: shared.spend.charges(self.accounts()),
        }
    }

    fn takes_messages(&self) -> bool {
        self.shared.ending.is_none() || (W::FOLLOWS_ITS_RESULT && !self.shared.is_cancelled())
    }

    fn alarm(&self) -> Option<Timestamp> {
        self.workflow.alarm().filter(|_| self.shared.ending.is_none())
    }

    /// It has been cancelled, and something of it may still be running.
    fn is_stopping(&self) -> bool {
        self.shared.is_cancelled()
            && (self.workflow.cleanup().is_some() || self.shared.children.has_children())
    }
}

impl Shared {
    fn is_cancelled(&self) -> bool {
        matches!(self.ending, Some(Ending::Cancelled { .. }))
    }

    fn language(&self, policy: &dyn CorePolicy) -> Language {
        policy.language(self.origin.repo.as_ref())
    }

    fn context<'a, P>(&'a self, policy: &'a P) -> Context<'a, P> {
        Context {
            id: self.id,
            now: self.updated_at,
            started_at: self.started_at,
            spent: self.spent_elsewhere + self.spend.spent,
            origin: &self.origin,
            lineage: &self.children.lineage,
            policy,
            thread: self.outbox.thread(),
            cancelled: self.is_cancelled(),
            restored_at: self.restore.map(|restore| restore.at),
            log_restored_at: None,
            discussion: self.discussion(),
            addressee: &|_| None,
            gates: &self.gates,
        }
    }

    fn current_status(&self) -> Status {
        match self.ending {
            Some(Ending::Completed { .. }) => Status::Completed,
            Some(Ending::Cancelled { .. }) => Status::Cancelled,
            None if self.gates.standing().any(Gate::is_failure) => Status::Failed,
            None if self.gates.standing().next().is_some() => Status::Waiting,
            None => Status::Running,
        }
    }
}
