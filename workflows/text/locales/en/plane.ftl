# Plane. First come the requests, which complete "Plane refused to …".

plane_ask_account = say whose key this is
plane_list_projects = list the projects of { $workspace }
plane_list_states = list the states in { $project }
plane_list_items = list the work items in { $project }
plane_create_item = create a work item in { $project }
plane_move_item = move work item { $number } to { $state } in { $project }

# Failures, and what to do about them.

plane_check_access = Check `workspace` under [plane], and that the key's account is a Member of the project.
plane_check_address = Check `api_url` and `workspace` under [plane], and that Plane is up to date.
plane_key_refused = Plane refused the key (403). Renew PLANE_API_KEY, and restart Tollgate.
plane_no_project = Plane's workspace { $workspace } has no project { $name } that the key's account can see (it sees { $known }). Correct `plane_project` under [repos.triage], or add the account to the project.
plane_no_projects = none
plane_project_archived = The project { $project } is archived in Plane. Restore it, or change `plane_project` under [repos.triage].
plane_no_state = The project { $project } has no state in the group { $group }. Add one in Plane, under the project's settings.
plane_archive_items = Archive old work items.
plane_item_hidden = Plane has a work item for { $issue } in { $project }, but does not list it. Restore it from the project's archives, or delete it, then retry.
plane_address_too_long = The address of issue { $number } is too long to look for.
