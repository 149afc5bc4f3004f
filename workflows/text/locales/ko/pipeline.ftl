# Pipelines. What `pipeline check` says of a template stays English, like the rest of the command line.


## Titles, steps and outcomes.

pipeline_title = { $name } 파이프라인
pipeline_item = { $step }(항목 { $item })
step_running = “{ $step }” 단계 실행
pipeline_waiting = “{ $step }” 단계에서 기다리고 있습니다.
pipeline_finished = 완료
pipeline_credit = Tollgate 파이프라인의 { $step } 단계에서 작성했습니다.

## Why a run does not start.

pipeline_unknown = { $name } 파이프라인은 없습니다.
pipeline_did_you_mean = 혹시 { $name }인가요?
pipeline_options = 사용할 수 있는 값: { $all }.
pipeline_template_wrong = 템플릿에 오류가 있습니다.
pipeline_not_manual = { $name } 파이프라인에는 on = "manual" 트리거가 없어 직접 실행할 수 없습니다.
pipeline_input_too_large = 입력이 최대 크기인 { $limit }MB를 넘습니다.
pipeline_too_deep = 파이프라인 호출은 { $limit }번까지만 중첩할 수 있는데, { $name } 파이프라인은 이를 넘습니다.
pipeline_not_for_repo = { $repo } 저장소가 설정 [pipelines.{ $name }]의 `repos`에 없습니다.
pipeline_no_approvers = { $name } 파이프라인에는 승인 단계가 있는데, Tollgate 설정에서 해당 저장소에 `approvers`가 없습니다.
pipeline_needs_repo = { $name } 파이프라인에는 저장소가 필요합니다. { $cause }
trigger_other_repo = 이 파이프라인은 { $repo } 저장소용이 아닙니다.
trigger_several_repos = 해당하는 저장소가 여러 개입니다. 이 트리거의 `repo`로 하나를 지정해 주세요.
input_unknown = { $name } 입력은 없습니다.
input_missing = { $name } 입력({ $shape })이 필요합니다.
input_wrong_type = { $name } 입력은 { $shape } 타입이어야 하는데, 받은 값은 { $value }입니다.
input_as_json = { $example }처럼 JSON으로 적어 주세요.
input_as_flag = true 또는 false로 적어 주세요.

## Gates, and the commits that an approval binds.

pipeline_gate_title = 이대로 진행할까요?
pipeline_gate_expired = 기한 안에 결정되지 않았습니다. 다시 시도하면 승인을 새로 요청합니다.
pin_default_branch = 기본 브랜치
pin_pull = { $number }번 PR
pin_of_step = { $name } 단계는 { $source }의 { $commit } 커밋을 사용합니다.
pin_of_worktree = { $name } 작업 폴더는 { $source }의 { $commit } 커밋을 사용합니다.
pin_moved_title = 새 커밋으로 진행할까요?
pin_moved = 승인한 뒤에 { $source }의 커밋이 바뀌었습니다. 새 커밋({ $commit })으로 { $step } 단계를 실행할까요?
pin_no_head = PR { $number }의 최신 커밋을 확인할 수 없어 승인을 받을 수 없습니다.
pin_unreadable = 이 승인 단계가 어느 커밋에 대한 것인지 읽을 수 없습니다. 다시 시도하면 승인을 새로 요청합니다.

## Why a step has failed. `problem` is a phrase, or what the template engine says in English.

pipeline_in_key = { $key } 항목에 문제가 있습니다: { $problem }.
pipeline_no_value = { $names } 값이 없습니다
pipeline_condition_fails = { $condition } 조건을 계산하지 못했습니다: { $problem }.
pipeline_placeholder_fails = 플레이스홀더를 채우지 못했습니다: { $problem }.
pipeline_fails_here = 템플릿에 지정된 대로 이 단계에서 실패로 처리했습니다.
pipeline_too_many_items = 항목이 { $count }개인데 `max_items`는 { $max_items }입니다.
pipeline_items_no_list = `items`는 목록이어야 하는데, 받은 값은 { $value }입니다.
pipeline_wrong_for_reducer = { $key }의 리듀서에 필요한 값은 { $wanted }인데, 받은 값은 { $value }입니다.
pipeline_wrong_shape = { $key }에 필요한 값은 { $wanted }인데, 받은 값은 { $value }입니다.
pipeline_no_option = { $key }에는 { $value } 값을 쓸 수 없습니다.
shape_text = 따옴표로 감싼 문자열
shape_name = 영문 소문자로 시작하고 소문자, 숫자, `_`로 이루어진 40자 이하의 이름
shape_names = 단계 이름이나 그 목록
shape_texts = 문자열 목록
shape_table = 테이블
shape_list = 목록
shape_number = 숫자
shape_flag = true 또는 false
shape_count = 1 이상의 정수
shape_count_up_to = 1 이상 { $max } 이하의 정수
shape_span = "90s", "2h", "7days" 같은 1년 이하의 기간
pipeline_value_too_large = 값이 최대 크기인 { $limit }MB를 넘습니다.
pipeline_state_too_large = 실행 상태가 최대 크기인 { $limit }MB를 넘습니다.
pipeline_text_empty = { $key } 값이 비어 있습니다.
pipeline_text_too_long = { $key } 값이 최대 길이인 { $limit }자를 넘습니다.
pipeline_timed_out = 대기 시간이 `timeout`을 넘었습니다.
pipeline_bad_until = `until`에는 2026-01-31T09:00:00Z 같은 시각을 적어야 합니다.
pipeline_bad_since = `since`에는 "7days" 같은 기간이나 2026-01-31T09:00:00Z 같은 시각을 적어야 합니다.
pipeline_issue_never_merged = 이슈에는 병합 상태가 없습니다. `closed`를 사용해 주세요.
pipeline_no_such_request = 그런 종류의 요청은 없습니다.
pipeline_no_json = 출력이 JSON이 아닙니다({ $detail }): { $printed }
pipeline_no_such_step = 실행 계획에 없는 단계입니다.
pipeline_no_such_body = 이 버전의 Tollgate는 이 단계의 `body`를 지원하지 않습니다. Tollgate를 업그레이드해 주세요.
pipeline_ci_name = { $workflow } CI 워크플로
pipeline_ci_retry = 다시 시도하면 새로 실행합니다.

## Why an earlier step cannot be run again to rebuild a lost worktree.

redo_not_idempotent = `idempotent = false`로 설정된 단계입니다.
redo_passed_gate = 결과를 이미 승인받았는데, 다시 실행하면 결과가 달라질 수 있습니다.
redo_no_agent = 그 단계의 에이전트가 설정에서 빠졌습니다.

## Signals and notices.

pipeline_no_such_signal = 이 실행에는 { $name } 시그널을 기다리는 단계가 없습니다.
pipeline_signals_waiting = 처리되지 않은 시그널이 이미 { $count }개 있습니다.
pipeline_cancelled_too_late = 취소하기 전에 { $step } 단계가 이미 실행되어 반영되었습니다.
pipeline_changes_saved = 작업 폴더의 변경 내용은 { $path }에 저장했습니다.
pipeline_worktrees_stay = 작업 폴더를 삭제하지 못했습니다. { $cause }
