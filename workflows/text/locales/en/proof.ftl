# Acceptance tests, the proof and the receipt.

## What goes back to the agent before a person sees its plan.

draft_lists_no_files = The plan has no list of files that can be read. List each file by its whole path, in backticks, under the heading for the files to change.
draft_criteria_unclear = It is not clear whether the plan covers these criteria of the issue: { $labels }. Start each item of the plan's criteria with its label, and write "not covered" after those that the plan leaves out.
draft_names_no_tests = The plan does not say which test covers which criterion. Name each test after its criterion.
draft_edits_old_tests = The tests change existing ones in { $paths }, and the plan announces no change of behaviour. Name there each existing test that has to change, or leave those tests as they were.
draft_test_passes = { $tests } passes on the code as it is today, so it proves nothing. Write a test that fails until the work is done.
draft_test_broken = { $tests } fails only because it is broken: { $why }.
draft_test_not_run = { $tests } is skipped, or no check runs it.
draft_test_not_found = There is no test { $tests }. Write it now, and name it as the test runner does.
draft_test_flaky = { $tests } both fails and passes on the same code.
broken_empty = it asserts nothing
broken_syntax = it has a syntax error
broken_missing = it uses { $names }, which neither the code nor the plan has
tests_not_text = { $path } is not a text file of at most { $limit } KB, so it cannot be approved as a test. Add it when the plan is implemented.
tests_too_long = The tests are over the limit of { $limit } characters. Keep those that show the criteria, and add the others when the plan is implemented.
tests_hide_characters = { $path } has control characters that an approver could not see. Write them as escapes.
tests_hold_secret = { $path } holds the value of one of Tollgate's secrets.

## The plan's card.

plan_criterion = { $criterion } → { $evidence }
plan_test_is = { $test } { $state }
plan_no_test = no test
plan_not_covered = **not covered by this plan**
today_fails = **fails today**
today_does_not_build = **fails today**, since it needs code that does not exist yet
today_passes = passes today
today_broken = **is broken**: { $why }
today_flaky = **is flaky**
today_not_run = **is run by no check**
today_not_found = **does not exist**
today_unknown = cannot be judged, since the failing checks do not name it
today_untried = was not run, since there are no checks
plan_binds_tests = The tests are at the end of the plan. Your approval covers them, and the agent cannot change them.
plan_tests_together = The new test code { $state }.
plan_tests_prove_nothing = None of them fails today. Unless the agent adds one that does, the pull request will be a draft.
plan_edits_old_tests = They change existing tests in { $paths }.
plan_has_no_tests = The plan comes with no tests, so its criteria will rest on the agent's word.
plan_has_old_tests = The plan comes with no new tests.
plan_tests_refused = The plan comes without the agent's tests.
plan_docs_have_no_tests = This is a change to documents, so it has no tests.
plan_keeps_behaviour = This work is not meant to change behaviour, so the tests have to pass before and after it.
plan_is_partial = The plan covers only a part of the issue, so its pull request will not close the issue.
plan_overlaps = Other work changes the same files:
plan_overlap = { $work }: { $paths }
by_exit_status = The checks give no results test by test, so Tollgate goes by their exit status.

## While the agent works.

tests_restored = The agent had changed approved tests in { $paths }, and Tollgate has put them back.
dispute_title = The agent disputes an approved test
dispute_remark = If the test is wrong, the agent corrects it, and you approve the plan again.
dispute_replan = Have it corrected
dispute_keep = Keep the test
flaky_check = { $command } is flaky: it has failed and then passed on the same commit.
flaky_tests = These tests are flaky, since they have both failed and passed on the same commit: { $tests }.
check_fails_as_before = { $command } fails only in tests that fail on the base branch too: { $tests }.
check_failing_tests = The failing tests:

## Risks.

risk_new_tests_pass = Its new tests pass without the change too, so they prove nothing: { $paths }.
risk_old_tests_broken = Existing tests fail with the change unless they are edited, skipped or removed, and the plan does not announce that: { $tests }.
risk_old_tests_not_run = Existing tests no longer run with the change, and the plan does not announce that: { $tests }.
risk_approved_tests = Approved tests do not pass, or no longer fail without the change: { $tests }.
risk_removed_in_repair = A repair has skipped or removed tests that were failing: { $tests }.
risk_disputed = The agent disputes a test of the plan: { $reason }
test_with_cases = { $test } ({ $count } cases)
tests_in_files = { $tests } in { $paths }
unmet_proof = The tests bear the change out

## The verdict. With its addition, it fits into a commit status of 140 characters.

verdict_proven =
    ✅ **Proven.** { $count ->
        [one] A test shows that the plan's criterion is met.
       *[other] Tests show that all { $count } of the plan's criteria are met.
    }
verdict_partly_proven = ☑️ **Checked.** Tests show that { $proven } of the plan's { $count } criteria are met.
verdict_tested = ☑️ **Checked.** Its tests fail without the change, and pass with it.
verdict_tests_need_it = ☑️ **Checked.** Its tests pass, and do not compile or load without the change.
verdict_kept = ☑️ **Checked.** Its tests pass before and after the change.
verdict_checked = ☑️ **Checked.** No check speaks against it, but no test shows that it works.
verdict_unchecked = ⚠️ **Not checked.** All of it rests on the agent's word.
verdict_refuted = ❌ **Not proven.** What Tollgate has seen speaks against this change.
verdict_open =
    { $count ->
        [one] One criterion remains open.
       *[other] { $count } criteria remain open.
    }

## The receipt.

receipt_risk_is_high = Risk: high
receipt_look = { $risk }. Look here first:
look_unnoticed = No test fails when these lines are undone: { $places }.
look_unnoticed_nearby = No test near the change fails when these lines are undone: { $places }.
look_announced = As the plan announces, existing tests had to change: { $tests }.
look_only_tests = All of its files count as tests. If some are code, set `tests` under `[repos.risk]`.
look_unchanged = The plan lists files that have not changed: { $paths }.
receipt_criterion = Criterion
receipt_evidence = Evidence
receipt_more_criteria = { $count } more
evidence_proven = ✅ Fails without the change, passes with it: { $tests }
evidence_needs_change = ✅ Passes with the change, and cannot run without it: { $tests }
evidence_kept = ✅ Passes before and after: { $tests }
evidence_agents_word = 💬 Met, on the agent's word
evidence_contradicted = ❌ Not met: { $tests }
evidence_not_met = ❌ Not met
evidence_not_planned = ➖ Not covered by this plan
evidence_delivered = Delivered in pull request { $number }
evidence_ticked = Ticked in the issue
new_tests_none = It adds no test.
new_tests_fail = Without the change, these tests fail: { $tests }.
new_tests_fail_checks = With its tests but without the change, the checks fail.
new_tests_do_not_build = Without the change, its tests do not compile or load. That does not show what they assert.
new_tests_pass = Its tests pass with and without the change.
old_tests_pass = The existing tests pass with the change, as they were written.
hunks_noticed = Each part of the change was undone in turn. Tests noticed { $noticed } of { $count }.
hunks_untried = Parts that were not undone, for lack of time: { $count }.
receipt_repaired = These failed at first, and the agent was sent to repair them: { $failures }.
receipt_plan = The plan
status_not_set = The commit could not get its status. { $cause }
receipt_not_updated = The receipt in the text of { $pull } is out of date. { $cause }
