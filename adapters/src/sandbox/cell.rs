//! The place where the commands of one attempt run: a folder, a home, and the proxy.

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
use tollgate_events::run::FaultKind;
use tollgate_workflows::effect::Failure;
use tollgate_workflows::markdown::end_of;

use super::bubblewrap::{self, View};
use super::disk::{DiskWatch, Overrun};
use super::finished::Finished;
use super::proxy::{Inference, Proxy, PublicRegistries};
use super::supervise::{Cause, Limits, supervise};
use super::toolchain::Toolchain;
use super::trust::Trust;
use super::warden::{Bridge, Ending, Order, SUBCOMMAND};
use super::{Grants, Isolation, Options, environment};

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

pub(super) struct Cell<'a> {
    options: &'a Options,
    grants: &'a Grants,
    stop: &'a CancellationToken,
    view: View,
    env: BTreeMap<String, OsString>,
    files: Vec<(PathBuf, Vec<u8>)>,
    pub(super) proxy: Proxy,
    /// As the commands reach it.
    pub(super) proxy_url: String,
    /// `None` with no sandbox.
    socket_folder: Option<TempDir>,
    own: PathBuf,
    /// What it counts as if the warden is lost while a command may be running.
    pub(super) if_lost: FaultKind,
}

impl<'a> Cell<'a> {
    pub(super) async fn open(
        options: &'a Options,
        grants: &'a Grants,
        layout: Layout<'_>,
        inference: Option<Inference>,
        stop: &'a CancellationToken,
    ) -> Result<Self, Failure> {
        let toolchain = Toolchain::find(&[&layout.programs[..], &grants.programs].concat());
        let view = View::new(options, grants, &layout, &toolchain).map_err(unprepared)?;
        let files = files(grants, &view.home, layout.is_throwaway.then_some(layout.tree))?;

        let is_isolated = options.isolation == Isolation::Bubblewrap;
        let hosts = if is_isolated { grants.hosts.clone() } else { Vec::new() };
        let public = (is_isolated && grants.has_public_registries()).then(|| {
            let values = grants.env.values().map(|value| value.expose_secret().into());
            let files = files.iter().map(|(_, content)| String::from_utf8_lossy(content).into());
            PublicRegistries::new(values.chain(files).collect())
        });
        let authority = public.as_ref().map(PublicRegistries::authority);
        let trust = Trust::new(&view.home, options.network.authorities(), authority);
        let proxy = Proxy::new(options.network.clone(), hosts, public, inference);
        let (socket_folder, port) = if is_isolated {
            // A socket's path has to be short, which one in the data folder need not be.
            let folder = private_folder().map_err(unprepared)?;
            proxy.serve(UnixListener::bind(folder.path().join(SOCKET)).map_err(unprepared)?);
            (Some(folder), PROXY_PORT)
        } else {
            let listener = TcpListener::bind("127.0.0.1:0").await.map_err(unprepared)?;
            let port = listener.local_addr().map_err(unprepared)?.port();
            proxy.serve(listener);
            (None, port)
        };
        let proxy_port = is_isolated.then_some(port);
        let env = environment::variables(
            &view.home,
            proxy_port,
            &options.network,
            trust.as_ref(),
            toolchain,
            grants,
        );
        let settings = proxy_port.map(|port| environment::maven_settings(&view.home, port));
        let files =
            settings.into_iter().chain(trust.iter().flat_map(Trust::files)).chain(files).collect();
        let proxy_url = format!("http://127.0.0.1:{port}");
        Ok(Self {
            options,
            grants,
            stop,
            view,
            env,
            files,
            proxy,
            proxy_url,
            socket_folder,
            own: layout.own.into(),
            if_lost: FaultKind::Permanent,
        })
    }

    pub(super) fn home(&self) -> &Path {
        &self.view.home
    }

    pub(super) fn sets(&self, variable: &str) -> bool {
        self.env.contains_key(variable)
    }

    /// Fails if the sandbox itself does, or the attempt is stopped.
    pub(super) async fn run(
        &self,
        mut order: Order,
        limits: Limits,
        read: impl FnMut(&[u8]) -> bool,
    ) -> Result<Finished, Failure> {
        order.env = self.env.clone().into_iter().chain(order.env).collect();
        order.files.extend(self.files.iter().cloned());
        order.memory_mb = self.grants.memory_mb();
        order.processes = self.grants.processes();
        let tmp =
            tempfile::Builder::new().prefix("tmp").tempdir_in(&self.own).map_err(unprepared)?;
        let mut warden = match &self.socket_folder {
            Some(folder) => {
                (order.bridges, order.links) = (self.bridges(), self.view.cache_links());
                self.view.command(&self.options.warden, &folder.path().join(SOCKET), tmp.path())?
            }
            None => {
                order.env.entry("TMPDIR".into()).or_insert(tmp.path().into());
                Command::new(&self.options.warden)
            }
        };
        warden.arg(SUBCOMMAND).current_dir(&self.view.tree);
        let (limit_mb, min_free_bytes) = (self.grants.disk_mb(), self.options.min_free_bytes);
        let disk = DiskWatch::start(&self.view.tree, &self.own, limit_mb, min_free_bytes);
        let disk = &disk;
        let halt = |pid| async move {
            tokio::select! {
                () = self.stop.cancelled() => Cause::Halted(stopped()),
                failure = self.proxy.halted() => Cause::Halted(failure),
                overrun = disk.overrun(pid) => Cause::Disk(overrun),
            }
        };
        let ran = supervise(warden, &order, limits, self.proxy.activity(), halt, read).await;
        let (mut ran, secrets) = (ran.map_err(unprepared)?, &self.options.secrets);
        let stopped_for =
            if let Some(Cause::Disk(overrun)) = ran.cause { Some(overrun) } else { None };
        let overrun = disk.settle(stopped_for).await;
        remove(tmp).await;
        ran.cause = overrun.map(Cause::Disk).or(ran.cause);
        let (stdout, stderr) = (ran.stdout.into_text(secrets), ran.stderr.into_text(secrets));
        let ending = match ran.ending {
            _ if self.stop.is_cancelled() => return Err(stopped()),
            _ if overrun == Some(Overrun::Full) => {
                return Err(Failure::unknown(
                    "The command was stopped, since the data folder's disk is all but full. Make room there.",
                ));
            }
            Some(ending) => ending,
            None if ran.cause.is_some() => Ending::Stopped,
            None if stderr.starts_with("bwrap:") => {
                return Err(bubblewrap::refusal(&end_of(&stderr, 500)));
            }
            None => {
                return Err(Failure::new(
                    self.if_lost,
                    format!(
                        "The process that watches over the command was ended from outside. Check that the machine has enough memory, then retry. {}",
                        end_of(&stderr, 500)
                    ),
                ));
            }
        };
        let blocked = self.proxy.take_blocked().iter().map(|host| secrets.redact(host)).collect();
        Ok(Finished { ending, cause: ran.cause, stdout, stderr, blocked })
    }

    fn bridges(&self) -> Vec<Bridge> {
        let hosts = self.grants.hosts.iter();
        let local = hosts.filter_map(|host| Some((host.loopback_port()?, Some(host.to_string()))));
        let ports: BTreeMap<_, _> = local.chain([(PROXY_PORT, None)]).collect();
        let bridge = |(port, onward)| Bridge { port, socket: bubblewrap::SOCKET.into(), onward };
        ports.into_iter().map(bridge).collect()
    }
}

fn files(
    grants: &Grants,
    home: &Path,
    tree: Option<&Path>,
) -> Result<Vec<(PathBuf, Vec<u8>)>, Failure> {
    let mut files = Vec::new();
    for (place, source) in &grants.files {
        let in_home = place.strip_prefix("~/").map(|rest| home.join(rest));
        let Some(path) = in_home.or(tree.map(|tree| tree.join(place))) else { continue };
        let mut content = Vec::new();
        let read = fs::File::open(source)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut content));
        let problem = match read {
            Ok(bytes) if bytes as u64 <= MAX_FILE_BYTES => {
                files.push((path, content));
                continue;
            }
            Ok(_) => "is over the limit of 1 MB".into(),
            Err(error) => format!("cannot be read ({error})"),
        };
        return Err(Failure::permanent(format!(
            "{}, which the sandbox's `files` name, {problem}. Mend that, then retry.",
            source.display()
        )));
    }
    Ok(files)
}

pub(super) fn private_folder() -> io::Result<TempDir> {
    tempfile::Builder::new()
        .prefix("tollgate-")
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir()
}

/// It can hold a whole build. What cannot be removed now goes with the run's other files.
pub(super) async fn remove(folder: TempDir) {
    let _ = tokio::task::spawn_blocking(move || drop(folder)).await;
}

pub(super) fn unprepared(error: io::Error) -> Failure {
    Failure::permanent(format!("The sandbox cannot be set up: {error}. Mend that, then retry."))
}

pub(super) fn stopped() -> Failure {
    Failure::permanent("It was stopped.")
}
