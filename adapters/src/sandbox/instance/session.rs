//! One start of an instance's sandbox. Its commands run one after the other, and share a loopback,
//! a temporary folder and the services.

use std::collections::BTreeMap;

use tempfile::TempDir;
use tokio::process::Command;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::markdown::end_of;
use tollgate_workflows::text;

use super::{Instance, PROXY_PORT, remove, setup_failure, stopped};
use crate::sandbox::bubblewrap;
use crate::sandbox::disk::{DiskWatch, Overrun};
use crate::sandbox::finished::Finished;
use crate::sandbox::monitor::{Cause, Limits, Monitor};
use crate::sandbox::supervisor::{
    Answer, Bridge, CommandSpec, Exit, Role, SUBCOMMAND, ServiceStatus,
};

pub(in crate::sandbox) struct Session<'a> {
    instance: &'a Instance<'a>,
    monitor: Monitor,
    tmp: TempDir,
    /// Those that are not open yet.
    bridges: Vec<Bridge>,
    /// As they were after the last command.
    pub(in crate::sandbox) services: Vec<ServiceStatus>,
}

impl<'a> Session<'a> {
    pub(in crate::sandbox) fn open(instance: &'a Instance<'a>) -> Fallible<Self> {
        let tmp = tempfile::Builder::new().prefix("tmp").tempdir_in(&instance.own);
        let (tmp, supervisor) = (tmp.map_err(setup_failure)?, &instance.options.supervisor);
        let (mut command, bridges) = match &instance.shared_folder {
            Some(folder) => {
                (instance.view.command(supervisor, folder.path(), tmp.path())?, bridges(instance))
            }
            None => (Command::new(supervisor), Vec::new()),
        };
        command.arg(SUBCOMMAND).current_dir(&instance.view.tree);
        let monitor = Monitor::start(command).map_err(setup_failure)?;
        Ok(Self { instance, monitor, tmp, bridges, services: Vec::new() })
    }

    /// It is so after a command that was its only one, or that has exceeded a limit.
    pub(in crate::sandbox) fn is_over(&self) -> bool {
        self.monitor.pid().is_none()
    }

    /// Fails if the sandbox itself does, or the attempt is stopped.
    pub(in crate::sandbox) async fn run(
        &mut self,
        spec: CommandSpec,
        limits: Limits,
        read: impl FnMut(&[u8]) -> bool,
    ) -> Fallible<Finished> {
        let (mut spec, pid) = (self.complete(spec), self.monitor.pid());
        let Instance { options, grants, stop, view, proxy, own, .. } = self.instance;
        let disk = DiskWatch::start(&view.tree, own, grants.disk_mb(), options.min_free_bytes);
        let halt = async {
            tokio::select! {
                () = stop.cancelled() => Cause::Halted(stopped()),
                failure = proxy.halted() => Cause::Halted(failure),
                overrun = disk.overrun(pid) => Cause::Disk(overrun),
            }
        };
        let output = self.monitor.run(&mut spec, limits, proxy.activity(), halt, read).await;
        let (output, secrets) = (output.map_err(setup_failure)?, &options.secrets);
        let overrun = self.settle(&disk, &spec.role, output.cause.as_ref()).await?;
        let cause = overrun.map(Cause::Disk).or(output.cause);
        let (stdout, stderr) = (output.stdout.into_text(secrets), output.stderr.into_text(secrets));
        let exit = match output.answer {
            _ if stop.is_cancelled() => return Err(stopped()),
            _ if overrun == Some(Overrun::Full) => {
                return Err(Failure::unknown(text!(sandbox_disk_full)));
            }
            Some(Answer::Last(exit)) => exit,
            Some(Answer::More { exit, services }) => {
                self.services = services;
                exit
            }
            None if cause.is_some() => Exit::Stopped,
            None if stderr.starts_with("bwrap:") => {
                return Err(bubblewrap::refusal(&end_of(&stderr, 500)));
            }
            None => {
                let message = text!(sandbox_supervisor_lost).and(end_of(&stderr, 500));
                return Err(Failure::new(self.instance.if_lost, message));
            }
        };
        let blocked = proxy.take_blocked().iter().map(|host| secrets.redact(host)).collect();
        Ok(Finished { exit, cause, stdout, stderr, blocked, notes: self.instance.notes.clone() })
    }

    /// Returns once every process is gone.
    pub(in crate::sandbox) async fn close(mut self) {
        if let Err(error) = self.monitor.end().await {
            tracing::error!("A sandbox's supervisor cannot be ended: {error}.");
        }
        remove(self.tmp).await;
    }

    fn complete(&mut self, mut spec: CommandSpec) -> CommandSpec {
        let Instance { grants, view, env, files, shared_folder, .. } = self.instance;
        spec.env = env.clone().into_iter().chain(spec.env).collect();
        if shared_folder.is_none() {
            spec.env.entry("TMPDIR".into()).or_insert(self.tmp.path().into());
        }
        spec.files.extend(files.iter().cloned());
        CommandSpec {
            memory_mb: grants.memory_mb(),
            processes: grants.processes(),
            bridges: std::mem::take(&mut self.bridges),
            links: view.caches.iter().map(|it| (it.link.clone(), it.mount.clone())).collect(),
            ..spec
        }
    }

    /// Files may be removed only once no process is left, so services end before that.
    async fn settle(
        &mut self,
        disk: &DiskWatch,
        role: &Role,
        cause: Option<&Cause>,
    ) -> Fallible<Option<Overrun>> {
        let mut overrun =
            if let Some(Cause::Disk(overrun)) = cause { Some(*overrun) } else { None };
        if !self.is_over() {
            // What a start has written is counted with the command that follows it.
            if overrun.is_none() && *role == Role::Shared {
                overrun = disk.check(self.monitor.pid()).await;
            }
            if overrun.is_none() {
                return Ok(None);
            }
            self.monitor.end().await.map_err(setup_failure)?;
        }
        Ok(disk.settle(overrun).await)
    }
}

fn bridges(instance: &Instance) -> Vec<Bridge> {
    let hosts = instance.grants.hosts.iter();
    let local = hosts.filter_map(|host| Some((host.loopback_port()?, Some(host.to_string()))));
    let ports: BTreeMap<_, _> = local.chain([(PROXY_PORT, None)]).collect();
    let bridge = |(port, onward)| Bridge { port, socket: bubblewrap::SOCKET.into(), onward };
    ports.into_iter().map(bridge).collect()
}
