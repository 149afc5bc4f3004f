# GitLab. First come the requests, which complete "GitLab refused to …".

gitlab_ask_account = 토큰 계정 조회
gitlab_describe_token = 토큰 정보 조회
gitlab_show_project = 프로젝트 정보 조회
gitlab_ask_members = 멤버 조회
gitlab_show_branch = { $name } 브랜치 조회
gitlab_read_commit = 커밋 조회
gitlab_list_labels = 라벨 목록 조회
gitlab_change_labels = { $item } 라벨 변경
gitlab_open_merge_request = MR({ $branch } → { $base }) 생성
gitlab_list_merge_requests = MR 목록 조회
gitlab_start_pipeline = 파이프라인 실행
gitlab_list_pipelines = 파이프라인 목록 조회
gitlab_read_pipeline = 파이프라인 조회

# What to do about a refusal.

gitlab_check_token = Tollgate의 토큰에는 `api` 스코프와 Developer 역할이 필요하고, 프로젝트가 보관 상태여서는 안 됩니다.
gitlab_check_path = 프로젝트의 전체 경로가 맞는지, Tollgate 계정이 볼 수 있는지 확인해 주세요.
gitlab_check_move = 프로젝트가 옮겨졌다면 설정에 새 경로를 적어 주세요.
gitlab_add_permission = 해당 권한도 있는 토큰을 새로 만들어 주세요. 필요한 권한은 docs/gitlab.md에 있습니다.
gitlab_check_pipeline = `ref`가 맞는지, 소스가 `api`일 때 실행되는 작업이 있는지, Tollgate의 역할로 그 브랜치에서 파이프라인을 실행하고 변수를 지정할 수 있는지 확인해 주세요. gitlab.com에서는 Settings > CI/CD > Variables에서 허용하기 전까지 어떤 역할도 변수를 지정할 수 없습니다.

# Failures.

gitlab_merge_request = MR !{ $number }
gitlab_issue_moved = { $repo } 프로젝트의 이슈(#{ $number })가 다른 프로젝트로 옮겨졌습니다. 옮겨진 이슈를 지정해 주세요.
gitlab_comma_in_label = GitLab 라벨에는 쉼표를 쓸 수 없는데 "{ $label }" 라벨에 쉼표가 있습니다. 다른 이름을 써 주세요.
gitlab_label_left_off = GitLab이 { $repo }의 { $item }에 { $label } 라벨을 붙이지 않았습니다. Tollgate에 Developer 역할을 부여해 주세요.
gitlab_needs_premium = 차단 관계는 GitLab Premium에서만 쓸 수 있어 두 이슈를 관련 이슈로만 연결했습니다.
gitlab_other_merge_request = { $repo } 프로젝트의 { $branch } 브랜치에 이 작업에서 만들지 않은 MR이 열려 있습니다. 그 MR을 닫은 뒤 다시 시도해 주세요.
gitlab_branch_not_shown = GitLab에 { $branch } 브랜치가 아직 보이지 않습니다.
gitlab_no_pipeline = { $repo } 프로젝트에 파이프라인({ $id })이 없습니다. 삭제되었는지 확인해 주세요.
gitlab_status_would_hide = { $repo } 프로젝트의 파이프라인({ $id })이 아무 작업도 실행하지 않아, 커밋 상태를 설정하면 GitLab이 그 상태를 파이프라인의 결과로 표시합니다. 그래서 커밋 상태를 설정하지 않았습니다.
