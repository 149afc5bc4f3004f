//! What one kind of workflow has to say for itself.

use std::fmt::Debug;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tollgate_events::run::{Choice, Deciders, Lineage, Milestone, Origin, Person};
use tollgate_events::{Family, Text, Timestamp, WorkflowId};
use tollgate_text::{Language, text};

use crate::card::{Form, PullView};
use crate::{Activity, Answer, ChildEnd, Commands, Context, CorePolicy, Key, Refusal, Start, Step};

/// The rules of one kind of workflow. Its state is serialized only to be looked at.
///
/// # Life cycle
///
/// 1. [`start`](Self::start) checks the parameters and gives the first event, and
///    [`from_first`](Self::from_first) makes the state from it.
/// 2. Each input is one turn. It goes to one rule: an `on_…` method, or the [`Activity`] of the work
///    that has ended. A rule reads the state and gives [`Commands`]. If it refuses, nothing changes.
/// 3. The commands are carried out in order. Each recorded event goes through
///    [`evolve`](Self::evolve) at once, which is the only way that the state changes.
/// 4. [`proceed`](Self::proceed) is asked until it gives no more commands.
/// 5. Work that [`pending`](Self::pending) no longer names is stopped, and new work is started. All
///    events of the turn are stored as one record before any work runs or the sender is answered.
/// 6. It ends with [`Complete`](crate::Command::Complete) or a Cancel. After a Cancel it gets
///    [`on_cancel`](Self::on_cancel), the outcome of any create that had been sent, and the outcomes
///    of its [`cleanup`](Self::cleanup).
///
/// After a restart, only `from_first` and `evolve` run over the log, and then step 5. So no workflow
/// has recovery code, and whatever a rule needs later has to be in an event.
pub trait Workflow: Debug + Serialize + Sized + 'static {
    const KIND: &str;
    /// Who may start one in a chat.
    const STARTERS: Deciders = Deciders::RequesterOrApprovers;
    /// It works for long, so its status card has the time, the spend and Cancel.
    const IS_LONG_RUNNING: bool = false;
    /// Without this, it has no status card in a thread that is not its own.
    const HAS_STATUS_CARD: bool = true;
    /// People find it by its claims, so it keeps them while a gate is expired.
    const KEEPS_CLAIMS: bool = false;
    /// What people write in its thread is kept. Those who may start one have authority there.
    const HAS_DISCUSSION: bool = false;
    /// Once it has completed, it keeps its addresses and still takes other workflows' messages.
    const FOLLOWS_ITS_RESULT: bool = false;

    type Policy: CorePolicy;
    /// What it takes to start one.
    type Params: DeserializeOwned;
    type Event: Family;
    type Work: Key;
    type Gate: Key;
    /// What other workflows can send it.
    type Message: Serialize + DeserializeOwned;

    fn start(params: Self::Params, context: &Context<Self::Policy>)
    -> Result<Self::Event, Refusal>;

    /// The state after the event that [`Self::start`] gave, or `None` for any other event.
    fn from_first(event: Self::Event, origin: &Origin) -> Option<Self>;

    /// It reads no config, and accepts every history that any release wrote.
    fn evolve(&mut self, event: Self::Event);

    /// The next step that needs nothing from outside.
    fn proceed(&self, _context: &Context<Self::Policy>) -> Commands<Self> {
        Vec::new()
    }

    /// The work that it waits on.
    fn pending(&self) -> Vec<Self::Work>;

    /// What has to be done after a Cancel before it counts as cancelled. Nobody may be left to ask,
    /// so this work needs a failure rule that settles it.
    fn cleanup(&self) -> Option<Self::Work> {
        None
    }

    /// The reads that are repeated while it waits for something outside. Nothing is stored of one
    /// whose output leads to no command, or that fails for a reason that may pass.
    fn polls(&self) -> Vec<Poll<Self::Work>> {
        Vec::new()
    }

    /// The time from one poll to the next.
    fn poll_pause(&self, _context: &Context<Self::Policy>) -> Duration {
        Duration::from_mins(1)
    }

    /// `None` if the state no longer has what this work was about.
    fn activity(&self, work: Self::Work) -> Option<Activity<'_, Self::Policy, Commands<Self>>>;

    /// An entitled person has made one of the offered choices on the gate's present revision.
    fn on_answer(
        &self,
        gate: Self::Gate,
        answer: &Answer,
        context: &Context<Self::Policy>,
    ) -> Result<Commands<Self>, Refusal>;

    /// The form for a choice that needs one.
    fn form(&self, _gate: Self::Gate, _choice: &str, _language: Language) -> Option<Form> {
        None
    }

    /// A person has asked for another try at this work.
    fn on_retry(&self, _work: Self::Work) -> Commands<Self> {
        Vec::new()
    }

    /// When it wants [`Self::on_alarm`], which must then move or clear this time.
    fn alarm(&self) -> Option<Timestamp> {
        None
    }

    /// Its alarm is due, or it has been asked to look for news.
    fn on_alarm(&self, _context: &Context<Self::Policy>) -> Commands<Self> {
        Vec::new()
    }

    /// The choice that a message makes while this gate is open.
    fn written_choice(&self, _gate: Self::Gate, _offered: &[Choice]) -> Option<WrittenChoice> {
        None
    }

    /// A message for Tollgate has joined the discussion, and has answered no gate. It waits there until
    /// [`Command::Heard`](crate::Command::Heard) covers it.
    fn on_mention(&self) -> Commands<Self> {
        Vec::new()
    }

    /// A person or a webhook has sent a signal.
    fn on_signal(
        &self,
        _by: &Person,
        _name: &str,
        _value: Value,
        _context: &Context<Self::Policy>,
    ) -> Result<Commands<Self>, Refusal> {
        Err(Refusal::invalid(text!(run_takes_no_signals)))
    }

    /// The same message can come twice.
    fn on_message(
        &self,
        _message: Self::Message,
        _context: &Context<Self::Policy>,
    ) -> Result<Commands<Self>, Refusal> {
        Ok(Vec::new())
    }

    /// What other workflows are to hear of this event. It is asked before the event is folded, also in
    /// a replay. The messages are sent in order, and before its parent hears of its end.
    fn notifications(&self, _event: &Self::Event) -> Vec<Notification> {
        Vec::new()
    }

    /// The child that was started under this key has ended, or could not be started.
    fn on_child_ended(
        &self,
        _key: &str,
        _end: &ChildEnd,
        _context: &Context<Self::Policy>,
    ) -> Commands<Self> {
        Vec::new()
    }

    /// It has ended. Its commands can record events, and say what is left behind.
    fn on_cancel(&self, _by: &Person, _context: &Context<Self::Policy>) -> Commands<Self> {
        Vec::new()
    }

    /// Whether a Retry would repeat a finished step that is not safe to repeat.
    fn would_repeat_a_step(&self) -> bool {
        false
    }

    /// What its parent gets of it, and whoever ran it.
    fn result(&self) -> Value {
        Value::Null
    }

    /// Names that no other workflow may hold while this one is open.
    fn claims(&self, _origin: &Origin, _lineage: &Lineage) -> Vec<String> {
        Vec::new()
    }

    /// If so, it holds its claims while a gate is expired too, and after a Cancel until it has
    /// stopped. Otherwise a second one would start by itself, and double its work.
    fn is_unattended(&self) -> bool {
        false
    }

    /// The groups in whose lists it is found while it is open.
    fn groups(&self) -> Vec<String> {
        Vec::new()
    }

    /// Names by which news from outside finds it.
    fn addresses(&self) -> Vec<String> {
        Vec::new()
    }

    /// The budget account that it shares with the other workflows of the same request.
    fn account(&self) -> Option<String> {
        None
    }

    /// How long a gate stays open. It reminds halfway.
    fn gate_lifetime(policy: &Self::Policy) -> Duration;

    /// What a button on its status card starts, once it has completed.
    fn follow_up(
        &self,
        _id: WorkflowId,
        _origin: Origin,
        _policy: &Self::Policy,
    ) -> Option<(Choice, Start)> {
        None
    }

    fn summary(&self) -> Summary;

    /// What it is busy with, for the line that a chat shows under the thread.
    fn thread_status(&self) -> Option<Text> {
        None
    }

    /// Its way from start to end, and where it is on that.
    fn steps(&self) -> Vec<Step> {
        Vec::new()
    }

    /// What one of its events means to projections.
    fn milestone(_event: &Self::Event) -> Option<Milestone> {
        None
    }
}

/// A choice whose form has a text. That text joins the discussion, whether it comes from the form or
/// as a message. The choice must not approve.
#[derive(Clone, Copy)]
pub struct WrittenChoice {
    pub choice: &'static str,
    pub field: &'static str,
    pub made_by: MadeBy,
}

/// Each of these includes those before it.
#[derive(Clone, Copy, PartialEq)]
pub enum MadeBy {
    Form,
    Mention,
    /// The gate is a question, so a message need not mention Tollgate.
    AnyReply,
}

pub struct Poll<Work> {
    pub work: Work,
    /// The first read comes one pause after this. When it changes, a read under way is thrown away.
    pub since: Timestamp,
    /// After this time, a read that fails is given up, whatever the reason.
    pub until: Option<Timestamp>,
}

#[derive(Debug)]
pub struct Notification {
    pub(crate) to: Recipient,
    pub(crate) message: Value,
}

#[derive(Clone, Copy, Debug)]
pub enum Recipient {
    Parent,
    Workflow(WorkflowId),
}

impl Notification {
    pub fn new<Receiver: Workflow>(to: Recipient, message: Receiver::Message) -> Self {
        Self { to, message: json!(message) }
    }
}

/// What lists and the status card show of a workflow.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub title: Text,
    /// It follows "Now" and "Failed while", as in "planning".
    pub step: Text,
    /// It replaces `step` in those sentences.
    pub doing: Option<Text>,
    /// A sentence that says what it waits for, if that is not Tollgate's own work or a gate.
    pub waiting: Option<Text>,
    /// What the status card shows under its first line, also after the end.
    pub details: Text,
    /// For whoever mentions Tollgate in its thread, once its work goes on in another.
    pub redirect: Option<Text>,
    /// It goes on by itself at a time that it knows.
    pub sleeping: bool,
    /// The signals that it waits for.
    pub signals: Vec<String>,
    /// The name of the template that it runs.
    pub template: Option<String>,
    pub pull: Option<PullView>,
    /// The files that it plans to change.
    pub files: Vec<String>,
}
