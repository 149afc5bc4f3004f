//! The events of the `triage` workflow: from an issue that nobody has looked at to a person's last step.

use serde::{Deserialize, Serialize};

use crate::family::family;
use crate::forge::{Issue, IssueRef, PullRef, Repo};
use crate::{Text, Timestamp};

family! {
    pub enum TriageEvent in "triage." {
        "triage.ordered" 1 => Ordered { case: Case, agent: String, purpose: Purpose },
        "triage.began" 1 => Began { issue: IssueRef },
        /// They are done in order, before any other work.
        "triage.chores_ordered" 2 => SideEffectsQueued { #[serde(rename = "chores")] effects: Vec<SideEffect> },
        "triage.chore_done" 1 => SideEffectDone {},
        "triage.chores_dropped" 1 => SideEffectsDropped {},

        /// Of the next of the case's sources. `None` if it cannot be read.
        "triage.source_read" 1 => SourceRead { diff: Option<SourceDiff> },
        "triage.checked_out" 1 => CheckedOut {},
        "triage.misjudged" 1 => Misjudged { problem: String },
        "triage.judged" 1 => Judged { judgement: Judgement },
        "triage.ruled" 2 => Ruled { ruling: Ruling },

        "triage.look_due" 1 => LookDue {},
        /// The issue has been read again.
        "triage.looked" 2 => Looked { revision: String, at: Timestamp },
        "triage.fix_wanted" 1 => FixWanted {},
        /// It tries to join a fix that is under way, and else to start one.
        "triage.fix_sought" 1 => FixSought { needs_gate: bool },
        "triage.fix_found" 1 => FixFound { is_own: bool },
        "triage.own_fix_ended" 1 => OwnFixEnded {},
        /// It wants the fix no more, and ends with this outcome once that has let it go.
        "triage.leaving" 2 => Leaving { outcome: Text },
        "triage.pull_opened" 1 => PullOpened { pull: PullRef },
        /// Whatever becomes of the pull request, a person has to finish the issue.
        "triage.left_to_a_person" 1 => LeftToAPerson {},
        "triage.merge_reported" 1 => MergeReported { is_whole: bool },
        /// It ends once its side effects are done.
        "triage.concluded" 2 => Concluded { outcome: Text },
    }
}

/// An issue as it passed the entry filter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// Without hidden text, and with members' requests for another look at the end of its body.
    pub issue: Issue,
    /// Changes with each request for another look.
    pub revision: String,
    /// From the reporting bot's marker.
    pub key: Option<String>,
    pub sources: Vec<SourcePull>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// `slot` is one of the repository's few places for runs that are being judged.
    Live {
        #[serde(rename = "seat")]
        slot: u32,
    },
    /// It ends at the ruling, and writes nothing. Without a commit, the base branch is judged.
    Trial { commit: Option<String> },
}

/// A pull request that an issue links to, in a repository that the config allows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourcePull {
    pub repo: Repo,
    pub number: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceDiff {
    pub title: String,
    pub text: String,
    pub is_whole: bool,
}

/// What the agent says. All of it is a claim.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub reason: String,
    pub evidence: Vec<Evidence>,
    pub api_calls: Vec<Comparison>,
    pub risk: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Proceed,
    NoAction,
    Hold,
    Reject,
}

impl Verdict {
    pub const ALL: [Self; 4] = [Self::Proceed, Self::NoAction, Self::Hold, Self::Reject];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub criterion: String,
    /// `file:line`, or empty.
    pub location: String,
    pub result: Finding,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Met,
    NotMet,
    Unclear,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub source: String,
    pub ours: String,
    pub result: String,
}

/// What code makes of a judgement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    pub verdict: Verdict,
    /// Why it is `hold`, if the agent said otherwise or was not asked.
    pub doubt: Option<Text>,
    /// What was judged.
    pub commit: String,
    /// The locations that do not exist in it.
    pub missing: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SideEffect {
    Comment(Text),
    Label { add: Vec<String>, remove: Vec<String> },
    Todo { project: String, note: Text },
    TickOff { project: String },
    CloseIssue,
    RemoveWorktree,
    LeaveFix,
}
