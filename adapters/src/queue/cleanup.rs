//! Clearing away what dead hosts and workers have left in Redis.

use redis::streams::{StreamInfoConsumersReply, StreamRangeReply};
use redis::{RedisResult, Value, cmd, pipe};

use super::connection::Connection;
use super::{ASSIGNMENT, GROUP, Queue};

/// In one step, since a job that a consumer holds would be handed to nobody once it is deleted.
const DISMISS_IF_IDLE: &str = "\
    if #redis.call('XPENDING', KEYS[1], ARGV[1], '-', '+', 1, ARGV[2]) == 0 then \
        redis.call('XGROUP', 'DELCONSUMER', KEYS[1], ARGV[1], ARGV[2]) \
    end";

impl Queue {
    pub(super) async fn clean_up(
        &self,
        conn: &mut Connection,
        absent: &[String],
    ) -> RedisResult<()> {
        for name in absent {
            // The worker may have come back since the count. Without its key, it lists itself again.
            let mut all = pipe();
            all.cmd("SREM").arg((self.keys().workers(), name));
            conn.ask_all::<()>(all.cmd("DEL").arg(self.keys().worker(name))).await?;
        }
        for label in self.labels() {
            let stream = self.keys().jobs(label);
            self.remove_orphans(conn, &stream).await?;
            // There may be no group yet, and a user may be denied scripts.
            let _ = self.dismiss_consumers(conn, &stream).await;
        }
        Ok(())
    }

    /// The jobs of a dead host are the oldest. Without a worker for them, nobody else comes by.
    async fn remove_orphans(&self, conn: &mut Connection, stream: &str) -> RedisResult<()> {
        loop {
            let mut oldest: StreamRangeReply =
                conn.ask(cmd("XRANGE").arg((stream, "-", "+", "COUNT", 1))).await?;
            let Some(entry) = oldest.ids.pop() else { return Ok(()) };
            let (key, _) = self.keys().job(&entry.get::<String>("job").unwrap_or_default());
            if conn.ask(cmd("HEXISTS").arg((key, ASSIGNMENT))).await? {
                return Ok(());
            }
            conn.remove_entry(stream, &entry.id).await?;
        }
    }

    async fn dismiss_consumers(&self, conn: &mut Connection, stream: &str) -> RedisResult<()> {
        let group: StreamInfoConsumersReply =
            conn.ask(cmd("XINFO").arg(("CONSUMERS", stream, GROUP))).await?;
        for name in group.consumers.into_iter().map(|consumer| consumer.name) {
            let is_there: bool = conn.ask(cmd("EXISTS").arg(self.keys().worker(&name))).await?;
            if !is_there {
                let mut dismiss = cmd("EVAL");
                conn.ask::<Value>(dismiss.arg((DISMISS_IF_IDLE, 1, stream, GROUP, name))).await?;
            }
        }
        Ok(())
    }
}
