//! What `doctor` tries on Redis, and the remedy for each way in which Redis cannot be used.

use redis::{ErrorKind, RedisError, RedisResult, cmd, pipe};
use tollgate_workflows::{Text, english, text};

use super::connection::Connection;
use super::{GROUP, Queue};
use crate::{Finding, Level};

const SUBJECT: &str = "Queue";
/// `XAUTOCLAIM` and `BLMOVE` came with it.
const OLDEST_REDIS: [u32; 2] = [6, 2];

impl Queue {
    /// It writes only keys of its own, which are gone at once.
    pub async fn check(&self) -> Vec<Finding> {
        let mut conn = self.connection();
        let stats = match self.count_in_time(&mut conn, &mut self.separate_connection()).await {
            Ok(count) => count.stats,
            Err(problem) => return vec![Level::Failure.of(SUBJECT, english(&problem))],
        };
        // A user may be denied this, and then the version stays unknown.
        let info: String = conn.ask(cmd("INFO").arg("server")).await.unwrap_or_default();
        let version = info.lines().find_map(|it| it.strip_prefix("redis_version:"));
        let is_old =
            |it: &&str| it.split('.').filter_map(|n| n.parse::<u32>().ok()).lt(OLDEST_REDIS);
        if let Some(version) = version.filter(is_old) {
            let [major, minor] = OLDEST_REDIS;
            let text =
                format!("Redis {version} is too old. Update it to {major}.{minor} or later.");
            return vec![Level::Failure.of(SUBJECT, text)];
        }
        if let Err(error) = self.probe(&mut conn).await {
            return vec![Level::Failure.of(SUBJECT, english(&self.explain(&error)))];
        }
        let answers = format!("{} answers. Workers: {}.", self.0.options.url, stats.workers.len());
        let unserved =
            stats.unserved().map(|depth| Level::Warning.of(SUBJECT, english(&depth.remedy())));
        [Level::Ok.of(SUBJECT, answers)].into_iter().chain(unserved).collect()
    }

    /// Fails only if Redis answers, and does not let us in.
    pub async fn check_password(&self) -> Result<(), String> {
        match self.connection().ask::<()>(&cmd("PING")).await {
            Err(error)
                if error.kind() == ErrorKind::AuthenticationFailed
                    || error.code() == Some("NOAUTH") =>
            {
                Err(english(&self.explain(&error)))
            }
            _ => Ok(()),
        }
    }

    /// A job's and a task's way through Redis, as one transaction that leaves nothing behind.
    async fn probe(&self, conn: &mut Connection) -> RedisResult<()> {
        let keys = ["job", "jobs", "intake", "processing"];
        let keys = keys.map(|name| self.keys().own(&format!("probe:{name}")));
        let ([job, jobs, intake, processing], mut all) = (&keys, pipe());
        all.cmd("HSET").arg((job, "job", "")).cmd("PEXPIRE").arg((job, 1_000));
        all.cmd("XGROUP").arg(("CREATE", jobs, GROUP, 0, "MKSTREAM"));
        all.cmd("XADD").arg((jobs, "1-1", "job", ""));
        all.cmd("XREADGROUP").arg(("GROUP", GROUP, "doctor", "STREAMS", jobs, ">"));
        all.cmd("XAUTOCLAIM").arg((jobs, GROUP, "doctor", 0, "0-0"));
        all.cmd("XACK").arg((jobs, GROUP, "1-1"));
        all.cmd("LPUSH").arg((intake, ""));
        all.cmd("BLMOVE").arg((intake, processing, "RIGHT", "LEFT", 1));
        conn.ask_all(all.cmd("DEL").arg(&keys[..])).await
    }

    pub(super) fn explain(&self, error: &RedisError) -> Text {
        let said = error.to_string();
        let remedy = match error.code() {
            Some("CROSSSLOT") => text!(redis_remedy_hash_tags),
            Some("CLUSTERDOWN") => text!(redis_remedy_cluster_down),
            Some("ASK" | "TRYAGAIN" | "MOVED") => text!(redis_remedy_slot_moving),
            Some("READONLY") => text!(redis_remedy_replica),
            Some("NOPERM") => text!(redis_remedy_permission),
            _ if said.contains("certificate") => text!(redis_remedy_certificate),
            _ if said.contains("maxmemory") => text!(redis_remedy_memory),
            _ if said.contains("cluster mode") => text!(redis_remedy_cluster_database),
            _ if said.contains("DB index") => text!(redis_remedy_database),
            _ if said.contains("unknown command") => text!(redis_remedy_version),
            _ if error.is_io_error() => text!(redis_remedy_connection),
            _ => text!(redis_remedy_password),
        };
        text!(redis_unusable, url = &self.0.options.url, said).and(remedy)
    }
}
