//! A served installation between fakes of Slack, a forge and the model.

use std::path::PathBuf;
use std::sync::Arc;

use rustix::process::Signal;
use serde_json::Value;
use tollgate_fakes::github::{self, Issue, Repo};
use tollgate_fakes::slack::{APPROVER, CHANNEL, Message, REQUESTER};
use tollgate_fakes::{GitHub, Model, Slack, authority, eventually, loopback_client, model};

use crate::{Delivery, Forge, Kind, Process, Ran, Site, WEBHOOK_SECRET, replies};

pub const REPO: &str = "acme/shop";
pub const GLOSSARY: &str =
    "# Shop\n\n## Ordering\n\nCarts and orders.\n\n## Billing\n\nInvoices and refunds.\n";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Transport {
    #[default]
    Socket,
    Http,
}

/// How a world differs from the usual one. The strings are lines of TOML.
#[derive(Default)]
pub struct Setup {
    pub transport: Transport,
    /// An App on GitHub Enterprise, in place of a token on github.com.
    pub enterprise_app: bool,
    pub without_model: bool,
    /// Added to the repository's table.
    pub repo: &'static str,
    /// Added to the end of the config.
    pub more: &'static str,
}

pub struct World {
    /// First, so that it is killed before its folder goes.
    pub serving: Option<Process>,
    pub site: Site,
    pub slack: Slack,
    pub model: Model,
    /// The configured repository.
    pub forge: Forge,
    /// These two are the same as GitHub has it. In a world on GitLab they are idle.
    pub github: Arc<GitHub>,
    pub repo: Repo,
    transport: Transport,
}

impl World {
    /// On GitHub, without its webhook. Nothing is served until [`Self::serve`].
    pub async fn new(binary: impl Into<PathBuf>, setup: Setup) -> Self {
        let mut world = Self::on(Kind::GitHub, binary, setup).await;
        world.site.env.remove("GITHUB_WEBHOOK_SECRET");
        world
    }

    /// On either forge, with its webhook.
    pub async fn on(kind: Kind, binary: impl Into<PathBuf>, setup: Setup) -> Self {
        let github = Arc::new(match setup.enterprise_app {
            true => GitHub::start_enterprise().await,
            false => GitHub::start().await,
        });
        let forge = match kind {
            Kind::GitHub => Forge::on_github(github.clone(), REPO),
            Kind::GitLab => Forge::start(kind).await,
        };
        let (mut site, slack, model, repo) =
            (Site::new(binary), Slack::start().await, Model::start().await, github.repo(REPO));
        forge.file("ENCYCLOPEDIA.md", GLOSSARY);
        forge.file("src/export.rs", "use crate::Order;\n\npub fn export_orders(orders: &[Order]) -> String {\n    csv(orders)\n}\n");
        replies::script(&model);
        // The config's `ca_file` has to be enough.
        site.env.remove("SSL_CERT_FILE");
        slack.env().iter().for_each(|(name, value)| site.set_env(name, value));
        forge.env().iter().for_each(|(name, value)| site.set_env(name, value));
        site.set_env("OPENAI_API_KEY", model::API_KEY);
        let mut app = String::new();
        if setup.enterprise_app {
            site.env.remove("GITHUB_TOKEN");
            site.write("app.pem", github.app_key_pem());
            app = format!("app_id = {}\nprivate_key_file = \"app.pem\"", github::APP_ID);
        }
        let transport = setup.transport;
        let world = Self { serving: None, site, slack, model, forge, github, repo, transport };
        world.site.write("tollgate.toml", world.config(&setup, &app));
        world
    }

    fn config(&self, setup: &Setup, app: &str) -> String {
        let (slack, model) = (self.slack.api_url(), self.model.base_url());
        let (forge, repos) = (self.forge.config(), self.forge.repo_config());
        let mode = if setup.transport == Transport::Http { "http" } else { "socket" };
        let name = if setup.without_model {
            String::new()
        } else {
            format!("name = \"{}\"", model::MODEL)
        };
        let (Setup { repo, more, .. }, ca_file) = (setup, authority().path().display());
        format!(
            r#"
status.listen = "127.0.0.1:0"
webhooks.listen = "127.0.0.1:0"
runtime = {{ retry_delay = "20ms", lookup_delay = "100ms" }}

[network]
ca_file = "{ca_file}"

[slack]
mode = "{mode}"
api_url = "{slack}"

{forge}
{app}

[model]
base_url = "{model}"
{name}
prices."gpt-5-mini" = {{ input = 0.25, cached_input = 0.025, output = 2 }}

{repos}
channels = ["{CHANNEL}"]
approvers = ["{APPROVER}", "S0LEADS"]
{repo}

{more}
"#
        )
    }

    /// Replaces a part of the config, for the next start.
    pub fn reconfigure(&self, old: &str, new: &str) {
        let config = std::fs::read_to_string(self.site.folder().join("tollgate.toml")).unwrap();
        assert!(config.contains(old), "`{old}` is not in the config");
        self.site.write("tollgate.toml", config.replace(old, new));
    }

    pub async fn serve(&mut self) {
        let opened = self.slack.sockets().total_opened();
        let serving = self.site.serve().await;
        match self.transport {
            Transport::Http => self.slack.use_http(&serving.address("webhooks")),
            Transport::Socket => {
                let sockets = self.slack.sockets();
                eventually("both sockets", || {
                    (sockets.total_opened() >= opened + 2 && sockets.open() == 2).then_some(())
                })
                .await;
            }
        }
        self.serving = Some(serving);
    }

    /// Where the running `serve` takes the forge's webhooks.
    pub fn webhook_url(&self) -> String {
        let origin = self.serving.as_ref().expect("it is served").address("webhooks");
        format!("{origin}/{}", self.forge.kind().key())
    }

    /// The status and the body that the status listener answers with.
    pub async fn get(&self, path: &str) -> (u16, String) {
        let origin = self.serving.as_ref().expect("it is served").address("status");
        let answer = loopback_client().get(format!("{origin}{path}")).send().await.unwrap();
        (answer.status().as_u16(), answer.text().await.unwrap())
    }

    /// Sends the webhook, which has to be taken. Gives the number that it is about.
    pub async fn notify(&self, delivery: &Delivery) -> u64 {
        let status = delivery.send(&self.webhook_url(), WEBHOOK_SECRET).await;
        assert!((200..300).contains(&status), "the webhook got a {status}");
        delivery.number
    }

    pub async fn stop_by(&mut self, signal: Signal) -> Ran {
        let ran = self.serving.take().expect("it is served").end_by(signal).await;
        self.slack.sockets().close_all();
        ran
    }

    /// `kill -9`, and then `serve` again.
    pub async fn crash(&mut self) {
        self.stop_by(Signal::KILL).await;
        self.serve().await;
    }

    /// The requester types the command and fills in every required field.
    pub async fn request(&self, kind: &str) {
        assert_eq!(self.request_by(REQUESTER, kind).await, Value::Null);
    }

    /// Returns the submission's acknowledgement.
    pub async fn request_by(&self, user: &str, kind: &str) -> Value {
        self.slack.command(user, CHANNEL, &format!("/{kind}"), "Export orders as CSV").await;
        let modal = self.slack.wait_modal(user).await;
        let empty: Vec<_> = modal
            .inputs()
            .into_iter()
            .filter(|input| !input.optional && input.initial.is_none())
            .collect();
        let values: Vec<_> = empty
            .iter()
            .map(|input| (input.block_id.as_str(), "Finance needs the orders."))
            .collect();
        self.slack.submit(user, &modal, &values).await
    }

    /// The draft's card of this revision, while it has its buttons.
    pub async fn draft(&self, revision: u32) -> Message {
        let footer = format!("Revision {revision} ");
        self.slack
            .wait_message(&footer, |card| {
                card.has_button("revise") && card.text().contains(&footer)
            })
            .await
    }

    /// The card with this button in the thread of a person's latest request.
    pub async fn card_of(&self, user: &str, action: &str) -> Message {
        eventually(&format!("the button `{action}` for {user}"), || {
            let status = self.slack.newest(|it| it.thread_ts.is_none() && it.pings() == [user])?;
            self.slack.newest(|card| card.root_ts() == status.ts && card.has_button(action))
        })
        .await
    }

    /// Makes a request, and returns the card of its draft.
    pub async fn draft_for(&self, user: &str) -> Message {
        assert_eq!(self.request_by(user, "feat").await, Value::Null);
        self.card_of(user, "accept").await
    }

    /// Accepts a draft, and waits until its status names the issue.
    pub async fn accept(&self, user: &str, card: &Message) {
        self.slack.click(user, card, "accept").await;
        self.created(card).await;
    }

    /// Waits until the status of this card's thread names an issue.
    pub async fn created(&self, card: &Message) {
        let names_it =
            |it: &Message| it.ts == card.root_ts() && it.text().contains("Created issue #");
        eventually("the status to name the issue", || self.slack.newest(names_it)).await;
    }

    /// The requester clicks this button on the newest card that has it.
    pub async fn choose(&self, action: &str) -> Message {
        let card = self.slack.wait_card(action).await;
        self.slack.click(REQUESTER, &card, action).await;
        card
    }

    /// The requester clicks a button that opens a modal, and submits these values.
    pub async fn fill_in(&self, card: &Message, action: &str, values: &[(&str, &str)]) -> Value {
        self.slack.click(REQUESTER, card, action).await;
        self.slack.submit(REQUESTER, &self.slack.wait_modal(REQUESTER).await, values).await
    }

    pub async fn message(&self, text: &str) -> Message {
        self.slack.wait_message(text, |message| message.text().contains(text)).await
    }

    pub fn count_messages(&self, text: &str) -> usize {
        self.slack.messages().iter().filter(|message| message.text().contains(text)).count()
    }

    /// Waits until this was shown to the person alone.
    pub async fn ephemeral(&self, user: &str, text: &str) -> Message {
        eventually(text, || {
            self.slack.ephemerals(user).into_iter().find(|said| said.text().contains(text))
        })
        .await
    }

    /// Waits for the workflow's end, and returns the one issue that it created.
    pub async fn issue(&self) -> Issue {
        let is_done = |status: &Message| {
            status.thread_ts.is_none() && status.text().contains("Created issue #")
        };
        self.slack.wait_message("the status to name the issue", is_done).await;
        self.quiet().await;
        let [issue] = self.repo.created().try_into().expect("exactly one issue");
        issue
    }

    /// Waits until no card has buttons, and checks that no call was malformed or ran a quick action.
    pub async fn quiet(&self) {
        let no_buttons = || {
            self.slack.messages().iter().all(|message| message.buttons().is_empty()).then_some(())
        };
        eventually("every button to go", no_buttons).await;
        let violations =
            [self.slack.violations(), self.forge.violations(), self.model.violations()];
        assert_eq!(violations.concat(), Vec::<String>::new());
        assert_eq!(self.forge.quick_actions(), Vec::<String>::new());
    }
}
