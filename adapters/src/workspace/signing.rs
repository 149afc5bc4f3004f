//! Signing commits with a key from a file, in the two forms that GitHub and GitLab verify. Like git,
//! this runs `ssh-keygen` or `gpg`. Git cannot do it for us, since our commits have a header of their own.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use itertools::Itertools;
use tempfile::TempDir;
use tokio::process::Command;
use tollgate_workflows::delivery::CommitPolicy;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::markdown::{end_of, one_line};
use tollgate_workflows::{Text, text};

use super::files::{io_failure, private_folder};
use crate::text::decode_lossy;
use crate::{Finding, Level};

const KEY: &str = "key";
const MAX_SAID_CHARS: usize = 300;
/// With an empty passphrase, a key that has one fails and nobody is asked.
const GPG: [&str; 6] = ["--batch", "--quiet", "--pinentry-mode", "loopback", "--passphrase", ""];

pub(super) struct SigningKey {
    /// Holds a private copy of the key, and is GnuPG's home. Its agent ends when this is removed.
    folder: TempDir,
    shown_path: String,
    is_openpgp: bool,
}

impl SigningKey {
    /// It is read for each use, so that a key can be replaced while Tollgate runs.
    pub(super) async fn read(path: &Path) -> Fallible<Self> {
        let shown_path = path.display().to_string();
        let bytes = fs::read(path).map_err(|error| {
            let cause = error.to_string();
            Failure::permanent(text!(signing_key_unreadable, path = &shown_path, cause))
        })?;
        // OpenSSH refuses a key with CRLF, with no last line break, or that others can read.
        let content = decode_lossy(&bytes).trim().lines().map(str::trim).join("\n") + "\n";
        let folder = private_copy(&content).map_err(io_failure(&std::env::temp_dir()))?;
        let key = Self { folder, shown_path, is_openpgp: content.contains("BEGIN PGP") };
        if !content.contains("PRIVATE KEY") {
            return Err(Failure::permanent(text!(signing_key_not_private, path = key.shown_path)));
        }
        if key.is_openpgp {
            key.run("gpg", &[&GPG[..], &["--import", KEY]].concat(), "").await?;
        }
        Ok(key)
    }

    /// Gives the armoured signature.
    pub(super) async fn sign(&self, commit: &str) -> Fallible<String> {
        if self.is_openpgp {
            return self
                .run("gpg", &[&GPG[..], &["--armor", "--detach-sign"]].concat(), commit)
                .await;
        }
        // A PEM key needs this file. Unlike signing, making it never asks for a passphrase.
        let public = self.folder.path().join(KEY).with_extension("pub");
        fs::write(&public, self.public_name().await?).map_err(io_failure(&public))?;
        self.run("ssh-keygen", &["-q", "-Y", "sign", "-n", "git", "-f", KEY], commit).await
    }

    /// The line of an SSH key's `.pub` file, or an OpenPGP key's fingerprint.
    async fn public_name(&self) -> Fallible<String> {
        if !self.is_openpgp {
            return self.run("ssh-keygen", &["-y", "-P", "", "-f", KEY], "").await;
        }
        let listed = self.run("gpg", &["--list-secret-keys", "--with-colons"], "").await?;
        let fingerprint = listed.lines().find_map(|line| line.strip_prefix("fpr:"));
        Ok(fingerprint.unwrap_or_default().trim_matches(':').into())
    }

    async fn run(&self, program: &str, arguments: &[&str], input: &str) -> Fallible<String> {
        let (folder, path) = (self.folder.path(), self.folder.path().join("input"));
        let input = fs::write(&path, input).and_then(|()| File::open(&path));
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder).env_clear().env("GNUPGHOME", folder);
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path))).kill_on_drop(true);
        command.stdin(Stdio::from(input.map_err(io_failure(&path))?));
        let program = Text::code(program);
        let output = command.output().await.map_err(|error| {
            Failure::permanent(text!(
                signing_needs_program,
                program = &program,
                cause = error.to_string()
            ))
        })?;
        if !output.status.success() {
            let said = end_of(&one_line(&String::from_utf8_lossy(&output.stderr)), MAX_SAID_CHARS);
            return Err(Failure::permanent(text!(
                signing_failed,
                program,
                path = &self.shown_path,
                said
            )));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().into())
    }
}

fn private_copy(content: &str) -> std::io::Result<TempDir> {
    let folder = private_folder()?;
    fs::write(folder.path().join(KEY), content)?;
    fs::set_permissions(folder.path().join(KEY), fs::Permissions::from_mode(0o600)).map(|()| folder)
}

/// Signs something, and gives what the forge has to know of the key.
pub(super) async fn try_key(path: &Path) -> Fallible<String> {
    let key = SigningKey::read(path).await?;
    key.sign("A test.").await?;
    key.public_name().await
}

/// For `doctor`.
pub async fn check_signing_key(repo: &str, commits: &CommitPolicy) -> Option<Finding> {
    Some(match try_key(commits.signing_key.as_ref()?).await {
        Ok(key) => Level::Ok.of(
            repo,
            format!("Commits are signed. A forge verifies them if the committer's account has this key: {key}"),
        ),
        Err(failure) => Level::Failure.of(repo, failure),
    })
}
