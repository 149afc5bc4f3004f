//! The forge: where a repository's issues, pull requests and CI runs are.

use serde::{Deserialize, Serialize};
use tollgate_events::forge::{
    Candidate, Document, Issue, IssueRef, NewIssue, PullRef, Relation, Repo,
};
use tollgate_text::markdown::literal;
use tollgate_text::{Language, Text, text};

use super::port::port;
use super::{
    Acknowledge, CiRun, DispatchCi, Dispatched, EditIssueCard, FindCiRun, ForgeNews, HistoryFilter,
    IssueHistory, Listed, LookAgain, MayCiRun, Plan, PostIssueCard, PullState, PullView, Query,
    ReadCiRun, ReadPull, ReplyInThread,
};
use crate::effect::{Edited, PostedCard};
use crate::{Approved, Shown};

/// The name of the commit status that carries Tollgate's verdict. Rulesets require it by this name.
pub const PROOF_STATUS: &str = "tollgate/proof";

port! {
    pub trait Forge for ForgeCall with repo: Repo => Fallible;
    repeatable {
        fn read_glossary(ReadGlossary) -> Option<Document>;
        fn find_similar(FindSimilar) -> Vec<Candidate>;
        fn update_index(UpdateIndex) -> ();
        /// A pull request is no issue.
        fn read_issue(ReadIssue) -> TypedIssue;
        /// Gives `None` if there is no such issue.
        fn read_history(ReadHistory) -> Option<IssueHistory>;
        /// Gives `None` if all is as the caller knows it.
        fn look_again(LookAgain) -> Option<ForgeNews>;
        /// It also succeeds if the issue was closed already.
        fn close_issue(CloseIssue) -> ();
        /// It also succeeds if nothing had to change.
        fn label(Label) -> ();
        /// Gives a sentence for each label and each reviewer that the forge has refused.
        fn request_review(RequestReview) -> Vec<Text>;
        /// The latest change comes first.
        fn list(List) -> Vec<Listed>;
        fn read_pull(ReadPull) -> PullState;
        /// Adds the reaction that shows that a remark has arrived. One that is gone needs none.
        fn acknowledge(Acknowledge) -> ();
        fn edit_issue_card(EditIssueCard) -> Edited;
        fn view_pull(ViewPull) -> PullView;
        /// It replaces what was set on that commit before, and never counts as CI.
        fn set_status(SetStatus) -> ();
        /// It writes nothing if the text would stay the same.
        fn update_pull(UpdatePull) -> ();
        /// The latest change comes first. A pull request whose files cannot be read is left out.
        fn find_overlaps(FindOverlaps) -> Vec<Overlap>;
        fn may_ci_run(MayCiRun) -> bool;
        fn read_ci_run(ReadCiRun) -> CiRun;
        /// It fails if there are several.
        fn find_ci_run(FindCiRun) -> Option<CiRun>;
    }
    findable {
        fn create_issue / find_issue(CreateIssue) -> CreatedIssue;
        fn relate / find_relation(Relate) -> ();
        fn open_pull / find_pull(OpenPull) -> OpenedPull;
        fn comment / find_comment(Comment) -> ();
        fn reply / find_reply(ReplyInThread) -> ();
        fn post_issue_card / find_issue_card(PostIssueCard) -> PostedCard;
    }
    once {
        fn dispatch_ci(DispatchCi) -> Dispatched;
    }
}

/// Reads the file at `path`, or else the README, cut to what best matches `query`.
#[derive(Clone, Debug)]
pub struct ReadGlossary {
    pub repo: Repo,
    pub path: String,
    pub query: String,
    pub max_chars: usize,
}

#[derive(Clone, Debug)]
pub struct FindSimilar {
    pub repo: Repo,
    pub title: String,
    pub body: String,
    pub limit: usize,
}

/// Brings the index of similar issues up to date.
#[derive(Clone, Debug)]
pub struct UpdateIndex {
    pub repo: Repo,
}

#[derive(Clone, Debug)]
pub struct ReadIssue {
    pub repo: Repo,
    pub number: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TypedIssue {
    pub issue: Issue,
    /// Such as Bug or Feature.
    pub issue_type: Option<String>,
}

#[derive(Clone, Debug)]
pub struct ReadHistory {
    pub repo: Repo,
    pub number: u64,
    pub filter: HistoryFilter,
}

#[derive(Clone, Debug)]
pub struct CloseIssue {
    pub repo: Repo,
    pub number: u64,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub repo: Repo,
    pub on: Topic,
    pub add: Vec<String>,
    pub remove: Vec<String>,
    /// Nothing is added to an issue that has one of these.
    pub unless: Vec<String>,
}

/// Adds labels and reviewers to a pull request, and keeps those that it has.
#[derive(Clone, Debug)]
pub struct RequestReview {
    pub repo: Repo,
    pub number: u64,
    pub labels: Vec<String>,
    /// Logins, and teams as `organisation/team`.
    pub reviewers: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct List {
    pub repo: Repo,
    pub query: Query,
}

#[derive(Clone, Debug)]
pub struct ViewPull {
    pub repo: Repo,
    pub number: u64,
    pub max_diff_chars: usize,
}

/// Sets [`PROOF_STATUS`] on a commit.
#[derive(Clone, Debug)]
pub struct SetStatus {
    pub repo: Repo,
    pub commit: String,
    /// The branch that the commit was pushed to.
    pub branch: String,
    pub passed: bool,
    /// Plain text, which is cut to what the forge takes.
    pub description: String,
    /// It is left out unless it is a web address that the forge takes.
    pub url: Option<String>,
}

/// Replaces the receipt in a pull request's text, and keeps what others have written around it.
#[derive(Clone, Debug)]
pub struct UpdatePull {
    pub repo: Repo,
    pub number: u64,
    /// Markdown that starts with the receipt's heading. With `None`, the receipt stays.
    pub receipt: Option<String>,
    pub issues: Vec<u64>,
    /// Whether the lines that name `issues` say `Closes` or `Refs`.
    pub closes: bool,
    /// It is set once the agent has changed its description.
    pub rewrite: Option<Rewrite>,
}

/// Puts a new description in the place of an earlier one, unless somebody has edited that.
#[derive(Clone, Debug)]
pub struct Rewrite {
    /// The texts that Tollgate may have written above the receipt.
    pub earlier: Vec<String>,
    pub description: String,
    /// If none of those is there, this receipt is used. It has the description in it.
    pub receipt_otherwise: String,
}

/// Finds the open pull requests that change any of `paths`, among those that changed last.
#[derive(Clone, Debug)]
pub struct FindOverlaps {
    pub repo: Repo,
    pub paths: Vec<String>,
    /// The pull request from this branch of the repository itself is left out.
    pub own_branch: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overlap {
    pub pull: PullRef,
    /// Those of the paths asked for that it changes, in their order.
    pub paths: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct CreateIssue {
    pub repo: Repo,
    pub issue: Approved<NewIssue>,
    /// Markdown for the end of the body: who asked, where, and who approved.
    pub credit: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CreatedIssue {
    pub issue: IssueRef,
    /// What the forge has silently left out, such as a label.
    pub dropped: Vec<Text>,
}

#[derive(Clone, Debug)]
pub struct Relate {
    pub repo: Repo,
    pub issue: IssueRef,
    pub relation: Approved<Relation>,
}

#[derive(Clone, Debug)]
pub struct OpenPull {
    pub repo: Repo,
    pub plan: Approved<Plan>,
    pub pull: NewPull,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenedPull {
    pub pull: PullRef,
    /// What the forge has made of it. Some repositories have no drafts.
    pub draft: bool,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub repo: Repo,
    pub on: Topic,
    pub body: String,
}

/// What is commented on or labelled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topic {
    Issue(u64),
    Pull(u64),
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
    /// For the words that a forge adds around the body.
    pub language: Language,
}

impl Shown for NewIssue {
    fn shown(&self, language: Language) -> String {
        let link = |issue: &IssueRef| Text::link(format!("#{}", issue.number), &issue.url);
        let facts = [
            Some(text!(shown_repo, repo = &self.repo.name)),
            (!self.labels.is_empty()).then(|| text!(shown_labels, labels = self.labels.join(", "))),
            self.issue_type.as_ref().map(|name| text!(shown_type, name)),
            self.relation.as_ref().map(|relation| match relation {
                Relation::SubIssueOf(issue) => text!(shown_sub_issue, issue = link(issue)),
                Relation::Blocks(issue) => text!(shown_blocks, issue = link(issue)),
            }),
        ];
        let facts = Vec::from_iter(facts.iter().flatten().map(|fact| language.markdown(fact)));
        format!("# {}\n\n{}\n\n{}", literal(&self.title), facts.join(" · "), self.body)
    }
}

impl Topic {
    pub fn number(self) -> u64 {
        let (Self::Issue(number) | Self::Pull(number)) = self;
        number
    }
}
