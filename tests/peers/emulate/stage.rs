//! A served installation between emulate's GitHub and Slack, with a scripted model.
//!
//! emulate has no commands, clicks or submissions. Our fake Slack signs and delivers those, made
//! from the triggers, modals and messages that emulate holds. The product never calls the fake.

use std::time::Duration;

use serde_json::Value;
use tollgate_fakes::slack::{Delivery, Message, Modal};
use tollgate_fakes::{GitHub, Model, Slack, eventually, github, model};
use tollgate_rig::{GLOSSARY, Process, REPO, Site, replies};

use super::emulator::{CHANNEL, Emulator};
use crate::BINARY;
use crate::relay::Relay;

const TIMEOUT: Duration = Duration::from_secs(30);
const POLL_EVERY: Duration = Duration::from_millis(25);

pub(super) enum Credential {
    Token,
    App,
}

pub(super) struct Stage {
    _serving: Process,
    pub(super) emulator: Emulator,
    pub(super) github: Relay,
    pub(super) slack: Relay,
    pub(super) model: Model,
    courier: Slack,
    requester: String,
    /// Last, so that the programs are killed before their folder goes.
    _site: Site,
}

impl Stage {
    pub(super) async fn new(credential: Credential) -> Self {
        let (mut site, app_key) = (Site::new(BINARY), GitHub::start().await.app_key_pem());
        let emulator = Emulator::start(&site, app_key, &manifest_scopes().await).await;
        emulator.commit("ENCYCLOPEDIA.md", GLOSSARY).await;
        // emulate serves no git, so the code comes from the site's own repository.
        site.commit(&[("src/export.rs", "fn export_orders() {}\n")]).await;
        let (github, slack) = (Relay::to(&emulator.github).await, Relay::to(&emulator.slack).await);
        let (model, courier) = (Model::start().await, Slack::start().await);
        replies::script(&model);

        courier.env().iter().for_each(|(name, value)| site.set_env(name, value));
        site.set_env("OPENAI_API_KEY", model::API_KEY);
        let app = match credential {
            Credential::Token => {
                site.set_env("GITHUB_TOKEN", github::TOKEN);
                String::new()
            }
            Credential::App => {
                site.write("app.pem", app_key);
                format!("app_id = {}\nprivate_key_file = \"app.pem\"", github::APP_ID)
            }
        };
        let config = config(&slack.origin, &github.origin, &app, &model.base_url());
        site.write("tollgate.toml", format!("{config}clone_url = {:?}\n", site.folder()));
        let serving = site.serve().await;
        courier.use_http(&serving.address("webhooks"));
        let requester = emulator.requester().await;
        Self { _serving: serving, emulator, github, slack, model, courier, requester, _site: site }
    }

    /// Types the command, and fills in every required field.
    pub(super) async fn request(&self, kind: &str) {
        let (command, text) = (format!("/{kind}"), "Export orders as CSV");
        self.deliver(self.courier.build_command(&self.requester, CHANNEL, &command, text)).await;
        let inputs = self.modal(0).await.inputs();
        let empty = inputs.iter().filter(|input| !input.optional && input.initial.is_none());
        let values: Vec<_> = empty.map(|input| (&*input.block_id, "Finance needs it.")).collect();
        self.submit(0, &values).await;
    }

    pub(super) async fn click(&self, card: &Message, action: &str) {
        self.deliver(self.courier.build_click(&self.requester, card, action, &[])).await;
    }

    /// Submits the modal that was opened after `earlier` others.
    pub(super) async fn submit(&self, earlier: usize, values: &[(&str, &str)]) {
        let modal = self.modal(earlier).await;
        self.deliver(self.courier.build_submit(&self.requester, &modal, values).unwrap()).await;
    }

    pub(super) async fn wait(&self, what: &str, test: impl Fn(&Message) -> bool) -> Message {
        let deadline = tokio::time::Instant::now() + TIMEOUT;
        loop {
            let messages = self.emulator.messages().await;
            if let Some(found) = messages.iter().find(|message| test(message)) {
                return found.clone();
            }
            let texts: Vec<_> = messages.iter().map(Message::text).collect();
            assert!(tokio::time::Instant::now() < deadline, "no {what} among {texts:#?}");
            tokio::time::sleep(POLL_EVERY).await;
        }
    }

    pub(super) async fn card(&self, action: &str) -> Message {
        self.wait(action, |message| message.has_button(action)).await
    }

    pub(super) async fn message(&self, text: &str) -> Message {
        self.wait(text, |message| message.text().contains(text)).await
    }

    /// Waits for the workflow's end. There must then be `N` issues, which come newest first.
    pub(super) async fn issues_once_done<const N: usize>(&self) -> [Value; N] {
        self.wait("status that names the issue", |status| {
            status.thread_ts.is_none() && status.text().contains("Created issue #")
        })
        .await;
        self.emulator.issues().await.try_into().expect("that many issues")
    }

    async fn modal(&self, earlier: usize) -> Modal {
        let opened = || self.slack.answers("views.open").into_iter().nth(earlier);
        let answer = eventually("a modal", opened).await;
        assert_eq!(answer["ok"], true, "{answer}");
        let view = answer["view"].clone();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let (id, title) = (text(&view["id"]), text(&view["title"]["text"]));
        Modal { id, title, callback_id: text(&view["callback_id"]), view }
    }

    async fn deliver(&self, mut delivery: Delivery) {
        delivery.payload["trigger_id"] = self.emulator.trigger(&self.requester).await;
        delivery.payload.as_object_mut().unwrap().remove("response_url");
        assert_eq!(self.courier.deliver(&delivery).await, Value::Null);
    }
}

/// The scopes that `init` asks for. The bot gets no others, and emulate enforces them.
async fn manifest_scopes() -> Value {
    let site = Site::new(BINARY);
    site.run(&["init"]).await.exits(0);
    let manifest = std::fs::read(site.folder().join("slack-manifest.json")).unwrap();
    serde_json::from_slice::<Value>(&manifest).unwrap()["oauth_config"]["scopes"]["bot"].take()
}

fn config(slack: &str, github: &str, app: &str, model_url: &str) -> String {
    let model = model::MODEL;
    format!(
        r#"
webhooks.listen = "127.0.0.1:0"
runtime = {{ retry_delay = "20ms", lookup_delay = "100ms" }}
slack = {{ mode = "http", api_url = "{slack}/api" }}
model = {{ base_url = "{model_url}", name = "{model}" }}

[github]
api_url = "{github}"
{app}

[[repos]]
name = "{REPO}"
channels = ["{CHANNEL}"]
"#
    )
}
