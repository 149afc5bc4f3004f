//! Pipelines and their jobs.

use serde_json::{Value, json};

use super::CommitStatus;
use super::api::{Outcome, Visit, not_found, text};
use super::repo::Repo;
use super::shapes;
use super::state::{Issue, Project, Role, new_id, now};
use crate::wire::Answer;

pub(super) const EXTERNAL: &str = "external";
pub(super) const FOR_MERGE_REQUEST: &str = "merge_request_event";

/// A pipeline, as a test reads it back. It runs until it has jobs.
#[derive(Clone, Debug)]
pub struct Run {
    pub id: u64,
    pub git_ref: String,
    /// Its variables, as they were sent.
    pub inputs: Value,
    pub(super) commit: String,
    pub(super) source: &'static str,
    /// The latest of each name.
    pub(super) statuses: Vec<CommitStatus>,
    jobs: Vec<Job>,
    /// The child pipeline that one more job has started, and whose result that job takes.
    child: Option<Box<Run>>,
    /// Its status while nothing is in it.
    if_empty: &'static str,
}

#[derive(Clone, Debug)]
struct Job {
    id: u64,
    name: String,
    status: String,
    log: String,
    failure_reason: String,
    ended: i64,
}

impl Job {
    fn new(name: &str, status: &str, log: &str) -> Self {
        Self {
            id: new_id(),
            name: name.into(),
            status: status.into(),
            log: log.into(),
            failure_reason: "script_failure".into(),
            ended: now(),
        }
    }
}

impl Run {
    pub(super) fn new(source: &'static str, git_ref: &str, commit: &str) -> Self {
        Self {
            id: new_id(),
            git_ref: git_ref.into(),
            inputs: Value::Null,
            commit: commit.into(),
            source,
            statuses: Vec::new(),
            jobs: Vec::new(),
            child: None,
            if_empty: if source == EXTERNAL { "created" } else { "running" },
        }
    }

    pub(super) fn is_of(&self, request: &Issue) -> bool {
        self.git_ref == ref_of(request.number)
            || request.source.iter().any(|it| it.branch == self.git_ref)
    }

    pub(super) fn shape(&self, project: &Project) -> Value {
        json!({
            "id": self.id,
            "sha": self.commit,
            "project_id": project.id,
            "ref": self.git_ref,
            "source": self.source,
            "status": self.status(),
            "web_url": format!("{}/-/pipelines/{}", project.url, self.id),
        })
    }

    /// A commit status counts like a job, even in a pipeline that had ended without any.
    fn status(&self) -> &'static str {
        let jobs = self.jobs.iter().chain(self.child.iter().flat_map(|it| &it.jobs));
        let jobs = jobs.map(|job| &job.status);
        let all = Vec::from_iter(jobs.chain(self.statuses.iter().map(|it| &it.state)));
        if all.is_empty() || (self.jobs.is_empty() && self.if_empty == "running") {
            return self.if_empty;
        }
        let has = |status: &&str| all.iter().any(|it| it == status);
        ["running", "pending", "manual", "failed", "canceled"]
            .into_iter()
            .find(has)
            .unwrap_or("success")
    }

    /// Newest first.
    pub(super) fn jobs(&self) -> Vec<Value> {
        let shape = |Job { id, name, status, failure_reason, ended, .. }: &Job| {
            let job = json!({"id": id, "name": name, "status": status, "stage": "test", "allow_failure": false});
            let failure =
                json!({"failure_reason": failure_reason, "finished_at": shapes::time(*ended)});
            shapes::with(job, if status == "failed" { failure } else { Value::Null })
        };
        self.jobs.iter().rev().map(shape).collect()
    }

    pub(super) fn bridges(&self, project: &Project) -> Vec<Value> {
        let bridge = |child: &Run| json!({"id": child.id, "name": "trigger", "status": child.status(), "stage": "test", "allow_failure": false, "downstream_pipeline": child.shape(project)});
        Vec::from_iter(self.child.as_deref().map(bridge))
    }

    fn with_child(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.child.as_deref())
    }
}

fn ref_of(merge_request: u64) -> String {
    format!("refs/merge-requests/{merge_request}/head")
}

/// Newest first.
pub(super) fn list(visit: &Visit) -> Outcome {
    let (project, commit) = (&*visit.project, visit.request.param("sha"));
    let fits = |run: &&Run| {
        commit.as_ref().is_none_or(|it| *it == run.commit)
            && visit.request.param("ref").is_none_or(|it| it == run.git_ref)
    };
    let runs = project.runs.iter().rev().filter(fits);
    visit.page(&["sha", "ref"], runs.map(|run| run.shape(project)).collect())
}

pub(super) fn find(visit: &Visit, id: &str) -> Result<Run, Answer> {
    let found =
        visit.project.runs.iter().flat_map(Run::with_child).find(|run| run.id.to_string() == id);
    found.cloned().ok_or_else(|| not_found("Pipeline"))
}

pub(super) fn start(visit: &mut Visit) -> Outcome {
    let fields = visit.fields(&["ref"], &["variables"])?;
    visit.need(Role::Developer)?;
    let (project, git_ref) = (&mut *visit.project, text(&fields["ref"]));
    let refusal = |why: &str| Answer::json(400, json!({"message": {"base": [why]}}));
    let commit = project.git.tip(git_ref).ok_or_else(|| refusal("Reference not found"))?;
    if !project.may_merge(git_ref, project.own_role()) {
        return Err(refusal("You do not have sufficient permission to run a pipeline"));
    }
    if !project.files_of(git_ref).any(|(path, _)| path == ".gitlab-ci.yml") {
        return Err(refusal("Missing CI config file"));
    }
    let variables = fields["variables"].as_array().into_iter().flatten();
    let inputs = variables.map(|it| (text(&it["key"]), it["value"].clone())).collect();
    let run = Run { inputs, ..Run::new("api", git_ref, &commit) };
    project.runs.push(run.clone());
    Ok(Answer::json(201, run.shape(project)))
}

/// With the marks and colours that a runner adds.
pub(super) fn trace(visit: &Visit, id: &str) -> Outcome {
    let mut jobs = visit.project.runs.iter().flat_map(Run::with_child).flat_map(|run| &run.jobs);
    let log = &jobs.find(|job| job.id.to_string() == id).ok_or_else(|| not_found("Job"))?.log;
    let mark = |edge: &str| format!("section_{edge}:1700000000:step_script\r\x1b[0K");
    let end = "\x1b[31;1mERROR: Job failed: exit code 1\x1b[0;m";
    Ok(Answer::text(200, format!("{}{log}\n{}{end}\n", mark("start"), mark("end"))))
}

impl Repo {
    /// The job `name` fails on the merge request's present head, having printed `log`.
    pub fn fail_ci(&self, number: u64, name: &str, log: &str) {
        self.run_ci(number, Job::new(name, "failed", log));
    }

    pub fn pass_ci(&self, number: u64, name: &str) {
        self.run_ci(number, Job::new(name, "success", ""));
    }

    /// It fails for a reason that is not its script's, such as `runner_system_failure`.
    pub fn break_ci(&self, number: u64, name: &str, reason: &str) {
        self.run_ci(number, Job { failure_reason: reason.into(), ..Job::new(name, "failed", "") });
    }

    /// The job fails in a child pipeline.
    pub fn fail_child_ci(&self, number: u64, name: &str, log: &str) {
        self.pass_ci(number, "generate");
        self.with(|project| {
            let parent = project.runs.last_mut().expect("it was just added");
            let child = Run::new("parent_pipeline", &parent.git_ref, &parent.commit);
            parent.child =
                Some(Box::new(Run { jobs: vec![Job::new(name, "failed", log)], ..child }));
        });
    }

    /// One more job of the last pipeline.
    pub fn add_job(&self, name: &str, status: &str) {
        self.with(|it| {
            it.runs.last_mut().expect("there is a pipeline").jobs.push(Job::new(name, status, ""))
        });
    }

    /// A pipeline of the default branch's last commit.
    pub fn run_base_ci(&self, name: &str, status: &str) {
        self.with(|project| {
            let commit =
                project.git.tip(&project.default_branch).expect("a repository is attached");
            let run = Run::new("push", &project.default_branch, &commit);
            project.runs.push(Run { jobs: vec![Job::new(name, status, "")], ..run });
        });
    }

    /// The same in a pipeline for the merge request, whose ref is not its branch.
    pub fn run_merge_request_ci(&self, number: u64, name: &str, status: &str) {
        let (git_ref, jobs) = (ref_of(number), vec![Job::new(name, status, "")]);
        let run = Run { jobs, ..Run::new(FOR_MERGE_REQUEST, &git_ref, &self.pull(number).head) };
        self.with(|project| project.runs.push(run));
    }

    /// The head's pipeline is `skipped`, or has `failed` as one with a broken config does.
    pub fn end_ci_without_jobs(&self, number: u64, status: &'static str) {
        let pull = self.pull(number);
        let run = Run { if_empty: status, ..Run::new("push", &pull.branch, &pull.head) };
        self.with(|project| project.runs.push(run));
    }

    /// Without those that only hold commit statuses.
    pub fn runs(&self) -> Vec<Run> {
        self.with(|it| it.runs.iter().filter(|run| run.source != EXTERNAL).cloned().collect())
    }

    /// Each job has a name, and `success`, `failed` or `canceled`.
    pub fn end_run(&self, id: u64, jobs: &[(&str, &str)]) {
        self.with(|project| {
            let run = project.runs.iter_mut().find(|run| run.id == id).expect("it was started");
            run.jobs = jobs.iter().map(|(name, status)| Job::new(name, status, "")).collect();
        });
    }

    fn run_ci(&self, number: u64, job: Job) {
        let pull = self.pull(number);
        let run = Run { jobs: vec![job], ..Run::new("push", &pull.branch, &pull.head) };
        self.with(|project| project.runs.push(run));
    }
}
