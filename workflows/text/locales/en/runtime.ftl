# The runtime.


## Why an input was not taken.

rejected_claimed = Workflow { $workflow } is already open for the same request or issue. Finish or cancel it first.
rejected_too_large = That is too large to store. Shorten it.
rejected_busy = Tollgate has too much to do right now, and did not take this. Try again in a minute.
rejected_disk_full = The disk of Tollgate's machine is nearly full, so it did not take this. Nothing is lost. Try again once someone has made room.
rejected_set_aside = Workflow { $workflow } is set aside: { $cause }. `tollgate retry` gives it another try, and `tollgate cancel` ends it.
rejected_stopped = Tollgate is stopping. Try again once it is back.
runtime_turn_failed = That did not work: { $cause }.
step_set_aside = set aside

## Why an attempt has failed.

runtime_not_set_up = A service that this work needs is not set up. Run `tollgate doctor`, fix what it names, restart Tollgate, then retry.
runtime_no_answer = { $service } did not answer within { $time }.
runtime_unchecked = { $service } has not answered yet.
runtime_rate_limit = { $service } has reached its rate limit.
runtime_over_budget = The budget did not allow its start.
runtime_start_unrecorded = Its start could not be recorded.
runtime_no_job = Tollgate cannot tell what to do here.
runtime_bug = Tollgate hit a bug. Its log has more.
