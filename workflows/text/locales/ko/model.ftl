# The model's server. `model_doing_answer` follows "refused to" in English, and is a noun in Korean.

model_name = 모델
model_a_model = 모델
model_server = 모델 서버
model_doing_answer = 응답 생성
model_set_up = [model]의 `name`과 OPENAI_API_KEY 또는 ANTHROPIC_API_KEY 같은 키를 설정해 주세요.
model_restart = Tollgate를 재시작한 뒤 다시 시도해 주세요.
model_not_named = 모델이 지정되어 있지 않습니다. [model]의 `name`을 설정해 주세요.
model_no_server = 모델의 서버가 지정되어 있지 않습니다. [model]의 `base_url`을 설정해 주세요.
model_other_address = 이 요청은 { $address }의 모델을 사용하는데, 현재 Tollgate에 설정된 주소는 { $now }입니다. { $variable } 값을 원래대로 되돌린 뒤 다시 시도해 주세요.
model_either_variable = { $first } 또는 { $second }

# An answer that cannot be used.

model_not_json = 응답이 JSON이 아닙니다. 서버 주소를 확인해 주세요
model_no_reply = 모델 서버의 응답에 답변이 들어 있지 않습니다.
model_refused = 모델이 답변을 거부했습니다: “{ $reason }”
model_filtered = 콘텐츠 필터에 걸려 모델이 답변을 거부했습니다.
model_prompt_cut = 모델 서버가 프롬프트를 잘랐습니다. { $bytes }바이트 가운데 { $tokens }토큰만 읽었습니다. { $example }처럼 컨텍스트를 늘려 Ollama를 시작한 뒤 다시 시도해 주세요.

# What to do after a refusal.

model_remedy_key = { $variable } 값을 확인하고 Tollgate를 재시작해 주세요.
model_remedy_credit = 모델 제공업체에서 크레딧을 충전하거나 한도를 높인 뒤 다시 시도해 주세요.
model_remedy_busy = 문제가 계속되면 모델 제공업체에서 이 키의 요청 한도를 확인해 주세요.
model_remedy_moved = 서버가 다른 주소로 리디렉션했으며, 키는 그 주소로 보내지 않았습니다. 모델의 주소를 확인해 주세요.
model_remedy_limit = 모델 제공업체에서 한도를 높이거나, `max_output_tokens` 또는 [assistant]의 `context_tokens` 값을 낮춰 주세요.
model_remedy_name = [model]의 `name`과 `base_url`이 맞는지, 서버에 이 모델이 있는지, 이 키로 사용할 수 있는 모델인지 확인해 주세요.
model_remedy_features = 모델이 JSON 스키마와 도구 호출을 지원하는지, `max_output_tokens`와 요청 크기가 모델의 한도 안에 있는지 확인해 주세요.
model_remedy_workspace = [model]에 { $example } 설정을 추가하거나, 워크스페이스 하나에만 속한 키를 사용해 주세요.
model_remedy_responses = [model]에 `tools_api = "responses"`를 설정해 주세요.
model_remedy_vllm = --enable-auto-tool-choice 옵션과 모델에 맞는 --tool-call-parser 옵션을 지정해 vLLM을 시작해 주세요.
model_remedy_tools = 구조화된 출력과 도구 호출을 모두 지원하는 모델을 지정해 주세요.
model_remedy_wording = 요청을 다르게 표현하면 해결될 수 있습니다.
model_remedy_context = 요청과 `max_output_tokens`를 합친 크기가 모델의 컨텍스트 안에 들어가야 합니다. 멘션에서 생긴 문제라면 [assistant]의 `context_tokens` 값을 낮춰 주세요.
model_remedy_cap = [model]의 `max_output_tokens` 값을 낮춰 주세요.
model_remedy_deployment = [model]의 `name`을 배포 이름으로 설정해 주세요.
model_remedy_too_large = `max_output_tokens` 값을 낮추거나 다시 시도해 주세요.
