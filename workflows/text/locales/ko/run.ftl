# What every kind of workflow shares.


## The status card. A person's name follows `status_requested_by`.

status_working = { $step } 중입니다…
status_in_line = { $step } 차례를 기다리고 있습니다({ $place }번째).
status_in_long_line = { $step } 차례를 기다리고 있습니다({ $place }번째 이내).
status_waiting = 결정을 기다리고 있습니다: { $question }
status_waiting_in_thread = 스레드에서 결정을 기다리고 있습니다: { $question }
status_failed = { $question }.
status_failed_in_thread = { $question }. 스레드를 확인해 주세요.
status_expired = 기한 안에 결정되지 않아 만료되었습니다: { $question }
status_unposted = 메시지를 올리지 못했습니다. 요청자에게 원인을 따로 보냈습니다.
status_stopping = 중지하는 중입니다…
status_requested_by = 요청자:
step_stopping = 중지
step_paused = 예산 한도로 일시 중지
step_expired = { $step }(만료됨)
run_cancelled_by = { $name } 님이 취소했습니다.

## The foot of a gate's card. A person's name follows those that end in "for" or "by".

gate_revision = 버전 { $revision }
gate_open = 결정 대기 중
gate_for_approver = 승인자의 결정 대기 중
gate_for_person = 확인할 사람:
gate_expired = 만료됨
gate_withdrawn = 더 이상 필요하지 않음
gate_approved_in_advance = 미리 승인한 사람:
gate_chosen = { $choice } · 처리한 사람:
gate_picked = { $choice }({ $pick }) · 처리한 사람:

## Notices about gates.

gate_has_expired = “{ $title }” 카드가 만료되었습니다. 다시 열거나 새로 요청할 수 있습니다.
gate_reminder = 알림: “{ $title }” 카드가 결정을 기다리고 있습니다. 기한은 { $time }입니다.

## Failures.

run_failed_while = { $step } 중에 실패했습니다
run_could_not_post = 메시지를 올리지 못했습니다: { $title }
run_unposted_message = 올리려던 메시지: { $text }
run_goes_on_after_outage = 아래 문제가 해결되면 Tollgate가 자동으로 이어서 진행합니다.
run_goes_on_trying = Tollgate가 계속 시도합니다. 다음 시도는 { $time }입니다.
run_may_have_run = 이미 실행되었을 수 있고, 두 번 실행하면 안 되는 작업입니다. 실행 여부를 확인한 뒤 다시 시도하거나 취소해 주세요.
run_effect_unknown = “{ $step }” 작업이 반영되었는지 확인하지 못했습니다. { $cause }
run_interrupted = 결과를 확인하기 전에 중단되었습니다.
run_shut_down = Tollgate가 종료되었습니다.
run_was_stopped = { $step } 중에 Tollgate가 중단되었습니다. 지금까지 한 작업에 이어서 진행합니다.
run_died_too_often = 이 단계에서 Tollgate가 { $count }번 연속으로 비정상 종료되었습니다. 일부러 종료한 것이 아니라면 서버의 메모리가 충분한지 확인한 뒤 다시 시도해 주세요.
run_older_than_restore = Tollgate가 이 단계보다 오래된 백업에서 복원되었을 수 있습니다.
run_ref_deleted = 해당 브랜치나 태그가 삭제되었습니다.
run_issue_deleted = #{ $number } 이슈가 삭제되었거나 다른 저장소로 옮겨져서, 그 내용을 어디에도 보내지 않습니다. 이 작업을 취소해 주세요.
run_secret_is_a_word = Tollgate의 시크릿 중 하나가 일반 단어여서 가릴 수 없습니다. 무작위 값으로 바꾸고 Tollgate를 재시작한 뒤 다시 시도해 주세요.

## A model's reply that cannot be used. The model is shown these too, in English.

run_reply_unusable_twice = 모델이 사용할 수 없는 응답을 두 번 연속으로 보냈습니다. { $problem } 다시 시도하거나 더 성능이 좋은 모델을 사용해 주세요.
run_reply_cut_off_twice = 모델이 사용할 수 없는 응답을 두 번 연속으로 보냈습니다. { $problem } 설정의 [model]에서 `max_output_tokens` 값을 늘린 뒤 다시 시도해 주세요.
reply_cut_off = 응답이 토큰 한도에서 잘렸습니다.
reply_too_long = 응답이 최대 길이인 { $limit }자를 넘습니다.
reply_not_json = 응답이 JSON이 아닙니다: { $detail }.
reply_no_object = 응답이 JSON 객체가 아닙니다.
reply_too_many_items = 응답이 스키마에 맞지 않습니다: { $name } 항목이 { $max }개를 넘습니다.
reply_mismatch = 응답이 스키마에 맞지 않습니다: { $detail }.

## Budgets and costs.

budget_request_title = 이 요청의 예산을 모두 사용했습니다
budget_request_used = 지금까지 사용한 비용은 { $used }입니다. 작업을 일시 중지했고, 진행한 내용은 그대로 남아 있습니다.
budget_daily_title = 오늘 예산을 모두 사용했습니다
budget_daily_used = 00:00 UTC 이후 모든 요청이 사용한 비용은 { $used }입니다. 다음 00:00 UTC까지 작업을 일시 중지하며, 진행한 내용은 그대로 남아 있습니다.
budget_offer = 계속하면 이 요청에 { $dollars }까지 더 쓸 수 있습니다. 단가를 알 수 없는 모델은 { $tokens }토큰까지입니다.
budget_go_on = 계속
budget_used_up = 예산을 모두 사용했습니다. 예산을 늘린 뒤 다시 시도해 주세요.
budget_stopped_step = 예산 한도에 도달해 중단되었습니다.
cost_tokens = 단가를 알 수 없는 토큰 { $tokens }개
cost_dollars_and_tokens = { $dollars }(추정치, 단가를 알 수 없는 토큰 { $tokens }개 포함)
cost_no_price = { $model } 모델의 단가를 알 수 없어 비용을 보수적으로 추정하며, 이 추정치가 예산에서 차감됩니다. 설정의 `[model]`에 100만 토큰당 달러 가격을 추가해 주세요. 예: { $example }.
cost_no_usage = { $model } 모델의 서버가 토큰 수를 알려 주지 않아 호출 길이로 비용을 추정하며, 이 추정치가 예산에서 차감됩니다. 서버가 `usage`를 보내도록 설정해 주세요.
cost_if_free = 무료 모델이라면 `[model]`에 { $example } 줄을 추가해 주세요.

## Why a click, a command or a message has changed nothing.

refused_no_such_workflow = 이 Tollgate의 데이터 폴더에 해당 워크플로가 없거나 이미 삭제되었습니다.
refused_only_person = 사람만 결정할 수 있습니다.
refused_only_terminal = 터미널에서만 결정할 수 있습니다.
refused_only_thread = 해당 스레드에서만 결정할 수 있습니다.
refused_only_requester = 요청자나 등록된 승인자만 결정할 수 있습니다.
refused_only_approver = 등록된 승인자만 할 수 있습니다.
refused_superseded = 이전 버전입니다. 최신 버전({ $current })에서 결정해 주세요.
refused_already_decided = { $by } 님이 이미 결정했습니다: { $choice }.
refused_expired = 만료된 질문입니다. 먼저 다시 열어 주세요.
refused_withdrawn = 더 이상 유효하지 않은 질문입니다.
refused_cancelled = 이미 취소된 요청입니다.
refused_completed = 이미 완료된 요청입니다.
refused_no_such_choice = { $choice } 항목은 여기서 선택할 수 없습니다. 선택할 수 있는 항목: { $all }.
refused_pick = 다음 중 하나를 선택해 주세요: { $all }.
refused_nothing_to_retry = 실패한 작업이 없어 다시 시도할 것이 없습니다. 대기 중인 질문은 카드에서, 또는 `resume` 명령으로 답해 주세요.
run_no_repo = 저장소를 지정해 주세요.
run_repo_not_open = { $repo } 저장소는 이 채널에서 사용할 수 없습니다.
run_already_started = 이미 시작된 워크플로입니다.
run_takes_no_signals = 이 워크플로는 시그널을 받지 않습니다.

## What people write to a run.

message_empty = 메시지가 비어 있습니다.
message_has_no_reader = 이 종류의 워크플로는 메시지를 받지 않습니다.
messages_waiting = 이미 메시지 { $count }개가 대기 중이어서 이 메시지는 받지 않았습니다. 나중에 다시 보내 주세요.
message_waits_at_gate = 메시지는 보관했다가 작업이 이어질 때 반영합니다. “{ $title }” 카드는 메시지로 결정되지 않으니 카드의 버튼을 사용해 주세요.
message_files_unread = 메시지의 파일을 읽지 못했습니다. { $cause }
message_files_cut = 메시지의 파일은 처음 { $limit }자까지만 전달합니다.
messages_not_delivered = 다음 메시지는 전달되지 않아 이 실행에는 반영되지 않습니다.
status_messages_kept = 메시지 { $count }개는 작업이 이어질 때 반영됩니다.
status_messages = 메시지 { $count }개가 도착해 반영하는 중입니다.

## What an agent is doing now.

live_checklist = 에이전트의 체크리스트({ $count }개 중 { $done }개 완료):
live_thinking = 생각하는 중…
live_saying = 에이전트의 말: { $words }
live_running = { $subject } 실행 중
live_reading = { $subject } 읽는 중
live_searching = { $subject } 검색 중
live_editing = { $subject } 수정 중
live_using = { $subject } 사용 중
live_files = 지금까지 바꾼 파일: { $paths }

## Where anybody can read along.

refused_only_issue = 승인자가 해당 이슈에 댓글을 달아야만 결정할 수 있습니다.
run_delayed = { $cause } { $next }
not_shown_in_public = (공개 저장소에서는 표시하지 않음)
details_at_terminal = 공개 저장소이므로 자세한 내용은 여기에 표시하지 않습니다. Tollgate 서버에서 { $command } 명령으로 볼 수 있습니다.
