//! Single calls to the Web API, and what their errors mean.

use std::time::Duration;

use http::HeaderMap;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;
use slack_morphism::{ClientResult, SlackApiToken, SlackClient, SlackClientHttpConnector};
use tokio::sync::OnceCell;
use tollgate_events::run::Posted;
use tollgate_workflows::effect::Outage;
use tollgate_workflows::{Text, text};

use super::Options;
use super::connector::{Connector, unwrapped};
use super::people::People;
use crate::json::{items, text};
use crate::network::{self, Meaning, Refusal, Refused, Service};
use crate::setup::setting;

pub(super) const FORM: &str = "application/x-www-form-urlencoded";

const SHARED: Service = Service {
    name: || "Slack".into(),
    address_key: || setting("api_url", "slack"),
    default_retry_after: Some(Duration::from_secs(5)),
    ..Service::USUAL
};

static SLACK: Service = Service {
    token_variable: "SLACK_BOT_TOKEN (xoxb-…)",
    meaning: |refusal| meaning(refusal, SLACK.token_variable),
    ..SHARED
};

/// For the methods that take the app's token.
static SLACK_APP: Service = Service {
    token_variable: "SLACK_APP_TOKEN (xapp-…)",
    meaning: |refusal| meaning(refusal, SLACK_APP.token_variable),
    ..SHARED
};

/// When Slack refuses a call, [`Refused::said`] is its code for the error.
pub(super) struct Api {
    client: SlackClient<Connector>,
    pub(super) people: People,
    token: SlackApiToken,
    identity: OnceCell<Identity>,
}

/// Our own bot.
#[derive(Deserialize)]
pub(super) struct Identity {
    pub(super) user_id: String,
    pub(super) bot_id: Option<String>,
    pub(super) team: String,
    /// The workspace's id, or the organisation's if the app is installed for a whole Enterprise Grid.
    pub(super) team_id: Option<String>,
    pub(super) enterprise_id: Option<String>,
    #[serde(default)]
    pub(super) is_enterprise_install: bool,
    /// The workspace's address.
    pub(super) url: String,
}

impl Api {
    pub(super) fn new(options: &Options) -> Self {
        Self::with(options, &SLACK, &options.bot_token)
    }

    /// For opening sockets.
    pub(super) fn of_app(options: &Options, app_token: &SecretString) -> Self {
        Self::with(options, &SLACK_APP, app_token)
    }

    fn with(options: &Options, service: &'static Service, token: &SecretString) -> Self {
        let client = network::Client::new(&options.network, service, Some(token));
        Self {
            client: SlackClient::new(Connector { client, api_url: options.api_url.clone() }),
            people: People::default(),
            token: SlackApiToken::new(token.expose_secret().to_owned().into()),
            identity: OnceCell::new(),
        }
    }

    pub(super) fn connector(&self) -> &Connector {
        &self.client.http_api.connector
    }

    pub(super) async fn identity(&self) -> Result<&Identity, Refused> {
        let ask = || async {
            let answer = self.read("auth.test", &[]).await?;
            serde_json::from_value(answer).map_err(|_| self.not_slacks("auth.test"))
        };
        self.identity.get_or_try_init(ask).await
    }

    /// For the methods that take JSON.
    pub(super) async fn write(&self, method: &str, arguments: &Value) -> Result<Value, Refused> {
        let session = self.client.open_session(&self.token);
        let answer = session.http_session_api.http_post(method, arguments, None).await;
        self.checked(method, text(&arguments["channel"]), answer)
    }

    /// For the methods that take only a form.
    pub(super) async fn read(
        &self,
        method: &str,
        arguments: &[(&str, &str)],
    ) -> Result<Value, Refused> {
        let form = serde_urlencoded::to_string(arguments).unwrap_or_default();
        let url = self.connector().create_method_uri_path(method).map_err(unwrapped)?;
        let session = self.client.open_session(&self.token);
        let api = &session.http_session_api;
        let answer = api.http_post_uri_binary(url, FORM.into(), form.as_bytes(), None).await;
        let channel = arguments.iter().find(|(name, _)| *name == "channel");
        self.checked(method, channel.map_or("", |(_, id)| id), answer)
    }

    /// Hands the messages of each page to `find`, until it finds something or the pages end.
    pub(super) async fn find_in_pages(
        &self,
        method: &str,
        arguments: &[(&str, &str)],
        find: &mut (dyn FnMut(&[Value]) -> Option<String> + Send),
    ) -> Result<Option<String>, Refused> {
        let mut page = self.read(method, arguments).await?;
        loop {
            let found = find(items(&page["messages"]));
            let cursor = text(&page["response_metadata"]["next_cursor"]);
            if found.is_some() || cursor.is_empty() {
                return Ok(found);
            }
            page = self.read(method, &[arguments, &[("cursor", cursor)]].concat()).await?;
        }
    }

    /// Sends to an address that Slack gave: for an upload, or to answer a command. Such an address
    /// is its own credential, so the token stays here.
    pub(super) async fn send(
        &self,
        url: &str,
        content_type: &str,
        body: &[u8],
    ) -> Result<(), Refused> {
        let (doing, body) = (&text!(slack_doing_send), body.to_vec().into());
        let answer = self.connector().post(url, None, content_type, body, doing).await?;
        match answer.json::<Value>() {
            Ok(answer) if answer["ok"] == false => Err(self.refused(doing, answer)),
            _ => Ok(()),
        }
    }

    fn checked(
        &self,
        method: &str,
        channel: &str,
        answer: ClientResult<Value>,
    ) -> Result<Value, Refused> {
        let answer = answer.map_err(unwrapped)?;
        match (answer["ok"] == true, answer["error"].is_string()) {
            (true, _) => Ok(answer),
            (false, true) if channel.is_empty() => {
                Err(self.refused(&text!(slack_doing_method, method), answer))
            }
            (false, true) => {
                Err(self.refused(&text!(slack_doing_method_in, method, channel), answer))
            }
            (false, false) => Err(self.not_slacks(method)),
        }
    }

    fn refused(&self, doing: &Text, answer: Value) -> Refused {
        let said = text(&answer["error"]).to_owned();
        let refusal = Refusal { said, ..Refusal::new(200, HeaderMap::new(), answer) };
        self.connector().client.refused(doing, &refusal)
    }

    fn not_slacks(&self, method: &str) -> Refused {
        let cause = text!(slack_other_server, setting = (SLACK.address_key)());
        self.connector().client.unreached(&text!(slack_doing_method, method), cause).into()
    }
}

impl Identity {
    pub(super) fn posted(&self, channel: String, ts: &str) -> Posted {
        let workspace = self.url.trim_end_matches('/');
        let link = format!("{workspace}/archives/{channel}/p{}", ts.replace('.', ""));
        Posted { channel, id: ts.into(), link }
    }

    pub(super) fn wrote(&self, message: &Value) -> bool {
        message["user"] == *self.user_id
            || self.bot_id.as_deref().is_some_and(|id| message["bot_id"] == id)
    }
}

/// Slack refuses with status 200 and a code. Any other status but 429 is from something in between.
fn meaning(refusal: &Refusal, variable: &str) -> Option<Meaning> {
    match refusal.status {
        200 => {}
        401 | 429 => return None,
        _ => return Some(Meaning::Failed(Some(Outage::Access))),
    }
    Some(match refusal.said.as_str() {
        "ratelimited" | "rate_limited" => Meaning::RateLimit,
        "internal_error" | "fatal_error" | "service_unavailable" | "request_timeout" => {
            Meaning::Failed(None)
        }
        "not_in_channel" | "channel_not_found" => Meaning::with_remedy(text!(slack_invite_bot)),
        "not_enabled" => Meaning::with_remedy(text!(slack_update_manifest)),
        "is_archived" => Meaning::with_remedy(text!(slack_unarchive)),
        "missing_scope" => {
            Meaning::with_remedy(text!(slack_add_scope, scope = text(&refusal.body["needed"])))
        }
        "invalid_auth"
        | "not_authed"
        | "token_revoked"
        | "token_expired"
        | "account_inactive"
        | "not_allowed_token_type" => {
            Meaning::Refused(text!(slack_check_token, variable), Some(Outage::Access))
        }
        _ => Meaning::with_remedy(Text::default()),
    })
}
