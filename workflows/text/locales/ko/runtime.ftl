# The runtime.


## Why an input was not taken.

rejected_claimed = 같은 요청이나 이슈에 대한 워크플로({ $workflow })가 이미 진행 중입니다. 먼저 끝내거나 취소해 주세요.
rejected_too_large = 내용이 너무 커서 저장할 수 없습니다. 줄여 주세요.
rejected_busy = 지금 Tollgate에 작업이 너무 많아 접수하지 못했습니다. 잠시 후 다시 시도해 주세요.
rejected_disk_full = Tollgate 서버의 디스크가 거의 가득 차서 접수하지 못했습니다. 유실된 데이터는 없습니다. 공간을 확보한 뒤 다시 시도해 주세요.
rejected_set_aside = 워크플로({ $workflow })에 문제가 생겨 보류했습니다: { $cause }. `tollgate retry`로 다시 시도하거나 `tollgate cancel`로 종료할 수 있습니다.
rejected_stopped = Tollgate를 종료하는 중입니다. 다시 시작된 뒤에 시도해 주세요.
runtime_turn_failed = 처리하지 못했습니다: { $cause }.
step_set_aside = 보류

## Why an attempt has failed.

runtime_not_set_up = 이 작업에 필요한 서비스가 설정되어 있지 않습니다. `tollgate doctor`가 알려 주는 문제를 해결하고 Tollgate를 재시작한 뒤 다시 시도해 주세요.
runtime_no_answer = { $service }에서 { $time } 동안 응답이 없었습니다.
runtime_unchecked = { $service }에서 아직 응답이 없습니다.
runtime_rate_limit = { $service }의 요청 한도에 도달했습니다.
runtime_over_budget = 예산 한도 때문에 시작하지 못했습니다.
runtime_start_unrecorded = 작업 시작을 기록하지 못했습니다.
runtime_no_job = Tollgate가 이 단계에서 할 일을 판단하지 못했습니다.
runtime_bug = Tollgate에서 내부 오류가 발생했습니다. 자세한 내용은 로그를 확인해 주세요.
