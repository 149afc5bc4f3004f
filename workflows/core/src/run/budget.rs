//! Spend, and the gate that paid work waits at once a cap is reached.
//!
//! A request's account and the day's are shared between workflows, and the log keeps their totals.
//! They are read before every paid call, once it has its slot, and a call keeps its slot until its
//! cost is in the log. So a cap is passed by at most the calls under way.

use std::collections::BTreeMap;

use tollgate_events::run::{
    Choice, ChoiceKind, Class, Deciders, Estimate, FailureKind, Place, Question, RunEvent, Usage,
};
use tollgate_events::{Digest, Spent, Timestamp};
use tollgate_text::text;

use super::turn::Turn;
use super::{Live, Shared};
use crate::effect::Failure;
use crate::{CorePolicy, Report, Workflow, estimate_advice, spent_text};

pub const BUDGET_GATE: &str = "budget";
pub const GO_ON: &str = "continue";
/// An agent chooses the names of its models, and must not fill the thread with notices about them.
const MAX_ESTIMATED_MODELS: usize = 3;

/// What one workflow has spent.
#[derive(Debug, Default)]
pub(super) struct Spend {
    pub(super) spent: Spent,
    /// The last two days on which it spent, in days since the epoch.
    days: BTreeMap<u64, Spent>,
    /// A person has let it go on until it has spent this.
    allowed: Option<Spent>,
    /// It counts only while the gate stands.
    pub(super) resets_at: Option<Timestamp>,
    /// The first estimate for each model, by its [`estimate_account`].
    first_estimates: BTreeMap<String, Spent>,
}

/// The cap that has been reached, with what has been spent under it.
enum Cap {
    Request(Spent),
    Daily(Spent),
}

/// Once any workflow has charged this account, people have been told why the model's cost is an estimate.
fn estimate_account(model: &str, estimate: Estimate) -> String {
    format!("estimate/{}/{}", estimate.reason as u8, Digest::of(model).short())
}

fn day_account(day: u64) -> String {
    format!("day/{day}")
}

/// The account that the daily cap applies to at this time.
pub fn account_of_day(at: Timestamp) -> String {
    day_account(at.day())
}

impl Spend {
    pub(super) fn add(&mut self, more: Spent, at: Timestamp) {
        let day = at.day();
        self.spent = self.spent + more;
        self.days.insert(day, self.days.get(&day).copied().unwrap_or_default() + more);
        self.days.retain(|kept, _| kept.abs_diff(day) <= 1);
    }

    pub(super) fn raise(&mut self, allowance: Spent) {
        self.allowed = Some(self.spent + allowance);
    }

    pub(super) fn charges(&self, requests: Vec<String>) -> BTreeMap<String, Spent> {
        let days = self.days.iter().map(|(day, spent)| (day_account(*day), *spent));
        let all = days.chain(requests.into_iter().map(|account| (account, self.spent)));
        let all = all.chain(self.first_estimates.clone());
        all.filter(|(_, spent)| *spent != Spent::default()).collect()
    }
}

impl Shared {
    pub(super) fn add_estimate(&mut self, model: &str, estimate: Estimate, at: Timestamp) {
        let spent = Spent { money: estimate.cost, tokens: 0 };
        self.spend.add(spent, at);
        if let Some(account) = self.new_estimate_account(model, estimate) {
            self.spend.first_estimates.insert(account, spent);
        }
    }

    /// `None` if this workflow has had such an estimate, or if nobody may be reading it because a
    /// trigger started it.
    fn new_estimate_account(&self, model: &str, estimate: Estimate) -> Option<String> {
        let (account, earlier) = (estimate_account(model, estimate), &self.spend.first_estimates);
        let is_new = earlier.len() < MAX_ESTIMATED_MODELS && !earlier.contains_key(&account);
        (is_new && self.has_requester()).then_some(account)
    }
}

impl<W: Workflow> Live<W> {
    /// Of the requests that it is a part of.
    pub(super) fn accounts(&self) -> Vec<String> {
        let root = self.shared.children.root(self.shared.id).map(|root| format!("family/{root}"));
        root.into_iter().chain(self.workflow.account()).collect()
    }

    fn paid_work(&self) -> impl Iterator<Item = String> {
        let pending =
            if self.shared.ending.is_none() { self.workflow.pending() } else { Vec::new() };
        pending.into_iter().map(|work| work.to_string()).filter(|key| self.is_paid(key))
    }
}

impl<W: Workflow> Turn<'_, W> {
    /// Records a paid call as `event`, and then its estimate if it has one.
    pub(super) fn record_call(
        &mut self,
        key: String,
        mut usage: Usage,
        event: impl FnOnce(String, Usage) -> RunEvent,
    ) {
        let (model, estimate) = (usage.model.clone(), usage.estimate.take());
        self.emit(event(key.clone(), usage));
        let Some(estimate) = estimate else { return };
        let account = self.live.shared.new_estimate_account(&model, estimate);
        let is_news = account.is_some_and(|it| (self.env.ledger)(&it) == Spent::default());
        let advice = estimate_advice(&model, estimate.reason).filter(|_| is_news);
        self.emit(RunEvent::CostEstimated { key, model, estimate });
        // It is about the config and about prices, which is nothing for an issue's readers.
        let is_on_an_issue = matches!(self.live.shared.origin.place, Place::Issue { .. });
        if let Some(advice) = advice.filter(|_| !is_on_an_issue) {
            self.tell(advice, None);
        }
    }

    /// Charges the estimate for the call that this work has sent, if it has sent one.
    pub(super) fn charge_unanswered_call(&mut self, key: &str) {
        if let Some(usage) = self.work(key).and_then(|it| it.unanswered.clone()) {
            self.record_call(key.into(), usage, |key, usage| RunEvent::Spent { key, usage });
        }
    }

    /// The log's total does not have this turn's spend yet.
    fn total_of(&self, account: &str) -> Spent {
        (self.env.ledger)(account) + self.live.shared.spend.spent.since(self.spent_before)
    }

    /// What the whole request has cost, in this workflow and others.
    pub(super) fn request_total(&self) -> Spent {
        let totals = self.live.accounts().into_iter().map(|account| self.total_of(&account));
        totals.fold(self.live.shared.spend.spent, |most, total| most + total.since(most))
    }

    /// Opens the gate when paid work is due and over a cap. Any turn after that has passed withdraws it.
    pub(super) fn check_budget(&mut self) {
        let (shared, now) = (&self.live.shared, self.env.now);
        let is_due = |key: String| shared.work.get(&key).is_none_or(|work| work.is_due(now));
        if shared.gates.wait_for_money() {
            let is_over = self.cap_reached().is_none() && self.may_retry_automatically();
            if is_over || self.live.paid_work().next().is_none() {
                self.withdraw(BUDGET_GATE);
            }
        } else if self.live.paid_work().any(is_due) {
            self.pause_at_cap();
        }
        if self.live.shared.gates.wait_for_money() {
            let needs_person = matches!(self.cap_reached(), Some(Cap::Request(_)));
            let at = (!needs_person).then(|| now.next_midnight());
            if at != self.live.shared.spend.resets_at {
                self.emit(RunEvent::BudgetResets { at });
            }
        }
    }

    /// For an attempt that is about to make a paid call. The workflow's other attempts are left to
    /// end, or to ask in their turn.
    pub(super) fn stop_at_cap(&mut self, key: String, attempt: u32) {
        if self.cap_reached().is_none() {
            return;
        }
        // A script's worktree was gone, and an agent is doing its earlier work there again.
        if !self.live.is_paid(&key) {
            let failure = Failure::permanent(text!(budget_used_up));
            let report = Report::new(key, attempt, Err(failure).into());
            return self.report(Report { give_up: true, ..report });
        }
        self.pause_at_cap();
        if self.work(&key).is_some_and(|work| work.class == Class::Once && work.has_slot) {
            let failure = Failure::new(FailureKind::Interrupted, text!(budget_stopped_step));
            self.ask_before_repeating(&key, attempt, failure);
        } else {
            self.drop_work(key);
        }
    }

    fn cap_reached(&self) -> Option<Cap> {
        let (caps, spend) = (self.policy.budget(), &self.live.shared.spend);
        let (request, today) = (self.request_total(), self.total_of(&account_of_day(self.env.now)));
        if spend.allowed.is_some_and(|up_to| !spend.spent.reaches(up_to)) {
            None
        } else if request.reaches(caps.request) {
            Some(Cap::Request(request))
        } else {
            today.reaches(caps.daily).then_some(Cap::Daily(today))
        }
    }

    fn pause_at_cap(&mut self) {
        let (shared, policy) = (&self.live.shared, self.policy);
        let (title, state) = match self.cap_reached().filter(|_| !shared.gates.wait_for_money()) {
            None => return,
            Some(Cap::Request(used)) => {
                (text!(budget_request_title), text!(budget_request_used, used = spent_text(used)))
            }
            Some(Cap::Daily(used)) => {
                (text!(budget_daily_title), text!(budget_daily_used, used = spent_text(used)))
            }
        };
        let Spent { money, tokens } = policy.budget().request;
        let offer = text!(budget_offer, dollars = format!("${:.2}", money.usd()), tokens);
        let subject = self.context().language().markdown(&state.and(offer));
        let has_approvers =
            shared.origin.repo.as_ref().is_some_and(|repo| !policy.approvers(repo).is_empty());
        let deciders = if has_approvers { Deciders::Approvers } else { Deciders::default() };
        let choice = Choice::new(GO_ON, text!(budget_go_on), ChoiceKind::Approves);
        self.ask(BUDGET_GATE.into(), Question::new(title, subject, vec![choice], deciders));
    }
}
