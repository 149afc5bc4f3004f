//! The `triage` workflow: an issue is judged, fixed if it needs that, and left to a person.
//!
//! entry gate → source diffs → judge → check the evidence → report, or fix (a child `delivery`)
//!
//! Whatever the agent says, a run ends in a comment or a pull request, and a person acts next.

mod case;
mod chores;
mod entry;
mod evolve;
mod fixing;
mod judging;
mod looking;
mod order;
mod outline;
mod policy;
mod report;

use serde::Serialize;
use serde_json::{Value, json};
use tollgate_events::Timestamp;
use tollgate_events::forge::{PullRef, Repo};
use tollgate_events::run::{Fault, FaultKind, Lineage, Milestone, Origin, Realm};
use tollgate_events::triage::{Case, Chore, Judgement, Purpose, Ruling, SourceDiff, TriageEvent};

pub use entry::{Admission, Barred};
use order::Brief;
pub use order::{agents_for, issue_claim, judge_for, place, seats, trial};
pub use policy::{LabelNames, Marker, TriagePolicy};

use crate::delivery::commission::WORD;
use crate::effect::{CheckoutRecipe, Desk, Effect, ForgeCall, Output, Recipe};
use crate::workflow::record;
use crate::{Act, Context, Cue, Owed, Policy, Refusal, Step, Summary, Workflow, step_of};

// The keys of owed work are stored formats. `SOURCE` and `JOIN` are followed by `/` and a number.
const SOURCE: &str = "source";
const CHECKOUT: &str = "checkout";
const JUDGE: &str = "judge";
const CITE: &str = "cite";
const LOOK: &str = "look";
const CI: &str = "ci";
const JOIN: &str = "join";
const MERGE: &str = "merge";

type Acts = Vec<Act<TriageEvent>>;

#[derive(Debug, Serialize)]
pub(crate) struct Triage {
    repo: Repo,
    case: Case,
    agent: String,
    purpose: Purpose,
    /// Of the case's sources, as far as they have been read.
    diffs: Vec<Option<SourceDiff>>,
    has_worktree: bool,
    judgement: Option<Judgement>,
    ruling: Option<Ruling>,
    /// All that were ever ordered, since their places are in their keys.
    chores: Vec<Chore>,
    chores_done: usize,
    /// The issue is to be read again before anything else is decided.
    is_look_due: bool,
    next_look: Option<Timestamp>,
    fix: Fix,
    stage: Stage,
}

#[derive(Debug, Default, Serialize)]
struct Fix {
    /// How often one has been sought.
    turn: u32,
    needs_gate: bool,
    /// Deliveries that this run has started, and that have not ended.
    children: u32,
    /// The outcome, if the run ends once the fix has let it go, or after a last look at the issue.
    leaving: Option<String>,
    pull: Option<PullRef>,
    needs_person: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    Admitted,
    Reading,
    Judging {
        /// What was wrong with the agent's first answer.
        problem: Option<String>,
    },
    Citing,
    /// Never waited in, but for the look at the issue that comes before any act.
    Ruled,
    Surveying,
    Seeking,
    Fixing,
    Following,
    Landing {
        is_whole: bool,
    },
    Ending {
        outcome: String,
    },
}

impl Workflow for Triage {
    const KIND: &str = "triage";
    const LENGTHY: bool = true;
    type Brief = Brief;
    type Event = TriageEvent;

    fn start(brief: Brief, context: &Context) -> Result<TriageEvent, Refusal> {
        brief.into_order(context)
    }

    fn from_first(event: TriageEvent, origin: &Origin) -> Option<Self> {
        let TriageEvent::Ordered { case, agent, purpose } = event else { return None };
        Some(Self {
            repo: origin.repo.clone()?,
            case,
            agent,
            purpose,
            diffs: Vec::new(),
            has_worktree: false,
            judgement: None,
            ruling: None,
            chores: Vec::new(),
            chores_done: 0,
            is_look_due: false,
            next_look: None,
            fix: Fix::default(),
            stage: Stage::Admitted,
        })
    }

    fn decide(&self, cue: Cue, context: &Context) -> Result<Acts, Refusal> {
        Ok(match cue {
            Cue::Done { key, output } => self.on_output(key, output, context)?,
            Cue::Failed { key, fault, .. } => self.on_failure(key, fault, context),
            Cue::Alarm if self.is_being_fixed() && !self.is_look_due => {
                record(TriageEvent::LookDue {})
            }
            Cue::Signalled { by, name: WORD, value } if by.realm == Realm::System => {
                self.on_word(value, context)
            }
            Cue::ChildEnded { key, end } => self.on_child_ended(key, end, context),
            Cue::Cancelled { .. } => self.on_cancel(context),
            _ => Vec::new(),
        })
    }

    fn proceed(&self, context: &Context) -> Acts {
        match &self.stage {
            Stage::Admitted => self.begin(context),
            Stage::Ruled if !self.is_look_due => self.act_on_ruling(context),
            Stage::Ending { outcome } if self.chore().is_none() && self.fix.children == 0 => {
                let pull = self.fix.pull.as_ref().map(|pull| &pull.url);
                let link = Some(pull.unwrap_or(&self.case.issue.at.url).clone());
                vec![Act::Complete { outcome: outcome.clone(), link }]
            }
            _ => Vec::new(),
        }
    }

    fn evolve(&mut self, event: TriageEvent) {
        self.apply(event);
    }

    fn owed(&self) -> Vec<Owed> {
        Vec::from_iter(self.chore().or_else(|| {
            Some(match self.stage {
                Stage::Ending { .. } => return None,
                _ if self.is_look_due => Owed::repeatable(LOOK),
                Stage::Reading
                    if self.diffs.len() < self.case.sources.len().min(case::MAX_SOURCES) =>
                {
                    Owed::repeatable(format!("{SOURCE}/{}", self.diffs.len()))
                }
                Stage::Reading => Owed::repeatable(CHECKOUT),
                Stage::Judging { .. } => Owed::paid(JUDGE),
                Stage::Citing => Owed::repeatable(CITE),
                Stage::Surveying => Owed::repeatable(CI),
                Stage::Seeking => Owed::repeatable(format!("{JOIN}/{}", self.fix.turn)),
                Stage::Landing { .. } => Owed::repeatable(MERGE),
                Stage::Admitted | Stage::Ruled | Stage::Fixing | Stage::Following => return None,
            })
        }))
    }

    fn leftover(&self) -> Option<Owed> {
        self.chore()
    }

    fn alarm(&self) -> Option<Timestamp> {
        self.next_look.filter(|_| matches!(self.stage, Stage::Fixing) && !self.is_look_due)
    }

    fn effect(&self, key: &str, context: &Context) -> Option<Effect> {
        match step_of(key) {
            SOURCE | CHECKOUT | JUDGE | CITE => self.judging_effect(key, context),
            CI | JOIN | MERGE => self.fixing_effect(key, context),
            LOOK => Some(self.on_forge(ForgeCall::ReadDocket {
                number: self.number(),
                interest: self.settings(context).interest(),
            })),
            _ => self.chore_effect(key, context),
        }
    }

    /// These two are read again by themselves.
    fn outlasts_outage(&self, key: &str) -> bool {
        ![LOOK, MERGE].contains(&key)
    }

    fn result(&self) -> Value {
        let (judgement, ruling) = (self.judgement.as_ref(), self.ruling.as_ref());
        json!({
            "verdict": ruling.map(|it| it.verdict),
            "reason": ruling.and_then(|it| it.doubt.as_ref()).or(judgement.map(|it| &it.reason)),
            "pull": self.fix.pull,
        })
    }

    fn claims(&self, _origin: &Origin, _lineage: &Lineage) -> Vec<String> {
        let Purpose::Live { seat } = self.purpose else { return Vec::new() };
        let is_seated = self.has_worktree || matches!(self.stage, Stage::Admitted | Stage::Reading);
        let seat = is_seated.then(|| order::seat_claim(&self.repo, seat));
        [issue_claim(&self.repo, self.number())].into_iter().chain(seat).collect()
    }

    fn is_unattended(&self) -> bool {
        true
    }

    fn account(&self) -> Option<String> {
        self.is_live().then(|| issue_claim(&self.repo, self.number()))
    }

    fn gate_lifetime(policy: &Policy) -> std::time::Duration {
        policy.delivery.gate_lifetime
    }

    fn summary(&self) -> Summary {
        outline::summary(self)
    }

    fn steps(&self) -> Vec<Step> {
        outline::steps(self)
    }

    fn milestone(event: &TriageEvent) -> Option<Milestone> {
        let TriageEvent::Began { issue } = event else { return None };
        Some(Milestone::Issue(issue.clone()))
    }
}

impl Triage {
    fn on_output(&self, key: &str, output: &Output, context: &Context) -> Result<Acts, Refusal> {
        Ok(match (step_of(key), output) {
            (SOURCE, Output::Data(pull)) => judging::on_source(pull),
            (CHECKOUT, Output::Done | Output::Data(_)) => record(TriageEvent::CheckedOut {}),
            (JUDGE, Output::Data(said)) => self.on_answer(said["text"].as_str().unwrap_or(""))?,
            (CITE, Output::Data(files)) => self.rule(files),
            (LOOK, Output::Docket(docket)) => self.on_look(Some(docket), context),
            (LOOK, Output::Absent) => self.on_look(None, context),
            (CI, Output::Data(reasons)) => self.on_survey(reasons != &json!([]), context),
            (JOIN, found) => self.on_sought(*found == Output::Done, context),
            (MERGE, Output::PullState(state)) => self.on_merge(state, context)?,
            _ => self.on_chore(key, output).ok_or_else(Refusal::wrong_output)?,
        })
    }

    fn on_failure(&self, key: &str, fault: &Fault, context: &Context) -> Acts {
        match step_of(key) {
            SOURCE if fault.kind == FaultKind::Permanent => {
                record(TriageEvent::SourceRead { diff: None })
            }
            CI => self.on_survey(true, context),
            // The fix goes on, and the next look is the retry.
            LOOK if self.is_being_fixed() => {
                let mut acts = record(self.looked(self.case.revision.clone(), context));
                acts.extend(self.end_if_not_taken(context));
                acts
            }
            SOURCE | CHECKOUT | JUDGE | CITE | JOIN => {
                self.fail(&self.summary().step, &fault.message, context)
            }
            // A pull request is read once for each try, as for a poll.
            MERGE if fault.kind != FaultKind::Permanent => {
                let at = context.now + context.policy.delivery.poll_every;
                vec![Act::RetryAt { key: key.into(), at }]
            }
            // The forge that cannot be read could not be told either, so a person is asked.
            LOOK | MERGE => Vec::new(),
            _ => self.on_failed_chore(fault, context),
        }
    }

    fn number(&self) -> u64 {
        self.case.issue.at.number
    }

    fn is_live(&self) -> bool {
        matches!(self.purpose, Purpose::Live { .. })
    }

    fn is_being_fixed(&self) -> bool {
        matches!(self.stage, Stage::Fixing | Stage::Following)
    }

    fn settings(&self, context: &Context) -> TriagePolicy {
        settings(&self.repo, context.policy)
    }

    fn on_forge(&self, call: ForgeCall) -> Effect {
        Effect::Forge(self.repo.clone(), call)
    }

    fn desk(&self, context: &Context) -> Desk {
        let source = self.source(context);
        let recipe = CheckoutRecipe { source, writable: false, commit: None, steps: Vec::new() };
        let recipe = Some(Recipe::Checkout(recipe));
        Desk { run: context.id, repo: self.repo.clone(), name: None, recipe }
    }
}

/// Once triage is turned off, no policy allows a fix any more.
fn settings(repo: &Repo, policy: &Policy) -> TriagePolicy {
    let of_repo = policy.of(repo);
    let plan_gate = of_repo.triaged().is_none_or(|it| it.plan_gate);
    TriagePolicy { plan_gate, ..of_repo.triage.clone().unwrap_or_default() }
}
