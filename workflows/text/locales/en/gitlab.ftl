# GitLab. First come the requests, which complete "GitLab refused to …".

gitlab_ask_account = say whose token this is
gitlab_describe_token = describe the token
gitlab_show_project = show the project
gitlab_ask_members = say who is a member
gitlab_show_branch = show the branch { $name }
gitlab_read_commit = read the commit
gitlab_list_labels = list the labels
gitlab_change_labels = change the labels of { $item }
gitlab_open_merge_request = open a merge request from { $branch } to { $base }
gitlab_list_merge_requests = list the merge requests
gitlab_start_pipeline = start a pipeline
gitlab_list_pipelines = list the pipelines
gitlab_read_pipeline = read the pipeline

# What to do about a refusal.

gitlab_check_token = Tollgate's token needs the scope `api` and the role Developer, and the project must not be archived.
gitlab_check_path = Check the project's full path, and that Tollgate's account can see it.
gitlab_check_move = If the project has moved, put its new path in the config.
gitlab_add_permission = Make one that has that permission too. docs/gitlab.md lists all that it needs.
gitlab_check_pipeline = Check `ref`, that a job runs for the source `api`, and that Tollgate's role may run pipelines on that branch and set their variables. On gitlab.com no role may set them until that is allowed under Settings > CI/CD > Variables.

# Failures.

gitlab_merge_request = merge request !{ $number }
gitlab_issue_moved = Issue #{ $number } has moved from { $repo } to another project. Name it there.
gitlab_comma_in_label = GitLab allows no comma in a label, and "{ $label }" has one. Choose another name.
gitlab_label_left_off = GitLab left the label { $label } off { $item } in { $repo }. Give Tollgate the role Developer.
gitlab_needs_premium = Blocking links need GitLab Premium, so the two are only linked as related.
gitlab_other_merge_request = { $repo } has an open merge request from { $branch } that this run did not open. Close it, then retry.
gitlab_branch_not_shown = GitLab does not show the branch { $branch } yet.
gitlab_no_pipeline = { $repo } has no pipeline { $id }. Was it deleted?
gitlab_status_would_hide = The commit status was left out, because the pipeline { $id } in { $repo } has run no job, and GitLab would show the status as its result.
