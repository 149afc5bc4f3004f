//! The events of the `conversation` workflow: one thread, in which people mention Tollgate.

use serde::{Deserialize, Serialize};

use crate::errand::Order;
use crate::family::family;
use crate::forge::Repo;
use crate::run::Person;
use crate::{Digest, Text, Timestamp, WorkflowId};

family! {
    pub enum ConversationEvent in "conversation." {
        "conversation.opened" 1 => Opened { claim: String, mention: Mention },
        /// It has been dealt with by code, or has a command step or a turn now.
        "conversation.heard" 1 => Heard { idle_until: Timestamp },
        /// The reaction that shows that it is being worked on has been added to the message, or removed.
        "conversation.marked" 1 => Reacted { message: String, is_on: bool },

        /// These steps are numbered from 0.
        "conversation.chore_ordered" 2 => CommandStepQueued {
            mention: Mention,
            #[serde(rename = "chore")]
            step: CommandStep,
        },
        "conversation.chore_done" 1 => CommandStepDone { number: u32 },

        "conversation.queued" 1 => Queued { mention: Mention },
        "conversation.turn_began" 1 => TurnBegan {},
        /// The turn first reads the instructions of the repositories with these names.
        "conversation.instructions_due" 1 => InstructionsDue { repos: Vec<String> },
        /// `place` is among those repositories. `text` is `None` if what was known stays.
        "conversation.instructions_read" 1 => InstructionsRead { place: u32, text: Option<String> },
        /// All that the model has seen is dropped, and the thread is read from its start.
        /// `fingerprint` is of the prompts, the tools and the models.
        "conversation.started_afresh" 1 => StartedAfresh { fingerprint: Digest },
        /// The last of the lines asks for the answer.
        "conversation.thread_read" 1 => ThreadRead { lines: Vec<Line> },
        /// It is in play. One that has been read replaces what was known of it.
        "conversation.source_noted" 1 => SourceNoted { source: Source },
        /// It goes with the answer, and is about something that could not be read.
        "conversation.remarked" 2 => Remarked { text: Text },

        /// `explorer` is the place of the call that it works on, or `None` for the main model.
        "conversation.spoke" 1 => Spoke { explorer: Option<u32>, text: String, calls: Vec<ToolCall> },
        /// It follows `spoke`, and holds what the model needs back with those words: its reasoning,
        /// signatures and the like. Only the model's adapter reads it.
        "conversation.reasoned" 1 => Reasoned { explorer: Option<u32>, reasoning: String },
        "conversation.delegated" 1 => Delegated { call: u32, question: String },
        "conversation.returned" 1 => Returned {
            explorer: Option<u32>,
            call: u32,
            text: String,
            picture: Option<Digest>,
            files: Vec<SeenFile>,
        },
        "conversation.proposed" 1 => Proposed { repo: Repo, order: Order },
        /// This many of the oldest lines are to be summed up.
        "conversation.compaction_due" 1 => CompactionDue { explorer: Option<u32>, lines: u32 },
        "conversation.compacted" 1 => Compacted { explorer: Option<u32>, summary: String },
        "conversation.concluded" 2 => Concluded { answer: Text },
        "conversation.turn_ended" 1 => TurnEnded {},
        "conversation.queue_dropped" 1 => QueueDropped {},
    }
}

impl ConversationEvent {
    /// The images that it names. They are kept for as long as it is.
    pub fn pictures(&self) -> Vec<Digest> {
        let in_line = |line: &Line| match line {
            Line::User { pictures, .. } => pictures.clone(),
            Line::Model { .. } | Line::Result { .. } => Vec::new(),
        };
        match self {
            Self::ThreadRead { lines } => lines.iter().flat_map(in_line).collect(),
            Self::Returned { picture, .. } => Vec::from_iter(*picture),
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mention {
    /// The message's id. Later ones sort after it.
    pub message: String,
    pub by: Person,
    /// The approver groups that the person was in.
    pub groups: Vec<String>,
    /// Without Tollgate's name.
    pub text: String,
    /// The workflow whose own thread it was written in.
    pub host: Option<WorkflowId>,
}

/// A step of a command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandStep {
    /// Looks at the thread's or the channel's other workflows.
    #[serde(rename = "survey")]
    ListWorkflows(Purpose),
    Cancel {
        workflow: WorkflowId,
        title: Text,
    },
    /// Passes a message on to this errand's delivery or request.
    Amend {
        errand: WorkflowId,
        text: String,
    },
    FindTag(Repo),
    ListMerged {
        repo: Repo,
        release: Release,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Status,
    Cancel,
    Amend(String),
    Schedules,
    /// The one whose id ends in this.
    Unschedule(String),
}

/// The latest tag of the default branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub branch: String,
    /// With the time of its commit. `None` if there is no tag.
    pub tag: Option<(String, Timestamp)>,
    /// The newest of the commits since.
    pub commits: Vec<String>,
}

/// One message of an exchange with a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    User { text: String, pictures: Vec<Digest> },
    Model { text: String, calls: Vec<ToolCall> },
    Result { call: String, text: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which should be JSON.
    pub arguments: String,
}

/// A page or a design.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub at: SourceRef,
    /// Both are empty until it has been read.
    pub title: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceRef {
    /// Or a database. 32 hex digits.
    Page(String),
    /// Letters and digits, and a node such as `1:2`.
    Design { file: String, node: String },
}

/// A file that a model has been shown something of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeenFile {
    pub repo: String,
    pub path: String,
    pub commit: String,
    /// It has at least this many.
    pub lines: u64,
}
