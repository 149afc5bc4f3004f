//! The messages that a workflow has for its chat. They are posted in order, and a card is edited
//! whenever its state has moved on from what the chat shows.

use std::collections::BTreeMap;

use tollgate_events::run::{Origin, Person, Place, Posted, Realm};
use tollgate_events::{Revision, Text};

use super::gates::Gate;

const POST: &str = "post/";
const EDIT: &str = "edit/";

#[derive(Debug)]
pub(super) struct Outbox {
    /// A terminal reads the state when it likes, so nothing is sent to it.
    chat: bool,
    has_direct_messages: bool,
    /// Nobody has asked for it, so it has no thread until it has something to say.
    unattended: bool,
    /// By number, which is part of their keys. One that is sent and final is forgotten.
    messages: BTreeMap<u32, Message>,
    next: u32,
    /// The last card of each approval gate that was forgotten as final, with its number and its revision.
    closed: BTreeMap<String, (u32, Revision, Posted)>,
    thread: Option<Posted>,
    /// The thread is not its own.
    is_guest: bool,
    /// A message that is found under one of its numbers may be another one, from the lost time.
    is_restored: bool,
    pub(super) terminal_notices: Vec<Text>,
}

#[derive(Debug)]
pub(super) struct Message {
    pub(super) content: Content,
    pub(super) posted: Option<Posted>,
    /// Counts changes of the content, from 1.
    version: u32,
    /// The version that the running attempt carries.
    sending: u32,
    /// The version that the chat shows, or 0 if that is unknown.
    shown: u32,
}

#[derive(Debug)]
pub(super) enum Content {
    /// The first message, whose thread holds the rest unless the workflow is a guest in another.
    Status,
    Notice {
        text: Text,
        attention: Option<Person>,
    },
    Gate(Box<Gate>),
}

pub(super) fn is_message(key: &str) -> bool {
    number(key).is_some()
}

pub(super) fn is_edit(key: &str) -> bool {
    key.starts_with(EDIT)
}

pub(super) fn is_status(key: &str) -> bool {
    number(key) == Some(0)
}

fn number(key: &str) -> Option<u32> {
    key.strip_prefix(POST).or_else(|| key.strip_prefix(EDIT))?.parse().ok()
}

impl Content {
    /// The thread cannot be told that the thread cannot be written to.
    pub(super) fn is_direct(&self) -> bool {
        matches!(self, Self::Gate(gate) if gate.is_about_a_message())
    }

    fn is_final(&self) -> bool {
        match self {
            Self::Status => false,
            Self::Notice { .. } => true,
            Self::Gate(gate) => !gate.stands(),
        }
    }
}

impl Outbox {
    pub(super) fn new(origin: &Origin) -> Self {
        let mut outbox = Self {
            chat: origin.place != Place::Terminal,
            has_direct_messages: matches!(origin.place, Place::Chat { .. })
                && origin.person.realm != Realm::System,
            unattended: origin.person.realm == Realm::System,
            messages: BTreeMap::new(),
            next: 0,
            closed: BTreeMap::new(),
            thread: None,
            is_guest: false,
            is_restored: false,
            terminal_notices: Vec::new(),
        };
        outbox.add(Content::Status);
        outbox
    }

    pub(super) fn thread(&self) -> Option<&Posted> {
        self.thread.as_ref()
    }

    /// The thread, if it is a guest there.
    pub(super) fn host_thread(&self) -> Option<&Posted> {
        self.thread().filter(|_| self.is_guest)
    }

    pub(super) fn move_into(&mut self, thread: Posted, has_status: bool) {
        (self.thread, self.is_guest) = (Some(thread), true);
        self.messages
            .retain(|_, message| has_status || !matches!(message.content, Content::Status));
    }

    pub(super) fn message(&self, key: &str) -> Option<&Message> {
        self.messages.get(&number(key)?)
    }

    pub(super) fn pending(&self) -> Vec<String> {
        let mut first_in_line = true;
        let mut pending = Vec::new();
        for (number, message) in self.messages.iter().filter(|_| !self.unattended || self.next > 1)
        {
            if message.posted.is_some() {
                if message.shown != message.version {
                    pending.push(format!("{EDIT}{number}"));
                }
            } else if message.content.is_direct() || std::mem::take(&mut first_in_line) {
                pending.push(format!("{POST}{number}"));
            }
        }
        pending
    }

    pub(super) fn add(&mut self, content: Content) {
        if !self.has_direct_messages && content.is_direct() {
            return;
        }
        if self.chat {
            let message = Message { content, posted: None, version: 1, sending: 0, shown: 0 };
            self.messages.insert(self.next, message);
            self.next += 1;
        } else if let Content::Notice { text, .. } = content {
            self.terminal_notices.push(text);
        }
    }

    /// A chat has this news on the status card.
    pub(super) fn show(&mut self, news: &Text) {
        self.terminal_notices.extend((!self.chat).then(|| news.clone()));
        self.status_changed();
    }

    /// The key of the edit that the status card needs, if it needs one.
    pub(super) fn status_edit(&self) -> Option<String> {
        let status = self.messages.get(&0).filter(|it| it.posted.is_some());
        status.filter(|it| it.shown != it.version).map(|_| format!("{EDIT}0"))
    }

    pub(super) fn has_status_card(&self) -> bool {
        self.messages.get(&0).is_some_and(|it| it.posted.is_some())
    }

    /// The gate's card gets its buttons back. If it is gone, there is a new one.
    pub(super) fn ask_again(&mut self, gate: &Gate) {
        let content = Content::Gate(Box::new(gate.clone()));
        let is_its = |message: &&mut Message| matches!(&message.content, Content::Gate(it) if (&it.name, it.revision) == (&gate.name, gate.revision));
        if let Some(message) = self.messages.values_mut().rfind(is_its) {
            (message.content, message.version) = (content, message.version + 1);
        } else if let Some((number, revision, posted)) = self.closed.remove(&gate.name)
            && revision == gate.revision
        {
            let message =
                Message { content, posted: Some(posted), version: 1, sending: 0, shown: 0 };
            self.messages.insert(number, message);
        } else {
            self.add(content);
        }
    }

    pub(super) fn status_changed(&mut self) {
        if let Some(status) = self.messages.get_mut(&0) {
            status.version += 1;
        }
    }

    /// The chat may show a later state than the log has.
    pub(super) fn restored(&mut self) {
        self.is_restored = true;
        self.messages.values_mut().for_each(|message| message.version += 1);
    }

    pub(super) fn gate_changed(&mut self, gate: &Gate) {
        for message in self.messages.values_mut() {
            if let Content::Gate(shown) = &mut message.content
                && (&shown.name, shown.revision) == (&gate.name, gate.revision)
                // A revision that is asked again has a new card.
                && shown.stands()
            {
                shown.state = gate.state.clone();
                message.version += 1;
            }
        }
    }

    pub(super) fn attempt_started(&mut self, key: &str) {
        self.update(key, |message| (message.sending, message.shown) = (message.version, 0));
    }

    pub(super) fn posted(&mut self, key: &str, posted: Posted, found: bool) {
        if number(key) == Some(0) && !self.is_guest {
            self.thread = Some(posted.clone());
        }
        let is_restored = self.is_restored;
        self.update(key, |message| {
            message.posted = Some(posted);
            // What an earlier attempt posted is known only if the content has never changed.
            if found && (message.version > 1 || is_restored) {
                message.sending = 0;
            }
        });
    }

    pub(super) fn attempt_succeeded(&mut self, key: &str) {
        self.update(key, |message| message.shown = message.sending);
    }

    pub(super) fn remove(&mut self, key: &str) -> Option<Message> {
        self.messages.remove(&number(key)?)
    }

    /// A gate that still stands gets a new card.
    pub(super) fn lost(&mut self, key: &str) {
        let Some(Message { content, .. }) = self.remove(key) else { return };
        if matches!(&content, Content::Gate(gate) if gate.stands()) {
            self.add(content);
        }
    }

    fn update(&mut self, key: &str, change: impl FnOnce(&mut Message)) {
        let Some(number) = number(key) else { return };
        let Some(message) = self.messages.get_mut(&number) else { return };
        change(message);
        if message.shown == message.version
            && message.content.is_final()
            && let Some(Message { content: Content::Gate(gate), posted: Some(posted), .. }) =
                self.messages.remove(&number)
            && gate.approving_choice().is_some()
        {
            self.closed.insert(gate.name, (number, gate.revision, posted));
        }
    }
}
