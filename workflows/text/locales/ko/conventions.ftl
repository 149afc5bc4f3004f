# The host's own subjects. They start in lower case and end in no full stop, as linters want.

commit_adds = { $files } 추가
commit_removes = { $files } 삭제
commit_updates = { $files } 수정
commit_more_files = { $names } 외 { $count }개 파일
commit_follow_up = PR 피드백 반영
commit_for_ci = 검사 통과를 위해 { $change }
commit_for_review = 리뷰를 반영해 { $change }
commit_for_more_issues = 추가된 이슈를 위해 { $change }

# An agent's proposals

proposal_title_refused = 에이전트가 제안한 PR 제목을 사용하지 않았습니다.
proposal_message_refused = 에이전트가 제안한 커밋 메시지를 사용하지 않았습니다.
proposal_not_one_line = 두 줄 이상입니다.
proposal_has_secret = Tollgate의 비밀 값이 들어 있습니다.
proposal_has_control_characters = 제어 문자나 보이지 않는 문자가 들어 있습니다.
proposal_too_long = { $limit }자를 넘습니다.
proposal_has_no_words = 내용이 없습니다.
proposal_skips_ci = CI를 건너뛰게 하는 표시가 있습니다.
proposal_has_trailer = { $example }처럼 에이전트가 쓸 수 없는 트레일러가 있습니다.
proposal_is_unfinished = 초안이나 임시 커밋이라는 표시가 있습니다.
proposal_closes_issue = 이슈를 닫는 문구가 있습니다.

# A repository's rules for commit messages

rule_conventional = 첫 줄은 { $form } 형식이어야 합니다. 다른 규칙이 요구하지 않으면 스코프는 생략할 수 있습니다.
rule_types = 타입은 { $types } 중 하나여야 합니다.
rule_scopes = 스코프는 { $scopes } 중 하나여야 합니다.
rule_needs_scope = 첫 줄에 스코프가 있어야 합니다.
rule_no_scope = 첫 줄에 스코프가 없어야 합니다.
rule_lower_case_scope = 스코프는 소문자여야 합니다.
rule_max_header = 첫 줄은 { $limit }자 이하여야 합니다.
rule_max_subject = 제목은 { $limit }자 이하여야 합니다.
rule_lower_case_start = 제목은 대문자로 시작할 수 없습니다.
rule_upper_case_start = 제목은 대문자로 시작해야 합니다.
rule_all_lower_case = 제목은 모두 소문자여야 합니다.
rule_no_full_stop = 첫 줄은 마침표로 끝날 수 없습니다.
rule_needs_body = 커밋 메시지에 본문이 있어야 합니다.
rule_max_body_line = 본문의 각 줄은 { $limit }자 이하여야 합니다.

# Signing

signing_key_unreadable = 서명 키 { $path } 파일을 읽을 수 없습니다({ $cause }). 설정의 `commits.signing_key`를 확인해 주세요.

# Labels and reviewers

step_requesting_review = 라벨과 리뷰어 지정
pull_needs_hand = PR은 열렸지만 일부 라벨이나 리뷰어를 지정하지 못했습니다. 직접 추가하고 설정의 `pulls`를 확인해 주세요.
pull_lacks_label = { $label } 라벨을 붙이지 못했습니다.
pull_lacks_reviewer = { $name }에게 리뷰를 요청하지 못했습니다.
forge_request_review = 리뷰 요청
forge_no_such_account = 그런 계정이 없습니다.
gitlab_reviewer_left_off = GitLab이 이 리뷰어를 지정하지 않았습니다. 프로젝트 접근 권한이 없을 수 있으며, GitLab 무료 플랜에서는 리뷰어를 한 명만 지정할 수 있습니다.
local_not_a_list = { $key } 값이 이름 목록이 아닙니다
signing_key_not_private = { $path }에 개인 키가 없습니다. `commits.signing_key`에 개인 키 파일을 지정해 주세요.
signing_needs_program = 커밋에 서명하려면 { $program } 프로그램이 필요한데 실행할 수 없습니다({ $cause }). Tollgate가 실행되는 서버에 설치해 주세요.
signing_failed = { $program } 프로그램이 { $path } 키로 서명하지 못했습니다({ $said }). `ssh-keygen -t ed25519`로 만든 키처럼 암호가 없는 키를 사용해 주세요.
