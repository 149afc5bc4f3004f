//! The `spec` workflow: from a request to an approved issue.
//!
//! glossary → bounded contexts → similar issues (gate) → code → draft (gate) → issue → relation

mod contexts;
mod creating;
mod draft;
mod following;
mod glossary;
mod probe;
mod request;
mod sections;
mod similar;
mod writing;

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use tollgate_events::forge::{Candidate, Document, Excerpt, IssueRef, NewIssue, Relation, Repo};
use tollgate_events::run::{Choice, Lineage, Milestone, Origin, Person, Place};
use tollgate_events::spec::{
    Analysis, DeliveryState, ModelChoice, Request, RequestKind, SpecEvent,
};
use tollgate_events::{Revision, WorkflowId};

use draft::Draft;
pub use draft::check_template;
pub(crate) use following::{DeliveryNews, request_address};
pub use glossary::{ContextName, named_in};
pub use probe::{check_probe, probe};
pub use request::{Params, request_form};
pub(crate) use similar::{BLOCK_EXISTING, CREATE_INDEPENDENT, EXTEND_EXISTING};

use crate::card::Form;
use crate::{
    Answer, Context, Language, Policy, Refusal, Start, Step, Summary, Text, Workflow,
    WrittenChoice, delivery, keys, record, text,
};

pub const KIND: &str = "spec";

keys! {
    pub(crate) enum Work {
        "glossary" => ReadGlossary,
        "contexts" => FindContexts,
        "shortlist" => Shortlist,
        "judge" => Judge,
        "code" => FindCode,
        "draft" => Draft,
        "create" => CreateIssue,
        "relate" => Relate,
    }
}

keys! {
    pub(crate) enum Gate {
        "similar" => Similar,
        "draft" => Draft,
    }
}

type Command = crate::Command<Spec>;
type Commands = Vec<Command>;
type Activity<'a> = crate::Activity<'a, Policy, Commands>;

#[derive(Debug, Serialize)]
pub(crate) struct Spec {
    repo: Repo,
    request: Request,
    findings: Findings,
    stage: Stage,
    created: Option<IssueRef>,
    /// The number of the last statement that a revision has been ordered for.
    #[serde(skip)]
    taken_through: u32,
    /// The latest delivery of that issue.
    #[serde(skip)]
    delivery: Option<(WorkflowId, DeliveryState)>,
    /// The link to its thread.
    #[serde(skip)]
    delivery_thread: Option<String>,
}

/// What the steps before the draft have found. A restart empties it.
#[derive(Debug, Default, Serialize)]
struct Findings {
    glossary_path: String,
    document: Option<Document>,
    analysis: Analysis,
    candidates: Vec<Candidate>,
    relation: Option<Relation>,
    excerpts: Vec<Excerpt>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    ReadingGlossary,
    FindingContexts,
    /// For the contexts that have been found.
    RereadingGlossary,
    Shortlisting,
    Judging,
    Choosing,
    FindingCode,
    Drafting,
    Confirming(Draft),
    Revising {
        draft: Draft,
        feedback: String,
    },
    Creating {
        issue: NewIssue,
        revision: Revision,
        approver: String,
    },
    Relating {
        issue: IssueRef,
        relation: Relation,
        accepted: Box<NewIssue>,
    },
    Done,
}

/// One open request per person and channel.
pub fn open_request_claim(channel: &str, person: &Person) -> String {
    format!("request/{channel}/{}", person.id)
}

impl Workflow for Spec {
    const KIND: &str = KIND;
    const HAS_DISCUSSION: bool = true;
    const FOLLOWS_ITS_RESULT: bool = true;
    type Policy = Policy;
    type Params = Params;
    type Event = SpecEvent;
    type Work = Work;
    type Gate = Gate;
    type Message = DeliveryNews;

    fn start(params: Params, context: &Context) -> Result<SpecEvent, Refusal> {
        Ok(SpecEvent::Requested { request: params.into_request(context)? })
    }

    fn from_first(event: SpecEvent, origin: &Origin) -> Option<Self> {
        let SpecEvent::Requested { request } = event else { return None };
        let (repo, findings) = (origin.repo.clone()?, Findings::default());
        let (stage, created, delivery) = (Stage::ReadingGlossary, None, None);
        Some(Self {
            repo,
            request,
            findings,
            stage,
            created,
            taken_through: 0,
            delivery,
            delivery_thread: None,
        })
    }

    /// The steps that code can take alone.
    fn proceed(&self, context: &Context) -> Commands {
        let has_model = self.request.model != ModelChoice::None;
        match &self.stage {
            Stage::Judging if self.findings.candidates.is_empty() => {
                self.judged(Vec::new(), context)
            }
            Stage::Drafting | Stage::Revising { .. } if has_model => Vec::new(),
            Stage::Confirming(_)
            | Stage::Creating { .. }
            | Stage::Relating { .. }
            | Stage::Done => Vec::new(),
            _ if has_model => self.take_for_first_draft(context),
            Stage::FindingContexts => {
                record(SpecEvent::ContextsFound { analysis: self.named_contexts() })
            }
            Stage::Judging => self.judged(self.likely_matches(), context),
            Stage::Drafting => self.on_written(self.own_words(context.language()), None, context),
            Stage::Revising { draft, feedback } => {
                self.on_written(draft.with_note(feedback), Some(draft), context)
            }
            Stage::ReadingGlossary
            | Stage::RereadingGlossary
            | Stage::Shortlisting
            | Stage::Choosing
            | Stage::FindingCode => Vec::new(),
        }
    }

    fn evolve(&mut self, event: SpecEvent) {
        if let SpecEvent::IssueCreated { issue } = &event {
            self.created = Some(issue.clone());
        }
        let findings = &mut self.findings;
        self.stage = match (event, std::mem::replace(&mut self.stage, Stage::Done)) {
            (SpecEvent::GlossaryRead { glossary_path, document }, before) => {
                (findings.glossary_path, findings.document) = (glossary_path, document);
                match matches!(before, Stage::RereadingGlossary) {
                    true => Stage::Shortlisting,
                    false => Stage::FindingContexts,
                }
            }
            (SpecEvent::GlossaryDue {}, _) => Stage::RereadingGlossary,
            (SpecEvent::ContextsFound { analysis }, _) => {
                findings.analysis = analysis;
                Stage::Shortlisting
            }
            (SpecEvent::Shortlisted { candidates }, _) => {
                findings.candidates = candidates;
                Stage::Judging
            }
            (SpecEvent::Judged { .. }, _) => Stage::Choosing,
            (SpecEvent::RelationChosen { relation }, _) => {
                findings.relation = relation;
                let Request { kind, model, .. } = &self.request;
                let needs_code = *kind != RequestKind::Feat && *model != ModelChoice::None;
                if needs_code { Stage::FindingCode } else { Stage::Drafting }
            }
            (SpecEvent::CodeDue {}, _) => Stage::FindingCode,
            (SpecEvent::CodeFound { excerpts }, _) => {
                findings.excerpts = excerpts;
                Stage::Drafting
            }
            (SpecEvent::Drafted { sections, issue }, _) => {
                Stage::Confirming(Draft { sections, issue })
            }
            (SpecEvent::RevisionAsked { feedback }, Stage::Confirming(draft)) => {
                Stage::Revising { draft, feedback }
            }
            (SpecEvent::Restarted {}, _) => {
                *findings = Findings::default();
                Stage::ReadingGlossary
            }
            (SpecEvent::IssueOrdered { revision, approver }, Stage::Confirming(draft)) => {
                Stage::Creating { issue: draft.issue, revision, approver }
            }
            (SpecEvent::IssueCreated { issue }, Stage::Creating { issue: accepted, .. })
                if let Some(relation) = findings.relation.clone() =>
            {
                Stage::Relating { issue, relation, accepted: Box::new(accepted) }
            }
            (SpecEvent::IssueCreated { .. } | SpecEvent::RelationSettled { .. }, _) => Stage::Done,
            (SpecEvent::MessagesTaken { through }, unchanged) => {
                self.taken_through = through;
                unchanged
            }
            (SpecEvent::DeliveryFollowed { run, state }, unchanged) => {
                if let DeliveryState::Started { thread } = &state {
                    self.delivery_thread = thread.clone();
                }
                self.delivery = Some((run, state));
                unchanged
            }
            (
                SpecEvent::Requested { .. }
                | SpecEvent::RevisionAsked { .. }
                | SpecEvent::IssueOrdered { .. },
                unchanged,
            ) => unchanged,
        };
    }

    fn pending(&self) -> Vec<Work> {
        vec![match self.stage {
            Stage::ReadingGlossary | Stage::RereadingGlossary => Work::ReadGlossary,
            Stage::FindingContexts => Work::FindContexts,
            Stage::Shortlisting => Work::Shortlist,
            Stage::Judging => Work::Judge,
            Stage::FindingCode => Work::FindCode,
            Stage::Drafting | Stage::Revising { .. } => Work::Draft,
            Stage::Creating { .. } => Work::CreateIssue,
            Stage::Relating { .. } => Work::Relate,
            Stage::Choosing | Stage::Confirming(_) | Stage::Done => return Vec::new(),
        }]
    }

    fn activity(&self, work: Work) -> Option<Activity<'_>> {
        Some(match work {
            Work::ReadGlossary => self.read_glossary(),
            Work::FindContexts => self.find_contexts(),
            Work::Shortlist => self.shortlist(),
            Work::Judge => self.judge(),
            Work::FindCode => self.find_code(),
            Work::Draft => self.write_draft(),
            Work::CreateIssue => self.create_issue()?,
            Work::Relate => self.relate()?,
        })
    }

    fn on_answer(
        &self,
        gate: Gate,
        answer: &Answer,
        context: &Context,
    ) -> Result<Commands, Refusal> {
        match gate {
            Gate::Similar => self.on_similar_answer(answer, context),
            Gate::Draft => self.on_draft_answer(answer, context),
        }
    }

    fn form(&self, _: Gate, choice: &str, language: Language) -> Option<Form> {
        let Stage::Confirming(draft) = &self.stage else { return None };
        draft.form(self.request.kind, choice, language)
    }

    fn written_choice(&self, gate: Gate, _: &[Choice]) -> Option<WrittenChoice> {
        matches!(gate, Gate::Draft).then_some(draft::FEEDBACK_CHOICE)
    }

    fn on_message(&self, news: DeliveryNews, _: &Context) -> Result<Commands, Refusal> {
        Ok(self.on_delivery_news(news))
    }

    fn addresses(&self) -> Vec<String> {
        Vec::from_iter(self.created.as_ref().map(|it| request_address(&self.repo, it.number)))
    }

    fn on_cancel(&self, _by: &Person, context: &Context) -> Commands {
        let notice = match &self.stage {
            // The form is gone, and no draft has shown its text.
            Stage::ReadingGlossary
            | Stage::FindingContexts
            | Stage::RereadingGlossary
            | Stage::Shortlisting
            | Stage::Judging
            | Stage::Choosing
            | Stage::FindingCode
            | Stage::Drafting => (context.origin.place != Place::Terminal).then(|| {
                let typed = Text::Block(format!("{}\n\n{}", self.title(), self.details()));
                Text::paragraphs([text!(spec_request_kept), typed])
            }),
            Stage::Relating { issue, .. } => {
                Some(text!(spec_cancelled_while_relating, issue = creating::named(issue)))
            }
            Stage::Confirming(_)
            | Stage::Revising { .. }
            | Stage::Creating { .. }
            | Stage::Done => None,
        };
        Vec::from_iter(notice.map(Command::Tell))
    }

    fn gate_lifetime(policy: &Policy) -> Duration {
        policy.gate_lifetime
    }

    fn result(&self) -> Value {
        json!(self.created)
    }

    /// The limit is on what people open by hand.
    fn claims(&self, origin: &Origin, lineage: &Lineage) -> Vec<String> {
        match &origin.place {
            Place::Chat { channel } if lineage.ancestors.is_empty() => {
                vec![open_request_claim(channel, &origin.person)]
            }
            _ => Vec::new(),
        }
    }

    fn account(&self) -> Option<String> {
        self.created.as_ref().map(|issue| delivery::issue_name(&self.repo, issue.number))
    }

    fn follow_up(&self, _: WorkflowId, origin: Origin, policy: &Policy) -> Option<(Choice, Start)> {
        delivery::offer(
            self.created.as_ref().filter(|_| self.may_deliver())?.number,
            origin,
            policy,
        )
    }

    fn steps(&self) -> Vec<Step> {
        let current = match self.stage {
            Stage::ReadingGlossary | Stage::FindingContexts | Stage::RereadingGlossary => 0,
            Stage::Shortlisting | Stage::Judging | Stage::Choosing => 1,
            Stage::FindingCode | Stage::Drafting | Stage::Revising { .. } => 2,
            Stage::Confirming(_) => 3,
            Stage::Creating { .. } | Stage::Relating { .. } => 4,
            Stage::Done => 5,
        };
        let steps: [(_, &[_]); _] = [
            ("Bounded contexts", &["glossary", "contexts"]),
            ("Similar issues", &["shortlist", "judge"]),
            ("Draft", &["code", "draft"]),
            ("Approval", &[]),
            ("Issue", &["create", "relate"]),
        ];
        Step::chain(&steps, current)
    }

    fn milestone(event: &SpecEvent) -> Option<Milestone> {
        let SpecEvent::IssueCreated { issue } = event else { return None };
        Some(Milestone::Issue(issue.clone()))
    }

    fn summary(&self) -> Summary {
        let step = match self.stage {
            Stage::ReadingGlossary | Stage::FindingContexts | Stage::RereadingGlossary => {
                text!(step_finding_contexts)
            }
            Stage::Shortlisting | Stage::Judging => text!(step_finding_similar),
            Stage::Choosing => text!(step_similar),
            Stage::FindingCode | Stage::Drafting => text!(step_drafting),
            Stage::Confirming(_) => text!(step_draft),
            Stage::Revising { .. } => text!(step_revising),
            Stage::Creating { .. } | Stage::Relating { .. } => text!(step_creating_issue),
            Stage::Done => text!(step_done),
        };
        Summary {
            title: text!(labelled, label = self.request.kind.name(), text = self.title()),
            step,
            details: self.delivery_line().into(),
            redirect: self.redirect(),
            ..Summary::default()
        }
    }
}
