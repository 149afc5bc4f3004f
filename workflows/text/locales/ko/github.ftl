# GitHub. First come the requests, which complete "GitHub refused to …".

github_ask_account = 인증 계정 조회
github_list_installations = App 설치 목록 조회
github_show_app_account = App 계정 조회
github_find_installation = { $repo }의 App 설치 정보 조회
github_issue_token = App 토큰 발급
github_issue_token_for = { $repo }용 App 토큰 발급
github_act_as_app = App 인증
github_show_repo = 저장소 정보 조회
github_ask_access = 쓰기 권한 조회
github_read_readme = README 조회
github_read_issue = 이슈 조회
github_list_types = 이슈 유형 목록 조회
github_read_labels = 라벨 조회
github_add_labels = 라벨 추가
github_remove_label = 라벨 제거
github_open_pull = PR({ $branch } → { $base }) 생성
github_read_pull = PR 조회
github_list_pulls = PR 목록 조회
github_list_reviews = 리뷰 목록 조회
github_list_review_comments = 리뷰 댓글 목록 조회
github_list_checks = 검사 목록 조회
github_list_annotations = 검사 어노테이션 목록 조회
github_start_workflow = { $workflow } 실행
github_read_run = CI 실행 기록 조회
github_list_runs = { $workflow } 실행 목록 조회
github_list_artifacts = 아티팩트 목록 조회

# What to do about a refusal.

github_set_credential = GITHUB_TOKEN을 지정하거나 설정의 [github]에 App을 추가해 주세요.
github_renew = GITHUB_TOKEN을 갱신하거나 App의 ID와 키를 확인한 뒤 Tollgate를 재시작해 주세요.
github_check_access = 접근 권한과 `tollgate doctor`의 결과를 확인해 주세요.
github_check_name = 저장소 이름이 맞는지, Tollgate 계정이 볼 수 있는지 확인해 주세요.
github_turn_on_issues = 저장소 설정에서 이슈 기능을 켜 주세요.
github_give_permission = Tollgate에 { $permissions } 권한을 부여해 주세요.
github_either = { $first } 또는 { $second }
github_check_dispatch = `ref`와 `inputs`가 맞는지, 워크플로에 `on: workflow_dispatch`가 있는지 확인해 주세요.

# Failures.

github_app_not_installed = { $repo } 저장소에 GitHub App이 설치되어 있지 않습니다. App을 설치해 주세요.
github_app_installed_nowhere = GitHub App이 어디에도 설치되어 있지 않습니다. App을 설치해 주세요.
github_file_garbled = GitHub가 보낸 { $path } 파일이 손상되어 있습니다: { $error }
github_issue_or_pull = 이슈 또는 PR #{ $number }
github_is_pull = { $repo } 저장소의 #{ $number } 항목은 PR입니다. 이슈를 지정해 주세요.
github_issue_moved = { $repo } 저장소의 이슈(#{ $number })가 다른 곳으로 옮겨졌습니다. 옮겨진 이슈를 지정해 주세요: { $url }
github_other_pull = { $repo } 저장소의 { $branch } 브랜치에 이 작업에서 만들지 않은 PR이 열려 있습니다. 그 PR을 닫은 뒤 다시 시도해 주세요.
github_no_workflow = { $repo } 저장소 기본 브랜치의 .github/workflows에 { $workflow } 워크플로가 없습니다.
github_actions_forbidden = GitHub가 { $repo }의 { $workflow } 실행 요청을 거부했습니다(403). 저장소에서 Actions를 켜고 Tollgate에 Actions (write) 권한을 부여해 주세요.
github_statuses_forbidden = GitHub가 { $repo }의 커밋 상태 설정을 거부했습니다(403). Tollgate에 `Commit statuses` 쓰기 권한을 부여해 주세요. App이라면 설치 화면에서 권한 변경도 수락해 주세요.
github_too_old_to_start = { $workflow } 워크플로를 시작하지 못했습니다. 이 GitHub 서버는 버전이 낮아 어느 실행을 시작했는지 알려 주지 않습니다.
github_too_old_to_follow = { $repo } 저장소에서 { $workflow } 워크플로를 시작했지만, 이 GitHub 서버는 버전이 낮아 어느 실행인지 알려 주지 않으므로 결과를 기다릴 수 없습니다. Actions에서 직접 확인해 주세요. 다시 시도하면 한 번 더 실행됩니다.
github_no_run = { $repo } 저장소에 CI 실행 기록({ $id })이 없습니다. 삭제되었는지 확인해 주세요.
github_several_runs = 그 뒤로 { $git_ref }에서 { $workflow } 워크플로가 { $count }번 실행되어 어느 것인지 알 수 없습니다. { $repo } 저장소의 Actions에서 직접 확인해 주세요.
