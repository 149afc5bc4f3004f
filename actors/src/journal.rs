//! Group commit: appends queue up while the disk syncs, and then share the next sync.

use tokio::sync::{mpsc, oneshot};
use tollgate_events::log::{Append, Conflict, Log, LogError, Writer};

use crate::Rejection;

const MAX_GROUP: usize = 256;

type Entry = (Append, oneshot::Sender<Result<(), Conflict>>);

/// The way into the log. Its queue holds at most one append for each workflow in memory.
pub struct Journal {
    queue: mpsc::UnboundedSender<Entry>,
    log: Log,
}

/// The other end, which blocks on the disk and so needs a thread of its own.
pub struct JournalTask {
    queue: mpsc::UnboundedReceiver<Entry>,
    writer: Writer,
}

impl Journal {
    pub fn new(writer: Writer) -> (Self, JournalTask) {
        let (sender, queue) = mpsc::unbounded_channel();
        (Self { queue: sender, log: writer.log() }, JournalTask { queue, writer })
    }

    pub(crate) fn log(&self) -> &Log {
        &self.log
    }

    /// Returns once the append is on disk or refused.
    pub(crate) async fn append(&self, append: Append) -> Result<Result<(), Conflict>, Rejection> {
        let (reply, verdict) = oneshot::channel();
        self.queue.send((append, reply)).map_err(|_| Rejection::Stopped)?;
        verdict.await.map_err(|_| Rejection::Stopped)
    }
}

impl JournalTask {
    /// Ends at the first error, after which nobody knows what is on disk. The process must then
    /// stop, and find out by opening the log again.
    pub async fn run(mut self) -> Result<(), LogError> {
        let mut group = Vec::new();
        while self.queue.recv_many(&mut group, MAX_GROUP).await > 0 {
            let (appends, replies): (Vec<_>, Vec<_>) = group.drain(..).unzip();
            for (verdict, reply) in self.writer.commit(&appends)?.into_iter().zip(replies) {
                let _ = reply.send(verdict);
            }
        }
        Ok(())
    }
}
