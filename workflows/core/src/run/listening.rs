//! What people write to a workflow: who has authority, what answers a gate, and what waits for a model.
//!
//! A message for Tollgate is either refused, or stored. One that is stored reaches a model, or the
//! thread is told that it has not.

use std::collections::BTreeSet;

use itertools::{Itertools, chain};
use tollgate_events::discussion::{Author, Statement, Venue};
use tollgate_events::run::{Origin, Person, Place, Posted, RunEvent};
use tollgate_events::{Digest, WorkflowId};
use tollgate_text::markdown::{clip, one_line, visible};
use tollgate_text::{Text, english, text};

use super::gates::{Gate, GateState};
use super::turn::Turn;
use super::{Live, Shared};
use crate::effect::{Acknowledge, Content, Effect, React, ReadMessage, ThreadMessage, Topic};
use crate::{
    Addressee, Answer, ChatMessage, Discussion, Key, MadeBy, Refusal, Workflow, WrittenChoice,
};

/// These two are followed by the statement's number.
const REACT: &str = "said/react/";
const READ_FILES: &str = "said/files/";

const MAX_MESSAGE_CHARS: usize = 20_000;
const MAX_WAITING: usize = 10;
/// Of a message that is only context. Those of people without authority have a count of their own.
const MAX_CONTEXT_CHARS: usize = 4_000;
const MAX_CONTEXT_MESSAGES: usize = 300;
/// For all files of one message.
const MAX_FILES_CHARS: usize = 20_000;
const MAX_FAILURE_CHARS: usize = 1_500;

/// The discussion, and the work in the chat that it still owes.
#[derive(Debug, Default)]
pub(super) struct Listening {
    pub(super) discussion: Discussion,
    /// The numbers of the statements that are to get the reaction that shows that they have arrived.
    unacknowledged: BTreeSet<u32>,
}

pub(super) fn is_about_a_statement(key: &str) -> bool {
    number_in(key, REACT).or(number_in(key, READ_FILES)).is_some()
}

fn number_in(key: &str, prefix: &str) -> Option<u32> {
    key.strip_prefix(prefix)?.parse().ok()
}

/// Its members are the guests of this thread whose open question a reply answers.
pub fn asking_group(channel: &str, thread: &str) -> String {
    format!("asking/{channel}/{thread}")
}

/// Finds the child of this parent that has a discussion, in a thread where both are guests.
pub fn guest_address(parent: WorkflowId) -> String {
    format!("guest-of/{parent}")
}

impl Listening {
    /// In another workflow's thread, reactions are that one's.
    pub(super) fn add(&mut self, statement: Statement, has_files: bool, is_guest: bool) {
        let number = self.discussion.statements.len() as u32 + 1;
        if !is_guest && statement.is_addressed && matches!(statement.venue, Venue::Thread { .. }) {
            self.unacknowledged.insert(number);
        }
        self.discussion.unread.extend(has_files.then_some(number));
        self.discussion.statements.push(statement);
    }

    pub(super) fn add_files(&mut self, number: u32, text: &str, pictures: Vec<Digest>) {
        self.discussion.unread.retain(|it| *it != number);
        if let Some(statement) = self.discussion.statements.get_mut(place_of(number)) {
            (statement.attached, statement.pictures) = (text.into(), pictures);
        }
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = String> {
        let reactions = self.unacknowledged.iter().map(|number| format!("{REACT}{number}"));
        chain!(reactions, self.discussion.unread.iter().map(|it| format!("{READ_FILES}{it}")))
    }

    /// The work has succeeded, or is given up.
    pub(super) fn work_ended(&mut self, key: &str) {
        number_in(key, REACT).map(|number| self.unacknowledged.remove(&number));
    }

    pub(super) fn call(&self, key: &str, thread: &Posted, origin: &Origin) -> Option<Effect> {
        let id = |number| match &self.discussion.statements.get(place_of(number))?.venue {
            Venue::Thread { message } => Some(message.clone()),
            Venue::Run | Venue::Request | Venue::Issue | Venue::Review => None,
        };
        Some(match number_in(key, REACT) {
            Some(number) if let Place::Issue { number: issue } = origin.place => {
                let (repo, on) = (origin.repo.clone()?, Topic::Issue(issue));
                Acknowledge { repo, on, remark: id(number)? }.into()
            }
            Some(number) => {
                React { channel: thread.channel.clone(), message: id(number)?, is_on: true }.into()
            }
            None => {
                ReadMessage { thread: thread.clone(), id: id(number_in(key, READ_FILES)?)? }.into()
            }
        })
    }
}

fn place_of(number: u32) -> usize {
    (number as usize).saturating_sub(1)
}

impl Shared {
    pub(super) fn discussion(&self) -> &Discussion {
        &self.listening.discussion
    }
}

impl<W: Workflow> Live<W> {
    pub(super) fn written_choice(&self, gate: &Gate) -> Option<WrittenChoice> {
        self.workflow.written_choice(W::Gate::parse(&gate.name)?, &gate.question.choices)
    }

    /// The standing gate at which a message is a choice.
    fn gate_for_messages(&self) -> Option<(&Gate, WrittenChoice)> {
        let mut all =
            self.shared.gates.standing().filter_map(|it| Some((it, self.written_choice(it)?)));
        all.find(|(_, written)| written.made_by != MadeBy::Form)
    }

    /// Messages in a thread that is not its own find it by this address and this group.
    pub(super) fn names_as_guest(&self) -> (Option<String>, Option<String>) {
        let shared = &self.shared;
        let host =
            shared.outbox.host_thread().filter(|_| W::HAS_DISCUSSION && shared.ending.is_none());
        let address =
            host.and(shared.children.lineage.ancestors.last()).copied().map(guest_address);
        let asking = host.filter(|_| self.has_open_question());
        (address, asking.map(|root| asking_group(&root.channel, &root.id)))
    }

    fn has_open_question(&self) -> bool {
        self.gate_for_messages()
            .is_some_and(|(gate, it)| it.made_by == MadeBy::AnyReply && gate.is_open())
    }
}

impl<W: Workflow> Turn<'_, W> {
    pub(super) fn wrote(&mut self, message: ChatMessage) -> Result<(), Refusal> {
        let ChatMessage { by, to, text, id, has_files } = message;
        let (shared, text) = (&self.live.shared, visible(text.trim()));
        let entitled = match shared.ending {
            _ if !W::HAS_DISCUSSION => Err(text!(message_has_no_reader).into()),
            Some(_) => Err(Refusal::Ended(shared.current_status())),
            None if text.is_empty() => Err(text!(message_empty).into()),
            None => shared.entitle(&by, W::STARTERS, self.policy),
        };
        let is_answer =
            to == Addressee::Anyone && entitled.is_ok() && self.live.has_open_question();
        let has_files = has_files && id.is_some() && entitled.is_ok();
        let statement = Statement {
            author: Author::Person { person: by.person.clone(), has_authority: entitled.is_ok() },
            venue: id.map_or(Venue::Run, |message| Venue::Thread { message }),
            text,
            attached: String::new(),
            pictures: Vec::new(),
            is_addressed: to == Addressee::Tollgate || is_answer,
        };
        if !statement.is_addressed {
            if matches!(entitled, Ok(()) | Err(Refusal::NotEntitled(_))) {
                self.keep_as_context(statement, has_files);
            }
            return Ok(());
        }
        entitled?;
        if statement.text.chars().nth(MAX_MESSAGE_CHARS).is_some() {
            return Err(text!(request_too_long, limit = MAX_MESSAGE_CHARS).into());
        }
        if let Some((gate, WrittenChoice { choice, field, .. })) = self.live.gate_for_messages() {
            let (ticket, values) =
                (gate.ticket(shared.id), [(field.into(), statement.text.clone())].into());
            let answer = Answer { by, ticket, choice: choice.into(), pick: None, values };
            let gate = shared.admit(&answer, self.policy)?.clone();
            return self.decide(gate, answer, Some(RunEvent::Said { statement, has_files }));
        }
        if shared.discussion().waiting().count() >= MAX_WAITING {
            return Err(text!(messages_waiting, count = MAX_WAITING).into());
        }
        self.emit(RunEvent::Said { statement, has_files });
        self.follow(|workflow, _| Some(workflow.on_mention()));
        // Whoever writes to a model that has failed wants it to try again.
        let is_models = |gate: &Gate| gate.failed_key().is_some_and(|key| self.live.is_paid(key));
        for gate in self.gates_where(|gate| gate.is_open() && is_models(gate)) {
            self.retry(gate, &by);
        }
        self.point_to_the_buttons();
        Ok(())
    }

    /// What a person has typed into the form of a gate's [`WrittenChoice`].
    pub(super) fn typed_in_form(&self, gate: &Gate, answer: &Answer) -> Option<RunEvent> {
        let written = self.live.written_choice(gate).filter(|it| it.choice == answer.choice)?;
        let text = answer.text(written.field).ok()??;
        Some(RunEvent::Said { statement: addressed(&answer.by.person, text), has_files: false })
    }

    fn keep_as_context(&mut self, mut statement: Statement, has_files: bool) {
        let is_alike = |it: &&Statement| {
            !it.is_addressed
                && it.person().is_some()
                && it.may_reach_a_model() == statement.may_reach_a_model()
        };
        let all = self.live.shared.discussion().statements();
        if all.iter().filter(is_alike).count() < MAX_CONTEXT_MESSAGES {
            statement.text = clip(&statement.text, MAX_CONTEXT_CHARS);
            self.emit(RunEvent::Said { statement, has_files });
        }
    }

    /// It is said once for each gate that holds a message up.
    fn point_to_the_buttons(&mut self) {
        let unhinted = self.gates_where(|gate| {
            !gate.is_about_a_message()
                && matches!(gate.state, GateState::Open { hinted: false, .. })
        });
        if let Some(gate) = unhinted.into_iter().next() {
            self.emit(RunEvent::GateHinted { gate: gate.name });
            self.tell(text!(message_waits_at_gate, title = gate.question.title), None);
        }
    }

    /// It does nothing unless this work reads a statement's files.
    pub(super) fn take_files(&mut self, key: &str, read: Result<Option<&ThreadMessage>, Text>) {
        let Some(number) = number_in(key, READ_FILES) else { return };
        let (mut parts, mut pictures, mut problems) = (Vec::new(), Vec::new(), Vec::new());
        match read {
            Err(cause) => problems.push(text!(message_files_unread, cause)),
            Ok(None) => {}
            Ok(Some(message)) => {
                parts.extend(message.quoted.iter().map(|it| format!("Attached: {it}")));
                for file in &message.files {
                    let name = one_line(&file.name);
                    match &file.content {
                        Content::Text(text) => parts.push(format!("The file {name}:\n{text}")),
                        Content::Picture(picture) => pictures.push(*picture),
                        Content::Unread(why) => problems.push(text!(file_unread, name, why)),
                    }
                }
            }
        }
        let read = visible(&parts.iter().map(|part| format!("\n\n{part}")).join(""));
        if read.chars().nth(MAX_FILES_CHARS).is_some() {
            problems.push(text!(message_files_cut, limit = MAX_FILES_CHARS));
        }
        let missing = problems.iter().map(|it| format!("\n\n({})", english(it))).join("");
        let text = clip(&read, MAX_FILES_CHARS) + &missing;
        self.emit(RunEvent::FilesRead { number, text, pictures });
        let statement = self.live.shared.discussion().statements().get(place_of(number));
        if statement.is_some_and(|it| it.is_addressed) && !problems.is_empty() {
            self.tell(Text::sentences(problems), None);
        }
    }

    pub(super) fn heard(&mut self, through: u32) {
        let discussion = self.live.shared.discussion();
        let through = through.min(discussion.statements().len() as u32);
        let mut covered = discussion.statements().iter().take(through as usize);
        if covered.by_ref().skip(discussion.heard as usize).any(|it| it.is_addressed) {
            self.emit(RunEvent::Heard { through });
        }
    }

    /// So that the model's next try is no mere repeat.
    pub(super) fn note_failure_for_the_model(&mut self, key: &str, problem: &Text) {
        let is_outage = self.work(key).is_some_and(|work| work.outage.is_some());
        if W::HAS_DISCUSSION && self.live.is_paid(key) && !is_outage {
            let text = format!("A turn failed. {}", clip(&english(problem), MAX_FAILURE_CHARS));
            let statement = Statement::of(Author::Host, text);
            self.emit(RunEvent::Said { statement, has_files: false });
        }
    }

    pub(super) fn report_undelivered(&mut self) {
        let shared = &self.live.shared;
        if !shared.discussion().has_waiting() {
            return;
        }
        let quoted = |it: &Statement| Text::from(clip(&one_line(&it.text), 200));
        let messages = Text::bullets(shared.discussion().waiting().map(quoted));
        self.emit(RunEvent::NotDelivered {});
        self.tell(Text::paragraphs([text!(messages_not_delivered), messages]), None);
    }
}

/// Words for Tollgate from a person whom a gate has admitted.
pub fn addressed(person: &Person, text: String) -> Statement {
    let author = Author::Person { person: person.clone(), has_authority: true };
    Statement { is_addressed: true, ..Statement::of(author, text) }
}
