# The model's server. `model_doing_answer` follows "refused to" in English, and is a noun in Korean.

model_name = The model
model_a_model = A model
model_server = The model's server
model_doing_answer = answer
model_set_up = Set `name` under [model], and its key, such as OPENAI_API_KEY or ANTHROPIC_API_KEY.
model_restart = Restart Tollgate, then retry.
model_not_named = No model is named. Set `name` under [model].
model_no_server = The model has no server. Set `base_url` under [model].
model_other_address = This request is for the model at { $address }, but Tollgate now has { $now }. Set { $variable } as before, then retry.
model_either_variable = { $first } or { $second }

# An answer that cannot be used.

model_not_json = its answer is not JSON. Check its address
model_no_reply = The model's server answered without a reply.
model_refused = The model refused: “{ $reason }”
model_filtered = The model refused: its content filter stopped the reply.
model_prompt_cut = The model's server has cut the prompt: it read { $tokens } tokens of { $bytes } bytes. Start Ollama with a larger context, as in { $example }, then retry.

# What to do after a refusal.

model_remedy_key = Check { $variable }, and restart Tollgate.
model_remedy_credit = Add credit or raise the limit at the provider, then retry.
model_remedy_busy = If that lasts, check the key's rate limits at the provider.
model_remedy_moved = It has moved, and the key is not sent on. Check the model's address.
model_remedy_limit = Raise the limit at the provider, or lower `max_output_tokens`, or `context_tokens` under [assistant].
model_remedy_name = Check `name` and `base_url` under [model], that the server has this model, and that the key may use it.
model_remedy_features = Check that the model supports JSON schemas and tools, and that `max_output_tokens` and the request fit its limits.
model_remedy_workspace = Add { $example } under [model], or use a key of one workspace.
model_remedy_responses = Set `tools_api = "responses"` under [model].
model_remedy_vllm = Start vLLM with --enable-auto-tool-choice, and with the --tool-call-parser for its model.
model_remedy_tools = Name a model that has both structured output and tools.
model_remedy_wording = It may help to word the request differently.
model_remedy_context = The request and `max_output_tokens` have to fit the model's context. For mentions, lower `context_tokens` under [assistant].
model_remedy_cap = Lower `max_output_tokens` under [model].
model_remedy_deployment = Set `name` under [model] to the name of your deployment.
model_remedy_too_large = Lower `max_output_tokens`, or retry.
