# What the assistant proposes, and builds.


## Titles and steps.

errand_build = { $targets } 빌드
errand_run = { $name } 실행
errand_run_with = { $name } 실행({ $inputs })
errand_issue = 이슈 초안 작성: { $title }
errand_change = 변경 계획 작성: { $title }
errand_question = “{ $title }” 작업을 진행할까요?
errand_schedule_question = “{ $title }” 작업을 예약할까요?
step_finding_ref = 브랜치 조회
step_approval = 승인
step_next_run = “{ $pattern }”, 다음 실행은 { $time }
step_only_run = { $time }에 실행
step_building = 빌드
step_under_way = 진행
step_starting_build = { $target } 빌드 시작

## What an approval is for. Waiting gates hold a hash of this text, so changing it asks them again.

shown_commit = 기준: { $name }의 { $commit } 커밋
shown_ref = 기준: 실행 시점의 { $name }
shown_default_branch = 기준: 실행 시점의 기본 브랜치
shown_build = 빌드 { $build }
shown_pipeline = 파이프라인: { $name }
shown_input = 입력 { $name }: { $value }
shown_long_input = 입력 { $name }:
shown_title = 제목: { $title }({ $kind })
shown_material = 에이전트에게 함께 전달할 자료: { $names }(sha256 { $digest })
shown_later_build = PR이 열리면 제안할 빌드: { $build }
shown_once = 실행 시점: { $time }에 한 번
shown_cron = 실행 시점: { $zone } 기준 { $pattern }, 삭제할 때까지 반복

## Remarks on the card.

errand_other_commit = PR을 열 때와 다른 커밋입니다.
errand_checked = 검사를 통과한 커밋입니다.
errand_unchecked = 검사를 실행하지 않았거나 일부를 통과하지 못한 커밋입니다.
errand_plan_comes_first = 계획까지 승인해야 코드 작성을 시작합니다.
errand_draft_comes_first = 초안까지 승인해야 이슈를 등록합니다.
errand_ref_moved = 지난 카드 이후 { $name }에 새 커밋이 생겼습니다.

## Notices and outcomes.

errand_no_approvers = { $repo } 저장소에 승인자가 없습니다. Tollgate 설정의 해당 저장소 항목에 `approvers`를 추가해 주세요.
errand_build_not_allowed = 설정이 바뀌어 이 { $target } 빌드는 더 이상 허용되지 않습니다. 다시 요청해 주세요.
errand_no_such_ref = { $repo } 저장소에 { $name } 브랜치나 태그가 없습니다. 이름이 맞는지, 푸시되었는지 확인해 주세요.
errand_no_coming_date = 앞으로는 조건에 맞는 날짜가 없습니다.
errand_scheduled = “{ $title }” 작업을 예약했습니다. 삭제하려면 { $command } 명령을 보내 주세요.
errand_due = 예약한 “{ $title }” 작업을 시작합니다.
errand_completed = “{ $title }” 작업을 마쳤습니다.
errand_stopped = “{ $title }” 작업이 중단되었습니다. { $problem }
errand_no_issue = 이슈를 등록하지 않았습니다.
errand_outcome_stopped = 중단되었습니다. { $problem }
errand_outcome_due = 예약한 시각이 되어 실행함
errand_outcome_done = 완료

## Builds. `name` is `build_name`.

build_name = { $target } 빌드
build_started = { $name }를 시작했습니다: { $link }.
build_not_started = { $name }를 시작하지 못했습니다. { $cause }
build_ref_moved = { $git_ref }에 새 커밋이 생겨 { $name }를 지금은 시작하지 않습니다.
build_look_for_run = 실행 기록 찾기
build_has_no_run = { $name }가 시작되지 않았습니다. 다시 요청해 주세요.
build_has_twin = { $name }를 같은 워크플로의 다른 빌드와 구분할 수 없습니다. 다음 실행일 수 있습니다: { $link }.
build_not_followed = { $name }의 진행 상황을 확인할 수 없습니다. { $cause }
build_ready = { $name }가 준비되었습니다: { $link }
build_has_no_link = { $name }에 성공했습니다: { $link }. { $problem }
build_artifacts_unlisted = 아티팩트 목록을 가져오지 못했으니 실행 기록에서 직접 확인해 주세요. { $cause }
build_artifact_missing = { $name } 아티팩트가 없습니다.
build_has_no_artifact = 아티팩트가 없고, 빌드 대상에 `install_url`도 설정되어 있지 않습니다.
build_install = { $target } 설치
build_has_no_code = QR 코드를 올리지 못했습니다. { $cause }
builds_go_on = 이미 시작한 빌드는 계속 진행되지만, 더 이상 상태를 확인하지 않습니다.
build_outcome = 빌드 { $all }개 중 { $built }개 성공
install_url_malformed = `install_url`에는 공백을 넣을 수 없고, 값은 { $example } 형식으로 적어야 합니다.
install_url_not_https = `install_url`은 https://로 시작해야 합니다.
install_url_fails = `install_url`에 오류가 있습니다: { $detail }. 사용할 수 있는 값은 run_id, run_number, commit, ref, target, inputs.NAME입니다.
shown_delivery = 이슈: #{ $number }
