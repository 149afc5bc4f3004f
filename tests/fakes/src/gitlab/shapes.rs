//! The JSON of GitLab's answers.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::state::{Issue, Project, Role};
use super::{Comment, account_id};

pub(super) fn time(milliseconds: i64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(milliseconds).expect("it is from the clock"))
}

pub(super) fn user(login: &str) -> Value {
    json!({"id": account_id(login), "username": login, "name": login, "state": "active"})
}

pub(super) fn with(mut object: Value, more: Value) -> Value {
    let fields = more.as_object().cloned().unwrap_or_default();
    object.as_object_mut().expect("it is an object").extend(fields);
    object
}

pub(super) fn project(project: &Project) -> Value {
    let usual = json!({
        "id": project.id,
        "path_with_namespace": project.name,
        "web_url": project.url,
        "default_branch": project.default_branch,
        "archived": false,
        "visibility": "private",
        "issues_access_level": "enabled",
        "merge_requests_access_level": "enabled",
        "builds_access_level": "enabled",
        "ci_config_path": "",
        "squash_option": "default_off",
        "remove_source_branch_after_merge": true,
    });
    with(usual, json!(project.settings))
}

pub(super) fn members(project: &Project) -> Vec<Value> {
    let member = |(login, role): (&String, &Role)| {
        let state = if project.blocked.contains(login) { "blocked" } else { "active" };
        with(user(login), json!({"access_level": *role as u8, "state": state}))
    };
    project.roles.iter().filter(|(_, role)| **role != Role::None).map(member).collect()
}

/// As a list shows it.
pub(super) fn item(project: &Project, item: &Issue) -> Value {
    let is_merged = item.state() == "merged";
    let common = json!({
        "id": item.id,
        "iid": item.number,
        "project_id": project.id,
        "web_url": item.html_url,
        "title": item.title,
        "description": Some(&item.body).filter(|body| !body.is_empty()),
        "state": item.state(),
        "author": user(&item.author),
        "assignees": [],
        "labels": item.labels,
        "created_at": time(item.created_at),
        "updated_at": time(item.updated_at),
        "closed_at": item.closed_at.filter(|_| !is_merged).map(time),
    });
    let own = match &item.source {
        None => json!({
            "confidential": item.is_confidential,
            "moved_to_id": item.moved_to_id,
            "issue_type": item.issue_type(),
            "type": item.issue_type().to_uppercase(),
        }),
        Some(source) => json!({
            "draft": item.is_draft(),
            "reviewers": Vec::from_iter(item.reviewers.iter().map(|login| user(login))),
            "merged_at": item.closed_at.filter(|_| is_merged).map(time),
            "source_project_id": project.id,
            "target_project_id": project.id,
            "source_branch": source.branch,
            "target_branch": source.base,
            "sha": source.head,
            "merge_commit_sha": source.merge_commit,
            "squash_commit_sha": null,
            "squash": source.squash,
            "force_remove_source_branch": source.removes_branch,
        }),
    };
    with(common, own)
}

pub(super) fn note(item: &Issue, note: &Comment) -> Value {
    let usual = json!({
        "id": note.id,
        "body": note.body,
        "author": user(&note.author),
        "created_at": time(note.created_at),
        "updated_at": time(note.updated_at),
        "system": item.system_notes.iter().any(|it| it.id == note.id),
        "noteable_type": if item.source.is_some() { "MergeRequest" } else { "Issue" },
        "noteable_iid": item.number,
        "internal": false,
    });
    with(usual, item.note_fields.get(&note.id).cloned().unwrap_or_default())
}
