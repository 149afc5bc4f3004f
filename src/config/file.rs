//! The config file's keys. `docs/configuration.md` explains them.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;

use serde::Deserialize;
use tollgate_adapters::forge::ForgeSection;
use tollgate_adapters::tracker::{TrackerDescriptor, TrackerSection};
use tollgate_events::forge::ForgeKind;
use tollgate_events::run::Deciders;
use toml::Spanned;

use super::values::{
    Address, Approver, Channel, CloneUrl, CommandName, HostName, Label, LanguageCode, Name,
    OneChannel, RepoPath, ShellCommand, Span,
};
use super::{assistant, delivery, library, model, network, pipelines, queue, sandbox, triage};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct File {
    pub(super) language: Option<LanguageCode>,
    pub(crate) status: Option<Status>,
    pub(crate) webhooks: Option<Listener>,
    pub(super) network: network::Network,
    pub(super) slack: Option<Slack>,
    pub(super) model: Option<model::Model>,
    pub(super) notion: Option<library::Notion>,
    pub(super) figma: Option<library::Figma>,
    pub(super) agents: BTreeMap<String, sandbox::Agent>,
    pub(super) sandbox: sandbox::Sandbox,
    pub(super) queue: Option<queue::Queue>,
    pub(super) delivery: delivery::Delivery,
    pub(super) budget: delivery::Budget,
    pub(super) pipelines: BTreeMap<Spanned<String>, pipelines::Settings>,
    pub(super) assistant: assistant::Assistant,
    pub(super) gates: Gates,
    pub(super) runtime: Runtime,
    pub(super) storage: Storage,
    pub(super) repos: Vec<Repo>,
    /// Every hosted forge is here, whether the file has its section or not.
    #[serde(skip)]
    pub(super) forges: BTreeMap<ForgeKind, Box<dyn ForgeSection>>,
    #[serde(skip)]
    pub(super) trackers: Vec<(&'static TrackerDescriptor, Box<dyn TrackerSection>)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Status {
    pub(crate) listen: SocketAddr,
    #[serde(default)]
    pub(super) hosts: Vec<HostName>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Listener {
    pub(crate) listen: SocketAddr,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Slack {
    pub(super) mode: SlackMode,
    pub(super) api_url: Option<Address>,
    pub(super) commands: Commands,
    pub(super) ops_channel: Option<OneChannel>,
    pub(super) allow_guests: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SlackMode {
    #[default]
    Socket,
    Http,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Commands {
    pub(super) feat: Option<CommandName>,
    pub(super) fix: Option<CommandName>,
    pub(super) refactor: Option<CommandName>,
    pub(super) deliver: Option<CommandName>,
    pub(super) drop: Option<CommandName>,
    pub(super) pipeline: Option<CommandName>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Gates {
    pub(super) expire_after: Option<Span>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Storage {
    pub(super) min_free_mb: Option<u32>,
    pub(super) environments_mb: Option<u32>,
    pub(super) keep_finished_for: Option<Span>,
    pub(super) mirror_dir: Option<Spanned<PathBuf>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Runtime {
    pub(super) retry_delay: Option<Span>,
    pub(super) lookup_delay: Option<Span>,
    pub(super) check_every: Option<Span>,
    pub(super) alert_after: Option<Span>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Repo {
    pub(super) name: Spanned<Name>,
    #[serde(default)]
    pub(super) forge: ForgeKind,
    pub(super) clone_url: Option<CloneUrl>,
    #[serde(default)]
    pub(super) channels: Vec<Channel>,
    #[serde(default)]
    pub(super) approvers: Vec<Approver>,
    pub(super) language: Option<LanguageCode>,
    #[serde(default)]
    pub(super) drafts_accepted_by: Deciders,
    pub(super) glossary: Option<RepoPath>,
    pub(super) feat: Option<Style>,
    pub(super) fix: Option<Style>,
    pub(super) refactor: Option<Style>,
    pub(super) base: Option<Name>,
    pub(super) branch: Option<Spanned<String>>,
    #[serde(default)]
    pub(super) commits: delivery::Commits,
    #[serde(default)]
    pub(super) pulls: delivery::Pulls,
    pub(super) deliver_label: Option<Spanned<Label>>,
    pub(super) agent: Option<Spanned<String>>,
    pub(super) setup: Option<Vec<ShellCommand>>,
    pub(super) checks: Option<Vec<ShellCommand>>,
    #[serde(default)]
    pub(super) services: Vec<sandbox::Service>,
    #[serde(default)]
    pub(super) prompts: delivery::Prompts,
    #[serde(default)]
    pub(super) risk: delivery::Risk,
    #[serde(default)]
    pub(super) sandbox: sandbox::RepoSandbox,
    pub(super) worker_label: Option<queue::Word>,
    pub(super) triage: Option<triage::Triage>,
    pub(super) about: Option<String>,
    #[serde(default)]
    pub(super) builds: BTreeMap<Spanned<String>, assistant::Build>,
}

impl Repo {
    pub(super) fn agents(&self) -> impl Iterator<Item = &Spanned<String>> {
        self.agent.iter().chain(self.triage.iter().flat_map(|triage| &triage.agent))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Style {
    pub(super) labels: Option<Vec<Label>>,
    /// Empty for none.
    #[serde(rename = "type")]
    pub(super) issue_type: Option<String>,
    pub(super) template: Option<Spanned<PathBuf>>,
}
