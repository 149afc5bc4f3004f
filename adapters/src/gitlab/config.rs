//! GitLab's descriptor, and the `[gitlab]` section of the config.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tollgate_workflows::effect::Fallible;
use tollgate_workflows::text;

use super::{GitLab, Options, webhook};
use crate::forge::{
    Connection, Environment, ForgeDescriptor, ForgeSection, KeyFile, Server, is_name_segment,
};
use crate::setup::{Address, NotSetUp, required_secret};

pub(super) const TOKEN_VARIABLE: &str = "GITLAB_TOKEN";

pub(crate) static DESCRIPTOR: ForgeDescriptor = ForgeDescriptor {
    key: "gitlab",
    name: "GitLab",
    not_set_up: NotSetUp {
        what: || "GitLab".into(),
        remedy: || text!(setup_set_token, variable = TOKEN_VARIABLE),
    },
    concurrency: 8,
    timeout: Duration::from_mins(5),
    pull_sign: '!',
    labels_replace_each_other: true,
    check_repo_name,
    server: Some(Server {
        public_host: "gitlab.com",
        token_variable: TOKEN_VARIABLE,
        credential_noun: "a token",
        // GitLab takes a token with any user name.
        git_user: "x-access-token",
        pull_refs: "merge-requests",
        file_pages: "-/blob",
        webhook_variable: "GITLAB_WEBHOOK_SECRET",
        read_webhook: webhook::read,
        check_label,
        builds: None,
        read_section: |raw| Ok(Box::new(Section::deserialize(raw)?)),
    }),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    api_url: Option<Address>,
}

impl ForgeSection for Section {
    fn api_url(&self) -> &str {
        Address::or(&self.api_url, "https://gitlab.com/api/v4")
    }

    fn web_url(&self) -> String {
        self.api_url().trim_end_matches("/api/v4").into()
    }

    fn check(&self) -> Result<(), &'static str> {
        self.api_url().ends_with("/api/v4").then_some(()).ok_or(
            "`api_url` under [gitlab] has to end in /api/v4, as in https://gitlab.example.com/api/v4",
        )
    }

    fn key_file(&self) -> Option<KeyFile<'_>> {
        None
    }

    fn connect(&self, environment: Environment) -> Fallible<Connection> {
        let Environment { index_folder, network, pictures, .. } = environment;
        let token = required_secret(TOKEN_VARIABLE, "needed for the repositories on GitLab")?;
        let api_url = self.api_url().into();
        let gitlab = Arc::new(GitLab::new(Options { api_url, token, index_folder, network })?);
        Ok(DESCRIPTOR.connection(gitlab.clone(), Some(gitlab), Some(pictures)))
    }
}

fn check_repo_name(name: &str) -> Result<(), String> {
    if name.contains('/') && name.split('/').all(is_name_segment) {
        return Ok(());
    }
    Err(format!("`{name}` is not a GitLab project's full path, such as \"acme/apps/shop\""))
}

fn check_label(label: &str) -> Result<(), String> {
    match label.contains(',') {
        true => Err(format!("on GitLab a label cannot hold a comma, as `{label}` does")),
        false => Ok(()),
    }
}
