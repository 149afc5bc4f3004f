//! Connects to the forges and the tracker, each through its own section of the config.

use std::path::PathBuf;

use anyhow::Result;
use secrecy::SecretString;
use tollgate_adapters::forge::{Connection, Environment, KeyFile, Server};
use tollgate_adapters::local::LocalForge;
use tollgate_adapters::registry::{self, FORGES, TRACKERS};
use tollgate_adapters::tracker::{TrackerConnection, TrackerDescriptor};
use tollgate_events::forge::{ForgeKind, Repo};

use super::Config;
use super::secrets::secret;
use crate::output::usage;

impl Config {
    /// Gives `None` for a hosted forge that has no repository, and fails if it lacks its credential.
    pub(crate) fn connect(&self, kind: ForgeKind) -> Result<Option<Connection>> {
        let Some(section) = self.file.forges.get(&kind) else {
            return Ok(Some(self.local_forge().connect()));
        };
        if self.policy.repos.iter().all(|policy| policy.repo.forge != kind) {
            return Ok(None);
        }
        let key = section.key_file().map(|it| super::read(&self.resolve(it.path))).transpose()?;
        let (index_folder, network) = (self.data.join("index"), self.network.clone());
        section
            .connect(Environment { index_folder, network, key, pictures: self.pictures() })
            .map(Some)
            .map_err(usage)
    }

    /// Connects to each forge that is in use.
    pub(crate) fn connections(&self) -> impl Iterator<Item = Result<(ForgeKind, Connection)>> {
        FORGES.iter().filter_map(|&kind| Some(self.connect(kind).transpose()?.map(|it| (kind, it))))
    }

    pub(crate) fn local_forge(&self) -> LocalForge {
        LocalForge { folder: self.data.join("repos"), paths: self.paths.clone() }
    }

    /// The local forge has no address.
    pub(crate) fn api_url(&self, kind: ForgeKind) -> Option<&str> {
        Some(self.file.forges.get(&kind)?.api_url())
    }

    pub(super) fn web_url(&self, repo: &Repo) -> Option<String> {
        Some(format!("{}/{}", self.file.forges.get(&repo.forge)?.web_url(), repo.name))
    }

    /// Lists the forges whose webhook secret is set.
    pub(crate) fn webhook_secrets(
        &self,
    ) -> Result<Vec<(ForgeKind, &'static Server, SecretString)>> {
        let mut secrets = Vec::new();
        for (kind, server) in registry::hosted_forges() {
            secrets.extend(secret(server.webhook_variable)?.map(|it| (kind, server, it)));
        }
        Ok(secrets)
    }

    /// Each comes with its absolute path.
    pub(super) fn key_files(&self) -> impl Iterator<Item = (KeyFile<'_>, PathBuf)> {
        let of_forges = self.file.forges.values().filter_map(|section| section.key_file());
        of_forges.chain(self.signing_keys()).map(|file| {
            let path = self.resolve(file.path);
            (file, path)
        })
    }

    /// Gives the tracker that has a section or, if none has, the one to suggest.
    pub(crate) fn tracker_descriptor(&self) -> &'static TrackerDescriptor {
        self.file.trackers.first().map_or(TRACKERS[0], |(tracker, _)| tracker)
    }

    /// Gives `None` if no tracker has a section.
    pub(crate) fn tracker(&self) -> Result<Option<TrackerConnection>> {
        let section = self.file.trackers.first();
        section.map(|(_, it)| it.connect(&self.network)).transpose().map_err(usage)
    }
}
