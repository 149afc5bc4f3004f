//! The sandbox's port.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;
use tollgate_actors::AdapterConfig;
use tollgate_events::proof::Trial;
use tollgate_workflows::effect::{self, *};
use tollgate_workflows::text;
use tracing::Instrument;

use super::environment::Recipe;
use super::{Execution, Sandbox};
use crate::queue::Queue;
use crate::workspace::{OpenWorktree, Workspaces, redact};

struct SandboxAdapter {
    sandbox: Sandbox,
    workspaces: Workspaces,
    queue: Option<Queue>,
}

impl Sandbox {
    pub fn adapter_config(
        self,
        workspaces: Workspaces,
        queue: Option<Queue>,
        parallel: usize,
    ) -> AdapterConfig<SandboxCall> {
        // The wait for a worker has no limit, and the worker keeps the job's time.
        let timeout = if queue.is_some() { Duration::MAX } else { Duration::from_mins(1) };
        let adapter = Arc::new(SandboxAdapter { sandbox: self, workspaces, queue });
        AdapterConfig { name: text!(sandbox_name), adapter, concurrency: parallel, timeout }
    }
}

impl SandboxAdapter {
    /// Holds the worktree until `work` has ended. A worktree that was lost is restored first.
    async fn in_worktree<T: Send + 'static>(
        &self,
        worktree: &Worktree,
        attempt: &Attempt,
        work: impl for<'a> FnOnce(&'a mut Execution, &'a OpenWorktree) -> BoxFuture<'a, Fallible<T>>
        + Send
        + 'static,
    ) -> Outcome<T> {
        let open = match self.workspaces.open(worktree).await {
            Ok(open) => open,
            Err(failure) => return redact(&self.sandbox.0.secrets, Err(failure)).into(),
        };
        let setup = worktree.setup.clone();
        self.spawn(Some(worktree.repo.name.clone()), attempt, |execution| {
            Box::pin(async move {
                let result = async {
                    execution.recipe = Recipe::new(setup, &open)?;
                    execution.redo_earlier_steps(&open).await?;
                    work(execution, &open).await
                };
                let result = result.await;
                if open.keeps_its_files() == Ok(false) {
                    execution.give_back_environment().await;
                }
                match result {
                    Err(failure) => Err(open.abandon().await.unwrap_or(failure)),
                    Ok(output) => open.finish().await.map(|()| output),
                }
            })
        })
        .await
    }

    /// In a task of its own, `work` can stop its processes and count their spend even after this
    /// future has been dropped.
    async fn spawn<T: Send + 'static>(
        &self,
        repo: Option<String>,
        Attempt { job, meter }: &Attempt,
        work: impl FnOnce(&mut Execution) -> BoxFuture<'_, Fallible<T>> + Send + 'static,
    ) -> Outcome<T> {
        let stop = CancellationToken::new();
        let _stop_when_dropped = stop.clone().drop_guard();
        let mut execution = Execution {
            queue: self.queue.clone(),
            marker: job.marker.clone(),
            ..self.sandbox.execution(&self.workspaces, repo, job.class, meter.clone(), stop)
        };
        let running = async move {
            let result = work(&mut execution).await;
            let result = redact(&execution.sandbox.0.secrets, result);
            Outcome { result, paid_call: None, evidence: execution.evidence }
        };
        let outcome = tokio::spawn(running.in_current_span()).await;
        outcome.unwrap_or_else(|_| Err(Failure::unknown(text!(runtime_bug))).into())
    }
}

impl Health for SandboxAdapter {}

#[async_trait]
impl effect::Sandbox for SandboxAdapter {
    async fn set_up(&self, call: &SetUp, attempt: &Attempt) -> Outcome<Option<SetupFailure>> {
        let language = call.language;
        self.in_worktree(&call.worktree, attempt, move |it, open| it.set_up(open, language).boxed())
            .await
    }

    async fn run_checks(&self, call: &RunChecks, attempt: &Attempt) -> Outcome<OnCommit<Checked>> {
        if let Err(failure) = self.workspaces.fetch_missing_contents(&call.worktree).await {
            return redact(&self.sandbox.0.secrets, Err(failure)).into();
        }
        let checks = call.checks.clone();
        self.in_worktree(&call.worktree, attempt, |it, open| it.run_checks(open, checks).boxed())
            .await
    }

    async fn try_tests(&self, call: &TryTests, attempt: &Attempt) -> Outcome<Trial> {
        let trial = call.trial.clone();
        self.in_worktree(&call.worktree, attempt, |it, open| it.try_tests(open, trial).boxed())
            .await
    }

    async fn run_script(&self, call: &RunScript, attempt: &Attempt) -> Outcome<String> {
        let script = call.script.clone();
        let Some(worktree) = &call.worktree else {
            return self.spawn(None, attempt, |it| it.run_script(None, script).boxed()).await;
        };
        self.in_worktree(worktree, attempt, |it, open| it.run_script(Some(open), script).boxed())
            .await
    }

    async fn write_plan(&self, call: &WritePlan, attempt: &Attempt) -> Outcome<PlanResult> {
        let owned = call.clone();
        self.in_worktree(&call.worktree, attempt, |it, open| it.write_plan(open, owned).boxed())
            .await
    }

    async fn write_code(
        &self,
        call: &WriteCode,
        attempt: &Attempt,
    ) -> Outcome<OnCommit<CodeResult>> {
        let owned = call.clone();
        self.in_worktree(&call.worktree, attempt, |it, open| it.write_code(open, owned).boxed())
            .await
    }

    async fn run_prompt(&self, call: &RunPrompt, attempt: &Attempt) -> Outcome<PromptResult> {
        let prompt = call.prompt.clone();
        self.in_worktree(&call.worktree, attempt, |it, open| it.run_prompt(open, prompt).boxed())
            .await
    }
}
