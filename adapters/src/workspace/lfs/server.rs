//! Where a remote keeps its LFS objects. That follows from the remote's address alone: a
//! `.lfsconfig` could name any server, so it never decides where a credential or a file goes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::{Text, text};

use super::batch::{Action, Batch, Operation};
use super::{Objects, Pointer};
use crate::forge::blocking;
use crate::git::Git;
use crate::workspace::address::{Address, local_path};
use crate::workspace::files::io_failure;
use crate::workspace::refusals::classify;
use crate::workspace::remote::Remote;
use crate::workspace::run::Run;
use crate::workspace::store::{line, line_if_any};

const SSH_WITHIN: Duration = Duration::from_mins(2);

enum Server {
    Folder(Objects),
    Api(Box<Batch>),
}

impl Remote<'_> {
    /// Gives the reason for each object that the remote has refused or has sent damaged.
    pub(in crate::workspace) async fn download_lfs(
        &self,
        wanted: &BTreeSet<Pointer>,
        into: &Objects,
    ) -> Fallible<BTreeMap<Pointer, Text>> {
        match self.lfs_server(Operation::Download).await? {
            Server::Api(batch) => batch.download(wanted, into).await,
            Server::Folder(folder) => {
                let lacking = copy(wanted, &folder, into).await?;
                Ok(lacking.into_iter().map(|it| (it, text!(lfs_not_on_remote))).collect())
            }
        }
    }

    /// Afterwards the remote has all of them.
    pub(in crate::workspace) async fn upload_lfs(
        &self,
        wanted: &BTreeSet<Pointer>,
        from: &Objects,
        branch: &str,
    ) -> Fallible<()> {
        if wanted.is_empty() {
            return Ok(());
        }
        match self.lfs_server(Operation::Upload).await? {
            Server::Api(batch) => batch.upload(wanted, from, branch).await,
            Server::Folder(folder) => match copy(wanted, from, &folder).await?.first() {
                Some(lacking) => Err(no_content(lacking)),
                None => Ok(()),
            },
        }
    }

    async fn lfs_server(&self, operation: Operation) -> Fallible<Server> {
        if let Some(path) = local_path(&self.address) {
            let ask = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
            let repository = line(Git::as_user(&path).args(ask)).await?;
            return Ok(Server::Folder(Objects::under(&Path::new(&repository).join("lfs"))));
        }
        let endpoint = match Address::parse(&self.address) {
            Some(address) if address.is_http() => {
                let start = self.address.trim_end_matches('/').trim_end_matches(".git");
                Action::at(format!("{start}.git/info/lfs"), self.authorization())
            }
            Some(address) => self.authenticate_over_ssh(&address, operation).await?,
            None => return Err(Failure::permanent(text!(lfs_no_server, repo = self.name))),
        };
        let batch = Batch::new(self.network, self.name, endpoint, self.hidden.clone())?;
        Ok(Server::Api(Box::new(batch)))
    }

    /// The forge answers with the address of its API, and with a short-lived credential for it.
    async fn authenticate_over_ssh(
        &self,
        address: &Address,
        operation: Operation,
    ) -> Fallible<Action> {
        let mut ssh = Command::new("sh");
        ssh.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        ssh.envs(self.variables()).args(["-c", r#"eval "$GIT_SSH_COMMAND" '"$@"'"#, "ssh"]);
        ssh.args(address.port.iter().flat_map(|port| ["-p".into(), port.to_string()]));
        let (path, operation) = (&address.path, <&str>::from(operation));
        ssh.arg(address.ssh_destination())
            .arg(format!("git-lfs-authenticate {path}.git {operation}"));
        let failed = |said: String| text!(lfs_ssh_failed, repo = self.name, said);
        let output = ssh.stdin(Stdio::null()).kill_on_drop(true).output();
        let output = tokio::time::timeout(SSH_WITHIN, output).await.map_err(std::io::Error::from);
        let output =
            output.flatten().map_err(|error| Failure::unknown(failed(error.to_string())))?;
        let answer =
            serde_json::from_slice(&output.stdout).ok().filter(|_| output.status.success());
        answer.ok_or_else(|| {
            classify(&self.hidden.redact(&String::from_utf8_lossy(&output.stderr)), failed)
        })
    }
}

impl Run {
    /// Whether the base's `.lfsconfig` names another server than the remote's own. The team would
    /// not find what Tollgate uploads then.
    pub(in crate::workspace) async fn has_lfs_elsewhere(&self) -> Fallible<bool> {
        // Whoever pushes the branch on from there does it with their own `git-lfs`.
        if local_path(&self.state.address).is_some() {
            return Ok(false);
        }
        let blob = format!("--blob={}:.lfsconfig", self.state.base_tip);
        let keys = r"^(lfs\.(push)?url|remote\.origin\.lfs(push)?url)$";
        let git = self.store.git(&["config", "--no-includes", &blob, "--get-regexp", keys])?;
        let settings = line_if_any(git).await.ok().flatten().unwrap_or_default();
        let own = Address::parse(&self.state.address);
        Ok(settings.lines().filter_map(|line| line.split_once(' ')).any(|(_, url)| {
            let named = Address::parse(url.trim_end_matches('/').trim_end_matches("/info/lfs"));
            !named.zip(own.as_ref()).is_some_and(|(named, own)| named.is_same_repository(own))
        }))
    }
}

pub(super) fn no_content(pointer: &Pointer) -> Failure {
    Failure::permanent(text!(lfs_no_content, oid = pointer.oid.as_str()))
}

/// Gives those that neither folder has.
async fn copy(wanted: &BTreeSet<Pointer>, from: &Objects, to: &Objects) -> Fallible<Vec<Pointer>> {
    let (wanted, from, to) = (wanted.clone(), from.clone(), to.clone());
    blocking(move || {
        let mut lacking = Vec::new();
        for pointer in wanted {
            if !to.copy_from(&from, &pointer).map_err(io_failure(to.folder()))? {
                lacking.push(pointer);
            }
        }
        Ok(lacking)
    })
    .await
}
