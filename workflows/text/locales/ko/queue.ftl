## Jobs for workers.

queue_on_worker = { $worker } 워커에서 발생한 문제입니다: { $cause }
queue_job_refused = { $size }MB 크기의 작업을 큐에 넣을 수 없습니다.
queue_job_lost = 워커가 처리하던 작업이 Redis에서 유실되었습니다.
queue_worker_lost = 작업을 처리하던 워커와 연결이 끊겼습니다.
queue_workers_lost = 이 작업을 처리하던 워커 { $count }개와 연속으로 연결이 끊겼습니다. 일부러 종료한 것이 아니라면 워커 서버의 메모리가 충분한지 확인한 뒤 다시 시도해 주세요.
queue_answer_unreadable = 워커의 응답이 너무 크거나 읽을 수 없는 형식입니다. 워커의 Tollgate 버전이 같은지 확인해 주세요.
queue_settings_differ = 워커의 Tollgate 버전이나 샌드박스, 에이전트, 가격 설정이 호스트와 다릅니다. 똑같이 맞추고 워커를 재시작한 뒤 다시 시도해 주세요.
queue_job_taken_away = 이 워커가 더 이상 맡고 있지 않은 작업입니다.
queue_jobs_waiting = 대기 중인 작업이 있습니다.
queue_no_worker = { $label } 라벨이 붙은 워커가 없습니다. 다음 명령으로 시작해 주세요: tollgate worker --label { $label }

## Redis cannot be used. One of the remedies follows `redis_unusable`.

redis_silent = Redis({ $url })에서 응답이 없습니다.
redis_unusable = Redis({ $url })를 사용할 수 없습니다({ $said }).
redis_remedy_hash_tags = 해시 태그가 같은 키를 한곳에 두지 않는 서버입니다. 데이터베이스나 프록시 설정에서 해시 태그를 켜거나, 클러스터가 아닌 Redis를 써 주세요.
redis_remedy_cluster_down = 모든 슬롯이 처리되도록 클러스터 노드를 복구해 주세요.
redis_remedy_slot_moving = 클러스터가 큐의 슬롯을 옮기는 중입니다. 계속되면 `redis-cli --cluster fix`로 마무리해 주세요.
redis_remedy_replica = 레플리카 서버입니다. [queue]의 `url`을 프라이머리 서버의 주소로 바꿔 주세요.
redis_remedy_permission = Redis 사용자가 큐의 `prefix`로 시작하는 모든 키를 트랜잭션 안에서도 읽고 쓸 수 있게 허용해 주세요.
redis_remedy_certificate = [queue]의 `url`에 적힌 서버 이름을 확인해 주세요. 사설 인증 기관을 쓴다면 [network]에 `ca_file`을 지정하거나 [queue]의 `ca_file`을 고쳐 주세요.
redis_remedy_memory = `maxmemory` 값을 늘려 주세요.
redis_remedy_cluster_database = 클러스터에는 데이터베이스가 하나뿐입니다. [queue]의 `url` 끝에 있는 번호를 지워 주세요.
redis_remedy_database = [queue]의 `url` 끝에 있는 데이터베이스 번호를 확인해 주세요.
redis_remedy_version = 스트림과 트랜잭션을 지원하는 Redis 6.2 이상이나 Valkey를 써 주세요.
redis_remedy_connection = Redis가 실행 중인지와 [queue]의 `url`을 확인해 주세요. TLS를 쓰면 rediss://, 쓰지 않으면 redis://로 시작합니다. 클러스터라면 모든 노드에 접속할 수 있어야 합니다.
redis_remedy_password = REDIS_PASSWORD가 맞는지, Redis 사용자에게 쓰기 권한이 있는지 확인해 주세요.
