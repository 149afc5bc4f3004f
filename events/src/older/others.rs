//! Older versions of the events of triage, pipelines, conversations and errands.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::conversation::{CommandStep, ConversationEvent, Mention, Purpose, Release};
use crate::errand::ErrandEvent;
use crate::family::conversions;
use crate::forge::Repo;
use crate::pipeline::{Need, PipelineEvent, TaskId};
use crate::run::Class;
use crate::spec::SpecEvent;
use crate::triage::{Ruling, SideEffect, TriageEvent, Verdict};
use crate::{Text, Timestamp, WorkflowId};

conversions! {
    impl SpecEvent {}
}

conversions! {
    impl TriageEvent {
        "triage.chores_ordered" 1 { chores: Vec<SideEffect1> } =>
            Self::SideEffectsQueued { effects: chores.into_iter().map(Into::into).collect() },
        "triage.ruled" 1 { ruling: Ruling1 } => {
            let Ruling1 { verdict, doubt, commit, missing } = ruling;
            Self::Ruled { ruling: Ruling { verdict, doubt: doubt.map(Text::Plain), commit, missing } }
        },
        "triage.looked" 1 { revision: String, next_at: Option<Timestamp> } =>
            Self::Looked { revision, at: next_at.unwrap_or_default() },
        "triage.leaving" 1 { outcome: String } => Self::Leaving { outcome: outcome.into() },
        "triage.concluded" 1 { outcome: String } => Self::Concluded { outcome: outcome.into() },
    }
}

#[derive(Serialize, Deserialize)]
struct Ruling1 {
    verdict: Verdict,
    doubt: Option<String>,
    commit: String,
    missing: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SideEffect1 {
    Comment(String),
    Label { add: Vec<String>, remove: Vec<String> },
    Todo { project: String, note: String },
    TickOff { project: String },
    CloseIssue,
    RemoveWorktree,
    LeaveFix,
}

impl From<SideEffect1> for SideEffect {
    fn from(old: SideEffect1) -> Self {
        match old {
            SideEffect1::Comment(body) => Self::Comment(Text::Markdown(body)),
            SideEffect1::Label { add, remove } => Self::Label { add, remove },
            SideEffect1::Todo { project, note } => Self::Todo { project, note: note.into() },
            SideEffect1::TickOff { project } => Self::TickOff { project },
            SideEffect1::CloseIssue => Self::CloseIssue,
            SideEffect1::RemoveWorktree => Self::RemoveWorktree,
            SideEffect1::LeaveFix => Self::LeaveFix,
        }
    }
}

conversions! {
    impl PipelineEvent {
        "pipeline.needs" 1 { task: TaskId, need: Need1, memo: String } =>
            Self::Needs { task, need: need.into_present(&memo), memo },
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Need1 {
    Work { phase: u32, class: Class, paid: bool, holds: bool },
    Time(Timestamp),
    Signal(String),
    Decision,
    Child,
}

impl Need1 {
    /// A `ci` step used to follow its run by waiting and reading in turn. No other step has the id
    /// of a run in its memo.
    fn into_present(self, memo: &str) -> Need {
        let follows_a_run = memo.parse::<Value>().is_ok_and(|memo| memo["id"].is_u64());
        match self {
            Self::Work { .. } | Self::Time(_) if follows_a_run => {
                Need::Poll { phase: 1, since: Timestamp(0) }
            }
            Self::Work { phase, holds, .. } => Need::Work { phase, holds },
            Self::Time(at) => Need::Time(at),
            Self::Signal(name) => Need::Signal(name),
            Self::Decision => Need::Decision,
            Self::Child => Need::Child,
        }
    }
}

conversions! {
    impl ConversationEvent {
        "conversation.chore_ordered" 1 { mention: Mention, chore: CommandStep1 } =>
            Self::CommandStepQueued { mention, step: chore.into() },
        "conversation.remarked" 1 { text: String } => Self::Remarked { text: Text::Markdown(text) },
        "conversation.concluded" 1 { answer: String } =>
            Self::Concluded { answer: Text::Markdown(answer) },
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum CommandStep1 {
    Survey(Purpose),
    Cancel { workflow: WorkflowId, title: String },
    Amend { errand: WorkflowId, text: String },
    FindTag(Repo),
    ListMerged { repo: Repo, release: Release },
}

impl From<CommandStep1> for CommandStep {
    fn from(old: CommandStep1) -> Self {
        match old {
            CommandStep1::Survey(purpose) => Self::ListWorkflows(purpose),
            CommandStep1::Cancel { workflow, title } => {
                Self::Cancel { workflow, title: title.into() }
            }
            CommandStep1::Amend { errand, text } => Self::Amend { errand, text },
            CommandStep1::FindTag(repo) => Self::FindTag(repo),
            CommandStep1::ListMerged { repo, release } => Self::ListMerged { repo, release },
        }
    }
}

conversions! {
    impl ErrandEvent {
        "errand.dispatched" 1 { build: u32, run: u64, next_at: Timestamp } =>
            Self::Dispatched { build, run, at: next_at },
    }
}
