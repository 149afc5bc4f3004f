# What every forge says. First come the requests, which complete "GitHub refused to …".

forge_in_repo = { $repo }의 { $doing }
forge_read = { $what } 조회
forge_list_files = 파일 목록 조회
forge_list_issues = 이슈 목록 조회
forge_create_issue = 이슈 생성
forge_close_issue = 이슈 닫기
forge_link_issues = 이슈 연결
forge_list_links = 연결된 이슈 목록 조회
forge_comment = { $item } 댓글 작성
forge_list_comments = { $item } 댓글 목록 조회
forge_list_events = 이슈 이력 조회
forge_list_changed_files = 변경된 파일 목록 조회
forge_list_statuses = 커밋 상태 목록 조회
forge_set_status = 커밋 상태 설정
forge_update_pull = { $item } 본문 수정
forge_list_jobs = CI 작업 목록 조회
forge_send_log = 로그 조회

# What is said about issues, pull requests and CI.

forge_pull = PR #{ $number }
forge_label = { $name } 라벨
forge_type = { $name } 유형
forge_ci_failed = CI가 실패했습니다: { $checks }.
forge_changes_requested = { $name } 님이 수정을 요청했습니다.
forge_review_cut = 리뷰가 길어서 앞의 { $limit }자만 읽습니다.

# Failures.

forge_no_such_item = { $repo } 저장소에서 찾을 수 없습니다: { $item }. 번호가 맞는지, Tollgate 계정이 볼 수 있는지 확인해 주세요.
forge_no_account = { $forge } 응답에 계정 정보가 없습니다.
forge_check_branches = 두 브랜치가 모두 있는지, 서로 차이가 있는지 확인해 주세요.
forge_file_too_large = { $path } 파일이 최대 크기인 { $megabytes } MB를 넘습니다.
forge_body_too_long = 새 작업 내역을 넣으면 PR #{ $number } 본문이 { $length }자가 되어 최대 길이인 { $limit }자를 넘습니다. 본문의 나머지 부분을 줄여 주세요.
forge_correct_files = 읽을 수 없는 파일을 고치거나 삭제한 뒤 다시 시도해 주세요.
forge_cannot_list_runs = 이 저장소에서는 Tollgate가 CI 실행 기록을 검색할 수 없습니다. 저장소에서 직접 찾아 주세요.
forge_no_triage = 이 저장소에는 계정 정보가 없어 이슈를 자동 분류할 수 없습니다.
forge_no_answer = 저장소 서비스가 제한 시간 안에 응답하지 않았습니다.
forge_index_closed = 이슈 색인이 닫혀 있습니다.
forge_index_not_created = { $folder } 경로에 이슈 색인을 만들 수 없습니다({ $reason }). 쓰기 가능한 폴더인지 확인해 주세요.
forge_index_failed = 이슈 색인에 오류가 발생했습니다({ $reason }). 색인은 캐시이므로 폴더를 삭제하면 다시 만들어집니다.
