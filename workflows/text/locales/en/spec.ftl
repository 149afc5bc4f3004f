# From a request to an issue.


## Steps. They follow "Now" and "Failed while", and the API shows them in English.

step_finding_contexts = finding bounded contexts
step_finding_similar = looking for similar issues
step_similar = similar issues
step_drafting = drafting
step_draft = draft
step_revising = revising
step_creating_issue = creating the issue

## The request's form. Slack takes 24 characters in a title or on a form's button.

spec_form_feat = Request a feature
spec_form_fix = Report a bug
spec_form_refactor = Propose a refactor
spec_submit = Submit
field_name = Name
hint_name = One line, such as "Pay with points".
field_title = Title
hint_title = One line, such as "The cart shows a wrong total".
field_target = Target
hint_target = The code to change, such as "Order validation".
field_background = Background
hint_feat_background = Who needs this, and why?
hint_refactor_background = What makes this code hard to work with?
field_features = Features
hint_features = What should people be able to do? Write one thing on each line.
field_constraints = Constraints
hint_constraints = What must not change, such as "The public API stays the same".
field_design = Design requirements
hint_design = How it should look, or a link to the design.
field_symptom = Symptom
hint_symptom = What goes wrong? Paste the error message if there is one.
field_reproduction = Reproduction
hint_reproduction = The steps that show it, such as "1. Add two items. 2. Remove one."
field_expected = Expected
field_related_areas = Related areas
hint_related_areas = Screens, modules or files that may be involved.
field_as_is = As is
field_to_be = To be
spec_request_too_long = The request is over the limit of { $limit } characters.
spec_no_such_field = A { $kind } has no field { $name }. Its fields are: { $all }.
spec_field_empty = { $label } cannot be empty.
spec_title_empty = The { $field } cannot be empty.
spec_title_too_long = The { $field } is over the limit of { $limit } characters.

## Similar issues.

similar_title = Similar issues exist
similar_line = { $issue }: { $state }, **{ $likeness }**.
similar_open = open
similar_closed = closed
similar_duplicate = duplicate
similar_related = related
similar_text = similar text
similar_unjudged = No model is in use, so these are ranked by text search alone.
similar_separate = Create a separate issue
similar_sub_issue = Add as its sub-issue
similar_blocker = Add as its blocker
similar_stop = Stop: it is a duplicate
spec_pick_issue = Pick one of the listed issues.
spec_not_shortlisted = Issue { $number } is not on the shortlist.
spec_outcome_duplicate = No new issue: this is a duplicate of #{ $number }

## The draft's card and its forms.

spec_draft_title = Create this issue?
spec_accept = Accept
spec_revise = Revise
spec_edit = Edit
spec_restart = Restart
spec_back = Back to the draft
spec_no_model = No model is in use: your own words fill the template, and feedback is added as a note.
spec_no_glossary_or_readme = The repository has neither { $glossary } nor a README.
spec_no_glossary = The repository has no { $glossary }, so { $readme } was used.
spec_proposes_context = It proposes a context that the glossary does not have. Edit the draft to remove the proposal.
spec_template_failed = The repository's template failed, so the built-in one was used: { $detail }
spec_too_long = **This draft is too long to accept:** { $length } characters, and the limit is { $limit }. Revise or edit it.
spec_code_search_failed = The code search failed, so the steps are unverified. { $cause }
spec_revise_title = Revise the draft
spec_feedback = What should change?
spec_feedback_hint = For example: "Guests can use this too. Leave out refunds."
spec_feedback_missing = Say what should change.
spec_edit_title = Edit the draft
spec_save = Save
spec_title_hint = The issue's title, on one line.
spec_section_hint = Markdown. Leave it empty to drop this section.
spec_no_such_section = There is no section { $name }. The sections are: { $all }.

## What a draft's card says above the body. Waiting gates hold a hash of this text, so it never changes.

shown_repo = Repository: { $repo }
shown_labels = Labels: { $labels }
shown_type = Type: { $name }
shown_sub_issue = Sub-issue of { $issue }
shown_blocks = Blocks { $issue }

## The issue.

section_about = About
section_goal = Goal
section_goals = Goals
section_use_cases = Use cases
section_new_features = New features
section_additional_info = Additional info
section_problems = Problems and suggestions
section_problem = Problem
section_suggestion = Suggestion
section_steps = Implementation steps
section_domain_rules = Domain rules
section_criteria = Acceptance criteria
section_open_questions = Open questions
section_notes = Notes
section_contexts = Bounded contexts
section_new_contexts = Proposed new contexts
spec_context_named = Named in the request.
spec_proposed_entry = Proposed entry for { $glossary }: { $entry }
spec_unverified = unverified
question_background = Why is this needed?
question_features = What exactly should be built?
question_symptom = What exactly goes wrong?
question_reproduction = Which steps reproduce it?
question_expected = What should happen instead?
question_as_is = How is it built today?
question_to_be = How should it be built?
question_done = How will we know that it is done?
spec_credit = Requested by { $requester } { $place }. Revision { $revision } accepted by { $approver }.

## Once the draft is accepted.

spec_created = Created { $issue }.
spec_outcome_created = Created issue #{ $number }
spec_not_created = No issue was created.
spec_created_after_cancel = The request was cancelled too late: { $issue } exists. Close it if it is not wanted.
spec_cancelled_while_relating = The request was cancelled too late: { $issue } exists, perhaps without its relation.
spec_request_kept = The request, in case it is needed again:
spec_forge_dropped = The forge dropped { $dropped }, as it does when Tollgate's account lacks write access. Add that by hand.
spec_is_sub_issue = Issue #{ $number } is now a sub-issue of #{ $other }.
spec_blocks = Issue #{ $number } now blocks #{ $other }.
spec_is_no_sub_issue = Issue #{ $number } exists, but could not be made a sub-issue of #{ $other }. Link them by hand.
spec_does_not_block = Issue #{ $number } exists, but could not be marked as blocking #{ $other }. Link them by hand.

## After the issue exists, the request's card follows its delivery.

request_in_work = Work on it has started.
request_in_review = { $pull } has the change, and waits for its review.
request_done = Your request is done: { $pull } was merged.
request_done_in_part = A part of your request is done: { $pull } was merged.
request_work_stopped = Work on it was cancelled.
request_agent_is_elsewhere = The assistant answers here. The agent that works on this issue does not get this message: mention Tollgate in { $thread }.
request_delivery_thread = the delivery's thread
