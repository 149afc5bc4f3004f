//! What has happened, in terms that name no service.

use serde_json::{Value, json};
use strum::{Display, EnumString, VariantNames};
use tollgate_events::forge::Repo;
use tollgate_events::run::{Person, RunEvent, Status};
use tollgate_events::{Family, Record, Spent, Timestamp, WorkflowId};

use super::{Armed, Firing};
use crate::card::View;
use crate::effect::Listed;
use crate::{Policy, account_of_day, english};

/// How many triggers in a row may each be fired by the run of the one before.
const MAX_DEPTH: u32 = 3;

/// Its name is a trigger's `on`, and a part of stored idempotency keys.
#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum FactKind {
    PrOpened,
    /// It has a new head.
    PrChanged,
    PrMerged,
    IssueCreated,
    IssueAssigned,
    IssueClosed,
    WorkflowCompleted,
    WorkflowFailed,
    WorkflowCancelled,
    BudgetThreshold,
    Message,
    RepoAdded,
}

#[derive(Clone, Debug)]
pub struct Fact {
    pub kind: FactKind,
    /// The same whenever this fact is found again. It is part of a stored idempotency key.
    pub key: String,
    /// The workflow that brought it about, whose depth it takes on.
    pub caused_by: Option<WorkflowId>,
    /// See [`Start::occurred_at`](crate::Start::occurred_at).
    pub occurred_at: Option<Timestamp>,
    repo: Option<Repo>,
    event: Value,
    depth: u32,
}

/// What a record of the log may be a fact about.
#[derive(Clone, Copy, Debug)]
pub enum Happening {
    Became(WorkflowId, FactKind),
    Spent(Timestamp),
}

impl FactKind {
    pub const OF_THE_LOG: [Self; 4] = [
        Self::WorkflowCompleted,
        Self::WorkflowFailed,
        Self::WorkflowCancelled,
        Self::BudgetThreshold,
    ];

    pub(super) fn fields(self) -> &'static [&'static str] {
        match self {
            Self::WorkflowCompleted | Self::WorkflowFailed | Self::WorkflowCancelled => {
                &["id", "kind", "pipeline", "title", "step", "outcome", "url", "repo"]
            }
            Self::Message => &["channel", "user", "text", "id"],
            Self::BudgetThreshold => &["percent", "spent_usd", "budget_usd"],
            Self::RepoAdded => &["repo"],
            Self::PrOpened
            | Self::PrChanged
            | Self::PrMerged
            | Self::IssueCreated
            | Self::IssueAssigned
            | Self::IssueClosed => &[
                "number",
                "title",
                "body",
                "url",
                "state",
                "author",
                "ours",
                "outsider",
                "labels",
                "assignees",
                "draft",
                "created_at",
                "updated_at",
                "branch",
                "base",
                "head",
                "merge_commit",
                "repo",
                "assignee",
            ],
        }
    }
}

impl Fact {
    fn new(kind: FactKind, which: &str, repo: Option<Repo>, event: Value) -> Self {
        let key = format!("{kind}/{which}");
        Self { kind, key, caused_by: None, occurred_at: None, repo, event, depth: 0 }
    }

    /// `occasion` tells apart the times that the same thing can happen to one item, such as the new
    /// head of a pull request. `assignee` is for [`FactKind::IssueAssigned`].
    pub fn of_forge(
        kind: FactKind,
        repo: &Repo,
        item: &Listed,
        occasion: &str,
        assignee: Option<&str>,
    ) -> Self {
        let mut event = json!(item);
        (event["repo"], event["assignee"]) = (json!(repo.name), json!(assignee));
        let which = format!("{}/{}/{occasion}", repo.name, item.number);
        Self::new(kind, &which, Some(repo.clone()), event)
    }

    /// A person's, at the top of a channel.
    pub fn of_message(channel: &str, id: &str, by: &Person, text: &str) -> Self {
        let event = json!({ "channel": channel, "user": by.id, "text": text, "id": id });
        Self::new(FactKind::Message, &format!("{channel}/{id}"), None, event)
    }

    /// A workflow that fails again after a retry is not news.
    pub fn of_workflow(kind: FactKind, view: &View) -> Self {
        let event = json!({
            "id": view.id,
            "kind": view.kind,
            "pipeline": view.template,
            "title": view.language.plain(&view.title),
            "step": english(&view.step),
            "outcome": view.outcome.as_ref().map(|outcome| view.language.plain(outcome)),
            "url": view.outcome_link.as_ref().or(view.thread_link.as_ref()),
            "repo": view.repo.as_ref().map(|repo| &repo.name),
        });
        let mut fact = Self::new(kind, &view.id.to_string(), view.repo.clone(), event);
        fact.comes_of(view);
        fact.occurred_at = Some(view.id.time());
        fact
    }

    /// Each threshold fires once a day.
    pub fn of_budget(at: Timestamp, spent: Spent, cap: Spent) -> Self {
        let percent = |spent: u64, cap: u64| spent.saturating_mul(100) / cap.max(1);
        let percent = percent(spent.money.0, cap.money.0).max(percent(spent.tokens, cap.tokens));
        let event = json!({ "percent": percent, "spent_usd": spent.money.usd(), "budget_usd": cap.money.usd() });
        Self::new(FactKind::BudgetThreshold, &account_of_day(at), None, event)
    }

    pub fn repo_added(repo: &Repo) -> Self {
        Self::new(FactKind::RepoAdded, &repo.name, Some(repo.clone()), json!({ "repo": repo.name }))
    }

    pub fn comes_of(&mut self, workflow: &View) {
        self.depth = workflow.depth + 1;
    }

    pub fn is_too_deep(&self) -> bool {
        self.depth > MAX_DEPTH
    }

    pub fn firings(&self, policy: &Policy) -> Vec<Firing> {
        let channel = self.event["channel"].as_str();
        let fire = |armed: Armed| {
            let mut firing =
                armed.fire(&self.key, self.event.clone(), self.repo.as_ref(), channel, policy)?;
            firing.start.lineage.depth = self.depth;
            firing.start.occurred_at = self.occurred_at;
            Some(firing)
        };
        let listeners = policy.pipelines.listeners(self.kind);
        listeners.filter(|armed| self.concerns(*armed)).filter_map(fire).collect()
    }

    fn concerns(&self, Armed { installed, trigger }: Armed) -> bool {
        let is_its_own = self.event["pipeline"] == installed.template.name();
        !is_its_own
            && self.repo.as_ref().is_none_or(|repo| installed.is_for(repo))
            && trigger.keys["channel"] == self.event["channel"]
            && trigger.keys["percent"].as_u64() <= self.event["percent"].as_u64()
    }
}

impl Happening {
    pub fn of(record: &Record) -> impl Iterator<Item = Self> {
        record.events.iter().filter_map(|stored| {
            let became = |kind| Some(Self::Became(record.workflow, kind));
            match RunEvent::decode(stored).ok()?? {
                RunEvent::Progressed { status, .. } => match status {
                    Status::Completed => became(FactKind::WorkflowCompleted),
                    Status::Failed => became(FactKind::WorkflowFailed),
                    Status::Cancelled => became(FactKind::WorkflowCancelled),
                    _ => None,
                },
                RunEvent::ModelCalled { .. } | RunEvent::Spent { .. } => {
                    Some(Self::Spent(record.at))
                }
                _ => None,
            }
        })
    }
}
