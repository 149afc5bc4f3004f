# Alerts. `detail` is a diagnosis for the operator, in the words of Tollgate's log.

alert_not_ready = Not ready: { $part }. { $why }
alert_ready_again = Ready again: { $part }.
alert_log_unreadable = The log cannot be read: { $detail }
alert_log_damaged = The log is damaged: { $detail }
alert_log_failed = { $detail }
alert_writer_stopped = The log's writer has stopped. Repair the disk, and start Tollgate again.
alert_mirror_lost = { $detail }
alert_mirror_back = The log has its second copy again.
alert_repaired = Repaired at { $time }: { $detail }
alert_budget = Today's budget is used up: { $spent } since 00:00 UTC. Agents wait for an approver's “Go on”. To allow more, raise `daily_usd` or `daily_tokens` under [budget].
alert_sweep_failed = Triage's sweep of { $repo } has failed, so issues may be missed. { $why }
alert_sweep_works = Triage's sweep of { $repo } works again.
alert_intake_failed = Triage's intake of { $repo } has failed, so issues may be missed. { $why }
alert_intake_works = Triage's intake of { $repo } works again.
alert_cannot_go_on = “{ $title }” cannot go on: { $detail }
alert_threadless_failure = “{ $title }”, which { $name } started, has failed ({ $step }) and has no thread. { $replay } shows why; then use `tollgate retry` or `tollgate cancel`.
alert_disk_low = The disk that holds { $folder } has { $free } MB free, so new requests are refused. Nothing is lost. Make room for { $wanted } MB.
alert_disk_full = The disk that holds { $folder } has { $free } MB free, so all work is paused. Nothing is lost. Make room for { $wanted } MB.
alert_token_expired = { $variable } has expired.
alert_token_expires_today = { $variable } expires within a day.
alert_token_expires = { $variable } expires in under { $days } days.
alert_token_renew = Make a new token, set it, and restart Tollgate.

# Why a model or an agent cannot be used as it is configured. Work that needs it fails with this.

config_unset = { $variable } is not set.
config_for_model = It is needed for this model.
config_other_provider = A name such as claude-… or gemini-… picks another provider, and `base_url` under [model] or OPENAI_BASE_URL a server of your own.
config_no_subscription = A subscription's token serves only Claude Code.
config_for_model_or_own_server = It is needed for this model, unless `base_url` under [model] names a server of your own.
config_for_agent = It is needed for the agent's model.
config_for_claude = It is needed for the agent's model, unless CLAUDE_CODE_OAUTH_TOKEN holds a subscription's token from { $command }.
config_named_by_agent = It is named by the agent's `key_variable`.
config_sandbox_secret = It is among the sandbox's `secrets`.
config_secret_too_short = { $variable } has under { $least } characters, which is too few to recognise in a diff or a log. Make it longer, or if it is no secret, put it in `env`.
config_secret_malformed = { $variable } holds a space or another character that no token has.
config_key_in_sandbox = { $variable } is among the sandbox's `secrets`, and the model's key never enters the sandbox. Give the sandbox another key, under another name.
config_key_not_for_agent = OPENAI_API_KEY holds the key for { $address }, which the agent { $agent } cannot use. Set `base_url` under [agents.{ $name }], or `key_variable` for a key of OpenAI's.
config_no_usual_address = This `provider` has no usual address. Set `base_url` under [model].
config_bad_address = { $variable }: expected an address such as "https://example.com/api". An address may not hold a name or password.

# What a terminal shows around a card, and while it waits.

terminal_note = Note: { $text }
terminal_earlier = Earlier: { $text }
terminal_trying_again = { $problem } Trying again…
terminal_in_line = number { $place } in line for { $step }…
terminal_choices = Type one of:
terminal_pick = { $label } (#{ $number } unless you name another)
terminal_edit = Change the text in your editor
terminal_edit_section = Replace a section, such as title or about
terminal_drop_section = Remove a section, or its Nth item
terminal_feedback = Ask a question, or say what should change
terminal_feedback_approve = The same, and approve once revised
terminal_how_to_say = To write to the agent while it works, type: say TEXT
terminal_said = Your message has arrived.
terminal_not_a_message = What you typed was ignored: no question is open. To write to the agent, start the line with `say`.
