//! What one person's Home tab in Slack lists, from the board.

use std::sync::Arc;

use tollgate_adapters::slack::{Agenda, AgendaItem, Agendas};
use tollgate_events::Timestamp;
use tollgate_events::log::Log;
use tollgate_events::run::Status;
use tollgate_projections::{Board, Filter, Follower, Item};
use tollgate_workflows::Policy;

use crate::wiring::now;

/// Of more than this, only the newest are ranked.
const MAX_RANKED: usize = 500;
/// A view in Slack has no room for this many, so the rest need not be read from the log.
const MAX_LISTED: usize = 50;

pub(crate) fn agendas(follower: Arc<Follower>, policy: Policy) -> Agendas {
    Arc::new(move |user, groups| {
        let ids = format!("{user},{}", groups.join(","));
        let read = |board: &Board| (waiting(board, &policy, &ids), recent(board, &policy, user));
        let (waiting, recent) = follower.read(read).map_err(|error| error.to_string())?;
        let log = follower.log();
        Ok(Agenda {
            waiting: waiting.into_iter().map(|it| listed(waits_since(&it), it, log)).collect(),
            recent: recent.into_iter().map(|it| listed(it.started_at, it, log)).collect(),
        })
    })
}

/// Failures come first, and then what has waited longest.
fn waiting(board: &Board, policy: &Policy, ids: &str) -> Vec<Item> {
    let waiting_on = Some(ids.trim_end_matches(',').to_owned());
    let any = Filter { waiting_on, limit: Some(MAX_RANKED), ..Filter::default() };
    let failed = Filter { status: Some(Status::Failed), ..any.clone() };
    let mut items = board.page(&failed, policy).items;
    items.extend(
        board.page(&any, policy).items.into_iter().filter(|it| it.status != Status::Failed),
    );
    items.sort_by_key(|item| (item.status != Status::Failed, waits_since(item)));
    items.truncate(MAX_LISTED);
    items
}

fn waits_since(item: &Item) -> Timestamp {
    item.waits.iter().map(|wait| wait.since).min().unwrap_or(item.since)
}

fn recent(board: &Board, policy: &Policy, user: &str) -> Vec<Item> {
    // One more than is shown tells that there are more.
    let (person, limit) = (Some(user.to_owned()), Some(Agenda::MAX_RECENT + 1));
    board.page(&Filter { person, limit, ..Filter::default() }, policy).items
}

fn listed(since: Timestamp, item: Item, log: &Log) -> AgendaItem {
    let (title, step) = item.title_and_step(log);
    AgendaItem {
        workflow: item.id,
        cost: item.cost(),
        title,
        repo: item.repo,
        requester: item.requester,
        status: item.status,
        step,
        age: now().since(since),
        outcome_link: item.link,
        thread_link: None,
    }
}
