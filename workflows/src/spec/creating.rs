//! Creating the issue that was accepted, and relating it to an existing one.

use tollgate_events::forge::{IssueRef, NewIssue, Relation};
use tollgate_events::run::Place;
use tollgate_events::spec::SpecEvent;

use super::{Activity, Command, Commands, Gate, Spec, Stage};
use crate::effect::{CreateIssue, CreatedIssue, Relate};
use crate::markdown::inert_name;
use crate::{Context, Text, text, whereabouts};

impl Spec {
    pub(super) fn create_issue(&self) -> Option<Activity<'_>> {
        let Stage::Creating { issue, revision, approver } = &self.stage else { return None };
        let call = move |context: &Context| {
            let [requester, approver] =
                [&context.origin.person.name, approver].map(|it| Text::Markdown(inert_name(it)));
            let credit =
                text!(spec_credit, requester, place = whereabouts(context), revision, approver);
            Some(CreateIssue {
                repo: self.repo.clone(),
                issue: context.approved(&Gate::Draft, issue.clone())?,
                credit: context.language().markdown(&credit),
            })
        };
        let activity =
            Activity::new(call, |created, context| Ok(self.on_created(created, context)));
        Some(activity.if_not_done(text!(spec_not_created)))
    }

    fn on_created(&self, created: CreatedIssue, context: &Context) -> Commands {
        let CreatedIssue { issue, dropped } = created;
        let relation = self.findings.relation.as_ref();
        // A terminal shows the outcome anyway, but with a relation to make there may never be one.
        let is_news = context.origin.place != Place::Terminal
            || context.cancelled
            || !dropped.is_empty()
            || relation.is_some();
        let mut notice = match context.cancelled {
            true => text!(spec_created_after_cancel, issue = named(&issue)),
            false => text!(spec_created, issue = named(&issue)),
        };
        if !dropped.is_empty() {
            notice = notice.and(text!(spec_forge_dropped, dropped = Text::commas(dropped)));
        }
        let last = match relation {
            None => Some(complete(&issue)),
            Some(relation) => context.cancelled.then(|| Command::Tell(unrelated(&issue, relation))),
        };
        let created = Command::Record(SpecEvent::IssueCreated { issue });
        [created].into_iter().chain(is_news.then_some(Command::Tell(notice))).chain(last).collect()
    }

    /// The issue can do without its relation.
    pub(super) fn relate(&self) -> Option<Activity<'_>> {
        let Stage::Relating { issue, relation, accepted } = &self.stage else { return None };
        let call = |context: &Context| {
            let accepted = context.approved(&Gate::Draft, NewIssue::clone(accepted))?;
            let relation = accepted.part(|it| it.relation.as_ref())?;
            Some(Relate { repo: self.repo.clone(), issue: issue.clone(), relation })
        };
        let settle = move |made, notice| {
            let settled = Command::Record(SpecEvent::RelationSettled { made });
            vec![settled, Command::Tell(notice), complete(issue)]
        };
        let activity = Activity::new(call, move |(), _| Ok(settle(true, related(issue, relation))));
        Some(activity.on_failure(move |it, _| {
            Some(settle(false, unrelated(issue, relation).and(it.failure.message)))
        }))
    }
}

pub(super) fn named(issue: &IssueRef) -> Text {
    Text::link(text!(issue_number, number = issue.number), &issue.url)
}

fn complete(issue: &IssueRef) -> Command {
    let outcome = text!(spec_outcome_created, number = issue.number);
    Command::Complete { outcome, link: Some(issue.url.clone()) }
}

fn related(IssueRef { number, .. }: &IssueRef, relation: &Relation) -> Text {
    match relation {
        Relation::SubIssueOf(other) => text!(spec_is_sub_issue, number, other = other.number),
        Relation::Blocks(other) => text!(spec_blocks, number, other = other.number),
    }
}

fn unrelated(IssueRef { number, .. }: &IssueRef, relation: &Relation) -> Text {
    match relation {
        Relation::SubIssueOf(other) => text!(spec_is_no_sub_issue, number, other = other.number),
        Relation::Blocks(other) => text!(spec_does_not_block, number, other = other.number),
    }
}
