# Calls to Slack. The first three complete the messages in network.ftl.

slack_doing_method = { $method }
slack_doing_method_in = { $channel } 채널에 대한 { $method }
slack_doing_send = 메시지 전송
slack_other_server = Slack의 응답이 아닙니다. { $setting } 값을 확인해 주세요
slack_no_answer = Slack에서 응답이 없었습니다.
slack_no_message_id = 메시지가 어디에 올라갔는지 Slack에서 알려 주지 않았습니다.
slack_invite_bot = 해당 채널에 봇을 초대해 주세요: /invite @tollgate
slack_update_manifest = `tollgate init` 명령으로 만든 새 매니페스트를 앱에 적용해 주세요.
slack_unarchive = 채널의 보관을 해제해 주세요.
slack_add_scope = 앱에 { $scope } 권한을 추가하고 다시 설치해 주세요.
slack_check_token = { $variable } 값을 확인한 뒤 Tollgate를 재시작해 주세요.
slack_no_qr_code = 이 링크로는 QR 코드를 만들 수 없습니다: { $cause }. 링크를 직접 사용해 주세요.

# Socket Mode. A cause follows the colon, and has no full stop at its end.

slack_socket_none_open = 열려 있는 연결이 없습니다.
slack_socket_failed = Slack 소켓을 열지 못했습니다: { $cause }.
slack_socket_address_late = Slack에서 제한 시간 안에 소켓 주소를 받지 못했습니다. 네트워크를 확인해 주세요
slack_socket_no_address = Slack의 응답에 소켓 주소가 없습니다
slack_socket_too_many = 앱의 연결 수가 Slack의 한도인 10개에 도달했습니다. 같은 토큰을 쓰는 다른 프로그램을 중지해 주세요
slack_socket_hung_up = Slack에서 연결을 끊었습니다({ $reason }). 앱의 소켓 모드를 켜 주세요
slack_socket_refused = { $status } 응답을 받았습니다. 프록시와 방화벽에서 { $host }에 대한 WebSocket 연결을 허용해 주세요
slack_socket_ended = Slack의 첫 메시지를 받기 전에 연결이 끊겼습니다({ $detail }). 프록시와 방화벽에서 { $host }에 대한 WebSocket 연결을 허용해 주세요
slack_socket_silent = Slack의 첫 메시지가 오지 않았습니다. 프록시와 방화벽에서 { $host }에 대한 WebSocket 연결을 허용해 주세요

# What Slack adds around cards and forms.

slack_card_too_long = 메시지 하나에 담기에는 너무 깁니다. 전체 내용은 따로 올린 { $file } 파일에서 확인해 주세요.
slack_file_part = { $file } ({ $number }/{ $count })
slack_person_at_terminal = { $name }(터미널)
slack_unnamed_person = Slack 사용자
slack_form_close = 닫기
slack_form_repository = 저장소
slack_form_option = 추가 옵션
slack_form_part = { $label } (이어서 { $number })
slack_form_too_long = 내용이 너무 길어 Slack 양식에서 편집할 수 없습니다. 수정 요청으로 분량을 줄여 주세요.
slack_form_not_opened = 양식을 열지 못했습니다. { $cause } 다시 시도해 주세요.

# Ephemeral messages, which only one person sees.

slack_what_you_typed = 입력하신 내용:
slack_continued = 이어지는 내용입니다.
slack_too_fast = 1분에 최대 { $limit }번까지 요청할 수 있습니다. { $seconds }초 뒤에 다시 시도해 주세요.
slack_guest = Tollgate는 이 워크스페이스의 정식 멤버만 사용할 수 있으며, 게스트나 다른 워크스페이스의 사용자는 사용할 수 없습니다. 정식 멤버에게 요청해 주세요. Tollgate 운영자는 설정의 `allow_guests`로 이 제한을 바꿀 수 있습니다.
slack_membership_unchecked = 이 워크스페이스의 멤버인지 확인하지 못해 요청을 처리하지 않았습니다. 잠시 후 다시 시도해 주세요. { $cause }
slack_silent_for_an_hour = 한 시간 동안 Slack에서 확인 결과를 받지 못했습니다.
slack_groups_unchecked = 승인자 그룹에 속해 있는지 확인하지 못했습니다. { $cause }
slack_issue_has_run = 이 이슈에는 이미 { $link }이 있습니다. 먼저 끝내거나 취소해 주세요.
slack_link_to_run = 진행 중인 작업
slack_request_is_open = 이 채널에 이미 { $link }이 있습니다. 먼저 끝내거나 { $command } 명령으로 취소해 주세요.
slack_link_to_request = 진행 중인 요청
slack_only_shared = (글 없이 공유함)

# Answers to slash commands.

slack_request_cancelled = 요청을 취소했습니다.
slack_no_open_request = 이 채널에는 요청하신 작업 중 진행 중인 것이 없습니다.
slack_unknown_command = Tollgate에 { $command } 명령이 없습니다. 설정의 [slack.commands] 섹션을 확인해 주세요.
slack_no_repo_here = 이 채널에서 사용할 수 있는 저장소가 없습니다. Tollgate 설정에서 저장소의 `channels`에 "{ $channel }" 값을 추가해 주세요.
slack_picked_repo_not_open = 이 채널에서 사용할 수 없는 저장소입니다.
slack_name_an_issue = { $command } 123처럼 이슈 번호를 적어 주세요.
slack_name_the_repo = 다음 중 하나로 저장소도 함께 적어 주세요: { $choices }.
slack_pipelines_usage = 승인자는 “{ $command } 이름 입력=값” 형식으로 파이프라인을 실행할 수 있습니다:
slack_pipelines_more = 나머지 { $count }개는 `tollgate pipeline list` 명령으로 볼 수 있습니다.
slack_pipeline_not_here = { $name } 파이프라인은 이 채널의 저장소에서 사용할 수 없습니다.
slack_input_malformed = { $word } 부분이 “입력=값” 형식이 아닙니다. 공백이 있는 값은 따옴표로 감싸 주세요.
slack_input_open_quote = { $name }= 뒤의 따옴표가 닫히지 않았습니다.
slack_input_twice = { $name } 입력을 두 번 지정했습니다.

# Why a shared file was not read.

slack_file_external = Slack 외부에 저장된 파일입니다. 파일을 직접 올리거나 필요한 부분을 붙여 넣어 주세요.
slack_file_hidden = 삭제되었거나 Slack이 앱에 제공하지 않는 파일입니다. 다시 올려 주세요.
slack_file_other_type = 텍스트와 이미지만 읽을 수 있습니다. 내용을 붙여 넣거나 스크린샷을 공유해 주세요.
slack_file_not_utf8 = UTF-8 텍스트가 아닙니다. UTF-8로 저장해 주세요.
slack_file_too_large = 최대 크기인 { $limit }를 넘습니다. 필요한 부분만 공유해 주세요.
slack_file_too_many_texts = 텍스트 파일은 최근 { $count }개, 합계 { $megabytes } MB까지만 읽습니다. 필요한 파일이라면 다시 공유해 주세요.
slack_file_too_many_images = 이미지는 최근 { $count }개까지만 읽습니다. 필요한 이미지라면 다시 공유해 주세요.
slack_file_other_host = Slack의 파일 서버에 있는 파일이 아닙니다. Slack에 올려 주세요.
slack_file_on_grid = Tollgate가 토큰을 보내지 않는 Enterprise Grid 서버에 저장된 파일입니다. 필요한 부분을 붙여 넣어 주세요.
slack_file_refused = Slack에서 다운로드를 거부했습니다. 앱에 files:read 권한을 추가하고 다시 설치해 주세요.
slack_download_failed = 다운로드하지 못했습니다({ $cause }). 다시 공유해 주세요.
slack_download_too_slow = 시간이 너무 오래 걸렸습니다
slack_download_redirected = 리디렉션이 너무 많습니다

# The Home tab.

slack_home_waiting = 내 결정을 기다리는 작업
slack_home_nothing_waits = 결정을 기다리는 작업이 없습니다.
slack_home_more_waiting = 대기 중인 작업이 더 있습니다. 위 작업을 처리하면 이어서 표시됩니다.
slack_home_no_groups = 사용자 그룹을 읽지 못해, 내 그룹의 결정을 기다리는 작업은 표시되지 않습니다.
slack_home_recent = 내 최근 요청
slack_home_more_recent = 최근 { $count }건만 표시했습니다. 이전 요청이 더 있습니다.
slack_home_unavailable = 지금은 요청 목록을 불러올 수 없습니다. 원인은 Tollgate의 로그에서 확인할 수 있습니다.
slack_home_how_to_start =
    아직 요청한 내용이 없습니다. Tollgate가 있는 채널에서 다음 명령을 입력해 보세요.

    - { $feat }: 기능 요청
    - { $fix }: 버그 제보
    - { $refactor }: 리팩터링 제안
    - { $deliver }: 123번 이슈 구현 요청
slack_home_untitled = 제목 없음
slack_home_result = 결과
slack_home_is_running = 진행 중: { $step }
slack_home_is_waiting = 대기 중: { $step }
slack_home_has_failed = 실패: { $step }
slack_home_is_completed = 완료
slack_home_is_cancelled = 취소됨
slack_home_waited = 대기 시간 { $time }
slack_home_asked_by = 요청자: { $name }
slack_home_asked_ago = 요청 후 { $time } 경과
slack_home_under_a_minute = 1분 미만
slack_home_cost_unknown = 비용 알 수 없음
slack_home_cost_estimate = { $amount }(추정치)
slack_home_cost_partly_unknown = { $amount } + 알 수 없는 비용

# The app's manifest. Slack shows these while someone types a command.

slack_app_description = 요청을 승인된 이슈와 검증된 PR로 만들어 줍니다
slack_command_feat = 기능을 요청합니다
slack_command_feat_usage = [필요한 기능]
slack_command_fix = 버그를 제보합니다
slack_command_fix_usage = [문제가 되는 증상]
slack_command_refactor = 리팩터링을 제안합니다
slack_command_refactor_usage = [바꿀 내용]
slack_command_deliver = 이슈 구현을 요청합니다
slack_command_deliver_usage = 이슈 번호
slack_command_drop = 이 채널에서 진행 중인 내 요청을 취소합니다
slack_command_pipeline = 파이프라인을 실행하거나 목록을 봅니다
slack_command_pipeline_usage = [이름] [입력=값 ...]
slack_edit_not_passed_on = Tollgate에는 처음 작성한 메시지가 전달되었습니다. 수정한 내용을 전달하려면 새 메시지로 보내 주세요.
