//! The `spec` workflow: from a request to an approved issue.
//!
//! glossary → bounded contexts → similar issues (gate) → code → draft (gate) → issue → relation

mod contexts;
mod decide;
mod draft;
mod rehearsal;
mod request;
mod sections;
mod similar;
mod writing;

use serde::Serialize;
use serde_json::{Value, json};
use tollgate_events::Revision;
use tollgate_events::forge::{Candidate, Document, Excerpt, IssueRef, NewIssue, Relation, Repo};
use tollgate_events::run::{Choice, Lineage, Milestone, Origin, Person, Place};
use tollgate_events::spec::{Analysis, ModelChoice, Request, RequestKind, SpecEvent};

use draft::Draft;
pub use draft::check_template;
pub use rehearsal::{check_rehearsal, rehearsal};
pub use request::{Brief, request_form};
pub(crate) use similar::{BLOCK_EXISTING, CREATE_INDEPENDENT, EXTEND_EXISTING};

use crate::card::Form;
use crate::effect::{BrowseCall, Effect, ForgeCall};
use crate::{Act, Context, Cue, Owed, Policy, Refusal, Start, Step, Summary, Workflow, delivery};

// The keys of owed work and the names of gates are stored formats.
const GLOSSARY: &str = "glossary";
const CONTEXTS: &str = "contexts";
const SHORTLIST: &str = "shortlist";
const JUDGE: &str = "judge";
const CODE: &str = "code";
const DRAFT: &str = "draft";
const CREATE: &str = "create";
const RELATE: &str = "relate";
const SIMILAR_GATE: &str = "similar";
const DRAFT_GATE: &str = "draft";

/// With the issue's number, the outcome.
pub const CREATED_ISSUE: &str = "Created issue #";

const MAX_GLOSSARY_CHARS: usize = 12_000;
const MAX_SHORTLIST: usize = 20;
const MAX_EXCERPTS: usize = 3;

type Acts = Vec<Act<SpecEvent>>;

#[derive(Debug, Serialize)]
pub(crate) struct Spec {
    repo: Repo,
    request: Request,
    findings: Findings,
    stage: Stage,
    created: Option<IssueRef>,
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
    Shortlisting,
    Judging,
    Choosing,
    FindingCode,
    Drafting,
    Confirming(Draft),
    Revising { draft: Draft, feedback: String },
    Creating { issue: NewIssue, revision: Revision, approver: String },
    Relating { issue: IssueRef, relation: Relation, accepted: Box<NewIssue> },
    Done,
}

/// One open request per person and channel.
pub fn open_request_claim(channel: &str, person: &Person) -> String {
    format!("request/{channel}/{}", person.id)
}

impl Workflow for Spec {
    const KIND: &str = "spec";
    type Brief = Brief;
    type Event = SpecEvent;

    fn start(brief: Brief, context: &Context) -> Result<SpecEvent, Refusal> {
        Ok(SpecEvent::Requested { request: brief.into_request(context)? })
    }

    fn from_first(event: SpecEvent, origin: &Origin) -> Option<Self> {
        let SpecEvent::Requested { request } = event else { return None };
        let (repo, findings) = (origin.repo.clone()?, Findings::default());
        Some(Self { repo, request, findings, stage: Stage::ReadingGlossary, created: None })
    }

    fn decide(&self, cue: Cue, context: &Context) -> Result<Acts, Refusal> {
        match cue {
            Cue::Decided { revision, by, answer, .. } => {
                self.on_answer(answer, revision, by, context)
            }
            Cue::Done { output, .. } => self.on_output(output, context),
            Cue::Failed { fault, .. } => Ok(self.on_failure(fault)),
            Cue::Cancelled { .. } => Ok(self.on_cancel(context)),
            Cue::Alarm
            | Cue::Replied { .. }
            | Cue::Retried { .. }
            | Cue::ChildEnded { .. }
            | Cue::Signalled { .. } => Ok(Vec::new()),
        }
    }

    fn proceed(&self, context: &Context) -> Acts {
        self.without_model(context)
    }

    fn evolve(&mut self, event: SpecEvent) {
        if let SpecEvent::IssueCreated { issue } = &event {
            self.created = Some(issue.clone());
        }
        let findings = &mut self.findings;
        self.stage = match (event, std::mem::replace(&mut self.stage, Stage::Done)) {
            (SpecEvent::GlossaryRead { glossary_path, document }, _) => {
                (findings.glossary_path, findings.document) = (glossary_path, document);
                Stage::FindingContexts
            }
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
                match (self.request.kind, &self.request.model) {
                    (RequestKind::Feat, _) | (_, ModelChoice::None) => Stage::Drafting,
                    _ => Stage::FindingCode,
                }
            }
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
            (_, unchanged) => unchanged,
        };
    }

    fn owed(&self) -> Vec<Owed> {
        vec![match self.stage {
            Stage::ReadingGlossary => Owed::repeatable(GLOSSARY),
            Stage::FindingContexts => Owed::paid(CONTEXTS),
            Stage::Shortlisting => Owed::repeatable(SHORTLIST),
            Stage::Judging => Owed::paid(JUDGE),
            Stage::FindingCode => Owed::repeatable(CODE),
            Stage::Drafting | Stage::Revising { .. } => Owed::paid(DRAFT),
            Stage::Creating { .. } => Owed::findable(CREATE),
            Stage::Relating { .. } => Owed::findable(RELATE),
            Stage::Choosing | Stage::Confirming(_) | Stage::Done => return Vec::new(),
        }]
    }

    fn effect(&self, _key: &str, context: &Context) -> Option<Effect> {
        let terms = &self.findings.analysis.search_terms;
        let call = match &self.stage {
            Stage::FindingContexts => return self.contexts_call(),
            Stage::Judging => return self.judge_call(),
            Stage::Drafting => return self.draft_call(None),
            Stage::Revising { draft, feedback } => return self.draft_call(Some((draft, feedback))),
            Stage::ReadingGlossary => ForgeCall::ReadGlossary {
                path: context.policy.of(&self.repo).glossary.clone(),
                query: format!("{}\n{}", self.title(), self.details()),
                max_chars: MAX_GLOSSARY_CHARS,
            },
            Stage::Shortlisting => ForgeCall::FindSimilar {
                title: self.title().to_owned(),
                body: format!("{}\n{}", self.details(), terms.join(" ")),
                limit: MAX_SHORTLIST,
            },
            Stage::FindingCode => {
                let (repo, terms) = (self.repo.clone(), terms.clone());
                return Some(Effect::Browse(BrowseCall::FindCode {
                    repo,
                    terms,
                    limit: MAX_EXCERPTS,
                }));
            }
            Stage::Creating { issue, revision, approver } => ForgeCall::CreateIssue {
                issue: context.approved(DRAFT_GATE, issue.clone())?,
                credit: draft::credit(context, *revision, approver),
            },
            Stage::Relating { issue, accepted, .. } => {
                let accepted = context.approved(DRAFT_GATE, NewIssue::clone(accepted))?;
                let relation = accepted.part(|it| it.relation.as_ref())?;
                ForgeCall::Relate { issue: issue.clone(), relation }
            }
            Stage::Choosing | Stage::Confirming(_) | Stage::Done => return None,
        };
        Some(Effect::Forge(self.repo.clone(), call))
    }

    fn form(&self, choice: &str) -> Option<Form> {
        let Stage::Confirming(draft) = &self.stage else { return None };
        draft.form(self.request.kind, choice)
    }

    /// Somebody is waiting for the draft, which can do without code.
    fn outlasts_outage(&self, key: &str) -> bool {
        key != CODE
    }

    fn way_out(&self, key: &str) -> Option<Choice> {
        let back = || Choice::plain(draft::BACK, "Back to the draft");
        (key == DRAFT && matches!(self.stage, Stage::Revising { .. })).then(back)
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

    fn sequel(&self, origin: Origin, policy: &Policy) -> Option<(Choice, Start)> {
        delivery::offer(self.created.as_ref()?.number, origin, policy)
    }

    fn steps(&self) -> Vec<Step> {
        let current = match self.stage {
            Stage::ReadingGlossary | Stage::FindingContexts => 0,
            Stage::Shortlisting | Stage::Judging | Stage::Choosing => 1,
            Stage::FindingCode | Stage::Drafting | Stage::Revising { .. } => 2,
            Stage::Confirming(_) => 3,
            Stage::Creating { .. } | Stage::Relating { .. } => 4,
            Stage::Done => 5,
        };
        let steps: [(_, &[_]); _] = [
            ("Bounded contexts", &[GLOSSARY, CONTEXTS]),
            ("Similar issues", &[SHORTLIST, JUDGE]),
            ("Draft", &[CODE, DRAFT]),
            ("Approval", &[]),
            ("Issue", &[CREATE, RELATE]),
        ];
        Step::chain(&steps, current)
    }

    fn milestone(event: &SpecEvent) -> Option<Milestone> {
        let SpecEvent::IssueCreated { issue } = event else { return None };
        Some(Milestone::Issue(issue.clone()))
    }

    fn summary(&self) -> Summary {
        let step = match self.stage {
            Stage::ReadingGlossary | Stage::FindingContexts => "finding bounded contexts",
            Stage::Shortlisting | Stage::Judging => "looking for similar issues",
            Stage::Choosing => "similar issues",
            Stage::FindingCode | Stage::Drafting => "drafting",
            Stage::Confirming(_) => "draft",
            Stage::Revising { .. } => "revising",
            Stage::Creating { .. } | Stage::Relating { .. } => "creating the issue",
            Stage::Done => "done",
        };
        Summary {
            title: format!("{}: {}", self.request.kind.name(), self.title()),
            step: step.into(),
            ..Summary::default()
        }
    }
}
