//! Talking to the repository that branches come from and go to.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};
use tollgate_events::disk;
use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::{Text, text};

use super::address::local_path;
use super::refusals::{classify, classify_local, summary};
use super::store::Store;
use super::{Workspaces, files};
use crate::forge::Server;
use crate::git::Git;
use crate::local::repository_root;
use crate::{Network, Secrets, registry};

const NETWORK_VARIABLES: [&str; 7] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "GIT_SSH_COMMAND",
    "SSH_AUTH_SOCK",
];
const SSH: &str = "ssh -o BatchMode=yes -o ServerAliveInterval=30";
const AUTHORITIES: &str = "authorities.pem";
const HOME_VARIABLES: [&str; 2] = ["HOME", "XDG_CONFIG_HOME"];

/// The far end, in a repository on this machine. It has its owner's settings, such as
/// `safe.directory`, but never updates their checkout or repacks their objects.
const FAR_END: &str = "env -u GIT_CONFIG_GLOBAL -u GIT_CONFIG_NOSYSTEM git \
                       -c receive.denyCurrentBranch=refuse -c receive.autogc=false";

pub(super) struct Remote<'a> {
    pub(super) name: &'a str,
    pub(super) address: String,
    variables: &'a [(&'static str, OsString)],
    authorities: Option<PathBuf>,
    /// The user name and password, encoded for the header.
    login: Option<SecretString>,
    pub(super) hidden: Secrets,
    pub(super) network: &'a Network,
}

#[derive(Default)]
pub(super) struct Listing {
    /// The last commit of each, by name.
    pub(super) branches: BTreeMap<String, String>,
    /// The same, if they were asked for.
    pub(super) tags: BTreeMap<String, String>,
    /// The branch that `HEAD` names.
    pub(super) default: Option<String>,
}

impl Listing {
    pub(super) fn is_sha256(&self) -> bool {
        self.branches.values().any(|id| id.len() == 64)
    }
}

pub(super) fn variables(network: &Network) -> Vec<(&'static str, OsString)> {
    let names = NETWORK_VARIABLES.into_iter().chain(HOME_VARIABLES);
    let mut set: Vec<_> = names.filter_map(|name| Some((name, std::env::var_os(name)?))).collect();
    // The rest of Tollgate reads these names, and not every build of git does. Git's own come later.
    for (usual, gits) in [("SSL_CERT_FILE", "GIT_SSL_CAINFO"), ("SSL_CERT_DIR", "GIT_SSL_CAPATH")] {
        set.splice(..0, std::env::var_os(usual).map(|value| (gits, value)));
    }
    set.extend(network.proxy_variables().into_iter().map(|(name, value)| (name, value.into())));
    set
}

impl Workspaces {
    /// Has a fresh password, so it is for one operation.
    pub(super) async fn remote<'a>(&'a self, repo: &'a Repo) -> Fallible<Remote<'a>> {
        let (options, name) = (&self.0.options, &repo.name);
        let server = registry::forge(repo.forge).server.as_ref();
        let address = match (server, options.remotes.get(name)) {
            (None, path) => {
                let path = path.map_or(Repo::path_in(name), String::as_str);
                repository_root(Path::new(path)).await?.display().to_string()
            }
            (Some(_), Some(address)) => address.clone(),
            (Some(_), None) => {
                return Err(Failure::permanent(text!(workspace_repo_unknown, repo = name)));
            }
        };
        self.remote_at(name, address, Some((repo.forge, name))).await
    }

    /// `account` is the forge whose credential goes to this address, and the repository's name there.
    pub(super) async fn remote_at<'a>(
        &'a self,
        name: &'a str,
        address: String,
        account: Option<(ForgeKind, &str)>,
    ) -> Fallible<Remote<'a>> {
        let options = &self.0.options;
        let server = account.and_then(|(forge, _)| registry::forge(forge).server.as_ref());
        let is_http =
            ["http://", "https://"].iter().any(|it| address.to_lowercase().starts_with(it));
        let credential =
            account.and_then(|(forge, repo)| Some((options.credentials.get(&forge)?, repo)));
        let password = match credential {
            Some((credential, repo)) if is_http => Some(credential.password(repo).await?),
            _ => None,
        };
        let login = server.zip(password.as_ref()).map(|(server, password)| {
            BASE64_STANDARD
                .encode(format!("{}:{}", server.git_user, password.expose_secret()))
                .into()
        });
        let own = password.into_iter().chain(login.clone()).map(|it| ("password".to_owned(), it));
        let others = options.secrets.exposed().map(|(name, value)| (name.into(), value.into()));
        let hidden = Secrets::new(own.chain(others));
        let (variables, authorities) = (&self.0.variables, self.authorities().await?);
        Ok(Remote {
            name,
            address,
            variables,
            authorities,
            login,
            hidden,
            network: &options.network,
        })
    }

    /// git takes one file in place of the system's authorities, so that has to hold those too.
    async fn authorities(&self) -> Fallible<Option<PathBuf>> {
        let (folder, network) = (&self.0.options.folder, &self.0.options.network);
        let Some(pem) = network.authorities().bundle() else { return Ok(None) };
        let path = folder.join(AUTHORITIES);
        // It is compared each time, since the folder may be deleted while Tollgate runs.
        if !std::fs::read(&path).is_ok_and(|written| written == pem.as_bytes()) {
            let written = std::fs::create_dir_all(folder)
                .and_then(|()| disk::write(folder, AUTHORITIES, pem.as_bytes()));
            written.map_err(files::io_failure(folder))?;
        }
        Ok(Some(path))
    }
}

impl Remote<'_> {
    pub(super) async fn branches(&self, store: &Store) -> Fallible<Listing> {
        self.list(store, &["--heads"], &[]).await
    }

    /// The remote sends all its refs for this, those of pull requests too.
    pub(super) async fn branches_and_default(&self, store: &Store) -> Fallible<Listing> {
        self.list(store, &["--symref"], &["HEAD", "refs/heads/*"]).await
    }

    pub(super) async fn branches_and_tags(&self, store: &Store) -> Fallible<Listing> {
        self.list(store, &["--symref"], &["HEAD", "refs/heads/*", "refs/tags/*"]).await
    }

    async fn list(&self, store: &Store, flags: &[&str], refs: &[&str]) -> Fallible<Listing> {
        let git = self.git(store, "ls-remote", flags)?.args(refs);
        let listed = self.run(git, |repo, said| text!(git_list_failed, repo, said)).await?;
        let mut listing = Listing::default();
        for (value, name) in listed.lines().filter_map(|line| line.split_once('\t')) {
            match (value.strip_prefix("ref: refs/heads/"), name.strip_prefix("refs/heads/")) {
                (Some(branch), _) if name == "HEAD" => listing.default = Some(branch.into()),
                (None, Some(branch)) => drop(listing.branches.insert(branch.into(), value.into())),
                _ => {}
            }
            // An annotated tag is followed by a line for its commit.
            if let Some(tag) = name.strip_prefix("refs/tags/") {
                listing.tags.insert(tag.trim_end_matches("^{}").into(), value.into());
            }
        }
        Ok(listing)
    }

    /// Gives the branch's last commit. The tags within its history come along.
    pub(super) async fn fetch(&self, store: &Store, branch: &str) -> Fallible<String> {
        self.fetch_ref(store, &format!("refs/heads/{branch}"), branch).await
    }

    /// A forge keeps a pull request's head in the repository itself, also if it comes from a fork.
    pub(super) async fn fetch_pull(
        &self,
        store: &Store,
        server: &Server,
        number: u64,
    ) -> Fallible<String> {
        let full = format!("refs/{}/{number}/head", server.pull_refs);
        // A fetch that finds nothing is taken for a race, and tried again.
        let git = self.git(store, "ls-remote", &[])?.arg(&full);
        let describe = |repo: &str, said| text!(git_fetch_failed, name = &full, repo, said);
        if self.run(git, describe).await?.is_empty() {
            return Err(Failure::permanent(text!(workspace_no_pull, repo = self.name, number)));
        }
        self.fetch_ref(store, &full, &full).await
    }

    /// Whether the remote gives out this commit, though no branch that was fetched has it.
    pub(super) async fn try_fetch(&self, store: &Store, commit: &str) -> Fallible<bool> {
        let git = self.git(store, "fetch", &["--update-shallow", "--no-recurse-submodules"])?;
        Ok(git.arg(commit).output().await?.status.success())
    }

    /// Keeps a submodule's commit as the ref `kept`. A failure has no remedy, since the usual ones
    /// are about the config.
    pub(super) async fn fetch_commit(
        &self,
        store: &Store,
        commit: &str,
        kept: &str,
    ) -> Fallible<()> {
        let flags = ["--quiet", "--update-shallow", "--no-recurse-submodules", "--prune"];
        let by_id = format!("+{commit}:{kept}");
        let mut output = self.git(store, "fetch", &flags)?.arg(&by_id).output().await?;
        // An older server gives out only the last commits of its branches and tags.
        if String::from_utf8_lossy(&output.stderr).contains("unadvertised object") {
            let all = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
            self.git(store, "fetch", &flags)?.args(all).output().await?;
            output = self.git(store, "fetch", &flags)?.arg(&by_id).output().await?;
        }
        if output.status.success() {
            return Ok(());
        }
        let said = self.hidden.redact(&String::from_utf8_lossy(&output.stderr));
        let message =
            text!(git_fetch_failed, name = commit, repo = self.name, said = summary(&said));
        Err(Failure { message, ..classify(&said, |_| Text::default()) })
    }

    async fn fetch_ref(&self, store: &Store, full: &str, name: &str) -> Fallible<String> {
        // Not by its name, since `a` may be deleted and `a/b` made.
        let kept = format!("refs/heads/{}", tollgate_events::Digest::of(name).short());
        let git = self.git(store, "fetch", &["--update-shallow", "--no-recurse-submodules"])?;
        let git = git.arg(format!("+{full}:{kept}"));
        self.run(git, |repo, said| text!(git_fetch_failed, name, repo, said)).await?;
        store.line(&["rev-parse", "--verify", &kept]).await
    }

    /// Only if the branch is still at `expected`, or with `None` does not exist.
    pub(super) async fn push(
        &self,
        store: &Store,
        commit: &str,
        branch: &str,
        expected: Option<&str>,
    ) -> Fallible<()> {
        let lease =
            format!("--force-with-lease=refs/heads/{branch}:{}", expected.unwrap_or_default());
        let git = self.git(store, "push", &[&lease])?.arg(format!("{commit}:refs/heads/{branch}"));
        self.run(git, |repo, said| text!(git_push_failed, branch, repo, said)).await.map(drop)
    }

    /// A dry run still has the remote say whether we may push. It needs no commit if it would
    /// delete a branch, and this one does not exist.
    pub(super) async fn dry_run_push(&self, store: &Store) -> Fallible<()> {
        let git = self.git(store, "push", &["--dry-run"])?.arg(":refs/heads/tollgate-doctor");
        let for_doctor =
            |repo: &str, said| format!("git failed to try a push to {repo} ({said}).").into();
        self.run(git, for_doctor).await.map(drop)
    }

    /// The value of that header.
    pub(super) fn authorization(&self) -> Option<String> {
        self.login.as_ref().map(|login| format!("Basic {}", login.expose_secret()))
    }

    /// For a program that talks to it. Of two with the same name, the later one counts.
    pub(super) fn variables(&self) -> Vec<(&'static str, OsString)> {
        let is_here = local_path(&self.address).is_some();
        let given =
            self.variables.iter().filter(|(name, _)| is_here == HOME_VARIABLES.contains(name));
        [("GIT_SSH_COMMAND", SSH.into())].into_iter().chain(given.cloned()).collect()
    }

    fn git(&self, store: &Store, command: &str, flags: &[&str]) -> Fallible<Git> {
        let mut git = store
            .git(&[command])?
            .args(flags)
            .env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh")
            // So that a git that has outlived Tollgate cannot keep its lock for ever.
            .set("http.lowSpeedLimit", "1")
            .set("http.lowSpeedTime", "120");
        for (name, value) in self.variables() {
            git = git.env(name, value);
        }
        if let Some(path) = &self.authorities {
            git = git.env("GIT_SSL_CAINFO", path).env("GIT_PROXY_SSL_CAINFO", path);
        }
        if local_path(&self.address).is_some() {
            let program = if command == "push" { "receive-pack" } else { "upload-pack" };
            git = git.arg(format!("--{program}={FAR_END} {program}"));
        }
        if let Some(authorization) = self.authorization() {
            // After a redirect, git would send the header to the new address.
            git = git
                .set("http.extraHeader", format!("Authorization: {authorization}"))
                .set("http.followRedirects", "false");
        }
        Ok(git.args(["--", &self.address]))
    }

    /// After a failure, `describe` gets the repository's name and a summary of what git has said.
    async fn run(&self, git: Git, describe: impl FnOnce(&str, String) -> Text) -> Fallible<String> {
        let output = git.output().await?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let said = self.hidden.redact(&String::from_utf8_lossy(&output.stderr));
        let describe = |summary| describe(self.name, summary);
        Err(match local_path(&self.address) {
            Some(_) => classify_local(&said, describe),
            None => classify(&said, describe),
        })
    }
}
