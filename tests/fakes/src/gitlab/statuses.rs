//! The statuses of commits, which GitLab keeps in pipelines.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::api::{Outcome, Visit, error, malformed, not_found, text};
use super::ci::{EXTERNAL, Run};
use super::items::within;
use super::repo::Repo;
use super::state::{Project, Role};
use super::{CommitStatus, shapes};
use crate::wire::Answer;

const MAX_FIELD_CHARS: usize = 255;
const STATES: [&str; 6] = ["pending", "running", "success", "failed", "canceled", "skipped"];

/// The jobs of the commit's pipelines are among them.
pub(super) fn list(visit: &Visit, commit: &str) -> Outcome {
    let project = &*visit.project;
    project.git.commit(commit).ok_or_else(|| not_found("Commit"))?;
    let of_run = |run: &Run| {
        let all = run.jobs().into_iter().chain(run.statuses.iter().map(shape));
        Vec::from_iter(all.map(|it| shapes::with(it, json!({ "pipeline_id": run.id }))))
    };
    visit.page(&[], project.runs.iter().filter(|it| it.commit == commit).flat_map(of_run).collect())
}

pub(super) fn add(visit: &mut Visit, commit: &str) -> Outcome {
    let optional = ["name", "ref", "description", "target_url", "pipeline_id"];
    let fields = visit.fields(&["state"], &optional)?;
    visit.need(Role::Developer)?;
    let field = |name| within(&fields, name, MAX_FIELD_CHARS);
    let url = Some(field("target_url")?).filter(|url| !url.is_empty());
    let status =
        CommitStatus::new(field("name")?, text(&fields["state"]), field("description")?, url);
    if !STATES.contains(&&*status.state) {
        return Err(malformed("state does not have a valid value"));
    }
    if status.has_bad_url() {
        return Err(malformed("target_url is blocked: only http and https are allowed"));
    }
    let commit = visit.project.git.commit(commit).ok_or_else(|| not_found("Commit"))?;
    let (git_ref, id) = (fields["ref"].as_str(), fields["pipeline_id"].as_u64());
    let run = visit.project.pipeline_for_status(&commit, git_ref, id);
    let is_repeated = |it: &CommitStatus| it.name == status.name && it.state == status.state;
    if ["pending", "running"].contains(&&*status.state) && run.statuses.iter().any(is_repeated) {
        return Err(error(400, "Cannot transition status"));
    }
    let answer = shapes::with(shape(&status), json!({ "sha": commit, "pipeline_id": run.id }));
    run.put(status);
    Ok(Answer::json(201, answer))
}

fn shape(CommitStatus { name, state, description, url }: &CommitStatus) -> Value {
    json!({
        "name": name,
        "status": state,
        "description": description,
        "target_url": url,
        "allow_failure": false,
    })
}

impl Project {
    /// The newest that fits all that is given, or else a new one.
    fn pipeline_for_status(
        &mut self,
        commit: &str,
        git_ref: Option<&str>,
        id: Option<u64>,
    ) -> &mut Run {
        let fits = |run: &Run| {
            run.commit == commit
                && git_ref.is_none_or(|it| it == run.git_ref)
                && id.is_none_or(|it| it == run.id)
        };
        let place = self.runs.iter().rposition(fits).unwrap_or_else(|| {
            let branch = self.git.tips().into_iter().find(|(_, tip)| tip == commit);
            let branch = branch.map(|(branch, _)| branch).unwrap_or_default();
            self.runs.push(Run::new(EXTERNAL, git_ref.unwrap_or(&branch), commit));
            self.runs.len() - 1
        });
        &mut self.runs[place]
    }
}

impl Run {
    fn put(&mut self, status: CommitStatus) {
        self.statuses.retain(|it| it.name != status.name);
        self.statuses.push(status);
    }
}

impl Repo {
    /// What a CI outside GitLab reports.
    pub fn status_of_commit(&self, commit: &str, name: &str, status: &str) {
        let status = CommitStatus::new(name, status, "", None);
        self.with(|project| project.pipeline_for_status(commit, None, None).put(status));
    }

    /// The latest of each name, without the jobs of GitLab's own CI.
    pub fn statuses(&self, commit: &str) -> Vec<CommitStatus> {
        self.with(|project| {
            let runs = project.runs.iter().filter(|run| run.commit == commit);
            let named = runs.flat_map(|run| &run.statuses).map(|it| (&it.name, it.clone()));
            BTreeMap::from_iter(named).into_values().collect()
        })
    }
}
