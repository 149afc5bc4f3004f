//! What `init` finds out about the repository that a config is for.

use std::path::{Path, PathBuf};

use tollgate_adapters::local::{remote_addresses, repository_root};
use tollgate_adapters::{detect, registry};
use tollgate_workflows::effect::{BuildCommands, Fallible};
use tollgate_workflows::markdown::one_line;

use crate::config::RemoteAddress;

pub(super) struct Project {
    /// The name of its folder.
    pub(super) name: String,
    /// Its path, if the config is kept outside it.
    pub(super) elsewhere: Option<PathBuf>,
    /// Its name and its forge's key, if it is a clone from a forge's public host.
    pub(super) hosted: Option<(String, &'static str)>,
    pub(super) commands: Fallible<BuildCommands>,
}

impl Project {
    /// The repository that holds the config's folder, or else the current one.
    pub(super) async fn find(folder: &Path) -> Self {
        let (root, is_elsewhere) = match repository_root(folder).await {
            Ok(root) => (Ok(root), false),
            Err(_) => (repository_root(Path::new(".")).await, true),
        };
        let name = root.as_deref().unwrap_or(folder).file_name().map(|it| it.display().to_string());
        let name = name.unwrap_or("repository".into());
        match root {
            Ok(root) => Self {
                name,
                hosted: hosted_origin(&root).await,
                commands: detect::in_clone(&root).await,
                elsewhere: is_elsewhere.then_some(root),
            },
            Err(failure) => Self { name, elsewhere: None, hosted: None, commands: Err(failure) },
        }
    }

    /// Gives `None` if there are none.
    pub(super) fn found_commands(&self) -> Option<&BuildCommands> {
        self.commands.as_ref().ok().filter(|found| **found != BuildCommands::default())
    }

    pub(super) fn describe_commands(&self) -> String {
        let Some(BuildCommands { setup, checks }) = self.found_commands() else {
            let why = match &self.commands {
                Ok(_) => {
                    "Its last commit has no manifest, task or CI job that Tollgate knows.".into()
                }
                Err(failure) => failure.to_string(),
            };
            return format!("Found no `setup` and no `checks` for this repository. {why}");
        };
        let mut text = String::from("Found how this repository is built and tested:");
        for (key, commands) in [("setup", setup), ("checks", checks)] {
            let lines = Vec::from_iter(commands.iter().map(|command| one_line(command)));
            let lines = if lines.is_empty() { "(none)".into() } else { lines.join("\n          ") };
            text += &format!("\n  {key:8}{lines}");
        }
        text
    }
}

async fn hosted_origin(root: &Path) -> Option<(String, &'static str)> {
    let remotes = remote_addresses(root).await.ok()?;
    remotes.iter().filter(|(name, _)| name == "origin").find_map(|(_, address)| {
        let RemoteAddress::Server { host, path, .. } = RemoteAddress::parse(address)? else {
            return None;
        };
        let (kind, _) = registry::hosted_forges().find(|(_, server)| server.public_host == host)?;
        let forge = registry::forge(kind);
        (forge.check_repo_name)(&path).is_ok().then_some((path, forge.key))
    })
}
