# What every kind of workflow shares.


## The status card. A person's name follows `status_requested_by`.

status_working = Now { $step }…
status_in_line = Number { $place } in line for { $step }.
status_in_long_line = At most number { $place } in line for { $step }.
status_waiting = Waiting for a decision: { $question }
status_waiting_in_thread = Waiting for a decision in the thread: { $question }
status_failed = { $question }.
status_failed_in_thread = { $question }. See the thread.
status_expired = Nobody has decided in time, so this question has expired: { $question }
status_unposted = A message could not be posted. The requester has been sent the cause.
status_stopping = Stopping…
status_requested_by = Requested by
step_stopping = stopping
step_paused = paused at the budget
step_expired = { $step } (expired)
run_cancelled_by = Cancelled by { $name }.

## The foot of a gate's card. A person's name follows those that end in "for" or "by".

gate_revision = Revision { $revision }
gate_open = Waiting for a decision
gate_for_approver = Waiting for an approver
gate_for_person = Waiting for
gate_expired = Expired
gate_withdrawn = No longer needed
gate_approved_in_advance = Approved in advance by
gate_chosen = { $choice }: chosen by
gate_picked = { $choice } ({ $pick }): chosen by

## Notices about gates.

gate_has_expired = “{ $title }” has expired. You can reopen it, or start another request.
gate_reminder = Reminder: “{ $title }” is waiting for a decision until { $time }.

## Failures.

run_failed_while = Failed while { $step }
run_could_not_post = Could not post about: { $title }
run_unposted_message = The message: { $text }
run_goes_on_after_outage = When the problem below is solved, Tollgate goes on by itself.
run_goes_on_trying = Tollgate keeps trying. The next try is at { $time }.
run_may_have_run = It may have taken effect, and must not run twice. Check whether it did, then retry or cancel.
run_effect_unknown = Could not find out whether “{ $step }” took effect. { $cause }
run_interrupted = It was stopped before its outcome was known.
run_shut_down = Tollgate was shut down.
run_was_stopped = Tollgate was stopped while { $step }. It continues from the work done so far.
run_died_too_often = Tollgate died { $count } times in a row during this step. If nobody killed it, check that its machine has enough memory, then retry.
run_older_than_restore = Tollgate may have been restored from a copy that is older than this step.
run_ref_deleted = Its branch or tag has been deleted.
run_issue_deleted = Issue #{ $number } has been deleted or transferred, so its text is sent nowhere. Cancel this run.
run_secret_is_a_word = One of Tollgate's secrets is an ordinary word, so it cannot be hidden here. Replace it with a random value, restart Tollgate, then retry.

## A model's reply that cannot be used. The model is shown these too, in English.

run_reply_unusable_twice = The model's reply was unusable twice. { $problem } Retry, or use a stronger model.
run_reply_cut_off_twice = The model's reply was unusable twice. { $problem } Raise `max_output_tokens` under [model] in the config, then retry.
reply_cut_off = It was cut off at the token limit, so it must be shorter.
reply_too_long = It is over the limit of { $limit } characters.
reply_not_json = It does not fit the schema: not JSON, { $detail }.
reply_no_object = It does not fit the schema: not a JSON object.
reply_too_many_items = It does not fit the schema: { $name } has more than { $max } items.
reply_mismatch = It does not fit the schema: { $detail }.

## Budgets and costs.

budget_request_title = This request has reached its budget
budget_request_used = It has used { $used }. The work is paused, and what was done so far is kept.
budget_daily_title = Today's budget is used up
budget_daily_used = All requests together have used { $used } since 00:00 UTC. The work is paused until the next 00:00 UTC, and what was done so far is kept.
budget_offer = Going on allows this request another { $dollars }, or { $tokens } tokens where the price is unknown.
budget_go_on = Go on
budget_used_up = The budget is used up. Raise it, then retry.
budget_stopped_step = It was stopped at the budget.
cost_tokens = { $tokens } tokens of unknown price
cost_dollars_and_tokens = { $dollars } (estimate, with { $tokens } tokens of unknown price)
cost_no_price = The price of { $model } is unknown, so its cost is an estimate at a cautious rate, which counts against the budget. Add its dollars for a million tokens under `[model]` in the config, as in { $example }.
cost_no_usage = The server of { $model } sends no token counts, so its cost is an estimate from the length of each call, which counts against the budget. Have the server report `usage`.
cost_if_free = If the model is free, add { $example } under `[model]`.

## Why a click, a command or a message has changed nothing.

refused_no_such_workflow = There is no such workflow in this Tollgate's data folder, or it has been removed.
refused_only_person = Only a person can decide this.
refused_only_terminal = Only someone at the terminal can decide this.
refused_only_thread = Only the people in its thread can decide this.
refused_only_requester = Only the requester or a listed approver can decide this.
refused_only_approver = Only a listed approver can do this.
refused_superseded = That was an earlier revision. Revision { $current } has replaced it: decide on that one.
refused_already_decided = { $by } has already decided this: { $choice }.
refused_expired = This question has expired. Reopen it first.
refused_withdrawn = This question no longer stands.
refused_cancelled = This request is already cancelled.
refused_completed = This request is already completed.
refused_no_such_choice = { $choice } is not a choice here. The choices are: { $all }.
refused_pick = Pick one of: { $all }.
refused_nothing_to_retry = Nothing has failed, so there is nothing to retry. A question that waits is answered on its card, or with `resume`.
run_no_repo = Name a repository.
run_repo_not_open = { $repo } is not open to this channel.
run_already_started = That workflow has already started.
run_takes_no_signals = This workflow takes no signals.

## What people write to a run.

message_empty = The message is empty.
message_has_no_reader = This kind of workflow takes no messages.
messages_waiting = { $count } messages are waiting already, so this one is not taken. Send it again later.
message_waits_at_gate = Your message is kept, and is taken up when the work goes on. A message does not decide “{ $title }”: use the buttons on that card.
message_files_unread = The files of the message could not be read. { $cause }
message_files_cut = Only the first { $limit } characters of the message's files are passed on.
messages_not_delivered = These messages were not delivered, and this run does nothing about them:
status_messages_kept =
    { $count ->
        [one] { $count } message is kept until the work goes on.
       *[other] { $count } messages are kept until the work goes on.
    }
status_messages =
    { $count ->
        [one] { $count } message has arrived, and is being taken up.
       *[other] { $count } messages have arrived, and are being taken up.
    }

## What an agent is doing now.

live_checklist = The agent's checklist, { $done } of { $count } done:
live_thinking = Thinking…
live_saying = The agent says: { $words }
live_running = Running { $subject }
live_reading = Reading { $subject }
live_searching = Searching for { $subject }
live_editing = Editing { $subject }
live_using = Using { $subject }
live_files = Changed so far: { $paths }

## Where anybody can read along.

refused_only_issue = Only an approver can decide this, with a comment on its issue.
run_delayed = { $cause } { $next }
not_shown_in_public = (not shown in public)
details_at_terminal = This repository is public, so the details are not shown here. On Tollgate's server, { $command } shows them.
