//! A sandbox instance, in which the commands of one attempt run: a folder, a home, and the proxy.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use secrecy::ExposeSecret;
use tempfile::TempDir;
use tokio::net::{TcpListener, UnixListener};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;
use tollgate_events::run::FailureKind;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::markdown::end_of;
use tollgate_workflows::text;

use super::bubblewrap::{self, View};
use super::disk::{DiskWatch, Overrun};
use super::finished::Finished;
use super::monitor::{Cause, Limits, monitor};
use super::proxy::{Inference, Proxy, PublicRegistries};
use super::supervisor::{Bridge, CommandSpec, Exit, SUBCOMMAND};
use super::toolchain::Toolchain;
use super::trust::Trust;
use super::{Grants, Isolation, Options, variables};

/// On the sandbox's own loopback, and out of the way of what tests usually listen on.
const PROXY_PORT: u16 = 28_417;
const SOCKET: &str = "proxy";
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(super) struct Layout<'a> {
    /// Where commands run.
    pub(super) tree: &'a Path,
    /// Gets the home and each command's temporary folder.
    pub(super) own: &'a Path,
    pub(super) git: Vec<PathBuf>,
    /// Files, and names of programs on PATH, that have to be there beyond the toolchains.
    pub(super) programs: Vec<PathBuf>,
    /// Whether files may be added to the tree, which is so only if it is never committed.
    pub(super) is_throwaway: bool,
}

pub(super) struct Instance<'a> {
    options: &'a Options,
    grants: &'a Grants,
    stop: &'a CancellationToken,
    view: View,
    /// As the commands see it.
    home: PathBuf,
    env: BTreeMap<String, OsString>,
    files: Vec<(PathBuf, Vec<u8>)>,
    pub(super) proxy: Proxy,
    /// As the commands reach it.
    pub(super) proxy_url: String,
    /// `None` with no sandbox.
    socket_folder: Option<TempDir>,
    own: PathBuf,
    /// What it counts as if the supervisor is lost while a command may be running.
    pub(super) if_lost: FailureKind,
}

impl<'a> Instance<'a> {
    pub(super) async fn open(
        options: &'a Options,
        grants: &'a Grants,
        layout: Layout<'_>,
        inference: Option<Inference>,
        stop: &'a CancellationToken,
    ) -> Fallible<Self> {
        if let Some(missing) = grants.read_only.iter().find(|path| !path.exists()) {
            let path = missing.display().to_string();
            return Err(Failure::permanent(text!(sandbox_path_missing, path)));
        }
        let toolchain = Toolchain::find(&[&layout.programs[..], &grants.programs].concat());
        let view = View::new(options, grants, &layout, &toolchain).map_err(setup_failure)?;
        let is_isolated = options.isolation == Isolation::Bubblewrap;
        let (tree, home) = match is_isolated {
            true => (bubblewrap::TREE.into(), bubblewrap::HOME.into()),
            false => (view.tree.clone(), view.home.clone()),
        };
        let files = files(grants, &home, layout.is_throwaway.then_some(&tree))?;

        let hosts = if is_isolated { grants.hosts.clone() } else { Vec::new() };
        let public = (is_isolated && grants.has_public_registries()).then(|| {
            let values = grants.env.values().map(|value| value.expose_secret().into());
            let files = files.iter().map(|(_, content)| String::from_utf8_lossy(content).into());
            PublicRegistries::new(values.chain(files).collect())
        });
        let authority = public.as_ref().map(PublicRegistries::authority);
        let trust = Trust::new(&home, options.network.authorities(), authority);
        let proxy = Proxy::new(options.network.clone(), hosts, public, inference);
        let (socket_folder, port) = if is_isolated {
            // A socket's path has to be short, which one in the data folder need not be.
            let folder = private_folder()?;
            proxy.serve(UnixListener::bind(folder.path().join(SOCKET)).map_err(setup_failure)?);
            (Some(folder), PROXY_PORT)
        } else {
            let listener = TcpListener::bind("127.0.0.1:0").await.map_err(setup_failure)?;
            let port = listener.local_addr().map_err(setup_failure)?.port();
            proxy.serve(listener);
            (None, port)
        };
        let proxy_port = is_isolated.then_some(port);
        let env =
            variables::all(&home, proxy_port, &options.network, trust.as_ref(), toolchain, grants);
        let settings = proxy_port.map(|port| variables::maven_settings(&home, port));
        let files =
            settings.into_iter().chain(trust.iter().flat_map(Trust::files)).chain(files).collect();
        let proxy_url = format!("http://127.0.0.1:{port}");
        Ok(Self {
            options,
            grants,
            stop,
            view,
            home,
            env,
            files,
            proxy,
            proxy_url,
            socket_folder,
            own: layout.own.into(),
            if_lost: FailureKind::Permanent,
        })
    }

    pub(super) fn home(&self) -> &Path {
        &self.home
    }

    pub(super) fn sets(&self, variable: &str) -> bool {
        self.env.contains_key(variable)
    }

    /// Fails if the sandbox itself does, or the attempt is stopped.
    pub(super) async fn run(
        &self,
        mut spec: CommandSpec,
        limits: Limits,
        read: impl FnMut(&[u8]) -> bool,
    ) -> Fallible<Finished> {
        spec.env = self.env.clone().into_iter().chain(spec.env).collect();
        spec.files.extend(self.files.iter().cloned());
        spec.memory_mb = self.grants.memory_mb();
        spec.processes = self.grants.processes();
        let tmp =
            tempfile::Builder::new().prefix("tmp").tempdir_in(&self.own).map_err(setup_failure)?;
        let mut supervisor = match &self.socket_folder {
            Some(folder) => {
                (spec.bridges, spec.links) = (self.bridges(), self.view.cache_links());
                let socket = folder.path().join(SOCKET);
                self.view.command(&self.options.supervisor, &socket, tmp.path())?
            }
            None => {
                spec.env.entry("TMPDIR".into()).or_insert(tmp.path().into());
                Command::new(&self.options.supervisor)
            }
        };
        supervisor.arg(SUBCOMMAND).current_dir(&self.view.tree);
        let (limit_mb, min_free_bytes) = (self.grants.disk_mb(), self.options.min_free_bytes);
        let disk = &DiskWatch::start(&self.view.tree, &self.own, limit_mb, min_free_bytes);
        let halt = |pid| async move {
            tokio::select! {
                () = self.stop.cancelled() => Cause::Halted(stopped()),
                failure = self.proxy.halted() => Cause::Halted(failure),
                overrun = disk.overrun(pid) => Cause::Disk(overrun),
            }
        };
        let output = monitor(supervisor, &spec, limits, self.proxy.activity(), halt, read).await;
        let (mut output, secrets) = (output.map_err(setup_failure)?, &self.options.secrets);
        let stopped_for =
            if let Some(Cause::Disk(overrun)) = output.cause { Some(overrun) } else { None };
        let overrun = disk.settle(stopped_for).await;
        remove(tmp).await;
        output.cause = overrun.map(Cause::Disk).or(output.cause);
        let (stdout, stderr) = (output.stdout.into_text(secrets), output.stderr.into_text(secrets));
        let exit = match output.exit {
            _ if self.stop.is_cancelled() => return Err(stopped()),
            _ if overrun == Some(Overrun::Full) => {
                return Err(Failure::unknown(text!(sandbox_disk_full)));
            }
            Some(exit) => exit,
            None if output.cause.is_some() => Exit::Stopped,
            None if stderr.starts_with("bwrap:") => {
                return Err(bubblewrap::refusal(&end_of(&stderr, 500)));
            }
            None => {
                let message = text!(sandbox_supervisor_lost).and(end_of(&stderr, 500));
                return Err(Failure::new(self.if_lost, message));
            }
        };
        let blocked = self.proxy.take_blocked().iter().map(|host| secrets.redact(host)).collect();
        Ok(Finished { exit, cause: output.cause, stdout, stderr, blocked })
    }

    fn bridges(&self) -> Vec<Bridge> {
        let hosts = self.grants.hosts.iter();
        let local = hosts.filter_map(|host| Some((host.loopback_port()?, Some(host.to_string()))));
        let ports: BTreeMap<_, _> = local.chain([(PROXY_PORT, None)]).collect();
        let bridge = |(port, onward)| Bridge { port, socket: bubblewrap::SOCKET.into(), onward };
        ports.into_iter().map(bridge).collect()
    }
}

fn files(grants: &Grants, home: &Path, tree: Option<&Path>) -> Fallible<Vec<(PathBuf, Vec<u8>)>> {
    let mut files = Vec::new();
    for (place, source) in &grants.files {
        let in_home = place.strip_prefix("~/").map(|rest| home.join(rest));
        let Some(path) = in_home.or(tree.map(|tree| tree.join(place))) else { continue };
        let mut content = Vec::new();
        let read = fs::File::open(source)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut content));
        let shown = source.display().to_string();
        let problem = match read {
            Ok(bytes) if bytes as u64 <= MAX_FILE_BYTES => {
                files.push((path, content));
                continue;
            }
            Ok(_) => text!(sandbox_file_too_large, path = shown, limit = MAX_FILE_BYTES >> 20),
            Err(error) => text!(sandbox_file_unreadable, path = shown, error = error.to_string()),
        };
        return Err(Failure::permanent(problem));
    }
    Ok(files)
}

pub(super) fn private_folder() -> Fallible<TempDir> {
    let private = fs::Permissions::from_mode(0o700);
    tempfile::Builder::new()
        .prefix("tollgate-")
        .permissions(private)
        .tempdir()
        .map_err(setup_failure)
}

/// It can hold a whole build. What cannot be removed now goes with the run's other files.
pub(super) async fn remove(folder: TempDir) {
    let _ = tokio::task::spawn_blocking(move || drop(folder)).await;
}

pub(super) fn setup_failure(error: io::Error) -> Failure {
    Failure::permanent(text!(sandbox_setup_failed, error = error.to_string()))
}

pub(super) fn stopped() -> Failure {
    Failure::permanent(text!(sandbox_stopped))
}
