//! Every transition of the workflow. A model's reply only ever fills in a step's result.

use tollgate_events::Revision;
use tollgate_events::forge::{IssueRef, Relation};
use tollgate_events::run::{Fault, Person, Place};
use tollgate_events::spec::{ModelChoice, SpecEvent};

use super::draft::{ACCEPT, BACK, EDIT, FEEDBACK, RESTART, REVISE};
use super::sections::NOTES;
use super::{Acts, CREATED_ISSUE, Spec, Stage};
use crate::effect::Output;
use crate::markdown::{fenced, link, literal};
use crate::workflow::record;
use crate::{Act, Answer, Context, Refusal};

impl Spec {
    pub(super) fn on_output(&self, output: &Output, context: &Context) -> Result<Acts, Refusal> {
        Ok(match (&self.stage, output) {
            (Stage::ReadingGlossary, Output::Document(document)) => {
                record(SpecEvent::GlossaryRead {
                    glossary_path: context.policy.of(&self.repo).glossary.clone(),
                    document: document.clone(),
                })
            }
            (Stage::FindingContexts, Output::Reply { text, truncated }) => {
                record(SpecEvent::ContextsFound { analysis: self.read_contexts(text, *truncated)? })
            }
            (Stage::Shortlisting, Output::Candidates(candidates)) => {
                record(SpecEvent::Shortlisted { candidates: candidates.clone() })
            }
            (Stage::Judging, Output::Reply { text, truncated }) => {
                self.judged(self.read_matches(text, *truncated)?)
            }
            (Stage::FindingCode, Output::Excerpts(excerpts)) => {
                record(SpecEvent::CodeFound { excerpts: excerpts.clone() })
            }
            (Stage::Drafting, Output::Reply { text, truncated }) => {
                self.propose(self.read_draft(text, *truncated, None)?, None, context)
            }
            (Stage::Revising { draft, .. }, Output::Reply { text, truncated }) => {
                self.propose(self.read_draft(text, *truncated, Some(draft))?, Some(draft), context)
            }
            (Stage::Creating { .. }, Output::Created { issue, dropped }) => {
                self.created(issue, dropped, context)
            }
            (Stage::Creating { .. }, Output::Absent) => {
                vec![Act::Tell("No issue was created.".into())]
            }
            (Stage::Relating { .. }, Output::Absent) => Vec::new(),
            (Stage::Relating { issue, relation, .. }, Output::Done) => vec![
                Act::Record(SpecEvent::RelationSettled { made: true }),
                Act::Tell(format!(
                    "Issue #{} {}.",
                    issue.number,
                    standing(relation, "is now", "now blocks")
                )),
                complete(issue),
            ],
            _ => return Err(Refusal::wrong_output()),
        })
    }

    /// The steps that code can take alone.
    pub(super) fn without_model(&self, context: &Context) -> Acts {
        match (&self.stage, &self.request.model) {
            (Stage::Judging, _) if self.findings.candidates.is_empty() => self.judged(Vec::new()),
            (_, ModelChoice::Configured | ModelChoice::Named { .. }) => Vec::new(),
            (Stage::FindingContexts, _) => {
                record(SpecEvent::ContextsFound { analysis: self.named_contexts() })
            }
            (Stage::Judging, _) => self.judged(self.likely_matches()),
            (Stage::Drafting, _) => self.propose(self.own_words(), None, context),
            (Stage::Revising { draft, feedback }, _) => {
                let mut sections = draft.sections.clone();
                let notes = sections.entry(NOTES.into()).or_default();
                *notes = format!("{notes}\n\n{feedback}").trim().to_owned();
                self.propose(sections, Some(draft), context)
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn on_answer(
        &self,
        answer: &Answer,
        revision: Revision,
        by: &Person,
        context: &Context,
    ) -> Result<Acts, Refusal> {
        match (&self.stage, answer.choice.as_str()) {
            (Stage::Choosing, _) => self.on_similar_answer(answer, context),
            (Stage::Confirming(_), ACCEPT) => {
                Ok(record(SpecEvent::IssueOrdered { revision, approver: by.name.clone() }))
            }
            (Stage::Confirming(_), REVISE) => {
                let missing = || Refusal::in_field(FEEDBACK, "Say what should change.");
                let feedback = answer.text(FEEDBACK)?.ok_or_else(missing)?;
                Ok(record(SpecEvent::RevisionAsked { feedback }))
            }
            (Stage::Confirming(draft), EDIT) => {
                let sections = draft.edited(self.request.kind, &answer.values)?;
                Ok(self.propose(sections, Some(draft), context))
            }
            (Stage::Confirming(_), RESTART) => Ok(record(SpecEvent::Restarted {})),
            (Stage::Revising { draft, .. }, BACK) => {
                Ok(self.propose(draft.sections.clone(), None, context))
            }
            _ => Err(Refusal::Withdrawn),
        }
    }

    /// A draft can do without code, and an issue without its relation.
    pub(super) fn on_failure(&self, fault: &Fault) -> Acts {
        let cause = literal(&fault.message);
        match &self.stage {
            Stage::FindingCode => vec![
                Act::Record(SpecEvent::CodeFound { excerpts: Vec::new() }),
                Act::Tell(format!("The code search failed, so the steps are unverified. {cause}")),
            ],
            Stage::Relating { issue, relation, .. } => vec![
                Act::Record(SpecEvent::RelationSettled { made: false }),
                Act::Tell(format!("{} {cause}", unrelated(issue, relation))),
                complete(issue),
            ],
            _ => Vec::new(),
        }
    }

    pub(super) fn on_cancel(&self, context: &Context) -> Acts {
        let notice = match &self.stage {
            Stage::Relating { issue, .. } => {
                let named = link(&format!("issue #{}", issue.number), &issue.url);
                format!(
                    "The request was cancelled too late: {named} exists, perhaps without its relation."
                )
            }
            Stage::Confirming(_)
            | Stage::Revising { .. }
            | Stage::Creating { .. }
            | Stage::Done => return Vec::new(),
            _ if context.origin.place == Place::Terminal => return Vec::new(),
            // The modal is gone, and no draft has shown its text.
            _ => format!(
                "The request, in case it is needed again:\n\n{}",
                fenced("", &format!("{}\n\n{}", self.title(), self.details()))
            ),
        };
        vec![Act::Tell(notice)]
    }

    fn created(&self, issue: &IssueRef, dropped: &[String], context: &Context) -> Acts {
        let named = link(&format!("issue #{}", issue.number), &issue.url);
        let mut notice = match context.cancelled {
            true => format!(
                "The request was cancelled too late: {named} exists. Close it if it is not wanted."
            ),
            false => format!("Created {named}."),
        };
        if !dropped.is_empty() {
            notice += &format!(
                " The forge dropped {}, as it does when Tollgate's account lacks write access. \
                 Add that by hand.",
                literal(&dropped.join(" and "))
            );
        }
        let last = match &self.findings.relation {
            None => Some(complete(issue)),
            Some(relation) => context.cancelled.then(|| Act::Tell(unrelated(issue, relation))),
        };
        let event = SpecEvent::IssueCreated { issue: issue.clone() };
        // A terminal shows the outcome anyway, but with a relation to make there may never be one.
        let is_news = context.origin.place != Place::Terminal
            || context.cancelled
            || !dropped.is_empty()
            || self.findings.relation.is_some();
        [Act::Record(event)]
            .into_iter()
            .chain(is_news.then_some(Act::Tell(notice)))
            .chain(last)
            .collect()
    }
}

fn complete(issue: &IssueRef) -> Act<SpecEvent> {
    Act::Complete {
        outcome: format!("{CREATED_ISSUE}{}", issue.number),
        link: Some(issue.url.clone()),
    }
}

fn unrelated(issue: &IssueRef, relation: &Relation) -> String {
    let missing = standing(relation, "could not be made", "could not be marked as blocking");
    format!("Issue #{} exists, but {missing}. Link them by hand.", issue.number)
}

fn standing(relation: &Relation, as_sub_issue: &str, as_blocker: &str) -> String {
    match relation {
        Relation::SubIssueOf(parent) => format!("{as_sub_issue} a sub-issue of #{}", parent.number),
        Relation::Blocks(blocked) => format!("{as_blocker} #{}", blocked.number),
    }
}
