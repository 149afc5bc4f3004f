# The built-in pipelines. Their files use these through the filter `message`.

about_hello = 계정이나 설정 없이 인사합니다
about_pr_review = PR을 위험, 구조, 스타일 관점에서 리뷰하고, 승인되면 게시합니다
about_cross_review = PR을 보안, 성능, 접근성 관점에서 리뷰하고, 승인되면 게시합니다
about_pr_triage = PR의 크기와 종류에 따라 레이블을 붙입니다
about_pre_merge_gate = 정해진 규칙으로 PR을 검사하고, 병합을 막는 문제를 댓글로 남깁니다
about_ticket_to_pr = 담당자가 지정되고 tollgate 레이블이 붙은 이슈나 직접 지정한 이슈를 구현합니다
about_external_pr_welcome = 외부 기여자의 PR에 감사 인사를 남기고 팀에 알립니다
about_release_notes = 최근 병합된 PR로 릴리스 노트를 작성합니다
about_dep_audit = 매주 의존성을 점검하고, 발견한 내용을 이슈 하나로 등록합니다
about_pr_digest = 평일마다 열려 있는 PR 목록을 게시합니다
about_index_code = 저장소 클론과 검색 색인을 갱신합니다
about_meeting_summary = 회의록에서 결정 사항과 할 일을 정리합니다
about_pr_merged_cleanup = 끝난 워크플로가 남긴 워크트리를 매일 삭제합니다
review_verdict =
    { $verdict ->
        [good] 문제 없음
        [minor] 사소한 지적 있음
       *[needs] 수정 필요
    }
review_severity =
    { $severity ->
        [high] 높음
        [medium] 보통
       *[low] 낮음
    }
review_risk = 위험
review_architecture = 구조
review_style = 스타일
review_security = 보안
review_performance = 성능
review_accessibility = 접근성
review_heading = 리뷰: { $verdict }
review_cross_heading = 교차 리뷰: { $verdict }
review_nothing_found = 발견된 문제가 없습니다.
review_of_commit = 이 리뷰는 모델이 { $commit } 커밋을 보고 작성했습니다.
review_of_part = 이 리뷰는 모델이 { $commit } 커밋의 변경 내용 일부만 보고 작성했습니다.
review_question = #{ $number } PR에 이 리뷰를 게시할까요?
review_outcome = #{ $number } 리뷰 완료: { $verdict }
audit_title = 의존성 점검에서 문제가 발견되었습니다
audit_report = 점검 도구가 문제를 보고했거나 점검을 끝내지 못했습니다:
audit_filed = 발견한 내용을 #{ $number } 이슈에 등록했습니다
audit_known = 문제가 발견되었으며, 관련 이슈가 아직 열려 있습니다
audit_clean = 발견된 문제가 없습니다
welcome_thanks = PR을 보내 주셔서 감사합니다! 관리자가 곧 확인하겠습니다.
welcome_notice = 외부 기여자 { $author } 님이 PR을 열었습니다: { $url }
index_refreshed = { $repo } 저장소를 { $branch } 브랜치의 { $commit } 커밋으로 갱신했습니다
minutes_decisions = 결정 사항
minutes_actions = 할 일
minutes_none = 없습니다.
minutes_outcome = 결정 사항 { $decisions }건, 할 일 { $actions }건
digest_heading = { $repo } 저장소의 열린 PR
digest_author = { $author } 님이 { $date }에 작성
digest_outcome = 열린 PR { $count }개
digest_draft = (초안)
cleanup_outcome = 워크트리 { $removed }개를 삭제했고, 그중 { $saved }개는 작업 내용을 저장했습니다
labels_outcome = #{ $number } PR에 레이블을 붙였습니다: size/{ $size }, { $kind }
merge_is_draft = 초안 상태입니다.
merge_no_description = 설명이 없습니다.
merge_too_many_files = 변경한 파일이 { $limit }개를 넘습니다.
merge_blocking_label = 병합을 막는 레이블이 붙어 있습니다.
merge_conflict_markers = 충돌 표시가 남은 파일이 있습니다.
merge_blocked_comment = { $commit } 커밋은 아직 병합할 수 없습니다:
merge_blocked = #{ $number } PR은 아직 병합할 수 없습니다
merge_clear = #{ $number } PR의 병합을 막는 문제가 없습니다
notes_heading = 릴리스 노트
notes_new = 새 기능
notes_fixed = 수정
notes_other = 기타
notes_outcome = PR { $count }개를 릴리스 노트에 반영했습니다
notes_empty = 해당 기간에 병합된 PR이 없습니다
ticket_merged = #{ $issue } 이슈의 #{ $number } PR이 병합되었습니다
ticket_closed = #{ $issue } 이슈의 #{ $number } PR이 닫혔습니다
review_without_surroundings = 주변 코드를 읽지 못해 모델은 diff만 확인했습니다.
