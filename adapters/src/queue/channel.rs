//! A worker's messages to the host about one job, and the channel on which it sends them.

use std::time::Duration;

use async_trait::async_trait;
use redis::streams::StreamId;
use redis::{Cmd, FromRedisValue, cmd};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tollgate_events::Digest;
use tollgate_events::run::{Estimate, Usage};
use tollgate_workflows::effect::{Failure, Fallible, Meter};
use tollgate_workflows::live::LiveProgress;
use tollgate_workflows::{Steering, english, text};

use super::connection::Connection;
use super::{BUNDLE, Queue, new_id};
use crate::sandbox::JobResult;

/// The fields of a worker's entry, besides the bundle.
pub(super) const CLAIM: &str = "claim";
pub(super) const SAYS: &str = "says";
/// Those of the host's: the id of the entry that it answers, yes or no, and what was asked for.
pub(super) const ANSWERS: &str = "answers";
pub(super) const YES: &str = "yes";
pub(super) const GIVES: &str = "gives";

/// Each look for messages leaves two entries in the job's channel, so a worker looks less often.
const STEERING_PAUSE: Duration = Duration::from_millis(750);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum WorkerMessage {
    /// Nothing runs before the host has said yes, so the host knows what may have run.
    MayStart,
    MayCall,
    /// A paid call is about to be sent. This is charged for it if the worker is lost.
    Sending {
        usage: Usage,
        estimate: Option<Estimate>,
    },
    /// It may be sent twice, and counts once.
    Spent {
        id: String,
        usage: Usage,
        /// A `Usage` is written without its own.
        estimate: Option<Estimate>,
    },
    Show(LiveProgress),
    Steering {
        after: u32,
    },
    Picture(Digest),
    Done {
        report: Box<JobResult>,
        was_stopped: bool,
    },
}

/// For one worker's claim to one job.
pub(super) struct JobChannel {
    queue: Queue,
    key: String,
    conn: Mutex<Connection>,
    pub(super) claim: String,
    /// Cancelled once the job is no longer this worker's, or the host cannot be reached.
    pub(super) stop: CancellationToken,
}

impl JobChannel {
    pub(super) fn new(queue: &Queue, key: String) -> Self {
        let (conn, stop) = (Mutex::new(queue.connection()), CancellationToken::new());
        Self { queue: queue.clone(), key, conn, claim: new_id(), stop }
    }

    /// Gives the entry's id, unless nobody is there to read it.
    pub(super) async fn send(&self, message: &WorkerMessage, bundle: &[u8]) -> Option<String> {
        let mut add = cmd("XADD");
        add.arg((&self.key, "NOMKSTREAM", "*", CLAIM, &self.claim));
        add.arg((SAYS, json!(message).to_string())).arg(BUNDLE).arg(bundle);
        self.retry_within_lease(&add).await?
    }

    pub(super) async fn ask(&self, message: &WorkerMessage) -> bool {
        self.ask_for(message).await.is_some()
    }

    /// `None` for a no.
    async fn ask_for(&self, message: &WorkerMessage) -> Option<Vec<u8>> {
        let Some(answer) = self.answer_to(message).await else {
            self.stop.cancel();
            return None;
        };
        (answer.get(YES) == Some(true)).then(|| answer.get(GIVES).unwrap_or_default())
    }

    async fn answer_to(&self, message: &WorkerMessage) -> Option<StreamId> {
        let asked = self.send(message, &[]).await?;
        let mut read_to = asked.clone();
        loop {
            let next =
                self.conn.lock().await.next(&self.key, &read_to, self.queue.heartbeat()).await;
            match next {
                Ok(Some(entry)) if entry.get(ANSWERS).as_ref() == Some(&asked) => {
                    return Some(entry);
                }
                Ok(Some(entry)) => read_to = entry.id,
                _ if self.retry_within_lease(cmd("EXISTS").arg(&self.key)).await? => {}
                _ => return None,
            }
        }
    }

    /// Gives up after a lease, when the job is somebody else's anyway.
    pub(super) async fn retry_within_lease<T: FromRedisValue>(&self, command: &Cmd) -> Option<T> {
        let deadline = Instant::now() + self.queue.lease();
        loop {
            let answer = self.conn.lock().await.ask(command).await;
            match answer {
                Ok(answer) => return Some(answer),
                Err(error) if Instant::now() > deadline => {
                    tracing::warn!("{}", english(&self.queue.explain(&error)));
                    return None;
                }
                Err(_) => sleep(self.queue.heartbeat()).await,
            }
        }
    }
}

#[async_trait]
impl Meter for JobChannel {
    async fn may_call(&self) -> bool {
        self.ask(&WorkerMessage::MayCall).await
    }

    async fn spent(&self, usage: Usage) {
        self.ask(&WorkerMessage::Spent { id: new_id(), estimate: usage.estimate, usage }).await;
    }

    async fn sending(&self, usage: Usage) -> Fallible<()> {
        let is_noted = self.ask(&WorkerMessage::Sending { estimate: usage.estimate, usage }).await;
        let refusal = || Failure::unknown(text!(queue_job_taken_away));
        is_noted.then_some(()).ok_or_else(refusal)
    }

    async fn show(&self, progress: LiveProgress) {
        self.ask(&WorkerMessage::Show(progress)).await;
    }

    async fn steering(&self, after: u32) -> Option<Steering> {
        let given = self.ask_for(&WorkerMessage::Steering { after }).await;
        if given.is_none() {
            sleep(STEERING_PAUSE).await;
        }
        serde_json::from_slice(&given?).ok()
    }

    async fn picture(&self, digest: Digest) -> Option<Vec<u8>> {
        self.ask_for(&WorkerMessage::Picture(digest)).await
    }
}
