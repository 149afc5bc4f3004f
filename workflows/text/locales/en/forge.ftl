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
