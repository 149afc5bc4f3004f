//! Work in the outside world: what workflows ask of a chat, a forge, a model, a workspace, a
//! sandbox and a tracker, and what comes back.

mod dialogue;
mod dispatch;
mod docket;
mod listing;
mod outcome;
mod precondition;
mod reading;
mod terms;
mod tracker;
mod transcript;
mod workshop;

use std::time::Duration;

use tollgate_events::forge::{Concern, IssueRef, NewIssue, PullRef, Relation, Repo};
use tollgate_events::run::{Class, Posted, Repair};
use tollgate_events::spec::ModelChoice;
use tollgate_events::{Timestamp, WorkflowId};

pub use dialogue::{DialogueCall, Spoken, Tool};
pub use dispatch::Dispatch;
pub use docket::{Deed, Docket, Entry, Interest, Standing};
pub use listing::{Artifact, CiRun, Listed, PullFile, PullView, Query, Stance};
pub use outcome::{Failure, Outage, Outcome, Output, Spend};
pub use precondition::Precondition;
pub use reading::{BrowseCall, LibraryCall, Reading};
pub use terms::{Port, Terms};
pub use tracker::{TrackerCall, Wish};
pub use transcript::{Content, Said, SharedFile, Transcript};
pub use workshop::{
    AgentCall, AgentResult, AgentStage, AgentTask, BranchRecipe, CheckoutRecipe, ChecksCall, Desk,
    EarlierStep, Plan, Preparation, PromptCall, Recipe, SandboxCall, ScriptCall, Source, StepCall,
    UpkeepCall, WorkspaceCall,
};

use crate::card::Card;
use crate::{Approved, Input};

/// One attempt at an effect.
#[derive(Clone, Debug)]
pub struct Job {
    pub effect: Effect,
    pub class: Class,
    pub mode: Mode,
    /// Names the effect across all its attempts. A findable effect leaves it on what it creates.
    pub marker: String,
    /// When its first attempt started.
    pub since: Timestamp,
    /// The earliest time at which the cause of its workflow can have happened.
    pub caused_at: Timestamp,
    /// How many attempts in a row have failed.
    pub failures: u32,
    /// In place of its port's. Running into it gives the work up.
    pub time_limit: Option<Duration>,
}

impl Job {
    /// For a process that has had the log since `opened_at`. Nothing shows it whether the disk was
    /// rolled back before that, so it looks for what an older cause may have created already. A second
    /// copy of a message does less harm than those look-ups would.
    pub fn in_case_of_rollback(self, opened_at: Timestamp) -> Self {
        let creates = self.class == Class::Findable && self.effect.terms().port != Port::Chat;
        if !creates || self.caused_at >= opened_at {
            return self;
        }
        let mode = if self.mode == Mode::Do { Mode::FindFirst } else { self.mode };
        Self { mode, since: self.since.min(self.caused_at), ..self }
    }

    /// What a look-up searches for: the marker from the last group of its workflow's id on. That
    /// group is the same in a workflow which was started again after a restore.
    pub fn marker_end(&self) -> &str {
        let id = self.marker.split('/').next().unwrap_or_default();
        self.marker.split_at(id.rfind('-').unwrap_or(0)).1
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Do,
    /// An earlier attempt may have worked, or may still do so.
    FindOrDo,
    /// It may have been done before a restore, which is long enough ago to look at once.
    FindFirst,
    /// An earlier attempt may have worked, and it is no longer wanted.
    FindOnly,
    /// It is done once more, after an earlier attempt has had the time to land.
    Repeat,
}

#[derive(Clone, Debug)]
pub enum Effect {
    Chat(ChatCall),
    Forge(Repo, ForgeCall),
    Model(ModelCall),
    Dialogue(DialogueCall),
    Browse(BrowseCall),
    Library(LibraryCall),
    Workspace(Desk, WorkspaceCall),
    Sandbox(Desk, SandboxCall),
    /// In a worktree, or else in an empty folder. Gives what it printed on stdout, as a text in
    /// [`Output::Data`], or a permanent failure if it does not exit with 0.
    Script(Option<Desk>, ScriptCall),
    Tracker(TrackerCall),
    Upkeep(UpkeepCall),
    Workflows(WorkflowsCall),
}

/// The runtime answers these itself.
#[derive(Clone, Debug)]
pub enum WorkflowsCall {
    /// Gives [`Output::Done`]. A start happens once, and any other input may come too late.
    Send(WorkflowId, Box<Input>),
    /// To whoever holds the claim, once for each `delivery`. Gives [`Output::Done`], or
    /// [`Output::Absent`] if nobody does.
    SendToHolder { claim: String, delivery: String, input: Box<Input> },
    /// Gives those of them that have ended or do not exist, as a list in [`Output::Data`].
    Ended(Vec<WorkflowId>),
    /// Gives the [`View`](crate::card::View) of each member of the circle, and of `also`, each
    /// followed by its children's: a list of lists in [`Output::Data`].
    Survey { circle: String, also: Option<WorkflowId> },
}

#[derive(Clone, Debug)]
pub enum ChatCall {
    Post {
        to: Destination,
        card: Card,
    },
    /// `last_resort`: the card is a person's only word of a failure, so no other can report on it.
    Edit {
        message: Posted,
        card: Card,
        last_resort: bool,
    },
    /// Puts the sign that it is being worked on onto someone's message, or takes it off. Gives
    /// [`Output::Done`], also if nothing had to change or the message is gone.
    Mark {
        channel: String,
        message: String,
        is_on: bool,
    },
    /// The messages after `after`, up to and with `until`. Gives a [`Transcript`] in
    /// [`Output::Data`].
    ReadThread {
        thread: Posted,
        after: Option<String>,
        until: String,
        /// The id of the person whose time zone is wanted.
        asker: String,
    },
    /// Findable. Shows the link as the image of a QR code. Gives [`Output::Done`].
    PostCode {
        thread: Posted,
        title: String,
        link: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Channel(String),
    Thread(Posted),
    /// A private message to the person with this id.
    Direct(String),
}

#[derive(Clone, Debug)]
pub enum ForgeCall {
    /// The file at `path`, or else the README, cut to what best matches `query`.
    ReadGlossary {
        path: String,
        query: String,
        max_chars: usize,
    },
    FindSimilar {
        title: String,
        body: String,
        limit: usize,
    },
    /// `credit` is Markdown for the end of the body: who asked, where, and who approved.
    CreateIssue {
        issue: Approved<NewIssue>,
        credit: String,
    },
    Relate {
        issue: IssueRef,
        relation: Approved<Relation>,
    },
    /// Gives [`Output::Issue`]. A pull request is no issue.
    ReadIssue {
        number: u64,
    },
    /// Gives [`Output::Data`]: the numbers of those that were deleted or transferred.
    FindDeleted {
        issues: Vec<u64>,
    },
    /// Gives [`Output::Done`], also if it was closed already.
    CloseIssue {
        number: u64,
    },
    /// Findable. Gives [`Output::Pull`].
    OpenPull {
        plan: Approved<Plan>,
        pull: NewPull,
    },
    /// Findable. Gives [`Output::Done`].
    Comment {
        on: Topic,
        body: String,
    },
    /// Gives [`Output::PullState`], without the concerns whose ids are in `seen`.
    ReadPull {
        number: u64,
        seen: Vec<String>,
    },
    /// Gives a [`PullView`] in [`Output::Data`].
    ViewPull {
        number: u64,
        max_diff_chars: usize,
    },
    /// Gives a list of [`Listed`] in [`Output::Data`], the latest change first.
    List(Query),
    /// Gives [`Output::Done`], also if nothing had to change.
    Label {
        on: Topic,
        add: Vec<String>,
        remove: Vec<String>,
        /// Nothing is added to an issue that has one of these.
        unless: Vec<String>,
    },
    /// Never repeated. Gives a [`CiRun`] in [`Output::Data`], or [`Output::RefMoved`].
    Dispatch(Approved<Dispatch>),
    /// Gives a [`CiRun`] in [`Output::Data`].
    ReadRun {
        id: u64,
    },
    /// The one run of the workflow that our own account has dispatched on this ref since then, but
    /// for those that are `known`. Gives a [`CiRun`] in [`Output::Data`], or [`Output::Absent`].
    /// It fails if there are several.
    FindRun {
        workflow: String,
        git_ref: String,
        since: Timestamp,
        known: Vec<u64>,
    },
    /// Brings the index of similar issues up to date. Gives [`Output::Done`].
    Reindex,
    /// Gives [`Output::Docket`], or [`Output::Absent`] if there is no such issue.
    ReadDocket {
        number: u64,
        interest: Interest,
    },
    /// Gives a list of sentences in [`Output::Data`]: why CI may run on `branch`, or on a pull
    /// request from it. With none, no CI that the forge shows would.
    FindCi {
        /// `None` for the default branch.
        base: Option<String>,
        branch: String,
    },
}

/// What is commented on or labelled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topic {
    Issue(u64),
    Pull(u64),
}

impl Topic {
    pub fn number(self) -> u64 {
        let (Self::Issue(number) | Self::Pull(number)) = self;
        number
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewPull {
    pub title: String,
    pub body: String,
    pub branch: String,
    pub base: String,
    /// The branch's last commit.
    pub commit: String,
    pub draft: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PullState {
    pub pull: PullRef,
    /// `None` if it comes from another repository.
    pub branch: Option<String>,
    pub base: String,
    /// Its last commit, if the forge says.
    pub head: Option<String>,
    pub fate: Fate,
    /// Of a merged one: the commit that brought it into its base.
    pub merge_commit: Option<String>,
    pub concerns: Vec<Concern>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Open,
    Merged,
    Closed,
}

#[derive(Clone, Debug)]
pub struct ModelCall {
    pub model: ModelChoice,
    pub instructions: String,
    pub material: String,
    pub schema_name: String,
    pub schema: serde_json::Value,
    /// The model's last reply and what was wrong with it.
    pub repair: Option<Repair>,
}
