# What the assistant proposes, and builds.


## Titles and steps.

errand_build = Build { $targets }
errand_run = Run { $name }
errand_run_with = Run { $name } ({ $inputs })
errand_issue = Draft an issue: { $title }
errand_change = Plan a change: { $title }
errand_question = { $title }?
errand_schedule_question = Schedule “{ $title }”?
step_finding_ref = looking up the ref
step_approval = approval
step_next_run = “{ $pattern }”, next on { $time }
step_only_run = on { $time }
step_building = building
step_under_way = under way
step_starting_build = starting the { $target } build

## What an approval is for. Waiting gates hold a hash of this text, so changing it asks them again.

shown_commit = From: { $name } at { $commit }
shown_ref = From: { $name }, as it is then
shown_default_branch = From: the default branch, as it is then
shown_build = Build { $build }
shown_pipeline = Pipeline: { $name }
shown_input = Input { $name }: { $value }
shown_long_input = Input { $name }:
shown_title = Title: { $title } ({ $kind })
shown_material = The agent also gets: { $names } (sha256 { $digest })
shown_later_build = To offer with the pull request: { $build }
shown_once = When: once, on { $time }
shown_cron = When: { $pattern } in { $zone }, until it is removed

## Remarks on the card.

errand_other_commit = This is not the commit with which the pull request was opened.
errand_checked = This commit has passed the checks.
errand_unchecked = This commit has not passed any checks, or not all.
errand_plan_comes_first = No code is written before the plan is approved too.
errand_draft_comes_first = Nothing is filed before the draft is accepted too.
errand_ref_moved = { $name } has moved since the last card.

## Notices and outcomes.

errand_no_approvers = { $repo } has no approvers. Add `approvers` to its entry in Tollgate's config.
errand_build_not_allowed = The config no longer allows this build of { $target }. Ask for it again.
errand_no_such_ref = { $repo } has no branch or tag { $name }. Check the name, and that it is pushed.
errand_no_coming_date = The schedule matches no future date.
errand_scheduled = “{ $title }” is scheduled. To remove it, say { $command }.
errand_due = “{ $title }” is due.
errand_completed = “{ $title }” has completed.
errand_stopped = “{ $title }” has stopped. { $problem }
errand_no_issue = No issue was filed.
errand_outcome_stopped = Stopped. { $problem }
errand_outcome_due = It was started at its scheduled time
errand_outcome_done = Done

## Builds. `name` is `build_name`.

build_name = The { $target } build
build_started = { $name } has started: { $link }.
build_not_started = { $name } was not started. { $cause }
build_ref_moved = { $name } is not started now, since { $git_ref } has a new commit.
build_look_for_run = Look for its run
build_has_no_run = { $name } has not started. Ask for it again.
build_has_twin = { $name } was started at the same time as another run of its workflow, so Tollgate cannot follow it. This may be { $link }.
build_not_followed = { $name } cannot be followed. { $cause }
build_ready = { $name } is ready: { $link }
build_has_no_link = { $name } has succeeded: { $link }. { $problem }
build_artifacts_unlisted = Look there for its artifacts, which could not be listed. { $cause }
build_artifact_missing = It has no artifact named { $name }.
build_has_no_artifact = It has no artifact, and its target no `install_url`.
build_install = Install { $target }
build_has_no_code = Its QR code could not be posted. { $cause }
builds_go_on = Builds that have started go on, and are no longer followed.
build_outcome = Built { $built } of { $all }
install_url_malformed = `install_url` takes no space, and a value is written as { $example }.
install_url_not_https = `install_url` has to start with https://.
install_url_fails = `install_url` fails: { $detail }. It can use run_id, run_number, commit, ref, target and inputs.NAME.
shown_delivery = Issue: #{ $number }
