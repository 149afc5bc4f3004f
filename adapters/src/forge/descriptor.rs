//! What the rest of Tollgate knows about a forge. Each forge's folder fills in one descriptor, and
//! nothing in it has a default, so no forge can inherit another's address or limits.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tollgate_actors::AdapterConfig;
use tollgate_workflows::effect::{Fallible, ForgeCall};
use tollgate_workflows::{ForgeTraits, RepoPolicy};

use super::webhook::ReadWebhook;
use super::{ForgeAdapter, ForgeApi, PolledForge};
use crate::setup::{NotSetUp, RawSection};
use crate::workspace::GitCredential;
use crate::{Finding, Network, Pictures};

pub struct ForgeDescriptor {
    /// The value of `forge` under `[[repos]]`. It also names the section and the webhook's route.
    pub key: &'static str,
    pub name: &'static str,
    pub not_set_up: NotSetUp,
    /// How many effects may run at once.
    pub(crate) concurrency: usize,
    /// The time limit of one attempt, which includes any waits for the rate limit.
    pub(crate) timeout: Duration,
    pub(crate) pull_sign: char,
    pub(crate) labels_replace_each_other: bool,
    /// Says what is wrong with a repository's name.
    pub check_repo_name: fn(&str) -> Result<(), String>,
    /// This is `None` for the local forge, whose repositories are folders on this machine.
    pub server: Option<Server>,
}

/// The part of a descriptor that only a hosted forge has.
pub struct Server {
    /// `init` recognises a clone by this host.
    pub public_host: &'static str,
    pub token_variable: &'static str,
    /// What a message calls any of its credentials, such as "a token".
    pub credential_noun: &'static str,
    /// The user name that git sends with the password.
    pub(crate) git_user: &'static str,
    /// The head of pull request 7 is at `refs/{pull_refs}/7/head`.
    pub(crate) pull_refs: &'static str,
    /// A file's page is at `{web_url}/{repo}/{file_pages}/{commit}/{path}`.
    pub file_pages: &'static str,
    pub webhook_variable: &'static str,
    pub(crate) read_webhook: ReadWebhook,
    /// Says why the forge cannot have a label.
    pub check_label: fn(&str) -> Result<(), String>,
    /// This is `None` if `[repos.builds]` cannot be used with it.
    pub builds: Option<Builds>,
    /// A config without the section gives it an empty one.
    pub read_section: fn(RawSection) -> Result<Box<dyn ForgeSection>, toml::de::Error>,
}

pub struct Builds {
    pub ci_name: &'static str,
    /// Turns a build target's `workflow` into the name that the API takes, or says what is wrong.
    pub workflow: fn(&str) -> Result<String, String>,
}

/// A hosted forge's section of the config.
pub trait ForgeSection: Send + Sync {
    fn api_url(&self) -> &str;

    /// People and git find a repository at `{web_url}/{repo}`.
    fn web_url(&self) -> String;

    /// Says what is wrong with its keys, whatever the environment holds.
    fn check(&self) -> Result<(), &'static str>;

    fn key_file(&self) -> Option<KeyFile<'_>>;

    /// Reads its secrets, and makes no call yet.
    fn connect(&self, environment: Environment) -> Fallible<Connection>;
}

/// A secret that is kept in a file. It is redacted, and hidden from sandboxes and workers.
pub struct KeyFile<'a> {
    pub path: &'a Path,
    /// The key in the section that names the file.
    pub setting: &'static str,
    /// Whose key it is, at the start of a sentence.
    pub owner: &'static str,
}

pub struct Environment {
    /// This folder holds a text index for each repository.
    pub index_folder: PathBuf,
    pub network: Network,
    pub pictures: Pictures,
    /// The text of the section's [`KeyFile`].
    pub key: Option<String>,
}

/// Everything that a forge is used for, over one client.
pub struct Connection {
    pub adapter: AdapterConfig<ForgeCall>,
    pub polled: Arc<dyn PolledForge>,
    pub doctor: Arc<dyn ForgeDoctor>,
    pub credential: Option<Arc<dyn GitCredential>>,
}

/// `doctor`'s checks of a forge. They change nothing.
#[async_trait(?Send)]
pub trait ForgeDoctor {
    /// Checks the credential and each of these repositories.
    async fn check(&self, repos: &[RepoToCheck<'_>]) -> Vec<Finding>;

    /// Checks a repository that is in the config only so that triage can read it.
    async fn check_source(&self, policy: &RepoPolicy) -> Finding;
}

#[derive(Clone, Copy)]
pub struct RepoToCheck<'a> {
    pub policy: &'a RepoPolicy,
    /// An agent works in it, so it needs more permissions and its boundary is audited.
    pub delivers: bool,
}

impl ForgeDescriptor {
    pub fn traits(&self) -> ForgeTraits {
        let Self { pull_sign, labels_replace_each_other, .. } = *self;
        ForgeTraits { is_hosted: self.server.is_some(), pull_sign, labels_replace_each_other }
    }

    pub(crate) fn connection<F: ForgeApi + ForgeDoctor>(
        &self,
        forge: Arc<F>,
        credential: Option<Arc<dyn GitCredential>>,
        pictures: Option<Pictures>,
    ) -> Connection {
        let Self { not_set_up, concurrency, timeout, .. } = *self;
        let name = (not_set_up.what)();
        let mut polled = ForgeAdapter::new(forge.clone());
        polled.pictures = pictures;
        let polled = Arc::new(polled);
        let adapter = AdapterConfig { name, adapter: polled.clone(), concurrency, timeout };
        Connection { adapter, polled, doctor: forge, credential }
    }
}

/// Says whether this can stand between two slashes of a repository's name, and so in an address.
pub(crate) fn is_name_segment(segment: &str) -> bool {
    !segment.trim_matches('.').is_empty()
        && segment.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
