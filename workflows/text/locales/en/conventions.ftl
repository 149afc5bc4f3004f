# The host's own subjects. They start in lower case and end in no full stop, as linters want.

commit_adds = add { $files }
commit_removes = remove { $files }
commit_updates = update { $files }
commit_more_files = { $names } and { $count } more
commit_follow_up = Follow up on the pull request
commit_for_ci = { $change } to pass CI
commit_for_review = { $change } after review
commit_for_more_issues = { $change } for further issues

# An agent's proposals

proposal_title_refused = Tollgate has not used the agent's title for the pull request.
proposal_message_refused = Tollgate has not used the agent's commit message.
proposal_not_one_line = It has more than one line.
proposal_has_secret = It contains one of Tollgate's secrets.
proposal_has_control_characters = It contains control characters or invisible characters.
proposal_too_long = It has more than { $limit } characters.
proposal_has_no_words = It has no words.
proposal_skips_ci = It would skip CI.
proposal_has_trailer = It has a trailer such as { $example }, which an agent may not write.
proposal_is_unfinished = It marks the work as a draft or a fix-up.
proposal_closes_issue = It would close an issue.

# A repository's rules for commit messages

rule_conventional = The first line must have the form { $form }. Unless another rule asks for the scope, it is optional.
rule_types = The type must be one of { $types }.
rule_scopes = A scope must be one of { $scopes }.
rule_needs_scope = The first line must have a scope.
rule_no_scope = The first line must have no scope.
rule_lower_case_scope = A scope must be in lower case.
rule_max_header = The first line may have at most { $limit } characters.
rule_max_subject = The subject may have at most { $limit } characters.
rule_lower_case_start = The subject must not start with a capital letter.
rule_upper_case_start = The subject must start with a capital letter.
rule_all_lower_case = The subject must be in lower case.
rule_no_full_stop = The first line must not end with a full stop.
rule_needs_body = A commit's message must have a body.
rule_max_body_line = A line of the body may have at most { $limit } characters.

# Signing

signing_key_unreadable = The signing key { $path } cannot be read ({ $cause }). Check `commits.signing_key` in the config.

# Labels and reviewers

step_requesting_review = adding labels and reviewers
pull_needs_hand = The pull request is open, but lacks some of its labels or reviewers. Add them by hand, and check `pulls` in the config.
pull_lacks_label = The label { $label } was not added.
pull_lacks_reviewer = { $name } was not asked for a review.
forge_request_review = request a review
forge_no_such_account = There is no such account.
gitlab_reviewer_left_off = GitLab has left that reviewer out. They may lack access to the project, and GitLab Free takes only one reviewer.
local_not_a_list = { $key } is not a list of names
signing_key_not_private = { $path } holds no private key. Name the private key's file as `commits.signing_key`.
signing_needs_program = Signing a commit needs { $program }, which cannot be started ({ $cause }). Install it on Tollgate's machine.
signing_failed = { $program } cannot sign with the key { $path } ({ $said }). Use a key without a passphrase, such as one from `ssh-keygen -t ed25519`.
