//! What one kind of workflow has to say for itself.

use std::fmt::Debug;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tollgate_events::forge::Repo;
use tollgate_events::run::{
    Choice, Class, Deciders, Fault, Lineage, Milestone, Origin, Person, Place, Posted, Question,
    Realm,
};
use tollgate_events::{Family, Revision, Spent, Timestamp, WorkflowId};

use crate::card::Form;
use crate::effect::{Effect, Output};
use crate::markdown::link;
use crate::run::Gates;
use crate::{Answer, ChildEnd, Policy, Refusal, Start, Step};

/// Its state is serialized only to be looked at.
pub trait Workflow: Debug + Serialize + Sized + 'static {
    const KIND: &str;
    /// Who may start one in a chat.
    const STARTERS: Deciders = Deciders::RequesterOrApprovers;
    /// It works for long, so its status card has the time, the spend and Cancel.
    const LENGTHY: bool = false;
    /// In a thread that is not its own, it can do without a status card.
    const HAS_STATUS: bool = true;
    /// People find it by its claims, so it keeps them while a gate is expired.
    const STAYS_IN_PLACE: bool = false;
    /// What it takes to start one.
    type Brief: DeserializeOwned;
    type Event: Family;

    fn start(brief: Self::Brief, context: &Context) -> Result<Self::Event, Refusal>;

    /// The state after the event that [`Self::start`] gave, or `None` for any other event.
    fn from_first(event: Self::Event, origin: &Origin) -> Option<Self>;

    /// Refusing an output sends it back to the model once, and then asks a person.
    fn decide(&self, cue: Cue, context: &Context) -> Result<Vec<Act<Self::Event>>, Refusal>;

    /// A step that needs nothing from outside. It is asked for until there is none.
    fn proceed(&self, _context: &Context) -> Vec<Act<Self::Event>> {
        Vec::new()
    }

    /// Reads no config, and accepts every history that any release wrote.
    fn evolve(&mut self, event: Self::Event);

    /// The work that it waits on. Recovery is: replay, ask this, run it.
    fn owed(&self) -> Vec<Owed>;

    /// What has to be done after a Cancel before it counts as cancelled. Nobody may be left to ask,
    /// so [`Cue::Failed`] has to settle it too.
    fn leftover(&self) -> Option<Owed> {
        None
    }

    /// When it wants [`Cue::Alarm`], which must then move or clear this time.
    fn alarm(&self) -> Option<Timestamp> {
        None
    }

    /// The owed work with this key, in full.
    fn effect(&self, key: &str, context: &Context) -> Option<Effect>;

    /// The form for a choice that needs one.
    fn form(&self, _choice: &str) -> Option<Form> {
        None
    }

    /// A further choice, beside Retry and Cancel, when this work has failed.
    fn way_out(&self, _key: &str) -> Option<Choice> {
        None
    }

    /// Whether a Retry would repeat a finished step that is not safe to repeat.
    fn would_repeat_a_step(&self) -> bool {
        false
    }

    /// Whether this work waits for a service that is down. If not, [`Cue::Failed`] comes first.
    fn outlasts_outage(&self, _key: &str) -> bool {
        true
    }

    /// The time limit of this work, if it is not the usual one. Running into it gives the work up.
    fn time_limit(&self, _key: &str) -> Option<Duration> {
        None
    }

    /// What follows "Failed while", if that is not its current step.
    fn doing(&self, _key: &str) -> Option<String> {
        None
    }

    /// What its parent gets of it, and whoever ran it.
    fn result(&self) -> Value {
        Value::Null
    }

    /// Names that no other workflow may hold while this one is open.
    fn claims(&self, _origin: &Origin, _lineage: &Lineage) -> Vec<String> {
        Vec::new()
    }

    /// If so, it holds them while a gate is expired too, and after a Cancel until it has stopped.
    /// Otherwise its twin would start by itself, and double its work.
    fn is_unattended(&self) -> bool {
        false
    }

    /// Names by which news from outside finds it.
    fn addresses(&self) -> Vec<String> {
        Vec::new()
    }

    /// The budget account that it shares with the other workflows of the same request.
    fn account(&self) -> Option<String> {
        None
    }

    fn gate_lifetime(policy: &Policy) -> Duration {
        policy.gate_lifetime
    }

    /// What a button on its status card starts, once it has completed.
    fn sequel(&self, _origin: Origin, _policy: &Policy) -> Option<(Choice, Start)> {
        None
    }

    fn summary(&self) -> Summary;

    /// Its way from start to end, and where it is on that.
    fn steps(&self) -> Vec<Step> {
        Vec::new()
    }

    /// What one of its events means to projections.
    fn milestone(_event: &Self::Event) -> Option<Milestone> {
        None
    }
}

/// What a workflow may read besides its own state.
pub struct Context<'a> {
    pub id: WorkflowId,
    /// The time of the decision in hand, or else of the last one.
    pub now: Timestamp,
    pub started_at: Timestamp,
    /// By the whole request, as of the last decision.
    pub spent: Spent,
    pub origin: &'a Origin,
    pub lineage: &'a Lineage,
    pub policy: &'a Policy,
    pub thread: Option<&'a Posted>,
    /// If set, only the outcome of a create that had already started can still arrive.
    pub cancelled: bool,
    /// When the log was restored from a copy that may lack some of what this workflow has done.
    pub restored_at: Option<Timestamp>,
    /// When the log was last restored, also if that was before this workflow. Only a decision has it.
    pub(crate) log_restored_at: Option<Timestamp>,
    pub(crate) gates: &'a Gates,
}

impl Context<'_> {
    /// The repository that it is about, if that may be asked for where it was started.
    pub(crate) fn repo(&self) -> Result<&Repo, Refusal> {
        let repo =
            self.origin.repo.as_ref().ok_or_else(|| Refusal::invalid("Name a repository."))?;
        match &self.origin.place {
            Place::Chat { channel }
                if self.origin.person.realm != Realm::System
                    && !self.policy.repos_in(channel).contains(&repo) =>
            {
                Err(Refusal::invalid(format!("{} is not open to this channel.", repo.name)))
            }
            _ => Ok(repo),
        }
    }

    /// Where its decisions are made, as Markdown for a forge.
    pub(crate) fn whereabouts(&self) -> String {
        let in_thread = |root: &Posted| format!("in {}", link("this thread", &root.link));
        self.thread.map_or("at a terminal".into(), in_thread)
    }
}

pub enum Cue<'a> {
    /// An entitled person made one of the offered choices on the current revision.
    Decided {
        gate: &'a str,
        revision: Revision,
        by: &'a Person,
        answer: &'a Answer,
    },
    Done {
        key: &'a str,
        output: &'a Output,
    },
    /// The work was given up. Act to go on without it, or do nothing to ask a person.
    Failed {
        key: &'a str,
        fault: &'a Fault,
        /// It creates something, and one of its attempts may have.
        is_unsure: bool,
    },
    /// Its alarm is due, or the forge has news for it.
    Alarm,
    /// An approver wrote in its thread. Do nothing, and they are pointed to the open gate.
    Replied {
        by: &'a Person,
        text: &'a str,
    },
    /// A person has asked for another try at this work, or at what [`Act::Fail`] named.
    Retried {
        key: &'a str,
    },
    /// The child that was started under this key has ended, or could not be started.
    ChildEnded {
        key: &'a str,
        end: &'a ChildEnd,
    },
    /// Do nothing, and the sender is told that nothing waits for it.
    Signalled {
        by: &'a Person,
        name: &'a str,
        value: &'a Value,
    },
    /// It has ended. Act to say what is left behind.
    Cancelled {
        by: &'a Person,
    },
}

#[derive(Debug, PartialEq)]
pub enum Act<E> {
    Record(E),
    /// Opens the next revision of the named gate.
    Ask(&'static str, Question),
    /// The same, but if the last decision on that gate approved in advance, it stands for this
    /// revision.
    AskUnlessApproved(&'static str, Question),
    /// Opens the named gate again as it was, in the same revision.
    AskAgain(&'static str),
    Withdraw(String),
    /// Opens the next revision of a gate that has a lifetime of its own.
    AskUntil(String, Question, Timestamp),
    /// Asks a person about something that has failed, and is no owed work.
    Fail {
        key: String,
        problem: String,
    },
    /// In answer to [`Cue::Failed`]: the same work is tried again from this time on.
    RetryAt {
        key: String,
        at: Timestamp,
    },
    /// Starts a child in the same place, for the same person and repository.
    Spawn {
        key: String,
        kind: &'static str,
        brief: Value,
    },
    /// Starts a request of its own in the same thread, which outlives this one. Only its failure
    /// to start comes back, as [`Cue::ChildEnded`].
    Launch {
        key: String,
        kind: &'static str,
        origin: Origin,
        brief: Value,
    },
    /// Cancels the child under this key, and hears no more of it.
    Dismiss(String),
    /// Ends as if this person had pressed Cancel.
    Cancel(Person),
    /// Sends a notice, in Markdown.
    Tell(String),
    Complete {
        outcome: String,
        link: Option<String>,
    },
}

pub(crate) fn record<E>(event: E) -> Vec<Act<E>> {
    vec![Act::Record(event)]
}

#[derive(Clone, Debug, PartialEq)]
pub struct Owed {
    /// A stored format. Keys that start with `post/`, `edit/` or `kin/` belong to [`Run`](crate::Run).
    pub key: String,
    pub class: Class,
    /// It waits while a budget is used up.
    pub paid: bool,
}

impl Owed {
    pub fn repeatable(key: impl Into<String>) -> Self {
        Self { key: key.into(), class: Class::Repeatable, paid: false }
    }

    pub fn findable(key: impl Into<String>) -> Self {
        Self { class: Class::Findable, ..Self::repeatable(key) }
    }

    pub fn paid(key: impl Into<String>) -> Self {
        Self { paid: true, ..Self::repeatable(key) }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub title: String,
    pub step: String,
    /// On people, though no gate is open.
    pub waiting: bool,
    /// It goes on by itself at a time that it knows.
    pub sleeping: bool,
    /// The signals that it waits for.
    pub signals: Vec<String>,
    /// The name of the template that it runs.
    pub template: Option<String>,
}
