# Triage of issues.


## Titles and steps.

triage_title = #{ $number } 자동 분류: { $title }
step_updating_issue = 이슈 업데이트
step_updating_tracker = 트래커 업데이트
step_stopping_fix = 수정 작업 중지
step_reading_sources = 관련 PR과 코드 확인
step_judging = 이슈 검토
step_checking_evidence = 근거 확인
step_reading_again = 이슈 재확인
step_starting_fix = 수정 작업 준비
step_fixing = 수정
step_verifying_merge = 병합 확인

## The heading of a comment, and its headlines.

triage_heading = ### 자동 분류: { $headline }
triage_no_change = 변경할 필요 없음
triage_change_needed = 변경이 필요함
triage_hold = 사람의 판단이 필요함
triage_reject = 진행하지 않음
triage_fix_ready = 수정 완료, 리뷰 대기
triage_fixed_in_part = 일부만 수정함
triage_fix_not_stopped = 수정 작업을 멈추지 못함
triage_fix_cancelled = 수정 작업이 취소됨
triage_fix_not_taken = 수정이 반영되지 않음
triage_issue_changed = 이슈 내용이 바뀜
triage_fixed = 수정 완료
triage_merged_to_check = 병합됨, 확인 필요
triage_merged_in_part = 일부만 병합됨

## What a comment says.

triage_pull = { $number }번 PR
triage_close_or_ask_again = 동의하면 이 이슈를 닫아 주세요. 다시 검토받으려면 `/triage` 뒤에 놓친 내용을 적어 댓글로 남겨 주세요.
triage_to_judge_again = 다시 검토받으려면 { $label } 라벨을 제거해 주세요.
triage_plan_waits_in_chat = 수정 계획이 나오면 Slack에서 승인자에게 승인을 요청합니다.
triage_plan_waits = 수정 계획이 나오면 { $command } 명령으로 승인해 주세요.
triage_pull_has_fix = { $pull }에 수정 내용이 있습니다. 리뷰한 뒤 병합해 주세요.
triage_pull_has_part = { $pull }에는 수정의 일부만 들어 있습니다. 나머지는 직접 작업해야 합니다.
triage_stopped_too_late = 중단하려 했지만({ $why }) PR이 이미 열렸습니다: { $pull }. 여전히 필요한지 확인해 주세요.
triage_pull_not_followed = { $pull }의 상태를 더 이상 확인하지 않습니다. 직접 병합하거나 닫아 주세요.
triage_fix_stopped = 담당자가 수정 작업을 중지했습니다.
triage_pull_outdated = 이 이슈의 최신 내용이 올라오기 전에 만든 PR입니다: { $pull }. 최신 내용과 맞는지 확인해 주세요. 본문에 `Closes`가 있으면 병합할 때 이 이슈가 닫힙니다. 다시 검토받으려면 PR을 닫고 { $label } 라벨을 제거해 주세요.
triage_merged = { $pull }의 변경이 { $base }에 { $commit } 커밋으로 병합되었습니다.
triage_check_the_rest = 이 이슈가 모두 해결되지 않았을 수 있으니 남은 부분을 확인해 주세요. 병합으로 이슈가 닫혔는데 할 일이 남아 있다면 다시 열어 주세요.
triage_failed_comment =
    ### 자동 분류에 실패했습니다

    { $step } 중에 실패했습니다. 원인은 { $command } 명령으로 볼 수 있습니다. 다시 시도하려면 { $label } 라벨을 제거해 주세요.

## The evidence in a comment.

report_reason = **에이전트의 판단 근거:** { $reason }
report_criterion = 조건
report_where = 위치
report_result = 결과
report_api_call = 원본의 API 호출
report_here = 이 저장소
report_met = 충족
report_not_met = 미충족
report_unclear = 불분명
report_missing = 존재하지 않음
report_commit = { $commit } 커밋을 기준으로 판단했습니다.
report_risk = 에이전트가 평가한 위험도는 ‘{ $risk }’이며, 참고용입니다.
report_low = 낮음
report_medium = 보통
report_high = 높음
report_diff_read = { $pull }의 변경 내용을 읽었습니다.
report_diff_cut = { $pull }의 변경 내용을 일부만 읽었습니다.
report_diff_unread = { $pull }의 변경 내용을 읽지 못했습니다.

## Why code does not go along with the agent's verdict.

doubt = 에이전트의 판단은 { $verdict }이지만, { $why }.
doubt_missing_code = 존재하지 않는 코드를 근거로 들었습니다
doubt_no_code = 코드 근거를 들지 않았습니다
doubt_not_shown = 모든 조건을 충족한다는 근거가 없습니다
doubt_unread_source = 이슈에 연결된 PR을 읽지 못했습니다
doubt_too_many_sources = 이슈에 연결된 PR이 너무 많아 모두 읽지 못했습니다
doubt_too_long = 이슈가 최대 길이인 { $limit }자를 넘어 판단하지 않았습니다.

## An answer of the agent that cannot be used. The agent is shown these too, in English.

judgement_unusable = 에이전트가 사용할 수 없는 답변을 두 번 연속으로 보냈습니다. { $problem }
judgement_missing = 줄 맨 앞에서 시작하고 `verdict`가 들어 있는 완전한 JSON 객체가 없었습니다.
judgement_ambiguous = 판단이 서로 다른 JSON 객체가 여러 개 있었습니다.
judgement_mismatch = 형식에 맞지 않습니다: { $detail }.
judgement_too_many_rows = 목록의 항목이 { $limit }개를 넘습니다.
judgement_no_reason = 판단 근거가 없습니다.

## Notices.

triage_failed = { $issue } 이슈의 자동 분류가 { $step } 중에 실패했습니다. { $problem }
triage_fix_always_dropped = 함께 진행하려던 수정 작업이 매번 중단되었습니다.
triage_no_merge = { $url } PR이 병합된 기록이 없습니다. 확인한 뒤 다시 시도해 주세요.
triage_worktree_stays = 작업 폴더를 삭제하지 못했습니다.
triage_close_by_hand = 이슈를 직접 닫아 주세요.
triage_todo_by_hand = 트래커에 이 이슈의 할 일을 만들지 못했습니다. 직접 만들어 주세요.
triage_tick_off_by_hand = 트래커의 항목을 직접 완료 처리해 주세요.
triage_issue_not_updated = 이슈를 최신 상태로 업데이트하지 못했습니다.

## Outcomes.

triage_outcome_verdict = 검토 결과: { $headline }
triage_outcome_fixed = 수정하고 병합함
triage_outcome_merged_in_part = 병합함, 나머지는 직접 확인 필요
triage_outcome_pull_closed = PR이 병합되지 않고 닫힘
triage_outcome_fix_cancelled = 수정 작업이 취소됨
triage_outcome_failed = { $step } 중에 실패했습니다. { $problem }
triage_outcome_gone = 이슈가 삭제됨
triage_outcome_closed = 그사이 이슈가 닫힘
triage_outcome_no_access = 작성자의 권한이 없어짐
triage_outcome_stopped = 중지 라벨이 붙음
triage_outcome_replaced = 새 내용으로 대체됨
triage_agent_asks = 에이전트가 답변 없이는 진행할 수 없습니다. 답변은 이 이슈의 본문에 적어 주세요. 질문: { $question }
triage_plan_waits_on_issue = 계획은 이 이슈에 댓글로 올라오며, 승인자의 결정을 기다립니다.
