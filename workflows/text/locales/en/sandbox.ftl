## Setting up a sandbox.

sandbox_setup_failed = The sandbox cannot be set up: { $error }. Fix that, then retry.
sandbox_path_missing = { $path }, which `read_only` names, does not exist. Fix that, then retry.
sandbox_file_too_large = { $path }, which the sandbox's `files` name, is over the limit of { $limit } MB. Fix that, then retry.
sandbox_file_unreadable = { $path }, which the sandbox's `files` name, cannot be read ({ $error }). Fix that, then retry.
sandbox_no_random = The proxy cannot be set up: no random numbers.
sandbox_needs_linux = The sandbox needs Linux.
sandbox_needs_bubblewrap = The sandbox needs bubblewrap, and `bwrap` is not on PATH. Install it, as with `apt install bubblewrap`.
sandbox_does_not_start = The sandbox does not start ({ $said }).
sandbox_remedy_overlay = A folder in `caches` cannot be mounted. Check that nothing else is mounted inside it, and that it is not in the data folder.
sandbox_remedy_proc = A container that masks /proc does this. With Docker, pass `--security-opt systempaths=unconfined`.
sandbox_remedy_paths = Check the paths under [sandbox] and [repos.sandbox].
sandbox_remedy_apparmor = AppArmor restricts user namespaces, as on Ubuntu 24.04. Install apparmor-profiles, copy /usr/share/apparmor/extra-profiles/bwrap-userns-restrict to /etc/apparmor.d, and load it with `apparmor_parser -r`.
sandbox_remedy_sysctl = Allow user namespaces: { $command }.
sandbox_remedy_namespaces = Namespaces are not allowed here. With Docker, pass `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`; with systemd, remove `RestrictNamespaces`.
sandbox_turn_off = To run agents with no sandbox at all, set `kind = "none"` under [sandbox].

## How a command has ended. `subject` is one of the first four, or a program's path.

sandbox_subject_agent = The agent { $name }
sandbox_subject_script = The script
sandbox_subject_checks = The checks
sandbox_subject_command = The command
sandbox_timed_out = { $subject } was stopped at its time limit of { $limit }.
sandbox_silent = { $subject } was stopped after { $limit } of silence. If it needs longer, raise its `silence_timeout`.
sandbox_disk_limit = { $subject } was stopped at its disk limit of { $limit } MB (`disk_mb` under [sandbox]). All that it had written since the last commit is removed.
sandbox_disk_reserve = { $subject } was stopped before it filled the data folder's disk, after writing { $written } MB. All that it had written since the last commit is removed. If it needs that much, make room there.
sandbox_process_limit = { $subject } was stopped at its limit of { $processes } processes or { $threads } threads (`processes` under [sandbox]).
sandbox_memory_limit = { $subject } was stopped at its memory limit of { $limit } MB (`memory_mb` under [sandbox]).
sandbox_exited = { $subject } exited with status { $status }.
sandbox_signalled = { $subject } was ended by signal { $signal }.
sandbox_stopped_from_outside = { $subject } was stopped from outside.
sandbox_not_started = { $subject } could not be started ({ $error }). If a file is missing in the sandbox, add its folder to `read_only` under [sandbox].
sandbox_failed = { $subject } failed.
sandbox_no_result = { $subject } ended without a result.
sandbox_check_program_missing = The sandbox has no program { $name }. Install it with `setup`, or in a folder on Tollgate's `PATH`.
sandbox_blocked_hosts = The sandbox blocked { $hosts }. To allow a host, add it to `hosts` under [repos.sandbox].
sandbox_it_said = It said: { $said }
sandbox_stopped = It was stopped.
sandbox_disk_full = The command was stopped, since the data folder's disk is all but full. Make room there.
sandbox_supervisor_lost = The process that watches over the command was ended from outside. Check that the machine has enough memory, then retry.

## Agents.

sandbox_agent_unknown = The config has no [agents.{ $name }]. Add it, restart Tollgate, then retry.
sandbox_program_missing = The agent { $name } needs the program { $program }, which was not found.
sandbox_remedy_install = Install it: npm install -g { $package }
sandbox_remedy_command = Check its `command`, and that the file may be executed.
sandbox_over_budget = The agent was stopped at the budget's cap.
sandbox_conversation_damaged = { $file } in the worktree's scratch folder is damaged ({ $error }). Delete it, then retry.

## An agent's model. `agent_model_doing` follows "refused to" and "could not be reached to".

agent_model = The agent's model
agent_model_doing = answer
agent_model_key_refused = The server of the agent's model refused the key ({ $status }).
agent_model_unauthorized = The agent's model refused to answer (401).
agent_model_address = Its address is { $url }, which `base_url` under [agents.{ $agent }] can change.
agent_model_remedy_key = Check { $variable }, which has to hold a key for { $host }, restart Tollgate, then retry.
agent_model_remedy_no_key = It was sent none. Name the variable that holds one as `key_variable` under [agents.{ $agent }], restart Tollgate, then retry.
agent_model_remedy_credit = Add credit or raise the key's spending limit at { $host }, then retry.
agent_model_remedy_workspace = Add { $setting } under [agents.{ $agent }], with your workspace's id, or use a key that was made in a workspace. Then restart Tollgate, and retry.
agent_model_remedy_model = Set `model` under [agents.{ $agent }] to a name that { $host } has and the key may use, restart Tollgate, then retry. On Azure, that is the name of the deployment.
agent_model_remedy_anthropic_url = Check `base_url` under [agents.{ $agent }]: { $url } has to take Anthropic's Messages API. For a server without it, put LiteLLM in between.
agent_model_remedy_openai_url = Check `base_url` under [agents.{ $agent }], which is { $url } and usually ends in /v1, or /openai/v1 on Azure. Codex needs the Responses API there. For a server without it, put LiteLLM in between.
agent_model_remedy_busy = If that lasts, check the status of { $host } and the key's rate limits.
agent_model_remedy_betas = Add `sandbox.env.CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS = "1"` under [agents.{ $agent }], restart Tollgate, then retry.
agent_model_remedy_header = If the server needs a header, add it to `headers` under [agents.{ $agent }], restart Tollgate, then retry.

## A pipeline's scripts and earlier steps. `part` is one of the first three.

script_part_text = text
script_part_argument = argument ${ $number }
script_part_variable = variable { $name }
script_has_nul = The script's { $part } holds a NUL character, which no program can be given, so it was not started.
script_value_too_large = The script's { $part } is over the limit of { $limit } KB, so it was not started.
script_values_too_large = The script's arguments and variables are over the limit of { $limit } KB in all, so it was not started.
script_remedy_values = Change what the step passes to it.
script_output_too_large = The script has printed over the limit of { $limit } MB. Have it print less, or write to a file in a writable worktree.
sandbox_step_not_redone = The worktree was lost, and lacks work of the step { $name }. That step is not repeated. { $reason } Cancel and run the pipeline again, or retry to go on without that work.
sandbox_step_redone = The worktree was gone, so the step { $name } ran again to restore its work.
## Its name as a service.

sandbox_name = The sandbox
sandbox_no_room = The disk has no room for a copy of the repository's dependencies, which take { $megabytes } MB. Free some space, and retry.
# Caches and toolchains.

sandbox_cache_too_large = { $path }, which `caches` names, has to be copied on this machine, and does not fit on the disk or within `disk_mb`. Remove it from `caches`, or make room, then retry.
sandbox_version_missing = The repository asks for { $wanted }, and no version manager on this machine has it. Install it, if the failure comes from another version.

# A repository's services. `subject` is the first of these.

sandbox_subject_service = The service { $name }
service_not_ready = { $subject } did not get ready: { $ready } did not succeed within { $limit }. If it needs longer, raise its `ready_timeout`.
service_ready_missing = { $subject } cannot be asked whether it is ready, since a program in { $ready } cannot be started.
service_ended = { $subject } ended, and { $ready } does not succeed.
service_port_taken = { $subject } ended, but another server answers in its place. With no sandbox, give it a port that nothing else on this machine uses.
service_cure = It is one of the `services` under `[[repos]]`. Fix its `run` or `ready` there, or install its program on the machine that runs the sandbox.
agent_model_remedy_gemini_url = Check `base_url` under [agents.{ $agent }]. Gemini's own API has to answer at { $url }.
