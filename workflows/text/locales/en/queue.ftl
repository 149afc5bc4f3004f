## Jobs for workers.

queue_on_worker = On the worker { $worker }: { $cause }
queue_job_refused = A job of { $size } MB cannot be queued.
queue_job_lost = Redis lost the job while a worker had it.
queue_worker_lost = The worker that had the job was lost.
queue_workers_lost = { $count } workers in a row were lost during this job. If nobody stopped them, check that their machines have enough memory, then retry.
queue_answer_unreadable = The worker's answer is too large or cannot be read. Check that it runs the same version of Tollgate.
queue_settings_differ = Its version of Tollgate, or its config's sandbox, agents or prices, differ from the host's. Give it the same, restart it, then retry.
queue_job_taken_away = The job is no longer this worker's.
queue_jobs_waiting = Jobs are waiting.
queue_no_worker = No worker has the label { $label }. Start one: tollgate worker --label { $label }

## Redis cannot be used. One of the remedies follows `redis_unusable`.

redis_silent = Redis at { $url } does not answer.
redis_unusable = Redis at { $url } cannot be used ({ $said }).
redis_remedy_hash_tags = It does not keep keys with the same hash tag together. Turn on hash tags in the database's or the proxy's settings, or use a Redis without clustering.
redis_remedy_cluster_down = Bring the cluster's nodes back, so that every slot is served.
redis_remedy_slot_moving = The cluster is moving the queue's slot. If this lasts, finish that with `redis-cli --cluster fix`.
redis_remedy_replica = It is a replica. Set `url` under [queue] to the primary's address.
redis_remedy_permission = Let its user read and write every key that starts with the queue's `prefix`, also in transactions.
redis_remedy_certificate = Check its name in `url` under [queue]. For a private authority, set `ca_file` under [network], or correct the one under [queue].
redis_remedy_memory = Raise its `maxmemory`.
redis_remedy_cluster_database = A cluster has one database. Take the number off the end of `url` under [queue].
redis_remedy_database = Check the database's number, at the end of `url` under [queue].
redis_remedy_version = Use Redis 6.2 or later, or Valkey, with streams and transactions.
redis_remedy_connection = Check that it runs, and `url` under [queue]: rediss:// with TLS, redis:// without. Of a cluster, every node has to be in reach.
redis_remedy_password = Check REDIS_PASSWORD, and that its user may write.
