//! Calls to the REST API, about one project.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::OnceCell;
use tollgate_workflows::effect::{Failure, Topic};

use super::Options;
use super::resources::{Issuable, User, name_of, path_of};
use crate::network::{Call, Meaning, Refused, Rest, Service, segment, unless};

static GITLAB: Service = Service {
    name: "GitLab",
    auth: ("private-token", ""),
    token_variable: super::config::TOKEN_VARIABLE,
    address_key: "`api_url` under [gitlab]",
    cures: &[
        (
            403,
            "Tollgate's token needs the scope `api` and the role Developer, and the project must not be archived.",
        ),
        (404, "Check the project's full path, and that Tollgate's account can see it."),
        (405, "If the project has moved, put its new path in the config."),
    ],
    meaning: |refusal| {
        let cure = "Make one that has that permission too. docs/gitlab.md lists all that it needs.";
        (refusal.body["error"] == "insufficient_granular_scope").then(|| Meaning::cured_by(cure))
    },
    patience: Some(Duration::from_mins(1)),
    ..Service::USUAL
};

pub(super) struct Client {
    pub(super) rest: Rest,
    /// Its root is `/api`, beside the REST API's `/api/v4`.
    pub(super) graphql: Rest,
    own_id: OnceCell<u64>,
}

#[derive(Clone, Copy)]
pub(super) struct Project<'a> {
    pub(super) client: &'a Client,
    /// This is the full path, with all its groups.
    pub(super) name: &'a str,
}

impl Client {
    pub(super) fn new(Options { api_url, token, network, .. }: &Options) -> Result<Self, Failure> {
        let root = api_url.trim_end_matches('/').trim_end_matches("/v4");
        Ok(Self {
            graphql: Rest::new(network, &GITLAB, root, token)?,
            rest: Rest::new(network, &GITLAB, api_url, token)?,
            own_id: OnceCell::new(),
        })
    }

    /// Gives the id of the account that is the author of whatever we create.
    pub(super) async fn own_id(&self) -> Result<u64, Failure> {
        let ask = async || self.ask_account().await.map(|account| account.id);
        self.own_id.get_or_try_init(ask).await.copied()
    }

    pub(super) async fn ask_account(&self) -> Result<User, Failure> {
        Ok(self.rest.call("say whose token this is", "/user").json().await?)
    }
}

impl<'a> Project<'a> {
    /// `path` follows the project's own.
    pub(super) fn call(self, doing: &str, path: impl AsRef<str>) -> Call<'a> {
        let path = format!("/projects/{}{}", segment(self.name), path.as_ref());
        self.client.rest.call(&format!("{doing} in {}", self.name), path)
    }

    pub(super) async fn about(self) -> Result<Value, Refused> {
        self.call("show the project", "").json().await
    }

    pub(super) async fn branch(self, name: &str) -> Result<Value, Refused> {
        let path = format!("/repository/branches/{}", segment(name));
        self.call(&format!("show the branch {name}"), path).json().await
    }

    pub(super) async fn find(self, topic: Topic) -> Result<Option<Issuable>, Failure> {
        let found = self.call(&format!("read {}", name_of(topic)), path_of(topic)).json().await;
        let found = unless(&[404], found)?;
        if found.is_none() {
            // A project that we may no longer see is a 404 too, and its issues are not gone.
            self.about().await?;
        }
        Ok(found)
    }

    pub(super) async fn read(self, topic: Topic) -> Result<Issuable, Failure> {
        self.find(topic).await?.ok_or_else(|| {
            Failure::permanent(format!(
                "{} has no {}. Check the number, and that Tollgate's account can see it.",
                self.name,
                name_of(topic)
            ))
        })
    }
}
