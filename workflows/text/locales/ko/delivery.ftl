# From an issue to a pull request.


## Titles and steps. A step follows "Now" and "Failed while", and the API shows it in English.

delivery_title = #{ $number } 구현: { $title }
delivery_title_unread = #{ $number } 구현
delivery_title_of_task = 구현: { $title }
step_reading_issue = 이슈 확인
step_preparing = 작업 폴더 준비
step_planning = 계획 작성
step_plan = 계획 검토
step_trying_tests = 계획의 테스트 실행
step_comparing_plan = 같은 파일을 바꾸는 다른 작업 확인
step_revising_plan = 계획 수정
step_implementing = 구현
step_repairing = 코드 수정
step_checking = 검사 실행
step_stuck = 수정 방향 결정
step_pushing = 푸시
step_syncing = 브랜치 동기화
step_opening_pull = PR 생성
step_updating_pull = PR 업데이트
step_following = PR 상태 확인
step_closing_issue = 이슈 종료

## Starting.

delivery_offer = 구현 시작
delivery_offer_rest = 나머지 구현
delivery_no_approvers = { $repo } 저장소에 승인자가 없어 구현을 시작할 수 없습니다. Tollgate 설정의 해당 저장소 항목에 `approvers`를 추가해 주세요.
delivery_needs_parent = 이슈 없는 작업이나 여러 이슈를 묶은 구현은 상위 워크플로만 시작할 수 있습니다.
delivery_issue_closed = #{ $number } 이슈가 닫혀 있습니다. 이슈를 다시 연 뒤 다시 시도해 주세요.
delivery_issue_too_long = #{ $number } 이슈가 최대 길이인 { $limit }자를 넘습니다. 내용을 줄인 뒤 다시 시도해 주세요.
agent_unknown = { $name } 에이전트는 없습니다. 사용할 수 있는 에이전트: { $known }.
agent_missing_at_terminal = 에이전트를 선택하지 않았습니다. 설치된 에이전트가 없다면 Claude Code나 Codex를 설치하고, --agent 옵션으로 다음 중 하나를 지정해 주세요: { $known }.
agent_missing = { $repo } 저장소에서 쓸 에이전트가 정해지지 않았습니다. Tollgate가 있는 서버에 Claude Code나 Codex를 설치하고 설정에 [agents.default]를 추가하거나, 저장소의 `agent`를 다음 중 하나로 지정해 주세요: { $known }.

## The plan's card and its form.

plan_title = 이 계획대로 구현할까요?
plan_heading = 계획
plan_feedback = 의견 남기기
plan_back = 계획으로 돌아가기
plan_branch = { $base }에서 분기한 { $branch } 브랜치에서 작업합니다.
plan_branch_taken = { $branch } 브랜치가 이미 있습니다. 이전 작업에서 만든 것일 수 있습니다. 그 브랜치에 PR이 있다면, 이 계획을 승인할 때 PR이 하나 더 만들어집니다.
plan_takes_over = Tollgate를 복원하기 전에 만든 이 이슈의 PR이 아직 열려 있습니다: { $pull }. 이번 작업은 그 PR에 추가됩니다. 처음부터 다시 하려면 그 PR을 닫고 구현을 새로 시작해 주세요.
plan_from_triage = 자동 분류 결과, 다음 이슈에 코드 변경이 필요합니다: { $issues }.
plan_lists_no_files = 계획의 “변경할 파일” 항목에 파일 목록이 없어, 결과의 위험도가 높음으로 표시됩니다.
plan_missing = 에이전트가 .workspace/plan.md에 계획을 작성하지 않았습니다.
plan_too_long = 에이전트의 계획이 최대 길이인 { $limit }자를 넘습니다.
plan_not_changed = 에이전트가 계획을 바꾸지 않았습니다.
plan_not_changed_after_all = 에이전트는 계획을 바꿨다고 했지만 실제로는 바뀌지 않았습니다.
plan_feedback_title = 계획에 대한 의견
plan_feedback_send = 보내기
plan_feedback_label = 질문 또는 바꿀 내용
plan_feedback_hint = 예: 기존 플래그는 그대로 두고, 그에 대한 테스트를 추가해 주세요.
plan_feedback_missing = 질문이나 바꿀 내용을 적어 주세요.
plan_in_advance = 수정되면 바로 승인
plan_in_advance_hint = 선택하면 다시 묻지 않고 수정된 계획대로 구현합니다.

## What an agent has done and said.

agent_says = 에이전트의 답변:
agent_last_words = 에이전트의 마지막 메시지: { $words }
agent_said_nothing = 에이전트가 아무 메시지도 남기지 않았습니다.
agent_changed_nothing = 기준 브랜치와 비교해 에이전트가 바꾼 내용이 없습니다.
agent_pull_not_allowed = 에이전트가 PR을 직접 열었다고 알려 왔지만, 허용되지 않아 무시합니다.
agent_pull_ignored = 에이전트가 알려 준 PR은 무시합니다. { $cause }
agent_pull_is_another = 이 작업의 브랜치에서 기준 브랜치로 올린 PR이 아니거나, 이미 닫힌 PR입니다.
agent_pull_opened = 에이전트가 PR을 직접 열었습니다: { $pull }.
delivery_work_redone = 에이전트가 그 작업을 다시 합니다.

## Checks and risks.

check_passes = { $command } 검사를 통과했습니다.
check_fails = { $command } 검사에 실패했습니다.
check_fails_on_base = { $command } 검사에 실패했습니다. 기준 브랜치에서도 실패합니다.
risk_files = 변경된 파일이 { $count }개로, 기준({ $limit }개)을 넘습니다.
risk_lines = 변경된 코드가 { $count }줄로, 기준({ $limit }줄)을 넘습니다.
risk_binary = 텍스트가 아닌 파일이 변경되었습니다: { $paths }.
risk_sensitive = 민감한 경로의 파일이 변경되었습니다: { $paths }.
risk_unplanned = 계획에 없는 파일이 변경되었습니다: { $paths }.
risk_check_config = 검사 설정 파일이 변경되었습니다: { $paths }.
risk_left_out = 에이전트가 바꾼 파일 중 일부가 빠졌습니다: { $paths }.
risk_no_checks = 설정된 검사가 없습니다.
risk_checks_not_run = 계획에 없는 검사 설정 파일이 바뀌어 검사를 실행하지 않았습니다.
risk_agent_reports = 에이전트가 테스트 실패를 보고했습니다: { $reason }
paths_and_more = { $paths } 외 { $more }개
unpushable_secret = 변경 내용에 Tollgate의 시크릿인 { $name } 값이 들어 있습니다.
unpushable_ci = 변경 내용에 CI 정의 파일이 포함되어 있습니다: { $paths }.
unpushable_undo = 이런 변경은 푸시하지 않으므로 해당 부분을 되돌려야 합니다.
repair_starts = 자동 수정을 시작합니다({ $number }/{ $rounds }회).

## The card for a commit that is not pushed as it is, and its form.

stuck_checks = 검사가 계속 실패합니다
stuck_unpushable = 푸시할 수 없는 변경입니다
stuck_riskier = 이번 수정으로 위험 요소가 늘어납니다
stuck_repairs = 지금까지 자동 수정을 { $count }회 했습니다.
stuck_not_pushed = 이번 수정은 아직 푸시하지 않았습니다.
stuck_open_draft = 초안 PR로 열기
stuck_push_anyway = 그래도 푸시
stuck_form_title = 수정 다시 시도
stuck_instructions = 에이전트에게 전달할 지시 사항
stuck_instructions_hint = 예: 테스트는 맞습니다. 반올림 로직을 고쳐 주세요.

## The pull request's text.

receipt_heading = Tollgate 작업 내역
receipt_imitation = 에이전트가 직접 쓴 메모
receipt_approved = 계획: 버전 { $revision }, { $name } 님이 { $place } 승인(sha256 { $digest })
receipt_approved_in_advance = 계획: 버전 { $revision }, { $name } 님이 { $place } 미리 승인(sha256 { $digest })
receipt_allowed = 계획: 사람이 아니라 저장소의 자동 분류 정책이 이 시도를 허용함(sha256 { $digest })
receipt_issues = 대상 이슈: { $issues }
receipt_unchecked = 검사: { $commit } 커밋에서 실행하지 않음
receipt_checks =
    { $commit } 커밋의 검사 결과:
    { $results }
receipt_low_risk = 위험도: 낮음
receipt_cost = 지금까지의 비용: { $cost }
receipt_taken_over = 이전 작업이 만든 PR을 이 작업이 이어받음
receipt_opened_by_agent = `unsafe_opens_own_pr` 설정에 따라 에이전트가 이 PR을 직접 생성함
unmet_all = 완료 조건을 충족했다는 보고가 없습니다.
unmet_some = 아직 충족하지 못한 조건:
unmet_checks = 검사 통과
unmet_left_out = 빠진 파일을 직접 추가

## Notices about the pull request.

pull_ready = { $pull } 리뷰 준비가 끝났습니다.
pull_draft = { $pull } 초안을 열었습니다.
pull_cannot_be_draft = PR을 열었습니다: { $pull }. 초안으로 열어야 하지만 이 저장소는 초안 PR을 지원하지 않습니다.
pull_opened_before_cancel = 취소하기 전에 PR이 이미 만들어졌습니다: { $pull }. 필요 없으면 닫아 주세요.
pull_not_opened = PR을 만들지 않았습니다.
pull_updated = { $pull } 업데이트를 마쳤습니다.
pull_low_risk = 위험도는 낮습니다.
pull_high_risk = 다음 이유로 위험도가 높습니다.
pull_no_longer_closes = 이번 수정에서는 #{ $number } 이슈의 완료 조건을 모두 충족했다는 보고가 없습니다. 이슈를 열어 두려면 PR 본문의 “Closes”를 “Refs”로 바꿔 주세요.
pull_lacks_receipt = PR에 작업 내역을 남기지 못했습니다. { $cause }
pull_merged = { $pull } 병합이 완료되었습니다.
pull_closed = { $pull } 작업이 병합되지 않고 닫혔습니다.

## Further rounds.

request_by = { $name } 님이 수정을 요청했습니다.
request_too_long = 최대 길이인 { $limit }자를 넘어 반영하지 않습니다.
round_starts = 같은 브랜치에서 수정을 시작합니다.
round_changed_nothing = 이번 수정에서 에이전트가 바꾼 내용이 없습니다.
round_conflict = 누군가 이번 수정과 충돌하는 커밋을 푸시했습니다. 그 커밋은 그대로 두고, 그 위에서 다시 작업합니다. 반영하지 못한 작업은 데이터 폴더의 work/saved에 있습니다.
round_perhaps_lost = Tollgate가 백업에서 복원되어 이미 반영했을 수도 있으므로 수정을 시작하지 않습니다. 아직 반영되지 않았다면 다시 요청해 주세요.
rounds_used_up =
    { $limit ->
        [0] 자동 수정이 꺼져 있습니다.
       *[other] 자동 수정이 연속 { $limit }회에 도달해 멈췄습니다.
    }
rounds_remedy_reply = 승인자가 이 스레드에서 Tollgate를 멘션하면 다시 수정합니다.
rounds_remedy_amend = 승인자가 이 스레드에서 `@tollgate amend` 뒤에 바꿀 내용을 적으면 다시 수정합니다.
rounds_remedy_config = 계속 자동으로 수정하려면 설정의 [delivery]에서 `follow_up_rounds` 값을 늘려 주세요.

## A fix that several issues share.

group_full = 같은 원인의 이슈 { $limit }개를 이미 함께 수정하고 있어 더 추가할 수 없습니다.
group_left_too_late = 함께 수정하던 이슈 하나가 중단되었지만, 이미 PR에 포함되어 뺄 수 없습니다.

## The end.

delivery_issue_stays_open = #{ $number } 이슈는 완료 조건을 모두 충족했다는 보고가 없어 열어 둡니다.
delivery_close_by_hand = #{ $number } 이슈를 직접 닫아 주세요. { $cause }
worktree_saved = 푸시하지 않은 작업은 { $path }에 저장했습니다.
worktree_stays = 작업 폴더를 삭제하지 못했습니다. { $cause } 푸시하지 않은 작업을 포함한 파일은 데이터 폴더의 work/runs/{ $id }에 남아 있습니다.
delivery_outcome_merged = PR #{ $number } 병합 완료
delivery_outcome_closed = PR #{ $number } 병합 없이 닫힘
delivery_outcome_gave_up = 작업을 중단했습니다. { $problem }
left_pull = PR은 열린 채로 남으며, 더 이상 상태를 확인하지 않습니다: { $pull }.
left_branch_perhaps = { $branch } 브랜치가 이미 푸시되었을 수 있습니다.
left_branch = { $branch } 브랜치는 이미 푸시되어 그대로 남습니다.
## The plan's headings. The agent is told to use them, and those of every language are understood.

plan_summary = 요약
plan_files = 변경할 파일
plan_order = 작업 순서
plan_criteria = 완료 조건
plan_tests = 테스트
plan_behaviour = 동작 변경
plan_risks = 위험 요소
plan_out_of_scope = 범위 밖
# The set-up.

step_setting_up = 의존성 설치
setup_title = 설치 명령이 실패합니다
setup_fails = 기준 브랜치에서 { $command } 명령이 실패합니다.
setup_nothing_spent = 아직 에이전트를 실행하지 않아 이 작업에서 비용은 발생하지 않았습니다. 설정을 바꿨다면 Tollgate를 다시 시작해야 적용됩니다.
setup_recheck = 다시 설치
setup_plan_anyway = 설치 없이 계획하기
setup_cure_program = { $name } 프로그램이 없습니다. 샌드박스가 실행되는 서버에서 Tollgate의 `PATH`에 있는 폴더에 설치해 주세요.
setup_cure_hosts = { $hosts }에 연결하지 못했습니다. 필요한 호스트라면 `[repos.sandbox]`의 `hosts`에 추가해 주세요.
setup_cure_scripts = 소스에서 빌드해야 하는 패키지가 있는 것 같습니다. 허용하려면 `[repos.sandbox]`에 `install_scripts = true`를 설정해 주세요.
setup_cure_lock_file = 잠금 파일이 매니페스트와 맞지 않습니다. 잠금 파일을 갱신해서 기준 브랜치에 푸시해 주세요.
setup_cure_version = 이 저장소에는 다른 버전의 툴체인이 필요합니다. 샌드박스가 실행되는 서버에 그 버전을 설치하고 Tollgate의 `PATH` 맨 앞에 넣어 주세요.
setup_cure_time = 시간이 더 필요하면 `[delivery]`의 `check_timeout`을 늘려 주세요.
setup_cure_unknown = 기준 브랜치에서 원인을 고치거나 `[[repos]]`의 `setup`에 다른 명령을 지정해 주세요. `tollgate doctor --checks`로 미리 실행해 볼 수 있습니다.
stuck_recheck = 검사만 다시 실행
plan_detected = Tollgate가 기준 브랜치에서 다음 명령을 찾았습니다. 계획을 승인하면 이 명령도 함께 승인됩니다. 다른 명령을 쓰려면 설정에 `setup`과 `checks`를 지정해 주세요.
plan_detected_setup = 설치:
plan_detected_checks = 검사:
plan_no_commands = 기준 브랜치에서 검사 명령을 찾지 못해 PR은 초안으로 열립니다. 검사를 실행하려면 설정에 `checks`를 지정해 주세요.

## The agent's questions, and what people write to it.

step_question = 에이전트의 질문
question_title = 에이전트의 질문
question_remark = 승인자가 이 스레드에 남기는 다음 답글이 답변으로 전달됩니다.
question_answer = 답변하기
question_form_title = 에이전트에게 답변
question_answer_label = 답변
question_answer_hint = 예: "내림으로 하고 나머지는 남겨 주세요."
question_answer_missing = 답변을 입력해 주세요.
choice_replan = 계획부터 다시
plan_still_waits = 계획은 그대로이며, 위의 계획 카드에서 다시 결정할 수 있습니다.
group_has_question = 에이전트의 질문을 이슈에 남겼습니다.
receipt_messages = 계획 승인 후 에이전트에게 전달된 메시지({ $count }개):

## How an open pull request stands.

pull_ci_running = CI 실행 중
pull_ci_passed = CI 통과
pull_ci_failed = CI 실패
pull_review_awaited = 리뷰 전
pull_review_approved = 리뷰 승인됨
pull_review_changes = 변경 요청됨
waiting_for_merge = PR의 병합을 기다리고 있습니다.
step_on_messages = 새 메시지 반영

## The issue changes while the work goes on.

step_issue_changed = 변경된 이슈 확인
issue_heading = 이슈
issue_edited_title = 이슈가 수정되었습니다
issue_closed_title = 이슈가 닫혔습니다
issue_was_edited = 계획을 작성한 뒤에 이슈 { $issue }의 내용이 수정되었습니다.
issue_was_closed = 이슈 { $issue }의 상태가 닫힘으로 바뀌었습니다. 이 작업이 더 이상 필요하지 않을 수 있습니다.
issue_edited_remark = 계속하면 에이전트는 수정 전 내용으로 작업하며, PR은 이슈를 닫지 않습니다.
issue_go_on = 그래도 계속
issue_edited_before_plan = 이슈 { $issue }의 내용이 수정되었습니다. 계획은 새 내용에 맞춰 작성합니다.
issue_edited_in_group = 트리아지 판정 뒤에 이슈 { $issue }의 내용이 수정되었습니다. 작업은 수정 전 내용에 대한 것이므로 PR은 이슈를 닫지 않습니다.
issue_edited_stays_open = 이슈 #{ $number }의 내용이 작업 뒤에 수정되어 이슈를 열어 둡니다.
issue_has_new_comments = 이슈에 { $names } 님의 새 댓글이 있습니다. 에이전트에게도 전달합니다.
unmet_edited_issue = 이슈가 수정된 뒤에 요구하는 내용
look_edited_issue = 계획을 작성한 뒤에 이슈가 수정되었습니다. 이 변경은 수정 전 내용에 대한 것입니다.
unread_heading = 이슈의 다음 내용은 에이전트에게 전달되지 않습니다:
unread_more = 그 외 { $more }건.
unread_outsiders = 쓰기 권한이 없는 사람의 댓글 { $count }개.

## The base moves.

step_taking_base = 기준 브랜치 가져오기
base_conflicts = 다음 파일에서 기준 브랜치와 충돌합니다: { $paths }. 에이전트가 충돌을 해결합니다.
conflicts_remain = 다음 파일에서 기준 브랜치와의 충돌이 해결되지 않았습니다: { $paths }.
stuck_conflicts = 충돌이 해결되지 않았습니다
pull_has_conflict = 기준 브랜치와 충돌

## Answers to reviewers.

step_reading_review = 리뷰 읽기
step_replying = 리뷰 답변
reply_pushed = 이번 라운드에서 푸시한 커밋: { $commit }
reply_nothing_pushed = 이번 라운드에서는 변경 사항을 푸시하지 않았습니다.
reply_no_words = 에이전트가 이 내용을 읽었지만 답변은 남기지 않았습니다.
reply_not_posted = { $pull }에 다음 답변을 올리지 못했습니다. { $cause }
rounds_remedy_on_pull = 멤버가 여기에서 Tollgate를 멘션하면 한 번 더 수정합니다.
receipt_new_description = 현재 변경 사항에 대한 에이전트의 설명

## A change that has come too late for its pull request.

delivery_offer_late = 새 PR로 구현
missed_by_merging = 마지막으로 요청된 변경이 들어가기 전에 { $pull }의 병합이 끝났습니다. 그 변경은 반영되지 않았습니다.
missed_by_closing = 요청된 변경이 남아 있는 상태에서 { $pull }의 상태가 닫힘으로 바뀌었습니다. 그 변경은 진행하지 않습니다.
missed_offer_in_chat = 이 실행의 상태 카드에 있는 버튼을 누르면 새 PR로 구현합니다.
missed_offer_on_issue = 새 PR로 구현하려면 `/tollgate deliver_late` 댓글을 남기세요.
missed_on_pull = 마지막으로 요청된 변경이 들어가기 전에 이 PR이 병합되어, 그 변경은 반영되지 않았습니다. 승인자가 새 PR로 구현하도록 요청할 수 있습니다.
missed_remark = 에이전트가 { $names }님의 마지막 의견을 읽기 전에 { $pull }의 병합이 끝났습니다. 그 의견이 변경을 요청한 것이라면 그 변경은 반영되지 않았습니다.
issue_closes_by_hand = { $pull }에 수정된 이슈를 닫는다는 문구가 남아 있습니다. `Closes`를 `Refs`로 바꿔 주세요. { $cause }
issue_edited_and_closed = 이슈 { $issue }의 내용이 작업 뒤에 수정되었지만 병합과 함께 닫힙니다. 새 내용에 할 일이 더 있다면 이슈를 다시 열어 주세요.
