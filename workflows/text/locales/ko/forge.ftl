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

# A pull request's CI and its reviewers.

forge_remarked = { $name } 님이 PR에 의견을 남겼습니다.
forge_conflict = PR이 기준 브랜치와 충돌합니다.
forge_ci_ignored = CI 실패: { $checks }. `ignore_checks`에 있는 검사이므로 수정을 시작하지 않습니다.
forge_ci_on_base = CI 실패: { $checks }. 기준 브랜치에서도 실패하므로, 기준 브랜치가 고쳐질 때까지 수정을 시작하지 않습니다.
forge_ci_runner = CI 실패: { $checks }. 변경 사항이 아니라 CI 러너의 문제이므로 수정을 시작하지 않습니다. 다시 실행하세요.
forge_ci_quota = CI 실패: { $checks }. CI 사용 한도가 소진되었거나 요금이 미납되어 수정을 시작하지 않습니다. 해결한 뒤 다시 실행하세요.
forge_ci_not_started = CI를 시작하지 못했습니다: { $checks }. Tollgate는 CI 설정 파일을 바꾸지 않으므로 수정을 시작하지 않습니다.
forge_ci_cancelled = CI가 취소되었습니다: { $checks }. 수정을 시작하지 않습니다. 다시 실행하세요.
forge_react = 반응 추가
forge_reply = 리뷰 답글 작성
forge_edit_comment = 댓글 수정
forge_find_account = 계정 조회
forge_send_picture = 이미지 다운로드

# The parts of an issue that an agent does not get.

unread_picture = 이미지 { $address }.
unread_other_host = 저장소 호스팅 서비스에 있는 파일이 아니어서 가져오지 않습니다.
unread_download = 다운로드하지 못했습니다. { $cause }
unread_too_many_pictures = 이미지 { $address }. 이미지는 { $limit }개까지만 전달합니다.
unread_file = 첨부 파일 { $address }.
unread_other_repo = { $name }. 다른 저장소의 이슈입니다.
unread_no_issue = #{ $number }. Tollgate가 전달할 수 있는 이슈가 아닙니다.
unread_outsiders_issue = #{ $number }. 작성자에게 쓰기 권한이 없습니다.
unread_too_many_references = #{ $number }. 다른 이슈는 { $limit }개까지만 읽습니다.
unread_long_reference = #{ $number }의 { $limit }자 이후 부분.
unread_long_comment = { $name } 님 댓글의 { $limit }자 이후 부분.
unread_old_comment = { $name } 님의 댓글({ $time }). 이후의 댓글만으로 분량이 찼습니다.

# An issue's comments as a chat.

issue_chat_commands = 승인자는 다음과 같이 댓글을 달 수 있습니다:
issue_chat_text = 내용
issue_chat_edited_command = 수정된 댓글은 처리하지 않습니다. 댓글을 새로 작성하세요.
issue_chat_edited_card = 해당 질문이 담긴 Tollgate의 댓글이 수정되었거나 삭제되어 이 결정은 반영하지 않았습니다. 질문을 다시 올렸으니 읽어 보고 다시 결정하세요.
issue_chat_void = 누군가 이 댓글을 수정하여 더 이상 유효하지 않습니다. Tollgate가 아래에 다시 올렸습니다.
issue_chat_name_revision = 승인할 때는 읽은 버전을 함께 적으세요: { $wanted }
issue_chat_other_revision = 결정을 기다리는 버전은 { $current }입니다. 아무것도 승인하지 않았습니다. 해당 버전을 읽은 뒤 다음과 같이 댓글을 남기세요: { $wanted }
issue_chat_too_early = 질문보다 먼저 작성된 댓글이어서 반영하지 않았습니다. 질문을 읽고 다시 댓글을 남기세요.
issue_chat_nothing_waits = 지금은 결정을 기다리는 것이 없습니다.
issue_chat_no_such_action = 지금은 선택할 수 없는 항목입니다. 선택할 수 있는 항목: { $all }
issue_chat_no_run = Tollgate가 이 이슈를 작업하고 있지 않습니다. 시작하려면 다음과 같이 댓글을 남기세요: { $command }
issue_chat_has_run = Tollgate가 이미 이 이슈를 작업하고 있습니다.
issue_chat_decided_elsewhere = Tollgate가 이 이슈를 작업하고 있지만, 그 작업은 여기가 아니라 시작한 곳에서 결정합니다.
issue_chat_set_aside = Tollgate가 이 작업의 기록을 읽지 못합니다. 원인은 Tollgate 운영자가 로그에서 확인할 수 있습니다.
forge_command_on_pull = { $name }님이 PR에 { $command } 명령을 남겼지만, PR에서는 동작하지 않습니다. 이 실행에 대한 결정은 여기에서 내려 주세요.
