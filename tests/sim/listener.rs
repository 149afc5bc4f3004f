//! Runs the real intake, sweep and watcher against a simulated forge.

use std::cmp::Reverse;
use std::sync::Arc;

use tokio::task::spawn_local;
use tollgate_actors::Engine;
use tollgate_adapters::forge::{ForgeListener, Item, Listing, PolledForge};
use tollgate_events::Timestamp;
use tollgate_workflows::Policy;
use tollgate_workflows::effect::{Listed, Query, State};

use crate::people::repo;

/// The pollers are local tasks, so they die with the process.
pub(crate) fn listen(engine: &Engine<Policy>, forge: impl PolledForge + 'static) -> ForgeListener {
    let (listener, tasks) = ForgeListener::new(repo().forge, Arc::new(forge), engine);
    tasks.into_iter().for_each(|task| drop(spawn_local(task)));
    listener
}

/// Makes an open issue that a member has just created.
pub(crate) fn item(number: u64, now: Timestamp) -> Item {
    let listed = Listed {
        number,
        title: format!("Item {number}"),
        body: String::new(),
        url: format!("https://forge.test/{number}"),
        state: State::Open,
        author: "member".into(),
        ours: false,
        outsider: false,
        labels: Vec::new(),
        assignees: Vec::new(),
        draft: false,
        created_at: String::new(),
        updated_at: String::new(),
        branch: None,
        base: None,
        head: None,
        merge_commit: None,
    };
    Item { listed, created: now, updated: now, ended: None, is_from_fork: false }
}

pub(crate) fn listing(all: impl IntoIterator<Item = Item>, query: &Query) -> Listing {
    let of_its_kind = all.into_iter().filter(|item| item.listed.head.is_some() == query.pulls);
    let mut items = Vec::from_iter(of_its_kind);
    items.sort_by_key(|item| Reverse(item.updated));
    let as_of = items.first().map_or(Timestamp(0), |item| item.updated);
    items.retain(|item| item.fits(query));
    items.truncate(query.limit);
    Listing { items, as_of, unreadable: Vec::new() }
}
