//! Calls to the REST API, about one project.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::OnceCell;
use tollgate_workflows::effect::{Fallible, Topic};
use tollgate_workflows::{Text, text};

use super::Options;
use super::resources::{Issuable, User, name_of, path_of};
use crate::forge::no_such;
use crate::network::{Call, Meaning, Refused, Rest, Service, segment, unless};
use crate::setup::setting;

static GITLAB: Service = Service {
    name: || "GitLab".into(),
    auth: ("private-token", ""),
    token_variable: super::config::TOKEN_VARIABLE,
    address_key: || setting("api_url", "gitlab"),
    remedies: |status| match status {
        403 => Some(text!(gitlab_check_token)),
        404 => Some(text!(gitlab_check_path)),
        405 => Some(text!(gitlab_check_move)),
        _ => None,
    },
    meaning: |refusal| {
        let remedy = text!(gitlab_add_permission);
        (refusal.body["error"] == "insufficient_granular_scope")
            .then(|| Meaning::with_remedy(remedy))
    },
    timeout: Some(Duration::from_mins(1)),
    ..Service::USUAL
};

pub(crate) struct GitLab {
    pub(super) options: Options,
    pub(super) rest: Rest,
    /// Its root is `/api`, beside the REST API's `/api/v4`.
    pub(super) graphql: Rest,
    /// The author of whatever we create.
    pub(super) own_account: OnceCell<User>,
    pub(super) outsiders: crate::forge::posts::Outsiders,
}

#[derive(Clone, Copy)]
pub(super) struct Project<'a> {
    pub(super) gitlab: &'a GitLab,
    /// This is the full path, with all its groups.
    pub(super) name: &'a str,
}

impl GitLab {
    pub(crate) fn new(options: Options) -> Fallible<Self> {
        let Options { api_url, token, network, .. } = &options;
        let root = api_url.trim_end_matches('/').trim_end_matches("/v4");
        let graphql = Rest::new(network, &GITLAB, root, token)?;
        let rest = Rest::new(network, &GITLAB, api_url, token)?;
        Ok(Self {
            options,
            rest,
            graphql,
            own_account: OnceCell::new(),
            outsiders: Default::default(),
        })
    }

    pub(super) fn project<'a>(&'a self, name: &'a str) -> Project<'a> {
        Project { gitlab: self, name }
    }

    pub(super) async fn ask_account(&self) -> Fallible<User> {
        Ok(self.rest.call(text!(gitlab_ask_account), "/user").json().await?)
    }
}

impl<'a> Project<'a> {
    /// `path` follows the project's own.
    pub(super) fn call(self, doing: Text, path: impl AsRef<str>) -> Call<'a> {
        let path = format!("/projects/{}{}", segment(self.name), path.as_ref());
        self.gitlab.rest.call(text!(forge_in_repo, doing, repo = self.name), path)
    }

    pub(super) async fn about(self) -> Result<Value, Refused> {
        self.call(text!(gitlab_show_project), "").json().await
    }

    pub(super) async fn branch(self, name: &str) -> Result<Value, Refused> {
        let path = format!("/repository/branches/{}", segment(name));
        self.call(text!(gitlab_show_branch, name), path).json().await
    }

    pub(super) async fn find(self, topic: Topic) -> Fallible<Option<Issuable>> {
        let found =
            self.call(text!(forge_read, what = name_of(topic)), path_of(topic)).json().await;
        let found = unless(&[404], found)?;
        if found.is_none() {
            // A project that we may no longer see is a 404 too, and its issues are not gone.
            self.about().await?;
        }
        Ok(found)
    }

    pub(super) async fn read(self, topic: Topic) -> Fallible<Issuable> {
        self.find(topic).await?.ok_or_else(|| no_such(self.name, name_of(topic)))
    }
}
