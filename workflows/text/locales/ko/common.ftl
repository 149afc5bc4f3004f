# Units, and what is said about Markdown.

unit_seconds = { $count }초
unit_minutes = { $count }분
unit_hours = { $count }시간
unit_days = { $count }일
hazard_mention = 멘션
hazard_closing_keyword = 이슈를 닫는 키워드
hazard_quick_action = /close 같은 명령어
hazard_hidden = HTML 또는 숨겨진 주석
hazard_image = 이미지
hazards_disarmed = 동작하지 않도록 일반 텍스트로 바꾼 항목이 있습니다: { $found }.
changes_heading = **바뀐 내용**
changes_none = **바뀐 내용이 없습니다.**
changes_too_long = 바뀌었지만 너무 길어서 줄 단위로 비교할 수 없습니다.

## Words that several kinds of workflow use.

issue_number = 이슈 #{ $number }
pull_number = PR #{ $number }
over_character_limit = 최대 { $limit }자까지 쓸 수 있습니다.
labelled = { $label }: { $text }
choice_approve = 승인
choice_reject = 거절
choice_retry = 다시 시도
choice_cancel = 취소
choice_reopen = 다시 열기
step_cleaning_up = 정리
step_done = 완료
step_review = 리뷰
waiting_for_review = PR의 리뷰와 병합을 기다리고 있습니다.
local_time =
    { $date }({ $weekday ->
        [1] 월
        [2] 화
        [3] 수
        [4] 목
        [5] 금
        [6] 토
       *[7] 일
    }) { $time } { $zone }
## Times that people type.

time_bad_cron = `cron` 값을 읽을 수 없습니다: { $detail }
time_cron_never = `cron`에 맞는 날짜가 없어 한 번도 실행되지 않습니다.
time_no_zone = { $name } 시간대는 없습니다. "Asia/Seoul"처럼 적어 주세요.
time_not_local = { $time } 값은 2027-01-31T09:00 같은 현지 시각이 아닙니다.

## Where a decision was made, for readers on a forge.

this_thread = 이 스레드
place_thread = { $link }에서
place_terminal = 터미널에서

## A run of CI. `name` is a build or a workflow, and `link` is `ci_its_run`.

ci_its_run = 실행 기록
ci_failed =
    { $conclusion ->
        [failure] { $name } 실행이 실패했습니다: { $link }.
        [cancelled] { $name } 실행이 취소되었습니다: { $link }.
        [timed_out] { $name } 실행이 제한 시간을 넘었습니다: { $link }.
       *[other] { $name } 실행이 { $conclusion } 상태로 끝났습니다: { $link }.
    }
ci_job_failed = { $job } 작업이 실패했습니다.
ci_too_long = { $name } 실행이 제한 시간 안에 끝나지 않아 더 이상 확인하지 않습니다: { $link }.
ci_other_commit = { $name } 실행이 승인한 것과 다른 커밋에서 이루어져 결과를 사용하지 않습니다: { $link }.
## For prompts: the name of this language, in English.

language_name = Korean
## For a phrase that has to stand as a sentence, and for a workflow that has lost its thread.

sentence = { $text }.
needs_thread = 스레드 안에서만 실행할 수 있습니다.
