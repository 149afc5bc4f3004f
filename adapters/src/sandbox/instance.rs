//! A sandbox instance, in which the commands of one attempt run: a folder, a home, and the proxy.

mod session;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use secrecy::ExposeSecret;
use tempfile::TempDir;
use tokio::net::{TcpListener, UnixListener};
use tokio_util::sync::CancellationToken;
use tollgate_events::run::FailureKind;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::{Text, text};

pub(super) use session::Session;

use super::bubblewrap::{self, View};
use super::cache::Cache;
use super::finished::Finished;
use super::monitor::Limits;
use super::proxy::{Inference, Proxy, PublicRegistries};
use super::supervisor::CommandSpec;
use super::toolchain::Toolchain;
use super::trust::Trust;
use super::{Grants, Isolation, Options, user, variables};
use crate::forge::blocking;
use crate::workspace::files;

/// On the sandbox's own loopback, and out of the way of what tests usually listen on.
const PROXY_PORT: u16 = 28_417;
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

/// An empty tree and home, for trying something out.
pub(super) struct Scratch {
    tree: TempDir,
    own: TempDir,
}

impl Scratch {
    pub(super) fn new() -> Fallible<Self> {
        let folder = || files::private_folder().map_err(setup_failure);
        Ok(Self { tree: folder()?, own: folder()? })
    }

    pub(super) fn layout(&self, programs: Vec<PathBuf>) -> Layout<'_> {
        let (tree, own) = (self.tree.path(), self.own.path());
        Layout { tree, own, git: Vec::new(), programs, is_throwaway: true }
    }
}

pub(super) struct Instance<'a> {
    pub(super) options: &'a Options,
    pub(super) grants: &'a Grants,
    pub(super) stop: &'a CancellationToken,
    pub(super) view: View,
    /// What may explain a failed command.
    notes: Vec<Text>,
    /// As the commands see it.
    home: PathBuf,
    /// As the commands see it.
    pub(super) tree: PathBuf,
    env: BTreeMap<String, OsString>,
    files: Vec<(PathBuf, Vec<u8>)>,
    pub(super) proxy: Proxy,
    /// As the commands reach it.
    pub(super) proxy_url: String,
    /// Has the proxy's socket and the sandbox's user. `None` with no sandbox.
    shared_folder: Option<TempDir>,
    pub(super) own: PathBuf,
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
        let (named, root) = ([&layout.programs[..], &grants.programs].concat(), layout.tree.into());
        let toolchain = blocking(move || Ok(Toolchain::for_tree(&named, Some(root)))).await?;
        let notes = toolchain.missing.iter().map(|pin| pin.note()).collect();
        let mut view = View::new(options, grants, &layout, &toolchain).map_err(setup_failure)?;
        let is_isolated = options.isolation == Isolation::Bubblewrap;
        if is_isolated {
            view.caches = Cache::prepare_all(options, grants, layout.own).await?;
        }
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
        let (shared_folder, port) = if is_isolated {
            // A socket's path has to be short, which one in the data folder need not be.
            let folder = files::private_folder().map_err(setup_failure)?;
            let socket = folder.path().join(bubblewrap::SOCKET_NAME);
            proxy.serve(UnixListener::bind(socket).map_err(setup_failure)?);
            user::write_databases(folder.path()).map_err(setup_failure)?;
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
            notes,
            home,
            tree,
            env,
            files,
            proxy,
            proxy_url,
            shared_folder,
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

    /// The names of those that every command gets.
    pub(super) fn variables(&self) -> Vec<&str> {
        self.env.keys().map(String::as_str).collect()
    }

    /// Runs a command in a session of its own. Fails if the sandbox itself does, or the attempt is
    /// stopped.
    pub(super) async fn run(
        &self,
        spec: CommandSpec,
        limits: Limits,
        read: impl FnMut(&[u8]) -> bool,
    ) -> Fallible<Finished> {
        let mut session = Session::open(self)?;
        let finished = session.run(spec, limits, read).await;
        session.close().await;
        finished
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

/// It can hold a whole build, with folders that are read-only. What cannot be removed now goes with
/// the run's other files.
pub(super) async fn remove(folder: TempDir) {
    let _ = tokio::task::spawn_blocking(move || files::remove(folder.path())).await;
}

pub(super) fn setup_failure(error: io::Error) -> Failure {
    Failure::permanent(text!(sandbox_setup_failed, error = error.to_string()))
}

pub(super) fn stopped() -> Failure {
    Failure::permanent(text!(sandbox_stopped))
}
