//! A team's conventions for what a run publishes: the kind of change, the branch's name, the pull
//! request's title and the commits' messages.
//!
//! An agent may propose the title and the message. The host commits in the same call that runs the
//! agent, so the sandbox's adapter calls the checks in `proposal` itself, with a [`MessageRecipe`].

mod branch;
mod kind;
mod proposal;
mod rules;
mod subject;

use serde::Serialize;
use serde_json::json;
use tollgate_events::conventions::Conventions;
use tollgate_events::delivery::DeliveryEvent as Event;

pub use branch::BranchPattern;
pub(super) use branch::issue_branch;
pub use kind::ChangeKind;
pub use proposal::{check_message, check_title, commit_message};
pub use rules::are_conventional;

use super::{Delivery, Source};
use crate::delivery::round::Cause;
use crate::effect::{CommitReason, FileAction, MessageRecipe, Proposal, TouchedFile};
use crate::markdown::fenced;
use crate::{Context, Language, RepoPolicy, template};

/// What a run has learnt that its names and messages depend on.
#[derive(Debug, Default, Serialize)]
pub(super) struct Naming {
    issue_type: Option<String>,
    conventions: Conventions,
    /// What the host has accepted. The message is only for the commit that is not pushed yet.
    pub(super) proposal: Proposal,
    /// Why the latest round on the open pull request has started.
    reason: Option<CommitReason>,
}

impl Naming {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::IssueTyped { name } => self.issue_type = Some(name.clone()),
            Event::ConventionsRead { conventions } => self.conventions = conventions.clone(),
            Event::WorktreeDropped {} => self.conventions = Conventions::default(),
            Event::TextsProposed { title, message } => {
                self.proposal = Proposal { title: title.clone(), message: message.clone() };
            }
            Event::Pushed { .. } => {
                // The first commit's subject may still be needed, as the pull request's title.
                let message = self.proposal.message.take().unwrap_or_default();
                let subject = message.lines().next().map(String::from);
                self.proposal.title = self.proposal.title.take().or(subject);
            }
            Event::CommitLost {} => self.proposal = Proposal::default(),
            Event::MembersTaken {} => {
                (self.proposal, self.reason) =
                    (Proposal::default(), Some(CommitReason::MoreIssues));
            }
            Event::FollowUpStarted { concerns, .. } => {
                let reason = match Cause::of(concerns) {
                    Cause::Ci | Cause::Conflict => CommitReason::Ci,
                    Cause::People => CommitReason::Review,
                };
                (self.proposal, self.reason) = (Proposal::default(), Some(reason));
            }
            _ => {}
        }
    }
}

impl Delivery {
    /// `None` until the issue has been read.
    pub(super) fn kind(&self, policy: &RepoPolicy) -> Option<ChangeKind> {
        let issue = match &self.source {
            Source::Issue { issue, .. } => issue.as_ref()?,
            Source::Task(task) => return Some(task.kind.into()),
            Source::Group(group) => &group.first,
        };
        let said = ChangeKind::of(issue, self.naming.issue_type.as_deref(), policy);
        Some(said.unwrap_or(ChangeKind::Feat))
    }

    /// The branch's name, unless that is taken.
    pub(super) fn wanted_branch(&self, policy: &RepoPolicy) -> Option<String> {
        if let Some(group) = self.source.group() {
            return Some(group.branch.clone());
        }
        let (title, _) = self.source.title_and_body()?;
        Some(branch_name(policy, self.kind(policy)?, self.source.number(), title))
    }

    pub(super) fn message_recipe(&self, context: &Context) -> Option<MessageRecipe> {
        let ((title, _), Naming { conventions, proposal, reason, .. }) =
            (self.source.title_and_body()?, &self.naming);
        let reason = reason.clone().filter(|_| self.round.task.is_some());
        let kind = match (self.kind(&context.policy.of(&self.repo))?, &reason) {
            // A changelog that is made from the commits should list the feature once.
            (ChangeKind::Feat, Some(CommitReason::Ci | CommitReason::Review)) => ChangeKind::Fix,
            (kind, _) => kind,
        };
        Some(MessageRecipe {
            rules: conventions.rules.clone(),
            kind: kind.name().into(),
            reason: reason.unwrap_or_else(|| CommitReason::Request(title.into())),
            issues: self.source.numbers(),
            language: context.language(),
            earlier: proposal.clone(),
        })
    }

    pub(super) fn pull_title(&self, context: &Context) -> Option<String> {
        if let Some(title) = &self.naming.proposal.title {
            return Some(subject::inert(title));
        }
        let files = self.round.change.iter().flat_map(|change| &change.files);
        let touched =
            |path: &String| TouchedFile { path: path.clone(), action: FileAction::Modified };
        let files = Vec::from_iter(files.map(|file| touched(&file.path)));
        Some(subject::own_header(&self.message_recipe(context)?, &files))
    }

    /// The part of a prompt that asks for the proposals, and shows the rules for them.
    pub(super) fn conventions_prompt(&self, context: &Context) -> Option<String> {
        let (recipe, known) = (self.message_recipe(context)?, &self.naming.conventions);
        let rules = known.rules.iter().map(|it| Language::default().markdown(&rules::describe(it)));
        let sources = known.sources.iter().map(|(path, text)| [path.clone(), fenced("", text)]);
        let values = json!({
            "wants_title": self.pull.is_none(),
            "kind": recipe.kind,
            "rules": Vec::from_iter(rules),
            "subjects": (!known.subjects.is_empty()).then(|| fenced("", &known.subjects.join("\n"))),
            "sources": Vec::from_iter(sources),
        });
        template::render(include_str!("prompt.md"), &values).ok()
    }
}

/// By the repository's pattern, or else the usual name.
pub fn branch_name(
    policy: &RepoPolicy,
    kind: ChangeKind,
    number: Option<u64>,
    title: &str,
) -> String {
    let patterned = policy.work.branch.as_ref().and_then(|it| it.name(kind, number, title));
    patterned.unwrap_or_else(|| match number {
        Some(number) => issue_branch(kind, number),
        None => branch::task_branch(kind, title),
    })
}
