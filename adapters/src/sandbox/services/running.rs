//! Starting the services in a session, running commands beside them, and stopping them.

use std::time::Duration;

use itertools::Itertools;
use tokio::sync::{Mutex, MutexGuard};
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::markdown::{clip, end_of, one_line, visible};
use tollgate_workflows::{Text, duration, text};

use super::ServiceFailure;
use super::leftovers::Leftovers;
use crate::sandbox::finished::Finished;
use crate::sandbox::instance::{Instance, Session, stopped};
use crate::sandbox::monitor::{Cause, Limits};
use crate::sandbox::supervisor::{CommandSpec, Exit, Role, ServiceStatus};
use crate::sandbox::{Isolation, Service};

/// Runs `$0` until it succeeds, or turns out not to be a program.
const POLL: &str = r#"until sh -c "$0"; do status=$?; case $status in 126|127) exit $status; esac; sleep 0.05; done"#;
/// For a service that cannot be asked whether it is ready. Most that fail do so within this time.
const PAUSE: &str = "sleep 1";
/// For one whose `ready` has succeeded before its start. It fails in this time if its port is taken.
const LONG_PAUSE: &str = "sleep 10";
const SHORT_COMMAND_TIME: Duration = Duration::from_secs(30);
const MAX_NAME_CHARS: usize = 200;
const MAX_OUTPUT_CHARS: usize = 1_200;
const MAX_READY_OUTPUT_CHARS: usize = 200;

/// With no sandbox, services listen on the machine's own ports, so runs have to take turns.
static MACHINE_PORTS: Mutex<()> = Mutex::const_new(());

pub(in crate::sandbox) struct Services<'a> {
    instance: &'a Instance<'a>,
    running: Option<Running<'a>>,
}

struct Running<'a> {
    instance: &'a Instance<'a>,
    session: Session<'a>,
    leftovers: Leftovers,
    /// If not, the services start in the home, so that they run none of the tree's files.
    is_in_tree: bool,
    ports: Option<MutexGuard<'static, ()>>,
}

impl<'a> Services<'a> {
    pub(in crate::sandbox) fn none(instance: &'a Instance<'a>) -> Self {
        Self { instance, running: None }
    }

    /// Each is ready before the next starts. After a failure, none is left running.
    pub(super) async fn start(
        instance: &'a Instance<'a>,
        is_in_tree: bool,
    ) -> Fallible<Result<Self, ServiceFailure>> {
        if instance.grants.services.is_empty() {
            return Ok(Ok(Self::none(instance)));
        }
        let is_isolated = instance.options.isolation == Isolation::Bubblewrap;
        let turn = async { if is_isolated { None } else { Some(MACHINE_PORTS.lock().await) } };
        let ports = instance.stop.run_until_cancelled(turn).await.ok_or_else(stopped)?;
        let (session, leftovers) = (Session::open(instance)?, Leftovers::of(instance));
        let mut running = Running { instance, session, leftovers, is_in_tree, ports };
        let Some(failure) = running.start_all().await.transpose() else {
            return Ok(Ok(Self { instance, running: Some(running) }));
        };
        running.stop().await;
        failure.map(Err)
    }

    /// Without services, the command gets a session of its own. After an error they are stopped.
    pub(in crate::sandbox) async fn run(
        &mut self,
        spec: CommandSpec,
        limits: Limits,
        read: impl FnMut(&[u8]) -> bool,
    ) -> Fallible<Finished> {
        let Some(running) = &mut self.running else {
            return self.instance.run(spec, limits, read).await;
        };
        match running.session.run(CommandSpec { role: Role::Shared, ..spec }, limits, read).await {
            Ok(mut finished) => {
                finished.notes.extend(running.first_failure().map(|it| it.message()));
                Ok(finished)
            }
            Err(failure) => {
                self.stop().await;
                Err(failure)
            }
        }
    }

    /// Whether a command has exceeded a limit, which ends the services too.
    pub(in crate::sandbox) fn are_lost(&self) -> bool {
        self.running.as_ref().is_some_and(|running| running.session.is_over())
    }

    /// Returns once their processes and files are gone.
    pub(in crate::sandbox) async fn stop(&mut self) {
        if let Some(running) = self.running.take() {
            running.stop().await;
        }
    }
}

impl Running<'_> {
    async fn start_all(&mut self) -> Fallible<Option<ServiceFailure>> {
        // The first command puts the sandbox's own files in place, which are no leftovers.
        let first = self.run(None, CommandSpec::shell(":"), SHORT_COMMAND_TIME).await?;
        if let Some(problem) = first.problem(&text!(sandbox_subject_command)) {
            return Err(Failure::permanent(problem));
        }
        self.leftovers.before_start().await?;
        for service in &self.instance.grants.services {
            if let Some(failure) = self.start(service).await? {
                return Ok(Some(failure));
            }
        }
        self.leftovers.after_start().await?;
        Ok(None)
    }

    async fn start(&mut self, service: &Service) -> Fallible<Option<ServiceFailure>> {
        let ready = service.ready.as_ref().map(|ready| self.in_its_folder(ready));
        // With no sandbox, `ready` may be answered by a server of the machine's own.
        let mut was_ready = false;
        if let Some(ready) = ready.as_ref().filter(|_| self.ports.is_some()) {
            let asked = self.run(None, CommandSpec::shell(ready), service.ready_timeout).await?;
            was_ready = asked.exit == Exit::Exited(0);
        }
        let (wait, time) = match &ready {
            None => (PAUSE, SHORT_COMMAND_TIME),
            Some(_) if was_ready => (LONG_PAUSE, SHORT_COMMAND_TIME),
            Some(_) => (POLL, service.ready_timeout),
        };
        let mut wait = CommandSpec::shell(wait);
        wait.arguments.extend(ready.clone());
        let place = self.session.services.len();
        let mut finished = self.run(Some(self.in_its_folder(&service.run)), wait, time).await?;
        if let Some(failure) = self.first_failure() {
            let problem = failure.problem.and(finished.explanation());
            return Ok(Some(ServiceFailure { problem, ..failure }));
        }
        // A command that only prepares something, such as a database, leaves no process.
        let status = self.session.services.get(place).cloned().unwrap_or_default();
        let has_ended = status.exit.is_some() && !self.session.is_over();
        if has_ended && !was_ready {
            finished =
                self.run(None, CommandSpec::shell(ready.as_deref().unwrap_or(":")), time).await?;
        }
        let (subject, asked) = (subject(service), service.ready.as_deref().unwrap_or(PAUSE));
        let problem = match (&finished.cause, &finished.exit) {
            _ if has_ended && was_ready => text!(service_port_taken, subject),
            (None, Exit::Exited(0)) => return Ok(None),
            (Some(Cause::TimedOut(limit)), _) => {
                text!(service_not_ready, subject, ready = name(asked), limit = duration(*limit))
            }
            (None, Exit::Exited(126 | 127)) => {
                text!(service_ready_missing, subject, ready = name(asked))
            }
            _ if has_ended => text!(service_ended, subject, ready = name(asked)),
            _ => finished.problem(&subject).unwrap_or(text!(sandbox_failed, subject)),
        };
        let said = end_of(&finished.stdout.lines().dedup().join("\n"), MAX_READY_OUTPUT_CHARS);
        let output = format!("{}\n{}", self.output(&status), visible(&said)).trim().into();
        let problem = problem.and(finished.explanation());
        Ok(Some(ServiceFailure { run: service.run.clone(), problem, output }))
    }

    async fn run(
        &mut self,
        service: Option<String>,
        spec: CommandSpec,
        time: Duration,
    ) -> Fallible<Finished> {
        let spec = CommandSpec { role: Role::Startup { service }, merge_output: true, ..spec };
        self.session.run(spec, Limits { time, silence: None }, |_| false).await
    }

    fn first_failure(&self) -> Option<ServiceFailure> {
        let mut all = self.instance.grants.services.iter().zip(&self.session.services);
        all.find_map(|(service, status)| {
            let problem = status.exit.as_ref()?.problem(&subject(service))?;
            Some(ServiceFailure { run: service.run.clone(), problem, output: self.output(status) })
        })
    }

    fn output(&self, status: &ServiceStatus) -> String {
        end_of(&visible(&self.instance.options.secrets.redact(&status.output)), MAX_OUTPUT_CHARS)
    }

    fn in_its_folder(&self, command: &str) -> String {
        if self.is_in_tree { command.into() } else { format!("cd || exit\n{command}") }
    }

    async fn stop(self) {
        self.session.close().await;
        self.leftovers.remove().await;
    }
}

fn subject(service: &Service) -> Text {
    text!(sandbox_subject_service, name = name(&service.run))
}

fn name(command: &str) -> Text {
    Text::code(clip(&one_line(command), MAX_NAME_CHARS))
}
