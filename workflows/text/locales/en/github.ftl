# GitHub. First come the requests, which complete "GitHub refused to …".

github_ask_account = say whose credential this is
github_list_installations = list the App's installations
github_show_app_account = show the App's account
github_find_installation = find the App's installation on { $repo }
github_issue_token = issue the App's token
github_issue_token_for = issue the App's token for { $repo }
github_act_as_app = act as the App
github_show_repo = show the repository
github_ask_access = say who has write access
github_read_readme = read the README
github_read_issue = read the issue
github_list_types = list the issue types
github_read_labels = read the labels
github_add_labels = add the labels
github_remove_label = remove a label
github_open_pull = open a pull request from { $branch } to { $base }
github_read_pull = read the pull request
github_list_pulls = list the pull requests
github_list_reviews = list the reviews
github_list_review_comments = list the review comments
github_list_checks = list the check runs
github_list_annotations = list the annotations
github_start_workflow = start { $workflow }
github_read_run = read the CI run
github_list_runs = list the runs of { $workflow }
github_list_artifacts = list the artifacts

# What to do about a refusal.

github_set_credential = Set GITHUB_TOKEN, or an App under [github].
github_renew = Renew GITHUB_TOKEN, or check the App's id and key, and restart Tollgate.
github_check_access = Check its access, and what `tollgate doctor` says.
github_check_name = Check the repository's name, and that Tollgate's account can see it.
github_turn_on_issues = Turn on issues in the repository's settings.
github_give_permission = Give Tollgate the permission { $permissions }.
github_either = { $first } or { $second }
github_check_dispatch = Check `ref` and `inputs`, and that the workflow has `on: workflow_dispatch`.

# Failures.

github_app_not_installed = The GitHub App is not installed on { $repo }. Install it there.
github_app_installed_nowhere = The GitHub App is installed nowhere. Install it.
github_file_garbled = GitHub sent { $path } garbled: { $error }
github_issue_or_pull = issue or pull request #{ $number }
github_is_pull = #{ $number } in { $repo } is a pull request. Name an issue.
github_issue_moved = Issue #{ $number } has moved from { $repo } to { $url }. Name it there.
github_other_pull = { $repo } has an open pull request from { $branch } that this run did not open. Close it, then retry.
github_no_workflow = { $repo } has no workflow { $workflow } in .github/workflows on its default branch.
github_actions_forbidden = GitHub refused to start { $workflow } in { $repo } (403). Turn on Actions there, and give Tollgate the permission Actions (write).
github_statuses_forbidden = GitHub refused to set the commit status in { $repo } (403). Give Tollgate the permission Commit statuses (write). For an App, also accept that on its installation.
github_too_old_to_start = { $workflow } was not started: this GitHub server is too old to say which run it starts.
github_too_old_to_follow = The run of { $workflow } was started in { $repo }, but this GitHub server is too old to say which run it is, so it cannot be awaited. Look under Actions. A retry starts another.
github_no_run = { $repo } has no CI run { $id }. Was it deleted?
github_several_runs = { $count } runs of { $workflow } were started on { $git_ref } since then, and any may be this one. Look under Actions in { $repo }.
