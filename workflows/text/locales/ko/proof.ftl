# Acceptance tests, the proof and the receipt.

## What goes back to the agent before a person sees its plan.

draft_lists_no_files = 계획에서 파일 목록을 읽을 수 없습니다. 변경할 파일 제목 아래에 각 파일의 전체 경로를 백틱으로 감싸 적으세요.
draft_criteria_unclear = 계획이 이슈의 다음 조건을 다루는지 알 수 없습니다: { $labels }. 각 조건 앞에 번호를 붙이고, 다루지 않는 조건에는 "다루지 않음"이라고 적으세요.
draft_names_no_tests = 어느 테스트가 어느 조건을 확인하는지 계획에 없습니다. 각 조건 뒤에 테스트 이름을 적으세요.
draft_edits_old_tests = { $paths }의 기존 테스트를 바꾸는데 계획에 동작 변경이 적혀 있지 않습니다. 바뀌어야 하는 기존 테스트를 적거나 원래대로 두세요.
draft_test_passes = { $tests }: 지금 코드에서도 통과하므로 아무것도 증명하지 못합니다. 작업이 끝나기 전에는 실패하는 테스트를 작성하세요.
draft_test_broken = { $tests }: 테스트 자체의 오류로 실패합니다({ $why }).
draft_test_not_run = { $tests }: 건너뛰었거나, 이 테스트를 실행하는 검사가 없습니다.
draft_test_not_found = { $tests } 테스트가 없습니다. 지금 작성하고, 테스트 러너가 쓰는 이름으로 적으세요.
draft_test_flaky = { $tests }: 같은 코드에서 실패하기도 하고 통과하기도 합니다.
broken_empty = 검증하는 내용이 없음
broken_syntax = 문법 오류
broken_missing = 코드에도 계획에도 없는 이름을 사용함: { $names }
tests_not_text = { $path } 파일은 { $limit } KB 이하의 텍스트 파일이 아니어서 테스트로 승인할 수 없습니다. 구현할 때 추가하세요.
tests_too_long = 테스트가 한도인 { $limit }자를 넘습니다. 조건을 확인하는 테스트만 남기고 나머지는 구현할 때 추가하세요.
tests_hide_characters = { $path } 파일에 승인자가 볼 수 없는 제어 문자가 있습니다. 이스케이프로 적으세요.
tests_hold_secret = { $path } 파일에 Tollgate의 시크릿 값이 들어 있습니다.

## The plan's card.

plan_criterion = { $criterion } → { $evidence }
plan_test_is = { $test } { $state }
plan_no_test = 테스트 없음
plan_not_covered = **이 계획에서 다루지 않음**
today_fails = **지금은 실패**
today_does_not_build = **지금은 실패**(아직 없는 코드가 필요함)
today_passes = 지금도 통과
today_broken = **테스트 자체에 오류가 있음**({ $why })
today_flaky = **결과가 불안정함**
today_not_run = **실행하는 검사가 없음**
today_not_found = **존재하지 않음**
today_unknown = 판단할 수 없음(실패한 검사에 이 테스트의 이름이 없음)
today_untried = 검사가 없어 실행하지 않음
plan_binds_tests = 테스트는 계획 끝에 있습니다. 승인에는 이 테스트도 포함되며, 에이전트는 이를 바꿀 수 없습니다.
plan_tests_together = 새 테스트 코드: { $state }.
plan_tests_prove_nothing = 지금 실패하는 테스트가 하나도 없습니다. 에이전트가 그런 테스트를 추가하지 않으면 PR은 초안으로 열립니다.
plan_edits_old_tests = 기존 테스트를 바꾸는 파일: { $paths }.
plan_has_no_tests = 이 계획에는 테스트가 없어, 조건 충족 여부는 에이전트의 보고로만 알 수 있습니다.
plan_has_old_tests = 이 계획에는 새 테스트가 없습니다.
plan_tests_refused = 에이전트가 작성한 테스트는 이 계획에 포함되지 않았습니다.
plan_docs_have_no_tests = 문서만 바꾸는 작업이므로 테스트가 없습니다.
plan_keeps_behaviour = 동작을 바꾸지 않는 작업이므로 테스트는 변경 전후 모두 통과해야 합니다.
plan_is_partial = 이 계획은 이슈의 일부만 다루므로 PR을 머지해도 이슈는 닫히지 않습니다.
plan_overlaps = 같은 파일을 바꾸는 다른 작업이 있습니다:
plan_overlap = { $work }: { $paths }
by_exit_status = 검사가 테스트별 결과를 주지 않아 종료 코드로 판단했습니다.

## While the agent works.

tests_restored = 에이전트가 승인된 테스트를 바꿔서 Tollgate가 되돌렸습니다: { $paths }.
dispute_title = 에이전트가 승인된 테스트에 이의를 제기했습니다
dispute_remark = 테스트가 틀렸다면 에이전트가 고친 뒤 계획을 다시 승인받습니다.
dispute_replan = 테스트 수정 요청
dispute_keep = 테스트 유지
flaky_check = { $command } 검사는 결과가 불안정합니다. 같은 커밋에서 실패했다가 통과했습니다.
flaky_tests = 같은 커밋에서 실패하기도 하고 통과하기도 한 불안정한 테스트: { $tests }.
check_fails_as_before = { $command } 검사는 베이스 브랜치에서도 실패하는 테스트에서만 실패합니다: { $tests }.
check_failing_tests = 실패한 테스트:

## Risks.

risk_new_tests_pass = 새 테스트가 변경 없이도 통과하므로 아무것도 증명하지 못합니다: { $paths }.
risk_old_tests_broken = 기존 테스트를 고치거나 건너뛰거나 지우지 않으면 실패하는데, 계획에 그런 내용이 없습니다: { $tests }.
risk_old_tests_not_run = 변경 후에는 실행되지 않는 기존 테스트가 있는데, 계획에 그런 내용이 없습니다: { $tests }.
risk_approved_tests = 승인된 테스트가 통과하지 않거나, 변경 없이도 통과하게 되었습니다: { $tests }.
risk_removed_in_repair = 자동 수정 과정에서 실패하던 테스트를 건너뛰거나 지웠습니다: { $tests }.
risk_disputed = 에이전트가 계획의 테스트에 이의를 제기했습니다: { $reason }
test_with_cases = { $test }(케이스 { $count }개)
tests_in_files = { $paths }의 { $tests }
unmet_proof = 테스트로 변경 내용을 입증

## The verdict. With its addition, it fits into a commit status of 140 characters.

verdict_proven = ✅ **입증됨.** 계획의 조건 { $count }개를 모두 테스트로 확인했습니다.
verdict_partly_proven = ☑️ **검사함.** 계획의 조건 { $count }개 중 { $proven }개를 테스트로 확인했습니다.
verdict_tested = ☑️ **검사함.** 테스트가 변경 전에는 실패하고 변경 후에는 통과합니다.
verdict_tests_need_it = ☑️ **검사함.** 테스트가 통과하며, 변경이 없으면 컴파일하거나 불러올 수 없습니다.
verdict_kept = ☑️ **검사함.** 테스트가 변경 전후 모두 통과합니다.
verdict_checked = ☑️ **검사함.** 검사에서 문제는 없었지만, 동작을 확인하는 테스트는 없습니다.
verdict_unchecked = ⚠️ **검사하지 않음.** 에이전트의 보고 외에는 근거가 없습니다.
verdict_refuted = ❌ **입증되지 않음.** 이 변경에 문제가 있다는 근거가 있습니다.
verdict_open = 남은 조건은 { $count }개입니다.

## The receipt.

receipt_risk_is_high = 위험도: 높음
receipt_look = { $risk }. 먼저 확인할 곳:
look_unnoticed = 되돌려도 실패하는 테스트가 없는 부분: { $places }.
look_unnoticed_nearby = 되돌려도 관련 테스트가 실패하지 않는 부분: { $places }.
look_announced = 계획에서 밝힌 대로 바뀐 기존 테스트: { $tests }.
look_only_tests = 바뀐 파일이 모두 테스트로 분류되었습니다. 코드인 파일이 있다면 `[repos.risk]`의 `tests`를 설정하세요.
look_unchanged = 계획에는 있지만 바뀌지 않은 파일: { $paths }.
receipt_criterion = 조건
receipt_evidence = 근거
receipt_more_criteria = 그 외 { $count }개
evidence_proven = ✅ 변경 전에는 실패, 변경 후에는 통과: { $tests }
evidence_needs_change = ✅ 변경 후에는 통과, 변경 전에는 실행할 수 없음: { $tests }
evidence_kept = ✅ 변경 전후 모두 통과: { $tests }
evidence_agents_word = 💬 충족(에이전트의 보고)
evidence_contradicted = ❌ 미충족: { $tests }
evidence_not_met = ❌ 미충족
evidence_not_planned = ➖ 이 계획에서 다루지 않음
evidence_delivered = PR { $number }번에서 완료
evidence_ticked = 이슈에 완료로 표시됨
new_tests_none = 추가된 테스트가 없습니다.
new_tests_fail = 변경이 없으면 실패하는 테스트: { $tests }.
new_tests_fail_checks = 변경 없이 테스트만 넣으면 검사가 실패합니다.
new_tests_do_not_build = 변경이 없으면 테스트를 컴파일하거나 불러올 수 없습니다. 테스트가 무엇을 검증하는지까지는 알 수 없습니다.
new_tests_pass = 테스트가 변경 전후 모두 통과합니다.
old_tests_pass = 기존 테스트는 원래 내용 그대로 변경 후에도 통과합니다.
hunks_noticed = 변경한 부분을 하나씩 되돌려 보니 { $count }곳 중 { $noticed }곳을 테스트가 잡아냈습니다.
hunks_untried = 시간이 부족해 되돌려 보지 못한 부분은 { $count }곳입니다.
receipt_repaired = 처음에 실패해서 에이전트에게 수정을 맡긴 항목: { $failures }.
receipt_plan = 계획
status_not_set = 커밋 상태를 설정하지 못했습니다. { $cause }
receipt_not_updated = { $pull } 본문의 작업 내역을 갱신하지 못했습니다. { $cause }
