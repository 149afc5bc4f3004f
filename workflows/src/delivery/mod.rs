//! The `delivery` workflow: from an issue to a pull request that is merged or closed.
//!
//! issue → worktree → set-up → plan and tests (gate) → implement → checks and proof ⇄ repair → push
//! → pull request → follow
//!
//! After the plan, everything happens in rounds: an agent works, the host commits, and code
//! decides whether that commit is checked, repaired, put to a person or pushed. `steps` has a file
//! for each of these, and `source` says what the run is for.

mod check_commands;
mod conventions;
mod evidence;
mod evolve;
mod group;
mod issue_state;
mod order;
mod outline;
mod paths;
mod plan;
mod policy;
mod prompts;
mod proof;
mod pull_state;
mod pull_text;
mod receipt;
mod review;
mod risk;
mod round;
mod signals;
mod source;
mod state;
mod steps;
mod test_names;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use tollgate_events::delivery::DeliveryEvent as Event;
use tollgate_events::forge::{PullRef, Repo};
use tollgate_events::run::{Choice, Deciders, Lineage, Milestone, Origin, Person};
use tollgate_events::worktree::{CheckResult, WorktreeInfo};

pub use check_commands::only_lints;
use conventions::Naming;
pub use conventions::{
    BranchPattern, ChangeKind, are_conventional, branch_name, check_message, check_title,
    commit_message,
};
use group::Group;
pub(crate) use group::{FixUpdate, GroupRequest};
use issue_state::IssueState;
pub use order::{
    DELIVER, DELIVER_LATE, DELIVER_REST, IssueName, Params, agent_for, following_group,
    is_branch_variant,
};
pub(crate) use order::{
    MAX_BODY_CHARS, Order, branch_address, choose_agent, issue_name, offer, short_title,
};
pub use paths::Paths;
pub use plan::has_identifier;
pub use policy::{
    AgentPolicy, CommitPolicy, DeliveryPolicy, Prompt, PullPolicy, RiskPolicy, WorkPolicy,
};
use round::Round;
pub(crate) use signals::AgentQuestion;
pub(crate) use source::PullReady;
use source::Source;
use state::{Acceptance, Authority, Phase, PlanDraft, Request, Stage, Turns};
pub(crate) use steps::PLAN_ANYWAY;
pub use steps::RECHECK;
pub use test_names::{import_lines, is_named_by, own_name, some_tests};
use tollgate_events::WorkflowId;

use crate::card::Form;
use crate::delivery::pull_state::Pull;
use crate::effect::{BuildCommands, Plan};
use crate::{
    Answer, Context, Language, Notification, Policy, Poll, Refusal, Start, Step, Summary, Text,
    Workflow, WrittenChoice, keys, record, text,
};

pub const KIND: &str = "delivery";

keys! {
    pub(crate) enum Work {
        "issue" => ReadIssue,
        "request" => ReadRequest,
        "lost_pull" => SeekLostPull,
        "prepare" => Prepare,
        "detect" => Detect,
        "setup" => SetUp,
        "drop" => DropWorktree,
        "plan" => Plan,
        "revise" => Revise,
        "trial" => TryTests,
        "other_runs" => CompareRuns,
        "other_pulls" => ComparePulls,
        "implement" => Implement,
        "repair" => Repair,
        "checks" => Checks,
        "push" => Push,
        "sync" => Sync,
        "base" => TakeBase,
        "threads" => ReadThreads,
        "acknowledge" => Acknowledge { id: u64 },
        "reply" => Reply { id: u64 },
        "commit_status" => SetStatus,
        "receipt" => UpdateReceipt,
        "refs" => WithdrawCloses,
        "pull" => OpenPull,
        "review_request" => RequestReview,
        "verify" => VerifyPull,
        /// `restore` is the time of a restore that has lost some rounds, with their numbers.
        "comment" => Comment { round: u32, restore: Option<u64> },
        "poll" => Poll,
        "close" => CloseIssue,
        "last_look" => LookLast,
        "remove" => RemoveWorktree,
    }
}

keys! {
    pub(crate) enum Gate {
        "setup" => Setup,
        "plan" => Plan,
        "stuck" => Stuck,
        "question" => Question,
        "issue" => Issue,
    }
}

type Command = crate::Command<Delivery>;
type Commands = Vec<Command>;
type Activity<'a> = crate::Activity<'a, Policy, Commands>;

#[derive(Debug, Serialize)]
pub(crate) struct Delivery {
    repo: Repo,
    source: Source,
    agent: String,
    worktree: Option<WorktreeInfo>,
    /// The commands that were found in the base.
    detected: Option<BuildCommands>,
    /// The set-up has failed, and a person has chosen to plan without it.
    is_setup_waived: bool,
    naming: Naming,
    /// The latest revision.
    plan: Plan,
    #[serde(skip)]
    acceptance: Acceptance,
    #[serde(skip)]
    draft: Option<PlanDraft>,
    #[serde(skip)]
    turns: Turns,
    #[serde(skip)]
    request: Option<Request>,
    #[serde(skip)]
    issue_state: IssueState,
    /// The run whose pull request was merged without what this one is for.
    #[serde(skip)]
    late_for: Option<WorkflowId>,
    /// What its own pull request was merged without.
    #[serde(skip)]
    missed: Option<String>,
    authority: Option<Authority>,
    round: Round,
    /// What the checks make of the base, once a failure has raised the question.
    base_results: Option<Vec<CheckResult>>,
    pull: Option<Pull>,
    /// The paths that the agent has changed on the forge.
    pushed: BTreeSet<String>,
    /// The forge has refused the last commit status, and people have been told.
    #[serde(skip)]
    is_status_refused: bool,
    /// A worktree may exist, also before it is prepared.
    has_worktree: bool,
    stage: Stage,
}

impl Workflow for Delivery {
    const KIND: &str = KIND;
    const STARTERS: Deciders = Deciders::Approvers;
    const IS_LONG_RUNNING: bool = true;
    const HAS_DISCUSSION: bool = true;
    type Policy = Policy;
    type Params = Params;
    type Event = Event;
    type Work = Work;
    type Gate = Gate;
    type Message = GroupRequest;

    fn start(params: Params, context: &Context) -> Result<Event, Refusal> {
        params.into_event(context)
    }

    fn from_first(event: Event, origin: &Origin) -> Option<Self> {
        let (mut acceptance, mut late_for) = (Acceptance::default(), None);
        let (source, agent) = match event {
            Event::RestOrdered { issue, agent, earlier } => {
                acceptance.earlier = Some(earlier);
                (Source::Issue { number: issue, issue: None }, agent)
            }
            Event::Ordered { issue, agent } => {
                (Source::Issue { number: issue, issue: None }, agent)
            }
            Event::TaskGiven { agent, task } => (Source::Task(task), agent),
            Event::LateChangeOrdered { agent, task, of } => {
                late_for = Some(of);
                (Source::Task(task), agent)
            }
            Event::GroupStarted { agent, branch, claim, member } => {
                (Source::Group(Group::new(branch, claim, member)), agent)
            }
            _ => return None,
        };
        let needs_no_issue = matches!(source, Source::Task(_));
        Some(Self {
            repo: origin.repo.clone()?,
            source,
            agent,
            worktree: None,
            detected: None,
            naming: Naming::default(),
            is_setup_waived: false,
            plan: Plan::default(),
            acceptance,
            draft: None,
            turns: Turns::default(),
            request: None,
            issue_state: IssueState::default(),
            late_for,
            missed: None,
            is_status_refused: false,
            authority: None,
            round: Round::default(),
            base_results: None,
            pull: None,
            pushed: BTreeSet::new(),
            has_worktree: needs_no_issue,
            stage: if needs_no_issue { Stage::Preparing } else { Stage::Reading },
        })
    }

    fn evolve(&mut self, event: Event) {
        self.apply(event);
    }

    fn proceed(&self, context: &Context) -> Commands {
        if let Some(replies) = self.replies_to_the_round() {
            return record(replies);
        }
        self.proceed_as_group(context).unwrap_or_else(|| match self.stage {
            Stage::Confirming => match context.approval(&Gate::Plan) {
                Some(approval) => on_a_fresh_base(Event::PlanApproved { approval }),
                None => Vec::new(),
            },
            Stage::Validating => self.next_for_draft(context),
            Stage::Assessing => self.next_for_commit(context),
            Stage::Following => self.take_up_messages(context),
            _ => Vec::new(),
        })
    }

    fn pending(&self) -> Vec<Work> {
        let answers = Vec::from_iter(self.pull.iter().flat_map(|pull| pull.review.pending()));
        // The run ends with its clean-up, and would take them along.
        if self.is_over() && !answers.is_empty() {
            return answers;
        }
        let step = match self.stage {
            Stage::Reading => Some(Work::ReadIssue),
            Stage::ReadingRequest => Some(Work::ReadRequest),
            Stage::Seeking { .. } => Some(Work::SeekLostPull),
            Stage::Preparing => Some(Work::Prepare),
            Stage::Detecting => Some(Work::Detect),
            Stage::SettingUp => Some(Work::SetUp),
            Stage::Restarting => Some(Work::DropWorktree),
            Stage::Planning => Some(Work::Plan),
            Stage::Revising { .. } | Stage::Extending => Some(Work::Revise),
            Stage::TryingTests => Some(Work::TryTests),
            Stage::ComparingRuns => Some(Work::CompareRuns),
            Stage::ComparingPulls => Some(Work::ComparePulls),
            Stage::Implementing => Some(Work::Implement),
            Stage::Repairing { .. } => Some(Work::Repair),
            Stage::Checking { .. } => Some(Work::Checks),
            Stage::Pushing => Some(Work::Push),
            Stage::Syncing { .. } => Some(Work::Sync),
            Stage::TakingBase { .. } => Some(Work::TakeBase),
            Stage::ReadingThreads => Some(Work::ReadThreads),
            Stage::SettingStatus { .. } => Some(Work::SetStatus),
            Stage::UpdatingReceipt => Some(Work::UpdateReceipt),
            Stage::Opening => Some(Work::OpenPull),
            Stage::RequestingReview => Some(Work::RequestReview),
            Stage::Verifying { .. } => Some(Work::VerifyPull),
            Stage::Commenting => self.pull.as_ref().map(|pull| Work::Comment {
                round: pull.rounds,
                restore: pull.lost_rounds.map(|at| at.0),
            }),
            Stage::ClosingIssue => Some(Work::CloseIssue),
            Stage::LookingLast => Some(Work::LookLast),
            Stage::Removing { .. } | Stage::GivingUp { .. } => self.cleanup(),
            Stage::SetupFailed
            | Stage::Validating
            | Stage::Confirming
            | Stage::Asking { .. }
            | Stage::Assessing
            | Stage::Stuck { .. }
            | Stage::Paused { .. }
            | Stage::Following => None,
        };
        let refs = self.closes_unseen_text().then_some(Work::WithdrawCloses);
        step.into_iter().chain(answers).chain(refs).collect()
    }

    fn cleanup(&self) -> Option<Work> {
        self.has_worktree.then_some(Work::RemoveWorktree)
    }

    fn polls(&self) -> Vec<Poll<Work>> {
        let since = self.open_pull().map(|pull| pull.last_activity().unwrap_or_default());
        Vec::from_iter(since.map(|since| Poll { work: Work::Poll, since, until: None }))
    }

    fn poll_pause(&self, context: &Context) -> Duration {
        self.pause_between_polls(context)
    }

    fn activity(&self, work: Work) -> Option<Activity<'_>> {
        Some(match work {
            Work::ReadIssue => self.read_issue(),
            Work::ReadRequest => self.read_request(),
            Work::SeekLostPull => self.seek_lost_pull()?,
            Work::Prepare => self.fails_group(self.prepare()),
            Work::Detect => self.detect_commands(),
            Work::SetUp => self.fails_group(self.set_up()),
            Work::DropWorktree => self.drop_worktree(),
            Work::Plan | Work::Revise => self.looks_again(work, self.write_plan()),
            Work::TryTests => self.fails_group(self.try_tests()),
            Work::CompareRuns => self.compare_runs(),
            Work::ComparePulls => self.compare_pulls(),
            Work::Implement | Work::Repair => {
                self.looks_again(work, self.fails_group(self.write_code()))
            }
            Work::Checks => self.fails_group(self.run_checks()?),
            Work::Push => self.looks_again(work, self.fails_group(self.push())),
            Work::Sync | Work::TakeBase => self.fails_group(self.sync()),
            Work::ReadThreads => self.read_threads(),
            Work::Acknowledge { .. } => self.acknowledge()?,
            Work::Reply { .. } => self.reply()?,
            Work::SetStatus => self.set_status(),
            Work::UpdateReceipt => self.update_receipt(),
            Work::WithdrawCloses => self.withdraw_closes()?,
            Work::OpenPull => self.looks_again(work, self.open_pull_request()),
            Work::RequestReview => self.request_review(),
            Work::VerifyPull => self.verify_agents_pull()?,
            Work::Comment { .. } => self.add_receipt(),
            Work::Poll => self.poll(),
            Work::CloseIssue => self.close_issue()?,
            Work::LookLast => self.look_last(),
            Work::RemoveWorktree => self.remove_worktree(),
        })
    }

    fn on_answer(
        &self,
        gate: Gate,
        answer: &Answer,
        context: &Context,
    ) -> Result<Commands, Refusal> {
        match gate {
            Gate::Setup => Ok(steps::on_setup_answer(answer)),
            Gate::Plan => steps::on_plan_answer(answer),
            Gate::Stuck => self.on_stuck_answer(answer, context),
            Gate::Question => self.on_question_answer(answer),
            Gate::Issue => Ok(steps::on_issue_answer(answer)),
        }
    }

    fn form(&self, gate: Gate, choice: &str, language: Language) -> Option<Form> {
        match gate {
            Gate::Setup | Gate::Issue => None,
            Gate::Plan => steps::plan_form(choice, language),
            Gate::Stuck => steps::stuck_form(choice, language),
            Gate::Question => steps::question_form(choice, language),
        }
    }

    fn written_choice(&self, gate: Gate, offered: &[Choice]) -> Option<WrittenChoice> {
        match gate {
            Gate::Setup | Gate::Issue => None,
            Gate::Plan => Some(steps::FEEDBACK_CHOICE),
            Gate::Stuck => Some(self.retry_choice(offered)),
            Gate::Question => Some(steps::ANSWER_CHOICE),
        }
    }

    fn on_retry(&self, work: Work) -> Commands {
        let keeps_files = self.stage.phase() != Phase::Plan;
        let works_on_the_code =
            matches!(work, Work::Plan | Work::Implement | Work::Repair | Work::Checks);
        Vec::from_iter(
            works_on_the_code.then_some(Command::Record(Event::BaseSought { keeps_files })),
        )
    }

    fn on_mention(&self) -> Commands {
        Vec::from_iter(self.lapse_of_advance_approval())
    }

    fn on_message(&self, request: GroupRequest, _: &Context) -> Result<Commands, Refusal> {
        self.on_group_request(request)
    }

    fn notifications(&self, event: &Event) -> Vec<Notification> {
        self.notification_of(event).into_iter().chain(self.news_for_request(event)).collect()
    }

    fn on_cancel(&self, by: &Person, _: &Context) -> Commands {
        self.what_is_left().map(Command::Tell).into_iter().chain(self.cancel_members(by)).collect()
    }

    fn result(&self) -> Value {
        let (pull, merged) =
            (self.pull.as_ref(), matches!(self.stage, Stage::Removing { merged: true }));
        json!({ "number": pull.map(|it| it.at.number), "url": pull.map(|it| &it.at.url), "merged": merged })
    }

    fn claims(&self, _origin: &Origin, _lineage: &Lineage) -> Vec<String> {
        Vec::from_iter(match &self.source {
            Source::Issue { number, .. } => Some(issue_name(&self.repo, *number)),
            Source::Task(_) => self.late_for.map(|run| format!("late/{run}")),
            // The members' workflows hold their issues.
            Source::Group(group) => {
                (!self.is_over() && group.planned().next().is_some()).then(|| group.claim.clone())
            }
        })
    }

    fn is_unattended(&self) -> bool {
        self.source.group().is_some()
    }

    fn groups(&self) -> Vec<String> {
        let planning = self.has_unpublished_plan().then(|| self.planning_group());
        planning.into_iter().chain(self.open_pull().map(|_| following_group(&self.repo))).collect()
    }

    fn addresses(&self) -> Vec<String> {
        let worktree = self.open_pull().and(self.worktree.as_ref());
        Vec::from_iter(worktree.map(|it| branch_address(&self.repo, &it.branch)))
    }

    fn account(&self) -> Option<String> {
        Some(issue_name(&self.repo, self.source.number()?))
    }

    fn gate_lifetime(policy: &Policy) -> Duration {
        policy.delivery.gate_lifetime
    }

    fn follow_up(
        &self,
        id: WorkflowId,
        origin: Origin,
        policy: &Policy,
    ) -> Option<(Choice, Start)> {
        self.offer_late_change(id, origin.clone(), policy)
            .or_else(|| self.offer_rest(origin, policy))
    }

    fn summary(&self) -> Summary {
        outline::summary(self)
    }

    fn steps(&self) -> Vec<Step> {
        outline::steps(self)
    }

    fn milestone(event: &Event) -> Option<Milestone> {
        outline::milestone(event)
    }
}

impl Delivery {
    fn is_over(&self) -> bool {
        self.stage.phase() == Phase::CleanUp
    }

    fn open_pull(&self) -> Option<&Pull> {
        self.pull.as_ref().filter(|_| !self.is_over())
    }
}

pub(crate) fn named(pull: &PullRef) -> Text {
    Text::link(text!(pull_number, number = pull.number), &pull.url)
}

/// An approval can come long after the worktree was made.
fn on_a_fresh_base(approved: Event) -> Commands {
    [approved, Event::BaseSought { keeps_files: false }].map(Command::Record).into()
}
