//! Group commit: writes queue up while the disk syncs, and then share the next sync.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tollgate_events::WorkflowId;
use tollgate_events::log::{Append, Cursor, Log, LogError, Reindex, Verdict, Writer};

use crate::{Disk, Rejection, Room};

const MAX_GROUP: usize = 256;
const ROOM_POLL: Duration = Duration::from_millis(200);

/// A checkpoint holds everything up for about as long as it saves the next start. So it waits for
/// a quiet moment, unless there is none for too long.
const QUIET: Duration = Duration::from_secs(2);
const CHECKPOINT_WHEN_QUIET_BYTES: u64 = 16 << 20;
const CHECKPOINT_ANYWAY_BYTES: u64 = 128 << 20;

pub(crate) enum Write {
    Append(Box<Append>),
    Reindex(Reindex),
    Cursor(Cursor),
}

type QueuedWrite = (Write, oneshot::Sender<Verdict>);

/// The workflows that someone has cancelled on a full disk. They may write, since removing their
/// files is often what makes room.
#[derive(Clone, Default)]
struct Cancelled(Arc<Mutex<BTreeSet<WorkflowId>>>);

impl Cancelled {
    fn all(&self) -> MutexGuard<'_, BTreeSet<WorkflowId>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn may_write(&self, write: &Write) -> bool {
        match write {
            Write::Append(append) => self.all().contains(&append.record.workflow),
            Write::Reindex(reindex) => self.all().contains(&reindex.workflow),
            Write::Cursor(_) => false,
        }
    }
}

/// Queues writes for the log. The queue holds at most one write for each workflow in memory.
pub struct Journal {
    queue: mpsc::UnboundedSender<QueuedWrite>,
    log: Log,
    disk: Arc<dyn Disk>,
    cancelled: Cancelled,
}

/// Takes writes from the queue and commits them. It blocks on the disk, and so needs a thread of its own.
pub struct JournalTask {
    queue: mpsc::UnboundedReceiver<QueuedWrite>,
    writer: Writer,
    disk: Arc<dyn Disk>,
    cancelled: Cancelled,
}

impl Journal {
    pub fn new(writer: Writer, disk: Arc<dyn Disk>) -> (Self, JournalTask) {
        let (sender, queue) = mpsc::unbounded_channel();
        let cancelled = Cancelled::default();
        (
            Self {
                queue: sender,
                log: writer.log(),
                disk: disk.clone(),
                cancelled: cancelled.clone(),
            },
            JournalTask { queue, writer, disk, cancelled },
        )
    }

    pub(crate) fn log(&self) -> &Log {
        &self.log
    }

    pub(crate) fn room(&self) -> Room {
        self.disk.room()
    }

    /// Lets this workflow write even if the disk is full, unless nothing at all can be written.
    pub(crate) fn admit_cancel(&self, workflow: WorkflowId) -> Result<(), Rejection> {
        if self.room() == Room::None {
            self.disk.make_room_for_cancel().then_some(()).ok_or(Rejection::DiskFull)?;
            self.cancelled.all().insert(workflow);
        }
        Ok(())
    }

    pub(crate) fn has_admitted_cancel(&self, workflow: WorkflowId) -> bool {
        self.cancelled.all().contains(&workflow)
    }

    pub(crate) fn has_writer(&self) -> bool {
        !self.queue.is_closed()
    }

    /// Returns once the write is on disk or refused.
    pub(crate) async fn write(&self, write: Write) -> Result<Verdict, Rejection> {
        let (reply, verdict) = oneshot::channel();
        self.queue.send((write, reply)).map_err(|_| Rejection::Stopped)?;
        verdict.await.map_err(|_| Rejection::Stopped)
    }
}

impl JournalTask {
    /// Ends at the first error, after which nobody knows what is on disk. The process must then
    /// stop, and find out by opening the log again. So on a full disk it waits rather than tries.
    pub async fn run(mut self) -> Result<(), LogError> {
        let mut group = Vec::new();
        while self.next_group(&mut group).await? > 0 {
            while self.disk.room() == Room::None {
                group.extend(std::iter::from_fn(|| self.queue.try_recv().ok()));
                let is_urgent = |(write, _): &QueuedWrite| self.cancelled.may_write(write);
                if group.iter().any(is_urgent) && self.disk.make_room_for_cancel() {
                    let urgent = Vec::from_iter(group.extract_if(.., |queued| is_urgent(queued)));
                    self.write(urgent)?;
                } else {
                    sleep(ROOM_POLL).await;
                }
            }
            self.cancelled.all().clear();
            self.write(group.drain(..))?;
        }
        Ok(())
    }

    fn write(&mut self, group: impl IntoIterator<Item = QueuedWrite>) -> Result<(), LogError> {
        let (mut appends, mut reindexes) = <((Vec<_>, Vec<_>), (Vec<_>, Vec<_>))>::default();
        let mut cursors = <(Vec<_>, Vec<_>)>::default();
        for (write, reply) in group {
            match write {
                Write::Append(append) => appends.extend([(*append, reply)]),
                Write::Reindex(reindex) => reindexes.extend([(reindex, reply)]),
                Write::Cursor(cursor) => cursors.extend([(cursor, reply)]),
            }
        }
        answer(self.writer.commit(&appends.0)?, appends.1);
        answer(self.writer.reindex(&reindexes.0)?, reindexes.1);
        answer(self.writer.set_cursors(&cursors.0)?, cursors.1);
        Ok(())
    }

    /// Returns the size of the group, which is 0 once nobody can write any more.
    async fn next_group(&mut self, group: &mut Vec<QueuedWrite>) -> Result<usize, LogError> {
        let bytes = self.writer.bytes_since_checkpoint();
        if bytes >= CHECKPOINT_WHEN_QUIET_BYTES && self.disk.room() == Room::Plenty {
            if bytes < CHECKPOINT_ANYWAY_BYTES
                && let Ok(count) = timeout(QUIET, self.queue.recv_many(group, MAX_GROUP)).await
            {
                return Ok(count);
            }
            self.writer.checkpoint()?;
        }
        Ok(self.queue.recv_many(group, MAX_GROUP).await)
    }
}

fn answer(verdicts: Vec<Verdict>, replies: Vec<oneshot::Sender<Verdict>>) {
    for (verdict, reply) in verdicts.into_iter().zip(replies) {
        let _ = reply.send(verdict);
    }
}
