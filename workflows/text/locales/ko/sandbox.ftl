## Setting up a sandbox.

sandbox_setup_failed = 샌드박스를 준비할 수 없습니다: { $error }. 문제를 해결한 뒤 다시 시도해 주세요.
sandbox_path_missing = `read_only`에 지정된 { $path } 경로가 없습니다. 문제를 해결한 뒤 다시 시도해 주세요.
sandbox_file_too_large = 샌드박스의 `files`에 지정된 { $path } 파일이 최대 크기인 { $limit }MB를 넘습니다. 문제를 해결한 뒤 다시 시도해 주세요.
sandbox_file_unreadable = 샌드박스의 `files`에 지정된 { $path } 파일을 읽을 수 없습니다({ $error }). 문제를 해결한 뒤 다시 시도해 주세요.
sandbox_no_random = 난수를 만들 수 없어 프록시를 준비하지 못했습니다.
sandbox_needs_linux = 샌드박스는 Linux에서만 동작합니다.
sandbox_needs_bubblewrap = 샌드박스에는 bubblewrap이 필요한데 PATH에 `bwrap`이 없습니다. `apt install bubblewrap` 등으로 설치해 주세요.
sandbox_does_not_start = 샌드박스가 시작되지 않습니다({ $said }).
sandbox_remedy_overlay = `caches`의 폴더를 마운트할 수 없습니다. 그 안에 다른 폴더가 마운트되어 있지 않은지, 그 폴더가 데이터 폴더 안에 있지 않은지 확인해 주세요.
sandbox_remedy_proc = /proc를 가리는 컨테이너에서 생기는 문제입니다. Docker에서는 `--security-opt systempaths=unconfined` 옵션을 추가해 주세요.
sandbox_remedy_paths = [sandbox]와 [repos.sandbox]에 적힌 경로를 확인해 주세요.
sandbox_remedy_apparmor = Ubuntu 24.04 등에서는 AppArmor가 사용자 네임스페이스를 제한합니다. apparmor-profiles를 설치하고 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict 파일을 /etc/apparmor.d에 복사한 뒤 `apparmor_parser -r`로 불러와 주세요.
sandbox_remedy_sysctl = 다음 명령으로 사용자 네임스페이스를 허용해 주세요: { $command }.
sandbox_remedy_namespaces = 이 환경에서는 네임스페이스를 쓸 수 없습니다. Docker에서는 `--security-opt seccomp=unconfined --security-opt apparmor=unconfined` 옵션을 추가하고, systemd에서는 `RestrictNamespaces`를 지워 주세요.
sandbox_turn_off = 샌드박스 없이 에이전트를 실행하려면 [sandbox]에 `kind = "none"`을 설정해 주세요.

## How a command has ended. `subject` is one of the first four, or a program's path.

sandbox_subject_agent = { $name } 에이전트
sandbox_subject_script = 스크립트
sandbox_subject_checks = 검사
sandbox_subject_command = 명령
sandbox_timed_out = { $subject } 실행이 제한 시간({ $limit })을 넘어 중단되었습니다.
sandbox_silent = { $subject } 실행이 { $limit } 동안 아무 반응이 없어 중단되었습니다. 시간이 더 필요하면 `silence_timeout` 값을 늘려 주세요.
sandbox_disk_limit = { $subject } 실행이 디스크 한도인 { $limit }MB([sandbox]의 `disk_mb`)를 넘어 중단되었습니다. 마지막 커밋 이후에 쓴 내용은 모두 삭제했습니다.
sandbox_disk_reserve = 데이터 폴더의 디스크가 가득 차지 않도록 { $subject } 실행을 중단했습니다({ $written }MB 사용). 마지막 커밋 이후에 쓴 내용은 모두 삭제했습니다. 그만큼의 공간이 필요하면 디스크 공간을 확보해 주세요.
sandbox_process_limit = { $subject } 실행이 프로세스 { $processes }개 또는 스레드 { $threads }개 한도([sandbox]의 `processes`)를 넘어 중단되었습니다.
sandbox_memory_limit = { $subject } 실행이 메모리 한도인 { $limit }MB([sandbox]의 `memory_mb`)를 넘어 중단되었습니다.
sandbox_exited = { $subject } 실행이 실패했습니다(종료 코드 { $status }).
sandbox_signalled = { $subject } 실행이 { $signal }번 시그널로 종료되었습니다.
sandbox_stopped_from_outside = { $subject } 실행이 외부에서 중단되었습니다.
sandbox_not_started = { $subject } 실행을 시작하지 못했습니다({ $error }). 샌드박스에 없는 파일이 있다면 그 폴더를 [sandbox]의 `read_only`에 추가해 주세요.
sandbox_failed = { $subject } 실행이 실패했습니다.
sandbox_no_result = { $subject } 실행이 결과 없이 끝났습니다.
sandbox_check_program_missing = 샌드박스에 { $name } 프로그램이 없습니다. `setup`으로 설치하거나 Tollgate의 `PATH`에 있는 폴더에 설치해 주세요.
sandbox_blocked_hosts = 샌드박스가 다음 호스트에 대한 접속을 차단했습니다: { $hosts }. 허용하려면 [repos.sandbox]의 `hosts`에 추가해 주세요.
sandbox_it_said = 출력 내용: { $said }
sandbox_stopped = 실행이 중단되었습니다.
sandbox_disk_full = 데이터 폴더의 디스크가 거의 가득 차서 명령을 중단했습니다. 공간을 확보해 주세요.
sandbox_supervisor_lost = 명령을 감시하는 프로세스가 외부에서 종료되었습니다. 서버의 메모리가 충분한지 확인한 뒤 다시 시도해 주세요.

## Agents.

sandbox_agent_unknown = 설정에 [agents.{ $name }] 항목이 없습니다. 추가하고 Tollgate를 재시작한 뒤 다시 시도해 주세요.
sandbox_program_missing = { $name } 에이전트에 필요한 { $program } 프로그램을 찾지 못했습니다.
sandbox_remedy_install = 다음 명령으로 설치해 주세요: npm install -g { $package }
sandbox_remedy_command = `command` 값이 맞는지, 파일에 실행 권한이 있는지 확인해 주세요.
sandbox_over_budget = 예산 한도에 도달해 에이전트를 중단했습니다.
sandbox_conversation_damaged = 작업 폴더의 scratch 폴더에 있는 { $file } 파일이 손상되었습니다({ $error }). 삭제한 뒤 다시 시도해 주세요.

## An agent's model. `agent_model_doing` follows "refused to" and "could not be reached to".

agent_model = 에이전트의 모델
agent_model_doing = 답변 생성
agent_model_key_refused = 에이전트의 모델 서버가 키를 거부했습니다({ $status }).
agent_model_unauthorized = 에이전트의 모델이 요청을 거부했습니다(401).
agent_model_address = 현재 주소({ $url })는 [agents.{ $agent }]의 `base_url`로 바꿀 수 있습니다.
agent_model_remedy_key = { $variable }에 { $host }용 키가 들어 있는지 확인하고 Tollgate를 재시작한 뒤 다시 시도해 주세요.
agent_model_remedy_no_key = 키를 보내지 않았습니다. 키가 들어 있는 환경 변수를 [agents.{ $agent }]의 `key_variable`로 지정하고 Tollgate를 재시작한 뒤 다시 시도해 주세요.
agent_model_remedy_credit = { $host }에서 크레딧을 충전하거나 키의 사용 한도를 올린 뒤 다시 시도해 주세요.
agent_model_remedy_workspace = [agents.{ $agent }]에 워크스페이스 ID를 넣은 { $setting } 설정을 추가하거나 워크스페이스에서 만든 키를 써 주세요. 그런 다음 Tollgate를 재시작하고 다시 시도해 주세요.
agent_model_remedy_model = [agents.{ $agent }]의 `model`을 { $host }에서 이 키로 쓸 수 있는 모델 이름으로 바꾸고 Tollgate를 재시작한 뒤 다시 시도해 주세요. Azure에서는 배포 이름을 적습니다.
agent_model_remedy_anthropic_url = [agents.{ $agent }]의 `base_url`을 확인해 주세요. { $url } 주소가 Anthropic의 Messages API를 지원해야 합니다. 지원하지 않는 서버라면 중간에 LiteLLM을 두어 주세요.
agent_model_remedy_openai_url = [agents.{ $agent }]의 `base_url`을 확인해 주세요(현재: { $url }). 보통 /v1로 끝나고, Azure에서는 /openai/v1로 끝납니다. Codex에는 Responses API가 필요하며, 지원하지 않는 서버라면 중간에 LiteLLM을 두어 주세요.
agent_model_remedy_busy = 계속되면 { $host }의 상태와 키의 요청 한도를 확인해 주세요.
agent_model_remedy_betas = [agents.{ $agent }]에 `sandbox.env.CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS = "1"`을 추가하고 Tollgate를 재시작한 뒤 다시 시도해 주세요.
agent_model_remedy_header = 서버가 요구하는 헤더가 있다면 [agents.{ $agent }]의 `headers`에 추가하고 Tollgate를 재시작한 뒤 다시 시도해 주세요.

## A pipeline's scripts and earlier steps. `part` is one of the first three.

script_part_text = 본문
script_part_argument = 인수 ${ $number }
script_part_variable = 변수 { $name }
script_has_nul = 스크립트의 { $part }에 프로그램에 전달할 수 없는 NUL 문자가 있어 실행하지 않았습니다.
script_value_too_large = 스크립트의 { $part } 크기가 한도인 { $limit }KB를 넘어 실행하지 않았습니다.
script_values_too_large = 스크립트의 인수와 변수를 합친 크기가 한도인 { $limit }KB를 넘어 실행하지 않았습니다.
script_remedy_values = 이 단계가 스크립트에 전달하는 값을 바꿔 주세요.
script_output_too_large = 스크립트의 출력이 한도인 { $limit }MB를 넘었습니다. 출력을 줄이거나, 쓰기 가능한 작업 폴더의 파일에 쓰도록 바꿔 주세요.
sandbox_step_not_redone = 작업 폴더가 유실되어 { $name } 단계의 결과물이 없습니다. 이 단계는 다시 실행하지 않습니다. { $reason } 취소하고 파이프라인을 다시 실행하거나, 다시 시도해서 그 결과물 없이 진행해 주세요.
sandbox_step_redone = 작업 폴더가 사라져서, 결과물을 복원하려고 { $name } 단계를 다시 실행했습니다.
## Its name as a service.

sandbox_name = 샌드박스
sandbox_no_room = 저장소의 의존성({ $megabytes } MB)을 복사할 디스크 공간이 없습니다. 공간을 확보한 뒤 다시 시도해 주세요.
# Caches and toolchains.

sandbox_cache_too_large = `caches`에 지정한 { $path } 폴더는 이 머신에서 복사해야 하는데, 디스크 여유 공간이나 `disk_mb` 한도를 넘습니다. `caches`에서 지우거나 공간을 확보한 뒤 다시 시도해 주세요.
sandbox_version_missing = 저장소는 { $wanted } 버전을 요구하지만 이 머신의 버전 관리자에는 설치되어 있지 않습니다. 버전이 달라서 실패한 것이라면 해당 버전을 설치해 주세요.

# A repository's services. `subject` is the first of these.

sandbox_subject_service = { $name } 서비스
service_not_ready = { $subject }가 준비되지 않았습니다. { $limit } 안에 { $ready } 명령이 성공하지 않았습니다. 시간이 더 필요하면 `ready_timeout` 값을 늘려 주세요.
service_ready_missing = { $ready } 명령의 프로그램을 시작할 수 없어 { $subject }의 준비 여부를 확인할 수 없습니다.
service_ended = { $subject }가 종료되었고 { $ready } 명령도 성공하지 않습니다.
service_port_taken = { $subject }가 종료되었는데 다른 서버가 대신 응답합니다. 샌드박스가 없을 때는 이 머신에서 쓰지 않는 포트를 지정해 주세요.
service_cure = `[[repos]]`의 `services` 중 하나입니다. 그 항목의 `run`이나 `ready`를 고치거나, 샌드박스를 실행하는 머신에 프로그램을 설치해 주세요.
agent_model_remedy_gemini_url = [agents.{ $agent }]의 `base_url`을 확인해 주세요. { $url } 주소에서 Gemini 자체 API가 응답해야 합니다.
