//! Workflows as a list shows them, and finding some among all.

use std::collections::BTreeSet;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use tollgate_events::log::Log;
use tollgate_events::run::{RunEvent, Status};
use tollgate_events::{Family, Money, Position, Text, Timestamp, WorkflowId};
use tollgate_workflows::{CostTotal, Policy, RepoPolicy, english, text};
use utoipa::{IntoParams, ToSchema};

use super::row::{Gate, Row};
use super::{Board, Name};

/// Times are milliseconds since the Unix epoch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Item {
    #[schema(value_type = String)]
    pub id: WorkflowId,
    pub kind: String,
    #[schema(value_type = StatusName)]
    pub status: Status,
    pub step: String,
    pub title: String,
    pub repo: Option<String>,
    pub requester: String,
    pub requester_id: String,
    /// Null if it has no thread.
    pub channel: Option<String>,
    #[schema(value_type = u64)]
    pub started_at: Timestamp,
    #[schema(value_type = u64)]
    pub updated_at: Timestamp,
    /// When its status or step last changed.
    #[schema(value_type = u64)]
    pub since: Timestamp,
    /// What it ended with.
    pub link: Option<String>,
    /// Null if the price of any call is unknown.
    #[schema(value_type = Option<u64>)]
    pub cost_micro_usd: Option<Money>,
    /// Of the calls whose price is known.
    #[schema(value_type = u64)]
    pub known_micro_usd: Money,
    /// What the budget was charged for the other calls.
    #[schema(value_type = u64)]
    pub estimated_micro_usd: Money,
    /// How many calls have neither a known cost nor an estimate.
    pub unknown_calls: u32,
    /// The workflow that has started it, if one has.
    #[schema(value_type = Option<String>)]
    pub parent: Option<WorkflowId>,
    pub waits: Vec<Wait>,
    /// Why it is set aside, if it is.
    pub trouble: Option<String>,
    #[serde(skip)]
    progressed_in: Position,
}

impl Item {
    /// Reads its title and its step from the log, to be put into any language. If that record
    /// cannot be read, they are the English ones.
    pub fn title_and_step(&self, log: &Log) -> (Text, Text) {
        let events = log.record(self.progressed_in).map(|it| it.events).unwrap_or_default();
        let stored = events.iter().rev().find_map(|event| match RunEvent::decode(event) {
            Ok(Some(RunEvent::Progressed { title, step, .. })) => Some((title, step)),
            _ => None,
        });
        let (title, step) = stored.unwrap_or(((&self.title).into(), (&self.step).into()));
        (title, if self.trouble.is_some() { text!(step_set_aside) } else { step })
    }

    pub fn cost(&self) -> CostTotal {
        CostTotal {
            known: self.known_micro_usd,
            estimated: self.estimated_micro_usd,
            has_unknown: self.unknown_calls > 0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Wait {
    /// Null if nothing is to be decided in Tollgate.
    pub gate: Option<String>,
    pub on: Role,
    /// Their names, as far as the log knows them, or else their ids.
    pub people: Vec<String>,
    #[schema(value_type = u64)]
    pub since: Timestamp,
    pub expired: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Requester,
    Approvers,
    /// Something outside Tollgate, such as the review of a pull request.
    Outside,
    /// The workflow is set aside.
    Operator,
    /// It has neither a requester nor a thread, so whoever runs `tollgate resume` decides.
    Terminal,
}

/// Stands for [`Status`] in the OpenAPI document.
#[derive(ToSchema)]
#[schema(as = Status, rename_all = "snake_case")]
#[expect(dead_code)]
pub(crate) enum StatusName {
    Running,
    Waiting,
    Completed,
    Failed,
    Cancelled,
}

/// What is given must all hold.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    #[param(value_type = Option<StatusName>)]
    pub status: Option<Status>,
    pub kind: Option<String>,
    pub repo: Option<String>,
    /// The requester's id or name.
    pub person: Option<String>,
    /// The ids or names of people and groups, with commas between: it waits on one of them, and
    /// has not expired.
    pub waiting_on: Option<String>,
    /// A part of the title, in any case.
    pub q: Option<String>,
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    pub cursor: Option<WorkflowId>,
    /// 50 unless given.
    #[param(minimum = 1, maximum = 500)]
    pub limit: Option<usize>,
}

/// Newest first.
#[derive(Debug, Serialize, ToSchema)]
pub struct Page {
    pub items: Vec<Item>,
    #[schema(value_type = Option<String>)]
    pub next: Option<WorkflowId>,
}

impl Board {
    /// Oldest first.
    pub fn items(&self, policy: &Policy) -> impl DoubleEndedIterator<Item = Item> {
        self.rows.iter().map(|row| self.show(row, policy))
    }

    pub fn item(&self, id: WorkflowId, policy: &Policy) -> Option<Item> {
        Some(self.show(&self.rows[self.index(id).ok()?], policy))
    }

    pub fn page(&self, filter: &Filter, policy: &Policy) -> Page {
        let end =
            filter.cursor.map_or(self.rows.len(), |id| self.index(id).unwrap_or_else(|at| at));
        let fits = self.predicate(filter, policy);
        let mut found = self.rows[..end].iter().rev().filter(|row| fits(row));
        let shown = found.by_ref().take(filter.limit.unwrap_or(50));
        let items: Vec<_> = shown.map(|row| self.show(row, policy)).collect();
        Page { next: found.next().and(items.last()).map(|item| item.id), items }
    }

    fn predicate(&self, filter: &Filter, policy: &Policy) -> impl Fn(&Row) -> bool {
        // The inner `None` is a name that no row has.
        let name =
            |given: &Option<String>| given.as_ref().map(|given| self.names.get(given.trim()));
        let (kind, repo, person) = (name(&filter.kind), name(&filter.repo), name(&filter.person));
        let words = filter.q.as_deref().map(|words| anywhere(words.trim()));
        let awaited = filter.waiting_on.as_deref().map(|given| self.awaited(given, policy));
        let status = filter.status;
        move |row| {
            let is_awaited = |(people, repos): &(BTreeSet<Name>, BTreeSet<Name>)| {
                self.waits(row).any(|(role, ..)| match role {
                    Role::Requester => {
                        people.contains(&row.requester_id) || people.contains(&row.requester)
                    }
                    Role::Approvers => row.repo.is_some_and(|repo| repos.contains(&repo)),
                    Role::Outside | Role::Operator | Role::Terminal => false,
                })
            };
            status.is_none_or(|status| status == self.status(row))
                && kind.is_none_or(|kind| kind == Some(row.kind))
                && repo.is_none_or(|repo| repo.is_some() && repo == row.repo)
                && person.is_none_or(|it| it == Some(row.requester) || it == Some(row.requester_id))
                && awaited.as_ref().is_none_or(|them| !row.has_expired() && is_awaited(them))
                && words.as_ref().is_none_or(|words| {
                    words.as_ref().is_some_and(|words| words.is_match(self.text(row.title)))
                })
        }
    }

    /// These people, and the repositories of which one of them is an approver.
    fn awaited(&self, given: &str, policy: &Policy) -> (BTreeSet<Name>, BTreeSet<Name>) {
        let people: Vec<_> = given.split(',').chain([given]).map(str::trim).collect();
        let is_given = |id: &String| people.contains(&&**id) || people.contains(&self.name_of(id));
        let theirs = policy.repos.iter().filter(|repo| repo.approvers.iter().any(is_given));
        (
            people.iter().filter_map(|person| self.names.get(person)).collect(),
            theirs.filter_map(|it| self.names.get(&it.repo.name)).collect(),
        )
    }

    pub(super) fn waits<'a>(
        &self,
        row: &'a Row,
    ) -> impl Iterator<Item = (Role, Timestamp, Option<&'a Gate>)> {
        let is_aside = self.trouble(row).is_some();
        let gateless = match row.status {
            _ if is_aside => Some((Role::Operator, row.updated_at, None)),
            Status::Waiting if row.gates.is_empty() => Some((Role::Outside, row.since, None)),
            _ => None,
        };
        let gates = row.gates.iter().filter(move |_| !is_aside);
        gates.map(move |gate| (gate.on, gate.opened_at, Some(gate))).chain(gateless)
    }

    pub(super) fn people(&self, role: Role, row: &Row, policy: &Policy) -> Vec<String> {
        let is_its =
            |it: &&RepoPolicy| row.repo.is_some_and(|repo| self.text(repo) == it.repo.name);
        match role {
            Role::Requester => vec![self.text(row.requester).into()],
            Role::Approvers => {
                let ids = policy.repos.iter().filter(is_its).flat_map(|it| &it.approvers);
                ids.map(|id| self.name_of(id).into()).collect()
            }
            Role::Outside | Role::Operator | Role::Terminal => Vec::new(),
        }
    }

    fn name_of<'a>(&'a self, id: &'a String) -> &'a str {
        self.deciders.get(id).unwrap_or(id)
    }

    pub(super) fn show(&self, row: &Row, policy: &Policy) -> Item {
        let text = |name| self.text(name).to_owned();
        let wait = |(on, since, gate): (Role, Timestamp, Option<&Gate>)| Wait {
            gate: gate.map(|gate| text(gate.name)),
            on,
            people: self.people(on, row, policy),
            since,
            expired: gate.is_some_and(|gate| gate.has_expired),
        };
        let trouble = self.trouble(row).cloned();
        Item {
            id: row.id,
            kind: text(row.kind),
            status: self.status(row),
            step: if trouble.is_some() { english(&text!(step_set_aside)) } else { text(row.step) },
            title: text(row.title),
            repo: row.repo.map(text),
            requester: text(row.requester),
            requester_id: text(row.requester_id),
            channel: row.channel.map(text),
            started_at: row.started_at,
            updated_at: row.updated_at,
            since: row.since,
            link: row.link.map(text),
            cost_micro_usd: (row.unknown_calls == 0 && row.estimated_cost == Money(0))
                .then_some(row.known_cost),
            known_micro_usd: row.known_cost,
            estimated_micro_usd: row.estimated_cost,
            unknown_calls: row.unknown_calls,
            parent: self.parents.get(&row.id).copied(),
            waits: self.waits(row).map(wait).collect(),
            trouble,
            progressed_in: row.progressed_in,
        }
    }
}

/// `None` for more words than any title has.
fn anywhere(words: &str) -> Option<Regex> {
    RegexBuilder::new(&regex::escape(words)).case_insensitive(true).build().ok()
}
