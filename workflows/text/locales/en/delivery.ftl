# From an issue to a pull request.


## Titles and steps. A step follows "Now" and "Failed while", and the API shows it in English.

delivery_title = Deliver #{ $number }: { $title }
delivery_title_unread = Deliver #{ $number }
delivery_title_of_task = Deliver: { $title }
step_reading_issue = reading the issue
step_preparing = preparing the worktree
step_planning = planning
step_plan = plan
step_trying_tests = running the plan's tests
step_comparing_plan = looking for other work on the same files
step_revising_plan = revising the plan
step_implementing = implementing
step_repairing = repairing
step_checking = running the checks
step_stuck = repair
step_pushing = pushing
step_syncing = fetching the branch
step_opening_pull = opening the pull request
step_updating_pull = updating the pull request
step_following = following the pull request
step_closing_issue = closing the issue

## Starting.

delivery_offer = Deliver
delivery_offer_rest = Deliver the rest
delivery_no_approvers = { $repo } has no approvers, so nothing can be delivered. Add `approvers` to its entry in Tollgate's config.
delivery_needs_parent = Only its parent can start a delivery for a task or a group of issues.
delivery_issue_closed = Issue #{ $number } is closed. Reopen it, then retry.
delivery_issue_too_long = Issue #{ $number } is over the limit of { $limit } characters. Shorten it, then retry.
agent_unknown = There is no agent { $name }. The agents are: { $known }.
agent_missing_at_terminal = No agent is chosen. Install Claude Code or Codex if you have none, and pass --agent with one of: { $known }.
agent_missing = No agent is chosen for { $repo }. Install Claude Code or Codex beside Tollgate, and add [agents.default] to its config, or set the repository's `agent` to one of: { $known }.

## The plan's card and its form.

plan_title = Implement this plan?
plan_heading = Plan
plan_feedback = Feedback
plan_back = Back to the plan
plan_branch = The work goes on { $branch }, from { $base }.
plan_branch_taken = The branch { $branch } exists already, perhaps from an earlier run. If it has a pull request, approving this plan opens a second one.
plan_takes_over = { $pull } for this issue is from before Tollgate was restored, and is still open. The work is added to it. To start afresh, close that pull request and deliver again.
plan_from_triage = Triage has found that a change is needed for { $issues }.
plan_lists_no_files = It has no list under “Files to change”, so the result will count as high risk.
plan_missing = The agent wrote no plan to .workspace/plan.md.
plan_too_long = The agent's plan is over the limit of { $limit } characters.
plan_not_changed = The agent has left the plan as it was.
plan_not_changed_after_all = The agent says that it has changed the plan, but it has not.
plan_feedback_title = Feedback on the plan
plan_feedback_send = Send
plan_feedback_label = A question, or what should change
plan_feedback_hint = For example: "Keep the old flag, and add a test for it."
plan_feedback_missing = Ask a question, or say what should change.
plan_in_advance = Approve once revised
plan_in_advance_hint = The agent then implements the revised plan without asking you again.

## What an agent has done and said.

agent_says = The agent says:
agent_last_words = Its last words: { $words }
agent_said_nothing = It said nothing.
agent_changed_nothing = The agent changed nothing, compared with the base.
agent_pull_not_allowed = The agent says that it has opened a pull request. That is ignored.
agent_pull_ignored = The pull request that the agent names is ignored. { $cause }
agent_pull_is_another = It is not an open one from this run's branch to its base.
agent_pull_opened = { $pull } was opened by the agent itself.
delivery_work_redone = The agent does that work again.

## Checks and risks.

check_passes = { $command } passes.
check_fails = { $command } fails.
check_fails_on_base = { $command } fails, as it does on the base branch.
risk_files = It changes { $count } files, and the limit is { $limit }.
risk_lines = It changes { $count } lines, and the limit is { $limit }.
risk_binary = It changes files that are not text: { $paths }.
risk_sensitive = It touches sensitive paths: { $paths }.
risk_unplanned = It changes files that the plan does not list: { $paths }.
risk_check_config = It changes files that configure the checks: { $paths }.
risk_left_out = It lacks files that the agent has changed: { $paths }.
risk_no_checks = No checks are configured.
risk_checks_not_run = The checks were not run, since the plan does not list every changed file that configures them.
risk_agent_reports = The agent reports a failing test: { $reason }
paths_and_more = { $paths } and { $more } more
unpushable_secret = The change holds the value of { $name }, one of Tollgate's secrets.
unpushable_ci = The change touches CI definitions: { $paths }.
unpushable_undo = Such a change is never pushed, so that part has to be undone.
repair_starts = Repair { $number } of { $rounds } starts.

## The card for a commit that is not pushed as it is, and its form.

stuck_checks = The checks still fail
stuck_unpushable = This cannot be pushed
stuck_riskier = This round adds risk
stuck_repairs = Rounds of repair so far: { $count }.
stuck_not_pushed = Nothing of this round is pushed yet.
stuck_open_draft = Open a draft PR
stuck_push_anyway = Push it anyway
stuck_form_title = Retry the repair
stuck_instructions = Instructions for the agent
stuck_instructions_hint = For example: "The test is right. Fix the rounding instead."

## The pull request's text.

receipt_heading = Tollgate receipt
receipt_imitation = The agent's own notes
receipt_approved = Plan: revision { $revision }, approved by { $name } { $place } (sha256 { $digest })
receipt_approved_in_advance = Plan: revision { $revision }, approved in advance by { $name } { $place } (sha256 { $digest })
receipt_allowed = Plan: The repository's triage policy, not a person, allowed this attempt (sha256 { $digest })
receipt_issues = For the issues { $issues }
receipt_unchecked = Checks: not run on { $commit }
receipt_checks =
    Checks on { $commit }:
    { $results }
receipt_low_risk = Risk: low
receipt_cost = Cost so far: { $cost }
receipt_taken_over = This run has taken the pull request over from an earlier one
receipt_opened_by_agent = The agent opened this pull request itself, as `unsafe_opens_own_pr` allows
unmet_all = The acceptance criteria are not reported as met.
unmet_some = Not met yet:
unmet_checks = The checks pass
unmet_left_out = The files that were left out are added by hand

## Notices about the pull request.

pull_ready = { $pull } is ready for review.
pull_draft = { $pull } is open as a draft.
pull_cannot_be_draft = { $pull } is open. It should be a draft, but this repository has none.
pull_opened_before_cancel = { $pull } was opened before the run was cancelled. Close it if it is not wanted.
pull_not_opened = No pull request was opened.
pull_updated = { $pull } is updated.
pull_low_risk = Its risk is low.
pull_high_risk = Its risk is high:
pull_no_longer_closes = Issue #{ $number } is no longer fully met. To keep it open, change “Closes” to “Refs” in the pull request's text.
pull_lacks_receipt = The receipt could not be added to it. { $cause }
pull_merged = { $pull } was merged.
pull_closed = { $pull } was closed without merging.

## Further rounds.

request_by = { $name } asks for a change.
request_too_long = That is over the limit of { $limit } characters, so it is not taken up.
round_starts = The agent starts another round on the same branch.
round_changed_nothing = The agent has changed nothing in this round.
round_conflict = Someone has pushed commits that conflict with this round's work. Theirs are kept, and the work is done again on top of them. What was dropped is in work/saved in the data folder.
round_perhaps_lost = Tollgate was restored from a backup, and may have made this change already. So no round starts. If the change is still needed, ask again.
rounds_used_up =
    { $limit ->
        [0] Tollgate makes no automatic fixes here.
        [one] Tollgate has made { $limit } automatic fix and stopped.
       *[other] Tollgate has made { $limit } automatic fixes in a row and stopped.
    }
rounds_remedy_reply = An approver can mention Tollgate in this thread to ask for another.
rounds_remedy_amend = An approver can ask for another in this thread, with `@tollgate amend` and what to change.
rounds_remedy_config = For more, raise `follow_up_rounds` under [delivery].

## A fix that several issues share.

group_full = { $limit } issues from the same source already share a fix, which is the limit.
group_left_too_late = One issue of this fix was stopped, but its change can no longer be taken out.

## The end.

delivery_issue_stays_open = Issue #{ $number } stays open, since not all of it is met.
delivery_close_by_hand = Close issue #{ $number } by hand. { $cause }
worktree_saved = Work that was not pushed is saved in { $path }.
worktree_stays = The worktree could not be removed. { $cause } Its files, with any work that was not pushed, stay in work/runs/{ $id } in the data folder.
delivery_outcome_merged = Pull request #{ $number } was merged
delivery_outcome_closed = Pull request #{ $number } was closed without merging
delivery_outcome_gave_up = Gave up. { $problem }
left_pull = { $pull } stays open, and is no longer followed.
left_branch_perhaps = The branch { $branch } may have been pushed.
left_branch = The branch { $branch } has been pushed, and stays.
## The plan's headings. The agent is told to use them, and those of every language are understood.

plan_summary = Summary
plan_files = Files to change
plan_order = Order
plan_criteria = Acceptance criteria
plan_tests = Tests
plan_behaviour = Changes of behaviour
plan_risks = Risks
plan_out_of_scope = Out of scope
# The set-up.

step_setting_up = installing the dependencies
setup_title = The set-up fails
setup_fails = { $command } fails on the base branch.
setup_nothing_spent = No agent has run yet, so this run has spent nothing. Tollgate reads a changed config at its next start.
setup_recheck = Run the set-up again
setup_plan_anyway = Plan without it
setup_cure_program = The program { $name } is missing. Install it on the machine that runs the sandbox, in a folder on Tollgate's `PATH`.
setup_cure_hosts = It could not reach { $hosts }. If it needs that, add it to `hosts` under `[repos.sandbox]`.
setup_cure_scripts = A package may have to be built from source. To allow that, set `install_scripts = true` under `[repos.sandbox]`.
setup_cure_lock_file = The lock file does not match its manifest. Update it, and push it to the base branch.
setup_cure_version = The repository needs another version of its toolchain. Install that version on the machine that runs the sandbox, and put it first on Tollgate's `PATH`.
setup_cure_time = If it needs more time, raise `check_timeout` under `[delivery]`.
setup_cure_unknown = Fix the cause on the base branch, or set other commands with `setup` under `[[repos]]`. `tollgate doctor --checks` tries them.
stuck_recheck = Run the checks again
plan_detected = Tollgate has found these commands in the base branch. Your approval covers them. To use others, set `setup` and `checks` in the config.
plan_detected_setup = Set-up:
plan_detected_checks = Checks:
plan_no_commands = Tollgate has found no checks in the base branch, so the pull request will be a draft. To run some, set `checks` in the config.

## The agent's questions, and what people write to it.

step_question = the agent's question
question_title = The agent has a question
question_remark = An approver's next reply in this thread answers it.
question_answer = Answer
question_form_title = Answer the agent
question_answer_label = Your answer
question_answer_hint = For example: "Round down, and keep the remainder."
question_answer_missing = Write an answer.
choice_replan = Back to the plan
plan_still_waits = The plan is the same, and its card waits for a decision again.
group_has_question = The agent has a question, which is on the issue now.
receipt_messages = Messages to the agent since the plan was approved ({ $count }):

## How an open pull request stands.

pull_ci_running = CI is running
pull_ci_passed = CI has passed
pull_ci_failed = CI has failed
pull_review_awaited = not reviewed yet
pull_review_approved = approved
pull_review_changes = changes are requested
waiting_for_merge = Waiting for the pull request to be merged.
step_on_messages = working on the new messages

## The issue changes while the work goes on.

step_issue_changed = the changed issue
issue_heading = Issue
issue_edited_title = The issue has been edited
issue_closed_title = The issue has been closed
issue_was_edited = Issue { $issue } has been edited since the plan was written for it.
issue_was_closed = Issue { $issue } has been closed, so the work may no longer be wanted.
issue_edited_remark = If you go on, the agent works from the earlier text, and the pull request does not close the issue.
issue_go_on = Go on anyway
issue_edited_before_plan = Issue { $issue } has been edited. The plan is written for its new text.
issue_edited_in_group = Issue { $issue } has been edited since triage judged it. The work is for its earlier text, so the pull request does not close it.
issue_edited_stays_open = Issue #{ $number } stays open, since it has been edited after the work was done.
issue_has_new_comments = The issue has new comments by { $names }. The agent gets them too.
unmet_edited_issue = What the issue asks for since it was edited
look_edited_issue = The issue has been edited since the plan was written. This change is for its earlier text.
unread_heading = The agent does not get these parts of the issue:
unread_more = And { $more } more.
unread_outsiders =
    { $count ->
        [one] { $count } comment by someone without write access.
       *[other] { $count } comments by people without write access.
    }

## The base moves.

step_taking_base = fetching the base
base_conflicts = The work conflicts with the base in { $paths }. The agent settles that.
conflicts_remain = The conflict with the base is not settled in { $paths }.
stuck_conflicts = The conflict is not settled
pull_has_conflict = it conflicts with its base

## Answers to reviewers.

step_reading_review = reading the review
step_replying = answering the review
reply_pushed = This round has pushed { $commit }.
reply_nothing_pushed = This round has pushed no change.
reply_no_words = The agent has read this, and has written no answer.
reply_not_posted = This answer could not be posted on { $pull }. { $cause }
rounds_remedy_on_pull = A member can mention Tollgate here to ask for another.
receipt_new_description = The agent's description of the change as it is now

## A change that has come too late for its pull request.

delivery_offer_late = Deliver it as a new pull request
missed_by_merging = { $pull } was merged before the last requested change was in it. That change has not shipped.
missed_by_closing = { $pull } was closed while a requested change was still open. That change is not made.
missed_offer_in_chat = The button on this run's status card delivers it as a new pull request.
missed_offer_on_issue = To deliver it as a new pull request, comment `/tollgate deliver_late`.
missed_on_pull = This pull request was merged before the last requested change was in it, so that change has not shipped. An approver can have it delivered as a new pull request.
missed_remark = { $pull } was merged before the agent had read the last remarks by { $names }. If they ask for a change, that change has not shipped.
issue_closes_by_hand = { $pull } still says that it closes the edited issue. Change `Closes` to `Refs` there. { $cause }
issue_edited_and_closed = The merge closes issue { $issue }, which has been edited since the work was done. Reopen it if its new text asks for more.
