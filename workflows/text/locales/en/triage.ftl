# Triage of issues.


## Titles and steps.

triage_title = Triage #{ $number }: { $title }
step_updating_issue = updating the issue
step_updating_tracker = updating the tracker
step_stopping_fix = stopping the fix
step_reading_sources = reading the sources and the code
step_judging = judging
step_checking_evidence = checking the evidence
step_reading_again = reading the issue again
step_starting_fix = starting the fix
step_fixing = fixing
step_verifying_merge = verifying the merge

## The heading of a comment, and its headlines.

triage_heading = ### Triage: { $headline }
triage_no_change = no change is needed
triage_change_needed = a change is needed
triage_hold = a person has to decide
triage_reject = not taken up
triage_fix_ready = a fix is ready for review
triage_fixed_in_part = fixed in part
triage_fix_not_stopped = the fix could not be stopped
triage_fix_cancelled = the fix was cancelled
triage_fix_not_taken = the fix was not taken
triage_issue_changed = the issue has changed
triage_fixed = fixed
triage_merged_to_check = merged, and left to check
triage_merged_in_part = merged in part

## What a comment says.

triage_pull = Pull request { $number }
triage_close_or_ask_again = If you agree, close this issue. For another look, comment `/triage` and what was missed.
triage_to_judge_again = To have the issue judged again, remove the label { $label }.
triage_plan_waits_in_chat = The plan for it will wait for an approver in Slack.
triage_plan_waits = The plan for it will wait for { $command }.
triage_pull_has_fix = { $pull } has the fix. A person reviews and merges it.
triage_pull_has_part = { $pull } has a part of the fix, and a person has to do the rest.
triage_stopped_too_late = { $why }, but too late to hold back { $pull }. Check whether it is still wanted.
triage_pull_not_followed = { $pull } is no longer followed. Merge or close it by hand.
triage_fix_stopped = Someone has cancelled the fix.
triage_pull_outdated = { $pull } was made before the latest revision of this issue. Check it against that: if it says `Closes`, merging it closes this issue. To have the issue judged again, close the pull request, then remove the label { $label }.
triage_merged = { $pull } was merged into { $base } as { $commit }.
triage_check_the_rest = It may not settle all of this issue, so a person has to check the rest. If the merge has closed the issue and something is left, reopen it.
triage_failed_comment =
    ### Triage has failed

    It failed while { $step }. { $command } shows why. To have it tried again, remove the label { $label }.

## The evidence in a comment.

report_reason = **The agent's reason:** { $reason }
report_criterion = Criterion
report_where = Where
report_result = Result
report_api_call = API call in the source
report_here = Here
report_met = met
report_not_met = not met
report_unclear = unclear
report_missing = does not exist
report_commit = Judged at { $commit }.
report_risk = The agent rates the risk as { $risk }, which decides nothing.
report_low = low
report_medium = medium
report_high = high
report_diff_read = The diff of { $pull } was read.
report_diff_cut = The diff of { $pull } was read only in part.
report_diff_unread = The diff of { $pull } could not be read.

## Why code does not go along with the agent's verdict.

doubt = The agent said { $verdict }, but { $why }.
doubt_missing_code = it cites code that does not exist
doubt_no_code = it cites no code
doubt_not_shown = its evidence does not show that every criterion is met
doubt_unread_source = a pull request that the issue links to could not be read
doubt_too_many_sources = the issue links to more pull requests than are read
doubt_too_long = The issue is over the limit of { $limit } characters, so it was not judged.

## An answer of the agent that cannot be used. The agent is shown these too, in English.

judgement_unusable = The agent's answer was unusable twice. { $problem }
judgement_missing = It held no whole JSON object with a `verdict` that starts a line.
judgement_ambiguous = It held JSON objects with different verdicts. Give one, and quote no other.
judgement_mismatch = It does not fit: { $detail }.
judgement_too_many_rows = A list has more than { $limit } rows.
judgement_no_reason = It gave no reason.

## Notices.

triage_failed = Triage of { $issue } has failed while { $step }. { $problem }
triage_fix_always_dropped = The fix that it was to share was dropped each time.
triage_no_merge = The forge shows no merge of { $url }. Check it, then retry.
triage_worktree_stays = The worktree could not be removed.
triage_close_by_hand = Close the issue by hand.
triage_todo_by_hand = The tracker has no Todo for this issue. Make one by hand.
triage_tick_off_by_hand = Mark the tracker's item as done by hand.
triage_issue_not_updated = The issue could not be brought up to date.

## Outcomes.

triage_outcome_verdict = Verdict: { $headline }
triage_outcome_fixed = Fixed and merged
triage_outcome_merged_in_part = Merged, and the rest is for a person
triage_outcome_pull_closed = Its pull request was closed without merging
triage_outcome_fix_cancelled = The fix was cancelled
triage_outcome_failed = Failed while { $step }. { $problem }
triage_outcome_gone = The issue is gone
triage_outcome_closed = The issue was closed meanwhile
triage_outcome_no_access = Its author has lost access
triage_outcome_stopped = Stopped by a label
triage_outcome_replaced = Replaced by a newer revision
triage_agent_asks = The agent cannot go on without an answer. Put it in the description of this issue. It asks: { $question }
triage_plan_waits_on_issue = A plan follows in a comment here, and waits for an approver.
