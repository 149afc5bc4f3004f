# The built-in pipelines. Their files use these through the filter `message`.

about_hello = Greets you, with no account or config
about_pr_review = Reviews a pull request for risk, architecture and style, and posts that once approved
about_cross_review = Reviews a pull request for security, performance and accessibility, and posts that once approved
about_pr_triage = Labels a pull request by its size and its kind
about_pre_merge_gate = Checks a pull request by fixed rules, and comments on what stands in the way
about_ticket_to_pr = Delivers an issue that is assigned and has the label tollgate, or one that you name
about_external_pr_welcome = Thanks an outsider for a pull request, and tells the team
about_release_notes = Writes release notes from the pull requests that were merged lately
about_dep_audit = Audits the dependencies each week, and files what it finds as one issue
about_pr_digest = Posts the open pull requests on each working day
about_index_code = Refreshes a repository's clone and its search index
about_meeting_summary = Draws the decisions and the action items from a meeting's transcript
about_pr_merged_cleanup = Removes the worktrees that ended workflows have left behind, every day
review_verdict =
    { $verdict ->
        [good] it looks good
        [minor] it has minor findings
       *[needs] it needs changes
    }
review_severity =
    { $severity ->
        [high] high
        [medium] medium
       *[low] low
    }
review_risk = Risk
review_architecture = Architecture
review_style = Style
review_security = Security
review_performance = Performance
review_accessibility = Accessibility
review_heading = Review: { $verdict }
review_cross_heading = Cross review: { $verdict }
review_nothing_found = Nothing found.
review_of_commit = A model wrote this about commit { $commit }.
review_of_part = A model wrote this about commit { $commit }, from a part of the diff.
review_question = Post this on pull request #{ $number }?
review_outcome = Reviewed #{ $number }: { $verdict }
audit_title = The dependency audit has findings
audit_report = An auditor has reported findings, or could not finish:
audit_filed = The findings are in issue #{ $number }
audit_known = There are findings, and an issue about them is still open
audit_clean = No auditor has found anything
welcome_thanks = Thank you for this pull request! A maintainer will look at it soon.
welcome_notice = { $author } has opened a pull request from outside the team: { $url }
index_refreshed = { $repo } is at { $commit } on { $branch }
minutes_decisions = Decisions
minutes_actions = Action items
minutes_none = None.
minutes_outcome = Decisions: { $decisions }. Action items: { $actions }
digest_heading = Open pull requests in { $repo }
digest_author = by { $author } since { $date }
digest_outcome = Open pull requests: { $count }
digest_draft = (draft)
cleanup_outcome = Worktrees removed: { $removed }. With work that was saved: { $saved }
labels_outcome = #{ $number } is a { $size } { $kind }
merge_is_draft = It is a draft.
merge_no_description = It has no description.
merge_too_many_files = It changes over { $limit } files.
merge_blocking_label = It has a label that blocks it.
merge_conflict_markers = A file has conflict markers.
merge_blocked_comment = Commit { $commit } is not ready to merge:
merge_blocked = #{ $number } is not ready to merge
merge_clear = Nothing stands in the way of #{ $number }
notes_heading = Release notes
notes_new = New
notes_fixed = Fixed
notes_other = Other
notes_outcome = Pull requests in these notes: { $count }
notes_empty = Nothing has been merged in that time
ticket_merged = Pull request #{ $number } for #{ $issue } was merged
ticket_closed = Pull request #{ $number } for #{ $issue } was closed
review_without_surroundings = The model saw only the diff, since the code around it could not be read.
