# Pipelines. What `pipeline check` says of a template stays English, like the rest of the command line.


## Titles, steps and outcomes.

pipeline_title = Pipeline { $name }
pipeline_item = { $step } (item { $item })
step_running = running the step “{ $step }”
pipeline_waiting = Waiting at the step “{ $step }”.
pipeline_finished = Finished
pipeline_credit = By the Tollgate pipeline step { $step }.

## Why a run does not start.

pipeline_unknown = There is no pipeline { $name }.
pipeline_did_you_mean = Did you mean { $name }?
pipeline_options = There are: { $all }.
pipeline_template_wrong = The template has a mistake.
pipeline_not_manual = { $name } has no trigger with on = "manual".
pipeline_input_too_large = Its input is over the limit of { $limit } MB.
pipeline_too_deep = Pipelines may call each other { $limit } deep, and { $name } would be deeper.
pipeline_not_for_repo = { $repo } is not among the `repos` of [pipelines.{ $name }].
pipeline_no_approvers = { $name } has a gate, but its repository has no `approvers` in Tollgate's config.
pipeline_needs_repo = { $name } needs a repository. { $cause }
trigger_other_repo = This pipeline is not for { $repo }.
trigger_several_repos = Several repositories would do. Name one with `repo` in this trigger.
input_unknown = There is no input { $name }.
input_missing = The input { $name } ({ $shape }) has to be given.
input_wrong_type = The input { $name } has the type { $shape }, and is { $value }.
input_as_json = Write it as JSON, as in { $example }.
input_as_flag = Write true or false.

## Gates, and the commits that an approval binds.

pipeline_gate_title = Go on with this?
pipeline_gate_expired = Nobody has decided in time. Retry asks again.
pin_default_branch = the default branch
pin_pull = pull request { $number }
pin_of_step = The step { $name } uses { $source } at { $commit }.
pin_of_worktree = The worktree { $name } uses { $source } at { $commit }.
pin_moved_title = Go on with the new commit?
pin_moved = The commit that was approved is no longer that of { $source }. Run the step { $step } on its new commit, { $commit }?
pin_no_head = The forge does not say which commit pull request { $number } is at, so it cannot be approved.
pin_unreadable = Tollgate cannot read which commits this gate is for. Retry asks again.

## Why a step has failed. `problem` is a phrase, or what the template engine says in English.

pipeline_in_key = In { $key }, { $problem }.
pipeline_no_value = { $names } has no value
pipeline_condition_fails = The condition { $condition } fails: { $problem }.
pipeline_placeholder_fails = A placeholder fails: { $problem }.
pipeline_fails_here = The template fails here.
pipeline_too_many_items = It has { $count } items, and `max_items` is { $max_items }.
pipeline_items_no_list = `items` has to give a list, and gives { $value }.
pipeline_wrong_for_reducer = The reducer of { $key } needs { $wanted }, and got { $value }.
pipeline_wrong_shape = { $key } has to be { $wanted }, and is { $value }.
pipeline_no_option = { $key } cannot be { $value }.
shape_text = a text in quotes
shape_name = a name of up to 40 lower-case letters, digits and `_`, with a letter first
shape_names = a step's name, or a list of them
shape_texts = a list of texts
shape_table = a table
shape_list = a list
shape_number = a number
shape_flag = true or false
shape_count = a whole number from 1
shape_count_up_to = a whole number from 1 to { $max }
shape_span = a time such as "90s", "2h" or "7days", up to a year
pipeline_value_too_large = Its value is over the limit of { $limit } MB.
pipeline_state_too_large = The run's state is over the limit of { $limit } MB.
pipeline_text_empty = { $key } is empty.
pipeline_text_too_long = { $key } is over the limit of { $limit } characters.
pipeline_timed_out = It has waited for longer than its `timeout`.
pipeline_bad_until = `until` has to be a time such as 2026-01-31T09:00:00Z.
pipeline_bad_since = `since` has to be a span such as "7days", or a time such as 2026-01-31T09:00:00Z.
pipeline_issue_never_merged = An issue is never merged. Use `closed`.
pipeline_no_such_request = There is no such kind of request.
pipeline_no_json = It has printed no JSON ({ $detail }): { $printed }
pipeline_no_such_step = It is not in the plan.
pipeline_no_such_body = This Tollgate does not have its body. Upgrade Tollgate.
pipeline_ci_name = The CI workflow { $workflow }
pipeline_ci_retry = A retry starts another run.

## Why an earlier step cannot be run again to rebuild a lost worktree.

redo_not_idempotent = It has `idempotent = false`.
redo_passed_gate = Its result has passed a gate, and it might give another.
redo_no_agent = Its agent is no longer configured.

## Signals and notices.

pipeline_no_such_signal = No step of this run waits for { $name }.
pipeline_signals_waiting = { $count } signals are waiting for their steps already.
pipeline_cancelled_too_late = The run was cancelled too late for { $step }, which took effect.
pipeline_changes_saved = A worktree's changes are saved in { $path }.
pipeline_worktrees_stay = Its worktrees could not be removed. { $cause }
