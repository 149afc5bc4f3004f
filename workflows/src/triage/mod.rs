//! The `triage` workflow: an issue is judged, fixed if it needs that, and left to a person.
//!
//! entry filter → source diffs → judge → check the evidence → report, or fix (a child `delivery`)
//!
//! Whatever the agent says, a run ends in a comment or a pull request, and a person commands next.

mod case;
mod entry;
mod evolve;
mod fixing;
mod judging;
mod looking;
mod order;
mod outline;
mod policy;
mod report;
mod side_effects;

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use tollgate_events::Timestamp;
use tollgate_events::forge::{PullRef, Repo};
use tollgate_events::run::{Lineage, Milestone, Origin, Person};
use tollgate_events::triage::{
    Case, Judgement, Purpose, Ruling, SideEffect, SourceDiff, TriageEvent,
};

pub use entry::{Admission, Skipped};
use order::Params;
pub use order::{agents_for, issue_claim, judge_for, place, slots, trial};
pub use policy::{LabelNames, Marker, TriagePolicy};

use crate::delivery::FixUpdate;
use crate::effect::{CheckoutRecipe, Recipe, Worktree};
use crate::{
    Answer, ChildEnd, Context, Policy, Poll, Refusal, Step, Summary, Text, Workflow, english, keys,
};

pub const KIND: &str = "triage";

keys! {
    /// `place` is that of a source or of a side effect in its list.
    pub(crate) enum Work {
        "source" => ReadSource { place: usize },
        "checkout" => CheckOut,
        "judge" => Judge,
        "cite" => CheckCitations,
        "look" => Look,
        "watch" => Watch,
        "ci" => CheckCi,
        "join" => JoinFix { turn: u32 },
        "merge" => VerifyMerge,
        "comment" => Comment { place: usize },
        "label" => Label { place: usize },
        "tracker" => Track { place: usize },
        "close" => CloseIssue { place: usize },
        "remove" => RemoveWorktree { place: usize },
        "leave" => LeaveFix { place: usize },
    }
}

keys! {
    /// Its questions are those of its delivery.
    pub(crate) enum Gate {}
}

type Command = crate::Command<Triage>;
type Commands = Vec<Command>;
type Activity<'a> = crate::Activity<'a, Policy, Commands>;

#[derive(Debug, Serialize)]
pub(crate) struct Triage {
    repo: Repo,
    case: Case,
    agent: String,
    purpose: Purpose,
    /// The diffs of the case's sources, as far as they have been read.
    diffs: Vec<Option<SourceDiff>>,
    has_worktree: bool,
    judgement: Option<Judgement>,
    ruling: Option<Ruling>,
    /// All that were ever ordered, since their places are in their keys.
    side_effects: Vec<SideEffect>,
    side_effects_done: usize,
    /// The issue is to be read again before anything else is decided.
    is_look_due: bool,
    looked_at: Timestamp,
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
    leaving: Option<Text>,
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
    /// The issue is read once more before the ruling is acted on.
    Ruled,
    CheckingCi,
    Seeking,
    Fixing,
    Following,
    Landing {
        is_whole: bool,
    },
    Ending {
        outcome: Text,
    },
}

impl Workflow for Triage {
    const KIND: &str = KIND;
    const IS_LONG_RUNNING: bool = true;
    type Policy = Policy;
    type Params = Params;
    type Event = TriageEvent;
    type Work = Work;
    type Gate = Gate;
    type Message = FixUpdate;

    fn start(Params { case, purpose }: Params, context: &Context) -> Result<TriageEvent, Refusal> {
        let agent = judge_for(context.repo()?, context.policy)?;
        Ok(TriageEvent::Ordered { case, agent, purpose })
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
            side_effects: Vec::new(),
            side_effects_done: 0,
            is_look_due: false,
            looked_at: Timestamp(0),
            fix: Fix::default(),
            stage: Stage::Admitted,
        })
    }

    fn proceed(&self, context: &Context) -> Commands {
        match &self.stage {
            Stage::Admitted => self.begin(context),
            Stage::Ruled if !self.is_look_due => self.act_on_ruling(context),
            Stage::Ending { outcome }
                if self.next_side_effect().is_none() && self.fix.children == 0 =>
            {
                let pull = self.fix.pull.as_ref().map(|pull| &pull.url);
                let link = Some(pull.unwrap_or(&self.case.issue.at.url).clone());
                vec![Command::Complete { outcome: outcome.clone(), link }]
            }
            _ => Vec::new(),
        }
    }

    fn evolve(&mut self, event: TriageEvent) {
        self.apply(event);
    }

    fn pending(&self) -> Vec<Work> {
        let place = self.diffs.len();
        Vec::from_iter(self.next_side_effect().or(match self.stage {
            Stage::Ending { .. } => None,
            _ if self.is_look_due => Some(Work::Look),
            Stage::Reading if place < self.case.sources.len().min(case::MAX_SOURCES) => {
                Some(Work::ReadSource { place })
            }
            Stage::Reading => Some(Work::CheckOut),
            Stage::Judging { .. } => Some(Work::Judge),
            Stage::Citing => Some(Work::CheckCitations),
            Stage::CheckingCi => Some(Work::CheckCi),
            Stage::Seeking => Some(Work::JoinFix { turn: self.fix.turn }),
            Stage::Landing { .. } => Some(Work::VerifyMerge),
            Stage::Admitted | Stage::Ruled | Stage::Fixing | Stage::Following => None,
        }))
    }

    fn cleanup(&self) -> Option<Work> {
        self.next_side_effect()
    }

    fn polls(&self) -> Vec<Poll<Work>> {
        let is_idle = matches!(self.stage, Stage::Fixing) && self.pending().is_empty();
        let poll = Poll { work: Work::Watch, since: self.looked_at, until: None };
        Vec::from_iter(is_idle.then_some(poll))
    }

    fn poll_pause(&self, context: &Context) -> Duration {
        self.settings(context).sweep_every
    }

    fn activity(&self, work: Work) -> Option<Activity<'_>> {
        Some(match work {
            Work::ReadSource { place } => self.read_source(place)?,
            Work::CheckOut => self.ends_on_failure(self.check_out()),
            Work::Judge => self.ends_on_failure(self.judge()),
            Work::CheckCitations => self.ends_on_failure(self.check_citations()),
            Work::Look => self.look(),
            Work::Watch => self.watch(),
            Work::CheckCi => self.check_ci(),
            Work::JoinFix { .. } => self.ends_on_failure(self.join_fix(work)),
            Work::VerifyMerge => self.verify_merge(),
            Work::Comment { place }
            | Work::Label { place }
            | Work::Track { place }
            | Work::CloseIssue { place }
            | Work::RemoveWorktree { place }
            | Work::LeaveFix { place } => self.side_effect(place)?,
        })
    }

    fn on_answer(&self, gate: Gate, _: &Answer, _: &Context) -> Result<Commands, Refusal> {
        match gate {}
    }

    fn on_alarm(&self, _: &Context) -> Commands {
        let is_due = self.is_being_fixed() && !self.is_look_due;
        Vec::from_iter(is_due.then_some(Command::Record(TriageEvent::LookDue {})))
    }

    fn on_message(&self, update: FixUpdate, context: &Context) -> Result<Commands, Refusal> {
        Ok(self.on_fix_update(update, context))
    }

    fn on_child_ended(&self, key: &str, end: &ChildEnd, context: &Context) -> Commands {
        self.on_own_fix_ended(key, end, context)
    }

    fn on_cancel(&self, _by: &Person, context: &Context) -> Commands {
        self.undo_after_cancel(context)
    }

    fn result(&self) -> Value {
        let (judgement, ruling) = (self.judgement.as_ref(), self.ruling.as_ref());
        json!({
            "verdict": ruling.map(|it| it.verdict),
            "reason": ruling.and_then(|it| it.doubt.as_ref().map(english)).or(judgement.map(|it| it.reason.clone())),
            "pull": self.fix.pull,
        })
    }

    fn claims(&self, _origin: &Origin, _lineage: &Lineage) -> Vec<String> {
        let Purpose::Live { slot } = self.purpose else { return Vec::new() };
        let needs_slot =
            self.has_worktree || matches!(self.stage, Stage::Admitted | Stage::Reading);
        let slot = needs_slot.then(|| order::slot_claim(&self.repo, slot));
        [issue_claim(&self.repo, self.number())].into_iter().chain(slot).collect()
    }

    fn is_unattended(&self) -> bool {
        true
    }

    fn account(&self) -> Option<String> {
        self.is_live().then(|| issue_claim(&self.repo, self.number()))
    }

    fn gate_lifetime(policy: &Policy) -> Duration {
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

    fn worktree(&self, context: &Context) -> Worktree {
        let source = self.source(context);
        let recipe = CheckoutRecipe { source, writable: false, commit: None, steps: Vec::new() };
        let recipe = Some(Recipe::Checkout(recipe));
        let setup = context.policy.of(&self.repo).work.setup(&context.policy.delivery);
        Worktree { run: context.id, repo: self.repo.clone(), name: None, recipe, setup }
    }
}

/// Once triage is turned off, no policy allows a fix any more.
fn settings(repo: &Repo, policy: &Policy) -> TriagePolicy {
    let of_repo = policy.of(repo);
    let plan_gate = of_repo.triaged().is_none_or(|it| it.plan_gate);
    TriagePolicy { plan_gate, ..of_repo.triage.clone().unwrap_or_default() }
}
