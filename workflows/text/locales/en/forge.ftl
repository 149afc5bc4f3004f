# What every forge says. First come the requests, which complete "GitHub refused to …".

forge_in_repo = { $doing } in { $repo }
forge_read = read { $what }
forge_list_files = list the files
forge_list_issues = list the issues
forge_create_issue = create the issue
forge_close_issue = close the issue
forge_link_issues = link the issues
forge_list_links = list the linked issues
forge_comment = comment on { $item }
forge_list_comments = list the comments on { $item }
forge_list_events = list the issue's events
forge_list_changed_files = list the changed files
forge_list_statuses = list the commit statuses
forge_set_status = set the commit status
forge_update_pull = update the text of { $item }
forge_list_jobs = list the jobs
forge_send_log = send the log

# What is said about issues, pull requests and CI.

forge_pull = pull request #{ $number }
forge_label = the label { $name }
forge_type = the type { $name }
forge_ci_failed = CI failed: { $checks }.
forge_changes_requested = { $name } asks for changes.
forge_review_cut = The review is long, so only the first { $limit } characters are read.

# Failures.

forge_no_such_item = { $repo } has no { $item }. Check the number, and that Tollgate's account can see it.
forge_no_account = { $forge } named no account.
forge_check_branches = Check that both branches exist and differ.
forge_file_too_large = { $path } is over the limit of { $megabytes } MB.
forge_body_too_long = With its new receipt, the text of pull request #{ $number } would have { $length } characters, and the forge takes { $limit }. Shorten the rest of the text.
forge_correct_files = Correct or delete what cannot be read, then retry.
forge_cannot_list_runs = Tollgate cannot search this forge's CI runs. Look for the run on the forge.
forge_no_triage = This forge has no accounts, so its issues cannot be triaged.
forge_no_answer = The forge did not answer in time.
forge_index_closed = The issue index is closed.
forge_index_not_created = Cannot create the issue index in { $folder } ({ $reason }). Check that it is a writable folder.
forge_index_failed = The issue index failed ({ $reason }). It is only a cache: delete its folder to rebuild it.

# A pull request's CI and its reviewers.

forge_remarked = { $name } has commented on the pull request.
forge_conflict = The pull request conflicts with its base.
forge_ci_ignored = CI failed: { $checks }. That is in `ignore_checks`, so no round starts.
forge_ci_on_base = CI failed: { $checks }. That fails on the base branch too, so no round starts until the base is mended.
forge_ci_runner = CI failed: { $checks }. The cause is CI's runner and not the change, so no round starts. Run it again.
forge_ci_quota = CI failed: { $checks }. CI's quota is used up, or its bill is unpaid, so no round starts. Settle that, and run it again.
forge_ci_not_started = CI could not start: { $checks }. Tollgate never changes CI's own files, so no round starts.
forge_ci_cancelled = CI was cancelled: { $checks }. No round starts. Run it again.
forge_react = add a reaction
forge_reply = reply in the review
forge_edit_comment = edit the comment
forge_find_account = look up an account
forge_send_picture = send the picture

# The parts of an issue that an agent does not get.

unread_picture = The picture { $address }.
unread_other_host = It is not on the forge, so it is not fetched.
unread_download = It could not be downloaded. { $cause }
unread_too_many_pictures = The picture { $address }, since only { $limit } are taken.
unread_file = The attached file { $address }.
unread_other_repo = { $name }, which is in another repository.
unread_no_issue = #{ $number }, which is not an issue that Tollgate may pass on.
unread_outsiders_issue = #{ $number }, whose author has no write access.
unread_too_many_references = #{ $number }, since only { $limit } other issues are read.
unread_long_reference = The end of #{ $number }, after { $limit } characters.
unread_long_comment = The end of a comment by { $name }, after { $limit } characters.
unread_old_comment = The comment by { $name } of { $time }, since the later ones fill the room.

# An issue's comments as a chat.

issue_chat_commands = An approver can comment:
issue_chat_text = YOUR TEXT
issue_chat_edited_command = That comment has been edited, so it does nothing. Write a new one.
issue_chat_edited_card = Tollgate's comment with that question has been edited or deleted, so this decision is not taken. Tollgate has posted the question again. Read that one, and decide again.
issue_chat_void = Somebody has edited this comment, so it no longer counts. Tollgate has posted it again below.
issue_chat_name_revision = An approval names the revision that you have read: { $wanted }
issue_chat_other_revision = The revision that waits is { $current }, so nothing is approved. Read it, and then comment { $wanted }
issue_chat_too_early = That comment is older than the question, so it does not decide it. Read the question, and comment again.
issue_chat_nothing_waits = Nothing waits for a decision here now.
issue_chat_no_such_action = That is not a choice now. The choices are: { $all }
issue_chat_no_run = Tollgate is not working on this issue. To start, comment { $command }
issue_chat_has_run = Tollgate is working on this issue already.
issue_chat_decided_elsewhere = Tollgate is working on this issue, and that work is not decided here but where it was started.
issue_chat_set_aside = Tollgate cannot read its record of this work. Whoever runs Tollgate finds the cause in its log.
forge_command_on_pull = { $name } has written { $command } on the pull request, where it does nothing. This run is decided here.
