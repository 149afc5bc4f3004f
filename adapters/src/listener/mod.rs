//! The limits that all of Tollgate's listeners share: how many connections are open, and how long a
//! peer may take to ask for something. `http` serves routes within them.
//!
//! A full listener closes the connection that has kept it waiting longest. Refusing the newest
//! would let anybody lock real senders out by opening idle connections.

mod http;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::Listener;
use rustix::process::{Resource, getrlimit};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::mutex::Mutex;
pub use http::serve_http;

/// For a request's head, from when the connection opened or its last answer was sent.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// No connection is closed for another before it has had this long to send its request.
const GRACE: Duration = Duration::from_millis(250);
const MIN_CONNECTIONS: u64 = 16;
const MAX_CONNECTIONS: u64 = 1_024;

pub struct Connections<L> {
    listener: L,
    limit: usize,
    table: Arc<Table>,
    accepted: u64,
}

/// One connection's place among those that are open. Dropping it frees the place.
pub struct Slot {
    id: u64,
    table: Arc<Table>,
    evicted: CancellationToken,
}

#[derive(Default)]
struct Table {
    open: Mutex<BTreeMap<u64, Connection>>,
    freed: Notify,
}

struct Connection {
    phase: Phase,
    since: Instant,
    evicted: CancellationToken,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// The peer has not sent a whole request yet.
    Receiving,
    /// It waits for Tollgate, and is never closed for another.
    Working,
    /// An answer is on its way, which for a stream has no end.
    Sending,
}

impl<L: Listener> Connections<L> {
    /// For commands, which only the data folder's owner can send.
    pub fn private(listener: L) -> Self {
        Self::new(listener, share_of_descriptors(16))
    }

    fn new(listener: L, limit: usize) -> Self {
        Self { listener, limit, table: Arc::default(), accepted: 0 }
    }

    /// Waits for a connection, and for a place for it. Errors are logged and outlasted.
    pub async fn accept(&mut self) -> (L::Io, Slot) {
        let (stream, _) = self.listener.accept().await;
        while !self.table.make_room(self.limit) {
            let _ = timeout(GRACE / 5, self.table.freed.notified()).await;
        }
        self.accepted += 1;
        let (id, evicted) = (self.accepted, CancellationToken::new());
        let (phase, since) = (Phase::Receiving, Instant::now());
        self.table.open.lock().insert(id, Connection { phase, since, evicted: evicted.clone() });
        (stream, Slot { id, table: self.table.clone(), evicted })
    }
}

/// One part in so many of the files that the process may have open.
fn share_of_descriptors(parts: u64) -> usize {
    let allowed = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    (allowed / parts).clamp(MIN_CONNECTIONS, MAX_CONNECTIONS) as usize
}

impl Table {
    /// Whether there is room. If not, it asks one connection to close, if any may be.
    fn make_room(&self, limit: usize) -> bool {
        let open = self.open.lock();
        if open.len() < limit {
            return true;
        }
        let in_phase = |phase| open.values().filter(move |it| it.phase == phase);
        // Streams outlast a flood of idle connections, unless they have over half of the places.
        let streams_give_way = in_phase(Phase::Sending).count() > limit / 2;
        let waiting = in_phase(Phase::Receiving);
        let candidates = waiting.chain(in_phase(Phase::Sending).filter(|_| streams_give_way));
        let oldest = candidates.min_by_key(|it| it.since).filter(|it| it.since.elapsed() >= GRACE);
        if let Some(oldest) = oldest {
            oldest.evicted.cancel();
        }
        false
    }
}

impl Slot {
    /// Reads a connection's only request, unless its time runs out or its place is needed.
    pub async fn receive<T>(&self, request: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        let request = timeout(REQUEST_TIMEOUT, self.evicted.run_until_cancelled(request)).await;
        self.enter(Phase::Working);
        request.ok().flatten().unwrap_or(Err(io::ErrorKind::TimedOut.into()))
    }

    fn enter(&self, phase: Phase) {
        if let Some(connection) = self.table.open.lock().get_mut(&self.id) {
            (connection.phase, connection.since) = (phase, Instant::now());
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.table.open.lock().remove(&self.id);
        self.table.freed.notify_one();
    }
}
