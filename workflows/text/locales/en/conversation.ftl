# The assistant in a thread.


## Titles and steps.

thread_title = Thread: { $title }
step_reading_thread = reading the thread
step_thinking = thinking
step_answering = answering
step_listening = listening
step_running_command = running a command

## Help.

help_commands =
    Mention me with one of these:

    - `status`: what runs or waits in this thread
    - `cancel`: stop the answer that is being written, or else what runs here
    - `changelog [REPO]`: the pull requests merged since the last tag
    - `build [TARGET…] [ref=BRANCH] [INPUT=VALUE]`: offer builds
    - `review NUMBER`: offer a review of a pull request
    - `amend WHAT`: have this thread's open pull request changed
    - `schedules`, `schedules remove ID`: this channel's schedules
help_free_text = Or ask in your own words: about the code, for a change, an issue, a pipeline or a schedule. Nothing runs before an approver's click.
help_repos = This conversation sees: { $repos }.
help_repo_with_builds = { $repo } (builds: { $targets })

## Mentions that are not answered now.

mention_no_model = Tollgate has no model, so it understands only its commands.
mention_no_repo = No repository is open to this conversation. Add the channel's id, or "dm" for direct messages, to a repository's `channels` in Tollgate's config.
mentions_waiting = { $count } mentions are waiting in this thread. Ask again once they are answered.
mention_waits_for_budget = That has to wait: this thread is paused at its budget. See the card above.
mention_waited_too_long = Stopped answering, since this has waited too long. Mention me to ask again.

## Answers, and the remarks above them.

answer_empty = The model has given no answer. Mention me to try again.
answer_failed = That could not be answered. { $cause } Mention me to try again.
answer_perhaps_unposted = An answer may not have been posted. { $cause } If it is missing, ask again.
answer_search_failed = A search has failed. { $cause }
answer_cut_off = The answer was cut off at the model's limit on tokens.
answer_stopped_reading = It has stopped reading after { $limit } rounds.
answer_more_remarks = And { $count } more.
unread = { $what } could not be read. { $cause }
unread_page = A page
unread_design = A design
unread_pages = Notion
thread_too_long = The thread is too long, so { $count } messages after its first were not read.
file_unread = { $name } was not read. { $why }
message_cut = A long message or file from { $name } was read only in part.

## Commands.

command_failed = That has failed. { $cause }
command_status = In this thread:
command_answering =
    { $count ->
        [one] Answering a mention
       *[other] Answering { $count } mentions
    }
command_is_waiting = { $title }, waiting: { $step }
command_has_failed = { $title }, failed while { $step }
command_is_working = { $title }, working: { $step }
command_nothing_runs = Nothing runs or waits in this thread. `schedules` lists what is scheduled.
command_cancelled = Cancelled “{ $title }”.
command_not_cancelled = “{ $title }” goes on. { $cause }
command_stopped_answering = Stopped answering. To cancel what else runs here, say `cancel` again.
command_schedules = To remove one, say `schedules remove ID`.
command_no_schedules = This channel has no schedule.
command_no_such_schedule = This channel has no schedule { $id }. Say “schedules” for the list.
command_nothing_to_amend = No change from this thread is under way.
command_only_approver = Only a listed approver can ask for that.
command_add_repo = Add repo=NAME.
changelog_heading = Merged into { $place }:
changelog_empty = No pull request was merged into { $place }.
changelog_since_tag = { $branch } of { $repo } since { $tag }
changelog_without_tag = { $branch } of { $repo } so far (it has no tag)
changelog_cut = Only the latest { $limit } were looked at.

## Why something cannot be proposed. The model is shown these too, in English.

proposal_refused = That cannot be offered. { $cause }
proposal_needs_model = { $name } needs a model. Set `name` under [model] in Tollgate's config.
proposal_in_private = That needs an approver of { $repo }, and none can see a direct message. Ask in a channel.
repo_not_here = { $repo } is not open to this channel. These are: { $all }.
repo_ambiguous = Which repository is meant? This channel has: { $all }.
target_missing = Name a target.
target_unknown = There is no build target “{ $name }”.
target_bad_value = “{ $input }” of { $name } is one of: { $all }.
target_no_such_input = { $name } has no input “{ $input }”.
targets_too_many = One card can have { $limit } builds.
targets_none = { $repo } has no build targets: they are set under [repos.builds] in Tollgate's config.
targets_all = { $repo } has: { $all }.
assistant_reads_thread = Reading the thread…
assistant_reads = Reading the code and the linked sources…
