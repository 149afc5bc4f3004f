//! The real alert sender in a storm, while problems come and go. The channel has to show each change
//! once. A crash may lose the changes that were still queued, but never the present state.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep};
use tollgate_actors::Tuning;
use tollgate_adapters::alerts::{Alert, AlertChannel, AlertSender};
use tollgate_events::{Text, Timestamp};
use tollgate_workflows::effect::{Failure, Port};

use crate::runner::{self, Run};
use crate::services::MAX_LISTING_LAG_MS;
use crate::world::{Process, World};

const SUBJECTS: [&str; 4] = ["disk", "forge", "mirror", "model"];
/// This keeps each subject under the daily cap on alerts.
const MAX_CHANGES: usize = 16;

pub(crate) const EXPECTED: &[&str] =
    &["crash after a call", "lost answer", "unanswered call", "outage", "429", "alert"];

#[derive(Default)]
struct Chat {
    posts: Vec<Post>,
    /// How often each subject has changed. It is raised while that number is odd.
    changes: [usize; SUBJECTS.len()],
    /// How many of those changes the present process has seen.
    changes_seen: [usize; SUBJECTS.len()],
}

struct Post {
    marker: String,
    subject: usize,
    by_process: u32,
    listed_from: Instant,
}

struct Channel(Process, Arc<Mutex<Chat>>);

pub(crate) fn simulate(seed: u64) -> Run {
    let (policy, chat) = (runner::policy(), Arc::new(Mutex::new(Chat::default())));
    runner::run(seed, true, false, &policy, async |process, _| {
        let (channel, clock) = (Channel(process.clone(), chat.clone()), Arc::new(process.clone()));
        let (sender, task) = AlertSender::new(channel, clock, &Tuning::default(), &policy.secrets);
        spawn_local(task);
        chat.lock().unwrap().changes_seen.fill(0);
        (0..SUBJECTS.len()).for_each(|subject| sender.offer(chat.lock().unwrap().alert(subject)));
        while process.world().is_stormy() {
            let subject = process.world().rng.usize(..SUBJECTS.len());
            sender.offer(chat.lock().unwrap().change(subject));
            sleep(Duration::from_secs(1)).await;
            process.pause(40_000).await;
            process.world().inject_faults();
        }
        // This is longer than the longest back-off, with an unanswered call before it.
        sleep(Duration::from_mins(15)).await;
        let chat = chat.lock().unwrap();
        for (subject, name) in SUBJECTS.iter().enumerate() {
            let (all, own) = chat.posts_about(subject, process.number);
            if all % 2 != chat.changes[subject] % 2 || own < chat.changes_seen[subject] {
                process.world().violate(format!("no alert is lost: {name}"));
            }
        }
        true
    })
}

impl Chat {
    fn alert(&self, subject: usize) -> Alert {
        let is_raised = self.changes[subject] % 2 == 1;
        Alert { subject: SUBJECTS[subject].into(), is_raised, text: Text::default() }
    }

    fn change(&mut self, subject: usize) -> Alert {
        if self.changes[subject] < MAX_CHANGES {
            self.changes[subject] += 1;
            self.changes_seen[subject] += 1;
        }
        self.alert(subject)
    }

    /// Counts the posts of all processes, and those of this one.
    fn posts_about(&self, subject: usize, number: u32) -> (usize, usize) {
        let posts = self.posts.iter().filter(|post| post.subject == subject);
        (posts.clone().count(), posts.filter(|post| post.by_process == number).count())
    }

    fn add(&mut self, world: &mut World, marker: &str, listed_from: Instant) {
        let subject = SUBJECTS.iter().position(|name| marker.ends_with(name)).unwrap();
        let (all, own) = self.posts_about(subject, world.process);
        // Besides the changes that it has seen, a process may post the state that it began with.
        if marker.starts_with("raised/") != all.is_multiple_of(2)
            || own > self.changes_seen[subject]
        {
            world.violate(format!("no alert is posted twice: {marker}"));
        }
        world.count("alert");
        self.posts.push(Post {
            marker: marker.into(),
            subject,
            by_process: world.process,
            listed_from,
        });
    }
}

#[async_trait]
impl AlertChannel for Channel {
    async fn markers(&self, _: Timestamp) -> Result<Vec<String>, Failure> {
        let read = |_: &mut World| {
            let chat = self.1.lock().unwrap();
            let listed = chat.posts.iter().filter(|post| post.listed_from <= Instant::now());
            listed.map(|post| post.marker.clone()).collect()
        };
        self.0.request(Port::Chat, "read the alerts", 1.0, read).await
    }

    async fn post(&self, alerts: &[(String, Text)]) -> Result<(), Failure> {
        let post = |world: &mut World| {
            let listed_from = Instant::now() + world.delay(MAX_LISTING_LAG_MS);
            for (marker, _) in alerts {
                self.1.lock().unwrap().add(world, marker, listed_from);
            }
        };
        self.0.request(Port::Chat, "post alerts", 3.0, post).await
    }
}
