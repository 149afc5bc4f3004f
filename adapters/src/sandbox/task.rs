//! The part of an attempt that runs commands, which is all that a worker gets. What comes before and
//! after it, such as the commit and the search for secrets, is always the host's.

use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tollgate_events::WorkflowId;
use tollgate_events::run::{Class, StoredFailure};
use tollgate_workflows::effect::{
    ChecksCall, Failure, Fallible, Meter, Outage, ScriptCall, TrialCall,
};
use tollgate_workflows::live::TRANSCRIPT;
use tollgate_workflows::{Language, Text, english, text};

use super::agent::AgentRun;
use super::environment::Recipe;
use super::instance::stopped;
use super::{Execution, Sandbox};
use crate::queue::{Host, JobEnd, JobInfo, Payload, Queue};
use crate::workspace::{OpenWorktree, ReturnedFiles, Snapshot, Workspaces, redact};

const EVIDENCE: [&str; 4] = ["prompt", TRANSCRIPT, "output", "errors"];

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Task {
    Setup(Language),
    Agent(AgentRun),
    Checks(ChecksCall),
    Trial(TrialCall),
    Script(ScriptCall),
}

/// A task, as a worker is given it.
#[derive(Serialize, Deserialize)]
pub(crate) struct JobSpec {
    task: Task,
    workflow: Option<WorkflowId>,
    pub(crate) repo: Option<String>,
    pub(crate) class: Class,
    #[serde(default)]
    recipe: Recipe,
    #[serde(rename = "loan")]
    snapshot: Option<Snapshot>,
}

/// What a worker says has come of it.
#[derive(Serialize, Deserialize)]
pub(crate) struct JobResult {
    result: Result<Value, StoredFailure>,
    retry_after: Option<Duration>,
    outage: Option<Outage>,
    evidence: Vec<(String, String)>,
    returned: Option<ReturnedFiles>,
}

impl JobSpec {
    pub(crate) fn job_info(&self) -> JobInfo {
        let what = match self.task {
            Task::Setup(_) => "The set-up",
            Task::Agent(_) => "An agent",
            Task::Checks(_) => "Checks",
            Task::Trial(_) => "A plan's tests",
            Task::Script(_) => "A script",
        };
        let title = self.repo.as_ref().map_or(what.into(), |repo| format!("{what} for {repo}"));
        JobInfo { title, workflow: self.workflow }
    }
}

impl JobResult {
    fn new(result: Fallible<Value>) -> Self {
        let failure = result.as_ref().err();
        Self {
            retry_after: failure.and_then(|it| it.retry_after),
            outage: failure.and_then(|it| it.outage),
            result: result.map_err(|it| StoredFailure { kind: it.kind, message: it.message }),
            evidence: Vec::new(),
            returned: None,
        }
    }

    /// What is missing on a worker may be there on the host, so a failure says where it was.
    pub(crate) fn by(mut self, worker: &str) -> Self {
        if let Err(StoredFailure { message, .. }) = &mut self.result {
            *message = text!(queue_on_worker, worker, cause = &*message);
        }
        self
    }
}

impl From<Failure> for Payload<JobResult> {
    fn from(failure: Failure) -> Self {
        Self { header: JobResult::new(Err(failure)), bundle: Vec::new() }
    }
}

impl Execution {
    async fn run_task(&mut self, task: &Task, worktree: Option<&OpenWorktree>) -> Fallible<Value> {
        match (task, worktree) {
            (Task::Setup(language), Some(worktree)) => {
                Ok(json!(self.set_up_here(worktree, *language).await?))
            }
            (Task::Agent(run), Some(worktree)) => {
                Ok(json!(self.run_agent_here(worktree, run).await?))
            }
            (Task::Checks(call), Some(worktree)) => {
                Ok(json!(self.run_checks_here(worktree, call).await?))
            }
            (Task::Trial(call), Some(worktree)) => {
                Ok(json!(self.try_tests_here(worktree, call).await?))
            }
            (Task::Script(call), worktree) => {
                Ok(self.run_script_here(worktree, call).await?.into())
            }
            (_, None) => Err(Failure::permanent(text!(runtime_bug))),
        }
    }

    /// Has a worker run the task. `T` is what the task gives when it runs here.
    pub(super) async fn delegate<T: DeserializeOwned>(
        &mut self,
        queue: &Queue,
        task: Task,
        worktree: Option<&OpenWorktree>,
    ) -> Fallible<T> {
        let checked = match &task {
            Task::Setup(_) | Task::Trial(_) => self.recipe.base_commit.clone(),
            Task::Checks(call) => Some(call.commit.clone()),
            Task::Agent(_) | Task::Script(_) => None,
        };
        let (repo, recipe) = (self.repo.clone(), self.recipe.clone());
        let workflow = self.marker.split('/').next().and_then(|id| id.parse().ok());
        let mut job = JobSpec { task, workflow, repo, recipe, class: self.class, snapshot: None };
        let Payload { header: answer, bundle } = loop {
            // Made anew if it is needed again, so that no waiting job keeps one in memory.
            let mut bundle = Vec::new();
            if let Some(worktree) = worktree {
                let (snapshot, files) = worktree.export_snapshot(checked.as_deref()).await?;
                (job.snapshot, bundle) = (Some(snapshot), files);
            }
            let host = Host { meter: &*self.meter, pictures: &self.sandbox.0.pictures };
            match queue.run_job(&job, bundle, host, &self.stop).await? {
                JobEnd::Done(payload) => break *payload,
                JobEnd::Withdrawn => return Err(stopped()),
                JobEnd::Lost => tracing::warn!("Redis has lost a job, so it is queued again."),
            }
        };
        for name in EVIDENCE {
            let found = answer.evidence.iter().find(|(its_name, _)| its_name == name);
            self.evidence.extend(found.map(|(_, text)| (name, text.clone())));
        }
        let wants_return = job.snapshot.is_some_and(|snapshot| snapshot.wants_return);
        if let Some((worktree, returned)) = worktree.zip(answer.returned).filter(|_| wants_return) {
            let taken = worktree.import_changes(returned, bundle).await;
            taken.map_err(|failure| self.after_running(failure))?;
        }
        let output = answer.result.map_err(|stored| Failure {
            retry_after: answer.retry_after,
            outage: answer.outage,
            ..Failure::new(stored.kind, without_markup(stored.message))
        })?;
        serde_json::from_value(output).map_err(|_| Failure::unknown(text!(queue_answer_unreadable)))
    }

    /// The commands have run, whatever has become of their files.
    fn after_running(&self, failure: Failure) -> Failure {
        if self.class == Class::Once { Failure::unknown(failure.message) } else { failure }
    }
}

/// Whoever can write to Redis can pose as a worker, and must not put links or markup on a card.
pub(super) fn without_markup(text: Text) -> Text {
    match text {
        Text::Markdown(_) | Text::Link { .. } => Text::Plain(english(&text)),
        Text::Message { id, args } => {
            let args = args.into_iter().map(|(name, value)| (name, without_markup(value)));
            Text::Message { id, args: args.collect() }
        }
        Text::List(layout, items) => {
            Text::List(layout, items.into_iter().map(without_markup).collect())
        }
        Text::Quote(text) => Text::quote(without_markup(*text)),
        Text::Plain(_) | Text::Number(_) | Text::Time(_) | Text::Code(_) | Text::Block(_) => text,
    }
}

impl Sandbox {
    /// A worker's side of [`Execution::delegate`].
    pub(crate) async fn work_on(
        &self,
        Payload { header: job, bundle }: Payload<JobSpec>,
        workspaces: &Workspaces,
        meter: Arc<dyn Meter>,
        stop: CancellationToken,
    ) -> Fallible<Payload<JobResult>> {
        let JobSpec { task, repo, class, recipe, snapshot, .. } = job;
        let wants_return = snapshot.as_ref().is_some_and(|snapshot| snapshot.wants_return);
        let mirror = match snapshot {
            Some(snapshot) => Some(workspaces.mirror(snapshot, bundle).await?),
            None => None,
        };
        let mut execution =
            Execution { recipe, ..self.execution(workspaces, repo, class, meter, stop) };
        let mut result = execution.run_task(&task, mirror.as_ref().map(|it| &it.worktree)).await;
        let (mut returned, mut bundle) = (None, Vec::new());
        if let Some(mirror) = mirror {
            if wants_return {
                if let Ok(Some(plan)) = mirror.worktree.read_note("plan.md").await {
                    mirror.worktree.adopt_setup_outputs(&plan).await?;
                }
                match mirror.export_changes().await {
                    Ok((header, files)) => (returned, bundle) = (Some(header), files),
                    Err(failure) => result = Err(execution.after_running(failure)),
                }
            }
            execution.give_back_environment().await;
            mirror.remove().await;
        }
        let result = redact(&self.0.secrets, result);
        let evidence = execution.evidence.into_iter().map(|(name, it)| (name.into(), it)).collect();
        Ok(Payload { header: JobResult { evidence, returned, ..JobResult::new(result) }, bundle })
    }
}
