# Alerts. `detail` is a diagnosis for the operator, in the words of Tollgate's log.

alert_not_ready = { $part } 상태에 문제가 있습니다. { $why }
alert_ready_again = { $part } 상태가 정상으로 돌아왔습니다.
alert_log_unreadable = 로그를 읽을 수 없습니다: { $detail }
alert_log_damaged = 로그가 손상되었습니다: { $detail }
alert_log_failed = 로그를 기록할 수 없어 Tollgate를 종료합니다. 디스크를 점검한 뒤 다시 시작해 주세요. 상세 내용: { $detail }
alert_writer_stopped = 로그 기록이 중단되었습니다. 디스크를 점검한 뒤 Tollgate를 다시 시작해 주세요.
alert_mirror_lost = 로그의 사본을 기록할 수 없어 사본 없이 계속 실행합니다. 상세 내용: { $detail }
alert_mirror_back = 로그의 사본을 다시 기록하고 있습니다.
alert_repaired = { $time }에 로그를 복구했습니다: { $detail }
alert_budget = 오늘 예산을 모두 사용했습니다. 00:00 UTC 이후 사용한 비용은 { $spent }입니다. 에이전트는 승인자가 “계속”을 누를 때까지 기다립니다. 한도를 늘리려면 [budget]의 `daily_usd` 또는 `daily_tokens` 값을 올려 주세요.
alert_sweep_failed = { $repo } 저장소에서 자동 분류할 이슈를 찾는 정기 조회가 실패해 이슈를 놓칠 수 있습니다. { $why }
alert_sweep_works = { $repo } 저장소에서 자동 분류할 이슈를 찾는 정기 조회가 다시 정상 동작합니다.
alert_intake_failed = { $repo } 저장소의 자동 분류 접수가 실패해 이슈를 놓칠 수 있습니다. { $why }
alert_intake_works = { $repo } 저장소의 자동 분류 접수가 다시 정상 동작합니다.
alert_cannot_go_on = “{ $title }” 워크플로를 계속할 수 없습니다: { $detail }
alert_threadless_failure = { $name } 님이 시작한 “{ $title }” 워크플로가 실패했지만({ $step }) 알릴 스레드가 없습니다. { $replay } 명령으로 원인을 확인한 뒤 `tollgate retry` 또는 `tollgate cancel`을 실행해 주세요.
alert_disk_low = { $folder } 폴더가 있는 디스크의 여유 공간이 { $free } MB뿐이어서 새 요청을 받지 않습니다. 유실된 데이터는 없습니다. { $wanted } MB를 확보해 주세요.
alert_disk_full = { $folder } 폴더가 있는 디스크의 여유 공간이 { $free } MB뿐이어서 모든 작업을 일시 중지했습니다. 유실된 데이터는 없습니다. { $wanted } MB를 확보해 주세요.
alert_token_expired = { $variable } 토큰이 만료되었습니다.
alert_token_expires_today = { $variable } 토큰이 하루 안에 만료됩니다.
alert_token_expires = { $variable } 토큰이 { $days }일 안에 만료됩니다.
alert_token_renew = 새 토큰을 만들어 설정한 뒤 Tollgate를 재시작해 주세요.

# Why a model or an agent cannot be used as it is configured. Work that needs it fails with this.

config_unset = { $variable } 환경 변수가 설정되어 있지 않습니다.
config_for_model = 이 모델을 쓰려면 필요합니다.
config_other_provider = claude-… 또는 gemini-… 같은 모델 이름을 쓰면 다른 제공업체를, [model]의 `base_url` 또는 OPENAI_BASE_URL을 지정하면 자체 서버를 사용합니다.
config_no_subscription = 구독 토큰은 Claude Code에서만 쓸 수 있습니다.
config_for_model_or_own_server = [model]의 `base_url`에 자체 서버를 지정하지 않았다면 이 모델을 쓰는 데 필요합니다.
config_for_agent = 에이전트의 모델을 쓰려면 필요합니다.
config_for_claude = { $command } 명령으로 받은 구독 토큰을 CLAUDE_CODE_OAUTH_TOKEN에 설정하지 않았다면 에이전트의 모델을 쓰는 데 필요합니다.
config_named_by_agent = 에이전트의 `key_variable`에 지정된 변수입니다.
config_sandbox_secret = 샌드박스의 `secrets`에 지정된 변수입니다.
config_secret_too_short = { $variable } 값이 { $least }자보다 짧아 변경 내용이나 로그에서 찾아낼 수 없습니다. 더 긴 값을 쓰거나, 시크릿이 아니라면 `env`로 옮겨 주세요.
config_secret_malformed = { $variable } 값에 공백처럼 토큰에 쓸 수 없는 문자가 있습니다.
config_key_in_sandbox = { $variable } 변수가 샌드박스의 `secrets`에 있지만, 모델의 키는 샌드박스에 전달할 수 없습니다. 샌드박스에는 다른 이름으로 다른 키를 지정해 주세요.
config_key_not_for_agent = OPENAI_API_KEY에는 { $address }의 키가 들어 있어 { $agent } 에이전트가 쓸 수 없습니다. [agents.{ $name }]에 `base_url`을 설정하거나, OpenAI 키가 든 변수를 `key_variable`에 지정해 주세요.
config_no_usual_address = 이 `provider`에는 기본 주소가 없습니다. [model]에 `base_url`을 설정해 주세요.
config_bad_address = { $variable } 값은 "https://example.com/api" 같은 주소여야 합니다. 주소에 사용자 이름이나 비밀번호를 넣을 수 없습니다.

# What a terminal shows around a card, and while it waits.

terminal_note = 참고: { $text }
terminal_earlier = 이전 알림: { $text }
terminal_trying_again = { $problem } 다시 시도하는 중…
terminal_in_line = { $step } 대기 순서 { $place }번째…
terminal_choices = 다음 중 하나를 입력해 주세요:
terminal_pick = { $label } (번호를 생략하면 #{ $number })
terminal_edit = 편집기에서 내용 수정
terminal_edit_section = title, about 같은 섹션의 내용 바꾸기
terminal_drop_section = 섹션 또는 섹션의 N번째 항목 삭제
terminal_feedback = 질문하거나 바꿀 내용 알려 주기
terminal_feedback_approve = 위와 같고, 수정이 끝나면 바로 승인
terminal_how_to_say = 작업 중인 에이전트에게 메시지를 보내려면 다음과 같이 입력하세요: say 내용
terminal_said = 메시지가 도착했습니다.
terminal_not_a_message = 열린 질문이 없어 입력한 내용은 무시했습니다. 에이전트에게 보내려면 줄을 `say`로 시작하세요.
