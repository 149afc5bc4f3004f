//! GitHub's descriptor, and the `[github]` section of the config.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tollgate_workflows::effect::Fallible;
use tollgate_workflows::text;

use super::{Credential, GitHub, Options, webhook};
use crate::forge::{
    Builds, Connection, Environment, ForgeDescriptor, ForgeSection, KeyFile, Server,
    is_name_segment,
};
use crate::setup::{Address, NotSetUp, required_secret};

pub(super) const TOKEN_VARIABLE: &str = "GITHUB_TOKEN";

pub(crate) static DESCRIPTOR: ForgeDescriptor = ForgeDescriptor {
    key: "github",
    name: "GitHub",
    not_set_up: NotSetUp { what: || "GitHub".into(), remedy: || text!(github_set_credential) },
    concurrency: 8,
    timeout: Duration::from_mins(3),
    pull_sign: '#',
    labels_replace_each_other: false,
    check_repo_name,
    server: Some(Server {
        public_host: "github.com",
        token_variable: TOKEN_VARIABLE,
        credential_noun: "a credential",
        git_user: "x-access-token",
        pull_refs: "pull",
        file_pages: "blob",
        webhook_variable: "GITHUB_WEBHOOK_SECRET",
        read_webhook: webhook::read,
        check_label: |_| Ok(()),
        builds: Some(Builds { ci_name: "GitHub Actions", workflow }),
        read_section: |raw| Ok(Box::new(Section::deserialize(raw)?)),
    }),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    api_url: Option<Address>,
    app_id: Option<u64>,
    private_key_file: Option<PathBuf>,
}

impl ForgeSection for Section {
    fn api_url(&self) -> &str {
        Address::or(&self.api_url, "https://api.github.com")
    }

    fn web_url(&self) -> String {
        web_url(self.api_url())
    }

    fn check(&self) -> Result<(), &'static str> {
        match self.app_id.is_some() == self.private_key_file.is_some() {
            true => Ok(()),
            false => Err("[github] needs both `app_id` and `private_key_file`, or neither"),
        }
    }

    fn key_file(&self) -> Option<KeyFile<'_>> {
        let path = self.private_key_file.as_deref()?;
        Some(KeyFile { path, setting: "private_key_file", owner: "The GitHub App" })
    }

    fn connect(&self, environment: Environment) -> Fallible<Connection> {
        let Environment { index_folder, network, key, pictures } = environment;
        let credential = match self.app_id.zip(key) {
            Some((id, key)) => Credential::App { id, private_key_pem: key.into() },
            None => Credential::Token(required_secret(
                TOKEN_VARIABLE,
                "needed for the repositories on GitHub, unless [github] has `app_id` and `private_key_file`",
            )?),
        };
        let api_url = self.api_url().into();
        let github = Arc::new(GitHub::new(Options { api_url, credential, index_folder, network })?);
        Ok(DESCRIPTOR.connection(github.clone(), Some(github), Some(pictures)))
    }
}

pub(super) fn web_url(api_url: &str) -> String {
    api_url.trim_end_matches("/api/v3").replacen("://api.", "://", 1)
}

fn check_repo_name(name: &str) -> Result<(), String> {
    match name.split_once('/') {
        Some((owner, repo)) if is_name_segment(owner) && is_name_segment(repo) => Ok(()),
        _ => Err(format!(
            "`{name}` is not a GitHub repository's name, such as \"acme/shop\". For a repository on this \
             machine, set forge = \"local\""
        )),
    }
}

fn workflow(given: &str) -> Result<String, String> {
    if given.ends_with(".yml") || given.ends_with(".yaml") {
        return Ok(given.trim_start_matches(".github/workflows/").into());
    }
    Err("`workflow` is the name of a file in .github/workflows, such as \"ios.yml\"".into())
}
