"""Makes the calls that Tollgate makes to GitLab, with python-gitlab, and prints what it saw.

Reads the server's address, its authority's file, a token and a project's path on stdin.
"""

import json
import sys
from collections.abc import Callable
from typing import Any

import gitlab
from gitlab.v4.objects import Project

Seen = dict[str, Any]


def refusal(call: Callable[[], object]) -> list[object]:
    """The library's name for the error, and its status."""
    try:
        call()
    except gitlab.GitlabError as error:
        return [type(error).__name__, error.response_code]
    raise AssertionError("the call was not refused")


def issues(project: Project) -> Seen:
    made = project.issues.create(
        {"title": "내보내기", "description": "As CSV", "labels": ["a", "b"]}
    )
    made.notes.create({"body": "Noted"})
    made.links.create({"target_project_id": project.id, "target_issue_iid": 1})
    project.issues.update(made.iid, {"remove_labels": "a", "state_event": "close"})
    issue = project.issues.get(made.iid)
    listed = project.issues.list(iterator=True, per_page=2, issue_type="issue", sort="asc")
    return {
        "issue": [issue.title, issue.state, issue.labels],
        "pages": [listed.total, listed.total_pages, [each.iid for each in listed]],
        "notes": [note.body for note in issue.notes.list(get_all=True)],
        "links": [[link.iid, link.link_type] for link in issue.links.list(get_all=True)],
        "label_events": [event.action for event in issue.resourcelabelevents.list(get_all=True)],
        "state_events": [event.state for event in issue.resourcestateevents.list(get_all=True)],
        "labels": [label.name for label in project.labels.list(search="B", get_all=True)],
        "no_issue": refusal(lambda: project.issues.get(99)),
    }


def repository(project: Project) -> Seen:
    rules = project.protectedbranches.list(get_all=True)
    return {
        "file": project.files.raw("src/export.rs", ref="HEAD").decode(),
        "tree": [entry["name"] for entry in project.repository_tree(iterator=True)],
        "protected": [project.branches.get("develop").protected, [rule.name for rule in rules]],
        "push_rule": project.pushrules.get().branch_name_regex,
        "no_file": refusal(lambda: project.files.raw("absent", ref="HEAD")),
    }


def merge_requests(project: Project) -> Seen:
    fields = {"title": "Draft: Export", "source_branch": "feat/a", "target_branch": "develop"}
    made = project.mergerequests.create(fields | {"squash": True, "remove_source_branch": True})
    made.notes.create({"body": "Noted"})
    request = project.mergerequests.get(made.iid)
    listed = project.mergerequests.list(source_branch="feat/a", state="all", get_all=True)
    pipeline = project.pipelines.create({"ref": "develop"})
    failed = project.pipelines.get(int(project.mergerequests.get(1).head_pipeline["id"]))
    job = failed.jobs.list(get_all=True)[0]
    statuses = project.commits.get(failed.sha, lazy=True).statuses.list(get_all=True)
    status = {"name": "proof", "state": "success", "ref": failed.ref, "pipeline_id": failed.id}
    added = project.commits.get(failed.sha, lazy=True).statuses.create(status)
    project.mergerequests.update(made.iid, {"description": "Proven"})
    return {
        "added_status": [added.status, added.pipeline_id == failed.id],
        "pipelines_of_commit": len(project.pipelines.list(sha=failed.sha, get_all=True)),
        "pipelines_of_request": len(project.mergerequests.get(1).pipelines.list(get_all=True)),
        "description": project.mergerequests.get(made.iid).description,
        "request": [request.draft, request.squash, request.force_remove_source_branch],
        "requests": [each.iid for each in listed],
        "second_request": refusal(lambda: project.mergerequests.create(fields)),
        "pipelines": [pipeline.status, failed.status, len(failed.bridges.list(get_all=True))],
        "log": b"line 3 is too long" in project.jobs.get(job.id, lazy=True).trace(),
        "statuses": [[status.name, status.status] for status in statuses],
    }


def main(given: dict[str, str]) -> Seen:
    def connect(token: str) -> gitlab.Gitlab:
        return gitlab.Gitlab(given["url"], private_token=token, ssl_verify=given["authority"])

    client = connect(given["token"])
    client.auth()
    assert client.user is not None
    project = client.projects.get(given["project"])
    members = project.members_all.list(get_all=True)
    return {
        "user": [client.user.username, client.user.commit_email],
        "scopes": client.personal_access_tokens.get("self").scopes,
        "role": [project.members_all.get(client.user.id).access_level, len(members)],
        "wrong_token": refusal(connect("glpat-other").auth),
        "no_project": refusal(lambda: client.projects.get("acme/absent")),
        **issues(project),
        **repository(project),
        **merge_requests(project),
    }


if __name__ == "__main__":
    json.dump(main(json.load(sys.stdin)), sys.stdout)
