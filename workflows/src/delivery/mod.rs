//! The `delivery` workflow: from an issue to a pull request that is merged or closed.
//!
//! issue → worktree → plan (gate) → implement → checks ⇄ repair → push → pull request → follow
//!
//! After the plan, everything happens in rounds: an agent works, the host commits, and code
//! decides whether that commit is checked, repaired, put to a person or pushed.

pub(crate) mod commission;
mod effects;
mod evolve;
mod following;
mod order;
mod outcomes;
mod outline;
mod paths;
mod plan;
mod planning;
mod policy;
mod prompts;
mod pull;
mod risk;
mod rounds;
mod signals;
mod state;
mod takeover;
pub(crate) mod task;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use tollgate_events::Timestamp;
use tollgate_events::delivery::{CheckResult, DeliveryEvent, LostPull, Site};
use tollgate_events::forge::{Issue, PullRef, Repo};
use tollgate_events::run::{Choice, Deciders, Lineage, Milestone, Origin};

use commission::{Commission, Shares};
pub use order::{Brief, IssueName, agent_for, is_branch_variant};
pub(crate) use order::{
    MAX_BODY_CHARS, branch_address, choose_agent, issue_name, offer, short_title,
};
pub use paths::Paths;
pub use policy::{AgentPolicy, DeliveryPolicy, Prompt, RiskPolicy, WorkPolicy};
use state::{Authority, Pull, Round, Stage};

use crate::card::Form;
use crate::effect::{Effect, Plan};
use crate::markdown::link;
use crate::workflow::record;
use crate::{Act, Context, Cue, Owed, Policy, Refusal, Step, Summary, Workflow};

// The keys of owed work and the names of gates are stored formats.
const ISSUE: &str = "issue";
const SEEK: &str = "lost_pull";
const PREPARE: &str = "prepare";
const PLAN: &str = "plan";
const REVISE: &str = "revise";
const IMPLEMENT: &str = "implement";
const REPAIR: &str = "repair";
const CHECKS: &str = "checks";
const PUSH: &str = "push";
const SYNC: &str = "sync";
const OPEN: &str = "pull";
const VERIFY: &str = "verify";
/// Followed by the number of the round, and by the time of a restore that has lost some.
const COMMENT: &str = "comment/";
const POLL: &str = "poll";
const CLOSE: &str = "close";
const REMOVE: &str = "remove";
/// Followed by the number of the letter, in a commissioned run.
const TELL: &str = "tell/";
const TELL_PARENT: &str = "tell/parent";
const PLAN_GATE: &str = "plan";
const STUCK_GATE: &str = "stuck";

type Acts = Vec<Act<DeliveryEvent>>;

#[derive(Debug, Serialize)]
pub struct Delivery {
    repo: Repo,
    number: u64,
    agent: String,
    issue: Option<Issue>,
    lost_pull: Option<LostPull>,
    site: Option<Site>,
    /// The latest revision.
    plan: Plan,
    authority: Option<Authority>,
    /// Of a commissioned run.
    shares: Option<Shares>,
    /// Of one with no issue.
    tasked: Option<task::Tasked>,
    round: Round,
    /// What the checks make of the base, once a failure has raised the question.
    base_results: Option<Vec<CheckResult>>,
    pull: Option<Pull>,
    /// The paths that the agent has changed on the forge.
    pushed: BTreeSet<String>,
    has_worktree: bool,
    stage: Stage,
}

impl Workflow for Delivery {
    const KIND: &str = "delivery";
    const STARTERS: Deciders = Deciders::Approvers;
    const LENGTHY: bool = true;
    type Brief = Brief;
    type Event = DeliveryEvent;

    fn start(brief: Brief, context: &Context) -> Result<DeliveryEvent, Refusal> {
        brief.into_order(context)
    }

    fn from_first(event: DeliveryEvent, origin: &Origin) -> Option<Self> {
        let mut tasked = None;
        let (number, agent, shares) = match event {
            DeliveryEvent::Tasked { agent, task } => {
                tasked = Some(task::Tasked { task, has_told: false });
                (0, agent, None)
            }
            DeliveryEvent::Ordered { issue, agent } => (issue, agent, None),
            DeliveryEvent::Commissioned { agent, branch, claim, share } => (
                share.issue.at.number,
                agent,
                Some(Shares::new(Commission { branch, claim, share })),
            ),
            _ => return None,
        };
        Some(Self {
            repo: origin.repo.clone()?,
            number,
            agent,
            issue: tasked.as_ref().map(task::Tasked::as_issue),
            lost_pull: None,
            site: None,
            plan: Plan(String::new()),
            authority: None,
            shares,
            round: Round::default(),
            base_results: None,
            pull: None,
            pushed: BTreeSet::new(),
            has_worktree: tasked.is_some(),
            stage: if tasked.is_some() { Stage::Preparing } else { Stage::Reading },
            tasked,
        })
    }

    fn decide(&self, cue: Cue, context: &Context) -> Result<Acts, Refusal> {
        match cue {
            Cue::Decided { gate: PLAN_GATE, answer, .. } => planning::on_answer(answer),
            Cue::Decided { gate: STUCK_GATE, answer, .. } => self.on_stuck_answer(answer, context),
            // The way out of a revision that failed.
            Cue::Decided { .. } => Ok(self.plan_stands(None)),
            Cue::Done { key, output } => self.on_output(key, output, context),
            // To give up would leave a pull request that nobody knows of.
            Cue::Failed { key: OPEN, is_unsure: true, .. } => Ok(Vec::new()),
            Cue::Failed { key, fault, .. } => Ok(self.on_failure(key, fault, context)),
            Cue::Alarm => Ok(self.on_alarm()),
            Cue::Replied { by, text } => Ok(self.on_reply(by, text)),
            Cue::Signalled { by, name, value } => self.on_signal(by, name, value),
            Cue::Cancelled { by } => Ok(self.on_cancel(by)),
            Cue::Retried { .. } | Cue::ChildEnded { .. } => Ok(Vec::new()),
        }
    }

    fn proceed(&self, context: &Context) -> Acts {
        if let Some(acts) = self.go_on_unasked() {
            return acts;
        }
        match self.stage {
            Stage::Confirming => context
                .approval(PLAN_GATE)
                .map(|approval| record(DeliveryEvent::PlanApproved { approval }))
                .unwrap_or_default(),
            Stage::Weighing => self.weigh(context),
            Stage::Following => self.follow_up(&[], context),
            _ => Vec::new(),
        }
    }

    fn evolve(&mut self, event: DeliveryEvent) {
        self.apply(event);
    }

    fn owed(&self) -> Vec<Owed> {
        let next = match self.stage {
            Stage::Reading => Some(Owed::repeatable(ISSUE)),
            Stage::Seeking { .. } => Some(Owed::repeatable(SEEK)),
            Stage::Preparing => Some(Owed::repeatable(PREPARE)),
            Stage::Planning => Some(Owed::paid(PLAN)),
            Stage::Revising { .. } | Stage::Extending => Some(Owed::paid(REVISE)),
            Stage::Implementing => Some(Owed::paid(IMPLEMENT)),
            Stage::Repairing { .. } => Some(Owed::paid(REPAIR)),
            Stage::Checking { .. } => Some(Owed::repeatable(CHECKS)),
            Stage::Pushing => Some(Owed::repeatable(PUSH)),
            Stage::Syncing { .. } => Some(Owed::repeatable(SYNC)),
            Stage::Opening => Some(Owed::findable(OPEN)),
            Stage::Verifying { .. } => Some(Owed::repeatable(VERIFY)),
            Stage::Commenting => self.pull.as_ref().map(|pull| {
                let restore = pull.lost_rounds.map(|at| format!("/{}", at.0)).unwrap_or_default();
                Owed::findable(format!("{COMMENT}{}{restore}", pull.rounds))
            }),
            Stage::ClosingIssue => Some(Owed::repeatable(CLOSE)),
            Stage::Removing { .. } | Stage::GivingUp { .. } => {
                return Vec::from_iter(self.leftover());
            }
            Stage::Confirming | Stage::Weighing | Stage::Stuck { .. } | Stage::Following => None,
        };
        let poll = self.open_pull().filter(|pull| pull.next_poll.is_none());
        let word = self.owes_its_parent_word().then(|| Owed::repeatable(TELL_PARENT));
        next.into_iter()
            .chain(poll.map(|_| Owed::repeatable(POLL)))
            .chain(word)
            .chain(self.letter())
            .collect()
    }

    fn leftover(&self) -> Option<Owed> {
        self.letter().or(self.has_worktree.then(|| Owed::repeatable(REMOVE)))
    }

    fn alarm(&self) -> Option<Timestamp> {
        self.open_pull()?.next_poll
    }

    fn effect(&self, key: &str, context: &Context) -> Option<Effect> {
        self.effect_for(key, context)
    }

    fn form(&self, choice: &str) -> Option<Form> {
        match self.stage {
            Stage::Confirming => planning::form(choice),
            Stage::Stuck { .. } => rounds::form(choice),
            _ => None,
        }
    }

    fn way_out(&self, key: &str) -> Option<Choice> {
        // The plan before an extension does not cover the issues that have joined.
        (key == REVISE && !matches!(self.stage, Stage::Extending)).then(planning::way_back)
    }

    /// A poll has one try, and the next poll is its retry.
    fn outlasts_outage(&self, key: &str) -> bool {
        key != POLL
    }

    fn result(&self) -> Value {
        let (pull, merged) =
            (self.pull.as_ref(), matches!(self.stage, Stage::Removing { merged: true }));
        json!({ "number": pull.map(|it| it.at.number), "url": pull.map(|it| &it.at.url), "merged": merged })
    }

    fn claims(&self, _origin: &Origin, lineage: &Lineage) -> Vec<String> {
        match &self.shares {
            _ if self.tasked.is_some() => {
                Vec::from_iter(lineage.ancestors.last().copied().map(task::claim))
            }
            // The workflows behind its shares hold their issues.
            Some(shares) if self.is_over() || shares.taken().next().is_none() => Vec::new(),
            Some(shares) => vec![shares.claim.clone()],
            None => vec![issue_name(&self.repo, self.number)],
        }
    }

    fn doing(&self, key: &str) -> Option<String> {
        (key == POLL).then(|| "following the pull request".into())
    }

    fn is_unattended(&self) -> bool {
        self.shares.is_some()
    }

    fn addresses(&self) -> Vec<String> {
        let site = self.open_pull().and(self.site.as_ref());
        Vec::from_iter(site.map(|site| branch_address(&self.repo, &site.branch)))
    }

    fn account(&self) -> Option<String> {
        self.tasked.is_none().then(|| issue_name(&self.repo, self.number))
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

    fn milestone(event: &DeliveryEvent) -> Option<Milestone> {
        outline::milestone(event)
    }
}

impl Delivery {
    fn letter(&self) -> Option<Owed> {
        Some(Owed::repeatable(format!("{TELL}{}", self.shares.as_ref()?.unsent()?)))
    }

    fn is_over(&self) -> bool {
        matches!(self.stage, Stage::ClosingIssue | Stage::Removing { .. } | Stage::GivingUp { .. })
    }

    fn open_pull(&self) -> Option<&Pull> {
        self.pull.as_ref().filter(|_| !self.is_over())
    }

    /// Of the issues that the plan is for.
    fn numbers(&self) -> Vec<u64> {
        match &self.shares {
            Some(shares) => shares.taken().map(|share| share.issue.at.number).collect(),
            None => Vec::from_iter(self.tasked.is_none().then_some(self.number)),
        }
    }
}

fn named(pull: &PullRef) -> String {
    link(&format!("Pull request #{}", pull.number), &pull.url)
}
