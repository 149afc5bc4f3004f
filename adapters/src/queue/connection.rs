//! One connection, made when it is needed. Each task has its own, since reads block.

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::streams::{StreamId, StreamReadReply};
use redis::{Cmd, FromRedisValue, Pipeline, RedisError, RedisResult, cmd};

use super::route::Route;
use super::{GROUP, millis};

/// A cluster's nodes can disagree for a moment, and send us back and forth.
const MAX_REDIRECTS: usize = 3;

pub(super) struct Connection {
    route: Route,
    /// Taken out during a call, so that one that fails or is dropped leaves none behind.
    idle: Option<MultiplexedConnection>,
}

enum Request<'a> {
    Command(&'a Cmd),
    Transaction(&'a Pipeline),
}

impl Connection {
    pub(super) fn new(route: Route) -> Self {
        Self { route, idle: None }
    }

    pub(super) async fn ask<T: FromRedisValue>(&mut self, command: &Cmd) -> RedisResult<T> {
        self.send(Request::Command(command)).await
    }

    /// As one transaction.
    pub(super) async fn ask_all<T: FromRedisValue>(
        &mut self,
        all: &mut Pipeline,
    ) -> RedisResult<T> {
        self.send(Request::Transaction(all.atomic())).await
    }

    /// A stream's next entry, if one comes in time.
    pub(super) async fn next(
        &mut self,
        stream: &str,
        after: &str,
        timeout: Duration,
    ) -> RedisResult<Option<StreamId>> {
        let mut read = cmd("XREAD");
        read.arg(("COUNT", 1, "BLOCK", millis(timeout), "STREAMS", stream, after));
        self.ask(&read).await.map(first)
    }

    /// Takes an entry out of a stream of jobs.
    pub(super) async fn remove_entry(&mut self, stream: &str, entry: &str) -> RedisResult<()> {
        let mut all = redis::pipe();
        all.cmd("XACK").arg((stream, GROUP, entry)).cmd("XDEL").arg((stream, entry));
        self.ask_all(&mut all).await
    }

    async fn send<T: FromRedisValue>(&mut self, request: Request<'_>) -> RedisResult<T> {
        let mut redirects = 0;
        loop {
            let mut open = match self.idle.take() {
                Some(open) => open,
                None => self.route.connect().await?,
            };
            let answer = match request {
                Request::Command(command) => command.query_async(&mut open).await,
                Request::Transaction(all) => all.query_async(&mut open).await.map_err(cause),
            };
            let error = answer.as_ref().err();
            if error.is_some_and(|it| self.route.follow(it)) && redirects < MAX_REDIRECTS {
                redirects += 1;
                continue;
            }
            // A missing key or group says nothing against the connection.
            let is_sound = error.is_none_or(|it| matches!(it.code(), Some("ERR" | "NOGROUP")));
            self.idle = is_sound.then_some(open);
            return answer;
        }
    }
}

/// Of a transaction that has failed, the error of its first command that was refused.
fn cause(error: RedisError) -> RedisError {
    let refusals = error.clone().into_server_errors();
    refusals.and_then(|all| all.first().cloned()).map_or(error, |(_, refusal)| refusal.into())
}

/// Whether Redis is away or is changing its nodes, as opposed to refusing what was asked.
pub(super) fn is_outage(error: &RedisError) -> bool {
    let codes = ["LOADING", "CLUSTERDOWN", "MASTERDOWN", "TRYAGAIN", "ASK", "MOVED"];
    error.is_io_error() || error.code().is_some_and(|code| codes.contains(&code))
}

pub(super) fn first(read: Option<StreamReadReply>) -> Option<StreamId> {
    read?.keys.into_iter().flat_map(|stream| stream.ids).next()
}
