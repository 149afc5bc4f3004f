//! `doctor --checks`: each repository's set-up and checks, through the calls that a delivery makes.
//!
//! It needs no log, and the worktrees and environments have locks of their own. So it runs in this
//! process, also beside `serve`, and the environment that it builds is there for the next delivery.

use std::ops::ControlFlow;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Result, bail};
use async_trait::async_trait;
use tokio::signal::unix::{SignalKind, signal};
use tollgate_actors::AdapterConfig;
use tollgate_adapters::{Level, registry};
use tollgate_events::forge::Repo;
use tollgate_events::run::Usage;
use tollgate_events::worktree::CheckResult;
use tollgate_workflows::delivery::WorkPolicy;
use tollgate_workflows::effect::{
    Attempt, BuildCommands, Call, CheckOut, CheckoutRecipe, ChecksCall, CommitLost, DetectCommands,
    Effect, Job, Meter, Recipe, RemoveWorktree, RunChecks, SandboxCall, SetUp, Setup, Source,
    WorkspaceCall, Worktree,
};
use tollgate_workflows::markdown::{end_of, one_line};
use tollgate_workflows::{Language, Secrets, english};

use super::{Report, sources_and_others};
use crate::config::Config;
use crate::output::note;
use crate::terminal::interruption;
use crate::wiring;

const SUBJECT: &str = "Checks";
const MAX_SHOWN_CHARS: usize = 2_000;

/// One repository's commands, in a worktree of their own.
struct Trial<'a> {
    config: &'a Config,
    workspace: AdapterConfig<WorkspaceCall>,
    sandbox: AdapterConfig<SandboxCall>,
    worktree: Worktree,
    progress: Arc<Progress>,
}

/// Tells of each command as it starts and as it ends.
struct Progress {
    repo: String,
    report: Arc<Report>,
    secrets: Secrets,
    /// When the latest command started.
    started: Mutex<Option<Instant>>,
}

/// Breaks if it was interrupted.
pub(super) async fn run(
    config: &Config,
    only: Option<Repo>,
    report: &Arc<Report>,
) -> ControlFlow<()> {
    let fail = |error: anyhow::Error| report.add(Level::Failure.of(SUBJECT, format!("{error:#}")));
    let repos = match only {
        Some(repo) => vec![repo],
        None => every_repo(config).await.map_err(fail).unwrap_or_default(),
    };
    if config.has_queue() {
        let text = "They run on this machine. A worker's may have other programs.";
        report.add(Level::Warning.of(SUBJECT, text));
    }
    let mut stop = pin!(stop_signal());
    for repo in repos {
        config.settings_notice(&repo).await.into_iter().for_each(note);
        let Ok(mut trial) = Trial::new(config, repo, report).map_err(fail) else { break };
        let ended = tokio::select! {
            biased;
            () = &mut stop => None,
            ended = trial.run() => Some(ended),
        };
        let was_interrupted = ended.is_none();
        // This waits until the processes of an interrupted command are gone.
        let removed = trial.call(RemoveWorktree { worktree: trial.worktree.clone() }).await;
        for error in ended.and_then(Result::err).into_iter().chain(removed.err()) {
            trial.progress.found(Level::Failure, format!("{error:#}"));
        }
        if was_interrupted {
            return ControlFlow::Break(());
        }
    }
    ControlFlow::Continue(())
}

/// Nothing is ever built in a repository that is configured only for triage to read.
async fn every_repo(config: &Config) -> Result<Vec<Repo>> {
    if config.policy.repos.is_empty() {
        return Ok(vec![config.repo(None).await?]);
    }
    let policies = registry::FORGES.iter().flat_map(|&kind| sources_and_others(config, kind).1);
    Ok(policies.map(|policy| policy.repo.clone()).collect())
}

/// Waits for Ctrl-C, for a supervisor's request to stop, or for the terminal to be closed.
async fn stop_signal() {
    let received = async |kind| signal(kind).ok()?.recv().await;
    tokio::select! {
        () = interruption() => {}
        Some(()) = received(SignalKind::terminate()) => {}
        Some(()) = received(SignalKind::hangup()) => {}
    }
}

impl<'a> Trial<'a> {
    fn new(config: &'a Config, repo: Repo, report: &Arc<Report>) -> Result<Self> {
        // The forge's own check has named a missing credential.
        let workspaces = wiring::workspaces(config, &mut Default::default(), &mut Vec::new());
        let progress = Arc::new(Progress {
            repo: repo.name.clone(),
            report: report.clone(),
            secrets: config.policy.secrets.clone(),
            started: Mutex::default(),
        });
        let (run, setup) = (wiring::clock().new_id(), Setup::default());
        Ok(Self {
            config,
            workspace: workspaces.adapter_config(),
            sandbox: config.sandbox_adapter(workspaces, None)?,
            worktree: Worktree { run, repo, name: None, recipe: None, setup },
            progress,
        })
    }

    async fn run(&mut self) -> Result<()> {
        let policy = &self.config.policy;
        let mut work = policy.of(&self.worktree.repo).work.clone();
        let commit = self.check_out(&work).await?;
        if !work.has_commands && !work.risk.allow_unchecked {
            let detect = DetectCommands { worktree: self.worktree.clone() };
            let BuildCommands { setup, checks } = self.call(detect).await?;
            if !setup.is_empty() || !checks.is_empty() {
                let text =
                    "No commands are configured, so those that were found in its base are run.";
                self.progress.found(Level::Ok, text);
            }
            work = WorkPolicy { setup, checks, ..work };
        }
        self.worktree.setup = work.setup(&policy.delivery);
        if !work.setup.is_empty() {
            self.set_up().await?;
        }
        if work.checks.is_empty() {
            let text = "It has no checks. To run some, set `checks` under [[repos]].";
            self.progress.found(Level::Warning, text);
            return Ok(());
        }
        let (time_limit, language) = (policy.delivery.check_time, Language::default());
        let checks = ChecksCall { commit, checks: work.checks, time_limit, language, proof: None };
        match self.call(RunChecks { worktree: self.worktree.clone(), checks }).await? {
            // Each result has been reported as it came.
            Ok(_) => Ok(()),
            Err(CommitLost(why)) => bail!(english(&why)),
        }
    }

    /// Gives the base's commit.
    async fn check_out(&mut self, work: &WorkPolicy) -> Result<String> {
        self.progress.doing("fetching the base");
        let (source, writable) = (Source::Branch(work.base.clone()), false);
        let call = CheckOut { worktree: self.worktree.clone(), source: source.clone(), writable };
        let commit = self.call(call).await?;
        // `serve` cleans up worktrees that belong to no workflow. With this, it is then rebuilt.
        let recipe =
            CheckoutRecipe { source, writable, commit: Some(commit.clone()), steps: Vec::new() };
        self.worktree.recipe = Some(Recipe::Checkout(recipe));
        Ok(commit)
    }

    async fn set_up(&self) -> Result<()> {
        self.progress.doing("installing the dependencies");
        let (worktree, started) = (self.worktree.clone(), Instant::now());
        if let Some(failure) = self.call(SetUp { worktree, language: Language::default() }).await? {
            bail!("The set-up fails, so no check was run. {}", english(&failure.cure()));
        }
        if self.progress.started.lock().is_ok_and(|started| started.is_none()) {
            let text = format!(
                "The set-up is copied from a stored environment ({}).",
                time_since(started)
            );
            self.progress.found(Level::Ok, text);
        }
        Ok(())
    }

    async fn call<C: Call>(&self, call: C) -> Result<C::Output> {
        let job = Job::new(call, self.worktree.run.to_string());
        let attempt = Attempt { job, meter: self.progress.clone() };
        let outcome = match &attempt.job.effect {
            Effect::Workspace(call) => self.workspace.adapter.perform(call, &attempt).await,
            Effect::Sandbox(call) => self.sandbox.adapter.perform(call, &attempt).await,
            other => bail!("`doctor` has no adapter for {:?}.", other.port()),
        };
        Ok(outcome.result?.into_value())
    }
}

impl Progress {
    fn doing(&self, what: &str) {
        note(self.secrets.redact(&format!("{}: {what}…", self.repo)));
    }

    fn found(&self, level: Level, text: impl AsRef<str>) {
        self.report.add(level.of(&self.repo, self.secrets.redact(text.as_ref())));
    }
}

#[async_trait]
impl Meter for Progress {
    async fn may_call(&self) -> bool {
        false
    }

    async fn spent(&self, _: Usage) {}

    fn command_started(&self, command: &str) {
        *self.started.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
        self.doing(&format!("running `{}`", one_line(command)));
    }

    fn command_ended(&self, CheckResult { command, passed, output }: &CheckResult) {
        let started = *self.started.lock().unwrap_or_else(PoisonError::into_inner);
        let (command, time) = (one_line(command), started.map(time_since).unwrap_or_default());
        if *passed {
            return self.found(Level::Ok, format!("`{command}` passes ({time})."));
        }
        // A secret that the cut goes through would not be recognised any more.
        let output = end_of(&self.secrets.redact(output), MAX_SHOWN_CHARS);
        self.found(Level::Failure, format!("`{command}` fails ({time}):\n{output}"));
    }
}

fn time_since(start: Instant) -> String {
    format!("{:.1} s", start.elapsed().as_secs_f64())
}
