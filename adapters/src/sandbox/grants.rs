//! What the operator lets into a sandbox, and out of it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;
use tollgate_workflows::Text;

use crate::Network;

const DEFAULT_MEMORY_MB: u32 = 8_192;
const DEFAULT_DISK_MB: u32 = 20_480;
const DEFAULT_PROCESSES: u32 = 1_024;

#[derive(Clone, Default)]
pub struct Grants {
    pub env: BTreeMap<String, SecretString>,
    /// The host's file, by where its copy goes: under `~/`, or else into the checks' checkout.
    pub files: BTreeMap<String, PathBuf>,
    pub read_only: Vec<PathBuf>,
    /// The host's folder, by its place in the sandbox's home. What is written stays with the run.
    pub caches: BTreeMap<String, PathBuf>,
    pub hosts: Vec<Host>,
    pub public_registries: Option<bool>,
    pub install_scripts: Option<bool>,
    pub memory_mb: Option<u32>,
    pub disk_mb: Option<u32>,
    pub processes: Option<u32>,
    /// The names of the programs that a repository's set-up and checks run. Its agents get them too.
    pub programs: Vec<PathBuf>,
    pub services: Vec<Service>,
}

/// A server that runs beside a repository's agents and checks. Both are shell commands.
#[derive(Clone, Debug)]
pub struct Service {
    pub run: String,
    /// It succeeds once the server can be used.
    pub ready: Option<String>,
    pub ready_timeout: Duration,
}

/// A name or address, with one port or else those of HTTP and HTTPS.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Host {
    name: String,
    port: Option<u16>,
}

impl Grants {
    /// Lists add up, and otherwise the narrower setting wins.
    pub(super) fn and(mut self, narrower: Option<&Self>) -> Self {
        let Some(narrower) = narrower.cloned() else { return self };
        self.env.extend(narrower.env);
        self.files.extend(narrower.files);
        self.read_only.extend(narrower.read_only);
        self.caches.extend(narrower.caches);
        self.hosts.extend(narrower.hosts);
        self.programs.extend(narrower.programs);
        self.services.extend(narrower.services);
        Self {
            public_registries: narrower.public_registries.or(self.public_registries),
            install_scripts: narrower.install_scripts.or(self.install_scripts),
            memory_mb: narrower.memory_mb.or(self.memory_mb),
            disk_mb: narrower.disk_mb.or(self.disk_mb),
            processes: narrower.processes.or(self.processes),
            ..self
        }
    }

    pub(super) fn memory_mb(&self) -> u32 {
        self.memory_mb.unwrap_or(DEFAULT_MEMORY_MB)
    }

    pub(super) fn has_public_registries(&self) -> bool {
        self.public_registries != Some(false)
    }

    pub(super) fn disk_mb(&self) -> u32 {
        self.disk_mb.unwrap_or(DEFAULT_DISK_MB)
    }

    pub(super) fn processes(&self) -> u32 {
        self.processes.unwrap_or(DEFAULT_PROCESSES)
    }
}

impl Host {
    pub(super) fn admits(&self, name: &str, port: u16) -> bool {
        self.name.eq_ignore_ascii_case(name)
            && self.port.map_or([80, 443].contains(&port), |only| only == port)
    }

    /// Connects as a sandbox's proxy would, and sends nothing.
    pub(super) async fn try_to_reach(&self, network: &Network) -> Result<(), Text> {
        network.tunnel_unless_local(&self.name, self.port.unwrap_or(443)).await.map(drop)
    }

    /// Programs look for these in the sandbox itself, and do not ask the proxy.
    pub(super) fn loopback_port(&self) -> Option<u16> {
        self.port.filter(|_| ["localhost", "127.0.0.1"].contains(&self.name.as_str()))
    }
}

impl TryFrom<String> for Host {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const EXPECTED: &str =
            "expected a host such as \"registry.example.com\" or \"registry.example.com:8443\"";
        let text = text.trim().to_ascii_lowercase();
        let (name, port) = match text.split_once(':') {
            Some((name, port)) => {
                (name, Some(port.parse().ok().filter(|port| *port > 0).ok_or(EXPECTED)?))
            }
            None => (text.as_str(), None),
        };
        let is_label = |label: &str| {
            !label.is_empty()
                && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        name.split('.').all(is_label).then(|| Self { name: name.into(), port }).ok_or(EXPECTED)
    }
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)?;
        self.port.map_or(Ok(()), |port| write!(out, ":{port}"))
    }
}
