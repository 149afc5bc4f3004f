//! The part of an attempt that runs commands, which is all that a worker gets. What comes before and
//! after it, such as the commit and the search for secrets, is always the host's.

use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tollgate_actors::Meter;
use tollgate_events::WorkflowId;
use tollgate_events::run::{Class, Fault};
use tollgate_workflows::effect::{ChecksCall, Failure, Outage, ScriptCall};

use super::agent::Turn;
use super::cell::stopped;
use super::{Attempt, Sandbox};
use crate::queue::{Ending, Occupation, Parcel, Queue};
use crate::workspace::{Loan, Returned, Workspace, Workspaces};

const EVIDENCE: [&str; 3] = ["prompt", "output", "errors"];

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Task {
    Agent(Turn),
    Checks(ChecksCall),
    Script(ScriptCall),
}

/// A task, as a worker is given it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Assignment {
    task: Task,
    workflow: Option<WorkflowId>,
    pub(crate) repo: Option<String>,
    pub(crate) class: Class,
    loan: Option<Loan>,
}

/// A worker's word on what came of it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    result: Result<Value, Fault>,
    retry_after: Option<Duration>,
    outage: Option<Outage>,
    evidence: Vec<(String, String)>,
    returned: Option<Returned>,
}

impl Assignment {
    pub(crate) fn occupation(&self) -> Occupation {
        let what = match self.task {
            Task::Agent(_) => "An agent",
            Task::Checks(_) => "Checks",
            Task::Script(_) => "A script",
        };
        let title = self.repo.as_ref().map_or(what.into(), |repo| format!("{what} for {repo}"));
        Occupation { title, workflow: self.workflow }
    }
}

impl Report {
    /// What is missing on a worker may be there on the host, so a failure says where it was.
    pub(crate) fn by(mut self, worker: &str) -> Self {
        if let Err(Fault { message, .. }) = &mut self.result {
            *message = format!("On the worker {worker}: {message}");
        }
        self
    }
}

impl From<Failure> for Parcel<Report> {
    fn from(failure: Failure) -> Self {
        let about = Report {
            result: Err(failure.fault),
            retry_after: failure.retry_after,
            outage: failure.outage,
            evidence: Vec::new(),
            returned: None,
        };
        Self { about, bundle: Vec::new() }
    }
}

impl Attempt {
    pub(super) async fn carry_out<T: DeserializeOwned>(
        &mut self,
        task: Task,
        workspace: Option<&Workspace>,
    ) -> Result<T, Failure> {
        let given = match self.queue.clone() {
            Some(queue) => self.delegate(&queue, task, workspace).await?,
            None => self.carry_out_here(&task, workspace).await?,
        };
        serde_json::from_value(given)
            .map_err(|_| Failure::unknown("The worker answered with the wrong kind of result."))
    }

    async fn carry_out_here(
        &mut self,
        task: &Task,
        workspace: Option<&Workspace>,
    ) -> Result<Value, Failure> {
        match (task, workspace) {
            (Task::Agent(turn), Some(workspace)) => {
                Ok(self.converse(workspace, turn).await?.into())
            }
            (Task::Checks(call), Some(workspace)) => {
                Ok(json!(self.run_checks(workspace, call).await?))
            }
            (Task::Script(call), workspace) => self.run_script(workspace, call).await,
            (_, None) => Err(Failure::permanent("That work needs a worktree.")),
        }
    }

    async fn delegate(
        &mut self,
        queue: &Queue,
        task: Task,
        workspace: Option<&Workspace>,
    ) -> Result<Value, Failure> {
        let checked = if let Task::Checks(call) = &task { Some(call.commit.clone()) } else { None };
        let workflow = self.marker.split('/').next().and_then(|id| id.parse().ok());
        let mut assignment =
            Assignment { task, workflow, repo: self.repo.clone(), class: self.class, loan: None };
        let Parcel { about: report, bundle } = loop {
            // Made anew if it is needed again, so that no waiting job keeps one in memory.
            let mut bundle = Vec::new();
            if let Some(workspace) = workspace {
                let (loan, files) = workspace.lend(checked.as_deref()).await?;
                (assignment.loan, bundle) = (Some(loan), files);
            }
            match queue.have_done(&assignment, bundle, &*self.meter, &self.stop).await? {
                Ending::Done(parcel) => break *parcel,
                Ending::Withdrawn => return Err(stopped()),
                Ending::Lost => tracing::warn!("Redis has lost a job, so it is queued again."),
            }
        };
        for name in EVIDENCE {
            let found = report.evidence.iter().find(|(its_name, _)| its_name == name);
            self.evidence.extend(found.map(|(_, text)| (name, text.clone())));
        }
        let wants_return = assignment.loan.is_some_and(|loan| loan.wants_return);
        if let Some((workspace, returned)) = workspace.zip(report.returned).filter(|_| wants_return)
        {
            let taken = workspace.take_back(returned, &bundle).await;
            taken.map_err(|failure| self.after_running(failure))?;
        }
        report.result.map_err(|fault| Failure {
            retry_after: report.retry_after,
            outage: report.outage,
            ..Failure::new(fault.kind, fault.message)
        })
    }

    /// The commands have run, whatever has become of their files.
    fn after_running(&self, failure: Failure) -> Failure {
        if self.class == Class::Once { Failure::unknown(failure.fault.message) } else { failure }
    }
}

impl Sandbox {
    /// A worker's side of [`Attempt::delegate`].
    pub(crate) async fn work_on(
        &self,
        Parcel { about: assignment, bundle }: Parcel<Assignment>,
        workspaces: &Workspaces,
        meter: Arc<dyn Meter>,
        stop: CancellationToken,
    ) -> Result<Parcel<Report>, Failure> {
        let Assignment { task, repo, class, loan, .. } = assignment;
        let wants_return = loan.as_ref().is_some_and(|loan| loan.wants_return);
        let mirror = match loan {
            Some(loan) => Some(workspaces.mirror(loan, bundle).await?),
            None => None,
        };
        let mut attempt = self.attempt(workspaces, repo, class, meter, stop);
        let mut result =
            attempt.carry_out_here(&task, mirror.as_ref().map(|it| &it.workspace)).await;
        let (mut returned, mut bundle) = (None, Vec::new());
        if let Some(mirror) = mirror {
            if wants_return {
                match mirror.give_back().await {
                    Ok((about, files)) => (returned, bundle) = (Some(about), files),
                    Err(failure) => result = Err(attempt.after_running(failure)),
                }
            }
            mirror.remove().await;
        }
        let failure = result.as_ref().err();
        let (retry_after, outage) =
            failure.map(|it| (it.retry_after, it.outage)).unwrap_or_default();
        let result =
            result.map_err(|it| Fault { message: attempt.redact(&it.fault.message), ..it.fault });
        let evidence = attempt.evidence.into_iter().map(|(name, it)| (name.into(), it)).collect();
        Ok(Parcel { about: Report { result, retry_after, outage, evidence, returned }, bundle })
    }
}
