//! What is stuck, on whom, what it cost, and where people step in.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tollgate_events::run::Status;
use tollgate_events::{Position, Timestamp};
use tollgate_workflows::Policy;
use utoipa::{IntoParams, ToSchema};

use super::counts::Counts;
use super::figures::{Day, Decisions};
use super::{Board, Item, Name, Role};
use crate::Fleet;
use crate::cost::Cost;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Window {
    /// Count spend, decisions and pull requests of so many days (UTC), today's included.
    /// All, unless given.
    #[param(value_type = Option<u32>, minimum = 1)]
    pub(crate) days: Option<std::num::NonZeroU32>,
    pub(crate) repo: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Stats {
    /// The last record that is counted.
    #[schema(value_type = u64)]
    pub(crate) position: Position,
    pub(crate) workflows: Workflows,
    /// The 20 parties with the most waiting on them.
    pub(crate) waiting_on: Vec<Queue>,
    /// The 20 workflows that have waited longest, without those that have expired.
    pub(crate) longest_waiting: Vec<Item>,
    /// The 20 oldest failures that need a person.
    pub(crate) failures: Vec<Item>,
    pub(crate) spend: Spend,
    pub(crate) gates: Vec<GateFigures>,
    pub(crate) pull_requests: Pulls,
    /// Absent without a queue, and while it cannot be reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fleet: Option<Fleet>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Workflows {
    pub(crate) total: u64,
    /// Every status is there.
    pub(crate) by_status: BTreeMap<String, u64>,
    pub(crate) by_kind: BTreeMap<String, u64>,
    pub(crate) by_repo: BTreeMap<String, u64>,
    /// The 20 who have asked for the most.
    pub(crate) by_person: BTreeMap<String, u64>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Queue {
    pub(crate) on: Role,
    pub(crate) people: Vec<String>,
    /// Null for a requester, whose waits are counted over all repositories.
    pub(crate) repo: Option<String>,
    pub(crate) count: u64,
    /// Of the oldest.
    #[schema(value_type = u64)]
    pub(crate) since: Timestamp,
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub(crate) struct Spend {
    pub(crate) total: Cost,
    /// By dates such as `2026-01-31`. A day without a call is left out.
    pub(crate) by_day: BTreeMap<String, Cost>,
    pub(crate) by_repo: BTreeMap<String, Cost>,
    /// By kind and step, as in `spec/draft`.
    pub(crate) by_step: BTreeMap<String, Cost>,
    pub(crate) by_model: BTreeMap<String, Cost>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct GateFigures {
    pub(crate) kind: String,
    pub(crate) gate: String,
    pub(crate) decisions: u64,
    /// From 0 to 1: how often the first revision was the one approved. Null if the gate has
    /// nothing to approve.
    pub(crate) accepted_first_time: Option<f64>,
    /// Those after the first.
    pub(crate) revisions: u64,
    pub(crate) choices: BTreeMap<String, u64>,
    pub(crate) waited: Option<Spread>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Pulls {
    pub(crate) opened: u64,
    pub(crate) merged: u64,
    /// Without a merge.
    pub(crate) closed: u64,
    /// For failed checks, CI and reviews.
    pub(crate) repair_rounds: u64,
    /// From the start of the first workflow about the issue.
    pub(crate) request_to_merge: Option<Spread>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Spread {
    pub(crate) median_s: u32,
    pub(crate) p90_s: u32,
}

impl Board {
    pub(crate) fn stats(&self, window: &Window, now: Timestamp, policy: &Policy) -> Stats {
        let repo = window.repo.as_ref().map(|repo| self.names.get(repo.trim()));
        let is_in = |its: Option<Name>| repo.is_none_or(|repo| repo.is_some() && repo == its);
        let mut counts = Counts::new(self);
        for (index, row) in self.rows.iter().enumerate().filter(|(_, row)| is_in(row.repo)) {
            counts.add(index, row);
        }
        let first_day =
            window.days.map_or(0, |days| (now.day() + 1).saturating_sub(days.get().into()));
        let days = self.figures.days.range((first_day, None)..);
        let days: Vec<_> = days.filter(|((_, repo), _)| is_in(*repo)).collect();
        let sum = |count: fn(&Day) -> u64| days.iter().map(|(_, day)| count(day)).sum();
        let merges: Vec<_> =
            days.iter().flat_map(|(_, day)| &day.merged_after_s).copied().collect();
        Stats {
            position: self.read_to,
            fleet: None,
            workflows: counts.workflows(),
            waiting_on: counts.queues(policy),
            longest_waiting: counts.oldest(Status::Waiting, policy),
            failures: counts.oldest(Status::Failed, policy),
            spend: self.spend(&days),
            gates: self.gate_figures(days.iter().map(|(_, day)| *day)),
            pull_requests: Pulls {
                opened: sum(|day| day.pulls_opened),
                merged: merges.len() as u64,
                closed: sum(|day| day.pulls_closed),
                repair_rounds: sum(|day| day.repair_rounds),
                request_to_merge: spread(merges),
            },
        }
    }

    pub(super) fn named(
        &self,
        counts: impl IntoIterator<Item = (Name, u64)>,
    ) -> BTreeMap<String, u64> {
        counts.into_iter().map(|(name, count)| (self.text(name).into(), count)).collect()
    }

    fn spend(&self, days: &[(&(u64, Option<Name>), &Day)]) -> Spend {
        let mut spend = Spend::default();
        for ((day, repo), figures) in days {
            let date = Timestamp::date_of(*day);
            for ((kind, step, model), cost) in &figures.spend {
                spend.total += *cost;
                for (sums, key) in [
                    (&mut spend.by_day, date.clone()),
                    (&mut spend.by_repo, repo.map_or("(none)", |repo| self.text(repo)).into()),
                    (&mut spend.by_step, format!("{}/{}", self.text(*kind), self.text(*step))),
                    (&mut spend.by_model, self.text(*model).into()),
                ] {
                    *sums.entry(key).or_default() += *cost;
                }
            }
        }
        spend
    }

    fn gate_figures<'a>(&self, days: impl Iterator<Item = &'a Day>) -> Vec<GateFigures> {
        let mut gates = BTreeMap::<_, Decisions>::new();
        for ((kind, gate), more) in days.flat_map(|day| &day.gates) {
            let all = gates.entry((self.text(*kind), self.text(*gate))).or_default();
            all.first += more.first;
            all.approved_first += more.approved_first;
            all.revisions += more.revisions;
            all.waited_s.extend(&more.waited_s);
            for (choice, count) in &more.choices {
                *all.choices.entry(*choice).or_default() += count;
            }
        }
        let figures = |((kind, gate), all): ((&str, &str), Decisions)| GateFigures {
            kind: kind.into(),
            gate: gate.into(),
            decisions: all.waited_s.len() as u64,
            accepted_first_time: (all.first > 0)
                .then(|| all.approved_first as f64 / all.first as f64),
            revisions: all.revisions,
            choices: self.named(all.choices),
            waited: spread(all.waited_s),
        };
        gates.into_iter().map(figures).collect()
    }
}

fn spread(mut seconds: Vec<u32>) -> Option<Spread> {
    let count = Some(seconds.len()).filter(|count| *count > 0)?;
    let mut rank =
        |percent: usize| *seconds.select_nth_unstable((count * percent).div_ceil(100) - 1).1;
    Some(Spread { median_s: rank(50), p90_s: rank(90) })
}
