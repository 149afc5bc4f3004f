# Calls to Slack. The first three complete the messages in network.ftl.

slack_doing_method = run { $method }
slack_doing_method_in = run { $method } in { $channel }
slack_doing_send = take a message
slack_other_server = the answer is not Slack's. Check { $setting }
slack_no_answer = Slack did not answer.
slack_no_message_id = Slack did not say where the message went.
slack_invite_bot = Invite the bot there: /invite @tollgate
slack_update_manifest = Run `tollgate init`, and give the app the new manifest.
slack_unarchive = Unarchive the channel.
slack_add_scope = Give the app the scope { $scope }, and reinstall it.
slack_check_token = Check { $variable }, and restart Tollgate.
slack_no_qr_code = No QR code can be made of the link: { $cause }. Use the link.

# Socket Mode. A cause follows the colon, and has no full stop at its end.

slack_socket_none_open = No connection is open.
slack_socket_failed = Slack's socket does not open: { $cause }.
slack_socket_address_late = Slack did not give its address. Check the network
slack_socket_no_address = Slack gave no address
slack_socket_too_many = the app has Slack's limit of ten open. Stop the other programs that use its token
slack_socket_hung_up = Slack hung up ({ $reason }). Turn on Socket Mode for the app
slack_socket_refused = the answer was { $status }. Let the proxy and the firewall pass WebSockets to { $host }
slack_socket_ended = it ended before Slack's hello ({ $detail }). Let the proxy and the firewall pass WebSockets to { $host }
slack_socket_silent = Slack's hello did not come. Let the proxy and the firewall pass WebSockets to { $host }

# What Slack adds around cards and forms.

slack_card_too_long = This is too long for one message. Read all of it in { $file }, posted separately.
slack_file_part = { $file }, part { $number } of { $count }
slack_person_at_terminal = { $name } at a terminal
slack_unnamed_person = a Slack user
slack_form_close = Close
slack_form_repository = Repository
slack_form_option = Options
slack_form_part = { $label }, part { $number }
slack_form_too_long = This is too long for a form in Slack. Use Revise to have it shortened.
slack_form_not_opened = The form did not open. { $cause } Try again.

# Ephemeral messages, which only one person sees.

slack_what_you_typed = What you typed:
slack_continued = Continued.
slack_too_fast = You are over the limit of { $limit } actions a minute. Try again in { $seconds } s.
slack_guest = Tollgate works only for full members of this workspace, and not for guests or people of other workspaces. Ask a member to do this. Whoever runs Tollgate can change that with `allow_guests` in its config.
slack_membership_unchecked = Tollgate could not check whether you are a member of this workspace, so it has done nothing. Try again in a moment. { $cause }
slack_silent_for_an_hour = Slack did not say for an hour.
slack_groups_unchecked = Tollgate could not check whether you are in an approver group. { $cause }
slack_issue_has_run = That issue already has { $link }. Finish or cancel it first.
slack_link_to_run = a run
slack_request_is_open = There is already { $link } for you in this channel. Finish it, or cancel it with { $command }.
slack_link_to_request = an open request
slack_only_shared = (shared without a word)

# Answers to slash commands.

slack_request_cancelled = Your request is cancelled.
slack_no_open_request = You have no open request in this channel.
slack_unknown_command = Tollgate has no command { $command }. Check [slack.commands] in its config.
slack_no_repo_here = No repository is open to this channel. To open one, add "{ $channel }" to its `channels` in Tollgate's config.
slack_picked_repo_not_open = That repository is not open to this channel.
slack_name_an_issue = Name an issue, as in { $command } 123.
slack_name_the_repo = Name the repository too, with one of these: { $choices }.
slack_pipelines_usage = An approver runs one with { $command } NAME input=value:
slack_pipelines_more = `tollgate pipeline list` shows { $count } more.
slack_pipeline_not_here = { $name } is for no repository of this channel.
slack_input_malformed = { $word } is not input=value. Put a value that has spaces in quotes.
slack_input_open_quote = The quote after { $name }= is not closed.
slack_input_twice = { $name } is given twice.

# Why a shared file was not read.

slack_file_external = It is kept outside Slack. Upload it, or paste the part that matters.
slack_file_hidden = It is deleted, or Slack keeps it from apps. Upload it again.
slack_file_other_type = Only text and images are read. Paste its text, or share a screenshot.
slack_file_not_utf8 = It is not UTF-8 text. Save it as UTF-8.
slack_file_too_large = It is over the limit of { $limit }. Share the part that matters.
slack_file_too_many_texts = Only the latest { $count } text files, up to { $megabytes } MB, are read. Share it again if it matters.
slack_file_too_many_images = Only the latest { $count } images are read. Share it again if it matters.
slack_file_other_host = It is not on Slack's file host. Upload it to Slack.
slack_file_on_grid = Enterprise Grid keeps it on a host that Tollgate's token is not sent to. Paste the part that matters.
slack_file_refused = Slack refused it. Give the app the scope files:read, and reinstall it.
slack_download_failed = Its download failed ({ $cause }). Share it again.
slack_download_too_slow = it took too long
slack_download_redirected = too many redirects

# The Home tab.

slack_home_waiting = Waiting on you
slack_home_nothing_waits = Nothing waits on you.
slack_home_more_waiting = More are waiting. They appear here as you deal with these.
slack_home_no_groups = User groups could not be read, so what waits on yours is missing here.
slack_home_recent = Your recent requests
slack_home_more_recent = These are your latest { $count }. There are more.
slack_home_unavailable = Your requests cannot be listed right now. Tollgate's log says why.
slack_home_how_to_start =
    You have made no request yet. In a channel that Tollgate is in, type:

    - { $feat } to ask for a feature
    - { $fix } to report a bug
    - { $refactor } to propose a refactor
    - { $deliver } to have issue 123 implemented
slack_home_untitled = Untitled
slack_home_result = Result
slack_home_is_running = Running: { $step }
slack_home_is_waiting = Waiting: { $step }
slack_home_has_failed = Failed: { $step }
slack_home_is_completed = Completed
slack_home_is_cancelled = Cancelled
slack_home_waited = for { $time }
slack_home_asked_by = asked by { $name }
slack_home_asked_ago = asked { $time } ago
slack_home_under_a_minute = under a minute
slack_home_cost_unknown = cost unknown
slack_home_cost_estimate = { $amount } (estimate)
slack_home_cost_partly_unknown = { $amount } + unknown

# The app's manifest. Slack shows these while someone types a command.

slack_app_description = Turns requests into approved issues and checked pull requests
slack_command_feat = Request a feature
slack_command_feat_usage = [what you need]
slack_command_fix = Report a bug
slack_command_fix_usage = [what goes wrong]
slack_command_refactor = Propose a refactor
slack_command_refactor_usage = [what to change]
slack_command_deliver = Have an issue implemented
slack_command_deliver_usage = issue number
slack_command_drop = Cancel your open request in this channel
slack_command_pipeline = Run a pipeline, or list them
slack_command_pipeline_usage = [name] [input=value ...]
slack_edit_not_passed_on = Tollgate has the message as you first wrote it. To pass your change on, send it as a new message.
