# Units, and what is said about Markdown.

unit_seconds = { $count } s
unit_minutes = { $count } min
unit_hours = { $count } h
unit_days =
    { $count ->
        [one] { $count } day
       *[other] { $count } days
    }
hazard_mention = a mention
hazard_closing_keyword = a keyword that closes an issue
hazard_quick_action = a command such as /close
hazard_hidden = HTML or a hidden comment
hazard_image = an image
hazards_disarmed = Turned into plain text, so that it has no effect: { $found }.
changes_heading = **What changed**
changes_none = **Nothing changed.**
changes_too_long = Changed, but too long to compare line by line.

## Words that several kinds of workflow use.

issue_number = issue #{ $number }
pull_number = Pull request #{ $number }
over_character_limit = That is over the limit of { $limit } characters.
labelled = { $label }: { $text }
choice_approve = Approve
choice_reject = Reject
choice_retry = Retry
choice_cancel = Cancel
choice_reopen = Reopen
step_cleaning_up = cleaning up
step_done = done
step_review = review
waiting_for_review = Waiting for the pull request to be reviewed and merged.
local_time =
    { $weekday ->
        [1] Monday
        [2] Tuesday
        [3] Wednesday
        [4] Thursday
        [5] Friday
        [6] Saturday
       *[7] Sunday
    } { $date } { $time } { $zone }
## Times that people type.

time_bad_cron = `cron` cannot be read: { $detail }
time_cron_never = No date fits `cron`, so it would never fire.
time_no_zone = There is no time zone { $name }. Name one as in "Europe/Berlin".
time_not_local = { $time } is no local time such as 2027-01-31T09:00.

## Where a decision was made, for readers on a forge.

this_thread = this thread
place_thread = in { $link }
place_terminal = at a terminal

## A run of CI. `name` is a build or a workflow, and `link` is `ci_its_run`.

ci_its_run = its run
ci_failed =
    { $conclusion ->
        [failure] { $name } has failed: { $link }.
        [cancelled] { $name } was cancelled: { $link }.
        [timed_out] { $name } has timed out: { $link }.
       *[other] { $name } has ended with { $conclusion }: { $link }.
    }
ci_job_failed = The job { $job } has failed.
ci_too_long = { $name } has not ended in time, and is no longer followed: { $link }.
ci_other_commit = { $name } ran on a commit that was not approved, so its result is not used: { $link }.
## For prompts: the name of this language, in English.

language_name = English
## For a phrase that has to stand as a sentence, and for a workflow that has lost its thread.

sentence = { $text }.
needs_thread = It needs a thread.
