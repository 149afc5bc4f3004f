//! The real watcher in a storm, while people change issues and pull requests. Each change has to
//! start its pipeline once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep};
use tollgate_actors::Engine;
use tollgate_adapters::forge::chat::IssueChat;
use tollgate_adapters::forge::{Item, Listing, PolledForge, WebhookEvent};
use tollgate_events::Timestamp;
use tollgate_projections::Board;
use tollgate_workflows::Policy;
use tollgate_workflows::effect::{
    Failure, HistoryFilter, IssueHistory, Listed, Port, Query, State,
};
use tollgate_workflows::pipeline::{Installed, Template};

use crate::checks::view;
use crate::listener::{item, listen, listing};
use crate::people::repo;
use crate::runner::{self, Run, TIME_LIMIT};
use crate::services::MAX_LISTING_LAG_MS;
use crate::world::{Process, World};

const TRIGGERS: [&str; 6] =
    ["issue_created", "issue_assigned", "issue_closed", "pr_opened", "pr_changed", "pr_merged"];
/// These exist before the watcher begins, so their creation starts nothing.
const OLD_ITEMS: u64 = 4;

pub(crate) const EXPECTED: &[&str] = &[
    "crash after an append",
    "power cut before the sync",
    "unanswered call",
    "outage",
    "429",
    "lost webhook",
    "issue_created",
    "issue_assigned",
    "issue_closed",
    "pr_opened",
    "pr_changed",
    "pr_merged",
];

/// The trigger, the item's number, and the new assignee or head if there is one.
type Change = (String, u64, String);

#[derive(Default)]
struct Repository {
    /// The index is the number. After a change, lists leave the item out until the given time.
    items: Vec<(Item, Instant)>,
    /// How often each change has happened.
    changes: BTreeMap<Change, usize>,
}

struct Forge(Process, Arc<Mutex<Repository>>);

pub(crate) fn simulate(seed: u64) -> Run {
    let mut policy = runner::policy();
    for on in TRIGGERS {
        let text = format!(
            "steps.start = {{ kind = 'trigger', on = '{on}' }}\n\
             steps.end = {{ kind = 'terminal', after = 'start', result = '{{{{ event }}}}' }}"
        );
        let template = Template::read(on, &text).unwrap();
        policy.pipelines.installed.insert(on.into(), Installed::new(template));
    }
    let repository = Arc::new(Mutex::new(Repository::default()));
    runner::run(seed, true, false, &policy, async |process, engine| {
        for number in 0..OLD_ITEMS {
            if repository.lock().unwrap().items.len() as u64 == number {
                let old = new_item(number, process.world().forge_time());
                repository.lock().unwrap().items.push((old, Instant::now()));
            }
        }
        let listener = listen(engine, Forge(process.clone(), repository.clone()));
        while !has_begun(process, engine) {
            sleep(Duration::from_secs(1)).await;
        }
        while process.world().is_stormy() {
            sleep(Duration::from_secs(1)).await;
            repository.lock().unwrap().change(&mut process.world());
            if !process.world().fault("lost webhook", 0.3) {
                let event =
                    WebhookEvent { repo: repo().name, wakes_watchers: true, ..Default::default() };
                spawn_local(listener.clone().receive(event));
            }
            process.pause(30_000).await;
            process.world().inject_faults();
        }
        let give_up = Instant::now() + TIME_LIMIT;
        while repository.lock().unwrap().lost(&starts(engine)).is_some() && Instant::now() < give_up
        {
            sleep(Duration::from_mins(5)).await;
        }
        // Further polls get time to start something again.
        sleep(Duration::from_mins(1)).await;
        let (starts, repository) = (starts(engine), repository.lock().unwrap());
        let doubled = starts.iter().find(|(it, runs)| repository.changes.get(it) < Some(runs));
        if let Some(doubled) = doubled {
            process.world().violate(format!("a change starts one run at most: {doubled:?}"));
        }
        if let Some(lost) = repository.lost(&starts) {
            process.world().violate(format!("no change is missed: {lost:?}"));
        }
        true
    })
}

/// The watcher promises nothing about changes from before its cursors are on disk.
fn has_begun(process: &Process, engine: &Engine<Policy>) -> bool {
    let cursor = |items| engine.cursor(&format!("forge/{items}/{}", repo().name)).unwrap();
    cursor("issues").is_some() && cursor("pulls").is_some() && process.world().undo.is_empty()
}

/// Counts the runs in the log by the change that started each.
fn starts(engine: &Engine<Policy>) -> BTreeMap<Change, usize> {
    let (mut board, mut starts) = (Board::default(), BTreeMap::new());
    board.catch_up(engine.log()).unwrap();
    for run in board.ids() {
        let view = view(engine, run);
        let (trigger, event) = (view.template.unwrap(), view.result);
        let detail = &event[if trigger == "pr_changed" { "head" } else { "assignee" }];
        let detail = detail.as_str().unwrap_or_default().into();
        *starts.entry((trigger, event["number"].as_u64().unwrap(), detail)).or_default() += 1;
    }
    starts
}

/// Odd numbers are pull requests.
fn new_item(number: u64, now: Timestamp) -> Item {
    let mut item = item(number, now);
    item.listed.head = (number % 2 == 1).then(|| "first".into());
    item
}

impl Repository {
    fn change(&mut self, world: &mut World) {
        let (now, number) = (world.forge_time(), world.rng.usize(..=self.items.len()));
        let is_new = number == self.items.len();
        self.items.extend(is_new.then(|| (new_item(number as u64, now), Instant::now())));
        let (item, listed_from) = &mut self.items[number];
        let Listed { state, head, assignees, .. } = &mut item.listed;
        let (unique, ends) = (now.0.to_string(), world.rng.u32(..3) == 0);
        let (trigger, detail) = match (head, *state) {
            (Some(_), _) if is_new => ("pr_opened", ""),
            (None, _) if is_new => ("issue_created", ""),
            (_, State::Merged) => return,
            (_, State::Closed) => {
                (*state, item.ended, item.updated) = (State::Open, None, now);
                return;
            }
            (Some(_), State::Open) if ends => {
                (*state, item.ended) = (State::Merged, Some(now));
                ("pr_merged", "")
            }
            (None, State::Open) if ends => {
                (*state, item.ended) = (State::Closed, Some(now));
                ("issue_closed", "")
            }
            (Some(head), State::Open) => {
                head.clone_from(&unique);
                ("pr_changed", &*unique)
            }
            (None, State::Open) => {
                assignees.push(unique.clone());
                ("issue_assigned", &*unique)
            }
        };
        (item.updated, *listed_from) = (now, Instant::now() + world.delay(MAX_LISTING_LAG_MS));
        *self.changes.entry((trigger.into(), number as u64, detail.into())).or_default() += 1;
        world.count(trigger);
    }

    /// Finds a change that has started no run. A poll compares states, so it may miss a change that
    /// was undone or replaced, and a push to a pull request that it had not seen yet.
    fn lost(&self, starts: &BTreeMap<Change, usize>) -> Option<&Change> {
        let is_due = |(trigger, number, detail): &&Change| {
            let Listed { state, head, .. } = &self.items[*number as usize].0.listed;
            let was_seen = *number < OLD_ITEMS
                || starts.keys().any(|(its, of, _)| (its, of) == (trigger, number));
            match trigger.as_str() {
                "issue_closed" => *state == State::Closed,
                "pr_changed" => was_seen && head.as_ref() == Some(detail),
                _ => true,
            }
        };
        self.changes.keys().filter(is_due).find(|change| !starts.contains_key(change))
    }
}

#[async_trait]
impl PolledForge for Forge {
    fn dates_changes(&self) -> bool {
        true
    }

    fn as_chat(self: Arc<Self>) -> Option<Arc<dyn IssueChat>> {
        None
    }

    async fn own_id(&self) -> Result<u64, Failure> {
        unreachable!("nothing is triaged")
    }

    async fn list(&self, _: &str, query: &Query) -> Result<Listing, Failure> {
        let list = |_: &mut World| {
            let repository = self.1.lock().unwrap();
            let listed = repository.items.iter().filter(|(_, from)| *from <= Instant::now());
            listing(listed.map(|(item, _)| item.clone()), query)
        };
        self.0.request(Port::Forge(repo().forge), "list", 1.0, list).await
    }

    async fn history(
        &self,
        _: &str,
        _: u64,
        _: &HistoryFilter,
    ) -> Result<Option<IssueHistory>, Failure> {
        unreachable!("nothing is triaged")
    }
}
