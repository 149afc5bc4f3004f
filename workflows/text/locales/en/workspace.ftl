## Running git on the host. `said` is what git printed.

git_cannot_run = git cannot be run ({ $error }). Install git.
git_output_lost = git's output cannot be kept: { $error }.
git_output_too_large = git's output is over the limit of { $limit } MB for a worker's job.
git_too_old = Worktrees need git { $needed } or later, and this is { $said }. Update it, then retry. Ubuntu 22.04 has a newer one in ppa:git-core/ppa.
git_was_stopped = git was stopped ({ $status }).
git_failed_locally = git failed in Tollgate's data folder ({ $said }). Check the disk, then retry.
git_too_slow = git took over a minute. Try a simpler pattern or a narrower path.
git_diff_unreadable = git's list of changed files cannot be read.

## What has failed at a remote. One of the remedies below may follow.

git_list_failed = git failed to list the branches of { $repo } ({ $said }).
git_fetch_failed = git failed to fetch { $name } from { $repo } ({ $said }).
git_push_failed = git failed to push { $branch } to { $repo } ({ $said }).
git_remedy_checked_out = Switch that checkout to another branch, then retry.
git_remedy_race = The branch was changed at the same moment.
git_remedy_proxy_login = The proxy wants a name and password. Put them in HTTPS_PROXY.
git_remedy_proxy_refuses = Allow the forge's host at the proxy, or add it to NO_PROXY.
git_remedy_workflows = Tollgate's account may not change workflows. Update the branch by hand, or cancel the run.
git_remedy_rejected = Let Tollgate's account push this branch, in the repository's rules or hooks, then retry.
git_remedy_credential = The credential is missing or was refused. Renew { $variables }, or check the App's id and key, and restart Tollgate.
git_either = { $first } or { $second }
git_remedy_write_access = Tollgate needs write access to the repository's contents.
git_remedy_ssh_key = Give Tollgate's user an SSH key and the host's key, or use an https address as `clone_url`.
git_remedy_moved = The repository has moved, and the credential is not sent on. Put its new name or `clone_url` in the config.
git_remedy_not_found = Check the repository's name and `clone_url`, and that Tollgate's account can see it.
git_remedy_ownership = If you trust it, add it to `safe.directory` in the git config of Tollgate's user.
git_remedy_missing_objects = That repository lacks a part of its history, as a clone made with `--filter` does. Run `git fetch --refetch --no-filter` there, then retry.
git_remedy_no_ssh = Install openssh-client, or use an https address as `clone_url`.
git_remedy_certificate_expired = Renew the server's certificate, or correct this machine's clock.
git_remedy_certificate_name = The server's certificate is for another name. Use that name in the address.
git_remedy_certificate_signer = If your company, its proxy or the server itself has signed the certificate, name the signer's certificate as `ca_file` under [network].
git_remedy_disk_full = Free some space, then retry.
git_remedy_connection = Check the address and the network, and HTTPS_PROXY if it has a proxy.

## Where a worktree starts. `setting` is one of the first three.

workspace_setting_base = `base` in Tollgate's config
workspace_setting_pipeline = `branch` in the pipeline's worktree, or `base` in Tollgate's config
workspace_setting_head = the repository's HEAD
workspace_repo_unknown = { $repo } is not in Tollgate's config. Add it to [[repos]], restart, and retry.
workspace_repo_empty = { $repo } has no commits yet. Add one, then retry.
workspace_no_branch = { $repo } has no branch { $branch }. Create it, or change { $setting }, then retry.
workspace_no_default_branch = { $repo } has no default branch, since its HEAD is on none. Check one out, or set { $setting }, then retry.
workspace_bad_branch_name = git allows no branch named { $branch }.
workspace_no_commit = The history of { $branch } in { $repo } has no commit { $commit }.
workspace_no_pull = { $repo } has no pull request #{ $number }. Check the number.
workspace_pull_branch_gone = The branch of pull request #{ $number } is gone from { $repo }. Restore it, then retry.
workspace_ambiguous_ref = { $repo } has both a branch and a tag { $name }. Name refs/heads/{ $name } or refs/tags/{ $name }.
workspace_no_command = The config names the command /{ $name }, but the branch { $branch } has no { $path }. Commit that file there, or change the config, then retry.
workspace_file_too_large = { $path } is over the limit of { $limit } KB. Shorten it, then retry.
workspace_fetch_too_slow = git has not fetched the code in time for the draft.

## A worktree's files.

workspace_io_failed = Tollgate cannot work in { $path }: { $error }. Check the disk and the folder's owner, then retry.
workspace_gone = The run's worktree is gone from { $path }. The next attempt rebuilds it.
workspace_commit_lost = The worktree no longer has the work that was not pushed yet.
workspace_newly_filtered = The commit is not pushed, since a .gitattributes now sends { $path } through a filter that Tollgate does not apply.
workspace_note_not_a_file = { $path } is a link or not a regular file, so it was removed unread. Retry to have the agent write it again.
workspace_note_too_large = { $path } is over the limit of { $limit } MB. Retry to have the agent write it again.
workspace_secret_too_long = One of Tollgate's secrets is too long to look for.
workspace_bundle_refused = The files that the worker sent were refused.
workspace_bundle_invalid = They are not a valid git bundle for this run.
workspace_bundle_too_large = They add over { $files } files or { $megabytes } MB.

## What cannot be committed. `files` is a list of the sentences that follow.

excluded_files = The worktree holds what cannot be committed: { $files } Retry to go on with that left out.
excluded_link = { $path } is a link that leads out of the repository's files.
excluded_repository = { $path } is a git repository of its own.
excluded_submodule = { $path } is a submodule with changes in it, which belong in its own repository.
excluded_long_path = { $path } has a path of over { $limit } bytes.
excluded_large = { $path } is over the limit of { $limit } MB.
excluded_too_many = { $path } takes the change past { $limit } new files.
excluded_too_much = { $path } takes the change past { $limit } MB.
excluded_filtered = { $path } has a `filter` in .gitattributes, such as git-crypt or sops, which Tollgate does not apply, so it would be pushed as it is, unencrypted.
excluded_more = Not shown: { $count } more.
excluded_lfs_elsewhere = { $path } belongs in Git LFS, and .lfsconfig names a server other than the forge, to which Tollgate uploads nothing.
excluded_misencoded = { $path } is not in the `working-tree-encoding` that .gitattributes gives it.

## What a worktree lacks. The first is followed by one of the next two, and then by the reason.

contents_missing = Tollgate could not fetch { $path }.
submodule_empty = This submodule is an empty folder here.
lfs_only_pointer = This Git LFS file is only a pointer here.
submodule_undeclared = The base branch has no such submodule in its .gitmodules, and a URL from anywhere else is not used.
submodule_bad_url = Its URL in .gitmodules is a local path, or no address that Tollgate reads. Use a relative, https or SSH address.
submodule_remedy_forge = Let Tollgate's account read that repository, and check that the commit was pushed to it.
submodule_remedy_public = Tollgate sends no credential to that host, so the repository has to be public and have that commit.
submodule_remedy_local = Run `git submodule update --init --recursive` in the repository that Tollgate clones.
lfs_over_limit = It takes the commit's LFS content past the limit of { $limit } GB.
lfs_over_job_limit = It takes a worker's job past the limit of { $limit } MB.

## Talking to a Git LFS server. The first two say what Tollgate was doing.

lfs_doing_download = send the files of { $repo }
lfs_doing_upload = store the files of { $repo }
lfs_remedy_access = Check that the repository has Git LFS turned on and is within its quota, and that Tollgate's account has access to its contents.
lfs_not_on_remote = The remote does not have its content.
lfs_server_says = The server says: { $said }.
lfs_damaged = What the server sent has another size or SHA-256 than the pointer names.
lfs_upload_refused = Git LFS refused a file for { $repo }, so nothing was pushed.
lfs_no_content = The commit points to the Git LFS object { $oid }, which neither Tollgate nor the remote has. Upload it with `git lfs push` and retry, or cancel the run.
lfs_bad_action = The Git LFS server named an address or a header that is not valid, or an address without TLS.
lfs_no_server = No Git LFS server follows from the address of { $repo }. Use an https address as `clone_url`.
lfs_ssh_failed = Tollgate failed to get access to the Git LFS server of { $repo } over SSH ({ $said }).
workspace_test_file_gone = Since the plan was written, the base has moved or deleted { $file }, which has the approved tests. Cancel this run, and deliver the issue again for a new plan.
workspace_branch_deleted = The branch { $branch } has been deleted, so nothing is pushed. If its pull request is still wanted, restore the branch there.
