//! Many people at once over signed HTTP, each with one request. What is not acknowledged is sent
//! again. What is acknowledged never is, so losing it leaves a person waiting in vain.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::sleep;
use tollgate_fakes::eventually;
use tollgate_fakes::github::Seed;
use tollgate_fakes::slack::{CHANNEL, Delivery, Message, Modal, REQUESTER};
use tollgate_rig::{Setup, Transport, World, replies};

use crate::unserved;

const AT_ONCE: usize = 12;
const TITLE: &str = "Archive quarterly ledgers";

/// Served, with an issue that brings every request to both gates.
pub(crate) async fn world() -> World {
    let mut world = unserved(Setup { transport: Transport::Http, ..Setup::default() }).await;
    let number = world.repo.seed(Seed::new(TITLE, TITLE)).number;
    world.model.always("similar_issues", replies::judged(number, "related"));
    let contexts = replies::with(replies::contexts(&["Ordering"]), "summary", TITLE);
    world.model.always("bounded_contexts", replies::with(contexts, "search_terms", ["ledgers"]));
    // A call that a killed process had sent can still land.
    world.reconfigure("lookup_delay = \"100ms\"", "lookup_delay = \"200ms\"");
    world.serve().await;
    world
}

pub(crate) struct Crowd<'a> {
    world: &'a World,
    form: Modal,
    /// Nothing is sent meanwhile, since another test may have been given the port.
    pub(crate) is_down: Cell<bool>,
    /// No further request is begun.
    pub(crate) is_closing: Cell<bool>,
    pub(crate) requests: Cell<usize>,
    pub(crate) acknowledged: Cell<usize>,
    pub(crate) redelivered: Cell<usize>,
    /// The people who accepted their draft. The others cancelled.
    pub(crate) accepted: RefCell<Vec<String>>,
    /// The numbers of the requests that have not ended.
    open: RefCell<BTreeSet<usize>>,
}

impl<'a> Crowd<'a> {
    pub(crate) async fn gather(world: &'a World) -> Self {
        world.slack.command(REQUESTER, CHANNEL, "/feat", TITLE).await;
        let form = world.slack.wait_modal(REQUESTER).await;
        let (is_down, is_closing, requests, acknowledged, redelivered, accepted, open) =
            Default::default();
        Self {
            world,
            form,
            is_down,
            is_closing,
            requests,
            acknowledged,
            redelivered,
            accepted,
            open,
        }
    }

    /// Ends once it is closing and every request has been decided.
    pub(crate) async fn run(&self) {
        let one_after_another = async |_| {
            while !self.is_closing.get() {
                let number = count(&self.requests);
                self.open.borrow_mut().insert(number);
                self.see_through(number).await;
                self.open.borrow_mut().remove(&number);
            }
        };
        join_all((0..AT_ONCE).map(one_after_another)).await;
    }

    /// Each of them has its own time limit.
    pub(crate) async fn until_the_open_requests_end(&self) {
        let last = self.requests.get();
        while self.open.borrow().first().is_some_and(|oldest| *oldest <= last) {
            sleep(Duration::from_millis(20)).await;
        }
    }

    /// One thread for each request, one card for each gate, one issue for each accepted draft.
    pub(crate) async fn assert_all_done_once(&self) {
        let World { slack, repo, site, .. } = self.world;
        self.world.quiet().await;
        site.rests().await;
        let (requests, accepted) = (self.requests.get(), self.accepted.borrow().clone());
        let rows = site.workflows().await;
        let with_status = |status| rows.iter().filter(|row| row["status"] == status).count();
        assert_eq!(
            (rows.len(), with_status("completed"), with_status("cancelled")),
            (requests, accepted.len(), requests - accepted.len())
        );

        let issues = repo.created();
        assert_eq!(issues.len(), accepted.len());
        for user in accepted {
            let by = format!("Requested by {}", user.to_lowercase());
            assert_eq!(issues.iter().filter(|issue| issue.body.contains(&by)).count(), 1, "{by}");
        }

        let messages = slack.messages();
        assert_eq!(messages.iter().filter(|it| it.thread_ts.is_none()).count(), requests);
        for gate in ["Similar issues exist", "Create this issue?"] {
            let cards = messages.iter().filter(|card| card.text().contains(gate));
            let threads: Vec<_> = cards.map(Message::root_ts).collect();
            assert_eq!((threads.len(), BTreeSet::from_iter(&threads).len()), (requests, requests));
        }
        let markers: BTreeSet<_> =
            messages.iter().map(|it| json!(it.metadata).to_string()).collect();
        assert_eq!(markers.len(), messages.len(), "a message was posted twice");
        site.verify().await;
    }

    async fn see_through(&self, number: usize) {
        let (slack, user) = (&self.world.slack, format!("U{number:07}"));
        let since = slack.newest(|_| true).map(|message| message.ts).unwrap_or_default();
        let values = [("background", TITLE), ("features", TITLE)];
        let mut submission = slack.build_submit(&user, &self.form, &values).unwrap();
        submission.payload["view"]["id"] = json!(format!("V{user}"));
        self.deliver(submission).await;

        let is_status =
            |it: &Message| it.ts > since && it.thread_ts.is_none() && it.pings() == [&*user];
        let status = eventually(&format!("{user}'s thread"), || slack.newest(is_status)).await;
        let mut answered = status.ts.clone();
        let decision = if number.is_multiple_of(5) { "cancel" } else { "accept" };
        for (shown, action) in [("create_independent", "create_independent"), ("accept", decision)]
        {
            let is_card = |card: &Message| {
                card.root_ts() == status.ts && card.ts > answered && !card.buttons().is_empty()
            };
            let card = eventually(&format!("{user}'s `{shown}`"), || slack.newest(is_card)).await;
            assert!(card.has_button(shown), "{user} expected `{shown}` on:\n{}", card.text());
            answered.clone_from(&card.ts);
            let clicks = if number.is_multiple_of(3) { 2 } else { 1 };
            let click = |_| self.deliver(slack.build_click(&user, &card, action, &[]));
            join_all((0..clicks).map(click)).await;
        }
        if decision == "accept" {
            self.world.created(&status).await;
            self.accepted.borrow_mut().push(user);
        }
    }

    async fn deliver(&self, mut delivery: Delivery) {
        for _ in 0..50 {
            eventually("serve to be back", || (!self.is_down.get()).then_some(())).await;
            if let Ok(ack) = self.world.slack.try_deliver(&delivery).await {
                count(&self.acknowledged);
                return assert_eq!(ack, Value::Null);
            }
            count(&self.redelivered);
            delivery = delivery.redelivery();
        }
        panic!("{delivery:?} is never acknowledged");
    }
}

fn count(counter: &Cell<usize>) -> usize {
    counter.update(|count| count + 1);
    counter.get()
}
