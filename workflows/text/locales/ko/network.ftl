# A call to an outside service. `doing` is a verb phrase in English and a noun phrase in Korean.

network_refused = { $service }에서 { $doing } 요청을 거부했습니다({ $reason }).
network_key_refused = { $service }에서 키를 거부했습니다({ $status }).
network_failed = { $service }에서 { $doing } 요청을 처리하지 못했습니다({ $reason }).
network_rate_limited = { $service }의 요청 한도에 걸려 { $doing } 요청이 처리되지 않았습니다({ $reason }).
network_rate_limit_used_up = { $service }의 요청 한도를 모두 사용해 { $doing } 요청을 보내지 못했습니다.
network_unreached = { $service }에 { $doing } 요청을 전달하지 못했습니다: { $cause }.
network_timed_out = { $service }에 { $doing } 요청을 보냈지만 { $seconds }초 동안 응답이 없었습니다.
network_too_large = { $service }에 보낸 { $doing } 요청의 응답이 최대 크기인 { $mebibytes } MiB를 넘습니다. { $remedy }
network_unreadable = { $service }의 응답을 읽을 수 없습니다({ $detail }). { $setting } 값을 확인해 주세요.
network_cannot_ask = { $service }에 { $doing } 요청을 보낼 수 없습니다: { $cause }.
network_list_too_large = { $service }에서 받은 목록이 최대 크기인 { $mebibytes } MiB를 넘습니다.
network_list_too_long = { $service }에서 받은 목록이 최대 길이인 { $pages }페이지를 넘습니다.
network_bad_token = { $variable } 값에 토큰에 쓸 수 없는 문자가 있습니다.
network_bad_address = { $setting } 값이 올바른 주소가 아닙니다({ $detail }).

# What to do about a refusal.

network_moved = 주소가 바뀌었습니다. 이름과 { $setting } 값을 확인해 주세요.
network_renew_token = { $variable } 값을 새로 발급한 뒤 Tollgate를 재시작해 주세요.
network_proxy_wants_login = 프록시에 사용자 이름과 비밀번호가 필요합니다. HTTP_PROXY에 넣어 주세요.
network_ask_in_seconds = { $count }초 뒤에 다시 요청해 주세요.
network_ask_in_minutes = { $count }분 뒤에 다시 요청해 주세요.
network_ask_in_hours = { $count }시간 뒤에 다시 요청해 주세요.
network_ask_in_days = { $count }일 뒤에 다시 요청해 주세요.

# Causes. Each follows a colon, and has no full stop at its end.

network_redirect_loop = 리디렉션이 끝없이 반복됩니다
network_dot_segment = "."과 ".."은 이름으로 쓸 수 없습니다
network_tunnel_wants_login = 프록시({ $proxy })에 사용자 이름과 비밀번호가 필요합니다. HTTPS_PROXY에 http://user:password@{ $proxy } 형식으로 넣어 주세요
network_tunnel_refused = 프록시({ $proxy })가 { $host } 연결을 거부했습니다. 프록시에서 이 호스트를 허용하거나 NO_PROXY에 추가해 주세요
network_proxy_failed = 프록시({ $proxy })를 통한 연결에 실패했습니다({ $cause }). HTTPS_PROXY를 확인하거나 NO_PROXY에 { $host } 호스트를 추가해 주세요
network_local_server_down = { $cause }. 주소가 맞는지, 서버가 실행 중인지 확인해 주세요
network_no_connection = { $host }에 연결할 수 없습니다({ $cause }). 주소와 방화벽을 확인해 주세요. 프록시를 쓰는 네트워크라면 HTTPS_PROXY를 설정해 주세요
network_no_tls = { $host }의 해당 포트는 TLS를 지원하지 않습니다. 포트를 확인하거나 주소를 http:// 형식으로 적어 주세요
network_tls_failed = { $host } 서버와 TLS로 연결하지 못했습니다({ $detail })
network_no_authorities = 이 시스템에 인증 기관 목록이 없어 { $host }의 인증서를 검증할 수 없습니다. ca-certificates 패키지를 설치해 주세요
network_certificate_untrusted = { $host }의 인증서는 Tollgate가 신뢰하는 인증 기관에서 발급한 것이 아닙니다. 회사나 사내 프록시, 또는 서버가 직접 서명했다면 서명한 쪽의 인증서를 [network]의 `ca_file`로 지정해 주세요
network_certificate_self_signed = { $host }의 인증서는 자체 서명 인증서입니다. 신뢰할 수 있다면 이 인증서를 [network]의 `ca_file`로 지정해 주세요
network_certificate_expired = { $host }의 인증서가 만료되었습니다. 인증서를 갱신하거나 Tollgate 서버의 시계를 맞춰 주세요
network_certificate_not_yet_valid = { $host }의 인증서가 아직 유효하지 않습니다. Tollgate 서버의 시계를 맞춰 주세요
network_certificate_other_name = { $host }의 인증서는 다른 이름으로 발급되었습니다. 주소에 그 이름을 쓰거나, subjectAltName에 { $host } 이름이 들어간 인증서를 발급해 주세요
network_certificate_unusable = { $host }의 인증서를 사용할 수 없습니다({ $detail }). 서버 인증서를 새로 발급해 주세요

# An adapter that is not set up.

setup_setting = [{ $section }]의 { $key }
setup_missing = { $what } 설정이 되어 있지 않습니다. { $remedy } 그런 다음 Tollgate를 재시작하고 다시 시도해 주세요.
setup_add_section = 설정에 [{ $section }] 섹션을 추가해 주세요.
setup_add_section_and_token = 설정에 [{ $section }] 섹션을 추가하고 { $variable } 환경 변수를 지정해 주세요.
setup_set_token = { $variable } 환경 변수를 지정해 주세요.
setup_check_config = 설정을 확인해 주세요.

# Files that people share.

picture_too_large = 이미지가 최대 크기인 { $megabytes } MB를 넘습니다. 더 작은 이미지를 공유해 주세요.
picture_unknown_format = PNG, JPEG, GIF, WebP 이미지가 아닙니다. 이 중 한 형식으로 공유해 주세요.
picture_not_stored = 이미지를 저장하지 못했습니다: { $cause }. Tollgate의 데이터 폴더를 확인해 주세요.
encoding_not_utf8 = { $name } 파일은 UTF-8 텍스트가 아닙니다. UTF-8로 저장해 주세요.
