# The assistant in a thread.


## Titles and steps.

thread_title = 스레드: { $title }
step_reading_thread = 스레드 확인
step_thinking = 답변 준비
step_answering = 답변 전송
step_listening = 멘션 대기
step_running_command = 명령 실행

## Help.

help_commands =
    저를 멘션하고 다음 명령 중 하나를 적어 주세요.

    - `status`: 이 스레드에서 진행 중이거나 대기 중인 작업 보기
    - `cancel`: 작성 중인 답변 중지, 없으면 이 스레드의 작업 취소
    - `changelog [저장소]`: 마지막 태그 이후 병합된 PR 보기
    - `build [대상…] [ref=브랜치] [입력=값]`: 빌드 제안받기
    - `review 번호`: PR 리뷰 제안받기
    - `amend 바꿀 내용`: 이 스레드에서 연 PR 수정하기
    - `schedules`, `schedules remove ID`: 이 채널의 예약 작업 보기, 삭제하기
help_free_text = 코드에 대한 질문이나 코드 변경, 이슈 작성, 파이프라인 실행, 예약을 편하게 말로 요청해도 됩니다. 승인자가 버튼을 누르기 전에는 아무것도 실행하지 않습니다.
help_repos = 이 대화에서 볼 수 있는 저장소: { $repos }.
help_repo_with_builds = { $repo }(빌드: { $targets })

## Mentions that are not answered now.

mention_no_model = Tollgate에 모델이 설정되어 있지 않아 정해진 명령만 이해합니다.
mention_no_repo = 이 대화에서 사용할 수 있는 저장소가 없습니다. Tollgate 설정에서 저장소의 `channels`에 이 채널의 ID를 추가해 주세요. DM에서 쓰려면 "dm"을 추가합니다.
mentions_waiting = 이 스레드에서 멘션 { $count }개가 답변을 기다리고 있습니다. 답변이 끝난 뒤 다시 물어봐 주세요.
mention_waits_for_budget = 이 스레드는 예산 한도에 도달해 일시 중지되어 지금은 답할 수 없습니다. 위의 카드를 확인해 주세요.
mention_waited_too_long = 너무 오래 대기해서 답변을 중단했습니다. 다시 물어보려면 저를 멘션해 주세요.

## Answers, and the remarks above them.

answer_empty = 모델이 답변하지 않았습니다. 다시 시도하려면 저를 멘션해 주세요.
answer_failed = 답변하지 못했습니다. { $cause } 다시 시도하려면 저를 멘션해 주세요.
answer_perhaps_unposted = 답변이 올라가지 않았을 수 있습니다. { $cause } 답변이 보이지 않으면 다시 물어봐 주세요.
answer_search_failed = 일부 검색에 실패했습니다. { $cause }
answer_cut_off = 답변이 모델의 토큰 한도에서 잘렸습니다.
answer_stopped_reading = 자료를 { $limit }차례 읽은 뒤 더 읽지 않고 답했습니다.
answer_more_remarks = 그 밖에 { $count }건이 더 있습니다.
unread = { $what } 내용을 읽지 못했습니다. { $cause }
unread_page = 페이지
unread_design = 디자인
unread_pages = Notion
thread_too_long = 스레드가 너무 길어 첫 메시지 다음의 메시지 { $count }개는 읽지 않았습니다.
file_unread = { $name } 파일은 읽지 않았습니다. { $why }
message_cut = { $name } 님의 긴 메시지나 파일은 일부만 읽었습니다.

## Commands.

command_failed = 명령을 실행하지 못했습니다. { $cause }
command_status = 이 스레드의 작업:
command_answering = 멘션 { $count }개에 답변하는 중
command_is_waiting = { $title } ({ $step } 대기 중)
command_has_failed = { $title } ({ $step } 중에 실패)
command_is_working = { $title } ({ $step } 중)
command_nothing_runs = 이 스레드에는 진행 중이거나 대기 중인 작업이 없습니다. 예약 작업은 `schedules`로 볼 수 있습니다.
command_cancelled = “{ $title }” 작업을 취소했습니다.
command_not_cancelled = “{ $title }” 작업은 취소되지 않았습니다. { $cause }
command_stopped_answering = 답변을 중단했습니다. 이 스레드의 다른 작업도 취소하려면 `cancel`을 한 번 더 보내 주세요.
command_schedules = 예약을 삭제하려면 `schedules remove ID`를 보내 주세요.
command_no_schedules = 이 채널에는 예약 작업이 없습니다.
command_no_such_schedule = 이 채널에 { $id } 예약 작업은 없습니다. 목록을 보려면 “schedules”를 보내 주세요.
command_nothing_to_amend = 이 스레드에서 진행 중인 코드 변경이 없습니다.
command_only_approver = 등록된 승인자만 요청할 수 있습니다.
command_add_repo = 명령 뒤에 `repo=저장소`를 덧붙여 주세요.
changelog_heading = { $place } 병합된 PR:
changelog_empty = { $place } 병합된 PR이 없습니다.
changelog_since_tag = { $repo }의 { $branch } 브랜치에 { $tag } 이후
changelog_without_tag = { $repo }의 { $branch } 브랜치(태그 없음)에 지금까지
changelog_cut = 최근 { $limit }개만 확인했습니다.

## Why something cannot be proposed. The model is shown these too, in English.

proposal_refused = 이 작업은 제안할 수 없습니다. { $cause }
proposal_needs_model = { $name } 파이프라인에는 모델이 필요합니다. Tollgate 설정의 [model]에 `name`을 지정해 주세요.
proposal_in_private = { $repo } 저장소의 승인자가 승인해야 하는데, DM은 승인자가 볼 수 없습니다. 채널에서 요청해 주세요.
repo_not_here = { $repo } 저장소는 이 채널에서 사용할 수 없습니다. 사용할 수 있는 저장소: { $all }.
repo_ambiguous = 어느 저장소인가요? 이 채널의 저장소: { $all }.
target_missing = 빌드 대상을 지정해 주세요.
target_unknown = “{ $name }” 빌드 대상은 없습니다.
target_bad_value = { $name }의 “{ $input }” 입력에는 다음 값만 쓸 수 있습니다: { $all }.
target_no_such_input = { $name }에는 “{ $input }” 입력이 없습니다.
targets_too_many = 카드 하나에는 빌드를 { $limit }개까지 담을 수 있습니다.
targets_none = { $repo } 저장소에 빌드 대상이 없습니다. Tollgate 설정의 [repos.builds]에서 지정할 수 있습니다.
targets_all = { $repo } 저장소의 빌드 대상: { $all }.
assistant_reads_thread = 스레드를 읽는 중…
assistant_reads = 코드와 연결된 자료를 읽는 중…
